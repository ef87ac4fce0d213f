"""Samples of cells that no order of rows or images changes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.core.neighborhoods.sampling import quotas


def shares(supply: Mapping[str, int], total: int) -> dict[str, int]:
    """How many of a sample's cells each image gives: as evenly as it can."""
    names = sorted(supply)
    return dict(
        zip(names, quotas([supply[n] for n in names], total).tolist(), strict=True)
    )


def row_keys(
    columns: Iterable[NDArray[np.floating]], seed: int = 0
) -> NDArray[np.uint64]:
    """A random number for each row, which only its values and the seed decide."""
    keys: Any = np.uint64(seed)
    for column in columns:
        # One NaN and one 0 stand for all their bit patterns.
        plain = np.where(np.isnan(column), np.nan, column + np.float64(0))
        keys = pd.util.hash_array((keys + np.uint64(1)) ^ plain.view(np.uint64))
    return keys


def shuffled(
    columns: Iterable[NDArray[np.floating]], most: int, seed: int = 0
) -> NDArray[np.intp]:
    """Up to `most` rows in a random order that their values decide, not their places."""
    keys = row_keys(columns, seed)
    chosen = (
        np.argpartition(keys, most)[:most] if most < len(keys) else np.arange(len(keys))
    )
    return chosen[np.argsort(keys[chosen], kind="stable")]
