"""Heatmaps of pairs of types: how far apart they are, and whether they attract."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseEvent
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, LogNorm, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from napari_cn.core.colors import NO_LABEL, distinct_colors
from napari_cn.plots.heatmap import write_numbers
from napari_cn.plots.parts import bare, slanted_ticks
from napari_cn.plots.style import (
    FONT_SIZE,
    ink,
    new_figure,
    shortened,
    styled,
    text_width,
)

NOT_SIGNIFICANT = "#c4c4c4"
# Without its white middle, so that a weak but significant effect is still red or blue.
_RED_BLUE = ListedColormap(
    colormaps["RdBu_r"](np.r_[np.linspace(0.03, 0.36, 64), np.linspace(0.64, 0.97, 64)])
)
_CROSS: dict[str, Any] = {"ls": "", "marker": "x", "mew": 0.5, "color": NO_LABEL}
_EFFECT = "log₂ observed / expected"
_SQUARE, _NUMBERED_SQUARE, _TREE = 0.17, 0.27, 0.4  # inches
_MOST_NUMBERED, _MOST_NAMED, _MOST_CLUSTERED = 50, 80, 3000

_NAMES: WeakKeyDictionary[Axes, tuple[list[Any], list[Any]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Effects:
    """Signed effects, NaN where untestable, and those to be shown in gray."""

    values: pd.DataFrame
    gray: pd.DataFrame

    def ordered(self, rows: Sequence[int], columns: Sequence[int]) -> "Effects":
        return Effects(self.values.iloc[rows, columns], self.gray.iloc[rows, columns])


@styled
def distance_heatmap(values: pd.DataFrame, what: str, title: str, scale: str) -> Figure:
    """From types (rows) to types (columns), in the colors of a layer's overlay.

    `scale` is "distance", "fraction", or "ratio" for values around 1.
    """
    numbered = len(values) <= _MOST_NUMBERED
    figure = _figure(values, _NUMBERED_SQUARE if numbered else _SQUARE)
    axes, numbers = figure.add_subplot(), values.to_numpy(float)
    shades = _distance_shades(numbers, scale)
    colors = shades.to_rgba(np.maximum(numbers, shades.norm.vmin or 0))
    _squares(axes, values, colors, title)
    if numbered:
        write_numbers(axes, numbers, colors[..., :3] @ (0.3, 0.6, 0.1) < 0.5)
    axes.set(xlabel="To the nearest", ylabel="From")
    bar = _color_bar(figure, [axes], shades, what)
    if isinstance(shades.norm, LogNorm):
        bar.set_ticks(LogLocator(subs=(1, 2, 5)))
        bar.ax.yaxis.set_major_formatter("{x:g}")
        bar.ax.yaxis.set_minor_locator(NullLocator())
    return figure


@styled
def interaction_heatmaps(
    panels: Mapping[str, Effects], limit: float, cluster: bool, sign: bool
) -> Figure:
    """Center types (rows) by neighbor types, a panel per title, in one order and scale."""
    # One tree for rows and columns keeps each type's own square on the diagonal.
    squares = [panel.values.fillna(0).to_numpy() for panel in panels.values()]
    tree = _tree(np.hstack([*squares, *(square.T for square in squares)]), cluster)
    first, *others = panels.values()
    across = min(len(panels), 4)
    down = -(-len(panels) // across)
    figure = _figure(
        first.values, _SQUARE, across, down, _TREE * (cluster and not others)
    )
    grid = figure.subplots(down, across, squeeze=False).ravel()
    for unused in grid[len(panels) :]:
        unused.remove()
    for i, (axes, (title, panel)) in enumerate(zip(grid, panels.items(), strict=False)):
        _effects(axes, panel.ordered(tree.order, tree.order), limit, sign, title)
        axes.set(xlabel="Neighbor", ylabel="" if i % across else "Center")
        axes.tick_params(labelleft=not i % across)
    if not others:
        _draw_trees(grid[0], tree, tree)
    _key(figure, list(grid[: len(panels)]), limit, sign)
    return figure


@styled
def cluster_map(
    effects: Effects,
    groups: Mapping[str, str],
    limit: float,
    sign: bool,
    title: str,
) -> Figure:
    """Pairs (rows) by images, both clustered, above a strip of each image's group."""
    numbers = effects.values.fillna(0).to_numpy()
    rows, columns = _tree(numbers), _tree(numbers.T)
    effects = effects.ordered(rows.order, columns.order)
    n_pairs, n_images = effects.values.shape
    named = n_images <= _MOST_NAMED
    names = text_width(map(_name, effects.values.columns)) if named else 0
    figure = new_figure(
        text_width(map(_name, effects.values.index))
        + np.clip(n_images * _SQUARE, 3, _MOST_NAMED * _SQUARE if named else 7)
        + 1.7,
        max(n_pairs * 0.85 * _SQUARE, 1.5) + 0.72 * names + 1.6,
    )
    axes = figure.add_subplot()
    _effects(axes, effects, limit, sign, title)
    _draw_trees(axes, rows, columns)
    axes.set_xlabel(f"{n_images:,} images")
    # The first distinct colors are a red and a blue, which here mean something else.
    order = list(dict.fromkeys(groups.values()))
    group_colors = dict(zip(order, distinct_colors(len(order) + 2)[2:], strict=True))
    if group_colors:
        own = [group_colors.get(groups.get(i, ""), "none") for i in effects.values]
        axes.bar(range(n_images), 0.8, 1, n_pairs - 0.2, color=own)
        axes.set_ylim(n_pairs + 0.6, -0.5)
    patches = [
        Patch(color=c, label=f"group {_name(g)}") for g, c in group_colors.items()
    ]
    _key(figure, [axes], limit, sign, patches)
    return figure


