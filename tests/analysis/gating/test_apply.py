import numpy as np
import pandas as pd
import pytest

import napari_cn as cn
from napari_cn.data.samples.markers import MARKERS

THRESHOLDS = dict.fromkeys(MARKERS[:10], 20.0)
PANEL = cn.immune_panel().with_thresholds(THRESHOLDS)
SQUARE = [(100, 100), (200, 100), (200, 200), (100, 200)]


def few(**markers):
    n = len(next(iter(markers.values())))
    return cn.Cells(pd.DataFrame({"x": range(n), "y": 0, **markers}))


def test_the_immune_panel_equals_boolean_masks(stained):
    result = cn.gate(stained, PANEL)
    table = stained.table
    has = table[list(THRESHOLDS)] > 20
    immune, t = has.CD45, has.CD45 & has.CD3
    b = immune & ~has.CD3 & has.CD20
    cd1c = immune & ~has.CD3 & ~has.CD20 & has.CD1C
    myeloid = immune & ~has.CD3 & ~has.CD20 & ~has.CD1C & has.CD68 & has.CSF1R
    leaves = {
        "CD8 T": t & has.CD8,
        "Treg": t & ~has.CD8 & has.FOXP3,
        "Other T": t & ~has.CD8 & ~has.FOXP3,
        "B": b,
        "CD1C+": cd1c,
        "CD163+": myeloid & has.CD163,
        "CD163−": myeloid & ~has.CD163,
        "Other immune": immune & ~(t | b | cd1c | myeloid),
        "Non-immune": ~immune,
    }
    masks = {**leaves, "Immune": immune, "T": t, "Myelomonocytic": myeloid}
    for name in ("CD8 T", "Treg", "B", "Myelomonocytic", "Non-immune"):
        masks[f"KI67+ {name}"] = masks[name] & has.KI67
    assert len(result.summary) == len(masks) == 17
    for name, mask in masks.items():
        assert table[f"phenotype: {name}"].tolist() == mask.tolist()
        assert result.summary.loc[name, "cells"] == mask.sum()
    for name, mask in leaves.items():
        assert (table["phenotype"] == name).tolist() == mask.tolist()
    by_image = result.by_image
    assert (by_image["cells"] <= by_image["parent_cells"]).all()
    assert (
        by_image["cells"].xs("T", level=1).tolist()
        == t.groupby(table["image"].astype(str)).sum().tolist()
    )


def test_suggested_thresholds_recover_the_planted_types(stained, caplog):
    result = cn.gate(stained, "immune")
    types, found = stained.table["cell_type"], stained.table["phenotype"]
    for name in ("CD8 T", "Treg", "B"):
        assert ((types == name) == (found == name)).mean() > 0.99
    assert "Suggested thresholds" in caplog.text
    assert "Otsu" in result.methods()
    assert set(result.gates.thresholds) == set(THRESHOLDS)


def test_suggestions_from_a_sample_ignore_the_order_of_rows(stained_frame, monkeypatch):
    monkeypatch.setattr("napari_cn.analysis.gating.apply.SAMPLE", 800)
    first, second = (
        cn.gate(cn.Cells(frame), "immune", workers=workers).gates
        for frame, workers in ((stained_frame, 1), (stained_frame[::-1], 4))
    )
    assert first == second


def test_a_project_a_layer_and_a_table_agree(stained, tmp_path, viewer_model):
    gates = PANEL.within(cn.Gate("Near", cn.Region([SQUARE], 50)))
    project = cn.Project.create(tmp_path / "study", stained)
    layer = cn.add_cells(viewer_model, stained)
    results = [cn.gate(source, gates) for source in (stained, project, layer)]
    for table in (project.read().table, layer.features):
        for column in results[0].run.columns:
            assert table[column].tolist() == stained.table[column].tolist()
    reopened = cn.Gating.of(project.path)
    assert reopened.gates == gates
    pd.testing.assert_frame_equal(
        reopened.summary, results[0].summary, check_dtype=False
    )


def test_overrides_hold_in_their_image_alone(stained, caplog):
    box, other = cn.Rectangle({"CD8": (20, None)}), cn.Rectangle({"CD8": (None, 3)})
    gates = cn.Gates(
        [cn.Gate("T", "CD3+"), cn.Gate("Box", box, overrides={"img 2": other})],
        {"CD3": 20},
        {"img 1": {"CD3": 70}, "img l": {"CD3": 1}},
    )
    cn.gate(stained, gates, "p")
    t = stained.table
    assert (t["p: T"] == (np.where(t.image == "img 1", 70, 20) < t.CD3)).all()
    assert (t["p: Box"] == np.where(t.image == "img 2", t.CD8 <= 3, t.CD8 > 20)).all()
    assert "unknown images: 'img l'" in caplog.text


