"""Trying a range of numbers of CNs, to choose one."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from napari_cn.analysis.neighborhoods.windows import Survey
from napari_cn.analysis.result import Plot, Result
from napari_cn.analysis.trust.cautions import SMALL, STABLE
from napari_cn.analysis.trust.refits import Pool, Refit, repeats
from napari_cn.analysis.trust.result import HENNIG
from napari_cn.analysis.trust.settings import SweepSettings as Settings
from napari_cn.analysis.types import window_text
from napari_cn.core.neighborhoods.centers import Centers, possible_cns, require_cns
from napari_cn.core.trust import adjusted_rand, explained_variance, recovery
from napari_cn.core.windows import Window
from napari_cn.data.sources import as_source
from napari_cn.errors import counted
from napari_cn.runner import Runner, Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)


def sweep_cns(
    source: Any,
    fewest: int = Settings.fewest,
    most: int = Settings.most,
    *,
    window: Window = Settings.window,
    types: Sequence[str] | None = None,
    include_center: bool = Settings.include_center,
    standardize: bool = Settings.standardize,
    multi_seed: bool = Settings.multi_seed,
    sample: int | Literal["all"] = Settings.sample,
    seed: int = Settings.seed,
    labels: str = Settings.labels,
    seeds: int = Settings.seeds,
    resamples: int = Settings.resamples,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> "Sweep":
    """Measure fit and stability for each number of CNs from `fewest` to `most`.

    No cell is labeled, and CNs that the source has stay as they are. `seeds` and
    `resamples` are as in `check_trust`; the rest as in `find_neighborhoods`.
    """
    settings = Settings(
        fewest=fewest,
        most=most,
        window=window,
        types=types,
        include_center=include_center,
        standardize=standardize,
        multi_seed=multi_seed,
        sample=sample,
        seed=seed,
        labels=labels,
        seeds=seeds,
        resamples=resamples,
    )
    source = as_source(source)
    survey = Survey(source, settings, Runner.of(workers), images)
    pool = Pool(survey, settings.of_run(settings.most))
    require_cns(pool.windows, settings.fewest)
    if (most := possible_cns(pool.windows, settings.most)) < settings.most:
        log.warning("The windows allow no more than %d CNs.", most)
    settings = replace(
        settings,
        types=survey.types,
        most=most,
        resamples=pool.usable_resamples(settings.resamples),
    )
    run = survey.record(
        Sweep.analysis,
        settings,
        details={"unit": survey.unit},
        tables={"sweep": _table(pool, settings)},
    )
    return Sweep(source, run).keep()


def _table(pool: Pool, settings: Settings) -> pd.DataFrame:
    plans = [
        [Refit(k, "seed", 0), *repeats(k, settings.seeds, settings.resamples)]
        for k in range(settings.fewest, settings.most + 1)
    ]
    fits = pool.fit_all([refit for plan in plans for refit in plan], "Sweeping")
    return pd.DataFrame(_row(pool, {r: fits[r] for r in plan}) for plan in plans)


def _row(pool: Pool, fits: dict[Refit, Centers]) -> dict[str, Any]:
    (main, centers), *others = fits.items()
    k, labels = main.n_cns, centers.assign(pool.windows)
    sizes = np.bincount(labels, pool.weights, k)
    row = {
        "n_cns": k,
        "explained": explained_variance(
            pool.windows, labels, pool.weights, centers.scale
        ),
        "smallest": sizes.min() / sizes.sum(),
    }
    unstable = np.zeros(k, bool)
    for name, kind in (("seed_ari", "seed"), ("patient_ari", "resample")):
        crossed = [pool.crossed(labels, c, k) for r, c in others if r.kind == kind]
        row[name] = np.mean(list(map(adjusted_rand, crossed))) if crossed else np.nan
        if crossed:
            unstable |= ~(np.mean(list(map(recovery, crossed)), axis=0) >= STABLE)
    return row | {"unstable": int(unstable.sum())}


class Sweep(Result[Settings]):
    """What `sweep_cns` returns. `Sweep.of(source)` reopens it."""

    analysis = "sweep"
    title = "Trials of the number of CNs"
    settings_type = Settings
    citations = (HENNIG,)

    @property
    def table(self) -> pd.DataFrame:
        """A row per number of CNs.

        `explained` is the share of the variance between windows that the CNs account
        for, and `smallest` the smallest CN's share of cells. `seed_ari` and
        `patient_ari` are the agreement with fits under other seeds and on resampled
        patients, and `unstable` counts the CNs that either does not find again.
        """
        return self.run.tables["sweep"].set_index("n_cns")

    @property
    def plots(self) -> dict[str, Plot]:
        title = "Fit and stability by the number of CNs"
        return {"sweep": Plot(title, self._figure, lambda **_: self.table)}

    def methods(self) -> str:
        settings = self.settings
        window = window_text(
            settings.window, self.run.details["unit"], settings.include_center
        )
        resampled = (
            f" and on {counted(settings.resamples, 'bootstrap sample')} of patients"
        )
        return (
            f"From {settings.fewest} to {settings.most} CNs were fitted to windows of "
            f"{window}. For each number, fit was measured as the variance explained, and "
            "stability as the mean adjusted Rand index with fits under "
            f"{counted(settings.seeds, 'other seed')}{resampled * bool(settings.resamples)}. "
            f"A CN with a mean Jaccard index (Hennig 2007) under {STABLE} counted as unstable."
        )

    def _figure(self, chosen: int | None = None) -> "Figure":
        from napari_cn.plots.trust import sweep_curves

        return sweep_curves(self.table, SMALL, chosen)
