"""Compares any table of features per image between groups of patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from napari_cn.analysis.groups.batches import confounding
from napari_cn.analysis.groups.samples import (
    chosen_pairs,
    compared_samples,
    pooled,
    remarks,
)
from napari_cn.analysis.groups.settings import GroupSettings
from napari_cn.analysis.groups.wording import findings, methods_text, small_groups
from napari_cn.core.statistics.corrections import benjamini_hochberg, bonferroni
from napari_cn.core.statistics.pairs import Difference, compare
from napari_cn.core.statistics.several import compare_all
from napari_cn.data.labels import as_name
from napari_cn.errors import InputError, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS = 12
"""How many features a figure shows unless they are named."""
MAX_PANELS = 100


def compare_features(
    values: pd.DataFrame | pd.Series,
    images: pd.DataFrame,
    settings: GroupSettings | None = None,
    *,
    totals: pd.DataFrame | pd.Series | None = None,
    what: str = "Value",
    **keywords: Any,
) -> "Comparison":
    """Test each column of `values` between groups, with the patient as the unit.

    Parameters
    ----------
    values
        A row per image and a column per feature. NaN is left out.
    images
        The image table of the source, which says whose each image is.
    totals
        Without them, a patient's images are averaged. With them, `values` are counts,
        and a patient's counts are added up and divided by their totals.
    what
        The name of the values, with their unit, for the axis of a plot.
    **keywords
        `group`, `groups`, `pairs`, `unit`, `ordered` and `stars`, as in `compare_groups`.
    """
    settings = replace(settings or GroupSettings(), **keywords)
    values = pd.DataFrame(values)
    _check_values(values, images)
    images = images[images.index.isin(values.index)]
    samples = compared_samples(images, settings)
    by_sample = pooled(values, samples, totals).rename(columns=as_name)
    pairs = chosen_pairs(list(samples["group"].cat.categories), settings)
    unit = settings.unit if images["patient"].notna().any() else "image"
    said = [
        *remarks(images, settings),
        *confounding(images.loc[samples.index], settings.group),
    ]
    return Comparison(by_sample, samples, pairs, settings, unit, what, said)


def _check_values(values: pd.DataFrame, images: pd.DataFrame) -> None:
    if not isinstance(images, pd.DataFrame):
        raise InputError("Give the table of images, as in cells.images.")
    if unknown := [name for name in values.index if name not in images.index]:
        raise InputError(
            f"The rows of the values must be images, but there is no {listing(unknown)}."
        )
    if values.columns.empty:
        raise InputError("There is nothing to compare: the table has no columns.")
    for kind, names in (("row", values.index), ("column", values.columns)):
        if len(twice := names[names.duplicated()].unique()):
            raise InputError(
                f"There is more than one {kind} for {listing(twice)}. Keep one."
            )
    if text := [n for n, kind in values.dtypes.items() if not is_numeric_dtype(kind)]:
        raise InputError(f"Only numbers can be compared. Leave out {listing(text)}.")
    if len(endless := values.columns[np.isinf(values.astype(float)).any()]):
        raise InputError(
            f"There are infinite values in {listing(endless)}. Replace them with "
            "numbers, or with NaN to leave them out."
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """Features compared between groups. Make one with `compare_features`."""

    values: pd.DataFrame
    """A row per group and sample, and a column per feature."""
    samples: pd.DataFrame
    """By image, its `sample` and `group`."""
    pairs: list[tuple[str, str]]
    settings: GroupSettings
    unit: str
    """What a sample is: "image" when asked for, or when there are no patients."""
    what: str
    remarks: list[str]

    @property
    def groups(self) -> list[str]:
        return list(self.samples["group"].cat.categories)

    @property
    def sizes(self) -> dict[str, int]:
        """The number of samples in each group."""
        by_group = self.samples.groupby("group", observed=False)["sample"]
        return by_group.nunique().to_dict()

    @property
    def notes(self) -> list[str]:
        """Cautions that belong beside the result."""
        return [*self.remarks, *small_groups(self.table, self.unit)]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per feature and pair of groups.

        `effect` (rank-biserial) and `shift` are positive where `group_a` is higher.
        `p_bonferroni` corrects for the `m` pairs tested for that feature, and `q`
        (Benjamini–Hochberg) for the whole table.
        """
        at = {group: i for i, group in enumerate(self.groups)}
        rows = [
            (feature, a, b, *_described(values[:, at[a]], values[:, at[b]]))
            for feature, values in self._by_feature()
            for a, b in self.pairs
        ]
        names = ["feature", "group_a", "group_b", "n_a", "n_b", "median_a", "median_b"]
        table = pd.DataFrame(rows, columns=[*names, *Difference._fields])
        tests = table.groupby("feature")["p"].transform("count")
        return table.drop(columns="test").assign(
            m=tests,
            p_bonferroni=bonferroni(table["p"].to_numpy(), tests.to_numpy()),
            q=benjamini_hochberg(table["p"]),
            test=table["test"].replace("", "too few values"),
        )

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row per feature: Kruskal–Wallis over all groups, and the trend of stages."""
        found = pd.DataFrame(compare_all(values) for _, values in self._by_feature())
        table = found[["statistic", "df", "p"]].assign(
            q=benjamini_hochberg(found["p"]),
            test=found["test"].replace("", "too few values"),
        )
        table.insert(0, "feature", self.values.columns)
        table.insert(1, "n", self.values.count().to_numpy())
        if self.settings.ordered:
            table[["trend", "p_trend"]] = found[["trend", "p_trend"]]
            table["q_trend"] = benjamini_hochberg(found["p_trend"])
        return table

    @property
    def observations(self) -> pd.DataFrame:
        """The dots of the plots: a row per feature, group and sample."""
        tidy = self.values.melt(var_name="feature", ignore_index=False).reset_index()
        tidy = tidy[["feature", "group", "sample", "value"]]
        return tidy.rename(columns={"sample": self.unit})

    def of(self, values: pd.DataFrame) -> "Comparison":
        """The same comparison of other values for the same samples."""
        return replace(self, values=values)

    def images_of(self, group: str, sample: str) -> list[str]:
        """The images behind one dot."""
        chosen = (self.samples["group"] == group) & (self.samples["sample"] == sample)
        return list(self.samples.index[chosen])

    def strongest(self, n: int = PANELS) -> list[str]:
        """The `n` features with the smallest p, in the order of the table."""
        least = self.table.groupby("feature", sort=False)["p"].min().fillna(2)
        return list(least.index[least.rank(method="first") <= n])

    def plot(
        self,
        features: Sequence[Any] | str | int | None = None,
        *,
        lines: Sequence[float] = (),
        titles: Mapping[str, str] | None = None,
        percent: bool = False,
        rows: int | None = None,
    ) -> "Figure":
        """Box plots with every sample, by default of the 12 `strongest` features.

        `lines` are values to mark, such as thresholds; `titles` rename features;
        `rows` is the number of rows of panels, by default as many as fit a page.
        """
        from napari_cn.plots.groups import box_plots

        shown = self.chosen(features)
        column = {"bonferroni": "p_bonferroni"}.get(self.settings.stars)
        tests = self.table.assign(shown=self.table[column or self.settings.stars])
        hidden = features is None and len(shown) < self.values.shape[1]
        return box_plots(
            self.values[shown],
            self.groups,
            tests,
            what=self.what,
            titles=titles or {},
            lines=lines,
            percent=percent,
            rows=rows,
            caption=f"A dot per {self.unit}; brackets: {_STARS[self.settings.stars]}"
            + (
                f". The {len(shown)} of {self.values.shape[1]} with the smallest p"
                * hidden
            ),
        )

    def chosen(self, features: Sequence[Any] | str | int | None) -> list[str]:
        """The names of some features, checked; for None, the `strongest`."""
        if features is None:
            return self.strongest()
        given = [features] if isinstance(features, str | int | np.integer) else features
        names = list(dict.fromkeys(map(as_name, given)))
        if unknown := [name for name in names if name not in self.values]:
            raise InputError(
                f"{listing(unknown)} was not compared. "
                f"Choose from {listing(self.values, 30)}."
            )
        if not 0 < len(names) <= MAX_PANELS:
            raise InputError(f"Plot from 1 to {MAX_PANELS} features at a time.")
        return names

    def findings(self, titles: Mapping[str, str] | None = None) -> str:
        """The results with q ≤ 0.05, in words. `titles` rename features."""
        return findings(self, {n: (titles or {}).get(n, n) for n in self.values})

    def methods(self) -> str:
        """Sentences for a paper on the units, tests and corrections that were used."""
        return methods_text(self)

    def _by_feature(self) -> list[tuple[str, np.ndarray]]:
        """For each feature, (samples, groups) values; NaN outside a sample's groups."""
        index = self.values.index
        rows, names = pd.factorize(index.get_level_values("sample"))
        columns = pd.Index(self.groups).get_indexer(index.get_level_values("group"))
        cube = np.full((self.values.shape[1], len(names), len(self.groups)), np.nan)
        cube[:, rows, columns] = _rounded(self.values.to_numpy().T)
        return list(zip(self.values.columns, cube, strict=True))


_STARS = {
    "q": "Benjamini–Hochberg q",
    "bonferroni": "Bonferroni p",
    "p": "uncorrected p",
}


def _rounded(values: np.ndarray) -> np.ndarray:
    """To 12 digits. The last bits depend on the order of adding up, and would break ties.

    >>> _rounded(np.array([0.1 + 0.2, 0.0])).tolist()
    [0.3, 0.0]
    """
    scale = 10 ** (11 - np.floor(np.log10(np.abs(values).clip(min=1e-200))))
    return np.round(values * scale) / scale


def _described(a: np.ndarray, b: np.ndarray) -> tuple[Any, ...]:
    known = [values[~np.isnan(values)] for values in (a, b)]
    medians = [median(values.tolist()) if len(values) else np.nan for values in known]
    return *map(len, known), *medians, *compare(a, b)
