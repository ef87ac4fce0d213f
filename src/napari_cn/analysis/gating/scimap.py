"""Reading scimap's two tables: manual gates, and the phenotype workflow."""

import numpy as np
import pandas as pd

from napari_cn.analysis.gating.gates import Gates
from napari_cn.core.gating.rules import Signs
from napari_cn.core.gating.tree import Gate
from napari_cn.data.files import PathLike
from napari_cn.data.readers.sheet import as_numbers, read_sheet
from napari_cn.data.roles import simplified
from napari_cn.errors import InputError, listing

_WORDS = {
    "pos": "positive",
    "allpos": "positive",
    "neg": "negative",
    "allneg": "negative",
    "anypos": "any_positive",
    "anyneg": "any_negative",
}
_LARGEST_LOG = 50


def read_scimap_gates(
    gates: PathLike | None = None,
    phenotypes: PathLike | None = None,
    log1p: bool = True,
) -> Gates:
    """A tree from either or both of scimap's tables.

    Parameters
    ----------
    gates
        A row per marker, and a column `gates` or one for each image. With several
        images each has its own thresholds, and any other image gets their median.
    phenotypes
        The workflow: parent, phenotype, and `pos`, `neg`, `anypos`… under the markers.
        Without it, each marker gets a flag of its own.
    log1p
        Whether the gates are log(1 + intensity), as scimap's are by default, while the
        cells have raw intensities.
    """
    if gates is None and phenotypes is None:
        raise InputError("Give scimap's table of gates, of phenotypes, or both.")
    table = pd.DataFrame() if gates is None else _thresholds(gates, log1p)
    shared = table.median(axis="columns").dropna().to_dict()
    several = len(table.columns) > 1
    overrides = {image: table[image].dropna().to_dict() for image in table if several}
    if phenotypes is None:
        flags = [Gate(f"{marker}+", Signs((marker,)), flag=True) for marker in shared]
        return Gates(flags, shared, overrides)
    return Gates(_workflow(phenotypes), shared, overrides)


def is_workflow(path: PathLike) -> bool:
    """Whether a table is scimap's phenotypes, rather than its gates."""
    return any(str(word).lower() in _WORDS for word in read_sheet(path).to_numpy().flat)


def _thresholds(path: PathLike, log1p: bool) -> pd.DataFrame:
    """Thresholds in the cells' own units, by marker (rows) and image (columns)."""
    sheet = read_sheet(path, expect=("markers?",))
    named = [c for c in sheet if simplified(c) in ("marker", "markers")]
    marker = (named or list(sheet))[0]
    # Columns before the markers are pandas' row numbers, unless none come after.
    after = list(sheet)[list(sheet).index(marker) + 1 :]
    values = sheet[after or sheet.columns.drop(marker)].apply(as_numbers)
    if values.isna().all(axis=None):
        raise InputError(
            f"{str(path)!r} has no gates. It needs a column of markers, and then a "
            "column of numbers."
        )
    if len(blank := sheet.index[sheet[marker] == ""]):
        raise InputError(f"Row {blank[0]} of {str(path)!r} names no marker.")
    if len(twice := sheet[marker][sheet[marker].duplicated()]):
        raise InputError(f"{str(path)!r} lists {listing(twice)} twice. Keep one row.")
    if log1p and (largest := values.max(axis=None)) > _LARGEST_LOG:
        raise InputError(
            f"A gate of {largest:g} cannot be a logarithm. If the gates are in the "
            "cells' own units, say so (log1p=False, or --no-log1p)."
        )
    values = values.set_axis(sheet[marker].tolist())
    return np.expm1(values) if log1p else values


def _workflow(path: PathLike) -> list[Gate]:
    sheet = read_sheet(path)
    if sheet.shape[1] < 3 or sheet.empty:
        raise InputError(
            f"{str(path)!r} is not a phenotype workflow, which has a column of parents, "
            "one of phenotypes, and one for each marker."
        )
    gates = []
    for number, row in sheet.iterrows():
        parent, name = row.iloc[:2]
        parent = None if parent.lower() == "all" else parent
        try:
            gates.append(Gate(name, _signs(row.iloc[2:]), parent))
        except InputError as error:
            raise InputError(f"{str(path)!r}, row {number}: {error}") from error
    return gates


def _signs(words: pd.Series) -> Signs:
    groups: dict[str, tuple[str, ...]] = dict.fromkeys(_WORDS.values(), ())
    for marker, word in words[words != ""].items():
        if word.lower() not in _WORDS:
            raise InputError(f"{word!r} under {marker!r} is none of {listing(_WORDS)}.")
        groups[_WORDS[word.lower()]] += (str(marker),)
    return Signs(**groups)
