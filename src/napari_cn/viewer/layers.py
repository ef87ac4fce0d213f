"""Cells as a Points layer. Axis order, scale and units have their one home here."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.core.arrays import Floats
from napari_cn.core.colors import NO_LABEL
from napari_cn.data.calibration import Calibration
from napari_cn.data.labels import encode
from napari_cn.data.layer import METADATA_KEY, LayerState
from napari_cn.data.layer_axes import IMAGE_AXIS
from napari_cn.data.memory import MemorySource
from napari_cn.errors import InputError
from napari_cn.viewer.colors import label_colors

LayerData = tuple[Any, dict[str, Any], str]
_AROUND = np.linspace(0, 2 * np.pi, 180, endpoint=False)


def points_layer(
    cells: MemorySource, name: str, type_colors: dict[str, str] | None = None
) -> LayerData:
    """The layer data of cells. Several images lie along a first axis, `image`."""
    axes = [axis for axis in "zyx" if axis in cells.table]
    points = cells.table[axes].to_numpy(np.float64)
    placed = np.isfinite(points).all(axis=1)
    if not placed.any():
        raise InputError(f"{name!r} has no cell with a position.")
    table = cells.table if placed.all() else cells.table[placed]
    points, features = points[placed], table.drop(columns=axes).reset_index(drop=True)
    state = LayerState(
        images=cells.images.copy(), unplaced=cells.table[~placed], files=cells.files
    )
    scale, units = layer_scale(cells.images, len(axes))
    steps = encode(features["image"], list(cells.images.index))
    size = _cell_size(points[steps == steps[0], -2:])
    if len(cells.images) > 1:
        points = np.column_stack([steps, points])
        axes, scale, units = [IMAGE_AXIS, *axes], [1, *scale], ["pixel", *units]
    state.runs = _runs_of_placed(cells, table)
    faces: Any = NO_LABEL
    if "cell_type" in features:
        colors = state.colors["cell_type"] = type_colors or cells.colors("cell_type")
        faces = label_colors(colors).take(
            encode(features["cell_type"], list(colors)), 0
        )
    options = {
        "name": name,
        "features": features,
        "metadata": {METADATA_KEY: state},
        "axis_labels": axes,
        "scale": scale,
        "units": units,
        "size": size,
        "face_color": faces,
        # With a border or smoothing, points under two pixels wide turn gray.
        "border_color": "transparent",
        "border_width": 0,
        "antialiasing": 0,
        "projection_mode": "none" if IMAGE_AXIS in axes and "z" not in axes else "all",
    }
    return points, options, "points"


def layer_scale(images: pd.DataFrame, ndim: int = 2) -> tuple[list[float], list[str]]:
    """Scale and units along ([z,] y, x): µm if one calibration serves all images."""
    calibrations = [Calibration.of(row) for row in images.to_dict("records")]
    (unit, scale), *others = {(c.distance_unit, c.scale(ndim)) for c in calibrations}
    if others or unit == "px":
        return [1.0] * ndim, ["pixel"] * ndim
    return list(scale[::-1]), ["um"] * ndim


def _runs_of_placed(cells: MemorySource, table: pd.DataFrame) -> dict[str, Any]:
    """The runs of `cells`, still up to date once cells without a position are gone."""
    if table is cells.table:
        return dict(cells.runs)
    placed = MemorySource(table, cells.images, {})
    return {
        key: run if cells.problem(key) else placed.restamped(run, run.images)
        for key, run in cells.runs.items()
    }


def _cell_size(points: NDArray[np.float64]) -> float:
    """A diameter at which most dots nearly touch: from the occupied area per cell."""
    span = np.ptp(points, axis=0).max() or 10.0
    side = span / max(1, np.sqrt(len(points) / 12))
    column, row = ((points - points.min(axis=0)) // side).astype(np.int64).T
    counts = np.bincount(row * (column.max() + 1) + column)
    crowding = (counts**2).sum() / len(points)
    return float(f"{min(0.85 * side / np.sqrt(crowding), span / 20):.2g}")


def ellipse_outline(box: Floats) -> Floats:
    """The outline of the ellipse that napari stores as the four corners around it."""
    axes = np.array([box[1] - box[0], box[3] - box[0]]) / 2
    return box.mean(axis=0) + np.column_stack([np.cos(_AROUND), np.sin(_AROUND)]) @ axes
