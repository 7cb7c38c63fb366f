"""The dashboard: filter changes, the delay of a posted incident, and a minute under load."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta

import httpx
import numpy as np
import towns
from timing import Cost, call, product, row

import crimescape

TOKEN = secrets.token_hex()
READERS, SECONDS, BATCHES_A_SECOND, BATCH = 20, 60, 10, 100


@contextmanager
def server(workspace):
    command = [sys.executable, "-m", "crimescape", "serve", "-w", workspace, "--port", "0"]
    environment = os.environ | {"CRIMESCAPE_TOKEN": TOKEN}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as child:
        try:
            url = re.search(r"http://[\d.:]+", child.stdout.readline())[0]
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(
                base_url=url, headers=headers, timeout=600, trust_env=False
            ) as client:
                client.get("/api/setup").raise_for_status()
                yield client, child
        finally:
            child.kill()


def when_ready(client, path, query):
    while (state := client.get(f"/api/{path}", params=query).json()["state"]) == "working":
        time.sleep(0.05)
    assert state == "ready"


def filter_changes(number, seed=0):
    """No two are the same, so none is answered from a cache."""
    random = np.random.default_rng(seed)
    for _ in range(number):
        days = int(random.choice([28, 91, 365, 1400]))
        start = date(2014, 1, 1) + timedelta(int(random.integers(1461 - days)))
        yield {
            "from": start,
            "to": start + timedelta(days),
            "category": random.choice(["", "THEFT", *towns.CHICAGO]),
            "hours": random.choice(["", "", "22-06"]),
            "zone": random.choice(["", "", "", "11"]),
        }


def _p95(costs):
    return Cost(float(np.quantile([cost.seconds for cost in costs], 0.95)))


def _views(client):
    return _p95(
        [
            call(lambda q=query: client.get("/api/view", params=q).raise_for_status())
            for query in filter_changes(200)
        ]
    )


def _incident(name, category="THEFT"):
    return {
        "id": name,
        "time": "2018-01-01T10:00",
        "lon": -87.65,
        "lat": 41.88,
        "category": category,
    }


def dashboard(data, work):
    from peers.pandas_view import load, view
    from scale import chicago_at

    city = towns.build(data, work, "chicago")
    frame = load(data / towns.FILES["chicago"][0])
    theirs = _p95([call(lambda q=query: view(frame, q)) for query in filter_changes(40)])
    with server(city) as (client, _):
        row(
            "A filter change, Chicago, 95th percentile",
            _views(client),
            "pandas and scikit-learn",
            theirs,
        )
        row("A posted incident on an open page, slowest of 10", _until_shown(client))
    product("ingest", chicago_at(data, work / "large.csv", 10**7), "-w", work / "large")
    with server(work / "large") as (client, _):
        row("A filter change, 10,000,000 rows, 95th percentile", _views(client))


def _until_shown(client):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{client.base_url}/#token={TOKEN}")
        page.wait_for_selector("#boxes li", timeout=120_000)

        def post(number):
            client.post("/api/incidents", json=[_incident(f"shown-{number}", f"Kind {number}")])
            page.locator("#ranked-category", has_text=f"Kind {number}").wait_for()

        return max((call(lambda n=n: post(n)) for n in range(10)), key=lambda cost: cost.seconds)


def load(data, work):
    """Readers change a filter every second. The server is killed while posts are in flight."""
    city, acknowledged, stop = towns.build(data, work, "chicago"), [], threading.Event()
    with server(city) as (client, child), ThreadPoolExecutor(READERS + 40) as pool:

        def read(seed):
            costs = []
            for query in filter_changes(10 * SECONDS, seed):
                costs.append(
                    call(lambda q=query: client.get("/api/view", params=q).raise_for_status())
                )
                if stop.wait(1):
                    break
            return costs

        def post(number):
            ids = [f"load-{number}-{n}" for n in range(BATCH)]
            cost = call(
                lambda: client.post(
                    "/api/incidents", json=list(map(_incident, ids))
                ).raise_for_status()
            )
            acknowledged.extend(ids)
            return cost

        readers, posts, start = [pool.submit(read, n) for n in range(READERS)], [], time.monotonic()
        for number in range(SECONDS * BATCHES_A_SECOND):
            time.sleep(max(start + number / BATCHES_A_SECOND - time.monotonic(), 0))
            posts.append(pool.submit(post, number))
        stop.set()
        views, writes = (
            [cost for each in readers for cost in each.result()],
            [each.result() for each in posts],
        )
        late = [pool.submit(post, -1 - number) for number in range(200)]
        late[20].result()
        child.kill()
    ids = crimescape.export_incidents(workspace=city, start="2018-01-01")["id"]
    lost, repeated = len(set(acknowledged) - set(ids)), len(ids) - ids.n_unique()
    row(f"Under load: {len(views):,} views with no error, 95th percentile", _p95(views))
    row(
        (
            f"Under load: {len(acknowledged):,} acknowledged, {lost} lost and {repeated} repeated "
            "after `kill -9`; a post's 95th percentile"
        ),
        _p95(writes),
    )
