"""Place squares, without overlap, so that they hold as much weight as possible."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from crimescape.arrays import Bools, Floats, Ints
from crimescape.places.boxes import Boxes, rotate
from crimescape.places.kinds import Alignment, Allowed, Points

STEPS = 16  # positions tried along each side of a box, a power of two; a tile is one box wide
POOL = 2  # only the best box of each POOL x POOL positions is a candidate
TILES_PER_BOX = 8  # tiles searched for each box wanted
REPACK = 2  # every second angle is tried as a packing of its own
UPRIGHT = (0.0,)
ANY_ANGLE = tuple(np.radians(np.arange(0, 90, 7.5)))
_ROW = 1 << 32  # packs a tile's column and row into one integer


@dataclass(frozen=True)
class Squares:
    """Boxes, as a `PlaceKind`."""

    side: float

    def share_of(self, square_metres: float) -> float:
        return self.side**2 / square_metres

    def place(
        self,
        points: Points,
        budget: int,
        alignment: Alignment,
        seed: int,
        allowed: Allowed | None = None,
    ) -> tuple[Boxes, Ints]:
        if alignment == "grid":
            return fill_grid(points, side=self.side, count=budget, seed=seed)
        angles = UPRIGHT if alignment == "upright" else ANY_ANGLE
        return place_boxes(
            points, side=self.side, count=budget, angles=angles, seed=seed, allowed=allowed
        )


@dataclass(frozen=True)
class _Candidates:
    """Possible boxes, sorted by x."""

    boxes: Boxes
    value: Floats
    group: Ints

    def take(self, rows: Ints | Bools) -> "_Candidates":
        return _Candidates(self.boxes.take(rows), self.value[rows], self.group[rows])


def place_boxes(
    points: Points,
    *,
    side: float,
    count: int,
    angles: Sequence[float],
    seed: int,
    allowed: Allowed | None = None,
) -> tuple[Boxes, Ints]:
    """Up to `count` boxes for each group, best first, and the group of each.

    Boxes slide in small steps at each of `angles`. Fewer come back when no more
    boxes with any weight fit.
    """
    points = points.take(points.weight > 0)
    if not len(points.x):
        return Boxes(np.empty(0), np.empty(0), np.empty(0), side), np.empty(0, int)
    # Points that tie are told apart at random, never by their position.
    jitter = 1 + 1e-4 * np.random.default_rng(seed).random(len(points.x))
    weight = points.weight * jitter / points.weight.max()
    group = np.zeros(len(weight), int) if points.group is None else points.group
    candidates = _candidates(
        Points(points.x, points.y, weight, group), side, count, angles, allowed
    )
    if not len(candidates.value):
        return candidates.boxes, candidates.group
    chosen = _greedy(candidates, np.arange(len(candidates.value)), count)
    if len(angles) > 1 and points.group is None:
        chosen = _repack(candidates, chosen, count, angles)
    return candidates.boxes.take(chosen), candidates.group[chosen]


def fill_grid(points: Points, *, side: float, count: int, seed: int) -> tuple[Boxes, Ints]:
    """Like `place_boxes`, but the boxes are cells of one fixed grid, as in a GIS fishnet."""
    points = points.take(points.weight > 0)
    group = np.zeros(len(points.x), int) if points.group is None else points.group
    cells, cell = np.unique(
        _pack(np.floor(points.x / side), np.floor(points.y / side)), return_inverse=True
    )
    weights = coo_array((points.weight, (cell, group)), (len(cells), group.max(initial=0) + 1))
    owner = np.asarray(weights.argmax(axis=1), int).ravel() if len(cells) else group
    value = np.bincount(cell, points.weight, len(cells))
    order = np.lexsort((np.random.default_rng(seed).random(len(cells)), -value))
    order = order[_place_in_group(owner[order]) < count]
    column, row = _unpack(cells[order])
    boxes = Boxes((column + 0.5) * side, (row + 0.5) * side, np.zeros(len(order)), side)
    return boxes, owner[order]


def _pack(column: Floats | Ints, row: Floats | Ints) -> Ints:
    return column.astype(np.int64) * _ROW + row.astype(np.int64) + _ROW // 2


def _unpack(key: Ints) -> tuple[Ints, Ints]:
    return key // _ROW, key % _ROW - _ROW // 2


def _place_in_group(group: Ints) -> Ints:
    """How many earlier entries share each entry's group."""
    order = np.argsort(group, kind="stable")
    place = np.empty(len(group), int)
    place[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return place


def _candidates(
    points: Points, side: float, count: int, angles: Sequence[float], allowed: Allowed | None
) -> _Candidates:
    assert points.group is not None
    tiles = TILES_PER_BOX * count + 20
    parts = []
    order = np.argsort(points.group, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(points.group[order])) + 1):
        group, own = points.group[rows[0]], _near_the_best(points.take(rows), side, 2 * tiles)
        floor = 0.0
        for angle in angles:
            x, y, value = _slide(own, side, angle, tiles, floor)
            turn = np.full(len(x), angle)
            if allowed:
                kept = allowed(x, y, side / 2 * (np.abs(np.cos(turn)) + np.abs(np.sin(turn))))
                x, y, turn, value = x[kept], y[kept], turn[kept], value[kept]
            parts.append((x, y, turn, value, np.full(len(x), group)))
            if not floor and len(angles) > 1 and len(x):
                # The first angle shows what the last box must beat, which prunes the others.
                first = _Candidates(Boxes(x, y, turn, side), value, np.zeros(len(x), int)).take(
                    np.argsort(x)
                )
                floor = 0.95 * first.value[_greedy(first, np.arange(len(x)), count)[-1]]
    x, y, turn, value, owner = map(np.concatenate, zip(*parts, strict=True))
    return _Candidates(Boxes(x, y, turn, side), value, owner).take(np.argsort(x))


