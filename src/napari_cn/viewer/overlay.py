"""Painting a column over a Points layer's own colors, and taking it off again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from operator import is_
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from psygnal import SignalInstance

from napari_cn.analysis.neighborhoods.columns import CLASS, CN, DIVERSITY
from napari_cn.core.colors import distinct_colors
from napari_cn.data.labels import (
    as_name,
    can_label,
    count_labels,
    encode,
    natural_order,
)
from napari_cn.data.layer import is_points, results_changed, state_of, unwrapped
from napari_cn.errors import InputError, listing
from napari_cn.viewer.colors import label_colors, ramp, ramp_codes

overlay_changed = SignalInstance((object,))
"""Emitted with a layer whenever `color_by` has changed its colors."""

FADED = (0.5, 0.5, 0.5, 0.18)
"""The color of cells outside the labels picked out."""


@dataclass(eq=False)
class Overlay:
    """What is painted over a layer, and what lies beneath."""

    own_colors: NDArray[np.float32]
    own_mode: str
    own_antialiasing: float
    own_border: NDArray[np.float32] | None
    """The borders, if they had to be hidden."""
    follow_edits: Callable[[Any], None]
    column: str = ""
    colors: dict[str, str] | None = None
    """By label; None for a column of numbers."""
    limits: tuple[float, float] = (0, 1)
    only: tuple[str, ...] | None = None


def overlay_of(layer: Any) -> Overlay | None:
    return state_of(layer).overlay


def color_by(layer: Any, column: str | None, only: Iterable[Any] | None = None) -> None:
    """Color a Points layer by a feature: "CN", "CN Class", "diversity" or any other.

    Cells without a value keep their own color. `only` picks out some labels and fades
    the other cells. `color_by(layer, None)` restores the layer.
    """
    layer = unwrapped(layer)
    if not is_points(layer):
        raise InputError(
            f"color_by takes a Points layer, not a {type(layer).__name__}."
        )
    if column is None:
        _remove(layer)
        return
    column = _feature(layer, column)
    colors = _palette(layer, column)
    overlay = overlay_of(layer) or _begin(layer)
    overlay.column, overlay.colors = column, colors
    only = [only] if isinstance(only, str | int | np.integer) else only
    overlay.only = None if only is None else tuple(map(as_name, only))
    values = layer.features[column]
    if colors is None:
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        overlay.limits = (0, 1) if column == DIVERSITY else _limits(numbers)
        codes, table = ramp_codes(numbers, *overlay.limits), label_colors(ramp())
    else:
        codes, table = encode(values, list(colors)), label_colors(colors)
    _paint(layer, overlay, codes, table)


def highlight(layer: Any, chosen: NDArray[np.bool_], color: str) -> None:
    """Light up some points and fade the rest, until the next `color_by`."""
    layer = unwrapped(layer)
    overlay = overlay_of(layer) or _begin(layer)
    overlay.column, overlay.colors, overlay.only = "", {"chosen": color}, ("chosen",)
    _paint(layer, overlay, chosen.astype(np.int8) - 1, label_colors(overlay.colors))


def _paint(
    layer: Any, overlay: Overlay, codes: NDArray[np.integer], table: NDArray[np.float32]
) -> None:
    if overlay.only is not None and overlay.colors is not None:
        table[[name not in overlay.only for name in overlay.colors] + [True]] = FADED
    painted = table.take(codes, axis=0)
    if overlay.only is None and len(bare := np.flatnonzero(codes < 0)):
        painted[bare] = overlay.own_colors[bare]
    _set_faces(layer, painted)
    overlay_changed.emit(layer)


def _set_faces(layer: Any, colors: NDArray[np.float32]) -> None:
    if layer.face_color_mode == "direct":
        # Assigning would upload the points to the canvas twice.
        layer.face_color[:] = colors
        with _symbols_as_text(layer.symbol):
            layer.events.face_color()
    else:
        layer.face_color = colors


@contextmanager
def _symbols_as_text(symbols: NDArray[np.object_]) -> Iterator[None]:
    """Spare an upload its slowest step: napari calls `str` on each point's symbol."""
    if not len(symbols) or not all(map(is_, symbols, repeat(first := symbols[0]))):
        yield
        return
    symbols.fill(str(first))
    try:
        yield
    finally:
        symbols.fill(first)


