"""The Gates tab: the tree, and the buttons that build, load and save it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_cn.analysis.gating.apply import sample_images
from napari_cn.analysis.gating.gates import Gates, load_gates
from napari_cn.analysis.gating.immune import immune_panel
from napari_cn.analysis.gating.result import GateSettings, Gating, gate_colors
from napari_cn.analysis.gating.sorting import suggestion, with_suggestions
from napari_cn.analysis.markers import numeric_columns, usual_markers
from napari_cn.core.gating.regions import Region
from napari_cn.core.gating.rules import Polygon, Rectangle, Rest, Signs
from napari_cn.core.gating.tree import Gate
from napari_cn.data.layer import LayerCells
from napari_cn.errors import InputError, counted, listing
from napari_cn.runner import Runner
from napari_cn.viewer.gating.preview import Preview
from napari_cn.viewer.gating.spotlight import LIT, Spotlight
from napari_cn.viewer.overlay import overlay_of
from napari_cn.viewer.stack import images_in_view
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.controls import (
    Note,
    button,
    column,
    holding,
    menu_button,
    row,
)
from napari_cn.widgets.parts.form import Form
from napari_cn.widgets.phenotype import loading
from napari_cn.widgets.phenotype.draft import Draft
from napari_cn.widgets.phenotype.editor import GateEditor
from napari_cn.widgets.phenotype.page import Page
from napari_cn.widgets.phenotype.region import check_calibrated
from napari_cn.widgets.phenotype.rules import first_shape
from napari_cn.widgets.phenotype.tree import GateTree

if TYPE_CHECKING:
    from napari_cn.widgets.phenotype.dock import PhenotypeDock

_START = "Add a gate, or load a tree such as the immune panel."


@dataclass(frozen=True)
class Request:
    gates: Any
    name: str


class GatesPage(Page):
    title, function, command, result_type = "Gates", "gate", "gate", Gating

    def __init__(self, dock: "PhenotypeDock") -> None:
        super().__init__(dock)
        self.draft, self.form, self.note = Draft(), Form(GateSettings), Note(_START)
        self.tree = GateTree(self.draft)
        self.editor = GateEditor(dock.viewer, self.draft, self._suggest)
        self.spotlight = Spotlight(dock.viewer)
        self.remove = self._button(
            "Remove", self._remove, "Remove the gate and those below."
        )
        self.up = self._button(
            "Up", self._move_up, "Where siblings overlap, the first wins."
        )
        self.undo = self._button("Undo", self.draft.undo, "Take back the last change.")
        self.add_button = self._menu(
            "Add", "Add a gate below the selected one.", self._kinds()
        )
        self.file_button = self._menu("Tree", "Load or save the tree.", self._files())
        self.widget = column(
            self.form.widget(),
            row(self.file_button, self.add_button, self.remove, self.up, self.undo),
            self.note,
            holding(self.tree),
        )
        for each in (
            self.remove,
            self.up,
            self.undo,
            self.add_button,
            self.file_button,
        ):
            each.native.setMinimumWidth(48)
        self._columns: list[str] = []
        self._in_front = False
        self.tree.itemClicked.connect(lambda *_: self.editor.present())
        self.draft.changed.connect(self._on_draft)
        self.draft.moved.connect(partial(self._light, moving=True))
        self._on_draft()

    def settings(self) -> Request:
        return Request(self.draft.gates.as_json(), self.name)

    def refresh(self) -> None:
        self._in_front = True
        cells = self._layer_cells()
        if cells is not None:
            self._columns = numeric_columns(cells)
            self.editor.markers = [
                *dict.fromkeys([*usual_markers(cells), *self._columns])
            ]
        self._look_at(cells)

    def follow_slider(self) -> None:
        preview, viewer = self.draft.preview, self.dock.viewer
        if (
            not self._in_front
            or preview is None
            or preview.cells.layer not in viewer.layers
        ):
            return
        if images_in_view(viewer, preview.cells) != preview.images:
            self._look_at(preview.cells)

    def yield_colors(self, layer: Any) -> None:
        """Stop lighting up a gate once something else has colored its layer."""
        overlay = overlay_of(layer)
        if overlay and overlay.column and layer is self.spotlight.layer:
            self.draft.select(None)

    def load(self, result: Gating) -> None:
        self.form.load(result.settings)
        self.draft.edit(result.gates)

    def leave(self) -> None:
        self._in_front = False
        self.spotlight.clear()

    def add(self, kind: type) -> None:
        """Add a gate below the selected one. A first region goes above all gates."""
        draft, preview = self.draft, self.draft.needs_cells()
        rule = self._first_rule(kind, preview)
        self.dock.job.status.say("")
        stem = str(rule) if kind is Signs else kind.__name__
        names = (f"{stem} {n}" if n > 1 else stem for n in count(1))
        name = next(name for name in names if name not in draft.gates.names)
        if kind is Region and not draft.gates.regions:
            draft.edit(draft.gates.within(Gate(name, rule)), name)
        else:
            draft.edit(draft.gates.with_gate(Gate(name, rule, draft.selected)), name)
        self.editor.present()

    def take(self, gates: Gates) -> None:
        """Show a loaded tree, with the thresholds that it lacks from all cells in scope."""
        self.draft.needs_cells()
        if (fitted := loading.matched(self.dock.native, gates, self._columns)) is None:
            return

        def show(gates: Gates) -> None:
            self.draft.edit(gates, next(iter(gates.names), None))
            self.editor.present()
            check = (
                f" Check the suggested thresholds of {listing(unset, 12)}."
                if unset
                else ""
            )
            self.dock.job.done(f"Loaded {counted(len(gates), 'gate')}.{check}")

        if unset := [m for m in fitted.thresholded if m not in fitted.thresholds]:
            self._on_sample(fitted, partial(with_suggestions, fitted), show)
        else:
            show(fitted)

    def save_tree(self) -> Path | None:
        kinds = {".json": "Gate tree"}
        return self.dock.save_as("the tree", "gates", kinds, self.draft.gates.save)

    def _kinds(self) -> dict[str, Callable[[], object]]:
        kinds = {
            "Threshold": Signs,
            "Rectangle": Rectangle,
            "Polygon": Polygon,
            "Region in the tissue": Region,
            "The rest of the parent": Rest,
        }
        return {text: partial(self.add, kind) for text, kind in kinds.items()}

    def _files(self) -> dict[str, Callable[[], object]]:
        return {
            "Immune panel": lambda: self.take(immune_panel()),
            "Open…": self._open,
            "Import scimap tables…": self._import,
            "Match markers…": lambda: self.take(self.draft.gates),
            "Save as…": self.save_tree,
            "Clear": lambda: self.draft.edit(Gates()),
        }

    def _menu(
        self, text: str, tooltip: str, actions: dict[str, Callable[[], object]]
    ) -> Any:
        widget, menu = menu_button(text, tooltip)
        for entry, action in actions.items():
            self.dock.add_action(menu, entry, action)
        return widget

    def _button(self, text: str, action: Callable[[], object], tooltip: str) -> Any:
        return button(text, self.dock.job.guarded(action), tooltip)

    def _layer_cells(self) -> LayerCells | None:
        source = self.scope.source
        if isinstance(source, LayerCells) or source is None:
            return source
        return None if self.scope.layer is None else self.scope.layers.cells()

    def _look_at(self, cells: LayerCells | None) -> None:
        shown = cells is not None and len(cells.table) > 0
        self.draft.look_at(
            Preview(cells, images_in_view(self.dock.viewer, cells))
            if cells and shown
            else None
        )

    def _first_rule(self, kind: type, preview: Preview) -> Any:
        if kind is Region:
            check_calibrated(preview)
        if kind in (Region, Rest):
            return Region({}) if kind is Region else Rest()
        used = self.draft.gates.markers
        markers = sorted(self.editor.markers, key=used.__contains__)
        if len(markers) < (1 if kind is Signs else 2):
            raise InputError(
                "These cells have too few columns of numbers for such a gate."
            )
        return (
            Signs((markers[0],))
            if kind is Signs
            else first_shape(kind, preview, markers[:2])
        )

    def _on_draft(self) -> None:
        draft = self.draft
        self.note.say(
            draft.problem or ("" if len(draft.gates) else _START), bool(draft.problem)
        )
        self.remove.enabled = draft.selected is not None
        self.up.enabled = self._elder() is not None
        self.undo.enabled = bool(draft.history)
        self._light(moving=False)

    def _light(self, moving: bool) -> None:
        preview, name = self.draft.live, self.draft.selected
        if preview is None or name is None or not self._in_front:
            self.spotlight.clear()
        else:
            color = self.editor.plot.color = gate_colors(self.draft.gates).get(
                name, LIT
            )
            self.spotlight.show(
                preview.cells.layer, preview.rows, preview.members(name), color, moving
            )

    def _elder(self) -> Gate | None:
        """The sibling just before the selected gate."""
        gate, gates = self.draft.gate, self.draft.gates
        if gate is None or isinstance(gate.rule, Rest):
            return None
        before = gates.gates[: gates.names.index(gate.name)]
        return next((g for g in reversed(before) if g.parent == gate.parent), None)

    def _move_up(self) -> None:
        if (elder := self._elder()) and (gate := self.draft.gate):
            swapped = {elder.name: gate, gate.name: elder}
            gates = [swapped.get(each.name, each) for each in self.draft.gates]
            self.draft.edit(replace(self.draft.gates, gates=gates))

    def _remove(self) -> None:
        if gate := self.draft.gate:
            self.draft.edit(self.draft.gates.without(gate.name), gate.parent)

    def _open(self) -> None:
        if path := dialogs.file_to_open(self.dock.native, "Open a gate tree", "*.json"):
            self.take(load_gates(path))

    def _import(self) -> None:
        if gates := loading.from_scimap(self.dock.native):
            self.take(gates)

    def _suggest(self) -> None:
        """A shared threshold comes from all images in scope; an image's own from that."""
        signs, gates = self.editor.signs, self.draft.gates
        marker, parent = signs.marker.value, signs.gate.parent

        def pooled(samples: Any) -> float:
            return suggestion([each.sorter(gates) for each in samples], marker, parent)

        def apply(value: float) -> None:
            self.draft.edit(self.draft.gates.with_thresholds({marker: value}))

        if signs.image or not self.scope.several:
            value = self.draft.needs_cells().suggestion(marker, parent)
            self.draft.edit(signs.with_threshold(value))
        else:
            self._on_sample(gates, pooled, apply)

    def _on_sample(
        self, gates: Gates, use: Callable[[Any], Any], then: Callable[[Any], object]
    ) -> None:
        """Off the GUI thread, `use` a sample of the cells in scope."""
        source, images = self.scope.take(), self.scope.images

        def work(runner: Runner) -> Any:
            return use(sample_images(gates, source.open(gates.markers, images), runner))

        self.dock.job.start(work, then, self.scope.workers.value)
