"""Work off the GUI thread, with its progress, log and Cancel button."""

import html
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from magicgui.widgets import Container
from napari.qt.threading import create_worker
from psygnal import Signal
from qtpy.QtCore import QCoreApplication, QTimer
from qtpy.QtGui import QTextCursor
from qtpy.QtWidgets import QPlainTextEdit, QProgressBar

from napari_cn.errors import Cancelled, ImagesFailed, InputError, explained
from napari_cn.runner import Runner, listening
from napari_cn.widgets.parts.controls import Note, button, holding, row

EXPECTED = (InputError, ImagesFailed, OSError)
"""Errors that are shown as a message. Others are bugs, and reach napari's traceback."""


class Job(Container):
    """Runs one piece of work at a time."""

    busy_changed = Signal(bool)

    def __init__(self) -> None:
        self.status = Note()
        self.bar = QProgressBar()
        self.log = QPlainTextEdit(readOnly=True, maximumBlockCount=20_000)
        self.log.setFixedHeight(4 * self.log.fontMetrics().lineSpacing())
        self.log.hide()
        self.cancel_button = button(
            "Cancel", self.cancel, "Stop at the next safe point."
        )
        self._progress = row(holding(self.bar), self.cancel_button)
        super().__init__(
            widgets=[self._progress, self.status, holding(self.log)], labels=False
        )
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(2)
        self._progress.native.hide()
        self._runner: Runner | None = None
        # Filled by the worker and shown a few times a second: repainting for each of
        # thousands of images would slow the work itself.
        self._lines: deque[tuple[str, bool]] = deque()
        self._reports: deque[tuple[str, int, int]] = deque(maxlen=1)
        self._timer = QTimer(self.native, interval=200)
        self._timer.timeout.connect(self._catch_up)
        self._notes: list[str] = []
        if app := QCoreApplication.instance():
            app.aboutToQuit.connect(lambda: self.cancel())

    @property
    def busy(self) -> bool:
        return self._runner is not None

    def start(
        self,
        work: Callable[[Runner], Any],
        then: Callable[[Any], object] = lambda value: None,
        workers: int | None = None,
        asking: Mapping[type, Callable[[Any], object]] | None = None,
    ) -> None:
        """Call `work(runner)` on another thread, and `then(its value)` on this one.

        `asking` has, for kinds of error that the user can answer, what to call instead.
        """
        if self.busy:
            self.status.say("Wait for the work in hand, or cancel it.", warning=True)
            return
        runner = self._runner = Runner(workers, lambda *now: self._reports.append(now))
        outcome: list[Any] = []

        def attempt() -> None:
            with listening(lambda *line: self._lines.append(line)):
                try:
                    outcome.append(work(runner))
                except Exception as error:
                    outcome.append(error)

        self._notes = []
        self.status.say("")
        self._on_progress("Starting", 0, 0)
        self._progress.native.show()
        self.busy_changed.emit(True)
        self._worker = create_worker(attempt, _start_thread=False)
        self._worker.finished.connect(
            lambda: self._finish(outcome[0], then, asking or {})
        )
        self._worker.start()
        self._timer.start()

    def cancel(self) -> None:
        if self._runner:
            self._runner.cancel()

    def write(self, text: str, warning: bool = False) -> None:
        """Add a line to the log."""
        self._write([(text, warning)])

    def clear(self) -> None:
        """Forget what was said of earlier work."""
        self.status.say("")
        self.log.clear()
        self.log.hide()

    def done(self, text: str) -> None:
        """Say what was achieved, and repeat the last warning so that it is seen."""
        more = f" ({len(self._notes) - 1} more in the log)" if self._notes[1:] else ""
        note = f" {self._notes[-1]}{more}" if self._notes else ""
        status, idle = _brief(text + note), self.log.isHidden()
        self.write(text)
        self.log.moveCursor(QTextCursor.MoveOperation.End)
        self.log.setHidden(idle and status == text)  # it would only repeat the status
        self.status.say(status, warning=bool(note))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show bad input in this block as a message."""
        try:
            yield
        except EXPECTED as error:
            self.write(explained(error), warning=True)
            self.status.say(_brief(explained(error)), warning=True)

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        """`action` as a slot, whose bad input is shown as a message."""

        def attempt(*_: object) -> None:
            with self.reporting():
                action()

        return attempt

    def _write(self, lines: list[tuple[str, bool]]) -> None:
        blocks = []
        for text, warning in lines:
            line = html.escape(text).replace("\n", "<br>")
            blocks.append(
                f"<div><b>{line}</b></div>" if warning else f"<div>{line}</div>"
            )
        self.log.appendHtml("".join(blocks))
        self.log.show()
        self._notes += [text for text, warning in lines if warning]

    def _catch_up(self) -> None:
        if self._lines:
            self._write([self._lines.popleft() for _ in range(len(self._lines))])
        if self._reports:
            self._on_progress(*self._reports.pop())

    def _on_progress(self, stage: str, done: int, total: int) -> None:
        self.bar.setRange(0, total if total > 1 else 0)
        self.bar.setValue(done)
        self.bar.setFormat("%v of %m")
        self.status.say(f"{stage}…")

    def _finish(
        self,
        outcome: Any,
        then: Callable[[Any], object],
        asking: Mapping[type, Callable[[Any], object]],
    ) -> None:
        self._timer.stop()
        self._catch_up()
        self._runner = None
        self._progress.native.hide()
        self.status.say("")
        try:
            with self.reporting():
                if isinstance(outcome, Cancelled):
                    self.done("Cancelled.")
                elif ask := asking.get(type(outcome)):
                    ask(outcome)
                elif isinstance(outcome, Exception):
                    raise outcome
                else:
                    then(outcome)
        finally:
            self.busy_changed.emit(self.busy)


def _brief(text: str, most: int = 320) -> str:
    return text if len(text) <= most else f"{text[:most]}… (see the log)"
