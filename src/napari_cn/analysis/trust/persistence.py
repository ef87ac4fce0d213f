"""Whether a difference between groups outlasts other windows, CN counts and seeds."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from napari_cn.analysis.groups.comparison import compare_features
from napari_cn.analysis.groups.samples import chosen_pairs, compared_samples, sheet_with
from napari_cn.analysis.neighborhoods.columns import CLASS, CN
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.result import Plot, coverage
from napari_cn.analysis.trust.basis import (
    PART_OF_A_RUN,
    Check,
    cells_by_image,
    checkable,
    is_whole,
    record_check,
)
from napari_cn.analysis.trust.settings import PersistenceSettings as Settings
from napari_cn.analysis.trust.variants import count_counterparts, variants
from napari_cn.core.statistics.corrections import ALPHA
from napari_cn.core.trust import LEAST_OVERLAP
from napari_cn.data.labels import telling
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner, Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THIS_RUN = "this run"
_KEYS = ["feature", "group_a", "group_b"]
_MOSTLY = 0.75
_MOST_ROWS = 30


def check_persistence(
    source: Any,
    *,
    sizes: Sequence[float] | None = None,
    counts: Sequence[int] | None = None,
    seeds: int = Settings.seeds,
    by_class: bool = Settings.by_class,
    types: Sequence[Any] | None = None,
    group: str = Settings.group,
    groups: Sequence[str] | None = None,
    pairs: Sequence[Any] | None = None,
    unit: Literal["patient", "image"] = Settings.unit,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> "Persistence":
    """Compare the groups again with CNs found under other settings, one at a time.

    CNs are matched to those of the source's last run by composition. That run is left
    as it is. `types`, `group`, `groups`, `pairs`, `unit` and `images` are as in
    `compare_groups`: they narrow the comparison, not the CNs.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects, with CNs and groups.
    sizes
        Other sizes of the run's window; by default half and twice its size.
    counts
        Other numbers of CNs; by default two fewer, two more and five more.
    seeds
        How many other seeds to try.
    by_class
        Whether to compare the named classes instead of the CNs.
    """
    settings = Settings(
        sizes=sizes,
        counts=counts,
        seeds=seeds,
        by_class=by_class,
        types=types,
        group=group,
        groups=groups,
        pairs=pairs,
        unit=unit,
    )
    cns = checkable(source)
    compared = list(cns.source.open([CN], cns.run.images if images is None else images))
    samples = compared_samples(sheet_with(cns.source, group).loc[compared], settings)
    # These refuse unknown labels and pairs before the work.
    _titles(cns, settings)
    chosen_pairs(list(samples["group"].cat.categories), settings)
    table = count_counterparts(
        cns, variants(cns.settings, settings), Runner.of(workers)
    )
    left_out = sorted({*cns.run.images}.difference(compared))
    run = record_check(
        Persistence.analysis,
        cns,
        settings,
        {"counterparts": table},
        left_out=left_out,
    )
    return Persistence(cns.source, run, cns).keep()


class Persistence(Check[Settings]):
    """What `check_persistence` returns. `Persistence.of(source)` reopens it."""

    analysis = "persistence"
    title = "Group differences under other settings"
    settings_type = Settings

    @property
    def column(self) -> str:
        """The column whose labels were compared."""
        return CLASS if self.settings.by_class else CN

    @property
    def trials(self) -> pd.DataFrame:
        """A row per variant, CN and pair of groups, the run's own first.

        `holds` is whether the effect has the run's sign and p is under 0.05. A CN
        without a counterpart has `matched` false and no test.
        """
        own, sheet = cells_by_image(self.cns).rename(columns=str), self._sheet()
        tests = {THIS_RUN: self._tests(own, own.sum(axis=1), sheet)}
        for name, rows in self.run.tables["counterparts"].groupby(
            "variant", sort=False
        ):
            counts = rows.set_index("image")
            tests[name] = self._tests(counts[own.columns], counts["cells"], sheet)
        signs = np.sign(tests[THIS_RUN]["effect"])
        for table in tests.values():
            table["holds"] = (table["effect"] * signs > 0) & (table["p"] < ALPHA)
        return pd.concat(tests, names=["variant"]).droplevel(1).reset_index()

    @property
    def table(self) -> pd.DataFrame:
        """A row per CN and pair of groups: the run's test, and what became of it."""
        return self._named(self.trials)

    @property
    def fragile(self) -> pd.DataFrame:
        """The rows of `table` whose difference does not hold in every variant."""
        table = self.table
        return table[(table["q"] <= ALPHA) & (table["holds"] < table["variants"])]

    @property
    def notes(self) -> list[str]:
        """Cautions about the comparison itself."""
        own = cells_by_image(self.cns)
        own = own.drop(self._left_out)
        compared = compare_features(
            own, self._sheet(), self.settings, totals=own.sum(axis=1)
        )
        return [*compared.notes, *coverage(len(own), len(self.source.images))]

    @property
    def plots(self) -> dict[str, Plot]:
        return {"persistence": Plot(self.title, self._figure, lambda **_: self.trials)}

    def methods(self) -> str:
        tried = ", ".join(dict.fromkeys(self.run.tables["counterparts"]["variant"]))
        return (
            f"The groups were compared again with CNs found under other settings ({tried}). "
            "Each new CN was matched to the original CN nearest in mean composition, if "
            f"they had at least {LEAST_OVERLAP:.0%} of it in common, and those matched to "
            "the same one were merged. A difference was said to hold where it had the "
            f"same direction and p < {ALPHA}."
        )

    def _named(self, trials: pd.DataFrame) -> pd.DataFrame:
        table, titles = _summary(trials), _titles(self.cns, self.settings)
        return table.assign(name=table["feature"].map(titles))

    @property
    def _left_out(self) -> list[str]:
        return self.run.details.get("left_out", [])

    def _sheet(self) -> pd.DataFrame:
        if not is_whole(self.cns):
            raise InputError(PART_OF_A_RUN)
        return sheet_with(self.source, self.settings.group)

    def _tests(
        self, counts: pd.DataFrame, totals: pd.Series, sheet: pd.DataFrame
    ) -> pd.DataFrame:
        if self.settings.by_class:
            classes = np.array(self.cns.model.classes)
            counts = counts.T.groupby(classes, sort=False).sum(min_count=1).T
        counts = counts[list(_titles(self.cns, self.settings))].drop(self._left_out)
        table = compare_features(counts, sheet, self.settings, totals=totals).table
        matched = table["feature"].map(counts.notna().any())
        return table[[*_KEYS, "effect", "p", "q"]].assign(matched=matched)

    def overview(self) -> pd.DataFrame:
        table = self.table
        return table[["name", *table.columns.drop(["feature", "name"])]]

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])

    def _figure(self) -> "Figure":
        from napari_cn.plots.trust import persistence_grid

        trials = self.trials
        table = self._named(trials)
        shown = table.sort_values("p", kind="stable").head(_MOST_ROWS)
        effects, p = (
            trials[column].to_numpy(float).reshape(-1, len(table)).T[shown.index]
            for column in ("effect", "p")
        )
        groups = list(pd.unique(table[_KEYS[1:]].to_numpy().ravel()))
        short = dict(zip(groups, telling(groups), strict=True))
        pairs = [
            f"{short[a]} vs {short[b]}"
            for a, b in zip(shown["group_a"], shown["group_b"], strict=True)
        ]
        one_pair = table["feature"].is_unique
        return persistence_grid(
            [
                name + f", {pair}" * (not one_pair)
                for name, pair in zip(shown["name"], pairs, strict=True)
            ],
            list(trials["variant"].unique()),
            effects,
            p,
            list(shown["verdict"]),
            sides=tuple(shown[_KEYS[1:]].iloc[0]) if one_pair else ("first", "second"),
        )


