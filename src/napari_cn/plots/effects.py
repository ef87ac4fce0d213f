"""The sizes of differences between groups, for many features at once."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from napari_cn.core.colors import NO_LABEL
from napari_cn.core.statistics.corrections import ALPHA
from napari_cn.data.labels import called
from napari_cn.plots.parts import (
    group_colors,
    slanted_ticks,
    value_format,
    write_right,
)
from napari_cn.plots.style import (
    FONT_SIZE,
    ink,
    new_figure,
    shortened,
    styled,
    text_width,
)

_ROW = 0.19  # inches


@styled
def shift_plot(tests: pd.DataFrame, n_tests: int, what: str, percent: bool) -> Figure:
    """A line for each test with its shift, interval and q. Gray is not significant."""
    pairs = [
        " − ".join(shortened(called("group", name), 24) for name in pair)
        for pair in tests[["group_a", "group_b"]].to_numpy()
    ]
    one_pair = len(set(pairs)) == 1
    names = [
        shortened(name) + ("" if one_pair else f": {pair}")
        for name, pair in zip(tests["name"], pairs, strict=True)
    ]
    figure = new_figure(text_width(names) + 4.8, _ROW * len(names) + 1.1)
    axes, y = figure.add_subplot(), np.arange(len(names))
    up, down = group_colors(["a", "b"]).values()
    colors = np.where(
        tests["q"] <= ALPHA, np.where(tests["effect"] > 0, up, down), NO_LABEL
    )
    axes.axvline(0, color=ink(), linewidth=0.7)
    axes.hlines(y, tests["shift_low"], tests["shift_high"], list(colors), linewidth=1.4)
    axes.scatter(tests["shift"], y, 20, colors, linewidths=0, zorder=3)
    axes.set_yticks(y, names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.locator_params("x", nbins=6)
    axes.xaxis.set_major_formatter(value_format(percent))
    label = f"{what}: {pairs[0] if one_pair else 'shift'}, with its 95% interval"
    if len(tests) < n_tests:
        label += f" ({len(tests)} of {n_tests:,} tests)"
    axes.set_xlabel(textwrap.fill(label, 60))
    write_right(axes, y, [_brief(q) for q in tests["q"]], "q", FONT_SIZE - 1)
    return figure


@styled
def stage_plot(ranks: pd.DataFrame, overall: pd.DataFrame, unit: str) -> Figure:
    """Each feature's mean rank (0 to 1) in each group, beside its tests of all groups."""
    names = [shortened(name) for name in overall["name"]]
    groups = [shortened(group, 24) for group in ranks.columns]
    columns = overall.columns.intersection(["q", "q_trend"])
    figure = new_figure(
        text_width(names) + 0.4 * max(len(groups), 4) + 0.7 * len(columns) + 1.3,
        _ROW * max(len(names), 8) + 0.7 * text_width(groups) + 0.6,
    )
    axes = figure.add_subplot()
    edges = (np.arange(len(each) + 1) - 0.5 for each in (groups, names))
    mesh = axes.pcolormesh(*edges, ranks.to_numpy(), cmap="RdBu_r", vmin=0, vmax=1)
    slanted_ticks(axes, range(len(groups)), groups)
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    texts = ["  |  ".join(map(_brief, row)) for row in overall[columns].to_numpy()]
    heading = "  |  ".join(["q: any", "trend"][: len(columns)])
    write_right(axes, range(len(texts)), texts, heading, FONT_SIZE - 1)
    label = f"mean rank of {unit}s"
    figure.colorbar(mesh, label=label, fraction=0.06, aspect=18, ticks=[0, 0.5, 1])
    return figure


def _brief(q: float) -> str:
    return "–" if np.isnan(q) else f"{q:#.2g}"
