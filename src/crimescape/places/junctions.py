"""Make traced lines into a network: run them on to the streets that they meet, and cut them there."""

from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Floats, Ints

_REACH = 110.0  # metres that a line may run on, past its last address, to meet another
_STUB = 25.0  # a line that passes a junction by less ends there
_SHALLOW = np.sin(np.radians(20))  # lines that meet at a smaller angle are one road


def _steps(lines: Any) -> tuple[Any, Any, Ints]:
    """The start and end of each straight step, as complex numbers, and its line."""
    points, line = shapely.get_coordinates(lines, return_index=True)
    at, joined = points @ [1, 1j], line[1:] == line[:-1]
    return at[:-1][joined], at[1:][joined], line[1:][joined]


def _crossings(start: Any, end: Any) -> tuple[Ints, Ints, Floats, Floats]:
    """Pairs of steps that cross, in both orders, and how far along each they do."""
    ends = np.column_stack([start, end])
    shapes = shapely.linestrings(ends.real, ends.imag)
    one, other = shapely.STRtree(shapes).query(shapes)
    step = end - start
    turn = (np.conj(step[one]) * step[other]).imag
    steep = np.abs(turn) > _SHALLOW * np.abs(step[one] * step[other])
    one, other, turn = one[steep], other[steep], turn[steep]
    apart = np.conj(start[other] - start[one])
    first, second = (apart * step[other]).imag / turn, (apart * step[one]).imag / turn
    meet = (first >= 0) & (first < 1) & (second >= 0) & (second < 1)
    return one[meet], other[meet], first[meet], second[meet]


def network(lines: Any, street: Ints) -> tuple[Any, Ints]:
    """Lines from junction to junction, which share their ends exactly, and the street of each."""
    start, end, line = _steps(lines)
    is_first, is_last = np.diff(line, prepend=-1) != 0, np.diff(line, append=-1) != 0
    tips = np.concatenate([start[is_first], end[is_last]])
    _, tip, sharing = np.unique(tips, return_inverse=True, return_counts=True)
    is_loose = (sharing[tip] == 1).reshape(2, -1)
    length = np.abs(end - start)
    heading = (end - start) / length
    before, after = np.zeros((2, len(line)))
    before[is_first], after[is_last] = _REACH * is_loose
    # Distances along a line are measured from its first traced point.
    total = np.bincount(line, length)
    passed = length.cumsum() - length - (total.cumsum() - total)[line]
    one, other, share, other_share = _crossings(start - before * heading, end + after * heading)
    reach = length + before + after
    along, other_along = (
        part * reach[step] - before[step] for step, part in ((one, share), (other, other_share))
    )
    # Worked out from the same step for both lines, so that they get the very same point.
    at = np.where(
        one < other,
        start[one] + along * heading[one],
        start[other] + other_along * heading[other],
    )
    along, other_along = along + passed[one], other_along + passed[other]
    one, other = line[one], line[other]
    other_excess = np.maximum(-other_along, other_along - total[other])
    is_met = (street[one] != street[other]) & (other_excess <= _REACH / 2)
    low, high = _extents(one[is_met], along[is_met], total, is_loose)
    on_both = (
        (one != other)
        & (along >= low[one])
        & (along <= high[one])
        & (other_along >= low[other])
        & (other_along <= high[other])
    )
    # Each line's two ends, its bends between them, and its junctions.
    every = np.arange(len(total))
    bend = ~is_first & (passed > low[line]) & (passed < high[line])
    first = np.where(low == 0, start[is_first], start[is_first] + low * heading[is_first])
    last = np.where(high == total, end[is_last], end[is_last] + (high - total) * heading[is_last])
    pieces, owner = _cut(
        np.concatenate([one[on_both], every, every, line[bend]]),
        np.concatenate([along[on_both], low, high, passed[bend]]),
        np.concatenate([at[on_both], first, last, start[bend]]),
        int(on_both.sum()),
    )
    return pieces, street[owner]


def _extents(line: Ints, along: Floats, total: Floats, is_loose: Any) -> tuple[Floats, Floats]:
    """Where each line starts and ends: at the first street that a loose end meets, if any."""
    runs = []
    for beyond, loose in zip((-along, along - total[line]), is_loose, strict=True):
        run = np.full(len(total), np.inf)
        is_near = beyond > -np.minimum(_STUB, total[line] / 2)
        np.minimum.at(run, line[is_near], beyond[is_near])
        runs.append(np.where(loose & np.isfinite(run), run, 0))
    return -runs[0] - 1e-6 * (runs[0] != 0), total + runs[1] + 1e-6 * (runs[1] != 0)


def _cut(line: Ints, along: Floats, at: Any, junctions: int) -> tuple[Any, Ints]:
    """Lines through these points, in pieces. The first so many points are junctions."""
    order = np.lexsort((along, line))
    line, along, at, is_junction = line[order], along[order], at[order], order < junctions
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
