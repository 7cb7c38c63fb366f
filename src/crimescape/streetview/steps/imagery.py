"""Sample the streets around the places, and find a photo of each side of each point."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl
import xxhash

from crimescape.errors import InputError, TooLittleDataError
from crimescape.options import Data, as_list, takes
from crimescape.reporting.page import Page, Section
from crimescape.reporting.result import Result
from crimescape.sources.times import parse_date
from crimescape.streetview import fetching, sampling
from crimescape.streetview.options import NO_SOURCE, ImageryOptions, SampleOptions
from crimescape.streetview.regions import Region
from crimescape.streetview.report import label as report
from crimescape.streetview.report.imagery import imagery_result
from crimescape.streetview.report.results import skipped_sentence, step_result
from crimescape.streetview.sources import google
from crimescape.streetview.sources.catalogue import GOOGLE, PHOTOS
from crimescape.streetview.sources.images import SUFFIXES
from crimescape.streetview.sources.mapillary import Mapillary
from crimescape.streetview.sources.panoramax import Panoramax
from crimescape.streetview.sources.photos import photos_in, photos_listed, read_photos
from crimescape.streetview.sources.rows import is_path, named, rows_of
from crimescape.streetview.sources.tracks import read_track
from crimescape.streetview.survey import Survey
from crimescape.streetview.views import choose_views, reach
from crimescape.workspace.street_store import IMAGE, POINTS, VIEWS

SERVICES: dict[str, type[Mapillary | Panoramax]] = {"mapillary": Mapillary, "panoramax": Panoramax}
_TRIES = 3  # at a point whose best photos turn out to be unusable


def _sample(survey: Survey, radius: float, spacing: float) -> pl.DataFrame:
    if survey.roads is None:
        raise InputError(
            "The workspace has no streets to sample. Add them with `crimescape add streets FILE`, "
            "or with its --overpass."
        )
    points = sampling.sample_streets(
        survey.roads, survey.points, survey.crs, radius=radius, spacing=spacing
    )
    if points.is_empty():
        raise TooLittleDataError(
            f"No street lies within {radius:g} m of a place. Check that both are for one city."
        )
    return points


@takes(SampleOptions)
def sample_streets(options: SampleOptions) -> Result:
    """Later steps keep these settings. Table and layer: `points`, with headings `left`, `right`."""
    survey = Survey.of(options.workspace)
    settings = {
        "radius": options.radius or survey.sampling["radius"],
        "spacing": options.spacing or survey.sampling["spacing"],
    }
    points = _sample(survey, **settings)
    with survey.files.working():
        survey.files.write(POINTS, points, **settings)
    region = Region.of(survey.name, survey.places, points.select("lon", "lat"), settings["radius"])
    lead = [
        f"{len(points):,} points, each with two views, serve {report.count_labels(survey.places)}. "
        f"Sampling each place by itself would take {region.image_counts.sum():,}."
    ]
    if bare := len(survey.places) - len(region.covered):
        lead.append(f"Places with no street that near, which will be unknown: {bare:,}.")
    figure = report.label_map(survey, survey.places, points=region.image_points)
    spacing, reach = (survey.units.distance(settings[name]) for name in ("spacing", "radius"))
    subtitle = f"every {spacing} within {reach}"
    page = Page("Street-view sample", survey.name, subtitle, lead, [Section("Points", [figure])])
    return step_result("sample", page, settings, {"points": points}, mapped=("points",)).save(
        options.out
    )


@dataclass(frozen=True)
class _Search:
    """One run's settings, and its count of the photos that it skipped."""

    survey: Survey
    options: ImageryOptions
    since: date | None
    skipped: Counter[str]

    @property
    def reach(self) -> float:
        return reach(self.survey.sampling["spacing"])

    def choose(self, points: pl.DataFrame, photos: pl.DataFrame) -> pl.DataFrame:
        if self.since is not None:
            photos = photos.filter((pl.col("taken") >= str(self.since)).fill_null(True))
        spacing = self.survey.sampling["spacing"]
        return choose_views(
            points, photos, self.survey.crs, spacing=spacing, side_only=self.options.side_only
        )

    def own(self, points: pl.DataFrame | None, photos: pl.DataFrame) -> pl.DataFrame:
        survey = self.survey
        if points is None:
            points = sampling.sample_photos(photos, survey.points, survey.crs, **survey.sampling)
        views = self.choose(points, photos)
        digests = {path: _digest(Path(path).read_bytes()) for path in views["photo"].unique()}
        if unused := len(photos) - len(digests):
            self.skipped["not needed at any sample point"] += unused
        return _named(views.with_columns(path="photo", address=pl.lit(None, pl.String)), digests)

    def open_service(self, points: pl.DataFrame, name: str) -> pl.DataFrame:
        files, folder = self.survey.files, Path("images", name)
        with (
            closing(SERVICES[name]()) as service,
            files.ledger(f"search {name} {_digest(service.url.encode())}") as searches,
            files.ledger(f"download {name}") as downloads,
        ):
            if self.options.refresh:
                searches.remove(searches.finished())
                downloads.remove(downloads.finished())
            photos = fetching.search(service, points, self.reach, searches)
            for _ in range(_TRIES):
                views = self.choose(points, photos)
                faults = fetching.download(service, views, files.folder / folder, downloads)
                self.skipped.update(faults.values())
                photos, views = (
                    each.filter(~pl.col("photo").is_in(list(faults))) for each in (photos, views)
                )
                if not faults:
                    break
        paths = [(folder / fetching.file_name(photo)).as_posix() for photo in views["photo"]]
        return _named(
            views.with_columns(path=pl.Series(paths, dtype=pl.String)), _by_id(views, name)
        )

    def google(self, points: pl.DataFrame) -> pl.DataFrame:
        with (
            google.Google(permitted=self.options.google_permission) as service,
            self.survey.files.ledger(GOOGLE) as ledger,
        ):
            if self.options.refresh:
                ledger.remove(ledger.finished())
            views = self.choose(
                points, fetching.google_panoramas(service, points, self.reach, ledger)
            )
        return _named(views.with_columns(path=pl.lit(None, pl.String)), _by_id(views, GOOGLE))


