"""The Project dock's actions that attach images and masks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from napari_cn.data.calibration import SYMBOLS, Calibration
from napari_cn.data.pictures import TIFF_SUFFIXES
from napari_cn.data.project.attach import attach_images, recalibrate
from napari_cn.data.project.checking import check_images
from napari_cn.data.project.project import Project
from napari_cn.errors import InputError, counted, listing
from napari_cn.runner import Runner
from napari_cn.viewer.layers import LayerData
from napari_cn.viewer.session import image_layers
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.unsaved import may_drop
from napari_cn.widgets.project.pixel_size import start_asking

if TYPE_CHECKING:
    from napari_cn.widgets.project.dock import ProjectDock

_PATTERNS = " ".join(f"*{suffix}" for suffix in TIFF_SUFFIXES)


def add_attach_actions(dock: "ProjectDock") -> None:
    dock.add_menu.addSeparator()
    for text, action in {
        "Images, matched by name…": partial(_from_files, dock, "images"),
        "Masks, matched by name…": partial(_from_files, dock, "masks"),
        "A folder of images and masks, or an OME-Zarr…": partial(_from_folder, dock),
        "An image for the open image…": partial(_for_open_image, dock, "images"),
        "A mask for the open image…": partial(_for_open_image, dock, "masks"),
    }.items():
        dock.add_action(dock.add_menu, text, action)


def attach(dock: "ProjectDock", **files: Any) -> None:
    """Attach `images` or `masks`, report how the cells fit, and show one of them."""
    project = dock.session.project
    if project is not None and may_drop(dock.session, dock.native):
        _start(dock, project, partial(attach_images, project, **files))


def _from_files(dock: "ProjectDock", kind: str) -> None:
    if paths := dialogs.files_to_open(dock.native, f"Attach {kind}", _PATTERNS):
        attach(dock, **{kind: paths})


def _from_folder(dock: "ProjectDock") -> None:
    if path := dialogs.folder(dock.native, "Attach images and masks"):
        attach(dock, images=path)


def _for_open_image(dock: "ProjectDock", kind: str) -> None:
    if (image := dock.session.image) is None:
        raise InputError("Open an image first: click it in the list.")
    if path := dialogs.file_to_open(dock.native, f"Attach to {image}", _PATTERNS):
        attach(dock, **{kind: {image: path}})


def _start(
    dock: "ProjectDock", project: Project, work: Callable[..., pd.DataFrame]
) -> None:
    """Do `work(workers=)`, and show an image of the report that it returns."""
    current = dock.session.image

    def load(runner: Runner) -> tuple[pd.DataFrame, list[LayerData]]:
        report = work(workers=runner)
        image = current if current and current in report.index else report.index[0]
        return report, image_layers(project, image)

    def show(outcome: tuple[pd.DataFrame, list[LayerData]]) -> None:
        report, layers = outcome
        dock.session.project_changed.emit()
        dock.session.show(project, layers)
        dock.job.done(f"Attached files to {counted(len(report), 'image')}.")
        units = report["likely unit"].dropna().to_dict()
        if units and _agrees(dock, units):
            _start(dock, project, partial(_correct, project, report.index, units))

    start_asking(dock, project, load, show)


def _agrees(dock: "ProjectDock", units: Mapping[str, str]) -> bool:
    symbols = " or ".join(sorted({SYMBOLS[unit] for unit in units.values()}))
    question = (
        f"The cells of {listing(units)} do not fit their image, but would if their "
        f"coordinates were in {symbols}."
    )
    return dialogs.ask(dock.native, question, f"They are in {symbols}") is not None


def _correct(
    project: Project, images: Iterable[str], units: Mapping[str, str], workers: Runner
) -> pd.DataFrame:
    about = project.images.to_dict("index")
    new = {n: replace(Calibration.of(about[n]), unit=u) for n, u in units.items()}
    recalibrate(project, new)
    return check_images(project, images, workers)
