"""What each sample consists of: stacked bars, or dots where populations overlap."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseEvent
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from napari_cn.core.colors import NO_LABEL
from napari_cn.data.labels import called
from napari_cn.plots.parts import (
    add_legend,
    bare,
    group_colors,
    value_format,
)
from napari_cn.plots.style import (
    FONT_SIZE,
    ink,
    new_figure,
    shortened,
    styled,
    text_width,
)

_NO_GROUP = "No group"
_WIDEST, _NARROWEST = 9.6, 5.5  # inches for bars and legend, and for bars alone
_NAME_WIDTH = 0.105  # inches that a bar needs to be named
_LEGEND_ROWS = 16
_MOST_KEYS = 64
_MOST_ROWS = 150


@styled
def stacked_bars(
    values: pd.DataFrame, colors: Mapping[str, str], what: str, percent: bool
) -> Figure:
    """A bar for each row, whose index is (group, sample), and a color for each column."""
    groups, samples = _groups(values), values.index.get_level_values(1)
    starts = np.append(True, groups[1:] != groups[:-1])
    x = np.arange(len(values)) + (np.cumsum(starts) - 1) * max(0.7, len(values) / 80)
    keys = dict(list(colors.items())[:_MOST_KEYS])
    n_columns = -(-len(keys) // _LEGEND_ROWS)
    key_width = n_columns * (text_width(map(shortened, keys)) + 0.45)
    step = min(0.3, max(_WIDEST - key_width, _NARROWEST) / (x[-1] + 1))
    names = (
        [shortened(str(name), 28) for name in samples] if step >= _NAME_WIDTH else []
    )
    figure = new_figure(
        max(step * (x[-1] + 1), 1.5) + key_width + 0.9, 3 + 0.8 * text_width(names)
    )
    axes = figure.add_subplot()
    heights = values.fillna(0).to_numpy()
    tops = heights.cumsum(axis=1)
    for top, height, color in zip(tops.T, heights.T, colors.values(), strict=True):
        shown = height > 0
        bars = _rectangles(
            x[shown], (top - height)[shown], top[shown], 0.86 if names else 1
        )
        axes.add_artist(PathPatch(bars, facecolor=color, linewidth=0, in_layout=False))
    axes.set(xlim=(-0.7, x[-1] + 0.7), ylim=(0, tops.max() or 1))
    axes.set_xticks(x[: len(names)], names, rotation=90, size=FONT_SIZE - 1.5)
    axes.tick_params("x", length=0)
    axes.set_xlabel("" if names else f"{len(values):,} samples, named in the table")
    axes.set_ylabel(textwrap.fill(what, 38))
    axes.yaxis.set_major_formatter(value_format(percent))
    if set(groups) != {_NO_GROUP}:
        _group_titles(axes, groups, x, step)
    add_legend(figure, dict(reversed(keys.items())), n_columns)
    axes.bars = dict(zip(x, values.index, strict=True))  # type: ignore[attr-defined]
    return figure


def bar_at(event: MouseEvent) -> tuple[str, str] | None:
    """The group and sample of the bar of `stacked_bars` under the mouse."""
    bars = getattr(event.inaxes, "bars", {})
    return next((key for x, key in bars.items() if abs(x - event.xdata) <= 0.5), None)


@styled
def population_dots(values: pd.DataFrame, what: str, percent: bool) -> Figure:
    """A line for each column, with a dot for each row, whose index is (group, sample)."""
    hidden = values.shape[1] > _MOST_ROWS
    what += f" (the first {_MOST_ROWS} of {values.shape[1]:,})" if hidden else ""
    values, groups = values.iloc[:, :_MOST_ROWS], _groups(values)
    colors = group_colors([g for g in dict.fromkeys(groups) if g != _NO_GROUP])
    colors |= {_NO_GROUP: NO_LABEL} if _NO_GROUP in groups else {}
    names, rows = [shortened(name) for name in values], np.arange(values.shape[1])
    figure = new_figure(
        5.2 + text_width(names) + text_width(map(shortened, colors)),
        0.9 + len(names) * min(0.5, 0.14 + 0.08 * len(colors)),
    )
    axes = figure.add_subplot()
    for i, (group, color) in enumerate(colors.items()):
        part = values[groups == group]
        y = rows + 0.7 * ((i + 0.5) / len(colors) - 0.5)
        dots = part.to_numpy().ravel(), np.tile(y, len(part))
        axes.scatter(
            *dots, 14, color, linewidths=0, alpha=0.7, rasterized=part.size > 2000
        )
        axes.scatter(part.median(), y, 50, ink(), marker="|", linewidths=1.2)
    axes.set_yticks(rows, names)
    axes.set(xlabel=f"{what}; lines are medians", ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(value_format(percent))
    if list(colors) != [_NO_GROUP]:
        add_legend(figure, colors)
    return figure


def _groups(values: pd.DataFrame) -> NDArray[np.object_]:
    names = values.index.get_level_values(0)
    return np.array(
        [_NO_GROUP if pd.isna(name) else called("group", name) for name in names],
        object,
    )


def _rectangles(
    x: np.ndarray, bottom: np.ndarray, top: np.ndarray, width: float
) -> Path:
    """One path for all bars of a color, which keeps vector files small and easy to edit."""
    left, right = x - width / 2, x + width / 2
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return Path.make_compound_path_from_polys(np.transpose(corners, (2, 0, 1)))


def _group_titles(axes: Axes, groups: np.ndarray, x: np.ndarray, step: float) -> None:
    spans = {group: x[groups == group] for group in dict.fromkeys(groups)}
    crowded = any(text_width([g]) > step * (len(s) + 0.7) for g, s in spans.items())
    top = axes.secondary_xaxis("top")
    top.set_xticks(
        [span.mean() for span in spans.values()],
        [shortened(group, 28) for group in spans],
        rotation=90 if crowded else 0,
    )
    bare(top)