def _titles(cns: Neighborhoods, settings: Settings) -> dict[str, str]:
    """The labels to test, and what each is called."""
    titles = (
        {name: name for name in cns.model.classes} if settings.by_class else cns.titles
    )
    if unknown := [name for name in settings.types or () if name not in titles]:
        raise InputError(
            f"There is no {listing(unknown)} to test. Choose from {listing(titles, 30)}."
        )
    return {
        label: titles[label] for label in titles if label in (settings.types or titles)
    }


def _summary(trials: pd.DataFrame) -> pd.DataFrame:
    own = trials["variant"] == THIS_RUN
    table = trials.loc[own, [*_KEYS, "effect", "p", "q"]]
    others = trials[~own].groupby(_KEYS, sort=False)
    table["variants"] = others.size().to_numpy()
    table[["matched", "holds"]] = others[["matched", "holds"]].sum().to_numpy()
    table["verdict"] = [
        _verdict(q, each) for q, (_, each) in zip(table["q"], others, strict=True)
    ]
    return table


def _verdict(q: float, trials: pd.DataFrame) -> str:
    """In words, what the variants make of a difference with this q in the run."""
    held, n = trials["holds"].sum(), len(trials)
    if np.isnan(q):
        return "Not tested"
    if q > ALPHA:
        return f"Not significant: q = {q:.2g}"
    if held == n:
        return f"Persists: {held} of {n}"
    word = "Mostly persists" if held >= _MOSTLY * n else "Depends on the settings"
    return f"{word}: {held} of {n}"
