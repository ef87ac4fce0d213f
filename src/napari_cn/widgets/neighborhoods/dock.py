"""The Cellular neighborhoods dock."""

from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
from magicgui.widgets import CheckBox

from napari_cn.analysis.neighborhoods.columns import ANALYSIS, CLASS, CN, COLUMNS
from napari_cn.analysis.neighborhoods.find import finish_run
from napari_cn.analysis.neighborhoods.model import Model, load_model
from napari_cn.analysis.neighborhoods.result import Neighborhoods, past_runs
from napari_cn.analysis.neighborhoods.settings import NeighborhoodSettings
from napari_cn.analysis.result import Result
from napari_cn.analysis.types import type_remarks
from napari_cn.data.layer import state_of
from napari_cn.data.source import Source
from napari_cn.errors import counted
from napari_cn.settings import about
from napari_cn.widgets.neighborhoods.overlays import Overlays
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.analysis_dock import AnalysisDock
from napari_cn.widgets.parts.checklist import Checklist
from napari_cn.widgets.parts.controls import Note, button, row, tip
from napari_cn.widgets.parts.form import Form
from napari_cn.widgets.trust.checks import Checks

if TYPE_CHECKING:
    from napari_cn.widgets.neighborhoods.heatmap import HeatmapPanel

_ABOUT = about(NeighborhoodSettings)
_OTHER_RUN = (
    "This image shows CNs of another run than the project's heatmap. Set the scope to "
    "the current image to see theirs."
)


