"""The outlines of a spatial gate, from a Shapes layer and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.gating.rules import Vertices
from napari_cn.data.layer import LayerCells, unwrapped
from napari_cn.data.layer_axes import is_stacked, placement
from napari_cn.errors import InputError
from napari_cn.viewer.layers import ellipse_outline

Corners = NDArray[np.float64]


def is_shapes(layer: Any) -> bool:
    return hasattr(layer, "shape_type")


def outlines_from(shapes: Any, cells: Any) -> dict[str, list[Corners]]:
    """The closed shapes of a Shapes layer, by image, for `Region` on a Points layer.

    Corners are (x, y) in the unit of the cells. Where the cells' layer steps through
    images, a shape belongs to the image that it was drawn on; otherwise to all.
    """
    shapes = unwrapped(shapes)
    cells = cells if isinstance(cells, LayerCells) else LayerCells(cells)
    if not is_shapes(shapes):
        raise InputError(
            f"Outlines come from a Shapes layer, not a {type(shapes).__name__}."
        )
    layer, names = cells.layer, list(cells.images.index)
    stacked = is_stacked(layer) and shapes.ndim >= layer.ndim
    steps = np.array([layer.data[rows[0], 0] for rows in cells.input_rows(names)])
    outlines: dict[str, list[Corners]] = {}
    for kind, corners in zip(shapes.shape_type, shapes.data, strict=True):
        if kind in ("polygon", "rectangle", "ellipse"):
            own = _on(
                layer,
                shapes,
                ellipse_outline(corners) if kind == "ellipse" else corners,
            )
            for name in (
                [names[np.abs(steps - own[0, 0]).argmin()]] if stacked else names
            ):
                outlines.setdefault(name, []).append(cells.positions(own))
    return outlines


def frame_of(viewer: Any, cells: LayerCells) -> Corners | None:
    """The edge of the picture beneath the cells of a single image, if there is one."""
    pictures = [
        layer for layer in viewer.layers if hasattr(layer, "contrast_limits_range")
    ]
    if len(cells.images) > 1 or not pictures:
        return None
    picture = pictures[0]
    (top, left), (bottom, right) = picture.extent.data[:, -2:] + [[-0.5], [0.5]]
    corners = np.array([(top, left), (top, right), (bottom, right), (bottom, left)])
    frame, points = (
        cells.positions(_on(cells.layer, picture, corners)),
        cells.table[["x", "y"]],
    )
    slack = 0.01 * np.ptp(frame, axis=0)
    beyond = (points.min() < frame.min(axis=0) - slack) | (
        points.max() > frame.max(axis=0) + slack
    )
    return None if beyond.any() else frame


def add_shapes(
    viewer: Any, cells: LayerCells, name: str, outlines: Sequence[Vertices], step: float
) -> Any:
    """A Shapes layer over the cells, with `outlines` on the image at `step`, to draw in."""
    layer = cells.layer
    to_layer = np.linalg.inv(cells.positions(np.eye(layer.ndim)[-2:]))
    polygons = [
        np.column_stack(
            [np.full((len(each), layer.ndim - 2), step), np.dot(each, to_layer)]
        )
        for each in outlines
    ]
    shapes = viewer.add_shapes(
        polygons or None,
        ndim=layer.ndim,
        shape_type="polygon",
        name=name,
        face_color="transparent",
        edge_color="cyan",
        edge_width=float(layer.size[0]),
        **placement(layer),
    )
    shapes.mode = "add_polygon"
    return shapes


def _on(layer: Any, other: Any, corners: Corners) -> Corners:
    """Points of another layer in the data coordinates of `layer`."""

    def padded(point: Any, ndim: int) -> Corners:
        return np.pad(point, (max(ndim - len(point), 0), 0))

    world = (other.data_to_world(padded(corner, other.ndim)) for corner in corners)
    return np.array([layer.world_to_data(padded(point, layer.ndim)) for point in world])
