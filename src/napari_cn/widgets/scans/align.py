"""The page on which rounds are aligned, looked at and, if need be, placed by hand."""

from typing import Any

import numpy as np

from napari_cn.analysis.scans.align import Aligner
from napari_cn.data.scans.series import Round
from napari_cn.errors import InputError, counted
from napari_cn.imaging.boxes import Box
from napari_cn.imaging.registration import Registration
from napari_cn.imaging.registration.guesses import guess_from_points
from napari_cn.runner import Runner
from napari_cn.viewer.layers import LayerData
from napari_cn.viewer.scans import overlay_layer, placed, scan_layer
from napari_cn.widgets.parts.controls import Note, column, holding, row
from napari_cn.widgets.scans.bench import Bench
from napari_cn.widgets.scans.table import Table

_BY_HAND = (
    "Click a landmark on the nuclear round (left), then the same one on {} (right). "
    "Repeat for two or more that lie far apart, then press Use points."
)


class AlignPage:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._placing: tuple[Round, Any, Any] | None = None
        self.table, self.note = Table(["Marker", "Status", "Residual"]), Note()
        self.accept_button = bench.button(
            "Accept fit",
            self.accept,
            "Measure this round although it matches only roughly.",
        )
        self.points_button = bench.button(
            "By hand…",
            self._by_hand,
            "The last resort: mark the same landmarks in both rounds.",
        )
        self.widget = column(
            row(
                bench.button(
                    "Align rounds",
                    self.align,
                    "Register every round of this ROI to its nuclear round.",
                ),
                bench.button(
                    "Overlay",
                    self.overlay,
                    "Show the nuclear round in magenta and the chosen one in green.",
                ),
            ),
            holding(self.table),
            self.note,
            row(self.accept_button, self.points_button),
            column(
                bench.form["tolerance"], bench.form["accept_approximate"], labels=True
            ),
        )
        self.table.currentCellChanged.connect(lambda *_: self._describe())
        self.table.cellDoubleClicked.connect(lambda *_: self.overlay())
        bench.slide_changed.connect(self._stop_placing)
        bench.rois_changed.connect(self._list)
        bench.form.changed.connect(self._list)

    @property
    def chosen(self) -> Round:
        if not (rounds := self._bench.slide.rounds):
            raise InputError("This slide has no round beside the nuclear one.")
        return rounds[max(0, self.table.currentRow())]

    def align(self) -> None:
        bench = self._bench
        slide, roi, settings, found = bench.in_hand

        def work(runner: Runner) -> None:
            aligner = Aligner(slide, roi, settings, runner.check)
            for done, each in enumerate(slide.rounds):
                runner.progress(f"Aligning {each.marker}", done, len(slide.rounds))
                found[each.marker] = found.get(each.marker) or aligner.register(each)

        def show(_: None) -> None:
            self._list()
            usable = sum(self._status(each.marker).ok for each in slide.rounds)
            bench.job.done(
                f"{usable} of {counted(len(slide.rounds), 'round')} can be measured."
            )

        bench.job.start(work, show)

    def overlay(self) -> None:
        bench, each = self._bench, self.chosen
        slide, roi, settings, found = bench.in_hand

        def work(runner: Runner) -> LayerData:
            aligner = Aligner(slide, roi, settings, runner.check)
            nuclear = aligner.nuclear()
            fit = found[each.marker] = found.get(each.marker) or aligner.register(each)
            if (cutout := aligner.align(each, fit.accept())[1]) is None:
                raise InputError(
                    f"{each.marker} cannot be laid on the nuclei: {fit.note}."
                )
            options = placed(
                "view", aligner.pixel_size, aligner.box, name=f"Nuclei + {each.marker}"
            )
            return overlay_layer(nuclear.rgb, cutout.rgb, options)

        def show(layer: LayerData) -> None:
            bench.clear("view")
            bench.show([layer])
            self._list()

        bench.job.start(work, show)

    def accept(self) -> None:
        """Accept the chosen round's approximate fit, or take that back."""
        self._bench.decide(
            accepted=sorted({*self._bench.roi.accepted} ^ {self.chosen.marker})
        )

    def place_points(self) -> None:
        """Show the chosen round to the right of the nuclear round, to click on both."""
        bench, each = self._bench, self.chosen
        nuclear, size = bench.slide.nuclear, bench.pixel_size

        def work(runner: Runner) -> tuple[LayerData, Box]:
            (scan, own), whole = each.open(), nuclear.open()[0].box
            options = placed(
                "points",
                own,
                name=each.marker,
                translate=(0, 1.05 * whole.right * size),
            )
            return scan_layer(scan, options, runner.check), whole

        def show(loaded: tuple[LayerData, Box]) -> None:
            bench.clear("view", "channels", "points")
            looks: dict[str, Any] = {
                "size": loaded[1].right / 60,
                "face_color": "#00b050",
                "symbol": "cross",
            }
            options = placed("points", size, name="Landmarks", ndim=2, **looks)
            image, points = bench.show([loaded[0], (None, options, "points")])
            points.mode = "add"
            self._placing = each, image, points
            bench.viewer.reset_view()
            self._describe()

        bench.job.start(work, show)

    def use_points(self) -> None:
        """Pair the landmarks on the two sides in the order in which they were placed."""
        assert self._placing is not None
        bench, (each, image, points) = self._bench, self._placing
        world = points.data * bench.pixel_size
        right = world[:, 1] >= image.translate[1]
        nuclear, other = (
            points.data[~right],
            (world[right] - image.translate) / image.scale,
        )
        if len(nuclear) != len(other):
            raise InputError(
                f"The nuclear round has {counted(len(nuclear), 'landmark')} and "
                f"{each.marker} has {len(other)}. Each needs its partner."
            )
        kept = {m: p for m, p in bench.roi.points.items() if m != each.marker}
        if len(pairs := np.hstack([nuclear[:, ::-1], other[:, ::-1]])):
            guess_from_points(pairs)
            kept[each.marker] = pairs
        bench.found.pop(each.marker, None)
        self._stop_placing()
        bench.decide(points=kept)
        bench.viewer.reset_view()
        self.overlay()

    def _by_hand(self) -> None:
        self.use_points() if self._placing else self.place_points()

    def _stop_placing(self) -> None:
        self._placing = None
        self._bench.clear("points")

    def _status(self, marker: str) -> Registration:
        bench = self._bench
        accepted = (
            bench.form["accept_approximate"].value or marker in bench.roi.accepted
        )
        return bench.found[marker].accept() if accepted else bench.found[marker]

    def _list(self) -> None:
        bench = self._bench
        rows: list[tuple[str, ...]] = []
        for each in bench.slide.rounds if bench.has_slide else ():
            if each.marker in bench.found:
                fit = self._status(each.marker)
                residual = "" if np.isnan(fit.residual) else f"{fit.residual:.2f} µm"
                rows.append((each.marker, fit.status, residual))
            else:
                rows.append((each.marker, "", ""))
        self.table.fill(rows, min(max(0, self.table.currentRow()), len(rows) - 1))
        self._describe()

    def _describe(self) -> None:
        marker = self.chosen.marker if self.table.rowCount() else None
        fit = self._status(marker) if marker and marker in self._bench.found else None
        accepted = bool(marker) and marker in self._bench.roi.accepted
        self.accept_button.enabled = accepted or bool(
            fit and fit.status == "approximate"
        )
        self.accept_button.text = "Reject fit" if accepted else "Accept fit"
        self.points_button.text = "Use points" if self._placing else "By hand…"
        if self._placing:
            self.note.say(_BY_HAND.format(self._placing[0].marker))
        elif fit and fit.note:
            self.note.say(f"{marker} would be missing: {fit.note}.", warning=True)
        else:
            self.note.say("")
