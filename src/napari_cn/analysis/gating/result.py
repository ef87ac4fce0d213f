"""The result of gating: the size of each population, overall and by image."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from napari_cn.analysis.gating.gates import Gates
from napari_cn.analysis.named import NamedResult, check_name
from napari_cn.analysis.result import Plot
from napari_cn.core.colors import distinct_colors
from napari_cn.errors import counted, listing
from napari_cn.settings import setting, settle

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COUNTS = ["cells", "parent_cells", "as_phenotype", "overlap"]


@dataclass(frozen=True, kw_only=True)
class GateSettings:
    name: str = setting(
        "phenotype",
        "New column",
        "The column for each cell's phenotype. An imported one of this name is kept.",
    )

    def __post_init__(self) -> None:
        settle(self, name=check_name(self.name))


def gate_column(name: str, gate: str) -> str:
    """The Boolean column of a gate's members."""
    return f"{name}: {gate}"


def gate_colors(gates: Gates) -> dict[str, str]:
    """The color of each phenotype: the gates that are no flag and lie below none."""
    names = [g.name for g in gates if not any(a.flag for a in gates.path(g.name))]
    return dict(zip(names, distinct_colors(len(names)), strict=True))


class Gating(NamedResult[GateSettings]):
    """What `gate` returns. `Gating.of(source, name)` reopens it."""

    analysis = "gates"
    title = "Gated populations"
    settings_type = GateSettings
    citations = (
        "Otsu N (1979). A threshold selection method from gray-level histograms. "
        "IEEE Trans Syst Man Cybern 9:62.",
    )

    @cached_property
    def gates(self) -> Gates:
        """The tree as it was applied, with every threshold."""
        return Gates.from_json(self.run.details["gates"])

    @property
    def summary(self) -> pd.DataFrame:
        """A row per gate, over all images.

        `as_phenotype` counts the cells that are named after the gate, and `overlap`
        those that are in an earlier sibling too. Below a spatial gate there are also
        its `area` in mm² and the `density` per mm².
        """
        grouped = self.run.tables["counts"].groupby("population", sort=False)
        table = grouped[_COUNTS].sum().assign(area=grouped["area"].sum(min_count=1))
        table.insert(0, "parent", grouped["parent"].first())
        table.insert(1, "rule", [str(gate.rule) for gate in self.gates])
        return self._with_shares(table)

    @property
    def by_image(self) -> pd.DataFrame:
        """`summary` for each image and gate."""
        table = self.run.tables["counts"]
        return self._with_shares(table.set_index(["image", "population"]))

    @property
    def notes(self) -> list[str]:
        """Empty gates and overlapping siblings, which are worth a second look."""
        table = self.summary
        empty = table[(table["cells"] == 0) & (table["parent_cells"] > 0)]
        notes = []
        if not self.run.colors[self.name]:
            notes.append(
                "The tree has only flags, so no cell has a phenotype. Add a gate that "
                "is no flag, or import scimap's phenotype workflow too."
            )
        for name, rule in empty["rule"].items():
            below = table.index[table["parent"] == name]
            also = f", so {listing(below)} below it have none" if len(below) else ""
            notes.append(f"No cell is in {name!r}{also}. Check its rule, {rule}.")
        shared = table["overlap"].sort_values(ascending=False, kind="stable")
        if each := [f"{n:,} of {name!r}" for name, n in shared.items() if n]:
            notes.append(
                "Some cells also fit an earlier sibling, which gives them their "
                f"phenotype: {', '.join(each)}."
            )
        return notes

    @property
    def plots(self) -> dict[str, Plot]:
        return {
            "tree": Plot("Cells in each gate", self._tree, lambda: self.summary),
            "images": Plot(
                "Share of parent, by image", self._images, lambda: self.by_image
            ),
            "map": Plot(
                "Phenotypes in the tissue", self._map, lambda **_: self.by_image
            ),
        }

    def methods(self) -> str:
        gates, details = self.gates, self.run.details
        rules = "; ".join(
            f"{g.name}: {g.rule}" + (f" within {g.parent}" if g.parent else "")
            for g in gates
        )
        text = [
            f"{counted(details['cells'], 'cell')} in "
            f"{counted(len(self.run.inputs), 'image')} were gated hierarchically ({rules})."
        ]
        if gates.thresholded:
            values = ", ".join(
                f"{m} {gates.thresholds[m]:.4g}" for m in gates.thresholded
            )
            text.append(f"Cells above a marker's threshold were positive ({values}).")
        if details["suggested"]:
            text.append(
                f"The thresholds of {', '.join(details['suggested'])} were set by the "
                "method of Otsu (1979) on arcsinh-scaled values of the parent population."
            )
        if gates.adjusted_images:
            text.append(
                f"Gates were adjusted for {counted(len(gates.adjusted_images), 'image')}."
            )
        text.append("A cell's phenotype was its deepest lineage gate.")
        if overlap := self.summary["overlap"].sum():
            text.append(
                f"Overlaps between sibling gates ({overlap:,}) went to the first."
            )
        return " ".join(text)

    def _with_shares(self, table: pd.DataFrame) -> pd.DataFrame:
        parents = table.pop("parent_cells")
        at = list(table).index("cells") + 1
        table.insert(at, "of_parent", table["cells"] / parents.where(parents > 0))
        table.insert(at, "parent_cells", parents)
        if not self.gates.regions:
            return table.drop(columns="area")
        return table.assign(
            density=table["cells"] / table["area"].where(table["area"] > 0)
        )

    def overview(self) -> pd.DataFrame:
        return self.summary.drop(columns="parent_cells")

    def _map(self, image: str | None = None) -> "Figure":
        return self._tissue(self.name, image)

    def _tree(self) -> "Figure":
        from napari_cn.plots.gating import gate_tree

        return gate_tree(self.summary, self.run.colors[self.name])

    def _images(self) -> "Figure":
        from napari_cn.plots.gating import shares_by_image

        return shares_by_image(self.summary, self.by_image, self.run.colors[self.name])
