import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_cn.core.proximity.distances import (
    random_distance,
    shortest_distances,
    summarize_distances,
)
from napari_cn.core.windows import canonical_order
from napari_cn.threads import Threads


def ordered(points, types):
    order = canonical_order(points, types)
    return points[order], types[order]


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("threads", [1, 3])
def test_summaries_equal_brute_force_with_twins_and_rare_types(dims, threads):
    rng = np.random.default_rng(dims)
    types = np.repeat([0, 1, 2, 3], [700, 60, 2, 1])
    points, types = ordered(rng.integers(25, size=(len(types), dims)) * 1.0, types)
    summary = summarize_distances(points, types, 5, (3, 5), Threads(threads))
    between = cdist(points, points)
    np.fill_diagonal(between, np.inf)
    for a, b in np.ndindex(5, 5):
        found = summary.mean[a, b], summary.median[a, b], *summary.within[:, a, b]
        if 4 in (a, b) or a == b == 3:
            assert np.isnan(found).all()
        else:
            d = between[types == a][:, types == b].min(axis=1)
            expected = d.mean(), np.median(d), (d <= 3).mean(), (d <= 5).mean()
            assert found == pytest.approx(expected, rel=1e-12)


def test_rounding_does_not_decide_a_threshold():
    points = np.array([[0.1, 0.1], [0.1, 0.1 + 0.2]]) + 1000
    summary = summarize_distances(points, np.arange(2), 2, [0.2], Threads())
    assert summary.within[0, 0, 1] == 1


def test_no_cells():
    summary = summarize_distances(np.zeros((0, 2)), np.zeros(0, int), 2, [], Threads())
    assert np.isnan(summary.mean).all()


def test_a_pile_of_twins_is_at_distance_zero():
    points = np.zeros((100_000, 2))
    assert not shortest_distances(points, np.arange(0, 100_000, 2)).any()


def test_random_targets_approach_the_poisson_mean():
    rng = np.random.default_rng(0)
    points, types = ordered(rng.uniform(0, 2000, (40_000, 2)), np.arange(40_000) % 2)
    mean = shortest_distances(points, np.flatnonzero(types)).mean()
    assert mean == pytest.approx(random_distance(np.array(20_000 / 2000**2)), rel=0.02)
