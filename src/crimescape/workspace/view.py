"""One version of a workspace, opened for analysis."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geo.area import StudyArea, derive_area
from crimescape.geo.projection import LON_LAT, project_shapes, utm_zone
from crimescape.options import PathLike
from crimescape.places.inference import unmapped_addresses, with_inferred_streets
from crimescape.places.street_points import STREET_POINTS, street_points
from crimescape.places.streets import Streets
from crimescape.sources.incidents import KEPT_PREFIX
from crimescape.sources.offences import is_left_out
from crimescape.sources.positions import middle_of
from crimescape.sources.sensitive import is_sensitive
from crimescape.sources.vocabulary import squashed
from crimescape.sources.where import keys_of
from crimescape.workspace.coverage import Coverage
from crimescape.workspace.groups import read_groups
from crimescape.workspace.journal import settings_of, standing_imports
from crimescape.workspace.layers import layer_names, read_boundary, stored_layer
from crimescape.workspace.preferences import Preferences
from crimescape.workspace.store import Store
from crimescape.workspace.summaries import stored_labels
from crimescape.workspace.surroundings import POIS, middle_of_streets, stored_streets
from crimescape.workspace.zones import PREFIX, Zones, counting_zones

ALL = "all"


class View:
    def __init__(self, source: PathLike, previous: Coverage | None = None) -> None:
        """`previous` is the coverage of an earlier version, of which parts can be used again."""
        self._previous = previous
        self.store = Store.existing(source)
        self.name = self.store.name
        self.store.hold()
        self.imports = standing_imports(self.store)
        self.settings = settings_of(self.imports)

    @cached_property
    def crs(self) -> str:
        """The workspace's system of metres."""
        if self.settings.crs:
            return self.settings.crs
        if (boundary := read_boundary(self.store)) is not None:
            return utm_zone(*boundary.centroid.coords[0])
        if (pois := stored_layer(self.store, POIS)) is not None:
            return utm_zone(*middle_of(shapely.get_x(pois.shapes), shapely.get_y(pois.shapes)))
        if middle := middle_of_streets(self.store):
            return utm_zone(*middle)
        self.require_incidents()
        raise TooLittleDataError(
            "No incident in the workspace has a position, so nothing can be mapped. If the file "
            "has coordinates, name them with --x-column and --y-column. If it has addresses, add "
            "street lines with `crimescape add streets FILE`."
        )

    @cached_property
    def boundary(self) -> shapely.Geometry | None:
        shape = read_boundary(self.store)
        return (
            None if shape is None else shapely.make_valid(project_shapes(shape, LON_LAT, self.crs))
        )

    @cached_property
    def loaded_streets(self) -> Streets | None:
        """The only streets that a model may see, since inferred ones follow the incidents."""
        return stored_streets(self.store, self.crs)

    @cached_property
    def streets(self) -> Streets | None:
        """For maps: the loaded lines, and inferred ones wherever there are none."""
        if not self.store.files():
            return self.loaded_streets
        return with_inferred_streets(self.loaded_streets, self._unmapped_addresses)

    @cached_property
    def street_points(self) -> pl.DataFrame:
        """For maps: the `name`, `x` and `y` of streets that have no line."""
        if not self.store.files():
            return STREET_POINTS.to_frame()
        return street_points(self._unmapped_addresses, self.streets)

    @cached_property
    def _unmapped_addresses(self) -> pl.DataFrame:
        sensitive = pl.col("category").is_in(list(filter(is_sensitive, self.categories)))
        published = self.incidents().filter(pl.col("match").is_null(), ~sensitive.fill_null(False))
        return unmapped_addresses(self.loaded_streets, published)

    @cached_property
    def preferences(self) -> Preferences:
        """Its `units` and `paper`, and `distance(metres)` to word one in those units."""
        return Preferences.read(self.store)

    @cached_property
    def coverage(self) -> Coverage:
        self.require_incidents()
        previous, self._previous = self._previous, None
        return Coverage.of(self.store, previous)

    @cached_property
    def categories(self) -> list[str]:
        return stored_labels(self.store, "category")

    def require_incidents(self) -> None:
        if not self.store.files():
            raise TooLittleDataError(
                f"{self.store.folder} holds no incidents. Add some with `crimescape ingest FILE`."
            )

    def entries(self, before: date | None = None) -> pl.LazyFrame:
        """The rows that counts add up, a ledger's retractions among them."""
        coverage = self.coverage if before is None else self.coverage.before(before)
        return coverage.with_true_times(coverage.rows.filter(pl.col("count") != 0))

    def incidents(self, before: date | None = None) -> pl.LazyFrame:
        """The rows for maps and models: with real positions only, and no negative count.

        A ledger's retractions are taken off the entries that they retract, where those are found.
        """
        coverage = self.coverage if before is None else self.coverage.before(before)
        rows = coverage.with_true_positions(self.entries(before))
        if not self.settings.ledger:
            return rows.filter(pl.col("count") > 0)
        # A retraction may correct the time or place, so it goes by id where there is one.
        place = pl.when(pl.col("id").is_null()).then(pl.struct("time", "lon", "lat", "area").hash())
        entry, count = ["id", "category", place], pl.col("count")
        retracted = -count.clip(upper_bound=0).sum().over(entry)
        left = count.clip(lower_bound=0).cum_sum().over(entry) - retracted
        return rows.with_columns(count=pl.min_horizontal(count, left)).filter(count > 0)

    def study_area(self, x: Floats, y: Floats) -> StudyArea:
        """The boundary; without one, an outline of these points."""
        if self.boundary is not None:
            return StudyArea(self.boundary, derived=False)
        if not np.isfinite(x).any():
            raise TooLittleDataError("Too little data: none of these incidents has a position.")
        return derive_area(x, y)

    def named_categories(self, wanted: Sequence[str]) -> list[str] | None:
        """The stored spellings of the categories or groups that the user typed; None for all."""
        if not wanted:
            return None
        stored = {
            key: [name] for key, name in zip(keys_of(self.categories), self.categories, strict=True)
        }
        groups, keys = read_groups(self.store), keys_of(list(wanted))
        known = dict(zip(keys_of(list(groups)), groups.values(), strict=True)) | stored
        if ALL in keys and ALL not in known:
            return None
        for name, key in zip(wanted, keys, strict=True):
            if key not in known:
                near = [category for other, (category,) in stored.items() if key in other]
                raise InputError(
                    f"--category {name!r} matches nothing. The workspace has "
                    f"{listing(dict.fromkeys([*near, *groups, *self.categories]), 40)}."
                )
        return sorted({name for key in keys for name in known[key]})

    def knows_any(self, wanted: Sequence[str]) -> bool:
        known = keys_of([ALL, *self.categories, *read_groups(self.store)])
        return not wanted or not set(keys_of(list(wanted))).isdisjoint(known)

    def counting_zones(self, name: str | None) -> Zones | None:
        """Counts by area need no map, so a workspace with no positions may have them too."""
        has_layers = name is not None or layer_names(self.store, PREFIX)
        return counting_zones(self.store, name, self.crs) if has_layers else None

    def left_out(self, named: Sequence[str]) -> list[str]:
        """The categories that a forecast must not use, as its target or as a signal."""
        asked = set(keys_of(list(named)))
        pairs = zip(self.categories, keys_of(self.categories), strict=True)
        return [name for name, key in pairs if is_left_out(name) and key not in asked]

    def column(self, name: str, option: str) -> str:
        """A stored column, from its own name or the name that it had in the files."""
        stored = [name for name in self.store.schema if name != "serial"]
        known = {squashed(c.removeprefix(KEPT_PREFIX)): c for c in reversed(stored)}
        known = {
            squashed(own): role
            for role, own in self.settings.column_names.items()
            if role in stored
        } | known
        column = name if name in stored else known.get(squashed(name))
        if column == "house_number":
            raise InputError(f"{option}: house numbers come out only in `export --all-columns`.")
        if column is None:
            raise InputError(
                f"{option}: no stored column is named {name!r}. There are "
                f"{listing(c.removeprefix(KEPT_PREFIX) for c in stored)}. "
                + "To store another, import again with --keep."
                * self.store.on_disk
            )
        return column
