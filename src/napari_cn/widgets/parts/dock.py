"""The frame that every dock has."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from magicgui.widgets import Container, PushButton
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QFrame, QScrollArea, QSizePolicy

from napari_cn.data.layer import unwrapped
from napari_cn.viewer.session import Session
from napari_cn.widgets.parts import canvas, dialogs, unsaved
from napari_cn.widgets.parts.controls import button, column
from napari_cn.widgets.parts.job import Job

PLUGIN = "napari-cn"
_TABS = {
    "Cellular neighborhoods": "CNs",
    "Compare groups": "Groups",
    "Zone networks": "Networks",
    "Scans to cells": "Scans",
}
"""What docks are called on their tabs, where whole names would be cut to a letter."""


def open_dock(viewer: Any, name: str) -> Any:
    """Open one of the plugin's docks, or bring it forward, and return its widget."""
    dock, widget = unwrapped(viewer).window.add_plugin_dock_widget(PLUGIN, name)
    dock.show()
    dock.raise_()
    return widget


class Dock(Container):
    """Settings that scroll on a small screen, above a footer that always shows.

    It works with a `ViewerModel` too. Subclasses take `napari_viewer`, fill `body` and
    `footer`, and let go of the viewer in `on_close`.
    """

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(labels=False)
        self.viewer = unwrapped(napari_viewer)
        self.session = Session.of(self.viewer)
        canvas.guard(self.viewer)
        self.body, self.footer, self.job = column(), column(), Job()
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(self.body.native)
        self.body.margins = (0, 0, 4, 0)
        self.extend([self.footer, self.job])
        self.native.layout().insertWidget(0, self._scroll, 1)
        self.margins = (6, 4, 6, 4)
        self.native.setSizePolicy(
            QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding
        )
        self._closed = self._in_sight = self._was_hidden = False
        self._followed: list[tuple[Any, Callable[..., object]]] = []
        self._watcher = _Watcher(self)
        self.native_parent_changed.connect(self._on_parent)

    def on_close(self) -> None:
        """The dock was closed."""
        self.job.cancel()
        while self._followed:
            signal, slot = self._followed.pop()
            signal.disconnect(slot)

    def on_visible(self, visible: bool) -> None:
        """The dock was hidden, or shown again."""

    def follow(self, slot: Callable[..., object], *signals: Any) -> None:
        """Connect signals of the viewer or its session, until the dock is closed."""
        for signal in signals:
            signal.connect(slot)
            self._followed.append((signal, slot))

    def add_action(self, menu: Any, text: str, action: Callable[[], object]) -> Any:
        """An entry of a menu, whose bad input is shown as a message."""
        entry = menu.addAction(text.replace("&", "&&"))
        entry.triggered.connect(self.job.guarded(action))
        return entry

    def save_as(
        self,
        what: str,
        name: str,
        kinds: Mapping[str, str],
        write: Callable[[Path], object],
    ) -> Path | None:
        """Ask for a file of one of `kinds`, and write it."""
        if path := dialogs.file_to_save(self.native, f"Save {what}", name, kinds):
            write(path)
            self.job.status.say(f"Wrote {path}")
        return path

    def next_step(self, dock: str, tooltip: str) -> PushButton:
        """A button that opens the dock where the work goes on."""
        text = dock.removeprefix("Cellular ").capitalize()
        widget = button(f"{text} →", lambda: open_dock(self.viewer, dock), tooltip)
        widget.enabled = hasattr(self.viewer, "window")
        return widget

    def fit_width(self) -> None:
        """Be wide enough for the controls that show now."""
        bar = self._scroll.verticalScrollBar().sizeHint().width()
        self._scroll.setMinimumWidth(self.body.native.minimumSizeHint().width() + bar)

    def _on_parent(self, parent: object) -> None:
        if parent is None and not self._closed:
            self._closed = True
            self.on_close()
        elif isinstance(frame := self.native.parentWidget(), QDockWidget):
            title = frame.windowTitle().removesuffix(f" ({PLUGIN})")
            frame.setWindowTitle(_TABS.get(title, title))

    def _settle(self) -> None:
        """Runs a turn after a change of layout, Show or Hide, which come in bursts."""
        if self._closed:
            return
        self._come_forward()
        if self.native.isVisible():
            self.fit_width()
            unsaved.guard(self.session, _main_window(self.native))
        if self._in_sight != self.native.isVisible():
            self._in_sight = not self._in_sight
            self.on_visible(self._in_sight)

    def _come_forward(self) -> None:
        """napari's menus toggle a dock: they hide one behind another tab, or show it there."""
        if not isinstance(frame := self.native.parentWidget(), QDockWidget):
            return
        behind = not frame.isFloating() and frame.geometry().right() < 0
        if behind and frame.isHidden() != self._was_hidden:
            frame.show()
            frame.raise_()
        self._was_hidden = frame.isHidden()


def _main_window(widget: Any) -> Any:
    while widget.parentWidget() is not None:
        widget = widget.parentWidget()
    return widget


class _Watcher(QObject):
    def __init__(self, dock: Dock) -> None:
        super().__init__(dock.native)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(dock._settle)
        dock.native.installEventFilter(self)
        dock.body.native.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        # Spontaneous ones come from minimizing the window.
        kinds = (QEvent.Type.Show, QEvent.Type.Hide, QEvent.Type.LayoutRequest)
        if event is not None and event.type() in kinds and not event.spontaneous():
            self._timer.start(0)
        return False
