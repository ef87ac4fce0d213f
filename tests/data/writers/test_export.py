import csv
import shutil
from functools import partial

import anndata
import numpy as np
import pandas as pd
import pytest

import napari_cn as cn
from napari_cn.data.writers import from_memory, from_project
from napari_cn.data.writers.csv import guarded, unguarded

SUFFIXES = [".csv", ".tsv.gz", ".parquet", ".h5ad"]


def read_elsewhere(path):
    """An export, as pandas or anndata alone read it."""
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    if path.suffix != ".h5ad":
        separator = "\t" if ".tsv" in path.name else ","
        return pd.read_csv(path, sep=separator, float_precision="round_trip")
    data = anndata.read_h5ad(path)
    assert data.obs_names.is_unique
    measured = dict(zip(data.var_names, data.X.T, strict=True)) if data.n_vars else {}
    axes = dict(zip("xyz", data.obsm["spatial"].T, strict=False))
    return data.obs.assign(**measured, **axes).reset_index(drop=True)


def plain(values):
    return [None if pd.isna(value) else value for value in values.tolist()]


@pytest.fixture
def analyzed(cohort_frame, tmp_path):
    frame = cohort_frame.assign(CD8=np.random.default_rng(0).random(len(cohort_frame)))
    frame.loc[3, ["x", "CD8"]] = np.nan
    project = cn.Project.create(tmp_path / "study", cn.Cells(frame, pixel_size=0.5))
    cn.find_neighborhoods(project, n_cns=3).rename({1: "Tumor"})
    return project


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_other_tools_read_every_value(analyzed, tmp_path, suffix, monkeypatch):
    for module in (from_memory, from_project):
        monkeypatch.setattr(module, "block_rows", lambda _: 500)
    cells = analyzed.read()
    for source in (analyzed, cells):
        found = read_elsewhere(cn.export_cells(source, tmp_path / f"cells{suffix}"))
        assert {*found} == {*cells.table, "unit", "pixel_size"}
        for name, values in cells.table.items():
            assert plain(found[name]) == plain(values), name
        assert {*found["unit"], *found["pixel_size"]} == {"px", 0.5}


def test_a_large_project_goes_image_by_image(analyzed, tmp_path, monkeypatch):
    monkeypatch.setattr(from_project, "MOST_SORTED", 0)
    found = pd.read_parquet(cn.export_cells(analyzed, tmp_path / "a.parquet"))
    assert (found["image"] != found["image"].shift()).sum() == 4
    found = found.sort_values("cell_id")
    assert found["CN"].tolist() == analyzed.read().table["CN"].tolist()


def test_workers_do_not_change_the_file(analyzed, tmp_path):
    files = [
        cn.export_cells(analyzed, tmp_path / f"{n}.csv", workers=n) for n in (1, 8)
    ]
    assert files[0].read_bytes() == files[1].read_bytes()


