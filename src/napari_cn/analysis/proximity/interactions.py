"""The result of the interaction test: its tables, heatmaps and group comparison."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.proximity.pairs import (
    PAIR,
    PairResult,
    choose,
    mean_over_images,
    pair_table,
    square,
    words,
)
from napari_cn.analysis.proximity.settings import InteractionSettings
from napari_cn.analysis.result import Plot
from napari_cn.analysis.types import window_text
from napari_cn.core.statistics.corrections import ALPHA, benjamini_hochberg
from napari_cn.core.windows import Nearest
from napari_cn.errors import InputError, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from napari_cn.analysis.groups.comparison import Comparison
    from napari_cn.plots.proximity import Effects

CALLS = "enriched", "depleted", "not significant", "untestable", "not tested"
ENRICHED, DEPLETED, NOT_SIGNIFICANT, UNTESTABLE, NOT_TESTED = CALLS
MAPPED_PAIRS = 40
MOST_PANELS = 12

_EFFECT = "Interaction effect, log₂ observed / expected"


def verdicts(p: NDArray[np.float64], z: NDArray[np.float64], by: str) -> dict[str, Any]:
    """The columns p, q and call, from (families, from, to) arrays."""
    q = benjamini_hochberg(p.reshape(len(p), z[0].size)).reshape(p.shape)
    significant = (q if by == "q" else p) <= ALPHA
    cases = [np.isnan(z), np.isnan(p), ~significant, z > 0]
    calls = [UNTESTABLE, NOT_TESTED, NOT_SIGNIFICANT, ENRICHED]
    codes = np.select(cases, [*map(CALLS.index, calls)], CALLS.index(DEPLETED))
    return {"p": p, "q": q, "call": words(CALLS, codes)}


class Interactions(PairResult[InteractionSettings]):
    """What `interactions` returns. `Interactions.of(source)` reopens it."""

    analysis = "interactions"
    title = "Interactions"
    settings_type = InteractionSettings
    citations = (
        "Schapiro D et al. (2017). histoCAT: analysis of cell phenotypes and "
        "interactions in multiplex image cytometry data. Nature Methods 14:873.",
        "Nirmal AJ, Sorger PK (2024). SCIMAP: A Python toolkit for integrated spatial "
        "analysis of multiplexed imaging data. Journal of Open Source Software 9:6604.",
        "Phipson B, Smyth GK (2010). Permutation p-values should never be zero. "
        "Statistical Applications in Genetics and Molecular Biology 9:39.",
    )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per pair, over all images.

        Its p asks whether these images show an association, not whether patients in
        general do.
        """
        pooled = self._pooled[0]
        return self._summarize({"": self.images}, [pooled]).drop(columns="group")

    @property
    def by_group(self) -> pd.DataFrame:
        """`summary` for each group. A group changed since the run has no p."""
        groups, tested = self.groups, self.run.details["groups"]
        if not groups:
            raise InputError("The images have no groups. Give them some first.")
        by_members = dict(zip(map(frozenset, tested), self._pooled[1:], strict=True))
        unknown = np.full_like(self._pooled[0], np.nan)
        p = [by_members.get(frozenset(images), unknown) for images in groups.values()]
        return self._summarize(groups, p)

    def compare(
        self, between: Iterable[Sequence[Any]] | None = None, **settings: Any
    ) -> "Comparison":
        """Test each pair's effect between groups, with the patient as the unit.

        `between` limits the tests, and so the correction, to some (from, to) pairs.
        `settings` are those of `compare_groups`: group, groups, pairs, unit and so on.
        """
        return self._compare("effect", _EFFECT, between, settings)

    @property
    def plots(self) -> dict[str, Plot]:
        plots = {"heatmap": Plot("Who is next to whom", self._heatmap, self._shown)}
        if 1 < len(self.groups) <= MOST_PANELS:
            plots["groups"] = Plot(
                "Neighbors by group", self._panels, lambda **_: self.by_group
            )
        if len(self.images) > 1:
            plots["images"] = Plot(
                "Cluster map of images", self._cluster_map, self._mapped
            )
        if self.comparison:
            plots["comparison"] = Plot(
                "Effects by group",
                self._box_plots,
                lambda **_: self._tested().table,
            )
        return plots

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.images[1:] and self.settings.permutations:
            notes.append(
                "A p over several images says whether these images show an association, "
                "not whether patients in general do."
            )
        if not self.settings.within:
            notes.append("Types that merely share a compartment count as enriched.")
        return notes + (self.comparison.notes if self.comparison else [])

    def methods(self) -> str:
        settings = self.settings
        window = window_text(settings.window, self.run.details["unit"])
        if isinstance(settings.window, Nearest):
            window += f" ({counted(settings.window.cells - 1, 'neighbor')})"
        else:
            window = window.rpartition(", ")[0]
        others = "kept" if settings.keep_others else "removed beforehand"
        return (
            f"Interactions between {len(self.types)} labels ({self.run.reads[0]}) were "
            f"measured in {counted(len(self.images), 'image')}, after histoCAT (Schapiro "
            "et al. 2017) and scimap (Nirmal & Sorger 2024). Cells with other labels or "
            f"none were {others}. Each cell's window was {window}. The links from "
            "centers of one type to neighbors of another were counted, and the effect "
            f"is log2((observed + 1) / (expected + 1)). {self._test_text()}"
            + (
                f" Effects were compared between groups. {self.comparison.methods()}"
                if self.comparison
                else ""
            )
        )

    def _tested(self) -> "Comparison":
        return self._comparison("effect", _EFFECT)

    def _test_text(self) -> str:
        settings = self.settings
        if not settings.permutations:
            return (
                "Expected counts and z-scores are exact under random labeling. "
                "No permutation test was made."
            )
        within = f" and each {self.run.reads[-1]}" if settings.within else ""
        corrected = (
            "Benjamini–Hochberg q" if settings.significance == "q" else "uncorrected p"
        )
        return (
            f"With the graph held fixed, labels were shuffled {settings.permutations:,} "
            f"times within each image{within} (seed {settings.seed}), giving two-sided "
            "p-values (Phipson & Smyth 2010). Over several images, the mean z-score was "
            "compared with the means of their standardized permutations. Pairs were "
            f"called enriched or depleted at {corrected} ≤ {ALPHA}."
        )

    @cached_property
    def _pooled(self) -> NDArray[np.float64]:
        """The p of all images, then that of each group that was tested."""
        n = len(self.types)
        return self.run.tables["pooled"]["p"].to_numpy().reshape(-1, n, n)

    def _summarize(
        self, groups: dict[str, list[str]], p: Sequence[NDArray[np.float64]]
    ) -> pd.DataFrame:
        effect, z = self._cube("effect"), self._cube("z")
        blank = np.where(np.isnan(z) | (not self.settings.permutations), np.nan, 0)
        per_image = {"effect": effect, "z": z} | {
            call: blank + (self.table["call"] == call).to_numpy().reshape(z.shape)
            for call in (ENRICHED, DEPLETED)
        }
        rows = [pd.Index(self.images).get_indexer(names) for names in groups.values()]
        means = {
            name: np.array([mean_over_images(cube[some]) for some in rows])
            for name, cube in per_image.items()
        }
        columns = {
            "images": np.array([np.isfinite(z[some]).sum(axis=0) for some in rows]),
            "effect": means["effect"],
            "z": means["z"],
            **verdicts(np.array(p), means["z"], self.settings.significance),
            "fraction_enriched": means[ENRICHED],
            "fraction_depleted": means[DEPLETED],
        }
        return pair_table("group", list(groups), self.types, columns)

    def overview(self) -> pd.DataFrame:
        ranked = self.summary.sort_values("z", key=lambda z: -z.abs(), kind="stable")
        return ranked.loc[:, :"call"].set_index(PAIR)

    def _shown(self, image: Any = None, group: Any = None, **_: Any) -> pd.DataFrame:
        if image is not None:
            return self._of_image(image)
        if group is None:
            return self.summary
        table = self.by_group
        return table[table["group"] == choose("group", group, list(self.groups))]

    def _effects(self, table: pd.DataFrame, titles: dict[str, str]) -> "Effects":
        from napari_cn.plots.proximity import Effects

        # A mean effect near 0 can differ in sign from the mean z, which makes the call.
        effect, call = table["effect"], table["call"]
        effect = effect.mask(call == ENRICHED, effect.clip(lower=1e-6))
        effect = effect.mask(call == DEPLETED, effect.clip(upper=-1e-6))
        return Effects(square(effect, titles), square(call == NOT_SIGNIFICANT, titles))

    def _title(self, name: str, table: pd.DataFrame, n_images: int = 1) -> str:
        notes = [counted(n_images, "image")] * (n_images > 1)
        notes += ["not tested"] * bool((table["call"] == NOT_TESTED).any())
        return f"{name}\n{', '.join(notes)}" if notes else name

    def _heatmap(
        self,
        image: Any = None,
        group: Any = None,
        cluster: bool = False,
        sign: bool = False,
    ) -> "Figure":
        from napari_cn.plots.proximity import interaction_heatmaps

        table = self._shown(image, group)
        name, images = self._subject(image, group)
        panels = {
            self._title(name, table, len(images)): self._effects(table, self.titles)
        }
        by_group = image is None and group is not None
        limit = _limit((self.by_group if by_group else table)["effect"])
        return interaction_heatmaps(panels, limit, cluster, sign)

    def _panels(self, cluster: bool = False, sign: bool = False) -> "Figure":
        from napari_cn.plots.proximity import interaction_heatmaps

        table, groups, titles = self.by_group, self.groups, self.titles
        panels = {
            self._title(f"Group {name}", part, len(groups[name])): self._effects(
                part, titles
            )
            for name, part in table.groupby("group", sort=False)
        }
        return interaction_heatmaps(panels, _limit(table["effect"]), cluster, sign)

    def _varying_pairs(self) -> NDArray[np.intp]:
        """The pairs whose significant effects differ most between images."""
        gray = (self.table["call"] == NOT_SIGNIFICANT).to_numpy()
        shown = np.where(gray, 0, self.table["effect"].fillna(0))
        spread = shown.reshape(len(self.images), -1).var(axis=0)
        return np.sort(np.argsort(-spread, kind="stable")[:MAPPED_PAIRS])

    def _mapped(self, **_: Any) -> pd.DataFrame:
        firsts = np.arange(len(self.images)) * len(self.types) ** 2
        return self.table.iloc[np.add.outer(firsts, self._varying_pairs()).ravel()]

    def _cluster_map(self, sign: bool = False) -> "Figure":
        from napari_cn.plots.proximity import Effects, cluster_map

        table, every = self._mapped(), list(product(self.titles.values(), repeat=2))
        pairs = pd.MultiIndex.from_tuples([every[i] for i in self._varying_pairs()])
        values, gray = (
            pd.DataFrame(v.to_numpy().reshape(-1, len(pairs)).T, pairs, self.images)
            for v in (table["effect"], table["call"] == NOT_SIGNIFICANT)
        )
        groups = self.groups if len(self.groups) <= MOST_PANELS else {}
        title = "All pairs"
        if len(pairs) < len(every):
            title = f"The {len(pairs)} of {len(every):,} pairs that vary most"
        return cluster_map(
            Effects(values, gray),
            {image: group for group, images in groups.items() for image in images},
            _limit(table["effect"]),
            sign,
            self._title(title, table),
        )

    def _box_plots(self, pair: Sequence[Any] | None = None, **options: Any) -> "Figure":
        shown = None if pair is None else self._pair_name(pair)
        options = {"titles": self.pair_titles, "lines": (0,), **options}
        return self._tested().plot(shown, **options)


def _limit(effects: pd.Series) -> float:
    """Where the colors end, so that a few extreme pairs do not take the range."""
    sizes = effects.abs().dropna()
    return max(0.5, np.ceil(2 * sizes.quantile(0.98)) / 2) if len(sizes) else 1
