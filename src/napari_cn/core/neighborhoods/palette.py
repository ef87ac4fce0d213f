"""Which CNs touch, and a palette that sets those apart."""

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.colors import distinct_colors, oklab


def adjacency(
    labels: NDArray[np.integer], contacts: NDArray[np.integer], n_cns: int
) -> NDArray[np.int64]:
    """Count the (pairs, 2) neighbors that lie in different CNs; -1 is no CN.

    >>> adjacency(np.array([0, 0, 1, -1]), np.array([[0, 1], [1, 2], [2, 3]]), 2).tolist()
    [[0, 1], [1, 0]]
    """
    first, second = labels[contacts].astype(np.int64).T
    across = (first != second) & (first >= 0) & (second >= 0)
    pairs = np.bincount((first * n_cns + second)[across], minlength=n_cns**2)
    counts = pairs.reshape(n_cns, n_cns)
    return counts + counts.T


def contrasting_palette(touching: NDArray[np.number]) -> list[str]:
    """A hex color for each CN, giving the most adjacent pairs the most distant colors.

    Swaps the two colors that gain most, until no swap gains.
    """
    colors = distinct_colors(len(touching))
    places = oklab(colors)
    # The root makes one poor pair cost more than several middling ones.
    contrast = np.rint(1e3 * np.sqrt(np.linalg.norm(places[:, None] - places, axis=2)))
    # Whole numbers keep the sums exact.
    weights = np.rint(1e6 * touching / max(touching.sum(), 1))
    order = np.arange(len(colors))
    while True:
        current = contrast[np.ix_(order, order)]
        worth = weights @ current
        own = np.diag(worth)
        gain = worth + worth.T - own - own[:, None] + 2 * weights * current
        a, b = np.unravel_index(gain.argmax(), gain.shape)
        if gain[a, b] <= 0:
            return [colors[i] for i in order]
        order[[a, b]] = order[[b, a]]
