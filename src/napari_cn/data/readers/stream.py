"""A text file, a compressed one or a spreadsheet, as a stream of UTF-8."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from napari_cn.data.labels import as_name
from napari_cn.data.readers.paths import WORKBOOKS
from napari_cn.data.roles import Ambiguous
from napari_cn.errors import InputError, listing

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
"""In order of trust, where several fit."""
_SNIFFED = 2**20


class NoCells(InputError):
    """The file is not a table of cells. In a folder, such files are passed over."""


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str = "utf_8"
    content: bytes | None = None
    """A spreadsheet's values, between tabs."""

    @classmethod
    def of(
        cls, path: Path, encoding: str | None = None, sheet: str | None = None
    ) -> "Text":
        if path.suffix.lower() in WORKBOOKS:
            return cls(path, content=_worksheet(path, sheet))
        if encoding is None:
            with cls(path).open() as (stream, _):
                start = stream.read(_SNIFFED)
            encoding = _encoding(start, path)
        return cls(path, encoding)

    @contextmanager
    def open(self) -> Iterator[tuple[pa.NativeFile, pa.NativeFile]]:
        """The text, and the file under it, whose position shows the progress."""
        packed = "gzip" if self.path.suffix.lower() == ".gz" else None
        try:
            with self._raw() as raw:
                stream = pa.CompressedInputStream(raw, packed) if packed else raw
                if self.encoding not in ("utf_8", "ascii"):
                    stream = pa.transcoding_input_stream(stream, self.encoding, "utf8")
                yield stream, raw
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{self.path.name!r} cannot be read as {self.encoding} text ({error}). "
                "Save it as UTF-8, or name its encoding with encoding=."
            ) from error
        except OSError as error:
            raise damaged(self.path, error) from error

    def _raw(self) -> pa.NativeFile:
        if self.content is None:
            return pa.OSFile(str(self.path))
        return pa.BufferReader(self.content)


def damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path.name!r} cannot be read: it is cut short, damaged, or not what its "
        f"name says ({str(error).strip()[:200]}). Copy or export it again."
    )


def one_of(names: list[str], chosen: str | None, path: Path) -> str:
    """The table that is meant, in a file that can hold several."""
    if chosen in names or (chosen is None and len(names) == 1):
        return chosen or names[0]
    if not names:
        raise NoCells(f"{path.name!r} holds no table.")
    raise Ambiguous(
        f"{path.name!r} holds the tables {listing(names)}. Name one with sheet=.",
        "sheet",
        tuple(names),
    )


def _encoding(start: bytes, path: Path) -> str:
    if len(start) == _SNIFFED:  # end between two characters
        start = start[: (start.rfind(b"\n") + 1) // 4 * 4 or None]
    found = charset_normalizer.from_bytes(start, cp_isolation=_ENCODINGS, threshold=10)
    if not found:
        raise NoCells(
            f"{path.name!r} is not text that can be read. Save the table as UTF-8 CSV, "
            "or name its encoding with encoding=."
        )
    return min(
        (n for m in found for n in m.could_be_from_charset), key=_ENCODINGS.index
    )


def _worksheet(path: Path, sheet: str | None) -> bytes:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=True)
                for name in book.sheet_names
            }
    except (CalamineError, OSError) as error:
        raise damaged(path, error) from error
    tables = [n for n, each in sheets.items() if min(each.height, each.width) > 1]
    chosen = sheets[one_of(tables or list(sheets)[:1], sheet, path)]
    rows = chosen.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in chosen.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:  # one patient beside several images
            row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(as_name, row) for row in rows)
    return text.getvalue().encode()
