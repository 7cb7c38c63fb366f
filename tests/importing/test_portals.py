"""Each portal is a loopback stand-in with the faults that the real one is known for."""

import json
import re
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

import pytest
from helpers import square
from hypothesis import given, strategies as st

import crimescape
from crimescape import InputError, ServiceError
from crimescape.importing.feeds import download
from crimescape.sources.batches import Reading
from crimescape.sources.portals.addresses import Feed
from crimescape.workspace.journal import Settings
from crimescape.workspace.store import Store


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


class Socrata:
    """Omits nulls, gives numbers as text, and caps pages below the size asked for."""

    def __init__(self, count=25, page=10):
        self.rows, self.page = [self.row(n) for n in range(count)], page
        self.fail_at, self.throttled = None, False
        for row in self.rows[20:25]:
            del row["latitude"], row["longitude"]

    @staticmethod
    def row(n, updated="2024-05-01T00:00:00.000Z", **more):
        return {
            "id": str(1000 + 3 * n),
            "date": f"2024-03-{n % 28 + 1:02d}T10:15:00.000",
            "primary_type": "THEFT",
            "victim_name": "Withheld Name",
            "longitude": str(-87.6 - n % 50 / 1000),
            "latitude": "41.88",
            ":updated_at": updated,
            **more,
        }

    def __call__(self, request):
        query = request.query
        if not self.throttled:
            self.throttled = True
            return 429, {}, {"Retry-After": "7"}
        fields = sorted({name for row in self.rows for name in row})
        if request.path.startswith("/api/views/"):
            return 200, {"columns": [{"fieldName": name} for name in fields]}
        if query.get("$select") == ":updated_at":
            return 200, [{":updated_at": max(row[":updated_at"] for row in self.rows)}]
        if query.get("$select") == "count(*)":
            return 200, [{"count": str(len(self.rows))}]
        assert query["$order"] == ":id"
        since = re.search(r":updated_at >= '(.*)'", query.get("$where", ""))
        rows = [row for row in self.rows if not since or row[":updated_at"] >= since[1]]
        offset, limit = int(query.get("$offset", 0)), min(int(query["$limit"]), self.page)
        if offset == self.fail_at:
            return 500, {}
        declared = {"X-SODA2-Fields": json.dumps(fields)} if len(fields) < 12 else {}
        return 200, rows[offset : offset + limit], declared


DATASET = "/resource/abcd-1234.json"
LATER = "2024-06-01T00:00:00.000Z"


def without(rows, *names):
    for row in rows:
        for name in names:
            row.pop(name, None)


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
    assert stored(category="robbery")["id"].to_list() == ["1009"]
    assert b"app-secret" not in everything_in(workspace)


@pytest.mark.parametrize("wide", [False, True])
def test_fields_that_old_rows_lack_are_found_in_one_pass(serve, ingest, stored, workspace, wide):
    portal = Socrata(6000, page=1000)
    without(portal.rows[:4000], "longitude", "latitude", "primary_type")
    portal.rows[-1] |= {f"extra_{letter}": "x" for letter in "abcdefgh" if wide}
    server = serve(portal)
    imported = ingest(server.url + DATASET)
    assert (imported.rows_added, imported.rows_unlocated) == (6000, 4000)
    assert len(stored(category="theft")) == 2000
    offsets = [r.query.get("$offset") for r in server.requests if r.query.get("$limit") == "50000"]
    assert len(offsets) == len(set(offsets))
    assert b"Withheld" not in everything_in(workspace)


def test_fields_that_the_sample_misses_are_still_read(serve, ingest, stored):
    portal = Socrata(25)
    portal.rows = [portal.row(n) for n in range(35)]
    without(portal.rows[:12] + portal.rows[15:], "longitude", "latitude")
    without(portal.rows[:31], "primary_type")
    imported = ingest(serve(portal).url + DATASET)
    assert (imported.rows_added, imported.rows_unlocated) == (35, 32)
    assert len(stored(category="theft")) == 4


def test_a_field_that_is_filled_later_is_taken_up_by_sync(serve, ingest, stored, workspace):
    portal = Socrata()
    without(portal.rows, "longitude", "latitude")
    ingest(serve(portal).url + DATASET)
    portal.rows.append(portal.row(25, LATER))
    (synced,) = crimescape.sync_feeds(workspace=workspace)
    assert (synced.rows_added, synced.incidents, stored()["lon"].count()) == (1, 26, 1)


