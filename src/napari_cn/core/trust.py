"""Measures of how far two sets of CNs agree, and of what a design can tell apart."""

import numpy as np

from napari_cn.core.arrays import Floats, Integers
from napari_cn.core.neighborhoods.composition import (
    fractions,
    row_blocks,
    sum_fractions,
)

LEAST_OVERLAP = 0.5
"""CNs that share less of their composition than this are different things."""


def crossing(these: Integers, those: Integers, weights: Floats, k: int) -> Floats:
    """The weight (k, k) of the windows with each pair of labels from 0.

    >>> crossing(np.array([0, 0, 1]), np.array([1, 1, 0]), np.ones(3), 2).tolist()
    [[0.0, 2.0], [1.0, 0.0]]
    """
    pairs = these.astype(np.intp) * k + those
    return np.bincount(pairs, weights, k * k).astype(np.float64).reshape(k, k)


def recovery(crossed: Floats, classes: Integers | None = None) -> Floats:
    """For each row's cluster, its Jaccard index with the column most like it.

    With `classes`, numbered from 0 for each row, it is that of each class with the
    columns most like its members. An empty cluster gives NaN.

    >>> recovery(np.array([[0.0, 8], [2, 2]])).tolist()
    [0.8, 0.5]
    """
    rows, columns = crossed.sum(axis=1), crossed.sum(axis=0)
    unions = rows[:, None] + columns - crossed
    best = (crossed / np.where(unions > 0, unions, 1)).argmax(axis=1)
    classes = np.arange(len(rows)) if classes is None else classes
    found = np.full(classes.max() + 1, np.nan)
    for each in np.unique(classes[rows > 0]):
        members = (classes == each) & (rows > 0)
        matches = np.unique(best[members])
        shared = crossed[members][:, matches].sum()
        found[each] = shared / (rows[members].sum() + columns[matches].sum() - shared)
    return found


def adjusted_rand(crossed: Floats) -> float:
    """1 for equal partitions, about 0 for unrelated ones (Hubert and Arabie 1985)."""

    def pairs(sizes: Floats) -> float:
        return float(np.sum(sizes * (sizes - 1)) / 2)

    rows, columns = pairs(crossed.sum(axis=1)), pairs(crossed.sum(axis=0))
    expected = rows * columns / (pairs(crossed.sum()) or 1)
    room = (rows + columns) / 2 - expected
    return (pairs(crossed) - expected) / room if room > 0 else 1.0


def overlap(these: Floats, those: Floats) -> Floats:
    """The share of their composition that two sets of mean fractions have in common.

    >>> overlap(np.array([0.5, 0.5, 0]), np.array([0.25, 0.25, 0.5])).item()
    0.5
    """
    return np.minimum(these, those).sum(axis=-1)


def counterparts(means: Floats, others: Floats, scale: Floats) -> Integers:
    """For each of the compositions `others`, the nearest of `means`, or -1 if unlike it.

    Several may share one, so that a CN which has split is followed in all its parts.
    Rows of NaN, which are CNs without cells, match nothing.
    """
    gaps = np.square((others[:, None] - means) / scale).sum(axis=2)
    nearest = np.nan_to_num(gaps, nan=np.inf).argmin(axis=1)
    return np.where(overlap(others, means[nearest]) >= LEAST_OVERLAP, nearest, -1)


def separability(in_first: Floats, in_second: Floats) -> float:
    """How much of the information on two groups lies within batches, from 0 to 1.

    The arguments are each group's samples per batch. It is 1 when every batch has the
    same mix, and 0 when no batch has both.

    >>> separability(np.array([4, 4]), np.array([2, 2]))
    1.0
    >>> separability(np.array([4, 0]), np.array([0, 4]))
    0.0
    """
    within = in_first * in_second / np.maximum(in_first + in_second, 1)
    first, second = in_first.sum(), in_second.sum()
    return round(float(within.sum() * (first + second) / (first * second)), 12)


def explained_variance(
    counts: Integers, labels: Integers, weights: Floats, scale: Floats
) -> float:
    """The share of the variance in `fractions / scale` that lies between the labels.

    >>> explained_variance(np.eye(2, dtype=int), np.arange(2), np.ones(2), np.ones(2))
    1.0
    """
    sizes = np.bincount(labels, weights)
    sums = sum_fractions(counts, labels, len(sizes), weights) / scale
    squares = sum(
        np.einsum("i,ij->", weights[rows], np.square(fractions(counts[rows]) / scale))
        for rows in row_blocks(counts)
    )
    of_mean = np.square(sums.sum(axis=0)).sum() / sizes.sum()
    between = (np.square(sums).sum(axis=1)[sizes > 0] / sizes[sizes > 0]).sum()
    return float((between - of_mean) / (squares - of_mean))
