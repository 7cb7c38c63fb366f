"""Time a report's map of Philadelphia's streets in Chromium, with no GPU and no WebGL.

python benchmarks/maps.py DATA_FOLDER    # or a report.html that is already made
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import crimescape

MAP = "document.querySelector('.live-map').placeMap"
WATCH = """
const tick = (now) => {
  if (document.querySelector('.live-map')?.placeMap?.painter) window.painted ??= performance.now();
  if (document.body?.dataset.ready) window.ready ??= performance.now();
  window.frames_?.push(now);
  requestAnimationFrame(tick);
};
requestAnimationFrame(tick);
"""


def write_report(data, folder):
    workspace = folder / "workspace"
    crimescape.ingest(data / "philadelphia/shootings.csv.gz", workspace=workspace)
    crimescape.add_streets(data / "philadelphia/centerlines.parquet", workspace=workspace)
    crimescape.forecast_hotspots(workspace=workspace, out=folder)
    return folder / "report.html"


def opened(browser, report):
    page = browser.new_page(viewport={"width": 1366, "height": 900})
    page.debugger = page.context.new_cdp_session(page)
    page.debugger.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.add_init_script(WATCH)
    page.goto(report.as_uri())
    page.wait_for_function("() => window.ready")
    return page


def cpu_seconds(page):
    metrics = page.debugger.send("Performance.getMetrics")["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "ThreadTime")


def repaint(page):
    """Milliseconds of the page's CPU time to paint the view again, pixels included."""
    start = cpu_seconds(page)
    for _ in range(10):
        page.evaluate(
            f"{MAP}.update(), new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
        )
    return (cpu_seconds(page) - start) * 100


def drag(page, zoom):
    """Milliseconds between frames during four drags across the map."""
    page.locator(".linked tbody tr").first.press("Enter")
    page.evaluate(f"void {MAP}.map.setZoom({zoom}, {{ animate: false }})")
    box = page.locator(".leaflet-container").first.bounding_box()
    ends = [(box["x"] + box["width"] * at, box["y"] + box["height"] * at) for at in (0.2, 0.8)]
    page.mouse.move(*ends[0])
    page.wait_for_timeout(300)
    page.evaluate("window.frames_ = []")
    for turn in range(4):
        page.mouse.down()
        page.mouse.move(*ends[1 - turn % 2], steps=60)
        page.mouse.up()
    return np.diff(page.evaluate("frames_"))


def main(data):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = data if data.is_file() else write_report(data, Path(folder))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-3d-apis"]
        )
        times = []
        for _ in range(5):
            with opened(browser, report) as page:
                times.append([*page.evaluate("[painted / 1000, ready / 1000]"), cpu_seconds(page)])
        first, whole, cpu = np.median(times, axis=0)
        print(f"The map shows after {first:.2f} s, and the whole report after {whole:.2f} s.")
        print(f"The page used {cpu:.2f} s of CPU time.")
        page = opened(browser, report)
        for name, zoom in (("city", 11), ("district", 13.5), ("street", 16.5)):
            median, high, worst = np.percentile(drag(page, zoom), [50, 95, 100])
            figures = (median, high, worst, repaint(page))
            print("|", name, "|", *(f"{each:.0f} ms |" for each in figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
