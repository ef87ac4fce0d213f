"""Maps of cells in the tissue."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from napari_cn.core.colors import NO_LABEL, rgb
from napari_cn.data.calibration import SYMBOLS
from napari_cn.data.labels import UNASSIGNED
from napari_cn.plots.parts import add_legend, bar_length
from napari_cn.plots.style import ink, new_figure, shortened, styled, text_width

_MOST_DOTS = 200_000


@styled
def tissue_map(
    points: NDArray[np.float64],
    codes: NDArray[np.integer],
    colors: Mapping[str, str],
    unit: str,
    title: str = "",
) -> Figure:
    """One image with a legend. `codes` index `colors`; -1 is drawn gray."""
    labels = {**colors, UNASSIGNED: NO_LABEL} if (codes < 0).any() else colors
    n_columns = -(-len(labels) // 24)
    key_width = n_columns * (text_width(map(shortened, labels)) + 0.5)
    figure = new_figure(5.2 + key_width, 5.2)
    axes = figure.add_subplot()
    _draw_cells(axes, points, codes, colors, unit, inches=4.8)
    axes.set_title(shortened(title))
    add_legend(figure, labels, n_columns)
    return figure


def _draw_cells(
    axes: Axes,
    points: NDArray[np.float64],
    codes: NDArray[np.integer],
    colors: Mapping[str, str],
    unit: str,
    inches: float,
) -> None:
    """Dots that just fill the tissue on axes about `inches` wide, with y downward.

    Past 200,000 cells, which no page resolves, a random subset is drawn.
    """
    shown = np.flatnonzero(np.isfinite(points).all(axis=1))
    shown = np.random.default_rng(0).permutation(shown)[:_MOST_DOTS]
    x, y = points[shown, :2].T
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.invert_yaxis()
    if not len(shown):
        return
    side = max(np.ptp(x), np.ptp(y)) or 1
    area = (
        min(40, 0.8 * (72 * inches) ** 2 * np.ptp(x) * np.ptp(y) / side**2 / len(x))
        or 40
    )
    faces = rgb([*colors.values(), NO_LABEL])[codes[shown]]
    axes.scatter(x, y, area, faces, linewidths=0, rasterized=True)
    axes.margins(0.01)
    _scale_bar(axes, x.min(), y.max() + 0.03 * side, side, unit)


def _scale_bar(axes: Axes, x: float, y: float, side: float, unit: str) -> None:
    length = bar_length(side)
    axes.plot([x, x + length], [y, y], color=ink(), linewidth=2, solid_capstyle="butt")
    text = f"{length:,g} {SYMBOLS[unit]}"
    axes.annotate(
        text, (x + length, y), (4, 0), textcoords="offset points", va="center"
    )
