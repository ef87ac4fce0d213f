"""What windows hold. `counts` is (windows, types), all zero for an empty window."""

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.kmeans.points import membership

_VALUES_PER_BLOCK = 1 << 17  # stays in the processor's cache


def row_blocks(counts: NDArray[np.number]) -> list[slice]:
    """Runs of rows short enough to convert to floats at no cost in memory."""
    step = max(_VALUES_PER_BLOCK // max(counts.shape[1], 1), 1)
    return [slice(start, start + step) for start in range(0, len(counts), step)]


def fractions(counts: NDArray[np.number]) -> NDArray[np.float64]:
    """Each type's share of its window; empty windows stay zero.

    >>> fractions(np.array([[1, 3], [0, 0]])).tolist()
    [[0.25, 0.75], [0.0, 0.0]]
    """
    values = counts.astype(np.float64)
    values /= _divisors(values)[..., None]
    return values


def diversity(counts: NDArray[np.number]) -> NDArray[np.float64]:
    """Shannon entropy of counts or fractions, scaled to [0, 1]; NaN where empty.

    >>> diversity(np.array([[2, 2], [5, 0], [0, 0]])).tolist()
    [1.0, 0.0, nan]
    """
    entropy = np.empty(len(counts))
    for rows in row_blocks(counts):
        block = counts[rows]
        totals = np.einsum("ij->i", block, dtype=np.float64)
        spread = _x_log_x(totals) - np.einsum("ij->i", _x_log_x(block))
        entropy[rows] = spread / np.where(totals > 0, totals, np.nan)
    entropy /= np.log(max(counts.shape[1], 2))
    return entropy.clip(0, 1, out=entropy)


def sum_fractions(
    counts: NDArray[np.integer],
    labels: NDArray[np.integer],
    n_cns: int,
    weights: NDArray[np.integer] | NDArray[np.float64] | None = None,
) -> NDArray[np.float64]:
    """Add up the fractions of each CN's windows, skipping the label -1.

    `weights` says how many windows each row stands for.

    >>> sum_fractions(np.array([[1, 3], [2, 0], [0, 1]]), np.array([1, 1, -1]), 2).tolist()
    [[0.0, 0.0], [1.25, 0.75]]
    """
    sums = np.zeros((n_cns + 1, counts.shape[1]))
    for rows in row_blocks(counts):
        values = counts[rows].astype(np.float64)
        shares = (1 if weights is None else weights[rows]) / _divisors(values)
        slots = labels[rows, None].astype(np.int32) + 1
        sums += membership(slots, shares[:, None], n_cns + 1) @ values
    return sums[1:]


def _divisors(values: NDArray[np.float64]) -> NDArray[np.float64]:
    totals = np.einsum("...j->...", values)
    return np.where(totals > 0, totals, 1)


def _x_log_x(values: NDArray[np.number]) -> NDArray[np.float64]:
    if values.dtype.kind == "f" or values.max() > values.size:
        return values * np.log(np.where(values > 0, values, 1), dtype=np.float64)
    possible = np.arange(int(values.max()) + 1.0)
    return _x_log_x(possible).take(values.astype(np.intp))
