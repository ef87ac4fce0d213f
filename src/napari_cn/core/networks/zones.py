"""Zones of equally many cells, from low to high values."""

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import members

NAMES = {
    2: ("Low", "High"),
    5: ("Very Low", "Low", "Intermediate", "High", "Very High"),
}


def rank_zones(
    values: NDArray[np.float64], sections: NDArray[np.integer], n_zones: int
) -> tuple[NDArray[np.int16], int]:
    """Each cell's zone, and how many cells got theirs only by their place in a tie.

    Two zones halve each section; five are quintiles of all cells. NaN gives zone -1.

    >>> rank_zones(np.array([5, 1, 3, np.nan]), np.zeros(4, int), 2)[0].tolist()
    [1, 0, 1, -1]
    """
    groups = np.where(np.isnan(values), -1, sections if n_zones == 2 else 0)
    zones, arbitrary = np.full(len(values), -1, np.int16), 0
    for group in members(groups, int(groups.max(initial=0)) + 1):
        order = group[np.argsort(values[group], kind="stable")]
        ranked = (np.arange(1, len(order) + 1) * n_zones - 1) // max(len(order), 1)
        zones[order] = ranked
        ordered, cuts = values[order], np.flatnonzero(np.diff(ranked))
        split = ordered[cuts][ordered[cuts] == ordered[cuts + 1]]
        arbitrary += int(np.isin(ordered, split).sum())
    return zones, arbitrary