def _digest(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def _by_id(views: pl.DataFrame, service: str) -> dict[str, str]:
    return {photo: _digest(f"{service} {photo}".encode()) for photo in views["photo"]}


def _named(views: pl.DataFrame, digests: dict[str, str]) -> pl.DataFrame:
    """Give each view the name under which its shares are cached."""
    digest = pl.Series([digests[photo] for photo in views["photo"]], dtype=pl.String)
    name = pl.concat_str(digest, pl.col("turn").cast(pl.Int32), separator="@", ignore_nulls=True)
    return views.with_columns(name.alias(IMAGE))


def _listed(source: Data) -> tuple[str, pl.DataFrame]:
    """A name for one source of the user's own photos, and what it says of them."""
    if not is_path(source):
        return PHOTOS, photos_listed(rows_of(source), Path.cwd())
    path = Path(source).resolve()
    if path.is_dir() or path.suffix.lower() in SUFFIXES:
        return f"{PHOTOS} {path}", photos_in(path)
    return f"{PHOTOS} {path}", photos_listed(rows_of(source), path.parent)


@takes(ImageryOptions)
def fetch_imagery(options: ImageryOptions) -> Result:
    """Views come from your own `photos`, and then from each `source` for the points still without.

    Tables: `coverage`, with each place's count of `images`, and `credits`. Google is only searched
    here, which is free; its pictures are fetched by `segment_imagery`, and never kept.
    """
    services, photos = list(options.source), as_list(options.photos)
    if not services and not photos:
        raise InputError(NO_SOURCE)
    survey = Survey.of(options.workspace)
    day = None if options.since is None else parse_date(options.since, "--since")
    search = _Search(survey, options, day, Counter())
    points = _sample(survey, **survey.sampling) if services or survey.streets else None
    route = None if options.track is None else read_track(options.track)
    own = dict(map(_listed, photos))
    with survey.files.working():
        views = None if options.replace else survey.files.read(VIEWS)
        if views is not None:
            views = views.filter(~pl.col("source").is_in([*own, *services]))
            views = views if points is None else views.join(points, "point", "semi")
        for name in dict.fromkeys([*own, *services]):
            bare = (
                points if points is None or views is None else points.join(views, "point", "anti")
            )
            if name in own:
                usable, skipped = read_photos(own[name], route, options.clock_offset)
                search.skipped.update(skipped)
                found = search.own(bare, usable)
            else:
                assert bare is not None
                found = search.google(bare) if name == GOOGLE else search.open_service(bare, name)
            found = found.with_columns(source=pl.lit(name))
            views = found if views is None else pl.concat([views, found])
        assert views is not None
        if views.is_empty():
            raise TooLittleDataError(
                " ".join(
                    ["No photo was found at any sample point.", *skipped_sentence(search.skipped)]
                )
                + " Check that the photos are near the places, or try another --source."
            )
        views = views.unique([IMAGE, "lon", "lat"], keep="first", maintain_order=True)
        digest = _digest(views[IMAGE, "lon", "lat"].sort(pl.all()).write_csv().encode())
        survey.files.write(VIEWS, views, digest=digest)
    settings = {
        "photos": list(map(named, photos)),
        "source": services,
        "since": day,
        "side_only": options.side_only,
        **survey.sampling,
    }
    return imagery_result(survey, points, views, search.skipped, settings).save(options.out)
