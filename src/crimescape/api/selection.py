"""Choose the incidents, the date and the study area that an analysis works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from crimescape.api.importing import describe_counts
from crimescape.api.reading import as_list
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geo.area import StudyArea
from crimescape.reports import phrases
from crimescape.sources.times import parse_date
from crimescape.workspace.coverage import Coverage, find_coverage
from crimescape.workspace.view import View
from crimescape.workspace.zones import Zones, read_zones, zone_of

STALE_DAYS = 21
_LABELS = ("category", "area", "location_type", "street")


def date_of_analysis(view: View, as_of: str | date | None) -> tuple[date, list[str]]:
    """The day that `--as-of` stands for, with a warning if the records stop long before it."""
    whole = find_coverage(view.daily)
    day = whole.end if as_of is None else parse_date(as_of, "--as-of")
    if day <= view.daily["day"][0]:
        raise InputError(
            f"--as-of {day} leaves no incidents: the records run from {whole.start} up to "
            f"{whole.end}."
        )
    if whole.resolution == "month" and day.day != 1:
        raise InputError(
            f"The records have months only, so --as-of {day} must be a month's first day."
        )
    warnings = []
    if day > whole.end:
        warnings.append(
            f"Complete records stop before {whole.end}, {(day - whole.end).days:,} days "
            "earlier than --as-of."
        )
    elif as_of is None and (date.today() - day).days > STALE_DAYS * (
        4 if whole.resolution == "month" else 1
    ):
        warnings.append(
            f"The records stop before {day}, {(date.today() - day).days:,} days ago, so this "
            "is about that date and not about today."
        )
    return day, warnings


@dataclass(frozen=True)
class Selection:
    """What the user asked about, before `as_of`. `categories` is None for all of them."""

    view: View
    categories: list[str] | None
    where: list[str]
    as_of: date
    coverage: Coverage
    zones: Zones | None
    warnings: list[str]
    weight: str | None = None
    also: Sequence[str] = ()  # categories to let in although they are usually left out

    @classmethod
    def of(
        cls,
        view: View,
        category: str | Sequence[str],
        where: str | Sequence[str],
        as_of: str | date | None,
        zones: str | None = None,
        *,
        weight: str | None = None,
        also: Sequence[str] = (),
        counting: bool = False,
    ) -> "Selection":
        """`counting` is for counts by area, which need no positions."""
        day, warnings = date_of_analysis(view, as_of)
        return cls(
            view,
            view.named_categories(as_list(category)),
            as_list(where),
            day,
            find_coverage(view.daily, before=day),
            view.counting_zones(zones) if counting else read_zones(view.store, zones, view.crs),
            warnings,
            weight and view.column(weight, "--weight"),
            also,
        )

    @property
    def title(self) -> str:
        names = self.categories or ["All offences" if self.view.categories else "All incidents"]
        return phrases.some(names) + (f" where {' and '.join(self.where)}" if self.where else "")

    @cached_property
    def left_out(self) -> list[str]:
        # Naming a category in --where asks for it as surely as --category does.
        about = [
            text
            for text in self.where
            if self.view.column_of(text) == "category" and "!" not in text
        ]
        asked = (
            self.view.store.scan()
            .filter(self.view.where(about))
            .select(pl.col("category").unique())
        )
        named = asked.collect().to_series().to_list() if about else []
        return self.view.left_out([*(self.categories or ()), *self.also, *named])

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Every usable incident; `target` is its count if it was asked about, and else zero."""
        category = pl.col("category")
        wanted = self.view.where(self.where)
        if self.categories is not None:
            wanted &= category.is_in(self.categories).fill_null(False)
        rows = self.view.incidents(self.as_of).filter(
            ~category.is_in(self.left_out).fill_null(False)
        )
        timed = (pl.col("precision") == "time").alias("timed")
        columns = [
            pl.col("time", "end_time", "x", "y", "count"),
            timed,
            pl.col(_LABELS).cast(pl.Categorical),
        ]
        weight = [pl.col(self.weight).cast(pl.String).alias("weight")] if self.weight else []
        found = rows.select(*columns, *weight, target=pl.col("count") * wanted).collect(
            engine="streaming"
        )
        if not found["target"].sum():
            raise TooLittleDataError(self._nothing_found())
        return found

    def _nothing_found(self) -> str:
        if self.categories is None and self.left_out == self.view.categories and self.left_out:
            return (
                "Every category is left out unless named: give --category with any of "
                f"{listing(self.left_out)}."
            )
        return (
            f"No incident before {self.as_of} matches {self.title!r}. The records run from "
            f"{self.view.daily['day'][0]} to {self.view.daily['day'][-1]}."
        )

    def study_area(self, before: date) -> StudyArea:
        earlier = self.rows.select("time", "x", "y").filter(pl.col("time") < before).drop_nulls()
        return self.view.study_area(
            *_positions(earlier.sort(pl.all()) if self.view.boundary is None else earlier)
        )

    def inside(self, area: StudyArea) -> pl.DataFrame:
        """The incidents in the area, with their zones, in an order that the files do not affect."""
        rows = self.rows.filter(pl.Series(area.contains(*_positions(self.rows))))
        if not rows["target"].sum():
            masked = not self.rows.filter(pl.col("target") > 0)["x"].count()
            why = "has a position" if masked else "lies inside the study area"
            raise TooLittleDataError(
                f"No incident of {self.title!r} {why}, so there is nothing to map."
            )
        rows = rows.sort("time", "x", "y", "target", "category", "location_type", "area")
        return rows.with_columns(zone_of(rows, self.zones))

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
        notes = [
            f"Imported {listing(files, 3)}. {describe_counts(totals)}",
            f"Columns: {roles}.",
            f"Of {asked:,.0f} matching incidents before {self.as_of}, {used:,.0f} were used; "
            f"{unlocated:,.0f} have no position and {asked - used - unlocated:,.0f} lie outside "
            "the study area.",
            _area_note(area),
        ]
        if self.left_out:
            notes.append(
                f"Left out, as offences that police find by looking or as non-crimes: "
                f"{listing(self.left_out)}. Name one with --category to include it."
            )
        if self.coverage.resolution == "month":
            notes.append("The records give the month of each incident, and not the day.")
        if gaps := self.coverage.gaps():
            spans = ", ".join(f"{start} up to {end}" for start, end in gaps[-5:])
            notes.append(f"Records are missing, and were not taken for zeros, from {spans}.")
        return notes + list(dict.fromkeys(imports[-1].notes))[:8]

    def settings(self) -> dict[str, Any]:
        return {
            "category": self.categories or "all",
            "where": self.where,
            "as_of": self.as_of.isoformat(),
            "zones": self.zones and self.zones.name,
            "left_out": self.left_out,
        }


def _positions(rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return rows["x"].to_numpy(), rows["y"].to_numpy()


def _area_note(area: StudyArea) -> str:
    size = f"{area.square_metres / 1e6:,.1f} km²"
    if not area.derived:
        return f"The study area is the boundary that you gave: {size}."
    return (
        f"No boundary was given, so the study area ({size}) was derived from where incidents lie. "
        "The number of boxes and the PAI depend on it: give a boundary to compare with other "
        "reports."
    )
