"""The options of the dashboard."""

from collections.abc import Callable, Sequence
from typing import Annotated

from crimescape.hotspots.options import Budget
from crimescape.options import Option, PathLike
from crimescape.options.common import WORKSPACE

PORT = 8000
Port = Annotated[int, Option("The dashboard's port; 0 picks a free one.", limits=(0, 65535))]


class ServeOptions(Budget):
    """Run the live dashboard and its API."""

    workspace: Annotated[
        PathLike | None, Option("The workspace folder.", ("--workspace", "-w"), "DIR")
    ] = WORKSPACE
    port: Port = PORT
    host: Annotated[str, Option("The address to listen on.")] = "127.0.0.1"
    allow_host: Annotated[
        Sequence[str], Option("A name that a proxy reaches it by.", metavar="NAME")
    ] = ()
    watch: Annotated[
        PathLike | None, Option("Import files as they appear here.", metavar="DIR")
    ] = None
    sync_minutes: Annotated[
        float | None, Option("Fetch from the workspace's portals this often.", limits=(1, 10_080))
    ] = None
    simulated: Annotated[bool, Option("Replay a made-up city.", python_only=True)] = False
    say: Annotated[
        Callable[[str], object], Option("It is given the sign-in links.", python_only=True)
    ] = print
