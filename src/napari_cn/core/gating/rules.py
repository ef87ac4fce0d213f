"""The rules that a gate can have on markers. A missing value passes none of them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Mask
from napari_cn.core.gating.thresholds import compressed
from napari_cn.errors import InputError
from napari_cn.settings import listed, settle

Values = Mapping[str, NDArray[np.floating]]
Vertices = tuple[tuple[float, float], ...]

MAX_VERTICES = 200


def finite(what: str, value: Any) -> float:
    """`value` as a float, refusing anything but a finite number."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not math.isfinite(value)
    ):
        raise InputError(f"{what} must be a finite number, not {value!r}.")
    return float(value)


def as_vertices(points: Any) -> Vertices:
    """The corners of a polygon, from any sequence of (x, y)."""
    try:
        array = np.asarray(points, np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape[1:] != (2,) or len(array) < 3 or not np.isfinite(array).all():
        raise InputError("A polygon needs three or more corners, each a finite (x, y).")
    return tuple(map(tuple, array.tolist()))


@dataclass(frozen=True)
class Signs:
    """Markers above their threshold (positive) or not above it (negative).

    A cell must pass all of `positive` and `negative`, and one of each `any_` list.
    """

    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    any_positive: tuple[str, ...] = ()
    any_negative: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        settle(
            self,
            **{name: listed(given, str) or () for name, given in vars(self).items()},
        )
        if not self.markers:
            raise InputError("A threshold rule needs a marker, as in 'CD45+'.")
        if both := sorted({*self.positive} & {*self.negative}):
            raise InputError(f"No cell is both positive and negative for {both[0]!r}.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read markers that each end in their sign.

        >>> Signs.parse("CD8- HLA-DR - MHC II+").positive
        ('HLA-DR - MHC II',)
        """
        terms = re.split(r"(?<=\S[-+−]),?\s+", text.strip())
        if any(len(term) < 2 or term[-1] not in "+-−" for term in terms):
            raise InputError(
                f"In the rule {text!r}, each marker must end in + or -, "
                "as in 'CD8- FOXP3+'."
            )
        return cls(
            tuple(term[:-1].strip() for term in terms if term[-1] == "+"),
            tuple(term[:-1].strip() for term in terms if term[-1] != "+"),
        )

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(m for group in vars(self).values() for m in group))

    def renamed(self, names: Mapping[str, str]) -> Self:
        groups = (getattr(self, field.name) for field in fields(self))
        return type(self)(*(tuple(names.get(m, m) for m in group) for group in groups))

    def holds(self, values: Values, thresholds: Mapping[str, float]) -> Mask:
        def above(markers: tuple[str, ...]) -> list[Mask]:
            return [values[marker] > thresholds[marker] for marker in markers]

        def below(markers: tuple[str, ...]) -> list[Mask]:
            return [values[marker] <= thresholds[marker] for marker in markers]

        either = (above(self.any_positive), below(self.any_negative))
        needed = [np.logical_or.reduce(masks) for masks in either if masks]
        return np.logical_and.reduce(
            above(self.positive) + below(self.negative) + needed
        )

    def __str__(self) -> str:
        terms = [f"{m}−" for m in self.negative] + [f"{m}+" for m in self.positive]
        for markers, sign in ((self.any_positive, "+"), (self.any_negative, "−")):
            if markers:
                terms.append(f"({' or '.join(m + sign for m in markers)})")
        return " ".join(terms)


@dataclass(frozen=True)
class Rectangle:
    """For each marker, values above `low` and up to `high`. None leaves a side open.

    >>> print(Rectangle({"CD4": (2, None), "CD8": (0, 1.5)}))
    2 < CD4, 0 < CD8 ≤ 1.5
    """

    ranges: Mapping[str, tuple[float | None, float | None]]

    def __post_init__(self) -> None:
        if not isinstance(self.ranges, Mapping) or len(self.ranges) not in (1, 2):
            raise InputError(
                "A rectangle takes one or two markers, as in {'CD4': (low, high)}."
            )
        ranges = {str(m): _range(m, sides) for m, sides in self.ranges.items()}
        settle(self, ranges=ranges)

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple(self.ranges)

    def renamed(self, names: Mapping[str, str]) -> Self:
        return type(self)({names.get(m, m): r for m, r in self.ranges.items()})

    def holds(self, values: Values) -> Mask:
        return np.logical_and.reduce(
            [
                (values[marker] > (-np.inf if low is None else low))
                & (values[marker] <= (np.inf if high is None else high))
                for marker, (low, high) in self.ranges.items()
            ]
        )

    def __str__(self) -> str:
        return ", ".join(
            ("" if low is None else f"{low:.4g} < ")
            + marker
            + ("" if high is None else f" ≤ {high:.4g}")
            for marker, (low, high) in self.ranges.items()
        )


@dataclass(frozen=True)
class Polygon:
    """Cells inside a polygon on the plot of marker `y` against marker `x`.

    Corners are in the markers' own units. Edges are straight on the axes that they
    were drawn on: arcsinh(value / cofactor), or linear where the cofactor is None.
    """

    x: str
    y: str
    vertices: Vertices
    cofactors: tuple[float | None, float | None] = (None, None)

    def __post_init__(self) -> None:
        settle(self, vertices=as_vertices(self.vertices))
        if len(self.vertices) > MAX_VERTICES:
            raise InputError(f"A polygon gate has at most {MAX_VERTICES} corners.")
        cofactors = tuple(c and finite("A cofactor", c) for c in self.cofactors)
        if len(cofactors) != 2 or any(c is not None and c <= 0 for c in cofactors):
            raise InputError("A polygon takes two cofactors, each above zero or None.")
        settle(self, cofactors=cofactors)

    @property
    def markers(self) -> tuple[str, ...]:
        return self.x, self.y

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, x=names.get(self.x, self.x), y=names.get(self.y, self.y))

    def holds(self, values: Values) -> Mask:
        corners = np.array(self.vertices).T
        (left, bottom), (right, top) = corners.min(axis=1), corners.max(axis=1)
        x, y = values[self.x], values[self.y]
        near = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
        rows = np.flatnonzero(near)
        points = map(compressed, (x[rows], y[rows]), self.cofactors)
        outline = np.column_stack([*map(compressed, corners, self.cofactors)])
        near[rows] = enclosed(outline, *points)
        return near

    def __str__(self) -> str:
        return f"polygon on {self.x} × {self.y}"


@dataclass(frozen=True)
class Rest:
    """The parent's cells that are in none of this gate's siblings, flags aside."""

    @property
    def markers(self) -> tuple[str, ...]:
        return ()

    def renamed(self, names: Mapping[str, str]) -> Self:
        return self

    def __str__(self) -> str:
        return "the rest"


def _range(marker: str, sides: Any) -> tuple[float | None, float | None]:
    if np.shape(sides) != (2,):
        raise InputError(f"The range of {marker!r} must be (low, high), not {sides!r}.")
    low, high = (
        None if side in (None, open_) else finite(f"A limit of {marker!r}", side)
        for side, open_ in zip(sides, (-math.inf, math.inf), strict=True)
    )
    if low is not None and high is not None and low >= high:
        raise InputError(
            f"The range of {marker!r} is empty: give the lower limit first."
        )
    return low, high


def enclosed(outline: NDArray[np.float64], *point: NDArray[np.float64]) -> Mask:
    """Whether a ray to the right of each (x, y) crosses an odd number of edges."""
    x, y = point
    inside = np.zeros(len(x), bool)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        if y0 != y1:
            level = (y >= y0) != (y >= y1)
            inside ^= level & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
    return inside
