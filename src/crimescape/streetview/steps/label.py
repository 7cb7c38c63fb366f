"""Label places from incidents, from zones' crime scores, from a file, or at random."""

from dataclasses import replace

import numpy as np
import polars as pl
import shapely

from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.options import Frame, takes
from crimescape.options.common import WORKSPACE
from crimescape.reporting.page import Columns, Section, TableBlock
from crimescape.reporting.result import Result
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.opening import open_view, zones_name
from crimescape.sources.reading import read_word_list
from crimescape.streetview import labels
from crimescape.streetview.options import (
    MOST_DRAWN,
    ClearLabelOptions,
    FromOffences,
    IncidentLabelOptions,
    PlaceFileOptions,
    RandomPlaceOptions,
    ZoneLabelOptions,
)
from crimescape.streetview.regions import metric_crs
from crimescape.streetview.report import label as report
from crimescape.streetview.report.label import labels_result
from crimescape.streetview.report.results import refuse_overwriting
from crimescape.streetview.sampling import in_metres, roads_of
from crimescape.streetview.sources.places import HIGH, LOWER, read_places
from crimescape.streetview.sources.rows import named, rows_of
from crimescape.streetview.survey import LABEL_SCHEMA, RIDES, Survey, boundary_in, every_label
from crimescape.workspace.population import read_population
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import LABELS, SENTENCES, SHARES, StreetStore
from crimescape.workspace.zones import zone_of

RANDOM = "random"
_KINDS = ("violent", "property")


def _keep(files: StreetStore, origin: str, places: pl.DataFrame) -> None:
    """Replace the places that came from `origin` before."""
    with files.working():
        others = every_label(files.read(LABELS), None).filter(pl.col("origin") != origin)
        every = pl.concat([others, places.with_columns(origin=pl.lit(origin))], how="diagonal")
        if len(whole := every_label(every, files.read(SENTENCES))):
            metric_crs(whole)
        files.write(LABELS, every.select(*LABEL_SCHEMA))


@takes(PlaceFileOptions)
def add_places(options: PlaceFileOptions) -> Result:
    """The places are stored in the workspace. Table: `labels`."""
    refuse_overwriting(options.out, ("labels",), options.places)
    found = read_places(rows_of(options.places), options.crs, labelled=False)
    metric_crs(found)
    files = StreetStore(Store(options.workspace))
    _keep(files, origin := str(named(options.places)), found)
    lead = [f"Read {report.count_labels(found)} from {origin}."]
    return labels_result("file", files, lead, {"places": origin}).save(options.out)


@takes(ClearLabelOptions)
def clear_labels(options: ClearLabelOptions) -> str:
    survey, origin = Survey.of(options.workspace), options.origin
    sentences = survey.files.read(SENTENCES)
    origins = {name.lower(): name for name in survey.labels["origin"].unique().sort()}
    if origin.lower() not in origins:
        raise InputError(f"No places came from {origin!r}. Origins: {listing(origins.values())}.")
    if origin.lower() == RIDES and sentences is not None:
        with survey.files.working():
            survey.files.write(SENTENCES, sentences.clear())
    else:
        _keep(survey.files, origins[origin.lower()], survey.labels.clear())
    return f"Removed the places from {origins[origin.lower()]}."


def _open(options: FromOffences) -> tuple[Selection, StreetStore]:
    """A frame's incidents stay in memory, and `workspace` is then only where its labels go."""
    is_frame = isinstance(options.incidents, Frame)
    view = open_view(replace(options, workspace=WORKSPACE) if is_frame else options)
    also = view.named_categories([*options.violent, *options.property]) or ()
    wanted, zones = Filter.of(options), zones_name(options)
    selection = Selection.of(view, wanted, options.as_of, zones, also=also, current=False)
    return selection, StreetStore(Store(options.workspace) if is_frame else view.store)


