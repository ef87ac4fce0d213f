"""A napari Points layer as a source of cells, by duck typing: napari is not imported."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from psygnal import SignalInstance

from napari_cn.data.cells import images_of
from napari_cn.data.image import Deferred
from napari_cn.data.image_table import described
from napari_cn.data.labels import UNASSIGNED
from napari_cn.data.layer_axes import (
    IMAGE_AXIS,
    geometry,
    is_stacked,
    refuse_unclear_axis,
)
from napari_cn.data.memory import MemorySource, with_results
from napari_cn.data.recognition.standard import image_names
from napari_cn.data.roles import Ambiguous, Choice, find_column, image_column, recognize
from napari_cn.data.run import Run
from napari_cn.data.source import FIXED_COLUMNS
from napari_cn.errors import InputError
from napari_cn.runner import Runner

METADATA_KEY = "napari-cn"

results_changed = SignalInstance((object,))
"""Emitted with a layer once a run's results are in its features."""


@dataclass(eq=False)
class LayerState:
    """What we know of a layer beyond its points and features. Kept in its metadata."""

    image: Choice = None
    """The feature that names images, once chosen."""
    pixel_size: float | None = None
    """The user's pixel size, which overrides the layer's scale."""
    images: pd.DataFrame | None = None
    """The image table of the cells that the layer was made from."""
    unplaced: pd.DataFrame | None = None
    """Those of their rows that have no finite position, and so no point."""
    files: Collection[str] = ()
    """Their `Source.files`."""
    project: Path | None = None
    """The project that the layer shows an image of."""
    edited: bool = False
    """Whether its points are no longer those of the project."""
    runs: dict[str, Run] = field(default_factory=dict)
    unsaved: set[str] = field(default_factory=set)
    """The analyses whose results exist only in this layer."""
    colors: dict[str, dict[str, str]] = field(default_factory=dict)
    """For imported label columns, the colors that other images of the study have."""
    cache: dict[str, Any] = field(default_factory=dict)
    overlay: Any = None


def unwrapped(thing: Any) -> Any:
    """A napari object without the proxy that plugins receive it in."""
    return getattr(thing, "__wrapped__", thing)


def is_points(thing: Any) -> bool:
    return all(hasattr(thing, name) for name in ("features", "face_color", "symbol"))


def state_of(layer: Any) -> LayerState:
    return unwrapped(layer).metadata.setdefault(METADATA_KEY, LayerState())


