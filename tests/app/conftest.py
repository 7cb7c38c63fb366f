import os
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

WRITE, READ = "the-write-token", "the-read-token"


@pytest.fixture(scope="session")
def start_server():
    """Run `crimescape serve`, or another command, in its own process on a free loopback port."""
    processes = []

    def start(*arguments, tokens=True):
        given = {"CRIMESCAPE_TOKEN": WRITE, "CRIMESCAPE_READ_TOKEN": READ} if tokens else {}
        plain = {name: value for name, value in os.environ.items() if "CRIMESCAPE" not in name}
        command = [sys.executable, "-m", "crimescape", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(command, env=plain | given, stdout=subprocess.PIPE, text=True)
        processes.append(process)
        welcome = "".join(process.stdout.readline() for _ in range(3))
        url = re.search(r"http://[\d.:]+", welcome)[0]

        def client(token):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)

        return SimpleNamespace(
            url=url,
            link=f"{url}/#token={WRITE}",
            welcome=welcome,
            process=process,
            writer=client(WRITE),
            reader=client(READ),
            stranger=client(None),
        )

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def live(start_server, city, tmp_path_factory):
    """A server on a copy of the simulated city. Each test posts under its own ids."""
    folder = tmp_path_factory.mktemp("live")
    shutil.copytree(city.workspace, folder / "workspace")
    (folder / "inbox").mkdir()
    server = start_server("serve", "-w", folder / "workspace", "--watch", folder / "inbox")
    server.workspace, server.inbox = folder / "workspace", folder / "inbox"
    lon, lat = city.truth.incidents.drop_nulls("longitude")["longitude", "latitude"].row(0)
    server.incident = lambda name, category, **more: {
        "id": name,
        "time": "2025-06-02T09:30:00",
        "lon": lon,
        "lat": lat,
        "category": category,
        **more,
    }
    return server
