from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

from napari_cn.core.neighborhoods import centers as module
from napari_cn.core.neighborhoods.centers import Centers, fit_centers
from napari_cn.core.neighborhoods.composition import fractions
from napari_cn.core.neighborhoods.distinct import distinct_windows
from napari_cn.errors import Cancelled, InputError
from napari_cn.threads import Threads


def fit(counts, n_cns, standardize=False, multi_seed=True, seed=0, **more):
    options = {"standardize": standardize, "multi_seed": multi_seed, "seed": seed}
    return fit_centers(np.asarray(counts), n_cns, **options, **more)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    mixtures = rng.dirichlet(np.full(11, 0.5), 6)[rng.integers(6, size=12_000)]
    return rng.multinomial(rng.integers(8, 14, 12_000), mixtures).astype(np.uint8)


@pytest.mark.parametrize("most", [2, 300, 70_000])
def test_distinct_windows_equal_numpys(most):
    counts = np.random.default_rng(0).choice([0, 1, most], (5000, 5))
    windows, weights = distinct_windows(counts)
    expected, times = np.unique(counts[counts.any(axis=1)], axis=0, return_counts=True)
    order = np.lexsort(windows.T[::-1])
    assert np.array_equal(windows[order], expected)
    assert np.array_equal(weights[order], times)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("multi_seed", [False, True])
def test_order_threads_and_empty_rows_change_no_bit(counts, standardize, multi_seed):
    padded = np.vstack([counts, np.zeros((50, 11), np.uint16)])
    other = np.random.default_rng(1).permutation(padded)
    a = fit(counts, 5, standardize, multi_seed)
    b = fit(other, 5, standardize, multi_seed, threads=Threads(4))
    for name in ("centers", "mean", "scale"):
        assert np.array_equal(getattr(a, name), getattr(b, name))


@pytest.mark.parametrize("standardize", [False, True])
def test_windows_go_to_the_nearest_center_which_is_their_mean(counts, standardize):
    found = fit(counts, 7, standardize)
    values = fractions(counts)
    if standardize:
        values = StandardScaler().fit_transform(values)
    labels = found.assign(counts)
    assert np.array_equal(labels, cdist(values, found.centers).argmin(axis=1))
    means = [values[labels == cn].mean(axis=0) for cn in range(7)]
    np.testing.assert_allclose(found.centers, means, atol=0.01 * values.std())


def test_a_constant_type_is_standardized_to_zero():
    counts = [[1, a, 9 - a, 0] for a in range(10)] * 7
    found = fit(counts, 2, standardize=True)
    np.testing.assert_allclose(found.centers[:, [0, 3]], 0, atol=1e-12)
    assert found.scale[[0, 3]].tolist() == [1, 1]


def test_ties_go_one_way_whatever_the_size_and_the_numbering():
    found = Centers(np.array([[0.9, 0.1], [0.1, 0.9]]), np.zeros(2), np.ones(2))
    swapped = replace(found, centers=found.centers[::-1])
    tied = np.repeat(np.arange(1, 200, dtype=np.uint8), 2).reshape(-1, 2)
    assert len(set(found.assign(tied))) == 1
    assert np.array_equal(found.assign(tied), 1 - swapped.assign(tied))


@pytest.mark.parametrize("n_cns", [1, 2])
def test_an_empty_window_has_no_cn(n_cns):
    counts = np.array([[1, 0], [2, 0], [0, 1], [0, 0]])
    labels = fit(counts, n_cns).assign(counts)
    assert labels[3] == -1
    assert set(labels[:3]) == set(range(n_cns))


def test_too_many_cns_gives_the_number_possible():
    counts = np.array([[1, 1], [2, 2], [3, 0], [0, 1], [0, 0]])
    with pytest.raises(InputError, match="at most 3"):
        fit(counts, 4)
    assert set(fit(counts, 3).assign(counts)) == {-1, 0, 1, 2}


@pytest.mark.parametrize("n", [0, 5])
def test_nothing_to_cluster(n):
    with pytest.raises(InputError, match="Every window is empty"):
        fit(np.zeros((n, 3), np.uint8), 2)


def test_compositions_that_barely_differ_are_told_apart():
    counts = np.array([[100, 1], [101, 1], [0, 9]])
    assert set(fit(counts, 3).assign(counts)) == {0, 1, 2}
    with pytest.raises(InputError, match="at most 2"):
        fit([[50_000, 1], [50_001, 1], [0, 9]], 3)


def test_more_windows_than_are_searched_give_the_same_cns(counts, monkeypatch):
    whole = fit(counts, 6).assign(counts)
    monkeypatch.setattr(module, "_MOST_SEARCHED", 4000)
    assert adjusted_rand_score(whole, fit(counts, 6).assign(counts)) > 0.97


@pytest.mark.parametrize("multi_seed", [False, True])
def test_cancelling(counts, multi_seed):
    def check():
        raise Cancelled

    with pytest.raises(Cancelled):
        fit(counts, 5, multi_seed=multi_seed, threads=Threads(2, check))
