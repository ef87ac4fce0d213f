"""Reading files into memory, or straight into a project."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from napari_cn.data.assembling import stacked
from napari_cn.data.cells import Cells
from napari_cn.data.files import PROJECT_FILE, PathLike, is_project
from napari_cn.data.image_table import described, joined
from napari_cn.data.labels import as_categorical
from napari_cn.data.project.intake import intake
from napari_cn.data.project.project import Project
from napari_cn.data.project.spool import Spool
from napari_cn.data.readers.importer import Files, Importer
from napari_cn.data.readers.options import Options
from napari_cn.data.recognition.census import Keep
from napari_cn.data.sample_sheet import in_order
from napari_cn.data.source import FIXED_COLUMNS
from napari_cn.runner import Runner, Workers


def read_cells(
    path: Files, *, quiet: bool = False, workers: Workers = None, **options: Any
) -> Cells:
    """Read a file, a folder or a list of them, and print what was taken for what.

    It takes the keywords of `Cells`, and these:

    Parameters
    ----------
    types_from
        A second table with the type of each cell id.
    samples
        A sample sheet, with each image's patient, group, batch, pixel size and area.
    group_order
        The groups in the order to show them.
    markers
        The columns of an AnnData's `X` to keep.
    sheet
        Which table of a workbook or a SpatialData store to read.
    decimal, encoding
        The decimal mark and the text encoding, where they are not recognized.
    quiet
        Print nothing. Warnings are still logged.
    """
    importer = Importer(path, Options.of(options))
    cells = load(importer, Runner.of(workers))
    if not quiet:
        print(importer.account)
    return cells


def import_cells(
    project: Project | PathLike,
    path: Files,
    *,
    quiet: bool = False,
    workers: Workers = None,
    **options: Any,
) -> Project:
    """Import files into a project, which is made if there is none: all of them, or none.

    The files are never held in memory. The keywords are those of `read_cells`.
    """
    importer = Importer(path, Options.of(options))
    folder = project.path if isinstance(project, Project) else Path(project)
    target = store(importer, folder.expanduser(), Runner.of(workers))
    if not quiet:
        print(importer.account)
    return target


def load(importer: Importer, runner: Runner) -> Cells:
    parts: dict[Path, list[pd.DataFrame]] = {}

    def sink(file: Path) -> Keep:
        parts[file] = []
        return parts[file].append

    images = importer.run(sink, runner)
    images = described(images, {}, in_order(images, importer.options.group_order))
    table = stacked([part for each in parts.values() for part in each])
    for name in {"image", "cell_type"} & set(table):
        table[name] = as_categorical(table[name])
    first = [name for name in (*FIXED_COLUMNS, "cell_type") if name in table]
    if list(table)[: len(first)] != first:
        table = table[[*dict.fromkeys([*first, *table])]]
    cells = Cells.of(table, images, importer.aliases)
    cells.files = importer.files
    return cells


def store(importer: Importer, folder: Path, runner: Runner) -> Project:
    exists = is_project(folder) or folder.name == PROJECT_FILE
    with (
        nullcontext(Project(folder)) if exists else Project.creating(folder) as project,
        intake(project) as new,
        Spool(project.scratch, new.first_row, new.check_name) as spool,
    ):
        images = importer.run(spool.start, runner)
        order = in_order(joined([project.images, images]), importer.options.group_order)
        new.write(spool.images(images.index), runner)
        new.finish(images, order, importer.files)
    return project
