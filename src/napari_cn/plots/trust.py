"""The figures of the trust checks."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.backend_bases import MouseEvent
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_cn.core.colors import NO_LABEL
from napari_cn.plots.heatmap import CAUTION, Column
from napari_cn.plots.parts import bare, write_right
from napari_cn.plots.style import (
    FONT_SIZE,
    ink,
    new_figure,
    shortened,
    styled,
    text_width,
)

_LINE = 0.16  # inches
_WRAP = 58  # characters
_BLUE, _GREEN = "#3b8bd0", "#2fa47c"


@styled
def trust_table(
    rows: Mapping[str, str],
    columns: Sequence[Column],
    cautions: Sequence[str],
    notes: Sequence[str],
) -> Figure:
    """A line for each of `rows` (colors by name): its measures, then its cautions."""
    names = [shortened(name, 36) for name in rows]
    said = [textwrap.wrap(text, _WRAP) for text in cautions]
    tops = np.cumsum([2.6, *(max(len(lines), 1) + 0.4 for lines in said)])
    widths = [max(text_width(c.title.split()), c.width) + 0.14 for c in columns]
    edges = np.cumsum([text_width(names) + 0.3, *widths])
    width = (
        edges[-1]
        + 0.25
        + text_width([*(line for s in said for line in s), "no cautions"])
    )
    width = max(width, 5)
    below = [part for note in notes for part in textwrap.wrap(note, int(width * 14))]
    height = tops[-1] + len(below) * 1.1 + 0.4
    figure = new_figure(width, height * _LINE)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.05, width - 0.05), ylim=(height, 0))
    axes.set_axis_off()
    axes.hlines(tops - 0.25, 0, width - 0.1, NO_LABEL, linewidth=0.3)
    axes.barh(tops[:-1], 0.14, 0.85, align="edge", color=list(rows.values()))
    for top, name, lines in zip(tops, names, said, strict=False):
        axes.text(0.2, top, name, va="top")
        axes.text(edges[-1] + 0.2, top, "\n".join(lines), va="top")
    for edge, column in zip(edges[1:], columns, strict=True):
        axes.text(edge, 2.1, column.title.replace(" ", "\n"), ha="right")
        column.write(axes, edge, tops[:-1], va="top")
    axes.text(edges[-1] + 0.2, 2.1, "cautions" if any(said) else "no cautions")
    axes.text(0, tops[-1] + 0.2, "\n".join(below), va="top", color=CAUTION)
    return figure


@styled
def sweep_curves(
    table: pd.DataFrame, small: float, chosen: int | None = None
) -> Figure:
    """Fit, stability, unstable CNs and the smallest CN, against the number of CNs."""
    figure = new_figure(9.6, 2.7)
    fit, stability, unstable, smallest = figure.subplots(1, 4, sharex=True)
    counts = table.index.to_numpy()
    for axes, column, title in (
        (fit, "explained", "Variance explained"),
        (smallest, "smallest", "Cells in the smallest CN"),
    ):
        axes.plot(counts, table[column], "o-", color=ink(), markersize=3.5)
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.set_title(title)
    smallest.axhline(small, color=CAUTION, linestyle=":")
    smallest.set_ylim(bottom=0)
    for column, label, style, color in (
        ("seed_ari", "other seeds", "o-", _BLUE),
        ("patient_ari", "other patients", "s--", _GREEN),
    ):
        if table[column].notna().any():
            stability.plot(
                counts, table[column], style, color=color, markersize=3.5, label=label
            )
    stability.set(title="Stability (adjusted Rand index)", ylim=(0, 1.04))
    stability.legend(loc="lower left")
    unstable.bar(counts, table["unstable"], 0.6, color=CAUTION)
    unstable.set(title="Unstable CNs", ylim=(0, max(table["unstable"].max(), 3) + 0.3))
    unstable.yaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in figure.axes:
        axes.set(xlabel="Number of CNs", xlim=(counts[0] - 0.6, counts[-1] + 0.6))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        if chosen is not None and chosen in table.index:
            axes.axvspan(
                chosen - 0.5, chosen + 0.5, color=NO_LABEL, alpha=0.3, linewidth=0
            )
    return figure


def count_at(event: MouseEvent) -> int | None:
    """The number of CNs at a click on `sweep_curves`."""
    return None if event.xdata is None else round(event.xdata)


@styled
def persistence_grid(
    rows: Sequence[str],
    variants: Sequence[str],
    effects: np.ndarray,
    p: np.ndarray,
    verdicts: Sequence[str],
    sides: Sequence[str],
) -> Figure:
    """Effects as colors and p as numbers, for each difference (rows) and variant."""
    rows = [shortened(name, 60) for name in rows]
    figure = new_figure(
        text_width(rows) + 0.58 * max(len(variants), 7) + text_width(verdicts) + 1.3,
        0.23 * max(len(rows), 8) + 0.95,
    )
    axes = figure.add_subplot(facecolor=(NO_LABEL, 0.45))
    mesh = axes.pcolormesh(effects, cmap="RdBu_r", vmin=-1, vmax=1)
    axes.invert_yaxis()
    axes.axvline(1, color=figure.get_facecolor(), linewidth=4)
    for (row, column), value in np.ndenumerate(p):
        axes.text(
            column + 0.5,
            row + 0.5,
            "–" if np.isnan(value) else f"{value:.2g}" if value >= 0.001 else "<0.001",
            ha="center",
            va="center_baseline",
            size=FONT_SIZE - 1.5,
            weight="bold" if value < 0.05 else "normal",
            color=_readable_on(effects.item(row, column)),
            in_layout=False,
        )
    axes.set_xticks(
        np.arange(len(variants)) + 0.5, [v.replace(" ", "\n") for v in variants]
    )
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    write_right(axes, np.arange(len(rows)) + 0.5, verdicts)
    axes.set_title("Uncorrected p;  –  no matching CN, or no test", size=FONT_SIZE)
    bare(axes)
    bar = figure.colorbar(mesh, pad=0.02, fraction=0.04, aspect=18)
    first, second = (shortened(side, 16) for side in sides)
    bar.set_ticks([-1, 0, 1], labels=[f"{second}\nhigher", "0", f"{first}\nhigher"])
    bar.ax.spines[:].set_visible(False)
    return figure


def _readable_on(effect: float) -> str:
    return ink() if np.isnan(effect) else "white" if abs(effect) > 0.6 else "black"
