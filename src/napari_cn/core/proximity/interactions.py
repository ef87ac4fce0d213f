"""Test whether each pair of types is linked more or less often than by chance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from napari_cn.core.arrays import Floats
from napari_cn.core.proximity.null import exact_moments, permuted_counts
from napari_cn.core.proximity.pairs import Counts, Links
from napari_cn.threads import Threads


@dataclass(frozen=True, eq=False)
class ImageTest:
    """One image's test. Arrays have the shape (from, to), over all types."""

    sizes: Counts
    """The cells of each type."""
    observed: Counts
    expected: Floats
    sd: Floats
    """NaN where a pair is untestable, because its count cannot vary."""
    p_high: Floats
    p_low: Floats
    null: NDArray[np.unsignedinteger]
    """The count of each testable pair (columns) in each permutation (rows)."""

    @property
    def testable(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.sd)

    @property
    def z(self) -> Floats:
        return (self.observed - self.expected) / self.sd


def assess_image(
    graph: coo_array,
    types: NDArray[np.integer],
    n_types: int,
    *,
    regions: NDArray[np.integer] | None = None,
    permutations: int,
    rng: np.random.Generator,
    threads: Threads,
) -> ImageTest:
    """Compare the links between types with those under shuffled labels.

    Cells of type -1 are shuffled with the others but not reported. With `regions`,
    labels stay within their region, and the moments are those of the permutations.
    """
    sizes = np.bincount(types[types >= 0], minlength=n_types)
    observed, expected = np.zeros((n_types,) * 2, np.int64), np.zeros((n_types,) * 2)
    sd, p_high, p_low = np.full((3, n_types, n_types), np.nan)
    null = np.zeros((permutations, 0), np.uint8)
    if not sizes.any():
        return ImageTest(sizes, observed, expected, sd, p_high, p_low, null)

    # Only the types that are here get a label, and one more stands for type -1.
    k = np.count_nonzero(sizes)
    here = np.ix_(sizes > 0, sizes > 0)
    labels = np.append(np.cumsum(sizes > 0) - 1, k)[types]
    n_labels, links = int(labels.max()) + 1, Links.of(graph)
    observed[here] = links.count(labels[None], n_labels)[0, :k, :k]
    if permutations:
        counts = permuted_counts(
            links, labels, n_labels, regions, permutations, rng, threads
        )[:, :k, :k]
    if regions is None:
        mean, variance = (m[:k, :k] for m in exact_moments(links, np.bincount(labels)))
    else:
        mean, variance = counts.mean(axis=0), counts.var(axis=0)
    varies = variance > 0
    expected[here], sd[here] = mean, np.where(varies, np.sqrt(variance), np.nan)
    if permutations:
        null, tested = counts[:, varies], ~np.isnan(sd)
        p_high[tested], p_low[tested] = tails(observed[tested], null)
    return ImageTest(sizes, observed, expected, sd, p_high, p_low, null)


def tails(
    observed: NDArray[np.number], null: NDArray[np.number], slack: float = 0
) -> tuple[Floats, Floats]:
    """The chances of a value as high, and as low. Neither is ever 0.

    The observation counts as one more permutation (Phipson & Smyth 2010).

    >>> [p.tolist() for p in tails(np.array([5]), np.array([[1], [2], [5]]))]
    [[0.5], [1.0]]
    """
    high = np.count_nonzero(null >= observed - slack, axis=0)
    low = np.count_nonzero(null <= observed + slack, axis=0)
    return (1 + high) / (1 + len(null)), (1 + low) / (1 + len(null))


def two_sided(p_high: Floats, p_low: Floats) -> Floats:
    return np.minimum(1, 2 * np.minimum(p_high, p_low))


class Pool:
    """Tests the summed z of several images against their summed permutations.

    Images are added one by one, so memory does not grow with their number.
    """

    def __init__(self, n_types: int, permutations: int) -> None:
        self._observed = np.zeros((n_types, n_types))
        self._null = np.zeros((n_types, n_types, permutations))
        self._tested = np.zeros((n_types, n_types), bool)

    def add(self, test: ImageTest) -> None:
        if not test.null.size:
            return
        pairs = test.testable
        self._tested |= pairs
        self._observed[pairs] += test.z[pairs]
        scores = test.null.T.astype(float, order="C")
        scores -= test.expected[pairs, None]
        scores /= test.sd[pairs, None]
        self._null[pairs] += scores

    def merge(self, other: "Pool") -> None:
        self._tested |= other._tested
        self._observed += other._observed
        self._null += other._null

    def p(self) -> Floats:
        """Two-sided, by (from, to); NaN if no image could test the pair."""
        null = np.moveaxis(self._null, -1, 0)
        p = two_sided(*tails(self._observed, null, slack=1e-9))
        return np.where(self._tested, p, np.nan)
