"""The settings of a count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from napari_cn.data.labels import as_name
from napari_cn.errors import InputError
from napari_cn.settings import (
    check_fields,
    listed,
    setting,
    settle,
)

Measure = Literal["fraction", "proportion", "density", "count"]


@dataclass(frozen=True, kw_only=True)
class AbundanceSettings:
    """What is counted, and what it is divided by."""

    labels: str = setting(
        "cell_type", "Count by", "The column of labels: cell types, CNs, clusters…"
    )
    measure: Measure = setting(
        "fraction",
        "Measure",
        "fraction: of the labeled cells, or for gates of all. proportion: percent of the "
        "parent population. density: cells per mm². count: cells.",
        choices=("fraction", "proportion", "density", "count"),
    )
    types: Sequence[str] | None = setting(
        None,
        "Labels",
        "The labels or gates to report; by default all but placeholders such as NA. "
        "The others still count toward the total.",
    )
    within: str | None = setting(
        None,
        "Within each",
        "A second column, such as CN. Each label is then counted within each of these.",
    )
    gates: bool = setting(
        False,
        "Count overlapping gates",
        "For a column made by gates: count a cell in every gate that it passes, so "
        "that a Treg is a T cell too.",
    )
    of: Sequence[str] | None = setting(
        None,
        "Proportion of",
        "The parent population: some labels taken together, or one gate. By default "
        "that of the fraction, or each overlapping gate's own parent.",
    )

    def __post_init__(self) -> None:
        check_fields(self)
        settle(self, types=listed(self.types, as_name), of=listed(self.of, as_name))
        if self.of and self.measure == "fraction":
            settle(self, measure="proportion")
        if self.within and self.measure == "density":
            raise InputError(
                f"There is no density within each {self.within}, since its area is not "
                "known. Choose the fraction."
            )
