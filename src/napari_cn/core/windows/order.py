"""The canonical order of cells, and the look-ups that it makes cheap."""

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Indices

Points = NDArray[np.float64]

TIE = 1e-8
"""Distances that differ by less than this fraction are equal."""

STRIP_WIDTH = 8
"""In cell spacings, on a square image."""


def canonical_order(points: Points, types: NDArray[np.integer]) -> Indices:
    """List the cells that have finite coordinates, by position and then by type.

    The image is cut along its first axis into narrow strips of equally many cells, and
    each strip is read along the second axis. Coordinates are only ever compared, so
    neither a shift nor a change of unit alters the order, and outliers do no harm.

    >>> points = np.array([[0, 5], [np.nan, 0], [0, 1], [0, 1]])
    >>> canonical_order(points, np.array([0, 0, 1, 0])).tolist()
    [3, 2, 0]
    """
    finite = np.isfinite(points)
    if not finite.all():
        kept = np.flatnonzero(finite.all(axis=1))
        return kept[canonical_order(points[kept], types[kept])]
    x, y = points[:, 0], points[:, 1]
    strips = _strips(x)
    order = np.argsort(y)
    order = order[np.argsort(strips[order], kind="stable")]

    sorted_y = y[order]
    level = np.flatnonzero(sorted_y[1:] == sorted_y[:-1])
    tied = np.zeros(len(order), bool)
    tied[level] = tied[level + 1] = True
    cells = order[tied]
    keys = (types[cells], *points[cells, 2:].T, x[cells], y[cells], strips[cells])
    order[tied] = cells[np.lexsort(keys)]
    return order


def cut_at_strips(points: Points, centers: Indices, least: int) -> list[Indices]:
    """Cut sorted centers where strips end, into parts that span about `least` cells."""
    y = points[centers, 1]
    starts = np.flatnonzero(y[1:] < y[:-1]) + 1
    part, first = np.unique(centers[starts] // least, return_index=True)
    return np.split(centers, starts[first[part > 0]])


def _strips(x: NDArray[np.float64]) -> NDArray[np.uint16]:
    size = STRIP_WIDTH * int(np.sqrt(len(x)) + 1)
    return np.searchsorted(np.sort(x)[size::size], x, side="right").astype(np.uint16)


def first_twins(points: Points) -> NDArray[np.bool_]:
    """Mark the first cell at each position. In canonical order its twins follow it."""
    first = np.zeros(len(points), bool)
    first[:1] = True
    for axis in points.T:
        first[1:] |= axis[1:] != axis[:-1]
    return first


def thin_twins(points: Points, most: int) -> Indices:
    """List the first `most` cells at each position. A pile would stall a tree."""
    cells = np.arange(len(points))
    first = first_twins(points)
    if first.all():
        return cells
    return cells[cells - np.maximum.accumulate(cells * first) < most]


class Slabs:
    """Finds the cells in a range of the first axis without reading all of them."""

    def __init__(self, points: Points) -> None:
        self._x = points[:, 0]
        self._highest_so_far = np.maximum.accumulate(self._x)
        self._lowest_to_come = np.minimum.accumulate(self._x[::-1])[::-1].copy()

    def between(self, low: float, high: float) -> Indices:
        start = np.searchsorted(self._highest_so_far, low)
        stop = np.searchsorted(self._lowest_to_come, high, side="right")
        x = self._x[start:stop]
        return start + np.flatnonzero((x >= low) & (x <= high))
