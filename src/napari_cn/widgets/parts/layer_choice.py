"""Choosing a Points layer, and saying what its features and axes mean."""

from contextlib import suppress
from typing import Any

from psygnal import Signal

from napari_cn.data.labels import can_label
from napari_cn.data.layer import LayerCells, is_points, state_of
from napari_cn.data.layer_axes import IMAGE_AXIS, is_stacked
from napari_cn.data.roles import Ambiguous
from napari_cn.errors import InputError
from napari_cn.widgets.parts.controls import Chooser, decimal_box, tip

_ASK, _ONE, _FIRST_AXIS, _DEPTH = range(4)
NO_LAYER = (
    "Open cells first: drop a cell table or a project folder on napari, or try "
    "File > Open Sample > napari-cn."
)


class LayerChoice:
    """The controls for the layer, its image column and its pixel size."""

    changed = Signal()

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._known: list[Any] = []
        self.chooser = Chooser("Layer", "The Points layer that holds the cells.")
        self.image = Chooser(
            "Image column",
            "The feature that says which image a cell is in. Windows never cross images.",
        )
        self.pixel_size = decimal_box(
            0,
            1000,
            decimals=6,
            step=0.05,
            label="Pixel size",
            tooltip=tip(
                "µm per unit of the cells' x and y, from the layer's scale. It is 1 for "
                "cells that are in µm already. Without it, distances are in pixels."
            ),
        )
        box = self.pixel_size.native
        box.setSuffix(" µm")
        box.setSpecialValueText("unknown")
        self.chooser.changed.connect(self._changed)
        self.image.changed.connect(self._on_image)
        self.list_layers()

    @property
    def layer(self) -> Any:
        index = self.chooser.value
        return None if index is None else self._known[index]

    def select(self, layer: Any) -> None:
        self.list_layers(layer)
        self._changed()

    def list_layers(self, preferred: Any = None) -> bool:
        """List the viewer's Points layers; a new one is chosen. True if the choice changed."""
        before, old = self.layer, self._known
        self._known = [layer for layer in self._viewer.layers if is_points(layer)]
        new = [x for x in self._known if x not in old and len(x.features.columns)]
        wanted = [x for x in (preferred, *new[::-1], before) if x in self._known]
        names = [(layer.name, i) for i, layer in enumerate(self._known)]
        self.chooser.offer(names, *map(self._known.index, wanted))
        return self.layer is not before

    def cells(self) -> LayerCells:
        """The layer's cells as they are now."""
        if self.layer is None:
            raise InputError(NO_LAYER)
        try:
            return LayerCells(self.layer)
        except Ambiguous as error:
            what = "a first axis" if error.role == "axis" else repr(error.candidates[0])
            raise InputError(
                f"These cells may come from several images, going by {what}. "
                "Choose the image column."
            ) from error

    def describe(self, cells: LayerCells | None) -> None:
        """Show what the layer's `cells` were taken to be; None if that is unclear."""
        if (layer := self.layer) is None:
            self.image.offer([])
            return
        choices: list[Any] = [("(one image)", _ONE)]
        if layer.ndim > 2:
            choices = [("(one 3D image)", _DEPTH), ("(first axis)", _FIRST_AXIS)]
        with suppress(TypeError):
            results = [n for run in state_of(layer).runs.values() for n in run.columns]
            features = {n: v for n, v in layer.features.items() if n not in results}
            choices += [n for n in features if n == "image" or can_label(features[n])]
        if cells is None:
            self.image.offer([("Choose…", _ASK), *choices])
            return
        stacked = is_stacked(layer)
        self.image.offer(choices, cells.image_feature, _FIRST_AXIS if stacked else _ONE)

    def show_pixel_size(self, size: float | None) -> None:
        with self.pixel_size.changed.blocked():
            self.pixel_size.value = size or 0

    def _on_image(self, choice: int | str) -> None:
        layer = self.layer
        if choice == _ASK:
            return
        state_of(layer).image = choice if isinstance(choice, str) else False
        if choice in (_FIRST_AXIS, _DEPTH):
            first = IMAGE_AXIS if choice == _FIRST_AXIS else "z"
            layer.axis_labels = (first, *layer.axis_labels[1:])
        self._changed()

    def _changed(self) -> None:
        self.changed.emit()
