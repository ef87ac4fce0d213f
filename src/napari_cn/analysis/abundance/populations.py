"""Populations: sets of cells that may overlap, each within a parent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from napari_cn.core.arrays import Mask
from napari_cn.data.image import Image
from napari_cn.data.source import Source


@dataclass(frozen=True)
class Population:
    """A run lists these, as dicts and parents first, in `details["populations"]`."""

    name: str
    column: str
    """The per-cell column that is true for its members."""
    parent: str | None = None
    """The population that it is part of; None for all cells."""
    areas: Mapping[str, float] | None = None
    """For a spatial gate, its mm² in each image. Those below it inherit them."""
    spatial: bool = False
    gaps: Sequence[str] = ()
    """The markers that decide who is a member, and that some cells lack."""
    label_gaps: Sequence[str] = ()
    """The same for who has it as a phenotype, which other gates have a say in."""

    def members(self, image: Image) -> Mask:
        return pd.Series(image.column(self.column)).to_numpy(bool, na_value=False)


def populations_of(source: Source, column: str) -> list[Population]:
    """The overlapping populations behind a label column, if it was made by gates."""
    run = source.owner(column)
    listed = run.details.get("populations", ()) if run else ()
    return [Population(**population) for population in listed]


def within_regions(source: Source, column: str) -> bool:
    """Whether the cells without a label are those that region gates have cut out."""
    run = source.owner(column)
    labels = run.colors.get(column, ()) if run else ()
    tops = [
        each.spatial
        for each in populations_of(source, column)
        if each.parent is None and each.name in labels
    ]
    return bool(tops) and all(tops)


def lineages(populations: Sequence[Population]) -> dict[str, list[Population]]:
    """For each population, itself and then its ancestors."""
    found: dict[str, list[Population]] = {}
    for population in populations:
        above = [] if population.parent is None else found[population.parent]
        found[population.name] = [population, *above]
    return found
