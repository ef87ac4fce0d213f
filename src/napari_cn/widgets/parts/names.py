"""Naming and merging numbered groups of cells, such as CNs or clusters."""

from collections.abc import Sequence

from qtpy.QtCore import Signal
from qtpy.QtWidgets import (
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_cn.widgets.parts.controls import button, row, swatch, tip


class NamesEditor(QWidget):
    """A line per group. Groups that are given the same name merge."""

    applied = Signal(object)
    """The names by number, from 1."""

    def __init__(self, what: str) -> None:
        super().__init__()
        self._what = what
        self._suggested: Sequence[str] = ()
        self.edits: list[QLineEdit] = []
        self.table = QTableWidget(0, 1)
        self.table.setToolTip(tip(f"Name each {what}. Those with the same name merge."))
        self.table.horizontalHeader().hide()
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.verticalHeader().setDefaultSectionSize(
            self.fontMetrics().height() + 8
        )
        self.table.setTabKeyNavigation(False)
        self.suggest_button = button(
            "Suggest",
            self.suggest,
            "Fill the blank lines from what defines each group.",
        )
        self.apply_button = button(
            "Apply names",
            lambda: self.applied.emit(self.names()),
            "Write the names to the cells. Groups with the same name become one class.",
        )
        self._buttons = row(self.suggest_button, self.apply_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.table)
        layout.addWidget(self._buttons.native)

    def load(
        self,
        names: Sequence[str],
        colors: Sequence[str],
        suggested: Sequence[str],
        labels: Sequence[str],
    ) -> None:
        """Show the groups, headed by their `labels`."""
        self._suggested, self.edits = suggested, []
        self.table.setRowCount(0)
        self.table.setRowCount(len(names))
        for i, (name, color, label) in enumerate(
            zip(names, colors, labels, strict=True)
        ):
            unnamed = f"{self._what} {label}" if label.isdecimal() else label
            edit = QLineEdit(name, placeholderText=unnamed)
            edit.setCursorPosition(0)
            edit.setToolTip(tip(f"Suggested: {suggested[i]}"))
            edit.returnPressed.connect(self.apply_button.native.click)
            self.table.setVerticalHeaderItem(i, QTableWidgetItem(swatch(color), label))
            self.table.setCellWidget(i, 0, edit)
            self.edits.append(edit)

    def names(self) -> dict[int, str]:
        return {number: edit.text() for number, edit in enumerate(self.edits, 1)}

    def suggest(self) -> None:
        for edit, name in zip(self.edits, self._suggested, strict=True):
            if not edit.text().strip():
                edit.setText(name)
                edit.setCursorPosition(0)
