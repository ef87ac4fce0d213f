"""The Project dock: create or open a project, and step through its images."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import LineEdit

from napari_cn.data.layer import LayerCells, is_points, state_of
from napari_cn.data.project.project import Project
from napari_cn.errors import InputError, counted
from napari_cn.runner import Runner
from napari_cn.viewer.session import image_layers
from napari_cn.widgets.parts import checklist, dialogs
from napari_cn.widgets.parts.controls import (
    Note,
    button,
    holding,
    menu_button,
    row,
    tip,
)
from napari_cn.widgets.parts.dock import Dock
from napari_cn.widgets.parts.unsaved import may_drop
from napari_cn.widgets.project.attaching import add_attach_actions
from napari_cn.widgets.project.exporting import add_export_actions
from napari_cn.widgets.project.image_list import ImageList
from napari_cn.widgets.project.importing import add_import_actions, add_sample_actions

NO_PROJECT = (
    "A project keeps a study's images, cells and results in one folder. "
    "Create one, or open one."
)


class ProjectDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.heading = Note()
        self.new_button, self.new_menu = menu_button("Create", "Make a new project.")
        self.add_button, self.add_menu = menu_button("Add", "Add to this project.")
        self.open_button = button(
            "Open…", self._choose_project, "Open a project folder."
        )
        add_import_actions(self)
        self.add_action(
            self.new_menu, "From the selected layer…", self._create_from_layer
        )
        self.add_action(self.add_menu, "The selected layer's cells", self._add_layer)
        add_sample_actions(self)
        add_attach_actions(self)
        self.export_button, self.export_menu = menu_button(
            "Export", "Take cells, results and regions to other programs."
        )
        add_export_actions(self, self.export_menu)
        self.search = LineEdit(
            tooltip=tip("Find images by name, patient, group or batch.")
        )
        self.search.native.setPlaceholderText("Search images")
        self.search.native.setClearButtonEnabled(True)
        self.images = ImageList()
        self.search.changed.connect(self.images.search)
        self.images.chosen.connect(self.open_image)
        self.previous = button(
            "‹ Previous", lambda: self.step(-1), "Open the image above."
        )
        self.next = button("Next ›", lambda: self.step(1), "Open the image below.")
        self.actions = row(
            self.new_button, self.open_button, self.add_button, self.export_button
        )
        self.channels_button = button(
            "Channels…",
            self.job.guarded(self._choose_channels),
            "Choose the channels that have a layer.",
        )
        above = row(self.search, self.channels_button)
        self.body.extend([self.actions, self.heading, above, holding(self.images)])
        self._to_types = self.next_step("Phenotype", "Go on to give the cells types.")
        self._to_cns = self.next_step(
            "Cellular neighborhoods", "Go on to find neighborhoods."
        )
        self.footer.append(row(self.previous, self.next, self._to_types, self._to_cns))
        self._wanted: str | None = None
        self.follow(self._list_images, self.session.project_changed)
        self.follow(self._mark_image, self.session.image_changed)
        self.job.busy_changed.connect(self._on_busy)
        self._list_images()

    def open_project(self, project: Project, image: str | None = None) -> None:
        """Show an image, by default the first, reading it off the GUI thread."""
        if not may_drop(self.session, self.native):
            self._mark_image()
            return
        image = image or next(iter(project.images.index), None)

        def show(layers: list[Any]) -> None:
            self.session.show(project, layers)
            self.job.log.hide()

        self.job.start(lambda _: image_layers(project, image) if image else [], show)

    def open_image(self, image: str) -> None:
        if self.job.busy:
            self._wanted = image
        elif self.session.project is not None and image != self.session.image:
            self.open_project(self.session.project, image)

    def step(self, by: int) -> None:
        """Open the next or previous image among those listed."""
        names, current = self.images.names, self._wanted or self.session.image
        position = names.index(current) + by if current in names else 0
        if 0 <= position < len(names):
            self.open_image(names[position])

    def change(self, work: Callable[[Runner], Project]) -> None:
        """Make or change a project off the GUI thread, then show it."""

        def show(project: Project) -> None:
            same = self.session.project and self.session.project.path == project.path
            self.session.project_changed.emit()
            self.open_project(project, self.session.image if same else None)

        self.job.start(work, show)

    def _choose_project(self) -> None:
        if path := dialogs.folder(self.native, "Open a project"):
            with self.job.reporting():
                self.open_project(Project(path))

    def selected_cells(self) -> LayerCells:
        layers = [*self.viewer.layers.selection, *reversed(self.viewer.layers)]
        layer = next(
            (x for x in layers if is_points(x) and not state_of(x).project), None
        )
        if layer is None:
            raise InputError("Open a cell table first: drop it on napari.")
        cells = LayerCells(layer)
        cells.detached = True
        return cells

    def _create_from_layer(self) -> None:
        cells = self.selected_cells()
        if path := dialogs.new_folder(self.native, "Create a project", "study"):
            cells.layer.visible = False
            self.change(lambda runner: Project.create(path, cells, runner))

    def _add_layer(self) -> None:
        cells, project = self.selected_cells(), self.session.project
        if project is None:
            return

        def add(runner: Runner) -> Project:
            project.add(cells, runner)
            return project

        cells.layer.visible = False
        self.change(add)

    def _list_images(self) -> None:
        project = self.session.project
        for widget in (self.add_button, self.search):
            widget.enabled = project is not None
        typed = True
        if project is None:
            self.heading.say(NO_PROJECT)
        else:
            images = project.images
            total = images["cells"].sum()
            self.heading.say(
                f"{project.name}: {counted(len(images), 'image')}, {total:,} cells"
            )
            self.heading.tooltip = tip(str(project.path))
            self.images.load(images)
            with self.job.reporting():
                typed = "cell_type" in project.columns
        self._to_types.visible, self._to_cns.visible = not typed, typed
        self._mark_image()

    def _choose_channels(self) -> None:
        channels = self.session.channels
        chosen = checklist.choose(
            self.native, "Channels", dict.fromkeys(channels), channels.__getitem__
        )
        if chosen is not None:
            self.session.show_channels(chosen)

    def _mark_image(self) -> None:
        self.channels_button.visible = len(self.session.channels) > 1
        self.images.mark(self.session.image)
        self.previous.enabled = self.next.enabled = self.session.project is not None

    def _on_busy(self, busy: bool) -> None:
        self.actions.enabled = not busy
        if not busy:
            wanted, self._wanted = self._wanted, None
            self._mark_image()
            if wanted:
                self.open_image(wanted)