def test_changes_that_share_an_id_are_fetched_with_the_whole(serve, ingest, stored, workspace):
    portal = Socrata()
    ingest(serve(portal).url + DATASET)
    portal.rows.append(portal.row(25, LATER))
    crimescape.sync_feeds(workspace=workspace)
    portal.rows += [portal.row(3, LATER, primary_type=kind) for kind in ("ARSON", "ROBBERY")]
    crimescape.sync_feeds(workspace=workspace)
    assert sorted(stored().filter(id="1009")["category"]) == ["ARSON", "ROBBERY", "THEFT"]


def test_a_portal_that_has_moved_and_is_slow_is_followed(serve, ingest, monkeypatch):
    monkeypatch.setenv("CRIMESCAPE_SOCRATA_TOKEN", "app-secret")
    portal, working = Socrata(), [(202, {"message": "Request processing"})]
    new = serve(lambda request: working.pop() if working else portal(request))
    old = serve(lambda request: (301, b"", {"Location": new.url + request.url}))
    assert ingest(old.url + DATASET).rows_added == 25
    assert new.pauses == [20, 7]
    assert not any("X-App-Token" in request.headers for request in new.requests)


def test_socrata_s_reason_is_given(serve, ingest):
    refusal = {"error": True, "code": "query.soql.no-such-column", "message": "No such column: yr"}
    with pytest.raises(ServiceError, match="No such column: yr"):
        ingest(serve(lambda _: (400, refusal)).url + DATASET + "?yr=2024")


def test_a_portal_that_ignores_the_offset_is_refused(serve, ingest):
    rows = Socrata().rows
    with pytest.raises(ServiceError, match="same page"):
        ingest(serve(lambda _: (200, rows)).url + "/resource/abcd-1234.json")


def arcgis(rows, *, paging):
    """Sends short pages with more to come, and reports errors under HTTP 200."""
    kinds = {"OBJECTID": "OID", "CASE_ID": "String", "OCC_DATE": "Date", "OFFENSE": "String"}
    kinds |= {"REPORT_DATE": "Date"}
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
        chosen = rows
        if since := re.search(r"(\w+) >= TIMESTAMP '(.*?)'( OR \1 IS NULL)?", query["where"]):
            earliest = datetime.fromisoformat(f"{since[2]}Z").timestamp() * 1000
            blank = earliest if since[3] else 0
            chosen = [row for row in rows if (row["attributes"].get(since[1]) or blank) >= earliest]
        if query.get("returnCountOnly"):
            return 200, {"count": len(chosen)}
        if query.get("returnIdsOnly"):
            return 200, {"objectIds": [row["attributes"]["OBJECTID"] for row in chosen]}
        if "objectIds" in query:
            ids = set(map(int, query["objectIds"].split(",")))
            return 200, {"features": [r for r in rows if r["attributes"]["OBJECTID"] in ids][:3]}
        if "DESC" in query["orderByFields"]:
            latest = max(rows, key=lambda row: row["attributes"].get(query["outFields"]) or 0)
            return 200, {"features": [latest]}
        start = int(query["resultOffset"])
        return 200, {
            "features": chosen[start : start + 3],
            "exceededTransferLimit": start + 3 < len(chosen),
        }

    return answer


LAYER = "/arcgis/rest/services/Crime/FeatureServer/0"


def feature(n, clock=None, *, reported=True):
    moment = int(datetime(2024, 7, n, *(clock or (18, 29 + n)), tzinfo=UTC).timestamp() * 1000)
    facts = {"OBJECTID": n, "CASE_ID": f"C{n}", "OCC_DATE": moment, "OFFENSE": "Theft"}
    facts["REPORT_DATE"] = moment if reported else None
    return {"attributes": facts, "geometry": {"x": -77.03 + n / 1e3, "y": 38.9}}


@pytest.mark.parametrize("paging", [True, False])
def test_arcgis_by_offset_and_by_id(serve, ingest, stored, workspace, paging):
    rows = [feature(n) for n in range(1, 12)]
    url = serve(arcgis(rows, paging=paging)).url + LAYER
    with pytest.raises(InputError, match="timezone="):
        ingest(url)
    assert ingest(url, timezone="America/New_York").rows_added == 11
    assert stored().row(0)[:3] == ("C1", datetime(2024, 7, 1, 14, 30), pytest.approx(-77.029))
    rows += [feature(12), feature(13, reported=False)]
    assert [
        (each.rows_added, each.incidents) for each in crimescape.sync_feeds(workspace=workspace)
    ] == [(2, 13)]


