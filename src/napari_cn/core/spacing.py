"""How far apart cells lie, which decides what is a gap in the tissue."""

import numpy as np
from scipy.spatial import KDTree

from napari_cn.core.arrays import Floats


def cell_spacing(points: Floats) -> float:
    """The side of the square that a typical cell has to itself; 0 for too few cells."""
    if len(points) <= 8:
        return 0.0
    probes = points[:: 1 + len(points) // 2000]
    distances, _ = KDTree(points, balanced_tree=False).query(probes, [9])
    return float(np.median(distances) * np.sqrt(np.pi / 8))


def closed_up(axis: Floats, longest: float) -> Floats:
    """Coordinates from zero, with long empty stretches cut short.

    >>> closed_up(np.array([900.0, 1, 3]), 10).tolist()
    [12.0, 0.0, 2.0]
    """
    order, closed = np.argsort(axis), np.zeros(len(axis))
    closed[order[1:]] = np.diff(axis[order]).clip(max=longest).cumsum()
    return closed
