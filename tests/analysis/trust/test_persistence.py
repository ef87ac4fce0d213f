import pandas as pd
import pytest

import napari_cn as cn
from napari_cn.analysis.neighborhoods.settings import NeighborhoodSettings
from napari_cn.analysis.trust.settings import PersistenceSettings
from napari_cn.analysis.trust.variants import variants


def test_a_planted_difference_persists_and_no_other_appears(planted, caplog):
    before = planted.table.copy()
    found = cn.check_persistence(planted, counts=[4, 9], seeds=1, by_class=True)
    table = found.table.set_index("feature")
    assert table.loc["Follicle", "verdict"] == "Persists: 4 of 4"
    assert table.loc["Follicle", "effect"] == 1
    assert (
        table.loc[["Smear", "Rare"], "verdict"].str.startswith("Not significant").all()
    )
    assert "Left out 9 CNs" in caplog.text
    assert "nearest 5, nearest 20, 4 CNs, seed 1" in found.methods()
    pd.testing.assert_frame_equal(planted.table, before)


def test_a_cn_that_is_absorbed_has_no_counterpart(planted):
    found = cn.check_persistence(planted, sizes=[], counts=[2], seeds=0, by_class=True)
    trial = found.trials.query("variant == '2 CNs'")
    assert trial["matched"].sum() <= 2
    assert trial.loc[~trial["matched"], "p"].isna().all()
    verdict = found.table.set_index("feature").loc["Follicle", "verdict"]
    assert verdict == "Depends on the settings: 0 of 1"
    assert found.plot().axes


def test_a_trial_is_the_comparison_of_that_very_run(project, cells):
    cn.find_neighborhoods(project, n_cns=3)
    cn.check_persistence(project, sizes=12, counts=[], seeds=0)
    trials = cn.Persistence.of(cn.Project(project.path)).trials
    cn.find_neighborhoods(cells, cn.Nearest(12), n_cns=3)
    expected = cn.compare_groups(cells, by="CN").table
    trial = trials.query("variant == 'nearest 12'")
    assert sorted(zip(trial["effect"], trial["p"], strict=True)) == sorted(
        zip(expected["effect"], expected["p"], strict=True)
    )


def test_groups_can_come_from_a_column_of_the_cells(planted_frame):
    frame = planted_frame.rename(columns={"group": "arm of trial"})
    cells = cn.Cells(frame)
    cn.find_neighborhoods(cells, n_cns=5)
    found = cn.check_persistence(
        cells, sizes=[], counts=[], seeds=1, group="arm of trial"
    )
    assert "Persists: 1 of 1" in set(found.table["verdict"])


def test_it_says_when_batch_is_group(planted):
    planted.set_images(batch=planted.images["group"])
    found = cn.check_persistence(planted, sizes=[], counts=[], seeds=1)
    assert sum("cannot be told apart" in note for note in found.notes) == 1
    assert "cannot be told apart" in repr(cn.Trust.beside(found.cns))


@pytest.mark.parametrize(
    ("window", "n_cns", "names"),
    [
        (cn.Nearest(2), 3, ["nearest 4", "5 CNs", "8 CNs"]),
        (cn.Radius(25), 4, ["radius 12.5", "radius 50", "2 CNs", "6 CNs", "9 CNs"]),
        (cn.Delaunay("auto"), 2, ["nearest 10", "nearest 20", "4 CNs", "7 CNs"]),
    ],
)
def test_default_variants(window, n_cns, names):
    run = NeighborhoodSettings(window=window, n_cns=n_cns, seed=7)
    assert list(variants(run, PersistenceSettings(seeds=1))) == [*names, "seed 8"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"group": "stage"}, "no column 'stage'"),
        ({"pairs": ["A vs C"]}, "not a pair"),
        ({"sizes": [7.5]}, "whole number"),
        ({"sizes": [-1]}, "above zero"),
        ({"sizes": [10], "counts": [5], "seeds": 0}, "nothing to try"),
    ],
)
def test_bad_input(planted, options, said):
    with pytest.raises(cn.InputError, match=said):
        cn.check_persistence(planted, **options)


def test_the_follicle_difference_of_schurch_et_al_persists(shared_data):
    frame = pd.read_parquet(shared_data / "cohorts" / "schurch2020_crc_codex.parquet")
    roles = {"x": "X:X", "y": "Y:Y", "cell_type": "ClusterName", "image": "File Name"}
    cells = cn.Cells(frame, patient="patients", group="groups", **roles)
    follicle = cn.find_neighborhoods(cells).means()["B cells"].idxmax()
    table = cn.check_persistence(cells, sizes=20, counts=8, seeds=1).table
    assert (
        table.set_index("feature").loc[str(follicle), "verdict"] == "Persists: 3 of 3"
    )


def test_it_tests_the_images_and_labels_that_the_comparison_does(cohort_frame):
    copies = [
        cohort_frame.iloc[i::2].assign(image=lambda t, i=i: t["image"] + f" {i}")
        for i in range(2)
    ]
    cells = cn.Cells(pd.concat(copies).drop(columns="patient"), unit="um")
    cn.find_neighborhoods(cells, n_cns=4, multi_seed=False)
    some = {"types": [1, 3], "images": cells.images.index[1:]}
    found = cn.check_persistence(cells, sizes=[], counts=[], seeds=1, **some)
    columns = ["feature", "effect", "p", "q"]
    expected = cn.compare_groups(cells, "CN", **some).table[columns]
    pd.testing.assert_frame_equal(found.table[columns], expected)
    assert found.table["name"].tolist() == ["CN 1", "CN 3"]
    with pytest.raises(cn.InputError, match="no '9' to test"):
        cn.check_persistence(cells, types=[9])
