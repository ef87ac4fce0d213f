import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score

import napari_cn as cn
from napari_cn.analysis.neighborhoods import windows
from napari_cn.analysis.neighborhoods.settings import WindowSettings
from napari_cn.data.samples.tumor import NICHES, tumor

WINDOWS = [cn.Nearest(8), cn.Radius(25), cn.Delaunay(30), cn.Delaunay("auto")]


def cns(frame, window=cn.Nearest(8), **options):  # noqa: B008
    cells = cn.Cells(frame, unit="um")
    cn.find_neighborhoods(cells, window, 4, **{"multi_seed": False, **options})
    return cells.table["CN"].to_numpy()


def grid(seed=0):
    x, y = np.mgrid[:24, :24].reshape(2, -1) * 10.0
    types = np.random.default_rng(seed).choice(list("ABC"), len(x))
    return pd.DataFrame({"x": x, "y": y, "cell_type": types})


def test_planted_niches_are_found():
    cells = tumor(seed=3)
    cn.find_neighborhoods(cells, cn.Nearest(15), len(NICHES))
    assert adjusted_rand_score(cells.table["planted niche"], cells.table["CN"]) > 0.8


def test_the_summary_describes_the_cells(cells):
    result = cn.find_neighborhoods(cells, n_cns=5, sample=300)
    labels, fractions = cells.table["CN"], cn.compositions(cells)
    summary, means = result.summary, fractions.groupby(labels).mean()
    assert summary["cells"].to_dict() == labels.value_counts().to_dict()
    assert summary["cells"].is_monotonic_decreasing
    assert np.allclose(summary["fraction"], summary["cells"] / len(cells))
    assert np.allclose(summary[list(means)], means)
    most = np.log(means.shape[1])
    assert np.allclose(summary["diversity"], entropy(means, axis=1) / most)
    assert np.allclose(cells.table["CN diversity"], entropy(fractions, axis=1) / most)
    shares = pd.crosstab(cells.table["image"], labels, normalize="index")
    assert np.allclose(result.by_image["fraction"].unstack(), shares)


@pytest.mark.parametrize("window", WINDOWS)
def test_rows_images_and_workers_change_nothing(window):
    frame = pd.concat([grid(i).assign(image=i) for i in range(3)], ignore_index=True)
    expected = cns(frame, window, sample=500, workers=1)
    order = np.random.default_rng(1).permutation(len(frame))
    assert (
        cns(frame.iloc[order], window, sample=500, workers=4) == expected[order]
    ).all()
    assert (cns(frame[::-1], window, sample=500) == expected[::-1]).all()


@pytest.mark.parametrize("window", WINDOWS)
def test_pixels_and_micrometers_give_the_same_cns(window):
    frame = grid()
    in_pixels = cn.Cells(frame, pixel_size=0.377442)
    cn.find_neighborhoods(in_pixels, window, 4, multi_seed=False)
    scaled = frame.assign(x=frame["x"] * 0.377442, y=frame["y"] * 0.377442)
    assert (cns(scaled, window) == in_pixels.table["CN"]).all()


def test_an_image_and_its_shifted_copy_get_the_same_cns():
    first = grid().assign(image="a")
    second = first.assign(image="b", x=first["x"] + 1234.567)
    a, b = np.split(cns(pd.concat([first, second]), sample=200), 2)
    assert (a == b).all()


def test_the_seed_matters_to_a_quick_fit():
    assert len({cns(grid(), seed=seed).tobytes() for seed in range(4)}) > 1


def test_the_sample_is_even_and_others_make_up_for_a_poor_image():
    sparse = grid().assign(image="sparse", cell_type=["A"] * 3 + [""] * 573)
    frame = pd.concat([grid(1).assign(image="a"), grid(2).assign(image="b"), sparse])
    settings = WindowSettings(window=cn.Radius(5))
    drawn = windows.Survey(cn.Cells(frame), settings, cn.Runner()).sample(303, seed=0)
    assert {name: len(c) for name, c in drawn.items()} == {
        "a": 150,
        "b": 150,
        "sparse": 3,
    }
    assert all(counts.any(axis=1).all() for counts in drawn.values())