def names_at(event: MouseEvent) -> tuple[Any, Any] | None:
    """The row and column names of the square that was clicked."""
    if event.inaxes is None or event.xdata is None or event.ydata is None:
        return None
    rows, columns = _NAMES.get(event.inaxes, ([], []))
    row, column = round(event.ydata), round(event.xdata)
    inside = row in range(len(rows)) and column in range(len(columns))
    return (rows[row], columns[column]) if inside else None


def _name(name: Any) -> str:
    """A type, an image or a (from, to) pair as a label."""
    if isinstance(name, tuple):
        return " → ".join(shortened(part, 28) for part in name)
    return shortened(str(name), 32)


def _figure(
    values: pd.DataFrame, square: float, across: int = 1, down: int = 1, more: float = 0
) -> Figure:
    side = float(np.clip(square * len(values), 2, _MOST_NAMED * _SQUARE))
    names = text_width(map(_name, values.index))
    return new_figure(
        max(names + across * (side + 0.15) + 1.3 + more, 4.8),
        down * (side + 0.72 * names + 0.8) + 0.3 + more,
    )


def _squares(axes: Axes, values: pd.DataFrame, colors: np.ndarray, title: str) -> None:
    """Draw a color for each value. A missing one is blank but for a gray cross."""
    n_rows, n_columns = values.shape
    missing = values.isna().to_numpy()
    colors[missing] = 0
    axes.pcolormesh(
        np.arange(n_columns + 1) - 0.5,
        np.arange(n_rows + 1) - 0.5,
        colors,
        rasterized=values.size > 10_000,
    )
    size = min(3, 250 / max(values.shape))
    if size > 0.5:
        axes.plot(*np.nonzero(missing)[::-1], markersize=size, **_CROSS)
    axes.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5))
    rows, columns = (
        [*map(_name, names)] if len(names) <= _MOST_NAMED else []
        for names in values.axes
    )
    axes.set_yticks(range(len(rows)), rows)
    slanted_ticks(axes, range(len(columns)), columns)
    bare(axes)
    axes.set_title(title)
    _NAMES[axes] = list(values.index), list(values.columns)


