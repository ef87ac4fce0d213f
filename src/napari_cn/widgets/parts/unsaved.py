"""Asking before unsaved results are dropped, or a cohort's result is replaced."""

from typing import Any
from weakref import WeakSet

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import QWidget

from napari_cn.data.layer import METADATA_KEY, state_of
from napari_cn.data.project.project import Project
from napari_cn.runner import Runner
from napari_cn.viewer.session import Session, only_renamed
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.job import EXPECTED, Job

_NAMES = "Names belong to the whole run. Save them to all its {:,} images?"
_TRIAL = (
    "The project's result covers {:,} images. Save this one-image result in its place? "
    "The other images keep theirs, but the two are never pooled. The earlier run can be "
    "applied again."
)

_guarded: WeakSet[Session] = WeakSet()


def save(
    session: Session, parent: QWidget | None, layer: Any = None, job: Job | None = None
) -> bool:
    """Store a layer's results in its project, now or as a `job`. False if it is not."""
    layer = layer or session.layer
    state = state_of(layer)
    try:
        project = Project(state.project or "")
        for analysis in state.unsaved.intersection(project.runs):
            covered = len(project.runs[analysis].inputs)
            question = _NAMES if only_renamed(project, state.runs[analysis]) else _TRIAL
            if covered > 1 and not dialogs.ask(
                parent, question.format(covered), "Save"
            ):
                return False
        if job is None:
            session.saving(layer)(Runner())
            session.runs_changed.emit()
        else:
            job.start(session.saving(layer), lambda _: session.runs_changed.emit())
    except EXPECTED as error:
        dialogs.ask(parent, f"The results were not saved. {error}")
        return False
    return True


def may_drop(session: Session, parent: QWidget | None, layer: Any = None) -> bool:
    """Whether the open image may go: it has nothing unsaved, or the user has decided."""
    layer = layer or session.layer
    if layer is None or not state_of(layer).unsaved:
        return True
    question = f"{layer.name!r} has results that are not saved in the project."
    answer = dialogs.ask(parent, question, "Save", "Discard")
    if answer == "Discard":
        state_of(layer).unsaved.clear()
    return answer == "Discard" or (answer == "Save" and save(session, parent, layer))


def guard(session: Session, window: QWidget) -> None:
    """Ask also when such a layer is deleted, or the window is closed."""
    if session not in _guarded:
        _guarded.add(session)
        watcher = _Guard(session, window)
        if hasattr(session.viewer, "window"):  # else `window` is the dock itself
            window.installEventFilter(watcher)


class _Guard(QObject):
    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window
        session.viewer.layers.events.removed.connect(self._on_removed)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        session = self._session
        # A script's `viewer.close()` is not held up: it removes the layers first.
        if event.type() == QEvent.Type.Close and len(session.viewer.layers):
            agreed = may_drop(session, self._window)
            if not (agreed and all(ask() for ask in session.before_closing)):
                event.ignore()
                return True
        return False

    def _on_removed(self, event: Any) -> None:
        state = event.value.metadata.get(METADATA_KEY)
        if state and state.project and state.unsaved and not self._session.swapping:
            self._timer = QTimer(self, singleShot=True)
            self._timer.timeout.connect(lambda: self._ask(event.value))
            self._timer.start(0)

    def _ask(self, layer: Any) -> None:
        """napari has no way to refuse a deletion, so Cancel puts the layer back."""
        if self._window.isVisible() and not may_drop(
            self._session, self._window, layer
        ):
            self._session.viewer.layers.append(layer)
