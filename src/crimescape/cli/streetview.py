"""Commands that classify places from street imagery."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

import crimescape
from crimescape import defaults as common
from crimescape.cli import options as o
from crimescape.cli.printing import say, show
from crimescape.streetview import defaults

app = Typer()
group = Typer(no_args_is_help=True, help="Classify places by how their streets look.")
label = Typer(no_args_is_help=True, help="Step 1. Label places high or lower.")
app.add_typer(group, name="streetview")


def _file(text: str) -> Any:
    return Option(metavar="FILE", help=text)


def _flag(name: str, text: str) -> Any:
    return Option(name, help=text)


Start = Annotated[
    str | None,
    Option(metavar="HH:MM:SS", help="The track's clock time at the transcript's first line."),
]
Count = Annotated[int, Option(help="The most places of each label.")]
Away = Annotated[float, Option(help="Metres from a lower place to the nearest high one, at least.")]
Radius = Annotated[
    float | None, Option(help="Metres around each place. Default: as last sampled, or 200.")
]
Spacing = Annotated[
    float | None, Option(help="Metres between points. Default: as last sampled, or 20.")
]
LabelMap = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="cityscapes, ade20k, vistas, camvid, or a table of label and class.",
    ),
]
Download = Annotated[bool, _flag("--download", "Let a model be fetched from Hugging Face.")]
Device = Annotated[str, Option(help="auto uses a GPU if there is one; cpu does not.")]
Permission = Annotated[
    bool, _flag("--google-permission", "Confirm that Google has permitted this use of Street View.")
]
Model = Annotated[str, Option(help="auto, logistic, svm, forest or naive-bayes.")]
Places = Annotated[Path | None, _file("Places: lon, lat and label (high, lower or empty).")]


def folders(workspace: o.Workspace = o.WORKSPACE, out: o.Out = o.OUT) -> None:
    """The options of every step."""


def sorting(
    violent: Annotated[
        list[str] | None, Option(help="A violent category. Repeat it. Default: by the word list.")
    ] = None,
    property: Annotated[
        list[str] | None, Option(help="A property category. Repeat it. Default: by the word list.")
    ] = None,
    where: o.Where = None,
    as_of: o.AsOf = None,
    words: o.Words = None,
    count: Count = defaults.PLACES,
    seed: o.Seed = common.SEED,
) -> None:
    """The options of labels that come from incidents."""


def sourcing(
    photos: Annotated[
        list[Path] | None,
        Option(metavar="DIR|FILE", help="Your geotagged photos, or a table of file, lon and lat."),
    ] = None,
    source: Annotated[
        list[str] | None,
        Option(help="mapillary, panoramax or google. Repeat it: later ones fill the gaps."),
    ] = None,
    google_permission: Permission = False,
) -> None:
    """Where imagery comes from."""


def segmenting(
    segmenter: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="upernet, segformer, mask2former, a Hugging Face id or folder, an .onnx file, or "
            "a file from train-segmenter. Default: the last one used, or upernet.",
        ),
    ] = None,
    label_map: LabelMap = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Pixels. Default: the model's own.")
    ] = None,
    download: Download = False,
    google_permission: Permission = False,
    max_requests: Annotated[
        int | None, Option(help="The most paid requests to make to Google.")
    ] = None,
) -> None:
    """Which model segments the imagery."""


def folding(
    radius: Radius = None,
    block: Annotated[
        float | None,
        Option(help="Metres across a held-out block. Default: 1500, or less in a small town."),
    ] = None,
    buffer: Annotated[
        float | None,
        Option(help="Metres around held-out places to leave out of training. Default: two radii."),
    ] = None,
    seed: o.Seed = common.SEED,
) -> None:
    """How places are held out."""


def modelling(
    places: Places = None,
    shares: Annotated[Path | None, _file("Images: lon, lat and a column for each class.")] = None,
    transfer_to: Annotated[
        list[Path] | None,
        Option(
            metavar="DIR",
            help="Also score this workspace, or folder of places.csv and shares.csv. Repeat it.",
        ),
    ] = None,
    label_map: LabelMap = None,
    crs: o.Crs = None,
) -> None:
    """What `classify` and `study` read."""


def _call(function: Any, context: Context, **more: Any) -> None:
    show(function(**context.params, **more), Path(context.params["out"]))


@label.command()
@o.sharing(folders)
def ride(
    context: Context,
    transcript: Annotated[Path, Argument(help="Wordmapper text, SRT or VTT.")],
    track: Annotated[Path, Argument(help="GPX, or a table of time, lon and lat.")],
    start: Start = None,
    sheet: Annotated[Path | None, _file("The review sheet to write, as .csv or .xlsx.")] = None,
    words: o.Words = None,
    **shared: Any,
) -> None:
    """From a timed transcript and its GPS track. Writes a sheet for two reviewers."""
    _call(crimescape.label_ride, context)


@label.command()
@o.sharing(folders)
def reviews(
    context: Context,
    sheets: Annotated[list[Path], Argument(help="Two reviewers' sheets, or one that was agreed.")],
    **shared: Any,
) -> None:
    """Read back the reviewers' corrections, and report their agreement."""
    _call(crimescape.review_labels, context)


@label.command()
@o.sharing(folders, sorting)
def incidents(context: Context, away: Away = defaults.AWAY, **shared: Any) -> None:
    """From the workspace's violent and property incidents."""
    _call(crimescape.label_incidents, context)


@label.command()
@o.sharing(folders, sorting)
def zones(
    context: Context,
    zones: o.Zones = None,
    reference: Annotated[
        float | None,
        Option(help="The score to compare with, such as the nation's. Default: all the zones'."),
    ] = None,
    **shared: Any,
) -> None:
    """From each zone's crime score per 100 residents."""
    _call(crimescape.label_zones, context)