class LayerCells(MemorySource):
    """The cells of a Points layer. Results are written to its features.

    Analyses take a layer directly. Use this to choose the feature that names images
    (False: none) or to override the layer's scale with a pixel size in µm. The layer
    remembers both.
    """

    image_feature: str | None
    """The feature that names images, if one does."""
    detached = False
    """While set, the layer is neither read nor written, so any thread may use this."""

    def __init__(
        self, layer: Any, *, image: Choice = None, pixel_size: float | None = None
    ) -> None:
        self.layer = unwrapped(layer)
        self.state = state_of(layer)
        before = self.state.image, self.state.pixel_size
        if image is not None:
            self.state.image = image and find_column(layer.features, image, "image")
        if pixel_size is not None:
            self.state.pixel_size = pixel_size
        try:
            self.refresh()
        except InputError:
            if (image, pixel_size) != (None, None):
                self.state.image, self.state.pixel_size = before
            raise

    def refresh(self) -> None:
        if self.detached:
            return
        layer, features = self.layer, self.layer.features
        self._data = np.array(layer.data, np.float64)
        names, has_image_axis = self._image_names()
        points, calibration = geometry(layer, self._data, int(has_image_axis))
        table = {
            "image": names,
            "cell_id": features.get("cell_id", features.index),
            **dict(zip("xyz", points.T[::-1], strict=False)),
            **{name: features[name] for name in features if name not in FIXED_COLUMNS},
        }
        images = self._image_table(names, calibration)
        super().__init__(pd.DataFrame(table, copy=False), images, {})
        self._runs, self.cache = dict(self.state.runs), self.state.cache
        self.files = self.state.files

    def positions(self, data: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points in the layer's data coordinates as (x, y) in those of `table`."""
        skip = self.layer.ndim - 2 - ("z" in self.table)
        return geometry(self.layer, data, skip)[0][:, :-3:-1]

    def resolve(self, column: str) -> str:
        if column == "cell_type":
            column = recognize(self.table, "cell_type", {}) or column
        return super().resolve(column)

    def set_images(self, group_order: Any = None, **values: Any) -> None:
        super().set_images(group_order, **values)
        self.state.images = self.images

    def save(
        self,
        run: Run,
        columns: Mapping[str, Deferred] | None = None,
        runner: Runner | None = None,
    ) -> None:
        super().save(run, columns, runner)
        if not self.detached:
            self.flush()

    def flush(self) -> None:
        """Write new results to the layer. Call it on the layer's own thread."""
        self.detached = False
        old = self.state.runs
        new = [run for key, run in self._runs.items() if run is not old.get(key)]
        if new and not np.array_equal(self.layer.data, self._data, equal_nan=True):
            raise InputError("The layer's points changed during the run. Run it again.")
        for run in new:
            before = old.get(run.analysis)
            if run.columns or (before and before.columns):
                results = {name: self.table[name] for name in run.columns}
                features = self.layer.features
                self.layer.features = with_results(features, before, run, results)
                clear_defaults(self.layer, run)
                self.state.unsaved.add(run.analysis)
            old[run.analysis] = run
        if new:
            results_changed.emit(self.layer)

    def _image_names(self) -> tuple[pd.Categorical, bool]:
        """Each point's image, and whether the first axis steps through images."""
        layer, first = self.layer, self._data[:, 0]
        labelled = is_stacked(layer)
        column, known = self.state.image, self.state.images
        if column is None and not labelled:
            column = _image_feature(layer)
        if column and column not in layer.features:
            raise InputError(f"The image column {column!r} is gone. Choose another.")
        self.image_feature = column or None
        if labelled and not column:
            if known is None:
                return image_names(pd.DataFrame({IMAGE_AXIS: first}), IMAGE_AXIS), True
            steps = np.rint(first).astype(int).clip(0, len(known) - 1)
            return pd.Categorical.from_codes(steps, known.index), True
        names = image_names(layer.features, column or None)
        if labelled or layer.ndim < 3 or layer.axis_labels[0] == "z":
            return names, labelled
        if column and pd.Series(first).groupby(names.codes).nunique().max() == 1:
            return names, True
        refuse_unclear_axis(layer, first)
        return names, False

    def _image_table(
        self, names: pd.Categorical, calibration: dict[str, Any]
    ) -> pd.DataFrame:
        images = images_of(names)
        known = self.state.images
        size = self.state.pixel_size or calibration["pixel_size"]
        if known is not None and set(images.index) <= set(known.index):
            images = known.loc[images.index].assign(cells=images["cells"])
            if size == 1 and (images["unit"] == "um").all():
                size = None  # cells in µm keep the pixel size of their image
        values = {"unit": "px", "pixel_size": size} if size else {}
        if calibration["z_scale"]:
            values["z_scale"] = calibration["z_scale"]
        return described(images, values)


def clear_defaults(layer: Any, run: Run) -> None:
    """Keep points added by hand from inheriting the last cell's results."""
    defaults = layer.feature_defaults.copy()
    for name in run.columns:
        values = layer.features[name]
        if isinstance(values.dtype, pd.CategoricalDtype):
            blank: Any = UNASSIGNED if UNASSIGNED in values.cat.categories else np.nan
        else:
            blank = {"i": -1, "b": False}.get(values.dtype.kind, np.nan)
        defaults[name] = pd.Series([blank], dtype=values.dtype)
    layer.feature_defaults = defaults


def _image_feature(layer: Any) -> str | None:
    try:
        return image_column(layer.features, has_z=layer.ndim == 3)
    except Ambiguous as error:
        raise Ambiguous(
            f"The points may come from several images, going by the feature "
            f"{error.candidates[0]!r}. Choose the image column in the dock, or call "
            f"cn.LayerCells(layer, image={error.candidates[0]!r}); "
            "image=False says that they are all one image.",
            error.role,
            error.candidates,
        ) from None
