import numpy as np
import pytest
from scipy import stats

from napari_cn.core.statistics.several import compare_all


def kruskal_wallis(*groups):
    """The test with every subject in one group."""
    which = np.repeat(range(len(groups)), [len(group) for group in groups])
    values = np.full((len(which), len(groups)), np.nan)
    values[range(len(which)), which] = np.concatenate(groups)
    return compare_all(values)


def test_three_groups_that_do_not_overlap():
    found = kruskal_wallis(*np.arange(1.0, 10).reshape(3, 3))
    assert (found.statistic, found.p) == pytest.approx((7.2, 0.027324), abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_kruskal_wallis_and_its_trend_equal_scipy(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 15, rng.integers(2, 6))
    groups = [rng.normal(0.4 * i, 1, n).round(seed % 3) for i, n in enumerate(sizes)]
    found, expected = kruskal_wallis(*groups), stats.kruskal(*groups)
    assert (found.statistic, found.p) == pytest.approx(tuple(expected))
    stage = np.repeat(range(len(sizes)), sizes)
    rho = stats.spearmanr(stage, np.concatenate(groups)).statistic
    assert found.trend == pytest.approx(rho)
    assert found.p_trend == pytest.approx(
        2 * stats.norm.sf(abs(rho) * np.sqrt(len(stage) - 1))
    )


def test_patients_in_every_group_get_friedman_and_page():
    values = np.random.default_rng(0).normal([0, 0.3, 0.6, 0.9], 1, (11, 4))
    found = compare_all(values)
    assert found.test == "Friedman"
    assert found.p == pytest.approx(stats.friedmanchisquare(*values.T).pvalue)
    page = stats.page_trend_test(values, method="asymptotic")
    assert found.p_trend == pytest.approx(2 * page.pvalue)
    tied = values.round()
    assert compare_all(tied).p == pytest.approx(stats.friedmanchisquare(*tied.T).pvalue)


def test_patients_in_some_groups_keep_the_level():
    rng, p = np.random.default_rng(3), []
    for _ in range(400):
        values = 3 * rng.normal(size=(24, 1)) + rng.normal(size=(24, 3))
        values[rng.random(values.shape) < 0.5] = np.nan
        found = compare_all(values)
        p.append([found.p, found.p_trend])
    rates = (np.array(p) <= 0.05).mean(axis=0)
    assert ((rates > 0.01) & (rates < 0.078)).all()


def test_identical_values_and_tiny_groups():
    assert kruskal_wallis(np.ones(3), np.ones(4), np.ones(2)).p == 1
    assert np.isnan(kruskal_wallis(np.ones(1), np.arange(5.0)).p)
    a, b = np.arange(3.0), np.arange(4.0) + 2
    assert kruskal_wallis(a, np.ones(1), b) == kruskal_wallis(a, b)