@label.command()
@o.sharing(folders)
def random(
    context: Context,
    count: Annotated[
        int | None, Option(help="How many. Default: enough to match the high places.")
    ] = None,
    away: Away = defaults.AWAY,
    seed: o.Seed = common.SEED,
    **shared: Any,
) -> None:
    """Add lower places at random, away from the high ones."""
    _call(crimescape.add_random_places, context)


@label.command()
@o.sharing(folders)
def file(
    context: Context,
    places: Annotated[Path, Argument(help="lon, lat and label; a place with no label is scored.")],
    crs: o.Crs = None,
    **shared: Any,
) -> None:
    """From a table of your own."""
    _call(crimescape.add_places, context)


@label.command()
def clear(
    origin: Annotated[str, Argument(help="rides, incidents, zones, random, or a file's name.")],
    workspace: o.Workspace = o.WORKSPACE,
) -> None:
    """Remove the places that came from one origin."""
    say(crimescape.clear_labels(origin, workspace=workspace))


group.add_typer(label, name="label")


@group.command()
@o.sharing(folders, sourcing, segmenting, folding)
def run(
    context: Context,
    transcript: Annotated[Path | None, _file("A ride's timed transcript.")] = None,
    track: Annotated[Path | None, _file("That ride's GPS track.")] = None,
    start: Start = None,
    places: Places = None,
    labels: Annotated[
        str | None, Option(help="incidents or zones. Default: incidents, if there are no labels.")
    ] = None,
    spacing: Spacing = None,
    model: Model = common.MODEL,
    study: Annotated[bool, Option(help="End with the paper's comparisons.")] = True,
    cluster: o.Cluster = None,
    **shared: Any,
) -> None:
    """Run every step. Run it again to resume."""
    _call(crimescape.run_streetview, context, tell=lambda step: say(f"{step}\n"))


@group.command()
@o.sharing(folders)
def sample(context: Context, radius: Radius = None, spacing: Spacing = None, **shared: Any) -> None:
    """Step 2. Put points on the streets around the places."""
    _call(crimescape.sample_streets, context)


@group.command()
@o.sharing(folders, sourcing)
def imagery(
    context: Context,
    track: Annotated[Path | None, _file("A GPS track that places photos by their time.")] = None,
    clock_offset: Annotated[
        float, Option(help="Seconds that the camera is ahead of the track.")
    ] = 0,
    since: Annotated[str | None, Option(metavar="DATE", help="Leave out older photos.")] = None,
    side_only: Annotated[
        bool, _flag("--side-only", "Leave out photos that face along the road.")
    ] = False,
    replace: Annotated[bool, _flag("--replace", "Drop the views from other sources.")] = False,
    refresh: Annotated[bool, _flag("--refresh", "Search the services again.")] = False,
    **shared: Any,
) -> None:
    """Step 3. Find photos at the points, and report their coverage."""
    _call(crimescape.fetch_imagery, context)


@group.command()
@o.sharing(folders, segmenting)
def segment(
    context: Context, device: Device = "auto", cluster: o.Cluster = None, **shared: Any
) -> None:
    """Step 4. Turn the photos into class shares. Needs the vision extra."""
    _call(crimescape.segment_imagery, context)


@group.command()
@o.sharing(folders, modelling, folding)
def classify(
    context: Context,
    model: Model = common.MODEL,
    representative: Annotated[
        str | None, Option(help="exact, mean, median, median-cosine, svd or pca. Default: mean.")
    ] = None,
    k: Annotated[
        int | None, Option("--k", help="Components, for svd (default 1) or pca (2).")
    ] = None,
    classes: Annotated[
        list[str] | None, Option(help="all, six, or names such as road,sky.")
    ] = None,
    split: Annotated[str, Option(help="blocks, or random as in the paper.")] = "blocks",
    score: Annotated[Path | None, _file("Also score these places: lon and lat.")] = None,
    grid: Annotated[float | None, Option(help="Also score squares of this many metres.")] = None,
    **shared: Any,
) -> None:
    """Step 5. Score the places, and test the scores in areas that the model has not seen."""
    _call(crimescape.classify_places, context)


@group.command()
@o.sharing(folders, modelling, folding)
def study(context: Context, cluster: o.Cluster = None, **shared: Any) -> None:
    """Run the paper's comparisons. Run it again to resume."""
    _call(crimescape.study_streetview, context)


@group.command()
@o.sharing(folders)
def import_shares(
    context: Context,
    shares: Annotated[Path, Argument(help="lon, lat and a column for each class.")],
    label_map: LabelMap = None,
    crs: o.Crs = None,
    **shared: Any,
) -> None:
    """Store shares that were computed elsewhere, in place of steps 2 to 4."""
    _call(crimescape.import_shares, context)


@group.command()
def train_segmenter(
    context: Context,
    photos: Annotated[Path, Argument(help="A folder with NAME_label.png beside each NAME.jpg.")],
    label_map: LabelMap = None,
    test: Annotated[
        Path | None, Option(metavar="DIR", help="Labelled photos to test on. Default: a fifth.")
    ] = None,
    out: o.Out = o.OUT,
    backbone: Annotated[str, Option(help="A DINOv2 model's id or folder.")] = defaults.BACKBONE,
    size: Annotated[str, Option(metavar="WxH", help="Pixels.")] = defaults.TRAINING_SIZE,
    epochs: Annotated[int, Option(help="Passes over the photos.")] = defaults.EPOCHS,
    download: Download = False,
    device: Device = "auto",
    seed: o.Seed = common.SEED,
) -> None:
    """Train a segmenter on your own labelled photos. Needs the vision extra."""
    _call(crimescape.train_segmenter, context)
