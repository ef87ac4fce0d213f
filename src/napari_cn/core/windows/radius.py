"""Windows of all cells within a distance.

Listing neighbors one by one costs tens of nanoseconds each. Here a tile of adjacent
centers is compared with a run of candidates in one small matrix product, at about a
nanosecond a pair, and the resulting mask is counted without ever being listed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist

from napari_cn.core.arrays import Indices, ranges
from napari_cn.core.windows.blocks import Block
from napari_cn.core.windows.order import TIE, Points, Slabs, cut_at_strips
from napari_cn.errors import InputError

MOST_NEIGHBORS = 20_000
"""In the average window. Dense tissue has 10,000 cells within 500 µm."""

TILE = 64
"""Centers that are handled together."""
RUN = 32
"""Candidates that are handled together."""
RUNS_PER_BLOCK = 1024
RUNS_PER_PRODUCT = 64


class RadiusSearch:
    """All other cells at `radius` or less."""

    reach: float | None = None

    def __init__(self, points: Points, radius: float) -> None:
        _refuse_runaway(points, radius)
        self._points = points
        self._radius = radius * (1 + TIE)
        self._slabs = Slabs(points)

    def parts(self, centers: Indices) -> list[Indices]:
        return cut_at_strips(self._points, centers, least=3000)

    def blocks(self, centers: Indices) -> Iterator[Block]:
        centers = self._along(centers)
        tiles = _in_rows(centers, TILE)
        at = self._points.T[:, tiles]
        low, high = at[0].min() - self._radius, at[0].max() + self._radius
        runs = _in_rows(self._along(self._slabs.between(low, high)), RUN)
        candidates = self._points.T[:, runs]
        y = candidates[1]
        first = np.searchsorted(y[:, -1], at[1].min(axis=1) - self._radius)
        stop = np.searchsorted(y[:, 0], at[1].max(axis=1) + self._radius, side="right")
        # The last run is filled up with repeats, which must not be counted.
        runs[-1, 1:][runs[-1, 1:] == runs[-1, :-1]] = -1

        for start, end in _batches(stop - first):
            sizes = (stop - first)[start:end]
            tile = np.repeat(np.arange(end - start), sizes)
            run = ranges(first[start:end], sizes)
            near = _within(at[:, start:end], tile, candidates[:, run], self._radius)
            cells = runs[run]
            near[cells < 0] = False
            yield MaskBlock(centers[start * TILE : end * TILE], tile, cells, near)

    def _along(self, cells: Indices) -> Indices:
        """Put the cells of a few strips in order along the second axis."""
        return cells[np.argsort(self._points[cells, 1], kind="stable")]


@dataclass(frozen=True)
class MaskBlock:
    """Windows as masks between tiles of centers and runs of candidates.

    `near[i, j, k]` says whether `cells[i, j]` is in reach of center `k` of `tile[i]`.
    The masks hold each center itself, which counts and links leave out.
    """

    centers: Indices
    tile: Indices
    cells: Indices
    near: NDArray[np.bool_]

    @property
    def n_links(self) -> int:
        return int(np.count_nonzero(self.near))

    def count(self, columns: NDArray[np.integer], width: int) -> NDArray[np.integer]:
        n_tiles, n = self.tile[-1] + 1, self.cells.size
        dtype = np.uint16 if n < 2**16 else np.uint32
        rows = self.tile[:, None] * width + columns.take(self.cells)
        one_hot = (np.ones(n, dtype), rows.ravel(), np.arange(n + 1))
        by_column = csc_array(one_hot, shape=(n_tiles * width, n))
        sums = by_column @ self.near.reshape(n, TILE).astype(dtype)
        counts = sums.reshape(n_tiles, width, TILE).transpose(0, 2, 1)
        counts = counts.reshape(-1, width)[: len(self.centers)]
        counts[np.arange(len(counts)), columns.take(self.centers)] -= 1
        return counts

    def links(self, step: int = 1) -> tuple[Indices, Indices]:
        step |= 1  # an even step would keep to the same few places of each tile
        cell, place = np.divmod(np.flatnonzero(self.near.ravel()[::step]) * step, TILE)
        row = self.tile[cell // RUN] * TILE + place
        real = row < len(self.centers)
        centers, neighbors = self.centers[row[real]], self.cells.ravel()[cell[real]]
        others = centers != neighbors
        return centers[others], neighbors[others]


def _in_rows(cells: Indices, width: int) -> Indices:
    """Lay cells out in rows, repeating the last cell to fill the last row."""
    places = np.arange(-(-len(cells) // width) * width)
    return cells.take(places, mode="clip").reshape(-1, width)


def _batches(sizes: Indices) -> Iterator[tuple[int, int]]:
    """Group consecutive tiles into blocks, given how many runs each has to meet."""
    batch = (np.cumsum(sizes) - sizes) // RUNS_PER_BLOCK
    return pairwise([0, *(np.flatnonzero(np.diff(batch)) + 1), len(sizes)])


def _within(
    tiles: Points, tile: Indices, runs: Points, radius: float
) -> NDArray[np.bool_]:
    """Compare `runs[:, i]` with `tiles[:, tile[i]]`. The first axis is x, y and z."""
    origin = tiles[:, :, :1]
    centers = (tiles - origin) / radius
    if np.abs(centers).max() > 500:  # too far apart for the precision of the product
        gaps = (a[:, :, None] - b[tile, None] for a, b in zip(runs, tiles, strict=True))
        return np.less_equal(sum(gap * gap for gap in gaps), radius**2)
    cells = (runs - origin[:, tile]) / radius
    # |p - c|² - 1 = (p, |p|², 1) · (-2c, 1, |c|² - 1)
    left = np.stack([*cells, (cells**2).sum(axis=0), np.ones_like(cells[0])], axis=1)
    offset = (centers**2).sum(axis=0) - 1
    right = np.stack([*(-2 * centers), np.ones_like(offset), offset], axis=1)
    near = np.empty((len(tile), RUN, TILE), bool)
    for start in range(0, len(tile), RUNS_PER_PRODUCT):
        some = slice(start, start + RUNS_PER_PRODUCT)
        product = left[some].transpose(0, 2, 1) @ right[tile[some]]
        np.less_equal(product, 0, out=near[some])
    return near


def _refuse_runaway(points: Points, radius: float) -> None:
    n = len(points)
    hint = (
        "Check the units: the radius is in µm where the image is calibrated, else in "
        "pixels. Correct the pixel size or choose a smaller radius."
    )
    across = float(np.linalg.norm([np.ptp(axis) for axis in points.T]))
    if n >= 500 and radius > 4 * across:
        raise InputError(
            f"A radius of {radius:,g} puts all {n:,} cells in every window, as the "
            f"image is only {across:,.4g} across. {hint}"
        )
    if n > MOST_NEIGHBORS:
        sample = cdist(points[:: n // 100], points[1 :: n // 10_000])
        neighbors = n * np.mean(sample <= radius * (1 + TIE))
        if neighbors > MOST_NEIGHBORS:
            raise InputError(
                f"A radius of {radius:,g} puts about {round(neighbors, -3):,.0f} cells "
                f"in each window, and the limit is {MOST_NEIGHBORS:,}. {hint}"
            )
