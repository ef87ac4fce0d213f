"""A result below the canvas: its figures, and buttons to export them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import Label
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QMenu,
    QSizePolicy,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from napari_cn.analysis.result import Result
from napari_cn.data.files import slug
from napari_cn.data.writers.csv import write_csv
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.controls import Chooser, Note, button
from napari_cn.widgets.parts.dialogs import FIGURES, TABLES
from napari_cn.widgets.parts.figure import FigureView
from napari_cn.widgets.parts.job import EXPECTED


class Panel(QWidget):
    """A widget that opens below the canvas."""

    def __init__(self, viewer: Any, title: str) -> None:
        super().__init__()
        self.viewer, self.title = viewer, title
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def present(self) -> None:
        """Open below the canvas, or as a window of its own without a real viewer."""
        if not hasattr(self.viewer, "window"):
            self.show()
            return
        if self.parentWidget() is None:
            self._dock()
        for widget in (self, self.parentWidget()):
            widget.show()
            widget.raise_()

    def _dock(self) -> None:
        before, size = self.viewer.canvas.size[0], self.viewer.window.geometry()[2:]
        dock = self.viewer.window.add_dock_widget(self, name=self.title, area="bottom")
        window = dock.parentWidget()
        others = [  # napari's own `tabify` would join an enlarged panel too
            each
            for each in window.findChildren(QDockWidget)
            if window.dockWidgetArea(each) == Qt.DockWidgetArea.BottomDockWidgetArea
            if each is not dock and not each.isFloating()
        ]
        if others:
            window.tabifyDockWidget(others[-1], dock)
        for corner, area in (
            (Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea),
            (Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea),
        ):
            window.setCorner(corner, area)  # side docks keep their full height
        dock.show()
        window.layout().activate()
        if not window.isMaximized():
            window.resize(*size)  # it grew while the panel lay under the side docks
        window.resizeDocks(
            [dock], [int(0.42 * window.height())], Qt.Orientation.Vertical
        )
        window.layout().activate()
        # Keep in sight the tissue that was, on the smaller canvas.
        self.viewer.scene.camera.zoom *= min(1, self.viewer.canvas.size[0] / before)

    def enlarge(self) -> None:
        """Float over most of the window, or go back below the canvas."""
        if (dock := self.parentWidget()) is not None:
            dock.setFloating(not dock.isFloating())
            if dock.isFloating():
                dock.setGeometry(
                    dock.parentWidget().geometry().adjusted(30, 60, -30, -60)
                )

    def dismiss(self) -> None:
        if self.parentWidget() is not None:
            before = self.viewer.canvas.size[0]
            window = self.parentWidget().parentWidget()
            self.viewer.window.remove_dock_widget(self)
            window.layout().activate()
            self.viewer.scene.camera.zoom *= max(1, self.viewer.canvas.size[0] / before)
        self.hide()


class ResultPanel(Panel):
    """Shows the `plots` of any result. Subclasses add controls and `options`."""

    def __init__(self, viewer: Any, title: str) -> None:
        super().__init__(viewer, title)
        self.result: Any = None
        self._state: object = None
        self.view = FigureView(viewer)
        self.note = Note()
        self.chooser = Chooser(tooltip="The figure to show.")
        self.chooser.native.setMinimumContentsLength(18)
        self.chooser.changed.connect(self.redraw)
        self.figure_button = button(
            "Figure…", lambda: self.export(FIGURES), "Save as PNG, SVG or PDF."
        )
        self.table_button = button(
            "Table…",
            lambda: self.export(TABLES),
            "Save the figure's numbers as CSV.",
        )
        self.tools = QHBoxLayout()
        self.tools.addWidget(self.chooser.native)
        self.tools.addStretch()
        self.enlarge_button = button(
            "Enlarge",
            self.enlarge,
            "Show this over the window, or below the canvas again.",
        )
        self._export_label = Label(value="Export:")
        self._last_tools = (
            self.enlarge_button,
            self._export_label,
            self.figure_button,
            self.table_button,
        )
        for tool in self._last_tools:
            self.tools.addWidget(tool.native)
        self.splitter = QSplitter()
        """Holds the figure, and whatever a subclass puts beside it."""
        self.splitter.addWidget(self.view)
        self.splitter.setStretchFactor(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 2, 6, 4)
        layout.setSpacing(3)
        layout.addLayout(self.tools)
        layout.addWidget(self.note.native)
        layout.addWidget(self.splitter, 1)

    def resizeEvent(self, event: Any) -> None:
        floats = self.parentWidget() is not None and self.parentWidget().isWindow()
        self.enlarge_button.text = "Put back" if floats else "Enlarge"

    def add_tool(self, widget: Any, redraws: bool = True) -> None:
        """Put a control beside the figure list."""
        stretch = self.tools.count() - len(self._last_tools) - 1
        self.tools.insertWidget(stretch, widget.native)
        if redraws:
            widget.changed.connect(self.redraw)

    def offer_tables(self, tables: Mapping[str, str]) -> None:
        """Offer attributes of the result, by their menu text, beside the figure's numbers."""
        menu = QMenu(self)
        menu.addAction("The numbers of this figure…", lambda: self.export(TABLES))
        for text, name in tables.items():
            menu.addAction(text, partial(self._export_table, name))
        self.table_button.text = "Table"
        self.table_button.native.setMenu(menu)

    def state(self, result: Any) -> object:
        """All that its figures depend on."""
        return result.run.id

    def follow(self, result: Result) -> None:
        """`set_result`, unless nothing has changed: what the user typed or chose stays."""
        before, self._state = self._state, self.state(result)
        if before == self._state:
            self.result = result
        else:
            self.set_result(result)

    def options(self) -> dict[str, Any]:
        """The keywords for the chosen plot."""
        return {}

    def plot_names(self, result: Result) -> list[str]:
        return list(result.plots)

    def set_result(self, result: Result) -> None:
        self.result = result
        plots = [(result.plots[name].title, name) for name in self.plot_names(result)]
        self.chooser.offer(plots, self.chooser.value)
        self.chooser.native.setHidden(len(plots) < 2)
        self.redraw()

    def redraw(self) -> None:
        if self.result is not None:
            result, name, options = self.result, self.chooser.value, self.options()
            self.attempt(lambda: self.view.draw(lambda: result.plot(name, **options)))

    def export(self, kinds: dict[str, str]) -> None:
        name = self.chooser.value
        self.save_as(
            slug(name),
            kinds,
            lambda path: self.result.export(path, name, **self.options()),
        )

    def _export_table(self, name: str) -> None:
        table, file = getattr(self.result, name), f"{slug(self.result.title)}_{name}"
        self.save_as(file, TABLES, partial(write_csv, table))

    def save_as(
        self, name: str, kinds: dict[str, str], write: Callable[[Path], object]
    ) -> None:
        """Ask for a file of one of `kinds`, and write it."""
        path = dialogs.file_to_save(self, "Export", name, kinds)
        if path and self.attempt(lambda: write(path)):
            self.note.say(f"Wrote {path}")

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do something, showing bad input as a message. False if there was any."""
        try:
            action()
        except EXPECTED as error:
            self.note.say(str(error), warning=True)
            return False
        self.note.say("")
        return True
