"""How the strongest edges of a network change from zone to zone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_cn.core.colors import NO_LABEL
from napari_cn.plots.networks import sign_colors
from napari_cn.plots.parts import slanted_ticks
from napari_cn.plots.style import (
    FONT_SIZE,
    ink,
    new_figure,
    shortened,
    styled,
    text_width,
)

_MARKERS = {3: "o", 2: "s"}


@styled
def edge_changes(
    edges: pd.DataFrame,
    zones: Sequence[str],
    ordered: bool,
    n_pairs: int,
    columns: int,
    title: str = "",
) -> Figure:
    """A panel for each of the strongest pairs. Lines join zones that are `ordered`."""
    by_pair = edges.groupby(["from", "to"])
    pairs = by_pair["absolute_effect"].max().nlargest(n_pairs).index
    columns = max(1, min(columns, len(pairs)))
    rows = max(1, -(-len(pairs) // columns))
    labels = [shortened(zone, 20) for zone in zones]
    width = max(1.85, 0.2 * len(zones))
    figure = new_figure(
        max(columns * width + 0.6, 4.4), rows * 1.25 + 0.75 * text_width(labels) + 0.7
    )
    first = None
    for i, pair in enumerate(pairs):
        axes = figure.add_subplot(rows, columns, i + 1, sharey=first)
        first = first or axes
        _draw_pair(axes, by_pair.get_group(pair), zones, ordered)
        names = [shortened(name, 26) for name in pair]
        axes.set_title(
            ("\n" if len("".join(names)) > 24 else " – ").join(names),
            fontsize=FONT_SIZE,
        )
        lowest = i + columns >= len(pairs)
        slanted_ticks(axes, range(len(zones)), labels, 40)
        axes.tick_params(labelbottom=lowest, labelleft=i % columns == 0)
    figure.supylabel("Partial correlation", fontsize=FONT_SIZE)
    shapes = "Circles: 3D. Squares: 2D. " * (edges["dims"].nunique() > 1)
    bars = "Bars: 95% intervals; hollow if they cover 0." * bool(
        edges["low"].notna().any()
    )
    figure.supxlabel(shapes + bars, fontsize=FONT_SIZE)
    if title:
        figure.suptitle(shortened(title, 60))
    return figure


def _draw_pair(
    axes: Axes, edges: pd.DataFrame, zones: Sequence[str], ordered: bool
) -> None:
    axes.axhline(0, color=NO_LABEL, lw=0.6)
    fits = list(edges.groupby("dims", sort=False))
    for i, (dims, fit) in enumerate(fits):
        fit = fit.set_index("zone").reindex(zones)
        x = np.arange(len(zones)) + 0.24 * (i - (len(fits) - 1) / 2)
        values = fit["partial_correlation"].to_numpy()
        colors = np.array(sign_colors())[(values < 0).astype(int)]
        hollow = ((fit["low"] <= 0) & (fit["high"] >= 0)).to_numpy()
        if ordered:
            axes.plot(x, values, color=ink(), lw=0.6, alpha=0.45)
        axes.vlines(x, fit["low"], fit["high"], colors, lw=1)
        faces = [
            axes.get_facecolor() if empty else color
            for empty, color in zip(hollow, colors, strict=True)
        ]
        axes.scatter(
            x, values, 18, faces, marker=_MARKERS[dims], edgecolors=colors, zorder=3
        )
    axes.set_xlim(-0.5, len(zones) - 0.5)
