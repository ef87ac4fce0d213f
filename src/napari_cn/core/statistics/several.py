"""Rank tests across any number of groups: for a difference, and for a trend."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from napari_cn.core.arrays import Floats
from napari_cn.core.statistics.ranks import midranks, normal_p

KRUSKAL_WALLIS, FRIEDMAN, STRATIFIED = "Kruskal-Wallis", "Friedman", "stratified ranks"


class Overall(NamedTuple):
    statistic: float = math.nan
    """H, or its equivalent for repeated subjects; compared with χ²."""
    df: int = 0
    p: float = math.nan
    test: str = ""
    trend: float = math.nan
    """Spearman's correlation with the order of the groups."""
    p_trend: float = math.nan


def compare_all(values: Floats) -> Overall:
    """Test (subjects, groups) values, NaN where a subject is not in a group.

    A subject in several groups is ranked on its own, and all others together
    (Prentice 1979). With none such, this is the test of Kruskal and Wallis and
    Spearman's for a trend; with every subject in every group, Friedman's and Page's.
    Groups with under two values are left out.
    """
    values = values[:, (~np.isnan(values)).sum(axis=0) >= 2]
    if values.shape[1] < 2:
        return Overall()
    present = ~np.isnan(values)
    seen = present.sum(axis=1)
    strata = [values[[row]] for row in np.flatnonzero(seen > 1)]
    if (seen == 1).any():
        strata.append(values[seen == 1])
    scores, covariance = map(sum, zip(*map(_scores, strata), strict=True))
    test = KRUSKAL_WALLIS if seen.max() == 1 else STRATIFIED
    test = FRIEDMAN if present[seen > 0].all() else test

    inverse = np.linalg.pinv(covariance, rtol=1e-10, hermitian=True)
    statistic = float(scores @ inverse @ scores)
    freedom = round(np.trace(inverse @ covariance))
    p = max(chdtrc(freedom, statistic), np.finfo(float).tiny) if freedom else 1.0

    sizes = present.sum(axis=0)
    stage = np.cumsum(sizes) - sizes / 2  # the midrank of each group
    rise, variance = stage @ scores, stage @ covariance @ stage
    free = sizes.sum() - len(strata)
    trend = np.clip(rise / math.sqrt(variance * free), -1, 1) if variance > 1e-9 else 0
    p_trend = normal_p(abs(rise), variance)
    return Overall(statistic, freedom, float(p), test, float(trend), p_trend)


def _scores(stratum: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Each group's sum of centered ranks, and their covariance under shuffling."""
    rows, groups = np.nonzero(~np.isnan(stratum))
    n, k = len(rows), stratum.shape[1]
    ranks = (midranks(stratum[rows, groups]) - (n + 1) / 2) / (n + 1)
    sizes = np.bincount(groups, minlength=k)
    spread = (ranks**2).sum() / max(n - 1, 1)
    return (
        np.bincount(groups, ranks, minlength=k),
        spread * (np.diag(sizes) - np.outer(sizes, sizes) / n),
    )
