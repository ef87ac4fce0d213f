"""Fewer, heavier points that stand in for many. No weight is ever lost."""

from math import isqrt

import numpy as np
from numpy.random import Generator

from napari_cn.core.arrays import Integers
from napari_cn.core.kmeans.points import Floats, Points, lowest
from napari_cn.threads import Threads

_POINTS_PER_TASK = 50_000


def summarize(points: Points, size: int, rng: Generator, threads: Threads) -> Points:
    """Pool each point with the nearest of about `size` of them, chosen at random.

    The nearest is looked for within one of a few regions, not among all.
    """
    if len(points) <= size:
        return points
    hubs = points.positions[_choose(points.weights, isqrt(size), rng)]
    parts = points.split(_POINTS_PER_TASK)
    regions = np.concatenate(threads.map(lambda part: part.nearest(hubs), parts))
    chosen = np.zeros(len(points), bool)
    chosen[_choose(points.weights * np.sqrt(points.squares), size, rng)] = True

    def pool(region: int) -> Floats:
        rows = order[ends[region] : ends[region + 1]]
        inside = points.take(rows)
        seeds = np.vstack([hubs[region], inside.positions[chosen[rows]]])
        return inside.totals(inside.nearest(seeds), len(seeds))

    order = np.argsort(regions, kind="stable")
    ends = np.searchsorted(regions[order], np.arange(len(hubs) + 1))
    occupied = np.flatnonzero(np.diff(ends)).tolist()
    return points.pooled(np.concatenate(threads.map(pool, occupied)))


def border(points: Points, centers: Floats, size: int) -> Points:
    """Keep the `size` points likeliest to change cluster; pool the rest by cluster.

    Near `centers` this behaves just as all the points do.
    """
    if len(points) <= size:
        return points
    labels, margins = _margins(points, centers)
    margins /= np.sqrt(points.weights)  # a heavy point matters from further away
    rows = _smallest(margins, size)
    kept, k = points.take(rows), len(centers)
    rest = points.totals(labels, k) - kept.totals(labels[rows], k)
    return kept + points.pooled(_on_grid(rest))


def _on_grid(totals: Floats) -> Floats:
    """Split each of `totals` among the grid positions around its mean.

    Rounding so heavy a mean would change the inertia by more than close optima differ.
    """
    totals = totals[totals[:, -1] > 0]
    floors, remainders = np.divmod(totals, totals[:, -1:])
    levels = np.sort(remainders, axis=1)
    weights = np.diff(levels, axis=1, append=totals[:, -1:])
    corners = floors[:, None] + (remainders[:, None] > levels[..., None])
    return (corners * weights[..., None]).reshape(-1, totals.shape[1])


def _margins(points: Points, centers: Floats) -> tuple[Integers, Floats]:
    """Each point's nearest center, and how much further the second nearest is."""
    labels = np.empty(len(points), np.min_scalar_type(len(centers)))
    margins = np.empty(len(points), np.float32)
    for rows in points.blocks(len(centers)):
        scores = points.scores(centers, rows)
        labels[rows] = nearest = lowest(scores)
        best, n = scores.min(axis=0), len(nearest)
        scores.put(nearest * np.intp(n) + np.arange(n), np.inf)
        margins[rows] = scores.min(axis=0) - best
    return labels, margins


def _choose(odds: Floats, size: int, rng: Generator) -> Integers:
    """`size` distinct indices, each the likelier the higher its odds."""
    return _smallest(rng.standard_exponential(len(odds)) / (odds + 1), size)


def _smallest(values: Floats, size: int) -> Integers:
    """The indices of the `size` smallest values, and of any equal to them."""
    return np.flatnonzero(values <= np.partition(values, size - 1)[size - 1])
