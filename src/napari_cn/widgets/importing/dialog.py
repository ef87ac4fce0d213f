"""The import dialog: a preview of a table and of what is taken for what."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari.utils.notifications import show_info, show_warning
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from napari_cn.data.files import is_project
from napari_cn.data.layer import unwrapped
from napari_cn.data.readers.api import store
from napari_cn.data.readers.formats import open_table
from napari_cn.data.readers.importer import Importer
from napari_cn.data.readers.options import Options
from napari_cn.data.readers.reading import Reading
from napari_cn.data.readers.table import OnlyOutlines, Table
from napari_cn.data.roles import Ambiguous
from napari_cn.errors import InputError, counted
from napari_cn.runner import Runner
from napari_cn.settings import about
from napari_cn.viewer.files import file_layers
from napari_cn.viewer.layers import LayerData
from napari_cn.viewer.session import Session
from napari_cn.viewer.stack import frame_image
from napari_cn.widgets.importing.controls import for_dialog
from napari_cn.widgets.importing.form import ChoicesForm
from napari_cn.widgets.importing.preview import Preview
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.controls import Note, button
from napari_cn.widgets.parts.dock import open_dock
from napari_cn.widgets.parts.job import Job

LARGE_BYTES = 200 * 10**6
"""From this size on, a project is suggested instead of a layer."""


def offer_import(viewer: Any, files: Sequence[Path], gesture: object) -> None:
    """Show the dialog. Files that come one by one from the same `gesture` share it."""
    window = unwrapped(viewer).window.main_menu.parentWidget()
    for dialog in window.findChildren(ImportDialog):
        if dialog.gesture is gesture:
            dialog.files = [*dialog.files, *files]
            dialog.refresh()
            return
    dialog = ImportDialog(viewer, files, window)
    dialog.gesture = gesture
    dialog.show()


class ImportDialog(QDialog):
    """It never blocks, and stays open until the import has succeeded.

    `dock` is the Project dock, if that asked. `adding` suggests its open project.
    """

    def __init__(
        self,
        viewer: Any,
        files: Sequence[Path],
        parent: QWidget | None = None,
        dock: Any = None,
        adding: bool = False,
    ) -> None:
        super().__init__(parent)
        self.viewer, self.files = unwrapped(viewer), list(files)
        self.gesture: object = None
        self._dock, self._adding = dock, adding
        self._project = Session.of(self.viewer).project
        self._reading: Reading | None = None
        self._opened: tuple[object, Table] | None = None
        self._stale = self._closing = False
        self.heading, self.note, self.job = Note(), Note(), Job()
        self.form, self.preview = ChoicesForm(), Preview()
        self.open_button = button(
            "Open as a layer", self.open_layers, "Show the cells, without a project."
        )
        self.create_button = button(
            "Create a project…", self._create, "Keep cells and results in a new folder."
        )
        self.add_button = button(
            "Add to the open project",
            self._add,
            "Add these images to the open project.",
        )
        self._actions = [self.open_button, self.create_button, self.add_button]
        self._lay_out()
        self.form.changed.connect(self.refresh)
        self.job.busy_changed.connect(self._on_busy)
        self._enable(False)
        self.refresh()

    def refresh(self) -> None:
        """Read the first rows afresh, with the present choices."""
        self._stale = self.job.busy
        if not self._stale:
            self._start(lambda importer, _: next(importer.readings()), self._present)

    def open_layers(self) -> None:
        self._start(file_layers, self._show_layers)

    def import_to(self, folder: Path) -> None:
        self._start(lambda i, runner: store(i, folder, runner), self._show_project)

    def reject(self) -> None:
        """Closing waits for the work to stop, so that nothing is left half written."""
        self._closing = True
        self.job.cancel()
        if not self.job.busy:
            super().reject()

    def _lay_out(self) -> None:
        self.setWindowTitle("Import cells")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(940, 560)
        buttons = QHBoxLayout()
        buttons.addStretch()
        for each in (*self._actions, button("Close", self.reject, "Import nothing.")):
            buttons.addWidget(each.native)
            each.native.setAutoDefault(False)
        self.add_button.native.setHidden(self._project is None)
        layout = QVBoxLayout(self)
        layout.addWidget(self.heading.native)
        layout.addWidget(self.preview, 1)
        for widget in (self.form, self.note.native, self.job.native):
            layout.addWidget(widget)
        layout.addLayout(buttons)

    def _start(
        self, work: Callable[[Importer, Runner], Any], then: Callable[[Any], None]
    ) -> None:
        try:
            options = self.form.options()
        except InputError as error:
            self.note.say(str(error), warning=True)
            return

        def attempt(runner: Runner) -> tuple[Any, Importer | None]:
            try:
                importer = Importer(self.files, options, self._open_table)
                return work(importer, runner), importer
            except InputError as error:
                return error, None

        def finish(outcome: tuple[Any, Importer | None]) -> None:
            value, importer = outcome
            self.job.log.hide()
            if importer is None:
                self._refuse(value, previewing=then == self._present)
            elif not self._closing or then != self._present:
                self._importer = importer
                then(value)

        self.job.start(attempt, finish)

    def _open_table(self, path: Path, options: Options) -> Table:
        """Keeps the last table, since a workbook or a GeoJSON file is slow to open."""
        key = (path, path.stat().st_mtime_ns, options.sheet, options.decimal)
        if self._opened is None or self._opened[0] != key:
            self._opened = key, open_table(path, options)
        return self._opened[1]

    def _present(self, reading: Reading) -> None:
        self._reading, plan = reading, reading.plan
        others = len(self._importer.paths) - 1
        more = f" The same choices apply to {counted(others, 'more file')}." * (
            others > 0
        )
        columns = counted(reading.head.shape[1], "column")
        self.heading.say(f"{reading.path.name}: {reading.kind}, {columns}.{more}")
        roles = {**plan.roles, **{role: (n,) for role, n in plan.per_image.items()}}
        roles["cell_type"] = tuple(plan.flags) or roles.get("cell_type", ())
        labels = {role: info.label for role, info in about(Options).items()}
        self.preview.load(
            reading.head,
            {
                n: labels.get(role, role)
                for role in sorted(roles, key=_place)
                for n in roles[role]
            },
        )
        self.form.present(reading, plan.questions)
        self._advise(reading)
        self._enable(not plan.questions)

    def _advise(self, reading: Reading) -> None:
        plan, files = reading.plan, self._importer.paths
        lines = [*map(for_dialog, (*plan.questions, *reading.notes, *plan.notes))]
        if plan.unit_reason.startswith("assumed") and not plan.questions:
            lines.append("The table does not state its unit. Check that it is pixels.")
        elif plan.unit_reason not in ("", "as given") and not plan.questions:
            lines.append(f"Unit: {plan.describe()['unit']}.")
        if sheet := self._importer.options.samples:
            lines.append(
                f"{Path(sheet).name!r} will be matched to the images. Columns such as "
                "Patient, Group and Batch are recognized, and others are kept."
            )
        large = sum(path.stat().st_size for path in files) > LARGE_BYTES
        if large and not self._adding:
            lines.append("For this much data, a project is much quicker than a layer.")
        self.note.say("\n".join(lines), warning=bool(plan.questions))
        cohort = large or len(files) > 1 or self._dock is not None
        self._actions[2 if self._adding else int(cohort)].native.setDefault(True)

    def _refuse(self, error: InputError, previewing: bool) -> None:
        """Say why. A question about a role goes to its box, where it can be answered."""
        asks = isinstance(error, Ambiguous) and error.role in self.form.boxes
        questions = [error] if asks and isinstance(error, Ambiguous) else []
        self.form.present(self._reading, questions)
        self.note.say(for_dialog(error) if asks else str(error), warning=True)
        self._enable(not previewing and not asks)
        if isinstance(error, OnlyOutlines):
            self.note.say(f"{error} Its annotations can be opened as a layer.")
            self.open_button.enabled = True

    def _create(self) -> None:
        if folder := dialogs.new_folder(self, "Create a project", "study"):
            if is_project(folder):
                self.note.say(f"{folder.name!r} is a project already.", warning=True)
            else:
                self.import_to(folder)

    def _add(self) -> None:
        if self._project is not None:
            self.import_to(self._project.path)

    def _show_layers(self, layers: list[LayerData]) -> None:
        added = [getattr(self.viewer, f"add_{k}")(d, **o) for d, o, k in layers]
        self.viewer.layers.selection.active = added[0]
        if hasattr(self.viewer, "window") and layers[0][2] == "points":
            typed = "cell_type" in added[0].features
            open_dock(self.viewer, "Cellular neighborhoods" if typed else "Phenotype")
        QTimer.singleShot(100, partial(_fit_view, self.viewer, added[0]))
        self._finish()

    def _show_project(self, project: Any) -> None:
        (self._dock or open_dock(self.viewer, "Project")).change(lambda _: project)
        self._finish()

    def _finish(self) -> None:
        if sheet := self._importer.account.sheet:
            show_info(sheet)
        if notes := self._importer.account.notes:
            show_warning("\n".join(map(for_dialog, notes[:8])))
        self.accept()

    def _enable(self, ready: bool) -> None:
        for each in self._actions:
            each.enabled = ready

    def _on_busy(self, busy: bool) -> None:
        for each in self._actions:
            each.native.blockSignals(busy)
        if not busy and self._closing:
            self.reject()
        elif not busy and self._stale:
            self.refresh()


def _fit_view(viewer: Any, layer: Any) -> None:
    viewer.reset_view()
    if layer in viewer.layers:
        frame_image(viewer, layer)


def _place(role: str) -> int:
    order = list(about(Options))
    return order.index(role) if role in order else len(order)
