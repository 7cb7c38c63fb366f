"""Commands that score places by their points of interest."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

import crimescape
from crimescape import defaults
from crimescape.cli import options as o
from crimescape.cli.printing import show

app = Typer()
group = Typer(invoke_without_command=True)
app.add_typer(group, name="risk")
Cell = Annotated[float, Option(help="A cell's side in metres.")]
Block = Annotated[float, Option(help="The side, in metres, of the blocks that are held out.")]


@group.callback()
def risk(
    context: Context,
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    category: o.Category = None,
    where: o.Where = None,
    as_of: o.AsOf = None,
    zones: o.Zones = None,
    cell: Cell = defaults.CELL,
    shape: Annotated[str, Option(help="squares, hexagons or zones.")] = "squares",
    model: Annotated[str, Option(help="auto, forest, svm, tree or logistic.")] = defaults.MODEL,
    split: Annotated[str, Option(help="blocks, or random as in the paper.")] = "blocks",
    block: Block = defaults.BLOCK,
    buffer: Annotated[
        float, Option(help="Metres around held-out cells to leave out of training.")
    ] = 0,
    train_on: Annotated[
        list[Path] | None,
        Option(metavar="WORKSPACE", help="Learn from this town instead. Repeat it for several."),
    ] = None,
    add_pois: Annotated[
        list[str] | None, Option(metavar="FILE", help="What if these places opened?")
    ] = None,
    remove_pois: Annotated[
        list[str] | None, Option(metavar="FILE", help="What if these places closed?")
    ] = None,
    seed: o.Seed = defaults.SEED,
) -> None:
    """Score places by the points of interest around them."""
    if o.runs_alone(context):
        show(crimescape.score_risk(**context.params), out)


@group.command()
def study(
    context: Context,
    workspaces: Annotated[list[Path] | None, Argument(help="The towns' workspaces.")] = None,
    workspace: Annotated[
        list[Path] | None,
        Option("--workspace", "-w", metavar="DIR", help="The same, as an option."),
    ] = None,
    out: o.Out = o.OUT,
    category: o.Category = None,
    where: o.Where = None,
    as_of: o.AsOf = None,
    cell: Cell = defaults.CELL,
    block: Block = defaults.BLOCK,
    repeats: Annotated[int, Option(help="Rounds of ten-fold cross-validation.")] = defaults.REPEATS,
    seed: o.Seed = defaults.SEED,
    cluster: o.Cluster = None,
) -> None:
    """Run the paper's experiments on one or more towns. Run it again to resume."""
    options = {
        name: value for name, value in context.params.items() if not name.startswith("workspace")
    }
    show(
        crimescape.study_risk([*(workspaces or ()), *(workspace or ())] or o.WORKSPACE, **options),
        out,
    )
