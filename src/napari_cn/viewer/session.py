"""The project that a viewer shows. All docks of the viewer share it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any
from weakref import finalize, proxy

import numpy as np
from psygnal import Signal

from napari_cn.analysis.neighborhoods.columns import CLASS, CN
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.data.layer import (
    METADATA_KEY,
    LayerCells,
    clear_defaults,
    is_points,
    results_changed,
    state_of,
    unwrapped,
)
from napari_cn.data.memory import MemorySource, with_results
from napari_cn.data.project.project import Project
from napari_cn.data.run import Run
from napari_cn.errors import InputError
from napari_cn.runner import Runner
from napari_cn.settings import listed
from napari_cn.viewer.cell_shapes import follow_points
from napari_cn.viewer.layers import LayerData, points_layer
from napari_cn.viewer.overlay import color_by, overlay_of
from napari_cn.viewer.pixels import CHANNELS, Looks, channel_layers, with_pixels
from napari_cn.viewer.stack import follow_images

IMAGE_KEY = "napari-cn image"
"""In the metadata of every layer that shows part of a project's image: its name."""

_sessions: dict[int, "Session"] = {}


def add_cells(viewer: Any, cells: MemorySource, name: str = "cells") -> Any:
    """Show `Cells` in a viewer, colored by type, and return the Points layer."""
    points, options, _ = points_layer(cells, name)
    return Session.of(viewer).viewer.add_points(points, **options)


def show_channels(viewer: Any, names: str | Iterable[str] | None = None) -> None:
    """Give these channels of a project's open image a layer, and no others; by default all."""
    session = Session.of(viewer)
    chosen = listed(names, str)
    session.show_channels(session.channels if chosen is None else chosen)


def image_layers(project: Project, image: str) -> list[LayerData]:
    """The layers of one image, bottom to top. Any thread may build them."""
    typed = "cell_type" in project.columns
    colors = project.colors("cell_type") if typed else None
    points = points_layer(project.read([image]), image, colors)
    layers = with_pixels(project, image, points)
    layers[-1][1]["metadata"][METADATA_KEY].project = project.path
    for _, options, _ in (*layers, *points[1]["metadata"].get(CHANNELS, {}).values()):
        options["metadata"][IMAGE_KEY] = image
    return layers


def only_renamed(project: Project, run: Run) -> bool:
    """Whether a layer's run is the project's current CNs, under other names."""
    current = project.runs.get(Neighborhoods.analysis)
    return current is not None and current.origin == run.origin


