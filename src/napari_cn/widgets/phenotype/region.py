"""The controls of a spatial gate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from magicgui.widgets import CheckBox

from napari_cn.core.gating.regions import Region, drawn_on
from napari_cn.core.gating.tree import Gate
from napari_cn.errors import InputError
from napari_cn.viewer.gating.preview import Preview
from napari_cn.viewer.gating.shapes import (
    add_shapes,
    frame_of,
    is_shapes,
    outlines_from,
)
from napari_cn.widgets.parts.controls import Chooser, column, decimal_box, row, tip
from napari_cn.widgets.phenotype.draft import Attempt, Draft
from napari_cn.widgets.phenotype.plot import GatePlot
from napari_cn.widgets.phenotype.rules import RuleControls


def check_calibrated(preview: Preview) -> None:
    images = preview.cells.images.loc[preview.images]
    if ((images["unit"] == "px") & images["pixel_size"].isna()).any():
        raise InputError(
            "A region's margin and area are in µm. Give the pixel size first."
        )


class RegionControls(RuleControls):
    """Takes outlines from a Shapes layer for the image in view, and follows its edits."""

    def __init__(self, draft: Draft, attempt: Attempt, viewer: Any) -> None:
        super().__init__(draft, attempt)
        self._viewer = viewer
        self.layers = {
            "outlines": Chooser(
                tooltip="The Shapes layer with the region, such as the epithelium."
            ),
            "exclude": Chooser(
                tooltip="A Shapes layer with places to cut out, such as folds."
            ),
        }
        self.draw = {
            part: self.button(
                "Draw", partial(self._draw, part), "Edit in a new Shapes layer."
            )
            for part in self.layers
        }
        self.margin = decimal_box(
            0,
            100_000,
            step=10,
            label="Margin",
            tooltip=tip("Cells this near count as inside."),
        )
        self.margin.native.setSuffix(" µm")
        self.tissue = CheckBox(
            text="Area of tissue only",
            tooltip=tip("Leave holes and bare glass out of the area."),
        )
        self.widget = column(
            row(self.layers["outlines"], self.draw["outlines"], label="Outlines"),
            row(self.layers["exclude"], self.draw["exclude"], label="Exclude"),
            self.margin,
            self.tissue,
            labels=True,
        )
        self._linked: dict[str, Any] = {}
        self._supplied: dict[str, set[str]] = {}
        """For each part, the images whose stored outlines its layer stands for."""
        self._linked_for: object = None
        for part, chooser in self.layers.items():
            self.on(chooser.changed, partial(self._link_chosen, part))
        self.on(self.margin.changed, lambda: self._change(margin=self.margin.value))
        self.on(
            self.tissue.native.clicked,
            lambda: self._change(tissue_only=self.tissue.value),
        )

    def load(
        self, gate: Gate, preview: Preview, markers: Sequence[str], plot: GatePlot
    ) -> None:
        if self._linked_for != (linked_for := (gate.name, preview.cells.layer)):
            self.unlink()
            self._linked_for = linked_for
        self.list_layers()
        with self.margin.changed.blocked():
            self.margin.value = min(gate.rule.margin, self.margin.max)
        self.tissue.value = gate.rule.tissue_only
        plot.clear()

    def list_layers(self) -> None:
        names = [layer.name for layer in self._viewer.layers if is_shapes(layer)]
        for part, chooser in self.layers.items():
            chooser.offer(
                [("(as stored)", ""), *names],
                getattr(self._linked.get(part), "name", ""),
            )

    def link(self, part: str, shapes: Any) -> None:
        """Take `part` of the region from a Shapes layer, now and when that is edited."""
        if (
            old := self._linked.pop(part, None)
        ) is not None and old not in self._linked.values():
            old.events.data.disconnect(self._on_shapes)
            old.mode = "pan_zoom"  # drawing in it would change nothing
        if shapes is not None:
            self._linked[part] = shapes
            self._supplied[part] = set(self.draft.needs_cells().images)
            shapes.events.data.connect(self._on_shapes)
            self._take()

    def unlink(self) -> None:
        for part in list(self._linked):
            self.link(part, None)

    def _link_chosen(self, part: str) -> None:
        name = self.layers[part].value
        self.link(part, self._viewer.layers[name] if name else None)

    def _on_shapes(self, event: Any) -> None:
        gate = self.draft.gate
        done = event.action in ("added", "removed", "changed")
        if done and gate is not None and isinstance(gate.rule, Region):
            self._attempt(self._take)

    def _take(self) -> None:
        preview, region = self.draft.needs_cells(), self.gate.rule
        changes = {}
        for part, shapes in self._linked.items():
            drawn, supplied = outlines_from(shapes, preview.cells), self._supplied[part]
            supplied.update(drawn)
            kept = {k: v for k, v in getattr(region, part).items() if k not in supplied}
            changes[part] = kept | drawn
        if (frame := frame_of(self._viewer, preview.cells)) is not None:
            changes["frames"] = {**region.frames, preview.image: [frame]}
        self._change(**changes)

    def _change(self, **changes: Any) -> None:
        self.draft.edit_gate(rule=replace(self.gate.rule, **changes))

    def _draw(self, part: str) -> None:
        preview, gate = self.draft.needs_cells(), self.gate
        stored = drawn_on(getattr(gate.rule, part), preview.images[0])
        name = gate.name if part == "outlines" else f"{gate.name} exclusions"
        step = preview.cells.layer.data[preview.rows[0], 0]
        self.link(part, add_shapes(self._viewer, preview.cells, name, stored, step))
