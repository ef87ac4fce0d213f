"""Each cell as a sparse combination of landmarks: an elastic net, solved on its residual.

A cell x minimizes ½‖x − Dc‖² + λ(γ‖c‖₁ + ½(1 − γ)‖c‖²), with λ = max|Dᵀx| / α. Given
the residual r, c = soft(Dᵀr, λγ) / μ with μ = λ(1 − γ), and r minimizes the piecewise
quadratic ½‖r‖² − rᵀx + ½μ‖c‖². That has one unknown per marker, however many landmarks
there are, and Newton's method ends on it in about five steps.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_cn.core.arrays import Floats
from napari_cn.threads import ONE, Threads

ALPHA, GAMMA = 5.0, 0.9

_START = (GAMMA + (1 - GAMMA) / 4) / ALPHA
"""At r = x times this, a few landmarks are in use."""
_TOLERANCE, _MOST_STEPS = 1e-6, 150
_ARMIJO, _SHRINK = 1e-4, 0.25
_NUMBERS_PER_BATCH = 1 << 21


@dataclass
class _Batch:
    """The cells that are still being solved."""

    rows: NDArray[np.intp]
    x: Floats
    measured: NDArray[np.bool_]
    own: NDArray[np.intp]
    """The landmark that the cell is, or -1."""
    penalty: Floats
    residual: Floats
    cost: Floats
    step: Floats
    slope: Floats
    """The change in cost that the step promises."""

    def take(self, kept: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[kept] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Coder:
    landmarks: Floats
    """(landmarks, markers): complete rows of unit length."""

    def code(self, rows: Floats, threads: Threads = ONE) -> sparse.csr_array:
        """The coefficients (cells, landmarks) of unit rows. NaN markers are left out.

        A landmark does not use itself, and a row of zeros uses nothing.
        """
        width = len(self.landmarks) + self.landmarks.shape[1] ** 2
        size = max(32, _NUMBERS_PER_BATCH // width)
        parts = [rows[start : start + size] for start in range(0, len(rows) or 1, size)]
        return sparse.vstack(threads.map(self._solve, parts), format="csr")

    @cached_property
    def _outer(self) -> Floats:
        """Each landmark's outer product with itself, as a row."""
        products = self.landmarks[:, :, None] * self.landmarks[:, None]
        return products.reshape(len(products), -1)

    def _solve(self, rows: Floats) -> sparse.csr_array:
        batch = self._begin(rows)
        solved, parts = [np.arange(0)], [sparse.csr_array((0, len(self.landmarks)))]
        for attempt in range(1, _MOST_STEPS + 1):
            if not len(batch.rows):
                break
            trial = batch.residual + batch.step
            codes, cost = self._evaluate(batch, trial)
            gradient = (trial - batch.x + codes @ self.landmarks) * batch.measured
            done = (_dots(gradient, gradient) < _TOLERANCE**2) | (
                attempt == _MOST_STEPS
            )
            if done.any():
                solved.append(batch.rows[done])
                parts.append(codes[done])
            better = cost <= batch.cost + _ARMIJO * batch.slope
            batch.step *= _SHRINK
            batch.slope *= _SHRINK
            moved = np.flatnonzero(better & ~done)
            batch.residual[moved], batch.cost[moved] = trial[moved], cost[moved]
            self._aim(batch, moved, codes[moved], gradient[moved])
            batch = batch.take(~done)
        found = sparse.vstack(parts, format="coo")
        places = np.concatenate(solved)[found.row], found.col
        return sparse.csr_array((found.data, places), (len(rows), len(self.landmarks)))

    def _begin(self, rows: Floats) -> _Batch:
        measured = ~np.isnan(rows)
        x, n = np.where(measured, rows, 0), len(rows)
        likeness, every = x @ self.landmarks.T, np.arange(n)
        nearest = likeness.argmax(axis=1)
        itself = (likeness[every, nearest] > 1 - 1e-12) & measured.all(axis=1)
        likeness[every[itself], nearest[itself]] = 0
        penalty = np.abs(likeness, out=likeness).max(axis=1) / ALPHA
        own, start = (
            np.where(itself, nearest, -1),
            (np.zeros_like(x), np.full(n, np.inf)),
        )
        batch = _Batch(
            every, x, measured, own, penalty, *start, _START * x, np.zeros(n)
        )
        return batch.take(penalty > 1e-9)

    def _evaluate(
        self, batch: _Batch, residual: Floats
    ) -> tuple[sparse.csr_array, Floats]:
        """The coefficients that a residual implies, and its cost."""
        likeness, n = residual @ self.landmarks.T, len(residual)
        itself = np.flatnonzero(batch.own >= 0)
        likeness[itself, batch.own[itself]] = 0
        cut, ridge = GAMMA * batch.penalty, (1 - GAMMA) * batch.penalty
        used = np.flatnonzero((likeness > cut[:, None]) | (likeness < -cut[:, None]))
        cell, landmark = np.divmod(used, len(self.landmarks))
        values = likeness.ravel()[used]
        values = (values - np.copysign(cut[cell], values)) / ridge[cell]
        starts = np.searchsorted(cell, np.arange(n + 1))
        cost = _dots(residual, residual / 2 - batch.x)
        cost += ridge / 2 * np.bincount(cell, values**2, n)
        return sparse.csr_array((values, landmark, starts), likeness.shape), cost

    def _aim(
        self,
        batch: _Batch,
        cells: NDArray[np.intp],
        codes: sparse.csr_array,
        gradient: Floats,
    ) -> None:
        """Give `cells` the Newton step for the landmarks that they use now."""
        width, measured = gradient.shape[1], batch.measured[cells]
        ridge = (1 - GAMMA) * batch.penalty[cells]
        codes.data = np.repeat(1 / ridge, np.diff(codes.indptr))
        hessian = (codes @ self._outer).reshape(-1, width, width)
        if not measured.all():
            hessian *= measured[:, :, None] & measured[:, None]
        hessian[:, range(width), range(width)] += 1
        step = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
        batch.step[cells], batch.slope[cells] = step, _dots(step, gradient)


def _dots(these: Floats, those: Floats) -> Floats:
    return np.einsum("ij,ij->i", these, those)
