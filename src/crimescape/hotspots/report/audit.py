"""The exposure audit in sentences, charts and a map."""

from datetime import date

import polars as pl

from crimescape import phrases
from crimescape.hotspots.report.backtest import cost_of_rotation
from crimescape.reporting import maps
from crimescape.reporting.charts import ACCENT, HEAT, PALETTE, bars, chart
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Columns, Page, Section, TableBlock, Text
from crimescape.sources.shapes import Layer

_SHARES = {
    "flagged_area": "Flagged area",
    "residents": "All residents",
    "incident_areas": "Where incidents happened",
}
_METHOD = (
    "A group's share of an area is its share of the residents of the census areas there, taken to "
    "be evenly spread. These figures describe neighbourhoods, not who offends, who is a victim or "
    "who is stopped. Records that follow policing make the comparison with incidents look fairer "
    "than it is, and no figure here shows that a use is fair or lawful."
)


def _who(exposure: pl.DataFrame) -> list[str]:
    if not exposure["over_residents"].count():
        return ["The population layer has no groups to compare. Add it again with --group."]
    top = exposure.sort("over_residents", descending=True, nulls_last=True).row(0, named=True)
    return [
        f"The most exposed group is {top['group']}: {phrases.percent(top['flagged_area'])} of the "
        f"flagged area, against {phrases.percent(top['residents'])} of all residents and "
        f"{phrases.percent(top['incident_areas'])} of the areas where incidents happened."
    ]


def audit_page(
    title: str,
    period: tuple[date, date],
    base: BaseMap,
    boxes: Layer,
    exposure: pl.DataFrame,
    residents: float,
    runs: pl.DataFrame,
    periods: int,
    scores: pl.DataFrame,
) -> Page:
    in_a_row = boxes.columns["in_a_row"].to_numpy()
    longest = int(in_a_row.max())
    how_long = (
        f"{(in_a_row == longest).sum()} of the {phrases.counted(len(in_a_row), 'current box')} "
        "have been flagged for "
        f"{'all ' * (longest == periods)}{phrases.counted(longest, 'period')} "
        f"{'examined' if longest == periods else 'in a row, the longest run'}."
    )
    cost = cost_of_rotation(scores) or "--rotate N caps such runs, and shows what that costs."
    columns: Columns = {
        "group": ("Group", ""),
        **{name: (heading, ".1%") for name, heading in _SHARES.items()},
    }
    columns |= {
        "flagged_residents": ("Residents in the boxes", ".1%"),
        "over_residents": ("Flagged over residents", ".2f"),
        "over_incident_areas": ("Flagged over incidents", ".2f"),
    }
    traces = [
        bars(heading, exposure["group"].to_list(), 100 * exposure[name], colour)
        for (name, heading), colour in zip(_SHARES.items(), PALETTE, strict=False)
    ]
    bands = {
        "1 period": in_a_row == 1,
        "2 to 4": (in_a_row > 1) & (in_a_row < 5),
        "5 or more": in_a_row >= 5,
    }
    fills = [
        maps.areas(boxes.shapes[rows], colour, name, opacity=1, edge="#5c2a05")
        for (name, rows), colour in zip(bands.items(), HEAT[::2], strict=True)
    ]
    lengths = bars("Boxes", runs["in_a_row"].to_list(), runs["boxes"], ACCENT)
    sections = [
        Section(
            "Who lives there",
            [
                chart(traces, "Each group's shares", y="%"),
                TableBlock.of(exposure, columns),
                Text(_METHOD, quiet=True),
            ],
        ),
        Section(
            "How long places stay flagged",
            [
                chart(
                    [lengths],
                    "Current boxes by the length of their run",
                    x="Periods in a row",
                    y="Boxes",
                    height=240,
                    xaxis={"type": "linear", "dtick": 1},
                ),
                base.map(fills, "Map of the current boxes by the length of their run", height=520),
            ],
        ),
    ]
    lead = [
        *_who(exposure),
        f"About {residents:,.0f} people live in a period's boxes. {how_long} {cost}",
    ]
    return Page("Exposure audit", title, phrases.period(*period), lead, sections)
