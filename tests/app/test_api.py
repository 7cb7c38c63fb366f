import io
import re
import threading
import time
from datetime import date

import httpx
import polars as pl
import pytest

import crimescape
from crimescape.app import guard


def count(server, **query):
    return server.reader.get("/api/summary", params=query).json().get("count")


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_counts_equal_those_of_the_source_rows(live, city):
    rows, when = city.truth.incidents, pl.col("occurred")
    spring = rows.filter(when >= date(2025, 3, 1), when < date(2025, 5, 1))
    dates = {"from": "2025-03-01", "to": "2025-05-01"}
    offence, district = rows["offence", "district"].row(0)
    assert count(live, **dates, category="") == len(spring)
    assert count(live, **dates, category=offence.upper()) == (spring["offence"] == offence).sum()
    assert count(live, **dates, zone=district) == (spring["district"] == district).sum()
    friday_night = ((when.dt.weekday() == 5) & (when.dt.hour() >= 22)) | (
        (when.dt.weekday() == 6) & (when.dt.hour() < 6)
    )
    assert count(live, **dates, hours="22-06", weekdays="fri") == len(spring.filter(friday_night))
    view = live.reader.get("/api/view", params=dates).json()
    assert dict(view["ranked"]["zone"]) == dict(spring["district"].value_counts().rows())
    download = pl.read_csv(io.BytesIO(live.reader.get("/api/incidents.csv", params=dates).content))
    assert sorted(download["id"].cast(pl.String)) == sorted(spring["id"].cast(pl.String))


def test_a_bad_filter_is_explained(live):
    answer = live.reader.get("/api/summary", params={"category": "piracy"})
    assert answer.status_code == 422
    assert "Theft from vehicle" in answer.json()["detail"]
    assert live.reader.get("/api/view", params={"from": "soon"}).status_code == 422


def test_a_retry_adds_nothing_and_an_amendment_replaces(live):
    batch = [live.incident(f"retry-{n}", "Retried") for n in range(3)]
    assert live.writer.post("/api/incidents", json=batch).json()["rows_added"] == 3
    assert live.writer.post("/api/incidents", json=batch).json()["rows_known"] == 3
    assert live.writer.post("/api/incidents", json=batch[1:]).json()["rows_known"] == 2
    amended = [live.incident("retry-0", "Amended")]
    assert live.writer.post("/api/incidents", json=amended).json()["rows_updated"] == 1
    assert (count(live, category="Retried"), count(live, category="Amended")) == (2, 1)


@pytest.mark.parametrize("fault", [{"time": "last night"}, {"lat": 95}, {"lon": None}, {"id": " "}])
def test_a_bad_batch_is_refused_whole(live, fault):
    batch = [live.incident("good", "Refused"), live.incident("bad", "Refused") | fault]
    answer = live.writer.post("/api/incidents", json=batch)
    assert answer.status_code == 422
    assert "Row 2" in answer.json()["detail"]
    assert count(live, category="Refused") is None


def test_tokens_hosts_and_origins_are_checked(live):
    assert live.stranger.get("/api/summary").status_code == 401
    assert live.stranger.get("/api/events").status_code == 401
    assert live.reader.post("/api/incidents", json=[live.incident("x", "y")]).status_code == 403
    assert live.reader.get("/api/summary", headers={"Host": "other.example"}).status_code == 400
    assert (
        live.reader.get("/api/summary", headers={"Origin": "http://other.example"}).status_code
        == 403
    )
    assert "script-src 'self'" in live.stranger.get("/").headers["Content-Security-Policy"]
    assert "/api/incidents" in live.stranger.get("/openapi.json").json()["paths"]
    assert "the-write-token" not in live.welcome


