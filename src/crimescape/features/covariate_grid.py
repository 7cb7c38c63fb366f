"""A lattice over the study area, described by what the map says of each spot."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from crimescape.arrays import Floats, Ints
from crimescape.features.surroundings import STREET_KINDS, street_points, theme_matrix
from crimescape.geo.area import StudyArea
from crimescape.geo.raster import Grid, blur
from crimescape.places.streets import Streets

POIS, STREETS, STREET_VIEW = "points of interest", "streets", "street view"
SPOTS_PER_SCALE = 3
REACHES = (60.0, 200.0, 600.0)  # metres
_MOST_SPOTS = 700  # along a side


@dataclass(frozen=True)
class CovariateGrid:
    """`spots` are the raster's cells in the study area. `sources` each give spots by features.

    Features have the same meaning and scale in every town, so that a model can be transferred.
    """

    raster: Grid
    spots: Ints
    x: Floats
    y: Floats
    sources: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def over(cls, area: StudyArea, scale: float) -> "CovariateGrid":
        grid = Grid.covering(
            area.shape.bounds, scale / SPOTS_PER_SCALE, margin=1000, most=_MOST_SPOTS
        )
        x, y = (axis.ravel() for axis in np.meshgrid(*grid.centres(), indexing="ij"))
        spots = np.flatnonzero(area.contains(x, y))
        return cls(grid, spots, x[spots], y[spots])

    def around(self, x: Floats, y: Floats, weights: Floats, reaches: tuple[float, ...]) -> Floats:
        """Spots by (reach, column of `weights`): the total under a Gaussian of height one."""
        grid = self.raster
        column, row = (x - grid.west) / grid.cell, (y - grid.south) / grid.cell
        on = (column >= 0) & (column < grid.shape[0]) & (row >= 0) & (row < grid.shape[1])
        rasters = np.array([grid.count(x[on], y[on], each) for each in weights[on].T], np.float32)
        sigmas = (reach / grid.cell for reach in reaches)
        layers = [
            blur(rasters, sigma).reshape(len(rasters), -1)[:, self.spots] * (2 * np.pi * sigma**2)
            for sigma in sigmas
        ]
        return np.vstack(layers).T.astype(np.float32)

    def nearest(self, x: Floats, y: Floats) -> Ints:
        """The spot that each point of the study area lies on, or -1 at a ragged edge."""
        number = np.full(self.raster.size, -1)
        number[self.spots] = np.arange(len(self.spots))
        return np.asarray(number[self.raster.index(x, y).clip(0, self.raster.size - 1)])

    def described(
        self, pois: pl.DataFrame | None, streets: Streets | None, shares: pl.DataFrame | None
    ) -> "CovariateGrid":
        """`shares` has `x`, `y` and a column for each class."""
        sources = {}
        if pois is not None and len(pois):
            classes, code = np.unique(pois["class"].to_numpy(), return_inverse=True)
            themes = theme_matrix(classes.tolist())[code]
            sources[POIS] = np.log1p(
                self.around(pois["x"].to_numpy(), pois["y"].to_numpy(), themes, REACHES)
            )
        if streets is not None:
            x, y, kind, metres = street_points(streets, self.raster.cell)
            amounts = np.eye(len(STREET_KINDS), dtype=np.float32)[kind] * metres[:, None] / 100
            sources[STREETS] = np.log1p(self.around(x, y, amounts, REACHES[:2]))
        if shares is not None:
            sources[STREET_VIEW] = self._views(shares)
        return replace(
            self,
            sources={name: each for name, each in sources.items() if np.ptp(each, axis=0).any()},
        )

    def _views(self, shares: pl.DataFrame) -> Floats:
        """How the view differs from the usual one. Where the images are says nothing by itself."""
        x = shares["x"].to_numpy()
        y = shares["y"].to_numpy()
        roots = np.sqrt(shares.drop("x", "y").fill_null(0).to_numpy())
        weights = np.column_stack([np.ones(len(x)), 5 * (roots - roots.mean(axis=0))])
        sums = (self.around(x, y, weights, (reach,)) for reach in REACHES[:2])
        return np.hstack([each[:, 1:] / (each[:, :1] + 1) for each in sums])
