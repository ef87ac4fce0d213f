"""Weighted points on an integer grid, where arithmetic is exact.

Points and centers are whole numbers held as floats, small enough that no dot product
or sum is ever rounded. Matrix products then run at the speed of BLAS, yet give the
same bits in any order of summation, and so on any number of threads.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Integers

if TYPE_CHECKING:
    from scipy.sparse import csc_array

Floats = NDArray[np.floating]

# The longest position. Products with centers 2.5 times as long are still exact, and
# so are sums over billions of points in double precision.
_REACH = {"float32": 1800.0, "float64": 2.0**20}
_SINGLE_FROM = 256  # points; fewer are not worth the coarser grid
_STEPS_PER_SPREAD = 150
_SCORES_PER_BLOCK = 1 << 18  # stays in the processor's cache


@dataclass(frozen=True)
class Points:
    """Grid positions (n, d), each standing for a whole number of observations."""

    positions: Floats
    weights: Floats

    @classmethod
    def snap(cls, values: Floats, weights: Integers) -> Self:
        """Center `values`, overwriting them, on a grid far finer than their spread.

        Single precision is kept where its grid is fine enough. Whole numbers land
        exactly on the grid, so that rounding does not distort a lattice of them.
        """
        mass = weights.astype(np.float64)
        mean = np.einsum("i,ij->j", mass, values) / mass.sum()
        values -= mean
        squares = np.einsum("ij,ij->i", values, values)
        longest = float(np.sqrt(squares.max())) or 1.0
        spread = np.sqrt(np.average(squares, weights=mass))
        too_coarse = spread / longest * _REACH["float32"] < _STEPS_PER_SPREAD
        if too_coarse or len(values) < _SINGLE_FROM:
            values = values.astype(np.float64, copy=False)
        steps = _REACH[values.dtype.name] / longest
        steps = int(steps) or steps
        values *= steps
        values += (mean * steps) % 1
        return cls(np.rint(values, out=values), mass)

    def __len__(self) -> int:
        return len(self.weights)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.positions, other.positions]),
            np.concatenate([self.weights, other.weights]),
        )

    def take(self, rows: Integers) -> Self:
        return type(self)(self.positions.take(rows, axis=0), self.weights[rows])

    def split(self, size: int) -> list[Self]:
        """Views of at most `size` points each."""
        runs = [slice(start, start + size) for start in range(0, len(self), size)]
        return [type(self)(self.positions[rows], self.weights[rows]) for rows in runs]

    @cached_property
    def squares(self) -> Floats:
        """The squared length of each position."""
        return np.einsum("ij,ij->i", self.positions, self.positions)

    def inertia(self, totals: Floats) -> Floats:
        """The sum of squares within the clusters (..., k, d + 1) of these points."""
        return self._sum_of_squares - explained(totals)

    @cached_property
    def _sum_of_squares(self) -> float:
        return float(np.einsum("i,i->", self.weights, self.squares))

    def blocks(self, width: int) -> list[slice]:
        """Runs of points short enough to hold `width` numbers for each in the cache."""
        step = max(_SCORES_PER_BLOCK // width, 256)
        return [slice(start, start + step) for start in range(0, len(self), step)]

    def scores(self, centers: Floats, rows: slice = slice(None)) -> Floats:
        """Squared distances (..., k, n) to centers (..., k, d), less `squares`."""
        flat = centers.reshape(-1, centers.shape[-1]).astype(self.positions.dtype)
        scores = (-2 * flat) @ self.positions[rows].T
        scores += np.einsum("ij,ij->i", flat, flat)[:, None]
        return scores.reshape(*centers.shape[:-1], -1)

    def distances(self, centers: Floats) -> Floats:
        """Squared distances (..., k, n) to centers (..., k, d)."""
        return self.scores(centers) + self.squares

    def nearest(self, centers: Floats) -> Integers:
        """The index (..., n) of each point's nearest center."""
        blocks = self.blocks(centers[..., 0].size)
        labels = [lowest(self.scores(centers, rows)) for rows in blocks]
        return np.concatenate(labels, axis=-1)

    def totals(self, labels: Integers, k: int) -> Floats:
        """Per label, the weighted sum of positions and, last, the weight: (k, d + 1)."""
        totals = np.zeros((k, self.positions.shape[1] + 1))
        for rows in self.blocks(4):
            weights = self.weights[rows]
            members = membership(labels[rows, None], weights[:, None], k)
            totals[:, :-1] += members @ self.positions[rows]
            totals[:, -1] += np.bincount(labels[rows], weights, k)
        return totals

    def pooled(self, totals: Floats) -> Self:
        """One point for each non-empty row of `totals`."""
        totals = totals[totals[:, -1] > 0]
        return type(self)(means(totals).astype(self.positions.dtype), totals[:, -1])


def means(totals: Floats) -> Floats:
    """The grid position nearest to the mean of each of `totals`."""
    return np.rint(totals[..., :-1] / np.maximum(totals[..., -1:], 1))


def explained(totals: Floats) -> Floats:
    """The sum of squares between clusters. Inertia is a constant less this."""
    squares = np.square(totals[..., :-1]).sum(axis=-1)
    each = squares / np.maximum(totals[..., -1], 1)
    return np.sort(each, axis=-1).sum(axis=-1)  # the same however they are numbered


def between(these: Floats, those: Floats) -> Floats:
    """Squared distances (..., m, n) between centers (..., m, d) and (..., n, d)."""
    across = np.square(these).sum(axis=-1)[..., :, None]
    down = np.square(those).sum(axis=-1)[..., None, :]
    return across + down - 2 * these @ those.mT


def lowest(scores: Floats) -> Integers:
    """The index of the lowest of (..., k, n) scores along k; the last among equals.

    Several times faster than `argmin`, which cannot vectorize over so short an axis.
    """
    k = scores.shape[-2]
    indices = np.arange(k, dtype=np.min_scalar_type(k))[:, None]
    is_lowest = scores == scores.min(axis=-2, keepdims=True)
    return (is_lowest.view(np.uint8) * indices).max(axis=-2)


def membership(labels: Integers, weights: Floats, k: int) -> "csc_array":
    """A (k, n) matrix whose column i holds `weights[i]` in the rows `labels[i]`."""
    from scipy.sparse import csc_array

    n, each = labels.shape
    starts = np.arange(0, n * each + 1, each, dtype=np.int32)
    entries = (weights.ravel(), labels.astype(np.int32).ravel(), starts)
    return csc_array(entries, shape=(k, n))
