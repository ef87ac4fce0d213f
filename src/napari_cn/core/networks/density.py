"""Gaussian kernel densities of cell types within one section.

A Gaussian of width h is the convolution of two of width h/√2. So each cell is spread
onto a grid with one of them, and read back with the other. With nodes h/2 apart that
sum equals the integral to eight digits, and since every term is positive this holds
in the far tails too, which the logarithm exposes. Both steps are separable, which
makes them matrix products.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_cn.core.arrays import Floats, group_sizes
from napari_cn.threads import ONE, Threads

REACH = 7
"""Every cell within this many bandwidths counts in full."""

# In grid steps of half a bandwidth.
_TILE = 16
_MARGIN = 12
_NODES = np.arange(-_MARGIN, _TILE + _MARGIN, dtype=np.float64)
_BLOCK = 16  # tiles along the side of the grid that one thread holds
_MOST_ROWS = 2048


def kernel_densities(
    points: Floats,
    types: NDArray[np.integer],
    n_types: int,
    bandwidth: float,
    threads: Threads = ONE,
) -> Floats:
    """(cells, types): each type's probability density at each of the (x, y) `points`.

    A cell counts itself, and there is no edge correction. Type -1 counts for nothing,
    and a type with no cell has density zero.

    >>> found = kernel_densities(np.zeros((1, 2)), np.array([0]), 2, bandwidth=1)
    >>> (2 * np.pi * found).round(6).tolist()
    [[1.0, 0.0]]
    """
    densities = np.zeros((len(points), n_types))
    if len(points):
        places = (points - np.median(points, axis=0)) * (2 / bandwidth)
        tiles = _Tiles(places, types, n_types)
        threads.map(partial(tiles.fill, densities), tiles.blocks())
    sizes = group_sizes(types, n_types).clip(min=1)
    densities /= 4 * np.pi**2 * bandwidth**2 * sizes
    return densities


def log_transform(densities: Floats) -> Floats:
    """The published transform of densities per µm²."""
    return np.log1p(1e9 * densities)


def log_with_tails(
    points: Floats, members: NDArray[np.bool_], density: Floats, bandwidth: float
) -> Floats:
    """The logarithm of one type's density, fit for ranking cells however far they lie.

    Beyond `REACH` the nearest member stands for all. Without members it is -inf.
    """
    if not members.any():
        return np.full(len(points), -np.inf)
    peak = -np.log(2 * np.pi * bandwidth**2 * members.sum())
    floor = np.exp(peak - REACH**2 / 2)
    logs = np.log(density.clip(min=floor))
    if (far := density < floor).any():
        distances, _ = KDTree(points[members]).query(points[far])
        logs[far] = peak - (distances / bandwidth) ** 2 / 2
    return logs


class _Tiles:
    """Cells sorted into square tiles, and by type within each. Empty tiles cost nothing."""

    def __init__(
        self, places: Floats, types: NDArray[np.integer], n_types: int
    ) -> None:
        corners = np.floor(places / _TILE)
        self._order = np.lexsort((types, *corners.T))
        corners = corners[self._order]
        self._offsets = places[self._order] - corners * _TILE
        self._types, self._n_types = types[self._order], n_types
        starts = np.flatnonzero(np.diff(corners, axis=0, prepend=np.nan).any(axis=1))
        spans = pairwise([*starts.tolist(), len(places)])
        self._spans = {
            (int(x), int(y)): span
            for (x, y), span in zip(corners[starts].tolist(), spans, strict=True)
        }

    def blocks(self) -> list[tuple[int, int]]:
        return sorted({(x // _BLOCK, y // _BLOCK) for x, y in self._spans})

    def fill(self, densities: Floats, block: tuple[int, int]) -> None:
        """Write the kernel sums at the cells of one block."""
        side = (_BLOCK + 2) * _TILE + 2 * _MARGIN
        grid = np.zeros((side, self._n_types, side))
        for rows, nodes in self._visit(block, grid, halo=1):
            across, down = self._kernels(rows)
            ends = np.searchsorted(self._types[rows], np.arange(self._n_types + 1))
            for kind, (start, stop) in enumerate(pairwise(ends.tolist())):
                if stop > start:
                    nodes[:, kind] += across[start:stop].T @ down[start:stop]
        for rows, nodes in self._visit(block, grid, halo=0):
            across, down = self._kernels(rows)
            lines = across @ nodes.reshape(len(_NODES), -1)
            lines = lines.reshape(len(down), self._n_types, -1)
            densities[self._order[rows]] = np.einsum("ctn,cn->ct", lines, down)

    def _visit(
        self, block: tuple[int, int], grid: Floats, halo: int
    ) -> Iterator[tuple[slice, Floats]]:
        """The cells of each tile in and around a block, with the nodes they reach."""
        for i, j in product(range(-halo, _BLOCK + halo), repeat=2):
            tile = block[0] * _BLOCK + i, block[1] * _BLOCK + j
            start, stop = self._spans.get(tile, (0, 0))
            x, y = (i + 1) * _TILE, (j + 1) * _TILE
            for first in range(start, stop, _MOST_ROWS):
                rows = slice(first, min(first + _MOST_ROWS, stop))
                yield rows, grid[x : x + len(_NODES), :, y : y + len(_NODES)]

    def _kernels(self, rows: slice) -> Floats:
        steps = self._offsets[rows].T[:, :, None] - _NODES
        steps *= steps
        steps *= -0.25
        return np.exp(steps, out=steps)
