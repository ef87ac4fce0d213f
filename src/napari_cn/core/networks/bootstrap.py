"""Intervals from resampling whole sections, or tiles, of fixed residuals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from napari_cn.core.arrays import Floats, Integers, members
from napari_cn.core.networks.partial import partial_correlations

ENOUGH_SECTIONS = 10
"""With fewer in any zone, only tiles can be resampled."""
TILE = 8
"""About the side of a tile, in bandwidths. Large specimens get larger ones."""

_MOST_TILES = 50
_FEWEST_ACROSS = 4
_FEWEST_BLOCKS = 3
_TRIAL_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Blocks:
    """What is resampled."""

    codes: Integers
    kind: str
    """Either "sections" or "tiles"."""
    kept: float = 1.0
    """The share of an estimate's variance that lies within blocks, not between them."""


def choose_blocks(
    points: Floats,
    sections: Integers,
    zones: Integers,
    residuals: Floats,
    bandwidth: float,
) -> Blocks:
    """The block of each cell: its section or its tile, whichever gives wider intervals.

    Thin adjacent sections cut the same structures, so they agree with one another
    even about associations that are due to chance. Tiles run through all of them.
    """
    tiles = _tiles(points, bandwidth)
    if any(
        len(np.unique(sections[zones == zone])) < ENOUGH_SECTIONS
        for zone in np.unique(zones)
    ):
        return tiles
    whole = Blocks(np.unique(sections, return_inverse=True)[1], "sections")
    return max(whole, tiles, key=lambda blocks: _width(residuals, zones, blocks))


def _width(residuals: Floats, zones: Integers, blocks: Blocks) -> float:
    """The mean width of the intervals of the plain sample partial correlations."""
    moments = Moments(residuals, zones, blocks.codes)
    drawn, _ = moments.resampled(_TRIAL_SAMPLES, np.random.default_rng(0))
    samples = partial_correlations(drawn)
    low, high, _ = intervals(samples[0], samples, moments.effective_blocks, blocks.kept)
    return float(np.nan_to_num(high - low).mean())


def _tiles(points: Floats, bandwidth: float) -> Blocks:
    places, side = points[:, :2] - points[:, :2].min(axis=0), TILE * bandwidth
    extents = np.maximum(places.max(axis=0) * (1 + 1e-9), _FEWEST_ACROSS * bandwidth)
    while True:
        across = (extents / side).round().clip(min=_FEWEST_ACROSS)
        corners = np.floor(places / extents * across)
        _, tiles = np.unique(corners @ [across[1], 1], return_inverse=True)
        if tiles.max() < _MOST_TILES:
            # Kernels reach across each cut, by √(2/π) bandwidths on average.
            lost = np.sqrt(2 / np.pi) * bandwidth * (across - 1) / extents
            return Blocks(tiles, "tiles", float(np.prod(1 - lost)))
        side *= 1.25


class Moments:
    """The sums from which covariances follow, for each block and zone."""

    def __init__(self, residuals: Floats, zones: Integers, blocks: Integers) -> None:
        n_zones, n_blocks = int(zones.max()) + 1, int(blocks.max()) + 1
        padded = np.column_stack([residuals, np.ones(len(residuals))])
        for rows in members(zones, n_zones):
            padded[rows, :-1] -= residuals[rows].mean(axis=0)
        groups = members(blocks * n_zones + zones, n_blocks * n_zones)
        products = np.array([padded[rows].T @ padded[rows] for rows in groups])
        self._products = products.reshape(n_blocks, n_zones, *products.shape[1:])

    @property
    def counts(self) -> Integers:
        """The cells in each zone."""
        return self._products[..., -1, -1].sum(axis=0).round().astype(np.int64)

    @property
    def effective_blocks(self) -> Floats:
        """For each zone, the number of equal blocks that its unequal ones are worth."""
        sizes = self._products[..., -1, -1]
        return sizes.sum(axis=0) ** 2 / np.square(sizes).sum(axis=0)

    def covariances(self) -> tuple[Floats, Integers]:
        """(zones, variables, variables) covariances, and the cells in each zone."""
        return _covariances(self._products.sum(axis=0))

    def resampled(self, n: int, rng: np.random.Generator) -> tuple[Floats, Integers]:
        """`covariances` for `n` draws of blocks, with replacement.

        A zone of which a draw holds too little for a covariance keeps all its cells.
        """
        n_blocks, _, size, _ = self._products.shape
        times = rng.multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), n)
        sums = np.tensordot(times, self._products, 1)
        enough = sums[..., -1:, -1:] >= size
        return _covariances(np.where(enough, sums, self._products.sum(axis=0)))


class Intervals(NamedTuple):
    low: Floats
    high: Floats
    agreement: Floats
    """The share of samples that have the estimate's sign."""


def too_few_blocks(n_blocks: Floats) -> NDArray[np.bool_]:
    """Which zones get no intervals, given their `effective_blocks`."""
    return n_blocks.round() < _FEWEST_BLOCKS


def intervals(
    estimates: Floats, samples: Floats, n_blocks: Floats, kept: float = 1.0
) -> Intervals:
    """95% intervals of (zones, ...) estimates; NaN where a zone has too few blocks.

    They are Student's, around the estimate. Percentiles of the samples would be too
    narrow with the ten or twenty blocks that a specimen often has. `kept` is that of
    the `Blocks`.
    """
    freedom = np.where(too_few_blocks(n_blocks), np.nan, n_blocks - 1)
    widths = stdtrit(freedom, 0.975) * np.sqrt(n_blocks / freedom / kept)
    margins = (samples.std(axis=0, ddof=1).T * widths).T
    agreement = (np.sign(samples) == np.sign(estimates)).mean(axis=0)
    return Intervals(estimates - margins, estimates + margins, agreement)


def _covariances(products: Floats) -> tuple[Floats, Integers]:
    counts, sums = products[..., -1:, -1:], products[..., :-1, -1:]
    scatter = products[..., :-1, :-1] - sums * sums.mT / counts
    return scatter / (counts - 1), counts[..., 0, 0].round().astype(np.int64)
