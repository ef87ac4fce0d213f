"""The zarr store of one image: its imported cells, and results committed whole."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from napari_cn.data.files import rename
from napari_cn.data.image import Columns, Deferred, Image
from napari_cn.data.project import tables
from napari_cn.data.project.arrays import Damaged, create_group, read_array, write_array

CELLS = "cells"


@dataclass(frozen=True)
class Store:
    path: Path

    def create(self) -> None:
        """Make an empty store."""
        create_group(self.path)
        create_group(self.path / "tables")

    def table(self, name: str) -> Path:
        return self.path / "tables" / name

    @cached_property
    def cells(self) -> dict[str, Any]:
        """The description of the imported cells, which never change."""
        return tables.read_about(self.table(CELLS))

    def read_cells(self, names: Sequence[str]) -> dict[str, Any]:
        return tables.read_columns(self.table(CELLS), self.cells, names)

    def input_rows(self) -> NDArray[np.int64]:
        return read_array(self.table(CELLS) / "obs" / tables.ROW)

    def set_input_rows(self, rows: NDArray[np.integer]) -> None:
        write_array(self.table(CELLS) / "obs" / tables.ROW, rows)

    def stamp(self, analysis: str) -> dict[str, Any] | None:
        """The description of the results held for `analysis`, if there are any."""
        try:
            return tables.read_about(self._results(analysis))
        except Damaged:
            return None

    def read_results(
        self, analysis: str, versions: Mapping[str, str]
    ) -> dict[str, Any]:
        """Result columns, provided that they have the given versions throughout."""
        stamp = self.stamp(analysis)
        if stamp and holds(stamp, versions):
            found = tables.read_columns(self._results(analysis), stamp, list(versions))
            if holds(self.stamp(analysis), versions):
                return found
        raise Damaged(f"its results in {self.path} are missing or from another run")

    def commit(
        self, analysis: str, stamp: Mapping[str, Any], columns: Deferred
    ) -> None:
        """Replace the results of `analysis`. A crash leaves the old or the new, whole."""
        values = columns()
        current, (new, old) = self.table(analysis), self._staging(analysis)
        with FileLock(self.path / ".lock"):
            self._tidy(analysis)
            try:
                tables.write_results(new, values, self.table(CELLS), stamp)
                if current.exists():
                    rename(current, old)
                rename(new, current)
            finally:
                self._tidy(analysis)

    def recover(self, analysis: str) -> None:
        """Undo what an interrupted commit left."""
        if any(path.exists() for path in self._staging(analysis)):
            with FileLock(self.path / ".lock"):
                self._tidy(analysis)

    def _tidy(self, analysis: str) -> None:
        current, (new, old) = self.table(analysis), self._staging(analysis)
        if old.exists() and not current.exists():
            rename(old, current)
        for path in (new, old):
            shutil.rmtree(path, ignore_errors=True)

    def _staging(self, analysis: str) -> tuple[Path, Path]:
        return self.path / f".{analysis}-new", self.path / f".{analysis}-old"

    def _results(self, analysis: str) -> Path:
        """Between the two renames of a commit, the results are the old table."""
        current = self.table(analysis)
        return current if current.exists() else self._staging(analysis)[1]


def holds(stamp: Mapping[str, Any] | None, versions: Mapping[str, str]) -> bool:
    """Whether a stamped table has these versions of these columns."""
    return stamp is not None and versions.items() <= stamp["versions"].items()


@dataclass(frozen=True, eq=False)
class StoreImage(Image):
    store: Store
    imported: Mapping[str, str]
    """For each opened column of the cells, its name at import."""
    results: Mapping[str, tuple[str, str]]
    """For each opened result column, its analysis and version."""
    scratch: Path

    def points(self) -> NDArray[np.float64]:
        return read_array(self.store.table(CELLS) / "obsm/spatial")

    def column(self, name: str) -> Any:
        if name in self.results:
            analysis, version = self.results[name]
            return self.store.read_results(analysis, {name: version})[name]
        stored = self.imported[name]
        if stored not in self.store.cells["columns"]:
            return np.full(self.n_cells, np.nan)
        return self.store.read_cells([stored])[stored]

    def columns(self, names: Sequence[str]) -> dict[str, Any]:
        held = self.store.cells["columns"]
        stored = {n: self.imported[n] for n in names if self.imported.get(n) in held}
        read = self.store.read_cells(list(stored.values()))
        return {n: read[stored[n]] if n in stored else self.column(n) for n in names}

    def count(self, column: str) -> dict[str, int]:
        if column in self.results:
            about = (self.store.stamp(self.results[column][0]) or {}).get("columns", {})
        else:
            about = self.store.cells["columns"]
        place = about.get(self.imported.get(column, column), {})
        return place["counts"] if "counts" in place else super().count(column)

    def keep(self, columns: Columns) -> Deferred:
        self.scratch.parent.mkdir(exist_ok=True)
        np.savez(self.scratch, **columns)
        return partial(_load, self.scratch)

    def _contents(self) -> str:
        versions = [version for _, version in self.results.values()]
        return f"{self.store.cells['token']}{list(self.imported.values())}{versions}"


def _load(path: Path) -> Columns:
    with np.load(path) as arrays:
        return dict(arrays)
