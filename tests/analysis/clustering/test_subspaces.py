import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import napari_cn as cn
from napari_cn.data.samples.markers import MARKERS

LINEAGE = ["CD3", "CD20", "CD68", "PanCK", "SMA"]


@pytest.fixture(autouse=True)
def short_elbow(monkeypatch):
    monkeypatch.setattr("napari_cn.core.clustering.subspaces.ELBOW", range(2, 6))


def purity(labels, truth):
    return pd.crosstab(np.asarray(labels), np.asarray(truth)).max(axis=1).sum() / len(
        truth
    )


def test_clusters_follow_the_types_and_their_tables_follow_the_cells(stained):
    result = cn.cluster_subspaces(stained, n_clusters=12, sample=1500)
    table = stained.table
    assert result.settings.markers == MARKERS
    assert purity(table["cluster"], table["cell_type"]) > 0.93
    grouped = table.groupby("cluster")
    assert result.summary["cells"].tolist() == sorted(grouped.size(), reverse=True)
    assert result.means().to_numpy() == pytest.approx(
        grouped[list(MARKERS)].mean().to_numpy()
    )
    counts = pd.crosstab(table["image"], table["cluster"])
    assert (result.by_image["cells"].unstack().to_numpy() == counts.to_numpy()).all()
    assert "1,500 cells drawn evenly" in result.methods()


def test_rows_workers_and_storage_change_no_cluster(stained_frame, tmp_path):
    cells = cn.Cells(stained_frame)
    project = cn.Project.create(tmp_path / "study", cn.Cells(stained_frame[::-1]))
    cn.cluster_subspaces(cells, LINEAGE, 5, sample=400, workers=1)
    cn.cluster_subspaces(project, LINEAGE, 5, sample=400, workers=4)
    assert (
        project.read().table["cluster"].tolist()[::-1]
        == cells.table["cluster"].tolist()
    )


@pytest.mark.parametrize("within", ["Immune", "CD45+", "phenotype: Immune"])
def test_only_the_cells_of_a_gate_are_clustered(stained, within):
    cn.gate(stained, "immune")
    result = cn.cluster_subspaces(stained, LINEAGE, 3, within=within, sample=200)
    assert ((stained.table["cluster"] > 0) == stained.table["phenotype: Immune"]).all()
    cn.gate(stained, cn.immune_panel().with_thresholds({"CD45": 80}))
    assert "out of date" in result.problem()


def test_cells_that_lack_a_marker_are_placed_and_those_without_signal_are_not(
    stained_frame,
):
    frame = stained_frame.copy()
    frame.loc[frame["image"] == "img 0", "SMA"] = np.nan
    frame.loc[:1, LINEAGE] = [[0] * 5, [np.nan] * 5]
    cells = cn.Cells(frame)
    cn.cluster_subspaces(cells, LINEAGE, 6, sample=600)
    clusters, tumor = cells.table["cluster"], frame["cell_type"] == "Tumor"
    assert np.flatnonzero(clusters < 0).tolist() == [0, 1]
    usual = (
        clusters[tumor & frame["SMA"].notna()]
        .value_counts()
        .loc[lambda n: n > 20]
        .index
    )
    assert clusters[tumor & frame["SMA"].isna()].isin(usual).mean() > 0.95


@pytest.mark.parametrize("transform", ["arcsinh", "percentile", "sqrt"])
def test_a_transform_is_the_same_as_transforming_first(transform):
    rng = np.random.default_rng(0)
    values = (1 + 30 * np.eye(3)[rng.integers(3, size=200)]) * rng.lognormal(
        0, 0.2, (200, 3)
    )
    values *= [1, 10, 100]
    done = {
        "arcsinh": np.arcsinh(values / 5),
        "percentile": values / np.percentile(values, 99, axis=0),
        "sqrt": np.sqrt(values),
    }[transform]
    cells = cn.Cells(
        pd.DataFrame(np.c_[values, done], columns=[*"abcdef"]).assign(x=0, y=0)
    )
    first = cn.cluster_subspaces(cells, [*"abc"], 3, transform=transform)
    second = cn.cluster_subspaces(cells, [*"def"], 3, transform=None, name="given")
    assert adjusted_rand_score(cells.table["cluster"], cells.table["given"]) == 1
    assert first.errors[3] == pytest.approx(second.errors[3])


