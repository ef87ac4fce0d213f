"""Counting the populations of each image, and what to divide each count by."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.abundance.areas import GATE, image_areas
from napari_cn.analysis.abundance.populations import (
    Population,
    lineages,
    populations_of,
    within_regions,
)
from napari_cn.analysis.abundance.settings import AbundanceSettings
from napari_cn.data.image import Image
from napari_cn.data.labels import ticked_by_default
from napari_cn.data.source import Source
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner

log = logging.getLogger(__name__)

ALL_CELLS, LABELED_CELLS = "all cells", "labeled cells"
MAX_ROWS = 10_000_000
MAX_FEATURES = 10_000


@dataclass(frozen=True)
class Census:
    """Cells by image, population and region. Without `within` there is one region."""

    opened: Mapping[str, Image]
    reads: tuple[str, ...]
    populations: list[str]
    regions: list[str]
    counts: NDArray[np.int64]
    """(images, populations, regions)"""
    totals: NDArray[np.int64]
    """(images, regions): the cells that fractions are out of, which `whole` names."""
    whole: str
    gates: Mapping[str, list[Population]]
    """The `lineages` of the populations, if they are gates."""
    gaps: Mapping[str, Sequence[str]]
    """For each population made by gates, the markers behind it that some cells lack."""


def take_census(
    source: Source,
    settings: AbundanceSettings,
    images: Sequence[str] | None,
    runner: Runner,
) -> Census:
    """Count every population of `settings.labels`, whose columns are resolved."""
    labels, within = settings.labels, settings.within
    tree = populations_of(source, labels)
    gates = tree if settings.gates else []
    if settings.gates and not gates:
        raise InputError(f"{labels!r} was not made by gates, so it has none to count.")
    gaps = {gate.name: gate.gaps if gates else gate.label_gaps for gate in tree}
    reads = (
        *(labels, *filter(None, [within]), *(gate.column for gate in gates)),
        *(marker for markers in gaps.values() for marker in markers),
    )
    opened = source.open(reads := tuple(dict.fromkeys(reads)), images)
    tally = source.tally(opened, labels)
    names = [gate.name for gate in gates] or list(tally.columns)
    regions = list(source.tally(opened, within).columns) if within else [""]
    _check_size(len(opened), len(names) * len(regions), settings)
    # A cell without a label is a negative one if there is one label, or if it failed a
    # gate on markers. One outside a region was meant to be left out.
    failed = bool(tree) and not within_regions(source, labels)
    of_all = bool(gates) or len(names) == 1 or failed
    cells = np.array([[image.n_cells] for image in opened.values()])
    if gates or within:
        step = partial(_count, labels, names, gates, within, regions, of_all)
        found = np.array([*runner.map(step, opened, "Counting").values()])
        counts, totals = found[:, :-1], found[:, -1]
    else:
        counts = tally.to_numpy()[:, :, None]
        totals = cells if of_all else counts.sum(axis=1)
    whole = (
        ALL_CELLS if of_all or tally.to_numpy().sum() == cells.sum() else LABELED_CELLS
    )
    return Census(
        opened, reads, names, regions, counts, totals, whole, lineages(gates), gaps
    )


def count_table(census: Census, settings: AbundanceSettings) -> pd.DataFrame:
    """A row per image, reported population and region, with its denominators."""
    parents = parents_of(census, settings.of)
    names = _reported(census, parents, settings.types)
    at = {name: i for i, name in enumerate(census.populations)}
    above = [
        census.counts[:, [at[p] for p in parents[name]]].sum(axis=1)
        if parents[name]
        else census.totals
        for name in names
    ]
    levels = {
        "image": list(census.opened),
        "population": names,
        "within": census.regions,
    }
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(
        index=False
    )
    called = {name: " + ".join(parents[name]) or census.whole for name in names}
    return table.assign(
        count=census.counts[:, [at[name] for name in names]].ravel(),
        total=np.repeat(census.totals[:, None], len(names), axis=1).ravel(),
        parent=table["population"].map(called),
        parent_count=np.stack(above, axis=1).ravel(),
    )


def with_areas(
    table: pd.DataFrame, census: Census, images: pd.DataFrame, runner: Runner
) -> pd.DataFrame:
    """`count_table` with each row's area: its nearest spatial gate's, else its image's."""
    table = table.join(image_areas(census.opened, images, runner), on="image")
    for name, lineage in census.gates.items():
        areas = {k: v for gate in lineage[::-1] for k, v in (gate.areas or {}).items()}
        # Among several projects, a gate may know an image by its own name only.
        own = {
            key: areas.get(key, areas.get(i.name)) for key, i in census.opened.items()
        }
        gated = table["image"][table["population"] == name].map(own).dropna()
        table.loc[gated.index, "area"] = gated.astype(float)
        table.loc[gated.index, "area_source"] = GATE
    return table


