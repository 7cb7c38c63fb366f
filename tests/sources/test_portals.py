"""Each portal is a loopback stand-in with the faults that the real one is known for."""

import re
from datetime import UTC, datetime

import pytest
from helpers import square

import crimescape
from crimescape import InputError, ServiceError


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


class Socrata:
    """Omits nulls, gives numbers as text, and caps pages below the size asked for."""

    def __init__(self):
        self.rows = [self.row(n) for n in range(25)]
        self.fail_at, self.throttled = None, False
        for row in self.rows[20:]:
            del row["latitude"], row["longitude"]

    @staticmethod
    def row(n, updated="2024-05-01T00:00:00.000Z", **more):
        return {
            "id": str(1000 + n),
            "date": f"2024-03-{n % 28 + 1:02d}T10:15:00.000",
            "primary_type": "THEFT",
            "victim_name": "Withheld Name",
            "longitude": str(-87.6 - n / 1000),
            "latitude": "41.88",
            ":updated_at": updated,
            **more,
        }

    def __call__(self, request):
        query = request.query
        if not self.throttled:
            self.throttled = True
            return 429, {}, {"Retry-After": "7"}
        if query.get("$select") == ":updated_at":
            return 200, [{":updated_at": max(row[":updated_at"] for row in self.rows)}]
        assert query["$order"] == ":id"
        since = re.search(r":updated_at >= '(.*)'", query.get("$where", ""))
        rows = [row for row in self.rows if not since or row[":updated_at"] >= since[1]]
        offset = int(query.get("$offset", 0))
        return (500, {}) if offset == self.fail_at else (200, rows[offset : offset + 10])


def test_socrata_pages_resumes_and_syncs(serve, ingest, stored, workspace, monkeypatch):
    monkeypatch.setenv("CRIMESCAPE_SOCRATA_TOKEN", "app-secret")
    portal = Socrata()
    server, portal.fail_at = serve(portal), 20
    url = f"{server.url}/resource/abcd-1234.json"
    with pytest.raises(ServiceError, match="failed 5 times") as failure:
        ingest(url)
    assert "app-secret" not in str(failure.value)
    assert server.pauses[0] == 7
    assert b"Withheld" not in everything_in(workspace)
    assert stored().is_empty()
    portal.fail_at = None
    server.requests.clear()
    imported = ingest(url)
    assert (imported.rows_added, imported.rows_unlocated) == (25, 5)
    assert [each.query.get("$offset") for each in server.requests[1:]] == ["20", "25"]
    assert server.requests[0].headers["X-App-Token"] == "app-secret"
    assert "crimescape" in server.requests[0].headers["User-Agent"]

    later = "2024-06-01T00:00:00.000Z"
    portal.rows[3] = portal.row(3, later, primary_type="ROBBERY")
    portal.rows.append(portal.row(25, later))
    (synced,) = crimescape.sync_feeds(workspace=workspace)
    assert (synced.rows_added, synced.rows_updated, synced.incidents) == (1, 1, 26)
    (again,) = crimescape.sync_feeds(workspace=workspace)
    assert (again.rows_read, again.rows_known) == (2, 2)
    assert stored(category="robbery")["id"].to_list() == ["1003"]
    assert b"app-secret" not in everything_in(workspace)


def test_a_portal_that_ignores_the_offset_is_refused(serve, ingest):
    rows = Socrata().rows
    with pytest.raises(ServiceError, match="same page"):
        ingest(serve(lambda _: (200, rows)).url + "/resource/abcd-1234.json")


def arcgis(rows, *, paging):
    """Sends short pages with more to come, and reports errors under HTTP 200."""
    kinds = {"OBJECTID": "OID", "CASE_ID": "String", "OCC_DATE": "Date", "OFFENSE": "String"}
    layer = {
        "fields": [{"name": name, "type": f"esriFieldType{kind}"} for name, kind in kinds.items()],
        "geometryType": "esriGeometryPoint",
        "maxRecordCount": 5,
        "advancedQueryCapabilities": {"supportsPagination": paging},
    }
    faults = [{"error": {"code": 500, "message": "Busy"}}]

    def answer(request):
        query = request.query
        if not request.path.endswith("/query"):
            return 200, layer
        if faults:
            return 200, faults.pop()
        if query.get("returnIdsOnly"):
            return 200, {"objectIds": [row["attributes"]["OBJECTID"] for row in rows]}
        if "objectIds" in query:
            ids = set(map(int, query["objectIds"].split(",")))
            return 200, {"features": [r for r in rows if r["attributes"]["OBJECTID"] in ids][:3]}
        if "DESC" in query["orderByFields"]:
            return 200, {"features": rows[-1:]}
        start = int(query["resultOffset"])
        return 200, {
            "features": rows[start : start + 3],
            "exceededTransferLimit": start + 3 < len(rows),
        }

    return answer


