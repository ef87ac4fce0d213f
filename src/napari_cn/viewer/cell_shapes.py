"""Cell shapes and outlines from a label image, in the colors of their points."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.data.pictures.picture import Picture
from napari_cn.data.project.masks import CellLabels
from napari_cn.viewer.layers import LayerData
from napari_cn.viewer.overlay import overlay_changed, overlay_of

OUTLINES, SHAPES = "Cell outlines", "Cell shapes"
PART = "napari-cn part"
"""In a layer's metadata: what it shows, which the next image may have too."""
PAINT = "napari-cn paint"
"""In the metadata of the shapes: their `_Paint`."""
_FOLLOWER = "napari-cn shapes"
"""In the metadata of the points: the layer of their shapes."""
_MOST_COLORS = 4096
_SMALLEST_OUTLINED = 5  # pixels across; smaller cells would be all outline


def follow_points(points: Any, layers: Iterable[Any]) -> None:
    """Have the cell shapes among `layers` take the colors of `points` from now on."""
    for layer in layers:
        if PART in layer.metadata and hasattr(layer, "contour"):
            layer.editable = False
            if PAINT in layer.metadata:
                points.metadata[_FOLLOWER] = layer
            else:
                layer.contour = 1
    _repaint(points)


def shape_layers(mask: Picture, cells: CellLabels, across: float) -> list[LayerData]:
    """The layers of a label image whose cells are about `across` pixels wide."""
    import dask.array as da
    from napari.utils.colormaps import CyclicLabelColormap

    levels, paint = [level[0] for level in mask.levels], _Paint(cells)
    shapes = {
        "name": SHAPES,
        "opacity": 0.75,
        "visible": False,
        "metadata": {PART: SHAPES, PAINT: paint},
    }
    outlines = {
        "name": OUTLINES,
        "opacity": 0.45,
        "colormap": CyclicLabelColormap(colors=["white", "white"]),
        "metadata": {PART: OUTLINES},
    }
    outlined = [
        da.zeros_like(level) if i and across / 2**i < _SMALLEST_OUTLINED else level
        for i, level in enumerate(levels)
    ]
    painted = [_Painted(level, paint) for level in levels]
    return [(painted, shapes, "labels"), (outlined, outlines, "labels")]


class _Paint:
    """A look-up table from the label image's values to a few numbered colors."""

    def __init__(self, cells: CellLabels) -> None:
        shaped = pd.Series(cells.ids, cells.labels)[cells.labels > 0]
        self._ids = shaped[~shaped.index.duplicated()]
        self._numbers = np.zeros(len(self._ids) + 1, np.uint16)
        self.overlaid = False
        self.hidden = False
        """Whether the user has turned the shapes off."""

    def take(self, ids: pd.Series, colors: NDArray[np.floating]) -> dict[Any, Any]:
        """Give the cells `ids` these RGBA colors. Returns the color of each number."""
        packed = np.rint(colors * 255).astype(np.uint8, order="C").view(np.uint32)[:, 0]
        codes, found = pd.factorize(packed)
        numbers = pd.Series(np.minimum(codes + 1, _MOST_COLORS), ids.to_numpy())
        numbers = numbers[~numbers.index.duplicated()].reindex(self._ids, fill_value=0)
        self._numbers = np.append(numbers, 0).astype(np.uint16)
        palette = found[:_MOST_COLORS].view(np.uint8).reshape(-1, 4) / 255
        return {None: np.zeros(4), **dict(enumerate(palette, 1))}

    def look_up(self, labels: NDArray[np.uint32]) -> NDArray[np.uint16]:
        rows = self._ids.index.get_indexer(labels.ravel())
        return self._numbers[rows].reshape(labels.shape)


class _Painted:
    """One level of a label image, as the color numbers that its cells have now."""

    dtype = np.dtype(np.uint16)

    def __init__(self, labels: Any, paint: _Paint) -> None:
        self._labels, self._paint = labels, paint
        self.shape, self.ndim, self.size = labels.shape, labels.ndim, labels.size

    def __getitem__(self, key: Any) -> "_Painted":
        return _Painted(self._labels[key], self._paint)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._paint.look_up(np.asarray(self._labels)), dtype)


def _repaint(points: Any) -> None:
    """Color the shapes as the points are, and show them while there is an overlay."""
    from napari.utils.colormaps import DirectLabelColormap

    shapes = points.metadata.get(_FOLLOWER)
    if shapes is None or "cell_id" not in points.features:
        return
    paint = shapes.metadata[PAINT]
    colors = paint.take(points.features["cell_id"], points.face_color)
    shapes.colormap = DirectLabelColormap(color_dict=colors)
    if paint.overlaid != (overlaid := overlay_of(points) is not None):
        if paint.overlaid:
            paint.hidden = not shapes.visible
        paint.overlaid, shapes.visible = overlaid, overlaid and not paint.hidden


overlay_changed.connect(_repaint)
