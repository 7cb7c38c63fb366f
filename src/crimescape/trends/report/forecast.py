"""The report of a forecast of counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.reporting import charts
from crimescape.reporting.page import (
    Block,
    Bullets,
    Columns,
    Figure,
    Gallery,
    Page,
    Section,
    TableBlock,
    Text,
)
from crimescape.trends.panel import Panel
from crimescape.trends.rolling_origin import RollingForecast
from crimescape.trends.scores import ModelForecasts
from crimescape.workspace.view import ALL

MOST_CHARTS = 48
_SHOWN_YEARS = {"week": 2, "month": 6}
_BAND = "rgba(11, 83, 148, 0.18)"
ERRORS: Columns = {
    "mae": ("MAE", ",.2f"),
    "mad": ("MAD", ",.2f"),
    "mse": ("MSE", ",.1f"),
    "rmse": ("RMSE", ",.2f"),
    "relative_mae": ("MAE over naive's", ".2f"),
}
ERRORS_NOTE = (
    "MAE is the mean absolute error in incidents, MAD the median one, MSE the mean squared error "
    "and RMSE its root. Naive repeats the last count."
)
_FORECASTS: Columns = {
    "forecast": ("Forecast", phrases.about),
    "low": ("Low", phrases.about),
    "high": ("High", phrases.about),
}
_BASELINES = {
    "naive": "repeating the last count",
    "seasonal": "repeating last year's count",
    "ema": "an exponential moving average",
}


def gap_notes(panel: Panel) -> list[str]:
    missing = np.isnan(panel.counts)
    empty, notes = missing.all(axis=1), []
    if empty.any():
        bounds = np.flatnonzero(np.diff(empty, prepend=False, append=False)).reshape(-1, 2)
        spans = ", ".join(f"{start} up to {end}" for start, end in panel.edges()[bounds[-5:]])
        notes.append(
            f"{phrases.counted(int(empty.sum()), panel.every)} without whole records were not "
            f"taken for zeros: {spans}."
        )
    holes = np.asarray(missing[~empty].any(axis=0))
    if partly := [area for area, has in zip(panel.areas, holes, strict=True) if has]:
        notes.append(
            f"Some counts of {phrases.some(partly)} are missing, and were not taken for zeros."
        )
    return notes


def dates_of(panel: Panel, start: int, stop: int) -> list[str]:
    return [str(day) for day in panel.edges(max(stop - len(panel), 0))[start:stop]]


@dataclass(frozen=True)
class TrendReport:
    outcome: ModelForecasts
    tables: Mapping[str, pl.DataFrame]
    runs: Sequence[RollingForecast]
    sources: Sequence[str]
    categories: Mapping[str, Panel]

    def page(self, title: str, notes: Sequence[str], warnings: Sequence[str]) -> Page:
        panel, horizon = self.outcome.panel, self.outcome.forecast.shape[1]
        sections = [
            Section("All areas together", self._total()),
            *self._series_sections(),
            *([Section("How well it did", self._accuracy())] if self._scores else []),
            Section("What was done", [Bullets([*self._fitting_notes(), *notes])]),
        ]
        return Page(
            f"Forecast by {panel.every}",
            title,
            phrases.period(panel.end, panel.start_of(len(panel) + horizon)),
            [self._headline(), *self._verdict(), *self._transfer()],
            sections,
            self._tiles(),
            [*warnings, *self._closed()],
        )

    @property
    def _scores(self) -> dict[str, float]:
        """The chosen model's, one step ahead; empty without a test."""
        rows = self.tables["scores"].filter(model=self.outcome.model, step=1)
        return rows.row(0, named=True) if len(rows) else {}

    def _closed(self) -> list[str]:
        open_areas = set(self.tables["forecast"]["area"])
        closed = [area for area in self.outcome.panel.areas if area not in open_areas]
        said = (
            f"No forecast for {phrases.some(closed)}, whose counts have stopped. If that is a "
            "renamed or misspelt area, give it one name throughout."
        )
        return [said] if closed else []

    def _next(self) -> list[str]:
        outcome = self.outcome
        return [phrases.about(x[-1, 0, 0]) for x in (outcome.forecast, outcome.low, outcome.high)]

    def _headline(self) -> str:
        panel, (expected, low, high) = self.outcome.panel, self._next()
        where = f" in {phrases.counted(self.tables['forecast']['area'].n_unique() - 1, 'area')}" * (
            list(panel.areas) != [ALL]
        )
        return (
            f"Expect about {expected} incidents{where} in the {panel.every} from "
            f"{phrases.day(panel.end)}, with an 80% chance of {low} to {high}."
        )

    def _tiles(self) -> list[tuple[str, str]]:
        every, (expected, low, high) = self.outcome.panel.every, self._next()
        tiles = [(expected, f"expected next {every}; 80% interval {low} to {high}")]
        if scores := self._scores:
            part = ", ".join(self.outcome.labels.columns)
            tiles += [
                (phrases.about(scores["mae"]), f"mean error for one {part} and {every}"),
                (f"{scores['coverage']:.0%}", "of tested counts were in their interval"),
            ]
        return tiles

    def _verdict(self) -> list[str]:
        outcome, scores, panel = self.outcome, self._scores, self.outcome.panel
        if not scores:
            return ["There are no unseen periods to test on, so the intervals are a rough guide."]
        periods = phrases.counted(len(outcome.errors_by_period()), panel.every)
        said = (
            f"Tested on {periods} from {phrases.day(panel.start_of(outcome.tested))}, "
            f"{outcome.model} was off by {scores['mae']:,.2f} incidents on average, one "
            f"{panel.every} ahead."
        )
        # The baseline that the model gains least on is the best one.
        for name, percent, low, high in self.tables["differences"].sort("percent").tail(1).rows():
            is_clear = low is not None and low * high > 0
            said += (
                f" That is {abs(percent):.1f}% {'more' if percent > 0 else 'less'} than the best "
                f"baseline, {_BASELINES[name]}"
                + ("." if is_clear else ", which may be chance.")
                + (f" Use --model {name} for these counts." if is_clear and percent > 0 else "")
            )
        return [said]

    def _transfer(self) -> list[str]:
        if not self.sources:
            return []
        said = f"The model first learnt from {phrases.joined(self.sources)}."
        for use, fits in (
            ("the test", [run.test for run in self.runs] if self._scores else []),
            ("the forecast", [run.final for run in self.runs]),
        ):
            if areas := list(dict.fromkeys(a for each in fits for a in each.facts.fell_back)):
                said += (
                    f" For {use}, validation showed that this hurt in {phrases.some(areas)}, "
                    "where a model without it was used."
                )
        return [said]

    def _history(self, series: int) -> Floats:
        label = self.outcome.labels.row(series, named=True)
        panel = self.categories.get(label.get("category", ALL), self.outcome.panel)
        if label["area"] in panel.areas:
            return panel.only([label["area"]]).counts[:, 0]
        known = np.isfinite(panel.counts)
        expected = np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
        whole = (known == expected).all(axis=1) & known.any(axis=1)
        return np.where(whole, np.nansum(panel.counts, axis=1), np.nan)

    def _chart(self, series: int, *, large: bool = False) -> Figure:
        outcome, panel = self.outcome, self.outcome.panel
        start = max(len(panel) - _SHOWN_YEARS[panel.every] * panel.per_year * (1 + large), 0)
        start += int(np.isfinite(panel.counts[start:]).any(axis=1).argmax())
        first = max(start, outcome.tested)
        forecast, low, high = (
            np.append(each[first - outcome.tested : -1, 0, series], each[-1, :, series])
            for each in (outcome.forecast, outcome.low, outcome.high)
        )
        days, history = dates_of(panel, first, first + len(forecast)), self._history(series)
        known = np.flatnonzero(np.isfinite(forecast))
        outline = [days[day] for day in (*known, *known[::-1])]
        bounds = np.append(high[known], low[known][::-1]).round(1)
        band = charts.line("80% interval", outline, bounds, _BAND, width=0)
        recorded = dates_of(panel, start, len(panel))
        traces = [
            {**band, "fill": "toself", "fillcolor": _BAND, "hoverinfo": "skip"},
            charts.line("Recorded", recorded, history[start:], charts.INK, width=1),
            charts.line("Forecast", days, forecast.round(1), charts.ACCENT, width=2),
        ]
        today = dict.fromkeys(("x0", "x1"), str(panel.start_of(len(panel) - 1)))
        rule = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, **today}
        return charts.chart(
            traces,
            f"Recorded and forecast counts in {', '.join(outcome.labels.row(series))}",
            y=f"Incidents a {panel.every}" if large else "",
            height=340 if large else 170,
            showlegend=large,
            shapes=[{**rule, "line": {"color": charts.QUIET, "width": 1, "dash": "dot"}}],
            margin={"l": 10, "r": 10, "t": 30 if large else 6, "b": 10},
        )

    def _total(self) -> list[Block]:
        every, labels = self.outcome.panel.every, self.outcome.labels.columns
        rows = self.tables["forecast"].filter(**dict.fromkeys(labels, ALL))
        columns: Columns = {"period": (f"{every.title()} from", "")}
        return [
            self._chart(0, large=True),
            Text(f"Left of the dotted line, each forecast was made one {every} ahead.", quiet=True),
            TableBlock.of(rows, columns | _FORECASTS),
        ]

    def _series_sections(self) -> list[Section]:
        labels = self.outcome.labels.with_row_index("series").with_columns(
            size=np.nan_to_num(self.outcome.forecast[-1, 0])
        )
        sections = []
        for kind in self.outcome.labels.columns:
            totals = {other: ALL for other in self.outcome.labels.columns if other != kind}
            rows = labels.filter(pl.col(kind) != ALL, **totals)
            if len(rows) < 2:
                continue
            if len(rows) > MOST_CHARTS:
                rows = rows.sort("size", descending=True, maintain_order=True)
            shown = rows.head(MOST_CHARTS)
            figures = {name: self._chart(n) for n, name in shown.select("series", kind).rows()}
            blocks: list[Block] = [self._series_table(rows.select(kind, *totals)), Gallery(figures)]
            if len(shown) < len(rows):
                blocks.append(Text(f"The {MOST_CHARTS} largest are drawn.", quiet=True))
            sections.append(Section(f"By {kind}", blocks))
        return sections

    def _series_table(self, labels: pl.DataFrame) -> TableBlock:
        kind, keys = labels.columns[0], labels.columns
        first = self.tables["forecast"].filter(step=1)
        rows = labels.join(first, keys, "left", maintain_order="left")
        columns: Columns = {kind: (kind.title(), ""), **_FORECASTS}
        columns["forecast"] = (f"Next {self.outcome.panel.every}", phrases.about)
        if self._scores:
            scores = self.tables["area_scores"].filter(model=self.outcome.model)
            rows = rows.join(scores, keys, "left", maintain_order="left")
            columns |= {**ERRORS, "coverage": ("In interval", ".0%")}
        return TableBlock.of(rows, columns)

    def _accuracy(self) -> list[Block]:
        every, scores = self.outcome.panel.every, self.tables["scores"]
        gaps = {
            name: phrases.with_interval(*numbers)
            for name, *numbers in self.tables["differences"].rows()
        }
        first = scores.filter(step=1).with_columns(gap=pl.col("model"))
        columns: Columns = {
            "model": ("Model", ""),
            **ERRORS,
            "coverage": ("In 80% interval", ".0%"),
            "seconds": ("Seconds to fit", ".2f"),
            "gap": (f"{self.outcome.model}'s MAE against it, %", lambda name: gaps.get(name, "")),
        }
        note = f"One {every} ahead, over all areas but not their total. {ERRORS_NOTE}"
        note += " Brackets hold 95% intervals."
        blocks: list[Block] = [TableBlock.of(first, columns), Text(note, quiet=True)]
        if scores["step"].n_unique() > 1:
            models = scores.partition_by("model")
            lines = [
                charts.line(rows["model"][0], rows["step"].to_list(), rows["mae"], colour, width=2)
                for rows, colour in zip(models, charts.PALETTE, strict=False)
            ]
            ticks = {"dtick": scores["step"].n_unique() // 13 + 1}
            ahead = f"{every.title()}s ahead"
            blocks.append(charts.chart(lines, "Error by lead", x=ahead, y="MAE", xaxis=ticks))
        return blocks

    def _fitting_notes(self) -> list[str]:
        outcome, panel, final = self.outcome, self.outcome.panel, self.runs[0].final
        notes = [
            f"The forecast's model, {outcome.model}, was fitted on "
            f"{phrases.counted(panel.recorded, panel.every)}: "
            f"{phrases.period(panel.first, panel.end)}."
        ]
        if self._scores:
            notes.append(
                f"For the test it was fitted once, on the {panel.every}s before "
                f"{panel.start_of(outcome.tested)}, and then given each count as it came."
                + " It knew each period's covariates in advance."
                * bool(panel.covariates)
            )
        if chosen := [f"{name}: {value}" for name, value in final.facts.chosen.items() if value]:
            notes.append(f"Settings: {'; '.join(chosen)}.")
        if self.sources:
            seconds = max(self.runs[0].test.source_seconds, final.source_seconds)
            notes.append(f"Learning from the sources took {seconds:.2f} s, besides the fit.")
        return notes