def _effects(
    axes: Axes, effects: Effects, limit: float, sign: bool, title: str
) -> None:
    values = effects.values.to_numpy(float)
    colors = _shades(limit).to_rgba(0.7 * limit * np.sign(values) if sign else values)
    colors[effects.gray.to_numpy(bool)] = to_rgba(NOT_SIGNIFICANT)
    _squares(axes, effects.values, colors, title)


def _shades(limit: float) -> ScalarMappable:
    return ScalarMappable(Normalize(-limit, limit), _RED_BLUE)


def _distance_shades(values: np.ndarray, scale: str) -> ScalarMappable:
    if scale == "fraction":
        return ScalarMappable(Normalize(0, 1), "viridis")
    positive = values[values > 0]
    low, high = (positive.min(), positive.max()) if len(positive) else (1, 1)
    if scale == "ratio":
        widest = max(high, 1 / low, 2)
        return ScalarMappable(LogNorm(1 / widest, widest), "RdBu")
    return ScalarMappable(LogNorm(low, max(high, 3 * low)), "viridis")


def _color_bar(
    figure: Figure, panels: list[Axes], shades: ScalarMappable, label: str, **more: Any
) -> Any:
    shrink = min(1, 4 / figure.get_figheight())
    bar = figure.colorbar(
        shades, ax=panels, label=label, pad=0.02, shrink=shrink, **more
    )
    bar.ax.spines[:].set_visible(False)
    return bar


def _key(
    figure: Figure,
    panels: list[Axes],
    limit: float,
    sign: bool,
    more: Sequence[Patch] = (),
) -> None:
    red, blue = _shades(1).to_rgba(np.array([0.7, -0.7]))
    handles = [
        Patch(color=red, label="enriched"),
        Patch(color=blue, label="depleted"),
        Patch(color=NOT_SIGNIFICANT, label="not significant"),
        Line2D([], [], label="untestable", markersize=4, **_CROSS),
        *more,
    ]
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=min(len(handles), int(figure.get_figwidth() / 1.15)),
        handlelength=1,
        handletextpad=0.4,
        columnspacing=1.2,
        fontsize=FONT_SIZE,
    )
    if not sign:
        _color_bar(figure, panels, _shades(limit), _EFFECT, extend="both")


@dataclass(frozen=True)
class _Tree:
    order: list[int]
    branches: np.ndarray | None = None
    """(branches, 4 corners, 2): the place among the leaves, and the height up to 1."""


def _tree(rows: np.ndarray, cluster: bool = True) -> _Tree:
    """Cluster rows by Ward's method."""
    if not cluster or not 2 < len(rows) <= _MOST_CLUSTERED or not rows.size:
        return _Tree(list(range(len(rows))))
    merges = hierarchy.linkage(pdist(rows), "ward")
    order = hierarchy.leaves_list(merges)
    places = [*np.argsort(order).astype(float)]
    heights = [0.0] * len(rows) + [*merges[:, 2] / (merges[-1, 2] or 1)]
    branches = []
    for node, (a, b) in enumerate(merges[:, :2].astype(int), len(rows)):
        places.append((places[a] + places[b]) / 2)
        ends = (a, a), (a, node), (b, node), (b, b)
        branches.append([(places[i], heights[j]) for i, j in ends])
    return _Tree(order.tolist(), np.array(branches))


def _draw_trees(axes: Axes, rows: _Tree, columns: _Tree) -> None:
    """Draw the rows' tree to the right of the squares, and the columns' above them."""
    width, height = np.divide(axes.figure.bbox.size, axes.figure.dpi)
    style: dict[str, Any] = {"colors": ink(), "linewidths": 0.6, "clip_on": False}
    if rows.branches is not None:
        side = axes.inset_axes((1.01, 0, 1.4 * _TREE / width, 1), sharey=axes)
        side.add_collection(LineCollection([*rows.branches[..., ::-1]], **style), False)
        side.set_axis_off()
    if columns.branches is not None:
        top = axes.inset_axes((0, 1.01, 1, 1.4 * _TREE / height), sharex=axes)
        top.add_collection(LineCollection([*columns.branches], **style), False)
        top.set_axis_off()
        top.set_title(axes.get_title())
        axes.set_title("")
