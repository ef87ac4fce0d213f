"""Many small kriging systems under one Matérn-3/2 correlation, solved side by side."""

from collections.abc import Callable

import numpy as np

from napari_cn.core.arrays import Floats

ROOT_3 = np.sqrt(3)


def matern(distances: Floats) -> Floats:
    """The correlation at distances that are measured in ranges."""
    scaled = ROOT_3 * distances
    return (1 + scaled) * np.exp(-scaled)


def solve(below: Callable[[int], Floats], diagonal: float, sides: Floats) -> Floats:
    """Solve symmetric positive definite systems of size k by Cholesky factors.

    Systems lie along the last axis, so each step is one long array operation, where
    LAPACK would make a call per system. `below(j)` is column j below the diagonal, as
    (k - j - 1, systems). `sides` and the solutions are (right sides, k, systems).
    A system that is not positive definite gives NaN.
    """
    n_sides, size, n_systems = sides.shape
    factor = np.empty((size, size + n_sides, n_systems))  # column, row, system
    factor[:, size:] = sides.transpose(1, 0, 2)
    for j in range(size):
        column = factor[j, j:]
        column[0], column[1 : size - j] = diagonal, below(j)
        column -= np.einsum("krs,ks->rs", factor[:j, j:], factor[:j, j])
        column *= 1 / np.sqrt(column[0])
    solved = factor[:, size:]
    for j in reversed(range(size)):
        solved[j] -= np.einsum("krs,ks->rs", solved[j + 1 :], factor[j, j + 1 : size])
        solved[j] /= factor[j, j]
    return solved.transpose(1, 0, 2)