class NeighborhoodDock(AnalysisDock):
    function, command, result_type = "find_neighborhoods", "run", Neighborhoods

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        form = self.form = Form(
            NeighborhoodSettings, [n for n in _ABOUT if n not in ("labels", "types")]
        )
        self.types = Checklist(_ABOUT["types"].label, _ABOUT["types"].help)
        self.types.ticks_changed.connect(self._show_remarks)
        self.remarks = Note()
        self.heatmap_after = CheckBox(
            text="Show heatmap after run",
            value=True,
            tooltip=tip("Open the heatmap, where CNs are named, when a run ends."),
        )
        self.overlays = Overlays()
        self.show_button.text = "Show heatmap"
        self.finish_button = button(
            "Finish run",
            self._finish,
            "Save the run to the images that it did not reach.",
        )
        compare = self.next_step(
            "Compare groups", "Go on to test CNs between patients."
        )
        self.onward = row(self.show_button, self.finish_button, compare)
        self.footer.extend([self.overlays, self.onward])
        self.checks = Checks(self)
        self.sweep_button = button(
            "Sweep",
            partial(self.checks.sweep, form["n_cns"]),
            "Try a range of numbers with these settings, and choose by fit and stability.",
        )
        count = row(form["n_cns"], self.sweep_button, label=form["n_cns"].label)
        count.native.layout().setStretch(0, 1)
        self._present = pd.DataFrame()
        self._shown: Any = None
        self._add_model_actions()
        self.build(
            [
                self.type_column,
                form["window"],
                count,
                form["seed"],
                form["sample"],
            ],
            self.types,
            self.remarks,
            row(form["include_center"], form["standardize"]),
            row(form["multi_seed"], self.heatmap_after),
        )

    def settings(self) -> NeighborhoodSettings:
        values = self.form.values()
        return NeighborhoodSettings(
            labels=self.chosen_labels(), types=self.types.ticked, **values
        )

    def label_columns(self, source: Source) -> list[str]:
        return [name for name in source.label_columns() if name not in COLUMNS]

    def run(self) -> None:
        with self.job.reporting():
            if self._may_replace():
                super().run()

    def show_result(self, result: Neighborhoods) -> None:
        self.color(CLASS if result.named else CN)
        cells = result.summary["cells"].sum()
        saved = ", saved" if self.scope.on_project else ""
        self.job.done(f"{result.caption}: {cells:,} cells{saved}.")
        if self.heatmap_after.value:
            self.show_panel()

    def apply_names(self, names: dict[int, str]) -> None:
        def named(result: Neighborhoods) -> None:
            self.color(CLASS)
            self.job.done(f"Named: {len(result.legend(merged=True))} classes.")

        shown = self._shown.run
        self.work(
            lambda source, runner: Neighborhoods(source, shown).rename(names, runner),
            named,
        )

    def apply_model(self, model: Model) -> None:
        if not self._may_replace():
            return
        options: dict[str, Any] = {
            "labels": self.type_column.value or None,
            "images": self.scope.images,
        }
        self.work(
            lambda source, runner: model.assign(source, workers=runner, **options),
            self.show_result,
        )

    def make_panel(self) -> "HeatmapPanel":
        from napari_cn.widgets.neighborhoods.heatmap import HeatmapPanel

        panel = HeatmapPanel(self.viewer)
        panel.picked.connect(self.pick)
        panel.trust.stability_wanted.connect(self.checks.stability)
        panel.trust.persistence_wanted.connect(self.checks.persistence)
        panel.names.applied.connect(self.apply_names)
        return panel

    def load(self, result: Neighborhoods) -> None:
        self.form.load(result.settings)
        self.choose_labels(result.run.reads[0])
        self._list_types()
        self.types.tick(result.model.types.__contains__)

    def on_scope(self) -> None:
        source, self._shown = self.scope.source, self.result
        self.form["sample"].visible = self.scope.several
        self.form["window"].set_unit(self.scope.unit)
        self.overlays.follow(self.scope.layer, self.viewer.layers)
        unfinished = self.problem.value and source and source.pending(ANALYSIS)
        self.finish_button.visible = bool(unfinished)
        self._list_types()

    def doubt(self, result: Result) -> str:
        return super().doubt(result) or (_OTHER_RUN if self._map_differs else "")

    def pick(self, name: str, label: str) -> None:
        if not self._map_differs:
            super().pick(name, label)

    def on_close(self) -> None:
        super().on_close()
        self.checks.close()
        self.overlays.put_away()

    def on_visible(self, visible: bool) -> None:
        self.overlays.bring_back() if visible else self.overlays.put_away()

    def _may_replace(self) -> bool:
        """Ask before a layer loses names, or CNs of other images, that only it holds."""
        result, layer = self.result, self.scope.layer
        if (
            self.scope.on_project
            or not result
            or ANALYSIS not in state_of(layer).unsaved
        ):
            return True
        dropped = set(result.run.images).difference(
            self.scope.images or result.run.images
        )
        lost = ["the names of the CNs"] if result.named else []
        lost += (
            [f"the CNs of {counted(len(dropped), 'other image')}"] if dropped else []
        )
        question = f"A new run drops {' and '.join(lost)}, which only this layer holds."
        return not lost or bool(dialogs.ask(self.native, question, "Run"))

    @property
    def _map_differs(self) -> bool:
        """Whether the layer has CNs of another run than the result in scope."""
        layer, result = self.scope.layer, self.result
        own = None if layer is None else state_of(layer).runs.get(ANALYSIS)
        return bool(own and result and own.origin != result.run.origin)

    def _list_types(self) -> None:
        self._present = pd.DataFrame()
        self._present = self.list_types(self.types)
        self._show_remarks()

    def _show_remarks(self) -> None:
        source, ticked = self.scope.source, self.types.ticked
        remarks = (
            type_remarks(source, self._present, ticked)
            if source is not None and ticked and not self._present.empty
            else []
        )
        self.remarks.say("\n".join(remarks), warning=True)

    def _finish(self) -> None:
        self.work(finish_run, self.show_result)

    def _add_model_actions(self) -> None:
        self.menu.addSeparator()
        save = self.add_action(self.menu, "Save model…", self._save_model)
        self.add_action(self.menu, "Apply a saved model…", self._open_model)
        self.earlier = self.menu.addMenu("Apply an earlier run")

        def update() -> None:
            save.setEnabled(self.result is not None)
            self.earlier.clear()
            with self.job.reporting():
                for result in (
                    past_runs(self.scope.project) if self.scope.project else ()
                ):
                    text = f"{result.run.when}: {result.caption}"
                    self.add_action(
                        self.earlier, text, partial(self.apply_model, result.model)
                    )
            self.earlier.setEnabled(not self.earlier.isEmpty())

        self.menu.aboutToShow.connect(update)

    def _save_model(self) -> None:
        self.save_as("model", "cns", {".json": "Model"}, self.result.model.save)

    def _open_model(self) -> None:
        if path := dialogs.file_to_open(self.native, "Apply a saved model", "*.json"):
            self.apply_model(load_model(path))
