"""Cells held in one table in memory: the common part of `Cells` and a layer."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.data.assembling import (
    Rows,
    as_array,
    scatter,
)
from napari_cn.data.calibration import Calibration
from napari_cn.data.image import Columns, Deferred, Image
from napari_cn.data.image_table import described
from napari_cn.data.labels import can_label, encode
from napari_cn.data.run import Run, set_aside
from napari_cn.data.source import FIXED_COLUMNS, Kind, Source
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner


@dataclass(frozen=True, eq=False)
class MemoryImage(Image):
    coordinates: list[NDArray[np.float64]]
    values: Columns

    def points(self) -> NDArray[np.float64]:
        return np.column_stack(self.coordinates)

    def column(self, name: str) -> Any:
        return self.values[name]

    def keep(self, columns: Columns) -> Deferred:
        return partial(dict, columns)

    def _contents(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256()
        for axis in self.coordinates:
            digest.update(np.ascontiguousarray(axis).data)
        for values in self.values.values():
            if isinstance(values, pd.Categorical):
                digest.update(repr(values.categories.tolist()).encode())
                digest.update(np.ascontiguousarray(values.codes).data)
            else:
                digest.update(pd.util.hash_array(values).data)
        return digest.hexdigest()


class MemorySource(Source):
    """A table with a row per cell, and the runs made on it."""

    table: pd.DataFrame
    """In input order: image, cell_id, x, y, [z], cell_type, other columns, results."""

    def __init__(
        self, table: pd.DataFrame, images: pd.DataFrame, aliases: Mapping[str, str]
    ) -> None:
        self.table = table
        self.images = images
        self.cache = {}
        self._aliases = aliases
        self._runs: dict[str, Run] = {}

    @property
    def columns(self) -> list[str]:
        return [name for name in self.table if name not in FIXED_COLUMNS]

    @property
    def runs(self) -> dict[str, Run]:
        return self._runs

    def kind(self, column: str) -> Kind:
        values = self.table[column]
        return Kind(can_label(values), pd.api.types.is_numeric_dtype(values))

    def known_as(self, column: str) -> str:
        return column if column in self.table else self._aliases.get(column, column)

    def resolve(self, column: str) -> str:
        return super().resolve(self.known_as(column))

    def set_images(
        self, group_order: Sequence[str] | None = None, **values: Any
    ) -> None:
        """Set columns of `images`: one value for all, or a mapping by image name."""
        self.images = described(self.images, values, group_order)

    def rows(self) -> dict[str, Rows]:
        """The rows of `table` that each image has, as a slice where they adjoin."""
        names = list(self.images.index)
        codes = encode(self.table["image"], names)
        if (codes < 0).any():
            strays = self.table["image"][codes < 0].unique()
            raise InputError(
                f"The table has cells of unlisted images: {listing(strays)}. "
                "Wrap the changed table in a new cn.Cells."
            )
        order = np.argsort(codes, kind="stable")
        ends = np.cumsum(np.bincount(codes, minlength=len(names)))
        parts = zip(names, np.split(order, ends[:-1]), strict=False)
        return {name: _compact(rows) for name, rows in parts}

    def input_rows(self, images: Sequence[str]) -> list[NDArray[np.integer]]:
        rows, positions = self.rows(), np.arange(len(self.table))
        return [positions[rows[name]] for name in images]

    def save(
        self,
        run: Run,
        columns: Mapping[str, Deferred] | None = None,
        runner: Runner | None = None,
    ) -> None:
        parts = {name: deferred() for name, deferred in (columns or {}).items()}
        rows = self.rows() if parts else {}
        results = {
            column: scatter(
                [(rows[name], part[column]) for name, part in parts.items()],
                len(self.table),
            )
            for column in run.columns
        }
        old = self._runs.get(run.analysis)
        self.table = with_results(self.table, old, run, results)
        self._runs[run.analysis] = run

    def _open(self, columns: Sequence[str], names: Sequence[str]) -> dict[str, Image]:
        axes = [self.table[a].to_numpy(np.float64) for a in "xyz" if a in self.table]
        arrays = {name: as_array(self.table[name]) for name in columns}
        rows, about = self.rows(), self.images.to_dict("index")
        opened: dict[str, Image] = {}
        for name in names:
            coordinates = [axis[rows[name]] for axis in axes]
            opened[name] = MemoryImage(
                name,
                len(coordinates[0]),
                len(axes),
                Calibration.of(about[name]),
                coordinates,
                {column: array[rows[name]] for column, array in arrays.items()},
            )
        return opened


def with_results(
    table: pd.DataFrame, old: Run | None, run: Run, results: Columns
) -> pd.DataFrame:
    """`table` with the results of `run` in place of those of `old`."""
    kept = {
        set_aside(name, table) if name in run.reserved else name: table[name]
        for name in table
        if not (old and name in old.columns)
    }
    return pd.DataFrame({**kept, **results}, table.index, copy=False)


def _compact(rows: NDArray[np.intp]) -> Rows:
    adjoining = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    return slice(rows[0], rows[-1] + 1) if adjoining else rows
