"""The Proximity dock: interactions and shortest distances between types."""

from typing import TYPE_CHECKING, Any

from magicgui.widgets import Label

from napari_cn.analysis.proximity.distances import Distances, column_name
from napari_cn.analysis.proximity.interactions import Interactions
from napari_cn.analysis.proximity.pairs import PairResult
from napari_cn.analysis.proximity.settings import DistanceSettings, InteractionSettings
from napari_cn.data.calibration import SYMBOLS
from napari_cn.data.source import Source
from napari_cn.errors import counted
from napari_cn.settings import about
from napari_cn.viewer.overlay import color_by, overlay_of
from napari_cn.widgets.parts.analysis_dock import AnalysisDock
from napari_cn.widgets.parts.checklist import Checklist
from napari_cn.widgets.parts.controls import Chooser, holding, row
from napari_cn.widgets.parts.form import Form
from napari_cn.widgets.parts.legend import Legend
from napari_cn.widgets.parts.tissue import in_turn, open_tissue

if TYPE_CHECKING:
    from napari_cn.widgets.proximity.panel import ProximityPanel

_ABOUT = about(InteractionSettings)
_TEST = ("window", "permutations", "significance", "seed", "keep_others")


class ProximityDock(AnalysisDock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.analysis = Chooser(
            "Analysis",
            "Interactions: which types are neighbors more, or less, often than by "
            "chance. Shortest distances: how far each type is from every other.",
        )
        self.analysis.offer((kind.title, kind) for kind in (Interactions, Distances))
        self.analysis.changed.connect(self._on_analysis)
        self._take_analysis()
        self.forms = {
            Interactions: Form(InteractionSettings, _TEST),
            Distances: Form(DistanceSettings, ["thresholds"]),
        }
        limits, self._unit = self.forms[Distances]["thresholds"], Label()
        self._thresholds = row(limits, self._unit, label=limits.label)
        self.within = Chooser(_ABOUT["within"].label, _ABOUT["within"].help)
        self.types = Checklist(_ABOUT["types"].label, _ABOUT["types"].help)
        self.target = Chooser(
            tooltip="Color cells by their distance to the nearest cell of this type. "
            "The distances are stored with the cells."
        )
        self.target.changed.connect(self.color_by_distance)
        self.target_row = row(Label(value="Color by distance to"), self.target)
        self.target_row.native.layout().setStretch(1, 1)
        self.legend = Legend()
        onward = self.next_step("Zone networks", "Go on to conditional networks.")
        self.footer.extend([self.target_row, holding(self.legend)])
        self.footer.append(row(self.show_button, onward))
        self._opened = ""
        self._painted: tuple[Any, str] | None = None
        test = self.forms[Interactions]
        self.build(
            [
                self.type_column,
                self.analysis,
                *(test["window"], test["permutations"], self.within),
                *(test["significance"], test["seed"]),
                self._thresholds,
            ],
            self.types,
            test["keep_others"],
        )

    def settings(self) -> Any:
        values = self.forms[self.result_type].values()
        if self.result_type is Interactions:
            values["within"] = self.within.value or None
        return self.result_type.settings_type(
            labels=self.chosen_labels(), types=self.types.ticked, **values
        )

    def show_result(self, result: PairResult) -> None:
        self.job.done(
            f"{result.title} of {len(result.types)} types in "
            f"{counted(len(result.images), 'image')}."
        )
        layer = self.scope.layer
        if layer is not None and overlay_of(layer):  # other colors would belie the list
            self._paint(result.run.reads[0])
        self.show_panel()

    def color_by_distance(self, target: str) -> None:
        """Measure the distances to `target` if they are not stored, and show them."""
        column = column_name(target)

        def stored(_: Distances) -> None:
            self.job.done(f"Stored the column {column!r}.")
            self._paint(column)

        if not target:
            self._restore()
        elif column in self.result.run.columns:
            self._paint(column)
        else:
            self.work(
                lambda source, runner: Distances.of(source).add_column(target, runner),
                stored,
            )

    def make_panel(self) -> "ProximityPanel":
        from napari_cn.widgets.proximity.panel import ProximityPanel

        panel = ProximityPanel(self.viewer)
        panel.picked.connect(self._pick)
        panel.opened.connect(self._open)
        return panel

    def load(self, result: PairResult) -> None:
        self.forms[self.result_type].load(result.settings)
        self.choose_labels(result.run.reads[0])
        self.list_types(self.types)
        self.types.tick(result.types.__contains__)
        if self.result_type is Interactions:
            self._offer_regions(result.source, result.run.reads[1:] or [""])

    def on_scope(self) -> None:
        self._show_controls(self.scope.source)
        self._offer_targets()
        self.list_types(self.types)

    def on_close(self) -> None:
        super().on_close()
        self._restore()

    def _take_analysis(self) -> None:
        self.result_type = self.analysis.value
        self.function = self.command = self.result_type.analysis

    def _on_analysis(self) -> None:
        self._take_analysis()
        self.scope.refresh()

    def _show_controls(self, source: Source | None) -> None:
        for kind, form in self.forms.items():
            for control in form.controls.values():
                control.visible = kind is self.result_type
        self.within.visible = self.result_type is Interactions
        self.forms[Interactions]["window"].set_unit(self.scope.unit)
        self._unit.value = SYMBOLS[self.scope.unit]
        self._thresholds.visible = self.result_type is Distances
        self._offer_regions(source, [self.within.value])

    def _offer_regions(self, source: Source | None, preferred: Any) -> None:
        columns = [] if source is None else source.label_columns()
        others = [name for name in columns if name != self.type_column.value]
        self.within.offer([("Whole image", ""), *others], *preferred)

    def _offer_targets(self) -> None:
        layer = self.scope.layer
        result = self.result if self.result_type is Distances else None
        overlay = None if layer is None else overlay_of(layer)
        types = result.titles if result else {}
        shown = [t for t in types if overlay and overlay.column == column_name(t)]
        self.target.offer([("Nothing", ""), *((types[t], t) for t in types)], *shown)
        self.target_row.visible = bool(types) and layer is not None
        column = self.type_column.value
        listed = not overlay or (
            overlay.column == column and self.scope.own_colors(column)
        )
        self.legend.follow(None if listed else layer)

    def _paint(self, column: str, only: list[str] | None = None) -> None:
        if self.color(column, only):
            self._painted = self.scope.layer, column
        self._offer_targets()

    def _pick(self, first: str, second: str) -> None:
        """Pick out a pair of types in the tissue, or show all again."""
        layer, pair = self.scope.layer, [first, second]
        overlay = None if layer is None else overlay_of(layer)
        if overlay and overlay.only == tuple(pair):
            self._restore()
        else:
            self._paint(self.result.run.reads[0], pair)

    def _open(self, images: list[str], pair: tuple[str, str]) -> None:
        """Show the pair in one of the images. Another click goes on to the next."""
        self._opened = image = in_turn(images, self._opened)
        column = self.result.run.reads[0]
        with self.job.reporting():
            open_tissue(self, image, lambda _: self._paint(column, list(pair)))

    def _restore(self) -> None:
        """Take off our own overlay, but not one that has replaced it."""
        if self._painted is not None:
            (layer, column), self._painted = self._painted, None
            if (overlay := overlay_of(layer)) and overlay.column == column:
                color_by(layer, None)