def test_an_override_for_a_name_that_two_projects_use_is_refused(stained, tmp_path):
    projects = [cn.Project.create(tmp_path / name, stained) for name in "ab"]
    with pytest.raises(cn.InputError, match="PROJECT/IMAGE"):
        cn.gate(projects, PANEL.with_thresholds({"CD45": 1e9}, "img 0"))
    result = cn.gate(projects, PANEL.with_thresholds({"CD45": 1e9}, "b/img 0"))
    immune = result.by_image["cells"].xs("Immune", level=1)
    assert immune.index[immune == 0].tolist() == ["b/img 0"]


def test_overlaps_go_to_the_first_sibling_and_flags_name_nothing():
    cells = few(A=[1, 1, 0, 0], B=[1, 0, 1, 0])
    gates = [
        cn.Gate("flag", "A+", flag=True),
        cn.Gate("below flag", "B+", "flag"),
        cn.Gate("a", "A+"),
        cn.Gate("b", "B+"),
        cn.Gate("b and a", "A+", "b"),
    ]
    result = cn.gate(cells, cn.Gates(gates, {"A": 0.5, "B": 0.5}))
    assert cells.table["phenotype"].tolist() == ["a", "a", "b", "Unassigned"]
    assert result.summary["overlap"].tolist() == [0, 0, 0, 1, 0]
    assert "phenotype: 1 of 'b'" in result.notes[0]


@pytest.mark.parametrize("values", [[9, np.nan, 0], ["9", "#N/A", "0"]])
def test_a_missing_marker_is_neither_positive_nor_negative(values):
    cells = few(A=values)
    cn.gate(cells, cn.Gates([cn.Gate("pos", "A+"), cn.Gate("neg", "A-")], {"A": 1}))
    assert cells.table["phenotype"].tolist() == ["pos", "Unassigned", "neg"]


def test_a_single_precision_value_at_the_threshold_is_negative():
    cells = few(A=np.float32([0.07, 0.08]))
    cn.gate(cells, cn.Gates([cn.Gate("pos", "A+")], {"A": 0.07}))
    assert cells.table["phenotype: pos"].tolist() == [False, True]


def test_an_unknown_marker_is_named_with_the_column_that_it_may_be():
    with pytest.raises(cn.InputError, match=r"'CD8a' \(is it 'CD8'\?\)"):
        cn.gate(few(CD8=[1.5, 2], CD4=[0.5, 1]), [cn.Gate("T", "CD8a+")])


@pytest.mark.parametrize(
    ("gates", "message"),
    [
        (
            [("a", "A+", "b"), ("b", "A+", "a"), ("c", "A+", "b")],
            "cycle: 'a' in 'b' in 'a'",
        ),
        ([("a", "A+", "a")], "cycle: 'a' in 'a'"),
        ([("a", "A+", "T")], "parent of 'a', 'T', is not a gate"),
        ([("a", "A+"), ("a", "A-")], "Several gates are named 'a'"),
        ([("Unassigned", "A+")], "kept for cells in no gate"),
        ([("a", "text+")], "holds text"),
        ([(str(i), "A+") for i in range(201)], "at most 200"),
        ([], "no gates"),
    ],
)
def test_an_unsound_tree_is_refused_and_nothing_is_written(gates, message):
    cells = few(A=[1, 2], text=["p", "q"])
    with pytest.raises(cn.InputError, match=message):
        cn.gate(cells, [cn.Gate(*each) for each in gates])
    assert cells.columns == ["A", "text"]


def test_a_marker_of_another_number_is_not_offered_as_the_one_meant():
    with pytest.raises(cn.InputError, match=r"no marker 'CD163'\. "):
        cn.gate(few(CD16=[1, 2]), [cn.Gate("M2", "CD163+")])


def test_thresholds_of_misspelled_markers_are_pointed_out(caplog):
    cells = few(A=[1, 2], B=[1, 2])
    overrides = {cells.images.index[0]: {"AA": 1}}
    cn.gate(cells, cn.Gates([cn.Gate("a", "A+")], {"a": 1, "B": 1}, overrides))
    assert "thresholds of 'AA', 'a' are not used" in caplog.text


def test_a_tree_of_flags_says_that_it_gives_no_types(caplog):
    cn.gate(few(A=[1, 2]), [cn.Gate("a", "A+", flag=True)])
    assert "only flags, so no cell has a phenotype" in caplog.text


