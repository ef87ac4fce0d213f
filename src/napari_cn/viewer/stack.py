"""A layer of several images, which a slider steps through."""

from typing import Any

import numpy as np

from napari_cn.core.arrays import Floats
from napari_cn.data.layer import METADATA_KEY, LayerCells, is_points, unwrapped
from napari_cn.data.layer_axes import is_stacked


def step_in_view(viewer: Any, layer: Any, n_images: int) -> int:
    """The place of the slider along a layer's images."""
    return int(np.clip(round(viewer.dims.point[-layer.ndim]), 0, n_images - 1))


def images_in_view(viewer: Any, cells: LayerCells) -> list[str]:
    """The image at the slider if the layer steps through images, and else all."""
    names, layer = list(cells.images.index), cells.layer
    if not is_stacked(layer):
        return names
    step = layer.world_to_data(viewer.dims.point)[0]
    places = [layer.data[rows, 0][0] for rows in cells.input_rows(names)]
    return [names[np.abs(np.subtract(places, step)).argmin()]]


def follow_images(viewer: Any, layer: Any) -> None:
    """Keep the image at the slider in sight, with its name on the canvas."""
    viewer, layer = unwrapped(viewer), unwrapped(layer)
    state = layer.metadata.get(METADATA_KEY)
    if not is_stacked(layer) or state is None or state.images is None:
        return
    names, text = list(state.images.index), viewer.canvas.overlays.text
    shown = None

    def update() -> None:
        nonlocal shown
        if layer not in viewer.layers:
            viewer.dims.events.point.disconnect(update)
            viewer.layers.events.removed.disconnect(update)
            text.visible = False
        elif (step := step_in_view(viewer, layer, len(names))) != shown:
            shown, text.text = step, f"{names[step]}  ({step + 1} of {len(names)})"
            frame_image(viewer, layer)

    viewer.dims.events.point.connect(update)
    viewer.layers.events.removed.connect(update)
    viewer.dims.set_point(viewer.dims.ndim - layer.ndim, 0)
    text.visible = True
    update()


def frame_image(viewer: Any, layer: Any) -> None:
    """Fill the canvas with the image at the slider, if images lie apart as cores do.

    Images that lie on one another, such as serial sections, share the user's view.
    """
    if not (is_points(layer) and is_stacked(layer) and viewer.dims.ndisplay == 2):
        return
    whole = np.ptp(layer.extent.world[:, -2:], axis=0)
    if (np.ptp(_box(layer, 0), axis=0) < whole / 2).any():
        box = _box(layer, round(layer.world_to_data(viewer.dims.point)[0]))
        if (size := np.ptp(box, axis=0)).all():
            viewer.scene.camera.center = box.mean(axis=0)
            viewer.scene.camera.zoom = 0.95 * min(viewer.canvas.size / size)


def _box(layer: Any, step: int) -> Floats:
    """The low and the high corner of an image, in the world's (y, x)."""
    if not len(points := layer.data[layer.data[:, 0] == step]):
        return np.zeros((2, 2))
    corners = points.min(axis=0), points.max(axis=0)
    return np.array([layer.data_to_world(corner)[-2:] for corner in corners])
