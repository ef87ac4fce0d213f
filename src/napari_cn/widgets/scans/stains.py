"""The page on which stains are separated and shown."""

from typing import Any

import numpy as np

from napari_cn.analysis.scans.align import Aligner
from napari_cn.analysis.scans.rounds import NUCLEI, RoiReader, as_stored
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner
from napari_cn.viewer.layers import LayerData
from napari_cn.viewer.scans import MARKER, ROLE, channel_layers, placed, simulated_ihc
from napari_cn.viewer.session import IMAGE_KEY
from napari_cn.widgets.parts.controls import Chooser, column, decimal_box, row, tip
from napari_cn.widgets.scans.bench import Bench


class StainPage:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._separated: object = None
        """The settings and decisions behind the stains on show."""
        self.marker = Chooser("Marker", "The marker to show as brightfield.")
        self.gain = decimal_box(
            0.1,
            20,
            step=0.25,
            label="Gain",
            tooltip=tip("How dark markers are in simulated IHC."),
        )
        self.gain.value = 1
        form = bench.form
        self.widget = column(
            column(
                form["stain"], form["stretch"], form["find_lost_tissue"], labels=True
            ),
            bench.button(
                "Show as fluorescence",
                self.separate,
                "Separate the stains of this ROI, each into a layer.",
            ),
            column(self.marker, self.gain, labels=True),
            row(
                bench.button(
                    "Simulated IHC",
                    self.simulate,
                    "Show the marker on a hematoxylin counterstain. "
                    "This works on the open image of a project too.",
                ),
                bench.button(
                    "Registered scan",
                    self.original,
                    "Show the marker's round in its own colors.",
                ),
            ),
        )
        self.list_markers()

    def separate(self, then: Any = lambda: None) -> None:
        bench = self._bench
        slide, roi, settings, found = bench.in_hand
        markers, missing = [each.marker for each in slide.rounds], []

        def work(runner: Runner) -> list[LayerData]:
            reader = RoiReader(slide, roi, settings, runner.check)
            channels, size = (
                {NUCLEI: as_stored(reader.hematoxylin())},
                reader.aligner.pixel_size,
            )
            nuclei = channels[NUCLEI] > np.mean(channels[NUCLEI])
            for done, reading in enumerate(reader.readings(markers, nuclei, found), 1):
                runner.progress("Separating", done, len(markers))
                if reading.signal is None:
                    missing.append(reading.marker)
                else:
                    channels[reading.marker] = as_stored(reading.signal)
            return channel_layers(
                channels, placed("channels", size, reader.aligner.box)
            )

        def show(layers: list[LayerData]) -> None:
            bench.clear("view", "channels")
            bench.show(layers)
            self._separated = settings, roi.decisions()
            if missing:
                bench.job.status.say(
                    f"Not aligned, so not shown: {listing(missing)}.", True
                )
            then()

        bench.job.start(work, show)

    def simulate(self) -> None:
        bench, channels = self._bench, self._channels()
        stale = bench.has_slide and self._separated != (
            bench.settings,
            bench.roi.decisions(),
        )
        if stale or NUCLEI not in channels:
            self.separate(then=self.simulate)
            return
        nuclear, marker = channels.pop(NUCLEI), self.marker.value
        if marker is not None and marker not in channels:
            raise InputError(
                f"{marker} is not aligned in this ROI. See the Align page."
            )
        markers = (
            [channels[marker]]
            if marker
            else [x for x in channels.values() if x.visible]
        )
        data, options, kind = simulated_ihc(nuclear, markers, self.gain.value)
        of_image = {
            key: nuclear.metadata[key] for key in {IMAGE_KEY} & nuclear.metadata.keys()
        }
        bench.clear("view")
        bench.show([(data, options | {"metadata": {ROLE: "view", **of_image}}, kind)])

    def original(self) -> None:
        bench, marker = self._bench, self.marker.value
        slide, roi, settings, found = bench.in_hand
        each = next((each for each in slide.rounds if each.marker == marker), None)
        if each is None:
            raise InputError("Choose one marker of this slide.")

        def work(runner: Runner) -> LayerData:
            aligner = Aligner(slide, roi, settings, runner.check)
            fit, cutout = aligner.align(each, found.get(marker))
            if cutout is None:
                raise InputError(f"{marker} is not aligned: {fit.note}.")
            options = placed(
                "view", aligner.pixel_size, aligner.box, name=f"{marker}, registered"
            )
            return cutout.rgb, options | {"rgb": True}, "image"

        def show(layer: LayerData) -> None:
            bench.clear("view")
            bench.show([layer])

        bench.job.start(work, show)

    def list_markers(self) -> None:
        names = self._bench.scans.markers or [
            n for n in self._channels() if n != NUCLEI
        ]
        self.marker.offer(
            [*names, ("Visible ones, merged", None)], *filter(None, [self.marker.value])
        )

    def _channels(self) -> dict[str, Any]:
        """The separated stains on show: this ROI's, or else those of a project's image."""
        stored = [x for x in self._bench.viewer.layers if IMAGE_KEY in x.metadata]
        layers = self._bench.layers("channels") if self._bench.has_slide else stored
        gray = [x for x in layers if getattr(x, "rgb", True) is False]
        return {x.metadata.get(MARKER, x.name): x for x in gray}
