import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_cn.core.kmeans.lloyd import Solutions
from napari_cn.core.kmeans.points import Points, lowest, means
from napari_cn.core.kmeans.summary import border, summarize
from napari_cn.threads import Threads


@pytest.fixture(params=[np.float32, np.float64])
def points(request):
    rng = np.random.default_rng(0)
    values = rng.dirichlet(np.full(9, 0.4), 3000).astype(request.param)
    points = Points.snap(values, rng.integers(1, 500, len(values)))
    assert points.positions.dtype == request.param
    return points


def grand_total(points):
    return points.totals(np.zeros(len(points), int), 1)


def test_distances_equal_those_in_integers(points):
    whole = points.positions.astype(np.int64)
    expected = np.square(whole[:7, None] - whole).sum(axis=2)
    assert np.array_equal(points.distances(points.positions[:7]), expected)


def test_whole_values_keep_their_proportions():
    values = np.random.default_rng(0).multinomial(10, [0.2, 0.3, 0.5], 500)
    offsets = Points.snap(values.astype(np.float32), np.ones(500, int)).positions
    offsets, values = offsets - offsets[0], values - values[0]
    assert np.array_equal(offsets, values * (offsets.max() // values.max()))


def test_a_far_outlier_does_not_coarsen_the_grid():
    values = np.random.default_rng(0).normal(size=(5000, 2)).astype(np.float32)
    values[0] = 1e4
    positions = Points.snap(values, np.ones(5000, int)).positions
    assert positions[1:].std() > 50


@pytest.mark.parametrize("k", [1, 10, 300])
def test_lowest_is_argmin(k):
    scores = np.random.default_rng(k).random((3, k, 50))
    assert np.array_equal(lowest(scores), scores.argmin(axis=1))


def test_settling_keeps_exact_totals_and_ends_at_the_nearest_centers(points):
    found = Solutions.around(points, points.positions[:12].reshape(3, 4, -1))
    before = points.inertia(found.totals)
    found.settle(300)
    assert (points.inertia(found.totals) < before).all()
    for labels, totals in zip(found.labels, found.totals, strict=True):
        assert np.array_equal(totals, points.totals(labels, 4))
        centers = totals[:, :-1] / totals[:, -1:]
        squares = cdist(points.positions, centers, "sqeuclidean")
        assert (squares.argmin(axis=1) == labels).mean() > 0.995
        own = squares[np.arange(len(points)), labels]
        assert points.inertia(totals) == pytest.approx(own @ points.weights)


def test_a_summary_keeps_the_weight_and_the_mean(points):
    few = summarize(points, 200, np.random.default_rng(0), Threads())
    assert 150 < len(few) < 250
    assert few.weights.sum() == points.weights.sum()
    assert np.abs(means(grand_total(few)) - means(grand_total(points))).max() <= 1


def test_a_border_gives_exactly_the_totals_of_all_points(points):
    centers = points.positions[None, :5]
    near = border(points, centers[0], 300)
    assert len(near) < 400
    expected = Solutions.around(points, centers).totals
    assert np.array_equal(Solutions.around(near, centers).totals, expected)
