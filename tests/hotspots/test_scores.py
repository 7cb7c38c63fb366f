from datetime import date

import polars as pl
import pytest

from crimescape.hotspots.report.backtest import verdict
from crimescape.hotspots.scores import score_models
from crimescape.workspace.spans import Span


def periods(hits, best, budget=1, weeks=1):
    facts = {
        "start": date(2024, 1, 1),
        "incidents": 9.0,
        "best_hits": best,
        "budget": budget,
        "boxes": budget,
        "boxes_hit": 1,
        "expected": 1.0,
    }
    return pl.DataFrame(
        [{"model": model, "hits": float(n), **facts} for model, n in hits.items()] * weeks
    )


@pytest.mark.parametrize(("top", "hits", "pai"), [(1, 6, 2), (2, 9, 1.5), (3, 9, 1)])
def test_pai_and_pei_match_r_ptools(top, hits, pai):
    scores = score_models(periods({"auto": hits}, hits, top), "auto", box_share=1 / 3, seed=0)
    assert scores.select("pai", "pei").row(0) == pytest.approx((pai, 1))


def test_the_report_says_when_a_baseline_wins():
    table = periods({"auto": 4, "counts_last_year": 2, "counts_all_history": 5}, 9, weeks=8)
    (said,) = verdict(score_models(table, "auto", box_share=0.01, seed=0), Span(7, "d"))
    assert "100% more than last year's counts" in said
    assert "20% fewer than all-history counts" in said
    assert "did better than the model" in said
