"""New images on their way into a project."""

import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from napari_cn.data.assembling import Rows
from napari_cn.data.cells import Cells
from napari_cn.data.files import rename, slug
from napari_cn.data.image_table import described, joined
from napari_cn.data.layer import LayerCells, is_points
from napari_cn.data.memory import MemorySource
from napari_cn.data.project.cells_table import HeldCells, ImageCells, write_cells
from napari_cn.data.project.store import CELLS, Store
from napari_cn.data.project.transfer import store_run
from napari_cn.errors import InputError
from napari_cn.runner import Runner

if TYPE_CHECKING:
    from napari_cn.data.project.project import Project


def in_memory(cells: Any) -> MemorySource:
    if isinstance(cells, MemorySource):
        return cells
    return LayerCells(cells) if is_points(cells) else Cells(cells)


class Intake:
    """New images on their way into a project. It sees none of them until `finish`."""

    def __init__(self, project: "Project") -> None:
        self._project = project
        self._before = project.manifest
        self._staged: dict[str, Store] = {}
        self.first_row = int(self._before.images["cells"].sum())
        """The input row of the first new cell."""

    def check_name(self, image: str) -> None:
        if image in self._before.stores:
            raise InputError(
                f"{self._project.name!r} already has an image {image!r}. Give the new "
                "one another name, or import it into a project of its own."
            )

    def store(self, image: str) -> Store:
        """The store of a new image, which must be given its cells with `write`."""
        if image not in self._staged:
            self._stage(image).create()
        return self._staged[image]

    def adopt(self, image: str, store: Store) -> None:
        """Take a store made elsewhere in the project's folder, in place of any image
        of that name. Its folder's name must be new to the project."""
        self._staged[image] = store

    def write(
        self, cells: Mapping[str, Callable[[], ImageCells]], runner: Runner
    ) -> None:
        """Write the cells of new images, each made when its turn comes."""
        items = {
            name: (self._staged.get(name) or self._stage(name), make)
            for name, make in cells.items()
        }
        runner.map(
            partial(_write, runner.check), items, "Importing", "{:,} cells".format
        )

    def write_table(self, image: str, table: pd.DataFrame) -> None:
        """Write the cells of one image from a standard table, indexed by input row."""
        _write(lambda: None, (self.store(image), partial(HeldCells, table)))

    def finish(
        self,
        images: pd.DataFrame,
        group_order: Sequence[str] | None = None,
        files: Collection[str] = (),
    ) -> None:
        """Add the written images, given their image table and `Source.files`."""
        images = described(joined([self._before.images, images]), {}, group_order)
        folder = self._project.path / "images"
        folder.mkdir(exist_ok=True)
        ndims = {n: 2 + ("z" in s.cells["columns"]) for n, s in self._staged.items()}
        stores = {name: store.path.name for name, store in self._staged.items()}
        for store in self._staged.values():
            # A store by this name is not in the manifest: a killed import left it.
            shutil.rmtree(folder / store.path.name, ignore_errors=True)
            rename(store.path, folder / store.path.name)
        self._project.update(
            images=images,
            stores={**self._before.stores, **stores},
            ndims={**self._before.ndims, **ndims},
            files=sorted({*self._before.files, *files}),
        )
        if replaced := stores.keys() & self._before.stores.keys():
            for name in replaced:
                shutil.rmtree(folder / self._before.stores[name], ignore_errors=True)
            self._close_gaps()

    def _close_gaps(self) -> None:
        """Number the input rows from 0 again, in the order they have."""
        stores = list(map(self._project.store, self._project.manifest.stores))
        rows = [store.input_rows() for store in stores]
        every = np.sort(np.concatenate(rows))
        for store, old in zip(stores, rows, strict=True):
            if not np.array_equal(new := np.searchsorted(every, old), old):
                store.set_input_rows(new)

    def _stage(self, image: str) -> Store:
        self.check_name(image)
        number = len(self._before.stores) + len(self._staged) + 1
        store = Store(self._project.scratch / f"{number:04}-{slug(image)}.zarr")
        shutil.rmtree(store.path, ignore_errors=True)
        self._staged[image] = store
        return store


@contextmanager
def intake(project: "Project") -> Iterator[Intake]:
    with project.writing():
        yield Intake(project)


def add(project: "Project", cells: MemorySource, runner: Runner) -> None:
    """Add images. The first ones bring their runs; later results are plain columns."""
    with intake(project) as new:
        runs = [] if new.first_row else list(cells.runs.values())
        runs = [run for run in runs if not cells.problem(run.analysis)]
        table = cells.table.drop(columns=[c for run in runs for c in run.columns])
        table.index = pd.RangeIndex(new.first_row, new.first_row + len(table))
        rows = cells.rows()
        new.write({name: partial(_held, table, rows[name]) for name in rows}, runner)
        sizes = [len(table.index[rows[name]]) for name in cells.images.index]
        new.finish(cells.images.assign(cells=sizes), files=cells.files)
        for run in runs:
            store_run(project, cells, run, runner)


def _held(table: pd.DataFrame, rows: Rows) -> HeldCells:
    return HeldCells(table.iloc[rows])


def _write(
    check: Callable[[], None], item: tuple[Store, Callable[[], ImageCells]]
) -> int:
    store, cells = item[0], item[1]()
    if not store.path.exists():
        store.create()
    write_cells(store.table(CELLS), cells, check)
    return len(cells)
