"""The result of clustering stages: the search in each, and the links between them."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from napari_cn.analysis.clustering.result import Clusters
from napari_cn.analysis.clustering.settings import StageSettings
from napari_cn.analysis.clustering.staging import sheet_stages
from napari_cn.analysis.neighborhoods.names import suggest_names
from napari_cn.analysis.result import Plot
from napari_cn.analysis.types import window_text
from napari_cn.core.clustering.stages import (
    FEWEST_ROWS,
)
from napari_cn.errors import counted, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MATCHED = {
    "size": "median cells per cluster",
    "share": "median share of cells per cluster",
    "count": "1 / number of clusters",
}


class StageClusters(Clusters[StageSettings]):
    """What `cluster_stages` returns. `StageClusters.of(source, name)` reopens it."""

    analysis = "stages"
    title = "Stage clusters"
    settings_type = StageSettings
    citations = (
        "Zheng et al. (2025). Nat Biomed Eng, doi:10.1038/s41551-025-01423-7.",
        "Traag VA, Waltman L, van Eck NJ (2019). From Louvain to Leiden. Sci Rep 9:5233.",
    )

    @cached_property
    def stages(self) -> pd.DataFrame:
        """A row per stage: what the search chose, and whether that is at a bound."""
        table = self.run.tables["stages"].set_index("stage")
        sizes = self.links.groupby("stage", sort=False)["cells"]
        table.insert(0, "cells", sizes.sum())
        search, searched = (
            self.settings.search,
            ~table["anchor"] & (table["neighbors"] > 0),
        )
        ranges = {
            "neighbors": (search.min_neighbors, search.max_neighbors),
            "resolution": (search.resolution_min, search.resolution_max),
        }
        bounds = {
            f"{name}_at_bound": searched & table[name].isin(ends) & (ends[0] < ends[1])
            for name, ends in ranges.items()
        }
        return table.assign(clusters=sizes.size(), median_size=sizes.median(), **bounds)

    @property
    def curves(self) -> pd.DataFrame:
        """All that was tried: by stage, the `statistic` for each `value` of a `parameter`."""
        return self.run.tables["curves"]

    @property
    def links(self) -> pd.DataFrame:
        """A row per cluster: its stage, and the nearest cluster of the stage before."""
        return self.run.tables["links"].set_axis(self._index).assign(cells=self._cells)

    @property
    def notes(self) -> list[str]:
        """Stages that are too small for the search, or that it could not match."""
        table, search = self.stages, self.settings.search
        wanted = np.where(
            table["anchor"], search.anchor_neighbors, search.min_neighbors
        )
        small = (table["neighbors"] < wanted) | (table["cells"] <= search.max_neighbors)
        notes = [
            f"{name!r} has only {counted(row.distinct, 'different profile')} in "
            f"{counted(row.cells, 'cell')}, so "
            + (
                "it is one cluster."
                if row.distinct < FEWEST_ROWS
                else f"each takes {row.neighbors} neighbors and its clusters mean little."
            )
            for name, row in table[small].iterrows()
        ]
        if not small.all():
            notes += [
                f"The other stages were matched to {name!r}, which is too small to be "
                "the anchor. Leave the small stages out of the order."
                for name in table.index[small & table["anchor"]]
            ]
        return notes + [
            f"In {listing(at)}, the best {name} is at an end of the range. "
            "A wider range may match the anchor better."
            for column, name in (
                ("neighbors", "neighbor count"),
                ("resolution", "resolution"),
            )
            if len(at := table.index[table[f"{column}_at_bound"]])
        ]

    def problem(self) -> str | None:
        sheet = self.run.details["sheet"]
        if sheet and len(sheet) == len(self.run.images):
            now = sheet_stages(self.source, self.settings.stage, self.run.images)
            if list(now.values()) != list(sheet.values()):
                return f"The stages of the images have changed since {self.name!r} was made."
        return super().problem()

    def suggest_names(self) -> dict[int, str]:
        """A name for each cluster from its markers, or from the types in its windows."""
        if self.settings.features:
            return super().suggest_names()
        stages = self.means().groupby(self.links["stage"], sort=False)
        names = (
            n
            for _, means in stages
            for n in suggest_names(means, self._cells[means.index])
        )
        return dict(enumerate(names, 1))

    @property
    def plots(self) -> dict[str, Plot]:
        return {
            "flow": Plot(
                "Clusters from stage to stage", self._flow, lambda **_: self.links
            ),
            "search": Plot(
                "The search in each stage", self._search, lambda: self.curves
            ),
            **super().plots,
        }

    def methods(self) -> str:
        settings, table, search = self.settings, self.stages, self.settings.search
        if settings.features:
            what = f"{', '.join(settings.features)} ({settings.transform_text})"
        else:
            window = window_text(settings.window, self.run.details["unit"])
            what = f"the cell-type composition of their windows ({window})"
        chosen = "; ".join(
            f"{name}: {row.neighbors} neighbors, resolution {row.resolution:g}, "
            f"{counted(row.clusters, 'cluster')}"
            if row.neighbors
            else f"{name}: too few cells, one cluster"
            for name, row in table.iterrows()
        )
        sampled = table["cells"].max() > settings.sample
        return (
            f"Cells{f' within {settings.within}' if settings.within else ''} were clustered on "
            f"{what} by the Leiden algorithm (Traag et al. 2019; seed {settings.seed}), in "
            "each stage apart, with parameters optimized after Zheng et al. (2025). "
            f"{table['anchor'].idxmax()} was the anchor. Each other stage took the neighbor "
            f"count ({search.min_neighbors}–{search.max_neighbors}) that best matched its "
            f"neighbor distance, and the resolution ({search.resolution_min:g}–"
            f"{search.resolution_max:g}) that best matched its {_MATCHED[settings.match]} "
            f"({chosen}). "
            + f"Graphs were built on up to {settings.sample:,} cells per stage. "
            * int(sampled)
            + "Each cluster was linked to the nearest centroid of the stage before."
            + self._merging_text()
        )

    @property
    def _quantity(self) -> str:
        return "mean intensity" if self.settings.features else "mean fraction"

    def overview(self) -> pd.DataFrame:
        return self.stages

    def _flow(self) -> "Figure":
        from napari_cn.plots.clustering import flow_plot

        return flow_plot(self.links.assign(name=self.names), self.run.colors[self.name])

    def _search(self) -> "Figure":
        from napari_cn.plots.clustering import search_plot

        return search_plot(self.stages, self.curves, _MATCHED[self.settings.match])
