"""The result of a neighborhood run: its tables, heatmap, map and names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from napari_cn.analysis.names import class_colors, renamed
from napari_cn.analysis.neighborhoods.columns import (
    ANALYSIS,
    CLASS,
    CLASS_CODE,
    CN,
    DIVERSITY,
    final_columns,
)
from napari_cn.analysis.neighborhoods.model import Model
from napari_cn.analysis.neighborhoods.names import suggest_names
from napari_cn.analysis.neighborhoods.settings import NeighborhoodSettings
from napari_cn.analysis.result import Plot, Result
from napari_cn.analysis.types import window_text
from napari_cn.core.neighborhoods.composition import diversity
from napari_cn.data.image import Columns, Image
from napari_cn.data.run import Run, new_id, now
from napari_cn.errors import counted
from napari_cn.runner import Runner, Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from napari_cn.data.project.project import Project
    from napari_cn.plots.heatmap import Column


class Neighborhoods(Result[NeighborhoodSettings]):
    """What `find_neighborhoods` returns. `Neighborhoods.of(source)` reopens it."""

    analysis = ANALYSIS
    title = "Cellular neighborhoods"
    settings_type = NeighborhoodSettings
    citations = (
        "Schürch CM et al. (2020). Coordinated cellular neighborhoods orchestrate "
        "antitumoral immunity at the colorectal cancer invasive front. Cell 182:1341.",
    )

    name, class_column = CN, CLASS
    """The columns of the numbers and of their names."""

    @property
    def model(self) -> Model:
        return Model.from_json(self.run.details["model"])

    @property
    def names(self) -> list[str]:
        """The name given to each CN, or a blank."""
        return list(self.model.names)

    @property
    def named(self) -> bool:
        """Whether names were applied, so that `CN Class` exists."""
        return CLASS in self.run.columns

    @property
    def unassigned(self) -> int:
        """The number of cells with CN -1."""
        return self.run.details["unassigned"]

    @property
    def summary(self) -> pd.DataFrame:
        """A row per CN: name, cells, fraction, diversity and each type's mean fraction.

        `fraction` is out of the cells that have a CN.
        """
        table = self._frequencies(self._sums.groupby(level=CN).sum())
        table.insert(0, "name", self.model.classes)
        return table

    @property
    def by_class(self) -> pd.DataFrame:
        """`summary`, with the CNs that share a name merged."""
        by_cn = self._sums.groupby(level=CN).sum()
        classes = pd.Index(self.model.classes, name=CLASS)
        return self._frequencies(by_cn.groupby(classes, sort=False).sum())

    @property
    def by_image(self) -> pd.DataFrame:
        """`summary` for each image and CN; `fraction` is within the image."""
        sums = self._sums
        table = self._frequencies(sums, sums["cells"].groupby("image").transform("sum"))
        table.insert(0, "name", np.resize(self.model.classes, len(table)))
        return table

    def means(self, merged: bool = False) -> pd.DataFrame:
        """The mean fraction of each type (columns) in each CN, or in each class."""
        types = list(self.model.types)
        table = self.by_class if merged else self.summary
        return table.iloc[:, -len(types) :].set_axis(types, axis="columns")

    def suggest_names(self) -> dict[int, str]:
        """A name for each CN from the types that define it, ready for `rename`."""
        return dict(enumerate(suggest_names(self.means(), self.summary["cells"]), 1))

    def rename(self, names: Mapping[Any, str], workers: Workers = None) -> Self:
        """Name CNs by number, and write `CN Class` and `CN Class code` to the source.

        CNs that share a name form one class. Other CNs keep their names; a blank
        takes a name away. `CN` itself is untouched.
        """
        source = self.source
        with source.writing():
            run = self._current(CN, "Name that one.")
            model = Model.from_json(run.details["model"])
            model = replace(model, names=renamed(model.names, names, CN))
            run = with_names(run, model, new_id())
            columns = {
                name: partial(
                    final_columns, partial(_stored, image), None, model.classes
                )
                for name, image in source.open([CN, DIVERSITY], run.images).items()
            }
            source.save(run, columns, Runner.of(workers))
        self.run = run
        return self

    @property
    def plots(self) -> dict[str, Plot]:
        return {
            "heatmap": Plot(
                "Composition of each CN", self._heatmap, self._heatmap_table
            ),
            "map": Plot("CNs in the tissue", self._map, lambda **_: self.by_image),
        }

    @property
    def caption(self) -> str:
        """One line that tells this run from others."""
        settings = self.settings
        return (
            f"{settings.n_cns} CNs, {settings.window.caption}, "
            f"{counted(len(self.run.inputs), 'image')}{', named' if self.named else ''}"
        )

    @property
    def notes(self) -> list[str]:
        here, fitted = len(self.run.inputs), self.run.details["images"]
        note = f"The tables cover all {fitted:,} images of the run, not only the {here:,} here."
        return [note] if here < fitted else []

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])

    def methods(self) -> str:
        settings, details = self.settings, self.run.details
        window = window_text(settings.window, self.model.unit, settings.include_center)
        search = "the best of many starts" if settings.multi_seed else "one start"
        if details["fitted"] is None:
            fit = "A model fitted earlier was used"
        elif details["fitted"] < self.summary["cells"].sum():
            fit = (
                f"The model was fitted on {details['fitted']:,} windows drawn evenly "
                "from the images"
            )
        else:
            fit = "The model was fitted on all windows"
        classes = len(set(self.model.classes))
        return (
            "Cellular neighborhoods (CNs) were found as by Schürch et al. (2020). Each "
            f"cell's window was {window}, and was described by the fractions of "
            f"{len(self.model.types)} cell types"
            f"{', each z-scored' if settings.standardize else ''}. Windows were clustered "
            f"into {settings.n_cns} CNs by k-means ({search}; seed {settings.seed}). "
            f"{fit}, and each of {self.summary['cells'].sum():,} cells in "
            f"{counted(details['images'], 'image')} was given its nearest CN."
            + (
                f" {self.unassigned:,} cells had no window and no CN."
                if self.unassigned
                else ""
            )
            + (
                f" CNs were merged into {classes} classes."
                if classes < settings.n_cns
                else ""
            )
        )

    @cached_property
    def _sums(self) -> pd.DataFrame:
        """By image and CN: the cells, then each type's fractions added up."""
        return self.run.tables["images"].set_index(["image", CN])

    def _frequencies(self, sums: pd.DataFrame, totals: Any = None) -> pd.DataFrame:
        cells = sums["cells"]
        means = sums.drop(columns="cells").div(cells.where(cells > 0), axis="index")
        table = pd.DataFrame(
            {
                "cells": cells,
                "fraction": cells / (cells.sum() if totals is None else totals),
                "diversity": diversity(means.fillna(0).to_numpy()),
            }
        )
        taken = {"image", CN, CLASS, "name", *table}
        means.columns = [f"{t} (type)" if t in taken else t for t in self.model.types]
        return pd.concat([table, means], axis="columns")

    def overview(self) -> pd.DataFrame:
        top = [
            ", ".join(f"{name} {share:.0%}" for name, share in row.nlargest(3).items())
            for _, row in self.means().iterrows()
        ]
        return self.summary.iloc[:, :4].assign(**{"main types": top})

    def _heatmap_table(self, merged: bool = False, **_: Any) -> pd.DataFrame:
        return self.by_class if merged else self.summary

    def _heatmap(
        self,
        numbers: bool = True,
        merged: bool = False,
        beside: "Sequence[Column]" = (),
    ) -> "Figure":
        from napari_cn.plots.heatmap import heatmap

        rows = self.legend(merged)
        means = self.means(merged).set_axis(list(rows))
        cells = self._heatmap_table(merged)["cells"]
        return heatmap(
            means, list(rows.values()), cells, numbers=numbers, beside=beside
        )

    def _map(self, image: str | None = None, merged: bool = False) -> "Figure":
        merged = merged and self.named
        return self._tissue(CLASS if merged else CN, image, list(self.legend(merged)))

    @property
    def titles(self) -> dict[str, str]:
        """For each label of the `CN` column, what the legend calls it."""
        return dict(zip(self.run.colors[CN], self.legend(), strict=False))

    def legend(self, merged: bool = False) -> dict[str, str]:
        """The color of each CN, called `CN 3` or `3: its name`, or of each class."""
        model = self.model
        if merged:
            return class_colors(model.classes, model.colors)
        pairs = enumerate(zip(model.names, model.colors, strict=True), 1)
        return {
            f"{i}: {name}" if name else f"CN {i}": color for i, (name, color) in pairs
        }


def with_names(run: Run, model: Model, run_id: str) -> Run:
    """`run` with the class columns of a named model, as the run `run_id`."""
    return replace(
        run,
        id=run_id,
        created=now(),
        columns={**run.columns, CLASS: run_id, CLASS_CODE: run_id},
        colors={**run.colors, CLASS: class_colors(model.classes, model.colors)},
        details={**run.details, "model": model.as_json(), "classes": model.classes},
    )


def _stored(image: Image) -> Columns:
    return {name: image.column(name) for name in (CN, DIVERSITY)}


def past_runs(project: "Project") -> list[Neighborhoods]:
    """A project's runs, the newest first, each with the names that it last had."""
    latest: dict[str, Run] = {}
    for run in project.past_runs(ANALYSIS):
        latest.setdefault(run.origin, run)
    return [Neighborhoods(project, run) for run in latest.values()]
