"""What the results of both clusterings share: their tables, heatmap, map and names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd

from napari_cn.analysis.clustering.pool import Tally
from napari_cn.analysis.clustering.settings import ClusterSettings
from napari_cn.analysis.named import NamedResult
from napari_cn.analysis.names import class_colors, classes_of, renamed
from napari_cn.analysis.result import Plot, record
from napari_cn.core.clustering.subspaces import Labels
from napari_cn.data.image import Columns, Image
from napari_cn.data.run import Run, new_id, now
from napari_cn.data.source import Source
from napari_cn.runner import Runner, Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

S = TypeVar("S", bound=ClusterSettings)

CLUSTER = "Cluster"

_WORDS_AROUND = re.compile(
    r" - .*|^(cell|nucleus|cytoplasm):|\b(mean|intensity)\b", re.IGNORECASE
)


def class_column(name: str) -> str:
    """The column of the names that were given to the clusters in `name`."""
    return f"{name} Class"


class Clusters(NamedResult[S]):
    """Groups of cells that can be named, and merged by their names."""

    @classmethod
    def store(
        cls,
        source: Source,
        runner: Runner,
        settings: S,
        tally: Tally,
        colors: Mapping[str, str],
        details: Mapping[str, Any],
        tables: Mapping[str, pd.DataFrame],
        **read: Any,
    ) -> Self:
        """Save a run with `colors` by label. `read` tells `record` what it read."""
        name, labels = settings.name, list(colors)
        names = {"names": [""] * len(labels), "left_out": tally.left_out}
        run = record(
            cls.key(name),
            settings,
            writes=[name],
            claims=(class_column(name),),
            colors={name: dict(colors)},
            details={**details, **names},
            tables={**tally.tables(), **tables},
            **read,
        )
        source.save(run, tally.columns(partial(_columns, name, labels, None)), runner)
        return cls(source, run)

    @property
    def labels(self) -> list[str]:
        """The clusters as their column has them."""
        return list(self.run.colors[self.name])

    @property
    def names(self) -> list[str]:
        """The name given to each cluster, or a blank."""
        return list(self.run.details["names"])

    @property
    def named(self) -> bool:
        return self.class_column in self.run.columns

    @property
    def class_column(self) -> str:
        return class_column(self.name)

    @property
    def classes(self) -> list[str]:
        """Each cluster's name, or else its label."""
        return [
            n or _titled(label)
            for n, label in zip(self.names, self.labels, strict=True)
        ]

    @property
    def summary(self) -> pd.DataFrame:
        """A row per cluster: name, cells, fraction, and each feature's mean as imported."""
        table = self._with_sizes(merged=False)
        table.insert(0, "name", self.classes)
        return table

    @property
    def by_class(self) -> pd.DataFrame:
        """`summary`, with the clusters that share a name merged."""
        return self._with_sizes(merged=True)

    @property
    def by_image(self) -> pd.DataFrame:
        """Cells per image and cluster; `fraction` is of the image's clustered cells."""
        sizes = self.run.tables["sizes"]
        table = {
            "name": np.array(self.classes)[sizes["cluster"]],
            "cells": sizes["cells"],
            "fraction": sizes["cells"]
            / sizes.groupby("image")["cells"].transform("sum"),
        }
        index = pd.MultiIndex.from_arrays(
            [sizes["image"], self._index[sizes["cluster"]]]
        )
        return pd.DataFrame(table).set_axis(index)

    def means(self, merged: bool = False) -> pd.DataFrame:
        """The mean of each feature (columns), untransformed, in each cluster or class."""
        features = self.run.details["features"]
        means = (
            self.run.tables["means"].set_axis(self._index).set_axis(features, axis=1)
        )
        if not merged:
            return means
        weights = means.notna().mul(self._cells, axis="index")
        return self._merged(means * weights) / self._merged(weights)

    def suggest_names(self) -> dict[int, str]:
        """For each cluster the markers that it is high in. Alike ones get the same name."""
        means = _briefly(self.means())
        low = means.quantile(0.15, interpolation="lower")  # one dim cluster is no floor
        # A marker that hardly rises above its floor is high in no cluster.
        levels = (means - low) / np.maximum(means.max() - low, low.abs())
        high = [row[row > 0.4].nlargest(3).index for _, row in levels.iterrows()]
        return {
            number: " ".join(f"{marker}+" for marker in means if marker in markers)
            or "Dim"
            for number, markers in enumerate(high, 1)
        }

    def rename(self, names: Mapping[Any, str], workers: Workers = None) -> Self:
        """Name clusters by label or row number, and write them to `<name> Class`.

        Clusters that share a name form one class. Others keep their names; a blank
        takes a name away. The clusters' own column is untouched.
        """
        source, name = self.source, self.name
        with source.writing():
            run = self._current(name, "Name that one.")
            numbers = {label: i for i, label in enumerate(self.labels, 1)}
            changes = {numbers.get(key, key): text for key, text in names.items()}
            new = self._renamed(run, renamed(run.details["names"], changes, CLUSTER))
            step = partial(_named_columns, name, self.labels, new.classes)
            opened = source.open([name], run.images)
            columns = {key: partial(step, image) for key, image in opened.items()}
            source.save(new.run, columns, Runner.of(workers))
        self.run = new.run
        return self

    def legend(self, merged: bool = False) -> dict[str, str]:
        """The color of each cluster, with its name if it has one, or of each class."""
        colors = self.run.colors[self.name]
        if merged:
            return class_colors(self.classes, list(colors.values()))
        return {
            f"{label}: {name}" if name else _titled(label): color
            for name, (label, color) in zip(self.names, colors.items(), strict=True)
        }

    @property
    def plots(self) -> dict[str, Plot]:
        def table(merged: bool = False, **_: Any) -> pd.DataFrame:
            return self.by_class if merged else self.summary

        def tissue(image: str | None = None, merged: bool = False) -> "Figure":
            column = self.class_column if merged and self.named else self.name
            return self._tissue(column, image)

        return {
            "heatmap": Plot("Cluster profiles", self._heatmap, table),
            "map": Plot("Clusters in the tissue", tissue, lambda **_: self.by_image),
        }

    @property
    def _quantity(self) -> str:
        return "mean intensity"

    def _merging_text(self) -> str:
        n = len(set(self.classes))
        return (
            f" Clusters were merged into {n} classes." if n < len(self.labels) else ""
        )

    def _renamed(self, run: Run, names: Sequence[str]) -> Self:
        run_id = new_id()
        details = {**run.details, "names": list(names)}
        new = type(self)(self.source, replace(run, details=details))
        new.run = replace(
            new.run,
            id=run_id,
            created=now(),
            columns={**run.columns, self.class_column: run_id},
            colors={**run.colors, self.class_column: new.legend(merged=True)},
        )
        return new

    @cached_property
    def _index(self) -> pd.Index:
        labels = [int(label) if label.isdecimal() else label for label in self.labels]
        return pd.Index(labels, name="cluster")

    @cached_property
    def _cells(self) -> pd.Series:
        return (
            self.run.tables["sizes"]
            .groupby("cluster")["cells"]
            .sum()
            .set_axis(self._index)
        )

    def _merged(self, table: Any) -> Any:
        return table.groupby(pd.Index(self.classes, name="class"), sort=False).sum()

    def _with_sizes(self, merged: bool) -> pd.DataFrame:
        cells = self._merged(self._cells) if merged else self._cells
        table = pd.DataFrame({"cells": cells, "fraction": cells / cells.sum()})
        taken = {"cluster", "class", "name", *table}
        means = self.means(merged).rename(
            columns=lambda f: f"{f} (mean)" if f in taken else f
        )
        return pd.concat([table, means], axis="columns")

    def overview(self) -> pd.DataFrame:
        return self.summary.iloc[:, :3].assign(
            profile=list(self.suggest_names().values())
        )

    def _heatmap(self, numbers: bool = True, merged: bool = False) -> "Figure":
        from napari_cn.plots.clustering import cluster_heatmap

        rows = self.legend(merged)
        cells = self._merged(self._cells) if merged else self._cells
        means = _briefly(self.means(merged)).set_axis(list(rows))
        return cluster_heatmap(
            means, list(rows.values()), cells, numbers, self._quantity
        )


def _titled(label: str) -> str:
    return f"{CLUSTER} {label}" if label.isdecimal() else label


def _briefly(means: pd.DataFrame) -> pd.DataFrame:
    """With the bare markers as columns, if those still tell them apart.

    >>> list(_briefly(pd.DataFrame(columns=["CD8 - T cells:Cyc_3", "Cell: CD4 mean"])))
    ['CD8', 'CD4']
    """
    brief = means.rename(columns=lambda m: _WORDS_AROUND.sub("", m).strip(" :") or m)
    return means if brief.columns.has_duplicates else brief


def _columns(
    name: str, labels: Sequence[str], classes: Sequence[str] | None, numbers: Labels
) -> Columns:
    """An image's columns from its cluster numbers: 1…, or -1."""
    columns = {
        name: numbers if labels[0].isdecimal() else classes_of(numbers, labels)[0]
    }
    if classes is not None:
        columns[class_column(name)] = classes_of(numbers, classes)[0]
    return columns


def _named_columns(
    name: str, labels: Sequence[str], classes: Sequence[str], image: Image
) -> Columns:
    codes = image.codes(name, labels)
    return _columns(name, labels, classes, np.where(codes < 0, codes, codes + 1))
