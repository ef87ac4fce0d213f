"""The controls for what is counted, and for who is compared."""

from itertools import combinations
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView

from napari_cn.analysis.abundance.populations import populations_of
from napari_cn.analysis.groups.samples import (
    group_choices,
    samples_of,
    sheet_with,
)
from napari_cn.analysis.groups.settings import VERSUS, ComparisonSettings
from napari_cn.data.labels import ticked_by_default
from napari_cn.data.source import Source
from napari_cn.settings import about
from napari_cn.widgets.parts import checklist
from napari_cn.widgets.parts.controls import Chooser, button
from napari_cn.widgets.parts.form import Form

_ABOUT = about(ComparisonSettings)


def _chooser(name: str) -> Chooser:
    return Chooser(_ABOUT[name].label, _ABOUT[name].help)


class WhatToCount:
    """All of `AbundanceSettings` but the label column."""

    def __init__(self) -> None:
        self.form = Form(ComparisonSettings, ["measure", "gates"])
        self.within = _chooser("within")
        self.of = Chooser(_ABOUT["of"].label, "The population that is 100%.")
        self.types = button("Labels…", self._choose, _ABOUT["types"].help)
        self._counts: dict[str, Any] = {}
        self._ticked: dict[str, bool] = {}
        self._gated = False

    def values(self) -> dict[str, Any]:
        measure, ticked = self.form["measure"].value, self.ticked
        usual = ticked == tuple(filter(ticked_by_default, self._counts))
        of = None
        if measure == "proportion":
            of = (self.of.value or None) if self.gates else None if usual else ticked
        return {
            "measure": measure,
            "types": None if usual else ticked,
            "within": self.within.value or None,
            "gates": self.gates,
            "of": of,
        }

    def load(self, settings: ComparisonSettings) -> None:
        self.form.load(settings)
        if (settings.within or "") in self.within.choices:
            self.within.value = settings.within or ""

    @property
    def gates(self) -> bool:
        return self._gated and self.form["gates"].value

    @property
    def ticked(self) -> tuple[str, ...]:
        return tuple(
            n for n in self._counts if self._ticked.get(n, ticked_by_default(n))
        )

    def follow(
        self, source: Source | None, column: str | None, columns: list[str]
    ) -> None:
        """Offer what the label `column` of a source allows."""
        others = [name for name in columns if name != column]
        self.within.offer([("(whole image)", ""), *others], self.within.value)
        gates = populations_of(source, column) if source is not None and column else []
        self.form["gates"].visible = self._gated = bool(gates)
        parents = dict.fromkeys(gate.parent for gate in gates if gate.parent)
        choices = [("(its parent)", ""), *parents]
        self.of.offer(
            choices if self.gates else [("(the chosen labels)", "")], self.of.value
        )
        self.of.visible = self.form["measure"].value == "proportion"
        self._counts = {}
        try:
            if self.gates:
                self._counts = dict.fromkeys(gate.name for gate in gates)
            elif source is not None and column:
                self._counts = source.count(column).sum().to_dict()
        finally:
            self._show_ticked()

    def _choose(self) -> None:
        ticked = self.ticked.__contains__
        if chosen := checklist.choose(
            self.types.native, "Labels", self._counts, ticked
        ):
            self._ticked |= {name: name in chosen for name in self._counts}
            self._show_ticked()

    def _show_ticked(self) -> None:
        self.types.text = f"Labels: {len(self.ticked):,} of {len(self._counts):,}…"


class WhoToCompare:
    """All of `GroupSettings`."""

    def __init__(self) -> None:
        self.form = Form(ComparisonSettings, ["unit", "stars", "ordered"])
        self.column = _chooser("group")
        self.groups = checklist.Checklist(
            "Groups",
            "The groups, with their sizes. Drag them into the order of stages.",
        )
        self.groups.tree.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.groups.ticks_changed.connect(self._show_pairs)
        self.pairs = button("Pairs…", self._choose_pairs, "Choose the pairs to test.")
        self._untested: set[frozenset[str]] = set()
        self._sizes: dict[str, int] = {}

    def values(self) -> dict[str, Any]:
        groups, pairs = self.groups.ticked, self._pairs()
        tested = [text for text, pair in pairs.items() if pair not in self._untested]
        values = self.form.values()
        return values | {
            "group": self.column.value or "group",
            "groups": None if groups == tuple(self._sizes) else groups,
            "pairs": None if len(tested) == len(pairs) else tested,
            "ordered": values["ordered"] and len(groups) > 2,
        }

    def load(self, settings: ComparisonSettings) -> None:
        self.form.load(settings)
        if settings.group in self.column.choices:
            self.column.value = settings.group

    def follow(self, source: Source | None, images: list[str] | None) -> None:
        """Offer the groups of some images of a source."""
        columns = [] if source is None else group_choices(source)
        # Other columns may mean anything, so one of them is never taken unasked.
        unsure = (
            [] if "group" in columns else [("Choose…" if columns else "(none)", "")]
        )
        self.column.offer([*unsure, *columns], self.column.value or None, "group")
        sizes = {}
        if source is not None and (column := self.column.value):
            sheet = sheet_with(source, column).loc[images or slice(None)]
            sizes = _sizes(sheet, self.form["unit"].value, column)
        if list(sizes.items()) != list(self._sizes.items()):
            self._offer(sizes)
        self._show_pairs()

    def _offer(self, sizes: dict[str, int]) -> None:
        tree = self.groups.tree
        shown = [tree.topLevelItem(i).text(0) for i in range(tree.topLevelItemCount())]
        order = shown if list(sizes) == list(self._sizes) else list(sizes)
        self._sizes = sizes
        self.groups.offer({name: sizes[name] for name in order})
        for item in map(tree.topLevelItem, range(tree.topLevelItemCount())):
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsDropEnabled)

    def _pairs(self) -> dict[str, frozenset[str]]:
        pairs = combinations(self.groups.ticked, 2)
        return {VERSUS.join(pair): frozenset(pair) for pair in pairs}

    def _choose_pairs(self) -> None:
        pairs = self._pairs()
        chosen = checklist.choose(
            self.pairs.native,
            "Pairs",
            dict.fromkeys(pairs),
            lambda text: pairs[text] not in self._untested,
        )
        if chosen:
            self._untested = {
                pair for text, pair in pairs.items() if text not in chosen
            }
            self._show_pairs()

    def _show_pairs(self) -> None:
        pairs = set(self._pairs().values())
        self.pairs.text = f"Pairs: {len(pairs - self._untested)} of {len(pairs)}…"
        several = len(pairs) > 1
        self.pairs.visible = several or bool(pairs & self._untested)
        self.form["ordered"].visible = several


def _sizes(images: pd.DataFrame, unit: str, column: str) -> dict[str, int]:
    by_group = samples_of(images, unit, column).groupby("group", observed=True)
    return by_group["sample"].nunique().to_dict()
