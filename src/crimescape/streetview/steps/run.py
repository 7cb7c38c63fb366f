"""Every step, from labels to classified places, in one call."""

from collections.abc import Callable, Sequence
from typing import Any

from crimescape.checks import one_of
from crimescape.defaults import MODEL, SEED, WORKSPACE
from crimescape.errors import InputError
from crimescape.options import PathLike, as_list
from crimescape.reporting.result import Result, check_folder
from crimescape.streetview.report.results import require_spared
from crimescape.streetview.sources.places import HIGH, LOWER
from crimescape.streetview.steps import label as labelling
from crimescape.streetview.steps.classify import check_blocks, check_model, classify_places
from crimescape.streetview.steps.imagery import fetch_imagery, sample_streets
from crimescape.streetview.steps.rides import label_ride
from crimescape.streetview.steps.segment import choose_segmenter, segment_imagery
from crimescape.streetview.steps.study import study_streetview
from crimescape.streetview.survey import Survey
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import VIEWS, StreetStore

_LABELLERS: dict[str, Callable[..., Result]] = {
    "incidents": labelling.label_incidents,
    "zones": labelling.label_zones,
}


def run_streetview(
    *,
    workspace: PathLike = WORKSPACE,
    transcript: PathLike | None = None,
    track: Any = None,
    start: str | None = None,
    places: Any = None,
    labels: str | None = None,
    radius: float | None = None,
    spacing: float | None = None,
    photos: Any = (),
    source: str | Sequence[str] = (),
    segmenter: PathLike | None = None,
    label_map: Any = None,
    size: str | None = None,
    download: bool = False,
    google_permission: bool = False,
    max_requests: int | None = None,
    model: str = MODEL,
    block: float | None = None,
    buffer: float | None = None,
    study: bool = True,
    seed: int = SEED,
    out: PathLike | None = None,
    tell: Callable[[Result], object] = lambda step: None,
) -> Result:
    """Label, sample, fetch, segment, classify and study. Run it again to resume.

    Labels come from a ride, from `places`, from `labels="incidents"` or `"zones"`, and from earlier
    runs; with none, from the incidents. Returns the result of `classify_places`. The other steps
    write into folders of `out`, and each is passed to `tell` as it ends.
    """
    check_model(model, None, None)
    check_blocks(block, buffer)
    require_spared(out, ("places", "scores", "classes"), places)
    if (transcript is None) != (track is None):
        raise InputError("Give --transcript and --track together.")
    files, has_sources = StreetStore(Store(workspace)), bool(as_list(photos) or as_list(source))
    if not has_sources and files.read(VIEWS) is None:
        raise InputError(
            "Name your own photos with --photos, or give --source mapillary or panoramax."
        )
    # Before hours of downloads, and not after them.
    choose_segmenter(files, segmenter, label_map, size, download=download)

    def step(name: str, function: Callable[..., Result], *given: Any, **options: Any) -> None:
        folder = None if out is None else check_folder(out) / name
        tell(function(*given, workspace=workspace, out=folder, **options))

    if transcript is not None:
        step("labels", label_ride, transcript, track, start=start)
    if places is not None:
        step("labels", labelling.add_places, places)
    if labels is not None or (Survey(files).given.is_empty() and transcript is None):
        step("labels", _LABELLERS[one_of("--labels", labels or "incidents", _LABELLERS)], seed=seed)
    survey = Survey.of(workspace)
    if _wants_random(survey):
        step("labels", labelling.add_random_places, seed=seed)
    if survey.streets is not None or radius or spacing:
        step("sample", sample_streets, radius=radius, spacing=spacing)
    if has_sources:
        step(
            "imagery",
            fetch_imagery,
            photos=photos,
            source=source,
            google_permission=google_permission,
        )
    step(
        "shares",
        segment_imagery,
        segmenter=segmenter,
        label_map=label_map,
        size=size,
        google_permission=google_permission,
        max_requests=max_requests,
    )
    folds: dict[str, Any] = {"block": block, "buffer": buffer, "seed": seed}
    result = classify_places(workspace=workspace, model=model, out=out, **folds)
    if study:
        step("study", study_streetview, **folds)
    return result


def _wants_random(survey: Survey) -> bool:
    """Whether lower places are short, and none has been drawn before."""
    labels = survey.places["label"]
    drawn = (survey.given["origin"] == labelling.RANDOM).any()
    return not drawn and (labels == LOWER).sum() < (labels == HIGH).sum()
