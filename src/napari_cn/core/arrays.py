"""The array types, and the small steps on codes, that many topics share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def group_sizes(codes: Integers, n_groups: int) -> Indices:
    """How often each code from 0 occurs. Code -1 belongs to no group.

    >>> group_sizes(np.array([1, -1, 1]), 3).tolist()
    [0, 2, 0]
    """
    return np.bincount(codes + 1, minlength=n_groups + 1)[1:]


def members(codes: Integers, n_groups: int) -> list[Indices]:
    """The positions of each code from 0, in order. Code -1 belongs to no group.

    >>> [group.tolist() for group in members(np.array([1, -1, 1]), 2)]
    [[], [0, 2]]
    """
    ends = np.cumsum(np.bincount(codes + 1, minlength=n_groups + 1))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])[1:]


def ranges(starts: Integers, sizes: Integers) -> Indices:
    """Lay ranges end to end.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
