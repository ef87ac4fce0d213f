"""Predicting a process at every cell from its nearest anchors."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from napari_cn.core.arrays import Floats, Indices
from napari_cn.core.networks.systems import matern, solve
from napari_cn.threads import ONE, Threads

_BATCH = 512


def krige(
    anchors: Floats,
    values: Floats,
    targets: Floats,
    ratio: float,
    neighbors: int,
    own: Indices | None = None,
    threads: Threads = ONE,
) -> Floats:
    """(targets, variables) predictions from (anchors, variables) values of mean zero.

    Coordinates are in ranges, and `ratio` is nugget / variance. `own` gives the anchor
    that each target is, or -1: an anchor is predicted without itself, since a process
    with no nugget would only return its value.
    """
    tree = KDTree(anchors)
    predictions = np.empty((len(targets), values.shape[1]))

    def predict(rows: Indices) -> None:
        skip = None if own is None or own[rows[0]] < 0 else own[rows]
        distances, near = _nearest(tree, targets[rows], neighbors, skip)
        # Targets that lie together share anchors, whose correlations are found once.
        used = np.zeros(len(anchors), bool)
        used[near] = True
        among = matern(cdist(anchors[used], anchors[used]))
        local = (np.cumsum(used) - 1)[near]
        starts = local * len(among)
        (weights,) = solve(
            lambda j: among.take(starts[j] + local[j + 1 :]),
            1 + ratio,
            matern(distances)[None],
        )
        predictions[rows] = np.einsum("kt,ktv->tv", weights, values[near])

    order = KDTree(targets, leafsize=64).indices
    kinds = [order] if own is None else [order[own[order] < 0], order[own[order] >= 0]]
    parts = [
        rows[start : start + _BATCH]
        for rows in kinds
        for start in range(0, len(rows), _BATCH)
    ]
    threads.map(predict, parts)
    return predictions


def _nearest(
    tree: KDTree, targets: Floats, k: int, skip: Indices | None
) -> tuple[Floats, Indices]:
    """The (k, targets) distances and indices of the nearest anchors but `skip`."""
    k = min(k + (skip is not None), tree.n)
    distances, near = (a.reshape(-1, k) for a in tree.query(targets, k))
    if skip is not None:
        kept = near != skip[:, None]
        kept[kept.all(axis=1), -1] = False  # among twins it may not have been found
        distances, near = (a[kept].reshape(-1, k - 1) for a in (distances, near))
    return distances.T.copy(), near.T.copy()
