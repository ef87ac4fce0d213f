"""Windows of the cells that are adjacent in the Delaunay triangulation."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from napari_cn.core.arrays import Indices
from napari_cn.core.windows.blocks import LINKS_PER_PART, Block, ListBlock, cut
from napari_cn.core.windows.order import TIE, Points, first_twins
from napari_cn.core.windows.tiling import Edges, tiled_edges
from napari_cn.core.windows.triangulation import join_twins, norms
from napari_cn.errors import InputError
from napari_cn.threads import Threads

MOST_TWIN_LINKS = 4_000_000
"""As many as 2,000 cells at one position have."""

FAR = 4_000
"""In typical steps from one cell to the next: about 10 cm of tissue."""


class DelaunaySearch:
    """The cells across an edge of at most `max_edge`. Twins share their edges."""

    def __init__(
        self, points: Points, max_edge: float | Literal["auto"], threads: Threads
    ) -> None:
        first = first_twins(points)
        site = np.cumsum(first) - 1
        sites = points if first.all() else points[first]
        _refuse_piles(np.bincount(site))
        edges = _edges(sites, 0 if max_edge == "auto" else max_edge, threads)
        lengths = _lengths(sites, edges)
        limit = _upper_fence(lengths) if max_edge == "auto" else max_edge
        self.reach = limit if max_edge == "auto" and len(edges) else None
        edges = edges.compress(lengths <= limit * (1 + TIE), axis=0)
        del lengths
        if len(sites) < len(points):
            edges = join_twins(edges, site).astype(np.int32)
        shape = (len(points), len(points))
        one_way = coo_array((np.ones(len(edges), bool), edges.T), shape).tocsr()
        self._graph = one_way + one_way.T

    def parts(self, centers: Indices) -> list[Indices]:
        return cut(centers, LINKS_PER_PART // 8)

    def blocks(self, centers: Indices) -> Iterator[Block]:
        rows = self._graph[centers]
        yield ListBlock(centers, np.diff(rows.indptr), rows.indices.astype(np.intp))


def _edges(points: Points, max_edge: float, threads: Threads) -> Edges:
    """Triangulate far outliers apart, since they would cost Qhull all its precision."""
    if len(points) > 1:
        steps = norms(np.diff(points[:10_000], axis=0))
        far = max(FAR * np.percentile(steps, 50, method="lower"), 2 * max_edge)
        islands = _islands(points, np.arange(len(points), dtype=np.int32), far)
        if len(islands) > 1:
            edges = [cells[tiled_edges(points[cells], threads)] for cells in islands]
            return np.concatenate(edges)
    return tiled_edges(points, threads)


def _islands(
    points: Points, cells: NDArray[np.int32], far: float
) -> list[NDArray[np.int32]]:
    """Split cells wherever an empty gap along an axis is wider than `far`."""
    for axis in points.T:
        at = axis.take(cells)
        if np.ptp(at) > far:
            order = np.argsort(at)
            gaps = np.flatnonzero(np.diff(at[order]) > far)
            if len(gaps):
                parts = (np.sort(part) for part in np.split(cells[order], gaps + 1))
                return [i for part in parts for i in _islands(points, part, far)]
    return [cells]


def _lengths(points: Points, edges: Edges) -> NDArray[np.float64]:
    parts = np.array_split(edges, len(edges) // LINKS_PER_PART + 1)
    ends = (points.take(part.T, axis=0) for part in parts)
    return np.concatenate([norms(a - b) for a, b in ends])


def _upper_fence(lengths: NDArray[np.float64]) -> float:
    if not len(lengths):
        return 0.0
    q1, q3 = np.percentile(lengths, [25, 75])
    return float(q3 + 1.5 * (q3 - q1))


def _refuse_piles(sizes: Indices) -> None:
    if (sizes * (sizes - 1)).sum() > MOST_TWIN_LINKS + 4 * sizes.sum():
        raise InputError(
            f"Up to {sizes.max():,} cells share one position, too many for Delaunay "
            "windows. Check the x, y and image columns, or use a nearest window."
        )
