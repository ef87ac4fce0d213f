"""Fit the center of each CN, and give windows to the nearest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Integers
from napari_cn.core.kmeans import kmeans
from napari_cn.core.kmeans.points import Floats, lowest
from napari_cn.core.neighborhoods.composition import (
    fractions,
    row_blocks,
    sum_fractions,
)
from napari_cn.core.neighborhoods.distinct import distinct_windows, thinned
from napari_cn.errors import InputError
from napari_cn.threads import ONE, Threads

# Whole costs up to this keep sums exact for windows of up to two million cells.
_HIGHEST_COST = 2.0**32
# More distinct windows than this would cost memory and not change the optimum found.
_MOST_SEARCHED = 1 << 20


@dataclass(frozen=True, eq=False)
class Centers:
    """The centers (CNs, types) of a fit, in the space `(fractions - mean) / scale`."""

    centers: NDArray[np.float64]
    mean: NDArray[np.float64]
    scale: NDArray[np.float64]

    def assign(self, counts: Integers) -> NDArray[np.int16]:
        """The index of each window's nearest center, or -1 for an empty window.

        The arithmetic is exact, so a label depends on the window's composition alone.
        A tie goes to the same center however the centers are numbered.
        """
        order = np.lexsort(self.centers.T).astype(np.int16)
        costs = self._costs()[order]
        labels = np.empty(len(counts), np.int16)
        for rows in row_blocks(counts):
            scores = costs @ counts[rows].astype(np.float64).T
            labels[rows] = np.where(scores[0] > 0, order[lowest(scores)], -1)
        return labels

    def _costs(self) -> NDArray[np.float64]:
        """Positive whole numbers (CNs, types): the nearest center costs a window least.

        Fractions add up to 1, so the part of the squared distance that differs between
        centers is linear in them, and the window's size is a common factor.
        """
        slopes = self.centers / self.scale
        constant = (self.centers**2 + 2 * slopes * self.mean).sum(axis=1, keepdims=True)
        costs = constant - 2 * slopes
        costs -= costs.min(axis=0)
        return np.rint(costs * (_HIGHEST_COST / (costs.max() or 1))) + 1


def fit_centers(
    counts: Integers,
    n_cns: int,
    *,
    standardize: bool,
    multi_seed: bool,
    seed: int,
    threads: Threads = ONE,
) -> Centers:
    """Cluster the compositions of the non-empty windows by k-means.

    The result does not depend on the order of the rows or on `threads`.
    """
    windows, weights = distinct_windows(counts)
    if (possible := _compositions(windows, n_cns)) < n_cns:
        raise _too_many(n_cns, possible)
    mean, scale = np.zeros(counts.shape[1]), np.ones(counts.shape[1])
    if standardize:
        mean, scale = _mean_and_deviation(windows, weights)

    def centers_of(rows: Integers, labels: Integers, mass: Integers) -> Centers:
        sizes = np.bincount(labels, mass, n_cns)
        if not sizes.all():  # compositions that differ by less than the fit resolves
            raise _too_many(n_cns, int(np.count_nonzero(sizes)))
        centers = sum_fractions(rows, labels, n_cns, mass) / sizes[:, None]
        return Centers((centers - mean) / scale, mean, scale)

    searched, mass = thinned(windows, weights, _MOST_SEARCHED)
    labels = kmeans(
        _coordinates(searched, scale),
        mass,
        n_cns,
        thorough=multi_seed,
        seed=seed,
        threads=threads,
    )
    found = centers_of(searched, labels, mass)
    if len(searched) == len(windows):
        return found
    threads.check()
    return centers_of(windows, found.assign(windows), weights)


def _coordinates(windows: Integers, scale: NDArray[np.float64]) -> Floats:
    """The fractions over `scale`, times the usual window size to make most whole."""
    usual = np.bincount(windows[:1000].sum(axis=1, dtype=np.intp)).argmax()
    values = np.empty(windows.shape, np.float32 if (scale == 1).all() else np.float64)
    for rows in row_blocks(windows):
        np.multiply(fractions(windows[rows]), usual / scale, out=values[rows])
    return values


def possible_cns(counts: Integers, most: int) -> int:
    """The number of distinct compositions, up to `most`. 1:1 and 2:2 are the same."""
    return _compositions(distinct_windows(counts)[0], most)


def require_cns(counts: Integers, n_cns: int) -> None:
    """Refuse more CNs than the windows have compositions."""
    if (possible := possible_cns(counts, n_cns)) < n_cns:
        raise _too_many(n_cns, possible)


def _compositions(windows: Integers, most: int) -> int:
    seen: set[bytes] = set()
    for window in windows:
        seen.add(fractions(window).tobytes())
        if len(seen) == most:
            break
    return len(seen)


def _too_many(n_cns: int, possible: int) -> InputError:
    if not possible:
        return InputError(
            "Every window is empty, so there is nothing to cluster. "
            "Use a larger window or tick more cell types."
        )
    return InputError(
        f"{n_cns} CNs were asked for, but at most {possible} can be found: that is the "
        "number of distinct window compositions. Ask for fewer CNs, use a larger "
        "window or tick more cell types."
    )


def _mean_and_deviation(
    windows: Integers, weights: Integers
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Of each type's fraction. A constant type gets deviation 1, and so z-score 0."""
    origin = fractions(windows[0])  # measured from here, a constant type is exactly 0
    first, second = np.zeros((2, windows.shape[1]))
    for rows in row_blocks(windows):
        offsets = fractions(windows[rows]) - origin
        first += np.einsum("i,ij->j", weights[rows], offsets)
        second += np.einsum("i,ij->j", weights[rows], offsets**2)
    shift = first / weights.sum()
    variance = second / weights.sum() - shift**2
    return origin + shift, np.sqrt(np.where(variance > 0, variance, 1))
