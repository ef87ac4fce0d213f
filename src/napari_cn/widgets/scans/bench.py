"""What the dock's pages share: the scans, their ROIs and the layers on show."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from psygnal import Signal

from napari_cn.analysis.scans.settings import ScanSettings
from napari_cn.data.scans.rois import Roi
from napari_cn.data.scans.series import Scans, Slide
from napari_cn.errors import InputError
from napari_cn.imaging.registration import Registration
from napari_cn.viewer.layers import LayerData
from napari_cn.viewer.scans import ROLE
from napari_cn.widgets.parts.controls import button
from napari_cn.widgets.parts.form import Form
from napari_cn.widgets.parts.job import Job

NO_SCANS = (
    "Open a folder with a scan for each round, named like S1_CD8.czi and "
    "S1_Hematoxylin.czi, or a manifest that lists them."
)


class Bench:
    slide_changed = Signal()
    rois_changed = Signal()
    """ROIs were added, removed or edited, or another one is in hand."""

    def __init__(self, viewer: Any, job: Job) -> None:
        self.viewer, self.job = viewer, job
        self.form = Form(ScanSettings)
        self.scans = Scans({})
        self.rois: dict[str, list[Roi]] = {}
        """By slide. A slide that is taken whole has none, or one without an outline."""
        self.unsaved = False
        self.pixel_size = 1.0
        self.index = 0
        """Which of the slide's ROIs is in hand."""
        self._slide: Slide | None = None
        self._shown = ""
        self._found: dict[str, dict[str, Registration]] = {}

    @property
    def settings(self) -> ScanSettings:
        return ScanSettings(**self.form.values())

    @property
    def has_slide(self) -> bool:
        return self._slide is not None

    @property
    def slide(self) -> Slide:
        if self._slide is None:
            raise InputError(
                "Press Show slide first." if self.scans.slides else NO_SCANS
            )
        return self._slide

    @property
    def slide_rois(self) -> list[Roi]:
        name = self.slide.name
        return self.rois.get(name) or [Roi(name, name)]

    @property
    def roi(self) -> Roi:
        return self.slide_rois[self.index]

    @property
    def in_hand(self) -> tuple[Slide, Roi, ScanSettings, dict[str, Registration]]:
        """What work on another thread needs, as it is now."""
        return self.slide, self.roi, self.settings, self.found

    def all_rois(self) -> list[Roi]:
        """What a batch would measure. Once any ROI is drawn, slides without one are left out."""
        drawn = any(r.outline is not None for rois in self.rois.values() for r in rois)
        return [
            roi
            for name in self.scans.slides
            for roi in self.rois.get(name) or ([] if drawn else [Roi(name, name)])
        ]

    def load(self, scans: Scans, rois: Iterable[Roi]) -> None:
        self.scans, self.rois, self._found = scans, {}, {}
        for roi in rois:
            self.rois.setdefault(roi.slide, []).append(roi)
        self.take_slide(None)

    def take_slide(
        self,
        slide: Slide | None,
        pixel_size: float = 1,
        layers: Iterable[LayerData] = (),
    ) -> None:
        self._slide, self.pixel_size, self.index = slide, pixel_size, 0
        self._shown = self._place if slide else ""
        self.clear()
        self.show(layers)
        self.slide_changed.emit()
        self.rois_changed.emit()

    def set_rois(self, rois: list[Roi], index: int) -> None:
        self.rois[self.slide.name], self.unsaved = rois, True
        self.take_roi(index)

    def take_roi(self, index: int) -> None:
        self.index = max(0, min(index, len(self.slide_rois) - 1))
        if self._place != self._shown:
            self._shown = self._place
            self.clear("view", "channels")
        self.rois_changed.emit()

    def decide(self, **changes: Any) -> None:
        """Change fields of the ROI in hand."""
        rois = list(self.slide_rois)
        rois[self.index] = replace(self.roi, **changes)
        self.set_rois(rois, self.index)

    @property
    def found(self) -> dict[str, Registration]:
        """The registrations of the ROI in hand so far, by marker."""
        return self._found.setdefault(
            f"{self._place} {self.form['tolerance'].value}", {}
        )

    @property
    def _place(self) -> str:
        return repr([self.roi.slide, self.roi.decisions()["outline"]])

    def layers(self, *roles: str) -> list[Any]:
        """Our layers of the given roles, or all of them."""
        ours = [layer for layer in self.viewer.layers if ROLE in layer.metadata]
        return [layer for layer in ours if not roles or layer.metadata[ROLE] in roles]

    def clear(self, *roles: str) -> None:
        for layer in self.layers(*roles):
            self.viewer.layers.remove(layer)

    def show(self, layers: Iterable[LayerData]) -> list[Any]:
        """Add layers; images go above the other images, and below outlines and cells."""
        added, stack = [], self.viewer.layers
        for data, options, kind in layers:
            images = [i for i, layer in enumerate(stack) if hasattr(layer, "rgb")]
            added.append(getattr(self.viewer, f"add_{kind}")(data, **options))
            if kind == "image":
                stack.move(len(stack) - 1, max(images, default=-1) + 1)
        return added

    def button(self, text: str, action: Any, tooltip: str) -> Any:
        """A button whose bad input is shown as a message."""

        return button(text, self.job.guarded(action), tooltip)
