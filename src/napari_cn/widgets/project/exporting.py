"""The Project dock's actions that export cells and regions."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QMenu

from napari_cn.data.layer import LayerCells
from napari_cn.data.project.project import Project
from napari_cn.data.source import Source
from napari_cn.data.writers.export import export_cells
from napari_cn.data.writers.geojson import export_regions
from napari_cn.errors import counted
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.project.pixel_size import start_asking

if TYPE_CHECKING:
    from napari_cn.widgets.project.dock import ProjectDock

TABLES = {
    ".csv": "CSV table",
    ".parquet": "Parquet table",
    ".h5ad": "AnnData, for scanpy",
    ".tsv": "Tab-separated table",
}


def add_export_actions(dock: "ProjectDock", menu: QMenu) -> None:
    dock.add_action(menu, "Cell table with all results…", partial(_export_table, dock))
    for text, action in (
        ("Regions for QuPath", _export_regions),
        ("Regions as a Shapes layer", _show_regions),
    ):
        choices = QMenu(text, menu)
        choices.aboutToShow.connect(partial(_offer_labels, dock, choices, action))
        menu.addMenu(choices)


def _offer_labels(
    dock: "ProjectDock", menu: QMenu, action: Callable[["ProjectDock", str], None]
) -> None:
    """List the label columns, results first."""
    menu.clear()
    with dock.job.reporting():
        project = None if action is _show_regions else dock.session.project
        source = project or _cells(dock)
        names = sorted(source.label_columns(), key=lambda n: source.owner(n) is None)
        for name in names:
            dock.add_action(menu, name, partial(action, dock, name))
    if menu.isEmpty():
        menu.addAction("No labels yet").setEnabled(False)


def _export_table(dock: "ProjectDock") -> None:
    source: Source
    if dock.session.project is None:
        cells = _cells(dock)
        source, name = cells, cells.layer.name
    elif project := _saved_project(dock):
        source, name = project, project.name
    else:
        return
    if path := dialogs.file_to_save(dock.native, "Export cells", name, TABLES):
        dock.job.start(
            lambda runner: export_cells(source, path, workers=runner),
            lambda _: dock.job.done(f"Wrote {path}"),
        )


def _export_regions(dock: "ProjectDock", labels: str) -> None:
    source = _saved_project(dock) if dock.session.project else _cells(dock)
    if source is not None and (
        path := dialogs.folder(dock.native, "A folder for the regions")
    ):
        start_asking(
            dock,
            source,
            lambda runner: export_regions(source, path, labels, workers=runner),
            lambda files: dock.job.done(
                f"Wrote {counted(len(files), 'GeoJSON file')} to {path}. "
                "In QuPath, drop each on its open image."
            ),
        )


def _show_regions(dock: "ProjectDock", labels: str) -> None:
    from napari_cn.viewer.regions import image_on_view, place_regions, regions_layer

    cells = _cells(dock)
    image = image_on_view(dock.viewer, cells)

    def show(shapes: object) -> None:
        place_regions(dock.viewer, cells.layer, shapes)
        dock.job.done(f"Added the regions of {labels!r}.")

    dock.job.start(lambda _: regions_layer(cells, labels, image), show)


def _cells(dock: "ProjectDock") -> LayerCells:
    """The open image's cells, or without one the selected layer's, for any thread."""
    if dock.session.layer is None:
        return dock.selected_cells()
    cells = LayerCells(dock.session.layer)
    cells.detached = True
    return cells


def _saved_project(dock: "ProjectDock") -> Project | None:
    """The project, once the user has said whether a trial belongs in the export."""
    if dock.session.unsaved:
        question = "The open image has results that are not saved in the project."
        if not dialogs.ask(dock.native, question, "Export without them"):
            return None
    return dock.session.project