def _count(
    labels: str,
    names: list[str],
    gates: list[Population],
    within: str | None,
    regions: list[str],
    of_all: bool,
    image: Image,
) -> NDArray[np.int64]:
    """(populations + 1, regions) cells, where the last row is the total."""
    region = (
        image.codes(within, regions) if within else np.zeros(image.n_cells, np.int16)
    )
    region, n = region.astype(np.intp) + 1, len(regions) + 1  # 0 is no region
    everyone = np.bincount(region, minlength=n)
    if gates:
        members = (gate.members(image) for gate in gates)
        rows = [np.bincount(region[member], minlength=n) for member in members]
        return np.array([*rows, everyone])[:, 1:]
    keys = (image.codes(labels, names).astype(np.intp) + 1) * n + region
    counts = np.bincount(keys, minlength=(len(names) + 1) * n).reshape(-1, n)[1:, 1:]
    return np.vstack([counts, everyone[1:] if of_all else counts.sum(axis=0)])


def parents_of(census: Census, of: Sequence[str] | None) -> dict[str, Sequence[str]]:
    """For each population inside `of`, the populations that make up its parent."""
    _check_known(of or (), census.populations)
    if not census.gates:
        return {name: of or () for name in census.populations if not of or name in of}
    if not of:
        return {n: [p.name for p in line[1:2]] for n, line in census.gates.items()}
    if len(of) > 1:
        raise InputError(f"Gates overlap, so choose one parent, not {listing(of)}.")
    return {
        name: of
        for name, line in census.gates.items()
        if of[0] in (ancestor.name for ancestor in line[1:])
    }


def _reported(
    census: Census, parents: Mapping[str, Sequence[str]], types: Sequence[str] | None
) -> list[str]:
    if types is None:
        types = [name for name in parents if census.gates or ticked_by_default(name)]
        if len(types) < len(parents):
            log.warning(
                "Not reported: %s.", listing(n for n in parents if n not in types)
            )
    _check_known(types, census.populations)
    if not (names := [name for name in parents if name in types]):
        raise InputError(
            "Nothing is left to count. Choose some labels, and a parent that has them."
        )
    if outside := [name for name in types if name not in parents]:
        log.warning("Not part of the parent population: %s.", listing(outside))
    return names


def _check_known(names: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"No cell is labeled {listing(unknown)}. Choose from {listing(known, 40)}."
        )


def _check_size(n_images: int, n_features: int, settings: AbundanceSettings) -> None:
    columns = listing(filter(None, (settings.labels, settings.within)))
    if not n_features:
        raise InputError(f"No cell of these images has a label in {columns}.")
    if n_features > MAX_FEATURES or n_images * n_features > MAX_ROWS:
        raise InputError(
            f"{columns} make {n_features:,} populations in {n_images:,} images. At most "
            f"{MAX_FEATURES:,} are counted, and {MAX_ROWS:,} over all images. "
            "Choose a column with fewer labels."
        )
