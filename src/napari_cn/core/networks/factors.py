"""Covariances with factors that all zones share, and factors of each zone's own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from napari_cn.core.arrays import Floats
from napari_cn.core.networks.partial import partial_correlations
from napari_cn.errors import InputError

FLAT = 1e-10
"""A variable with no more residual variance than this is constant."""

_SHARED_PENALTY, _ZONE_PENALTY = 0.004, 0.012
_LEAST_UNIQUENESS = 1e-5


@dataclass(frozen=True, eq=False)
class Factors:
    """Σ_zone = ΦΦᵀ + Λ_zone Λ_zoneᵀ + diag(uniqueness_zone).

    Every array may have one more axis in front, for bootstrap samples.
    """

    shared_loadings: Floats
    """(variables, rank)"""
    zone_loadings: Floats
    """(zones, variables, rank)"""
    uniquenesses: Floats
    """(zones, variables)"""
    varies: NDArray[np.bool_]
    """(zones, variables): False where a variable is constant, and so has no edges."""

    @property
    def shared(self) -> Floats:
        return self.shared_loadings @ self.shared_loadings.mT

    @property
    def full(self) -> Floats:
        return _covariances(self.shared_loadings, self.zone_loadings, self.uniquenesses)

    @property
    def partial(self) -> Floats:
        both = self.varies[..., None] & self.varies[..., None, :]
        return partial_correlations(self.full * both)


class FactorFit:
    """The penalized likelihood fit to (zones, variables, variables) covariances."""

    def __init__(
        self,
        covariances: Floats,
        counts: NDArray[np.integer],
        rank: int,
        iterations: int,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        variances = np.linalg.diagonal(covariances)
        self._varies = variances > FLAT
        self._active = np.flatnonzero(self._varies.any(axis=0))
        if len(self._active) < 2:
            raise InputError(
                "Fewer than two types vary in density, so there is no network. Tick "
                "more types, or check the bandwidth and the unit of the coordinates."
            )
        self._scales = np.sqrt(variances.mean(axis=0)[self._active].clip(min=1e-8))
        self._cap, self._check = iterations, check
        self.rank = min(rank, len(self._active) - 1)
        problem = self._problem(covariances[None], counts[None])
        found = self._minimize(problem, problem.start(), 2.2e-9)
        self._best = found.x
        self.objective, self.iterations = float(found.fun), int(found.nit)
        self.converged = bool(found.success)
        self.factors = self._restored(*(part[0] for part in problem.parts(found.x)))

    def refit(self, covariances: Floats, counts: NDArray[np.integer]) -> Factors:
        """Fit (samples, zones, ...) covariances all at once, starting from this fit."""
        problem = self._problem(covariances, counts)
        found = self._minimize(problem, np.tile(self._best, len(counts)), 1e-6)
        return self._restored(*problem.parts(found.x))

    def _problem(self, covariances: Floats, counts: NDArray[np.integer]) -> "Objective":
        active = covariances[..., self._active[:, None], self._active]
        weights = counts / counts.sum(axis=1, keepdims=True)
        return Objective(
            active / np.outer(self._scales, self._scales), weights, self.rank
        )

    def _minimize(self, problem: "Objective", start: Floats, ftol: float) -> Any:
        from scipy.optimize import minimize

        return minimize(
            problem,
            start,
            method="L-BFGS-B",
            jac=True,
            callback=lambda _: self._check(),
            options={"maxiter": self._cap, "ftol": ftol},
        )

    def _restored(self, shared: Floats, own: Floats, raw: Floats) -> Factors:
        """Factors on the data's scale, with zeros for the inactive variables."""
        restore = np.eye(self._varies.shape[1])[:, self._active] * self._scales
        uniquenesses = _uniquenesses(raw) @ np.square(restore).T
        return Factors(restore @ shared, restore @ own, uniquenesses, self._varies)


@dataclass(frozen=True, eq=False)
class Objective:
    """The cost of several independent problems, summed, with its gradient."""

    targets: Floats
    """(problems, zones, variables, variables) scaled covariances."""
    weights: Floats
    """(problems, zones)"""
    rank: int

    def parts(self, flat: Floats) -> tuple[Floats, Floats, Floats]:
        """Φ, Λ and the uniquenesses before their softplus, for each problem."""
        n, zones, size, _ = self.targets.shape
        flat, cut = flat.reshape(n, -1), size * self.rank
        return (
            flat[:, :cut].reshape(n, size, -1),
            flat[:, cut : -zones * size].reshape(n, zones, size, -1),
            flat[:, -zones * size :].reshape(n, zones, size),
        )

    def start(self) -> Floats:
        pooled = np.einsum("pz,pzij->pij", self.weights, self.targets)
        shared = self._leading(0.65 * pooled)
        rest = self.targets - (shared @ shared.mT)[:, None]
        own = self._leading(0.55 * rest)
        left = np.linalg.diagonal(rest - own @ own.mT)
        return _flat(shared, own, np.log(left.clip(min=0.05)))

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        shared, own, raw = self.parts(flat)
        model = _covariances(shared, own, _uniquenesses(raw))
        inverse = np.linalg.inv(model)
        explained = inverse @ self.targets
        misfit = np.linalg.slogdet(model).logabsdet + np.linalg.trace(explained)
        on_shared = _SHARED_PENALTY / shared[0].size
        on_own = _ZONE_PENALTY / own[0].size
        cost = (self.weights * misfit).sum() / 2
        cost += on_shared * np.square(shared).sum() + on_own * np.square(own).sum()
        slopes = self.weights[..., None, None] * (inverse - explained @ inverse)
        return float(cost), _flat(
            slopes.sum(axis=1) @ shared + 2 * on_shared * shared,
            slopes @ own + 2 * on_own * own,
            np.linalg.diagonal(slopes) * expit(raw) / 2,
        )

    def _leading(self, matrices: Floats) -> Floats:
        values, vectors = np.linalg.eigh(matrices)
        return (vectors * np.sqrt(values.clip(min=0))[..., None, :])[..., -self.rank :]


def _uniquenesses(raw: Floats) -> Floats:
    return np.logaddexp(0, raw) + _LEAST_UNIQUENESS


def _covariances(shared: Floats, own: Floats, uniquenesses: Floats) -> Floats:
    covariances = own @ own.mT + (shared @ shared.mT)[..., None, :, :]
    np.einsum("...ii->...i", covariances)[...] += uniquenesses
    return covariances


def _flat(*parts: Floats) -> Floats:
    return np.hstack([part.reshape(len(part), -1) for part in parts]).ravel()
