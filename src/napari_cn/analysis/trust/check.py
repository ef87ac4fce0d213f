"""Checking the CNs of a run: are they found again?"""

from typing import Any

import numpy as np
import pandas as pd

from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.neighborhoods.windows import Survey
from napari_cn.analysis.trust.basis import checkable, record_check
from napari_cn.analysis.trust.refits import Pool, repeats
from napari_cn.analysis.trust.result import Trust, patients_of
from napari_cn.analysis.trust.settings import TrustSettings as Settings
from napari_cn.runner import Runner, Workers


def check_trust(
    source: Any,
    *,
    seeds: int = Settings.seeds,
    resamples: int = Settings.resamples,
    workers: Workers = None,
) -> Trust:
    """Say how far each CN of the source's last run can be relied on.

    The run itself is left as it is. `table` has each CN's size, its spread over
    patients and batches, how well it is found again, and cautions in words.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects, with CNs.
    seeds
        How many times to fit again with another seed, and so another sample.
    resamples
        How many times to fit again on patients drawn with replacement.
    workers
        How many images to work on at once, or a dask.distributed client.
    """
    settings = Settings(seeds=seeds, resamples=resamples)
    return _checked(checkable(source), settings, Runner.of(workers)).keep()


def trust_of(source: Any, workers: Workers = None) -> Trust:
    """The stored check if it still holds, or else a new one, which is not stored."""
    cns = checkable(source)
    known = Trust.beside(cns)
    return known if known.checked else _checked(cns, Settings(), Runner.of(workers))


def _checked(cns: Neighborhoods, settings: Settings, runner: Runner) -> Trust:
    model, k = cns.model, cns.settings.n_cns
    survey = Survey(
        cns.source, model.settings, runner, cns.run.images, fixed_types=True
    )
    pool = Pool(survey, model.settings)
    refits = repeats(k, settings.seeds, pool.usable_resamples(settings.resamples))
    fits = pool.fit_all(refits, "Fitting again")
    labels = model.centers.assign(pool.windows)
    crossed = [pool.crossed(labels, fits[refit], k) for refit in refits]
    table = pd.DataFrame(np.concatenate(crossed)).add_prefix("to ")
    table.insert(0, "kind", np.repeat([refit.kind for refit in refits], k))
    run = record_check(
        Trust.analysis,
        cns,
        settings,
        {"crossings": table},
        patients=patients_of(cns),
        pool=None if pool.whole else len(pool.windows),
    )
    return Trust(cns.source, run, cns)
