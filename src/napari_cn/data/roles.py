"""Which column of a table holds x, y, the cell type and so on, going by its name."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Literal

import pandas as pd

from napari_cn.data.files import PICTURE_ENDING
from napari_cn.errors import InputError, listing

Choice = str | Literal[False] | None
"""A column's name; None to have it recognized; False for no such column."""

_POINT = "(centroid|center|centre|position|pos|location|coord(inate)?s?|spatial|global)"
_UNIT = "(um|microns?|px|pixels?|mm)"
_AXIS = (
    "{a}",
    "{a}" + _UNIT,
    f"(cell)?({_POINT}{{a}}|{{a}}{_POINT}?){_UNIT}?",
    "{a}{a}",
)

# For each role, patterns for its name as `simplified`, the most telling first.
NAMES = {
    "x": tuple(pattern.format(a="x") for pattern in _AXIS),
    "y": tuple(pattern.format(a="y") for pattern in _AXIS),
    "cell_type": (
        "celltypes?",
        "celltype(label|name)|(cell)?(phenotypes?|class(ification)?)|type",
        "clustername|annotation|population",
    ),
    "cell_id": ("cellid", "objectid|id", "obsnames"),
    "image": ("images?", "image(id|name)|filename", "imagenumber"),
}
_PICTURE = re.compile(f"{PICTURE_ENDING}$", re.IGNORECASE)
_MAYBE_IMAGE = re.compile(
    "(source|tma|tissue)?(image|img|file|sample|slide|roi|region|core|spot|fov|section"
    "|scene|acquisition|library|specimen|patient|donor|case|animal)s?"
    "(id|name|number|no|nr|num|label|location)?"
)
_MEASURE = (
    r"(cell|nucleus|convex|filled)?(area|size|perimeter|volume)(px|[mu]m)?[23]?"
    r"|onborder|[xyz](min|max|withintile)"
)
WORDS = {"cell_type": "the cell type", "cell_id": "the cell id", "image": "the image"}


class Ambiguous(InputError):
    """The user has to say which of `candidates` plays `role`."""

    def __init__(
        self, message: str, role: str = "", candidates: tuple[str, ...] = ()
    ) -> None:
        super().__init__(message)
        self.role = role
        self.candidates = candidates


class NoColumn(Ambiguous):
    """No column has the name that was given for `role`, or a usual one."""


@lru_cache(maxsize=2**16)
def simplified(name: str) -> str:
    """A column name without case, spaces or punctuation.

    >>> simplified("Centroid X µm"), simplified("Area (Âµm²)")
    ('centroidxum', 'areaum2')
    """
    return re.sub(r"[\W_]+", "", _plain(name))


def matching(columns: Iterable[str], pattern: str) -> tuple[str, ...]:
    """The columns whose `simplified` name fits a pattern."""
    fits = re.compile(pattern).fullmatch
    return tuple(name for name in columns if fits(simplified(str(name))))


def find_column(frame: pd.DataFrame, name: str, role: str) -> str:
    """The column that the user means, whatever its letter case and padding."""
    if name in frame:
        return name
    alike = matching(frame, re.escape(simplified(str(name))))
    if len(alike) != 1:
        raise NoColumn(
            f"There is no column {name!r} to take as {role}. "
            f"Choose from {listing(alike or frame, 20)}.",
            role,
            alike or tuple(frame),
        )
    return alike[0]


def recognize(frame: pd.DataFrame, role: str, taken: Mapping[str, str]) -> str | None:
    """The column whose name says that it plays `role`."""
    if role in frame and role not in taken.values():
        return role
    free = [column for column in frame if column not in taken.values()]
    for pattern in NAMES[role]:
        found = matching(free, pattern)
        if len(found) > 1 and role != "cell_id":
            raise Ambiguous(
                f"Several columns could be {WORDS.get(role, role)}: {listing(found)}. "
                f"Name one with {role}=.",
                role,
                found,
            )
        if found:
            return found[0]
    return None


def image_column(frame: pd.DataFrame, has_z: bool) -> str | None:
    """The column that names images. Where one only might, the user is asked."""
    if found := recognize(frame, "image", {}):
        return found
    suspects = maybe_images(frame, section_columns(frame) if has_z else ())
    if candidates := [n for n in suspects if 1 < frame[n].nunique() < len(frame)]:
        raise several_images(candidates)
    return None


def maybe_images(frame: pd.DataFrame, taken: Collection[str]) -> list[str]:
    """The columns that would tell images apart, if they had several values."""
    first = frame.iloc[:1].to_dict("records") or [{}]
    pictures = [name for name, value in first[0].items() if _PICTURE.search(str(value))]
    named = matching(frame, _MAYBE_IMAGE.pattern)
    return [name for name in dict.fromkeys([*named, *pictures]) if name not in taken]


def section_columns(columns: Iterable[str]) -> tuple[str, ...]:
    """The columns that, beside a z, name the sections of one volume and not images."""
    return matching(columns, r"section\w*")


def several_images(candidates: list[str]) -> Ambiguous:
    both = f" If it takes two, add split={candidates[1]!r}." if candidates[1:] else ""
    return Ambiguous(
        f"These cells may come from several images, going by {listing(candidates)}. "
        f"Name the column with image={candidates[0]!r}, or say that they are all "
        f"one image with image=False.{both}",
        "image",
        tuple(candidates),
    )


def unit_in(name: str) -> str | None:
    """The unit that a coordinate column's name states: "um", "px" or "mm".

    >>> [unit_in(n) for n in ("X (µm)", "x_px", "Atlas X mm", "X minimum", "Xum")]
    ['um', 'px', 'mm', None, 'um']
    """
    units = "(um|microns?|micromet(?:er|re)s?)|(px|pixels?)|(mm)"
    match = re.search(rf"(?:^|[\W_\dxyz])(?:{units})[\W_]*$", _plain(name))
    return match and ("um", "px", "mm")[(match.lastindex or 1) - 1]


def z_beside(frame: pd.DataFrame, x: str) -> str | None:
    """The column named as x is. CODEX's `Z:Z` is a focal plane, not a position."""
    name = simplified(x)
    twins = {name[:i] + "z" + name[i + 1 :] for i, c in enumerate(name) if c == "x"}
    return next((column for column in frame if simplified(column) in twins), None)


def is_measure(name: str) -> bool:
    """Whether a column of numbers is a cell's size or place, even if they are whole.

    >>> [is_measure(name) for name in ("Area", "area_px", "Tumor area", "cluster")]
    [True, True, False, False]
    """
    return bool(matching([name], _MEASURE))


def role_lines(words: Mapping[str, str]) -> list[str]:
    """What was taken for each role, laid out for a terminal."""
    return [f"  {role.replace('_', ' '):11} {text}" for role, text in words.items()]


def _plain(name: str) -> str:
    """Lower case, with u for each way in which µ gets written and garbled."""
    mu = r"â?[µμ]|î¼|[?\ufffd]+(?=m\b)"
    return unicodedata.normalize("NFKC", re.sub(mu, "u", name.lower()))
