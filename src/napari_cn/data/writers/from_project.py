"""The cells of a project as a stream, holding a few images' narrow columns at a time."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from napari_cn.data.labels import natural_order
from napari_cn.data.project import tables
from napari_cn.data.project.project import Project
from napari_cn.data.project.store import Store, holds
from napari_cn.data.project.transfer import run_shown
from napari_cn.data.run import Run
from napari_cn.data.writers.blocks import Block, Column, Pipeline, Stream, block_rows
from napari_cn.errors import ImagesFailed, listing
from napari_cn.threads import ahead

log = logging.getLogger(__name__)

MOST_SORTED = 30_000_000
"""The most values that are held at once to put interleaved images in input order."""

Places = Mapping[str, Mapping[str, Any]]
"""What a store's tables say of each column."""


@dataclass(frozen=True)
class _Part:
    """What is exported of one image."""

    image: str
    store: Store
    imported: Mapping[str, str]
    """The columns that it has: the name of each now, and at import."""
    runs: Sequence[Run]
    """The runs whose results it holds."""
    places: Places
    rows: range
    """From its first input row to its last."""


def project_stream(
    project: Project,
    images: Sequence[str],
    wanted: Sequence[str] | None,
    pipeline: Pipeline,
) -> Stream:
    """The `wanted` columns (None: all) of the named images, each analysis from one run."""
    runs = [run_shown(project, analysis, images) for analysis in project.runs]
    names = [*project.imported(), *(name for run in runs for name in run.columns)]
    names = [name for name in names if wanted is None or name in wanted]
    runs = [run for run in runs if not run.columns.keys().isdisjoint(names)]
    imported = {n: stored for n, stored in project.imported().items() if n in names}
    parts = [_part(image, project.store(image), imported, runs) for image in images]
    parts.sort(key=lambda part: part.rows.start)
    for run in runs:
        _point_out_gaps(project, run, parts)

    columns = {"image": Column.categorical(images)}
    for name in sorted(names, key=lambda name: name not in ("cell_id", "x", "y", "z")):
        if places := [part.places[name] for part in parts if name in part.places]:
            columns[name] = _column(places, len(places) < len(parts), name in imported)
    n_cells = sum(part.store.cells["cells"] for part in parts)
    blocks = _blocks(parts, columns, pipeline)
    interleaved = any(a.rows.stop > b.rows.start for a, b in pairwise(parts))
    if interleaved and n_cells * len(columns) <= MOST_SORTED:
        blocks = _in_input_order(blocks, parts)
    colors = {name: colors for run in runs for name, colors in run.colors.items()}
    results = [name for name in columns if name != "image" and name not in imported]
    return Stream(columns, n_cells, blocks, results, colors)


def _part(
    image: str, store: Store, imported: Mapping[str, str], runs: Sequence[Run]
) -> _Part:
    with _naming(image):
        stored, rows = store.cells["columns"], store.input_rows()
    here = {name: old for name, old in imported.items() if old in stored}
    places, held = {name: stored[old] for name, old in here.items()}, []
    for run in runs:
        stamp = store.stamp(run.analysis)
        if stamp and image in run.inputs and holds(stamp, run.columns):
            held.append(run)
            places |= {name: stamp["columns"][name] for name in run.columns}
    span = range(rows.min(), rows.max() + 1) if len(rows) else range(0)
    return _Part(image, store, here, held, places, span)


def _point_out_gaps(project: Project, run: Run, parts: Sequence[_Part]) -> None:
    what = listing(list(run.columns)[:1])
    if lacking := [part.image for part in parts if run not in part.runs]:
        log.warning(
            "%s is left blank in %s, which the run of %s did not reach: results of "
            "different runs are never pooled.",
            what,
            listing(natural_order(lacking)),
            run.when,
        )
    if stale := project.changed(run, [p.image for p in parts if run in p.runs]):
        log.warning("%s is out of date in %s. Run it again.", what, listing(stale))


def _column(places: Sequence[Mapping[str, Any]], gaps: bool, imported: bool) -> Column:
    """A type that holds the values of every image."""
    if all("categories" in place for place in places):
        lists = [place["categories"] for place in places]
        labels = [*dict.fromkeys(name for names in lists for name in names)]
        differ = imported and labels != lists[0]
        return Column.categorical(natural_order(labels) if differ else labels)
    if not all("dtype" in place or "spatial" in place for place in places):
        return Column(pa.string())
    dtypes = {place.get("dtype", "float64") for place in places}
    kinds = [Column.of(pd.api.types.pandas_dtype(dtype)) for dtype in dtypes]
    common = np.result_type(*(kind.type.to_pandas_dtype() for kind in kinds))
    return Column(pa.from_numpy_dtype(common), gaps=gaps or any(k.gaps for k in kinds))


def _blocks(
    parts: Sequence[_Part], columns: Mapping[str, Column], pipeline: Pipeline
) -> Iterator[Block]:
    step = block_rows(len(columns))
    for part, narrow in zip(
        parts, ahead(pipeline.pool, _narrow, parts, 1), strict=True
    ):
        length = part.store.cells["cells"]
        for start in range(0, length, step):
            rows = slice(start, min(length, start + step))
            yield partial(_block, part, narrow, columns, rows)


def _narrow(part: _Part) -> dict[str, Any]:
    """An image's columns, but for its measurements."""
    names = {n: old for n, old in part.imported.items() if "X" not in part.places[n]}
    with _naming(part.image):
        stored = part.store.read_cells(list(names.values()))
        found = {name: stored[old] for name, old in names.items()}
        for run in part.runs:
            found |= part.store.read_results(run.analysis, run.columns)
    return found


def _block(
    part: _Part, narrow: Mapping[str, Any], columns: Mapping[str, Column], rows: slice
) -> pa.Table:
    length = rows.stop - rows.start
    wide = {name: old for name, old in part.imported.items() if name not in narrow}
    with _naming(part.image):
        path, about = part.store.table("cells"), part.store.cells
        stored = tables.read_columns(path, about, list(wide.values()), rows)
    values = {name: stored[old] for name, old in wide.items()}
    values |= {name: column[rows] for name, column in narrow.items()}
    values["image"] = pd.Categorical.from_codes(np.zeros(length, np.int8), [part.image])
    return pa.table(
        {
            name: column.convert(values[name])
            if name in values
            else column.blank(length)
            for name, column in columns.items()
        }
    )


def _in_input_order(blocks: Iterator[Block], parts: Sequence[_Part]) -> Iterator[Block]:
    table = pa.concat_tables(block() for block in blocks).combine_chunks()
    order = np.argsort(np.concatenate([part.store.input_rows() for part in parts]))
    step = block_rows(table.num_columns)
    for start in range(0, len(order), step):
        yield partial(table.take, order[start : start + step])


@contextmanager
def _naming(image: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = (
            "Nothing was exported. Leave that image out; or run the analysis again if "
            "only its results are damaged, and else restore its store from a copy."
        )
        raise ImagesFailed({image: str(error)}, advice) from error
