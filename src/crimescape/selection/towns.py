"""The options of analyses that take several towns, each a workspace or a data frame."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, Any, TypeVar

from crimescape.errors import InputError
from crimescape.importing.options import Files
from crimescape.options import Data, Frame, Option, as_list
from crimescape.options.common import WORKSPACE
from crimescape.selection.options import AsOf, OfOffences, OnIncidents

OneTown = TypeVar("OneTown", bound=OnIncidents)


class OnTowns(OfOffences):
    incidents: Annotated[
        Files | None,
        Option(
            "The towns' workspaces. In Python, any of them may be a data frame of incidents.",
            metavar="TOWN",
            argument=True,
        ),
    ] = field(default=None, kw_only=False)  # type: ignore[assignment]
    workspace: Annotated[
        Files | None,
        Option(f"A town's workspace. Default: {WORKSPACE}.", ("--workspace", "-w"), "DIR"),
    ] = None  # type: ignore[assignment]
    as_of: AsOf = None

    def check(self) -> None:
        if not self.towns():
            raise InputError("No town was given. Name one or more in the first argument.")
        if self.boundary and len(self.towns()) > 1:
            raise InputError("--boundary is for one town. Make a workspace of each, with its own.")

    def towns(self, *more: Files | None) -> list[Data]:
        given = [each for each in (self.incidents, self.workspace, *more) if each is not None]
        return [town for each in given or [WORKSPACE] for town in as_list(each)]


def for_each_town(
    options: OnIncidents, kind: type[OneTown], towns: Sequence[Data]
) -> list[OneTown]:
    """Every frame is read in the same way and gets the same layers. A workspace has its own."""
    has_frames = any(isinstance(town, Frame) for town in towns)
    unset = OnIncidents().keywords(OnIncidents) if has_frames else {}

    def changes(town: Data) -> dict[str, Any]:
        own = {"incidents": town, "workspace": WORKSPACE}
        return own if isinstance(town, Frame) else unset | own

    return [options.as_a(kind, **changes(town)) for town in towns]


def distinct_names(names: Sequence[str]) -> list[str]:
    return [f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
