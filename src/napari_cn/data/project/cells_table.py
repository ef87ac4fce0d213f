"""Writing the imported cells of one image, without holding more than a column of them."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from napari_cn.data.assembling import as_array, end_to_end
from napari_cn.data.project import tables
from napari_cn.data.project.arrays import (
    NUMBER_ROWS,
    TEXT_ROWS,
    create_array,
    create_group,
    even,
    write_array,
    write_chunk,
)
from napari_cn.data.project.matrix import BAND_ROWS, Band, Matrix

ROW_KEY = "image"
"""The name under which `parts` gives the input rows. No stored column can have it."""


class ImageCells(Protocol):
    @property
    def names(self) -> list[str]:
        """The columns of the standard table, but for `image`."""

    @property
    def measured(self) -> Mapping[str, Any]:
        """The type of each column that goes to `X`."""

    @property
    def begun(self) -> Matrix | None:
        """`X`, if its first cells are written already. `blocks` has the rest."""

    def __len__(self) -> int: ...

    def blocks(self) -> Iterable[NDArray[np.float64]]:
        """The measurements of successive cells, each block with a row per column."""

    def parts(self, name: str) -> Iterable[Any]:
        """Another column, as arrays of successive cells."""


@dataclass
class HeldCells:
    """A standard table in memory, indexed by its input rows."""

    table: pd.DataFrame
    begun = None

    @property
    def names(self) -> list[str]:
        return [name for name in self.table if name != "image"]

    @cached_property
    def measured(self) -> dict[str, Any]:
        return measurements(self.table)

    def __len__(self) -> int:
        return len(self.table)

    def blocks(self) -> Iterator[NDArray[np.float64]]:
        for start in range(0, len(self), BAND_ROWS):
            rows = self.table.iloc[start : start + BAND_ROWS]
            yield matrix_of(rows, list(self.measured))

    def parts(self, name: str) -> list[Any]:
        if name == ROW_KEY:
            return [self.table.index.to_numpy(np.int64)]
        return [as_array(self.table[name])]


def measurements(table: pd.DataFrame) -> dict[str, Any]:
    """The types of the columns that a float holds exactly, other than the standard ones."""
    return {
        name: dtype
        for name, dtype in table.dtypes.items()
        if name not in ("cell_id", "x", "y", "z")
        and pd.api.types.is_numeric_dtype(dtype)
        and not (dtype.kind in "iu" and (table[name].abs() > 2**40).any())
    }


def matrix_of(table: pd.DataFrame, names: Sequence[str]) -> NDArray[np.float64]:
    """Columns of a table, as the rows of an array."""
    matrix = np.empty((len(names), len(table)))
    for row, name in zip(matrix, names, strict=True):
        values = table[name]
        plain = isinstance(values.dtype, np.dtype)
        row[:] = values.to_numpy() if plain else values.to_numpy(float, na_value=np.nan)
    return matrix


def as_arrow_text(values: pd.Series) -> pa.Array:
    whole = values.dtype.kind in "iu"
    text = pa.array(values if whole else values.astype("string[pyarrow]"))
    text = text.cast(pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def write_cells(path: Path, cells: ImageCells, check: Callable[[], None]) -> None:
    """Write an AnnData table. `check` is called often, and may raise to stop."""
    n, axes = len(cells), [axis for axis in "xyz" if axis in cells.names]
    about = _write_matrix(path, cells, check) if cells.measured else {}
    create_group(path / "obsm", "dict")
    points = zip(*map(cells.parts, axes), strict=True)
    _stream(path / "obsm/spatial", (n, len(axes)), float, map(np.column_stack, points))
    about |= {axis: {"spatial": i} for i, axis in enumerate(axes)}
    _stream(path / "obs" / tables.ROW, (n,), np.int64, cells.parts(ROW_KEY))
    keys = [tables.ROW]
    about["cell_id"] = _write_ids(path / "obs", cells, keys, check)
    for name in cells.names:
        if name not in about:
            check()
            about[name] = tables.write_column(path, name, _whole(cells, name), keys)
    tables.create_frame(path / "obs", keys)
    columns = {name: about[name] for name in cells.names}
    content = {"cells": n, "token": secrets.token_hex(8), "columns": columns}
    create_group(path, "anndata", **{tables.ABOUT: content})


def _write_ids(
    obs: Path, cells: ImageCells, keys: list[str], check: Callable[[], None]
) -> dict[str, Any]:
    """Ids are the index, which is text. Those that are numbers are a column as well."""
    rows, dtypes = even(len(cells), TEXT_ROWS), set()
    create_array(obs / "_index", (len(cells),), str, (rows,))
    waiting, places = pa.array([], pa.large_string()), count()
    for part in cells.parts("cell_id"):
        dtypes.add(part.dtype)
        for start in range(0, len(part), rows):
            check()
            text = as_arrow_text(pd.Series(part[start : start + rows], copy=False))
            if len(waiting := pa.concat_arrays([waiting, text.fill_null("")])) >= rows:
                write_chunk(obs / "_index", (next(places),), waiting[:rows])
                waiting = waiting[rows:]
    if len(waiting):
        padded = [waiting, pa.repeat(waiting[0], rows - len(waiting))]
        write_chunk(obs / "_index", (next(places),), pa.concat_arrays(padded))
    if not dtypes or not all(map(pd.api.types.is_numeric_dtype, dtypes)):
        return {"obs": "_index"}
    if dtypes != {np.dtype(np.int64)}:
        return tables.write_column(
            obs.parent, "cell_id", _whole(cells, "cell_id"), keys
        )
    keys.append("cell_id")
    _stream(obs / "cell_id", (len(cells),), np.int64, cells.parts("cell_id"))
    return {"labels": False, "numbers": True, "dtype": "int64", "obs": "cell_id"}


def _write_matrix(
    path: Path, cells: ImageCells, check: Callable[[], None]
) -> dict[str, dict[str, Any]]:
    names, n = list(cells.measured), len(cells)
    matrix = cells.begun or Matrix(path / "X", len(names), n)
    for block in cells.blocks():
        check()
        matrix.add(block)
    labels = matrix.close(path / "X", n)
    tables.create_frame(path / "var", [])
    write_array(path / "var/_index", np.array(names, object))
    return {
        name: {"labels": i in labels, "numbers": True, "dtype": str(dtype), "X": i}
        for i, (name, dtype) in enumerate(cells.measured.items())
    }


def _stream(
    path: Path, shape: tuple[int, ...], dtype: Any, parts: Iterable[Any]
) -> None:
    """Write an array of numbers from successive parts."""
    chunk = np.zeros((even(shape[0], NUMBER_ROWS), *shape[1:]), dtype)
    create_array(path, shape, dtype, chunk.shape)
    band, places = Band(chunk.T), ((i, 0)[: len(shape)] for i in count())
    for part in parts:
        for _ in band.fill(part.T):
            write_chunk(path, next(places), chunk)
    if band.length:
        write_chunk(path, next(places), chunk)


def _whole(cells: ImageCells, name: str) -> Any:
    return end_to_end(list(cells.parts(name)))
