"""Open the incidents that an analysis was given: a workspace, or a data frame."""

from collections.abc import Callable
from functools import partial
from typing import Any
from warnings import warn

import numpy as np
import shapely

from crimescape.errors import InputError
from crimescape.options import Data, Frame, Shape, as_list
from crimescape.options.common import WORKSPACE
from crimescape.selection.options import OnIncidents
from crimescape.sources.where import Condition
from crimescape.workspace.memory import MemoryStore
from crimescape.workspace.view import View

_WITH_A_FRAME = (
    "columns",
    "crs",
    "timezone",
    "date_order",
    "boundary",
    "pois",
    "streets",
    "population",
)
_ZONES = "zones"


def open_view(options: OnIncidents) -> View:
    if options.incidents is not None and options.workspace != WORKSPACE:
        raise InputError("Give the incidents as the first argument or as --workspace, not both.")
    if isinstance(options.incidents, Frame):
        return _in_memory(options.incidents, options)
    given = [
        name for name in _WITH_A_FRAME if getattr(options, name) and _is_for_frames(options, name)
    ]
    if given or isinstance(getattr(options, _ZONES, None), Frame):
        flag = "--" + (given or [_ZONES])[0].replace("_", "-")
        raise InputError(
            f"{flag} in this form goes with a data frame of incidents. A workspace has its own, "
            "from `crimescape ingest` and `crimescape add`."
        )
    return View(options.workspace if options.incidents is None else options.incidents)


def _is_for_frames(options: OnIncidents, name: str) -> bool:
    """An analysis may give one of these names a meaning of its own."""
    return type(options).__dataclass_fields__[name] is OnIncidents.__dataclass_fields__[name]


def view_of(incidents: Data) -> View:
    """For other towns, which come with no options of their own."""
    return open_view(OnIncidents(incidents))


def zones_name(options: OnIncidents) -> str | None:
    """The name of the zone layer that the options ask for, in the view that they open."""
    zones = getattr(options, _ZONES, None)
    return None if zones is None else _ZONES if isinstance(options.incidents, Frame) else str(zones)


def _in_memory(frame: Frame, options: OnIncidents) -> View:
    # Imported here, since a workspace on the disk needs none of the readers.
    from crimescape.importing.layers import add_boundary, add_zones
    from crimescape.importing.population import add_population
    from crimescape.importing.surroundings import add_pois, add_streets

    view = _read(frame, options, keep=[])
    if unstored := [name for name in _columns_named(options) if _lacks(view, frame, name)]:
        view = _read(frame, options, keep=unstored)
    layers: dict[str, Callable[..., str]] = {
        "boundary": add_boundary,
        _ZONES: partial(add_zones, name=_ZONES),
        "pois": add_pois,
        "streets": add_streets,
        "population": add_population,
    }
    for name, add in layers.items():
        if sources := as_list(getattr(options, name, None)):
            # A Shapely shape names no system, so it is taken to be in that of the incidents.
            crs = (
                options.crs
                if all(isinstance(each, Shape) for each in sources) and _is_projected(sources)
                else None
            )
            try:
                add(sources, workspace=view.store, crs=crs)
            except InputError as error:
                hint = f" `add_{name}` has more options, for a workspace." * ("=" in str(error))
                raise type(error)(f"--{name}: {error}{hint}") from None
    _warn_of_surprises(view)
    return view


def _is_projected(shapes: list[Any]) -> bool:
    return bool(np.abs(shapely.total_bounds(shapes)).max() > 180)


def _warn_of_surprises(view: View) -> None:
    """What `ingest` would have printed, where it changes a total."""
    if rejected := view.imports[0].counts["rows_rejected"]:
        warn(
            f"{rejected:,} rows of the data frame have no usable time or count, and are left out.",
            stacklevel=2,
        )
    if column := view.settings.column_names.get("count"):
        warn(
            f"Each row of the data frame counts as many incidents as its {column!r} says. If each "
            "row is one incident, give columns={'count': 'none'}.",
            stacklevel=2,
        )


def _read(frame: Frame, options: OnIncidents, keep: list[str]) -> View:
    from crimescape.importing.ingest import ingest

    store = MemoryStore("the data frame")
    ingest(
        frame,
        workspace=store,
        columns=options.columns,
        crs=options.crs,
        timezone=options.timezone,
        date_order=options.date_order,
        keep=keep,
        repeated_rows="keep",
    )
    return View(store)


def _columns_named(options: OnIncidents) -> list[str]:
    """A frame needs no `keep`: the columns that the options name are kept."""
    tested = (Condition.parse(text).column for text in getattr(options, "where", ()))
    return [
        *tested,
        *as_list(getattr(options, "by", None)),
        *as_list(getattr(options, "weight", None)),
    ]


def _lacks(view: View, frame: Frame, name: str) -> bool:
    from crimescape.sources.tables import table_from_frame

    try:
        view.column(name, "")
    except InputError:
        return table_from_frame(frame).find(name) is not None
    return False
