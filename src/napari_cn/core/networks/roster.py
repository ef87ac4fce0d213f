"""Spatially balanced samples of cells: the roster, and the anchors among it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Indices, members

_GRID = 10


def proportional(
    sizes: Sequence[int] | NDArray[np.integer], total: int
) -> NDArray[np.int64]:
    """Split `total` by largest remainder; ties go to the earlier group.

    >>> proportional([10, 10, 20], 6).tolist(), proportional([1, 2], 9).tolist()
    ([2, 1, 3], [1, 2])
    """
    supply = np.asarray(sizes, np.int64)
    if total >= supply.sum():
        return supply
    shares, remainders = np.divmod(supply * total, supply.sum())
    shares[np.argsort(-remainders, kind="stable")[: total - shares.sum()]] += 1
    return shares


def balanced_draw(
    points: NDArray[np.float64], quota: int, rng: np.random.Generator
) -> Indices:
    """Exactly `quota` distinct points, sorted, that cover a 10 × 10 grid if they can."""
    if quota >= len(points) or not quota:
        return np.arange(min(quota, len(points)))
    pool = rng.choice(len(points), min(3 * quota, len(points)), replace=False)
    places = points[pool, :2] - points[pool, :2].min(axis=0)
    extent = places.max(axis=0)
    steps = (places / np.where(extent > 0, extent, 1) * _GRID).astype(int)
    squares = steps.clip(max=_GRID - 1) @ [_GRID, 1]
    # The pool is in random order, so the first in each square is a random draw.
    _, firsts = np.unique(squares, return_index=True)
    ranking = np.concatenate([rng.permutation(pool[firsts]), np.delete(pool, firsts)])
    return np.sort(ranking[:quota])


def draw_by_section(
    points: NDArray[np.float64],
    sections: NDArray[np.integer],
    quota: int,
    rng: np.random.Generator,
) -> Indices:
    """`quota` sorted points, shared among the sections in proportion to their sizes."""
    groups = members(sections, int(sections.max(initial=0)) + 1)
    shares = proportional([len(group) for group in groups], quota)
    drawn = [
        group[balanced_draw(points[group], share, rng)]
        for group, share in zip(groups, shares.tolist(), strict=True)
    ]
    return np.sort(np.concatenate(drawn))
