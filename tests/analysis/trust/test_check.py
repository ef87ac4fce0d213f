import numpy as np
import pandas as pd
import pytest
from scipy import stats

import napari_cn as cn
from napari_cn.analysis.groups.batches import confounding
from napari_cn.analysis.trust import refits
from napari_cn.analysis.trust.check import trust_of

QUICK = {"seeds": 2, "resamples": 3}


def test_planted_faults_are_found_and_sound_cns_pass(planted, planted_frame):
    table = cn.check_trust(planted).table.set_index("name")
    assert (
        table["cells"].to_dict() == planted_frame["cell_type"].value_counts().to_dict()
    )
    assert table.loc[["Tumor", "Stroma", "Follicle"], "cautions"].eq("").all()
    assert table.loc[["Tumor", "Smear", "Rare"], "patients"].tolist() == [12, 6, 1]
    assert table["seed_stability"].eq(1).all()
    rare = table.loc["Rare"]
    assert (rare["top_patient"], rare["top_patient_share"]) == ("P0", 1)
    assert rare["patient_stability"] < 0.9
    for words in ("Small", "Only 1 of 12 patients", "100% of its cells"):
        assert words in rare["cautions"]
    assert table.loc["Smear", "cautions"] == "Found almost only in batch 'late'."


def test_batch_q_equals_scipys(planted, planted_frame):
    table = cn.check_trust(planted, **QUICK).table.set_index("name")
    keys = [planted_frame["batch"], planted_frame["patient"]]
    shares = pd.crosstab(keys, planted_frame["cell_type"], normalize="index")
    p = stats.kruskal(shares.loc["early"], shares.loc["late"]).pvalue
    np.testing.assert_allclose(
        table.loc[shares.columns, "batch_q"], stats.false_discovery_control(p)
    )


def test_cns_cut_from_noise_depend_on_the_seed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((3000, 2)), columns=["x", "y"])
    cells = cn.Cells(frame.assign(cell_type=rng.choice(list("abcdefgh"), 3000)))
    cn.find_neighborhoods(cells, n_cns=6, multi_seed=False)
    trust = cn.check_trust(cells, **QUICK)
    assert trust.table["cautions"].str.contains("Depends on the seed").sum() >= 4
    assert trust.table["patient_stability"].isna().all()
    assert trust.notes == ["Resampling needs at least 3 patients."]
    assert "bootstrap" not in trust.methods()


def test_the_run_is_left_alone_and_the_check_reopens(project):
    run = cn.find_neighborhoods(project, n_cns=4).run
    before = project.read().table
    trust = cn.check_trust(project, **QUICK)
    reopened = cn.Project(project.path)
    assert reopened.runs["cn"].id == run.id
    pd.testing.assert_frame_equal(reopened.read().table, before)
    pd.testing.assert_frame_equal(cn.Trust.of(reopened).table, trust.table)
    assert trust_of(reopened).run.id == trust.run.id
    with pytest.raises(cn.InputError, match="whole project"):
        cn.check_trust(reopened.read(["img 0"]))


def test_source_row_order_and_workers_change_nothing(project, cohort_frame):
    tables = []
    for source, workers in ((project, 1), (cn.Cells(cohort_frame[::-1], unit="um"), 4)):
        cn.find_neighborhoods(source, n_cns=4, sample=1000)
        tables.append(cn.check_trust(source, workers=workers, **QUICK).table)
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("sample", [1000, "all"])
def test_a_large_cohort_is_checked_on_a_pool(planted_frame, monkeypatch, sample):
    monkeypatch.setattr(refits, "POOL", 2400)
    cells = cn.Cells(planted_frame)
    cn.find_neighborhoods(cells, n_cns=5, sample=sample)
    trust = cn.check_trust(cells, **QUICK)
    assert 2400 <= trust.run.details["pool"] <= 2412
    assert "from a pool of 2,4" in trust.methods()
    assert trust.table["seed_stability"].eq(1).all()


def test_a_check_follows_names_and_lapses_with_the_run_or_the_patients(planted):
    trust = cn.check_trust(planted, **QUICK)
    cns = cn.Neighborhoods.of(planted).rename({1: "Most", 2: "Most"})
    assert trust.problem() is None
    assert trust.by_class.loc["Most", "cells"] == trust.table["cells"].iloc[:2].sum()
    planted.set_images(patient={"I1": "P0"})
    assert "patients have changed" in trust.problem()
    assert not cn.Trust.beside(cns).checked
    cn.find_neighborhoods(planted, n_cns=3)
    assert "later run" in trust.problem()
    assert len(trust.table) == 5


def test_the_reports_check_stores_nothing(planted):
    assert trust_of(planted).checked
    assert list(planted.runs) == ["cn"]


def test_a_cn_that_follows_the_project(planted_frame, tmp_path):
    projects = [
        cn.Project.create(tmp_path / batch, cn.Cells(rows.drop(columns="batch")))
        for batch, rows in planted_frame.groupby("batch")
    ]
    smear = cn.find_neighborhoods(projects, n_cns=5).means()["Smear"].idxmax()
    said = cn.check_trust(projects, **QUICK).table.loc[smear, "cautions"]
    assert said == "Found almost only in project 'late'."


def test_a_saved_models_cn_without_cells(planted, planted_frame):
    others = cn.Cells(planted_frame[planted_frame["patient"] != "P0"], unit="um")
    cn.Neighborhoods.of(planted).model.assign(others)
    trust = cn.check_trust(others, **QUICK)
    assert trust.table.set_index("name").loc["Rare", "cautions"] == "No cell has it."
    assert "saved model" in trust.notes[0]
    assert trust.plot().axes


@pytest.mark.parametrize(
    ("batches", "said"),
    [
        ("x" * 10 + "y" * 10, "cannot be told apart for 'A vs B'"),
        ("x" * 13 + "y" * 7, None),
        ("xy" * 10, None),
        ("x" * 20, None),
        ("abcdefghijklmnopqrst", None),
        ("w" * 9 + "xx" + "y" * 9, "can hardly be told apart"),
    ],
)
def test_batch_against_group(batches, said):
    images = pd.DataFrame({"group": [*"A" * 10, *"B" * 10], "batch": list(batches)})
    images["patient"] = images.index = images.index.astype(str)
    notes = confounding(images)
    assert len(notes) == bool(said)
    assert all(said in note for note in notes)


def test_bad_input(cells):
    with pytest.raises(cn.InputError, match="Run them first"):
        cn.check_trust(cells)
    for bad in ({"seeds": 0}, {"resamples": 1.5}, {"resamples": 10**6}):
        with pytest.raises(cn.InputError, match=next(iter(bad))):
            cn.check_trust(cells, **bad)


def test_cancelling_stores_nothing(planted):
    runner = cn.Runner(
        1, lambda stage, done, total: stage == "Fitting again" and runner.cancel()
    )
    with pytest.raises(cn.Cancelled):
        cn.check_trust(planted, workers=runner)
    assert "trust" not in planted.runs
