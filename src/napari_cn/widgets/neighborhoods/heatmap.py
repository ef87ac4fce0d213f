"""The heatmap of a neighborhood run, beside the names of its CNs."""

from typing import Any

from magicgui.widgets import CheckBox

from napari_cn.analysis.neighborhoods.columns import CN
from napari_cn.analysis.result import Result
from napari_cn.widgets.parts.controls import tip
from napari_cn.widgets.parts.naming_panel import NamingPanel
from napari_cn.widgets.trust.bar import TrustBar


class HeatmapPanel(NamingPanel):
    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer, "CN heatmap", CN)
        self.numbers = CheckBox(
            text="Show mean fractions",
            value=True,
            tooltip=tip("Write each type's mean fraction in its square."),
        )
        self.show_trust = CheckBox(
            text="Trust",
            value=True,
            tooltip=tip("Write beside each row how far it can be relied on."),
        )
        self.add_tool(self.numbers)
        self.add_tool(self.show_trust)
        self.trust = TrustBar(viewer)
        self.layout().addWidget(self.trust)
        self.offer_tables({"Frequencies, a row per image and CN…": "by_image"})

    def options(self) -> dict[str, Any]:
        beside = self.trust.columns if self.show_trust.value else ()
        return {
            "numbers": self.numbers.value,
            "merged": self.by_class,
            "beside": beside,
        }

    def set_result(self, result: Result) -> None:
        self.load_names(result)
        super().set_result(result)

    def follow(self, result: Result) -> None:
        super().follow(result)
        if self.trust.follow(self.result, self.by_class):
            super().redraw()

    def redraw(self) -> None:
        if self.result is not None:
            self.trust.follow(self.result, self.by_class)
        super().redraw()

    def on_row(self, row: int) -> None:
        self.trust.explain(row)

    def dismiss(self) -> None:
        self.trust.details.dismiss()
        super().dismiss()
