import io
import itertools
import re

import pytest
import shapely
from PIL import Image
from playwright.sync_api import expect
from pyproj import Transformer
from shapely import affinity

from crimescape.reporting import maps
from crimescape.reporting.page import Page, Section, TableBlock, Text
from crimescape.reporting.rendering import render

MAP = "document.querySelector('.live-map').placeMap"
TO_DEGREES = Transformer.from_crs("EPSG:32631", "EPSG:4326")


@pytest.fixture
def html(town):
    def html():
        rows = [[str(n), label] for n, label in enumerate(town.labels, 1)]
        blocks = [
            town.base.map(town.layers, "Map", height=500),
            TableBlock(["#", "Place"], rows, [True, False], linked=True),
            town.base.map(town.layers, "Close-up", focus=town.boxes[:3]),
            *[Text("More to scroll to.")] * 60,
        ]
        return render(Page("Test", "Town", "", ["Lead."] * 3, [Section("Where", blocks)]), "0")

    return html


@pytest.fixture
def show(html, tmp_path):
    def show(page):
        (tmp_path / "report.html").write_text(html(), encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    return show


@pytest.fixture
def opened(show, page):
    yield show(page)
    assert page.errors == []


@pytest.fixture
def phone(show, browser):
    page = browser.new_page(
        viewport={"width": 360, "height": 740},
        has_touch=True,
        is_mobile=True,
        device_scale_factor=2,
    )
    yield show(page)
    page.close()


def frame(page):
    return page.locator(".leaflet-container").first


def zoom(page):
    return page.evaluate(f"{MAP}.map.getZoom()")


def until(page, condition):
    page.wait_for_function(f"() => {{ const {{ map, state }} = {MAP}; return {condition}; }}")


def pixel_of(page, shape, east=0, north=0):
    """Where in the window a spot near a shape's middle is."""
    spot = list(TO_DEGREES.transform(shape.centroid.x + east, shape.centroid.y + north))
    at, box = (
        page.evaluate(f"spot => {MAP}.map.latLngToContainerPoint(spot)", spot),
        frame(page).bounding_box(),
    )
    return box["x"] + at["x"], box["y"] + at["y"]


def colour_at(page, x, y):
    picture = page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return Image.open(io.BytesIO(picture)).convert("RGB").getpixel((0, 0))


def choose_row(page, number):
    page.locator(".linked tbody tr").nth(number - 1).press("Enter")


def labels(page):
    return page.evaluate(f"({{ names, numbers }} = {MAP}.painter.labels, {{ names, numbers }})")


def touch(page, *fingers):
    """Move each finger from its (x, y) to its next."""
    send = page.context.new_cdp_session(page).send
    for step in range(9):
        points = [
            {"x": x1 + (x2 - x1) * step / 8, "y": y1 + (y2 - y1) * step / 8, "id": n}
            for n, ((x1, y1), (x2, y2)) in enumerate(fingers)
        ]
        send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if step else "touchStart", "touchPoints": points},
        )
    send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_page_holds_its_streets_once_and_asks_for_nothing(opened):
    assert len(opened.requests) == 1
    assert opened.locator(".base-map").count() == 1
    assert opened.locator(".leaflet-container").count() == 2


def test_a_row_zooms_to_its_place_among_named_streets(opened, town):
    choose_row(opened, 1)
    box, (x, y) = frame(opened).bounding_box(), pixel_of(opened, town.boxes[0])
    assert (x, y) == pytest.approx(
        (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), abs=3
    )
    names = {name["text"]: name for name in labels(opened)["names"]}
    assert box["y"] + names["Émile St"]["y"] == pytest.approx(y, abs=2)
    assert box["x"] + names["Market Ave"]["x"] == pytest.approx(x, abs=2)
    assert names["Market Ave"]["angle"] == pytest.approx(-1.571, abs=0.01)
    assert colour_at(opened, *pixel_of(opened, town.boxes[0], 50, 100)) == (0xD4, 0x11, 0x7C)
    expect(opened.locator(".map-chosen").first).to_contain_text("1. Market Ave & Émile St")


def test_a_click_anywhere_in_a_place_marks_its_row(opened, town):
    choose_row(opened, 1)
    opened.mouse.click(*pixel_of(opened, town.boxes[1], 80, -80))
    expect(opened.locator("tr[aria-current=true] td").first).to_have_text("2")
    opened.get_by_text("Show in the list").first.click()
    expect(opened.locator("tr[aria-current=true]")).to_be_focused()


def test_names_stay_text(opened, town):
    choose_row(opened, 2)
    opened.mouse.move(*pixel_of(opened, town.boxes[1], 50, 50))
    expect(opened.locator(".leaflet-tooltip")).to_contain_text("<img src=x")
    expect(opened.locator(".map-chosen").first).to_contain_text("<img src=x")
    opened.get_by_role("combobox").first.press_sequentially("img")
    assert opened.locator("datalist option").first.get_attribute("value") == town.hostile
    assert opened.locator("main img").count() == 0
    assert opened.evaluate("window.ran") is None


