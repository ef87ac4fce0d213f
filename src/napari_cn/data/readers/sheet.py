"""Small tables that people type: sample sheets, gates, lists of files."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from napari_cn.data.files import PathLike, existing
from napari_cn.data.readers.layout import find_layout, is_blank, is_unnamed, tidy
from napari_cn.data.readers.numbers import decimal_mark, parse_numbers
from napari_cn.data.readers.stream import Text
from napari_cn.errors import InputError

MAX_BYTES = 50 * 10**6


def read_sheet(
    path: PathLike, expect: Sequence[str] = (), sheet: str | None = None
) -> pd.DataFrame:
    """A text table or a spreadsheet as tidy text, indexed by its row numbers.

    Blanks are "". `expect` has patterns for `simplified` headings, which tell the
    header from titles above it.
    """
    path = existing(path)
    if path.is_dir() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name!r} must be a file of at most 50 MB.")
    layout = find_layout(Text.of(path, sheet=sheet), expect, 4 * MAX_BYTES)
    width, rows = len(layout.names), {}
    for number, row in enumerate(layout.rows, layout.rows_above + 1):
        if not is_blank(row[width:]):
            raise InputError(
                f"Row {number} of {path.name!r} has {len(row)} values, but the header "
                f"has {width}. Put values that hold {layout.separator!r} in quotes."
            )
        if not is_blank(row) and not row[0].startswith("```"):
            rows[number] = [*map(tidy, row[:width]), *[""] * (width - len(row))]
    frame = pd.DataFrame(list(rows.values()), list(rows), layout.names, dtype=object)
    return frame[[name for name in frame if not is_unnamed(name) or any(frame[name])]]


def as_numbers(values: pd.Series, large: bool = False) -> pd.Series:
    """A column of `read_sheet` as numbers.

    1,234 is a little over one, unless other values or `large` show otherwise.

    >>> as_numbers(pd.Series(["0,5", "", "2"])).tolist()
    [0.5, nan, 2.0]
    """
    text = pa.array(values.tolist(), pa.string())
    either = "," if any("," in value for value in values) and not large else "."
    numbers, bad = parse_numbers(text, decimal_mark(text) or either)
    if bad.any():
        raise InputError(
            f"{values.name!r} must hold numbers, but row {values.index[bad][0]} has "
            f"{values[bad].iloc[0]!r}."
        )
    return pd.Series(numbers, values.index, name=values.name)
