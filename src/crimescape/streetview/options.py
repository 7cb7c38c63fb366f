"""The options of the street-view steps."""

from collections.abc import Callable, Sequence
from dataclasses import field
from datetime import datetime, time
from typing import TYPE_CHECKING, Annotated, Literal

from crimescape.errors import InputError, listing
from crimescape.importing.options import Files, Words
from crimescape.options import Data, Day, Distance, Option, PathLike
from crimescape.options.common import Crs, InWorkspace, Reporting, Seeded
from crimescape.selection.options import AsOf, OnIncidents, Where, Zones

if TYPE_CHECKING:
    from crimescape.reporting.result import Result

RADIUS, SPACING = 200.0, 20.0  # metres, as in the paper
MOST_DRAWN = 10_000
AUTO, PAPER_MODELS = "auto", ("logistic", "svm", "forest", "naive-bayes")
DEFAULT_K = {"svd": 1, "pca": 2}
NO_SOURCE = "Name your own photos with --photos, or give --source mapillary or panoramax."

Start = Annotated[
    str | time | datetime | None,
    Option("The track's clock time at the transcript's first line.", metavar="HH:MM:SS"),
]
Away = Annotated[
    float, Distance("Metres from a lower place to every high one, at least.", limits=(0, 100_000))
]
Radius = Annotated[
    float | None,
    Distance("Metres around each place. Default: as last sampled, or 200.", limits=(10, 2000)),
]
LabelSet = Annotated[
    Data | None,
    Option(
        "cityscapes, ade20k, vistas, camvid, or a table of label and class.", metavar="NAME|FILE"
    ),
]
Download = Annotated[bool, Option("Let a model be fetched from Hugging Face.")]
Device = Annotated[Literal["auto", "cpu"], Option("With auto, a GPU is used if there is one.")]
Permission = Annotated[bool, Option("Confirm that Google has permitted this use of Street View.")]
Places = Annotated[
    Data | None, Option("Places: lon, lat and label (high, lower or empty).", metavar="FILE")
]


class Step(Reporting, InWorkspace):
    pass


class RideOptions(Step):
    """From a timed transcript and its GPS track. Writes a sheet for two reviewers."""

    transcript: Annotated[
        PathLike, Option("Wordmapper text, SRT or VTT.", metavar="TRANSCRIPT", argument=True)
    ] = field(kw_only=False)
    track: Annotated[
        Data, Option("GPX, or a table of time, lon and lat.", metavar="TRACK", argument=True)
    ] = field(kw_only=False)
    start: Start = None
    sheet: Annotated[
        PathLike | None,
        Option("The review sheet to write. Default: review-NAME.csv in --out.", metavar="FILE"),
    ] = None
    words: Words = None


class ReviewOptions(Step):
    """Read back the reviewers' corrections, and report their agreement."""

    sheets: Annotated[
        Files,
        Option("Two reviewers' sheets, or one that was agreed.", metavar="SHEETS", argument=True),
    ] = field(kw_only=False)


class FromOffences(Seeded, Reporting, OnIncidents):
    violent: Annotated[Sequence[str], Option("Violent offences. Default: by the word list.")] = ()
    property: Annotated[Sequence[str], Option("Property offences. Default: by the word list.")] = ()
    where: Where = ()
    as_of: AsOf = None
    words: Words = None
    count: Annotated[int, Option("The most places of each label.", limits=(1, MOST_DRAWN))] = 200


class IncidentLabelOptions(FromOffences):
    """From where violent and property incidents happened."""

    away: Away = 2 * RADIUS


class ZoneLabelOptions(FromOffences):
    """From each zone's crime score per 100 residents."""

    zones: Zones = None
    reference: Annotated[
        float | None,
        Option(
            "A score to compare with, such as the nation's. Default: all the zones'.",
            limits=(0, 1000),
        ),
    ] = None


class RandomPlaceOptions(Seeded, Step):
    """Add lower places at random, away from the high ones."""

    count: Annotated[
        int | None,
        Option("How many. Default: enough to match the high places.", limits=(0, MOST_DRAWN)),
    ] = None
    away: Away = 2 * RADIUS


class PlaceFileOptions(Step):
    """From a table of your own."""

    places: Annotated[
        Data,
        Option(
            "lon, lat and label; a place with no label is scored.", metavar="PLACES", argument=True
        ),
    ] = field(kw_only=False)
    crs: Crs = None


class ClearLabelOptions(InWorkspace):
    """Remove the places that came from one origin."""

    origin: Annotated[
        str,
        Option("rides, incidents, zones, random, or a file's name.", argument=True),
    ] = field(kw_only=False)


class SampleOptions(Step):
    """Step 2. Put points on the streets around the places."""

    radius: Radius = None
    spacing: Annotated[
        float | None,
        Distance("Metres between points. Default: as last sampled, or 20.", limits=(5, 500)),
    ] = None


class ImagerySources(Step):
    photos: Annotated[
        Files,
        Option("Your geotagged photos, or a table of file, lon and lat.", metavar="DIR|FILE"),
    ] = ()
    source: Annotated[
        Sequence[Literal["mapillary", "panoramax", "google"]],
        Option("A service to search. Later ones fill the gaps."),
    ] = ()
    google_permission: Permission = False


class ImageryOptions(ImagerySources):
    """Step 3. Find photos at the points, and report their coverage."""

    track: Annotated[
        Data | None, Option("A GPS track that places photos by their time.", metavar="FILE")
    ] = None
    clock_offset: Annotated[float, Option("Seconds that the camera is ahead of the track.")] = 0
    since: Annotated[Day | None, Option("Leave out older photos.", metavar="DATE")] = None
    side_only: Annotated[bool, Option("Leave out photos that face along the road.")] = False
    replace: Annotated[bool, Option("Drop the views from other sources.")] = False
    refresh: Annotated[bool, Option("Search the services again.")] = False


