"""A study on disk."""

import operator
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from napari_cn.data.calibration import Calibration
from napari_cn.data.cells import Cells
from napari_cn.data.files import PROJECT_FILE, PathLike, is_project, is_unused
from napari_cn.data.image import Deferred, Image
from napari_cn.data.image_table import described
from napari_cn.data.memory import MemorySource
from napari_cn.data.project import intake, pixels, transfer
from napari_cn.data.project.arrays import Damaged
from napari_cn.data.project.history import History
from napari_cn.data.project.manifest import Manifest
from napari_cn.data.project.store import Store, StoreImage
from napari_cn.data.run import Run, set_aside
from napari_cn.data.source import FIXED_COLUMNS, Kind, Source
from napari_cn.errors import Busy, ImagesFailed, InputError, counted
from napari_cn.runner import Runner, Workers


class Project(Source):
    """A folder with one zarr store per image, a sample sheet and every run.

    `Project(folder)` opens one; `Project.create(folder, cells)` makes one. The folder
    holds no outside paths, so it can be moved, copied or zipped.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().resolve()
        if self.path.name == PROJECT_FILE:
            self.path = self.path.parent
        if not is_project(self.path):
            raise InputError(
                f"{str(path)!r} is not a project: it has no {PROJECT_FILE}. "
                "Make one with `napari-cn import` or cn.Project.create."
            )
        self.history = History(self.path / "runs")
        self._lock = FileLock(self.path / ".lock", timeout=0.5)
        self._stores: dict[str, Store] = {}
        self._seen: tuple[object, Manifest] = (None, Manifest())
        self._kinds: tuple[object, dict[str, Kind]] = (None, {})
        self._recover()

    @classmethod
    def create(
        cls, path: PathLike, cells: Any = None, workers: Workers = None
    ) -> "Project":
        """Make a project in a new or empty folder, from `Cells` or a Points layer."""
        with cls.creating(path) as project:
            if cells is not None:
                project.add(cells, workers)
        return project

    @classmethod
    @contextmanager
    def creating(cls, path: PathLike) -> Iterator["Project"]:
        """A new, empty project that is removed again if the block fails."""
        folder = Path(path).expanduser()
        existed = folder.exists()
        if not is_unused(folder):
            raise InputError(
                f"{str(path)!r} exists already. Choose a new or empty folder, or open "
                "the project there and add to it."
            )
        folder.mkdir(parents=True, exist_ok=True)
        try:
            Manifest().write(folder)
            yield cls(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            if existed:
                folder.mkdir(exist_ok=True)
            raise

    def __repr__(self) -> str:
        sizes = self.manifest.images["cells"]
        return f"<Project {self.name!r}: {sizes.sum():,} cells in {counted(len(sizes), 'image')}>"

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def manifest(self) -> Manifest:
        """`project.json` as it is now, whoever changed it."""
        try:
            stat = (self.path / PROJECT_FILE).stat()
        except FileNotFoundError:
            raise InputError(
                f"The project is no longer at {str(self.path)!r}."
            ) from None
        if (seen := (stat.st_mtime_ns, stat.st_ino, stat.st_size)) != self._seen[0]:
            self._seen = seen, Manifest.read(self.path)
        return self._seen[1]

    @property
    def images(self) -> pd.DataFrame:  # type: ignore[override]
        """A copy of the image table. Change it with `set_images`."""
        return self.manifest.images.copy()

    @property
    def files(self) -> Sequence[str]:  # type: ignore[override]
        return self.manifest.files

    @property
    def runs(self) -> dict[str, Run]:
        found = {
            key: self.history.get(id_) for key, id_ in self.manifest.current.items()
        }
        return {key: run for key, run in found.items() if run}

    @property
    def columns(self) -> list[str]:
        results = [name for run in self.runs.values() for name in run.columns]
        return [*(n for n in self.imported() if n not in FIXED_COLUMNS), *results]

    def imported(self) -> dict[str, str]:
        """The imported columns: the name each has now, and the name it came with."""
        reserved = {name for run in self.runs.values() for name in run.reserved}
        names = self._imported_kinds()
        return {set_aside(n, names) if n in reserved else n: n for n in names}

    def kind(self, column: str) -> Kind:
        if (run := self.owner(column)) is None:
            return self._imported_kinds()[self.imported()[column]]
        stamps = (self.store(name).stamp(run.analysis) for name in run.inputs)
        stamp = next((s for s in stamps if s and s["run"] == run.id), None)
        return _kind([stamp["columns"][column]] if stamp else [])

    def store(self, image: str) -> Store:
        """The zarr store of an image."""
        folder = self.manifest.stores[image]
        if folder not in self._stores:
            self._stores[folder] = Store(self.path / "images" / folder)
        return self._stores[folder]

    def input_rows(self, images: Sequence[str]) -> list[NDArray[np.integer]]:
        return [self.store(name).input_rows() for name in images]

    def add(self, cells: Any, workers: Workers = None) -> None:
        """Add the images of `Cells` or a Points layer: all of them, or none."""
        intake.add(self, intake.in_memory(cells), Runner.of(workers))

    def read(
        self, images: Iterable[str] | None = None, columns: Iterable[str] | None = None
    ) -> Cells:
        """All or some images in memory, in input order, with their results."""
        wanted = None if columns is None else [self.resolve(name) for name in columns]
        return transfer.read(self, self._chosen(images), wanted)

    def save_from(self, cells: MemorySource, analysis: str) -> None:
        """Store a run that was made on a copy of some of the project's images."""
        transfer.save_run(self, cells, analysis, Runner())

    def set_images(
        self, group_order: Sequence[str] | None = None, **values: Any
    ) -> None:
        """Set columns of `images`: one value for all, or a mapping by image name."""
        with self.writing():
            before = self.images["pixel_size"].fillna(0)
            self.update(images=described(self.images, values, group_order))
            sizes = self.images["pixel_size"].fillna(0)
            for name, size in sizes[sizes != before].items():
                pixels.calibrate(self.store(name), size or None)

    def update(self, **changes: Any) -> None:
        """Replace fields of the manifest."""
        with self.writing():
            replace(self.manifest, **changes).write(self.path)
            self._seen = None, self._seen[1]

    def past_runs(self, analysis: str) -> list[Run]:
        """Every run of an analysis, the newest first."""
        runs = filter(None, map(self.history.get, self.history.ids()))
        found = [run for run in runs if run.analysis == analysis]
        return sorted(found, key=lambda run: run.created, reverse=True)

    def pending(self, analysis: str) -> list[str]:
        run = self.runs[analysis]
        stamps = {n: self.store(n).stamp(analysis) for n in run.inputs if run.columns}
        return [n for n, stamp in stamps.items() if not stamp or stamp["run"] != run.id]

    @contextmanager
    def writing(self) -> Iterator[None]:
        outermost = not self._lock.is_locked
        try:
            self._lock.acquire()
        except Timeout:
            raise Busy(
                f"Another run is writing to {self.name!r}. Wait for it, then try again."
            ) from None
        try:
            yield
        finally:
            if outermost:
                shutil.rmtree(self.scratch, ignore_errors=True)
            self._lock.release()

    @property
    def scratch(self) -> Path:
        """A folder for use while `writing`, and removed afterwards."""
        return self.path / ".scratch"

    def save(
        self,
        run: Run,
        columns: Mapping[str, Deferred] | None = None,
        runner: Runner | None = None,
    ) -> None:
        save_to([(self, run, {name: name for name in run.inputs})], columns, runner)

    def _open(self, columns: Sequence[str], names: Sequence[str]) -> dict[str, Image]:
        owners = {column: self.owner(column) for column in columns}
        results = {
            c: (run.analysis, run.columns[c]) for c, run in owners.items() if run
        }
        known = self.imported()
        imported = {c: known.get(c, c) for c in columns if c not in results}
        now = self.manifest
        about = now.images.to_dict("index")
        return {
            name: StoreImage(
                name,
                about[name]["cells"],
                now.ndims[name],
                Calibration.of(about[name]),
                self.store(name),
                imported,
                results,
                self.scratch / f"{now.stores[name]}.npz",
            )
            for name in names
        }

    def _imported_kinds(self) -> dict[str, Kind]:
        """The imported columns of all stores that can be read."""
        stores = self.manifest.stores
        if self._kinds[0] != stores:
            places: dict[str, list[dict[str, Any]]] = {}
            failures = {}
            for image in stores:
                try:
                    for name, place in self.store(image).cells["columns"].items():
                        places.setdefault(name, []).append(place)
                except Damaged as error:
                    failures[image] = str(error)
            if failures and not places:
                raise ImagesFailed(failures)
            self._kinds = stores, {name: _kind(each) for name, each in places.items()}
        return self._kinds[1]

    def _recover(self) -> None:
        """Tidy up after a run that was killed, where that is possible now."""
        now = self.manifest
        if self.scratch.exists():
            with suppress(Busy, OSError), self.writing():
                for name in now.stores:
                    for analysis in now.current:
                        self.store(name).recover(analysis)