def test_names_merge_clusters_and_feed_neighborhoods(stained, tmp_path):
    project = cn.Project.create(tmp_path / "study", stained)
    result = cn.cluster_subspaces(project, LINEAGE, 5, sample=400)
    assert {"PanCK+", "SMA+", "CD3+"} <= set(result.suggest_names().values())
    result.rename({1: "A", "2": "A"}).rename({"Cluster 3": "$b$"})
    table = project.read().table
    names = {1: "A", 2: "A", 3: "$b$", 4: "Cluster 4", 5: "Cluster 5"}
    assert table["cluster Class"].tolist() == table["cluster"].map(names).tolist()
    reopened = cn.SubspaceClusters.of(project.path)
    assert reopened.by_class.loc["A", "CD3"] == pytest.approx(
        table.CD3[table.cluster < 3].mean()
    )
    for plot in reopened.plots:
        assert reopened.plot(plot).axes
    found = cn.find_neighborhoods(
        project, n_cns=3, labels="cluster Class", multi_seed=False
    )
    assert found.model.types == ("A", "$b$", "Cluster 4", "Cluster 5")
    cn.cluster_subspaces(project, LINEAGE, 4, sample=400)
    assert "cluster Class" not in project.columns
    with pytest.raises(cn.InputError, match="later run"):
        result.rename({1: "B"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"markers": ["CD3", "CD8a"]}, r"'CD8a' \(is it 'CD8'"),
        ({"markers": ["CD3"]}, "2 to 128 markers"),
        ({"markers": ["CD3", "blank"]}, "missing most: 'blank'"),
        ({"markers": ["one", "two"]}, "too few different marker profiles"),
        ({"within": "Immune"}, "no gate 'Immune'"),
        ({"within": "cell_type"}, "not Boolean"),
        ({"within": "cell_type=NK"}, "No cell has 'NK'"),
        ({"within": "never"}, "No cell is within"),
        ({"transform": "log"}, "'sqrt'"),
        ({"n_clusters": 1}, "at least 2"),
        ({"sample": 12}, "20 clusters need more than 12 cells"),
    ],
)
def test_bad_input_is_explained(stained_frame, options, message):
    cells = cn.Cells(stained_frame.assign(blank=np.nan, one=1.0, two=2.0, never=False))
    with pytest.raises(cn.InputError, match=message):
        cn.cluster_subspaces(cells, **{"markers": LINEAGE, **options})
    assert not cells.runs


def test_the_codex_spot_agrees_with_its_authors_types(shared_data):
    frame = pd.read_csv(
        shared_data / "formats" / "codex" / "celesta" / "imaging_data.csv"
    )
    cells, truth = cn.Cells(frame, x="X", y="Y", z=False), frame["ClusterName"]
    markers = list(cn.cluster_subspaces(cells).settings.markers)
    rival = KMeans(20, n_init=10, random_state=0).fit_predict(np.sqrt(frame[markers]))
    assert len(markers) == 56
    assert purity(cells.table["cluster"], truth) >= max(0.74, purity(rival, truth))
    assert adjusted_rand_score(truth, cells.table["cluster"]) >= 0.28


def test_one_dim_cluster_does_not_make_a_flat_marker_positive(stained, monkeypatch):
    result = cn.cluster_subspaces(stained, LINEAGE, 2, sample=400)
    means = pd.DataFrame({"NCAM": [600] + [950] * 9, "CD45": [100] * 7 + [900] * 3})
    monkeypatch.setattr(result, "means", lambda: means)
    assert list(result.suggest_names().values()) == ["Dim"] * 7 + ["CD45+"] * 3
