"""Zarr 3 arrays and groups in AnnData's encodings, checked when they are read.

A cohort has thousands of small arrays, and the zarr library takes 2 to 3 ms for each.
Their few files are therefore read and written directly, in a tenth of that.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numcodecs import VLenUTF8, Zstd

QUICK = -200
"""A level of compression that costs little more than a copy."""
NUMBER_ROWS, TEXT_ROWS = 2**20, 2**16
"""The most in a chunk."""
METADATA = "zarr.json"
_VERSIONS = {"anndata": "0.1.0", "dict": "0.1.0"}
_TRANSPOSE = {"name": "transpose", "configuration": {"order": [1, 0]}}


class Damaged(OSError):
    """Part of a store is missing or unreadable."""


def even(total: int, most: int) -> int:
    """The size of the fewest equal parts of at most `most`, so that little is padding.

    >>> even(10, 8), even(8, 8)
    (5, 8)
    """
    return -(-total // -(-total // most)) if total else 1


def create_group(path: Path, encoding: str | None = None, **attributes: Any) -> None:
    """A new group, marked as an AnnData element if `encoding` names one."""
    marks = _marks(encoding) if encoding else {}
    _describe(path, node_type="group", attributes={**marks, **attributes})


def create_array(
    path: Path,
    shape: tuple[int, ...],
    dtype: Any,
    chunks: tuple[int, ...],
    by_column: bool = False,
) -> None:
    """A new array. Every chunk must be written; each has a checksum, so damage shows.

    `by_column` is for measurements. A chunk holds one column after the other, and as
    they hardly compress, only long repeats are squeezed.
    """
    text = dtype is str
    form = {"name": "bytes", "configuration": {"endian": "little"}}
    packing = {"level": QUICK if by_column else 1, "checksum": True}
    _describe(
        path,
        node_type="array",
        shape=shape,
        data_type="string" if text else np.dtype(dtype).name,
        fill_value="" if text else np.zeros((), dtype).item(),
        chunk_grid={"name": "regular", "configuration": {"chunk_shape": chunks}},
        chunk_key_encoding={"name": "default", "configuration": {"separator": "."}},
        codecs=[
            *[_TRANSPOSE] * by_column,
            {"name": "vlen-utf8", "configuration": {}} if text else form,
            {"name": "zstd", "configuration": packing},
        ],
        attributes=_marks("string-array" if text else "array"),
    )


def write_chunk(
    path: Path, place: tuple[int, ...], values: Any, level: int = 1
) -> None:
    """Write one whole chunk of an array.

    `values` have a row per column if it is `by_column`. Text may be an Arrow array.
    """
    if not isinstance(values, np.ndarray):
        values = _vlen_utf8(values)
    elif values.dtype == object:
        values = VLenUTF8().encode(values)
    _chunk_file(path, place).write_bytes(Zstd(level, checksum=True).encode(values))


def write_array(path: Path, values: Any) -> None:
    """Store a column of numbers, or of text from any sliceable sequence."""
    text = values.dtype.kind not in "biuf"
    rows = even(len(values), TEXT_ROWS if text else NUMBER_ROWS)
    create_array(path, (len(values),), str if text else values.dtype, (rows,))
    for i, start in enumerate(range(0, len(values), rows)):
        part = np.asarray(values[start : start + rows], object if text else None)
        write_chunk(path, (i,), np.resize(part, rows))


def read_array(
    path: Path, rows: slice = slice(None), columns: Sequence[int] | None = None
) -> np.ndarray:
    """A run of an array's rows, of all or some `columns`. Text comes as objects."""
    with _reading(path):
        about = json.loads((path / METADATA).read_bytes())
        (length, *width), size = about["shape"], _chunk_shape(about)
        first, stop, _ = rows.indices(length)
        wanted = np.arange(*width or [0]) if columns is None else np.array(columns, int)
        shape = (max(0, stop - first), *[len(wanted)] * len(width))
        values = np.empty(shape, _dtype(about), "C" if columns is None else "F")
        for band in range(first // size[0], -(-stop // size[0])):
            top = band * size[0]
            own = slice(max(first, top) - top, min(stop - top, size[0]))
            into = values[top + own.start - first : top + own.stop - first]
            if not width:
                into[:] = _read_chunk(path, about, (band,))[own]
                continue
            for place in np.unique(wanted // size[1]).tolist():
                chunk = _read_chunk(path, about, (band, place))
                for i in np.flatnonzero(wanted // size[1] == place):
                    into[:, i] = chunk[own, wanted[i] % size[1]]
    return values


def read_attributes(path: Path) -> dict[str, Any]:
    """The attributes of a group."""
    with _reading(path):
        return json.loads((path / METADATA).read_bytes())["attributes"]


def _describe(path: Path, **about: Any) -> None:
    path.mkdir(parents=True, exist_ok=True)
    (path / METADATA).write_text(json.dumps({"zarr_format": 3, **about}), "ascii")


def _marks(encoding: str) -> dict[str, Any]:
    version = _VERSIONS.get(encoding, "0.2.0")
    return {"encoding-type": encoding, "encoding-version": version}


def _chunk_file(path: Path, place: tuple[int, ...]) -> Path:
    return path / ".".join(["c", *map(str, place)])


def _chunk_shape(about: dict[str, Any]) -> list[int]:
    return about["chunk_grid"]["configuration"]["chunk_shape"]


def _dtype(about: dict[str, Any]) -> np.dtype:
    return np.dtype(object if about["data_type"] == "string" else about["data_type"])


def _read_chunk(
    path: Path, about: dict[str, Any], place: tuple[int, ...]
) -> np.ndarray:
    content = Zstd().decode(_chunk_file(path, place).read_bytes())
    if (dtype := _dtype(about)).kind == "O":
        return VLenUTF8().decode(content)
    order: Any = "F" if _TRANSPOSE in about["codecs"] else "C"
    return np.frombuffer(content, dtype).reshape(_chunk_shape(about), order=order)


def _vlen_utf8(text: Any) -> bytes:
    """zarr's form of text: the count, then each value behind its length."""
    import pyarrow as pa
    import pyarrow.compute as pc

    values = text.cast(pa.binary())
    sizes = pa.py_buffer(pc.binary_length(values).to_numpy().astype("<u4"))
    lengths = pa.Array.from_buffers(pa.binary(4), len(values), [None, sizes])
    joined = pc.binary_join_element_wise(lengths.cast(pa.binary()), values, b"")
    size = pc.sum(pc.binary_length(joined)).as_py()
    return len(values).to_bytes(4, "little") + joined.buffers()[2][:size].to_pybytes()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except FileNotFoundError as error:
        raise Damaged(f"cannot read {path} (some of its files are missing)") from error
    except Exception as error:  # each codec has errors of its own
        raise Damaged(f"cannot read {path} ({error})") from error
