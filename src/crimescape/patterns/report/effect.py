"""An operation's effect in a verdict, a chart, a map and tables."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import polars as pl

from crimescape import phrases
from crimescape.reporting import maps
from crimescape.reporting.charts import ACCENT, PALETTE, QUIET, chart, line
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Columns, Figure, Page, Section, TableBlock, Text
from crimescape.sources.shapes import Layer

ROLES = ("treated", "treated buffer", "control", "control buffer")
SUSPECT = 0.1  # a spell before the operation that is less likely than this is a poor baseline
_COLOURS = dict(zip(ROLES, (ACCENT, ACCENT, PALETTE[1], PALETTE[1]), strict=True))
_UNLIKE = (
    "The control's count differs from the treated area's by over a factor of two, so a "
    "citywide swing could pass for an effect. Leave out --control to have one matched."
)
_BASELINES = {"before": "The period before", "earlier": "The periods before that"}


def _verdict(net: dict[str, Any]) -> str:
    size = f"about {abs(net['change']):,.0f} {'fewer' if net['change'] < 0 else 'more'} incidents"
    interval = f"95% interval {net['wide_low']:+,.0f} to {net['wide_high']:+,.0f}"
    if net["wide_low"] <= 0 <= net["wide_high"]:
        return (
            f"No clear effect: {size} than the controls suggest, which chance could explain "
            f"({interval})."
        )
    return (
        f"Crime {'fell' if net['change'] < 0 else 'rose'}: {size} than the controls suggest "
        f"({interval})."
    )


def _regression(spell: float | None, before: dict[str, Any]) -> str:
    if spell is None:
        return (
            "The records do not go back far enough to check for regression to the mean. If the "
            "area was picked after a bad spell, it would have improved anyway."
        )
    if spell >= SUSPECT:
        return (
            "The period before was not unusually bad there, so regression to the mean is an "
            "unlikely cause."
        )
    return (
        "The period before was unusually bad there, and such spells pass by themselves, so this is "
        "measured against the periods before it. Against the bad spell it would be "
        f"{before['change']:+,.0f}."
    )


def _chart(series: pl.DataFrame, start: date) -> Figure:
    days = series["start"].cast(pl.String).to_list()
    traces = [
        line("Treated", days, series["treated"], ACCENT, width=2.5),
        line("Controls", days, series["control"], PALETTE[1], width=2),
    ]
    at = {"x0": start.isoformat(), "x1": start.isoformat(), "yref": "paper", "y0": 0, "y1": 1}
    marker = {
        "type": "line",
        **at,
        "line": {"color": QUIET, "dash": "dot"},
        "label": {
            "text": " Start",
            "textposition": "end",
            "xanchor": "left",
            "yanchor": "top",
            "textangle": 0,
        },
    }
    return chart(
        traces,
        "Incidents in the treated and the control areas, before and after the start",
        y="Incidents",
        shapes=[marker],
    )


def effect_page(
    title: str,
    base: BaseMap,
    areas: Layer,
    effects: pl.DataFrame,
    series: pl.DataFrame,
    periods: Sequence[tuple[date, date]],
    spell: float | None,
    *,
    chosen: bool,
) -> Page:
    trusted = effects.filter(
        baseline="earlier" if spell is not None and spell < SUSPECT else "before"
    )
    net, *parts = trusted.rows(named=True)
    lead = [_verdict(net), _regression(spell, effects.row(0, named=True))]
    if parts:
        moved = "did not clearly change next door"
        if parts[1]["wide_low"] > 0:
            moved = "moved next door"
        elif parts[1]["wide_high"] < 0:
            moved = "fell next door too"
        lead[0] += (
            f" That is {parts[0]['change']:+,.0f} in the area and {parts[1]['change']:+,.0f} in "
            f"its buffer, so crime {moved}."
        )
    level = dict(areas.columns["role", "before"].rows())
    is_unlike = not chosen and not 0.5 <= (level["treated"] + 1) / (level["control"] + 1) <= 2
    counts: Columns = {
        "role": ("Area", ""),
        "earlier": ("Earlier", ",d"),
        "before": ("Before", ",d"),
        "after": ("During", ",d"),
        "weight": ("Weight", "+.2f"),
    }
    shown = effects.with_columns(
        pl.col("baseline").replace(_BASELINES),
        plain=pl.struct("change", "low", "high"),
        wide=pl.struct("wide_low", "wide_high"),
    )
    columns: Columns = {
        "baseline": ("Against", ""),
        "part": ("Part", ""),
        "plain": ("Change (95% interval)", lambda each: phrases.with_interval(*each.values())),
        "z": ("z", "+.2f"),
        "wide": (
            "Allowing for its usual swings",
            lambda each: "{:+.1f} to {:+.1f}".format(*each.values()),
        ),
    }
    fills = [
        maps.areas(
            shape, _COLOURS[role], role.capitalize(), opacity=0.2 if "buffer" in role else 0.7
        )
        for role, shape in zip(areas.columns["role"], areas.shapes, strict=True)
    ]
    matching = (
        "Controls were matched on their counts in each period before the start, and scaled to "
        "the treated level. "
    )
    method = (
        "The weighted displacement difference compares the change in the treated area and its "
        f"buffer with that in the controls and theirs. Before is {phrases.period(*periods[-2])}. "
        f"{matching * chosen}Anything else that changed in these areas at the same time, such as "
        "how much gets recorded, counts as the effect too."
    )
    drawn = base.map(fills[::-1], "Map of the treated and control areas", height=520)
    over_time = _chart(series, periods[-1][0])
    sections = [
        Section("Before and after", [over_time, TableBlock.of(areas.columns, counts)]),
        Section("The estimate", [TableBlock.of(shown, columns), Text(method, quiet=True)]),
        Section("The areas", [drawn]),
    ]
    period, warnings = phrases.period(*periods[-1]), [_UNLIKE] * is_unlike
    return Page("Effect of an operation", title, period, lead, sections, (), warnings)
