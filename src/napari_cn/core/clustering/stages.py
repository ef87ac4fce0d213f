"""Leiden clusters for each of several stages, at a granularity matched to an anchor stage."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_cn.core.arrays import Indices
from napari_cn.core.clustering.neighbors import Floats, Index
from napari_cn.errors import InputError
from napari_cn.settings import (
    check_positive,
    check_whole,
    setting,
    settle,
)
from napari_cn.threads import ONE, Threads

FEWEST_ROWS = 3
"""A stage with fewer different rows is one cluster."""

_MOST_NEIGHBORS, _HIGHEST_RESOLUTION = 200, 10

STATISTICS: dict[str, Callable[[Floats], float]] = {
    "size": lambda sizes: float(np.median(sizes)),
    "share": lambda sizes: float(np.median(sizes) / sizes.sum()),
    "count": lambda sizes: 1 / len(sizes),
}
"""What can be matched, as a function of the cells in each cluster."""


@dataclass(frozen=True)
class Search:
    """The ranges in which each stage's parameters are sought."""

    anchor_neighbors: int = setting(
        15,
        "Anchor neighbors",
        "Neighbors per cell in the anchor stage. More give a denser graph, and usually "
        "coarser clusters.",
        (1, _MOST_NEIGHBORS),
    )
    min_neighbors: int = setting(
        10,
        "Min neighbors",
        "The fewest that another stage may take.",
        (1, _MOST_NEIGHBORS),
    )
    max_neighbors: int = setting(
        35,
        "Max neighbors",
        "The most that another stage may take.",
        (1, _MOST_NEIGHBORS),
    )
    resolution_min: float = setting(
        0.8,
        "Min resolution",
        "The lowest Leiden resolution to try. The anchor takes the middle of the range.",
        (0.01, _HIGHEST_RESOLUTION),
    )
    resolution_max: float = setting(
        1.5,
        "Max resolution",
        "The highest Leiden resolution to try. Higher gives more clusters.",
        (0.01, _HIGHEST_RESOLUTION),
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            whole = name.endswith("neighbors")
            value = (
                check_whole(name, value, 1) if whole else check_positive(name, value)
            )
            settle(self, **{name: value})
        low, anchor, high = (
            self.min_neighbors,
            self.anchor_neighbors,
            self.max_neighbors,
        )
        if not low <= anchor <= high <= _MOST_NEIGHBORS:
            raise InputError(
                f"min_neighbors ({low}) ≤ anchor_neighbors ({anchor}) ≤ max_neighbors "
                f"({high}) ≤ {_MOST_NEIGHBORS} must hold."
            )
        if not self.resolution_min <= self.resolution_max <= _HIGHEST_RESOLUTION:
            raise InputError(
                f"resolution_min ({self.resolution_min:g}) ≤ resolution_max "
                f"({self.resolution_max:g}) ≤ {_HIGHEST_RESOLUTION} must hold."
            )

    @property
    def resolutions(self) -> list[float]:
        """
        >>> Search(resolution_min=0.8, resolution_max=1.05).resolutions
        [0.8, 0.9, 1.0, 1.05]
        """
        steps = math.ceil(round((self.resolution_max - self.resolution_min) * 10, 6))
        grid = [round(self.resolution_min + step / 10, 9) for step in range(steps)]
        return [*grid, self.resolution_max]

    @property
    def middle(self) -> float:
        return round((self.resolution_min + self.resolution_max) / 2, 9)


PRESETS = {
    "default": Search(),
    "tutorial": Search(15, 10, 30, 0.5, 1.2),
    "more neighbors": Search(30, 20, 40, 0.5, 1.2),
    "fewer neighbors": Search(10, 5, 15, 0.5, 1.2),
    "finer": Search(15, 10, 30, 0.8, 2.0),
    "coarser": Search(15, 10, 30, 0.2, 0.8),
}


@dataclass(frozen=True, eq=False)
class Stage:
    rows: Floats
    """Its different feature vectors, all finite."""
    cells: Floats
    """How many cells each stands for."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One partition of a stage's rows."""

    resolution: float
    labels: NDArray[np.int32]
    sizes: Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """The search in one stage. A stage that is too small has 0 neighbors."""

    neighbors: int
    distances: Floats
    """The mean distance to the first, second, … nearest other row."""
    trials: list[Trial]
    best: Trial


def choose_anchor(sizes: Sequence[float]) -> int:
    """The earliest stage of the middle size; of two middle sizes, the larger.

    >>> choose_anchor([50, 10, 90, 50])
    0
    """
    return list(sizes).index(sorted(sizes)[len(sizes) // 2])


def search_stages(
    stages: Sequence[Stage],
    search: Search,
    match: str = "size",
    seed: int = 0,
    threads: Threads = ONE,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[int, list[Outcome]]:
    """The anchor's position, and each stage's outcome. One graph is held at a time."""
    anchor = _usable_anchor(stages)
    outcomes: dict[int, Outcome] = {}
    for i in sorted(range(len(stages)), key=lambda i: i != anchor):
        progress(len(outcomes), len(stages))
        outcomes[i] = _search(
            stages[i], outcomes.get(anchor), search, match, seed, threads
        )
    return anchor, [outcomes[i] for i in range(len(stages))]


def _usable_anchor(stages: Sequence[Stage]) -> int:
    sizes = [round(stage.cells.sum()) for stage in stages]
    usable = [i for i, stage in enumerate(stages) if len(stage.rows) >= FEWEST_ROWS]
    if (anchor := choose_anchor(sizes)) in usable or not usable:
        return anchor
    return usable[choose_anchor([sizes[i] for i in usable])]


def _search(
    stage: Stage,
    anchor: Outcome | None,
    search: Search,
    match: str,
    seed: int,
    threads: Threads,
) -> Outcome:
    if len(stage.rows) < FEWEST_ROWS:
        whole = Trial(
            np.nan, np.zeros(len(stage.rows), np.int32), stage.cells.sum(keepdims=True)
        )
        return Outcome(0, np.empty(0), [], whole)
    index, most = Index(stage.rows), min(search.max_neighbors, len(stage.rows) - 1)
    found, neighbors = index.nearest(most, threads=threads)
    distances = found.mean(axis=0)
    if anchor is None:
        k, resolutions = min(search.anchor_neighbors, most), [search.middle]
    else:
        least, resolutions = min(search.min_neighbors, most), search.resolutions
        gaps = np.abs(distances[least - 1 :] - anchor.distances[anchor.neighbors - 1])
        k = least + int(gaps.argmin())
    graph = Graph(neighbors[:, :k], index.order)
    trials = threads.map(partial(_trial, graph, stage.cells, seed), resolutions)
    best = trials[0] if anchor is None else closest(trials, anchor.best, match)
    return Outcome(k, distances, trials, best)


def closest(trials: Sequence[Trial], target: Trial, match: str) -> Trial:
    """The trial nearest in the statistic; then in its number of clusters; then the lowest."""
    statistic = STATISTICS[match]

    def gaps(trial: Trial) -> tuple[float, int, float]:
        gap = round(abs(statistic(trial.sizes) - statistic(target.sizes)), 12)
        return gap, abs(len(trial.sizes) - len(target.sizes)), trial.resolution

    return min(trials, key=gaps)


class Graph:
    """Each row joined to its neighbors, undirected and unweighted.

    Nodes are numbered in `order`: with close rows together, Leiden stays in the cache.
    """

    def __init__(self, neighbors: Indices, order: Indices) -> None:
        (n, k), self._nodes = neighbors.shape, np.argsort(order)
        ends = self._nodes[neighbors[order]].ravel()
        directed = sparse.csr_array(
            (np.ones(n * k), ends, np.arange(n + 1) * k), (n, n)
        )
        directed.sort_indices()
        both = directed.maximum(directed.T)
        self._csr = (
            both.indptr.astype(np.int64),
            both.indices.astype(np.int32),
            both.data,
        )

    def leiden(self, resolution: float, seed: int) -> NDArray[np.int32]:
        """Each row's community by modularity, numbered from 0."""
        from graspologic_native import leiden_csr

        n = len(self._nodes)
        _, found = leiden_csr(
            *self._csr,
            n,
            resolution=resolution,
            seed=seed,
            iterations=2,
            max_local_moving_iterations=2,
        )
        labels = np.fromiter(map(found.get, self._nodes.tolist()), np.int32, n)
        return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def _trial(graph: Graph, cells: Floats, seed: int, resolution: float) -> Trial:
    labels = graph.leiden(resolution, seed)
    return Trial(resolution, labels, np.bincount(labels, cells).astype(np.float64))


def link(centers: Floats, earlier: Floats) -> tuple[Indices, Floats]:
    """For each cluster's center, the nearest of the stage before, and how far it is."""
    distances, indices = Index(earlier).nearest(1, centers)
    return indices[:, 0], distances[:, 0]
