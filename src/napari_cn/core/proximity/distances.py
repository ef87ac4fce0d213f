"""The distance from each cell to the nearest other cell of a type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from napari_cn.core.arrays import Floats, Indices
from napari_cn.core.windows.order import TIE, Points, thin_twins
from napari_cn.threads import Threads

FEW_TARGETS = 100
"""Up to this many, measuring to them all is quicker than a tree."""
VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class DistanceSummary:
    """Arrays of shape (from, to), which are NaN where no distance exists."""

    mean: Floats
    median: Floats
    within: Floats
    """For each threshold, the fraction of cells at that distance or less."""


def shortest_distances(points: Points, targets: Indices) -> Floats:
    """Measure from each cell to its nearest target, itself excepted; NaN if none.

    `points` are in canonical order and `targets` are sorted indices into them.

    >>> points = np.array([[0.0, 0], [0, 1], [0, 3]])
    >>> shortest_distances(points, np.array([0])).tolist()
    [nan, 1.0, 3.0]
    """
    if not len(targets):
        return np.full(len(points), np.nan)
    own = points.take(targets, axis=0)
    if len(targets) <= FEW_TARGETS:
        distances = _to_all(points, own)
        between = cdist(own, own)
        np.fill_diagonal(between, np.inf)
        distances[targets] = between.min(axis=1) if len(targets) > 1 else np.nan
    else:
        tree = KDTree(own[thin_twins(own, 2)], leafsize=16, balanced_tree=False)
        distances = tree.query(points)[0]
        distances[targets] = tree.query(own, [2])[0][:, 0]
    return distances


def summarize_distances(
    points: Points,
    types: NDArray[np.integer],
    n_types: int,
    thresholds: Sequence[float],
    threads: Threads,
) -> DistanceSummary:
    """Summarize the shortest distances from every type to every type.

    `points` are in canonical order, and `types` run from 0 to `n_types` - 1.
    """
    by_type = np.argsort(types, kind="stable")
    ends = np.cumsum(np.bincount(types, minlength=n_types))
    cells = np.split(by_type, ends[:-1])
    limits = np.multiply(thresholds, 1 + TIE)
    table = np.full((2 + len(limits), n_types, n_types), np.nan)
    present = [kind for kind in range(n_types) if len(cells[kind])]

    def fill(targets: Sequence[int]) -> None:
        rows = np.empty((len(targets), len(points)))
        for row, target in zip(rows, targets, strict=True):
            threads.check()
            row[:] = shortest_distances(points, cells[target])
        for kind in present:
            table[:, kind, targets] = _describe(rows.take(cells[kind], axis=1), limits)

    size = max(1, min(VALUES_AT_ONCE // max(len(points), 1), n_types // threads.count))
    threads.map(fill, [present[i : i + size] for i in range(0, len(present), size)])
    table[2:, np.isnan(table[0])] = np.nan
    return DistanceSummary(table[0], table[1], table[2:])


def random_distance(density: Floats) -> Floats:
    """The mean distance to the nearest of targets strewn at random over a plane.

    >>> random_distance(np.array([0.01, 0])).tolist()
    [5.0, nan]
    """
    return 0.5 / np.sqrt(np.where(density > 0, density, np.nan))


def _to_all(points: Points, targets: Points) -> Floats:
    size = 100_000 // len(targets)
    parts = (points[start : start + size] for start in range(0, len(points), size))
    squares = [cdist(targets, part, "sqeuclidean").min(axis=0) for part in parts]
    return np.sqrt(np.concatenate(squares))


def _describe(rows: Floats, limits: Floats) -> Floats:
    """The mean, the median and the fraction within each limit, of each row."""
    rows.sort(axis=1)
    n = rows.shape[1]
    median = (rows[:, (n - 1) // 2] + rows[:, n // 2]) / 2
    within = (rows <= limits[:, None, None]).sum(axis=2) / n
    return np.array([rows.sum(axis=1) / n, median, *within])