def test_limits_refuse_what_is_too_large(live):
    many = [live.incident(str(n), "Too many") for n in range(10_001)]
    assert "10000" in live.writer.post("/api/incidents", json=many).json()["detail"]
    unannounced = (b" " * 2**20 for _ in range(11))
    assert live.writer.post("/api/incidents", content=unannounced).status_code == 413
    nested = live.writer.post(
        "/api/incidents", content="[" * 100_000, headers={"Content-Type": "application/json"}
    )
    assert nested.status_code in {400, 422}
    assert live.reader.get("/api/summary", params={"where": "x" * 9000}).status_code == 414


def test_the_rate_limit_is_for_each_token(monkeypatch):
    monkeypatch.setattr(guard.time, "monotonic", lambda: 0.0)
    gate = guard.Guard(None, guard.Tokens("r", "w"), [])
    assert sum(gate._within_rate(None) for _ in range(guard.BURST + 50)) == guard.BURST
    assert gate._within_rate("write")


def test_forecasts_are_checked_against_what_came_since(live):
    wanted = {"category": "Theft from vehicle"}
    ask = lambda: live.reader.get("/api/forecast", params=wanted).json()  # noqa: E731
    eventually(lambda: ask()["state"] == "ready")
    assert {box["status"] for box in ask()["boxes"]} <= {"new", "persistent"}
    top = crimescape.forecast_hotspots(
        workspace=live.workspace, **wanted, as_of="2025-06-02", periods=0
    )["boxes"].row(0, named=True)
    hit = live.incident("in-box-1", "Theft from vehicle", lon=top["lon"], lat=top["lat"])
    live.writer.post("/api/incidents", json=[hit])
    assert [box["since"] for box in ask()["boxes"]][:2] == [1, 0]
    assert (
        live.reader.get("/api/place", params=wanted | {"box": 1}).json()["facts"][0]
        == top["reason"]
    )
    assert live.reader.get("/api/place", params=wanted | {"box": 9999}).status_code == 422


def test_watched_files_and_other_processes_reach_the_server(live):
    rows = pl.DataFrame([live.incident("watched", "Watched")])
    rows.write_csv(live.inbox / "new.csv")
    (live.inbox / "broken.csv").write_text("a,b\n1,2\n")
    assert eventually(lambda: count(live, category="Watched")) == 1
    assert "broken.csv" in eventually(lambda: live.reader.get("/api/view").json()["notices"])[0]
    (live.inbox / "broken.csv").unlink()
    crimescape.ingest(pl.DataFrame([live.incident("beside", "Beside")]), workspace=live.workspace)
    assert count(live, category="Beside") == 1


def test_a_killed_server_keeps_every_acknowledged_incident_once(start_server, workspace, stored):
    server, acknowledged = start_server("serve", "-w", workspace), []

    def post(sender):
        for number in range(1000):
            ids = [f"{sender}-{number}-{n}" for n in range(20)]
            rows = [
                {"id": each, "time": "2025-01-05T10:00", "lon": 4.9, "lat": 52.37} for each in ids
            ]
            try:
                server.writer.post("/api/incidents", json=rows).raise_for_status()
            except httpx.TransportError:
                return
            acknowledged.extend(ids)

    senders = [threading.Thread(target=post, args=[n]) for n in range(2)]
    for sender in senders:
        sender.start()
    eventually(lambda: len(acknowledged) >= 1000)
    server.process.kill()
    for sender in senders:
        sender.join()
    ids = stored()["id"]
    assert ids.is_unique().all()
    assert set(acknowledged) <= set(ids)
    assert len(ids) % 20 == 0
    assert len(pl.read_delta(str(workspace / "incidents"))) == len(ids)
    assert len(crimescape.workspace.store.Store(workspace).files()) < 15


def test_the_demo_makes_up_tokens_and_replays_its_city(start_server):
    server = start_server("demo", "--serve", tokens=False)
    write, read = re.findall(r"#token=(\S+)", server.welcome)
    assert write != read
    server.reader.headers["Authorization"] = f"Bearer {read}"
    first = count(server)
    assert eventually(lambda: count(server) > first)
    assert server.reader.get("/api/setup").json()["simulated"]
    server.process.terminate()
