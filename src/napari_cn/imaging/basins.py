"""A watershed that keeps only prominent peaks.

Every pixel climbs to its peak, and basins then merge across high passes. Nothing
depends on the order of a queue, so a tile gives the same basins as the whole image.
"""

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Indices


def basins(
    height: NDArray[np.uint16], mask: NDArray[np.bool_], prominence: float
) -> tuple[Indices, Indices]:
    """The flat index of each pixel of `mask`, and that of the peak it belongs to.

    A peak counts if it stands `prominence` above the pass to any higher one, and
    every 8-connected part of the mask has at least one.

    >>> ridge = np.uint16([[5, 9, 7, 8, 2, 6]])
    >>> basins(ridge, ridge > 0, prominence=2)[1].tolist()
    [1, 1, 1, 1, 1, 5]
    """
    relief = np.pad(np.where(mask, height.astype(np.int32), -1), 1, constant_values=-1)
    stride = relief.shape[1]
    steps = np.array([1, stride - 1, stride, stride + 1])
    relief = relief.ravel()
    pixels = np.flatnonzero(relief >= 0)
    basin, peaks = _climb(relief, pixels, steps)
    first, second, passes = _passes(relief, pixels, basin, steps)
    owners = _merge(relief[peaks].tolist(), first, second, passes, prominence)
    rows, columns = np.divmod(peaks[owners], stride)
    return np.flatnonzero(mask), ((rows - 1) * mask.shape[1] + columns - 1)[basin]


def _climb(
    relief: NDArray[np.int32], pixels: Indices, steps: Indices
) -> tuple[Indices, Indices]:
    """Each pixel's basin, and each basin's peak. Of equals, the later pixel is higher."""
    moves = np.concatenate([-steps[::-1], [0], steps])
    best = np.zeros(len(pixels), np.int32)
    for rank, move in enumerate(moves):
        np.maximum(best, relief[pixels + move] * 16 + rank, out=best)
    place = np.empty(len(relief), np.int32)
    place[pixels] = np.arange(len(pixels))
    upward = place[pixels + moves[best & 15]]
    while not np.array_equal(further := upward[upward], upward):
        upward = further
    is_peak = upward == np.arange(len(pixels))
    return (np.cumsum(is_peak) - 1)[upward], pixels[is_peak]


def _passes(
    relief: NDArray[np.int32], pixels: Indices, basin: Indices, steps: Indices
) -> tuple[list[int], list[int], list[int]]:
    """Pairs of touching basins and the highest pass between them, highest first."""
    image = np.full(len(relief), -1, np.int32)
    image[pixels] = basin
    found = []
    for step in steps:
        other = image[pixels + step]
        edge = np.flatnonzero((other != basin) & (other >= 0))
        pair, at = (basin[edge], other[edge]), pixels[edge]
        level = np.minimum(relief[at], relief[at + step])
        found.append([np.minimum(*pair), np.maximum(*pair), level])
    first, second, level = np.concatenate(found, axis=1)
    order = np.lexsort((second, first, -level))
    _, highest = np.unique((first * len(pixels) + second)[order], return_index=True)
    keep = order[np.sort(highest)]
    return first[keep].tolist(), second[keep].tolist(), level[keep].tolist()


def _merge(
    heights: list[int],
    first: list[int],
    second: list[int],
    passes: list[int],
    prominence: float,
) -> Indices:
    """For each basin, the one whose peak it ends up with."""
    owner = list(range(len(heights)))

    def root(basin: int) -> int:
        while owner[basin] != basin:
            owner[basin] = owner[owner[basin]]
            basin = owner[basin]
        return basin

    for a, b, level in zip(first, second, passes, strict=True):
        lower, higher = sorted((root(a), root(b)), key=lambda i: (heights[i], i))
        if heights[lower] - level < prominence:
            owner[lower] = higher
    return np.array([root(basin) for basin in range(len(owner))], np.intp)
