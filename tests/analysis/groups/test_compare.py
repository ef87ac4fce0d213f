import numpy as np
import pandas as pd
import pytest
from scipy import stats

import napari_cn as cn
from napari_cn.data.layer import state_of


def study(counts, copies=1, types="TOX"):
    """Cells from the counts of each type by (patient, group)."""
    frames = [
        pd.DataFrame({"cell_type": np.repeat(list(types[: len(row)]), row)}).assign(
            x=lambda frame: frame.index,
            y=0,
            image=f"{patient}{group}{copy}",
            patient=patient,
            group=group,
        )
        for (patient, group), row in counts.items()
        for copy in range(copies)
    ]
    return cn.Cells(pd.concat(frames))


FOUR = {(1, "A"): (10, 90), (2, "A"): (11, 89), (3, "B"): (20, 80), (4, "B"): (21, 79)}


def test_copying_images_changes_nothing():
    table = cn.compare_groups(study(FOUR, copies=4)).table
    assert table[["n_a", "n_b"]].to_numpy().tolist() == [[2, 2]] * 2
    assert table["p"].tolist() == pytest.approx([1 / 3] * 2)
    pd.testing.assert_frame_equal(table, cn.compare_groups(study(FOUR)).table)


def test_one_against_one_has_an_effect_and_no_p():
    result = cn.compare_groups(study({k: FOUR[k] for k in [(1, "A"), (3, "B")]}, 4))
    assert result.table["effect"].tolist() == [1, -1]
    assert result.table[["p", "q"]].isna().all(axis=None)
    assert result.findings == "The groups are too small to test."
    assert all(result.plot(name).axes for name in result.plots)


def test_log_ratios_tell_the_type_that_grew_from_those_that_gave_way():
    rng = np.random.default_rng(0)
    counts = {
        (i, "AB"[i % 2]): rng.poisson([60 + 900 * (i % 2), *range(60, 140, 10)])
        for i in range(20)
    }
    result = cn.compare_groups(study(counts, types="abcdefghi"))
    assert (result.table["q"] < 0.01).all()
    assert np.sign(result.table["effect"]).tolist() == [-1] + [1] * 8
    assert "Higher in B than in A: a (q = " in result.findings
    assert (result.table["q_log_ratio"] < 0.05).tolist() == [True] + [False] * 8


@pytest.mark.parametrize("measure", ["fraction", "count", "density", "proportion"])
def test_every_measure_pools_a_patients_images(cells, measure):
    cells.set_images(patient={"img 0": "P2"}, area={"img 0": 1, "img 2": 3})
    table = cells.table[cells.table["image"].isin(["img 0", "img 2"])]
    n = (table["cell_type"] == "Tumor").sum()
    divisors = {"fraction": len(table), "count": 1, "density": 4}
    values = cn.compare_groups(cells, measure=measure).comparison.values
    expected = n / divisors.get(measure, len(table) / 100)
    assert values["Tumor"]["A", "P2"] == pytest.approx(expected)


def test_cns_are_the_default_and_go_by_their_names(cells):
    found = cn.find_neighborhoods(cells, n_cns=3, multi_seed=False)
    result = cn.compare_groups(cells)
    found.rename({2: "Edge"})
    assert result.table["feature"].tolist() == ["1", "2", "3"]
    assert result.table["name"].tolist() == ["CN 1", "2: Edge", "CN 3"]
    for same in ({"by": "CN"}, {"labels": "CN"}):
        pd.testing.assert_frame_equal(
            cn.compare_groups(cells, **same).table, result.table
        )
    titles = cn.compare_groups(cells, within="CN").titles
    assert titles["Tumor in CN 1"] == "Tumor in CN 1"
    assert titles["Tumor in CN 2"] == "Tumor in 2: Edge"
    with pytest.raises(cn.InputError, match="within='CN'"):
        cn.compare_groups(cells, "CN", labels="cell_type")


def test_groups_may_come_from_a_column_of_the_cells(cohort_frame):
    late = cohort_frame["image"] > "img 1"
    cells = cn.Cells(cohort_frame.assign(stage=np.where(late, "late", "early")))
    result = cn.compare_groups(cells, group="stage")
    assert result.comparison.sizes == {"early": 2, "late": 2}
    assert result.problem() is None
    with pytest.raises(cn.InputError, match="An image is in one group"):
        cn.compare_groups(cells, group="planted niche")


