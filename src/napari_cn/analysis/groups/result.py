"""A comparison of abundances as a result: its tests and figures."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from napari_cn.analysis.abundance.result import Counted
from napari_cn.analysis.groups.comparison import Comparison, compare_features
from napari_cn.analysis.groups.samples import compared_samples
from napari_cn.analysis.groups.settings import ComparisonSettings
from napari_cn.analysis.groups.wording import CITATIONS
from napari_cn.analysis.neighborhoods.columns import CN
from napari_cn.analysis.result import Plot
from napari_cn.core.statistics.corrections import benjamini_hochberg

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class GroupComparison(Counted[ComparisonSettings]):
    """What `compare_groups` returns. `GroupComparison.of(source)` reopens it."""

    analysis = "groups"
    title = "Group comparisons"
    settings_type = ComparisonSettings
    citations = CITATIONS

    @property
    def heading(self) -> str:
        settings = self.settings
        measure = "" if settings.measure == "fraction" else f"{settings.measure} of "
        text = f"{measure}{self.subject} by {settings.group}"
        return text[0].upper() + text[1:]

    @cached_property
    def comparison(self) -> Comparison:
        """The tests, which would serve for any other feature of the images too."""
        settings = self.settings
        images = self._images.rename(columns={"group": settings.group})
        images = images.loc[:, ~images.columns.duplicated()]
        counts, totals = self._ratio(compared_samples(images, settings))
        return compare_features(counts, images, settings, totals=totals, what=self.what)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per feature and pair of groups.

        `effect` (rank-biserial) and `shift` are positive where `group_a` is higher.
        `p_bonferroni` corrects for the `m` pairs tested for that feature, and `q` for
        the whole table. For fractions, `q_log_ratio` is `q` again, once the change
        that most labels share is taken out: a label that only gave way to another
        does not differ there.
        """
        table = self.comparison.table.copy()
        if (relative := self._relative) is not None:
            table["effect_log_ratio"] = relative.table["effect"]
            table["p_log_ratio"] = relative.table["p"]
            table["q_log_ratio"] = benjamini_hochberg(relative.table["p"])
        return table.assign(name=table["feature"].map(self.titles))

    @property
    def overall(self) -> pd.DataFrame:
        """A row per feature: Kruskal–Wallis over all groups, and the trend of stages."""
        table = self.comparison.overall
        return table.assign(name=table["feature"].map(self.titles))

    @property
    def observations(self) -> pd.DataFrame:
        """What was tested: a row per feature, group and patient."""
        return self.comparison.observations

    @property
    def notes(self) -> list[str]:
        return [*self.comparison.notes, *super().notes]

    @property
    def findings(self) -> str:
        """The differences with q ≤ 0.05, in words."""
        return self.comparison.findings(self.phrases)

    @property
    def phrases(self) -> dict[str, str]:
        """How each feature is called in a sentence."""
        if self.settings.labels != CN:
            return self.titles
        return {
            f: re.sub(r"^(\d+): (.*)", r'CN \1 "\2"', t) for f, t in self.titles.items()
        }

    @property
    def plots(self) -> dict[str, Plot]:
        plots = {
            "boxes": Plot("Box plots", self._boxes, lambda **_: self.table),
            "shifts": Plot("Shifts with 95% intervals", self._shifts, self._shown),
        }
        if len(self.comparison.groups) > 2 or self.settings.ordered:
            plots["stages"] = Plot(
                "All groups at once", self._stages, lambda **_: self.overall
            )
        return plots

    def methods(self) -> str:
        text = f"{self._counting_methods()} {self.comparison.methods()}"
        if self._relative is None:
            return text
        return (
            f"{text} Since fractions add up to one, the tests were repeated on log "
            "fractions, centered on each label's mean and then on each sample's median, "
            "with half the smallest fraction in place of zero."
        )

    @cached_property
    def _relative(self) -> Comparison | None:
        """The comparison of median-centered log fractions, where they are a composition."""
        settings, fractions = self.settings, self.comparison.values
        whole = settings.measure == "fraction" and not (
            settings.gates or settings.within
        )
        if not whole or fractions.shape[1] < 3:
            return None
        logs = np.log(fractions.clip(lower=fractions[fractions > 0].min(axis=None) / 2))
        # Against each label's own mean, the median is the change that most labels share.
        shared = (logs - logs.mean()).median(axis="columns")
        return self.comparison.of(logs.sub(shared, axis="index"))

    def _boxes(self, features: Any = None, rows: int | None = None) -> "Figure":
        percent = self.settings.measure == "fraction"
        return self.comparison.plot(
            features, titles=self.titles, percent=percent, rows=rows
        )

    def _shown(self, features: Any = None, **_: Any) -> pd.DataFrame:
        """The rows of `table` in a plot of shifts."""
        comparison, table = self.comparison, self.table
        most = max(1, 40 // len(comparison.pairs))
        names = (
            comparison.strongest(most)
            if features is None
            else comparison.chosen(features)
        )
        return table[table["feature"].isin(names)]

    def _shifts(self, features: Any = None, **_: Any) -> "Figure":
        from napari_cn.plots.effects import shift_plot

        shown, percent = self._shown(features), self.settings.measure == "fraction"
        return shift_plot(shown, len(self.table), self.what, percent)

    def _stages(self, features: Any = None, **_: Any) -> "Figure":
        from napari_cn.plots.effects import stage_plot

        comparison, overall = self.comparison, self.overall.set_index("feature")
        strongest = overall["p"].fillna(2).nsmallest(40).index
        names = strongest if features is None else comparison.chosen(features)
        overall = overall[overall.index.isin(names)]
        ranks = comparison.values[overall.index].rank().sub(0.5)
        ranks = (ranks / ranks.count()).groupby(level=0, observed=False).mean()
        return stage_plot(ranks.T, overall, self.comparison.unit)

    def overview(self) -> pd.DataFrame:
        columns = ["name", "group_a", "group_b", "n_a", "n_b", "median_a", "median_b"]
        columns += [
            "effect",
            "shift",
            "shift_low",
            "shift_high",
            "p",
            "p_bonferroni",
            "q",
        ]
        if len(self.comparison.pairs) == 1:
            columns.remove("p_bonferroni")
        table = self.table.sort_values("p", kind="stable")
        return table[[*columns, *table.columns.intersection(["q_log_ratio"])]]
