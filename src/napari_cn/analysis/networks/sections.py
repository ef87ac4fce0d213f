"""Which section each cell lies in, and how the sections stack."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.core.arrays import Floats, members
from napari_cn.core.networks.stack import slabs, snapped
from napari_cn.data.labels import MAX_LABELS, as_categorical, natural_order
from napari_cn.errors import InputError

_MOST_PLANES = 100
_FEWEST_PER_PLANE = 50


@dataclass(eq=False)
class Section:
    """Cells of one image that lie in one section."""

    image: str
    name: str
    places: NDArray[np.intp]
    z: Floats
    """In µm; NaN if the cells have none."""
    is_slab: bool = False


def as_names(values: Any, what: str) -> pd.Categorical:
    """A column that names each cell's section or specimen."""
    if (found := len(pd.unique(values))) > MAX_LABELS:
        raise InputError(
            f"The {what} column has {found:,} different values in one image, so it "
            f"cannot name {what}s (at most {MAX_LABELS:,})."
        )
    return as_categorical(values)


def named_sections(
    image: str, places: NDArray[np.intp], z: Floats, values: Any
) -> list[Section]:
    """A section for each value. Cells with a blank are in none."""
    names = as_names(values, "section")
    groups = members(names.codes.astype(np.intp), len(names.categories))
    return [
        Section(image, name, places[rows], z[rows])
        for name, rows in zip(names.categories, groups, strict=True)
    ]


def are_planes(z: Floats) -> bool:
    """Whether cells lie in a few crowded planes rather than fill a volume."""
    n_planes = len(pd.unique(z))
    return n_planes <= min(_MOST_PLANES, max(1, len(z) // _FEWEST_PER_PLANE))


def slab_sections(
    image: str, places: NDArray[np.intp], z: Floats, thickness: float
) -> list[Section]:
    if np.ptp(z) > MAX_LABELS * thickness:
        raise InputError(
            f"z spans {np.ptp(z):,.0f} µm, over {MAX_LABELS:,} slabs of {thickness:g} µm. "
            "Check the scale of z, or make the slabs thicker."
        )
    found = named_sections(image, places, z, slabs(snapped(z), thickness) + 1)
    return [Section(image, f"slab {s.name}", s.places, s.z, True) for s in found]


def stacked(
    sections: list[Section], serial: bool
) -> tuple[list[Section], float | None]:
    """The sections from the lowest up with distinct names, and their usual spacing.

    Sections without z that are known to be `serial` get theirs from their names. Others
    form no stack, and have no spacing.
    """
    order = {name: i for i, name in enumerate(natural_order(s.name for s in sections))}
    sections = sorted(
        sections, key=lambda section: (order[section.name], section.image)
    )
    flat = [section for section in sections if np.isnan(section.z[0])]
    if flat and len(flat) < len(sections):
        raise InputError(
            f"Image {flat[0].image!r} has no z, though others of the specimen have. "
            "Give it one, or leave it out."
        )
    if flat:
        depths = _depths(order) if serial and len(order) > 1 else {}
        for section in sections:
            section.z = np.full(len(section.z), depths.get(section.name, 0.0))
    if len(order) < len(sections):
        for section in sections:
            section.name = f"{section.image}/{section.name}"
    sections.sort(key=lambda section: np.median(section.z))
    steps = np.diff([np.median(section.z) for section in sections])
    return sections, float(np.median(steps[steps > 0])) if steps.any() else None


def check_distinct_depths(sections: list[Section]) -> None:
    """Refuse images that claim the same depth: they are cores or tiles, not a stack."""
    for one, other in pairwise(sections):
        if one.image != other.image and other.z.min() <= one.z.max():
            raise InputError(
                f"Images {one.image!r} and {other.image!r} lie at the same depth, so "
                "they form no stack. Set specimen to 'image', or fit in 2D."
            )


def numbered(names: list[str]) -> list[float] | None:
    """The sections' names as numbers, if they all are."""
    numbers = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce")
    return numbers.tolist() if np.isfinite(numbers).all() else None


def _depths(order: dict[str, int]) -> dict[str, float]:
    """Any unit will do: ranges along z are fitted, or counted in spacings."""
    if (numbers := numbered(list(order))) is not None:
        return dict(zip(order, numbers, strict=True))
    return {name: float(place) for name, place in order.items()}
