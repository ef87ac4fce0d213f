"""The windows of one image as a graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Indices
from napari_cn.core.windows.kinds import Window
from napari_cn.core.windows.order import Points
from napari_cn.core.windows.search import open_search
from napari_cn.errors import InputError
from napari_cn.threads import Threads

if TYPE_CHECKING:
    from scipy.sparse import coo_array

MOST_LINKS = 200_000_000


def neighbor_graph(
    points: Points,
    window: Window,
    *,
    scale: Sequence[float],
    threads: Threads,
) -> "coo_array":
    """Link each cell (row) to the other cells of its window (columns).

    The points are in canonical order. The center takes one place of a nearest window,
    so `Nearest(10)` gives nine neighbors.
    """
    from scipy.sparse import coo_array

    n = len(points)
    if not n:
        return coo_array((0, 0), dtype=bool)
    search = open_search(points, window, True, scale, threads)
    totals = []

    def list_links(part: Indices) -> list[NDArray[np.int32]]:
        links = []
        for block in search.blocks(part):
            totals.append(block.n_links)
            _refuse_too_many(sum(totals))
            links.append(np.array(block.links(), np.int32))
        return links

    parts = threads.map(list_links, search.parts(np.arange(n)))
    rows, columns = np.concatenate([links for part in parts for links in part], axis=1)
    return coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(n, n))


def _refuse_too_many(n_links: int) -> None:
    if n_links > MOST_LINKS:
        raise InputError(
            f"These windows join more than {MOST_LINKS:,} pairs of cells in one "
            "image, which is the limit. Check the units, or choose smaller windows."
        )
