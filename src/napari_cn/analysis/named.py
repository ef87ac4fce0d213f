"""Analyses whose column the user names, so that several of their runs can coexist."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Any, Self, TypeVar

from napari_cn.analysis.neighborhoods.columns import COLUMNS
from napari_cn.analysis.result import Result
from napari_cn.data.files import slug
from napari_cn.data.run import Run
from napari_cn.data.source import FIXED_COLUMNS, Source
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError, listing

S = TypeVar("S")


def check_name(name: Any) -> str:
    """The name of a new column, without outer spaces."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"The new column needs a name, not {name!r}.")
    return name.strip()


class NamedResult(Result[S]):
    """A result of which a source holds one for each column name."""

    @classmethod
    def key(cls, name: str) -> str:
        """The `Run.analysis` of the run that writes the column `name`."""
        digest = hashlib.sha256(name.encode()).hexdigest()[:6]
        return f"{cls.analysis}-{slug(name)[:16]}-{digest}"

    @classmethod
    def shows(cls, run: Run) -> bool:
        return run.analysis.startswith(f"{cls.analysis}-")

    @classmethod
    def all(cls, source: Any) -> dict[str, Self]:
        """A source's results of this analysis by name, the newest first."""
        source = source if isinstance(source, Source) else as_source(source)
        runs = [run for run in source.runs.values() if cls.shows(run)]
        runs.sort(key=lambda run: run.created, reverse=True)
        return {run.settings["name"]: cls(source, run) for run in runs}

    @classmethod
    def of(cls, source: Any, name: str | None = None) -> Self:
        """The result in the column `name`; by default the newest."""
        found = cls.all(as_source(source))
        if not found:
            raise InputError(
                f"There are no {cls.title.lower()} here yet. Run them first."
            )
        if name is not None and name not in found:
            raise InputError(
                f"No {cls.title.lower()} are named {name!r}. Choose from {listing(found)}."
            )
        return found[name or next(iter(found))]

    @classmethod
    def claim(
        cls, source: Source, name: str, columns: Iterable[str], reads: Collection[str]
    ) -> None:
        """Refuse columns that the run may not write. Imported ones just step aside."""
        key = cls.key(name)
        others = [run for run in source.runs.values() if run.analysis != key]
        taken = {*FIXED_COLUMNS, *COLUMNS, *(c for run in others for c in run.reserved)}
        for column in columns:
            if column in reads or column in taken:
                why = (
                    "is read by this run"
                    if column in reads
                    else "belongs to another result"
                )
                raise InputError(f"The column {column!r} {why}. Choose another name.")

    @property
    def name(self) -> str:
        """The column that the run wrote."""
        return self.run.settings["name"]

    @property
    def heading(self) -> str:
        return f"{self.title}: {self.name}"


def newest_types(source: Source) -> str | None:
    """The column of the latest gates or clusters, with their names if they have any."""
    runs = [
        run for run in source.runs.values() if "name" in run.settings and run.colors
    ]
    return [*max(runs, key=lambda run: run.created).colors][-1] if runs else None
