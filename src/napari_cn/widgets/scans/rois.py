"""The page on which ROIs are drawn and named."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from qtpy.QtCore import QTimer

from napari_cn.analysis.scans.batch import checked_rois
from napari_cn.data.scans.rois import Roi, enclosed, load_rois, overlaps, save_rois
from napari_cn.errors import InputError, counted, listing
from napari_cn.viewer.layers import ellipse_outline
from napari_cn.viewer.scans import placed
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.controls import Note, column, holding, row
from napari_cn.widgets.scans.bench import NO_SCANS, Bench
from napari_cn.widgets.scans.table import Table

_FIELDS = ("name", "group", "patient")
"""The fields of `Roi` that are features of the Shapes layer."""
_ROW = "row"
"""A further feature: the ROI that a shape was, before the last edit."""


class RoiPage:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._writing = bench, False
        self.table = Table([name.title() for name in _FIELDS], editable=True)
        self.note = Note()
        draw = row(
            bench.button(
                "Draw rectangle",
                lambda: self.draw("add_rectangle"),
                "Drag on the slide.",
            ),
            bench.button(
                "Draw polygon",
                lambda: self.draw("add_polygon"),
                "Click the corners; double-click the last.",
            ),
        )
        files = row(
            bench.button(
                "Save ROIs…",
                self.save,
                "Keep the ROIs of all slides, for later or for `napari-cn scans --rois`.",
            ),
            bench.button(
                "Load ROIs…",
                self.load,
                "Open saved ROIs. A project has its own in rois.json.",
            ),
        )
        self.widget = column(draw, holding(self.table), self.note, files)
        # napari reports a shape while it is still being drawn, so read it a turn later.
        self._timer = QTimer(self.table, singleShot=True)
        self._timer.timeout.connect(self.read_layer)
        self.table.itemChanged.connect(self._on_edit)
        self.table.currentCellChanged.connect(self._on_row)
        bench.slide_changed.connect(self._add_layer)
        bench.rois_changed.connect(self._list)

    @property
    def layer(self) -> Any:
        return next(iter(self._bench.layers("rois")), None)

    def draw(self, mode: str) -> None:
        if self._bench.slide and self.layer is None:
            self._add_layer()
        self._bench.viewer.layers.selection.active = self.layer
        self.layer.visible, self.layer.mode = True, mode

    def read_layer(self) -> None:
        """Take the slide's ROIs from the shapes, keeping what was decided about each."""
        bench, layer = self._bench, self.layer
        if layer is None or not bench.has_slide:
            return
        old = {
            i: roi for i, roi in enumerate(bench.slide_rois) if roi.outline is not None
        }
        rois, rows, index = (
            list[Roi | None](),
            layer.features.to_dict("records"),
            bench.index,
        )
        for data, kind, about in zip(layer.data, layer.shape_type, rows, strict=True):
            # A new shape copies the last one's features.
            before = old.pop(about[_ROW], None)
            index = index if before else len([*filter(None, rois)])
            rois.append(self._roi(_outline(data, kind), before, about, rois))
        self._write_features(rois)
        bench.set_rois([*filter(None, rois)], index)

    def _roi(
        self,
        outline: Any,
        before: Roi | None,
        about: dict[str, Any],
        others: list[Roi | None],
    ) -> Roi | None:
        slide = self._bench.slide
        if outline is None:
            return None
        if before is None:
            taken = {roi.name for roi in (*self._bench.all_rois(), *others) if roi}
            name = next(
                n for i in count(1) if (n := f"{slide.name} ROI {i}") not in taken
            )
            first = self._bench.slide_rois[0]  # keep what was typed for the whole slide
            like = first if first.outline is None else slide
            group, patient = like.group or slide.group, like.patient or slide.patient
            return Roi(name, slide.name, outline, group, patient)
        values = {field: about[field] for field in _FIELDS}
        values["name"] = str(values["name"]).strip() or before.name
        if outline.shape == before.outline.shape and np.allclose(
            outline, before.outline, atol=0.02
        ):
            return replace(before, **values)
        if before.labels is not None:
            self._bench.job.write(
                f"{before.name} was moved: give it its labels again.", True
            )
        return replace(before, **values, outline=outline, labels=None)

    def _add_layer(self) -> None:
        bench = self._bench
        if not bench.has_slide:
            return
        rois = [roi for roi in bench.slide_rois if roi.outline is not None]
        options = placed(
            "rois",
            bench.pixel_size,
            name="ROIs",
            ndim=2,
            shape_type="polygon",
            features=_features(rois),
            text={
                "string": "{name}",
                "color": "#004d20",
                "size": 10,
                "anchor": "upper_left",
            },
            edge_color="#00b050",
            edge_width=max(
                1, bench.viewer.layers.extent.world[1, -1] / bench.pixel_size / 200
            ),
            opacity=1,
            face_color="transparent",
        )
        (layer,) = bench.show(
            [([roi.outline[:, ::-1] for roi in rois], options, "shapes")]
        )
        layer.events.data.connect(self._on_data)
        layer.events.features.connect(self._on_features)

    def _on_data(self, event: Any) -> None:
        if event.action in ("added", "removed", "changed"):
            self._timer.start(0)

    def _on_features(self) -> None:
        if (
            not self._writing
            and self.layer is not None
            and not self.layer.mode.startswith("add")
        ):
            self._timer.start(0)

    def _write_features(self, rois: list[Any]) -> None:
        self._writing = True
        try:
            self.layer.features = _features(rois)
            self.layer.feature_defaults = dict.fromkeys(_FIELDS, "") | {_ROW: -1}
            self.layer.refresh_text()
        finally:
            self._writing = False

    def _on_row(self, index: int, *_: int) -> None:
        if index >= 0 and index != self._bench.index:
            QTimer.singleShot(0, lambda: self._bench.take_roi(index))

    def _on_edit(self, item: Any) -> None:
        bench, feature = self._bench, _FIELDS[item.column()]
        bench.index, text = item.row(), item.text()
        with bench.job.reporting():
            bench.decide(**{feature: text})
            if self.layer is not None and bench.roi.outline is not None:
                rows = self.layer.features[_ROW]
                self._write_features(
                    [bench.slide_rois[i] if i >= 0 else None for i in rows]
                )

    def _list(self) -> None:
        bench = self._bench
        rois = bench.slide_rois if bench.has_slide else []
        rows = [
            (
                r.name,
                r.group or bench.slide.group or "",
                r.patient or bench.slide.patient or "",
            )
            for r in rois
        ]
        self.table.fill(rows, bench.index)
        if warnings := overlaps(rois):
            self.note.say(warnings[0], warning=True)
        elif rois and rois[0].outline is None:
            used = any(roi.slide == bench.slide.name for roi in bench.all_rois())
            self.note.say(
                "With no ROI drawn, this slide is "
                + ("taken whole." if used else "left out.")
            )
        else:
            self.note.say("")

    def save(self) -> None:
        if not (rois := self._bench.all_rois()):
            raise InputError(NO_SCANS)
        if path := dialogs.file_to_save(
            self.table, "Save ROIs", "rois", {".json": "ROIs"}
        ):
            save_rois(rois, path)
            self._bench.unsaved = False
            self._bench.job.done(f"Wrote {counted(len(rois), 'ROI')} to {path}")

    def load(self) -> None:
        bench, slide = self._bench, self._bench.slide
        path = dialogs.file_to_open(self.table, "Load ROIs", "*.json")
        if path and may_forget(bench, self.table):
            saved = load_rois(path)  # a project's may be of several folders of scans
            here = [roi for roi in saved if roi.slide in bench.scans.slides]
            rois = checked_rois(bench.scans, here or saved)
            if others := [roi.name for roi in saved if roi not in here]:
                bench.job.write(f"Not on these slides: {listing(others)}.", True)
            size, scan = (
                bench.pixel_size,
                [x.as_layer_data_tuple() for x in bench.layers("slide")],
            )
            bench.load(bench.scans, rois)
            bench.take_slide(slide, size, scan)


def may_forget(bench: Bench, parent: Any) -> bool:
    """Ask before ROIs that were never saved are replaced."""
    question = "The ROIs that you have drawn or changed are not saved. Discard them?"
    if bench.unsaved and not dialogs.ask(parent, question, "Discard"):
        return False
    bench.unsaved = False
    return True


def _features(rois: list[Any]) -> pd.DataFrame:
    """A row for each shape. One that encloses nothing has no ROI."""
    numbers = count()
    rows = [
        [
            *(getattr(roi, f, "") or "" for f in _FIELDS),
            next(numbers) if roi else -1,
        ]
        for roi in rois
    ]
    return pd.DataFrame(rows, columns=[*_FIELDS, _ROW], dtype=object).astype(
        {_ROW: int}
    )


def _outline(data: NDArray, kind: str) -> NDArray[np.float64] | None:
    """The (x, y) corners of a shape, if it encloses anything."""
    corners = np.asarray(data, float)[:, ::-1]
    if kind == "ellipse":
        corners = ellipse_outline(corners)
    closed = kind not in ("line", "path") and len(corners) > 2
    return corners.round(2) if closed and enclosed(corners).area >= 4 else None