def test_heat_fades_and_places_are_see_through_at_street_level(opened, town):
    far_out = colour_at(opened, *pixel_of(opened, town.boxes[0], -850, -850))
    choose_row(opened, 1)
    close_in = colour_at(opened, *pixel_of(opened, town.boxes[0], -150, -150))
    assert far_out[2] < 140 < 190 < close_in[2]
    assert min(colour_at(opened, *pixel_of(opened, town.boxes[0], 50, -50))) > 170


def test_labels_never_overprint(opened):
    for level in (12.5, 14, 15, 16, 17):
        opened.evaluate(f"void {MAP}.map.setZoom({level}, {{ animate: false }})")
        found = labels(opened)
        shapes = [shapely.Point(each["x"], each["y"]).buffer(9) for each in found["numbers"]]
        for name in found["names"]:
            x, y, half = name["x"], name["y"], name["width"] / 2
            box = shapely.box(x - half, y - 5.5, x + half, y + 5.5)
            shapes.append(affinity.rotate(box, name["angle"], use_radians=True))
        assert len(shapes) > 4
        assert not any(a.intersects(b) for a, b in itertools.combinations(shapes, 2))


def test_the_wheel_zooms_a_map_that_is_pointed_at(opened, town):
    before = zoom(opened)
    opened.mouse.move(*pixel_of(opened, town.boxes[0]))
    opened.mouse.wheel(0, -200)
    until(opened, f"map.getZoom() > {before + 0.5}")
    assert opened.evaluate("scrollY") == 0


def test_the_wheel_scrolls_past_a_map(opened):
    opened.get_by_label("Zoom in").first.click()
    until(opened, "map.getZoom() > map.getMinZoom() + 0.9")
    before = zoom(opened)
    opened.mouse.move(600, frame(opened).bounding_box()["y"] - 60)
    for turns in range(1, 5):  # the map comes under the pointer after the first
        opened.mouse.wheel(0, 100)
        until(opened, f"scrollY >= {100 * turns}")
    assert zoom(opened) == before


def test_the_wheel_leaves_a_map_that_shows_the_whole_area(opened, town):
    opened.mouse.move(*pixel_of(opened, town.boxes[0]))
    opened.mouse.wheel(0, 100)
    until(opened, "scrollY >= 100")


def test_the_keyboard_pans_and_zooms(opened):
    choose_row(opened, 1)
    expect(frame(opened)).to_be_focused()
    before, middle = zoom(opened), opened.evaluate(f"{MAP}.map.getCenter()")
    opened.keyboard.press("-")
    until(opened, f"{MAP}.painter.scale > 2 && map.getZoom() < {before}")
    opened.keyboard.press("ArrowRight")
    until(opened, f"map.getCenter().lng > {middle['lng'] + 0.001}")


def test_a_pinch_zooms_a_tap_chooses_and_a_swipe_scrolls(phone, town):
    frame(phone).scroll_into_view_if_needed()
    before, (x, y) = zoom(phone), pixel_of(phone, town.boxes[3])
    phone.touchscreen.tap(x + 6, y + 6)
    expect(phone.locator(".map-chosen").first).to_contain_text("4. The far box")
    x, y = pixel_of(phone, town.boxes[0])
    touch(phone, ((x - 30, y), (x - 120, y)), ((x + 30, y), (x + 120, y)))
    until(phone, f"Math.abs(map.getZoom() - {before + 2}) < 0.3 && {MAP}.painter.scale < 10")
    middle, top = phone.evaluate(f"[{MAP}.map.getCenter(), scrollY]")
    touch(phone, ((x, y), (x, y - 150)))
    until(phone, f"scrollY > {top + 80}")
    assert phone.evaluate(f"{MAP}.map.getCenter()") == middle


def test_nothing_covers_anything_on_a_phone(phone):
    choose_row(phone, 3)
    parts = phone.locator(".live-map").first.locator(
        ".map-tools > *, .leaflet-container, .map-scale, .map-legend > span, .map-chosen"
    )
    boxes = [
        shapely.box(b["x"], b["y"], b["x"] + b["width"], b["y"] + b["height"])
        for b in (part.bounding_box() for part in parts.all())
    ]
    assert len(boxes) == 14
    assert not any(a.intersection(b).area for a, b in itertools.combinations(boxes, 2))
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_search_finds_streets_and_junctions(opened, town):
    search = opened.get_by_role("combobox").first
    for typed, name in (
        ("emile street", "Émile St"),
        ("row 7", "Row 7 Rd"),
        ("column 65 avenue & row 15 road", "Column 65 Ave & Row 15 Rd"),
    ):
        search.fill(typed)
        search.press("Enter")
        expect(search).to_have_value(name)
    middle = opened.evaluate(f"{MAP}.map.getCenter()")
    wanted = TO_DEGREES.transform(*town.boxes[3].centroid.coords[0])
    assert (middle["lat"], middle["lng"]) == pytest.approx(wanted, abs=1e-4)
    search.fill("Stanley")
    search.press("Enter")
    expect(opened.locator(".map-said").first).to_contain_text("Nothing on this map is named")


