"""Commands that classify places from street imagery."""

from typing import Any

from typer import Typer

import crimescape
from crimescape.cli.building import Cluster, add_command, flags_of
from crimescape.cli.printing import say, show
from crimescape.streetview import options as steps

app = Typer()
group = Typer(no_args_is_help=True, help="Classify places by how their streets look.")
label = Typer(no_args_is_help=True, help="Step 1. Label places high or lower.")
app.add_typer(group, name="streetview")
group.add_typer(label, name="label")


@group.command()
@flags_of(steps.StreetRunOptions)
def run(cluster: Cluster = None, **options: Any) -> None:
    show(crimescape.run_streetview(**options, tell=lambda step: say(f"{step}\n")), options["out"])


add_command(label, "ride", steps.RideOptions, "label_ride")
add_command(label, "reviews", steps.ReviewOptions, "review_labels")
add_command(label, "incidents", steps.IncidentLabelOptions, "label_incidents")
add_command(label, "zones", steps.ZoneLabelOptions, "label_zones")
add_command(label, "random", steps.RandomPlaceOptions, "add_random_places")
add_command(label, "file", steps.PlaceFileOptions, "add_places")
add_command(label, "clear", steps.ClearLabelOptions, "clear_labels")
add_command(group, "sample", steps.SampleOptions, "sample_streets")
add_command(group, "imagery", steps.ImageryOptions, "fetch_imagery")
add_command(group, "segment", steps.SegmentOptions, "segment_imagery", cluster=True)
add_command(group, "classify", steps.ClassifyOptions, "classify_places")
add_command(group, "study", steps.StreetStudyOptions, "study_streetview", cluster=True)
add_command(group, "import-shares", steps.ImportSharesOptions, "import_shares")
add_command(group, "train-segmenter", steps.TrainSegmenterOptions, "train_segmenter")
