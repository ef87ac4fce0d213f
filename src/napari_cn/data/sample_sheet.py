"""Sample sheets: what a user knows about each image, matched to the images by name."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from napari_cn.data.files import PICTURE_ENDING, PathLike, existing
from napari_cn.data.image_table import COLUMNS, NUMBERS, SAMPLE, described
from napari_cn.data.labels import as_name, look_alikes
from napari_cn.data.readers.layout import name_of
from napari_cn.data.readers.sheet import as_numbers, read_sheet
from napari_cn.data.roles import (
    Ambiguous,
    Choice,
    find_column,
    matching,
    role_lines,
    simplified,
)
from napari_cn.data.run import set_aside
from napari_cn.errors import InputError, counted, listing

log = logging.getLogger(__name__)

_ID = "s?(id|name|number|no|nr|code)?"
# For each role, patterns for its heading, the most telling first.
HEADINGS = {
    "patient": (f"patient{_ID}", f"(donor|case|subject|animal|mouse|participant){_ID}"),
    "group": (
        f"group{_ID}",
        "(clinical|treatment|study|patient|response)group|condition|treatment|response"
        "|arm|cohort|diagnosis|outcome|genotype",
    ),
    "batch": (f"batch{_ID}", f"(staining|scan(ning)?)?(batch|run){_ID}"),
    "pixel_size": (
        "(pixel|px)(size|width)(in)?((um|microns?)((per)?(px|pixel))?)?"
        "|(um|microns?)(per)?(px|pixel)|mpp",
    ),
    "z_scale": ("z(scale|step|spacing)(um)?",),
    "area": (
        "(image|tissue|roi|region)?area(in)?([mu]m2|sq[mu]m|square(mm|microns))?",
    ),
    "unit": ("coordinateunits?",),
}
_IMAGE = f"(image|img|file|sample|slide|roi|core|spot|section){_ID}"
_ENDINGS = re.compile(
    rf"({PICTURE_ENDING}|\.(ome|csv|tsv|txt|gz|parquet|h5ad|geojson|xlsx))+$"
)
_BLANKS = ("", "na", "n/a", "#n/a", "nan")
_LARGEST_AREA = 4000  # mm², a double-width slide


def bare_name(name: str) -> str:
    """An image's name without its folders, endings and letter case.

    >>> bare_name("D:\\\\scans\\\\Slide 1.ome.TIF")
    'slide 1'
    """
    return _ENDINGS.sub("", re.split(r"[/\\]", name.casefold())[-1]).strip()


class SampleSheet:
    """A sheet, matched to an image table. `columns` are as for `apply_sample_sheet`."""

    def __init__(
        self,
        path: PathLike,
        images: pd.DataFrame,
        sheet: str | None = None,
        **columns: Choice,
    ) -> None:
        self.path, self._images = existing(path), images
        expect = [_IMAGE, *(p for patterns in HEADINGS.values() for p in patterns)]
        self.frame = read_sheet(self.path, expect, sheet).map(name_of)
        if unknown := [role for role in columns if role not in ("image", *HEADINGS)]:
            raise InputError(f"A sample sheet does not give {listing(unknown)}.")
        self.columns = {
            role: find_column(self.frame, name, f"{role} in {self.path.name!r}")
            for role, name in columns.items()
            if name
        }
        self.questions: list[Ambiguous] = []
        for role in HEADINGS:
            if columns.get(role) is None:
                self._recognize(role)
        self.rows: dict[str, list[int]] = {}
        """For each image that the sheet has, the numbers of its rows."""
        self._by_patient = False
        self._match()
        self.notes: list[str] = []
        self.conflicts: list[str] = []
        self.values = self._values()
        """For each column of the image table, its new values by image."""
        self._note_gaps()
        self._note_doubts()

    def checked(self) -> dict[str, dict[str, Any]]:
        """`values`, unless the user must decide or correct something first."""
        if self.questions:
            raise self.questions[0]
        if self.conflicts:
            lines = [f"{self.path.name!r} contradicts itself. Correct these rows:"]
            raise InputError("\n".join([*lines, *self.conflicts[:30], *self.notes]))
        return self.values

    def __str__(self) -> str:
        title = (
            f"{self.path.name!r}: sample sheet for {len(self.rows):,} of "
            f"{counted(len(self._images), 'image')}"
        )
        words = {role: repr(name) for role, name in self.columns.items()}
        if others := self._others():
            words["also kept"] = listing(others)
        return "\n".join([title, *role_lines(words)])

    def _recognize(self, role: str) -> None:
        free = [name for name in self.frame if name not in self.columns.values()]
        found = next(filter(None, (matching(free, p) for p in HEADINGS[role])), ())
        if len(found) == 1:
            self.columns[role] = found[0]
        elif found:
            message = (
                f"Several columns of {self.path.name!r} could be the {role}: "
                f"{listing(found)}. Name one with {role}=."
            )
            self.questions.append(Ambiguous(message, role, found))

    def _match(self) -> None:
        """Take the column that names the most images; else go by patient, or by number."""
        names = {name: name for name in self._images.index}
        chosen = [self.columns["image"]] if "image" in self.columns else []
        likely = list(matching(self.frame, rf"{_IMAGE}|\w*id"))
        free = [n for n in self.frame if n not in self.columns.values()]
        words = [n for n in free if not self.frame[n].str.isdecimal().all()]
        patient = [self.columns["patient"]] if "patient" in self.columns else []
        patients = self._images["patient"].dropna().to_dict()
        attempts: list[tuple[list[str], Mapping[str, str]]] = [
            (chosen or [n for n in likely if n in free], names),
            (chosen or [*words, *free[:1]], names),
            (chosen or patient, patients),
            (chosen or patient, names),
            (chosen or [*likely, *patient], _numbers_in(names)),
        ]
        for columns, keys in attempts:
            found = {name: _matches(self.frame[name], keys) for name in columns}
            if any(found.values()):
                self.columns["image"] = max(found, key=lambda name: len(found[name]))
                self.rows = found[self.columns["image"]]
                self._by_patient = keys is patients
                return
        self.questions.insert(
            0,
            Ambiguous(
                f"No row of {self.path.name!r} names one of the images, which are "
                f"{listing(names, 4)}. It needs a column with these names.",
                "image",
                tuple(self.frame),
            ),
        )

    def _others(self) -> list[str]:
        return [name for name in self.frame if name not in self.columns.values()]

    def _values(self) -> dict[str, dict[str, Any]]:
        used = sorted({row for rows in self.rows.values() for row in rows})
        sources = {role: n for role, n in self.columns.items() if role != "image"}
        if self._by_patient:  # they keep their own spelling of it
            sources.pop("patient", None)
        reserved = ("image", "group_order", "self", *COLUMNS)
        sources |= {set_aside(n, ()) if n in reserved else n: n for n in self._others()}
        values = {}
        for role, name in sources.items():
            column = self.frame.loc[used, name]
            blanks = _BLANKS if (column == "+").any() else (*_BLANKS, "-")
            column = column[[value.casefold() not in blanks for value in column]]
            if role in NUMBERS:
                in_um = role == "area" and re.search("um|micron", simplified(name))
                column = as_numbers(column, large=bool(in_um)).dropna() / (
                    1e6 if in_um else 1
                )
            if found := self._agreed(role, name, column.to_dict()):
                values[role] = found
        return values

    def _agreed(self, role: str, column: str, by_row: dict[int, Any]) -> dict[str, Any]:
        agreed = {}
        for image, rows in self.rows.items():
            said = {row: by_row[row] for row in rows if row in by_row}
            if len(set(said.values())) == 1:
                agreed[image] = next(iter(said.values()))
            elif said and role in COLUMNS:
                self.conflicts.append(
                    f"{image!r} has {column} "
                    + " but ".join(
                        f"{as_name(v)!r} in row {r}" for r, v in said.items()
                    )
                    + "."
                )
        return agreed

    def _note_gaps(self) -> None:
        if not self.rows:
            return
        used = {row for rows in self.rows.values() for row in rows}
        keys = self.frame[self.columns["image"]]
        if unmatched := [
            f"{key!r} (row {n})" for n, key in keys.items() if n not in used
        ]:
            more = f" and {len(unmatched) - 20:,} more" if unmatched[20:] else ""
            self.notes.append(
                f"Rows of {self.path.name!r} that match no image: "
                f"{', '.join(unmatched[:20])}{more}."
            )
        if absent := [name for name in self._images.index if name not in self.rows]:
            self.notes.append(
                f"Images without a row in {self.path.name!r}: {listing(absent, 20)}."
            )

    def _note_doubts(self) -> None:
        after = described(self._images, self.values)
        for role in (*SAMPLE, *NUMBERS):
            old, new = self._images[role].astype(object), after[role].astype(object)
            if len(changed := old.index[old.notna() & (old != new)]):
                self.notes.append(
                    f"The sheet changes the {role} of {listing(changed)}."
                )
        for role in SAMPLE:
            for names in look_alikes(after[role].dropna().unique()):
                self.notes.append(f"{listing(names)} differ only in letter case.")
        areas = self.values.get("area", {})
        if huge := [name for name, area in areas.items() if area > _LARGEST_AREA]:
            self.notes.append(
                f"In mm², the area of {listing(huge)} is larger than a slide. "
                "If it is in µm², say so in the heading."
            )
        groups = after.groupby("patient")["group"].nunique()
        if len(torn := groups.index[groups > 1]):
            self.notes.append(f"Patients in more than one group: {listing(torn)}.")


def apply_sample_sheet(
    source: Any,
    path: PathLike,
    *,
    group_order: Sequence[str] | None = None,
    quiet: bool = False,
    **columns: Any,
) -> None:
    """Give the images of `Cells` or a project what a sample sheet says of them.

    Parameters
    ----------
    image, patient, group, batch, pixel_size, z_scale, area
        The sheet's column for each. Usual names are recognized; False means there is
        none. Pixel sizes are in µm, and areas in mm² unless their heading says µm².
    sheet
        Which sheet of a workbook to read.
    group_order
        The groups in the order to show them, the reference first.
    """
    sheet = SampleSheet(path, source.images, **columns)
    values = sheet.checked()
    order = in_order(described(source.images, values), group_order)
    source.set_images(order, **values)
    for note in sheet.notes:
        log.warning("%s", note)
    if not quiet:
        print(sheet)


def in_order(images: pd.DataFrame, order: Sequence[str] | None) -> list[str] | None:
    """`order`, once it is known to name only groups that there are."""
    groups = list(images["group"].cat.categories)
    if unknown := [name for name in order or () if as_name(name) not in groups]:
        raise InputError(
            f"There is no group {listing(unknown)} to put in order. "
            f"The groups are {listing(groups, 20) or 'not set'}."
        )
    return None if order is None else [as_name(name) for name in order]


def _matches(values: pd.Series, keys: Mapping[str, str]) -> dict[str, list[int]]:
    """The rows for each image, given its key. Looser forms count where they are clear."""
    found: dict[str, list[int]] = {}
    left = {row: value for row, value in values.items() if value}
    forms: list[Callable[[str], str]] = [str, str.casefold, bare_name, _unpadded]
    for form in forms:
        owners: dict[str, list[str]] = {}
        for image, key in keys.items():
            owners.setdefault(form(key), []).append(image)
        for row, value in list(left.items()):
            images = owners.get(form(value), [])
            if len({keys[image] for image in images}) == 1:
                del left[row]
                for image in images:
                    found.setdefault(image, []).append(row)
    return found


def _unpadded(name: str) -> str:
    """Spreadsheets turn 007 into 7."""
    return name.lstrip("0") if name.isdecimal() else name


def _numbers_in(names: Iterable[str]) -> dict[str, str]:
    """Each name's number, if they are all one word and a number, as `patient12` is."""
    parts = {name: re.fullmatch(r"(\D+)(\d+)", bare_name(name)) for name in names}
    words = {match and match[1] for match in parts.values()}
    return {n: m[2] for n, m in parts.items() if m} if len(words) == 1 else {}
