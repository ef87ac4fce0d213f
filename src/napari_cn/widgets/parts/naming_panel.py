"""A heatmap of CNs or clusters, beside their names."""

from typing import Any

from magicgui.widgets import CheckBox
from qtpy.QtCore import Signal

from napari_cn.plots.heatmap import row_at
from napari_cn.widgets.parts.controls import tip
from napari_cn.widgets.parts.names import NamesEditor
from napari_cn.widgets.parts.panel import ResultPanel


class NamingPanel(ResultPanel):
    """`what` is the word for one of the numbered groups."""

    picked = Signal(str, str)
    """A row of the heatmap was clicked: its column and its label."""

    def __init__(self, viewer: Any, title: str, what: str) -> None:
        super().__init__(viewer, title)
        self.merged = CheckBox(
            text="By class", tooltip=tip("One row for all that share a name.")
        )
        self.add_tool(self.merged)
        self.names = NamesEditor(what)
        self.splitter.addWidget(self.names)
        self.splitter.setSizes([1000, 200])
        self.view.setToolTip(
            tip("Click a row of the heatmap to pick it out in the tissue.")
        )
        self.view.clicked.connect(self._on_click)

    @property
    def by_class(self) -> bool:
        return self.merged.value and self.result.named

    def plot_names(self, result: Any) -> list[str]:
        return [name for name in result.plots if name != "map"]

    def load_names(self, result: Any) -> None:
        colors = result.run.colors[result.name]
        suggested = list(result.suggest_names().values())
        self.names.load(result.names, list(colors.values()), suggested, list(colors))
        self.merged.enabled = result.named

    def on_row(self, row: int) -> None:
        """A row of the heatmap was clicked."""

    def _on_click(self, event: Any) -> None:
        if self.chooser.value == "heatmap":
            column = self.result.class_column if self.by_class else self.result.name
            labels = list(self.result.run.colors[column])
            if (row := row_at(event)) in range(len(labels)):
                self.picked.emit(column, labels[row])
                self.on_row(row)
