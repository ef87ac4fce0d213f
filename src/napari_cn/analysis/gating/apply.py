"""Gating a source."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from napari_cn.analysis.abundance.populations import Population
from napari_cn.analysis.gating.gates import Gates, load_gates
from napari_cn.analysis.gating.immune import immune_panel
from napari_cn.analysis.gating.result import (
    GateSettings,
    Gating,
    gate_colors,
    gate_column,
)
from napari_cn.analysis.gating.sorting import (
    SAMPLE,
    Measured,
    check_regions,
    tree_names,
    with_suggestions,
)
from napari_cn.analysis.markers import check_markers
from napari_cn.analysis.neighborhoods.windows import UNCHANGED
from napari_cn.analysis.result import record
from napari_cn.analysis.sampling import shares
from napari_cn.core.arrays import group_sizes
from napari_cn.core.gating.regions import Region
from napari_cn.core.gating.tree import Gate
from napari_cn.data.image import Columns, Deferred, Image
from napari_cn.data.labels import UNASSIGNED
from napari_cn.data.layer import LayerCells
from napari_cn.data.run import Run
from napari_cn.data.source import Source
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError, counted, listing
from napari_cn.runner import Runner, Workers

log = logging.getLogger(__name__)

_RENAME = (
    "Rename it in the tree (gates.renamed, --rename), or go without it "
    "(gates.without_markers, --without)."
)


def gate(
    source: Any,
    gates: Any,
    name: str = GateSettings.name,
    *,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> Gating:
    """Sort cells through a tree of gates.

    The column `name` gets each cell's phenotype: its deepest gate that is no flag, or
    "Unassigned". Each gate's members are in a Boolean column, `name: gate`.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    gates
        `Gates`, a list of `Gate`, the path of a saved tree, or "immune" for
        `immune_panel()`. Thresholds that it lacks are suggested by Otsu's method.
    name
        The new column. An imported column of that name stays, as `name (imported)`.
    images
        The names of the images to use; by default all.
    workers
        How many images to work on at once, or a dask.distributed client.
    """
    settings, given = GateSettings(name=name), as_gates(gates)
    source, runner = as_source(source), Runner.of(workers)
    with source.writing():
        check_markers(source, given.markers, _RENAME)
        columns = [settings.name, *(gate_column(settings.name, g) for g in given.names)]
        Gating.claim(source, settings.name, columns, given.markers)
        opened = source.open(given.markers, images)
        check_regions(given, opened)
        _mention_strays(source, given)
        _mention_idle_thresholds(source, given)
        gates = _completed(given, opened, runner)
        items = {k: (n, opened[k]) for k, n in tree_names(gates, opened).items()}
        done = runner.map(partial(_sort, gates), items, "Gating", _size, UNCHANGED)
        run = _record(settings, columns, given, gates, opened, done)
        final = partial(_columns, gates, columns)
        source.save(run, {k: partial(final, d.kept) for k, d in done.items()}, runner)
    result = Gating(source, run)
    _mention_gaps(done)
    for note in result.notes:
        log.warning("%s", note)
    return result


def as_gates(gates: Any) -> Gates:
    """The tree that the `gates` argument of `gate` stands for."""
    if isinstance(gates, str | os.PathLike):
        gates = immune_panel() if gates == "immune" else load_gates(gates)
    elif isinstance(gates, Mapping):
        gates = Gates.from_json(
            {k: gates[k] for k in gates if k not in ("format", "version")}
        )
    elif isinstance(gates, Gate | list | tuple):
        gates = Gates([gates] if isinstance(gates, Gate) else gates)
    if not isinstance(gates, Gates):
        raise InputError(
            "The gates must be cn.Gates, a list of cn.Gate, a saved tree or 'immune', "
            f"not a {type(gates).__name__}."
        )
    if not len(gates):
        raise InputError("The tree has no gates. Add one, or load the immune panel.")
    return gates


def sample_images(
    gates: Gates, opened: Mapping[str, Image], runner: Runner
) -> list[Measured]:
    """The cells from which thresholds are suggested."""
    most = shares({key: image.n_cells for key, image in opened.items()}, SAMPLE)
    items = {k: (n, opened[k], most[k]) for k, n in tree_names(gates, opened).items()}
    step = partial(_sample, gates.markers)
    return [*runner.map(step, items, "Sampling", advice=UNCHANGED).values()]


def _sample(markers: Sequence[str], item: tuple[str, Image, int]) -> Measured:
    name, image, most = item
    return Measured.of(name, image, markers).sample(most)


def _completed(gates: Gates, opened: Mapping[str, Image], runner: Runner) -> Gates:
    if missing := [m for m in gates.thresholded if m not in gates.thresholds]:
        gates = with_suggestions(gates, sample_images(gates, opened, runner))
        found = ", ".join(f"{m} {gates.thresholds[m]:.4g}" for m in missing)
        log.warning("Suggested thresholds, to be checked on the histograms: %s.", found)
    return gates


@dataclass(frozen=True, eq=False)
class _Sorted:
    """One image after gating."""

    kept: Deferred
    counts: pd.DataFrame
    """A row per gate."""
    gaps: dict[str, int]
    """For the markers that some cells have no value for, how many."""


def _sort(gates: Gates, item: tuple[str, Image]) -> _Sorted:
    name, image = item
    sorter = Measured.of(name, image, gates.markers).sorter(gates)
    codes, overlaps = sorter.phenotypes()
    members = [sorter.members(gate.name) for gate in gates]
    counts = {
        "cells": [np.count_nonzero(mask) for mask in members],
        "parent_cells": [np.count_nonzero(sorter.members(g.parent)) for g in gates],
        "as_phenotype": group_sizes(codes, len(gates)),
        "overlap": overlaps,
        "area": np.array(sorter.areas()) / 1e6 if image.ndim == 2 else np.nan,
    }
    return _Sorted(
        image.keep({"codes": codes, "members": np.packbits(members, axis=1)}),
        pd.DataFrame(counts),
        {m: n for m, v in sorter.values.items() if (n := int(np.isnan(v).sum()))},
    )


def _size(image: _Sorted) -> str:
    return f"{counted(image.counts['as_phenotype'].sum(), 'cell')} with a phenotype"


def _columns(gates: Gates, names: Sequence[str], kept: Deferred) -> Columns:
    """An image's phenotypes and memberships, under their column names."""
    arrays = kept()
    codes = arrays["codes"]
    members = np.unpackbits(arrays["members"], axis=1, count=len(codes)).view(bool)
    labels = pd.Index([*gate_colors(gates), UNASSIGNED])
    positions = labels.get_indexer([*gates.names, UNASSIGNED]).astype(np.int16)
    phenotypes = pd.Categorical.from_codes(positions[codes], labels)
    return dict(zip(names, [phenotypes, *members], strict=True))


