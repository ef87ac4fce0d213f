import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

import napari_cn as cn
from napari_cn.plots.style import rendered

HOSTILE = ["=1+1", "<b>x</b>", "$a_b$", r"$\nosuch$"]


@pytest.fixture
def result(cells):
    return cn.find_neighborhoods(cells, n_cns=4, multi_seed=False)


def test_shared_names_merge_and_cn_is_untouched(cells, result):
    before = cells.table["CN"].copy()
    result.rename({2: "Tumor", 4: "Tumor "}).rename({"1": "Stroma"})
    table = cells.table
    assert (table["CN"] == before).all()
    classes = before.map({1: "Stroma", 2: "Tumor", 3: "CN 3", 4: "Tumor"})
    assert table["CN Class"].tolist() == classes.tolist()
    assert (table["CN Class code"] == before.map({1: 1, 2: 2, 3: 3, 4: 2})).all()
    merged = cn.compositions(cells).groupby(classes).mean()
    assert np.allclose(result.means(merged=True).loc[merged.index], merged)


def test_a_new_run_removes_the_names_and_retires_the_old_result(cells, result):
    result.rename({1: "Stroma"})
    cn.find_neighborhoods(cells, n_cns=3, multi_seed=False)
    assert "CN Class" not in cells.table
    with pytest.raises(cn.InputError, match="later run"):
        result.rename({1: "Again"})


@pytest.mark.parametrize("names", [{0: "a"}, {5: "a"}, {"one": "a"}, {1: "Unassigned"}])
def test_bad_names_are_refused(result, names):
    with pytest.raises(cn.InputError, match="CN"):
        result.rename(names)


def test_suggested_names_are_distinct_and_name_the_main_type(cells):
    result = cn.find_neighborhoods(cells, n_cns=12, multi_seed=False)
    names = result.suggest_names()
    assert len(set(names.values())) == 12
    assert names[result.means()["B"].idxmax()] == "B"


@pytest.mark.parametrize("change", ["move", "delete", "retype"])
def test_changed_cells_make_the_result_out_of_date(cells, result, change):
    assert cells.problem("cn") is None
    if change == "move":
        cells.table.loc[3, "x"] += 5
    elif change == "delete":
        cells.table = cells.table[1:]
    else:
        cells.table["cell_type"] = cells.table["cell_type"].to_numpy()[::-1]
    with pytest.raises(cn.InputError, match="out of date"):
        cells.count("CN")


def test_a_later_pixel_size_outdates_only_a_run_that_measured_distances(cohort_frame):
    for window, stale in ((cn.Nearest(10), False), (cn.Radius(30), True)):
        cells = cn.Cells(cohort_frame)
        cn.find_neighborhoods(cells, window, 3, multi_seed=False)
        cells.set_images(pixel_size=0.5)
        assert bool(cells.problem("cn")) == stale


@pytest.mark.parametrize("standardize", [False, True])
def test_a_saved_model_gives_other_cells_the_same_cns(
    cells, cohort_frame, tmp_path, standardize
):
    result = cn.find_neighborhoods(cells, cn.Radius(25), 4, standardize=standardize)
    result.rename({1: "µ zone"}).model.save(tmp_path / "cns.json")
    rows = cohort_frame["image"] == "img 2"
    other = cn.Cells(
        cohort_frame[rows].assign(x=lambda f: 2 * f.x, y=lambda f: 2 * f.y),
        pixel_size=0.5,
    )
    applied = cn.load_model(tmp_path / "cns.json").assign(other)
    for column in ("CN", "CN Class"):
        assert other.table[column].tolist() == cells.table[column][rows].tolist()
    assert applied.legend() == result.legend()


def test_a_model_points_out_cells_that_do_not_suit_it(cells, cohort_frame, caplog):
    model = cn.find_neighborhoods(cells, cn.Radius(25), 3, multi_seed=False).model
    with pytest.raises(cn.InputError, match="in µm, but these cells in px"):
        model.assign(cn.Cells(cohort_frame))
    with pytest.raises(cn.InputError, match="none of the model's types"):
        model.assign(cn.Cells(cohort_frame.assign(cell_type="other"), unit="um"))
    types = cohort_frame["cell_type"].astype(str).replace("Treg", "Regulatory")
    model.assign(cn.Cells(cohort_frame.assign(cell_type=types), unit="um"))
    assert "model's type 'Treg'" in caplog.text
    assert "not counted: 'Regulatory'" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "Update napari-cn"),
        ({"format": "other"}, "not a napari-cn model"),
        ({"centers": [[1]]}, "damaged"),
        ({"colors": ["red"] * 4}, "damaged"),
        ({"settings": {"n_cns": "x"}}, "damaged"),
    ],
)
def test_a_bad_model_file_gets_a_message(result, tmp_path, change, message):
    result.model.save(path := tmp_path / "cns.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(cn.InputError, match=message):
        cn.load_model(path)


def test_the_heatmap_colors_z_scores_and_prints_fractions(result):
    axes = result.plot().axes[0]
    mesh, means = axes.collections[0], result.means()
    assert np.allclose(mesh.get_array(), zscore(means))
    assert mesh.norm.vmin == -mesh.norm.vmax
    texts = [text.get_text().removeprefix("≈") for text in axes.texts]
    printed = [float(text) for text in texts if text[0] in ".01"]
    assert np.allclose(printed, means.to_numpy().ravel(), atol=0.0051)
    assert len(result.plot(numbers=False).axes[0].texts) == len(axes.texts) - means.size


def test_the_map_has_y_downward(result):
    assert result.plot("map", image="img 1").axes[0].yaxis_inverted()


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_figures_export(result, tmp_path, kind, start):
    result.export(path := tmp_path / f"heatmap.{kind}")
    assert path.read_bytes().startswith(start)
    assert list(tmp_path.iterdir()) == [path]


def test_text_stays_text(cohort_frame, tmp_path):
    types = np.resize([*HOSTILE, "cells"], len(cohort_frame))
    cells = cn.Cells(cohort_frame.assign(cell_type=types))
    result = cn.find_neighborhoods(cells, n_cns=4, multi_seed=False)
    result.rename(dict(enumerate(HOSTILE, 1))).export(tmp_path / "table.csv")
    table = pd.read_csv(tmp_path / "table.csv")
    assert table["name"].tolist() == ["'=1+1", *HOSTILE[1:]]
    assert {"'=1+1", "cells", "cells (type)"} <= set(table)
    for name in result.plots:
        assert "3: $a_b$" in rendered(result.plot(name), "svg").decode()
    assert "<b>" not in result._repr_html_()
