"""Cells without a value for a marker, against counts made without those cells."""

import numpy as np
import pandas as pd
import pytest

import napari_cn as cn

TREE = cn.Gates(
    [
        cn.Gate("T", "CD3+"),
        cn.Gate("CD8 T", "CD8+", "T"),
        cn.Gate("Other T", cn.Rest(), "T"),
        cn.Gate("B", "CD20+"),
    ],
    dict.fromkeys(["CD3", "CD8", "CD20"], 0.5),
)


@pytest.fixture
def frame():
    """Image p0 has no CD8 at all, and half of p1 has none."""
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.random((1200, 5)), columns=["x", "y", *TREE.thresholds])
    frame[["x", "y"]] *= 500
    frame["image"] = np.repeat([f"p{i}" for i in range(6)], 200)
    frame["side"] = np.where(frame["x"] < 250, "left", "right")
    frame.loc[:299, "CD8"] = np.nan
    return frame.assign(patient=frame["image"], group=np.repeat(["a", "b"], 600))


def gated(frame):
    cn.gate(cells := cn.Cells(frame, unit="um"), TREE)
    return cells


@pytest.mark.parametrize("within", [None, "side"])
@pytest.mark.parametrize(
    ("settings", "affected"),
    [
        ({"gates": True}, ["CD8 T", "Other T"]),
        ({"types": ["CD8 T", "Other T", "B"]}, ["CD8 T", "Other T"]),
        ({"of": ["CD8 T", "B"]}, ["CD8 T", "B"]),
    ],
)
def test_only_populations_that_need_the_marker_lose_cells(
    frame, settings, affected, within
):
    def count(frame):
        table = cn.abundance(gated(frame), "phenotype", within=within, **settings).table
        keys = ["population", "image", *(["within"] if within else [])]
        return table.set_index(keys)[["count", "total", "parent_count"]].sort_index()

    found, measured, complete = map(count, (frame, frame.dropna(), frame.fillna(0)))
    for name in found.index.unique("population"):
        if name in affected:
            assert not found.loc[name].loc[["p0"]].to_numpy().any()
            pd.testing.assert_frame_equal(
                found.loc[name].drop("p0"), measured.loc[name]
            )
        else:
            pd.testing.assert_frame_equal(found.loc[name], complete.loc[name])


@pytest.mark.parametrize("measure", ["fraction", "proportion", "density", "count"])
def test_a_patient_without_the_marker_is_not_tested_as_zero(frame, measure, tmp_path):
    project = cn.Project.create(tmp_path / "study", cn.Cells(frame, unit="um"))
    cn.gate(project, TREE)
    result = cn.compare_groups(project, "phenotype", gates=True, measure=measure)
    sizes = result.table.set_index("feature")["n_a"].to_dict()
    assert sizes == {"T": 3, "CD8 T": 2, "Other T": 2, "B": 3}
    assert "left out of 'CD8 T', 'Other T' in 'p0', 'p1'" in " ".join(result.notes)
    assert "lacked a marker" in result.methods()


def test_the_area_shrinks_with_the_measured_cells(frame):
    cells = gated(frame)
    cells.set_images(area=2)
    counts = cn.abundance(cells, "phenotype", gates=True)
    rows = counts.table.query("image == 'p1'").set_index("population")
    assert rows["area"].tolist() == [2, 1, 1, 2]
    assert rows["unmeasured"].tolist() == [0, 100, 100, 0]
    assert counts.by_patient["unmeasured"].sum() == 600
