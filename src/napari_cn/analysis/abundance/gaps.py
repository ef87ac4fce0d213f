"""Counting without the cells that lack a marker, which would pass for negative ones.

Such a cell is left out of every population that the marker has a say in, even if it
failed a gate above. Else an image without CD8 would still have 0% of CD8 T cells.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.abundance.counting import ALL_CELLS, Census, parents_of
from napari_cn.analysis.abundance.populations import Population
from napari_cn.analysis.abundance.settings import AbundanceSettings
from napari_cn.analysis.markers import read_markers
from napari_cn.core.arrays import Mask, group_sizes
from napari_cn.data.image import Image
from napari_cn.runner import Runner

UNMEASURED = "unmeasured"
"""The column of the cells that were taken out of a row's total."""


def without_gaps(
    table: pd.DataFrame, census: Census, settings: AbundanceSettings, runner: Runner
) -> pd.DataFrame:
    """A table of counts, redone on the measured cells. Areas shrink with them."""
    parents = parents_of(census, settings.of)
    markers = {
        name: {m for each in (name, *parents[name]) for m in census.gaps.get(each, ())}
        for name in table["population"].unique()
    }
    if not any(markers.values()):
        return table
    step = _Recount(
        settings,
        census.populations,
        census.regions,
        census.whole == ALL_CELLS,
        census.gates,
        parents,
        markers,
    )
    found = np.concatenate([*runner.map(step, census.opened, "Counting").values()])
    count, total, parent_count, measured, ground = found.swapaxes(0, 1).reshape(5, -1)
    if "area" in table:
        share = np.where(ground > 0, measured / ground.clip(min=1), 1)
        table = table.assign(area=table["area"] * share)
    return table.assign(
        **{UNMEASURED: table["total"] - total},
        count=count,
        total=total,
        parent_count=parent_count,
    )


@dataclass(frozen=True)
class _Recount:
    """Counts one image: (populations, the five numbers of a row, regions)."""

    settings: AbundanceSettings
    populations: list[str]
    regions: list[str]
    of_all: bool
    gates: Mapping[str, list[Population]]
    parents: Mapping[str, Sequence[str]]
    markers: Mapping[str, set[str]]

    def __call__(self, image: Image) -> NDArray[np.int64]:
        everyone, within = np.ones(image.n_cells, bool), self.settings.within
        region = image.codes(within, self.regions) if within else 0 * everyone
        codes = image.codes(self.settings.labels, self.populations)
        values = read_markers(image, sorted(set().union(*self.markers.values())))
        whole = everyone if self.of_all else codes >= 0

        @cache
        def members(name: str) -> Mask:
            if self.gates:
                return self.gates[name][0].members(image)
            return codes == self.populations.index(name)

        rows = []
        for name, markers in self.markers.items():
            known = np.all([everyone, *(~np.isnan(values[m]) for m in markers)], axis=0)
            above = np.any([*map(members, self.parents[name])] or [whole], axis=0)
            around = [gate.name for gate in self.gates.get(name, ()) if gate.spatial]
            ground = members(around[0]) if around else everyone
            masks = [known & mask for mask in (members(name), whole, above, ground)]
            rows.append(
                [group_sizes(region[m], len(self.regions)) for m in (*masks, ground)]
            )
        return np.array(rows)
