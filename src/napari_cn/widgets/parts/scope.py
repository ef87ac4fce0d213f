"""What a dock works on: a layer, one image of a project, or whole projects."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pandas as pd
from magicgui.widgets import SpinBox
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_cn.data.calibration import Calibration
from napari_cn.data.layer import LayerCells, results_changed, state_of
from napari_cn.data.layer_axes import is_stacked
from napari_cn.data.project.project import Project
from napari_cn.data.project.several import Projects
from napari_cn.data.source import Source
from napari_cn.errors import InputError, counted
from napari_cn.runner import default_workers
from napari_cn.viewer.session import Session
from napari_cn.viewer.stack import step_in_view
from napari_cn.widgets.parts import checklist, dialogs
from napari_cn.widgets.parts.controls import Chooser, Note, button, listen, row, tip
from napari_cn.widgets.parts.job import EXPECTED
from napari_cn.widgets.parts.layer_choice import LayerChoice
from napari_cn.widgets.parts.unsaved import may_drop

IMAGE, WHOLE = "image", "whole"
_EDITED = (
    "Imported cells never change, so a run on the project ignores your edits to this "
    "layer's points and puts them back. To keep them, work on the current image."
)


class Scope:
    """The controls at the top of every analysis dock. Each shows only where it applies."""

    changed = Signal()
    """The source, its images, columns or results may be different."""

    switched = Signal()
    """Another project, or another layer outside one, has come into scope."""

    def __init__(self, viewer: Any) -> None:
        self.viewer, self.session = viewer, Session.of(viewer)
        self.source: Source | None = None
        """What is in scope, for showing. None if `note` has a question or an error."""
        self.note = Note()
        self.layers = LayerChoice(viewer)
        self.extent = Chooser(
            "Scope",
            "On the whole project, a run saves every image. On the current image it "
            "changes only the layer, until you save.",
        )
        self.choose = button(
            "Images…", self._choose_images, "Choose the images to use."
        )
        self.add = button(
            "Add project…",
            self._add_project,
            "Bring all images of another project into the run. Its results are kept "
            "in its own folder, and nothing is copied.",
        )
        self.clear = button(
            "Clear", self._clear, "Go back to all images of this project."
        )
        self.images_row = row(self.choose, self.add, self.clear)
        self.workers = SpinBox(
            value=default_workers(),
            min=1,
            max=64,
            label="Parallel workers",
            tooltip=tip(
                "How many images to work on at once. Results do not depend on it."
            ),
        )
        self._left_out: set[str] = set()
        self._watched: Any = None
        self._subject: object = None
        self._later = QTimer(self.note.native, singleShot=True, interval=100)
        self._later.timeout.connect(self.refresh)
        self.layers.changed.connect(self.refresh)
        self.layers.pixel_size.changed.connect(self._on_pixel_size)
        self.extent.changed.connect(self.refresh)
        for signal, slot in self._links():
            signal.connect(slot)
        listen(self.note.native, results_changed, self._soon)

    @property
    def controls(self) -> list[Any]:
        """For a labelled column, below `note`."""
        layers = self.layers
        return [
            layers.chooser,
            self.extent,
            self.images_row,
            layers.image,
            layers.pixel_size,
        ]

    @property
    def layer(self) -> Any:
        return self.layers.layer

    @property
    def project(self) -> Project | None:
        """The project of the chosen layer, or the open one if there is no layer."""
        return (
            self.session.project if self.layer in (None, self.session.layer) else None
        )

    @property
    def on_project(self) -> bool:
        return self.project is not None and self.extent.value == WHOLE

    @property
    def several(self) -> bool:
        """Whether more than one image is in scope."""
        many = self.source is not None and len(self.source.images) > 1
        return self.extent.value == WHOLE and (many or self.on_project)

    @property
    def images(self) -> list[str] | None:
        """The chosen images of the source; None for all."""
        if self.source is None or len(names := self.source.images.index) < 2:
            return None
        if self.extent.value == IMAGE:
            return [names[step_in_view(self.viewer, self.layer, len(names))]]
        return [n for n in names if n not in self._left_out] if self._left_out else None

    @property
    def unit(self) -> str:
        """The unit of distances in scope."""
        found = {c.distance_unit for c in self._calibrations()}
        return "um" if found == {"um"} else "px"

    def own_colors(self, column: str) -> dict[str, str] | None:
        """The colors that the layer has for a column beneath any overlay, if known."""
        return None if self.layer is None else state_of(self.layer).colors.get(column)

    def take(self) -> Source:
        """The source for work on another thread. Hand it to `give_back` afterwards."""
        source = self._build()
        if isinstance(source, LayerCells):
            source.detached = True
        return source

    def give_back(self, source: Source) -> None:
        """Show what was written to a source from `take`."""
        if isinstance(source, LayerCells):
            source.flush()
        else:
            self.session.reload_results()
        self.refresh()

    def refresh(self) -> None:
        self._later.stop()
        self._watch(self.layer)
        subject = self.project.path if self.project else id(self.layer)
        if subject != self._subject:
            self._subject, self._left_out = subject, set()
            self.switched.emit()
        stacked = self.layer is not None and is_stacked(self.layer)
        whole = ("Whole project" if self.project else "All images", WHOLE)
        narrow = self.layer is not None and (stacked or self.project)
        current = self.extent.value if len(self.extent.choices) > 1 else WHOLE
        self.extent.offer(
            [("Current image", IMAGE), whole] if narrow else [whole], current
        )
        try:
            self.source = self._build()
            edited = self.on_project and self.layer and state_of(self.layer).edited
            self.note.say(_EDITED if edited else "", warning=True)
        except EXPECTED as error:
            self.source = None
            self.note.say(str(error), warning=self.layer is not None)
        self._show(bool(narrow))
        self.changed.emit()

    def close(self) -> None:
        self._later.stop()
        self._watch(None)
        results_changed.disconnect(self._soon)
        for signal, slot in self._links():
            signal.disconnect(slot)

    def _build(self) -> Source:
        if (project := self.project) is None or not self.on_project:
            return self.layers.cells()
        others, same = self.session.others, self.session.same_patients
        return Projects([project, *others], same) if others else project

    def _show(self, narrow: bool) -> None:
        in_project = self.project is not None
        if not in_project:
            self.layers.describe(self.source)  # type: ignore[arg-type]
        sizes = {
            c.scale()[0] if c.distance_unit == "um" else None
            for c in self._calibrations()
        }
        self.layers.show_pixel_size(next(iter(sizes)) if len(sizes) == 1 else None)
        self.layers.pixel_size.native.setSpecialValueText(
            "varies" if len(sizes) > 1 else "unknown"
        )
        self.layers.image.visible = not in_project
        self.extent.visible = narrow
        self.images_row.visible = self.workers.visible = self.several
        self.add.visible = self.on_project
        if self.several and self.source is not None:
            total = len(self.source.images)
            self.choose.text = (
                f"Images: {len(self.images or range(total)):,} of {total:,}…"
            )

    def _calibrations(self) -> set[Calibration]:
        images = pd.DataFrame() if self.source is None else self.source.images
        rows = images.loc[self.images or slice(None)].to_dict("records")
        return set(map(Calibration.of, rows))

    def _links(self) -> list[tuple[Any, Callable[..., None]]]:
        events = self.viewer.layers.events
        listing = (events.inserted, events.removed, events.renamed)
        return [
            *((signal, self._on_layers) for signal in listing),
            (self.viewer.dims.events.point, self._on_step),
            (self.session.runs_changed, self._soon),
            (self.session.project_changed, self._soon),
            (self.session.image_changed, self._on_image),
        ]

    def _watch(self, layer: Any) -> None:
        """Follow the edits of the chosen layer, and of no other."""
        if layer is not self._watched:
            for name in ("data", "features", "scale", "units", "axis_labels"):
                if self._watched is not None:
                    getattr(self._watched.events, name).disconnect(self._soon)
                if layer is not None:
                    getattr(layer.events, name).connect(self._soon)
            self._watched = layer

    def _soon(self, *_: object) -> None:
        with suppress(RuntimeError):  # the viewer has closed
            self._later.start()

    def _on_layers(self, *_: object) -> None:
        if self.layers.list_layers():
            self._soon() if self.session.swapping else self.refresh()

    def _on_image(self) -> None:
        self.layers.select(self.session.layer)

    def _on_step(self, *_: object) -> None:
        if self.extent.value == IMAGE and self.project is None:
            self._soon()

    def _on_pixel_size(self, size: float) -> None:
        if self.project is None:
            if self.layer is not None:
                state_of(self.layer).pixel_size = size or None
        elif size and self.source is not None:
            self._calibrate(self.project, size)
        self.refresh()

    def _calibrate(self, project: Project, size: float) -> None:
        """In a project the pixel size belongs to the images, so it is stored there."""
        images = (
            project.images
            if self.on_project
            else project.images.loc[[self.session.image]]
        )
        names = images.index[images["unit"] == "px"]
        parent = self.note.native
        if not len(names):
            dialogs.ask(
                parent, "These cells are in µm already, so they need no pixel size."
            )
            return
        question = (
            f"Store {size:g} µm in the project as the pixel size of "
            f"{counted(len(names), 'image')}?"
        )
        if dialogs.ask(parent, question, "Store") and may_drop(self.session, parent):
            self._attempt(
                lambda: project.set_images(pixel_size=dict.fromkeys(names, size))
            )
            self.session.open(project, self.session.image)

    def _choose_images(self) -> None:
        if self.source is not None:
            sizes = self.source.images["cells"].to_dict()
            chosen = checklist.choose(
                self.note.native,
                "Images",
                sizes,
                lambda name: name not in self._left_out,
            )
            if chosen:
                self._left_out = set(sizes).difference(chosen)
                self.refresh()

    def _add_project(self) -> None:
        if path := dialogs.folder(self.note.native, "Add a project to the run"):
            self._attempt(lambda: self.add_project(Project(path)))

    def add_project(self, other: Project) -> None:
        session = self.session
        if session.project is None:
            return
        known = [session.project, *session.others]
        if any(project.path == other.path for project in known):
            raise InputError(f"{other.name!r} is in the run already.")
        patients = {p for project in known for p in project.images["patient"].dropna()}
        if shared := patients.intersection(other.images["patient"]):
            question = (
                f"{len(shared)} patient id(s) occur in both projects. Who are they?"
            )
            answer = dialogs.ask(
                self.note.native, question, "Different people", "The same"
            )
            if answer is None:
                return
            session.same_patients = answer == "The same"
        if not session.others:  # images now go by project/image
            self._left_out = {
                f"{session.project.name}/{name}" for name in self._left_out
            }
        session.others.append(other)
        session.runs_changed.emit()
        self.refresh()

    def _clear(self) -> None:
        self._left_out, self.session.others = set(), []
        self.session.runs_changed.emit()
        self.refresh()

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except EXPECTED as error:
            self.note.say(str(error), warning=True)
