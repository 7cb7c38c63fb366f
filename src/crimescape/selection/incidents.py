"""Choose the incidents, the date and the study area that an analysis works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geo.area import StudyArea, derive_area
from crimescape.importing.ingest import describe_counts
from crimescape.selection import gaps as said
from crimescape.selection.filter import TIMED, Filter
from crimescape.selection.names import name_places
from crimescape.selection.offences import OffenceRecords
from crimescape.selection.opening import open_view, zones_name
from crimescape.selection.options import Selecting
from crimescape.sources.times import parse_date
from crimescape.sources.where import Condition
from crimescape.workspace.coverage import Coverage, Dates, Period
from crimescape.workspace.view import View
from crimescape.workspace.zones import Zones, read_zones, zone_of

STALE_DAYS = 21  # a weekly export that is this old has been missed twice
_LABELS = ("category", "area", "location_type", "street", "cross_street")


def date_of_analysis(
    view: View, as_of: str | date | None, *, positions: bool = False
) -> tuple[date, list[str]]:
    """The day that `--as-of` stands for, with a warning if the records stop long before it.

    By default it follows the last complete day, or the last that has `positions`.
    """
    coverage, whole = view.coverage, view.coverage.dates
    if as_of is None and positions:
        located = coverage.dates_with(positions=True)
        if len(located.covered) and located.end < whole.end:
            return located.end, [
                f"Most incidents from {located.end} on have no position, so this is about that "
                f"date, although the records run up to {whole.end}."
            ]
    day = whole.end if as_of is None else parse_date(as_of, "--as-of")
    if day <= coverage.extent[0]:
        raise InputError(
            f"--as-of {day} leaves no incidents: the records run from {whole.start} up to "
            f"{whole.end}."
        )
    coverage.require_edge(day, "--as-of")
    warnings, age = [], (date.today() - day).days
    if day > whole.end:
        warnings.append(
            f"Complete records stop before {whole.end}, {(day - whole.end).days:,} days "
            "before the date asked for."
        )
    elif gaps := [gap for gap in whole.gaps() if gap[0] < day <= gap[1]]:
        warnings.append(f"Records are missing from {gaps[0][0]} up to --as-of.")
    elif as_of is None and age > STALE_DAYS * (1 if coverage.resolution.has_weeks else 4):
        warnings.append(
            f"The records stop before {day}, {age:,} days ago, so this "
            "is about that date and not about today."
        )
    return day, warnings


@dataclass(frozen=True)
class Selection:
    """A filter applied to a view at a date. Its offences and conditions mark the `target` rows.

    A selection for `counting` has a ledger's signed rows. One for a map keeps to the areas and
    dates that are on record together; if it is `current`, those dates reach up to `as_of`.
    """

    view: View
    filter: Filter
    as_of: date
    coverage: Coverage
    zones: Zones | None
    date_warnings: list[str]
    weight: str | None = None
    also: Sequence[str] = ()  # categories to let in although they are usually left out
    counting: bool = False
    current: bool = True
    periods: Sequence[Period] = ()

    @classmethod
    def of(
        cls,
        view: View,
        wanted: Filter,
        as_of: str | date | None,
        zones: str | None = None,
        *,
        weight: str | None = None,
        also: Sequence[str] = (),
        counting: bool = False,
        current: bool = True,
    ) -> "Selection":
        view.named_categories(wanted.category)  # refuses an unknown offence before any work
        layer = view.counting_zones(zones) if counting else read_zones(view.store, zones, view.crs)
        by_position = not counting or bool(current and layer and layer.by_position)
        day, warnings = date_of_analysis(view, as_of, positions=by_position)
        coverage = view.coverage.before(day)
        coverage = coverage.on_a_map if by_position else coverage
        weight = weight and view.column(weight, "--weight")
        return cls(view, wanted, day, coverage, layer, warnings, weight, also, counting, current)

    @classmethod
    def asked_for(cls, options: Selecting, **purpose: Any) -> "Selection":
        """`purpose` is the keywords of `of`."""
        view = open_view(options)
        return cls.of(view, Filter.of(options), options.as_of, zones_name(options), **purpose)

    @cached_property
    def categories(self) -> list[str] | None:
        """None for all of them."""
        return self.view.named_categories(self.filter.category)

    def across(self, periods: Sequence[Period]) -> "Selection":
        """For comparing these periods: without any area that has a gap in one of them."""
        return replace(self, periods=periods)

    @cached_property
    def offences(self) -> OffenceRecords:
        dates = self.coverage.dates_with(positions=not self.counting)
        return OffenceRecords.of(
            self.coverage, self.rows, dates, self.periods, current=self.current
        )

    @cached_property
    def _like_for_like(self) -> tuple[list[str], Dates]:
        dates = self.offences.dates
        if self.periods:
            return sorted({gap.name for gap in self.coverage.missing_areas(*self.periods)}), dates
        return self.coverage.like_for_like(dates, current=self.current)

    @property
    def silent_areas(self) -> list[str]:
        """Those that are left out, for their missing records."""
        return self._like_for_like[0]

    @property
    def dates(self) -> Dates:
        """Those on which the other areas can be compared."""
        return self._like_for_like[1]

    @property
    def end(self) -> date:
        """`as_of`, or the earlier day from which no record is used."""
        is_cut = len(self.dates.covered) and self.dates.end < self.coverage.dates.end
        return self.dates.end if is_cut else self.as_of

    @cached_property
    def comparable(self) -> pl.DataFrame:
        """The `rows` of those areas and dates. Strays outside the records' dates stay in."""
        rows, whole = self.offences.kept(self.rows), self.coverage.dates
        for start, end in said.lacking(whole, self.dates):
            rows = rows.filter(~pl.col("time").is_between(start, end, closed="left"))
        return rows.filter(~self._is_silent) if self.silent_areas else rows

    @property
    def silent_zones(self) -> list[str]:
        """Those in which a tenth or more of the incidents are of `silent_areas`."""
        if not self.silent_areas:
            return []
        zones = self.rows.group_by(zone_of(self.rows, self.zones)).agg(share=self._is_silent.mean())
        return zones.filter(pl.col("share") >= 0.1)["zone"].to_list()

    @property
    def _is_silent(self) -> pl.Expr:
        return pl.col("area").is_in(self.silent_areas).fill_null(False)

    @property
    def warnings(self) -> list[str]:
        return [
            *self.date_warnings,
            *(self.offences.warnings if self.counting else self.gap_warnings),
        ]

    @property
    def gap_warnings(self) -> list[str]:
        if not (gaps := self.coverage.missing_areas(*self.periods)):
            return self.offences.warnings
        done = [f"This leaves out {said.areas(self.silent_areas)}."] if self.silent_areas else []
        if dropped := said.lacking(self.offences.dates, self.dates):
            done.append(f"So that areas compare fairly, {said.spans(dropped)} is not used.")
        return [
            " ".join([*said.silences(gaps, self.coverage.dates), *done]),
            *self.offences.warnings,
        ]

    @property
    def title(self) -> str:
        names = self.categories or ["All offences" if self.view.categories else "All incidents"]
        where = " and ".join(self.filter.where)
        return phrases.some(names) + (f" where {where}" if where else "")

    @cached_property
    def left_out(self) -> list[str]:
        # Naming a category in --where asks for it as surely as --category does.
        about = [
            text
            for text in self.filter.where
            if self.view.column(Condition.parse(text).column, "--where") == "category"
            and "!" not in text
        ]
        asked = self.view.store.scan().filter(True, *Filter(where=about).label_tests(self.view))
        named = asked.select("category").unique().collect()["category"].to_list() if about else []
        return self.view.left_out([*(self.categories or ()), *self.also, *named])

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Every usable incident; `target` is its count if it was asked about, and else zero."""
        wanted = pl.all_horizontal(True, *self.filter.label_tests(self.view)).fill_null(False)
        rows = (self.view.entries if self.counting else self.view.incidents)(self.as_of)
        rows = self.coverage.with_true_positions(rows) if self.counting else rows
        rows = rows.filter(~pl.col("category").is_in(self.left_out).fill_null(False))
        labels = pl.col(_LABELS).cast(pl.Categorical)
        columns = "time", "end_time", "x", "y", "count", "block", TIMED, labels
        weight = [pl.col(self.weight).cast(pl.String).alias("weight")] if self.weight else []
        found = rows.select(*columns, *weight, target=pl.col("count") * wanted).collect(
            engine="streaming"
        )
        if found["target"].sum() <= 0:
            raise TooLittleDataError(self._nothing_found())
        return found

    def _nothing_found(self) -> str:
        if self.categories is None and self.left_out == self.view.categories and self.left_out:
            return (
                "Every category is left out unless named: give --category with any of "
                f"{listing(self.left_out)}."
            )
        return (
            f"No incident before {self.as_of} matches {self.title!r}. "
            + self.view.coverage.range_sentence
        )

    def study_area(self, before: date, *, exact: bool = True) -> StudyArea:
        """Without the ground of any silent area. Only whole zones can do without `exact` places."""
        if exact:
            self.coverage.require_positions()
        if self.current:
            self.coverage.require_current()
        if self.silent_areas and not self.comparable["target"].sum():
            gaps = said.silences(self.coverage.missing_areas(), self.coverage.dates)
            raise TooLittleDataError(
                f"{' '.join(gaps)} No other area has any incident of {self.title!r}. Give an "
                "earlier --as-of, or import the missing records."
            )
        earlier = self.comparable.select("time", "x", "y").filter(pl.col("time") < before)
        earlier = earlier.drop_nulls()
        area = self.view.study_area(
            *_positions(earlier.sort(pl.all()) if self.view.boundary is None else earlier)
        )
        if area.derived or not self.silent_areas:
            return area
        silent = self.rows.filter(self._is_silent).drop_nulls("x")
        if silent.is_empty() or earlier.is_empty():
            return area
        ground, reporting = (derive_area(*_positions(each)).shape for each in (silent, earlier))
        return replace(area, shape=area.shape.difference(ground.difference(reporting)))

    def inside(self, area: StudyArea) -> pl.DataFrame:
        """The incidents in the area, with their zones, in an order that the files do not affect."""
        rows = self.comparable.filter(pl.Series(area.contains(*_positions(self.comparable))))
        if not rows["target"].sum():
            masked = not self.rows.filter(pl.col("target") > 0)["x"].count()
            why = "has a position" if masked else "lies inside the study area"
            raise TooLittleDataError(
                f"No incident of {self.title!r} {why}, so there is nothing to map."
            )
        rows = rows.sort("time", "x", "y", "target", "category", "location_type", "area")
        return rows.with_columns(zone_of(rows, self.zones))

    def names_of(
        self, shapes: Any, incidents: pl.DataFrame | None, lists: pl.Series | None = None
    ) -> pl.Series:
        """A `name` for each shape, after some of the incidents from `inside`."""
        view = self.view
        return name_places(shapes, view.crs, incidents, view.loaded_streets, self.zones, lists)

    def data_notes(self, area: StudyArea, inside: pl.DataFrame) -> list[str]:
        """What was done to the data, in sentences."""
        imports = self.view.imports
        totals = {name: sum(entry.counts[name] for entry in imports) for name in imports[0].counts}
        files = [name for entry in imports for name in entry.files]
        roles = "; ".join(
            f"{role} from {name}" for role, name in self.view.settings.column_names.items()
        )
        asked, used = int(self.rows["target"].sum()), int(inside["target"].sum())
        unlocated = int(self.rows.filter(pl.col("x").is_null())["target"].sum())
        located = self.comparable.filter(pl.col("x").is_not_null())["target"].sum()
        unmatched = int(asked - unlocated - located)
        notes = [
            f"Imported {listing(files, 3)}. {describe_counts(totals)}",
            f"Columns: {roles}.",
            f"Of {asked:,.0f} matching incidents before {self.as_of}, {used:,.0f} were used; "
            f"{unlocated:,.0f} have no position and {located - used:,.0f} lie outside "
            "the study area."
            + f" {unmatched:,} are from areas, offences or dates with missing records."
            * bool(unmatched),
            *said.fallback_points(self.coverage),
            _area_note(area, self.view.preferences.area(area.square_metres)),
        ]
        notes += left_out_note(self.left_out)
        if not (resolution := self.coverage.resolution).has_days:
            notes.append(f"The records give the {resolution} of each incident, and not the day.")
        whole = self.coverage.dates
        if lacking := said.missing(self.coverage, (whole.start, whole.end), positions=True):
            notes.append(f"{' '.join(lacking)} Those dates were not taken for zeros.")
        return notes + list(dict.fromkeys(imports[-1].notes))[:8]

    def settings(self) -> dict[str, Any]:
        return {
            "category": self.categories or "all",
            "where": list(self.filter.where),
            "as_of": self.as_of.isoformat(),
            "zones": self.zones and self.zones.name,
            "left_out": self.left_out,
        }


def _positions(rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return rows["x"].to_numpy(), rows["y"].to_numpy()


def _area_note(area: StudyArea, size: str) -> str:
    if not area.derived:
        return f"The study area is the boundary that you gave: {size}."
    return (
        f"No boundary was given, so the study area ({size}) was derived from where incidents lie. "
        "The number of boxes and the PAI depend on it: give a boundary to compare with other "
        "reports."
    )


def left_out_note(categories: Sequence[str]) -> list[str]:
    note = (
        "Left out, as offences that police find by looking or as non-crimes: "
        f"{listing(categories)}. Name one with --category to include it."
    )
    return [note] if categories else []
