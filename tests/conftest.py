import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from helpers import CITY_END
from hypothesis import settings

import crimescape
from crimescape.briefing.main_job import load_demo
from crimescape.cli.main import main
from crimescape.sources.simulated import simulate_city

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def ingest(workspace):
    return lambda sources, **options: crimescape.ingest(sources, workspace=workspace, **options)


@pytest.fixture
def stored(workspace):
    return lambda **options: crimescape.export_incidents(workspace=workspace, **options)


@pytest.fixture
def write(tmp_path):
    def write(text, name="export.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def city(tmp_path_factory):
    """A simulated city with its boundary and districts. Tests must not change it."""
    folder = tmp_path_factory.mktemp("city") / "workspace"
    load_demo(folder, truth := simulate_city(CITY_END, seed=1))
    return SimpleNamespace(workspace=folder, truth=truth)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=printed.out, err=printed.err)

    return command


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def page(browser):
    """A browser page that records its requests and script errors."""
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    page.requests, page.errors = [], []
    page.on("request", lambda request: page.requests.append(request.url))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    yield page
    page.close()


@pytest.fixture
def serve(monkeypatch):
    """Start a loopback server from `answer(request) -> (status, body[, headers])`.

    Retries do not sleep; the pauses that they asked for are in `pauses`.
    """
    servers, pauses = [], []
    monkeypatch.setattr("crimescape.sources.web.pause", pauses.append)

    def serve(answer):
        requests = []

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                url, sent = (
                    urlsplit(self.path),
                    self.rfile.read(int(self.headers.get("Content-Length", 0))),
                )
                query = dict(parse_qsl(url.query) + parse_qsl(sent.decode()))
                requests.append(
                    SimpleNamespace(path=url.path, query=query, headers=self.headers, url=self.path)
                )
                status, body, *headers = answer(requests[-1])
                self.send_response(status)
                for header in dict(*headers).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            do_GET = do_HEAD = do_POST = respond  # noqa: N815

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return SimpleNamespace(
            url=f"http://127.0.0.1:{server.server_port}", requests=requests, pauses=pauses
        )

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
