"""Fitting again and again on a bounded pool of windows, drawn in one pass."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from napari_cn.analysis.groups.samples import patients
from napari_cn.analysis.neighborhoods.find import fit
from napari_cn.analysis.neighborhoods.settings import NeighborhoodSettings
from napari_cn.analysis.neighborhoods.windows import Counts, Survey
from napari_cn.core.neighborhoods.centers import Centers, possible_cns
from napari_cn.core.neighborhoods.sampling import draw, quotas
from napari_cn.core.trust import crossing
from napari_cn.runner import cores
from napari_cn.threads import Threads, ahead

POOL = 500_000
"""The most windows that are held."""
FEWEST_PATIENTS = 3
"""Fewer cannot be resampled."""


@dataclass(frozen=True)
class Refit:
    """One more fit. Number 0 of the kind "seed" has the seed of the settings."""

    n_cns: int
    kind: Literal["seed", "resample"]
    number: int


def repeats(n_cns: int, seeds: int, resamples: int) -> list[Refit]:
    return [
        *(Refit(n_cns, "seed", 1 + i) for i in range(seeds)),
        *(Refit(n_cns, "resample", 1 + i) for i in range(resamples)),
    ]


class Pool:
    """Windows of every image: all of them, or a sample to draw smaller ones from."""

    def __init__(self, survey: Survey, settings: NeighborhoodSettings) -> None:
        self.settings, self.runner = settings, survey.runner
        names = survey.in_name_order()
        cells = np.array([survey.images[name].n_cells for name in names])
        self._sample = (
            None if len(names) == 1 or settings.sample == "all" else settings.sample
        )
        if self._sample is None:
            wanted = np.ceil(cells * min(POOL / cells.sum(), 1)).astype(int)
        else:
            wanted = quotas(cells, POOL)
        drawn = survey.draw(
            dict(zip(names, wanted.tolist(), strict=True)), settings.seed
        )
        self._sizes = np.array([len(drawn[name]) for name in names])
        self.windows: Counts = np.concatenate([drawn[name] for name in names])
        self.weights = np.repeat(cells / np.maximum(wanted, 1), self._sizes)
        """How many cells each window stands for."""
        self.whole = bool((wanted == cells).all())
        owners = patients(survey.source.images).loc[names][self._sizes > 0]
        self._patients = [
            np.flatnonzero(self._sizes)[rows]
            for rows in owners.groupby(owners.to_numpy(), sort=False).indices.values()
        ]

    def usable_resamples(self, wanted: int) -> int:
        """`wanted`, or none where there are too few patients."""
        return wanted if len(self._patients) >= FEWEST_PATIENTS else 0

    def fit_all(self, refits: Sequence[Refit], stage: str) -> dict[Refit, Centers]:
        """Do the fits side by side, since each is too small for several threads."""
        runner, fits = self.runner, list[Centers]()
        at_once = min(runner.workers, cores())
        runner.progress(stage, 0, len(refits))
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(at_once) as pool:
            for centers in ahead(pool, self._fit, refits, 2 * at_once):
                fits.append(centers)
                runner.progress(stage, len(fits), len(refits))
        return dict(zip(refits, fits, strict=True))

    def crossed(
        self, labels: NDArray[np.integer], other: Centers, k: int
    ) -> NDArray[np.float64]:
        """The cells with each pair of one of `labels` and one of the other's."""
        self.runner.check()
        return crossing(labels, other.assign(self.windows), self.weights, k)

    @cached_property
    def _starts(self) -> NDArray[np.integer]:
        return np.cumsum(self._sizes) - self._sizes

    def _fit(self, refit: Refit) -> Centers:
        self.runner.check()
        seed = self.settings.seed + refit.number
        rng = np.random.default_rng([seed, refit.kind == "resample"])
        images = np.arange(len(self._sizes))
        if refit.kind == "resample":
            drawn = rng.integers(len(self._patients), size=len(self._patients))
            images = np.concatenate([self._patients[patient] for patient in drawn])
        sizes = self._sizes[images]
        shares = sizes if self._sample is None else quotas(sizes, self._sample)
        rows = [
            self._starts[image] + draw(size, share, rng)
            for image, size, share in zip(images, sizes, shares, strict=True)
        ]
        counts = self.windows.take(np.concatenate(rows), axis=0)
        k = possible_cns(counts, refit.n_cns)  # a resample may lack a rare composition
        settings = replace(self.settings, n_cns=max(k, 1), seed=seed)
        return fit(counts, settings, Threads(1, self.runner.check))
