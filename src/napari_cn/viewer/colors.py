"""Look-up tables from labels and numbers to RGBA. napari's own are slow or unsafe here."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.colors import NO_LABEL, rgb

RAMP_STEPS = 255


def label_colors(colors: Mapping[str, str]) -> NDArray[np.float32]:
    """A row per label, then gray, which the code -1 picks."""
    table = np.ones((len(colors) + 1, 4), np.float32)
    table[:, :3] = rgb([*colors.values(), NO_LABEL])
    return table


def ramp() -> dict[str, str]:
    """Viridis in `RAMP_STEPS` steps, in the form of label colors."""
    from napari.utils.colormaps import ensure_colormap

    values = ensure_colormap("viridis").map(np.linspace(0, 1, RAMP_STEPS))[:, :3]
    levels = np.rint(values * 255).astype(np.uint8)
    return {str(i): f"#{level.tobytes().hex()}" for i, level in enumerate(levels)}


def ramp_codes(
    values: NDArray[np.float64], low: float, high: float
) -> NDArray[np.int16]:
    """The step of `ramp` for each value; -1 where it is missing."""
    steps = (values - low) * ((RAMP_STEPS - 1) / (high - low or 1))
    return np.nan_to_num(np.rint(steps.clip(0, RAMP_STEPS - 1)), nan=-1).astype(
        np.int16
    )
