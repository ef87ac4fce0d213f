"""Columns from a second file: a program's companion file, or a table of cell types."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from napari_cn.data.assembling import as_array, stacked
from napari_cn.data.files import existing
from napari_cn.data.labels import as_categorical
from napari_cn.data.readers.formats import open_table
from napari_cn.data.readers.layout import is_unnamed
from napari_cn.data.readers.options import Options
from napari_cn.data.readers.table import Table
from napari_cn.data.recognition.census import Again
from napari_cn.data.recognition.dialects import Companion
from napari_cn.data.recognition.plan import Plan
from napari_cn.data.recognition.standard import as_text
from napari_cn.data.roles import NAMES, Ambiguous, find_column, matching, recognize
from napari_cn.data.run import set_aside
from napari_cn.data.sample_sheet import bare_name
from napari_cn.errors import InputError, listing

MAX_COMPANION_BYTES = 200 * 10**6
_IDS = "|".join([*NAMES["cell_id"], "barcode|cell|object(number)?|entityid|label"])


class Join:
    """Gives rows the columns of `other`, where `keys` equal its `own` columns."""

    def __init__(
        self, path: Path, keys: Sequence[str], other: pd.DataFrame, own: Sequence[str]
    ) -> None:
        self.path, self.keys = path, list(keys)
        other = other.drop_duplicates() if other.duplicated(list(own)).any() else other
        self._index = pd.Index(as_text(other, own, " / ").astype(object), dtype=object)
        if self._index.has_duplicates:
            raise InputError(
                f"{path.name!r} has differing rows for {listing(own)} "
                f"{listing(self._index[self._index.duplicated()].unique(), 3)}. Keep one "
                "of each, or give it and the cells a column that names the image."
            )
        self.columns = {
            name: as_array(other[name]) for name in other if name not in own
        }
        self.rows = other.index
        self.restart()

    def restart(self) -> None:
        self.hits = np.zeros(len(self._index), np.int64)
        """How many cells each row was given to."""
        self.missed = 0

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        rows = self._index.get_indexer(as_text(frame, self.keys, " / ").astype(object))
        self.hits += np.bincount(rows[rows >= 0], minlength=len(self.hits))
        self.missed += int((rows < 0).sum())
        added = {
            name: pd.api.extensions.take(values, rows, allow_fill=True)
            for name, values in self.columns.items()
        }
        return pd.concat([frame, pd.DataFrame(added, frame.index)], axis=1)


def whole(table: Table, labels: Collection[str] = ()) -> pd.DataFrame:
    """All the rows of a table."""
    while True:
        try:
            return stacked(list(table.batches(labels)) or [table.head])
        except Again:
            continue


def companion_join(table: Table, companion: Companion, notes: list[str]) -> Join | None:
    """The join with the file that a program writes beside `table`, if it is there."""
    own = table.path.absolute()
    path = Path(re.sub(companion.own, companion.other, own.as_posix()))
    if path == own or not path.is_file():
        return None
    if path.stat().st_size > MAX_COMPANION_BYTES:
        notes.append(f"{path.name!r} is over 200 MB, so its columns are not joined.")
        return None
    other = whole(open_table(path, Options()))
    keys, its = _keys(table.head, other, companion), _keys(other, table.head, companion)
    names = [n for n in matching(other, companion.keep) if n not in {*table.head, *its}]
    if companion.naming:
        names = [name for name in names if other[name].is_unique][:1]
    if not names or min(len(keys), len(its)) < len(companion.keys):
        return None
    return Join(path, keys, other[[*its, *names]], its)


def _keys(frame: pd.DataFrame, other: pd.DataFrame, companion: Companion) -> list[str]:
    """CosMx has both `cell_id` and `cell_ID`: the one that `other` has too is the key."""
    found = filter(None, (matching(frame, pattern) for pattern in companion.keys))
    return [max(names, key=lambda name: name in other) for names in found]


class TypeTable:
    """A second table that gives cells their types: by id, or by the code that they have."""

    def __init__(self, options: Options) -> None:
        self.path = existing(options.types_from or "")
        table = open_table(self.path, Options())
        head = table.head
        self.image = recognize(head, "image", {})
        others = [name for name in head if name != self.image]
        self.id = next(iter(matching(others, _IDS)), others[0])
        self.headless = all(map(is_unnamed, head))
        self.column = self._type_column(head, options.cell_type)
        labels = list(filter(None, (self.image, self.column)))
        self.frame = whole(table, labels)[[self.id, *labels]]
        self.hits = np.zeros(len(self.frame), np.int64)

    def join(self, head: pd.DataFrame, plan: Plan, image: str) -> tuple[Join, bool]:
        """The join for one file of cells, and whether it is by cell id."""
        frame, own = self.frame, [self.id]
        keys = self._key(head, plan)
        by_id = keys == list(plan.roles.get("cell_id", ()))
        if self.image and "image" in plan.roles:
            keys, own = [*keys, *plan.roles["image"]], [*own, self.image]
        elif self.image:
            names = as_categorical(frame[self.image])
            if len(names.categories) > 1:
                frame = frame[
                    names.isin([n for n in names.categories if _same(n, image)])
                ]
            frame = frame.drop(columns=self.image)
        name = "cell_type" if self.headless else self.column
        name = set_aside(name, head) if name in head else name
        return Join(
            self.path, keys, frame.rename(columns={self.column: name}), own
        ), by_id

    def _key(self, head: pd.DataFrame, plan: Plan) -> list[str]:
        codes = plan.roles.get("cell_type", ())
        if self.headless and codes and pd.api.types.is_numeric_dtype(head[codes[0]]):
            return list(codes)
        if self.id in head and not self.headless:
            return [self.id]
        if "cell_id" not in plan.roles:
            raise Ambiguous(
                f"The types in {self.path.name!r} are joined by cell id, but no column "
                f"is clearly that. Name it with cell_id=, from {listing(head, 20)}.",
                "cell_id",
                tuple(head),
            )
        return list(plan.roles["cell_id"])

    def _type_column(self, head: pd.DataFrame, chosen: object) -> str:
        if isinstance(chosen, str) and not self.headless:
            return find_column(head, chosen, f"cell_type in {self.path.name!r}")
        free = [name for name in head if name not in (self.id, self.image)]
        if found := (
            free[0] if len(free) == 1 else recognize(head[free], "cell_type", {})
        ):
            return found
        raise Ambiguous(
            f"No column of {self.path.name!r} is clearly the cell type. "
            f"Name it with cell_type=, from {listing(free or head, 20)}.",
            "cell_type",
            tuple(free),
        )


def _same(name: str, image: str) -> bool:
    return bare_name(name) == bare_name(image)
