"""Runs of neighbouring hot cells, ranked and named."""

from typing import Any

import numpy as np
import polars as pl
import shapely
from scipy.sparse.csgraph import connected_components

from crimescape.arrays import Bools, Ints
from crimescape.places.cells import Cells
from crimescape.selection.incidents import Selection
from crimescape.sources.shapes import Layer


def ranked_groups(
    cells: Cells, neighbours: Any, chosen: Bools, selection: Selection, incidents: pl.DataFrame
) -> tuple[Layer, Ints]:
    """The groups with most `target` incidents first, and each cell's group's rank, or zero."""
    members = np.flatnonzero(chosen)
    number, group = connected_components(neighbours[members][:, members], directed=False)
    own = incidents.filter(pl.col("target") > 0)
    x, y, weight = (own[name].to_numpy() for name in ("x", "y", "target"))
    in_cells = np.bincount(cells.locate(x, y) + 1, weight, len(cells) + 1)[1:]
    counts = np.bincount(group, in_cells[members], number)
    order = np.argsort(-counts, kind="stable")
    shapes = np.array([shapely.union_all(cells.shapes[members[group == n]]) for n in order], object)
    columns = {
        "rank": np.arange(1, number + 1),
        "name": selection.names_of(shapes, incidents),
        "cells": np.bincount(group, minlength=number)[order],
        "count": counts[order].astype(int),
        "share": counts[order] / max(weight.sum(), 1),
    }
    rank = np.zeros(len(cells), int)
    rank[members] = np.argsort(order)[group] + 1
    return Layer(pl.DataFrame(columns), shapes, selection.view.crs), rank
