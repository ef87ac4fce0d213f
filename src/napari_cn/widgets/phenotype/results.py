"""The figures of a gating or a clustering, beside the names of the clusters."""

from typing import Any

from napari_cn.analysis.clustering.result import CLUSTER, Clusters
from napari_cn.analysis.result import Result
from napari_cn.widgets.parts.naming_panel import NamingPanel


class PhenotypePanel(NamingPanel):
    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer, "Phenotypes", CLUSTER)
        self.offer_tables({"Counts, a row per image and group…": "by_image"})

    def options(self) -> dict[str, Any]:
        heatmap = self.chooser.value == "heatmap"
        self.merged.native.setHidden(not heatmap)
        return {"merged": self.by_class} if heatmap else {}

    def set_result(self, result: Result) -> None:
        self.names.setHidden(not isinstance(result, Clusters))
        if isinstance(result, Clusters):
            self.load_names(result)
        if type(result) is not type(self.result):
            self.chooser.offer([])
        super().set_result(result)
