"""Runs of neighbouring hot cells, ranked and named."""

from typing import Any

import numpy as np
import polars as pl
import shapely
from scipy.sparse.csgraph import connected_components

from crimescape.places.cells import Cells
from crimescape.selection.incidents import Selection
from crimescape.sources.shapes import Layer


def ranked_groups(
    cells: Cells, neighbours: Any, chosen: pl.Series, selection: Selection, incidents: pl.DataFrame
) -> tuple[Layer, pl.Series]:
    """The groups with most `target` incidents first, and the rank of each cell's group."""
    members = np.flatnonzero(chosen.to_numpy())
    number, group = connected_components(neighbours[members][:, members], directed=False)
    own = incidents.filter(pl.col("target") > 0)
    x, y, weight = (own[name].to_numpy() for name in ("x", "y", "target"))
    in_cells = np.bincount(cells.locate(x, y) + 1, weight, len(cells) + 1)[1:]
    counts = np.bincount(group, in_cells[members], number)
    order = np.argsort(-counts, kind="stable")
    groups = [members[group == n] for n in order]
    shapes = np.array([shapely.union_all(cells.shapes[each]) for each in groups], object)
    # A large group has many streets, far apart, so it is named after its busiest nine cells.
    around = neighbours @ (in_cells * chosen.to_numpy())
    cores = (
        np.intersect1d(each, neighbours[[each[around[each].argmax()]]].indices) for each in groups
    )
    named = np.array([shapely.union_all(cells.shapes[each]) for each in cores], object)
    columns = {
        "rank": np.arange(1, number + 1),
        "name": selection.names_of(named, incidents),
        "cells": np.bincount(group, minlength=number)[order],
        "count": counts[order].astype(int),
        "share": counts[order] / max(weight.sum(), 1),
    }
    rank = np.zeros(len(cells), int)
    rank[members] = np.argsort(order)[group] + 1
    return Layer(pl.DataFrame(columns), shapes, selection.view.crs), pl.Series(rank).replace(
        0, None
    )