_BLOCK = np.array([[0, 1], [_ROW, _ROW + 1]])  # two tiles by two, from the south-west one


def _tiles(column: Ints, row: Ints) -> tuple[Ints, Ints]:
    """The keys of the tiles that hold points, in order, and each point's place among them."""
    west, south, height = column.min(), row.min(), np.ptp(row) + 1
    if (np.ptp(column) + 1) * height > 20 * len(column):
        return np.unique(_pack(column, row), return_inverse=True)
    # Counting on a small grid is several times quicker than sorting.
    cell = (column - west) * height + (row - south)
    is_occupied = np.bincount(cell) > 0
    across, up = np.divmod(np.flatnonzero(is_occupied), height)
    return _pack(across + west, up + south), (is_occupied.cumsum() - 1)[cell]


def _best_blocks(occupied: Ints, weight: Floats, most: int) -> tuple[Ints, Floats]:
    """The heaviest blocks of four tiles, and their weights. Every upright box lies in a block."""
    corners, corner = np.unique(occupied[:, None] - _BLOCK.ravel(), return_inverse=True)
    total = np.bincount(corner.ravel(), np.repeat(weight, 4))
    best = np.argsort(-total)[:most]
    return corners[best], total[best].astype(float)


def _near_the_best(points: Points, side: float, blocks: int) -> Points:
    """Only the points in the heaviest blocks, so that each angle has fewer to turn."""
    occupied, tile = _tiles(
        *(np.floor(axis / side).astype(np.int64) for axis in (points.x, points.y))
    )
    corners, _ = _best_blocks(occupied, np.bincount(tile, points.weight).astype(float), blocks)
    is_near = _position(np.unique(corners[:, None, None] + _BLOCK), occupied) >= 0
    return points.take(np.flatnonzero(is_near[tile]))


def _position(ordered: Ints, keys: Ints) -> Ints:
    position = np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)
    return np.where(ordered[position] == keys, position, -1)


@cache
def _windows() -> Floats:
    """Row i picks, from two tiles, the cells of the box that starts at cell i."""
    window = 1 - 1e-3 * np.linspace(-1, 1, STEPS) ** 2  # among equals, centre the box
    return np.array([np.pad(window, (i, STEPS - i)) for i in range(STEPS)], np.float32)


