"""The fate of every round, at a glance."""

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from napari_cn.errors import InputError
from napari_cn.plots.parts import bare, slanted_ticks
from napari_cn.plots.style import new_figure, shortened, styled, text_width

STATUS_COLORS = {
    "aligned": "#a6dba0",
    "accepted": "#c2a5cf",
    "manual": "#92c5de",
    "approximate": "#fdd870",
    "failed": "#f4877a",
}


@styled
def round_grid(rounds: pd.DataFrame) -> Figure:
    """ROIs by markers: the status as a color, and the residual as a number."""
    if rounds.empty:
        raise InputError("These scans have no rounds beside the nuclear one.")
    rows, images = pd.factorize(rounds["image"])
    columns, markers = pd.factorize(rounds["marker"])
    names, heads = (
        [shortened(str(name), 28) for name in each] for each in (images, markers)
    )
    width = max(4.6, text_width(names) + 0.5 * len(markers) + 1.8)
    figure = new_figure(width, max(1.8, 0.22 * len(images) + text_width(heads) + 0.7))
    axes = figure.subplots()
    colors = np.zeros((len(images), len(markers), 4))
    colors[rows, columns] = [(*to_rgb(STATUS_COLORS[s]), 1) for s in rounds["status"]]
    axes.pcolormesh(colors, edgecolors=figure.get_facecolor(), linewidth=1)
    for y, x, residual in zip(rows, columns, rounds["residual_um"], strict=True):
        text = (
            "–" if np.isnan(residual) else f"{residual:.{2 if residual < 10 else 0}f}"
        )
        axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", color="black")
    slanted_ticks(axes, np.arange(len(heads)) + 0.5, heads)
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.invert_yaxis()
    bare(axes)
    axes.set_title("Residual after registration (µm)")
    seen = set(rounds["status"])
    handles = [Patch(color=c, label=s) for s, c in STATUS_COLORS.items() if s in seen]
    figure.legend(handles=handles, loc="outside right upper")
    return figure
