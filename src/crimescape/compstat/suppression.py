"""Hide small counts in a table with totals, so that the totals cannot give them back."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from crimescape.arrays import Bools, Ints

SMALLEST_SHOWN = 5


def hidden_cells(table: Ints) -> Bools:
    """Which cells to hide, where the last row and the last column are totals.

    Adding and taking one in turn around a loop of cells leaves every total right. Each small count
    is put on such a loop of hidden cells, so a second table fits all that is shown (Cox 1980). The
    loop keeps small counts small and the others not, so it holds even if a reader can tell which
    were hidden for being small.
    """
    height, width = table.shape
    hidden = table < SMALLEST_SHOWN
    can_rise, can_fall = table != SMALLEST_SHOWN - 1, (table != 0) & (table != SMALLEST_SHOWN)
    # A total moves with its cells, so its steps point the other way.
    is_margin = (np.arange(height) == height - 1)[:, None] != (np.arange(width) == width - 1)
    forward, back = np.where(is_margin, can_fall, can_rise), np.where(is_margin, can_rise, can_fall)
    safe = (table == 0) | ~hidden
    for row, column in np.argwhere(~safe):
        if safe[row, column]:
            continue
        cost = np.where(hidden, 1e-3, np.log(table.clip(min=0) + 2) * (1 + 3 * is_margin))
        cost[row, column] = 0  # no way through the cell itself
        steps = np.block(
            [
                [np.zeros((height, height)), cost * forward],
                [(cost * back).T, np.zeros((width, width))],
            ]
        )
        ends = [(height + column, row)] * int(forward[row, column])
        ends += [(row, height + column)] * int(back[row, column])
        length, before = dijkstra(
            csr_array(steps), indices=[a for a, _ in ends], return_predecessors=True
        )
        best = int(np.argmin([length[n, node] for n, (_, node) in enumerate(ends)]))
        node = ends[best][1]
        if np.isinf(length[best, node]):
            return np.ones(table.shape, bool)
        while (previous := before[best, node]) >= 0:
            cell = min(node, previous), max(node, previous) - height
            hidden[cell] = safe[cell] = True
            node = previous
    return hidden