def _kind(places: Sequence[Mapping[str, Any]]) -> Kind:
    """What a column can serve as, given what each image's table says of it."""
    labels = [place.get("labels", False) for place in places]
    numbers = [place.get("numbers", False) for place in places]
    # A column that is blank in some images is neither there.
    mixed = any(n and not k for k, n in zip(labels, numbers, strict=True))
    return Kind(any(labels) and not mixed, any(numbers))


def save_to(
    parts: Sequence[tuple[Project, Run, Mapping[str, str]]],
    columns: Mapping[str, Deferred] | None,
    runner: Runner | None,
) -> None:
    """Save a run to projects, each given with its share and its images' keys."""
    commits = {}
    with ExitStack() as stack:
        for project, _, _ in parts:
            stack.enter_context(project.writing())
        for project, run, keys in parts:
            project.scratch.mkdir(exist_ok=True)  # marks the project for `_recover`
            project.history.add(run)
            project.update(current={**project.manifest.current, run.analysis: run.id})
            stamp = {"run": run.id, "versions": run.columns, "settings": run.settings}
            for name, key in keys.items():
                if columns and key in columns:
                    commit = project.store(name).commit
                    commits[key] = partial(commit, run.analysis, stamp, columns[key])
        if commits:
            Runner.of(runner).map(
                operator.call,
                commits,
                "Saving",
                advice="The other images were saved. Once that is mended, finish the "
                "run (Finish run in the dock, or `napari-cn finish`).",
            )