def _sorted_incidents(
    selection: Selection, options: FromOffences
) -> tuple[pl.DataFrame, dict[str, list[str]]]:
    """The incidents with counts of `violent` and `property`, and the categories of each."""
    view = selection.view
    usable = [name for name in view.categories if name not in selection.left_out]
    guessed = labels.kinds_of_offence(usable, read_word_list(options.words))
    asked = {kind: view.named_categories(getattr(options, kind)) or [] for kind in _KINDS}
    kinds = {name: kind for name, kind in guessed.items() if not asked[kind]}
    kinds |= {name: kind for kind in reversed(_KINDS) for name in asked[kind]}
    names = {kind: sorted(name for name in kinds if kinds[name] == kind) for kind in _KINDS}
    if not names["violent"]:
        raise InputError(
            f"No category looks violent among {listing(view.categories, 40)}. Name some "
            "with --violent."
        )
    category = pl.col("category").cast(pl.String)
    counts = ((pl.col("target") * category.is_in(names[k])).fill_null(0).alias(k) for k in _KINDS)
    return selection.comparable.with_columns(counts), names


def _kinds_sentence(names: dict[str, list[str]]) -> str:
    return " ".join(f"{kind.capitalize()}: {listing(names[kind])}." for kind in _KINDS)


@takes(IncidentLabelOptions)
def label_incidents(options: IncidentLabelOptions) -> Result:
    """Sites with the most violence are high, and calm sites with property crime lower.

    The labels are stored in the workspace, even with a frame of incidents. Table: `labels`.
    """
    selection, files = _open(options)
    rows, names = _sorted_incidents(selection, options)
    inside = selection.study_area(selection.as_of).contains(*rows["x", "y"].to_numpy().T)
    rows = rows.filter(pl.Series(inside), pl.sum_horizontal(_KINDS) > 0)
    if not rows["violent"].sum():
        raise TooLittleDataError(
            f"No incident of {listing(names['violent'])} has a position in the study area. Name "
            "other categories with --violent, or use `crimescape streetview label zones`."
        )
    view, radius = selection.view, Survey(files).sampling["radius"]
    found = labels.incident_places(rows, view.crs, radius, options)
    _keep(files, "incidents", found)
    lead = [
        f"{len(rows):,} incidents before {selection.as_of} gave {report.count_labels(found)}.",
        _kinds_sentence(names),
        *selection.gap_warnings,
    ]
    settings = selection.settings() | names
    settings |= {"count": options.count, "away": options.away, "radius": radius}
    return labels_result(
        "incidents", files, lead, settings, seed=options.seed, data_version=view.store.version
    ).save(options.out)


