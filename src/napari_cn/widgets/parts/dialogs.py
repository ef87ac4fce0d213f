"""Questions to the user. Call these through the module, so that tests can answer."""

from collections.abc import Mapping
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMessageBox,
    QVBoxLayout,
    QWidget,
)

FIGURES = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document"}
TABLES = {".csv": "CSV table"}


def ask(parent: QWidget | None, question: str, *answers: str) -> str | None:
    """One of `answers`, or None for Cancel."""
    box = QMessageBox(parent)
    box.setWindowTitle("napari-cn")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    buttons = [
        box.addButton(text, QMessageBox.ButtonRole.AcceptRole) for text in answers
    ]
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    return dict(zip(buttons, answers, strict=True)).get(box.clickedButton())


def text(parent: QWidget | None, question: str) -> str | None:
    """A line that the user types, or None for Cancel."""
    label, line = QLabel(question, wordWrap=True), QLineEdit()
    label.setTextFormat(Qt.TextFormat.PlainText)
    return line.text() if confirm(parent, "napari-cn", label, line, height=0) else None


def file_to_save(
    parent: QWidget, title: str, name: str, kinds: Mapping[str, str]
) -> Path | None:
    """A path that ends in one of `kinds`, which are descriptions by suffix."""
    filters = {f"{about} (*{suffix})": suffix for suffix, about in kinds.items()}
    dialog = QFileDialog(parent, title, name, ";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.filterSelected.connect(
        lambda chosen: dialog.setDefaultSuffix(filters[chosen])
    )
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def files_to_open(parent: QWidget, title: str, patterns: str = "*") -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, "", f"Files ({patterns})")
    return [Path(name) for name in names]


def file_to_open(parent: QWidget, title: str, patterns: str = "*") -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, "", f"Files ({patterns})")
    return Path(name) if name else None


def folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def new_folder(parent: QWidget, title: str, name: str) -> Path | None:
    """A place and a name for a folder that the caller makes."""
    options = QFileDialog.Option.DontConfirmOverwrite
    chosen, _ = QFileDialog.getSaveFileName(parent, title, name, options=options)
    return Path(chosen) if chosen else None


def confirm(
    parent: QWidget | None, title: str, *widgets: QWidget, height: int = 480
) -> bool:
    """Show controls above OK and Cancel, and say whether OK was pressed."""
    dialog = QDialog(parent, windowTitle=title)
    kinds = QDialogButtonBox.StandardButton
    buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    for widget in (*widgets, buttons):
        layout.addWidget(widget)
    dialog.resize(440, max(height, layout.totalHeightForWidth(440)))
    accepted = bool(dialog.exec())
    for widget in widgets:  # the caller still reads them, so they outlive the dialog
        widget.setParent(None)
    return accepted
