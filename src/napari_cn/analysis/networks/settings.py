"""The settings of a zone network run."""

import os
from dataclasses import dataclass
from typing import Any, Literal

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

USUAL_BUDGETS = {"per_zone": 10_000, "total": 50_000}
FEWEST_BOOTSTRAPS = 20

# The least and the most of each whole number.
_WHOLE = {
    "rank": (1, 100),
    "min_anchors": (10, 10**6),
    "max_anchors": (10, 10**6),
    "neighbors": (1, 100),
    "trend_iterations": (1, 10**4),
    "factor_iterations": (1, 10**5),
    "bootstraps": (0, 2000),
    "seed": (0, 2**63),
}


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    labels: str = setting(
        "cell_type", "Type column", "The column with each cell's type."
    )
    types: tuple[str, ...] | None = setting(
        None,
        "Cell types",
        "The nodes of the network; by default all types but placeholders such as NA. "
        "The tumor type is always one.",
    )
    densities: tuple[str, ...] | None = setting(
        None,
        "Density columns",
        "Columns of precomputed densities, to use as the nodes in place of cell types.",
    )
    log_densities: bool = setting(
        False,
        "Log-transform density columns",
        "The density columns are per µm² and still need log(1 + 1e9 × density).",
    )
    tumor: str = setting(
        "Tumor", "Tumor type", "The type, or density column, that defines the zones."
    )
    zones: int = setting(
        5,
        "Zones",
        "5: quintiles of tumor density in the specimen. 2: each section's halves.",
        limits=(2, 5),
    )
    zone_column: str | None = setting(
        None,
        "Zones from",
        "Take the zones from this column instead: its labels, such as CN, or the "
        "quantiles of its numbers, such as a pan-cytokeratin intensity.",
    )
    section: str | None = setting(
        None,
        "Section",
        "The column that names each cell's section; 'image' if images are sections; "
        "'z' if each z is one. By default a column called section, else the planes of "
        "z, else slabs of a volume.",
    )
    specimen: str | None = setting(
        None,
        "Specimen",
        "The column that names each cell's specimen, which gets its own networks. By "
        "default the patient, else the image, or all images if they are sections.",
    )
    dims: int | Literal["both"] = setting(
        3,
        "Dimensions",
        "3: one trend through all sections. 2: one for each section. both: the two on "
        "the same cells, with their difference.",
        limits=(2, 3),
        choices=("both",),
    )
    bandwidth: float = setting(
        30.0,
        "Bandwidth (µm)",
        "The standard deviation of the density kernel: the scale at which types are "
        "said to go together.",
        limits=(1, 1000),
    )
    slab: float | None = setting(
        None,
        "Slab (µm)",
        "Cut a volume into sections this thick. By default two bandwidths.",
    )
    align: str = setting(
        "none",
        "Align",
        "none: the sections are registered. center: shift each section's middle onto "
        "the same point, which corrects no rotation.",
        choices=("none", "center"),
    )
    transforms: str | None = setting(
        None,
        "Transforms",
        "A table that registers the sections, with the columns section, xx, xy, x0, yx, "
        "yy, y0 and, if needed, specimen: new x = xx·x + xy·y + x0.",
    )
    trend: str = setting(
        "corrected",
        "Trend",
        "What is removed first. broad: variation over ten bandwidths and more. "
        "corrected: that, the fall in density at the tissue's border, and each cell's "
        "own kernel. fitted: a process fitted to each type, as published; it is slower "
        "and removes much of any repulsion too.",
        choices=("corrected", "broad", "fitted"),
    )
    budget: int | None = setting(
        None,
        "Budget",
        "How many cells to use. By default 10,000 for each zone, or all of a smaller "
        "one; 50,000 as a total.",
    )
    budget_kind: str = setting(
        "per_zone",
        "Budget is",
        "For each zone, or a total that the zones share in proportion to their sizes.",
        choices=tuple(USUAL_BUDGETS),
    )
    roster: str | None = setting(
        None, "Roster", "Use the cells of a saved roster instead of drawing them."
    )
    rank: int = setting(
        5, "Rank", "The number of shared factors, and of each zone's own.", (1, 30)
    )
    anchor_fraction: float = setting(
        0.1,
        "Anchor fraction",
        "The share of a group's cells that its trend is fitted on.",
        (0.001, 1),
    )
    min_anchors: int = setting(
        300, "Fewest anchors", "A smaller group uses all its cells.", (10, 100_000)
    )
    max_anchors: int = setting(
        5000, "Most anchors", "No group uses more anchors.", (10, 100_000)
    )
    neighbors: int = setting(
        15,
        "Neighbors",
        "How many anchors each is conditioned on. Predictions use twice as many.",
        (1, 100),
    )
    trend_iterations: int = setting(
        30, "Trend iterations", "The most for each fitted trend.", (1, 1000)
    )
    factor_iterations: int = setting(
        350, "Factor iterations", "The most for the factor model.", (1, 10_000)
    )
    bootstraps: int = setting(
        100,
        "Bootstrap samples",
        "How often sections or tiles are resampled for the 95% intervals. 0: none.",
        (0, 2000),
    )
    keep_residuals: bool = setting(
        False, "Keep residuals", "Store each roster cell's adjusted log densities."
    )
    seed: int = setting(
        2026, "Seed", "Decides the roster, anchors and bootstrap.", (0, 2**31 - 1)
    )

    def __post_init__(self) -> None:
        check_fields(self)
        settle(self, **self._numbers(), **self._names())
        if self.zones not in (2, 5):
            raise InputError(
                f"zones must be 2 or 5, not {self.zones!r}. For other zones, name a "
                "column that holds them."
            )
        if self.anchor_fraction > 1:
            raise InputError("anchor_fraction is a share of the cells: at most 1.")
        if 0 < self.bootstraps < FEWEST_BOOTSTRAPS:
            raise InputError(
                f"Intervals need at least {FEWEST_BOOTSTRAPS} bootstrap samples. "
                "Use 0 for none."
            )

    def _numbers(self) -> dict[str, Any]:
        values: dict[str, Any] = {
            "bandwidth": check_positive("bandwidth", self.bandwidth),
            "anchor_fraction": check_positive("anchor_fraction", self.anchor_fraction),
            "zones": check_whole("zones", self.zones, 2),
        }
        for name, limits in _WHOLE.items():
            values[name] = check_whole(name, getattr(self, name), *limits)
        if self.dims not in (2, 3, "both"):
            raise InputError(f"dims must be 3, 2 or 'both', not {self.dims!r}.")
        if self.dims != "both":
            values["dims"] = int(self.dims)
        if self.budget is not None:
            values["budget"] = check_whole("budget", self.budget, 1)
        if self.slab is not None:
            values["slab"] = check_positive("slab", self.slab)
        return values

    def _names(self) -> dict[str, Any]:
        return {
            "tumor": as_name(self.tumor),
            "types": listed(self.types, as_name),
            "densities": listed(self.densities, str),
            "transforms": self.transforms and os.fspath(self.transforms),
            "roster": self.roster and os.fspath(self.roster),
        }
