"""One specimen's cells, ready for analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.core.arrays import members


@dataclass(frozen=True, eq=False)
class Tissue:
    """The cells that have a position and a section, in an order that is their own.

    They run section by section, from the lowest, each in canonical order.
    """

    name: str
    cells: pd.DataFrame
    """image, `place` in that image and `row` in the source."""
    points: NDArray[np.float64]
    """x, y and z in µm, registered."""
    sections: NDArray[np.intp]
    section_names: list[str]
    spacing: float | None
    """The usual distance between sections; None if they form no stack."""
    types: NDArray[np.signedinteger]
    """Each cell's place among the nodes, or -1."""
    given: NDArray[np.float64]
    """(cells, nodes) precomputed densities; with cell types it has no columns."""
    zone_values: NDArray[Any]
    """The zone column's codes or numbers; empty if there is none."""

    @cached_property
    def by_section(self) -> dict[str, NDArray[np.intp]]:
        groups = members(self.sections, len(self.section_names))
        return dict(zip(self.section_names, groups, strict=True))
