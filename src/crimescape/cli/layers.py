"""Commands that add map layers to a workspace."""

from typing import Annotated

from typer import Argument, Option, Typer

import crimescape
from crimescape.cli import options as o
from crimescape.cli.printing import say

app = Typer()
add = Typer(help="Add a map layer to the workspace.", no_args_is_help=True)
app.add_typer(add, name="add")
Features = Annotated[list[str] | None, Argument(metavar="FILE...", help="Files, folders or zips.")]
Overpass = Annotated[bool, Option("--overpass", help="Download the study area from OpenStreetMap.")]
Replace = Annotated[bool, Option("--replace", help="Drop those stored, and any cached download.")]


@add.command()
def boundary(
    sources: o.Sources,
    workspace: o.Workspace = o.WORKSPACE,
    crs: o.Crs = None,
    layer: o.Sheet = None,
) -> None:
    """Set the study area: the union of the files' polygons."""
    say(crimescape.add_boundary(sources, workspace=workspace, crs=crs, layer=layer))


@add.command()
def zones(
    sources: o.Sources,
    workspace: o.Workspace = o.WORKSPACE,
    name: Annotated[str | None, Option(help="The layer's name. Default: the file's.")] = None,
    label_column: Annotated[str | None, Option(metavar="COLUMN", help="The zones' names.")] = None,
    alias: Annotated[
        list[str] | None,
        Option(
            metavar="AREA=ZONE", help="The incident files' name for a zone. Repeat it for several."
        ),
    ] = None,
    crs: o.Crs = None,
    layer: o.Sheet = None,
) -> None:
    """Add districts, beats or other zones."""
    aliases = dict(text.rpartition("=")[::2] for text in alias or ())
    if "" in aliases:
        raise crimescape.InputError("Write --alias as AREA=ZONE.")
    say(
        crimescape.add_zones(
            sources,
            workspace=workspace,
            name=name,
            label_column=label_column,
            aliases=aliases,
            crs=crs,
            layer=layer,
        )
    )


@add.command()
def population(
    sources: o.Sources,
    workspace: o.Workspace = o.WORKSPACE,
    residents_column: Annotated[str | None, o.column("How many people live there.")] = None,
    group: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A group's count or percentage. Default: every such column."),
    ] = None,
    crs: o.Crs = None,
    layer: o.Sheet = None,
) -> None:
    """Add residents: census polygons, or a table with a row for each zone."""
    options = {"residents_column": residents_column, "crs": crs, "layer": layer}
    say(crimescape.add_population(sources, workspace=workspace, groups=group or (), **options))


@add.command()
def pois(
    sources: Features = None,
    workspace: o.Workspace = o.WORKSPACE,
    overpass: Overpass = False,
    replace: Replace = False,
    category: Annotated[str | None, Option(help="One class for every row.")] = None,
    category_column: Annotated[str | None, o.column("The kind of place.")] = None,
    x_column: o.XColumn = None,
    y_column: o.YColumn = None,
    crs: o.Crs = None,
    layer: o.Sheet = None,
) -> None:
    """Add points of interest: Geofabrik layers, an OpenStreetMap file, or any table of places."""
    columns = o.named(category=category_column, x=x_column, y=y_column)
    say(
        crimescape.add_pois(
            sources,
            workspace=workspace,
            overpass=overpass,
            replace=replace,
            category=category,
            columns=columns,
            crs=crs,
            layer=layer,
        )
    )


@add.command()
def streets(
    sources: Features = None,
    workspace: o.Workspace = o.WORKSPACE,
    overpass: Overpass = False,
    replace: Replace = False,
    name_column: Annotated[str | None, o.column("The street's name.")] = None,
    crs: o.Crs = None,
    layer: o.Sheet = None,
) -> None:
    """Add street lines, which maps then draw and boxes are named after."""
    columns = o.named(name=name_column)
    say(
        crimescape.add_streets(
            sources,
            workspace=workspace,
            overpass=overpass,
            replace=replace,
            columns=columns,
            crs=crs,
            layer=layer,
        )
    )