def test_an_empty_parent_is_pointed_out(caplog):
    gates = cn.Gates([cn.Gate("T", "A+"), cn.Gate("Treg", "B+", "T")], {"A": 99})
    result = cn.gate(few(A=[1, 2], B=[1, 5]), gates)
    assert "No cell is in 'T', so 'Treg' below it" in caplog.text
    assert np.isnan(result.summary.loc["Treg", "of_parent"])


def test_the_area_of_a_spatial_gate_feeds_densities():
    x, y = np.mgrid[10:4000:200, 10:4000:200].reshape(2, -1)
    cells = cn.Cells(pd.DataFrame({"x": x, "y": y, "A": 1.5}), pixel_size=0.5)
    region = cn.Region([np.multiply([(0, 0), (1, 0), (1, 1), (0, 1)], 2000) + 500], 0)
    gates = cn.Gates([cn.Gate("a", "A+")], {"A": 0}).within(cn.Gate("zone", region))
    summary = cn.gate(cells, gates).summary
    assert summary.loc["a", ["cells", "area", "density"]].tolist() == [100, 1, 100]
    table = cn.abundance(cells, labels="phenotype", gates=True).table
    assert table["density"].tolist() == [100, 100]


def test_a_spatial_gate_needs_a_pixel_size_and_outlines_on_every_image(stained_frame):
    gates = [cn.Gate("zone", cn.Region({"img 0": [SQUARE]}))]
    with pytest.raises(cn.InputError, match="pixel size"):
        cn.gate(cn.Cells(stained_frame), gates)
    cells = cn.Cells(stained_frame, unit="um")
    with pytest.raises(cn.InputError, match="not drawn on 'img 1', 'img 2', 'img 3'"):
        cn.gate(cells, gates)
    assert cn.gate(cells, gates, images=["img 0"]).summary["cells"].item() > 0


def test_imported_columns_stay_and_gatings_coexist(stained):
    types = stained.table["cell_type"].tolist()
    for name in ("cell_type", "A b", "a_b"):
        cn.gate(stained, PANEL, name)
    assert stained.table["cell_type (imported)"].tolist() == types
    assert set(cn.Gating.all(stained)) == {"cell_type", "A b", "a_b"}
    assert "a_b: T" not in stained.label_columns()
    cn.gate(stained, PANEL.without("T"), "a_b")
    assert "a_b: T" not in stained.columns
    assert "A b: T" in stained.columns


@pytest.mark.parametrize("name", ["CD45", "x", "CN", "phenotype: T", ""])
def test_a_name_that_is_in_use_is_refused(stained, name):
    cn.gate(stained, PANEL)
    with pytest.raises(cn.InputError, match="name"):
        cn.gate(stained, PANEL, name)


@pytest.mark.parametrize("on_disk", [False, True])
def test_gating_again_puts_neighborhoods_out_of_date(stained, tmp_path, on_disk):
    source = cn.Project.create(tmp_path / "study", stained) if on_disk else stained
    cn.gate(source, PANEL)
    neighborhoods = cn.find_neighborhoods(
        source, n_cns=3, labels="phenotype", multi_seed=False
    )
    assert neighborhoods.problem() is None
    cn.gate(source, PANEL.with_thresholds({"CD3": 60}))
    assert "out of date" in neighborhoods.problem()


def test_names_stay_text(stained, tmp_path):
    project = cn.Project.create(tmp_path / "study", stained)
    gates = [cn.Gate("=1+1", "CD3+"), cn.Gate("$a_b$", "CD8+", "=1+1")]
    result = cn.gate(project, gates, "../<b>x</b>")
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
    for plot in result.plots:
        result.export(tmp_path / "plot.svg", plot)
        assert "$a_b$" in (tmp_path / "plot.svg").read_text("utf-8")
    result.export(tmp_path / "table.csv")
    assert "'=1+1" in (tmp_path / "table.csv").read_text("utf-8")


def test_cells_outside_a_region_take_no_part_in_neighborhoods(stained):
    half = cn.Region([[(-900, -900), (150, -900), (150, 900), (-900, 900)]], 0)
    cn.gate(stained, PANEL.within(cn.Gate("Half", half)))
    inside = stained.table["phenotype: Half"]
    assert 0.1 < inside.mean() < 0.9
    alone = cn.Cells(stained.table[inside], unit="um")
    for cells in (stained, alone):
        cn.find_neighborhoods(cells, n_cns=3, labels="phenotype", sample="all")
    assert (stained.table["CN"][~inside] == -1).all()
    assert stained.table["CN"][inside].tolist() == alone.table["CN"].tolist()
