"""Box plots of groups, with a dot for every patient and brackets for the tests."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseEvent
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_cn.core.statistics.corrections import ALPHA, stars
from napari_cn.data.labels import telling
from napari_cn.plots.parts import (
    group_colors,
    slanted_ticks,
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

_BOX_HEIGHT, _BRACKET_HEIGHT = 1.5, 0.16  # inches
_MOST_BRACKETS = 6
"""Beyond this many pairs, only the significant ones get a bracket."""
_MOST_LEVELS = 10
_REACH = 8  # pixels from a click to a dot


class Dot(NamedTuple):
    feature: str
    group: str
    sample: str


class _Bracket(NamedTuple):
    left: int
    right: int
    level: int
    p: float


@styled
def box_plots(
    values: pd.DataFrame,
    groups: Sequence[str],
    tests: pd.DataFrame,
    *,
    what: str,
    titles: Mapping[str, str],
    caption: str,
    lines: Sequence[float] = (),
    percent: bool = False,
    rows: int | None = None,
) -> Figure:
    """A panel for each column of `values`, whose index is (group, sample).

    `tests` has feature, group_a, group_b and the p-value to be `shown`.
    """
    features = list(values.columns)
    brackets = {f: _brackets(tests[tests["feature"] == f], groups) for f in features}
    levels = max((b.level + 1 for each in brackets.values() for b in each), default=0)
    panel = max(0.5 * len(groups), 2.6 if len(features) == 1 else 1.35)
    names, slanted = _group_names(groups, panel / len(groups))
    # A slanted first name reaches out to the left of its panel.
    pitch = panel + max(0.55, 0.9 * text_width(names[:1]) * slanted)
    n_columns = -(-len(features) // (rows or _rows(len(features), pitch)))
    n_rows = -(-len(features) // n_columns)
    box = _BOX_HEIGHT * (1.4 if len(features) == 1 else 1)
    below = 0.6 * text_width(names) + 0.2 if slanted else 0.45
    width = n_columns * pitch + 0.35
    figure = new_figure(
        width, n_rows * (box + levels * _BRACKET_HEIGHT + below + 0.45) + 0.3
    )
    for i, feature in enumerate(features):
        axes = figure.add_subplot(n_rows, n_columns, i + 1)
        sizes = _boxes(axes, values[feature], groups)
        for line in lines:
            axes.axhline(line, color=ink(), linewidth=0.7, linestyle=":", zorder=0)
        _value_axis(axes, levels * _BRACKET_HEIGHT / box, percent)
        _draw_brackets(axes, brackets[feature], levels, box)
        _group_axis(axes, names, sizes, slanted)
        title = shortened(titles.get(feature, feature), 60)
        axes.set_title(textwrap.fill(title, int(14 * panel + 3)), size=FONT_SIZE)
    figure.supylabel(
        textwrap.fill(what, int(12 * figure.get_figheight())),
        size=FONT_SIZE,
        multialignment="center",
    )
    figure.supxlabel(textwrap.fill(caption, int(17 * width)), size=FONT_SIZE - 1.5)
    return figure


def dot_at(event: MouseEvent) -> Dot | None:
    """The dot of `box_plots` under the mouse, if there is one."""
    for axes in event.canvas.figure.axes:
        for dots in axes.collections:
            places = axes.transData.transform(dots.get_offsets())
            away = np.hypot(*(places - (event.x, event.y)).T)
            if len(away) and away.min() <= _REACH * event.canvas.device_pixel_ratio:
                return dots.stand_for[away.argmin()]  # type: ignore[attr-defined]
    return None


def _rows(n_panels: int, width: float) -> int:
    """How many rows of panels it takes to fit a page."""
    return -(-n_panels // max(1, int(9.5 / width)))


def _group_names(groups: Sequence[str], room: float) -> tuple[list[str], bool]:
    """The names on up to two lines each if they fit so, and whether to slant them."""
    letters = int(room / text_width(["n"]))
    lines = [textwrap.wrap(g, letters, break_long_words=False) for g in groups]
    if all(len(each) <= 2 and max(map(len, each)) <= letters for each in lines):
        return ["\n".join(each) for each in lines], False
    return [shortened(group, 24) for group in telling(groups)], True


def _boxes(axes: Axes, values: pd.Series, groups: Sequence[str]) -> list[int]:
    """Draw a feature's boxes and dots, and return the size of each group."""
    values = values.dropna()
    group, sample = (values.index.get_level_values(i) for i in (0, 1))
    position = pd.Index(groups).get_indexer(group)
    y, colors = values.to_numpy(), np.array([*group_colors(groups).values()])
    # Steps of the golden ratio spread values that are next in rank far apart.
    order = np.argsort(np.lexsort((y, position)))
    x = position + 0.44 * (order * 0.618034 % 1 - 0.5)
    line = {"color": ink(), "linewidth": 0.8}
    axes.boxplot(
        [y[position == i] for i in range(len(groups))],
        positions=range(len(groups)),
        widths=0.66,
        showfliers=False,
        manage_ticks=False,
        boxprops=line,
        whiskerprops=line,
        capprops=line,
        medianprops=line | {"linewidth": 1.6, "solid_capstyle": "butt"},
    )
    for name in sample[sample.duplicated()].unique():
        same = sample == name
        axes.plot(x[same], y[same], color="#999999", linewidth=0.5, zorder=1)
    size = np.clip(500 * len(groups) / max(len(y), 1), 5, 18)
    dots = axes.scatter(
        x, y, size, colors[position], linewidths=0, alpha=0.85, zorder=3
    )
    dots.stand_for = [Dot(str(values.name), *key) for key in values.index]  # type: ignore[attr-defined]
    return np.bincount(position, minlength=len(groups)).tolist()


