"""The settings of the two clusterings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from napari_cn.analysis.named import check_name
from napari_cn.core.clustering.stages import PRESETS, STATISTICS, Search
from napari_cn.core.clustering.transforms import TRANSFORMS
from napari_cn.core.windows import Nearest, Window
from napari_cn.core.windows.kinds import check_window
from napari_cn.data.labels import as_name
from napari_cn.errors import InputError
from napari_cn.settings import (
    about,
    check_fields,
    check_positive,
    check_whole,
    listed,
    setting,
    settle,
)

MAX_FEATURES = 128
MAX_CLUSTERS = 200
MAX_SAMPLE = 500_000


def _name(default: str) -> Any:
    return setting(
        default,
        "New column",
        "The column for each cell's cluster. An imported one of this name is kept.",
    )


def _transform(default: str) -> Any:
    return setting(
        default,
        "Transform",
        "Applied to each marker first: its square root, arcsinh(value / cofactor), "
        "division by its pooled 99th percentile, or nothing.",
        choices=tuple(TRANSFORMS),
    )


def _of_preset(name: str) -> Any:
    info = about(Search)[name]
    return setting(
        None, info.label, f"{info.help} By default the preset's.", info.limits
    )


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    name: str = _name("cluster")
    within: str | None = setting(
        None,
        "Within",
        "Cluster only some cells: a gate by its name or rule (Immune, CD45+), a Boolean "
        "column, or COLUMN=LABEL.",
    )
    transform: str = _transform("sqrt")
    cofactor: float = setting(
        5.0,
        "Cofactor",
        "Where arcsinh turns from linear to logarithmic.",
        (0.001, 100_000),
    )
    sample: int = setting(
        100_000,
        "Cells to fit",
        "With more cells than this (per stage, if there are stages), clusters are found in "
        "a sample drawn evenly from the images. Every cell then gets its cluster.",
        (1_000, MAX_SAMPLE),
    )
    seed: int = setting(0, "Seed", "Decides the sample and the starts.", (0, 2**31 - 1))

    def __post_init__(self) -> None:
        settle(
            self,
            name=check_name(self.name),
            transform="none" if self.transform is None else self.transform,
            cofactor=check_positive("The cofactor", self.cofactor),
            sample=check_whole("The sample", self.sample, 10, MAX_SAMPLE),
            seed=check_whole("The seed", self.seed, 0, 2**63 - 1),
        )
        check_fields(self)
        if not isinstance(self.within, str | None):
            raise InputError(
                "`within` names a gate or a Boolean column, or is COLUMN=LABEL. "
                "To use a mask, add it to the cells as a column."
            )

    @property
    def transform_text(self) -> str:
        return TRANSFORMS[self.transform].format(cofactor=self.cofactor)


@dataclass(frozen=True, kw_only=True)
class SubspaceSettings(ClusterSettings):
    markers: Sequence[str] | None = setting(
        None,
        "Markers",
        "The markers to cluster on; by default all columns of numbers but positions, "
        "shapes, ids and DNA stains.",
    )
    n_clusters: int = setting(
        20,
        "Clusters",
        "How many groups to find. The elbow plot helps to choose.",
        (2, 100),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(
            self,
            markers=_columns(self.markers, 2),
            n_clusters=check_whole(
                "The number of clusters", self.n_clusters, 2, MAX_CLUSTERS
            ),
        )


@dataclass(frozen=True, kw_only=True)
class StageSettings(ClusterSettings):
    name: str = _name("stage cluster")
    transform: str = _transform("none")
    features: Sequence[str] | None = setting(
        None,
        "Markers",
        "The columns to cluster on. Without them, the compositions of the cells' windows "
        "are clustered, which gives neighborhoods per stage.",
    )
    labels: str = setting(
        "cell_type", "Type column", "For compositions, each cell's type."
    )
    window: Window = setting(
        Nearest(), "Window", "For compositions, a cell's surroundings."
    )
    stage: str = setting(
        "group",
        "Stage column",
        "The stage or time point, in the sample sheet or per cell.",
    )
    order: Sequence[str] | None = setting(
        None,
        "Order",
        "The stages to use, the earliest first; by default all, in their column's order.",
    )
    preset: str = setting(
        "default",
        "Preset",
        "Ranges for neighbors and resolution.",
        choices=tuple(PRESETS),
    )
    anchor_neighbors: int | None = _of_preset("anchor_neighbors")
    min_neighbors: int | None = _of_preset("min_neighbors")
    max_neighbors: int | None = _of_preset("max_neighbors")
    resolution_min: float | None = _of_preset("resolution_min")
    resolution_max: float | None = _of_preset("resolution_max")
    match: str = setting(
        "size",
        "Match",
        "What is matched to the anchor: the median cells per cluster (size), that as a "
        "share of the stage, for stages of very different sizes, or the count of clusters.",
        choices=tuple(STATISTICS),
    )

    def __post_init__(self) -> None:
        preset = str(self.preset).lower().replace("_", " ").replace("bour", "bor")
        settle(self, preset=preset)
        super().__post_init__()
        check_window(self.window)
        settle(
            self,
            features=_columns(self.features, 1),
            order=listed(self.order, as_name),
            **vars(self.search),
        )

    @property
    def search(self) -> Search:
        given = {name: getattr(self, name) for name in about(Search)}
        return replace(
            PRESETS[self.preset], **{k: v for k, v in given.items() if v is not None}
        )


def _columns(names: Any, least: int) -> tuple[str, ...] | None:
    names = listed(names, str)
    if names is not None and not least <= len(names) <= MAX_FEATURES:
        raise InputError(
            f"Choose {least} to {MAX_FEATURES} markers, not {len(names):,}."
        )
    return names