class Segmenting(Step):
    segmenter: Annotated[
        PathLike | None,
        Option(
            "upernet, segformer, mask2former, a Hugging Face id or folder, an .onnx file, or a "
            "file from train-segmenter. Default: the last one used, or upernet.",
            metavar="MODEL",
        ),
    ] = None
    label_map: LabelSet = None
    size: Annotated[str | None, Option("Pixels. Default: the model's own.", metavar="WxH")] = None
    download: Download = False
    google_permission: Permission = False
    max_requests: Annotated[
        int | None, Option("The most paid requests to make to Google.", limits=(0, 10**7))
    ] = None


class SegmentOptions(Segmenting):
    """Step 4. Turn the photos into class shares. Needs the vision extra."""

    device: Device = "auto"


class ImportSharesOptions(Step):
    """Store shares that were computed elsewhere, in place of steps 2 to 4."""

    shares: Annotated[
        Data, Option("lon, lat and a column for each class.", metavar="SHARES", argument=True)
    ] = field(kw_only=False)
    label_map: LabelSet = None
    crs: Crs = None


class TrainSegmenterOptions(Seeded):
    """Train a segmenter on your own labelled photos. Needs the vision extra."""

    photos: Annotated[
        PathLike,
        Option("A folder with NAME_label.png beside each NAME.jpg.", argument=True),
    ] = field(kw_only=False)
    out: Annotated[
        PathLike,
        Option(
            "The folder for the segmenter and its report.", metavar="DIR", terminal_default="out"
        ),
    ]
    label_map: LabelSet = None
    test: Annotated[
        PathLike | None, Option("Labelled photos to test on. Default: a fifth.", metavar="DIR")
    ] = None
    backbone: Annotated[PathLike, Option("A DINOv2 model's id or folder.")] = (
        "facebook/dinov2-small"
    )
    size: Annotated[str, Option("Pixels.", metavar="WxH")] = "504x378"
    epochs: Annotated[int, Option("Passes over the photos.", limits=(1, 1000))] = 40
    download: Download = False
    device: Device = "auto"


class HoldingOut(Seeded):
    block: Annotated[
        float | None,
        Distance(
            "Metres across a held-out block. Default: 1500, or less in a small town.",
            limits=(10, 100_000),
        ),
    ] = None
    buffer: Annotated[
        float | None,
        Distance(
            "Metres around held-out places to leave out of training. Default: two radii.",
            limits=(0, 100_000),
        ),
    ] = None


class Classifying(HoldingOut):
    model: Annotated[str, Option("The classifier.", choices=(AUTO, *PAPER_MODELS))] = AUTO

    def __post_init__(self) -> None:
        if isinstance(self.model, str):
            self.model = self.model.replace("_", "-")
        super().__post_init__()


class StreetStudyOptions(HoldingOut, Step):
    """Run the paper's comparisons. Run it again to resume."""

    places: Places = field(default=None, kw_only=False)
    shares: Annotated[
        Data | None, Option("Images: lon, lat and a column for each class.", metavar="FILE")
    ] = None
    radius: Radius = None
    transfer_to: Annotated[
        PathLike | Sequence[PathLike],
        Option("Also score this workspace, or folder of places.csv and shares.csv.", metavar="DIR"),
    ] = ()
    label_map: LabelSet = None
    crs: Crs = None


class ClassifyOptions(Classifying, StreetStudyOptions):
    """Step 5. Score the places, and test the scores in areas that the model has not seen."""

    representative: Annotated[
        Literal["exact", "mean", "median", "median-cosine", "svd", "pca"] | None,
        Option("How the paper's models sum up a place's images. Default: mean."),
    ] = None
    k: Annotated[
        int | None, Option("Components, for svd (default 1) or pca (2).", limits=(1, 300))
    ] = None
    classes: Annotated[
        Sequence[str], Option("all (the default), six, or names such as road,sky.")
    ] = ()
    split: Annotated[
        Literal["blocks", "random"], Option("Hold out areas, or random places as the paper does.")
    ] = "blocks"
    score: Annotated[
        Data | None, Option("Also score these places: lon and lat.", metavar="FILE")
    ] = None
    grid: Annotated[
        float | None, Distance("Also score squares of this many metres.", limits=(20, 5000))
    ] = None

    def check(self) -> None:
        if self.model == AUTO and self.representative not in (None, "mean"):
            raise InputError(
                f"auto describes places in its own way. With --representative "
                f"{self.representative}, give --model one of {listing(PAPER_MODELS)}."
            )
        if self.k is not None and self.representative not in DEFAULT_K:
            raise InputError("--k goes with --representative svd or pca.")


class StreetRunOptions(Classifying, Segmenting, ImagerySources, SampleOptions):
    """Run every step. Run it again to resume."""

    transcript: Annotated[PathLike | None, Option("A ride's timed transcript.", metavar="FILE")] = (
        None
    )
    track: Annotated[Data | None, Option("That ride's GPS track.", metavar="FILE")] = None
    start: Start = None
    places: Places = None
    labels: Annotated[
        Literal["incidents", "zones"] | None,
        Option("Label places from these. Default: incidents, if there are no labels."),
    ] = None
    study: Annotated[bool, Option("End with the paper's comparisons.")] = True
    tell: Annotated[
        Callable[["Result"], object],
        Option("Called with each step's result as it ends.", python_only=True),
    ] = lambda step: None

    def check(self) -> None:
        if (self.transcript is None) != (self.track is None):
            raise InputError("Give --transcript and --track together.")
