"""Choose the search for a kind of window."""

from collections.abc import Sequence

import numpy as np

from napari_cn.core.windows.blocks import Search
from napari_cn.core.windows.kinds import Nearest, Radius, Window
from napari_cn.core.windows.order import Points
from napari_cn.errors import InputError
from napari_cn.threads import Threads

LARGEST_COORDINATE = 1e50


def open_search(
    points: Points,
    window: Window,
    include_center: bool,
    scale: Sequence[float],
    threads: Threads,
) -> Search:
    """Prepare to find windows among one or more cells in canonical order."""
    # Imported here because scipy.spatial is slow to load, and settings do not need it.
    from napari_cn.core.windows.delaunay import DelaunaySearch
    from napari_cn.core.windows.nearest import NearestSearch
    from napari_cn.core.windows.radius import RadiusSearch

    points = scaled(points, scale)
    if isinstance(window, Nearest):
        return NearestSearch(points, window.cells - include_center)
    if isinstance(window, Radius):
        return RadiusSearch(points, window.distance)
    return DelaunaySearch(points, window.max_edge, threads)


def scaled(points: Points, scale: Sequence[float]) -> Points:
    """Convert stored coordinates to the unit that distances are measured in."""
    if any(factor != 1 for factor in scale):
        points = points * np.asarray(scale)
    largest = max(points.max(initial=0), -points.min(initial=0))
    if largest > LARGEST_COORDINATE:
        raise InputError(
            f"A coordinate of {largest:g} is too large to measure distances with. "
            "Check the coordinate columns, and leave unknown positions blank."
        )
    return np.ascontiguousarray(points, np.float64)
