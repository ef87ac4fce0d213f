"""The cells of a table or a layer, as a stream."""

import logging
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from napari_cn.data.assembling import as_array, scatter
from napari_cn.data.labels import UNASSIGNED
from napari_cn.data.layer import LayerCells
from napari_cn.data.memory import MemorySource
from napari_cn.data.run import set_aside
from napari_cn.data.writers.blocks import Column, Stream, block_rows

log = logging.getLogger(__name__)


def memory_stream(
    cells: MemorySource, images: Collection[str], wanted: Sequence[str] | None
) -> Stream:
    """The `wanted` columns (None: all) of the named images, in input order."""
    table = cells.table[[c for c in cells.table if wanted is None or c in wanted]]
    if not (chosen := table["image"].isin(images)).all():
        table = table[chosen]
    runs = [r for r in cells.runs.values() if not r.columns.keys().isdisjoint(table)]
    for run in runs:
        if problem := cells.problem(run.analysis):
            log.warning("%s", problem)
    columns = {name: Column.of(dtype) for name, dtype in table.dtypes.items()}
    columns["image"] = Column.categorical(images)

    def block(rows: slice) -> pa.Table:
        part = table.iloc[rows]
        return pa.table({n: c.convert(as_array(part[n])) for n, c in columns.items()})

    step = block_rows(len(columns))
    return Stream(
        columns,
        len(table),
        [partial(block, slice(i, i + step)) for i in range(0, len(table), step)],
        [name for run in runs for name in run.columns],
        {name: colors for run in runs for name, colors in run.colors.items()},
    )


def with_unplaced(layer: LayerCells) -> MemorySource:
    """A layer's cells, and in their old rows those that have no position to draw."""
    unplaced, known = layer.state.unplaced, layer.state.images
    if unplaced is None or unplaced.empty or known is None:
        return layer
    table, length = layer.table, len(layer.table) + len(unplaced)
    reserved = {name for run in layer.runs.values() for name in run.reserved}
    aside = {name: set_aside(name, unplaced) for name in reserved}
    unplaced = unplaced.rename(columns={n: a for n, a in aside.items() if a in table})
    # Points may have been deleted since, so the old rows can lie past the end.
    last = np.arange(len(table), length)
    theirs = np.minimum(unplaced.index.to_numpy(np.int64), last)
    ours = np.delete(np.arange(length), theirs)
    columns = {}
    for name, values in table.items():
        parts = [(ours, as_array(values))]
        if name in reserved:
            parts += [(theirs, blank) for blank in _no_result(values, len(theirs))]
        elif name in unplaced:
            parts.append((theirs, as_array(unplaced[name])))
        columns[name] = scatter(parts, length)
    absent = known.index.difference(layer.images.index).intersection(unplaced["image"])
    images = (
        pd.concat([layer.images, known.loc[absent]]) if len(absent) else layer.images
    )
    whole = MemorySource(pd.DataFrame(columns), images, {})
    for key, run in layer.runs.items():
        whole.runs[key] = (
            run if layer.problem(key) else whole.restamped(run, run.images)
        )
    return whole


def _no_result(values: pd.Series, length: int) -> list[np.ndarray | pd.Categorical]:
    """What a run gives the cells that it cannot place, unless that is a blank."""
    if values.dtype.kind == "i":
        return [np.full(length, -1, np.int8)]
    if UNASSIGNED in getattr(values.dtype, "categories", ()):
        return [pd.Categorical([UNASSIGNED] * length)]
    return []
