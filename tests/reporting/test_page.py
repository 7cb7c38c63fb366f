import re
import shutil

import polars as pl
import pytest

import crimescape

HOSTILE = "</script><img src=x onerror=document.title='hacked'>"


@pytest.fixture(scope="module")
def report(city, tmp_path_factory):
    rows = city.truth.incidents.with_columns(
        pl.col("offence").replace({"Robbery": HOSTILE}),
        district="<a href='x'>" + pl.col("district") + "</a>",
    )
    out = tmp_path_factory.mktemp("report")
    return out / "report.html", crimescape.run(rows, category=HOSTILE, periods=5, out=out)


@pytest.fixture
def opened(report, page):
    page.goto(report[0].as_uri())
    page.wait_for_selector("body[data-ready]")
    return page


def test_the_report_draws_offline_and_in_order(opened, report):
    assert opened.errors == []
    assert opened.requests == [report[0].as_uri()]
    assert opened.locator("h2").all_inner_texts() == [
        "Where",
        "The boxes, ranked",
        "Does it beat counting?",
        "What was done to the data",
    ]
    assert opened.locator(".linked tbody tr").count() == len(report[1]["boxes"])
    assert opened.locator(".live-map").first.locator(".map-legend > span").count() == 6
    assert "derived from where incidents lie" in opened.inner_text("main")


def test_users_text_stays_text(opened):
    assert opened.inner_text("h1") == HOSTILE
    assert opened.title() != "hacked"
    assert opened.locator("main img, main a").count() == 0


def test_it_prints_on_a_few_pages(opened):
    assert 2 <= len(re.findall(rb"/Type /Page\b", opened.pdf(format="A4"))) <= 6


def test_it_fits_a_phone(report, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(report[0].as_uri())
    page.wait_for_selector("body[data-ready]")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_workspaces_units_and_paper_reach_the_page(city, tmp_path, page):
    shutil.copytree(city.workspace, workspace := tmp_path / "workspace")
    crimescape.settings(workspace=workspace, units="imperial", paper="letter")
    crimescape.map_density(workspace=workspace, out=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text(".map-scale").endswith((" ft", " mi"))
    assert b"/MediaBox [0 0 612 792]" in page.pdf(prefer_css_page_size=True)
