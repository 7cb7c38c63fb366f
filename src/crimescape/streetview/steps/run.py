"""Every step, from labels to classified places, in one call."""

from collections.abc import Callable
from typing import Any

from crimescape.errors import InputError
from crimescape.options import takes
from crimescape.reporting.result import Result, check_folder
from crimescape.streetview.options import NO_SOURCE, StreetRunOptions
from crimescape.streetview.report.results import refuse_overwriting
from crimescape.streetview.sources.places import HIGH, LOWER
from crimescape.streetview.steps import label as labelling
from crimescape.streetview.steps.classify import classify_places
from crimescape.streetview.steps.imagery import fetch_imagery, sample_streets
from crimescape.streetview.steps.rides import label_ride
from crimescape.streetview.steps.segment import choose_segmenter, segment_imagery
from crimescape.streetview.steps.study import study_streetview
from crimescape.streetview.survey import Survey
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import VIEWS, StreetStore


@takes(StreetRunOptions)
def run_streetview(options: StreetRunOptions) -> Result:
    """Labels come from a ride, from `places`, from `labels`, and from earlier runs.

    Returns the result of `classify_places`. The other steps write into folders of `out`.
    """
    refuse_overwriting(options.out, ("places", "scores", "classes"), options.places)
    files = StreetStore(Store(options.workspace))
    has_sources = bool(options.photos or options.source)
    if not has_sources and files.read(VIEWS) is None:
        raise InputError(NO_SOURCE)
    choose_segmenter(files, options)  # before hours of downloads, and not after them

    def run(step: Callable[..., Result], **changes: Any) -> Result:
        """With those of the run's options that the step has too."""
        return step(**options.keywords(vars(step)["options"]) | changes)

    def report(folder: str, step: Callable[..., Result], **changes: Any) -> None:
        out = None if options.out is None else check_folder(options.out) / folder
        options.tell(run(step, out=out, **changes))

    if options.transcript is not None:
        report("labels", label_ride)
    if options.places is not None:
        report("labels", labelling.add_places)
    if options.labels == "zones":
        report("labels", labelling.label_zones)
    elif options.labels or (Survey(files).labels.is_empty() and options.transcript is None):
        report("labels", labelling.label_incidents)
    survey = Survey.of(options.workspace)
    if _wants_random(survey):
        report("labels", labelling.add_random_places)
    if survey.streets is not None or options.radius or options.spacing:
        report("sample", sample_streets)
    if has_sources:
        report("imagery", fetch_imagery, track=None)  # the ride's track does not place photos
    report("shares", segment_imagery)
    result = run(classify_places, places=None)  # they are in the workspace now, with the others
    if options.study:
        report("study", study_streetview, places=None)
    return result


def _wants_random(survey: Survey) -> bool:
    """Whether lower places are short, and none has been drawn before."""
    labels = survey.places["label"]
    drawn = (survey.labels["origin"] == labelling.RANDOM).any()
    return not drawn and (labels == LOWER).sum() < (labels == HIGH).sum()
