"""What a stage clustering stores: its search, its links and their colors."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from napari_cn.analysis.clustering.settings import StageSettings
from napari_cn.core.clustering.stages import (
    STATISTICS,
    Outcome,
    Stage,
    link,
)
from napari_cn.core.clustering.subspaces import Labels, group_sums
from napari_cn.core.colors import distinct_colors


def search_tables(
    names: Sequence[str],
    stages: Sequence[Stage],
    outcomes: Sequence[Outcome],
    anchor: int,
    settings: StageSettings,
) -> dict[str, pd.DataFrame]:
    """A run's tables of what each stage chose, and of all that it tried."""
    statistic, least = STATISTICS[settings.match], settings.search.min_neighbors
    chosen, tried = [], []
    for name, stage, outcome in zip(names, stages, outcomes, strict=True):
        k, distances = outcome.neighbors, [np.nan, *outcome.distances]
        chosen.append(
            {
                "stage": name,
                "anchor": name == names[anchor],
                "distinct": len(stage.rows),
                "neighbors": k,
                "distance": distances[k],
                "resolution": outcome.best.resolution,
            }
        )
        counts = range(max(1, min(least, k)), len(distances))
        tried += [(name, "neighbors", float(n), distances[n], np.nan) for n in counts]
        tried += [
            (
                name,
                "resolution",
                trial.resolution,
                statistic(trial.sizes),
                len(trial.sizes),
            )
            for trial in outcome.trials
        ]
    columns = ["stage", "parameter", "value", "statistic", "clusters"]
    return {
        "stages": pd.DataFrame(chosen),
        "curves": pd.DataFrame(tried, columns=columns),
    }


def link_table(
    names: Sequence[str],
    stages: Sequence[Stage],
    outcomes: Sequence[Outcome],
    order: Labels,
) -> pd.DataFrame:
    """A row per cluster in its final `order`, indexed by its label."""
    centers = np.concatenate(
        [
            group_sums(stage.rows * stage.cells[:, None], best.labels, len(best.sizes))[
                0
            ]
            / best.sizes[:, None]
            for stage, best in zip(stages, (o.best for o in outcomes), strict=True)
        ]
    )[order]
    stage_of = np.repeat(names, [len(outcome.best.sizes) for outcome in outcomes])[
        order
    ]
    table = pd.DataFrame({"stage": stage_of, "from": "", "distance": np.nan})
    numbers = table.groupby("stage").cumcount() + 1
    table.index = pd.Index(
        [f"{s}: {n}" for s, n in zip(stage_of, numbers, strict=True)]
    )
    for before, after in pairwise(stage_of == name for name in names):
        nearest, distances = link(centers[after], centers[before])
        table.loc[after, "from"] = table.index[before][nearest]
        table.loc[after, "distance"] = distances
    return table


def lineage_colors(links: pd.DataFrame) -> dict[str, str]:
    """A color per cluster, which passes to its nearest successor in the next stage."""
    linked = links[links["from"] != ""].sort_values("distance", kind="stable")
    heirs = linked["from"].drop_duplicates()
    fresh = iter(distinct_colors(len(links) - len(heirs)))
    colors: dict[str, str] = {}
    for label in links.index:
        colors[label] = colors[heirs[label]] if label in heirs else next(fresh)
    return colors