@takes(ZoneLabelOptions)
def label_zones(options: ZoneLabelOptions) -> Result:
    """Places are drawn in the zones that score above, or below, their neighbours and `reference`.

    They are stored in the workspace, even with a frame of incidents. Tables: `labels` and `zones`.
    """
    selection, files = _open(options)
    view, layer = selection.view, selection.zones
    if layer is None:
        raise InputError("The workspace has no zones. Add some with `crimescape add zones FILE`.")
    residents = read_population(view.store, view.crs).residents_in(layer.shapes)
    # A zone whose records are missing gets no score, as if nobody lived there.
    residents = np.where(np.isin(layer.labels, selection.silent_zones), 0, residents)
    rows, names = _sorted_incidents(selection, options)
    days = rows["time"].cast(pl.Date).cast(pl.Int32).to_numpy()
    rows = rows.filter(pl.Series(selection.dates.on(days)))
    counts = rows.group_by(zone_of(rows, layer).cast(pl.String)).agg(pl.col(_KINDS).sum())
    table = (
        pl.DataFrame({"zone": layer.labels, "residents": residents.round()})
        .join(counts, "zone", "left", maintain_order="left")
        .fill_null(0)
    )
    years = selection.dates.covered.sum() / 365.25
    table = labels.score_zones(table, layer.shapes, years, options.reference)
    radius = Survey(files).sampling["radius"]
    roads = None if view.loaded_streets is None else roads_of(view.loaded_streets)
    found = [pl.DataFrame(schema=LABEL_SCHEMA).select("lon", "lat", "label")]
    for label in (HIGH, LOWER):
        area = shapely.union_all(layer.shapes[table["label"].eq_missing(label).to_numpy()])
        area = area if view.boundary is None else area & view.boundary
        if area.area:
            spots = labels.random_spots(area, roads, options.count, options.seed, apart=radius)
            found.append(labels.labelled(spots, label, view.crs))
    _keep(files, "zones", places := pl.concat(found))
    lead = [
        f"Of {len(table):,} zones, {(table['label'] == HIGH).sum():,} score above both their "
        f"neighbours and the reference of {table['reference'][0]:.2f}, and "
        f"{(table['label'] == LOWER).sum():,} below both. They gave {report.count_labels(places)}.",
        "The score is 0.75 x violent + 0.25 x property crimes a year per 100 residents. "
        + _kinds_sentence(names),
        *selection.gap_warnings,
    ]
    columns: Columns = {
        "zone": ("Zone", ""),
        **{name: (name.capitalize(), ",.0f") for name in ("residents", *_KINDS)},
        "score": ("Score", ".2f"),
        "neighbours": ("Neighbours' score", ".2f"),
        "label": ("Label", ""),
    }
    ranked = table.sort("score", descending=True, nulls_last=True, maintain_order=True)
    return labels_result(
        "zones",
        files,
        lead,
        selection.settings() | names | {"count": options.count, "reference": options.reference},
        sections=[Section("Crime scores", [TableBlock.of(ranked, columns)])],
        tables={"zones": table},
        seed=options.seed,
        data_version=view.store.version,
    ).save(options.out)


def _sampling_frame(survey: Survey, away: float) -> shapely.Geometry:
    """Where a random place may fall. With no streets, only where imagery is likely."""
    known = (survey.files.read(name) for name in (SHARES, SENTENCES))
    passed = next((rows for rows in known if rows is not None and len(rows)), None)
    if survey.streets is None and passed is not None:
        spots = in_metres(passed.select("lon", "lat").drop_nulls(), survey.crs)
        corners = np.unique(spots[np.isfinite(spots[:, 0])] // labels.SITE, axis=0) * labels.SITE
        return shapely.union_all(shapely.box(*corners.T, *(corners + labels.SITE).T))
    boundary = boundary_in(survey.files.store, survey.crs)
    own = in_metres(survey.labels.filter(pl.col("origin") != RANDOM), survey.crs)
    return boundary or shapely.multipoints(own).convex_hull.buffer(away + 1000)


@takes(RandomPlaceOptions)
def add_random_places(options: RandomPlaceOptions) -> Result:
    """The places are stored in the workspace. Table: `labels`."""
    survey, count, away = Survey.of(options.workspace), options.count, options.away
    others = labels.merged(survey.labels.filter(pl.col("origin") != RANDOM), survey.crs)
    high = in_metres(others.filter(label=HIGH), survey.crs)
    if not len(high):
        raise TooLittleDataError(
            "No place is labelled high yet. Label some before adding random ones."
        )
    if count is None:
        count = min(max(len(high) - len(others.filter(label=LOWER)), 0), MOST_DRAWN)
    area, apart = _sampling_frame(survey, away), survey.sampling["radius"] / 2
    spots = labels.random_spots(
        area, survey.roads, count, options.seed, apart=apart, avoid=high, away=away
    )
    found = labels.labelled(spots, LOWER, survey.crs).with_columns(away=pl.lit(float(away)))
    _keep(survey.files, RANDOM, found)
    how_far = survey.units.distance(away)
    lead = [f"Added {len(found):,} lower places at random, {how_far} or more from every high one."]
    if len(found) < count:
        lead.append(f"There was no room for {count:,}. A smaller --away gives more.")
    return labels_result(
        RANDOM, survey.files, lead, {"count": count, "away": away}, seed=options.seed
    ).save(options.out)
