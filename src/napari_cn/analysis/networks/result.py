"""The result of a zone network run: its tables, models and figures."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from napari_cn.analysis.networks.choices import image_facts
from napari_cn.analysis.networks.columns import ANALYSIS
from napari_cn.analysis.networks.methods import CAUTIONS, COMPARISON_CAUTION, methods
from napari_cn.analysis.networks.model import ZoneModel
from napari_cn.analysis.networks.settings import NetworkSettings
from napari_cn.analysis.result import Plot, Result
from napari_cn.core.colors import distinct_colors
from napari_cn.data.files import PathLike
from napari_cn.data.labels import as_name, called
from napari_cn.data.writers.csv import write_csv
from napari_cn.errors import InputError, counted, listing
from napari_cn.settings import check_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THRESHOLD = 0.05
"""Weaker edges are not drawn."""

_MOST_SPECIMEN_PLOTS = 40
_DIAGNOSTICS = ["rank", "objective", "iterations", "converged"]


class ZoneNetworks(Result[NetworkSettings]):
    """What `zone_networks` returns. `ZoneNetworks.of(source)` reopens it.

    Its plots take `specimen`, `dims`, `threshold` and a number of `columns`.
    """

    analysis = ANALYSIS
    title = "Zone networks"
    settings_type = NetworkSettings
    citations = (
        "Bhadury et al. (2026). Sci Rep 16:5015.",
        "Bhadury and Rao (2026). ISPAT3D 0.3. doi:10.5281/zenodo.22798429.",
        "Vecchia AV (1988). Estimation and model identification for continuous spatial "
        "processes. J R Stat Soc B 50:297.",
    )

    @property
    def edges(self) -> pd.DataFrame:
        """A row per zone and pair, the strongest of each zone first.

        `low` and `high` bound the 95% interval, and `firm` says that it excludes zero.
        """
        return self.run.tables["edges"].copy()

    @property
    def roster(self) -> pd.DataFrame:
        """The cells that were used, each with its `row` in the source."""
        return self.run.tables["roster"].copy()

    @property
    def log(self) -> pd.DataFrame:
        """For each trend: its status, parameters, timings and the variance `retained`."""
        return self.run.tables["log"].copy()

    @cached_property
    def fits(self) -> pd.DataFrame:
        """A row per specimen and `dims`: its sizes, and how the factor fit went."""
        return self.run.tables["fits"].set_index(["specimen", "dims"]).reset_index()

    @property
    def comparison(self) -> pd.DataFrame:
        """Each pair in 3D and in 2D, with the `difference` and its interval."""
        if not self.compares:
            raise InputError("This run has one fit. Run it with dims set to 'both'.")
        return self.run.tables["comparison"].copy()

    @property
    def residuals(self) -> pd.DataFrame:
        """A column per type, indexed by specimen, dims, zone, section, image and row."""
        if "residuals" not in self.run.tables:
            raise InputError("The residuals were not kept. Run with keep_residuals on.")
        values = self.run.tables["residuals"].drop(columns=["specimen", "dims"])
        cells = self.fits[["specimen", "dims"]].merge(self.roster, "left", "specimen")
        index = pd.MultiIndex.from_frame(cells)
        return pd.DataFrame(values.to_numpy(), index, list(self.types))

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.run.details["nodes"])

    @property
    def specimens(self) -> list[str]:
        return self.fits["specimen"].unique().tolist()

    @property
    def compares(self) -> bool:
        """Whether it holds both a 3D and a 2D fit of each specimen."""
        return "comparison" in self.run.tables

    @property
    def notes(self) -> list[str]:
        """How to read the networks, then what was remarked during the run."""
        cautions = [*CAUTIONS, *[COMPARISON_CAUTION] * self.compares]
        return [*cautions, *self.run.details["remarks"]]

    @property
    def caption(self) -> str:
        edges = self.edges
        firm = f", {edges['firm'].sum():,} firm" if self.settings.bootstraps else ""
        return (
            f"{counted(len(self.specimens), 'specimen')}, "
            f"{' and '.join(f'{dims}D' for dims in self.fits['dims'].unique())}: "
            f"{counted(len(edges), 'edge')}{firm}"
        )

    def problem(self) -> str | None:
        now = image_facts(self.source.images, self.settings)
        then = self.run.details["images"]
        if moved := [name for name in then if now.get(name, then[name]) != then[name]]:
            return (
                "The zone networks are out of date: the specimen, section or z of "
                f"{listing(moved)} has changed since. Run them again."
            )
        return super().problem()

    def model(self, specimen: Any = None, dims: int | None = None) -> ZoneModel:
        """The covariances, loadings and partial correlations of one fit."""
        (about,) = self._of(self.fits, specimen, dims)[_DIAGNOSTICS].to_dict("records")
        table = self._of(self.run.tables["factors"], specimen, dims)
        return ZoneModel.from_table(table, about)

    def save_roster(self, path: PathLike) -> None:
        """Write the roster as CSV, which `zone_networks(roster=path)` reads."""
        write_csv(self.roster, path)

    def methods(self) -> str:
        return methods(self.settings, self.run.details, self.fits, self.log)

    @property
    def plots(self) -> dict[str, Plot]:
        edges = partial(self._table, "edges")
        plots = {
            "networks": Plot("Network of each zone", self._networks, edges),
            "changes": Plot("Edges across zones", self._changes, edges),
        }
        if self.compares:
            table = partial(self._table, "comparison")
            plots["comparison"] = Plot("3D against 2D", self._sides, table)
        for name in self.specimens[1:_MOST_SPECIMEN_PLOTS]:
            plots[f"networks of {name}"] = Plot(
                f"Networks of {called('specimen', name)}",
                partial(self._networks, specimen=name),
                partial(edges, specimen=name),
            )
        return plots

    def _fit(self, specimen: Any, dims: int | None) -> tuple[str, int]:
        """The fit that is meant: by default the first specimen's, in 3D if it has one."""
        specimen = self.specimens[0] if specimen is None else as_name(specimen)
        check_choice("The specimen", specimen, tuple(self.specimens))
        fitted = self.fits.loc[self.fits["specimen"] == specimen, "dims"].tolist()
        if dims not in (None, *fitted):
            raise InputError(
                f"{specimen!r} was fitted in {fitted[0]}D, not in {dims}D."
            )
        return specimen, dims or fitted[0]

    def _of(self, table: pd.DataFrame, specimen: Any, dims: int | None) -> pd.DataFrame:
        specimen, dims = self._fit(specimen, dims)
        return table[(table["specimen"] == specimen) & (table["dims"] == dims)]

    def _table(self, name: str, specimen: Any = None, **_: Any) -> pd.DataFrame:
        """A whole table, or one specimen's part. No threshold applies."""
        table = self.run.tables[name].copy()
        if specimen is None:
            return table
        return table[table["specimen"] == self._fit(specimen, None)[0]]

    def overview(self) -> pd.DataFrame:
        """The three strongest edges of each zone."""
        keys = ["specimen", "dims", "zone"]
        top = self.edges.groupby(keys, sort=False).head(3).reset_index(drop=True)
        keys = [key for key in keys if key == "zone" or top[key].nunique() > 1]
        bounds = ["low", "high", "firm"] * bool(self.settings.bootstraps)
        return top[[*keys, "from", "to", "partial_correlation", *bounds]]

    def _networks(
        self,
        specimen: Any = None,
        dims: int | None = None,
        threshold: float = THRESHOLD,
        columns: int = 2,
    ) -> "Figure":
        edges, counts = (
            self._of(self.edges, specimen, dims),
            self.model(specimen, dims).counts,
        )
        panels = {
            f"{zone} ({counted(n, 'cell')})": edges[edges["zone"] == zone]
            for zone, n in counts.items()
        }
        return self._circles(panels, threshold, columns, self._title(specimen, dims))

    def _sides(
        self,
        specimen: Any = None,
        threshold: float = THRESHOLD,
        **_: Any,
    ) -> "Figure":
        name, _dims = self._fit(specimen, None)
        differences = self._table("comparison", name)
        sides = {
            "3D": self._of(self.edges, name, 3),
            "2D": self._of(self.edges, name, 2),
            "3D − 2D": differences.assign(
                partial_correlation=differences["difference"]
            ),
        }
        panels = {
            f"{zone}: {side}": edges[edges["zone"] == zone]
            for zone in self.model(name).counts
            for side, edges in sides.items()
        }
        title = self._name(name)
        return self._circles(panels, threshold, len(sides), title)

    def _circles(
        self,
        panels: dict[str, pd.DataFrame],
        threshold: float,
        columns: int,
        title: str,
    ) -> "Figure":
        from napari_cn.plots.networks import circular_networks

        nodes = self.run.details["nodes"]
        colors = {
            name: color or spare
            for (name, color), spare in zip(
                nodes, distinct_colors(len(nodes)), strict=True
            )
        }
        intervals = bool(self.settings.bootstraps)
        return circular_networks(panels, colors, threshold, columns, title, intervals)

    def _changes(
        self, specimen: Any = None, columns: int = 3, pairs: int = 12, **_: Any
    ) -> "Figure":
        from napari_cn.plots.edge_changes import edge_changes

        name, first = self._fit(specimen, None)
        edges = self._table("edges", name)
        zones = list(self.model(name, first).counts)
        ordered = not self.run.details["zones_named"]
        title = self._name(name)
        return edge_changes(edges, zones, ordered, pairs, columns, title)

    def _title(self, specimen: Any, dims: int | None) -> str:
        specimen, dims = self._fit(specimen, dims)
        parts = [self._name(specimen), f"{dims}D fit" * self.compares]
        return ", ".join(filter(None, parts))

    def _name(self, specimen: str) -> str:
        return f"Specimen {specimen}" if len(self.specimens) > 1 else ""
