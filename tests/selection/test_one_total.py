"""Every command gives the plain sum of the count column."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import crimescape
from crimescape.app.dashboard import Dashboard
from crimescape.selection.filter import Filter
from crimescape.workspace.view import View


def ledger(rows, seed):
    """With unlocated rows, counts of 0 to 3, and retractions of which half match no entry."""
    random = np.random.default_rng(seed)
    located = pl.Series(random.random(len(rows)) > 0.1)
    rows = rows.with_columns(
        *(pl.when(located).then(axis).alias(axis) for axis in ("lon", "lat")),
        count=random.choice([0, 1, 2, 3], len(rows), p=[0.05, 0.8, 0.1, 0.05]),
    )
    exact, recoded, unknown = (
        rows.filter(count=1)[start::20].with_columns(count=-pl.col("count")) for start in range(3)
    )
    recoded = recoded.with_columns(category=pl.lit("Robbery"))
    return pl.concat([rows, exact, recoded, unknown.with_columns(id="U" + pl.col("id"))])


def sums(rows, key):
    table = rows.group_by(key).agg(pl.sum("count"))
    return {name: total for name, total in table.rows() if total and name != "all"}


@pytest.mark.parametrize(("seed", "signed"), [(0, True), (1, True), (2, False)])
def test_one_total(town, workspace, seed, signed):
    rows = ledger(town(200, seed=seed), seed).filter((pl.col("count") >= 0) | signed)
    total, by_category = rows["count"].sum(), sums(rows, "category")
    assert crimescape.ingest(rows, workspace=workspace).incidents == total

    exported = crimescape.export_incidents(workspace=workspace, all_columns=True)
    assert sums(exported, "category") == by_category
    assert "serial" not in exported.columns

    counted = crimescape.count_incidents(workspace=workspace, by="category,month").tables["counts"]
    assert counted["count"][0] == total
    assert sums(counted, "category") == by_category
    assert sums(counted, "month") == sums(rows, pl.col("date").dt.strftime("%Y-%m"))

    bulletin = crimescape.write_bulletin(workspace=workspace, as_of="2023-07-20")
    year = bulletin.tables["compstat"].filter(window="ytd")
    assert sums(year.filter(area="all"), "category") == by_category
    assert sums(year.filter(category="all"), "area") == sums(rows, "district")
    assert bulletin.tables["boxes"]["expected"].min() > 0

    dashboard = Dashboard(workspace)
    view = dashboard.view(everything := Filter(start=date(2023, 1, 1)))
    assert view["count"] == dashboard.count(Filter()) == total
    assert dict(view["ranked"]["category"]) == by_category
    assert len(dashboard.incidents(everything)) == len(exported)
    dashboard.close()

    assert crimescape.explore(workspace).tables["summary"]["incidents"].item() == total
    assert View(workspace).incidents().collect()["count"].min() > 0
