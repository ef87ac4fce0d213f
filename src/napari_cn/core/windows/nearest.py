"""Windows of the nearest cells."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_cn.core.arrays import Indices
from napari_cn.core.windows.blocks import LINKS_PER_PART, Block, ListBlock
from napari_cn.core.windows.order import TIE, Points, Slabs, cut_at_strips, thin_twins
from napari_cn.core.windows.shortlist import Bands
from napari_cn.errors import InputError

MOST_NEIGHBORS = 5_000

REACH = 1.3
"""How far a shortlist looks, in typical radii of a window."""


class NearestSearch:
    """The `k` nearest other cells, or all others in a smaller image."""

    reach: float | None = None

    def __init__(self, points: Points, k: int) -> None:
        self._points = points
        self._k = min(k, len(points) - 1)
        if self._k > MOST_NEIGHBORS:
            raise InputError(
                f"A nearest window holds at most {MOST_NEIGHBORS:,} neighbors, not "
                f"{k:,}. Its unit is cells; for a distance, use a radius window."
            )
        self._cells = thin_twins(points, self._k + 1)
        self._tree = KDTree(
            points if len(self._cells) == len(points) else points[self._cells],
            leafsize=32,
            balanced_tree=False,
            compact_nodes=False,
        )
        self._slabs = Slabs(points)

    def parts(self, centers: Indices) -> list[Indices]:
        return cut_at_strips(self._points, centers, least=4000)

    def blocks(self, centers: Indices) -> Iterator[Block]:
        places = self._k + 1
        bands = self._bands(centers, places)
        size = LINKS_PER_PART // places
        for start in range(0, len(centers), size):
            rows = slice(start, start + size)
            if bands:
                found, sure = bands.nearest(rows, places)
                found[~sure] = self._from_tree(centers[rows][~sure], places)
            else:
                found = self._from_tree(centers[rows], places)
            yield self._block(centers[rows], found)

    def _bands(self, centers: Indices, places: int) -> Bands | None:
        """Prepare shortlists where they pay: for most cells of a stretch of plane."""
        enough = max(30 * places, (centers[-1] - centers[0]) // 4)
        if self._points.shape[1] > 2 or len(centers) < enough:
            return None
        sample = self._points.take(centers[:: len(centers) // 24], axis=0)
        radii = np.sort(self._tree.query(sample, [places])[0], axis=None)
        typical = radii[len(radii) // 2]
        if not typical:
            return None
        return Bands(self._points, self._slabs, centers, REACH * typical)

    def _from_tree(self, centers: Indices, places: int) -> Indices:
        at = self._points.take(centers, axis=0)
        return self._cells.take(self._nearest(at, places, spare=2))

    def _block(self, centers: Indices, found: Indices) -> ListBlock:
        """Take each center out of its own list."""
        others = found != centers[:, None]
        # In a pile of twins larger than the window, a center may not have found itself.
        not_first = np.flatnonzero(others[:, 0])
        crowded_out = not_first[others[not_first].all(axis=1)]
        others[crowded_out, found[crowded_out].argmax(axis=1)] = False
        return ListBlock(centers, np.full(len(centers), self._k), found[others])

    def _nearest(self, at: Points, places: int, spare: int) -> Indices:
        """Fill the places, looking `spare` cells further to see a tie for the last."""
        distances, found = self._tree.query(at, places + spare)
        last = distances[:, places - 1] * (1 + TIE)
        tied = distances[:, places] <= last
        unseen = distances[:, -1] <= last
        chosen = found[:, :places]
        if (seen := tied & ~unseen).any():
            chosen[seen] = _break_ties(distances[seen], found[seen], places)
        if unseen.any():
            chosen[unseen] = self._nearest(at[unseen], places, 2 * spare + 4)
        return chosen


def _break_ties(distances: NDArray[np.float64], found: Indices, places: int) -> Indices:
    """Give the places that are tied for to the cells that come first."""
    last = distances[:, [places - 1]]
    rank = np.where(distances < last * (1 - TIE), -1, found)
    rank[distances > last * (1 + TIE)] = np.iinfo(rank.dtype).max
    winners = np.argsort(rank, axis=1, kind="stable")[:, :places]
    return np.take_along_axis(found, winners, axis=1)
