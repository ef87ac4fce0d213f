"""The Compare groups dock."""

from functools import partial
from typing import Any

from napari_cn.analysis.abundance.count import abundance
from napari_cn.analysis.abundance.result import Abundance
from napari_cn.analysis.groups.result import GroupComparison
from napari_cn.analysis.groups.settings import ComparisonSettings
from napari_cn.analysis.neighborhoods.columns import CLASS, CN
from napari_cn.analysis.trust.doubts import doubts, known_checks
from napari_cn.data.labels import called
from napari_cn.data.source import Source
from napari_cn.settings import about
from napari_cn.widgets.groups.choices import WhatToCount, WhoToCompare
from napari_cn.widgets.parts.analysis_dock import AnalysisDock
from napari_cn.widgets.parts.controls import button, row, tip
from napari_cn.widgets.parts.reporting import report_button
from napari_cn.widgets.parts.tissue import in_turn, open_tissue
from napari_cn.widgets.trust.checks import Checks


class GroupsDock(AnalysisDock):
    function, command, result_type = "compare_groups", "compare", GroupComparison

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        what, who = self.what, self.who = WhatToCount(), WhoToCompare()
        labels = about(ComparisonSettings)["labels"]
        self.type_column.label, self.type_column.tooltip = (
            labels.label,
            tip(labels.help),
        )
        self.run_button.text = "Compare"
        self.abundance_button = button(
            "Abundance",
            self.show_abundance,
            "Stacked bars and tables per patient and image. These need no groups.",
        )
        self.persist_button = button(
            "Persistence",
            self.check_persistence,
            "Compare the groups again under other windows, CN counts and seeds.",
        )
        self.report_button = report_button(self)
        buttons = row(self.abundance_button, self.persist_button, self.report_button)
        onward = self.next_step("Proximity", "Go on to distances and interactions.")
        self.footer.extend([buttons, row(self.show_button, onward)])
        self.abundance_panel: Any = None
        self.checks = Checks(self)
        self._opened: str | None = None
        self.scope.switched.connect(self._dismiss_panels)
        for control in (
            what.form["measure"],
            what.form["gates"],
            who.form["unit"],
            who.column,
        ):
            control.changed.connect(self.job.guarded(self.on_scope))
        self.build(
            [
                self.type_column,
                what.within,
                what.form["measure"],
                what.of,
                who.column,
                who.form["unit"],
                who.form["stars"],
            ],
            what.form["gates"],
            row(what.types, who.pairs),
            who.groups,
            who.form["ordered"],
        )

    def settings(self) -> ComparisonSettings:
        return ComparisonSettings(**self._counting(), **self.who.values())

    def label_columns(self, source: Source) -> list[str]:
        columns = source.label_columns()
        if self._labels_chosen is None and CN in columns:
            self._labels_chosen = CN
        return columns

    def on_scope(self) -> None:
        source, column = self.scope.source, self.type_column.value
        self.abundance_button.enabled = self.report_button.enabled = source is not None
        made = source is not None and column in (CN, CLASS) and source.owner(column)
        self.persist_button.enabled = bool(made)
        self.who.follow(source, self.scope.images)
        self.what.follow(source, column, [c for c in self.type_column.choices if c])

    def make_panel(self) -> Any:
        from napari_cn.widgets.groups.panels import ComparisonPanel

        return self._connected(ComparisonPanel(self.viewer))

    def load(self, result: GroupComparison) -> None:
        settings = result.settings
        self.choose_labels(settings.labels)
        self.on_scope()
        self.what.load(settings)
        self.who.load(settings)

    def show_result(self, result: GroupComparison) -> None:
        self.show_panel()
        for note in doubts(result, known_checks(result.source)):
            self.job.write(note, warning=True)
        self.job.done(result.findings)

    def on_close(self) -> None:
        super().on_close()
        self._dismiss_panels()

    def show_abundance(self) -> None:
        with self.job.reporting():
            keywords = {**self._counting(), "images": self.scope.images}
            self.work(
                lambda source, runner: abundance(source, **keywords, workers=runner),
                self._show_abundance,
            )

    def check_persistence(self) -> None:
        values = self.who.values() | self.what.values() | {"images": self.scope.images}
        names = ("types", "group", "groups", "pairs", "unit", "images")
        comparison = {name: values[name] for name in names}
        self.checks.persistence(self.type_column.value == CLASS, **comparison)

    def _dismiss_panels(self) -> None:
        """Their dots must not open the images of the same name in another study."""
        self.checks.close()
        for panel in filter(None, (self.panel, self.abundance_panel)):
            panel.dismiss()

    def _counting(self) -> dict[str, Any]:
        return {"labels": self.chosen_labels(), **self.what.values()}

    def _show_abundance(self, result: Abundance) -> None:
        from napari_cn.widgets.groups.panels import AbundancePanel

        self.abundance_panel = self.abundance_panel or self._connected(
            AbundancePanel(self.viewer)
        )
        self.abundance_panel.set_result(result)
        self.abundance_panel.present()
        self.job.done(" ".join([f"{result.heading}.", *result.notes]))

    def _connected(self, panel: Any) -> Any:
        panel.picked.connect(partial(self._pick, panel))
        return panel

    def _pick(
        self, panel: Any, sample: str, images: list[str], label: str | None
    ) -> None:
        """Open a sample's first image, or on another click its next."""
        at = images.index(in_turn(images, self._opened))
        column, only = panel.result.members(label)

        def show(layer: Any) -> None:
            self._opened = images[at]
            self.color(column, only)
            more = f" ({at + 1} of {len(images)}; click again for the next)"
            text = (
                f"{called('Patient', sample)}: {images[at]}"
                if sample != images[at]
                else sample
            )
            self.job.status.say(text + (more if len(images) > 1 else ""))

        with self.job.reporting():
            open_tissue(self, images[at], show)
