"""What the axes and the transform of a napari layer mean."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Floats
from napari_cn.data.roles import Ambiguous
from napari_cn.errors import InputError

IMAGE_AXIS = "image"
"""The label of a layer's first axis when it steps through images."""
PLACEMENT = ("scale", "rotate", "shear", "translate", "affine", "units", "axis_labels")


def refuse_unclear_axis(layer: Any, first: NDArray[np.float64]) -> None:
    """An unscaled first axis of a few crowded planes may be images or z."""
    planes = np.unique(first[np.isfinite(first)])
    unscaled = layer.scale[0] == 1 and micrometers(layer.units[0]) is None
    few = 1 < len(planes) <= len(first) / 30
    stacked = few and (planes % 1 == 0).all() and np.diff(planes).min() == 1
    if unscaled and stacked:
        raise Ambiguous(
            f"The first axis of {layer.name!r} could be z or a stack of "
            f"{len(planes)} images. Say which in the dock, or set layer.axis_labels "
            "to ('z', 'y', 'x') or to ('image', 'y', 'x').",
            "axis",
        )


def geometry(
    layer: Any, data: NDArray[np.float64], skip: int
) -> tuple[NDArray[np.float64], dict[str, Any]]:
    """Points as ([z,] y, x) and their calibration, from the layer's transform.

    The stored coordinates are kept wherever one pixel size describes the transform.
    A scale other than 1 without a unit is taken to give µm.
    """
    ndim = layer.ndim
    if ndim - skip not in (2, 3):
        raise InputError(
            f"{layer.name!r} has {ndim} axes. Cells need (y, x) or (z, y, x), "
            f"after one optional axis labelled {IMAGE_AXIS!r}."
        )
    lengths = [micrometers(unit) for unit in layer.units[skip:]]
    linear = to_world(layer)[0][skip:, skip:] * [k or 1 for k in lengths]
    sizes = [float(f"{size:.12g}") for size in np.linalg.norm(linear, axis=1)]
    upright = np.allclose(
        linear @ linear.T / np.outer(sizes, sizes), np.eye(len(sizes))
    )
    if not upright or sizes[-1] != sizes[-2]:
        return data[:, skip:] @ linear, {"pixel_size": 1, "z_scale": 1}
    known = [
        size if k or size != 1 else None for size, k in zip(sizes, lengths, strict=True)
    ]
    z_scale = known[0] if len(known) == 3 else None
    return data[:, skip:], {"pixel_size": known[-1], "z_scale": z_scale}


def micrometers(unit: Any) -> float | None:
    """The length of a pint unit in µm; None for pixels and other non-lengths."""
    return (1 * unit).to("um").magnitude if unit.is_compatible_with("um") else None


def is_stacked(layer: Any) -> bool:
    """Whether the layer's first axis steps through images."""
    return layer.ndim > 2 and layer.axis_labels[0] == IMAGE_AXIS


def to_world(layer: Any) -> tuple[Floats, Floats]:
    """The matrix and the shift with which `data @ matrix + shift` is in the world."""
    units = np.eye(layer.ndim + 1, layer.ndim, -1)
    origin, *ends = map(np.array, map(layer.data_to_world, units))
    return np.array(ends) - origin, origin


def placement(layer: Any) -> dict[str, Any]:
    """The options that lay another layer on this one."""
    return {key: getattr(layer, key) for key in PLACEMENT}
