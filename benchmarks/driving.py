"""A real viewer whose buttons a benchmark presses, and a clock on its event loop."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QAbstractButton, QDialog, QMenu

_BEAT = 0.01
_QUIET = 0.25
"""Seconds without work or a late beat, after which the docks' timers have run out."""


class Window:
    """Each method is one act of a user, and returns when the window is at rest.

    `seconds` adds up the waits, and `pause` is the longest that the window stood still.
    """

    def __init__(self) -> None:
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1366, 740)
        self.dock: Any = None
        self._jobs: list[Any] = []
        self._errors: list[BaseException] = []
        sys.excepthook = lambda _, error, __: self._errors.append(error)
        self.restart_clock()
        self.do(lambda: None)

    def restart_clock(self) -> None:
        self.seconds = self.pause = 0.0

    def open(self, name: str) -> "Window":
        def show() -> None:
            # Not imported before, so that the first dock pays for it as a user's does.
            from napari_cn.widgets.parts import dock, job

            # A refusal must fail the benchmark, and not pass for a quick run.
            job.explained = lambda error: self._errors.append(error) or str(error)
            self.dock = dock.open_dock(self.viewer, name)
            self._jobs.append(self.dock.job)

        return self.do(show)

    def answer(self, **answers: str) -> "Window":
        """Say what the functions of `dialogs` with these names will return."""
        from napari_cn.widgets.parts import dialogs

        for name, text in answers.items():
            value = text if name == "ask" else Path(text).absolute()
            value = [value] if name == "files_to_open" else value
            setattr(dialogs, name, lambda *_, value=value: value)
        return self

    def press(self, text: str) -> "Window":
        """Click the one button in sight that says this."""
        (button,) = (
            each
            for each in self._find(QAbstractButton)
            if each.text() == text and each.isEnabled() and each.isVisible()
            if not each.visibleRegion().isEmpty() or self.dock.native.isAncestorOf(each)
        )
        return self.do(button.click)

    def choose(self, *path: str) -> "Window":
        """Pick an entry of the dock's menus, by way of its submenu if it has one."""
        menus = self.dock.native.findChildren(QMenu)
        for text in path:
            entry = next(a for m in menus for a in m.actions() if a.text() == text)
            menus = [menu for menu in menus if menu.menuAction() is entry]
            for submenu in menus:
                submenu.aboutToShow.emit()
        return self.do(entry.trigger)

    def do(self, act: Callable[[], object]) -> "Window":
        start = last = active = time.perf_counter()
        act()
        self._jobs += [each.job for each in self._find(QDialog) if hasattr(each, "job")]

        def beat() -> None:
            nonlocal last, active
            now = time.perf_counter()
            self.pause = max(self.pause, now - last)
            if now - last > 3 * _BEAT or any(each.busy for each in self._jobs):
                active = now
            last = now
            if now - active > _QUIET:
                loop.quit()

        loop, timer = QEventLoop(), QTimer(interval=int(1000 * _BEAT))
        timer.timeout.connect(beat)
        timer.start()
        loop.exec()
        timer.stop()
        self.seconds += active - start
        if self._errors:
            sys.excepthook = sys.__excepthook__
            raise self._errors[0]
        return self

    def _find(self, kind: type) -> list[Any]:
        return self.viewer.window.main_menu.parentWidget().findChildren(kind)