def _begin(layer: Any) -> Overlay:
    def follow_edits(event: Any) -> None:
        _follow_edits(layer, overlay, event)

    bordered = layer.border_color[:, 3].any()
    overlay = Overlay(
        np.array(layer.face_color),
        layer.face_color_mode,
        layer.antialiasing,
        np.array(layer.border_color) if bordered else None,
        follow_edits,
    )
    # Zoomed out, a border and smoothing would turn every cell gray.
    layer.antialiasing = 0
    if bordered:
        layer.border_color[:, 3] = 0
    layer.events.data.connect(follow_edits)
    state_of(layer).overlay = overlay
    return overlay


def _remove(layer: Any) -> None:
    if (overlay := overlay_of(layer)) is None:
        return
    state_of(layer).overlay = None
    layer.events.data.disconnect(overlay.follow_edits)
    layer.antialiasing = overlay.own_antialiasing
    if overlay.own_border is not None:
        layer.border_color[:] = overlay.own_border
    _set_faces(layer, overlay.own_colors)
    if overlay.own_mode != "direct":
        layer.features = layer.features  # or napari colors by the values it last saw
        layer.face_color_mode = overlay.own_mode
    overlay_changed.emit(layer)


def _follow_edits(layer: Any, overlay: Overlay, event: Any) -> None:
    """Keep the colors beneath in step with points that are added or deleted."""

    def resized(own: NDArray[np.float32], shown: NDArray[np.float32]) -> Any:
        if event.action == "removed":
            own = np.delete(
                own, [i for i in event.data_indices if i < len(own)], axis=0
            )
        return np.concatenate([own[: len(shown)], shown[len(own) :]])

    if event.action in ("added", "removed", "changed"):
        overlay.own_colors = resized(overlay.own_colors, layer.face_color)
        if overlay.own_border is not None:
            overlay.own_border = resized(overlay.own_border, layer.border_color)


def _feature(layer: Any, column: str) -> str:
    features = layer.features
    if column == "diversity" and (DIVERSITY in features or column not in features):
        column = DIVERSITY
    if column in features:
        return column
    if column == CLASS and CN in features:
        raise InputError("The CNs have no names yet. Name them first.")
    if column in (CN, CLASS, DIVERSITY):
        raise InputError(f"{layer.name!r} has no CNs yet. Run neighborhoods first.")
    raise InputError(
        f"{layer.name!r} has no feature {column!r}. Choose from {listing(features, 20)}."
    )


def _palette(layer: Any, column: str) -> dict[str, str] | None:
    """The colors of a label column; None for numbers."""
    state, values = state_of(layer), layer.features[column]
    for run in state.runs.values():
        if column in run.colors:
            return dict(run.colors[column])
    if pd.api.types.is_float_dtype(values) and column != CN:
        return None
    if not can_label(values):
        if pd.api.types.is_numeric_dtype(values):
            return None
        raise InputError(f"{column!r} holds neither labels nor numbers to color by.")
    known = state.colors.get(column, {})
    labels = [*dict.fromkeys([*known, *natural_order(count_labels(values))])]
    return dict(zip(labels, distinct_colors(len(labels)), strict=True)) | known


def _limits(values: NDArray[np.float64]) -> tuple[float, float]:
    """The 1st and 99th percentiles, so that a few outliers do not take the range."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0, 1
    low, high = np.percentile(finite[:: 1 + len(finite) // 100_000], [1, 99])
    return (low, high) if low < high else (finite.min(), finite.max())


def _repaint(layer: Any) -> None:
    """Show new results in place of the ones that they replace."""
    overlay = overlay_of(layer)
    if overlay and overlay.column:
        column = (
            CN
            if overlay.column == CLASS and CLASS not in layer.features
            else overlay.column
        )
        color_by(layer, column if column in layer.features else None)


results_changed.connect(_repaint)
