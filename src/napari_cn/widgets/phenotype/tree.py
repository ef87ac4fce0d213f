"""The gate tree, with the cells of each gate."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from napari_cn.analysis.gating.result import gate_colors
from napari_cn.core.colors import NO_LABEL
from napari_cn.data.labels import UNASSIGNED
from napari_cn.widgets.parts.controls import swatch, tip
from napari_cn.widgets.phenotype.draft import Draft


class GateTree(QTreeWidget):
    def __init__(self, draft: Draft) -> None:
        super().__init__(columnCount=3, indentation=11, uniformRowHeights=True)
        self.rows: dict[str, QTreeWidgetItem] = {}
        self._draft = draft
        self._shape: list[tuple[str, str | None]] = []
        self.setHeaderLabels(["Gate", "Cells", "%"])
        self.headerItem().setToolTip(1, tip("In the image in view."))
        self.headerItem().setToolTip(2, tip("The share of the parent's cells."))
        self.setMinimumHeight(130)
        self.setStyleSheet("QHeaderView::section { padding: 1px 4px }")
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._rebuild()
        self._count()
        self.itemSelectionChanged.connect(self._on_selection)
        draft.changed.connect(self._refresh)
        draft.moved.connect(self._count)

    def _refresh(self) -> None:
        gates, image = self._draft.gates, self._draft.image or ""
        self.blockSignals(True)
        if (shape := [(gate.name, gate.parent) for gate in gates]) != self._shape:
            self._shape = shape
            self._rebuild()
        colors = gate_colors(gates)
        for gate in gates:
            item, font = self.rows[gate.name], self.font()
            own = gates.overrides.get(image, {}).keys() & gate.rule.markers
            font.setItalic(adjusted := bool(own) or image in gate.overrides)
            item.setFont(0, font)
            item.setIcon(0, swatch(colors.get(gate.name, "#00808080")))
            also = ", adjusted for this image" if adjusted else ""
            item.setToolTip(0, tip(f"{gate.name}: {gate.rule}{also}"))
        self.setCurrentItem(self.rows.get(self._draft.selected or ""))
        self.blockSignals(False)
        self._count()

    def _rebuild(self) -> None:
        self.clear()
        self.rows = {}
        for name, parent in self._shape:
            self.rows[name] = self._row(self.rows[parent] if parent else self, name)
        self.unassigned = self._row(self, UNASSIGNED)
        self.unassigned.setFlags(Qt.ItemFlag.ItemIsEnabled)
        self.unassigned.setIcon(0, swatch(NO_LABEL))
        self.unassigned.setToolTip(0, tip("The cells that get no phenotype."))
        self.expandAll()

    def _row(self, above: Any, name: str) -> QTreeWidgetItem:
        item = QTreeWidgetItem(above, [name])
        for column in (1, 2):
            item.setTextAlignment(
                column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            )
        return item

    def _count(self) -> None:
        preview = self._draft.live
        counts = {n: preview.count(n) for n in [None, *self.rows]} if preview else {}
        for name, parent in self._shape:
            _write(self.rows[name], counts.get(name), counts.get(parent))
        left = preview.unassigned() if preview and self.rows else 0
        _write(self.unassigned, left, counts.get(None))
        self.unassigned.setHidden(not left)

    def _on_selection(self) -> None:
        self._draft.select(next((item.text(0) for item in self.selectedItems()), None))


def _write(item: QTreeWidgetItem, count: int | None, whole: int | None) -> None:
    item.setText(1, "" if count is None else f"{count:,}")
    item.setText(2, f"{100 * (count or 0) / whole:.1f}" if whole else "")
