"""Finding CNs under other settings, and counting the counterparts of the run's."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.neighborhoods.find import fit
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.neighborhoods.settings import NeighborhoodSettings
from napari_cn.analysis.neighborhoods.windows import Counted, Counts, Survey
from napari_cn.analysis.trust.settings import PersistenceSettings
from napari_cn.core.neighborhoods.centers import Centers
from napari_cn.core.neighborhoods.composition import sum_fractions
from napari_cn.core.trust import counterparts
from napari_cn.core.windows import Delaunay, Nearest, Radius, Window
from napari_cn.data.image import Image
from napari_cn.errors import InputError
from napari_cn.runner import Runner

log = logging.getLogger(__name__)

Sums = NDArray[np.float64]
"""(..., CNs, types): each CN's fractions added up. Over the types they give its cells."""


def variants(
    run: NeighborhoodSettings, settings: PersistenceSettings
) -> dict[str, NeighborhoodSettings]:
    """The run's settings with one thing changed, by a name for the change."""
    k, seeds = run.n_cns, range(run.seed + 1, run.seed + 1 + settings.seeds)
    counts = (k - 2, k + 2, k + 5) if settings.counts is None else settings.counts
    found = {
        window.caption: replace(run, window=window)
        for window in _windows(run.window, settings.sizes)
    }
    found |= {f"{n} CNs": replace(run, n_cns=n) for n in counts if n >= 2}
    found |= {f"seed {seed}": replace(run, seed=seed) for seed in seeds}
    return {name: variant for name, variant in found.items() if variant != run}


def _windows(window: Window, sizes: Sequence[float] | None) -> list[Window]:
    if sizes is not None:
        return [type(window)(int(s) if s == int(s) else s) for s in sizes]  # type: ignore[arg-type]
    if isinstance(window, Delaunay):
        return [Nearest(10), Nearest(20)]
    if isinstance(window, Nearest):
        return [Nearest(max(window.cells // 2, 2)), Nearest(window.cells * 2)]
    return [Radius(window.distance / 2), Radius(window.distance * 2)]


def count_counterparts(
    cns: Neighborhoods, tried: Mapping[str, NeighborhoodSettings], runner: Runner
) -> pd.DataFrame:
    """By variant and image: all `cells` with a CN, then those in each CN's counterpart.

    A CN without a counterpart has NaN. Variants that share a window share a pass.
    """
    parts = {}
    for window in dict.fromkeys(variant.window for variant in tried.values()):
        alike = {name: v for name, v in tried.items() if v.window == window}
        settings = replace(cns.settings, window=window)
        survey = Survey(cns.source, settings, runner, cns.run.images, fixed_types=True)
        if fits := _fit_all(survey, alike):
            sums = survey.map(partial(_sums, fits), "Assigning")
            for name in fits:
                by_image = np.array([image[name] for image in sums.values()])
                parts[name] = _matched(cns, by_image).set_axis(list(sums))
    if not parts:
        raise InputError("There is nothing to try. Give other sizes, numbers or seeds.")
    return pd.concat(parts, names=["variant", "image"]).reset_index()


def _fit_all(
    survey: Survey, alike: Mapping[str, NeighborhoodSettings]
) -> dict[str, Centers]:
    @lru_cache(1)
    def sample(total: Any, seed: int) -> Counts:
        return np.concatenate(list(survey.sample(total, seed).values()))

    fits = {}
    for name, variant in alike.items():
        counts = sample(variant.sample, variant.seed)
        survey.runner.progress(f"Fitting with {name}")
        try:
            fits[name] = fit(counts, variant, survey.runner.threads())
        except InputError as error:
            log.warning("Left out %s: %s", name, error)
    return fits


def _sums(
    fits: Mapping[str, Centers], image: Image, counted: Counted
) -> dict[str, Sums]:
    counts = counted.windows.counts
    return {
        name: sum_fractions(counts, centers.assign(counts), len(centers.centers))
        for name, centers in fits.items()
    }


def _matched(cns: Neighborhoods, sums: Sums) -> pd.DataFrame:
    """From the sums of each image to its cells, in all and in each counterpart."""
    cells = np.rint(sums.sum(axis=2))
    totals = cells.sum(axis=0)
    means = sums.sum(axis=0) / np.where(totals > 0, totals, np.nan)[:, None]
    owners = counterparts(cns.means().to_numpy(), means, cns.model.centers.scale)
    table = {"cells": cells.sum(axis=1)}
    for cn in range(cns.settings.n_cns):
        parts = owners == cn
        table[str(cn + 1)] = cells[:, parts].sum(axis=1) + (
            0 if parts.any() else np.nan
        )
    return pd.DataFrame(table)
