"""Removing the spatial trend of each variable from one group of cells."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Floats, Indices
from napari_cn.core.networks.kriging import krige
from napari_cn.core.networks.roster import draw_by_section
from napari_cn.core.networks.vecchia import Process, Vecchia, fit_process
from napari_cn.threads import ONE, Threads

BROAD_RATIO = 0.5
"""Nugget over variance in the broad trend."""
BROAD_RANGE = 10
"""Its range: in bandwidths within a section, and in section spacings across them."""

_FEWEST_CELLS = 10
_FLAT = 1e-9


@dataclass(frozen=True, kw_only=True)
class Trend:
    """How a trend is found."""

    ranges: tuple[float, float, float] | None
    """Fixed ranges along x, y and z for the broad trend; None to fit them."""
    anchor_fraction: float
    min_anchors: int
    max_anchors: int
    neighbors: int
    iterations: int

    def n_anchors(self, n_cells: int) -> int:
        wanted = math.ceil(round(self.anchor_fraction * n_cells, 6))
        return min(n_cells, self.max_anchors, max(self.min_anchors, wanted))


@dataclass(frozen=True, eq=False)
class Outcome:
    """What became of one variable."""

    status: str
    process: Process | None = None
    """Its ranges are along x, y and z, with NaN for an axis that does not vary."""
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Adjusted:
    residuals: Floats
    n_anchors: int
    outcomes: list[Outcome]
    retained: Floats
    """The share of each variable's variance that is left; NaN for a constant one."""


def remove_trend(
    points: Floats,
    sections: NDArray[np.integer],
    values: Floats,
    trend: Trend,
    rng: np.random.Generator,
    threads: Threads = ONE,
) -> Adjusted:
    """Subtract a Gaussian process from each column of (cells, variables) `values`.

    Where none can be fitted, the mean is subtracted and the status says why.
    """
    n_anchors = trend.n_anchors(len(points))
    anchors = rng.permutation(draw_by_section(points, sections, n_anchors, rng))
    group = _Group(points, values, anchors, trend, threads)
    outcomes = [Outcome(group.obstacle(column)) for column in values.T]
    usable = [i for i, outcome in enumerate(outcomes) if not outcome.status]
    # A broad trend has the same kriging weights for all variables.
    for columns in [usable] if trend.ranges and usable else [[i] for i in usable]:
        for i, outcome in zip(columns, group.adjust(columns), strict=True):
            outcomes[i] = outcome
    before = values.var(axis=0)
    retained = group.residuals.var(axis=0) / np.where(before < _FLAT**2, np.nan, before)
    return Adjusted(group.residuals, n_anchors, outcomes, retained)


class _Group:
    def __init__(
        self,
        points: Floats,
        values: Floats,
        anchors: Indices,
        trend: Trend,
        threads: Threads,
    ) -> None:
        self.residuals = values - values.mean(axis=0)
        self._axes = np.flatnonzero(np.ptp(points[anchors], axis=0) > 0)
        self._points = (points - points.min(axis=0))[:, self._axes]
        self._values, self._anchors = values, anchors
        self._trend, self._workers = trend, threads
        self._own = np.full(len(points), -1)
        self._own[anchors] = np.arange(len(anchors))

    def obstacle(self, column: Floats) -> str:
        """The status of a variable that no process can be fitted to, else nothing."""
        if len(column) < _FEWEST_CELLS:
            return "small_section"
        if column.std(ddof=1) < _FLAT:
            return "constant"
        if column[self._anchors].std(ddof=1) < _FLAT:
            return "constant_anchor"
        return "" if len(self._axes) else "fallback:all anchors lie at one point"

    def adjust(self, columns: list[int]) -> list[Outcome]:
        """Put the residuals of some columns in place."""
        began = time.perf_counter()
        try:
            with np.errstate(invalid="raise", divide="raise", under="ignore"):
                status, processes = self._fit(self._values[self._anchors][:, columns])
            fitted = time.perf_counter()
            self.residuals[:, columns] = self._subtract(columns, processes)
        except FloatingPointError as error:
            return [Outcome(f"fallback:{error}")] * len(columns)
        seconds = np.diff([began, fitted, time.perf_counter()]) / len(columns)
        return [Outcome(status, self._on_all_axes(p), *seconds) for p in processes]

    def _fit(self, values: Floats) -> tuple[str, list[Process]]:
        points, trend = self._points[self._anchors], self._trend
        if trend.ranges:
            ranges = np.array(trend.ranges)[self._axes]
            vecchia = Vecchia(points, ranges, trend.neighbors)
            return "ok", vecchia.processes(values, BROAD_RATIO, ranges)
        fit, extents = (
            partial(fit_process, points, values[:, 0]),
            np.ptp(points, axis=0),
        )
        limits = trend.neighbors, trend.iterations, self._workers.check
        try:
            return "ok", [fit(0.01, extents / 10, *limits)]
        except FloatingPointError:
            return "retry_init", [fit(0.25, extents / 3, *limits)]

    def _subtract(self, columns: list[int], processes: Sequence[Process]) -> Floats:
        centered = self._values[:, columns] - [p.mean for p in processes]
        scaled = self._points / processes[0].ranges
        residuals = centered - krige(
            scaled[self._anchors],
            centered[self._anchors],
            scaled,
            processes[0].ratio,
            2 * self._trend.neighbors,
            self._own,
            self._workers,
        )
        if not np.isfinite(residuals).all():
            raise FloatingPointError("the prediction is not finite")
        return residuals

    def _on_all_axes(self, process: Process) -> Process:
        ranges = np.full(3, np.nan)
        ranges[self._axes] = process.ranges
        return replace(process, ranges=ranges)
