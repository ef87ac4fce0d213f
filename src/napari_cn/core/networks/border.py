"""Two corrections to kernel densities, without which independent types seem linked.

Near the tissue's border every density falls, which looks like attraction. At a cell
its own type's density peaks and no other does, which looks like repulsion.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_cn.core.arrays import Floats
from napari_cn.core.spacing import cell_spacing, closed_up

_GAP = 4  # in cell spacings: the radius of the largest gap that is still tissue
_LEAST_COVERAGE = 0.2
_MOST_NODES = 2500


def corrected(
    densities: Floats, types: NDArray[np.integer], own: Floats, covered: Floats
) -> Floats:
    """Densities without each cell's `own_density`, and divided by its `coverage`."""
    others, typed = densities.copy(), np.flatnonzero(types >= 0)
    others[typed, types[typed]] -= own[typed]
    return others.clip(min=0) / covered[:, None]


def own_density(types: NDArray[np.integer], bandwidth: float) -> Floats:
    """What each cell of one section adds to its own type's density at its own place."""
    return 1 / (2 * np.pi * bandwidth**2 * np.bincount(types + 1)[types + 1])


def coverage(points: Floats, bandwidth: float) -> Floats:
    """The share of each cell's kernel that lies on tissue: 1 inside, 0.5 at a border.

    Tissue is whatever no empty disc of a few cell spacings can reach, so lumens and
    tears count as borders too.
    """
    if not (spacing := cell_spacing(points)):
        return np.ones(len(points))
    radius = max(_GAP * spacing, bandwidth)
    places = np.column_stack([closed_up(axis, 4 * radius) for axis in points.T])
    step = max(bandwidth / 4, spacing / 4, places.max() / _MOST_NODES)
    places = (places + radius) / step + 2
    nodes = places.round().astype(int)
    empty = np.ones(nodes.max(axis=0) + int(radius / step) + 4, bool)
    empty[*nodes.T] = False
    near = ndimage.distance_transform_edt(empty) <= radius / step
    # The discs reach a little way in between the outermost cells.
    depth = ndimage.distance_transform_edt(near) - (radius - 0.4 * spacing) / step
    tissue = ndimage.gaussian_filter(
        depth.clip(0, 1), bandwidth / step, mode="constant"
    )
    return ndimage.map_coordinates(tissue, places.T, order=1).clip(_LEAST_COVERAGE, 1)
