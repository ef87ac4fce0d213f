"""Names for numbered groups of cells, and the classes that shared names make."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.core.colors import distinct_colors
from napari_cn.data.labels import UNASSIGNED, as_name
from napari_cn.errors import InputError


def renamed(
    names: Sequence[str], changes: Mapping[Any, Any], what: str
) -> tuple[str, ...]:
    """`names` (of groups 1, 2, …) with `changes` by number. A blank is no name.

    >>> renamed(["", "Old", "Kept"], {1: " Tumor", "CN 2": ""}, "CN")
    ('Tumor', '', 'Kept')
    """
    if not hasattr(changes, "items"):
        raise InputError('Give the names by number, such as {1: "Tumor", 2: "Stroma"}.')
    new = list(names)
    for key, name in changes.items():
        number = as_name(key).removeprefix(what).strip()
        if not number.isdecimal() or not 1 <= int(number) <= len(new):
            raise InputError(
                f"There is no {what} {key!r}: they run from 1 to {len(new)}."
            )
        if as_name(name) in (UNASSIGNED, "-1"):
            raise InputError(
                f"{name!r} is kept for cells without a {what}. Choose another."
            )
        new[int(number) - 1] = as_name(name)
    return tuple(new)


def class_names(names: Sequence[str], what: str) -> list[str]:
    """The class of each group: its name, or else its number."""
    return [name or f"{what} {i}" for i, name in enumerate(names, 1)]


def classes_of(
    numbers: NDArray[np.integer], classes: Sequence[str]
) -> tuple[pd.Categorical, NDArray[np.int16]]:
    """Each cell's class and its code (1…m in order of first use, or -1).

    >>> names, codes = classes_of(np.array([3, -1, 2]), ["Tumor", "Stroma", "Tumor"])
    >>> list(names), codes.tolist()
    (['Tumor', 'Unassigned', 'Stroma'], [1, -1, 2])
    """
    distinct = list(dict.fromkeys(classes))
    codes = np.array(
        [-1, *(distinct.index(name) + 1 for name in classes), -1], np.int16
    )
    positions = np.where(codes > 0, codes - 1, len(distinct)).astype(np.int16)
    labels = pd.Categorical.from_codes(positions[numbers], [*distinct, UNASSIGNED])
    return labels, codes[numbers]


def class_colors(classes: Sequence[str], colors: Sequence[str]) -> dict[str, str]:
    """A class has the color of its first cluster, unless an earlier class took that."""
    spare = (color for color in distinct_colors(len(colors)) if color not in colors)
    chosen: dict[str, str] = {}
    for name, color in zip(classes, colors, strict=True):
        if name not in chosen:
            chosen[name] = next(spare) if color in chosen.values() else color
    return chosen
