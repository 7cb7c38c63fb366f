import shutil
from types import SimpleNamespace

import pytest
from helpers import CITY_END
from hypothesis import settings

import crimescape
from crimescape.api.main_job import load_demo
from crimescape.cli.main import main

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
    return SimpleNamespace(workspace=folder, truth=load_demo(folder, seed=1, end=CITY_END))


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
