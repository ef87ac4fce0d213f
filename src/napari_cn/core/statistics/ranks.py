"""Ranks, and the exact distributions of their sums when groups do not differ."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Floats


def midranks(values: Floats) -> Floats:
    """Ranks from 1, where tied values share their mean rank.

    >>> midranks(np.array([5.0, 1.0, 5.0])).tolist()
    [2.5, 1.0, 2.5]
    """
    ordered = np.sort(values)
    below, through = (np.searchsorted(ordered, values, s) for s in ("left", "right"))
    return (below + through + 1) / 2


@lru_cache(maxsize=64)
def u_distribution(n_a: int, n_b: int) -> Floats:
    """The chance of each Mann–Whitney U from 0 to n_a × n_b, without ties.

    >>> (6 * u_distribution(2, 2)).tolist()
    [1.0, 1.0, 2.0, 1.0, 1.0]
    """
    few, many = sorted((n_a, n_b))
    # The coefficients of a Gaussian binomial, in Python's unbounded integers.
    ways = np.zeros(few * many + 1, object)
    ways[0] = 1
    for i in range(1, few + 1):
        ways[many + i :] = ways[many + i :] - ways[: -(many + i)]
        for start in range(i):
            ways[start::i] = np.cumsum(ways[start::i])
    return (ways / math.comb(few + many, few)).astype(np.float64)


def coin_sums(steps: NDArray[np.integer]) -> Floats:
    """The chance of each total, when a fair coin decides whether each step counts.

    >>> coin_sums(np.array([1, 2])).tolist()
    [0.25, 0.25, 0.25, 0.25]
    """
    chances = np.zeros(steps.sum() + 1)
    chances[0] = 1
    for step in steps:
        chances[step:] += chances[: len(chances) - step]
    return chances / chances.sum()


def subset_sums(values: NDArray[np.integer], size: int) -> Floats:
    """The chance of each total of `size` values drawn without replacement.

    >>> (3 * subset_sums(np.array([1, 2, 2]), 2)).tolist()
    [0.0, 0.0, 0.0, 2.0, 1.0, 0.0]
    """
    ways = np.zeros((size + 1, values.sum() + 1))
    ways[0, 0] = 1
    for value in values:
        ways[1:, value:] += ways[:-1, : ways.shape[1] - value]
    return ways[size] / ways[size].sum()


def exact_p(chances: Floats, observed: int) -> float:
    """Twice the smaller tail of a distribution over 0, 1, 2, …"""
    tail = min(chances[: observed + 1].sum(), chances[observed:].sum())
    return min(1.0, 2 * float(tail))


def normal_p(distance: float, variance: float) -> float:
    """The two-sided p of lying `distance` from the mean; never 0."""
    if distance <= 0 or variance <= 0:
        return 1.0
    return max(math.erfc(distance / math.sqrt(2 * variance)), np.finfo(float).tiny)
