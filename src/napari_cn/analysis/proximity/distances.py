"""The result of measuring shortest distances: its tables, plots and per-cell columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from napari_cn.analysis.proximity.pairs import (
    PAIR,
    PairResult,
    choose,
    mean_over_images,
    pair_table,
    square,
    typed_cells,
)
from napari_cn.analysis.proximity.settings import DistanceSettings
from napari_cn.analysis.result import Plot
from napari_cn.core.proximity.distances import shortest_distances
from napari_cn.core.windows.search import scaled
from napari_cn.data.calibration import SYMBOLS
from napari_cn.data.image import Columns, Image
from napari_cn.data.labels import as_name
from napari_cn.data.run import Run, new_id, now
from napari_cn.data.source import Source
from napari_cn.errors import InputError, counted
from napari_cn.runner import Runner, Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from napari_cn.analysis.groups.comparison import Comparison


def column_name(target: str) -> str:
    return f"Distance to {target}"


def within_name(threshold: float) -> str:
    return f"within_{threshold:g}"


def given_areas(source: Source, images: Iterable[str]) -> dict[str, float]:
    """In mm², for those of the images that have one in the sample sheet."""
    return source.images["area"].loc[list(images)].dropna().to_dict()


class Distances(PairResult[DistanceSettings]):
    """What `distances` returns. `Distances.of(source)` reopens it."""

    analysis = "distances"
    title = "Shortest distances"
    settings_type = DistanceSettings
    citations = ("Sundaram, Kim et al. (2022). Front Immunol 13:874255.",)

    @property
    def unit(self) -> str:
        """Of all distances and thresholds: "µm" or "px"."""
        return SYMBOLS[self.run.details["unit"]]

    @property
    def measures(self) -> dict[str, str]:
        """The columns that can be drawn and compared, each in words."""
        ratio = {"ratio": "Mean distance / random"} if self._has_baseline else {}
        return {
            "mean": f"Mean distance ({self.unit})",
            "median": f"Median distance ({self.unit})",
            **{
                within_name(limit): f"Fraction within {limit:g} {self.unit}"
                for limit in self.settings.thresholds
            },
            **ratio,
        }

    @property
    def summary(self) -> pd.DataFrame:
        """A row per pair: the mean over the images that have it, each counted once."""
        return self._summarize({"": self.images}).drop(columns="group")

    @property
    def by_group(self) -> pd.DataFrame:
        """`summary` for each group."""
        if not (groups := self.groups):
            raise InputError("The images have no groups. Give them some first.")
        return self._summarize(groups)

    def compare(
        self,
        between: Iterable[Sequence[Any]] | None = None,
        measure: str = "mean",
        **settings: Any,
    ) -> "Comparison":
        """Test one of `measures` between groups, with the patient as the unit.

        `between` limits the tests, and so the correction, to some (from, to) pairs.
        `settings` are those of `compare_groups`: group, groups, pairs, unit and so on.
        """
        return self._compare(measure, self._what(measure), between, settings)

    def problem(self) -> str | None:
        if problem := super().problem():
            return problem
        here, used = self._sheet.index, self.run.details["areas"]
        if given_areas(self.source, here) != {n: used[n] for n in here if n in used}:
            return (
                "The areas have changed since the distances were measured. Run again."
            )
        return None

    def add_column(self, target: Any, workers: Workers = None) -> Self:
        """Store each cell's distance to the nearest `target`, as `Distance to TYPE`."""
        source, target = self.source, choose("type", target, self.types)
        source.refresh()
        with source.writing():
            current = source.runs.get(self.analysis)
            if current is None or current.id != self.run.id:
                raise InputError("A later run has replaced these distances. Use that.")
            if problem := self.problem():
                raise InputError(problem)
            targets = [*dict.fromkeys([*(self.settings.per_cell or ()), target])]
            settings = {**self.run.settings, "per_cell": targets}
            run = replace(self.run, id=new_id(), created=now(), settings=settings)
            self.run = save_columns(source, run, Runner.of(workers))
        return self

    @property
    def plots(self) -> dict[str, Plot]:
        plots = {"heatmap": Plot("How far to the nearest", self._heatmap, self._shown)}
        if self.comparison:
            plots["comparison"] = Plot(
                "Distances by group",
                self._box_plots,
                lambda measure="mean", **_: self._tested(measure).table,
            )
        return plots

    @property
    def notes(self) -> list[str]:
        notes = [
            "An abundant target is near everything: “random” is the mean distance to "
            "targets of the same density placed at random, and “ratio” divides by it."
            if self._has_baseline
            else "An abundant target is near everything: see the interaction test too.",
            "Image borders lengthen distances, most of all those to rare types.",
        ]
        return notes + (self.comparison.notes if self.comparison else [])

    def methods(self) -> str:
        limits = " and ".join(f"{limit:g}" for limit in self.settings.thresholds)
        within = f", and as the fraction within {limits} {self.unit}" if limits else ""
        baseline = (
            " An abundant target is near everything, so in 2D the mean was set against "
            "1 / (2√λ), that of randomly placed targets of the same density λ."
        ) * self._has_baseline
        return (
            f"For {len(self.types)} labels ({self.run.reads[0]}) in "
            f"{counted(len(self.images), 'image')}, the Euclidean distance was measured "
            "from each cell's centroid to that of the nearest other cell of each label "
            "in its image, as by Sundaram, Kim et al. (2022). Each ordered pair was "
            f"summarized per image as the mean and median distance{within}; images were "
            f"weighted equally.{baseline} No correction was made for image borders, "
            "which lengthen distances."
            + (
                f" Mean distances were compared between groups. {self.comparison.methods()}"
                if self.comparison
                else ""
            )
        )

    @property
    def _has_baseline(self) -> bool:
        """Whether any image has a `random` distance, which needs its area."""
        return bool(self.table["random"].notna().any())

    def _what(self, measure: str) -> str:
        return self.measures[choose("measure", measure, list(self.measures))]

    def _tested(self, measure: str = "mean") -> "Comparison":
        return self._comparison(measure, self._what(measure))

    def _summarize(self, groups: Mapping[str, list[str]]) -> pd.DataFrame:
        def each(column: str, reduce: Callable[[Any], Any]) -> Any:
            return np.array([reduce(self._cube(column, g)) for g in groups.values()])

        measured = [name for name in self.measures if name != "ratio"]
        columns = {"images": each("mean", lambda cube: np.isfinite(cube).sum(axis=0))}
        columns |= {
            c: each(c, mean_over_images) for c in (*measured, "random", "ratio")
        }
        table = pair_table("group", list(groups), self.types, columns)
        return table.assign(unit=self.unit)

    def overview(self) -> pd.DataFrame:
        return self.summary.sort_values("mean", kind="stable").set_index(PAIR)

    def _shown(self, image: Any = None, group: Any = None, **_: Any) -> pd.DataFrame:
        if image is not None:
            return self._of_image(image)
        if group is None:
            return self.summary
        return self._summarize({as_name(group): self._group(group)})

    def _heatmap(
        self, image: Any = None, group: Any = None, measure: str = "mean"
    ) -> "Figure":
        from napari_cn.plots.proximity import distance_heatmap

        what, (title, images) = self._what(measure), self._subject(image, group)
        if len(images) > 1:
            title += f" (mean of {len(images):,} images)"
        values = square(self._shown(image, group)[measure], self.titles)
        return distance_heatmap(values, what, title, _scale(measure))

    def _box_plots(
        self, pair: Sequence[Any] | None = None, measure: str = "mean", **options: Any
    ) -> "Figure":
        scale = _scale(measure)
        lines = {"distance": self.settings.thresholds, "ratio": (1,)}.get(scale, ())
        shown = None if pair is None else self._pair_name(pair)
        options = {"titles": self.pair_titles, **options}
        return self._tested(measure).plot(
            shown, lines=lines, percent=scale == "fraction", **options
        )


def _scale(measure: str) -> str:
    scales = {"mean": "distance", "median": "distance", "ratio": "ratio"}
    return scales.get(measure, "fraction")


def save_columns(source: Source, run: Run, runner: Runner) -> Run:
    """Save `run` with the per-cell columns that its settings name, and return it."""
    targets = run.settings["per_cell"]
    run = replace(run, columns={column_name(target): run.id for target in targets})
    columns = {
        name: partial(_per_cell, image, run.reads[0], targets)
        for name, image in source.open(run.reads, run.images).items()
    }
    source.save(run, columns, runner)
    return run


def _per_cell(image: Image, labels: str, targets: Sequence[str]) -> Columns:
    cells = typed_cells(image, labels, targets, keep_others=True)
    points = scaled(cells.points, image.scale)
    values = np.full((len(targets), image.n_cells), np.nan)
    for code, row in enumerate(values):
        row[cells.rows] = shortest_distances(
            points, np.flatnonzero(cells.types == code)
        )
    return dict(zip(map(column_name, targets), values, strict=True))
