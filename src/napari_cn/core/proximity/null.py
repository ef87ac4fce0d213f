"""Link counts when the labels are dealt to the cells at random, the graph held fixed."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Floats
from napari_cn.core.proximity.pairs import Counts, Links
from napari_cn.threads import Threads


def exact_moments(links: Links, sizes: Counts) -> tuple[Floats, Floats]:
    """The mean and variance of each (from, to) count, given the cells per label.

    These are the join-count moments (Cliff & Ord 1981) for a directed graph. The mean
    square adds up, over all ordered pairs of links, the chance that both are counted;
    that chance depends only on which ends the two links share.
    """
    out, into = (degree.astype(float) for degree in links.degrees())
    n_links, reverses = out.sum(), 2.0 * links.mutual.shape[1]
    same_start, same_end = (out * (out - 1)).sum(), (into * (into - 1)).sum()
    chains = 2 * ((out * into).sum() - reverses)
    apart = n_links * (n_links - 1) - reverses - same_start - same_end - chains

    def chance(n_from: int, n_to: int) -> Floats:
        """That this many given cells all have the first label, and those the second."""
        ways = np.outer(_falling(sizes, n_from), _falling(sizes, n_to))
        np.fill_diagonal(ways, _falling(sizes, n_from + n_to))
        return ways / max(float(_falling(sizes.sum(), n_from + n_to)), 1)

    mean = n_links * chance(1, 1)
    square = mean + same_start * chance(1, 2) + same_end * chance(2, 1)
    square += apart * chance(2, 2)
    square += np.diag(np.diag(reverses * chance(1, 1) + chains * chance(1, 2)))
    variance = square - mean**2
    return mean, np.where(variance > 1e-14 * square, variance, 0)


def permuted_counts(
    links: Links,
    labels: NDArray[np.integer],
    n_labels: int,
    regions: NDArray[np.integer] | None,
    permutations: int,
    rng: np.random.Generator,
    threads: Threads,
) -> NDArray[np.unsignedinteger]:
    """The (permutation, from, to) counts with labels shuffled, within any regions."""
    bounds = [0, len(labels)]
    if regions is not None:
        order = np.argsort(regions, kind="stable")
        links, labels = links.renumbered(order), labels[order]
        bounds[1:1] = np.flatnonzero(np.diff(regions[order])) + 1
    # The batches, each with a stream of its own, do not depend on the threads.
    batch = max(1, min(32, 2**15 // n_labels**2, 4_000_000 // len(labels)))
    starts = range(0, permutations, batch)

    def shuffle(part: tuple[int, np.random.Generator]) -> NDArray[np.unsignedinteger]:
        start, stream = part
        times = min(batch, permutations - start)
        by_region = [shuffled(labels[a:b], times, stream) for a, b in pairwise(bounds)]
        labelings = np.hstack(by_region) if by_region[1:] else by_region[0]
        counts = links.count(labelings, n_labels)
        return counts.astype(np.min_scalar_type(counts.max()))

    parts = list(zip(starts, rng.spawn(len(starts)), strict=True))
    return np.concatenate(threads.map(shuffle, parts))


def shuffled(
    labels: NDArray[np.integer], times: int, rng: np.random.Generator
) -> NDArray[np.uint32]:
    """Labels from 0 in a random order, in each of some rows.

    Sorting random keys that end in the label takes half the time of numpy's shuffle.
    """
    n, low_bits = len(labels), np.uint32(2 ** int(labels.max()).bit_length() - 1)
    keys = rng.bit_generator.random_raw((times * n + 1) // 2).view(np.uint32)
    rows = keys[: times * n].reshape(times, n)
    rows &= ~low_bits
    rows |= labels.astype(np.uint32)
    rows.sort(axis=1)

    # The few keys with equal random bits were sorted by label, so they are drawn anew.
    keys = rows.ravel()
    level = np.flatnonzero((keys[1:] ^ keys[:-1]) <= low_bits)
    tied = np.union1d(level, level + 1)
    order = np.lexsort((rng.random(len(tied)), keys[tied] | low_bits, tied // n))
    keys[tied] = keys[tied[order]]
    rows &= low_bits
    return rows


def _falling(n: Counts | np.integer, k: int) -> Floats:
    """n (n - 1) … (n - k + 1)"""
    return np.prod(np.subtract.outer(n, np.arange(k, dtype=float)), axis=-1)
