import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, ndtr
from scipy.stats import spearmanr
from sklearn.neighbors import KernelDensity

from napari_cn.core.networks import border
from napari_cn.core.networks.density import (
    kernel_densities,
    log_transform,
    log_with_tails,
)
from napari_cn.threads import Threads


def brute_force(points, types, n_types, h):
    kernels = np.exp(-cdist(points, points, "sqeuclidean") / (2 * h * h))
    members = types[:, None] == np.arange(n_types)
    return kernels @ members / (2 * np.pi * h * h * members.sum(axis=0).clip(min=1))


def test_densities_match_scikit_learn():
    rng = np.random.default_rng(0)
    points, types = rng.uniform(0, 500, (900, 2)), rng.integers(3, size=900)
    found = kernel_densities(points, types, 3, 30)
    for kind in range(3):
        model = KernelDensity(bandwidth=30).fit(points[types == kind])
        np.testing.assert_allclose(
            found[:, kind], np.exp(model.score_samples(points)), 1e-6
        )


@pytest.mark.parametrize("seed", range(6))
def test_log_densities_hold_in_the_tails_and_across_blocks(seed):
    rng = np.random.default_rng(seed)
    h = rng.uniform(2, 40)
    points = rng.normal(rng.uniform(-1e5, 1e5), [h * 60, h * 4], (1200, 2))
    points[0] = 1e9
    types = rng.choice([-1, 0, 1, 3], 1200, p=[0.1, 0.8, 0.09, 0.01])
    found, exact = (
        kernel_densities(points, types, 4, h),
        brute_force(points, types, 4, h),
    )
    near = exact > exact.max(axis=0) * np.exp(-16)
    np.testing.assert_allclose(found[near], exact[near], 1e-6)
    np.testing.assert_allclose(log_transform(found), log_transform(exact), atol=1e-6)
    assert not found[:, 2].any()
    assert np.array_equal(found, kernel_densities(points, types, 4, h, Threads(3)))


def test_a_crowded_tile_and_no_cells():
    points = np.random.default_rng(0).uniform(0, 20, (9000, 2))
    found = kernel_densities(points, np.zeros(9000, int), 1, 30)[:5, 0]
    exact = np.exp(-cdist(points[:5], points, "sqeuclidean") / 1800).mean(axis=1)
    np.testing.assert_allclose(found, exact / (1800 * np.pi), 1e-6)
    assert kernel_densities(np.zeros((0, 2)), np.zeros(0, int), 2, 30).shape == (0, 2)


def test_cells_far_from_any_tumor_are_still_ranked():
    points = np.random.default_rng(0).uniform(0, [3000, 200], (1500, 2))
    tumor = points[:, 0] < 200
    density = kernel_densities(points, tumor - 1, 1, 30)[:, 0]
    exact = logsumexp(-cdist(points, points[tumor], "sqeuclidean") / 1800, axis=1)
    assert (density == 0).mean() > 0.5
    assert (
        spearmanr(log_with_tails(points, tumor, density, 30), exact).statistic > 0.9999
    )


def test_coverage_follows_borders_and_holes_whatever_the_strays():
    points = np.random.default_rng(0).uniform(0, 900, (7000, 2))
    points = points[np.abs(points[:, 0] - 450) > 100]
    x, y = points.T
    exact = (ndtr(y / 30) - ndtr((y - 900) / 30)) * (
        ndtr(x / 30)
        - ndtr((x - 350) / 30)
        + ndtr((x - 550) / 30)
        - ndtr((x - 900) / 30)
    )
    found = border.coverage(np.vstack([points, [1e8, -1e8]]), 30)[:-1]
    assert np.abs(found - exact).mean() < 0.02
    assert exact.min() < 0.35


def test_the_correction_leaves_each_cell_out():
    points, types = np.array([[0.0, 0], [30, 0], [0, 30]]), np.array([0, 0, -1])
    densities = kernel_densities(points, types, 1, 30)
    own, covered = border.own_density(types, 30), np.array([1, 0.5, 1])
    found = border.corrected(densities, types, own, covered)[:, 0] * 3600 * np.pi
    near, far = np.exp([-0.5, -1])
    np.testing.assert_allclose(found, [near, 2 * near, near + far], 1e-6)