@pytest.mark.parametrize("paging", [True, False])
def test_arcgis_by_offset_and_by_id(serve, ingest, stored, workspace, paging):
    def feature(n):
        moment = datetime(2024, 7, n, 18, 30, tzinfo=UTC).timestamp() * 1000
        facts = {"OBJECTID": n, "CASE_ID": f"C{n}", "OCC_DATE": int(moment), "OFFENSE": "Theft"}
        return {"attributes": facts, "geometry": {"x": -77.03 + n / 1e3, "y": 38.9}}

    rows = [feature(n) for n in range(1, 12)]
    url = serve(arcgis(rows, paging=paging)).url + "/arcgis/rest/services/Crime/FeatureServer/0"
    with pytest.raises(InputError, match="--timezone"):
        ingest(url)
    assert ingest(url, timezone="America/New_York").rows_added == 11
    assert stored().row(0)[:3] == ("C1", datetime(2024, 7, 1, 14, 30), pytest.approx(-77.029))
    rows.append(feature(12))
    assert [
        (each.rows_added, each.incidents) for each in crimescape.sync_feeds(workspace=workspace)
    ] == [(1, 12)]


def test_an_arcgis_refusal_names_the_token_variable(serve, ingest):
    url = serve(lambda _: (200, {"error": {"code": 499}})).url + "/x/FeatureServer/0?token=typed"
    with pytest.raises(ServiceError, match="CRIMESCAPE_ARCGIS_TOKEN") as failure:
        ingest(url)
    assert "typed" not in str(failure.value)


def test_police_uk_splits_large_areas_and_keeps_identical_rows(serve, ingest, stored, workspace):
    months = ["2024-01", "2024-02"]

    def crimes(month):
        spots = [(-2.29 + n % 4 * 0.02, 51.81 + n // 4 * 0.03) for n in range(12)]
        return [
            {
                "id": n,
                "persistent_id": f"{month}-{n}" if n < 10 else "",
                "month": month,
                "category": "burglary" if n < 10 else "anti-social-behaviour",
                "location": {"longitude": str(lon), "latitude": str(lat)},
            }
            for n, (lon, lat) in enumerate([*spots[:11], spots[10]])
        ]

    def answer(request):
        if request.path.endswith("dates"):
            return 200, [{"date": month} for month in months]
        if request.path.endswith("categories"):
            return 200, [{"url": "burglary", "name": "Burglary"}]
        (south, west), _, (north, east), _ = (
            map(float, p.split(",")) for p in request.query["poly"].split(":")
        )
        inside = [
            crime
            for crime in crimes(request.query["date"])
            if west <= float(crime["location"]["longitude"]) <= east
            and south <= float(crime["location"]["latitude"]) <= north
        ]
        return (503, b"") if len(inside) > 5 else (200, inside)

    url = serve(answer).url + "/api/crimes-street"
    with pytest.raises(InputError, match="add boundary"):
        ingest(url)
    crimescape.add_boundary(square(-2.3, 51.8, 0.1), workspace=workspace)
    assert ingest(url).rows_added == 24
    months.append("2024-03")
    (synced,) = crimescape.sync_feeds(workspace=workspace)
    assert (synced.rows_added, synced.rows_known) == (12, 24)
    assert len(stored(category="Burglary")) == 30


def test_filters_in_the_address_are_sent_or_refused(serve, ingest):
    server = serve(Socrata())
    url = f"{server.url}/resource/abcd-1234.json"
    ingest(f"{url}?$where=year>2020&beat=O'Hare")
    assert server.requests[-1].query["$where"] == "((year>2020) AND (beat = 'O''Hare'))"
    with pytest.raises(InputError, match="cannot be synced"):
        ingest(f"{url}?$q=theft")
