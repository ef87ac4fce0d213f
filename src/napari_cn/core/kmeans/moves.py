"""Random sets of centers: fresh ones, and changes to those of a solution."""

import numpy as np
from numpy.random import Generator

from napari_cn.core.arrays import Integers
from napari_cn.core.kmeans.lloyd import Solutions
from napari_cn.core.kmeans.points import Floats, Points, between, means

_CANDIDATES = 4  # points tried for each new center


def starts(points: Points, k: int, count: int, rng: Generator) -> Floats:
    """`count` sets of centers by greedy k-means++ (Arthur and Vassilvitskii 2007)."""
    first = points.positions[_draw(points.weights[None], count, rng)[0]]
    centers, gaps = [first], points.distances(first)
    for _ in range(k - 1):
        center, gaps = _new_centers(points, gaps, rng)
        centers.append(center)
    return np.stack(centers, axis=1)


def swap(solutions: Solutions, rng: Generator) -> Floats:
    """Move a center that is cheap to lose to where points are badly served."""
    points, centers = solutions.points, means(solutions.totals)
    count, k, _ = centers.shape
    lightness = 1 / np.maximum(solutions.totals[..., -1], 1)
    merging = between(centers, centers) / (lightness[:, None] + lightness[:, :, None])
    merging[:, range(k), range(k)] = np.inf
    dropped = _draw(1 / (merging.min(axis=-1) + 1), 1, rng)[:, 0]
    added, _ = _new_centers(points, points.distances(centers).min(axis=1), rng)
    centers[range(count), dropped] = added
    return centers


def shake(solutions: Solutions, rng: Generator) -> Floats:
    """Pull most centers halfway to one of their own points."""
    points, centers = solutions.points, means(solutions.totals)
    count, k, _ = centers.shape
    drawn = _draw(np.sqrt(points.weights)[None], count * 2 * k, rng).reshape(count, -1)
    each = np.arange(count)[:, None]
    owners = solutions.labels[each, drawn]
    centers[each, owners] = (centers[each, owners] + points.positions[drawn]) // 2
    return centers


def _new_centers(points: Points, gaps: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """A new center for each row of squared distances `gaps`, and the gaps it leaves."""
    drawn = points.positions[_draw(gaps * points.weights, _CANDIDATES, rng)]
    left = np.minimum(points.distances(drawn), gaps[:, None])
    best = np.einsum("scn,n->sc", left, points.weights).argmin(axis=1)
    each = np.arange(len(gaps))
    return drawn[each, best], left[each, best]


def _draw(odds: Floats, size: int, rng: Generator) -> Integers:
    """For each row of `odds`, `size` indices drawn in proportion to it."""
    running = np.cumsum(odds, axis=1, dtype=np.float64)
    marks = rng.random((len(odds), size)) * running[:, -1:]
    return np.array(list(map(np.searchsorted, running, marks)))
