"""AnnData's HDF5 format, written a block of rows at a time."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from napari_cn.core.colors import NO_LABEL
from napari_cn.data.source import FIXED_COLUMNS
from napari_cn.data.writers.blocks import Column, Pipeline, Stream

_FIRST_VERSION = ("anndata", "dict", "nullable-integer", "nullable-boolean")


def write_h5ad(stream: Stream, path: Path, pipeline: Pipeline) -> None:
    """Measurements go to X, positions to obsm["spatial"], and the rest to obs."""
    import h5py

    axes = [axis for axis in "xyz" if axis in stream.columns]
    measured = [
        name
        for name, column in stream.columns.items()
        if pa.types.is_floating(column.type)
        and name not in (*FIXED_COLUMNS, *stream.annotations)
    ]
    keys = _keys(name for name in stream.columns if name not in (*axes, *measured))

    def arrays(table: pa.Table) -> dict[str, np.ndarray]:
        found = {"obs/_index": _index(table), "obsm/spatial": _matrix(table, axes)}
        if measured:
            found["X"] = _matrix(table, measured)
        for name, key in keys.items():
            parts = _obs_arrays(table[name].combine_chunks(), stream.columns[name])
            found |= {f"obs/{key}{part}": values for part, values in parts.items()}
        return found

    with h5py.File(path, "w") as file:
        _write_frame(file, stream, keys, measured)
        datasets: dict[str, Any] = {}
        start = 0
        for block in pipeline.map(arrays, stream):
            for key, values in block.items():
                if key not in datasets:
                    datasets[key] = _dataset(file, key, values, stream.n_cells)
                datasets[key][start : start + len(values)] = values
            start += len(values)


def _keys(names: Iterable[str]) -> dict[str, str]:
    """A name for each column that HDF5 does not take for a path."""
    names = list(names)
    keys: dict[str, str] = {}
    for name in names:
        key = name.replace("/", "_")
        while key in ("", ".", "_index", *keys.values()) or (
            key != name and key in names
        ):
            key += "_"
        keys[name] = key
    return keys


def _write_frame(
    file: Any, stream: Stream, keys: Mapping[str, str], measured: Sequence[str]
) -> None:
    """Everything but the arrays with a row per cell."""
    _mark(file, "anndata")
    for name in ("obsm", "obsp", "varm", "varp", "layers", "uns", "uns/napari-cn"):
        _mark(file.create_group(name), "dict")
    for name, columns in (("obs", keys.values()), ("var", ())):
        order = np.array(list(columns), _text_type())
        group = _mark(file.create_group(name), "dataframe")
        group.attrs.update({"_index": "_index", "column-order": order})
    _write_text(file, "var/_index", measured)
    _write_text(file, "uns/napari-cn/columns", list(stream.columns))
    _write_text(
        file, "uns/napari-cn/obs_keys", [keys.get(n, n) for n in stream.columns]
    )
    for name, key in keys.items():
        column = stream.columns[name]
        if column.labels is not None:
            _mark(file.create_group(f"obs/{key}"), "categorical").attrs["ordered"] = (
                False
            )
            _write_text(file, f"obs/{key}/categories", column.labels)
            if colors := stream.colors.get(name):
                shown = [colors.get(label, NO_LABEL) for label in column.labels]
                _write_text(file, f"uns/{key}_colors", shown)
        elif _masked(column):
            kind = "boolean" if column.type == pa.bool_() else "integer"
            _mark(file.create_group(f"obs/{key}"), f"nullable-{kind}")


def _obs_arrays(values: pa.Array, column: Column) -> dict[str, np.ndarray]:
    """The arrays of one column, by the end of their paths."""
    if column.labels is not None:
        smallest = np.min_scalar_type(-len(column.labels) - 1)
        return {"/codes": np.asarray(values.indices.fill_null(-1)).astype(smallest)}
    if _masked(column):
        filled = values.fill_null(pa.scalar(0).cast(column.type))
        return {"/values": np.asarray(filled), "/mask": np.asarray(values.is_null())}
    return {
        "": np.asarray(values.fill_null("") if column.type == pa.string() else values)
    }


def _masked(column: Column) -> bool:
    return column.gaps and not pa.types.is_floating(column.type)


def _index(table: pa.Table) -> np.ndarray:
    parts = [
        table[name].cast(pa.string()).fill_null("") for name in ("image", "cell_id")
    ]
    return np.asarray(pc.binary_join_element_wise(*parts, ":"))


def _matrix(table: pa.Table, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([np.asarray(table[name]) for name in names])


def _write_text(file: Any, key: str, texts: Sequence[str]) -> None:
    values = np.array(texts, object)
    _dataset(file, key, values, len(values))[...] = values


def _dataset(file: Any, key: str, like: np.ndarray, length: int) -> Any:
    text = like.dtype == object
    dtype = _text_type() if text else like.dtype
    dataset = file.create_dataset(key, (length, *like.shape[1:]), dtype)
    return _mark(dataset, "string-array" if text else "array")


def _text_type() -> np.dtype:
    import h5py

    return h5py.string_dtype()


def _mark(element: Any, encoding: str) -> Any:
    version = "0.1.0" if encoding in _FIRST_VERSION else "0.2.0"
    element.attrs.update({"encoding-type": encoding, "encoding-version": version})
    return element
