"""The exploratory report, for one city or several side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from crimescape import phrases
from crimescape.reporting import charts
from crimescape.reporting.page import (
    Block,
    Bullets,
    Figure,
    Gallery,
    Page,
    Section,
    TableBlock,
    Text,
)
from crimescape.trends.quality import Finding
from crimescape.workspace.coverage import Dates
from crimescape.workspace.zones import UNKNOWN

_TOP = 5
_MOST_BARS = 25
_EXTREMES = ("month", "weekday", "hour", "area")
_MEANINGS = {
    "gap": "Records are missing from {about}. Those days are left out of every rate.",
    "months only": "Dates give only the month, so there is no weekday or hour.",
    "weeks only": "Dates give only the week, so there is no weekday or hour.",
    "area gap": "There are no records for {about}. Rates by date keep to the areas and days that "
    "are on record together.",
    "offence gap": "There are no records for {about}, unless under another name.",
    "dates without positions": "Most incidents from {about} have no position. Maps and forecasts "
    "leave those dates out.",
    "12-hour clock": "No incident from {about} is timed after 12:59, so the times come from a "
    "12-hour clock without AM and PM. They are not used.",
    "fallback point": "{incidents} incidents from many areas or streets share a point, as when a "
    "geocoder cannot find an address. They count as having no position.",
    "area centres": "The incidents all lie on {about} points, which are the centres of areas. They "
    "can be counted by area, but not mapped.",
    "midnight": "{incidents} incidents{of} are timed at midnight, against {expected} at each full "
    "hour around it. Midnight often stands for an unknown time.",
    "first of the month": "{incidents} incidents are dated on the first of a month other than "
    "January, where ordinary days would give {expected}. The first may stand for an unknown day.",
    "first of the year": "{incidents} incidents are dated 1 January, where ordinary days would "
    "give {expected}. That is New Year's night, or stands for an unknown date.",
    "one address": "{incidents} incidents ({share}) share one position ({about}). Check whether it "
    "is a busy place, or a police station or default point that stands for an unknown address.",
    "no time of day": "{incidents} incidents ({share}) have no time of day.",
    "no position": "{incidents} incidents ({share}) have no position. They count in their area.",
}


@dataclass(frozen=True)
class Explored:
    name: str
    incidents: int
    dates: Dates
    profiles: Mapping[str, pl.DataFrame]
    findings: Sequence[Finding]

    def summary(self) -> dict[str, Any]:
        """The paper's Table 2. Highest and lowest go by the rate per day."""
        found: dict[str, Any] = {
            "workspace": self.name,
            "incidents": self.incidents,
            "start": self.dates.start,
            "end": self.dates.end,
        }
        for by in _EXTREMES:
            table = self.profiles.get(by, self.profiles["year"].clear())
            ranked = table.filter(pl.col("value") != UNKNOWN).sort("per_day", "value")["value"]
            found |= {f"highest_{by}": ranked.last(), f"lowest_{by}": ranked.first()}
        return found | {"top_categories": "; ".join(self.profiles["category"]["value"][:_TOP])}

    def sentence(self, finding: Finding) -> str:
        return _MEANINGS[finding.kind].format(
            about=finding.about,
            of="" if finding.about == "all" else f" of {finding.about}",
            incidents=f"{finding.incidents or 0:,.0f}",
            expected=f"{finding.expected or 0:,.0f}",
            share=phrases.percent((finding.incidents or 0) / self.incidents),
        )


def exploring_page(cities: Sequence[Explored], title: str, warnings: Sequence[str]) -> Page:
    times = {
        f"By {by}": _over_time(cities, by)
        for by in ("year", "month", "weekday", "hour")
        if any(by in city.profiles for city in cities)
    }
    about_times = (
        "Rates are over the days that the records cover. A part of a year still reflects its "
        "season. An incident with an end time is spread over its hours, and midnights that are "
        "clearly placeholders are left out of the hours."
    )
    figures = list(times.items())
    when: list[Block] = [Gallery(dict(figures[:2])), Gallery(dict(figures[2:]))]
    sections = [
        Section("At a glance", [_glance(cities)]),
        Section("Quality of the records", [block for city in cities for block in _quality(city)]),
        Section("When", [*when, Text(about_times, quiet=True)]),
        Section("Where", _ranked(cities, "area")),
        Section("What", _ranked(cities, "category")),
    ]
    subtitle = phrases.joined([city.name for city in cities])
    return Page("Exploration", title, subtitle, list(map(_lead, cities)), sections, (), warnings)


def _lead(city: Explored) -> str:
    summary = city.summary()
    forms = {"month": "in {}", "weekday": "on {}", "hour": "in the hour from {}:00"}
    peaks = [forms[by].format(summary[f"highest_{by}"]) for by in forms if by in city.profiles]
    return (
        f"{city.name} has {phrases.counted(city.incidents, 'incident')} from "
        f"{phrases.period(city.dates.start, city.dates.end)}. The rate is highest "
        f"{phrases.joined(peaks)}. {phrases.counted(len(city.findings), 'finding')} on the "
        "records' quality."
    )


def _glance(cities: Sequence[Explored]) -> TableBlock:
    summaries = [city.summary() | {"incidents": f"{city.incidents:,}"} for city in cities]
    names = {"start": "From", "end": "Up to"}
    rows = [
        [names.get(key, key.replace("_", " ").capitalize())]
        + [str(summary[key] or "") for summary in summaries]
        for key in list(summaries[0])[1:]
        if any(summary[key] for summary in summaries)
    ]
    return TableBlock(["", *(city.name for city in cities)], rows, [False] * (len(cities) + 1))


def _quality(city: Explored) -> list[Block]:
    said = [city.sentence(finding) for finding in city.findings]
    return [Text(f"{city.name}:"), Bullets(said or ["No gaps or heaps were found."])]


def _over_time(cities: Sequence[Explored], by: str) -> Figure:
    """Cities differ in size, so several are each shown against their own mean."""
    traces, tables = [], []
    for number, city in enumerate(cities):
        if (table := city.profiles.get(by)) is not None:
            mean = float(table["incidents"].sum()) / float(table["days"].sum()) or 1
            rates = table["per_day"] * (100 / mean if len(cities) > 1 else 1)
            colour = charts.PALETTE[number % len(charts.PALETTE)]
            traces.append(charts.bars(city.name, table["value"].to_list(), rates.round(2), colour))
            tables.append(table["value"].to_list())
    order = sorted(set().union(*tables)) if by == "year" else max(tables, key=len)
    axis = {"type": "category", "categoryorder": "array", "categoryarray": order}
    return charts.chart(
        traces,
        f"Incidents a day, by {by}",
        y="% of the city's mean rate" if len(cities) > 1 else "Incidents a day",
        height=250,
        showlegend=len(cities) > 1,
        xaxis={**axis, "dtick": len(order) // 13 + 1},
    )


def _ranked(cities: Sequence[Explored], by: str) -> list[Block]:
    figures = {}
    for city in cities:
        table = city.profiles[by]
        shown = table.head(_MOST_BARS)
        part = f": the top {len(shown)} of {len(table):,}" if len(shown) < len(table) else ""
        names = [
            name if len(name) <= 32 else f"{name[:20]}…{name[-11:]}" for name in shown["value"]
        ]
        figures[city.name + part] = charts.ranked_bars(
            names, shown["incidents"], f"Incidents by {by} in {city.name}", "Incidents"
        )
    return [Gallery(figures)]
