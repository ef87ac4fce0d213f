"""A heatmap of groups of cells (CNs, clusters) against what they consist of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseEvent
from matplotlib.figure import Figure

from napari_cn.plots.parts import bare, slanted_ticks, write_right
from napari_cn.plots.style import FONT_SIZE, new_figure, shortened, styled, text_width

_CELL_WIDTH, _CELL_HEIGHT = 0.3, 0.23  # inches
_MOST_NUMBERS = 3000
CAUTION = "#d9731a"


@dataclass(frozen=True)
class Column:
    """A short text for each row of a figure. Flagged ones stand out."""

    title: str
    texts: Sequence[str]
    flagged: Sequence[bool]

    @property
    def width(self) -> float:
        return text_width(self.texts) * (1.1 if any(self.flagged) else 1)

    def write(
        self, axes: Axes, right: float, rows: Iterable[float], **style: Any
    ) -> None:
        for row, text, flagged in zip(rows, self.texts, self.flagged, strict=True):
            look: dict[str, Any] = (
                {"color": CAUTION, "weight": "bold"} if flagged else {}
            )
            axes.text(right, row, text, ha="right", in_layout=False, **style, **look)


def z_scores(means: pd.DataFrame) -> pd.DataFrame:
    """Each column standardized across the rows; a constant column is 0.

    >>> z_scores(pd.DataFrame({"a": [1, 3], "b": [2, 2]})).values.tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """
    spread = means.std(ddof=0)
    return (means - means.mean()) / spread.where(spread > 1e-12, np.inf)


@styled
def heatmap(
    means: pd.DataFrame,
    colors: Sequence[str],
    cells: Sequence[int],
    *,
    numbers: bool = True,
    what: str = "mean fraction",
    beside: Sequence[Column] = (),
) -> Figure:
    """A row for each row of `means`, headed by its color and followed by its size.

    Color is the z-score of each column across the rows; the numbers are `means`.
    Any columns `beside` stand before the squares, and take the place of the sizes.
    """
    rows = [shortened(str(name)) for name in means.index]
    columns = [shortened(str(name), 32) for name in means.columns]
    headers = [*(column.title for column in beside), *columns]
    total = max(sum(cells), 1)
    sizes = [f"{n:,} ({n / total:.1%})" for n in cells if not beside]
    widths = np.array([column.width + 0.13 for column in beside]) / _CELL_WIDTH
    left = -1.2 - widths.sum()
    figure = new_figure(
        text_width(rows)
        + _CELL_WIDTH * (max(len(columns), 6) + widths.sum())
        + text_width(sizes)
        + 1.3,
        _CELL_HEIGHT * max(len(rows), 7) + 0.72 * text_width(headers) + 0.5,
    )
    axes = figure.add_subplot()
    scores = z_scores(means).to_numpy()
    limit = np.nanmax(np.abs(scores), initial=0) or 1
    mesh = axes.pcolormesh(
        np.arange(len(columns) + 1) - 0.5,
        np.arange(len(rows) + 1) - 0.5,
        scores,
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
    )
    axes.barh(range(len(rows)), 0.55, 0.86, left=left, color=colors)
    axes.set(xlim=(left, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    rights = left + 0.45 + np.cumsum(widths)
    for column, edge in zip(beside, rights, strict=True):
        column.write(axes, edge, range(len(rows)), va="center_baseline")
    slanted_ticks(axes, [*rights - 0.4, *range(len(columns))], headers)
    axes.set_yticks(range(len(rows)), rows)
    write_right(axes, range(len(sizes)), sizes, "cells")
    bare(axes)
    if numbers and means.size <= _MOST_NUMBERS:
        write_numbers(axes, means.to_numpy(), np.abs(scores) > 0.6 * limit)
    bar = figure.colorbar(
        mesh, label=f"z-score of {what}", pad=0.02, fraction=0.05, aspect=18
    )
    bar.ax.spines[:].set_visible(False)
    return figure


def row_at(event: MouseEvent) -> int:
    """The row of a `heatmap` at the height of a click, on its name or its squares."""
    axes = event.canvas.figure.axes[0]
    return round(axes.transData.inverted().transform((event.x, event.y))[1])


def write_numbers(axes: Axes, values: np.ndarray, dark: np.ndarray) -> None:
    """Write each value in its square, in white where that is `dark`."""
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            axes.text(
                column,
                row,
                _brief(value),
                ha="center",
                va="center_baseline",
                size=FONT_SIZE - 1.5,
                color="white" if dark[row, column] else "black",
                in_layout=False,
            )


def _brief(value: float) -> str:
    """
    >>> [_brief(value) for value in (0.256, 0.001, 1, 37.2, 1460, 52000)]
    ['.26', '≈0', '1.0', '37', '1.5k', '52k']
    """
    if abs(value) >= 999.5:
        return f"{_brief(value / 1000)}k"
    if abs(value) >= 0.995:
        return f"{value:.{int(abs(value) < 9.95)}f}"
    if abs(value) >= 0.005:
        return f"{value:.2f}".replace("0.", ".")
    return "≈0" if value else "0"
