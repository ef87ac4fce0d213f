"""The axes of the gate plot, and the picture of the cells between them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_cn.core.arrays import Floats
from napari_cn.core.gating.thresholds import compressed, expanded
from napari_cn.viewer.colors import RAMP_STEPS, label_colors, ramp

_BINS = 100


@dataclass(frozen=True)
class Axis:
    """A marker's values as places from 0 to 1, on an arcsinh or a linear scale."""

    marker: str
    cofactor: float | None
    low: float
    high: float

    @classmethod
    def around(cls, marker: str, cofactor: float | None, *values: ArrayLike) -> Self:
        """An axis with room for all finite `values`."""
        every = np.concatenate([np.ravel(each) for each in values], dtype=float)
        known = every[np.isfinite(every)]
        low, high = compressed(
            [known.min(), known.max()] if len(known) else [0, 0], cofactor
        )
        room = 0.04 * (high - low) or 0.5
        return cls(marker, cofactor, low - room, high + room)

    def place(self, values: ArrayLike) -> Floats:
        return (compressed(values, self.cofactor) - self.low) / (self.high - self.low)

    def value(self, place: float) -> float:
        """The value at a place, with no more digits than a pointer can give."""
        here, beside = self._values([place, place + 1e-3])
        return round(float(here), 1 - int(np.floor(np.log10(beside - here))))

    def ticks(self, gap: float) -> list[float]:
        """Round values whose places are at least `gap` apart, the roundest first."""
        low, high = self._values([0, 1])
        from matplotlib.ticker import MaxNLocator

        even = [*map(float, MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))]
        powers = []
        if self.cofactor is not None:
            decades = range(
                int(np.log10(self.cofactor) - 1), int(np.log10(max(-low, high))) + 1
            )
            powers = [
                s * k * 10.0**d for k in (1, 3) for d in decades[::-1] for s in (1, -1)
            ]
        chosen: list[float] = []
        for value in [0.0, *powers, *even]:
            apart = np.abs(self.place(chosen) - self.place(value)) >= gap
            if low <= value <= high and apart.all():
                chosen.append(value)
        return chosen

    def bins(self, values: ArrayLike) -> Floats:
        """The bin of each value; NaN for one that is missing or off the axis."""
        bins = np.floor(self.place(values) * _BINS)
        return np.where((bins >= 0) & (bins < _BINS), bins, np.nan)

    def _values(self, places: ArrayLike) -> Floats:
        return expanded(
            self.low + np.multiply(places, self.high - self.low), self.cofactor
        )


def histogram(axis: Axis, values: ArrayLike) -> Floats:
    """Bar heights from 0 to 1: the root of the counts, so that rare cells show."""
    counts = _counts(axis.bins(values), _BINS)
    return np.sqrt(counts / max(counts.max(), 1))


def density(x: Axis, y: Axis, xs: ArrayLike, ys: ArrayLike) -> NDArray[np.uint8]:
    """An RGBA picture of the logarithm of cells per bin, top row first."""
    counts = _counts(y.bins(ys) * _BINS + x.bins(xs), _BINS**2).reshape(_BINS, _BINS)[
        ::-1
    ]
    levels = 0.25 + 0.75 * np.log(counts.clip(min=1)) / np.log(max(counts.max(), 2))
    colors = label_colors(ramp())[(levels * (RAMP_STEPS - 1)).astype(int)]
    colors[counts == 0] = 0
    return np.ascontiguousarray(colors * 255, np.uint8)


def _counts(bins: Floats, n: int) -> NDArray[np.intp]:
    return np.bincount(bins[~np.isnan(bins)].astype(np.intp), minlength=n)
