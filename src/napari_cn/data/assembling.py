"""Putting columns and tables together from the parts that images or batches give."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Rows = slice | NDArray[np.intp]


def scatter(parts: Sequence[tuple[Rows, Any]], length: int) -> Any:
    """One column from the values of several images. Other rows are missing."""
    if (
        len(parts) == 1
        and isinstance(parts[0][0], slice)
        and len(parts[0][1]) == length
    ):
        return parts[0][1]
    dtypes = [values.dtype for _, values in parts]
    if not all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in dtypes):
        return _scatter_extension(parts, length)
    column = np.zeros(length, np.result_type(*set(dtypes)))
    missing = np.ones(length, bool)
    for rows, values in parts:
        column[rows], missing[rows] = values, False
    if missing.any():
        column = column if column.dtype.kind == "f" else pd.array(column)
        column[missing] = np.nan if column.dtype.kind == "f" else pd.NA
    return column


def _scatter_extension(parts: Sequence[tuple[Rows, Any]], length: int) -> Any:
    arrays = [values for _, values in parts]
    if all(isinstance(values, pd.Categorical) for values in arrays):
        names = [*dict.fromkeys(n for v in arrays for n in v.categories.tolist())]
        known = pd.Index(names)
        codes = np.full(length, -1, np.int32)
        for rows, values in parts:
            codes[rows] = np.append(known.get_indexer(values.categories), -1)[
                values.codes
            ]
        return pd.Categorical.from_codes(codes, known, validate=False)
    source, start = np.full(length, -1), 0
    for rows, values in parts:
        source[rows] = np.arange(start, start := start + len(values))
    pooled = pd.concat([pd.Series(values) for values in arrays], ignore_index=True)
    return as_array(pd.Series(pooled.array.take(source, allow_fill=True)))


def end_to_end(arrays: Sequence[Any]) -> Any:
    """One column from successive parts of it."""
    ends = np.cumsum([len(values) for values in arrays])
    parts = [(slice(e - len(v), e), v) for e, v in zip(ends, arrays, strict=True)]
    return scatter(parts, ends[-1])


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables one below the other. Unlike `pd.concat`, it keeps labels as categories."""
    parts: dict[str, list[tuple[Rows, Any]]] = {}
    length = 0
    for table in tables:
        rows = slice(length, length := length + len(table))
        for name, values in table.items():
            parts.setdefault(name, []).append((rows, as_array(values)))
    columns = {name: scatter(each, length) for name, each in parts.items()}
    return pd.DataFrame(columns, pd.RangeIndex(length), copy=False)


def as_array(values: pd.Series) -> Any:
    """The numpy or extension array behind a column."""
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