class Session:
    """Follows the layers of a viewer, and swaps one image of a project for another."""

    project_changed = Signal()
    """Another project is open, or its images or sample sheet have changed."""
    image_changed = Signal()
    runs_changed = Signal()
    """A run was saved to the project."""

    def __init__(self, viewer: Any) -> None:
        self.viewer = proxy(viewer)
        self.project: Project | None = None
        self.others: list[Project] = []
        """Further projects that take part in runs on the whole project."""
        self.same_patients = False
        self.before_closing: list[Callable[[], bool]] = []
        """Docks' own questions about unsaved work. One False keeps the window open."""
        self.layer: Any = None
        """The cells of the open image."""
        self.swapping = False
        self._looks = Looks()
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removed.connect(self._on_removed)
        for layer in viewer.layers:
            if is_points(layer) and state_of(layer).project:
                self._adopt(layer)

    @classmethod
    def of(cls, viewer: Any) -> "Session":
        viewer = unwrapped(viewer)
        if id(viewer) not in _sessions:
            _sessions[id(viewer)] = cls(viewer)
            finalize(viewer, _sessions.pop, id(viewer))
        return _sessions[id(viewer)]

    @property
    def image(self) -> str | None:
        return None if self.layer is None else self.layer.metadata[IMAGE_KEY]

    @property
    def channels(self) -> dict[str, bool]:
        """Every channel of the open image, and whether it has a layer."""
        names = () if self.layer is None else self.layer.metadata.get(CHANNELS, ())
        present = channel_layers(self._own_layers())
        return {name: name in present for name in names}

    @property
    def unsaved(self) -> set[str]:
        """The analyses whose results on the open image are not in the project."""
        return set() if self.layer is None else state_of(self.layer).unsaved

    def open(self, project: Project, image: str | None = None) -> None:
        """Show an image of a project, by default the first. Ask about `unsaved` first."""
        image = image or next(iter(project.images.index), None)
        self.show(project, image_layers(project, image) if image else [])

    def show(self, project: Project, layers: list[LayerData]) -> None:
        """Put the result of `image_layers` in place of the open image."""
        same = self.project is not None and self.project.path == project.path
        before = self.layer if same else None
        old = [x for x in self.viewer.layers if IMAGE_KEY in x.metadata]
        self.swapping = True
        try:
            if not same:
                self._looks.swap(self.viewer, old, [])
                self._looks, old = Looks(), []
            cells = self._looks.swap(self.viewer, old, layers)
        finally:
            self.swapping = False
        self.layer = None
        self._set_project(project)
        if cells is not None:
            self._adopt(cells, before)
            self.viewer.reset_view()

    def show_channels(self, names: Iterable[str]) -> None:
        if self.layer is None:
            raise InputError("Open an image of a project first.")
        self._looks.choose(self.viewer, self._own_layers(), self.layer, list(names))

    def saving(self, layer: Any) -> Callable[[Runner], None]:
        """The work that stores a layer's unsaved results, for any thread.

        Emit `runs_changed` once it is done.
        """
        state, cells = state_of(layer), LayerCells(layer)

        def work(runner: Runner) -> None:
            project = Project(state.project or "")
            for analysis in sorted(state.unsaved, key=lambda a: state.runs[a].created):
                if only_renamed(project, run := state.runs[analysis]):
                    names = dict(enumerate(Neighborhoods(cells, run).names, 1))
                    renamed = Neighborhoods.of(project).rename(names, runner)
                    state.runs[analysis] = replace(renamed.run, inputs=run.inputs)
                else:
                    project.save_from(cells, analysis)
                state.unsaved.discard(analysis)

        return work

    def reload_results(self) -> None:
        """Bring the open image in line with the runs that the project has saved."""
        if self.project is not None and self.image is not None:
            wanted = [
                name for run in self.project.runs.values() for name in run.columns
            ]
            cells = self.project.read([self.image], wanted)
            points, options, _ = points_layer(cells, self.image)
            if np.array_equal(points, self.layer.data):
                self._take_results(options)
            else:
                self.open(self.project, self.image)
        self.runs_changed.emit()

    def _own_layers(self) -> list[Any]:
        return [
            x for x in self.viewer.layers if x.metadata.get(IMAGE_KEY) == self.image
        ]

    def _take_results(self, options: dict[str, Any]) -> None:
        layer, state = self.layer, state_of(self.layer)
        current = self.project.runs if self.project else {}
        for analysis, run in options["metadata"][METADATA_KEY].runs.items():
            old = state.runs.get(analysis)
            trial = old and analysis in state.unsaved and old.created > run.created
            if trial or (old and old.id == run.id and run.id != current[analysis].id):
                continue
            results = {name: options["features"][name] for name in run.columns}
            layer.features = with_results(layer.features, old, run, results)
            clear_defaults(layer, run)
            state.runs[analysis] = run
            state.unsaved.discard(analysis)
        results_changed.emit(layer)

    def _set_project(self, project: Project) -> None:
        if self.project is None or self.project.path != project.path:
            self.project, self.others = project, []
            self.project_changed.emit()

    def _adopt(self, layer: Any, before: Any = None) -> None:
        """Make `layer` the open image, colored as the image `before` it was."""
        path = state_of(layer).project or ""
        if self.project is None or self.project.path != path:
            self._set_project(Project(path))
        self.layer, state = layer, state_of(layer)
        layer.events.data.connect(lambda _: setattr(state, "edited", True))
        follow_points(layer, self._own_layers())
        if before is None:
            shown = next((name for name in (CLASS, CN) if name in layer.features), None)
            color_by(layer, shown)
        elif (overlay := overlay_of(before)) and overlay.column in layer.features:
            color_by(layer, overlay.column, overlay.only)
        self.image_changed.emit()

    def _on_inserted(self, event: Any) -> None:
        layer = event.value
        if self.swapping or METADATA_KEY not in layer.metadata:
            return
        if state_of(layer).project:
            self._adopt(layer)
        else:
            follow_images(self.viewer, layer)

    def _on_removed(self, event: Any) -> None:
        if event.value is self.layer and not self.swapping:
            self.layer = None
            self.image_changed.emit()


def follow_current_viewer() -> Any:
    """Have the viewer's session notice the layers that a reader is about to return."""
    import napari

    if (viewer := napari.current_viewer()) is not None:
        Session.of(viewer)
    return viewer