def test_anndata_has_markers_in_x_and_colors(analyzed, tmp_path):
    data = anndata.read_h5ad(cn.export_cells(analyzed, tmp_path / "a.h5ad"))
    assert list(data.var_names) == ["CD8"]
    assert "CN diversity" in data.obs
    colors = dict(
        zip(
            data.obs["CN Class"].cat.categories,
            data.uns["CN Class_colors"],
            strict=True,
        )
    )
    assert colors["Tumor"] == analyzed.colors("CN Class")["Tumor"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_results_of_different_runs_are_never_pooled(analyzed, tmp_path, suffix, caplog):
    old = analyzed.read("img 3").table["CN"].tolist()
    cn.find_neighborhoods(analyzed, n_cns=5, images=["img 0", "img 1"])
    found = read_elsewhere(cn.export_cells(analyzed, tmp_path / f"a{suffix}"))
    assert (
        found["CN"].notna().tolist() == found["image"].isin(["img 0", "img 1"]).tolist()
    )
    assert "left blank in 'img 2', 'img 3'" in caplog.text
    alone = cn.export_cells(analyzed, tmp_path / f"b{suffix}", images=["img 3"])
    assert read_elsewhere(alone)["CN"].tolist() == old


def test_stale_results_are_pointed_out(project, tmp_path, caplog):
    cn.find_neighborhoods(project, cn.Radius(30), n_cns=3)
    project.set_images(unit={"img 1": "px"})
    cn.export_cells(project, tmp_path / "a.csv")
    assert "out of date in 'img 1'" in caplog.text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_images_with_unlike_columns(tmp_path, suffix):
    base = {"x": [1.0, 2.0], "y": [3.0, 4.0]}
    a = {
        "image": "a",
        "cell_id": [7, 8],
        "n": [1, 2],
        "flag": [True, False],
        "t": ["B", "A"],
    }
    b = {
        "image": "b",
        "cell_id": ["p", "q"],
        "n": [0.5, np.nan],
        "t": ["C", None],
        "k": [1, 2],
    }
    project = cn.Project.create(tmp_path / "study", pd.DataFrame(base | a))
    project.add(pd.DataFrame(base | b))
    found = read_elsewhere(cn.export_cells(project, tmp_path / f"a{suffix}"))
    assert {
        name: plain(found[name]) for name in ("cell_id", "n", "flag", "t", "k")
    } == {
        "cell_id": ["7", "8", "p", "q"],
        "n": [1, 2, 0.5, None],
        "flag": [True, False, None, None],
        "t": ["B", "A", "C", None],
        "k": [None, None, 1, 2],
    }


def test_a_column_that_is_not_the_sample_sheets_stays(cells, tmp_path):
    cells.set_images(group="Treated", area=2.0)
    found = pd.read_csv(cn.export_cells(cells, tmp_path / "a.csv"))
    assert found["group (imported)"].tolist() == cells.table["group"].tolist()
    assert list(found)[-4:] == ["unit", "patient", "group", "image_area"]


def test_chosen_columns(analyzed, tmp_path):
    found = pd.read_csv(cn.export_cells(analyzed, tmp_path / "a.csv", columns=["CN"]))
    assert list(found)[:6] == ["image", "cell_id", "x", "y", "CN", "unit"]


def test_a_spreadsheet_finds_no_formula(tmp_path):
    texts = ["=1+1", "+A", "-x", "@SUM(1)", "'=a", 'a,"b"\nc']
    frame = pd.DataFrame({"x": -1.5, "y": 0, "=h": texts})
    frame = frame.assign(image=texts, cell_type=texts, cell_id=texts)
    cells = cn.Cells(frame, patient=dict(zip(texts, texts, strict=True)))
    with cn.export_cells(cells, tmp_path / "a.csv").open(
        encoding="utf-8-sig", newline=""
    ) as file:
        rows = list(csv.reader(file))
    assert {cell for row in rows for cell in row if cell[0] in "=+-@"} == {"-1.5"}
    assert [unguarded(row[0]) for row in rows[1:]] == texts


def test_guarding_can_be_undone():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        text = "".join(rng.choice(list("'=-+1.a"), rng.integers(0, 5)))
        assert unguarded(guarded(text)) == text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_keeps_the_old_file(analyzed, tmp_path, suffix):
    (tmp_path / "out").mkdir()
    path = tmp_path / "out" / f"a{suffix}"
    path.write_text("old")
    runner = cn.Runner(on_progress=lambda *_: runner.cancel())
    with pytest.raises(cn.Cancelled):
        cn.export_cells(analyzed, path, workers=runner)
    shutil.rmtree(analyzed.store("img 2").table("cells") / "X")
    with pytest.raises(cn.ImagesFailed, match="img 2"):
        cn.export_cells(analyzed, path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("a.xlsx", {}, "End its name in"),
        ("absent/a.csv", {}, "no folder"),
        ("a.csv", {"images": ["nope"]}, "no image 'nope'"),
        ("a.csv", {"columns": ["CN"]}, "no column 'CN'"),
    ],
)
def test_bad_input(cells, tmp_path, name, options, reason):
    with pytest.raises(cn.InputError, match=reason):
        cn.export_cells(cells, tmp_path / name, **options)


@pytest.mark.parametrize("way", ["cells", "layer", "project", "project of cells"])
def test_an_imported_file_is_never_replaced(way, cohort_frame, tmp_path, viewer_model):
    cohort_frame.to_csv(path := tmp_path / "mine.csv", index=False)
    before, source = path.read_bytes(), cn.read_cells(path)
    if way == "layer":
        source = cn.add_cells(viewer_model, source)
    elif way == "project":
        source = cn.import_cells(tmp_path / "study", path).path
    elif way == "project of cells":
        source = cn.Project.create(tmp_path / "study", source)
    for write in (partial(cn.export_cells, source), cn.abundance(source).export):
        with pytest.raises(cn.InputError, match="imported from"):
            write(path)
    assert path.read_bytes() == before

    (earlier := tmp_path / "earlier.csv").write_text("an earlier export")
    assert len(pd.read_csv(cn.export_cells(source, earlier))) == len(cohort_frame)
