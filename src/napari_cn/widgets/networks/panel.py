"""The figures of a zone network run, below the canvas."""

from typing import Any

from magicgui.widgets import Label

from napari_cn.analysis.networks.result import THRESHOLD, ZoneNetworks
from napari_cn.analysis.result import Result
from napari_cn.widgets.parts.controls import Chooser, Note, decimal_box, row, tip
from napari_cn.widgets.parts.panel import ResultPanel

_LAYOUTS = {
    "networks": {"columns": 3},
    "changes": {"columns": 5, "pairs": 10},
    "comparison": {},
}
"""Options that suit a wide panel."""


class NetworkPanel(ResultPanel):
    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer, "Networks")
        self.specimen = Chooser(tooltip="The specimen to show.")
        self.dims = Chooser(tooltip="The fit to show.")
        for chooser, letters in (
            (self.chooser, 14),
            (self.specimen, 6),
            (self.dims, 2),
        ):
            chooser.native.setMinimumContentsLength(letters)
        self.threshold = decimal_box(
            0,
            1,
            decimals=2,
            step=0.01,
            tooltip=tip(
                "Draw only stronger edges. This tidies the picture; it is no test."
            ),
        )
        self.threshold.value = THRESHOLD
        self.add_tool(Label(value="|ρ| >"), redraws=False)
        self.add_tool(self.threshold)
        self.offer_tables({"The edges of every specimen…": "edges"})
        self.cautions = Note()
        # Below the figure, since one row of all tools is wider than a laptop allows.
        self._foot = row(self.specimen, self.dims, self.cautions)
        self._foot.native.layout().setStretch(2, 1)
        self.layout().addWidget(self._foot.native)
        for tool in (self.specimen, self.dims):
            tool.changed.connect(self.redraw)

    def options(self) -> dict[str, Any]:
        return {
            "specimen": self.specimen.value,
            "dims": self.dims.value if self.result.compares else None,
            "threshold": self.threshold.value,
            **_LAYOUTS[self.chooser.value],
        }

    def redraw(self) -> None:
        self.dims.enabled = self.chooser.value == "networks"
        self.threshold.enabled = self.chooser.value != "changes"
        super().redraw()

    def plot_names(self, result: Result) -> list[str]:
        return [name for name in result.plots if name in _LAYOUTS]

    def set_result(self, result: Result) -> None:
        assert isinstance(result, ZoneNetworks)
        self.specimen.offer(result.specimens, self.specimen.value)
        self.specimen.native.setHidden(len(result.specimens) < 2)
        self.dims.offer([("3D", 3), ("2D", 2)], self.dims.value)
        self.dims.native.setHidden(not result.compares)
        self.cautions.say(result.notes[0])
        self.cautions.tooltip = tip(" ".join(result.notes))
        super().set_result(result)
