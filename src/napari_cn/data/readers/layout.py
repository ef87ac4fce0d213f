"""Where the table is in a text: its separator, its header and its first rows."""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from napari_cn.data.files import numbered
from napari_cn.data.readers.stream import NoCells, Text
from napari_cn.data.roles import simplified

_SEPARATORS = "\t;,|"
_TITLE_ROWS = 60
_NUMERAL = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_UNIT = re.compile(
    r"([unmc]?m|microns?|px|pixels?)[23]?|au|counts?|units?|[kmu]?g|m?s|"
)
_TYPED = str.maketrans({"\u00a0": " ", "\0": None, "\ufeff": None, "\u200b": None})


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    """Distinct names for all fields. One without a heading is `Column 1` and so on."""
    header: list[str]
    """The headings as they are written, or none if the table has no header."""
    units: dict[str, str]
    """What a row of units below the header says of each column."""
    row_names: bool
    """Whether the rows begin with a field that the header lacks, as R writes them."""
    rows_above: int
    """The rows before the first of the data, the header included."""
    offset: int
    """The bytes before it."""
    rows: list[list[str]]
    """The rows from there on, as far as they were read."""


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen.

    >>> tidy(" CD8\\u00a0T "), tidy("e\\u0301") == "é"
    ('CD8 T', True)
    """
    return unicodedata.normalize("NFC", text.translate(_TYPED)).strip()


def name_of(text: str) -> str:
    """A label as it is meant. Spreadsheets turn the code 3 into 3.0."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", tidy(text))


def records(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def is_blank(row: Sequence[str]) -> bool:
    return not any(field.strip() for field in row)


def find_layout(
    source: Text, expect: Sequence[str], size: int, row_names: bool = False
) -> Layout:
    """Lay out the first `size` bytes. `expect` has patterns for likely headings."""
    text, bom = _start(source, size)
    try:
        separator = "\t" if source.content else _separator(text)
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        read = [(row, lines.tell()) for row in reader]
    except csv.Error as error:
        raise NoCells(f"{source.path.name!r} is not a table ({error}).") from error
    rows = [row for row, _ in read]
    at, headed = _header_row(rows[:_TITLE_ROWS], expect)
    header, above = ([tidy(name) for name in rows[at]], at + 1) if headed else ([], at)
    units = rows[above] if headed and rows[above:] and _is_units(rows[above]) else []
    above += bool(units)
    offset = bom + len(text[: read[above - 1][1]].encode()) if above else bom
    data = [row for row in rows[above:] if not is_blank(row)]
    shifted = row_names and _has_row_names(header, data)
    names = _names([""] * shifted + header, data)
    under = dict(zip(names, units, strict=False))
    return Layout(separator, names, header, under, shifted, above, offset, rows[above:])


def _start(source: Text, size: int) -> tuple[str, int]:
    """The whole lines at the start, and the length of a byte-order mark before them."""
    with source.open() as (stream, _):
        start = stream.read(size)
        while len(start) == size and start.count(b"\n") < 20 and size < 2**24:
            start, size = start + stream.read(size), 2 * size
        if len(start) == size:
            start = start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1]
        bare = start.removeprefix(codecs.BOM_UTF8)
        text = bare.decode()
    if len(re.findall("[\x01-\x08\x0e-\x1a]|\0.\0.\0", text[:2000])) > 3:
        raise NoCells(
            f"{source.path.name!r} is not a text table, whatever its name says. "
            "Give it its proper ending, or save it as UTF-8 CSV."
        )
    if not text.strip(" \r\n\0" + _SEPARATORS):
        raise NoCells(f"{source.path.name!r} is empty. Export it again.")
    return text, len(start) - len(bare)


def _separator(text: str) -> str:
    """The separator that gives the most rows the same number of fields."""

    def agreeing(separator: str) -> int:
        try:
            rows = islice(records(text, separator), 2 * _TITLE_ROWS)
            widths = Counter(len(row) for row in rows if row[1:] and not is_blank(row))
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreeing)
    spaced = not agreeing(best) and re.search(r"\d +[-\d]", text)
    return " " if spaced else best


def _header_row(rows: list[list[str]], expect: Sequence[str]) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header."""
    filled = [len({field.strip() for field in row} - {""}) for row in rows]
    pattern = re.compile("|".join(f"(?:{each})" for each in expect) or "(?!)")
    hits: dict[int, int] = {}
    for i, row in enumerate(rows):
        numerals = sum(bool(_NUMERAL.fullmatch(field.strip())) for field in row[:200])
        if hits and numerals > 2:
            break
        found = {
            simplified(field)
            for j, field in enumerate(row)
            if pattern.fullmatch(simplified(field)) and not _recurs(rows, row, j)
        }
        # Above columns of row names a header is blank, as a title never is.
        indented = not expect and filled[i] and row[-1].strip() and not row[0].strip()
        if indented or 2 * filled[i] > max(filled) or min(len(found), filled[i]) > 1:
            hits[i] = len(found)
    at = max(hits, key=hits.__getitem__, default=0)
    return at, bool(hits.get(at)) or not _NUMERAL.fullmatch("".join(rows[at][:1]))


def _recurs(rows: list[list[str]], row: list[str], column: int) -> bool:
    """A word that other rows have in the same column is a value, as `Treatment` can be."""
    return any(
        other[column : column + 1] == [row[column]] and other != row for other in rows
    )


def _is_units(row: list[str]) -> bool:
    words = [simplified(field) for field in row if field.strip()]
    return bool(words) and all(map(_UNIT.fullmatch, words))


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    longer = bool(header) and all(len(row) == len(header) + 1 for row in rows)
    distinct = len({row[0] for row in rows}) == len(rows) > 1
    return longer and distinct and any(row[-1].strip() for row in rows)


def _names(header: list[str], rows: list[list[str]]) -> list[str]:
    widths = Counter(map(len, rows))
    width = max(widths, key=widths.__getitem__, default=len(header))
    if header and width > len(header) and any(r[-1] for r in rows):
        width = len(header)
    last = max((i + 1 for i, name in enumerate(header) if name), default=0)
    names: dict[str, None] = {}
    for i in range(max(width, last)):
        names[numbered("".join(header[i : i + 1]) or f"Column {i + 1}", names)] = None
    return list(names)


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(r"Column \d+", name))
