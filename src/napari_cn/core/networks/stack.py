"""The geometry of a stack of sections."""

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Floats

_GRAIN = 2.0**-20


def snapped(points: Floats) -> Floats:
    """Coordinates on a grid of a millionth of a µm.

    This drops the rounding error of a change of unit, which would break ties between
    distances differently. The odd offset keeps usual numbers off the grid's seams.

    >>> bool(snapped(np.array(0.1 * 3)) == snapped(np.array(0.3)))
    True
    """
    return np.floor(points / _GRAIN + 0.4871) * _GRAIN


def slabs(z: Floats, thickness: float) -> NDArray[np.int64]:
    """Each cell's slab, from the lowest. A sliver at the top joins the slab below.

    >>> slabs(np.array([0, 9, 10, 21.0]), 10).tolist()
    [0, 0, 1, 1]
    """
    depths = (z - z.min()) / thickness
    return np.minimum(depths, max(depths.max().round() - 1, 0)).astype(np.int64)


def bounds(points: Floats) -> Floats:
    """The low and the high corner of a section, without its stray cells."""
    return np.percentile(points, [1, 99], axis=0)


def overlap(one: Floats, other: Floats) -> float:
    """The share of the smaller of two `bounds` that lies within the other."""
    common = np.minimum(one[1], other[1]) - np.maximum(one[0], other[0])
    if (common < 0).any():
        return 0.0
    smaller = min(np.prod(one[1] - one[0]), np.prod(other[1] - other[0]))
    return float(np.prod(common) / smaller) if smaller else 1.0