def open_map(page, tmp_path, shown):
    report = render(Page("Test", "Town", "", [], [Section("Where", [shown])]), "0")
    (tmp_path / "map.html").write_text(report, encoding="utf-8")
    page.goto((tmp_path / "map.html").as_uri())


def search_for(page, typed):
    search = page.get_by_role("combobox")
    search.fill(typed)
    search.press("Enter")
    return search.input_value()


def test_the_search_finds_places_and_addresses(page, tmp_path, town):
    names = ["500-600 blocks of Market Ave, Soho", "Shop near Row 3 Rd", "A & B, Soho", "Far"]
    open_map(page, tmp_path, town.base.map([maps.places(town.boxes, names)], "Map"))
    for typed, name in {
        "500 block of Market Ave": names[0],
        "642 market avenue": names[0],
        "700 Market Ave": "Market Ave",
        "2000 block of Row 7 Rd, Soho": "Row 7 Rd",
        "Column Fourth Avenue": "Column 4 Ave",
        "market ave": "Market Ave",
        "shop near row 3": names[1],
        "a & b": names[2],
    }.items():
        assert search_for(page, typed) == name
    expect(page.locator(".map-chosen")).to_contain_text("3. A & B")


def test_the_search_visits_each_point_of_a_name(page, tmp_path, town, village):
    open_map(page, tmp_path, village.map(town.layers, "Map"))
    assert search_for(page, "mill rd") == "Mill Road"
    for _, x, y in village.streets.points.head(2).rows():
        middle = page.evaluate(f"{MAP}.map.getCenter()")
        assert (middle["lat"], middle["lng"]) == pytest.approx(TO_DEGREES.transform(x, y), abs=1e-4)
        assert "Mill Road" in page.evaluate(f"{MAP}.painter.labels.names.map(each => each.text)")
        page.get_by_role("combobox").press("Enter")


def test_a_phone_stacks_a_sheet_and_paper_does_not(page, tmp_path, town):
    page.set_viewport_size({"width": 390, "height": 800})
    open_map(page, tmp_path, town.base.map(town.layers, "Map", height=400, static=True))
    overview, close_ups = (each.bounding_box() for each in page.locator(".panels > svg").all())
    assert close_ups["y"] >= overview["y"] + overview["height"]
    assert close_ups["width"] == overview["width"] > 330
    expect(page.locator(".map > svg")).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.locator(".map > svg")).to_be_visible()
    expect(page.locator(".panels")).to_be_hidden()


def test_it_prints_the_static_map_unless_it_was_moved(opened):
    choose_row(opened, 4)
    opened.emulate_media(media="print")
    assert [each.is_visible() for each in opened.locator(".live-map, .map > svg").all()] == [
        True,
        False,
        False,
        True,
    ]


def red_tile():
    Image.new("RGB", (256, 256), "#f00").save(file := io.BytesIO(), "png")
    return file.getvalue()


def test_own_tiles_load_on_a_click_and_show_through_the_heat(serve, monkeypatch, html, page, town):
    server = serve(
        lambda asked: (
            (200, red_tile())
            if asked.path != "/"
            else (200, html().encode(), {"Content-Type": "text/html"})
        )
    )
    monkeypatch.setenv("CRIMESCAPE_TILES", server.url + "/{z}/{x}/{y}.png")
    monkeypatch.setenv("CRIMESCAPE_TILES_CREDIT", "<b>County GIS</b>")
    page.goto(server.url)
    choose_row(page, 1)
    assert len(server.requests) == 1
    page.get_by_text("Street map (online)").first.click()
    until(page, "state.overTiles")
    expect(page.locator(".leaflet-tile:not([style*='opacity: 1'])")).to_have_count(0)
    z, x, _ = map(int, re.findall(r"\d+", server.requests[1].path))
    assert x / 2**z * 360 - 180 == pytest.approx(3.05, abs=0.03)
    assert server.requests[1].headers["Referer"] == server.url + "/"
    red, green, _ = colour_at(page, *pixel_of(page, town.boxes[0], -150, -150))
    assert red > 240 > 30 > green
    expect(page.locator(".map-credit").first).to_have_text("<b>County GIS</b>")


def test_failing_tiles_say_so_and_the_streets_stay(serve, monkeypatch, show, page):
    server = serve(lambda _: (503, b""))
    monkeypatch.setenv("CRIMESCAPE_TILES", server.url + "/{z}/{x}/{y}.png")
    choose_row(show(page), 1)
    page.get_by_text("Street map (online)").first.click()
    said = page.locator(".map-said").first
    expect(said).to_contain_text(f"could not be loaded from {server.url.removeprefix('http://')}")
    assert "Market Ave" in [name["text"] for name in labels(page)["names"]]
    page.get_by_text("Street map (online)").first.click()
    expect(said).to_be_hidden()


def test_a_saved_report_explains_that_openstreetmap_would_refuse_it(opened):
    opened.route("https://**", lambda route: route.abort())  # nothing could leave the browser
    opened.get_by_text("Street map (online)").first.click()
    expect(opened.locator(".map-said").first).to_contain_text("opened from a file")
    assert len(opened.requests) == 1
