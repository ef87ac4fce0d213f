"""Clustering each stage of a source, with parameters matched between the stages."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from napari_cn.analysis.clustering.settings import StageSettings as Settings
from napari_cn.analysis.clustering.stage_result import StageClusters
from napari_cn.analysis.clustering.stage_tables import (
    lineage_colors,
    link_table,
    search_tables,
)
from napari_cn.analysis.clustering.staged_cells import (
    StagedCells,
)
from napari_cn.core.clustering.stages import Stage, search_stages
from napari_cn.core.clustering.transforms import Transform
from napari_cn.core.windows import Window
from napari_cn.data.sources import as_source
from napari_cn.runner import Runner, Workers
from napari_cn.settings import about

log = logging.getLogger(__name__)


def cluster_stages(
    source: Any,
    features: Sequence[str] | None = None,
    stage: str = Settings.stage,
    *,
    order: Sequence[str] | None = None,
    name: str = Settings.name,
    preset: str = Settings.preset,
    anchor_neighbors: int | None = None,
    min_neighbors: int | None = None,
    max_neighbors: int | None = None,
    resolution_min: float | None = None,
    resolution_max: float | None = None,
    match: str = Settings.match,
    window: Window = Settings.window,
    labels: str = Settings.labels,
    within: str | None = None,
    transform: str | None = Settings.transform,
    cofactor: float = Settings.cofactor,
    sample: int = Settings.sample,
    seed: int = Settings.seed,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> StageClusters:
    """Cluster ordered stages apart, each about as finely as an anchor stage.

    The column `name` gets labels such as "Onset: 3", so that nothing pools clusters
    across stages. Please cite Zheng et al. 2025, doi:10.1038/s41551-025-01423-7.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    features
        The markers to cluster on. None takes the composition of each cell's `window`
        in the types of `labels`, which gives neighborhoods per stage.
    stage, order
        A column of the sample sheet or of the cells, and its values from first to last.
    name
        The new column. An imported column of that name stays, as `name (imported)`.
    preset
        "default", "tutorial", "more neighbors", "fewer neighbors", "finer" or
        "coarser": the next five, where they are not given.
    anchor_neighbors, min_neighbors, max_neighbors
        Neighbors per cell in the anchor, and their range in the other stages.
    resolution_min, resolution_max
        The Leiden resolutions to try, 0.1 apart. The anchor takes the middle.
    match
        "size" (median cells per cluster), "share" (that over the stage's cells) or
        "count" (of clusters).
    within, transform, cofactor, sample, seed, images, workers
        As for `cluster_subspaces`. Markers are not transformed unless you say so, and
        `sample` is per stage.
    """
    given = locals()
    settings = Settings(**{field: given[field] for field in about(Settings)})
    source, runner = as_source(source), Runner.of(workers)
    with source.writing():
        cells = StagedCells(source, settings, runner, images)
        samples = cells.sample()
        kind = settings.transform if settings.features else "none"
        scale = Transform.fit(
            kind, settings.cofactor, np.concatenate([s.rows for s in samples])
        )
        stages = [Stage(scale(each.rows), each.cells) for each in samples]
        anchor, outcomes = search_stages(
            stages,
            settings.search,
            settings.match,
            settings.seed,
            runner.threads(),
            partial(runner.progress, "Searching stages"),
        )
        tally = cells.label(samples, outcomes, scale)
        links = link_table(cells.names, stages, outcomes, tally.order)
        tables = search_tables(cells.names, stages, outcomes, anchor, settings)
        tables["links"] = links.reset_index(drop=True)
        result = StageClusters.store(
            source,
            runner,
            settings,
            tally,
            lineage_colors(links),
            cells.details,
            tables,
            **cells.read,
        )
    for note in result.notes:
        log.warning("%s", note)
    return result
