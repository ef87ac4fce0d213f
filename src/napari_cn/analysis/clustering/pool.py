"""The two passes of a clustering: sample the images, then label and save each of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.markers import read_markers
from napari_cn.analysis.sampling import row_keys, shuffled
from napari_cn.core.arrays import Floats, group_sizes
from napari_cn.core.clustering.subspaces import Labels, group_sums
from napari_cn.data.image import Columns, Deferred, Image


def marker_rows(image: Image, markers: Sequence[str]) -> Floats:
    """(cells, markers), with NaN for what is missing or infinite."""
    rows = np.empty((image.n_cells, len(markers)))
    for column, values in zip(
        rows.T, read_markers(image, markers).values(), strict=True
    ):
        column[:] = values
    rows[np.isinf(rows)] = np.nan
    return rows


def drawn(
    image: Image, rows: Floats, among: NDArray[np.bool_], most: int, seed: int
) -> Floats:
    """Up to `most` of the rows `among`. Positions tell equal rows apart."""
    rows = rows[among]
    if most >= len(rows):
        return rows
    return rows[shuffled([*rows.T, *image.points()[among].T], most, seed)]


@dataclass(frozen=True, eq=False)
class Known:
    """The labels of the rows that were fitted, which need no second computation."""

    keys: NDArray[np.uint64]
    labels: Labels

    @classmethod
    def of(cls, rows: NDArray[np.floating], labels: Labels) -> Self:
        keys, firsts = np.unique(row_keys(rows.T), return_index=True)
        return cls(keys, labels[firsts])

    def label(self, rows: Floats, otherwise: Callable[[Floats], Labels]) -> Labels:
        """Look each row up, and ask `otherwise` about each new one once."""
        keys, firsts, inverse = np.unique(
            row_keys(rows.T), return_index=True, return_inverse=True
        )
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        labels, new = self.labels[places].astype(np.int32), self.keys[places] != keys
        if new.any():
            labels[new] = otherwise(rows[firsts[new]])
        return labels[inverse]


@dataclass(frozen=True, eq=False)
class Labeled:
    """One image's clusters, counted from 0."""

    kept: Deferred
    sizes: NDArray[np.int64]
    sums: Floats
    known: Floats
    """(clusters, features): how many values are in each of `sums`."""
    left_out: int
    """The cells that were meant to get a cluster and got none."""

    @classmethod
    def of(cls, image: Image, rows: Floats, labels: Labels, k: int, meant: int) -> Self:
        sizes = group_sizes(labels, k)
        kept = image.keep({"labels": labels.astype(np.int16)})
        return cls(kept, sizes, *group_sums(rows, labels, k), meant - int(sizes.sum()))

    def __str__(self) -> str:
        return f"{self.sizes.sum():,} cells in a cluster"


class Tally:
    """All images' clusters, numbered from the largest within each of their `groups`."""

    def __init__(
        self, images: Mapping[str, Labeled], groups: Labels | None = None
    ) -> None:
        self._images = images
        sizes = np.array([image.sizes for image in images.values()])
        totals = sizes.sum(axis=0)
        order = np.lexsort(
            (-totals, np.zeros(len(totals)) if groups is None else groups)
        )
        self.order = order[totals[order] > 0]
        """For each final cluster, the label that it had."""
        self._sizes = sizes[:, self.order]
        self.left_out = sum(image.left_out for image in images.values())

    def tables(self) -> dict[str, pd.DataFrame]:
        """The cells of each image in each cluster, and the clusters' mean features."""
        names = sorted(self._images)
        sums = np.sum([self._images[name].sums for name in names], axis=0)[self.order]
        known = np.sum([self._images[name].known for name in names], axis=0)[self.order]
        sizes = {
            "image": np.repeat(list(self._images), len(self.order)),
            "cluster": np.resize(np.arange(len(self.order)), self._sizes.size),
            "cells": self._sizes.ravel(),
        }
        means = pd.DataFrame(sums / np.where(known > 0, known, np.nan))
        return {"sizes": pd.DataFrame(sizes), "means": means.add_prefix("feature ")}

    def columns(self, finish: Callable[[Labels], Columns]) -> dict[str, Deferred]:
        """For `Source.save`: what `finish` makes of each image's numbers (1…, or -1)."""
        numbers = np.full(
            len(next(iter(self._images.values())).sizes) + 1, -1, np.int16
        )
        numbers[self.order] = np.arange(1, len(self.order) + 1)
        return {
            n: partial(_finished, finish, numbers, i.kept)
            for n, i in self._images.items()
        }


def _finished(
    finish: Callable[[Any], Columns], numbers: Labels, kept: Deferred
) -> Columns:
    return finish(numbers[kept()["labels"]])
