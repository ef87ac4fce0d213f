"""Label columns (cell types, CNs, gates): their names, order and codes."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.core.arrays import group_sizes

MAX_LABELS = 1000
"""A column with more distinct values than this is not a label column."""

UNASSIGNED = "Unassigned"
_NO_LABEL = {"", "-1", UNASSIGNED}
_PLACEHOLDERS = {"na", "n/a", "#n/a", "nan", "none", "null", "unclassified"}


def as_name(value: Any) -> str:
    """The text of one value, without outer spaces; whole numbers have no decimals.

    >>> [as_name(value) for value in (" CD8 T ", 3.0, None, "007")]
    ['CD8 T', '3', '', '007']
    """
    if isinstance(value, str):
        return value.strip()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def number(value: Any) -> str:
    """A number for people to read.

    >>> [number(value) for value in (12000, 1234.5, 0.000261, 2e-7, float("nan"))]
    ['12,000', '1,234', '0.000261', '2e-07', '–']
    """
    if pd.isna(value):
        return "–"
    whole = isinstance(value, Integral) or abs(value) >= 999.5
    return f"{value:,.0f}" if whole else f"{value:.3g}"


def called(column: str, label: str) -> str:
    """A number alone says little, so it takes the name of its column.

    >>> called("CN", "3"), called("CN Class", "Follicle")
    ('CN 3', 'Follicle')
    """
    return f"{column} {label}" if label.isdecimal() else label


def telling(names: Sequence[str], most: int = 20) -> list[str]:
    """Long names without the words that all of them begin or end with.

    >>> telling(["Response to anti-PD1 therapy", "Response to anti-CTLA4 therapy"])
    ['anti-PD1', 'anti-CTLA4']
    >>> telling(["Grade 1", "Grade 2"])
    ['Grade 1', 'Grade 2']
    """
    if max(map(len, names)) <= most:
        return list(names)
    words = [name.split(" ") for name in names]
    for end in (0, -1):
        while min(map(len, words)) > 1 and len({each[end] for each in words}) == 1:
            for each in words:
                del each[end]
    return [" ".join(each) for each in words]


def natural_order(names: Iterable[str]) -> list[str]:
    """Sort distinct names as people do.

    >>> natural_order(["CN 10", "b", "CN 2", "B"])
    ['B', 'b', 'CN 2', 'CN 10']
    """

    def key(name: str) -> tuple[list[Any], str]:
        parts = re.split(r"(\d{1,30})", name.casefold())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], name

    return sorted(set(names), key=key)


def as_categorical(values: Any) -> pd.Categorical:
    """Values as names in natural order. Blanks are missing; other text is kept."""
    codes, found = _factorize(values)
    used = group_sizes(codes, len(found))
    names = natural_order(n for n, k in zip(found, used, strict=True) if n and k)
    return pd.Categorical.from_codes(
        _recode(codes, found, names), names, validate=False
    )


def encode(values: Any, names: Sequence[str]) -> NDArray[np.signedinteger]:
    """The position of each value in `names`, or -1.

    >>> encode(pd.Series(["B", "A ", None, "C"]), ["A", "B"]).tolist()
    [1, 0, -1, -1]
    """
    return _recode(*_factorize(values), names)


def count_labels(values: Any) -> dict[str, int]:
    """Cells per label. A blank, -1 and "Unassigned" are no label.

    >>> count_labels(pd.Series([2, -1, 2, 1]))
    {'2': 2, '1': 1}
    """
    codes, found = _factorize(values)
    totals = group_sizes(codes, len(found))
    counts: dict[str, int] = {}
    for name, total in zip(found, totals.tolist(), strict=True):
        if total and name not in _NO_LABEL:
            counts[name] = counts.get(name, 0) + total
    return counts


def can_label(values: pd.Series) -> bool:
    """Whether a column holds few enough names or whole numbers to be labels."""
    if values.dtype == bool:
        return len(values) > 0
    head = values.iloc[: 20 * MAX_LABELS]
    if pd.api.types.is_float_dtype(head) and (head.dropna() % 1 != 0).any():
        return False
    try:
        return head.nunique() <= MAX_LABELS and 0 < values.nunique() <= MAX_LABELS
    except TypeError:  # lists or arrays in the cells
        return False


def ticked_by_default(name: str) -> bool:
    """False for placeholders such as `NA`, and for QuPath's ignored classes."""
    return name.casefold() not in _PLACEHOLDERS and not name.endswith("*")


def look_alikes(names: Iterable[str]) -> list[list[str]]:
    """Groups of names that differ only in letter case.

    >>> look_alikes(["CD8 T", "B", "cd8 t"])
    [['CD8 T', 'cd8 t']]
    """
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.casefold(), []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _factorize(values: Any) -> tuple[NDArray[np.intp], list[str]]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        labels = values.array if isinstance(values, pd.Series) else values
        codes, found = labels.codes.astype(np.intp), labels.categories
    else:
        codes, found = pd.factorize(values)
    return codes, [as_name(value) for value in found.tolist()]


def _recode(
    codes: NDArray[np.intp], found: list[str], names: Sequence[str]
) -> NDArray[np.signedinteger]:
    position = {name: i for i, name in enumerate(names)}
    dtype: type[np.signedinteger] = np.int16 if len(names) < 2**15 else np.int32
    return np.array([*(position.get(name, -1) for name in found), -1], dtype)[codes]
