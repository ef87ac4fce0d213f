"""A quick way to the nearest cells in a plane, which knows when it cannot be sure.

The cells are laid out in narrow overlapping bands, each in order along the second axis.
A center's shortlist is the few dozen cells around it in its band, and sorting that
takes a fraction of the time of a tree search. The answer is *sure* when every cell left
off the shortlist, and the runner-up on it, is clearly farther than the last one chosen.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from napari_cn.core.arrays import Indices
from napari_cn.core.windows.order import Points, Slabs

MOST_BANDS = 64
ROUNDING = float(np.finfo(np.float32).eps)


class Bands:
    """Bands that extend at least `reach` to both sides of each center, end to end.

    Lengths are kept in units of `reach`.
    """

    def __init__(
        self, points: Points, slabs: Slabs, centers: Indices, reach: float
    ) -> None:
        at = points[centers, 0]
        cells = slabs.between(at.min() - reach, at.max() + reach)
        lowest, rank = cells[0], np.empty(cells[-1] - cells[0] + 1, np.intp)
        cells = cells[np.argsort(points[cells, 1])]
        rank[cells - lowest] = np.arange(len(cells))
        rank = rank[centers - lowest]
        x = (points[cells, 0] - at.min()) / reach
        y = (points[cells, 1] - points[cells[len(cells) // 2], 1]) / reach

        at = x[rank]
        width = max(1, at.max() / MOST_BANDS)
        own = (at / width).astype(np.intp)
        low = width * np.arange(own.max() + 1) - 1
        high = np.minimum(low + width + 2, at.max() + 1)
        members = np.flatnonzero((x >= low[:, None]) & (x <= high[:, None]))
        offsets = np.arange(len(low) + 1) * len(cells)
        ends = np.searchsorted(members, offsets)
        place = np.empty(offsets[-1], np.intp)
        place[members] = np.arange(len(members))
        members -= np.repeat(offsets[:-1], np.diff(ends))

        self._cells = cells.take(members)
        self._x, self._y = (_single(axis).take(members) for axis in (x, y))
        self._place = place.take(offsets[own] + rank)
        self._first, self._stop = ends[own], ends[own + 1]
        self._room = np.minimum(at - low[own], high[own] - at)
        self._error = 4 * ROUNDING * (high[-1] + max(-y[0], y[-1]))

    def nearest(self, rows: slice, places: int) -> tuple[Indices, NDArray[np.bool_]]:
        """Find the nearest cells of some centers, and say for which it is sure."""
        place, first, stop = self._place[rows], self._first[rows], self._stop[rows]
        length = 8 * (places // 2 + 1)
        if length > len(self._cells):
            return np.zeros((len(place), places), np.intp), np.zeros(len(place), bool)
        start = np.minimum(np.maximum(place - length // 2, first), stop - length)
        start = start.clip(min=0)
        squares = _squares(self._x, place, start, length)
        squares += _squares(self._y, place, start, length)

        # Positive floats sort like integers, so their last bits can carry the place.
        bits = (1 << (length - 1).bit_length()) - 1
        keys = squares.view(np.int32)
        keys &= ~bits
        keys |= np.arange(length, dtype=np.int32)
        keys.sort(axis=1)
        found = self._cells.take((keys[:, :places] & bits) + start[:, None])

        y, end = self._y.take(place), start + length
        below = np.where(start > first, y - self._y.take(start), np.inf)
        above = np.where(end < stop, self._y.take(end - 1) - y, np.inf)
        last, runner_up = np.sqrt(squares[:, places - 1]), np.sqrt(squares[:, places])
        room = np.minimum.reduce([below, above, self._room[rows], runner_up])
        clear = last * (1 + 2 * bits * ROUNDING) + self._error < room
        return found, clear & (stop - first >= length)


def _single(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """Convert to single precision, so that squares of differences stay finite."""
    return values.clip(-1e18, 1e18).astype(np.float32)


def _squares(
    axis: NDArray[np.float32], place: Indices, start: Indices, length: int
) -> NDArray[np.float32]:
    gaps = sliding_window_view(axis, length)[start]
    gaps -= axis.take(place)[:, None]
    return np.square(gaps, out=gaps)
