"""The options of the commands that score places by their points of interest."""

from typing import Annotated, Literal

from crimescape.importing.options import Files
from crimescape.options import Data, Distance, Option
from crimescape.options.common import Reporting, Seeded
from crimescape.selection.options import Selecting
from crimescape.selection.towns import OnTowns

PAPER_MODELS = ("logistic", "svm", "tree", "forest")
MODELS = ("auto", *PAPER_MODELS)


class CellsAndBlocks(Seeded, Reporting):
    cell: Annotated[float, Distance("A cell's side in metres.", limits=(50, 5000))] = 300.0
    block: Annotated[
        float,
        Distance("The side, in metres, of the blocks that are held out.", limits=(100, 100_000)),
    ] = 1500.0


class RiskOptions(CellsAndBlocks, Selecting):
    """Score places by the points of interest around them."""

    shape: Annotated[Literal["squares", "hexagons", "zones"], Option("The cells' shape.")] = (
        "squares"
    )
    model: Annotated[str, Option("The default model, or one of the paper's.", choices=MODELS)] = (
        "auto"
    )
    split: Annotated[
        Literal["blocks", "random"],
        Option("Test on whole blocks of cells, or on random cells as the paper does."),
    ] = "blocks"
    buffer: Annotated[
        float,
        Distance("Metres around held-out cells to leave out of training.", limits=(0, 100_000)),
    ] = 0
    train_on: Annotated[
        Files,
        Option(
            "Learn from this town instead: a workspace, or in Python a data frame of incidents.",
            metavar="WORKSPACE",
        ),
    ] = ()
    add_pois: Annotated[Files, Option("What if these places opened?", metavar="FILE")] = ()
    remove_pois: Annotated[Files, Option("What if these places closed?", metavar="FILE")] = ()


class RiskStudyOptions(CellsAndBlocks, OnTowns):
    """Run the paper's experiments on one or more towns. Run it again to resume."""

    workspaces: Annotated[
        Files | None, Option("Another name for the first argument.", python_only=True)
    ] = None
    repeats: Annotated[int, Option("Rounds of ten-fold cross-validation.", limits=(1, 100))] = 10

    def towns(self, *more: Files | None) -> list[Data]:
        return super().towns(self.workspaces, *more)
