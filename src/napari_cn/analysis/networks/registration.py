"""Transforms that register sections, and the check that they are registered."""

import os
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from napari_cn.analysis.networks.tissue import Tissue
from napari_cn.core.arrays import Floats
from napari_cn.core.networks.stack import bounds, overlap
from napari_cn.data.labels import as_name
from napari_cn.errors import InputError, listing

ENTRIES = ("xx", "xy", "x0", "yx", "yy", "y0")

_LEAST_OVERLAP = 0.25
_FEWEST_CELLS = 20


class Transforms:
    """Affine maps of stored (x, y), by section or by (specimen, section).

    A section that has none stays where it is.
    """

    def __init__(self, given: Any) -> None:
        if isinstance(given, str | os.PathLike):
            given = _read(given)
        if not isinstance(given := {} if given is None else given, Mapping):
            raise InputError(
                "transforms must be a file, or a mapping from sections to matrices."
            )
        self._matrices = {_key(key): _matrix(key, each) for key, each in given.items()}
        self._unused = set(self._matrices)

    def apply(self, specimen: str, section: str, points: Floats) -> Floats:
        for key in ((specimen, section), ("", section)):
            if (matrix := self._matrices.get(key)) is not None:
                self._unused.discard(key)
                return points @ matrix[:, :2].T + matrix[:, 2]
        return points

    def check_used(self, sections: list[str]) -> None:
        """Refuse a transform that met no section, since its name must be mistyped."""
        if unused := sorted(" ".join(key).strip() for key in self._unused):
            raise InputError(
                f"There are transforms for {listing(unused)}, but the sections are "
                f"{listing(sections, 20)}."
            )

    def as_json(self) -> list[list[Any]]:
        return [[*key, *m.ravel().tolist()] for key, m in self._matrices.items()]


def check_registered(tissue: Tissue) -> None:
    """Refuse a stack in which a section plainly misses the next."""
    boxes = {
        name: bounds(tissue.points[rows, :2])
        for name, rows in tissue.by_section.items()
        if len(rows) >= _FEWEST_CELLS
    }
    for one, other in pairwise(boxes):
        if (share := overlap(boxes[one], boxes[other])) < _LEAST_OVERLAP:
            raise InputError(
                f"Sections {one!r} and {other!r} overlap by {share:.0%}, so they are "
                "not registered. Give a transform for each section, align them by "
                "their centers (align='center'), or fit in 2D."
            )


def _key(key: Any) -> tuple[str, str]:
    specimen, section = key if isinstance(key, tuple) and len(key) == 2 else ("", key)
    return as_name(specimen), as_name(section)


def _matrix(key: Any, given: Any) -> Floats:
    """The two top rows of a matrix, or of what `cn.register` returns."""
    try:
        matrix = np.array(getattr(given, "matrix", given), np.float64)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    if matrix.shape == (3, 3) and np.allclose(matrix[2], [0, 0, 1]):
        matrix = matrix[:2]
    sound = matrix.shape == (2, 3) and np.isfinite(matrix).all()
    if not sound or not np.linalg.det(matrix[:, :2]):
        name = " ".join(_key(key)).strip()
        raise InputError(
            f"The transform of section {name!r} must be an invertible affine matrix, "
            "2 × 3 or 3 × 3 with no blank, that acts on (x, y, 1)."
        )
    return matrix


def _read(path: Any) -> dict[tuple[str, str], Floats]:
    from napari_cn.data.readers.layout import name_of
    from napari_cn.data.readers.sheet import as_numbers, read_sheet

    sheet = read_sheet(path, ("section", *ENTRIES)).rename(columns=str.lower)
    if missing := [name for name in ("section", *ENTRIES) if name not in sheet]:
        raise InputError(
            f"The table of transforms lacks the columns {listing(missing)}."
        )
    if sheet.empty:
        raise InputError("The table of transforms has no rows.")
    names = sheet.reindex(columns=["specimen", "section"], fill_value="").map(name_of)
    keys = list(names.itertuples(index=False, name=None))
    if len(set(keys)) < len(keys):
        raise InputError(
            "The table of transforms lists a section twice. If they belong to different "
            "specimens, add a specimen column."
        )
    numbers = np.column_stack([as_numbers(sheet[name]) for name in ENTRIES])
    return dict(zip(keys, numbers.reshape(-1, 2, 3), strict=True))
