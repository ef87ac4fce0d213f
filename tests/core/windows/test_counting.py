"""Windows against brute force, and on the cases that trip other tools."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.spatial
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from napari_cn.core.windows import (
    Delaunay,
    Nearest,
    Radius,
    canonical_order,
    count_windows,
    neighbor_graph,
    tiling,
)
from napari_cn.errors import Cancelled, InputError
from napari_cn.threads import Threads

WINDOWS = [Nearest(10), Nearest(2), Radius(5), Delaunay(5), Delaunay("auto")]


def count(points, types, window, center=True, scale=None, **options):
    """Counts in the order of the input."""
    points, types = np.asarray(points, float), np.asarray(types)
    order = canonical_order(points, types)
    width = types.max(initial=0) + 1
    result = count_windows(
        points[order],
        types[order],
        width,
        window,
        include_center=center,
        scale=scale or (1,) * points.shape[1],
        **options,
    )
    counts = np.zeros((len(points), width), int)
    counts[order] = result.counts
    return counts


def tissue(n, dims=2, seed=0, pixels=False):
    """Clumps on a sparse background in canonical order, full of ties if in pixels."""
    rng = np.random.default_rng(seed)
    side = 2.5 * n ** (1 / dims)
    points = rng.uniform(0, side, (n, dims))
    clumps = points[rng.integers(3, size=n // 3)]
    points[: n // 3] = rng.normal(clumps, side / 15)
    points = points.round() if pixels else points
    types = rng.integers(-1, 4, n)
    order = canonical_order(points, types)
    return points[order], types[order]


def graph(points, window, threads=1):
    scale = (1,) * points.shape[1]
    return neighbor_graph(points, window, scale=scale, threads=Threads(threads)).tocsr()


def brute_links(points, window, center=True):
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    links = np.zeros(distances.shape, bool)
    if isinstance(window, Radius):
        return distances <= window.distance
    if isinstance(window, Nearest):
        nearest = np.argsort(distances, axis=1, kind="stable")
        np.put_along_axis(links, nearest[:, : window.cells - center], True, axis=1)
        return links
    for a, b in itertools.permutations(scipy.spatial.Delaunay(points).simplices.T, 2):
        links[a, b] = True
    q1, q3 = np.percentile(distances[np.triu(links)], [25, 75])
    limit = q3 + 1.5 * (q3 - q1) if window.max_edge == "auto" else window.max_edge
    return links & (distances <= limit)


def brute_counts(points, types, window, center):
    links = brute_links(points, window, center)
    if center:
        counted = links.any(axis=1) if isinstance(window, Delaunay) else True
        np.fill_diagonal(links, counted)
    return links @ (types[:, None] == np.arange(types.max() + 1)).astype(int)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("center", [True, False])
def test_counts_equal_brute_force(window, dims, center):
    points, types = tissue(700, dims)
    expected = brute_counts(points, types, window, center)
    np.testing.assert_array_equal(count(points, types, window, center), expected)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("dims", [2, 3])
def test_graph_equals_brute_force(window, dims):
    points, _ = tissue(700, dims, seed=1)
    expected = brute_links(points, window)
    np.testing.assert_array_equal(graph(points, window).toarray(), expected)


@pytest.mark.parametrize("window", [Nearest(2), Nearest(10), Nearest(70), Radius(5)])
@pytest.mark.parametrize("dims", [2, 3])
def test_ties_go_to_the_first_in_canonical_order(window, dims):
    points, _ = tissue(900, dims, pixels=True)
    expected = brute_links(points, window)
    np.testing.assert_array_equal(graph(points, window).toarray(), expected)


def share_a_border(points, a, b):
    """Whether some sphere through a and b has every other point strictly outside."""
    lifted = np.column_stack([-2 * (points - points[a]), np.zeros(len(points))])
    heights = (points**2).sum(axis=1) - (points[a] ** 2).sum()
    others = np.delete(np.arange(len(points)), [a, b])
    slack = np.eye(lifted.shape[1])[-1]
    best = linprog(
        -slack,
        A_ub=slack - lifted[others],
        b_ub=heights[others],
        A_eq=-lifted[[b]],
        b_eq=heights[[b]],
        bounds=[(None, None)] * points.shape[1] + [(None, 1)],
    )
    return -best.fun > 1e-6


@pytest.mark.parametrize(("dims", "side"), [(2, 6), (3, 4)])
def test_delaunay_on_a_lattice_joins_cells_whose_regions_share_a_border(dims, side):
    lattice = np.random.default_rng(3).integers(side, size=(30, dims))
    points = np.unique(lattice, axis=0).astype(float)
    points = points[canonical_order(points, np.zeros(len(points), int))]
    links = graph(points * 0.377 + 1000.1, Delaunay(99)).toarray()
    for a, b in itertools.combinations(range(len(points)), 2):
        assert links[a, b] == links[b, a] == share_a_border(points, a, b)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("shape", ["grid", "pixels"])
def test_row_order_shift_unit_and_threads_change_nothing(window, dims, shape):
    points, types = tissue(729, dims, pixels=True)
    if shape == "grid":
        points = np.indices((round(729 ** (1 / dims)),) * dims).reshape(dims, -1).T * 5
    expected = count(points, types, window)
    rows = np.random.default_rng(0).permutation(len(points))
    shuffled = count(points[rows], types[rows], window, threads=Threads(4))
    np.testing.assert_array_equal(shuffled, expected[rows])
    for shift in (0.1, 98_765.4321):
        np.testing.assert_array_equal(count(points + shift, types, window), expected)
    in_um = count(points * 0.377442, types, window, scale=(1 / 0.377442,) * dims)
    np.testing.assert_array_equal(in_um, expected)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_each_axis_has_its_own_scale(window):
    points, types = tissue(300, 3)
    scaled = count(points / (0.5, 0.5, 4), types, window, scale=(0.5, 0.5, 4))
    np.testing.assert_array_equal(scaled, count(points, types, window))


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_a_plane_in_3d_gives_the_windows_of_2d(window):
    points, types = tissue(400)
    level = np.column_stack([points, np.full(len(points), 7.3)])
    tilt = scipy.spatial.transform.Rotation.from_rotvec([0.3, 0.5, 0.1])
    for volume in (level, tilt.apply(level)):
        counts = count(volume, types, window)
        np.testing.assert_array_equal(counts, count(points, types, window))


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("step", [3, 400])
def test_chosen_centers_give_the_same_rows(window, step):
    points, types = tissue(3000, pixels=True)
    centers = np.arange(1, len(points), step)
    options = {"include_center": True, "scale": (1, 1)}
    some = count_windows(points, types, 4, window, centers=centers, **options)
    every = count_windows(points, types, 4, window, **options)
    np.testing.assert_array_equal(some.counts, every.counts[centers])


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("pixels", [False, True])
def test_tiles_give_the_edges_of_the_whole(monkeypatch, dims, pixels):
    points, _ = tissue(4000, dims, pixels=pixels)
    points = points[np.linalg.norm(points - points.mean(axis=0), axis=1) > 12]
    whole = graph(points, Delaunay(1e4))
    monkeypatch.setitem(tiling.TILE_SIZE, dims, 300)
    assert (graph(points, Delaunay(1e4), threads=3) != whole).nnz == 0


@pytest.mark.parametrize("window", WINDOWS[:4], ids=str)
@pytest.mark.parametrize("far", [1e6, 1e9, -3e38])
def test_a_far_outlier_leaves_the_other_windows_alone(window, far):
    points, types = tissue(500)
    expected = count(points, types, window)
    for outlier in ([far, 3], [3, far], [far, far]):
        counts = count([*points, outlier], [*types, 0], window)
        np.testing.assert_array_equal(counts[:-1], expected)


def test_a_stack_of_sections_has_the_delaunay_edges_of_qhull(monkeypatch):
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.uniform(0, 300, (1800, 2)), np.arange(1800) % 3 * 20])
    points = points[canonical_order(points, np.zeros(1800, int))]
    expected = brute_links(points, Delaunay(30))
    np.testing.assert_array_equal(graph(points, Delaunay(30)).toarray(), expected)
    monkeypatch.setitem(tiling.TILE_SIZE, 3, 850)
    np.testing.assert_array_equal(graph(points, Delaunay(30)).toarray(), expected)


@pytest.mark.parametrize("window", [Nearest(3), Nearest(10), Nearest(40), Radius(6)])
@pytest.mark.parametrize("pixels", [False, True])
def test_a_large_image_equals_brute_force(window, pixels):
    points, _ = tissue(30_000, pixels=pixels)
    links = graph(points, window, threads=2)
    for cell in range(0, len(points), 251):
        distances = cdist(points[[cell]], points)[0]
        distances[cell] = np.inf
        if isinstance(window, Nearest):
            near = np.argsort(distances, kind="stable")[: window.cells - 1]
        else:
            near = np.flatnonzero(distances <= window.distance)
        assert links[[cell]].indices.tolist() == sorted(near)


def test_twins_see_each_other_and_share_their_edges():
    points, types = [[0, 0], [0, 0], [10, 0], [0, 10], [10, 11]], [0, 1, 0, 0, 0]
    assert count(points, types, Nearest(1), False)[:2].tolist() == [[0, 1], [1, 0]]
    assert count(points, types, Delaunay(50), False)[:2].tolist() == [[2, 1], [3, 0]]


def test_cells_a_rounding_error_apart_keep_their_delaunay_neighbors():
    points, types = tissue(200)
    counts = count([*points, np.nextafter(points[90], 1e9)], [*types, 0], Delaunay(50))
    exact = count([*points, points[90]], [*types, 0], Delaunay(50))
    np.testing.assert_array_equal(counts, exact)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_twins_of_one_type_get_the_same_counts(window):
    rng = np.random.default_rng(0)
    cells = rng.integers([5, 5, 2], size=(600, 3))
    counts = count(cells[:, :2] * 4, cells[:, 2], window)
    distinct = np.unique(np.column_stack([cells, counts]), axis=0)
    assert len(distinct) == len(np.unique(cells, axis=0))


def test_a_pile_of_cells_without_a_position():
    points, types = np.zeros((50_000, 2)), np.arange(50_000) % 2
    assert set(count(points, types, Nearest(10)).sum(axis=1)) == {10}
    with pytest.raises(InputError, match="50,000 cells share one position"):
        count(points, types, Delaunay(50))


@pytest.mark.parametrize("direction", [(1, 0), (0, 1), (0.3, -0.7), (0.1, 0.2, 0.3)])
def test_collinear_cells_form_a_chain(direction):
    points = np.outer([0, 1, 2, 4, 7], direction) + 0.1
    counts = count(points, range(5), Delaunay(50), center=False)
    np.testing.assert_array_equal(counts, np.eye(5, k=1) + np.eye(5, k=-1))


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("dims", [2, 3])
def test_none_one_and_two_cells(window, dims):
    assert count(np.zeros((0, dims)), np.zeros(0, int), window).shape == (0, 1)
    alone = 0 if isinstance(window, Delaunay) else 1
    assert count(np.ones((1, dims)), [0], window).tolist() == [[alone]]
    for two in (np.eye(2, dims), np.ones((2, dims))):
        assert count(two, [0, 1], window).tolist() == [[1, 1], [1, 1]]


def test_a_small_image_gives_all_its_cells():
    assert count(np.eye(3, 2), [0, 0, 1], Nearest(10)).tolist() == [[2, 1]] * 3


def test_an_empty_window():
    points = [[0, 0], [1, 0], [2, 0], [100, 0]]
    counts = count(points, [0, 0, 0, 1], Radius(1.5), center=False)
    assert counts.tolist() == [[1, 0], [2, 0], [1, 0], [0, 0]]
    assert count(points, [0, 0, 0, 1], Delaunay(5))[-1].tolist() == [0, 0]


def test_nearest_has_a_direction():
    counts = count([[0, 0], [1, 0], [3, 0], [10, 0]], range(4), Nearest(1), False)
    assert counts.argmax(axis=1).tolist() == [1, 0, 1, 2]


def test_pixels_are_converted_to_the_unit_of_the_radius():
    points = [[0, 0], [80, 0]]
    assert count(points, [0, 0], Radius(50), False, (0.5, 0.5)).tolist() == [[1], [1]]
    assert count(points, [0, 0], Radius(50), False).tolist() == [[0], [0]]


@pytest.mark.parametrize(("n", "radius"), [(2000, 5000), (100_000, 400)])
def test_a_runaway_radius_is_refused_with_a_hint(n, radius):
    with pytest.raises(InputError, match="Check the units"):
        count(*tissue(n), Radius(radius))


def test_an_absurd_nearest_window_is_refused():
    with pytest.raises(InputError, match="Its unit is cells"):
        count(*tissue(6000), Nearest(50_000))


def test_an_absurd_coordinate_is_refused():
    with pytest.raises(InputError, match="too large"):
        count([[0, 0], [1e300, 0]], [0, 0], Nearest(2))


@pytest.mark.parametrize(("radius", "dtype"), [(5, np.uint8), (60, np.uint16)])
def test_counts_take_the_smallest_type_that_fits(radius, dtype):
    points, types = tissue(2000)
    window = Radius(radius)
    result = count_windows(points, types, 4, window, include_center=True, scale=(1, 1))
    assert result.counts.dtype == dtype
    assert (result.counts == brute_counts(points, types, window, True)).all()


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_contacts_are_a_spread_sample_of_the_links(window):
    points, types = tissue(60_000)
    options = {"include_center": True, "scale": (1, 1), "threads": Threads(2)}
    result = count_windows(points, types, 4, window, **options)
    assert 20_000 < len(result.contacts) < 51_000
    assert graph(points, window)[tuple(result.contacts.T)].all()
    assert np.bincount(result.contacts[:, 0] // 6000).min() > 1000
    assert (result.reach is not None) == (window == Delaunay("auto"))


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_check_cancels(window):
    def cancel():
        raise Cancelled

    with pytest.raises(Cancelled):
        count(*tissue(30_000), window, threads=Threads(2, cancel))


@pytest.mark.parametrize("window", [Nearest(10), Radius(50), Delaunay("auto")], ids=str)
def test_real_pixels_give_the_same_windows_in_microns(shared_data, window):
    table = pd.read_parquet(shared_data / "cohorts" / "schurch2020_crc_codex.parquet")
    for _, image in itertools.islice(table.groupby("File Name", observed=True), 12):
        points = image[["X:X", "Y:Y"]].to_numpy(float)
        types = pd.factorize(image["ClusterName"], sort=True)[0]
        np.testing.assert_array_equal(
            count(points, types, window, scale=(0.377442, 0.377442)),
            count(points * 0.377442 + 0.1, types, window),
        )


def test_importing_does_not_load_the_geometry():
    code = "import sys, napari_cn.core.windows; print('scipy.spatial' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"
