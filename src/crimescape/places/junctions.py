"""Make lines into a network: run them on to the streets that they meet, and cut them there."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from crimescape.arrays import Bools, Floats, Ints

_REACH = 110.0  # metres that a line may run on, past its last address, to meet another
_STUB = 25.0  # a line that passes a junction by less ends there
_SHALLOW = np.sin(np.radians(20))  # lines that meet at a smaller angle are one road
_Points = tuple[Ints, Floats, Any]  # the line of each, the metres along it, and the point


class _Steps(NamedTuple):
    """The straight parts of lines. Points and headings are complex numbers."""

    line: Ints
    start: Any
    end: Any
    heading: Any
    length: Floats
    passed: Floats  # metres of its line before each

    @classmethod
    def of(cls, lines: Any) -> "_Steps":
        points, line = shapely.get_coordinates(lines, return_index=True)
        at, joined = points @ [1, 1j], line[1:] == line[:-1]
        start, end, line = at[:-1][joined], at[1:][joined], line[1:][joined]
        length = np.abs(end - start)
        earlier = length.cumsum() - length
        passed = earlier - earlier[np.searchsorted(line, line)]
        return cls(line, start, end, (end - start) / length, length, passed)


class _Crossings(NamedTuple):
    """`line` and the metres `along` it have a row for each of the two lines that cross `at`."""

    line: Ints
    along: Floats
    at: Any


def _crossings(steps: _Steps, before: Floats, after: Floats) -> _Crossings:
    """Of the steps, once each has run on for so many metres `before` and `after`."""
    start = steps.start - before * steps.heading
    reach = before + steps.length + after
    ends = np.column_stack([start, start + reach * steps.heading])
    shapes = shapely.linestrings(ends.real, ends.imag)
    pairs = shapely.STRtree(shapes).query(shapes)
    turn = (np.conj(steps.heading[pairs[0]]) * steps.heading[pairs[1]]).imag
    steep = (pairs[0] < pairs[1]) & (np.abs(turn) > _SHALLOW)
    pairs, turn = pairs[:, steep], turn[steep]
    metres = (np.conj(start[pairs[1]] - start[pairs[0]]) * steps.heading[pairs[::-1]]).imag / turn
    meet = ((metres >= 0) & (metres < reach[pairs])).all(axis=0)
    pairs, metres = pairs[:, meet], metres[:, meet]
    at = start[pairs[0]] + metres[0] * steps.heading[pairs[0]]
    return _Crossings(steps.line[pairs], metres - before[pairs] + steps.passed[pairs], at)


def network(lines: Any, street: Ints) -> tuple[Any, Ints]:
    """Lines from junction to junction, which share their ends exactly, and the street of each."""
    steps = _Steps.of(lines)
    is_first, is_last = np.diff(steps.line, prepend=-1) != 0, np.diff(steps.line, append=-1) != 0
    total = (steps.passed + steps.length)[is_last]
    tips = np.concatenate([steps.start[is_first], steps.end[is_last]])
    _, tip, sharing = np.unique(tips, return_inverse=True, return_counts=True)
    is_loose = (sharing[tip] == 1).reshape(2, -1)
    before, after = np.zeros((2, len(steps.line)))
    before[is_first], after[is_last] = _REACH * is_loose
    line, along, at = _crossings(steps, before, after)
    excess = np.maximum(-along, along - total[line])
    is_met = (street[line[0]] != street[line[1]]) & (excess[::-1] <= _REACH / 2)
    low, high = _extents(line[is_met], along[is_met], total, is_loose)
    is_junction = ((along >= low[line]) & (along <= high[line])).all(axis=0) & (line[0] != line[1])
    is_bend = ~is_first & (steps.passed > low[steps.line]) & (steps.passed < high[steps.line])
    every = np.arange(len(total))
    pieces, owner = _cut(
        [(line[side, is_junction], along[side, is_junction], at[is_junction]) for side in (0, 1)],
        [
            (every, low, steps.start[is_first] + low * steps.heading[is_first]),
            (every, high, steps.end[is_last] + (high - total) * steps.heading[is_last]),
            (steps.line[is_bend], steps.passed[is_bend], steps.start[is_bend]),
        ],
    )
    return pieces, street[owner]


def _extents(line: Ints, along: Floats, total: Floats, is_loose: Bools) -> tuple[Floats, Floats]:
    """Where each line starts and ends: at the first street that a loose end meets, if any."""
    stub = np.minimum(_STUB, total[line] / 2)
    low, high = np.full(len(total), -np.inf), np.full(len(total), np.inf)
    np.maximum.at(low, line[along < stub], along[along < stub])
    is_late = along > total[line] - stub
    np.minimum.at(high, line[is_late], along[is_late])
    return (
        np.where(is_loose[0] & np.isfinite(low), low, 0),
        np.where(is_loose[1] & np.isfinite(high), high, total),
    )


def _cut(junctions: list[_Points], others: list[_Points]) -> tuple[Any, Ints]:
    """Lines through all these points, in pieces between the junctions, and the line of each."""
    line, along, at = map(np.concatenate, zip(*junctions, *others, strict=True))
    order = np.lexsort((along, line))
    line, along, at = line[order], along[order], at[order]
    is_junction = order < sum(len(each[0]) for each in junctions)
    # An end that lies on a junction gives way to it.
    same = (line[1:] == line[:-1]) & (np.diff(along) < 1e-3)
    kept = ~(np.r_[False, same & ~is_junction[1:]] | np.r_[same & is_junction[1:], False])
    line, at, is_junction = line[kept], at[kept], is_junction[kept]
    is_start = np.diff(line, prepend=-1) != 0
    is_cut = is_junction & ~is_start & (np.diff(line, append=-1) == 0)
    point = np.repeat(np.arange(len(line)), 1 + is_cut)
    opens = is_start[point] | (np.diff(point, prepend=-1) == 0)
    piece = opens.cumsum() - 1
    is_line = np.bincount(piece)[piece] > 1
    point, opens = point[is_line], opens[is_line]
    pieces = shapely.linestrings(at[point].real, at[point].imag, indices=opens.cumsum() - 1)
    return pieces, line[point[opens]]
