"""Vecchia's (1988) likelihood of a Matérn-3/2 process, and its maximum."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_cn.core.arrays import Floats, Indices
from napari_cn.core.networks.systems import ROOT_3, solve

_BATCH = 1024
_RATIOS = (1e-10, 1e4)
_RANGES = (1e-4, 1e2)  # in extents of the axis


@dataclass(frozen=True, eq=False)
class Process:
    """y = mean + f + ε, where f has `variance` and a range per axis, and ε `nugget`."""

    mean: float
    variance: float
    nugget: float
    ranges: Floats

    @property
    def ratio(self) -> float:
        return self.nugget / self.variance


def predecessors(points: Floats, m: int) -> Indices:
    """(m, points): each point's nearest among those before it, padded with -1."""
    found = np.full((len(points), m), -1)
    stop = len(points)
    while stop > 1:
        # Over two thirds of what the tree holds comes before any of these points.
        start = 2 * stop // 3 if stop > 4 * m else 1
        tree, rows, k = KDTree(points[:stop]), np.arange(start, stop), 2 * m
        while len(rows):
            k = min(k, stop)
            _, near = tree.query(points[rows], k)
            earlier = near < rows[:, None]
            places = earlier.cumsum(axis=1)
            row, column = np.nonzero(earlier & (places <= m))
            found[rows[row], places[row, column] - 1] = near[row, column]
            rows, k = rows[places[:, -1] < np.minimum(rows, m)], 2 * k
        stop = start
    return found.T


