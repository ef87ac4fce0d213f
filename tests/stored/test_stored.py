"""What each version of the formats stored still opens whole."""

import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

import napari_cn as cn
from napari_cn.analysis.results import results_of

HERE = Path(__file__).parent
MAKE = runpy.run_path(HERE / "make.py")


@pytest.fixture(params=sorted(HERE.glob("*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_every_run_is_current_and_gives_the_tables_that_it_gave(stored):
    project = cn.Project(stored / "study")
    assert [result.problem() for result in results_of(project)] == [None] * 12
    MAKE["write_tables"](project, stored / "found")
    for path in (stored / "expected").iterdir():
        expected = pd.read_csv(path)
        found = pd.read_csv(stored / "found" / path.name)[expected.columns]
        pd.testing.assert_frame_equal(found, expected, obj=path.name)
    assert cn.check_images(project)["outside"].tolist() == [0]


def test_the_model_and_the_gates_label_the_cells_as_they_did(stored):
    expected = pd.read_csv(stored / "expected" / "cells.csv")
    cells = cn.Project(stored / "study").read(columns=["cell_type", *MAKE["MARKERS"]])
    cells = cn.Cells(
        cells.table[["image", "x", "y", "cell_type", *MAKE["MARKERS"]]], unit="um"
    )
    cn.load_model(stored / "model.json").assign(cells)
    cn.gate(cells, cn.load_gates(stored / "gates.json"))
    for name in ("CN", "CN Class", "phenotype", "phenotype: Corner"):
        assert cells.table[name].tolist() == expected[name].tolist()


def test_the_rois_keep_every_decision(stored):
    (roi,) = cn.load_rois(stored / "rois.json")
    assert (roi.name, roi.group, roi.patient) == ("Left", "Early", "P0")
    assert roi.decisions() == {
        "slide": "S1",
        "outline": [[0, 0], [150, 0], [150, 150], [0, 150]],
        "points": {"CD8": [[0, 0, 1, 1], [9, 0, 10, 1], [0, 9, 1, 10]]},
        "accepted": ["CD3"],
    }
