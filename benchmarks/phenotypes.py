"""Cell types from markers: speed beside scikit-learn, scanpy and scimap, and accuracy.

    python benchmarks/phenotypes.py [subspaces subspaces_full scaling stages dragging ...]

The cases on accuracy are `purity`, `spread` and `calls`. `subspaces` takes half the
cells of `subspaces_full`, on which scikit-learn needs about two minutes.
`stages`, `purity` and `calls` need SCIMAP_PYTHON: the Python of an environment with
scimap, which brings scanpy and igraph. `dragging` needs a display.
"""

import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import DATA, compare, main, measure

PEER_PYTHON = os.environ.get("SCIMAP_PYTHON", sys.executable)
STUDY_CELLS, MELANOMA_CELLS = 78_769, 112_497
RESOLUTIONS = np.arange(8, 16) / 10
MCMICRO = DATA / "formats" / "mcmicro"

Work = Callable[[], object]


def stained(n_cells: int) -> Any:
    """Cells of the sample's nine types, with the ten markers of the immune panel."""
    import napari_cn as cn
    from napari_cn.data.samples.markers import MARKERS, with_markers
    from napari_cn.data.samples.tumor import TYPES

    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 11.5 * np.sqrt(n_cells), (2, n_cells))
    types = pd.Categorical.from_codes(rng.integers(len(TYPES), size=n_cells), TYPES)
    table = with_markers(pd.DataFrame({"x": x, "y": y, "cell_type": types}), rng)
    return cn.Cells(table.drop(columns=list(MARKERS[10:])), unit="um")


def melanoma(n_cells: int) -> tuple[pd.DataFrame, list[str]]:
    table = pd.read_parquet(DATA / "cohorts" / "moldoveanu2022_melanoma_imc.parquet")
    table = table.sample(n_cells, random_state=0).sort_index()
    markers = [name for name in table if name.endswith("Intensity")]
    return table[["Sample ID", "XMin", "YMin", "Assessment", *markers]], markers


def melanoma_stages(n_cells: int = MELANOMA_CELLS, **options: Any) -> Work:
    import napari_cn as cn

    table, markers = melanoma(n_cells)
    cells = cn.Cells(table, x="XMin", y="YMin", image="Sample ID", group="Assessment")
    return partial(cn.cluster_stages, cells, markers, transform="arcsinh", **options)


def damond_stages(**options: Any) -> Work:
    import napari_cn as cn

    table = pd.read_parquet(DATA / "cohorts" / "damond2019_t1d_imc.parquet")
    cells = cn.Cells(table, image="imageID", cell_type="cellType", group="stage")
    order = ["Non-diabetic", "Onset", "Long-duration"]
    return lambda: cn.cluster_stages(cells, order=order, **options)


def our_subspaces(n_cells: int) -> Work:
    import napari_cn as cn

    cells, cluster = stained(n_cells), cn.cluster_subspaces
    return lambda: cluster(cells, n_clusters=20)


def sklearn_subspaces(n_cells: int) -> Work:
    """Its faster lasso on all cores. Our landmarks are given, and it draws no elbow."""
    from scipy import sparse
    from sklearn.decomposition import SparseCoder
    from sklearn.exceptions import ConvergenceWarning

    from napari_cn.core.clustering.coding import ALPHA, GAMMA
    from napari_cn.core.clustering.subspaces import (
        Spectrum,
        choose_landmarks,
        unit_rows,
    )
    from napari_cn.core.kmeans import kmeans
    from napari_cn.threads import Threads

    rows = unit_rows(np.sqrt(stained(n_cells).table.iloc[:, -10:].to_numpy()))
    coder = SparseCoder(
        choose_landmarks(rows),
        transform_algorithm="lasso_cd",
        transform_alpha=GAMMA / ALPHA,
        n_jobs=-1,
    )

    # It stops short of converging on many cells, which only saves it time.
    warnings.simplefilter("ignore", ConvergenceWarning)
    coder.transform(rows[:100])  # starts its worker processes

    def work() -> object:
        codes = sparse.csr_array(coder.transform(rows))
        places = Spectrum.of(codes).embed(codes, 20).astype(np.float32)
        return kmeans(
            places, np.ones(n_cells, int), 20, threads=Threads(os.cpu_count())
        )

    return work


