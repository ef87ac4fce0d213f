import numpy as np
import pandas as pd
import pytest
from napari.layers import Points
from pandas.testing import assert_frame_equal

import napari_cn as cn


def same(one, other, **tolerance):
    assert_frame_equal(one.edges.iloc[:, :4], other.edges.iloc[:, :4], **tolerance)


def test_every_way_to_name_sections_gives_the_same_network(frame, run):
    expected = run(frame, section="section")
    same(run(frame.drop(columns="section")), expected)
    same(run(frame.drop(columns="z")), expected, atol=1e-6)
    same(run(frame, {"image": "section"}), expected)
    same(
        run(frame.drop(columns="z"), {"image": "section"}, section="section"),
        expected,
        atol=1e-6,
    )
    renamed = frame.drop(columns="section").rename(columns={"z": "depth"})
    same(run(renamed, {"z": "depth"}, section="depth"), expected)


def test_a_layer_with_z_and_sections_is_one_stack(frame, run):
    features = frame[["section", "cell_type"]]
    layer = Points(frame[["z", "y", "x"]].to_numpy(), features=features)
    same(run(layer, section="section", specimen=None, dims=3), run(frame))
    assert "Tumor zone" in layer.features


def test_a_file_that_begins_with_one_large_section_is_one_stack(tmp_path):
    x, y = np.random.default_rng(0).uniform(0, 900, (2, 12_000))
    section = np.repeat([1, 2], [11_000, 1000])
    table = {"x_um": x, "y_um": y, "z_um": 5 * section, "section": section}
    pd.DataFrame(table).to_csv(tmp_path / "stack.csv", index=False)
    cells = cn.read_cells(tmp_path / "stack.csv")
    assert len(cells.images) == 1
    assert cells.table["z"].tolist() == (5 * section).tolist()


def test_a_projects_images_with_their_z_are_sections(frame, run, tmp_path):
    names = frame["section"].map({1: "c", 2: "../a", 3: "b"})
    cells = cn.Cells(frame[["x", "y", "cell_type"]].assign(image=names), unit="um")
    project = cn.Project.create(tmp_path / "study", cells)
    project.set_images(z={"c": 0, "../a": 20, "b": 40})
    result, expected = run(project, keep_residuals=True), run(frame)
    reopened = cn.ZoneNetworks.of(cn.Project(project.path))
    same(reopened, expected)
    assert reopened.roster["row"].equals(expected.roster["row"])
    assert_frame_equal(reopened.model().full["Low"], result.model().full["Low"])
    assert reopened.residuals.shape == (len(frame), 7)
    zones = project.read().table["Tumor zone"]
    assert zones.tolist() == expected.source.table["Tumor zone"].tolist()
    assert reopened.problem() is None
    project.set_images(z={"b": 60})
    assert "z of 'b' has changed" in reopened.problem()


def test_specimens_do_not_leak_into_each_other(frame, run):
    other = frame.assign(cell_type=frame["cell_type"].to_numpy()[::-1])
    both = pd.concat([frame.assign(image="a"), other.assign(image="b")])
    result = run(both, {"image": "image"})
    assert result.specimens == ["a", "b"]
    assert_frame_equal(result.model("a").edges, run(frame).model().edges)
    patient = {"image": "image", "patient": {"a": "P", "b": "P"}}
    with pytest.raises(cn.InputError, match="same depth"):
        run(both, patient)
    assert run(both, patient, dims=2).fits["sections"].tolist() == [6]


def test_a_patients_cores_without_z_are_fitted_in_2d(cells, run):
    cells.set_images(patient="P")
    result = run(cells)
    assert result.fits.loc[0, ["specimen", "dims", "sections"]].tolist() == ["P", 2, 4]
    assert any("no z" in note for note in result.notes)


def test_a_volume_is_cut_into_slabs(frame, run):
    frame = frame.drop(columns="section").assign(z=np.linspace(0, 185, len(frame)))
    assert run(frame).roster["section"].unique().tolist() == [
        "slab 1",
        "slab 2",
        "slab 3",
    ]
    assert run(frame, slab=90).fits["sections"].tolist() == [2]


def test_unregistered_sections_are_refused_in_3d_until_transformed(
    frame, run, tmp_path
):
    moved, second = frame.copy(), frame["section"] == 2
    moved.loc[second, "x"] = 2000 - frame["y"]
    moved.loc[second, "y"] = frame["x"]
    with pytest.raises(cn.InputError, match="'1' and '2' overlap by 0%"):
        run(moved)
    assert run(moved, dims=2).fits["dims"].tolist() == [2]
    assert run(moved, align="center").fits["dims"].tolist() == [3]
    back, expected = [[0, 1, 0], [-1, 0, 2000], [0, 0, 1]], run(frame)
    same(run(moved, transforms={2: back}), expected)
    same(run(moved, transforms={("image", "2"): np.array(back)[:2]}), expected)
    (path := tmp_path / "t.csv").write_text(
        "Section;xx;xy;x0;yx;yy;y0\n2.0;0;1;0;-1;0;2000,0\n"
    )
    same(run(moved, transforms=path), expected)


@pytest.mark.parametrize(
    ("transforms", "message"),
    [
        ({9: np.eye(3)}, "transforms for '9', but the sections are '1', '2', '3'"),
        ({1: np.zeros((2, 3))}, "invertible affine"),
        ({1: "left"}, "invertible affine"),
        (np.eye(3), "mapping from sections"),
        ("missing.csv", "no file"),
    ],
)
def test_bad_transforms_are_named(frame, run, transforms, message):
    with pytest.raises(cn.InputError, match=message):
        run(frame, transforms=transforms)


@pytest.mark.parametrize(
    ("rows", "message"), [("", "no rows"), ("2,1,0,,0,1,0", "section '2' must be")]
)
def test_an_unfinished_table_of_transforms(frame, run, tmp_path, rows, message):
    (path := tmp_path / "t.csv").write_text(f"section,xx,xy,x0,yx,yy,y0\n{rows}\n")
    with pytest.raises(cn.InputError, match=message):
        run(frame, transforms=path)


def test_a_volume_in_millimeters_is_pointed_out(frame, run):
    z = np.random.default_rng(0).uniform(0, 0.18, len(frame))
    volume = frame.drop(columns="section").assign(z=z)
    assert "set the z scale" in " ".join(run(volume).notes)
    scaled = run(volume, {"z_scale": 1000})
    assert "z scale" not in " ".join(scaled.notes)
    assert scaled.roster["section"].nunique() == 3


def test_an_order_of_sections_taken_from_their_names_is_told(frame, run):
    frame = frame.drop(columns="z")
    assert "order of name" not in " ".join(run(frame).notes)
    named = frame.assign(section="S" + frame["section"].astype(str))
    assert "order of name: 'S1', 'S2', 'S3'" in " ".join(run(named).notes)
