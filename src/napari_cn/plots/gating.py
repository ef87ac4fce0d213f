"""The populations of a gate tree."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from napari_cn.core.colors import NO_LABEL
from napari_cn.plots.style import ink, new_figure, shortened, styled, text_width

_INDENT, _ROW = 0.16, 0.2  # inches


@styled
def gate_tree(summary: pd.DataFrame, colors: Mapping[str, str]) -> Figure:
    """A bar for each gate's cells beside the tree. Flags are gray."""
    figure, axes = _beside_tree(summary)
    bars = axes.barh(
        range(len(summary)),
        summary["cells"],
        color=[colors.get(name, NO_LABEL) for name in summary.index],
    )
    labels = [
        f"{cells:,}" + ("" if np.isnan(share) else f" ({share:.1%})")
        for cells, share in zip(summary["cells"], summary["of_parent"], strict=True)
    ]
    axes.bar_label(bars, labels, padding=3)
    axes.set(
        xlabel="cells (share of parent)",
        xlim=(0, 1.45 * max(1, summary["cells"].max())),
    )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.locator_params("x", nbins=4, integer=True)
    return figure


@styled
def shares_by_image(
    summary: pd.DataFrame, by_image: pd.DataFrame, colors: Mapping[str, str]
) -> Figure:
    """A dot for each image's share of the parent, which shows where a gate sits badly."""
    figure, axes = _beside_tree(summary)
    names = by_image.index.get_level_values("population")
    shake = np.random.default_rng(0).uniform(-0.25, 0.25, len(names))
    axes.scatter(
        by_image["of_parent"],
        summary.index.get_indexer(names) + shake,
        s=12,
        c=[colors.get(name, NO_LABEL) for name in names],
        linewidths=0,
    )
    axes.scatter(summary["of_parent"], range(len(summary)), 110, ink(), marker="|")
    axes.set(
        xlabel="share of parent (dots: images; line: all cells)", xlim=(-0.02, 1.02)
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _beside_tree(summary: pd.DataFrame) -> tuple[Figure, Axes]:
    """A figure with the tree at its left, and empty axes with a row per gate."""
    depth, rows = {"": -1}, {name: row for row, name in enumerate(summary.index)}
    for name, parent in summary["parent"].items():
        depth[str(name)] = depth[parent] + 1
    width = max(_INDENT * depth[n] + text_width([shortened(n)]) for n in rows) + 0.2
    figure = new_figure(width + 4, _ROW * max(len(rows), 4) + 0.7)
    tree, axes = figure.subplots(1, 2, sharey=True, width_ratios=[width, 3.7])
    for name, parent in summary["parent"].items():
        left, row = _INDENT * depth[str(name)], rows[name]
        tree.text(left, row, shortened(str(name)), va="center_baseline")
        if parent:
            xs = np.array([0.7, 0.7, 0.2]) * -_INDENT + left
            tree.plot(
                xs, [rows[parent] + 0.45, row, row], color=NO_LABEL, linewidth=0.7
            )
    tree.set(xlim=(0, width), ylim=(len(rows) - 0.4, -0.6), yticks=[])
    tree.set_axis_off()
    return figure, axes
