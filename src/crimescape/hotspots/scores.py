"""Scores of a backtest: hit rate, PAI (Chainey et al. 2008), PEI* (Hunt 2016) and calibration."""

import polars as pl

from crimescape.learning.bootstrap import bootstrap_interval

CALIBRATION_BANDS = 5


def score_models(periods: pl.DataFrame, model: str, *, box_share: float, seed: int) -> pl.DataFrame:
    """A row for each model, pooled over the periods. `box_share` is one box's share of the area.

    `pai_gain` is the PAI of `model` less the row's, and `ratio` is its hits over the row's. Their
    95% intervals come from resampling whole periods, the same ones for both models.
    """
    area_share = pl.col("budget").mean() * box_share
    hit_rate = pl.col("hits").sum() / pl.col("incidents").sum()
    scores = periods.group_by("model", maintain_order=True).agg(
        pl.len().alias("periods"),
        pl.col("incidents", "hits").sum(),
        hit_rate=hit_rate,
        area_share=area_share,
        pai=hit_rate / area_share,
        pei=pl.col("hits").sum() / pl.col("best_hits").sum(),
        boxes_hit=pl.col("boxes_hit").sum() / pl.col("boxes").sum(),
        expected=pl.when(pl.col("expected").count() > 0).then(pl.col("expected").sum()),
    )
    ours = periods.filter(model=model)
    share = scores["area_share"][0]
    intervals = []
    for name in scores["model"]:
        units = ours.select(
            "hits", "incidents", theirs=periods.filter(model=name)["hits"]
        ).to_numpy()
        gain = bootstrap_interval(
            units, lambda sums: (sums[0] - sums[2]) / sums[1] / share, seed=seed
        )
        intervals.append(
            (*gain, *bootstrap_interval(units, lambda sums: sums[0] / sums[2], seed=seed))
        )
    ends = pl.DataFrame(
        intervals, ["pai_gain_low", "pai_gain_high", "ratio_low", "ratio_high"], orient="row"
    )
    is_ours = pl.col("model") == model
    compared = scores.with_columns(
        pai_gain=pl.col("pai").filter(is_ours).first() - pl.col("pai"),
        ratio=pl.col("hits").filter(is_ours).first() / pl.col("hits"),
    ).hstack(ends)
    comparisons = [
        f"{name}{end}" for name in ("pai_gain", "ratio") for end in ("", "_low", "_high")
    ]
    compared = compared.select(
        *scores.columns, *(pl.when(~is_ours).then(c).alias(c) for c in comparisons)
    )
    return compared.with_columns(pl.when(pl.col(pl.Float64).is_finite()).then(pl.col(pl.Float64)))


def calibration(boxes: pl.DataFrame) -> pl.DataFrame:
    """The boxes of all periods in equal bands by expected count, with what happened in each."""
    band = (pl.col("expected").rank("ordinal") - 1) * CALIBRATION_BANDS // pl.len() + 1
    return (
        boxes.group_by(band=band)
        .agg(
            boxes=pl.len(),
            expected=pl.col("expected").sum(),
            actual=pl.col("actual").sum(),
            probability=pl.col("probability").mean(),
            boxes_hit=(pl.col("actual") > 0).mean(),
        )
        .sort("band")
    )