def test_a_page_of_one_row_at_midnight_utc_has_a_time_like_the_rest(serve, ingest, stored):
    rows = [*map(feature, range(1, 7)), feature(7, (0, 0))]
    ingest(serve(arcgis(rows, paging=True)).url + LAYER, timezone="America/New_York")
    assert stored().filter(id="C7")["time"].item() == datetime(2024, 7, 6, 20)


@pytest.mark.parametrize("zone", [None, "America/Halifax"])
def test_short_pages_of_local_midnights_are_dates_like_the_rest(serve, ingest, stored, zone):
    rows = [feature(n, (4, 0)) for n in range(1, 14)]
    imported = ingest(serve(arcgis(rows, paging=True)).url + LAYER, timezone=zone)
    assert imported.rows_read == 13
    assert sorted(stored()["time"]) == [datetime(2024, 7, n) for n in range(1, 14)]


def test_a_sync_of_one_row_at_midnight_has_a_time_like_the_rest(serve, ingest, workspace):
    portal = Socrata()
    portal.rows[0][":updated_at"] = "2024-05-02T00:00:00.000Z"
    ingest(serve(portal).url + DATASET)
    portal.rows[0] = portal.row(0, LATER, date="2024-03-01T00:00:00.000")
    (synced,) = crimescape.sync_feeds(workspace=workspace)
    assert (synced.rows_read, synced.rows_updated) == (1, 1)
    assert set(Store(workspace).scan().collect()["precision"]) == {"time"}


def private(answer):
    def guarded(request):
        if request.headers["X-Esri-Authorization"] != "Bearer account-secret":
            return 200, {"error": {"code": 499, "message": "Token Required", "details": []}}
        return answer(request)

    return guarded


def was_sent_a_token(server):
    return any("X-Esri-Authorization" in request.headers for request in server.requests)


def test_an_arcgis_token_goes_only_to_its_host(serve, ingest, monkeypatch):
    own, other = (serve(private(arcgis([feature(1)], paging=True))) for _ in range(2))
    monkeypatch.setenv("CRIMESCAPE_ARCGIS_TOKEN", "account-secret")
    monkeypatch.setenv("CRIMESCAPE_ARCGIS_HOST", own.url.removeprefix("http://"))
    assert ingest(own.url + LAYER, timezone="UTC").rows_added == 1
    with pytest.raises(ServiceError, match=r"Token Required.*No token was sent"):
        ingest(other.url + LAYER)
    assert not was_sent_a_token(other)


def test_a_token_that_names_no_host_is_not_given_to_a_new_server(serve, ingest, monkeypatch):
    monkeypatch.setenv("CRIMESCAPE_ARCGIS_TOKEN", "account-secret")
    public, asking = (
        serve(wrap(arcgis([feature(1)], paging=True))) for wrap in (lambda a: a, private)
    )
    ingest(public.url + LAYER, timezone="UTC")
    with monkeypatch.context() as patch:
        patch.setattr("crimescape.sources.portals.arcgis.is_this_machine", lambda _: False)
        with pytest.raises(ServiceError, match="CRIMESCAPE_ARCGIS_HOST"):
            ingest(asking.url + LAYER)
    assert not was_sent_a_token(public)
    assert not was_sent_a_token(asking)
    assert ingest(asking.url + LAYER).rows_read == 1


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


@pytest.mark.parametrize(("supplied", "released"), [(0, False), (2, False), (9, True)])
def test_a_month_that_a_force_supplies_late_is_filled(serve, ingest, workspace, supplied, released):
    counts = {f"2024-{month:02}": 10 for month in range(1, 8)} | {"2024-02": supplied}

    def answer(request):
        if "date" not in request.query:
            return 200, [{"date": m} for m in counts] if request.path.endswith("dates") else []
        month = request.query["date"]
        return 200, [
            {
                "id": n,
                "persistent_id": f"{month}-{n}",
                "month": month,
                "category": "burglary",
                "location": {"longitude": str(-2.29 + n / 1000), "latitude": "51.85"},
            }
            for n in range(counts[month])
        ]

    server = serve(answer)
    crimescape.add_boundary(square(-2.3, 51.8, 0.1), workspace=workspace)
    ingest(server.url + "/api/crimes-street")
    counts |= {"2024-02": 10} | ({"2024-08": 10} if released else {})
    (synced,) = crimescape.sync_feeds(workspace=workspace)
    assert synced.incidents == sum(counts.values())
    server.requests.clear()
    crimescape.sync_feeds(workspace=workspace)
    assert [r.query["date"] for r in server.requests if r.query] == list(counts)[-3:]


