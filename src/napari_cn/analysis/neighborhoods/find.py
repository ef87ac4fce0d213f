"""Finding neighborhoods: sample and fit, then assign and save."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from napari_cn.analysis.neighborhoods.assign import (
    assign_and_save,
    assign_images,
    save_images,
)
from napari_cn.analysis.neighborhoods.model import Model
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.neighborhoods.settings import NeighborhoodSettings as Settings
from napari_cn.analysis.neighborhoods.windows import Counts, Survey
from napari_cn.core.colors import distinct_colors
from napari_cn.core.neighborhoods.centers import Centers, fit_centers
from napari_cn.core.windows import Window
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner, Workers
from napari_cn.threads import Threads

log = logging.getLogger(__name__)


def find_neighborhoods(
    source: Any,
    window: Window = Settings.window,
    n_cns: int = Settings.n_cns,
    *,
    types: Sequence[str] | None = None,
    include_center: bool = Settings.include_center,
    standardize: bool = Settings.standardize,
    multi_seed: bool = Settings.multi_seed,
    sample: int | Literal["all"] = Settings.sample,
    seed: int = Settings.seed,
    labels: str = Settings.labels,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> Neighborhoods:
    """Cluster the windows around cells into cellular neighborhoods (CNs).

    One model covers all images. `CN` (1 is the largest; -1 is none) and `CN diversity`
    are written to the source. Please cite Schürch et al. 2020, Cell 182:1341.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    window
        `Nearest(cells)`, `Radius(distance)` or `Delaunay(max_edge)`.
    n_cns
        How many CNs to find.
    types
        The types to count. Other cells take places in windows, and get a CN.
    include_center
        Whether a cell counts in its own window.
    standardize
        Whether to z-score each type first, which favors rare niches.
    multi_seed
        Whether to search from many starts, or make one quick one.
    sample
        With several images, how many windows to fit on, or "all".
    seed
        Decides the sample and the starts.
    labels
        The column of cell types.
    images
        The names of the images to use; by default all.
    workers
        How many images to work on at once, or a dask.distributed client.
    """
    settings = Settings(
        labels=labels,
        window=window,
        types=types,
        include_center=include_center,
        n_cns=n_cns,
        standardize=standardize,
        multi_seed=multi_seed,
        sample=sample,
        seed=seed,
    )
    source, runner = as_source(source), Runner.of(workers)
    with source.writing():
        survey = Survey(source, settings, runner, images)
        settings = replace(settings, types=survey.types)
        centers, fitted = _fit_sample(survey, settings)
        k = settings.n_cns
        model = Model(settings, survey.unit, centers, distinct_colors(k), ("",) * k)
        return assign_and_save(survey, model, fitted)


def fit(counts: Counts, settings: Settings, threads: Threads) -> Centers:
    """The centers that `settings` give on these windows."""
    return fit_centers(
        counts,
        settings.n_cns,
        standardize=settings.standardize,
        multi_seed=settings.multi_seed,
        seed=settings.seed,
        threads=threads,
    )


def _fit_sample(survey: Survey, settings: Settings) -> tuple[Centers, int]:
    first, *others = survey.sample(settings.sample, settings.seed).values()
    counts = np.concatenate([first, *others]) if others else first
    log.info("Fitting %d CNs to %s windows.", settings.n_cns, f"{len(counts):,}")
    survey.runner.progress("Fitting")
    return fit(counts, settings, survey.runner.threads()), len(counts)


def finish_run(source: Any, workers: Workers = None) -> Neighborhoods:
    """Save the current run to the images that a crash or a failure kept it from."""
    result = Neighborhoods.of(source)
    source, run = result.source, result.run
    with source.writing():
        if pending := source.pending(run.analysis):
            if changed := source.changed(run, run.images):
                raise InputError(
                    f"The run cannot be finished: {listing(changed)} changed since it "
                    "began. Run it again."
                )
            model = result.model
            survey = Survey(source, model.settings, Runner.of(workers), pending, True)
            images = assign_images(survey, model.centers)
            save_images(survey, run, images, np.arange(model.settings.n_cns))
        if problem := result.problem():
            raise InputError(problem)
    return result
