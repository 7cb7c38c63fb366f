import re
from datetime import date

import polars as pl
from helpers import CLEAN
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def test_filters_live_in_the_address_and_nothing_leaves_the_machine(live, city, page):
    rows = city.truth.incidents.filter(
        pl.col("occurred").is_between(date(2025, 1, 1), date(2025, 4, 1), "left")
    )
    page.goto(f"{live.url}/?from=2025-01-01&to=2025-04-01#token=the-read-token")
    expect(page.locator("#count")).to_have_text(f"{len(rows):,}")
    page.get_by_label("Offence", exact=False).last.select_option("Theft from vehicle")
    thefts = (rows["offence"] == "Theft from vehicle").sum()
    expect(page.locator("#count")).to_have_text(f"{thefts:,}")
    assert "category=Theft+from+vehicle" in page.url
    assert "token" not in page.url
    page.reload()
    expect(page.locator("#count")).to_have_text(f"{thefts:,}")
    with page.expect_download() as download:
        page.get_by_text("Download this view").click()
    assert len(pl.read_csv(download.value.path())) == thefts
    page.locator("#boxes button").first.press("Enter")
    expect(page.locator("#place-title")).to_contain_text("Box 1")
    page.keyboard.press("Escape")
    page.go_back()
    expect(page.locator("#count")).to_have_text(f"{len(rows):,}")
    assert not page.errors
    assert all(url.startswith((live.url, "data:", "blob:")) for url in page.requests)


def test_a_click_on_the_map_opens_what_lies_there(live, city, page):
    page.goto(live.link)
    page.locator("#map .leaflet-container").click(position={"x": 330, "y": 200})
    expect(page.locator("#place")).to_be_visible()
    assert page.locator("#place-title").inner_text().startswith(("Box", *city.truth.districts))


def test_a_posted_incident_appears_and_its_category_stays_text(live, page):
    page.goto(live.link)
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#ranked-category li").first).to_be_visible()
    name = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"
    live.writer.post(
        "/api/incidents", json=[live.incident("markup", name, time="2025-06-02T11:59")]
    )
    expect(page.locator("#latest")).to_contain_text(name)
    page.locator("#ranked-category button", has_text="<script>").click()
    expect(page.locator("#count")).to_have_text("1")
    assert page.evaluate("window.ran") is None
    assert not page.errors


def test_an_empty_workspace_shows_the_columns_before_importing(
    start_server, workspace, page, write
):
    server = start_server("serve", "-w", workspace)
    page.goto(server.url)
    page.get_by_label("Token").fill("the-write-token")
    page.keyboard.press("Enter")
    page.get_by_label("File", exact=True).set_input_files(write(CLEAN.write_csv(separator=";")))
    expect(page.locator("#upload-columns")).to_contain_text("longitude, latitude")
    assert server.reader.get("/api/summary").json() == {"count": 0}
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#count")).to_be_visible()
    assert server.reader.get("/api/summary").json() == {"count": 4}
    server.process.kill()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    assert not page.errors


def test_the_page_has_the_bulletins_table(live, city, page):
    page.goto(f"{live.url}/?category=Theft+from+vehicle#token=the-read-token")
    rows = city.truth.incidents.filter(offence="Theft from vehicle")
    week = rows["occurred"].dt.date().is_between(date(2025, 5, 26), date(2025, 6, 2), "left").sum()
    expect(page.locator("#compstat td").nth(1)).to_have_text(str(week))


def test_a_box_in_the_list_is_marked_on_the_map_and_the_reverse(live, page):
    page.goto(live.link)
    page.locator("#boxes button").nth(1).click()
    page.get_by_role("button", name="Close").click()
    expect(page.locator(".map-chosen")).to_contain_text("2. ")
    assert re.fullmatch(r"\d{2,3} m", page.inner_text(".map-scale"))
    page.evaluate("markBox()")
    expect(page.locator("#boxes [aria-current=true]")).to_have_count(0)
    page.locator("#map .leaflet-container").click()
    expect(page.locator("#place-title")).to_contain_text("Box 2")
    expect(page.locator("#boxes [aria-current=true] .rank")).to_have_text("2")
    assert not page.errors


def test_a_tap_on_a_zone_opens_it_on_a_phone(live, city, browser):
    size = {"width": 360, "height": 740}
    with browser.new_page(viewport=size, has_touch=True, is_mobile=True) as page:
        page.goto(live.link)
        expect(page.locator("#boxes button").first).to_be_visible()
        spots = [{"x": x, "y": 200} for x in range(150, 50, -10)]
        clear = page.evaluate(
            "all => all.find((at) => !placeMap.painter.shapeAt(at, 20)?.number)", spots
        )
        page.locator("#map .leaflet-container").tap(position=clear)
        expect(page.locator("#place")).to_be_visible()
        assert page.inner_text("#place-title") in city.truth.districts
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
