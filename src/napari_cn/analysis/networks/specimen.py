"""The steps from one specimen's cells to its residuals. Each is done when first asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.networks.roster import find_roster, zone_quotas
from napari_cn.analysis.networks.study import Study
from napari_cn.analysis.networks.tables import log_table
from napari_cn.analysis.networks.tissue import Tissue
from napari_cn.core.arrays import Floats, Indices, members
from napari_cn.core.networks import border
from napari_cn.core.networks.density import (
    kernel_densities,
    log_transform,
    log_with_tails,
)
from napari_cn.core.networks.roster import draw_by_section
from napari_cn.core.networks.trend import BROAD_RANGE, Adjusted, Trend, remove_trend
from napari_cn.core.networks.zones import NAMES, rank_zones
from napari_cn.core.spacing import cell_spacing
from napari_cn.errors import InputError, counted, listing
from napari_cn.runner import Runner
from napari_cn.threads import Threads

_ROSTER, _ANCHORS = range(2)  # streams of random numbers
_LEAST_RETAINED = 0.01
_TRACE = 0.01  # a log density


@dataclass(frozen=True, eq=False)
class Residuals:
    """The adjusted log densities of a roster, with a row of `log` for each fit."""

    values: Floats
    log: pd.DataFrame


class Specimen:
    def __init__(
        self,
        study: Study,
        tissue: Tissue,
        runner: Runner,
        roster: pd.DataFrame | None = None,
    ) -> None:
        self.tissue, self.name = tissue, tissue.name
        self.nodes, self.settings = study.nodes, study.settings
        self.zone_names = study.zone_labels or list(NAMES[self.settings.zones])
        self._zones_are_given = study.zone_labels is not None
        self._runner, self._saved_roster, self._warn = runner, roster, study.warn
        self._prefix = f"Specimen {self.name}: " if len(study.specimens) > 1 else ""

    def warn(self, text: str) -> None:
        self._warn(self._prefix + text)

    @cached_property
    def fits(self) -> list[int]:
        """The dimensions to fit in."""
        dims, n_sections = self.settings.dims, len(self.tissue.section_names)
        if dims == 2 or self.tissue.spacing:
            return [3, 2] if isinstance(dims, str) else [dims]
        if dims == "both":
            raise InputError(
                "Comparing 3D with 2D needs several sections at different depths. Name "
                "the section column, or give the images a z."
            )
        if n_sections > 1:
            what = "sections" if self.settings.section else "images"
            self.warn(
                f"The {n_sections} {what} have no z that sets them apart, so they are "
                "fitted in 2D."
            )
        return [2]

    @cached_property
    def densities(self) -> Floats:
        """(cells, nodes), per µm² unless they were given."""
        if self.settings.densities:
            return self.tissue.given
        self._check_bandwidth()
        step = partial(_densities, len(self.nodes), self.settings.bandwidth)
        return self._by_section(step, "Densities")

    def logs(self, densities: Floats) -> Floats:
        if self.settings.densities and not self.settings.log_densities:
            return densities
        if self.settings.densities and (densities < 0).any():
            raise InputError(
                "The density columns hold negative numbers, so they cannot be "
                "log-transformed. Use them as they are."
            )
        return log_transform(densities)

    @cached_property
    def zones(self) -> NDArray[np.int16]:
        """Each cell's place in `zone_names`, or -1."""
        if self._zones_are_given:
            return self.tissue.zone_values
        what = self.settings.zone_column or f"The density of {self.settings.tumor}"
        values = self.tissue.zone_values if self.settings.zone_column else self._tumor()
        if len(pd.unique(values[~np.isnan(values)])) < 2:
            raise InputError(
                f"{what} is the same at every cell, so there is only one zone. Choose "
                "another type or column for the zones."
            )
        zones, tied = rank_zones(values, self.tissue.sections, self.settings.zones)
        self._mention_bare_zones(zones)
        if tied > max(0.01 * len(zones), 10):
            self.warn(
                f"{what} ties at a zone's limit in {counted(tied, 'cell')}, which are "
                "divided between the zones by position."
            )
        return zones

    @cached_property
    def roster(self) -> Indices:
        """Positions in the tissue, zone by zone."""
        if self._saved_roster is not None:
            every = self.describe(np.arange(len(self.zones)))
            rows = find_roster(self._saved_roster, self.name, every)
            return rows[np.argsort(self.zones[rows], kind="stable")]
        complete = np.isfinite(self.tissue.given).all(axis=1)
        if missing := int((~complete).sum()):
            self.warn(f"Left out, lacking a density: {counted(missing, 'cell')}.")
        groups = members(np.where(complete, self.zones, -1), len(self.zone_names))
        zones = self._large_enough(dict(zip(self.zone_names, groups, strict=True)))
        quotas = zone_quotas({n: len(rows) for n, rows in zones.items()}, self.settings)
        points, sections = self.tissue.points, self.tissue.sections
        rng = np.random.default_rng([self.settings.seed, _ROSTER])
        return np.concatenate(
            [
                rows[draw_by_section(points[rows], sections[rows], quota, rng)]
                for rows, quota in zip(zones.values(), quotas, strict=True)
            ]
        )

    def describe(self, rows: Indices) -> pd.DataFrame:
        """Some cells as a roster table."""
        tissue = self.tissue
        names = {
            "specimen": self.name,
            "zone": np.array([*self.zone_names, None], object)[self.zones[rows]],
            "section": np.array(tissue.section_names, object)[tissue.sections[rows]],
        }
        cells = tissue.cells.iloc[rows].reset_index(drop=True)
        return cells.assign(**names)[[*names, "image", "row"]]

    def residuals(self, dims: int) -> Residuals:
        """Remove the trends: by zone in 3D, by zone and section in 2D."""
        points, sections = (
            self.tissue.points[self.roster],
            self.tissue.sections[self.roster],
        )
        groups = self._groups(dims)
        threads = self._runner.threads(len(groups))
        items = {
            f"zone {zone!r}" + f", section {section!r}" * (dims == 2): (
                points[rows, :dims],
                sections[rows],
                self._roster_logs[rows],
                np.random.default_rng([self.settings.seed, _ANCHORS, dims, i]),
            )
            for i, ((zone, section), rows) in enumerate(groups.items())
        }
        step = partial(_remove_trend, self._trend(), threads)
        done = self._runner.map(step, items, f"{self._prefix}{dims}D trends", _summary)
        values = np.empty((len(self.roster), len(self.nodes)))
        for rows, adjusted in zip(groups.values(), done.values(), strict=True):
            values[rows] = adjusted.residuals
        table = log_table(dict(zip(groups, done.values(), strict=True)), self.nodes)
        self._mention(table)
        return Residuals(values, table)

    @cached_property
    def _roster_logs(self) -> Floats:
        rows, settings = self.roster, self.settings
        densities = self.densities[rows]
        if settings.trend == "corrected" and not settings.densities:
            step = partial(_corrections, settings.bandwidth)
            own, covered = self._by_section(step, "Tissue borders")[rows].T
            densities = border.corrected(
                densities, self.tissue.types[rows], own, covered
            )
        return self.logs(densities)

    def _by_section(self, step: Callable[..., Floats], stage: str) -> Floats:
        tissue, runner = self.tissue, self._runner
        items = {
            name: (tissue.points[rows, :2], tissue.types[rows])
            for name, rows in tissue.by_section.items()
        }
        step = partial(step, runner.threads(len(items)))
        parts = runner.map(step, items, self._prefix + stage, _size)
        return np.concatenate(list(parts.values()))

    def _check_bandwidth(self) -> None:
        points = self.tissue.points[max(self.tissue.by_section.values(), key=len), :2]
        bandwidth, extent = self.settings.bandwidth, np.ptp(points, axis=0).max()
        hint = "Check the unit of the coordinates and the pixel size, or the bandwidth."
        if not (spacing := cell_spacing(points)):
            return
        if extent < bandwidth:
            raise InputError(
                f"The tissue is {round(extent, 2):,g} µm wide, less than the bandwidth of "
                f"{bandwidth:g} µm. {hint}"
            )
        if spacing > 5 * bandwidth:
            raise InputError(
                f"The {len(points):,} cells of the largest section lie about {spacing:,.0f} "
                f"µm apart: too few for a kernel of {bandwidth:g} µm to reach a neighbor. "
                f"{hint}"
            )

    def _tumor(self) -> Floats:
        """Numbers that rank the cells as tumor density does."""
        tumor, tissue = self.nodes.index(self.settings.tumor), self.tissue
        density = self.densities[:, tumor]
        if self.settings.densities:
            return density
        is_tumor, bandwidth = tissue.types == tumor, self.settings.bandwidth
        return np.concatenate(
            [
                log_with_tails(
                    tissue.points[rows, :2], is_tumor[rows], density[rows], bandwidth
                )
                for rows in tissue.by_section.values()
            ]
        )

    def _mention_bare_zones(self, zones: NDArray[np.int16]) -> None:
        tumor = self.settings.tumor
        if self.settings.zone_column or self.settings.densities:
            return
        reached = log_transform(self.densities[:, self.nodes.index(tumor)]) > _TRACE
        if len(bare := np.setdiff1d(zones[zones >= 0], zones[reached])) > 1:
            self.warn(
                f"The zones {listing(self.zone_names[i] for i in bare)} have no {tumor} "
                "nearby, so they differ only in their distance from it. Consider two "
                "zones, or a more widespread type."
            )

    def _large_enough(self, zones: dict[str, Indices]) -> dict[str, Indices]:
        least = len(self.nodes) + 1
        kept = {name: rows for name, rows in zones.items() if len(rows) >= least}
        small = [n for n, rows in zones.items() if len(rows) and n not in kept]
        if len(kept) < 2 and not small:
            raise InputError(
                f"There is only one zone, {listing(kept)}. Networks need at least two."
                if kept
                else "No cell has a zone."
            )
        if len(kept) < 2:
            raise InputError(
                f"Too few cells: {counted(len(self.nodes), 'type')} need two zones of at "
                f"least {least} cells, and {listing(small)} have fewer. Use fewer types "
                "or zones."
            )
        if small:
            self.warn(f"Left out, having under {least} cells: zones {listing(small)}.")
        return kept

    def _groups(self, dims: int) -> dict[tuple[str, str], Indices]:
        """Positions in the roster, by zone and section. In 3D the section is blank."""
        names = self.tissue.section_names if dims == 2 else [""]
        codes = self.zones[self.roster].astype(np.intp) * len(names)
        if dims == 2:
            codes += self.tissue.sections[self.roster]
        keys = [(zone, section) for zone in self.zone_names for section in names]
        groups = zip(keys, members(codes, len(keys)), strict=True)
        return {key: rows for key, rows in groups if len(rows)}

    def _trend(self) -> Trend:
        settings = self.settings
        across, along = settings.bandwidth, self.tissue.spacing or 1
        ranges = BROAD_RANGE * across, BROAD_RANGE * across, BROAD_RANGE * along
        return Trend(
            ranges=None if settings.trend == "fitted" else ranges,
            anchor_fraction=settings.anchor_fraction,
            min_anchors=settings.min_anchors,
            max_anchors=settings.max_anchors,
            neighbors=settings.neighbors,
            iterations=settings.trend_iterations,
        )

    def _mention(self, table: pd.DataFrame) -> None:
        if len(failed := table[table["status"].str.startswith("fallback")]):
            self.warn(
                f"No trend could be fitted in {counted(len(failed), 'case')}, so only the "
                f"mean of {listing(failed['variable'].unique())} was removed there."
            )
        if len(bare := table[table["retained"] < _LEAST_RETAINED]):
            self.warn(
                f"The trend took over 99% of the variance in {len(bare):,} of "
                f"{counted(len(table), 'fit')} ({listing(bare['variable'].unique(), 4)}), "
                "so those edges rest on very little. See the status log."
            )


def _densities(
    n_types: int, bandwidth: float, threads: Threads, section: tuple[Any, Any]
) -> Floats:
    return kernel_densities(*section, n_types, bandwidth, threads)


def _corrections(bandwidth: float, _: Threads, section: tuple[Any, Any]) -> Floats:
    points, types = section
    return np.column_stack(
        [border.own_density(types, bandwidth), border.coverage(points, bandwidth)]
    )


def _remove_trend(trend: Trend, threads: Threads, group: tuple[Any, ...]) -> Adjusted:
    points, sections, values, rng = group
    return remove_trend(points, sections, values, trend, rng, threads)


def _size(values: Floats) -> str:
    return counted(len(values), "cell")


def _summary(adjusted: Adjusted) -> str:
    return f"{_size(adjusted.residuals)}, {counted(adjusted.n_anchors, 'anchor')}"
