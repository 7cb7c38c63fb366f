"""A town as it would be if some places opened or closed."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from crimescape import phrases
from crimescape.errors import InputError, listing
from crimescape.importing.surroundings import read_features
from crimescape.risk.loading import LoadedTown
from crimescape.risk.options import RiskOptions
from crimescape.risk.towns import Town
from crimescape.sources.map_features import FeatureOptions, read_pois
from crimescape.workspace.surroundings import in_metres

SAME_PLACE = 50.0  # metres within which a point to remove is taken to be a stored one


def changed_town(
    target: LoadedTown, classes: list[str], options: RiskOptions
) -> tuple[Town | None, str]:
    """The town after `--remove-pois` and `--add-pois`, if either is given, and what changed."""
    pois, said = target.town.pois, []
    for verb, sources in (("removed", options.remove_pois), ("added", options.add_pois)):
        if not sources:
            continue
        parts = read_features(sources, read_pois, FeatureOptions({}), "points of interest")
        given = pl.concat([in_metres(part.layer, target.view.crs) for part in parts])
        if unknown := sorted(set(given["class"]) - set(classes)):
            raise InputError(
                f"The model knows nothing of {listing(unknown)}. Its classes are "
                f"{listing(classes, 200)}."
            )
        if not (target.town.cells.locate(*given["x", "y"].to_numpy().T) >= 0).any():
            raise InputError(
                f"The points to be {verb} and the study area do not overlap. Give them in "
                "degrees, or as a GIS file."
            )
        pois = pl.concat([pois, given]) if verb == "added" else _without(pois, given)
        said.append(f"{phrases.counted(len(given), 'place')} {verb}")
    return (replace(target.town, pois=pois) if said else None), " and ".join(said)


def _without(pois: pl.DataFrame, removed: pl.DataFrame) -> pl.DataFrame:
    keep, classes = np.ones(len(pois), bool), pois["class"].to_numpy()
    tree = cKDTree(pois["x", "y"].to_numpy())
    for number, (name, *point) in enumerate(removed["class", "x", "y"].rows(), 1):
        near = [
            i for i in tree.query_ball_point(point, SAME_PLACE) if keep[i] and classes[i] == name
        ]
        if not near:
            raise InputError(
                f"--remove-pois: there is no stored {name} within {SAME_PLACE:g} m of point "
                f"{number}."
            )
        keep[min(near, key=lambda i: np.hypot(*(tree.data[i] - point)))] = False
    return pois.filter(pl.Series(keep))
