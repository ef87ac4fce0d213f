"""A cell table of any size as a stream of Arrow tables that share one schema."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from napari_cn.runner import Runner
from napari_cn.threads import ahead

Value = TypeVar("Value")

Block = Callable[[], pa.Table]
"""Reads some rows. Any thread may call it."""


@dataclass(frozen=True)
class Column:
    """One column's type throughout the table."""

    type: pa.DataType
    labels: Sequence[str] | None = None
    """The names in a categorical column, in order."""
    gaps: bool = False
    """Whether whole numbers or booleans may be missing."""

    @classmethod
    def categorical(cls, labels: Iterable[Any]) -> "Column":
        return cls(pa.dictionary(pa.int32(), pa.string()), [*map(str, labels)])

    @classmethod
    def of(cls, dtype: Any) -> "Column":
        """The column for a numpy or pandas type. Whatever is not a number is text."""
        if isinstance(dtype, pd.CategoricalDtype):
            return cls.categorical(dict.fromkeys(map(str, dtype.categories)))
        if dtype.kind not in "biuf":
            return cls(pa.string())
        plain = np.dtype(getattr(dtype, "numpy_dtype", dtype))
        plain = np.promote_types(plain, np.float32) if plain.kind == "f" else plain
        return cls(pa.from_numpy_dtype(plain), gaps=not isinstance(dtype, np.dtype))

    def convert(self, values: Any) -> pa.Array:
        """An array or categorical in this column's type."""
        if self.labels is not None:
            found = pd.Categorical(values)
            known = pd.Index(self.labels, dtype=object)
            places = known.get_indexer([str(name) for name in found.categories])
            codes = np.append(places, -1).astype(np.int32)[found.codes]
            return pa.DictionaryArray.from_arrays(
                pa.array(codes, mask=codes < 0),
                pa.array(known, pa.string()),
                safe=False,
            )
        if self.type == pa.string():
            values = pd.Series(values, copy=False).astype("string[pyarrow]")
        array = pa.array(values, from_pandas=True).cast(self.type, safe=False)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    def blank(self, length: int) -> pa.Array:
        if self.labels is None:
            return pa.nulls(length, self.type)
        return self.convert(pd.Categorical.from_codes(np.full(length, -1), []))


@dataclass(frozen=True)
class Stream:
    """A table that can be read once, in blocks."""

    columns: Mapping[str, Column]
    n_cells: int
    blocks: Iterable[Block]
    annotations: Sequence[str]
    """The columns that are not measurements, whatever their type: results, for one."""
    colors: Mapping[str, Mapping[str, str]]
    """For some columns, the hex color of each label."""


@dataclass(frozen=True)
class Pipeline:
    """Threads that work a few items ahead of the one that writes."""

    pool: Executor
    """The caller's. A generator that owned it would wait for it whenever collected."""
    runner: Runner

    def map(self, step: Callable[[pa.Table], Value], stream: Stream) -> Iterator[Value]:
        """`step` of each block in order, with progress."""

        def read(block: Block) -> tuple[int, Value]:
            table = block()
            return len(table), step(table)

        done, runner = 0, self.runner
        runner.progress("Exporting", 0, stream.n_cells)
        for length, value in ahead(self.pool, read, stream.blocks, runner.workers):
            runner.check()
            yield value
            runner.progress("Exporting", done := done + length, stream.n_cells)


def block_rows(n_columns: int) -> int:
    """Rows for about two million values, in whole chunks of a store's measurements."""
    return 2**15 * max(1, 64 // n_columns)
