"""Delimited text and spreadsheets, a block at a time.

Arrow parses a block. One with a blank line or a stray word is parsed again row by row,
which is slower and can say what is wrong where.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from napari_cn.data.readers import kinds
from napari_cn.data.readers.blocks import last_row_start, row_blocks
from napari_cn.data.readers.kinds import NUMERIC, Kind, NotOfKind
from napari_cn.data.readers.layout import (
    find_layout,
    is_blank,
    is_unnamed,
    name_of,
    records,
)
from napari_cn.data.readers.numbers import MISSING, decimal_mark, is_number, matches
from napari_cn.data.readers.stream import Text, damaged
from napari_cn.data.readers.table import HEAD_ROWS, Table
from napari_cn.data.recognition.census import Again
from napari_cn.data.recognition.dialects import HEADINGS
from napari_cn.data.recognition.standard import not_a_number
from napari_cn.data.roles import NAMES, Ambiguous, matching, unit_in
from napari_cn.data.writers.csv import unguarded
from napari_cn.errors import InputError, listing
from napari_cn.runner import cores
from napari_cn.threads import ahead

HEAD_BYTES = 2**18
BLOCK_BYTES = 2**24
_THREADS = min(3, max(2, cores()))
_END = "\n\x04"  # a row of its own, unless a quote was left open
_SUMMARY = re.compile(
    r"(?i)((grand )?totals?|sum|count|mean|average|median|sd|std?\.? ?dev|sem|min|max):?"
)


class TextTable(Table):
    def __init__(self, source: Text, decimal: str | None = None) -> None:
        super().__init__(source.path)
        self._source = source
        self.layout = layout = find_layout(source, HEADINGS, HEAD_BYTES, row_names=True)
        ours = layout.names[:4] == ["image", "cell_id", "x", "y"]
        ours = ours and "unit" in layout.names
        self._restore = (lambda text: unguarded(text).strip()) if ours else name_of
        self._names = [unguarded(name) if ours else name for name in layout.names]
        for name in matching(layout.units, "|".join(NAMES["x"]))[:1]:
            self.known["unit"] = unit_in(layout.units[name])
        width = len(self._names)
        firsts = Counter(row[0] for row in layout.rows if row)
        self._summaries = {
            w for w in firsts if firsts[w] == 1 and _SUMMARY.fullmatch(w)
        }
        numbered = enumerate(layout.rows, layout.rows_above)
        fitting = ((i, row) for i, row in numbered if self._is_data(row))
        rows = dict(islice(fitting, HEAD_ROWS))
        values = pa.array(chain(*(row[:width] for row in rows.values())), pa.string())
        self._decimal = decimal or self._decimal_mark(values)
        self._kinds: dict[str, Kind] = {}
        self._odd: dict[str, tuple[int, str]] = {}
        self._infer(values, list(rows))
        columns = self._columns(rows.values())
        self.head = self._frame(columns, list(rows), self._kinds)
        for name in list(self._kinds):
            self._refine(name)
        self.head = self.head[list(self._kinds)]

    def batches(
        self, labels: Collection[str] = (), numbers: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
        wanted = self._kinds | dict.fromkeys({*labels} & {*self._kinds}, Kind.LABEL)
        wanted |= {
            n: Kind.WRITTEN for n in numbers if wanted.get(n) not in (*NUMERIC, None)
        }
        self.notes = [
            f"{name!r} is kept as text, not numbers: row {row:,} has {text!r}."
            for name, (row, text) in self._odd.items()
            if name not in labels
        ]
        if self.layout.row_names:
            self.notes.append("The header is one short: the first column has no name.")
        first = self.layout.rows_above
        for block, columns in self._parsed(wanted):
            if columns is None:
                rows, n_rows = self._rows(block, first)
                columns, index = self._columns(rows.values()), pd.Index(rows, dtype=int)
            else:
                n_rows = columns.num_rows
                index = pd.RangeIndex(first, first + n_rows)
            first += n_rows
            if len(index):
                yield self._frame(columns, index, wanted, numbers)

    def _is_data(self, row: list[str]) -> bool:
        width = len(self._names)
        fits = len(row) >= width and is_blank(row[width:]) and not is_blank(row)
        return fits and not self._is_header(row) and row[0] not in self._summaries

    def _is_header(self, row: list[str]) -> bool:
        """Files that were pasted together repeat their header."""
        header = self.layout.header
        return len(header) > 1 and [field.strip() for field in row[1:4]] == header[1:4]

    def _decimal_mark(self, values: pa.Array) -> str:
        if mark := decimal_mark(values):
            return mark
        either = is_number(values, ".") & is_number(values, ",")
        commas, points = (either & matches(values, f"[{mark}]") for mark in ",.")
        disputed = (is_number(values, ".") != is_number(values, ",")).any()
        if not disputed and self.layout.separator == ";":
            return "." if points.any() and not commas.any() else ","
        if commas.any() or (disputed and points.any() and self.layout.separator != ","):
            example = values[(commas if commas.any() else points).argmax()].as_py()
            raise Ambiguous(
                f"In {self.path.name!r}, {example!r} could have decimals or thousands. "
                "Name the decimal mark with decimal=',' or decimal='.'.",
                "decimal",
                (".", ","),
            )
        return "."

    def _infer(self, values: pa.Array, rows: list[int]) -> None:
        inferred = kinds.infer(values, len(self._names), self._decimal)
        for name, (kind, odd) in zip(self._names, inferred, strict=True):
            self._kinds[name] = kind
            if odd:
                self._odd[name] = rows[odd.row] + 1, odd.text

    def _refine(self, name: str) -> None:
        """Repeated text is kept as labels. An empty column without a name is no column."""
        if is_unnamed(name) and self.head[name].isna().all():
            del self._kinds[name]
        elif self._kinds[name] is Kind.TEXT:
            repeated = 2 * self.head[name].nunique() <= len(self.head)
            self._kinds[name] = Kind.LABEL if repeated else Kind.TEXT

    def _parsed(self, wanted: dict[str, Kind]) -> Iterator[tuple[bytearray, Any]]:
        """Each block with Arrow's reading of it, made while earlier ones are in use."""

        def parse(block: bytearray) -> tuple[bytearray, Any]:
            return block, self._parse(block, wanted)

        with ThreadPoolExecutor(_THREADS) as pool:
            yield from ahead(pool, parse, self._blocks(), _THREADS + 2)

    def _blocks(self) -> Iterator[bytearray]:
        blocks = row_blocks(self._source, self.layout.offset, BLOCK_BYTES)
        for block, progress, last in blocks:
            self.progress = progress
            yield self._without_summaries(block) if last else block

    def _without_summaries(self, block: bytearray) -> bytearray:
        """People add a mean or a total below the cells. No other row begins as those do."""
        while start := last_row_start(block.rstrip(b" \t\r\n,;|")):
            word = bytes(re.split(rb"[\t,;|]", block[start:], maxsplit=1)[0])
            text = word.decode(errors="replace").strip('" ')
            again = rb"(^|[\r\n])%s[\t,;|]" % re.escape(word)
            if not _SUMMARY.fullmatch(text) or re.search(again, block[:start]):
                break
            self.notes.append(f"Left out a row at the end, {text!r}: not a cell.")
            block = block[:start]
        return block

    def _parse(self, block: bytearray, wanted: dict[str, Kind]) -> pa.Table | None:
        separator, quoted = self.layout.separator, b'"' in block
        padded = quoted and f'{separator} "'.encode() in block
        if separator == " " or padded or (quoted and block.count(b'"') % 2):
            return None
        try:
            columns = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    column_names=self._names,
                    use_threads=False,
                    block_size=len(block) + 1,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types={name: kind.arrow for name, kind in wanted.items()},
                    include_columns=list(wanted),
                    null_values=MISSING,
                    decimal_point=self._decimal,
                ),
            )
        except pa.ArrowInvalid:
            return None
        spanning = quoted and columns.num_rows < _n_lines(block)
        return None if spanning or _has_blank_row(columns) else columns

    def _rows(self, block: bytearray, first: int) -> tuple[dict[int, list[str]], int]:
        """The rows of data by their place in the file, and the number of all rows."""
        try:
            rows = list(
                records(block.decode().removesuffix("\n") + _END, self.layout.separator)
            )
        except csv.Error as error:
            raise damaged(self.path, error) from error
        except UnicodeDecodeError as error:
            line = first + block.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"Row {line:,} of {self.path.name!r} is not UTF-8 text, unlike its start. "
                "Save it as UTF-8, or name its encoding with encoding='cp1252' or the like."
            ) from error
        if rows.pop() != [_END[1:]]:
            raise InputError(
                f"Row {first + len(rows) + 1:,} of {self.path.name!r} opens a quote that "
                "is never closed. Correct it or, if the file is cut short, copy it again."
            )
        width, kept, spanning = len(self._names), {}, len(rows) < _n_lines(block)
        for i, row in enumerate(rows, first):
            cut = i == first + len(rows) - 1 and not block.endswith((b"\n", b"\r"))
            if is_blank(row) or self._is_header(row):
                continue
            if spanning and any(map(self._holds_a_row, row)):
                raise InputError(
                    f"Row {i + 1:,} of {self.path.name!r} opens a quote that takes in "
                    "the rows after it. Remove the quotation mark."
                )
            if len(row) >= width and is_blank(row[width:]):
                kept[i] = row
            elif row[0].startswith(("#", "```")) or (len(row) == 1 < width and not cut):
                self.notes.append(
                    f"Left out row {i + 1:,}, {listing(row[:1])}: not a cell."
                )
            else:
                raise InputError(
                    f"Row {i + 1:,} of {self.path.name!r} has {len(row)} of {width} values. "
                    + (
                        "The file is cut short: copy or export it again."
                        if cut
                        else _RAGGED
                    )
                )
        return kept, len(rows)

    def _holds_a_row(self, value: str) -> bool:
        """Whether a value of several lines has a row's worth of fields, and a number."""
        if "\n" not in value and "\r" not in value:
            return False
        fields = re.split(f"[{self.layout.separator}\r\n]", value)
        enough = value.count(self.layout.separator) >= len(self._names) - 1
        return enough and bool(is_number(pa.array(fields), self._decimal).any())

    def _columns(self, rows: Iterable[list[str]]) -> pa.Table:
        columns = list(zip(*rows, strict=False)) or [()] * len(self._names)
        arrays = [
            pa.array(column, pa.string()) for column in columns[: len(self._names)]
        ]
        return pa.table(arrays, self._names)

    def _frame(
        self,
        columns: pa.Table,
        index: Any,
        wanted: dict[str, Kind],
        numbers: Collection[str] = (),
    ) -> pd.DataFrame:
        arrays, misread = {}, False
        for name, kind in wanted.items():
            try:
                arrays[name] = kinds.convert(
                    columns[name], kind, self._decimal, self._restore
                )
            except NotOfKind as odd:
                if name in numbers:
                    raise not_a_number(name, index[odd.row] + 1, odd.text) from None
                self._kinds[name], misread = Kind.TEXT, True
                if kind is Kind.DECIMAL:
                    self._odd[name] = index[odd.row] + 1, odd.text
        if misread:
            raise Again
        return pd.DataFrame(arrays, index, copy=False)


_RAGGED = "Correct that row: a value may be missing, or need quotes around it."


def _n_lines(block: bytearray) -> int:
    ends = block.count(b"\n") or block.count(b"\r")
    return ends + (not block.endswith((b"\n", b"\r")))


def _has_blank_row(columns: pa.Table) -> bool:
    blank = np.ones(columns.num_rows, bool)
    for column in sorted(columns.columns, key=lambda c: c.type != pa.float64()):
        empty = (
            column.is_null() if column.type == pa.float64() else pc.equal(column, "")
        )
        blank &= empty.to_numpy()
        if not blank.any():
            return False
    return True