def test_a_result_reopens_until_the_sample_sheet_changes(project):
    table = cn.compare_groups(project, groups=["B", "A"], within="planted niche").table
    reopened = cn.GroupComparison.of(project.path)
    pd.testing.assert_frame_equal(reopened.table, table, check_dtype=False)
    assert reopened.problem() is None
    project.set_images(group={"img 0": "B"})
    assert "sample sheet has changed" in reopened.problem()


def test_cns_that_are_out_of_date_are_refused(cells):
    cn.find_neighborhoods(cells, n_cns=3, multi_seed=False)
    cells.table["x"] = cells.table["x"] * 2
    with pytest.raises(cn.InputError, match="out of date"):
        cn.compare_groups(cells)


def test_a_read_only_project_can_be_compared(project, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    assert len(cn.compare_groups(project).table) == len(
        cn.abundance(project).values().T
    )
    assert not project.runs


def test_a_layer_gives_the_same_and_stays_saved(cells, viewer_model):
    layer = cn.add_cells(viewer_model, cells)
    pd.testing.assert_frame_equal(
        cn.compare_groups(layer).table, cn.compare_groups(cells).table
    )
    assert not state_of(layer).unsaved


def test_the_same_id_in_two_projects_is_two_patients(tmp_path):
    both = [cn.Project.create(tmp_path / name, study(FOUR)) for name in "pq"]
    assert cn.compare_groups(both).comparison.sizes == {"A": 4, "B": 4}
    same = cn.Projects(both, same_patients=True)
    assert cn.compare_groups(same).comparison.sizes == {"A": 2, "B": 2}
    assert cn.compare_groups(same, group="project").table["test"][0] == "signed-rank"


def test_the_published_follicle_cn(shared_data):
    frame = pd.read_parquet(shared_data / "cohorts/schurch2020_crc_codex.parquet")
    table = cn.compare_groups(cn.Cells(frame), by="neighborhood10").table
    row = table.set_index("feature").loc["5"]
    assert (row["n_a"], row["n_b"], round(row["p"], 5)) == (17, 18, 0.00026)
    shares = pd.crosstab(
        [frame["groups"], frame["patients"]], frame["neighborhood10"], normalize="index"
    )
    np.testing.assert_allclose(
        table["p"], stats.mannwhitneyu(shares.loc[1], shares.loc[2]).pvalue
    )


@pytest.mark.parametrize("rules", [{"T": "CD3+"}, {"T": "CD3+", "B": "CD20+"}])
def test_cells_in_no_gate_count_toward_the_total(stained, rules):
    cn.gate(stained, cn.Gates([cn.Gate(name, rule) for name, rule in rules.items()]))
    table = stained.table
    expected = (table["phenotype"] == "T").groupby(table["image"], observed=True).mean()
    result = cn.compare_groups(stained, "phenotype")
    assert result.what == "Share of all cells"
    assert sorted(result.comparison.values["T"]) == pytest.approx(sorted(expected))

    niche = table[table["planted niche"] == "Stroma"]
    expected = (niche["phenotype"] == "T").groupby(niche["image"], observed=True).mean()
    values = cn.compare_groups(
        stained, "phenotype", within="planted niche"
    ).comparison.values
    assert sorted(values["T in Stroma"]) == pytest.approx(sorted(expected))


def test_a_lone_label_is_a_share_of_all_cells(cohort_frame):
    positive = cohort_frame["cell_type"] == "Tumor"
    cells = cn.Cells(cohort_frame.assign(cell_type=np.where(positive, "Tumor", "")))
    expected = positive.groupby(cohort_frame["image"]).mean()
    values = cn.compare_groups(cells).comparison.values
    assert sorted(values["Tumor"]) == pytest.approx(sorted(expected))


def test_cells_outside_a_region_do_not_count_toward_the_total(stained):
    left = [(0, 0), (150, 0), (150, 400), (0, 400)]
    region = cn.Region({name: [left] for name in stained.images.index}, margin=0)
    cn.gate(stained, cn.Gates([cn.Gate("T", "CD3+")]).within(cn.Gate("Left", region)))
    inside = stained.table[stained.table["x"] <= 150]
    expected = inside.groupby("image", observed=True)["phenotype: T"].mean()
    values = cn.compare_groups(stained, "phenotype").comparison.values
    assert sorted(values["T"]) == pytest.approx(sorted(expected))
