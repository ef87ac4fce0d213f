"""Small maps of many images side by side. Their cost does not grow with the cells."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from napari_cn.core.colors import NO_LABEL, rgb
from napari_cn.data.calibration import SYMBOLS
from napari_cn.plots.parts import add_legend, bar_length
from napari_cn.plots.style import (
    FONT_SIZE,
    ink,
    new_figure,
    shortened,
    styled,
    text_width,
)

_EMPTY = -2
_ROW = 1.27  # the height of a row of maps, in widths of a map
_COLUMN = 1.06
_MOST_KEYS = 60


@dataclass(frozen=True)
class Thumbnail:
    codes: NDArray[np.int16]
    """A square of label codes, with y downward."""
    side: float
    unit: str


def thumbnail(
    points: NDArray[np.float64], codes: NDArray[np.integer], unit: str, pixels: int
) -> Thumbnail:
    """Cells as dots that just fill the tissue. Where they overlap, a random one shows.

    >>> corners = np.array([[0.0, 0], [10, 10]])
    >>> small = thumbnail(corners, np.array([0, 1]), "um", 5).codes
    >>> small.diagonal().tolist()
    [0, -2, -2, -2, 1]
    """
    placed = np.flatnonzero(np.isfinite(points).all(axis=1))
    placed = np.random.default_rng(0).permutation(placed)[: 4 * pixels**2]
    canvas = np.full((pixels, pixels), _EMPTY, np.int16)
    if not len(placed):
        return Thumbnail(canvas, 0, unit)
    xy = points[placed, :2]
    low, span = xy.min(axis=0), np.ptp(xy, axis=0)
    side = float(span.max())
    xy = (xy - low + (side - span) / 2) / (side or 1)
    filled = len(np.unique((xy * 15.99).astype(int) @ (1, 16))) / 16**2
    radius = min(0.55 * pixels * np.sqrt(filled / len(xy)), pixels / 60)
    reach = int(radius)
    x, y = (np.rint(xy * (pixels - 1 - 2 * reach)).astype(int) + reach).T
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    for down, across in sorted(offsets, key=lambda step: -np.hypot(*step)):
        if np.hypot(down, across) <= radius:  # centers come last, so no cell is hidden
            canvas[y + down, x + across] = codes[placed]
    return Thumbnail(canvas, side * pixels / max(pixels - 2 * reach, 1), unit)


@styled
def map_sheet(
    maps: Mapping[str, Thumbnail], colors: Mapping[str, str], n_columns: int
) -> Figure:
    """Named maps in rows, each with its scale bar. Their codes index `colors`."""
    inches, n_rows = min(5, 8.6 / n_columns), -(-len(maps) // n_columns)
    keys = dict(list(colors.items())[:_MOST_KEYS])
    if any((each.codes == -1).any() for each in maps.values()):
        keys["No label"] = NO_LABEL
    height = max(inches * _ROW * n_rows, 2)
    n_keys = -(-len(keys) // int(height / 0.19))
    key_width = n_keys * (text_width(map(shortened, keys)) + 0.5)
    figure = new_figure(inches * _COLUMN * n_columns + key_width, height + 0.1)
    axes = figure.add_subplot()
    palette = np.rint(255 * rgb([*colors.values(), "#ffffff", NO_LABEL])).astype(
        np.uint8
    )
    for i, (name, each) in enumerate(maps.items()):
        x, y = _COLUMN * (i % n_columns), _ROW * (i // n_columns)
        extent = (x, x + 1, y + 1, y)
        axes.imshow(palette[each.codes], extent=extent, interpolation="none")
        title = shortened(name, int(inches / text_width(["n"]) * 1.25))
        axes.text(
            x + 0.5, y - 0.03, title, ha="center", size=FONT_SIZE - 1.5, in_layout=False
        )
        if each.side:
            length = bar_length(each.side)
            end, below = x + length / each.side, y + 1.05
            axes.plot([x, end], [below, below], color=ink(), linewidth=1.2)
            text = f"{length:,g} {SYMBOLS[each.unit]}"
            axes.text(
                end + 0.05 / inches,
                below,
                text,
                va="center",
                size=FONT_SIZE - 3,
                in_layout=False,
            )
    axes.set(xlim=(-0.02, _COLUMN * n_columns), ylim=(_ROW * n_rows - 0.15, -0.15))
    axes.set_axis_off()
    add_legend(figure, keys, n_keys)
    return figure
