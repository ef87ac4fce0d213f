"""Exporting the cell table, with its results and its images' calibration and samples."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from napari_cn.data.assembling import as_array
from napari_cn.data.files import PathLike, replacing
from napari_cn.data.labels import as_name, natural_order
from napari_cn.data.layer import LayerCells
from napari_cn.data.memory import MemorySource
from napari_cn.data.project.project import Project
from napari_cn.data.run import set_aside
from napari_cn.data.source import FIXED_COLUMNS, Source
from napari_cn.data.sources import as_source
from napari_cn.data.writers import formats
from napari_cn.data.writers.blocks import Block, Column, Pipeline, Stream
from napari_cn.data.writers.from_memory import memory_stream, with_unplaced
from napari_cn.data.writers.from_project import project_stream
from napari_cn.errors import InputError
from napari_cn.runner import Runner, Workers


def export_cells(
    source: Any,
    path: PathLike,
    *,
    images: Iterable[str] | None = None,
    columns: Iterable[str] | None = None,
    workers: Workers = None,
) -> Path:
    """Write a row per cell, with all results, and return the file's path.

    Parameters
    ----------
    source
        A project, `Cells` or a Points layer.
    path
        Ends in .csv, .tsv, .csv.gz, .tsv.gz, .parquet or .h5ad. A file that is there
        is replaced only once the new one is whole, and never if it was imported.
    images
        The images to export; by default all.
    columns
        The columns beside image, cell id and position; by default all.
    """
    path = Path(path).expanduser()
    write = formats.writer_for(path)
    source = as_source(source)
    source.check_output(path)
    if isinstance(source, LayerCells):
        source = with_unplaced(source)
    names = list(source.open([], images))
    if columns is not None:
        given = [columns] if isinstance(columns, str) else columns
        more = [source.resolve(name) for name in given if name not in FIXED_COLUMNS]
        columns = [*FIXED_COLUMNS, *more]
    runner = Runner.of(workers)
    with replacing(path) as draft, ThreadPoolExecutor(runner.workers) as pool:
        pipeline = Pipeline(pool, runner)
        if isinstance(source, MemorySource):
            stream = memory_stream(source, names, columns)
        elif isinstance(source, Project):
            stream = project_stream(source, names, columns, pipeline)
        else:
            raise InputError("Export each project to a file of its own.")
        write(_described(stream, source, names), draft, pipeline)
    return path


def _described(stream: Stream, source: Source, names: list[str]) -> Stream:
    """`stream`, followed by the columns of the image table that are filled in."""
    about = source.images.loc[names].drop(columns="cells").dropna(axis=1, how="all")
    about = about.rename(columns={"area": "image_area"})
    about.columns = [set_aside(n, about) if n in FIXED_COLUMNS else n for n in about]
    kept = {}
    for name in stream.columns:
        if name not in about:
            kept[name] = name
        elif not _repeats(source, name, about[name]):
            kept[name] = set_aside(name, {*stream.columns, *about})
    added = {name: _image_column(values) for name, values in about.items()}
    arrays = {name: added[name].convert(as_array(about[name])) for name in added}
    return replace(
        stream,
        columns={new: stream.columns[old] for old, new in kept.items()} | added,
        blocks=(partial(_extended, block, kept, arrays) for block in stream.blocks),
        annotations=[*(kept.get(name, name) for name in stream.annotations), *added],
    )


def _repeats(source: Source, column: str, by_image: pd.Series) -> bool:
    """Whether a column of the cells says no more than the image table does."""
    return source.owner(column) is None and all(
        image.count(column).keys() <= {as_name(by_image[name])}
        for name, image in source.open([column], by_image.index).items()
    )


def _image_column(values: pd.Series) -> Column:
    column = Column.of(values.dtype)
    if column.type != pa.string():
        return column
    return Column.categorical(natural_order(map(str, values.dropna())))


def _extended(
    block: Block, kept: Mapping[str, str], by_image: Mapping[str, pa.Array]
) -> pa.Table:
    table = block()
    image = table["image"].combine_chunks().indices
    columns = {new: table[old] for old, new in kept.items()}
    return pa.table(columns | {name: a.take(image) for name, a in by_image.items()})