def _record(
    settings: GateSettings,
    columns: Sequence[str],
    given: Gates,
    gates: Gates,
    opened: Mapping[str, Image],
    done: Mapping[str, _Sorted],
) -> Run:
    counts = _counts(gates, done)
    areas = counts.dropna().set_index("image").groupby("population")["area"]
    known = {name: each.to_dict() for name, each in areas}
    gaps = {marker for image in done.values() for marker in image.gaps}
    populations = [
        Population(
            gate.name,
            column,
            gate.parent,
            known.get(gate.name),
            isinstance(gate.rule, Region),
            sorted(gaps & gates.deciding(gate.name)),
            sorted(gaps & gates.deciding(gate.name, phenotype=True)),
        )
        for gate, column in zip(gates, columns[1:], strict=True)
    ]
    return record(
        Gating.key(settings.name),
        settings,
        opened,
        gates.markers,
        calibrated=bool(gates.regions),
        writes=columns,
        colors={settings.name: gate_colors(gates)},
        details={
            "gates": gates.as_json(),
            "suggested": [m for m in gates.thresholds if m not in given.thresholds],
            "cells": sum(image.n_cells for image in opened.values()),
            "populations": [*map(asdict, populations)],
        },
        tables={"counts": counts},
    )


def _counts(gates: Gates, done: Mapping[str, _Sorted]) -> pd.DataFrame:
    """A row per image and gate."""
    about = {
        "image": [image for image in done for _ in gates],
        "population": gates.names * len(done),
        "parent": [gate.parent or "" for gate in gates] * len(done),
    }
    counts = pd.concat([image.counts for image in done.values()], ignore_index=True)
    return pd.concat([pd.DataFrame(about), counts], axis="columns")


def _mention_strays(source: Source, gates: Gates) -> None:
    """Overrides that can apply to nothing are likely misspelled."""
    if isinstance(source, LayerCells) and source.state.project:
        return
    known = {n for name in source.images.index for n in (name, name.partition("/")[2])}
    if strays := [image for image in gates.adjusted_images if image not in known]:
        log.warning("The gates are adjusted for unknown images: %s.", listing(strays))


def _mention_idle_thresholds(source: Source, gates: Gates) -> None:
    """A threshold for no column is likely meant for one that gets another instead."""
    given = {m for each in (gates.thresholds, *gates.overrides.values()) for m in each}
    if idle := sorted(given - set(source.columns)):
        log.warning(
            "The thresholds of %s are not used: the cells have no such marker.",
            listing(idle),
        )


def _mention_gaps(done: Mapping[str, _Sorted]) -> None:
    for marker in dict.fromkeys(m for image in done.values() for m in image.gaps):
        gaps = {
            key: image.gaps[marker]
            for key, image in done.items()
            if marker in image.gaps
        }
        log.warning(
            "%r has no values in %s of %s. They are neither positive nor negative, and "
            "are left out of the abundances that depend on it.",
            marker,
            counted(sum(gaps.values()), "cell"),
            listing(gaps),
        )
