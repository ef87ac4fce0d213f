"""The settings of a neighborhood run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from napari_cn.core.windows import Nearest, Window
from napari_cn.core.windows.kinds import check_window
from napari_cn.data.labels import MAX_LABELS, as_name
from napari_cn.settings import (
    check_choice,
    check_fields,
    check_whole,
    listed,
    setting,
    settle,
)


@dataclass(frozen=True, kw_only=True)
class WindowSettings:
    """What decides the composition of each cell's window."""

    labels: str = setting(
        "cell_type", "Type column", "The column with each cell's type."
    )
    window: Window = setting(
        Nearest(),
        "Window",
        "Which cells surround a cell. Only nearest windows have a size that does not "
        "depend on how dense the tissue is.",
    )
    types: Sequence[str] | None = setting(
        None,
        "Cell types",
        "The types that are counted; by default all but placeholders such as NA and "
        "classes ending in *. Other cells still take places in windows and get a CN.",
    )
    include_center: bool = setting(
        True, "Include center cell", "Count each cell's own type in its window."
    )

    def __post_init__(self) -> None:
        check_fields(self)
        check_window(self.window)
        settle(self, types=listed(self.types, as_name))


@dataclass(frozen=True, kw_only=True)
class NeighborhoodSettings(WindowSettings):
    n_cns: int = setting(
        10, "Number of CNs", "How many neighborhoods to find.", limits=(2, 30)
    )
    standardize: bool = setting(
        False,
        "Standardize",
        "Z-score each type before clustering. This brings out rare niches at the cost "
        "of the abundant compartments, so raise the number of CNs to 12–15 with it.",
    )
    multi_seed: bool = setting(
        True,
        "Multiple seeds",
        "Search from many starts and keep the best, so that the result hardly depends "
        "on the seed. Off: one quick start.",
    )
    sample: int | Literal["all"] = setting(
        50_000,
        "Sample windows for fit",
        "With several images, the model is fitted on this many windows, drawn evenly "
        "from the images. Every cell then gets its CN. One image is fitted whole.",
        limits=(1_000, 5_000_000),
        choices=("all",),
    )
    seed: int = setting(
        0, "Seed", "Decides the sample and the starts.", limits=(0, 2**31 - 1)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(
            self,
            n_cns=check_whole("The number of CNs", self.n_cns, 1, MAX_LABELS),
            seed=check_whole("The seed", self.seed, 0),
        )
        if isinstance(self.sample, str):
            check_choice("The sample, if not a number,", self.sample, ("all",))
        else:
            settle(self, sample=check_whole("The sample", self.sample, self.n_cns))
