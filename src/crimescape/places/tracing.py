"""Trace each street's line through the spots where its addresses lie."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Bools, Floats, Ints

SPOT = 50  # metres: the side of the squares in which a street's addresses are averaged
FEWEST_ON_A_LINE = 3  # incidents; a line that rests on fewer could point at one of them
_NEIGHBOURS = 8
_SURE_GAP, _LONGEST_GAP = 100.0, 450.0
_USUAL_GAPS = 2  # a gap of more than so many of a street's average gaps is a break in it
_STRAIGHT = np.cos(np.radians(12))
_SHORTEST = 15.0  # a shorter line may as well run across its street as along it
_TOLERANCE = 7.0  # metres by which a tidy line may miss its spots, at least


@dataclass(frozen=True)
class Spots:
    """Points as complex numbers, with a street's number, a hundred-block or NaN, and incidents."""

    at: Any
    street: Ints
    block: Floats
    rows: Ints

    def take(self, rows: Ints | Bools) -> "Spots":
        return Spots(self.at[rows], self.street[rows], self.block[rows], self.rows[rows])


def apart_by_street(at: Any, street: Ints) -> Floats:
    """Coordinates in which a point's nearest neighbours are all on its own street."""
    return np.column_stack([at.real, at.imag, street * 1e6])


def trace(spots: Spots) -> tuple[Any, Ints]:
    """Tidy lines, and the street of each. A street that has breaks or branches gets several."""
    from scipy.spatial import cKDTree

    points = apart_by_street(spots.at, spots.street)
    distance, near = cKDTree(points, balanced_tree=False).query(
        points, _NEIGHBOURS + 1, distance_upper_bound=_LONGEST_GAP, workers=-1
    )
    found = np.isfinite(distance)
    near = np.where(found, near, np.arange(len(points))[:, None])
    offsets = (spots.at[near] - spots.at[:, None]).astype(np.complex64)
    at, scatter = _centred(spots.at, offsets, distance)
    start, end = _spanning_tree(at, near, distance)
    heading = _axis(offsets, found.astype(np.float32))[1]
    joined = _is_street(spots, start, end, heading, found.sum(axis=1))
    start, end = _without_strays(at, start[joined], end[joined])
    lines, spot = _chains(at, spots.rows, start, end)
    lines = shapely.simplify(lines, max(_TOLERANCE, scatter), preserve_topology=False)
    is_long = shapely.length(lines) >= _SHORTEST
    return lines[is_long], spots.street[spot[is_long]]


def _axis(offsets: Any, weight: Any) -> tuple[Any, Any]:
    """Each row of points' weighted centre, and the unit vector along which they spread most."""
    centre = (offsets * weight).sum(axis=1) / weight.sum(axis=1)
    # Squaring doubles each angle, so that opposite directions add up instead of cancelling.
    spread = ((offsets - centre[:, None]) ** 2 * weight).sum(axis=1)
    return centre, np.exp(0.5j * np.angle(spread))


def _centred(at: Any, offsets: Any, distance: Floats) -> tuple[Any, float]:
    """Spots moved sideways onto the line of their neighbours, and how far most of them moved."""
    centre, along = _axis(offsets, np.exp(-0.5 * (distance / SPOT) ** 2, dtype=np.float32))
    aside = (centre / along).imag
    return at + 1j * along * aside, float(np.quantile(np.abs(aside), 0.75))


def _graph(size: int, start: Ints, end: Ints, weight: Floats) -> Any:
    from scipy.sparse import csr_array

    return csr_array((weight, (start.astype(np.int32), end.astype(np.int32))), (size, size))


def _spanning_tree(at: Any, near: Ints, distance: Floats) -> tuple[Ints, Ints]:
    from scipy.sparse.csgraph import minimum_spanning_tree

    start, end = np.repeat(np.arange(len(at)), near.shape[1]), near.ravel()
    # Each pair once: most spots are among their own neighbours' neighbours.
    once = (start < end) | (distance.ravel() > distance[end, -1]) & (start != end)
    start, end = start[once], end[once]
    tree = minimum_spanning_tree(_graph(len(at), start, end, np.abs(at[start] - at[end]) + 1))
    start, end = tree.nonzero()
    return start, end


def _is_street(spots: Spots, start: Ints, end: Ints, heading: Any, company: Ints) -> Bools:
    """A long gap is street only if it is in line with both sides, and usual for that street."""
    step = spots.at[end] - spots.at[start]
    gap = np.abs(step)
    in_line = [np.abs((step / heading[side]).real) >= _STRAIGHT * gap for side in (start, end)]
    has_company = np.maximum(company[start], company[end]) > 2
    blocks = np.abs(spots.block[start] - spots.block[end])
    is_next = (blocks <= 100) & (gap <= 2 * _SURE_GAP) & (in_line[0] | in_line[1])
    street = spots.street[start]
    usual = np.bincount(street, gap)[street] / np.bincount(street)[street]
    is_usual = gap <= np.maximum(2 * _SURE_GAP, _USUAL_GAPS * usual)
    is_bridged = in_line[0] & in_line[1] & has_company & is_usual
    joined: Bools = (gap <= _SURE_GAP) | is_next | is_bridged
    return joined


def _without_strays(at: Any, start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """Drop the twigs, of up to two steps, that turn off sharply to misplaced spots."""
    for _ in range(2):
        tip, base = np.concatenate([start, end]), np.concatenate([end, start])
        arms = np.bincount(tip, minlength=len(at))
        step = at[tip] - at[base]
        step = step / np.maximum(np.abs(step), 1e-9)
        # Seen from a base, the directions to its neighbours cancel out where the line is straight.
        pull = np.bincount(base, step.real, len(at)) + 1j * np.bincount(base, step.imag, len(at))
        turns = (step * np.conj(pull[base] - step)).real > -0.7
        is_twig = (arms[tip] == 1) & (arms[base] > 1) & turns
        kept = ~is_twig.reshape(2, -1).any(axis=0)
        start, end = start[kept], end[kept]
    return start, end


def _chains(at: Any, rows: Ints, start: Ints, end: Ints) -> tuple[Any, Ints]:
    """Steps that meet end to end as lines, and a spot on each. Too few incidents give no line."""
    from scipy.sparse.csgraph import connected_components, depth_first_order

    size = len(at)
    tree = connected_components(_graph(size, start, end, np.ones(len(start))), False)[1]
    arms = np.bincount(np.concatenate([start, end]), minlength=size + 1)
    tips = np.flatnonzero((arms[:-1] == 1) & (np.bincount(tree, rows)[tree] >= FEWEST_ON_A_LINE))
    tips = tips[np.unique(tree[tips], return_index=True)[1]]
    # One walk covers every tree, from an extra point that is joined to a tip of each.
    start, end = np.append(start, np.full(len(tips), size)), np.append(end, tips)
    walk, previous = depth_first_order(_graph(size + 1, start, end, np.ones(len(end))), size, False)
    reached = walk[1:][previous[walk[1:]] != size]
    left = previous[reached]
    opens = (left != np.append(-1, reached[:-1])) | (arms[left] != 2)
    points = np.insert(reached, np.flatnonzero(opens), left[opens])
    line = np.repeat(opens.cumsum() - 1, 1 + opens)
    if not len(line):
        return np.empty(0, object), line
    return shapely.linestrings(at[points].real, at[points].imag, indices=line), left[opens]
