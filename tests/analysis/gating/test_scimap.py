import numpy as np
import pandas as pd
import pytest

import napari_cn as cn

WORKFLOW = """,,A,B,C
all,Immune,anypos,anypos,
Immune,T,pos,,neg
Immune,Other,allneg,,anyneg
"""


@pytest.fixture
def sheet(tmp_path):
    def write(text):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv").write_text(text)
        return path

    return write


def test_the_workflow_becomes_a_tree(sheet):
    gates = cn.read_scimap_gates(sheet("markers,gates\nA,1\n"), sheet(WORKFLOW))
    assert str(gates).splitlines()[:3] == [
        "Immune: (A+ or B+)",
        "  T: C− A+",
        "  Other: A− (C−)",
    ]
    assert gates.thresholds == {"A": pytest.approx(np.e - 1)}


@pytest.mark.parametrize("text", ["gates,markers\n1,A\n", ",markers,gates\n0,A,1\n"])
def test_tables_as_people_save_them(sheet, text):
    clean = cn.read_scimap_gates(sheet("markers,gates\nA,1\n"), sheet(WORKFLOW))
    typed = cn.read_scimap_gates(sheet(text), sheet(WORKFLOW.replace("all,", "All,")))
    assert typed.as_json() == clean.as_json()


def test_each_image_column_is_an_override_and_others_take_the_median(sheet):
    gates = cn.read_scimap_gates(
        sheet("markers;a;b;c\nA;1,5;2,5;9\nB;;4;\n"), log1p=False
    )
    assert [gates.threshold("A", image) for image in "abcd"] == [1.5, 2.5, 9, 2.5]
    assert gates.threshold("B", "a") == 4


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("gates", "markers,gates\nA,700\n", "cannot be a logarithm"),
        ("gates", "markers,gates\nA,1\nA,2\n", "'A' twice"),
        ("gates", "markers,gates\nA,high\n", "row 2"),
        ("gates", "markers\nA\n", "no gates"),
        ("gates", "markers,gates\nA,1\n,2\n", "Row 3 .* names no marker"),
        ("phenotypes", WORKFLOW.replace(",neg", ",low"), "row 3: 'low' under 'C'"),
        ("phenotypes", "markers,gates\nA,1\n", "not a phenotype workflow"),
    ],
)
def test_a_bad_table_is_explained(sheet, table, text, message):
    with pytest.raises(cn.InputError, match=message):
        cn.read_scimap_gates(**{table: sheet(text)})


def test_the_calls_on_mcmicros_exemplar_are_those_of_its_log_gates(shared_data):
    folder = shared_data / "formats" / "mcmicro"
    cells = cn.Cells(pd.read_csv(folder / "exemplar-001--unmicst_cell.csv"))
    cn.gate(cells, cn.read_scimap_gates(folder / "manual_gates.csv"), "call")
    for marker, gate in pd.read_csv(folder / "manual_gates.csv").to_numpy():
        expected = np.log1p(cells.table[marker]) > gate
        assert cells.table[f"call: {marker}+"].tolist() == expected.tolist()
    gates = cn.read_scimap_gates(
        folder / "manual_gates.csv", folder / "phenotype_workflow.csv"
    )
    assert str(gates["NK cells"].rule) == "CD11B− CD57+ CD16+"
