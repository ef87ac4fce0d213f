"""Files and folders as one set of cells, with an account of what was decided."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from napari_cn.data.files import PathLike, existing, is_project, mark_of
from napari_cn.data.image_table import described, joined
from napari_cn.data.labels import natural_order
from napari_cn.data.readers import paths
from napari_cn.data.readers.formats import open_table
from napari_cn.data.readers.joins import TypeTable
from napari_cn.data.readers.options import Options
from napari_cn.data.readers.reading import Reading
from napari_cn.data.readers.stream import NoCells
from napari_cn.data.readers.table import Outline, Table
from napari_cn.data.recognition.census import Keep
from napari_cn.data.recognition.dialects import NOT_CELL_FILES
from napari_cn.data.recognition.plan import PER_IMAGE
from napari_cn.data.recognition.standard import renamed
from napari_cn.data.roles import NoColumn, role_lines
from napari_cn.data.sample_sheet import SampleSheet
from napari_cn.errors import InputError, counted, listing
from napari_cn.runner import Runner

log = logging.getLogger(__name__)

_STEINBOCK = ("intensities", "neighbors")
"""Folders whose files are named as the tables of cells are, but are not such tables."""

Files = PathLike | Iterable[PathLike]


@dataclass
class Account:
    """What was read, and how. Files that were read alike are told together."""

    files: dict[tuple[str, ...], list[tuple[str, int]]] = field(default_factory=dict)
    sheet: str = ""
    notes: list[str] = field(default_factory=list)

    def add(self, reading: Reading, n_cells: int) -> None:
        lines = role_lines(reading.describe())
        self.files.setdefault((reading.kind, *lines), []).append(
            (reading.path.name, n_cells)
        )

    def __str__(self) -> str:
        lines = []
        for (kind, *decisions), files in self.files.items():
            names, sizes = zip(*files, strict=True)
            lines += [f"{listing(names, 2)}: {kind}, {counted(sum(sizes), 'cell')}"]
            lines += decisions
        return "\n".join([*lines, self.sheet]).strip()


class Importer:
    def __init__(
        self,
        files: Files,
        options: Options,
        opener: Callable[[Path, Options], Table] = open_table,
    ) -> None:
        given = [files] if isinstance(files, str | os.PathLike) else list(files)
        self.options, self.account = options, Account()
        self.paths = _expanded([existing(path) for path in given])
        """Each table, and whether it was named itself or only found in a folder."""
        self.name = (
            paths.stem(Path(given[0]).absolute()) if len(given) == 1 else "cells"
        )
        self.aliases: dict[str, str] = {}
        self.outlines: list[Outline] = []
        self._opener = opener
        if options.samples:
            existing(options.samples)
        self._types = TypeTable(options) if options.types_from else None
        self._names = _distinct_names(list(self.paths))
        self._passed: dict[Path, InputError] = {}

    @property
    def files(self) -> list[str]:
        """The `mark_of` every file that is read."""
        beside = map(
            existing, filter(None, (self.options.samples, self.options.types_from))
        )
        return [mark_of(path) for path in (*self.paths, *beside) if path.is_file()]

    def readings(self) -> Iterator[Reading]:
        """The tables in turn, passing over those in folders that have no cells."""
        found, unclear = False, None
        for path, named in self.paths.items():
            try:
                reading = self._open(path, named)
            except NoCells as error:
                if named:
                    raise
                self._passed[path] = error
                continue
            if not named and _lacks_axes(reading):
                self._passed[path], unclear = (
                    reading.plan.questions[0],
                    unclear or reading,
                )
            else:
                found = True
                yield reading
        if not found and unclear:
            yield unclear
        elif not found:
            raise next(iter(self._passed.values()))

    def run(self, sink: Callable[[Path], Keep], runner: Runner) -> pd.DataFrame:
        """Pass on all cells, and return the image table.

        `sink(path)` makes what takes a file's standard tables. Called again for the
        same file, it must forget those that it took.
        """
        tables = []
        owners: dict[str, Path] = {}
        for_sheet: dict[str, str] = {}
        places = {path: i for i, path in enumerate(self.paths)}
        for reading in self.readings():

            def on_progress(share: float, done: int = places[reading.path]) -> None:
                runner.check()
                runner.progress("Reading", int(100 * (done + share) / len(places)), 100)

            on_progress(0)
            if (
                images := self._read(reading, partial(sink, reading.path), on_progress)
            ) is not None:
                _claim(owners, images.index, reading)
                tables.append(images)
                for_sheet |= reading.for_sheet(self.options)
        if not tables:
            raise next(iter(reversed(self._passed.values())))
        images = self._describe(joined(tables), for_sheet)
        self._note_leftovers()
        for note in self.account.notes:
            log.warning("%s", note)
        return images

    def _open(self, path: Path, named: bool) -> Reading:
        if not named and NOT_CELL_FILES.fullmatch(paths.stem(path)):
            raise NoCells(f"{path.name!r} has no row per cell.")
        try:
            table = self._opener(path, self.options)
            return Reading(table, self.options, self._names.get(path, ""), self._types)
        except NoColumn as error:
            if not named and error.role in ("x", "y"):
                raise NoCells(f"{path.name!r}: {error}") from error
            raise _about(path, error) from None

    def _read(
        self,
        reading: Reading,
        sink: Callable[[], Keep],
        on_progress: Callable[[float], None],
    ) -> pd.DataFrame | None:
        try:
            census = reading.read(sink, on_progress)
            images = census.images(reading.head)
        except InputError as error:
            if isinstance(error, NoCells) and not self.paths[reading.path]:
                self._passed[reading.path] = error
                sink()
                return None
            raise _about(reading.path, error) from None
        self.account.add(reading, census.n_cells)
        self.aliases |= renamed(census.plan)
        self.outlines = reading.table.outlines
        prefix = f"{reading.path.name}: " if len(self.paths) > 1 else ""
        self.account.notes += [prefix + n for n in (*reading.notes, *census.notes())]
        values = census.plan.values.items()
        return described(images, {k: v for k, v in values if not _by_image(v)})

    def _describe(
        self, images: pd.DataFrame, for_sheet: Mapping[str, str]
    ) -> pd.DataFrame:
        options = self.options
        given = {role: getattr(options, role) for role in ("unit", *PER_IMAGE)}
        images = described(images, {k: v for k, v in given.items() if _by_image(v)})
        if options.samples:
            sheet = SampleSheet(options.samples, images, **for_sheet)
            images = described(images, sheet.checked())
            self.account.sheet = str(sheet)
            self.account.notes += sheet.notes
        return images

    def _note_leftovers(self) -> None:
        if self._passed:
            names = listing(dict.fromkeys(path.name for path in self._passed), 5)
            self.account.notes.append(
                f"Passed over {counted(len(self._passed), 'file')} without cell "
                f"positions: {names}."
            )
        if self._types and self._types.hits.any():
            name, hits = self._types.path.name, self._types.hits
            if hits.max() > 1:
                raise InputError(
                    f"Several cells have the same id, so {name!r} cannot say which it "
                    "means. Give it a column that names the image."
                )
            if unused := int((hits == 0).sum()):
                self.account.notes.append(
                    f"{counted(unused, 'row')} of {name!r} match no cell."
                )


def _expanded(given: list[Path]) -> dict[Path, bool]:
    found: dict[Path, bool] = {}
    for path in given:
        if is_project(path):
            raise InputError(
                f"{path.name!r} is a project. Open it instead of importing it."
            )
        if not path.is_dir() or paths.is_zarr(path):
            found[path] = True
            continue
        inside = {str(each): each for each in paths.tables_in(path)}
        if not inside:
            raise NoCells(f"The folder {str(path)!r} holds no table.")
        found |= {inside[name]: False for name in natural_order(inside)}
    if not found:
        raise InputError("Name at least one file to read.")
    return found


def _distinct_names(files: list[Path]) -> dict[Path, str]:
    """Image names for files of the same name: their folders tell them apart."""
    files = [path for path in files if path.parent.name not in _STEINBOCK]
    namesakes: dict[str, list[Path]] = {}
    for path in files:
        namesakes.setdefault(paths.stem(path), []).append(path)
    names = {}
    for stem, alike in namesakes.items():
        folders = [path.absolute().parent.parts for path in alike]
        shared = set.intersection(*map(set, folders))
        for path, parts in zip(alike, folders, strict=True):
            if own := [part for part in parts if part not in shared]:
                names[path] = " ".join([*own, stem])
    return names


def _lacks_axes(reading: Reading) -> bool:
    return any(isinstance(question, NoColumn) for question in reading.plan.questions)


def _claim(owners: dict[str, Path], names: pd.Index, reading: Reading) -> None:
    path, column = reading.path, reading.plan.roles.get("image")
    apart = f" and split={column[0]!r}" if column and len(names) > 1 else ""
    for name in names:
        if (owner := owners.setdefault(name, path)) != path:
            raise InputError(
                f"{str(owner)!r} and {str(path)!r} both have an image {name!r}. Import "
                "only one of them or, if they are different images, name each after its "
                f"file with image=False{apart}."
            )


def _by_image(value: object) -> bool:
    return isinstance(value, Mapping | pd.Series)


def _about(path: Path, error: InputError) -> InputError:
    """`error`, naming the file if it does not yet."""
    if path.name not in str(error) and repr(path.name) not in str(error):
        error.args = (f"{path.name}: {error}",)
    return error
