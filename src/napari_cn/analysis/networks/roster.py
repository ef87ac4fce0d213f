"""Which cells of each zone the networks are fitted on."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.networks.settings import USUAL_BUDGETS, NetworkSettings
from napari_cn.core.networks.roster import proportional
from napari_cn.data.labels import as_name
from napari_cn.data.writers.csv import unguarded
from napari_cn.errors import InputError, counted, listing

KEYS = ["specimen", "zone", "image", "row"]
"""What identifies a roster."""


def zone_quotas(sizes: dict[str, int], settings: NetworkSettings) -> Sequence[int]:
    """How many cells each zone supplies."""
    budget = settings.budget or USUAL_BUDGETS[settings.budget_kind]
    if settings.budget_kind == "total":
        return proportional(list(sizes.values()), budget).tolist()
    smallest = min(sizes, key=sizes.__getitem__)
    if settings.budget and sizes[smallest] < budget:
        raise InputError(
            f"Zone {smallest!r} has {counted(sizes[smallest], 'cell')}, fewer than the "
            f"budget of {budget:,}. Lower the budget, leave it blank, or make it a total."
        )
    return [min(size, budget) for size in sizes.values()]


def as_roster(given: Any) -> pd.DataFrame:
    """The `KEYS` of a roster table, or of the CSV file that it was saved to."""
    if isinstance(given, str | os.PathLike):
        given = _read(given)
    if not isinstance(given, pd.DataFrame) or not set(KEYS) <= set(given):
        raise InputError(
            f"A roster has the columns {listing(KEYS)}. Save one from an earlier run, "
            "and use the file as it is."
        )
    rows = pd.to_numeric(given["row"], errors="coerce")
    if rows.isna().any() or (rows % 1).any() or rows.duplicated().any():
        raise InputError("A roster's rows must be whole numbers, each listed once.")
    names = {key: given[key].map(as_name).astype(object) for key in KEYS[:-1]}
    return pd.DataFrame({**names, "row": rows.astype(np.int64)})


def find_roster(
    saved: pd.DataFrame, specimen: str, cells: pd.DataFrame
) -> NDArray[np.intp]:
    """The positions of a specimen's roster among `cells`, which have the same columns."""
    wanted = saved[saved["specimen"] == specimen]
    if wanted.empty:
        raise InputError(
            f"The roster is of {listing(saved['specimen'].unique())}, not {specimen!r}."
        )
    found = pd.Index(cells["row"]).get_indexer(wanted["row"])
    ours, theirs = (
        table[["zone", "image"]].to_numpy(object)
        for table in (cells.iloc[found], wanted)
    )
    if wrong := int(((found < 0) | (ours != theirs).any(axis=1)).sum()):
        raise InputError(
            f"The roster does not fit: {counted(wrong, 'row')} of it are missing, or lie "
            "in another image or zone. Use the cells and zones that it was drawn from."
        )
    return np.sort(found)


def _read(path: Any) -> pd.DataFrame:
    from napari_cn.data.readers.sheet import read_sheet

    return read_sheet(path, KEYS).rename(columns=str.lower).map(unguarded)