class Vecchia:
    """Points in their given order, each conditioned on its m nearest predecessors.

    Nearness is fixed by the `ranges` given here. Conditioning sets overlap, so the
    correlation of each distinct pair of points is computed only once.
    """

    def __init__(self, points: Floats, ranges: Floats, m: int) -> None:
        n, m = len(points), min(m, len(points) - 1)
        self._sets = np.vstack([predecessors(points / ranges, m), np.arange(n)])
        self._ends = np.triu_indices(m + 1, 1)
        one, other = (self._sets[end] for end in self._ends)
        keys = np.minimum(one, other) * n + np.maximum(one, other)
        # Every pair with padding becomes pair 0, whose correlation is zero.
        distinct, pairs = np.unique(keys.clip(min=-1), return_inverse=True)
        self._padded = int(distinct[0] < 0)
        self._squares = np.square(points[distinct // n] - points[distinct % n]).T.copy()
        self._pairs = pairs.reshape(keys.shape)
        self._table = np.zeros((m + 1, m + 1), np.intp)
        self._table[self._ends] = np.arange(len(keys))

    def cost(self, values: Floats, process: Process) -> float:
        """The negative log-likelihood."""
        correlations, _ = self._correlations(process.ranges)
        weights, spreads, _ = self._condition(correlations, process.ratio, [])
        errors = (weights * (values - process.mean)[self._sets]).sum(axis=0)
        variances = process.variance * spreads
        return float((np.log(2 * np.pi * variances) + errors**2 / variances).sum() / 2)

    def processes(self, values: Floats, ratio: float, ranges: Floats) -> list[Process]:
        """The likeliest mean and variance of each column of (points, variables)."""
        weights, spreads, _ = self._condition(self._correlations(ranges)[0], ratio, [])
        fits = [self._level(column, weights, spreads) for column in values.T]
        return [Process(mean, v, v * ratio, ranges) for mean, v, _ in fits]

    def profile(self, logs: Floats, values: Floats) -> tuple[float, Floats]:
        """The cost per point at the best mean and variance, and its gradient.

        `logs` holds the logarithms of nugget / variance and of the ranges.
        """
        ratio, ranges = np.exp(logs[0]), np.exp(logs[1:])
        correlations, decays = self._correlations(ranges)
        weights, spreads, (of_values, of_ones) = self._condition(
            correlations, ratio, [values, np.ones(len(values))]
        )
        mean, variance, errors = self._level(values, weights, spreads)
        cost = (np.log(2 * np.pi * variance * spreads).mean() + 1) / 2

        # A change dK in one set's matrix changes its cost by weightsᵀ dK pulls.
        scaled = errors / (variance * spreads)
        pulls = weights * ((1 - errors * scaled) / (2 * spreads))
        pulls[:-1] -= scaled * (of_values - mean * of_ones)
        by_pair = np.empty(self._pairs.shape)
        for j in range(len(weights) - 1):
            rows = slice(self._table[j, j + 1], self._table[j, -1] + 1)
            by_pair[rows] = weights[j] * pulls[j + 1 :] + pulls[j] * weights[j + 1 :]
        totals = np.bincount(self._pairs.ravel(), by_pair.ravel())
        of_ranges = 3 * (self._squares @ (totals * decays)) / ranges**2
        return cost, np.append(ratio * (weights * pulls).sum(), of_ranges) / len(values)

    def _correlations(self, ranges: Floats) -> tuple[Floats, Floats]:
        """The correlation of each distinct pair, and its exponential factor."""
        scaled = ROOT_3 * np.sqrt(ranges**-2.0 @ self._squares)
        decays = np.exp(-scaled)
        decays[: self._padded] = 0
        return (1 + scaled) * decays, decays

    def _condition(
        self, correlations: Floats, ratio: float, columns: list[Floats]
    ) -> tuple[Floats, Floats, Floats]:
        """For each set: the weights that give its last point's error, that error's
        variance over the process's, and its matrix solved against each column."""
        m = len(self._sets) - 1

        def batch(part: slice) -> tuple[Floats, Floats]:
            packed = correlations.take(self._pairs[:, part])
            to_last = packed[self._table[:m, m]]
            sides = [to_last, *(column[self._sets[:m, part]] for column in columns)]
            solved = solve(
                lambda j: packed[self._table[j, j + 1] : self._table[j, m]],
                1 + ratio,
                np.array(sides),
            )
            return solved, 1 + ratio - (solved[0] * to_last).sum(axis=0)

        starts = range(0, self._sets.shape[1], _BATCH)
        parts = [batch(slice(start, start + _BATCH)) for start in starts]
        solved, spreads = (np.concatenate(p, axis=-1) for p in zip(*parts, strict=True))
        return np.vstack([-solved[0], np.ones(len(spreads))]), spreads, solved[1:]

    def _level(
        self, values: Floats, weights: Floats, spreads: Floats
    ) -> tuple[float, float, Floats]:
        """The generalized least-squares mean, the variance, and the errors left."""
        raw, unit = (weights * values[self._sets]).sum(axis=0), weights.sum(axis=0)
        mean = (raw * unit / spreads).sum() / (unit**2 / spreads).sum()
        errors = raw - mean * unit
        return float(mean), float((errors**2 / spreads).mean()), errors


def fit_process(
    points: Floats,
    values: Floats,
    ratio: float,
    ranges: Floats,
    neighbors: int,
    iterations: int,
    check: Callable[[], None] = lambda: None,
) -> Process:
    """Maximize the likelihood from a starting nugget / variance `ratio` and `ranges`.

    The conditioning sets are found anew whenever the ranges have changed their
    proportions. Raises `FloatingPointError` where the likelihood is not a number.
    """
    from scipy.optimize import minimize

    extents = np.ptp(points, axis=0)
    bounds = np.log([_RATIOS, *np.outer(extents, _RANGES)])
    logs = np.log([ratio, *ranges]).clip(*bounds.T)
    found_at, vecchia, steps = logs, Vecchia(points, np.exp(logs[1:]), neighbors), 6
    with np.errstate(invalid="raise", divide="raise", under="ignore"):
        while iterations > 0:
            found = minimize(
                vecchia.profile,
                logs,
                (values,),
                "L-BFGS-B",
                jac=True,
                bounds=bounds,
                callback=lambda _: check(),
                options={"maxiter": min(steps, iterations), "ftol": 1e-7},
            )
            logs, iterations, steps = found.x, iterations - max(found.nit, 1), 12
            if np.ptp((logs - found_at)[1:]) > 0.1:
                found_at, vecchia = logs, Vecchia(points, np.exp(logs[1:]), neighbors)
            elif found.status != 1:  # it stopped by itself
                break
        return vecchia.processes(values[:, None], np.exp(logs[0]), np.exp(logs[1:]))[0]
