"""From a table to CN labels, against the plain scikit-learn recipe and scimap.

    python benchmarks/neighborhoods.py [nearest] [radius] [delaunay] [cohort] [scimap] [wide]

scimap needs an environment of its own: give its interpreter as SCIMAP_PYTHON.
"""

import os
from functools import partial

import numpy as np
import pandas as pd
from harness import compare, main, measure, preload
from tissues import cohort, slide

N_CNS = 10
Tissue = str | int
"""A cohort's name, or the number of types on a slide of a million cells."""


def table(tissue: Tissue) -> pd.DataFrame:
    return cohort(tissue) if isinstance(tissue, str) else slide(1_000_000, tissue)


def ours(tissue: Tissue, mode: str, size: int) -> object:
    from napari_cn import Cells, Delaunay, Nearest, Radius, find_neighborhoods

    preload("scipy.spatial")
    frame = table(tissue)
    window = {"nearest": Nearest, "radius": Radius, "Delaunay": Delaunay}[mode](size)
    return lambda: find_neighborhoods(
        Cells(frame, unit="um"), window, N_CNS, sample="all"
    )


def recipe(tissue: Tissue, mode: str, size: int) -> object:
    from sklearn.cluster import KMeans

    frame = table(tissue)

    def work() -> None:
        codes, types = pd.factorize(frame["cell_type"])
        one_hot = np.eye(len(types), dtype=np.float32)[codes]
        points, sums = frame[["x", "y"]].to_numpy(), np.empty_like(one_hot)
        images = (
            frame.groupby("image").indices if "image" in frame else {0: slice(None)}
        )
        for rows in images.values():
            sums[rows] = _graph(points[rows], mode, size) @ one_hot[rows]
        fractions = sums / sums.sum(axis=1, keepdims=True)
        KMeans(N_CNS, n_init=10, random_state=0).fit_predict(fractions)

    return work


def _graph(points: np.ndarray, mode: str, size: int) -> object:
    """A sparse matrix that joins each cell to its window, itself included."""
    from scipy import sparse
    from scipy.spatial import Delaunay
    from sklearn.neighbors import NearestNeighbors

    if mode == "Delaunay":
        starts, to = Delaunay(points).vertex_neighbor_vertices
        offsets = np.repeat(points, np.diff(starts), axis=0) - points[to]
        short = (np.hypot(*offsets.T) <= size).astype(np.float32)
        return sparse.csr_array((short, to, starts)) + sparse.eye_array(len(points))
    search = NearestNeighbors(n_jobs=-1).fit(points)
    if mode == "radius":
        return search.radius_neighbors_graph(points, size)
    return search.kneighbors_graph(points, min(size, len(points)))


def with_scimap(tissue: Tissue) -> object:
    import scimap as sm
    from anndata import AnnData

    frame = table(tissue)
    frame["image"] = frame.get("image", "slide")

    def work() -> None:
        data = AnnData(np.zeros((len(frame), 1), np.float32), frame.rename(index=str))
        names = {"x_coordinate": "x", "y_coordinate": "y", "imageid": "image"}
        sm.tl.spatial_count(data, phenotype="cell_type", method="knn", knn=10, **names)
        sm.tl.spatial_cluster(data, method="kmeans", k=N_CNS)

    return work


def on_slides(mode: str, size: int, target: float) -> None:
    for n_types in (12, 30):
        costs = [measure(job, n_types, mode, size) for job in (ours, recipe)]
        compare(f"1M cells, {n_types} types, {mode} {size}", *costs, target)


def on_cohort() -> None:
    costs = [measure(job, "Schürch", "nearest", 10) for job in (ours, recipe)]
    compare("Schürch, all windows", *costs, target=2)


def against_scimap() -> None:
    if not (python := os.environ.get("SCIMAP_PYTHON")):
        print("Skipped scimap: SCIMAP_PYTHON is not set.")
        return
    for case, tissue in (("Schürch", "Schürch"), ("1M cells, 12 types", 12)):
        peer = measure(with_scimap, tissue, python=python)
        compare(f"{case}, scimap", measure(ours, tissue, "nearest", 10), peer, 20)


def wide() -> None:
    cost = measure(ours, 30, "radius", 500)
    print(
        f"| 1M cells, 30 types, radius 500 | {cost.seconds:.2f} s, "
        f"{cost.megabytes:,.0f} MB | | | under 2,000 MB |"
    )


if __name__ == "__main__":
    main(
        nearest=partial(on_slides, "nearest", 10, target=5),
        radius=partial(on_slides, "radius", 50, target=4),
        delaunay=partial(on_slides, "Delaunay", 50, target=2),
        cohort=on_cohort,
        scimap=against_scimap,
        wide=wide,
    )