def test_filters_in_the_address_are_sent(serve, ingest):
    server = serve(Socrata())
    ingest(f"{server.url}{DATASET}?$where=year>2020&beat=O'Hare")
    assert server.requests[-1].query["$where"] == "((year>2020) AND (beat = 'O''Hare'))"


def explored(query):
    return f"/city-data/Crimes/abcd-1234/explore/query/{quote(query, safe='')}/page/filter"


@pytest.mark.parametrize(
    ("address", "condition"),
    [
        ("/api/views/abcd-1234/rows.csv?fourfour=abcd-1234&cacheBust=17&date=20250319", None),
        ("/api/v3/views/abcd-1234/query.json?pageNumber=1&pageSize=10&app_token=x", None),
        ("/api/v3/views/abcd-1234/query.csv?query=SELECT * WHERE year > 2020", "year > 2020"),
        (f"{DATASET}?date=2025-03-19&$limit=5&$$app_token=x", "date = '2025-03-19'"),
        (f"{DATASET}?beat=1&beat=2", "beat = '1' OR beat = '2'"),
        (explored("SELECT\n  `id`,\n  `:@computed_region_a`\nORDER BY `id` DESC NULL FIRST"), None),
        (
            explored('SELECT `id`\nWHERE\n  caseless_one_of(`type`, "A/B")\nORDER BY `id` LIMIT 9'),
            'caseless_one_of(`type`, "A/B")',
        ),
        (f"{LAYER}/query?WHERE=YEAR>2020&geometry=&outFields=*&f=json", "YEAR>2020"),
    ],
)
def test_an_address_gives_its_filter_and_nothing_else(address, condition):
    assert Feed.parse(f"https://data.example{address}", None).query == condition


@pytest.mark.parametrize(
    "address",
    [
        f"{DATASET}?$q=theft",
        f"{DATASET}?$group=year",
        explored('SELECT `id` WHERE `year` = 2024 SEARCH "theft"'),
        explored("SELECT `date`, count(`id`) AS `n` GROUP BY `date`"),
        explored("SELECT * WHERE `a` = 1 |> SELECT * WHERE `b` = 2"),
        f"{LAYER}/query?objectIds=1,2",
        "/api/crimes-street/burglary",
        "/api/crimes-street/all-crime?date=2024-01",
    ],
)
def test_a_filter_that_cannot_be_honoured_is_refused(address):
    with pytest.raises(InputError, match="cannot be synced"):
        Feed.parse(f"https://data.example{address}", None)


@given(st.lists(st.sampled_from(["where", "order by", "limit 1", "search", "|>", "é/", "'", "&"])))
def test_keywords_in_quotes_are_text(words):
    condition = f'`group by` = "{" ".join(words)}"'
    query = f"SELECT `limit` WHERE {condition} ORDER BY `id`"
    for address in (explored(query), f"{DATASET}?{urlencode({'$query': query})}"):
        assert Feed.parse(f"https://data.example{address}", None).query == condition


def test_a_feed_that_version_0_1_remembered_is_read_afresh(serve, workspace, tmp_path):
    """That version kept the columns of the first page, which here had no positions."""
    feed = Feed(serve(Socrata()).url, DATASET, None, "socrata")
    reading = dict.fromkeys(["crs", "timezone", "date_order", "words"])
    reading |= {"columns": {}, "keep": [], "where": []}
    roles = {"time": "date", "id": "id", "category": "primary_type"}
    unused = ["end_time", "reported", "x", "y", "location_type", "area", "count", "street", "text"]
    facts = {"roles": roles, "used": reading, "needed": list(roles.values())}
    facts["named"] = dict.fromkeys(unused, "none") | roles
    state = {
        "feed": vars(feed),
        "given": reading,
        "mark": "2024-05-01T00:00:00.000Z",
        "facts": facts,
    }
    settings = Settings(feeds={str(feed): state})
    got = download(feed, Store(workspace), settings, Reading(), full=False, staging=tmp_path)
    assert (got.batch.whole, got.batch.trusted_ids, got.batch.rows["lon"].count()) == (
        True,
        True,
        20,
    )
