import re
from importlib import resources

from crimescape.app import wording

PAGE = (resources.files("crimescape.app") / "assets" / "dashboard.html").read_text("utf-8")


def test_every_label_is_one_of_the_pages():
    shown = {text.strip() for text in re.findall(r"<(?:label|legend|summary)>([^<]+)", PAGE)}
    assert {*wording.FILTER_LABELS.values(), *wording.UPLOAD_LABELS.values()} <= shown


def test_advice_that_the_page_cannot_follow_is_dropped_or_sent_elsewhere():
    assert wording.about_filters("Too few. Give --as-of 2024-01-01.") == "Too few."
    assert wording.about_filters("Too few. Widen --category.") == "Too few. Widen “Offence”."
    assert wording.about_an_import("Give --keep '--x'.") == (
        "Give “Keep” '--x'. For “Keep”, use `crimescape ingest` in a terminal."
    )


def test_a_filter_is_named_by_its_label_and_by_its_parameter(live):
    answer = live.reader.get("/api/view", params={"weekdays": "someday"}).json()
    assert answer["shown"].startswith("“Days” 'someday'")
    assert answer["detail"].startswith("weekdays='someday'")
    answer = live.reader.get("/api/view", params={"zone": "Atlantis"}).json()
    level = live.reader.get("/api/setup").json()["levels"]["zone"]["name"]
    assert answer["shown"].startswith(f"“{level}” 'Atlantis' matches nothing")
    answer = live.reader.get("/api/view", params={"where": "reported>2025-01-01"}).json()
    assert "cannot filter on 'reported'" in answer["detail"]


def test_an_upload_is_told_which_field_to_fill(live):
    def upload(**query):
        body = "when,lon,lat\n250601_09:30,{lon},{lat}\n".format(**live.incident("", ""))
        query |= {"name": "odd.csv", "dry_run": True, "crs": ""}
        return live.writer.post("/api/upload", params=query, content=body).json()

    answer = upload(column="time=absent")
    assert "“Time column”" in answer["shown"]
    assert "column=time=" in answer["detail"]
    assert upload(column="time=when", time_format="%y%m%d_%H:%M")["first"] == "2025-06-01T09:30:00"
