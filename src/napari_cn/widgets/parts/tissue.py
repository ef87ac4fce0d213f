"""Going from a dot or a bar in a figure to the tissue behind it."""

from collections.abc import Callable
from typing import Any

from napari_cn.data.layer import LayerCells
from napari_cn.data.project.project import Project
from napari_cn.data.project.several import Projects
from napari_cn.errors import InputError
from napari_cn.viewer.session import image_layers
from napari_cn.widgets.parts import unsaved
from napari_cn.widgets.parts.analysis_dock import AnalysisDock


def open_tissue(
    dock: AnalysisDock, image: str, then: Callable[[Any], object] = lambda layer: None
) -> None:
    """Show an image of the dock's scope, and pass its layer to `then`."""
    source, layer = dock.scope.source, dock.scope.layer
    if source is None or image not in source.images.index:
        raise InputError(f"The image {image!r} is no longer in the dock's scope.")
    if isinstance(source, Projects):
        _open_in(dock, *source.locate(image), list(source.projects.values()), then)
    elif isinstance(source, Project):
        _open_in(dock, source, image, [source], then)
    elif isinstance(source, LayerCells):
        _step_to(dock.viewer, layer, source.rows()[image], len(source.images))
        then(layer)


def in_turn(images: list[str], last: str | None) -> str:
    """The first of some images or, if `last` is among them, the one after it."""
    return images[(images.index(last) + 1) % len(images) if last in images else 0]


def _open_in(
    dock: AnalysisDock,
    project: Project,
    image: str,
    together: list[Project],
    then: Callable[[Any], object],
) -> None:
    session = dock.session

    def show(layers: list[Any]) -> None:
        session.show(project, layers)
        session.others = [other for other in together if other.path != project.path]
        then(session.layer)

    if (
        session.image == image
        and session.project
        and session.project.path == project.path
    ):
        then(session.layer)
    elif unsaved.may_drop(session, dock.native):
        dock.job.start(lambda _: image_layers(project, image), show)


def _step_to(viewer: Any, layer: Any, rows: Any, n_images: int) -> None:
    """Move the slider to the image of some rows of a layer, and fit it on the canvas."""
    points = layer.data[rows]
    low, high = (layer.data_to_world(end) for end in (points.min(0), points.max(0)))
    if n_images > 1 and layer.ndim > 2 and layer.axis_labels[0] != "z":
        viewer.dims.set_point(viewer.dims.ndim - layer.ndim, low[0])
    size = [abs(b - a) or 1 for a, b in zip(low[-2:], high[-2:], strict=True)]
    camera = viewer.scene.camera
    camera.center = [(a + b) / 2 for a, b in zip(low[-2:], high[-2:], strict=True)]
    camera.zoom = 0.9 * min(
        room / s for room, s in zip(viewer.canvas.size, size, strict=True)
    )
