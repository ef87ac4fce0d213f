"""The dock of an analysis."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import pandas as pd
from magicgui.widgets import Widget
from qtpy.QtWidgets import QApplication

import napari_cn
from napari_cn.analysis.named import newest_types
from napari_cn.analysis.result import Result, coverage
from napari_cn.data.labels import ticked_by_default
from napari_cn.data.source import Source
from napari_cn.errors import InputError
from napari_cn.runner import Runner
from napari_cn.viewer.overlay import color_by
from napari_cn.widgets.parts import repeating, unsaved
from napari_cn.widgets.parts.checklist import Checklist
from napari_cn.widgets.parts.controls import (
    Chooser,
    Note,
    button,
    column,
    menu_button,
    row,
)
from napari_cn.widgets.parts.dock import Dock
from napari_cn.widgets.parts.figure import load_matplotlib
from napari_cn.widgets.parts.legend import toggle_label
from napari_cn.widgets.parts.panel import ResultPanel
from napari_cn.widgets.parts.reporting import write_report
from napari_cn.widgets.parts.scope import Scope


class AnalysisDock(Dock):
    """Runs an analysis on its `scope`, and shows the result in a panel below the canvas.

    A subclass names its analysis, lays out its controls with `build` and implements
    `settings`. The methods from `analyze` to `on_scope` are there to override.
    """

    function: str
    """The name of the analysis in Python, and `command` on the command line."""
    command: str
    result_type: type[Result]

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.scope = Scope(self.viewer)
        self.type_column = Chooser("Type column", "The column with each cell's type.")
        self.run_button = button("Run", self.run, "Run with these settings.")
        self.save_button = button(
            "Save",
            lambda: unsaved.save(self.session, self.native, job=self.job),
            "Store this image's results in the project.",
        )
        self.more, self.menu = menu_button(
            "More", "Repeat this run elsewhere, and more."
        )
        self.add_action(self.menu, "Copy as Python", lambda: self._copy(self.python()))
        self.add_action(
            self.menu, "Copy as command", lambda: self._copy(self.shell_command())
        )
        self.add_action(self.menu, "Write the report…", lambda: write_report(self))
        self.show_button = button(
            "Show results",
            self.job.guarded(self.show_panel),
            "Open the figures of the last run.",
        )
        self.problem = Note()
        self.panel: Any = None
        """Made when it is first shown, so that the dock opens without matplotlib."""
        self._labels_chosen: str | None = None
        self._loaded: str | None = None
        self._unstored: Result | None = None
        self.type_column.changed.connect(self._on_labels)
        self.job.busy_changed.connect(self._on_busy)
        self.scope.switched.connect(self._on_switch)

    def build(self, labelled: list[Widget], *below: Widget) -> None:
        """Put the scope first, then `labelled` controls, then anything `below`."""
        controls = column(
            *self.scope.controls, *labelled, self.scope.workers, labels=True
        )
        self.body.extend([self.scope.note, controls, *below])
        self.body.native.layout().addStretch()
        for widget in below:
            if isinstance(widget, Checklist):
                self.body.native.layout().setStretchFactor(widget.native, 100)
        buttons = row(self.run_button, self.save_button, self.more)
        buttons.native.layout().setStretch(0, 1)
        self.footer.insert(0, buttons)
        if self.show_button.native.parentWidget() is None:
            self.footer.append(self.show_button)
        self.footer.append(self.problem)
        self.scope.changed.connect(self._on_scope)
        self.scope.refresh()

    def settings(self) -> Any:
        """The settings value that the controls stand for."""
        raise NotImplementedError

    def analyze(self, source: Source, **keywords: Any) -> Result:
        """The analysis, given its settings, `images` and `workers`. Not on the GUI thread."""
        return getattr(napari_cn, self.function)(source, **keywords)

    def label_columns(self, source: Source) -> list[Any]:
        """The columns to offer as the type column."""
        return source.label_columns()

    def load(self, result: Any) -> None:
        """Set the controls as they were for a run that has come into scope."""

    def make_panel(self) -> Any:
        return ResultPanel(self.viewer, self.result_type.title)

    def show_result(self, result: Any) -> None:
        """Show what a run has just returned."""
        self.job.done(f"{result.heading}.")
        self.show_panel()

    def on_scope(self) -> None:
        """The scope or the type column has changed."""

    @property
    def run_key(self) -> str:
        """The `Run.analysis` that Run would write."""
        return self.result_type.analysis

    @property
    def result(self) -> Any:
        """The latest result of this analysis in scope, if there is one."""
        if self._unstored and self._unstored.run.analysis == self.run_key:
            return self._unstored
        source = self.scope.source
        run = None if source is None else source.runs.get(self.run_key)
        return None if source is None or run is None else self.result_type(source, run)

    def run(self) -> None:
        def show(result: Result) -> None:
            stored = result.source.runs.get(result.run.analysis)
            self._unstored = None if stored and stored.id == result.run.id else result
            self.show_result(result)

        with self.job.reporting():
            if self.scope.source is None:
                self.scope.take()  # raises the reason
            keywords = {**vars(self.settings()), "images": self.scope.images}
            self.work(
                lambda source, runner: self.analyze(source, **keywords, workers=runner),
                show,
            )

    def work(
        self,
        task: Callable[[Source, Runner], Any],
        then: Callable[[Any], object],
        replaces: bool = True,
    ) -> None:
        """Run `task` on the scope's source off the GUI thread, then show what it wrote.

        `replaces` says whether it writes over the result of this dock.
        """
        replaced = self.scope.on_project and self.run_key in self.session.unsaved
        if replaces and replaced and not unsaved.may_drop(self.session, self.native):
            return

        def attempt(runner: Runner) -> Any:
            value = task(source, runner)
            load_matplotlib()
            return value

        def finish(value: Any) -> None:
            if not self._closed:
                self.scope.give_back(source)
                then(value)

        with self.job.reporting():
            source = self.scope.take()
            self.job.start(attempt, finish, self.scope.workers.value)

    def show_panel(self) -> None:
        if (result := self.result) is not None:
            self.panel = self.panel or self.make_panel()
            self.panel.follow(result)
            self.panel.present()

    def show_state(self) -> None:
        """Bring the panel in line with the result in scope, and say what is amiss with it."""
        result = self.result
        self.show_button.enabled = result is not None
        self.problem.say(self.doubt(result) if result else "", warning=True)
        if self.panel is not None:
            self.panel.follow(result) if result else self.panel.dismiss()

    def doubt(self, result: Result) -> str:
        used, known = len(result.run.inputs), len(result.source.images)
        return result.problem() or "".join(coverage(used, known, "The last run"))

    def chosen_labels(self) -> str:
        """The type column, which the user may still have to choose."""
        if not self.type_column.value:
            raise InputError(
                f"Choose a column under {self.type_column.label}. If the cells have no types yet, "
                "make some in the Phenotype dock."
            )
        return self.type_column.value

    def choose_labels(self, name: str) -> None:
        """Select a type column if it is on offer, without a signal."""
        if name in self.type_column.choices:
            with self.type_column.changed.blocked():
                self.type_column.value = self._labels_chosen = name

    def list_types(self, types: Checklist) -> pd.DataFrame:
        """Offer the labels of the type column, and return their cells by image."""
        source, name, present = (
            self.scope.source,
            self.type_column.value,
            pd.DataFrame(),
        )
        try:
            if source is not None and name:
                present = source.count(name, self.scope.images)
        finally:
            types.offer(
                present.sum().to_dict(), ticked_by_default, self.scope.own_colors(name)
            )
        return present

    def color(self, name: str | None, only: Iterable[str] | str | None = None) -> bool:
        """Color the layer in scope by a column, and say whether it has that."""
        layer = self.scope.layer
        if found := layer is not None and name in layer.features:
            color_by(layer, name, only)
        return found

    def pick(self, name: str, label: str) -> None:
        """Pick out one label in the tissue, or show all again."""
        if self.scope.layer is not None and name in self.scope.layer.features:
            toggle_label(self.scope.layer, name, label)

    def python(self) -> str:
        """The Python that repeats a run with the settings shown."""
        return repeating.python(self.scope, self.function, self.settings())

    def shell_command(self, settings: Any = None) -> str:
        """The command that repeats a run, by default with the settings shown."""
        return repeating.shell_command(
            self.scope, self.command, settings or self.settings()
        )

    def on_close(self) -> None:
        super().on_close()
        self.scope.close()
        if self.panel is not None:
            self.panel.dismiss()

    def _copy(self, text: str) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(text)
        self.job.write(text)
        self.job.status.say("Copied to the clipboard.")

    def _on_scope(self) -> None:
        with self.job.reporting():
            self._list_columns()
            if (result := self.result) and result.run.origin != self._loaded:
                self._loaded = result.run.origin
                self.load(result)
        self._on_labels()
        self._enable()

    def _list_columns(self) -> None:
        source, usual = self.scope.source, None
        columns = [] if source is None else self.label_columns(source)
        if source is not None:
            with suppress(InputError):
                usual = source.resolve("cell_type")
            usual = usual or newest_types(source)
        unsure = [("Choose…", "")] if columns and usual not in columns else []
        self.type_column.offer([*unsure, *columns], self._labels_chosen, usual)

    def _on_labels(self, name: str | None = None) -> None:
        self._labels_chosen = name or self._labels_chosen
        for step in (self.show_state, self.on_scope):
            with self.job.reporting():
                step()

    def _on_switch(self) -> None:
        self._unstored = None
        self.job.clear()

    def _on_busy(self, busy: bool) -> None:
        if not busy and not self._closed:
            self.scope.refresh()  # even failed or cancelled work may have saved some images
        self._enable()

    def _enable(self) -> None:
        self.body.enabled = self.footer.enabled = not self.job.busy
        self.run_button.enabled = self.scope.source is not None
        self.save_button.visible = (
            self.scope.project is not None and not self.scope.on_project
        )
        self.save_button.enabled = bool(self.session.unsaved)
