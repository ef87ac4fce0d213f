"""Lighting up the cells of a gate, fast enough to follow the pointer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Mask
from napari_cn.core.colors import rgb
from napari_cn.data.layer_axes import to_world
from napari_cn.viewer.overlay import color_by, highlight, overlay_of

LIT = "#f5c431"
"""For a flag, which has no color of its own."""

MOST_POINTS = 40_000
"""napari takes about 20 ms to recolor this many points. More are drawn as a picture."""


class Spotlight:
    """Lights up cells of one layer at a time, and gives it its colors back."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self.layer: Any = None
        self._before: str | None = None
        self._picture: _Picture | None = None

    def show(
        self, layer: Any, rows: NDArray[np.integer], lit: Mask, color: str, moving: bool
    ) -> None:
        """Light up those of some `rows` that are `lit`. While `moving`, speed comes first."""
        if layer is not self.layer:
            self.clear()
        if (overlay := overlay_of(layer)) is None or overlay.column:
            self._before = overlay.column if overlay else None
        self.layer = layer
        if moving and len(rows) > MOST_POINTS:
            self._picture = self._picture or _Picture(self._viewer, layer, rows)
            self._picture.show(lit, color)
        else:
            chosen = np.zeros(len(layer.data), bool)
            chosen[rows] = lit
            highlight(layer, chosen, color)
            self._drop_picture()

    def clear(self) -> None:
        self._drop_picture()
        layer, self.layer = self.layer, None
        if layer is not None and (overlay := overlay_of(layer)) and not overlay.column:
            color_by(layer, self._before if self._before in layer.features else None)

    def _drop_picture(self) -> None:
        if self._picture is not None:
            self._picture.remove()
            self._picture = None


class _Picture:
    """An image layer of the cells on the canvas, which stands in for their points."""

    def __init__(self, viewer: Any, layer: Any, rows: NDArray[np.integer]) -> None:
        self._viewer, self._points, self._opacity = viewer, layer, layer.opacity
        matrix, shift = to_world(layer)
        world = (layer.data[rows] @ matrix + shift)[:, -2:]
        camera = viewer.scene.camera
        side = max(2 / camera.zoom, 0.8 * layer.size[rows[0]] * abs(layer.scale[-1]))
        shape = (
            np.ceil(np.array(viewer.canvas.size) / camera.zoom / side).astype(int) + 2
        )
        origin = np.array(camera.center[-2:]) - shape * side / 2
        places = np.floor((world - origin) / side)
        seen = ((places >= 0) & (places < shape)).all(axis=1)
        self._pixels = np.where(seen, places @ [shape[1], 1], shape.prod()).astype(
            np.intp
        )
        self._shape = tuple(shape)
        self._unlit = np.zeros(shape.prod() + 1, np.uint8)
        self._unlit[self._pixels] = 1
        self._selected = list(viewer.layers.selection)
        self._image = viewer.add_image(
            np.zeros((*shape, 4), np.uint8),
            rgb=True,
            name="gated cells",
            scale=(side, side),
            translate=origin + side / 2,
            units=layer.units[-2:],
        )
        layer.opacity = 0  # hiding the layer would upload its points again

    def show(self, lit: Mask, color: str) -> None:
        shades = [(0, 0, 0, 0), (128, 128, 128, 60), (*rgb([color])[0] * 255, 255)]
        codes = self._unlit.copy()
        codes[self._pixels[lit]] = 2
        self._image.data = np.array(shades, np.uint8).take(
            codes[:-1].reshape(self._shape), axis=0
        )

    def remove(self) -> None:
        layers = self._viewer.layers
        self._points.opacity = self._opacity
        if self._image in layers:
            layers.remove(self._image)
        layers.selection.clear()
        layers.selection.update(layer for layer in self._selected if layer in layers)
