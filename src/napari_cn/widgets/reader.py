"""napari's reader contribution: which paths are ours. It may open docks and dialogs."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_cn.data.files import PROJECT_FILE, is_project
from napari_cn.data.readers import paths

_WINDOW = ("napari._qt.qt_viewer", "napari._qt.dialogs.qt_reader_dialog")
"""The modules through which a dropped file, or one from the File menu, is opened."""


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]] | None:
    if isinstance(path, str) and _belongs_to_project(Path(path)):
        from napari_cn.widgets.opening import read_project

        return read_project
    return read_tables if all(map(_has_tables, _listed(path))) else None


def read_tables(path: str | list[str]) -> list[Any]:
    """Show a person the import dialog. Give a script the layers, or the error."""
    from napari_cn.data.readers.importer import Importer
    from napari_cn.data.readers.options import Options
    from napari_cn.runner import Runner
    from napari_cn.viewer.files import file_layers
    from napari_cn.viewer.session import follow_current_viewer

    viewer = follow_current_viewer()
    if viewer is not None and (gesture := _gesture()):
        from napari_cn.widgets.importing.dialog import offer_import

        offer_import(viewer, _listed(path), gesture)
        return [(None,)]
    importer = Importer(path, Options())
    layers = file_layers(importer, Runner())
    print(importer.account)
    return layers


def _gesture() -> object:
    """The window's call that asks for the file, or None if a script does.

    napari tells a reader neither who asks nor which files were dropped together.
    """
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return next((f for f in frames if f.f_globals.get("__name__") in _WINDOW), None)


def _listed(path: str | list[str]) -> list[Path]:
    return [Path(each) for each in ([path] if isinstance(path, str) else path)]


def _has_tables(path: Path) -> bool:
    if not path.is_dir():
        return paths.ending(path) in paths.TABLES
    if paths.is_zarr(path):
        return paths.is_store(path)
    return any(paths.tables_in(path))


def _belongs_to_project(path: Path) -> bool:
    """Whether it is a project's folder, its `project.json` or one of its stores."""
    folders = [path.parent] if path.name == PROJECT_FILE else [path]
    if path.suffix == ".zarr" and path.parent.name == "images":
        folders.append(path.resolve().parents[1])
    return any(is_project(folder) for folder in folders)
