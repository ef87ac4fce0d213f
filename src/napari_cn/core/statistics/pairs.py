"""Two-sided rank tests between two groups: independent, paired or partly paired."""

import math
from typing import NamedTuple

import numpy as np

from napari_cn.core.arrays import Floats
from napari_cn.core.statistics.corrections import ALPHA
from napari_cn.core.statistics.ranks import (
    coin_sums,
    exact_p,
    midranks,
    normal_p,
    subset_sums,
    u_distribution,
)

MANN_WHITNEY, SIGNED_RANK, PERMUTATION = "Mann-Whitney", "signed-rank", "permutation"

# Up to these sizes p is exact, as in scipy.stats.
_EXACT_GROUP, _EXACT_PAIRS, _EXACT_TIED_PAIRS = 8, 50, 13
_EXACT_MIXED = 60
_Z = 1.959963984540054  # the normal quantile that leaves ALPHA / 2


class Difference(NamedTuple):
    """How a differs from b. Positive means that a is higher; NaN, that it is unknown."""

    effect: float = math.nan
    """The rank-biserial correlation, from -1 to 1."""
    shift: float = math.nan
    """The Hodges–Lehmann estimate of a - b."""
    shift_low: float = math.nan
    shift_high: float = math.nan
    """Its 95% interval, which very small groups do not have."""
    p: float = math.nan
    test: str = ""


def compare(a: Floats, b: Floats) -> Difference:
    """The test that suits two values per subject, NaN where a subject lacks one.

    >>> nan = np.nan
    >>> compare(np.array([1, 2, nan, nan]), np.array([nan, nan, 3, 4])).test
    'Mann-Whitney'
    >>> compare(np.array([1.0, 2]), np.array([3.0, 5])).test
    'signed-rank'
    """
    in_a, in_b = ~np.isnan(a), ~np.isnan(b)
    both = in_a & in_b
    if not both.any() or min(in_a.sum(), in_b.sum()) < 2:
        return mann_whitney(a[in_a], b[in_b])
    if (in_a == in_b).all():
        return signed_rank(a[both], b[both])
    return partly_paired(a[both], b[both], a[in_a & ~both], b[in_b & ~both])


def mann_whitney(a: Floats, b: Floats) -> Difference:
    """The test of independent groups. With under two values in one, there is no p.

    >>> round(mann_whitney(np.arange(1.0, 5), np.arange(5.0, 9)).p, 6)
    0.028571
    """
    n_a, n_b = len(a), len(b)
    if not n_a or not n_b:
        return Difference()
    ranks, pairs = midranks(np.concatenate([a, b])), n_a * n_b
    u = ranks[:n_a].sum() - n_a * (n_a + 1) / 2
    variance = _subset_variance(ranks, n_a)
    chances = u_distribution(n_a, n_b) if min(n_a, n_b) <= _EXACT_GROUP else None
    if chances is not None and _distinct(ranks):
        p = exact_p(chances, int(u))
    else:
        p = normal_p(abs(u - pairs / 2) - 0.5, variance)
    outside = _outside(chances, pairs, pairs * (n_a + n_b + 1) / 12)
    shift, low, high = _middle(np.subtract.outer(a, b).ravel(), outside)
    if min(n_a, n_b) < 2:
        return Difference(2 * u / pairs - 1, shift)
    return Difference(2 * u / pairs - 1, shift, low, high, p, MANN_WHITNEY)


def signed_rank(a: Floats, b: Floats) -> Difference:
    """Wilcoxon's test of pairs. Pairs that do not differ are left out of p.

    >>> signed_rank(np.arange(6.0) * 2 + 1, np.arange(6.0)).p
    0.03125
    """
    differences, n = a - b, len(a)
    moved = differences[differences != 0]
    ranks = midranks(np.abs(moved))
    up, total = ranks[moved > 0].sum(), ranks.sum()
    plain = len(moved) == n and _distinct(ranks)
    if n <= (_EXACT_PAIRS if plain else _EXACT_TIED_PAIRS):
        p = exact_p(coin_sums(_doubled(ranks)), int(2 * up))
    else:
        p = normal_p(abs(up - total / 2), (ranks**2).sum() / 4)
    chances = coin_sums(np.arange(1, n + 1)) if n <= _EXACT_PAIRS else None
    outside = _outside(chances, n * (n + 1) // 2, n * (n + 1) * (2 * n + 1) / 24)
    walsh = np.add.outer(differences, differences)[np.triu_indices(n)] / 2
    effect = 2 * up / total - 1 if total else 0.0
    return Difference(effect, *_middle(walsh, outside), p, SIGNED_RANK)


def partly_paired(a: Floats, b: Floats, only_a: Floats, only_b: Floats) -> Difference:
    """The rank sum of a, against all ways to swap within pairs and shuffle the rest.

    The effect, shift and interval are those of independent groups.
    """
    ranks = _doubled(midranks(np.concatenate([a, b, only_a, only_b])))
    of_a, of_b, rest = np.split(ranks, [len(a), 2 * len(a)])
    steps = np.abs(of_a - of_b)
    observed = steps[of_a > of_b].sum() + rest[: len(only_a)].sum()
    if len(ranks) <= _EXACT_MIXED:
        chances = np.convolve(coin_sums(steps), subset_sums(rest, len(only_a)))
        p = exact_p(chances, observed)
    else:
        mean = steps.sum() / 2 + len(only_a) * rest.mean()
        variance = (steps**2).sum() / 4 + _subset_variance(rest, len(only_a))
        p = normal_p(abs(observed - mean) - 1, variance)
    apart = mann_whitney(np.concatenate([a, only_a]), np.concatenate([b, only_b]))
    return apart._replace(p=p, test=PERMUTATION)


def _distinct(values: Floats) -> bool:
    return len(set(values.tolist())) == len(values)


def _doubled(ranks: Floats) -> np.ndarray:
    """Midranks as whole numbers."""
    return (2 * ranks).astype(np.int64)


def _subset_variance(values: np.ndarray, size: int) -> float:
    """The variance of the sum of `size` values drawn without replacement."""
    n = len(values)
    return values.var() * size * (n - size) / max(n - 1, 1)


def _outside(chances: Floats | None, n: int, variance: float) -> int:
    """How many values of a rank statistic from 0 to `n` are significantly low."""
    if chances is None:
        return max(0, math.floor(n / 2 - 0.5 - _Z * math.sqrt(variance)) + 1)
    return int((np.cumsum(chances) <= ALPHA / 2).sum())


def _middle(values: Floats, outside: int) -> tuple[float, float, float]:
    """The median, and the `outside`th value from each end."""
    values, n = np.sort(values), len(values)
    ends = (values[outside - 1], values[-outside]) if outside else (math.nan,) * 2
    return (values[(n - 1) // 2] + values[n // 2]) / 2, ends[0], ends[1]
