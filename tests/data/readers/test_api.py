"""Several files, second tables and other formats, into memory and into projects."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import sparse

import napari_cn as cn
from napari_cn.data.project import cells_table, matrix, spool
from napari_cn.data.readers import anndata as annotated


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.name != ".lock")
    return {path: path.is_file() and path.read_bytes() for path in files}


def values(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


def test_what_was_chosen_is_printed(write, capsys):
    cn.read_cells(write("Image,Class,Centroid X µm,Centroid Y µm\na,T,1,2\n"))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines == [
        "'cells.csv': table, 1 cell",
        "x 'Centroid X µm'",
        "y 'Centroid Y µm'",
        "cell type 'Class'",
        "cell id the row",
        "image 'Image'",
        "unit µm (from 'Centroid X µm')",
    ]


def test_a_folder_gives_an_image_per_file(write, tmp_path, caplog):
    write("x,y,CD3\n1,1,0.5\n", "s10.csv")
    write("x\ty\ttype\n2\t2\tB\n", "s2.tsv")
    write("marker,gate\nCD3,1\n", "gates.csv")
    cells = cn.read_cells(tmp_path)
    assert values(cells.table.drop(columns=["cell_id", "y"])) == {
        "image": ["s2", "s10"],
        "x": [2, 1],
        "cell_type": ["B", None],
        "CD3": [None, 0.5],
    }
    assert "without cell positions: 'gates.csv'" in caplog.text


def test_files_of_one_name_are_told_apart_by_their_folders(write, tmp_path):
    for sample in "ab":
        write("x,y\n1,1\n", f"{sample}/out/cells.csv")
    assert list(cn.read_cells(tmp_path).images.index) == ["a cells", "b cells"]


def test_images_of_one_name_in_two_files_are_never_pooled(write):
    files = [write("image,x,y\n1,1,1\n", name) for name in ("a.csv", "b.csv")]
    with pytest.raises(cn.InputError, match="both have an image '1'"):
        cn.read_cells(files)
    assert list(cn.read_cells(files, image=False).images.index) == ["a", "b"]


def test_a_damaged_table_in_a_folder_is_not_passed_over(write, tmp_path):
    write("x,y\n1,1\n", "a.csv")
    write("x,y\n1,1\n2", "b.csv")
    with pytest.raises(cn.InputError, match=r"'b.csv'.*cut short"):
        cn.read_cells(tmp_path)


def test_types_are_joined_by_image_and_id(write, caplog):
    path = write("image,id,x,y\na,7,0,0\nb,7,1,1\na,2,2,2\nb,2,3,3\n")
    types = write("Image;Cell ID;Phenotype\nb;2;D\nb;7;B\na;7;A\nc;1;E\n", "types.csv")
    table = cn.read_cells(path, types_from=types).table
    assert values(table)["cell_type"] == ["A", "B", None, "D"]
    assert "no row for 1 cell" in caplog.text
    assert "1 row of 'types.csv'" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,type\n7,A\n", "column that names the image"),
        ("id,type\n7,A\n7,B\n", "differing rows"),
        ("id,type\n8,A\n", "No row of 'types.csv' matches"),
        ("id,leiden,kmeans\n7,1,2\n", "'leiden', 'kmeans'"),
    ],
)
def test_types_that_cannot_be_joined(content, message, write):
    path = write("image,id,x,y\na,7,0,0\nb,7,1,1\n")
    with pytest.raises(cn.InputError, match=message):
        cn.read_cells(path, types_from=write(content, "types.csv"))


def test_cosmx_ids_include_the_field_if_they_must_and_counts_are_joined(write):
    header = "fov,cell_ID,CenterX_global_px,CenterY_global_px\n"
    path = write(header + "1,1,5,5\n2,1,9,9\n", "s_metadata_file.csv")
    write("fov,cell_ID,CD4\n2,1,20\n1,0,99\n1,1,10\n", "s_exprMat_file.csv")
    table = cn.read_cells(path).table
    assert values(table[["cell_id", "CD4"]]) == {
        "cell_id": ["1_1", "2_1"],
        "CD4": [10, 20],
    }


def test_halo_phenotypes_come_before_its_markers(write):
    header = "Object Id,XMin,XMax,YMin,YMax,Treg,CD4 Positive,CD4 Cell Intensity\n"
    table = cn.read_cells(write(header + "0,0,2,4,8,1,1,0\n1,0,2,4,8,0,1,0\n")).table
    assert table["cell_type"].tolist() == ["Treg", "Negative"]
    assert table.loc[0, ["x", "y"]].tolist() == [1, 6]


def test_geojson_from_older_qupath(write):
    def feature(kind, box, name):
        measured = [{"name": "CD8", "value": "NaN"}, {"name": "Area", "value": 4}]
        return {
            "id": f"Path{kind}Object",
            "geometry": shapely.box(*box).__geo_interface__,
            "properties": {"classification": {"name": name}, "measurements": measured},
        }

    features = [
        feature("Annotation", (0, 0, 10, 10), "Follicle"),
        feature("Annotation", (0, 0, 99, 99), "Tissue"),
        feature("Cell", (2, 4, 4, 6), "B"),
        feature("Detection", (50, 60, 52, 62), "T"),
    ]
    table = cn.read_cells(write(json.dumps(features), "a.geojson")).table
    assert table[["x", "y", "cell_type", "Area", "Parent"]].to_numpy().tolist() == [
        [3, 5, "B", 4, "Follicle"],
        [51, 61, "T", 4, "Tissue"],
    ]


@pytest.fixture
def adata():
    obs = pd.DataFrame({"leiden": pd.Categorical(list("1121"))}, list("pqrs"))
    counts = sparse.csr_matrix(np.arange(12.0).reshape(4, 3))
    adata = anndata.AnnData(counts, obs, pd.DataFrame(index=["CD3", "CD4", "CD8"]))
    adata.obsm["spatial"] = np.arange(8.0).reshape(4, 2)
    return adata


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_anndata_on_disk(adata, suffix, tmp_path, monkeypatch, caplog):
    getattr(adata, f"write_{suffix}")(path := tmp_path / f"a.{suffix}")
    table = cn.read_cells(path, cell_type="leiden").table
    assert table.iloc[2].tolist() == ["a", "r", 4, 5, "2", 6, 7, 8]
    monkeypatch.setattr(annotated, "PANEL", 2)
    monkeypatch.setattr(annotated, "MAX_VALUES", 5)
    assert "CD4" not in cn.read_cells(path).table
    assert "markers=" in caplog.text
    assert cn.read_cells(path, markers=["CD4"]).table["CD4"].tolist() == [1, 4, 7, 10]


@pytest.mark.filterwarnings("ignore")
def test_spatialdata_cells_are_placed_by_their_shapes(adata, tmp_path):
    store = tmp_path / "study.zarr"
    del adata.obsm["spatial"]
    adata.obs = adata.obs.assign(region=pd.Categorical(list("abab")), n=[7, 7, 2, 2])
    adata.uns["spatialdata_attrs"] = {"region_key": "region", "instance_key": "n"}
    adata.write_zarr(store / "tables/table")
    (store / ".zgroup").write_text('{"zarr_format": 2}')
    for name, y in (("a", 10), ("b", 20)):
        (folder := store / "shapes" / name).mkdir(parents=True)
        points = shapely.to_wkb(shapely.points([2, 7], y))
        pd.DataFrame({"geometry": points}, [2, 7]).to_parquet(folder / "shapes.parquet")
    table = cn.read_cells(store).table
    assert table[["image", "cell_id", "x", "y"]].to_numpy().tolist() == [
        *(["a", 7, 7, 10], ["b", 7, 7, 20], ["a", 2, 2, 10], ["b", 2, 2, 20])
    ]


def test_a_misspelled_keyword_is_named(write):
    with pytest.raises(cn.InputError, match=r"'celltype'.*'cell_type'"):
        cn.read_cells(write("x,y\n1,1\n"), celltype="a")


@pytest.fixture
def frame():
    rng, n = np.random.default_rng(0), 400
    late = np.arange(n) > 380
    return pd.DataFrame(
        {
            "image": rng.choice(["../a/b", "=1+1", "img 10", "img 9"], n),
            "cell_id": [f"c{i}" for i in range(n)],
            "x": rng.normal(size=n),
            "y": rng.normal(size=n),
            "cell_type": np.where(late, "<b>late</b>", rng.choice(["T", "B", None], n)),
            "CD8": np.where(rng.random(n) < 0.1, np.nan, rng.random(n)),
            "cluster": rng.integers(5, size=n),
            "count": pd.array(np.where(late, None, 3), "Int64"),
            "gated": rng.random(n) < 0.5,
            "note": np.where(late, "fold", None),
        }
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("held", [0, 2**26])
def test_a_streamed_import_holds_what_the_file_does(
    frame, suffix, held, tmp_path, small_blocks, monkeypatch
):
    monkeypatch.setattr(spool, "_HELD_BYTES", held)
    monkeypatch.setattr(matrix, "BAND_ROWS", 32)
    monkeypatch.setattr(matrix, "_CHUNK_VALUES", 96)
    if not held:  # image after image, but for a few late rows
        frame = pd.concat([frame[:380].sort_values("image"), frame[380:]])
    for name in ("NUMBER_ROWS", "TEXT_ROWS"):
        monkeypatch.setattr(cells_table, name, 48)
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"cells.{suffix}", index=False)
    project = cn.import_cells(tmp_path / "study", path)
    assert values(project.read().table) == values(frame)
    assert project.read().table["cluster"].dtype == np.int64
    assert (project.kind("cluster").labels, project.kind("CD8").labels) == (True, False)
    assert {each.name for each in tmp_path.iterdir()} == {"study", path.name}
    assert not project.scratch.exists()


def test_a_stored_table_opens_in_anndata(frame, tmp_path):
    frame.assign(cell_id=range(400)).to_csv(path := tmp_path / "cells.csv", index=False)
    store = cn.import_cells(tmp_path / "study", path).store("img 9")
    adata, expected = (
        anndata.read_zarr(store.table("cells")),
        frame.query("image == 'img 9'"),
    )
    assert adata.obs["cell_id"].tolist() == expected.index.tolist()
    np.testing.assert_array_equal(adata.to_df()["CD8"], expected["CD8"])


def test_later_imports_follow_the_earlier_and_can_order_all_groups(write, tmp_path):
    cn.import_cells(tmp_path / "study", write("x,y\n1,1\n", "b.csv"), group={"b": "B"})
    project = cn.import_cells(
        tmp_path / "study",
        write("x,y\n2,2\n", "a.csv"),
        group={"a": "A"},
        group_order=["A", "B"],
    )
    assert project.read().table["x"].tolist() == [1, 2]
    assert list(project.images["group"].cat.categories) == ["A", "B"]


def test_a_failed_import_changes_nothing(write, tmp_path, monkeypatch):
    good, old = write("x,y\n1,1\n", "new.csv"), write("x,y\n1,1\n", "old.csv")
    cut, sheet = write("x,y\n1,1\n2", "cut.csv"), write("image,group\nnew,A\nnew,B\n")
    with pytest.raises(cn.InputError):
        cn.import_cells(study := tmp_path / "study", [good, cut])
    assert not study.exists()
    cn.import_cells(study, old)
    before = snapshot(study)
    for files, options in (
        ([good, cut], {}),
        ([good, old], {}),
        (good, {"samples": sheet}),
    ):
        with pytest.raises(cn.InputError):
            cn.import_cells(study, files, **options)
        assert snapshot(study) == before

    runner = cn.Runner(1, lambda stage, *_: stage == "Importing" and runner.cancel())
    with pytest.raises(cn.Cancelled):
        cn.import_cells(study, good, workers=runner)

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(cells_table, "_stream", full)
    with pytest.raises(cn.ImagesFailed, match="No space"):
        cn.import_cells(study, good)
    assert snapshot(study) == before


def test_columns_that_may_be_the_type_are_named(write, caplog):
    path = write("x,y,Tumor,T cell,leiden,CD8\n1,2,1,0,4,0.5\n3,4,0,1,5,7\n")
    assert "cell_type" not in cn.read_cells(path).table
    assert "cell_type=, from 'leiden', 'T cell', 'Tumor'." in caplog.text
    caplog.clear()
    cn.read_cells(path, cell_type=False)
    assert not caplog.text


def test_an_image_of_several_patients_is_pointed_out(write, caplog):
    path = write("Patient,Image,x,y\nA,1,0,0\nA,1,1,1\nB,1,0,0\n")
    cn.read_cells(path)
    assert "split='Patient'" in caplog.text
    assert cn.read_cells(path, split="Patient").images["cells"].tolist() == [2, 1]


def test_images_that_take_two_columns(write):
    path = write("Sample,ROI,x,y\nA,1,0,0\nA,2,1,1\nB,1,0,0\n")
    with pytest.raises(cn.InputError, match=r"image='Sample'.*split='ROI'"):
        cn.read_cells(path)
