"""The figures of a comparison and of a count. A click on them asks for the tissue."""

from typing import Any

import pandas as pd
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from napari_cn.analysis.groups.comparison import MAX_PANELS
from napari_cn.analysis.groups.result import GroupComparison
from napari_cn.analysis.result import Result
from napari_cn.core.statistics.corrections import ALPHA
from napari_cn.plots.abundance import bar_at
from napari_cn.plots.groups import dot_at
from napari_cn.widgets.parts.controls import tip
from napari_cn.widgets.parts.panel import ResultPanel

_BOXES_IN_A_ROW = 10


class AbundancePanel(ResultPanel):
    picked = Signal(str, list, object)
    """A sample was clicked: its name, its images and the label concerned, if one is."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer, "Abundance")
        self.view.setToolTip(tip("Click a bar to open that tissue."))
        self.view.clicked.connect(self._on_click)

    def _on_click(self, event: Any) -> None:
        if (bar := bar_at(event)) and not self.result.settings.within:
            images = self.result.images_of(*bar, self.chooser.value)
            self.picked.emit(bar[1], images, None)


class ComparisonPanel(ResultPanel):
    picked = Signal(str, list, object)
    """As for `AbundancePanel`."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer, "Group comparison")
        self.view.setToolTip(tip("Click a dot to open that tissue."))
        self.view.clicked.connect(self._on_click)
        self.features = QTreeWidget(rootIsDecorated=False, uniformRowHeights=True)
        self.features.setHeaderLabels(["Label", "q"])
        self.features.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.features.setToolTip(
            tip("Each label's smallest q. Select those to plot, with Ctrl or Shift.")
        )
        header = self.features.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.features.itemSelectionChanged.connect(self.redraw)
        self.splitter.addWidget(self.features)
        self.splitter.setSizes([1000, 180])
        self.offer_tables(
            {
                "Tests of pairs…": "table",
                "Tests of all groups at once…": "overall",
                "The value of every dot…": "observations",
            }
        )

    def options(self) -> dict[str, Any]:
        if self.chooser.value != "boxes":
            return {}
        items = sorted(
            self.features.selectedItems(), key=self.features.indexOfTopLevelItem
        )
        names = [item.data(0, Qt.ItemDataRole.UserRole) for item in items[:MAX_PANELS]]
        in_a_row = (
            0 < len(names) * len(self.result.comparison.groups) <= _BOXES_IN_A_ROW
        )
        return {"features": names or None, "rows": 1 if in_a_row else None}

    def set_result(self, result: Result) -> None:
        assert isinstance(result, GroupComparison)
        best = result.table.sort_values("p", kind="stable").drop_duplicates("feature")
        self.features.blockSignals(True)
        self.features.clear()
        items = [_item(*row) for row in best[["feature", "name", "q"]].to_numpy()]
        self.features.addTopLevelItems(items)
        for item in items[: max(1, 6 // len(result.comparison.groups))]:
            item.setSelected(True)
        self.features.blockSignals(False)
        super().set_result(result)

    def _on_click(self, event: Any) -> None:
        if self.chooser.value == "boxes" and (dot := dot_at(event)):
            images = self.result.comparison.images_of(dot.group, dot.sample)
            self.picked.emit(dot.sample, images, self.result.label_of(dot.feature))

    def state(self, result: GroupComparison) -> object:
        return result.run.id, result.titles


def _item(feature: str, name: str, q: float) -> QTreeWidgetItem:
    item = QTreeWidgetItem([name, "–" if pd.isna(q) else f"{q:#.2g}"])
    item.setData(0, Qt.ItemDataRole.UserRole, feature)
    font = item.font(1)
    font.setBold(bool(q <= ALPHA))
    item.setFont(1, font)
    return item
