"""Open the incidents that an analysis was given: a workspace, or a data frame."""

from crimescape.options import Data
from crimescape.selection.options import OnIncidents
from crimescape.workspace.view import View


def open_view(options: OnIncidents) -> View:
    return view_of(options.workspace if options.incidents is None else options.incidents)


def view_of(incidents: Data) -> View:
    """For other towns, which come with no options of their own."""
    return View(incidents)  # type: ignore[arg-type]


def zones_name(options: OnIncidents) -> str | None:
    """The name of the zone layer that the options ask for, in the view that they open."""
    zones = getattr(options, "zones", None)
    return None if zones is None else str(zones)