def scanpy_leiden(values: np.ndarray, resolutions: Any) -> list[list[str]]:
    import scanpy as sc

    data, found = sc.AnnData(values.astype(np.float32)), []
    sc.settings.n_jobs = os.cpu_count()
    sc.pp.neighbors(data, 15, use_rep="X")
    for resolution in resolutions:
        sc.tl.leiden(data, resolution, flavor="igraph", n_iterations=2, directed=False)
        found.append(data.obs["leiden"].tolist())
    return found


def scanpy_stages(n_cells: int) -> Work:
    """One graph per stage, with no search for k. Its compiling is not timed."""
    table, markers = melanoma(n_cells)
    stages = [
        np.arcsinh(t[markers].to_numpy(float) / 5)
        for _, t in table.groupby("Assessment")
    ]
    other, anchor = sorted(stages, key=len)
    scanpy_leiden(anchor, [1])  # at full size, so that nothing is left to compile
    return lambda: (scanpy_leiden(anchor, [1.15]), scanpy_leiden(other, RESOLUTIONS))


def subspaces(n_cells: int = STUDY_CELLS // 2) -> None:
    ours, peer = measure(our_subspaces, n_cells), measure(sklearn_subspaces, n_cells)
    case = f"20 subspace clusters, {n_cells:,} cells × 10 markers (scikit-learn)"
    compare(case, ours, peer, 10)


def subspaces_full() -> None:
    subspaces(STUDY_CELLS)


def scaling() -> None:
    for n_cells in (STUDY_CELLS, 10 * STUDY_CELLS):
        cost = measure(our_subspaces, n_cells)
        print(f"{n_cells:,} cells: {cost.seconds:.1f} s, {cost.megabytes:,.0f} MB")


def stages(n_cells: int = MELANOMA_CELLS) -> None:
    """Our neighbors are exact; scanpy's are approximate, as is its default at this size."""
    ours = measure(melanoma_stages, n_cells)
    peer = measure(scanpy_stages, n_cells, python=PEER_PYTHON)
    case = f"Parameter search, {n_cells:,} melanoma cells × 35 markers (scanpy)"
    compare(case, ours, peer, 3)


def dragging() -> None:
    """How long the dock is busy for each step of a drag, the canvas's drawing aside."""
    import napari
    from qtpy.QtWidgets import QApplication

    import napari_cn as cn
    from napari_cn.widgets.parts.dock import open_dock

    viewer = napari.Viewer(show=False)
    cn.add_cells(viewer, stained(500_000))
    page = open_dock(viewer, "Phenotype").gating
    page.draft.edit(cn.immune_panel(), "Immune")
    page.add(cn.Polygon)
    QApplication.processEvents()
    editor, plot = page.editor, page.editor.plot
    for gate in ("Immune", "Polygon"):
        page.draft.select(gate)
        seconds = []
        for step in range(21):
            start = time.perf_counter()
            plot.handles.points[0, 0] -= 0.005
            plot.moved.emit()
            editor.follow() if step < 20 else plot.released.emit()
            plot.grab()
            seconds.append(1000 * (time.perf_counter() - start))
        print(
            f"{gate}, 500,000 cells: {np.median(seconds[1:-1]):.0f} ms a step; "
            f"{seconds[0]:.0f} ms to begin, {seconds[-1]:.0f} ms to end"
        )
    viewer.close()


def spot() -> tuple[pd.DataFrame, list[str]]:
    """One Schürch spot, and its 56 antibodies."""
    table = pd.read_csv(DATA / "formats" / "codex" / "celesta" / "imaging_data.csv")
    return table, [
        c for c in table if "Cyc_" in c and not c.startswith(("HOECHST", "DRAQ"))
    ]


def spot_leiden() -> list[list[str]]:
    table, markers = spot()
    return scanpy_leiden(np.sqrt(table[markers].to_numpy()), np.arange(5, 40) / 10)


def purity() -> None:
    """Against the authors' types: seed 0, then the mean of ten seeds."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score

    import napari_cn as cn

    table, markers = spot()
    cells, truth = cn.Cells(table, x="X", y="Y", z=False), table["ClusterName"]

    def ours(seed: int) -> Any:
        cn.cluster_subspaces(cells, markers, 20, seed=seed)
        return cells.table["cluster"]

    def kmeans(values: pd.DataFrame) -> Callable[[int], Any]:
        return lambda seed: KMeans(20, n_init=10, random_state=seed).fit_predict(values)

    def scores(labels: Any) -> list[float]:
        majorities = pd.crosstab(np.asarray(labels), truth).max(axis=1).sum()
        return [majorities / len(truth), adjusted_rand_score(truth, labels)]

    methods = {
        "subspaces": ours,
        "k-means, as given": kmeans(table[markers]),
        "k-means, square root": kmeans(np.sqrt(table[markers])),
    }
    for name, method in methods.items():
        found = np.array([scores(method(seed)) for seed in range(10)])
        print(
            f"{name}: purity, ARI {found[0].round(3)}; mean {found.mean(axis=0).round(3)}"
        )
    leiden = min(in_peer(spot_leiden), key=lambda labels: abs(len(set(labels)) - 20))
    print(f"Leiden, {len(set(leiden))} clusters: {np.round(scores(leiden), 3)}")


def spread() -> None:
    """Median cluster sizes by stage: searched, and with the anchor's parameters for all."""
    fixed = {"min_neighbors": 15, "max_neighbors": 15}
    fixed |= {"resolution_min": 1.15, "resolution_max": 1.15}
    for cohort in (damond_stages, melanoma_stages):
        for name, options in {"optimized": {}, "fixed": fixed}.items():
            sizes = cohort(**options)().stages["median_size"]
            print(
                f"{cohort.__name__}, {name}: {sizes.tolist()}, range {np.ptp(sizes):,.1f}"
            )


def scimap_calls() -> dict[str, list[Any]]:
    import scimap as sm

    data = sm.pp.mcmicro_to_scimap([str(MCMICRO / "exemplar-001--unmicst_cell.csv")])
    data = data[~np.isnan(data.X).any(axis=1)].copy()
    sm.pp.rescale(data, pd.read_csv(MCMICRO / "manual_gates.csv"), verbose=False)
    sm.tl.phenotype_cells(
        data, pd.read_csv(MCMICRO / "phenotype_workflow.csv"), verbose=False
    )
    return data.to_df().join(data.obs[["CellID", "phenotype"]]).to_dict("list")


def calls() -> None:
    """scimap scales a marker so that 0.5 is its gate, and puts the nearest cell there."""
    import napari_cn as cn

    theirs = pd.DataFrame(in_peer(scimap_calls))
    table = pd.read_csv(MCMICRO / "exemplar-001--unmicst_cell.csv")
    cells = cn.Cells(table[table["CellID"].isin(theirs["CellID"])])
    gates = MCMICRO / "manual_gates.csv"
    for marker in cn.gate(cells, cn.read_scimap_gates(gates), "call").gates.markers:
        scaled, ours = theirs[marker], cells.table[f"call: {marker}+"]
        tied = np.isclose(scaled, 0.5, rtol=0, atol=1e-12)
        differ = ((scaled > 0.5) != ours) & ~tied
        print(
            f"{marker}: {ours.sum():,} positive, {differ.sum()} differ, {tied.sum()} at 0.5"
        )
    cn.gate(cells, cn.read_scimap_gates(gates, MCMICRO / "phenotype_workflow.csv"))
    same = cells.table["phenotype"].astype(str) == theirs["phenotype"].replace(
        "Unknown", "Unassigned"
    )
    print(f"Phenotypes: {same.mean():.1%} of {len(same):,} cells agree")


def in_peer(function: Callable[[], Any]) -> Any:
    """What a function of this file returns in the peers' environment."""
    code = f"import json, phenotypes; print(); print(json.dumps(phenotypes.{function.__name__}()))"
    output = subprocess.check_output(
        [PEER_PYTHON, "-c", code], cwd=sys.path[0], text=True
    )
    return json.loads(output.splitlines()[-1])


if __name__ == "__main__":
    cases = (
        subspaces,
        subspaces_full,
        scaling,
        stages,
        dragging,
        purity,
        spread,
        calls,
    )
    main(**{case.__name__: case for case in cases})