def test_one_image_is_fitted_whole():
    result = cn.find_neighborhoods(cn.Cells(grid()), n_cns=3, sample=50)
    assert "fitted on all windows" in result.methods()


def test_windows_are_counted_again_only_when_they_could_differ(cells, monkeypatch):
    calls, count = [], windows.count_windows
    monkeypatch.setattr(
        windows, "count_windows", lambda *a, **k: calls.append(1) or count(*a, **k)
    )

    def counted(**options):
        calls.clear()
        cn.find_neighborhoods(cells, multi_seed=False, **options)
        return len(calls)

    assert [counted(), counted(n_cns=4), counted(n_cns=5, seed=2)] == [4, 0, 0]
    assert counted(include_center=False) == 4
    cells.table.loc[0, "x"] += 1
    assert counted(include_center=False) == 4


def test_standardizing_is_replayed_and_the_summary_stays_raw(cells):
    result = cn.find_neighborhoods(cells, n_cns=5, standardize=True, sample="all")
    fractions = cn.compositions(cells)
    z = (fractions - fractions.mean()) / fractions.std(ddof=0)
    centers = z.groupby(cells.table["CN"]).mean().to_numpy()
    nearest = ((z.to_numpy()[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1) + 1
    assert (nearest == cells.table["CN"]).mean() > 0.995
    assert np.allclose(result.means().sum(axis=1), 1)


def test_imported_columns_and_the_users_frame_survive(cohort_frame):
    frame = cohort_frame.assign(**{"CN": 99, "CN Class": "theirs"})
    before, cells = frame.copy(), cn.Cells(frame)
    for _ in range(2):
        cn.find_neighborhoods(cells, n_cns=3, multi_seed=False)
    assert list(cells.table)[-4:] == [
        "CN (imported)",
        "CN Class (imported)",
        "CN",
        "CN diversity",
    ]
    assert (cells.table["CN (imported)"] == 99).all()
    pd.testing.assert_frame_equal(frame, before)


def test_images_left_out_get_no_result(cells):
    cn.find_neighborhoods(cells, n_cns=3, images=["img 1", "img 2"], multi_seed=False)
    chosen = cells.table["image"].isin(["img 1", "img 2"])
    assert (cells.table["CN"].notna() == chosen).all()
    assert list(cells.count("CN").index) == ["img 1", "img 2"]


def test_too_many_cns_says_how_many_are_possible():
    frame = pd.DataFrame({"x": [0, 1, 50, 51], "y": 0, "cell_type": list("AABB")})
    with pytest.raises(cn.InputError, match="at most 2"):
        cn.find_neighborhoods(cn.Cells(frame), cn.Nearest(2), 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": ["Tumor"]}, "At least two"),
        ({"types": ["Tumor", "Tumour"]}, "No cell has the type 'Tumour'.*'Tumor'"),
        ({"labels": "kind"}, "no column 'kind'.*'cell_type'"),
        ({"window": 10}, "must be cn.Nearest"),
        ({"n_cns": 0}, "number of CNs"),
        ({"n_cns": 2.5}, "number of CNs"),
        ({"sample": "most"}, "'all'"),
        ({"seed": -1}, "seed"),
        ({"images": ["img 9"]}, "no image 'img 9'"),
    ],
)
def test_bad_settings_are_named_and_change_nothing(cells, options, message):
    with pytest.raises(cn.InputError, match=message):
        cn.find_neighborhoods(cells, **options)
    assert "CN" not in cells.table


def test_sources_that_are_none(cohort_frame):
    with pytest.raises(cn.InputError, match=r"cn\.Cells\(table\)"):
        cn.find_neighborhoods(cohort_frame)
    with pytest.raises(cn.InputError, match="no cell"):
        cn.find_neighborhoods(cn.Cells(cohort_frame[:0]))
    with pytest.raises(cn.InputError, match="no cell types"):
        cn.find_neighborhoods(cn.Cells(cohort_frame[["x", "y"]]))


@pytest.mark.parametrize(("radius", "warned"), [(2, True), (30, False)])
def test_windows_of_one_cell_are_pointed_out(cells, caplog, radius, warned):
    cn.find_neighborhoods(cells, cn.Radius(radius), 3)
    assert ("one counted cell or none" in caplog.text) == warned