def _slide(
    points: Points, side: float, angle: float, tiles: int, floor: float
) -> tuple[Floats, Floats, Floats]:
    """Centres and values of boxes at one angle that beat `floor`, in the most promising tiles.

    Working tile by tile keeps the cost independent of how far the points spread.
    """
    step = side / STEPS
    u, v = rotate(points.x, points.y, -angle)
    column, row = np.floor(u / step).astype(np.int64), np.floor(v / step).astype(np.int64)
    occupied, tile = _tiles(column // STEPS, row // STEPS)
    corners, total = _best_blocks(occupied, np.bincount(tile, points.weight).astype(float), tiles)
    corners = corners[total >= min(floor, total[0])]

    wanted, slot = np.unique(corners[:, None, None] + _BLOCK, return_inverse=True)
    raster = np.zeros((len(wanted) + 1, STEPS, STEPS), np.float32)  # the last tile takes the rest
    cell = (_position(wanted, occupied)[tile] * STEPS + (column & STEPS - 1)) * STEPS + (
        row & STEPS - 1
    )
    np.add.at(raster.reshape(-1), cell, points.weight.astype(np.float32))
    patches = raster[slot.reshape(-1, 2, 2)].transpose(0, 1, 3, 2, 4)
    windows = _windows()
    values = windows @ patches.reshape(-1, 2 * STEPS, 2 * STEPS) @ windows.T

    best = values.reshape(len(values), -1).max(axis=1)
    if not floor and len(best) == tiles:
        floor = 0.99 * np.quantile(best, 0.25)
    corners, values = corners[best > floor], values[best > floor]
    pools = values.reshape(-1, STEPS // POOL, POOL, STEPS // POOL, POOL).transpose(2, 4, 0, 1, 3)
    pools = pools.reshape(POOL * POOL, *pools.shape[2:])
    patch, i, j = np.nonzero(pools.max(axis=0) > floor)
    across, up = np.divmod(pools[:, patch, i, j].argmax(axis=0), POOL)
    i, j = i * POOL + across, j * POOL + up
    tile_column, tile_row = _unpack(corners[patch])
    u, v = (tile_column + 0.5) * side + i * step, (tile_row + 0.5) * side + j * step
    return *rotate(u, v, angle), values[patch, i, j]


def _overlap(boxes: Boxes, first: Ints | int, second: Ints) -> Bools:
    """The separating-axis test for equal squares. Touching is not overlapping."""
    dx, dy = boxes.x[second] - boxes.x[first], boxes.y[second] - boxes.y[first]
    between = boxes.angle[second] - boxes.angle[first]
    reach = boxes.side / 2 * (1 + np.abs(np.cos(between)) + np.abs(np.sin(between))) - 1e-6
    u, v = rotate(dx, dy, -boxes.angle[first])
    s, t = rotate(u, v, -between)
    return np.asarray(np.max(np.abs([u, v, s, t]), axis=0) < reach)


def _greedy(candidates: _Candidates, allowed: Ints, count: int, start: Sequence[int] = ()) -> Ints:
    """Take the boxes in `start`, then again and again the best allowed box that still fits."""
    boxes, group = candidates.boxes, candidates.group
    x, y = boxes.x[allowed], boxes.y[allowed]
    value = candidates.value[allowed].copy()
    diagonal = boxes.side * np.sqrt(2)
    room = np.full(group.max() + 1, count)
    chosen: list[int] = []
    while len(chosen) < len(start) or (len(value) and value[(best := value.argmax())] > 0):
        box = start[len(chosen)] if len(chosen) < len(start) else int(allowed[best])
        chosen.append(box)
        low, high = np.searchsorted(x, boxes.x[box] + np.array([-diagonal, diagonal]))
        near = low + np.flatnonzero(np.abs(y[low:high] - boxes.y[box]) < diagonal)
        near = near[value[near] > 0]
        value[near[_overlap(boxes, box, allowed[near])]] = 0
        room[group[box]] -= 1
        if room[group[box]] == 0:
            value[group[allowed] == group[box]] = 0
    taken = np.array(chosen, int)
    return taken[np.argsort(-candidates.value[taken], kind="stable")]


def _repack(candidates: _Candidates, chosen: Ints, count: int, angles: Sequence[float]) -> Ints:
    """Improve on greedy, whose first box can spoil the room for two good neighbours.

    Boxes at a common angle tile well. Each cluster keeps whichever packing, the present one or
    a single-angle one, is worth more over what the same number of marginal boxes would hold.
    """
    value, boxes = candidates.value, candidates.boxes
    marginal = value[chosen[-1]] if len(chosen) == count else 0.0
    strong = np.flatnonzero(value >= marginal)
    packed = chosen
    for angle in angles[::REPACK]:
        rival = _greedy(candidates, strong[boxes.angle[strong] == angle], count)
        both = np.concatenate([packed, rival])
        tree = cKDTree(np.column_stack([boxes.x[both], boxes.y[both]]))
        pairs = tree.query_pairs(boxes.side * np.sqrt(2), output_type="ndarray")
        pairs = pairs[_overlap(boxes, both[pairs[:, 0]], both[pairs[:, 1]])]
        graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(both), len(both)))
        _, cluster = connected_components(graph, directed=False)
        is_rival = np.arange(len(both)) >= len(packed)
        gain = np.bincount(cluster, (value[both] - marginal) * np.where(is_rival, 1, -1))
        packed = both[is_rival == (gain[cluster] > 0)]
    packed = packed[np.argsort(-value[packed], kind="stable")][:count]
    packed = _greedy(candidates, np.arange(len(value)), count, packed.tolist())
    return packed if value[packed].sum() > value[chosen].sum() else chosen