def _value_axis(axes: Axes, headroom: float, percent: bool) -> None:
    """Leave room above the values for brackets, and keep the axis out of it."""
    low, high = axes.get_ylim()
    ticks = np.array(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
    axes.set_yticks(ticks[(ticks >= low) & (ticks <= high)])
    axes.set_ylim(low, high + (high - low) * headroom)
    axes.spines["left"].set_bounds(low, high)
    axes.yaxis.set_major_formatter(value_format(percent))


def _group_axis(axes: Axes, names: list[str], sizes: list[int], slanted: bool) -> None:
    pairs = zip(names, sizes, strict=True)
    if slanted:
        labels = [f"{name} ({n})" for name, n in pairs]
        slanted_ticks(axes, range(len(names)), labels, 30)
    else:
        axes.set_xticks(range(len(names)), [f"{name}\nn = {n}" for name, n in pairs])
    axes.set_xlim(-0.6, len(names) - 0.4)


def _brackets(tests: pd.DataFrame, groups: Sequence[str]) -> list[_Bracket]:
    """The tested pairs, the short ones lowest, on levels where they do not cross."""
    tests = tests.dropna(subset="shown")
    if len(tests) > _MOST_BRACKETS:
        tests = tests[tests["shown"] <= ALPHA].nsmallest(_MOST_LEVELS, "shown")
    spans = [
        (*sorted((groups.index(a), groups.index(b))), p)
        for a, b, p in tests[["group_a", "group_b", "shown"]].to_numpy()
    ]
    placed: list[_Bracket] = []
    for left, right, p in sorted(spans, key=lambda span: span[1] - span[0]):
        taken = {b.level for b in placed if b.left < right and left < b.right}
        level = min(set(range(len(taken) + 1)) - taken)
        placed.append(_Bracket(left, right, level, p))
    return placed


def _draw_brackets(
    axes: Axes, brackets: list[_Bracket], levels: int, box: float
) -> None:
    step = _BRACKET_HEIGHT / (box + levels * _BRACKET_HEIGHT)
    place = axes.get_xaxis_transform()
    for left, right, level, p in brackets:
        y = 1 - (levels - level - 0.2) * step
        axes.plot(
            np.repeat([left + 0.06, right - 0.06], 2),
            [y - 0.2 * step, y, y, y - 0.2 * step],
            color=ink(),
            linewidth=0.7,
            transform=place,
            scaley=False,
        )
        axes.annotate(
            stars(p),
            ((left + right) / 2, y),
            (0, -0.5 if p <= ALPHA else 1.5),  # an asterisk stands high on its line
            place,
            "offset points",
            ha="center",
            size=FONT_SIZE if p <= ALPHA else FONT_SIZE - 2,
        )
