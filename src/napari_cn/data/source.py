"""What every source of cells can do, be it a table, a layer or a project."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.core.colors import distinct_colors
from napari_cn.data.files import mark_of
from napari_cn.data.image import Deferred, Image
from napari_cn.data.labels import MAX_LABELS, as_name, natural_order
from napari_cn.data.roles import is_measure
from napari_cn.data.run import Run
from napari_cn.errors import ImagesFailed, InputError, listing
from napari_cn.runner import Runner

log = logging.getLogger(__name__)

UNCHANGED = "Nothing was changed. Mend or leave out what failed, and run again."

FIXED_COLUMNS = ("image", "cell_id", "x", "y", "z")


@dataclass(frozen=True)
class Kind:
    """What a column can serve as. Small whole numbers can be both."""

    labels: bool
    numbers: bool


class Source(ABC):
    """Lists its images, opens columns of them, and stores the results of runs."""

    images: pd.DataFrame
    """A row per image, indexed by name: see `image_table.COLUMNS`."""
    cache: dict[str, Any] | None = None
    """Room for work worth keeping between runs, where the cells are in memory."""
    files: Collection[str] = ()
    """The `mark_of` each file that the cells were read from."""

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The per-cell columns other than `FIXED_COLUMNS`, results included."""

    @property
    @abstractmethod
    def runs(self) -> Mapping[str, Run]:
        """The current run of each analysis."""

    @abstractmethod
    def kind(self, column: str) -> Kind:
        """What one of `columns` can serve as."""

    @abstractmethod
    def save(
        self,
        run: Run,
        columns: Mapping[str, Deferred] | None = None,
        runner: Runner | None = None,
    ) -> None:
        """Make `run` current, and store the per-cell `columns` of each image."""

    @abstractmethod
    def input_rows(self, images: Sequence[str]) -> list[NDArray[np.integer]]:
        """For each named image, its cells' rows in the source's input order."""

    @abstractmethod
    def _open(self, columns: Sequence[str], names: Sequence[str]) -> dict[str, Image]:
        """Handles on known images and columns, with no check of results."""

    def writing(self) -> AbstractContextManager[object]:
        """Hold this for a whole run, so that no other run can begin."""
        return nullcontext()

    def pending(self, analysis: str) -> list[str]:
        """The images that the current run has not been saved to."""
        return []

    def refresh(self) -> None:  # noqa: B027
        """Catch up with changes made elsewhere, for a source that holds a copy."""

    def check_output(self, path: Path) -> None:
        """Refuse to write over a file that the cells were read from."""
        if path.is_file() and mark_of(path) in self.files:
            raise InputError(
                f"{path.name!r} is the file that these cells were imported from, and is "
                "never written to. Choose another name."
            )

    def label_columns(self) -> list[str]:
        """The columns to offer as cell types: no run's helper columns, and no sizes."""
        runs = [run for run in self.runs.values() if run.colors]
        helpers = {c for run in runs for c in run.columns if c not in run.colors}
        kinds = {c: self.kind(c) for c in self.columns if c not in helpers}
        return [
            c
            for c, kind in kinds.items()
            if kind.labels and not (kind.numbers and is_measure(c))
        ]

    def known_as(self, column: str) -> str:
        """The name that an imported column was given, such as "z"; else its own."""
        return column

    def resolve(self, column: str) -> str:
        """The name of a column here, or an error that lists the choices."""
        if column in self.columns:
            return column
        choices = self.label_columns() or self.columns
        way_out = f"Choose from {listing(choices, 20)}." if choices else ""
        if column == "cell_type":
            way_out = f"{way_out} Types can be made by gating or clustering.".strip()
        missing = "cell types" if column == "cell_type" else f"column {column!r}"
        raise InputError(f"These cells have no {missing}. {way_out}".strip())

    def owner(self, column: str) -> Run | None:
        """The current run that wrote `column`, if it is a result."""
        return next((run for run in self.runs.values() if column in run.columns), None)

    def open(
        self, columns: Iterable[str] = (), images: Iterable[str] | None = None
    ) -> dict[str, Image]:
        """Handles for reading resolved `columns` of all or some images, by name.

        A result column must be up to date, and narrows the images to those of its
        run: results of different runs are never pooled.
        """
        columns = list(columns)
        names = self._chosen(images)
        for run in dict.fromkeys(filter(None, map(self.owner, columns))):
            if problem := self.problem(run.analysis):
                raise InputError(problem)
            what = listing(c for c in columns if c in run.columns)
            left_out = [name for name in names if name not in run.inputs]
            names = [name for name in names if name in run.inputs]
            if not names:
                raise InputError(f"The run that made {what} covers none of the images.")
            if left_out:
                log.warning("Left out, having no %s: %s.", what, listing(left_out))
        return self._open(columns, names)

    def count(self, column: str, images: Iterable[str] | None = None) -> pd.DataFrame:
        """Cells per image (rows) and label (columns)."""
        column = self.resolve(column)
        return self.tally(self.open([column], images), column)

    def tally(self, opened: Mapping[str, Image], column: str) -> pd.DataFrame:
        """`count`, for images that are open already."""
        counts, failures = [], {}
        for name, image in opened.items():
            try:
                counts.append(image.count(column))
            except OSError as error:
                failures[name] = str(error)
        if failures:
            raise ImagesFailed(failures, UNCHANGED)
        found = {label for count in counts for label in count}
        if len(found) > MAX_LABELS:
            raise InputError(
                f"{column!r} has {len(found):,} different values, so it does not hold "
                f"labels (at most {MAX_LABELS:,}). "
                f"Choose from {listing(self.label_columns(), 20)}."
            )
        run = self.owner(column)
        ordered = [*(run.colors.get(column, ()) if run else ()), *natural_order(found)]
        labels = [label for label in dict.fromkeys(ordered) if label in found]
        rows = [[count.get(label, 0) for label in labels] for count in counts]
        index = pd.Index(list(opened), name="image", dtype=object)
        return pd.DataFrame(np.array(rows, np.int64), index, labels)

    def colors(self, column: str) -> dict[str, str]:
        """The hex color of each label, in display order: the same for every image."""
        run = self.owner(column := self.resolve(column))
        if run and column in run.colors:
            return dict(run.colors[column])
        found: set[str] = set()
        for image in self._open([column], self._chosen(None)).values():
            with suppress(OSError):  # a damaged image must not hide the others
                found.update(image.count(column))
        labels = natural_order(found)
        return dict(zip(labels, distinct_colors(len(labels)), strict=True))

    def problem(self, analysis: str, _seen: Collection[str] = ()) -> str | None:
        """Why the current run of `analysis` cannot be relied on, or None."""
        run = self.runs[analysis]
        made = listing(list(run.columns)[:1])
        what = f"The run that made {made}" if made else f"The run of {run.when}"
        if pending := self.pending(analysis):
            return (
                f"{what} is unfinished: it was not saved to {listing(pending)}. "
                "Finish it (Finish run in the dock, or `napari-cn finish`), or run again."
            )
        if changed := self.changed(run, run.images):
            return (
                f"{what} is out of date: it no longer matches the cells, labels or "
                f"calibration of {listing(changed)}. Run it again."
            )
        seen = {*_seen, analysis}
        earlier = {r.analysis for r in map(self.owner, run.reads) if r} - seen
        return next(filter(None, (self.problem(a, seen) for a in earlier)), None)

    def changed(self, run: Run, names: Sequence[str]) -> list[str]:
        """Those of the named images that are not what `run` read."""
        if not set(run.reads) <= set(self.columns):
            return list(names)
        known = self.images.index
        now = self._fingerprints(run, [name for name in names if name in known])
        return [name for name in names if now.get(name) != run.inputs[name]]

    def restamped(self, run: Run, names: Sequence[str]) -> Run:
        """A run from a copy of these cells, as one of the named images here."""
        return replace(run, inputs=self._fingerprints(run, names))

    def _fingerprints(self, run: Run, names: Sequence[str]) -> dict[str, str]:
        found = {}
        for name, image in self._open(run.reads, names).items():
            with suppress(OSError):  # an image that cannot be read counts as changed
                found[name] = image.fingerprint(run.uses_calibration)
        return found

    def _chosen(self, images: Iterable[str] | None) -> list[str]:
        known = self.images.index
        if images is None:
            names = list(known)
        else:
            wanted = {*map(as_name, [images] if isinstance(images, str) else images)}
            if unknown := natural_order(wanted.difference(known)):
                raise InputError(
                    f"There is no image {listing(unknown)}. "
                    f"Choose from {listing(known)}."
                )
            names = [name for name in known if name in wanted]
        if not names:
            raise InputError("There are no cells to analyze.")
        return names
