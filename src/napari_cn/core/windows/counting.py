"""Count the cell types in each window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Indices
from napari_cn.core.windows.blocks import Block
from napari_cn.core.windows.kinds import Delaunay, Window
from napari_cn.core.windows.order import Points
from napari_cn.core.windows.search import open_search
from napari_cn.threads import ONE, Threads

MOST_CONTACTS = 50_000

Counts = NDArray[np.unsignedinteger]


@dataclass(frozen=True)
class WindowCounts:
    counts: Counts
    """A row per center and a column per type, in the smallest type that fits."""
    contacts: Indices
    """An evenly spread sample of (center, neighbor) pairs, with shape (pairs, 2)."""
    reach: float | None
    """The longest edge that `Delaunay("auto")` chose."""


def count_windows(
    points: Points,
    columns: NDArray[np.integer],
    n_columns: int,
    window: Window,
    *,
    include_center: bool,
    scale: Sequence[float],
    centers: Indices | None = None,
    threads: Threads = ONE,
) -> WindowCounts:
    """Count the cells of each column in the windows of one image.

    Parameters
    ----------
    points
        Stored coordinates in canonical order, with shape (cells, 2 or 3).
    columns
        Where each cell is counted, or -1 if it only takes up a place.
    include_center
        Count the center too, unless it is a Delaunay cell without an edge.
    scale
        Per axis, the factor from stored coordinates to the window's unit.
    centers
        Sorted indices of the only cells whose windows are wanted.
    """
    centers = np.arange(len(points)) if centers is None else centers
    if not len(centers):
        empty = np.zeros((0, n_columns), np.uint8)
        return WindowCounts(empty, np.zeros((0, 2), np.intp), None)
    n_columns = int(n_columns)
    search = open_search(points, window, include_center, scale, threads)
    # Cells that are not counted go to one more column, which is dropped in the end.
    dtype = np.min_scalar_type(n_columns)
    columns = np.where(columns < 0, dtype.type(n_columns), columns.astype(dtype))
    contacts_per_center = min(MOST_CONTACTS / len(centers), 1 + 1000 / len(centers))

    def summarize(block: Block) -> tuple[Indices, Counts, Indices]:
        threads.check()
        counts = block.count(columns, n_columns + 1)
        if include_center:
            counted = counts.any(axis=1) if isinstance(window, Delaunay) else True
            counts[np.arange(len(counts)), columns.take(block.centers)] += counted
        step = 1 + int(block.n_links / (contacts_per_center * len(counts)))
        contacts = np.column_stack(block.links(step))
        return block.centers, _narrow(counts[:, :-1]), contacts

    def count_part(part: Indices) -> tuple[Counts, Indices]:
        summaries = zip(*map(summarize, search.blocks(part)), strict=True)
        rows, counts, contacts = map(np.concatenate, summaries)
        return counts.take(np.argsort(rows), axis=0), contacts

    parts = zip(*threads.map(count_part, search.parts(centers)), strict=True)
    counts, contacts = map(np.concatenate, parts)
    return WindowCounts(counts, contacts, search.reach)


def _narrow(counts: NDArray[np.integer]) -> Counts:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
