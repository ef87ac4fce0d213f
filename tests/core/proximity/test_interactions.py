import itertools

import numpy as np
import pytest
from scipy.stats import chisquare

from napari_cn.core.proximity.interactions import Pool, assess_image, two_sided
from napari_cn.core.proximity.null import shuffled
from napari_cn.core.windows import (
    Delaunay,
    Nearest,
    Radius,
    canonical_order,
    neighbor_graph,
)
from napari_cn.threads import Threads

WINDOWS = [Nearest(4), Radius(1.2), Delaunay("auto")]


def scatter(n, window, seed=0):
    points = np.random.default_rng(seed).uniform(0, np.sqrt(n), (n, 2))
    points = points[canonical_order(points, np.zeros(n, int))]
    return points, neighbor_graph(points, window, scale=(1, 1), threads=Threads())


def assess(graph, types, n_types=3, permutations=199, seed=0, threads=1, **options):
    return assess_image(
        graph,
        np.asarray(types),
        n_types,
        permutations=permutations,
        rng=np.random.default_rng(seed),
        threads=Threads(threads),
        **options,
    )


def brute(graph, labelings, n_types=3):
    one_hot = (np.asarray(labelings)[..., None] == np.arange(n_types)).astype(int)
    return one_hot.swapaxes(-1, -2) @ graph.toarray().astype(int) @ one_hot


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("n_types", [3, 16, 300])
def test_counts_equal_brute_force(window, n_types):
    _, graph = scatter(400, window)
    types = np.random.default_rng(0).integers(-1, n_types, 400)
    test = assess(graph, types, n_types, permutations=3)
    np.testing.assert_array_equal(test.observed, brute(graph, types, n_types))


def test_each_row_of_the_default_window_sums_to_nine_per_cell():
    _, graph = scatter(300, Nearest(10))
    test = assess(graph, np.arange(300) % 7 % 3)
    np.testing.assert_array_equal(test.observed.sum(axis=1), 9 * test.sizes)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("types", [[0, 0, 0, 0, 1, 1, 1, 2], [0, 1, 0, -1, 1, 2, 2, 0]])
def test_every_labeling_of_eight_cells_gives_the_moments_and_p(window, types):
    _, graph = scatter(8, window)
    null = brute(graph, list(set(itertools.permutations(types))))
    test = assess(graph, types, permutations=10_000)
    np.testing.assert_allclose(test.expected, null.mean(axis=0))
    np.testing.assert_allclose(np.nan_to_num(test.sd), null.std(axis=0))
    for p, as_extreme in ((test.p_high, np.greater_equal), (test.p_low, np.less_equal)):
        exact = as_extreme(null, test.observed).mean(axis=0)
        np.testing.assert_allclose(p[test.testable], exact[test.testable], atol=0.02)


@pytest.mark.parametrize("largest", [3, 2**29])
def test_every_order_is_as_likely_even_when_random_keys_tie(largest):
    rows = shuffled(np.array([0, 1, 2, largest]), 48_000, np.random.default_rng(0))
    _, counts = np.unique(rows, axis=0, return_counts=True)
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("window", [Nearest(10), Radius(1.5)], ids=str)
def test_random_labels_are_rejected_at_the_nominal_rate(window):
    rng, p = np.random.default_rng(0), []
    for seed in range(150):
        _, graph = scatter(300, window, seed)
        test = assess(graph, rng.choice(4, 300, p=[0.4, 0.3, 0.2, 0.1]), 4, seed=seed)
        p.append(two_sided(test.p_high, test.p_low))
    rejected, same = np.mean(np.array(p) <= 0.05, axis=0), np.eye(4, dtype=bool)
    assert 0.02 < rejected[same].mean() < 0.07
    assert 0.02 < rejected[~same].mean() < 0.07


def test_pooled_images_with_random_labels_are_rejected_at_the_nominal_rate():
    rng, p = np.random.default_rng(0), []
    graphs = [scatter(150, Nearest(10), seed)[1] for seed in range(3)]
    for _ in range(80):
        pool = Pool(4, 99)
        for graph in graphs:
            types = rng.integers(4, size=150)
            pool.add(assess(graph, types, 4, 99, seed=rng.integers(2**32)))
        p.append(pool.p())
    assert 0.015 < np.mean(np.array(p) <= 0.05) < 0.07


def test_a_pool_of_one_image_has_its_p():
    _, graph = scatter(60, Nearest(4))
    test, pool = assess(graph, np.arange(60) % 3, 4), Pool(4, 199)
    pool.add(test)
    np.testing.assert_array_equal(pool.p(), two_sided(test.p_high, test.p_low))


def test_blocks_are_depleted_and_shuffling_within_them_explains_it():
    points, graph = scatter(900, Nearest(10))
    left = points[:, 0] < 15
    types = np.where(left, np.random.default_rng(0).integers(2, size=900), 2)
    plain = assess(graph, types)
    assert plain.z[0, 1] > 5 > -5 > plain.z[0, 2]
    assert plain.p_high[0, 1] == plain.p_low[0, 2] == 1 / 200
    within = assess(graph, types, regions=left.astype(int))
    assert abs(within.z[0, 1]) < 3
    assert not within.testable[2, 2]


def test_pairs_that_cannot_vary_are_untestable():
    _, graph = scatter(101, Nearest(10))
    test = assess(graph, [0] * 100 + [1])
    assert test.testable.tolist() == [[1, 1, 0], [0, 0, 0], [0, 0, 0]]
    assert np.isnan(test.p_high[~test.testable]).all()
    everyone = scatter(7, Nearest(10))[1]
    assert not assess(everyone, np.arange(7) % 3).testable.any()


@pytest.mark.parametrize("n", [0, 1, 2])
def test_tiny_images(n):
    test = assess(scatter(n, Nearest(10))[1], np.arange(n))
    assert test.observed.sum() == n * (n - 1)
    assert not test.testable.any()


def test_threads_change_nothing_and_z_needs_no_permutations():
    _, graph = scatter(500, Nearest(10))
    types = np.arange(500) % 3
    one, four = assess(graph, types), assess(graph, types, threads=4)
    np.testing.assert_array_equal(one.null, four.null)
    assert (one.null != assess(graph, types, seed=1).null).any()
    quick = assess(graph, types, permutations=0)
    np.testing.assert_array_equal(quick.z, one.z)
    assert np.isnan(quick.p_high).all()
