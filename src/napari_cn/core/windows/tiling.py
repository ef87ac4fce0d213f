"""The exact Delaunay edges of a large image, found tile by tile.

Qhull is several times faster on tiles than on a whole slide, and tiles run in parallel.
A tile is triangulated with a margin. One of its points is *settled* when the empty
spheres of all its simplices lie within that margin, for then no other point can change
them. The rest, along holes and borders, are triangulated once more, together with
their settled neighbors: that set holds every true neighbor they have.
"""

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Indices
from napari_cn.core.windows.order import Points, Slabs
from napari_cn.core.windows.triangulation import delaunay_edges, flatten, triangulate
from napari_cn.threads import Threads

TILE_SIZE = {2: 6_000, 3: 40_000}
"""Points per tile, by dimension."""
MARGIN = 3
"""In mean spacings of the tile's points."""

Edges = NDArray[np.int32]


def tiled_edges(points: Points, threads: Threads) -> Edges:
    """Give each edge between distinct points in canonical order once."""
    flat = flatten(points)
    n_tiles = len(points) / TILE_SIZE.get(flat.shape[1], np.inf)
    if n_tiles < 2:
        return delaunay_edges(flat).astype(np.int32)
    slabs = Slabs(flat)
    tiles = _tiles(flat, n_tiles)
    found = threads.map(lambda tile: _settle(flat, slabs, tile), tiles)
    settled = np.zeros(len(points), bool)
    for cells, _ in found:
        settled[cells] = True

    edges, again = [], ~settled
    for _, links in found:
        loose = ~settled[links[:, 1]]
        again[links[loose, 0]] = True
        edges.append(links[loose | (links[:, 0] < links[:, 1])])
    cells = np.flatnonzero(again).astype(np.int32)
    rest = cells[delaunay_edges(flat[cells])]
    return np.concatenate([*edges, rest[~settled[rest].any(axis=1)]])


def _tiles(points: Points, n_tiles: float) -> list[Indices]:
    across = round(np.sqrt(n_tiles))
    down = round(n_tiles / across)
    slabs = np.array_split(np.argsort(points[:, 0]), across)
    by_y = (slab[np.argsort(points[slab, 1])] for slab in slabs)
    return [tile for slab in by_y for tile in np.array_split(slab, down)]


def _settle(points: Points, slabs: Slabs, tile: Indices) -> tuple[Indices, Edges]:
    """Give a tile's settled points, and the links from them to their neighbors."""
    own = points.take(tile, axis=0)
    extent = np.ptp(np.percentile(own[::8], [10, 90], axis=0), axis=0) / 0.8
    margin = MARGIN * (extent.prod() / len(tile)) ** (1 / len(extent))
    low = np.array([axis.min() for axis in own.T]) - margin
    high = np.array([axis.max() for axis in own.T]) + margin
    cells = slabs.between(low[0], high[0])
    y = points[cells, 1]
    cells = cells[(y >= low[1]) & (y <= high[1])]
    nearby = points.take(cells, axis=0)
    if flatten(nearby).shape != nearby.shape:
        return tile[:0], np.empty((0, 2), np.int32)

    mesh = triangulate(nearby)
    x, y = mesh.centers.T[:2]
    room = np.minimum.reduce([x - low[0], high[0] - x, y - low[1], high[1] - y])
    settled = np.zeros(len(cells), bool)
    settled[np.searchsorted(cells, tile)] = True
    settled[mesh.simplices[mesh.radii >= room]] = False
    settled[mesh.exposed] = False
    links = np.concatenate([mesh.edges, mesh.edges[:, ::-1]])
    links = links.compress(settled[links[:, 0]], axis=0)
    return cells[settled], cells.astype(np.int32).take(links)
