"""Showing a project with its docks, when it is dropped on napari or named in a command."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import QTimer

from napari_cn.data.files import PROJECT_FILE, is_project
from napari_cn.data.project.project import Project
from napari_cn.errors import InputError
from napari_cn.viewer.session import Session, follow_current_viewer, image_layers
from napari_cn.widgets.parts.dock import open_dock
from napari_cn.widgets.parts.unsaved import may_drop


def show_project(viewer: Any, project: Project, image: str | None = None) -> None:
    """Open an image with the Project and neighborhood docks, and the last heatmap."""
    Session.of(viewer).open(project, image)
    _open_docks(viewer)


def read_project(path: str) -> list[Any]:
    """napari's reader for a project folder, or for the store of one of its images."""
    project, image = _locate(Path(path).resolve())
    viewer = follow_current_viewer()
    if viewer is None:
        return image_layers(project, image)
    session = Session.of(viewer)
    if not may_drop(session, None):
        return [(None,)]
    layers = image_layers(project, image)
    session.show(project, [])
    timer = QTimer(open_dock(viewer, "Project").native, singleShot=True)
    timer.timeout.connect(lambda: _open_docks(viewer))
    timer.start(0)
    return layers


def _locate(path: Path) -> tuple[Project, str]:
    in_store = path.name != PROJECT_FILE and not is_project(path)
    project = Project(path.parents[1] if in_store else path)
    stores = project.manifest.stores
    names = [name for name in stores if not in_store or stores[name] == path.name]
    if not names:
        raise InputError(f"{project.name!r} has no such image to show.")
    return project, names[0]


def _open_docks(viewer: Any) -> None:
    open_dock(viewer, "Project")
    open_dock(viewer, "Cellular neighborhoods").show_panel()
    QTimer.singleShot(100, viewer.reset_view)
