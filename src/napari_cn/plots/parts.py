"""The pieces that several figures have: tick labels, keys and colors of groups."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from napari_cn.core.colors import distinct_colors
from napari_cn.plots.style import (
    FONT_SIZE,
    shortened,
)


def slanted_ticks(
    axes: Axes, places: Iterable[float], labels: Sequence[str], angle: float = 45
) -> None:
    """Labels along x that end at their ticks."""
    axes.set_xticks(
        [*places], labels, rotation=angle, ha="right", rotation_mode="anchor"
    )


def bare(axes: Any) -> None:
    """Keep the labels, without tick marks or a frame."""
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def write_right(
    axes: Axes,
    places: Iterable[float],
    texts: Sequence[str],
    heading: str = "",
    size: float = FONT_SIZE,
) -> None:
    """A column of text at the right of the rows."""
    right = axes.secondary_yaxis("right")
    right.set_yticks([*places], texts, size=size)
    bare(right)
    if heading and texts:
        axes.annotate(heading, (1, 1), (4, 3), "axes fraction", "offset points")


def add_legend(figure: Figure, colors: Mapping[str, str], n_columns: int = 1) -> None:
    """A dot and a name for each label, right of the axes."""
    dots = [Line2D([], [], marker="o", ls="", color=color) for color in colors.values()]
    names = [shortened(name) for name in colors]
    figure.legend(
        dots, names, loc="outside right center", ncols=n_columns, handletextpad=0
    )


def bar_length(side: float) -> float:
    """A round length for the scale bar of a map, up to a quarter of its side."""
    decade = 10 ** np.floor(np.log10(side / 4))
    return decade * max(step for step in (1, 2, 5) if step * decade <= side / 3.999)


def group_colors(groups: Sequence[str]) -> dict[str, str]:
    """Blue first, since a first group is often the control."""
    red, blue, *others = distinct_colors(max(2, len(groups)))
    return dict(zip(groups, [blue, red, *others], strict=False))


def value_format(percent: bool) -> FuncFormatter:
    """Tick labels for values, or for fractions as percentages."""
    return FuncFormatter(lambda y, _: f"{100 * y:g}%" if percent else f"{y:,.10g}")
