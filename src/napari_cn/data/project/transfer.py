"""Copying images and their results into memory, and a run on such a copy back."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from napari_cn.data.assembling import as_array, scatter
from napari_cn.data.cells import Cells
from napari_cn.data.labels import as_categorical, natural_order
from napari_cn.data.memory import MemorySource
from napari_cn.data.project.store import Store, holds
from napari_cn.data.run import Run
from napari_cn.data.source import FIXED_COLUMNS
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner

if TYPE_CHECKING:
    from napari_cn.data.project.project import Project

log = logging.getLogger(__name__)


def save_run(
    project: "Project", cells: MemorySource, analysis: str, runner: Runner
) -> None:
    """Store a run on a copy, provided that the copy still is what the project holds."""
    if problem := cells.problem(analysis):
        raise InputError(problem)
    run = cells.runs[analysis]
    stored = project.read(run.images, run.reads).restamped(run, run.images)
    if changed := [n for n in run.inputs if stored.inputs[n] != run.inputs[n]]:
        raise InputError(
            f"The cells, labels or pixel size of {listing(changed)} differ from the "
            "project's, so this result does not belong there. Export the layer, or "
            "open the image afresh and run again."
        )
    store_run(project, cells, run, runner)


def store_run(
    project: "Project", cells: MemorySource, run: Run, runner: Runner
) -> None:
    rows = cells.rows()
    arrays = {column: as_array(cells.table[column]) for column in run.columns}
    columns: dict[str, Any] = {
        name: partial(dict, {column: a[rows[name]] for column, a in arrays.items()})
        for name in run.inputs
    }
    project.save(project.restamped(run, run.images), arrays and columns, runner)


def read(project: "Project", names: list[str], columns: Sequence[str] | None) -> Cells:
    """The named images with `columns` (None: all), each analysis from a single run."""
    runs = [run_shown(project, analysis, names) for analysis in project.runs]
    runs = [run for run in runs if not run.inputs.keys().isdisjoint(names)]
    if columns is not None:
        runs = [run for run in runs if not run.columns.keys().isdisjoint(columns)]
        columns = [*columns, *(name for run in runs for name in run.reads)]
    imported = {
        name: stored
        for name, stored in project.imported().items()
        if columns is None or name in (*FIXED_COLUMNS, *columns)
    }
    stores = {name: (name, project.store(name)) for name in names}
    parts = Runner().map(partial(_read, imported, runs), stores, "Reading").values()

    place = np.argsort(np.argsort(np.concatenate([rows for rows, _ in parts])))
    places = np.split(place, np.cumsum([len(rows) for rows, _ in parts])[:-1])
    table = {}
    for column in ["image", *imported, *(c for run in runs for c in run.columns)]:
        pairs = zip(places, parts, strict=True)
        found = [(at, part[column]) for at, (_, part) in pairs if column in part]
        if found:
            table[column] = scatter(found, len(place))
    if "cell_type" in table:
        table["cell_type"] = as_categorical(table["cell_type"])
    table["image"] = table["image"].reorder_categories(natural_order(names))

    cells = Cells.of(pd.DataFrame(table, copy=False), project.images.loc[names])
    cells.files = project.files
    for run in runs:
        if set(run.columns) <= set(table):
            cells.runs[run.analysis] = _adopted(project, cells, run)
    return cells


def _read(
    imported: Mapping[str, str], runs: Sequence[Run], item: tuple[str, Store]
) -> tuple[np.ndarray, dict[str, Any]]:
    image, store = item
    here = {
        n: stored for n, stored in imported.items() if stored in store.cells["columns"]
    }
    values = store.read_cells(list(here.values()))
    rows = store.input_rows()
    part = {name: values[stored] for name, stored in here.items()}
    part["image"] = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), [image])
    for run in runs:
        stamp = store.stamp(run.analysis)
        held = {c: v for c, v in run.columns.items() if holds(stamp, {c: v})}
        if held and image in run.inputs:
            part |= store.read_results(run.analysis, held)
    return rows, part


def run_shown(project: "Project", analysis: str, names: Sequence[str]) -> Run:
    """The one run that all the images hold, or else the current run."""
    if not project.runs[analysis].columns:  # what the images hold is then superseded
        return project.runs[analysis]
    stamps = [project.store(name).stamp(analysis) for name in names]
    held = {stamp and stamp["run"] for stamp in stamps}
    only = held.pop() if len(held) == 1 else None
    return (only and project.history.get(only)) or project.runs[analysis]


def _adopted(project: "Project", cells: Cells, run: Run) -> Run:
    """`run` as one of `cells`, out of date there if it is out of date or partial here."""
    names = [name for name in run.inputs if name in cells.images.index]
    doubtful = {*project.changed(run, names)}
    if run.columns:
        stamps = {name: project.store(name).stamp(run.analysis) for name in names}
        doubtful |= {name for name in names if not holds(stamps[name], run.columns)}
        if doubtful:
            log.warning(
                "%s is missing or out of date in %s.",
                listing(list(run.columns)[:1]),
                listing(natural_order(doubtful)),
            )
    if doubtful or not set(run.reads) <= set(cells.columns):
        return replace(run, inputs=dict.fromkeys(names, "out of date"))
    return cells.restamped(run, names)
