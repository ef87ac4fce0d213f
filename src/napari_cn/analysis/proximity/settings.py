"""The settings of the two analyses of proximity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from napari_cn.core.windows import Nearest, Window
from napari_cn.core.windows.kinds import check_window
from napari_cn.data.labels import as_name
from napari_cn.errors import InputError
from napari_cn.settings import (
    check_fields,
    check_positive,
    check_whole,
    listed,
    setting,
    settle,
)

MOST_THRESHOLDS = 20


@dataclass(frozen=True, kw_only=True)
class PairSettings:
    labels: str = setting(
        "cell_type",
        "Type column",
        "The column with each cell's type, or any other label such as CN.",
    )
    types: Sequence[str] | None = setting(
        None,
        "Cell types",
        "The types that are paired; by default all but placeholders such as NA and "
        "classes ending in *.",
    )

    def __post_init__(self) -> None:
        check_fields(self)
        settle(self, types=listed(self.types, as_name))


@dataclass(frozen=True, kw_only=True)
class DistanceSettings(PairSettings):
    thresholds: Sequence[float] = setting(
        (30.0, 50.0),
        "Thresholds",
        "The fraction of cells at each of these distances or less is reported. In µm "
        "where the images are calibrated, else in pixels.",
    )
    per_cell: Sequence[str] | None = setting(
        None,
        "Per-cell columns",
        "For each of these types, store every cell's distance to the nearest one, as "
        "the column 'Distance to TYPE'.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        numbers = listed(self.thresholds, partial(check_positive, "A threshold")) or ()
        thresholds = sorted({f"{value:g}": value for value in numbers}.values())
        if len(thresholds) > MOST_THRESHOLDS:
            raise InputError(f"Give at most {MOST_THRESHOLDS} thresholds.")
        per_cell = listed(self.per_cell, as_name) or None
        settle(self, thresholds=tuple(thresholds), per_cell=per_cell)


@dataclass(frozen=True, kw_only=True)
class InteractionSettings(PairSettings):
    window: Window = setting(
        Nearest(),
        "Window",
        "Which cells are a cell's neighbors. A nearest window includes its center, so "
        "10 cells are nine neighbors.",
    )
    permutations: int = setting(
        1000,
        "Permutations",
        "How often each image's labels are shuffled. The smallest p is 2 / (this + 1). "
        "With 0 you get effects and z at once, but no p.",
        limits=(0, 100_000),
    )
    within: str | None = setting(
        None,
        "Shuffle within",
        "A column of regions, such as CN. Labels then stay in their region, so types "
        "that merely share a compartment are not called enriched.",
    )
    keep_others: bool = setting(
        False,
        "Keep other cells",
        "Let unticked and unlabeled cells take places in windows and in the shuffle. "
        "Off: they are removed first.",
    )
    significance: str = setting(
        "q",
        "Call by",
        "Call a pair enriched or depleted when this is at most 0.05: q is corrected "
        "for the pairs of an image (Benjamini–Hochberg), p is not.",
        choices=("q", "p"),
    )
    seed: int = setting(0, "Seed", "Decides the shuffles.", limits=(0, 2**31 - 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        check_window(self.window)
        permutations = check_whole("The number of permutations", self.permutations, 0)
        settle(
            self, permutations=permutations, seed=check_whole("The seed", self.seed, 0)
        )
        if self.window == Nearest(1):
            raise InputError("A window of one cell has no neighbors. Use at least 2.")
        if self.within is not None and permutations < 2:
            raise InputError(
                "Within regions the expected counts come from permutations, so these "
                "cannot be left out. Use 1,000."
            )
