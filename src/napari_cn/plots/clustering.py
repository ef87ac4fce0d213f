"""Clusters: their heatmap and elbow, and the search and flow across stages."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_cn.core.colors import NO_LABEL, distinct_colors
from napari_cn.plots.heatmap import heatmap
from napari_cn.plots.style import (
    FONT_SIZE,
    ink,
    new_figure,
    shortened,
    styled,
    text_width,
)

_LINE = 0.135  # inches for a cluster's label, and so the least room that it takes
_STACK = 1.6  # inches that the cells of a stage take together
_BAR, _RIBBON = 0.12, 0.9  # inches


@styled
def cluster_heatmap(
    means: pd.DataFrame,
    colors: Sequence[str],
    cells: pd.Series,
    numbers: bool,
    what: str,
) -> Figure:
    """A heatmap with its markers on top, where they show before the many rows do."""
    figure = heatmap(means, colors, cells.tolist(), numbers=numbers, what=what)
    axes = figure.axes[0]
    axes.tick_params("x", labeltop=True, labelbottom=False)
    for label in axes.get_xticklabels():
        label.set(rotation=90, ha="left", va="center", rotation_mode="anchor")
    return figure


@styled
def elbow_plot(errors: pd.Series, suggested: int | None, used: int) -> Figure:
    """The error for each number of clusters, with the suggested and the used one."""
    figure = new_figure(5, 2.9)
    axes = figure.add_subplot()
    axes.plot(errors.index, errors, "o-", color=ink(), markersize=3, linewidth=1)
    marks = {"elbow": suggested, "used": used}
    for (text, k), color, style in zip(
        marks.items(), distinct_colors(2), ("-", "--"), strict=True
    ):
        if k is not None:
            axes.axvline(
                k, color=color, linestyle=style, linewidth=1.2, label=f"{text}: {k}"
            )
    axes.set(
        xlabel="number of clusters", ylabel="squared error per cell", ylim=(0, None)
    )
    axes.locator_params("x", integer=True)
    figure.legend(loc="outside right upper")
    return figure


@styled
def search_plot(stages: pd.DataFrame, curves: pd.DataFrame, matched: str) -> Figure:
    """Each stage's two curves. A ring marks its choice, and a dashed line the target."""
    names = [
        shortened(f"{n} (anchor)" if a else str(n)) for n, a in stages["anchor"].items()
    ]
    figure = new_figure(7.2 + text_width(names), max(2.9, 0.19 * len(names) + 0.4))
    titles = {
        "neighbors": ("neighbors k", "mean distance to the k-th neighbor"),
        "resolution": ("Leiden resolution", matched),
    }
    colors = distinct_colors(len(stages))
    for axes, (parameter, (x, y)) in zip(
        figure.subplots(1, 2), titles.items(), strict=True
    ):
        lines = []
        for (stage, row), color in zip(stages.iterrows(), colors, strict=True):
            tried = curves[
                (curves["stage"] == stage) & (curves["parameter"] == parameter)
            ]
            lines += axes.plot(
                tried["value"], tried["statistic"], ".-", color=color, markersize=4
            )
            best = tried[tried["value"] == row[parameter]]
            axes.scatter(
                best["value"], best["statistic"], 80, "none", edgecolors=color, zorder=3
            )
            if row["anchor"] and len(best):
                axes.axhline(
                    best["statistic"].iloc[0], color=NO_LABEL, linestyle="--", lw=0.8
                )
        axes.set(xlabel=x, ylabel=y)
    figure.axes[0].locator_params("x", integer=True)
    figure.legend(lines, names, loc="outside right upper")
    return figure


@styled
def flow_plot(links: pd.DataFrame, colors: Mapping[str, str]) -> Figure:
    """A column of clusters per stage, each joined to its nearest of the stage before.

    `links` has a row per cluster with its stage, cells, name and `from`. A bar's height
    is the cluster's share of its stage.
    """
    table = _laid_out(links)
    step = _BAR + _RIBBON + max(text_width(table["text"]) - 0.5, 0)
    stages = [shortened(stage, 28) for stage in dict.fromkeys(table["stage"])]
    step = max(step, text_width(stages) + 0.2)
    table["left"] = step * pd.factorize(table["stage"])[0]
    width = (
        table["left"].max() + max(text_width(table["text"]), text_width(stages)) + 0.4
    )
    height = (table["top"] + table["height"]).max() + _LINE
    figure = new_figure(max(width, 2) + 0.1, height + 0.4)
    axes = figure.add_axes((0.02, 0, 0.97, 1))
    figure.set_layout_engine("none")
    axes.set(xlim=(0, max(width, 2)), ylim=(height, -0.4))
    axes.set_axis_off()
    fills = [colors[label] for label in table.index]
    axes.bar(
        table["left"], table["height"], _BAR, table["top"], color=fills, align="edge"
    )
    for row in table.itertuples():
        place = row.left + _BAR + 0.04, row.top + row.height / 2
        axes.text(*place, row.text, va="center_baseline", size=FONT_SIZE - 1.5)
    for i, stage in enumerate(stages):
        axes.text(i * step, -0.15, stage, size=FONT_SIZE + 1)
    for parent, children in table[table["from"] != ""].groupby("from"):
        _ribbons(
            axes, table.loc[parent], children.sort_values("top"), colors[str(parent)]
        )
    return figure


def _laid_out(links: pd.DataFrame) -> pd.DataFrame:
    """Each cluster's text, height and top. It lies level with its parent's other heirs."""
    table = links.assign(top=0.0)
    table["height"] = (
        _STACK * table["cells"] / table.groupby("stage")["cells"].transform("sum")
    )
    table["text"] = [
        shortened(f"{label.rpartition(': ')[2]} {name}".strip(), 30)
        for label, name in table["name"].items()
    ]
    for _, stage in table.groupby("stage", sort=False):
        above = table["top"].reindex(stage["from"]).fillna(0).to_numpy()
        heights = stage["height"].iloc[np.argsort(above, kind="stable")]
        room = (heights + 0.03).clip(lower=_LINE)
        table.loc[heights.index, "top"] = room.cumsum() - (room + heights) / 2
    return table


def _ribbons(axes: Axes, parent: pd.Series, children: pd.DataFrame, color: str) -> None:
    along = np.linspace(0, 1, 24)
    eased = along**2 * (3 - 2 * along)
    shares = children["height"] / children["height"].sum() * parent["height"]
    starts = parent["top"] + shares.cumsum() - shares
    for child, start, share in zip(children.itertuples(), starts, shares, strict=True):
        xs = np.interp(along, (0, 1), (parent["left"] + _BAR, child.left))
        top = start + (child.top - start) * eased
        thickness = share + (child.height - share) * eased
        axes.fill_between(
            xs, top, top + thickness, color=color, alpha=0.35, linewidth=0.3
        )
