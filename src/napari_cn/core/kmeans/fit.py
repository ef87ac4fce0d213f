"""From weighted rows to labels."""

import numpy as np
from threadpoolctl import threadpool_limits

from napari_cn.core.arrays import Integers
from napari_cn.core.kmeans.points import Floats, Points, means
from napari_cn.core.kmeans.search import Search
from napari_cn.threads import ONE, Threads


def kmeans(
    values: Floats,
    weights: Integers,
    k: int,
    *,
    thorough: bool = True,
    seed: int = 0,
    threads: Threads = ONE,
) -> Integers:
    """Label the rows of `values`, which is overwritten, with k clusters.

    `weights` are positive whole numbers. No cluster is empty if there are k distinct
    rows. The labels do not depend on the number of threads, ours or those of BLAS.

    >>> labels = kmeans(np.array([[0.0], [1], [10], [11]]), np.ones(4, int), 2)
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """
    if k == 1:
        return np.zeros(len(values), np.uint8)
    points = Points.snap(values, weights)
    search, rng = Search(points, k, threads), np.random.default_rng(seed)
    with threadpool_limits(1, "blas"):  # the products are too small to gain from more
        totals = search.thorough(rng) if thorough else search.quick(rng)
        return _label(points, means(totals))


def _label(points: Points, centers: Floats) -> Integers:
    """The nearest centers, once any without points has moved to the worst-served one."""
    labels = points.nearest(centers)
    for _ in centers:
        used = np.bincount(labels, minlength=len(centers)) > 0
        if used.all():
            break
        gaps = points.distances(centers[used]).min(axis=0)
        centers[used.argmin()] = points.positions[gaps.argmax()]
        labels = points.nearest(centers)
    return labels
