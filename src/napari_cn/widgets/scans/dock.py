"""The Scans to cells dock: try each step on one ROI, then run them all."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import WeakSet

from qtpy.QtWidgets import QTabWidget

from napari_cn.analysis.scans.batch import (
    Changed,
    Problems,
    find_problems,
    scans_to_cells,
)
from napari_cn.analysis.scans.result import MeasuredScans
from napari_cn.data.files import is_project
from napari_cn.data.project.project import Project
from napari_cn.data.samples.rounds import sample_scans
from napari_cn.data.scans.names import NoNuclearRound
from napari_cn.data.scans.rois import Roi, load_rois, save_rois
from napari_cn.data.scans.series import Scans, read_scans
from napari_cn.errors import Cancelled, ImagesFailed, InputError, counted
from napari_cn.runner import Runner
from napari_cn.viewer.layers import LayerData
from napari_cn.viewer.scans import SAMPLE, placed, scan_layer
from napari_cn.viewer.session import IMAGE_KEY, image_layers
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.controls import (
    Chooser,
    Note,
    column,
    decimal_box,
    holding,
    row,
    tip,
)
from napari_cn.widgets.parts.dock import Dock
from napari_cn.widgets.parts.figure import load_matplotlib
from napari_cn.widgets.parts.panel import ResultPanel
from napari_cn.widgets.parts.unsaved import may_drop
from napari_cn.widgets.scans.align import AlignPage
from napari_cn.widgets.scans.bench import NO_SCANS, Bench
from napari_cn.widgets.scans.cells import MeasurePage, NucleiPage
from napari_cn.widgets.scans.rois import RoiPage, may_forget
from napari_cn.widgets.scans.stains import StainPage

ROIS = "rois.json"
"""The copy of the ROIs in a project's folder."""
_WHICH_ROUND = "What is the nuclear round called? For S1_Mayer.tif, type Mayer."
_SAMPLE_PATIENTS = 12  # with four in a group, no difference survives the correction


class ScansDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        bench = self.bench = Bench(self.viewer, self.job)
        self.session.before_closing.append(lambda: may_forget(bench, None))
        self.summary = Note(NO_SCANS)
        self.pixel_size = decimal_box(
            0,
            100,
            decimals=6,
            step=0.01,
            label="Pixel size",
            tooltip=tip("µm per pixel, in place of what the files say."),
        )
        self.pixel_size.native.setSuffix(" µm")
        self.pixel_size.native.setSpecialValueText("as in the files")
        self.slides = Chooser(tooltip="The slide on show.")
        self.rois = Chooser(tooltip="The ROI that the steps below are tried on.")
        self.drawing, self.aligning = RoiPage(bench), AlignPage(bench)
        self.staining, self.nuclei = StainPage(bench), NucleiPage(bench)
        self.measuring = MeasurePage(bench, self.pixel_size)
        self.panel: Any = None
        self._path: Path | None = None
        self._nuclear: str | None = None
        self._project: Path | None = None
        self._sample: tempfile.TemporaryDirectory | None = None
        self._hidden: WeakSet[Any] = WeakSet()
        self._lay_out()
        self.pixel_size.changed.connect(self._reread)
        self.slides.changed.connect(self.show_slide)
        self.rois.changed.connect(bench.take_roi)
        bench.rois_changed.connect(self._list_rois)
        self.job.busy_changed.connect(self._on_busy)
        events = self.viewer.layers.events
        self.follow(self._list_layers, events.inserted, events.removed)
        self.follow(self._on_project, self.session.project_changed)
        self._list_layers()

    def open(
        self, path: Path, rois: Sequence[Roi] = (), nuclear: str | None = None
    ) -> None:
        """Open a folder or manifest, name its problems and show its first slide."""
        size = self.pixel_size.value or None

        def work(runner: Runner) -> tuple[Scans, list[str]]:
            runner.progress("Checking the scans")
            scans = read_scans(path, pixel_size=size, nuclear=nuclear)
            return scans, scans.problems()

        def ask(error: NoNuclearRound) -> None:
            answer = dialogs.text(self.native, f"{error}\n\n{_WHICH_ROUND}")
            if not (name := (answer or "").strip()):
                raise error
            self.open(path, rois, name)

        def show(found: tuple[Scans, list[str]]) -> None:
            scans, problems = found
            self._path, self._nuclear = path, nuclear
            self.bench.load(scans, rois)
            for text in problems:
                self.job.write(text, warning=True)
            text = f"{counted(len(scans.slides), 'slide')}, {counted(len(scans.markers), 'marker')}"
            more = f"; {counted(len(problems), 'problem')}, listed below" * bool(
                problems
            )
            self.summary.say(text + more, warning=bool(problems))
            self.slides.offer(scans.slides, self.slides.value)
            self.show_slide()

        self.job.start(work, show, asking={NoNuclearRound: ask})

    def open_sample(self) -> None:
        if may_forget(self.bench, self.native):
            self._sample = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            folder, self._project = Path(self._sample.name), None
            self.job.start(
                lambda _: sample_scans(folder, _SAMPLE_PATIENTS),
                lambda made: self.open(folder, made.rois),
            )

    def show_slide(self) -> None:
        slide = self.bench.scans.slides[self.slides.value]
        self.bench.take_slide(None)

        def work(runner: Runner) -> tuple[float, list[LayerData]]:
            runner.progress(f"Reading {slide.name}")
            scan, size = slide.nuclear.open()
            return size, [
                scan_layer(scan, placed("slide", size, name=slide.name), runner.check)
            ]

        def show(loaded: tuple[float, list[LayerData]]) -> None:
            for layer in self.viewer.layers:  # a project's image has another origin
                if layer.visible and IMAGE_KEY in layer.metadata:
                    layer.visible = False
                    self._hidden.add(layer)
                elif SAMPLE in layer.metadata:
                    layer.visible = False
            self.bench.take_slide(slide, *loaded)
            self.viewer.reset_view()

        self.job.start(work, show)

    def run(self, folder: Path, **consent: bool) -> None:
        """Measure every ROI into a project, asking before faults are passed over."""
        bench, self._project = self.bench, folder
        scans, rois, chosen = bench.scans, bench.all_rois(), bench.form.values()

        def work(runner: Runner) -> Any:
            failure = None
            try:
                scans_to_cells(scans, folder, rois, workers=runner, **consent, **chosen)
            except (Problems, Changed) as error:
                return error, find_problems(scans, rois)
            except ImagesFailed as error:
                failure = error
            except Cancelled:
                _keep_rois(rois, folder)
                raise
            _keep_rois(rois, folder)
            if failure and MeasuredScans.analysis not in Project(folder).runs:
                raise failure
            result = MeasuredScans.of(Project(folder))
            load_matplotlib()
            return result, failure, image_layers(result.project, result.run.images[0])

        def show(outcome: Any) -> None:
            if isinstance(outcome[0], InputError):
                self._ask(folder, consent, *outcome)
            else:
                self._show_project(*outcome)

        self.job.start(work, show)

    def on_close(self) -> None:
        super().on_close()
        if self.panel is not None:
            self.panel.dismiss()

    def _lay_out(self) -> None:
        make = self.bench.button
        sources = row(
            make(
                "Folder…",
                lambda: self._choose(dialogs.folder),
                "Open a folder of scans, or of crops.",
            ),
            make(
                "Manifest…",
                lambda: self._choose(dialogs.file_to_open),
                "Open a sheet with the columns slide, marker and file.",
            ),
            make("Sample", self.open_sample, "Try it on a small rendered study."),
        )
        self.tabs = QTabWidget()
        pages: dict[str, Any] = {
            "ROIs": self.drawing,
            "Align": self.aligning,
            "Stains": self.staining,
            "Nuclei": self.nuclei,
            "Measure": self.measuring,
        }
        for title, page in pages.items():
            page.widget.margins = (4, 6, 4, 4)
            if not hasattr(page, "table"):
                page.widget.native.layout().addStretch()
            self.tabs.addTab(page.widget.native, title)
        self.back = make("Show slide", self.show_slide, "Go back to the scans.")
        self.back.native.hide()
        for chooser in (self.slides, self.rois):
            chooser.native.setMinimumContentsLength(4)
        where = row(self.slides, self.rois, self.back, label="Slide, ROI")
        self.body.extend(
            [sources, self.summary, column(self.pixel_size, where, labels=True)]
        )
        self.body.append(holding(self.tabs))
        self.body.native.layout().setStretch(3, 1)
        self.run_button = make(
            "Run all ROIs…",
            self._choose_project,
            "Measure every ROI into a new project, or resume one.",
        )
        onward = self.next_step("Project", "Go on to look through the images.")
        self.footer.append(row(self.run_button, onward))

    def _choose(self, dialog: Any) -> None:
        path = dialog(self.native, "Open scans")
        if path and may_forget(self.bench, self.native):
            self._project = None
            self.open(path)

    def _reread(self) -> None:
        if self._path:
            drawn = [roi for rois in self.bench.rois.values() for roi in rois]
            self.open(self._path, drawn, self._nuclear)

    def _choose_project(self) -> None:
        if not self.bench.scans.slides:
            raise InputError(NO_SCANS)
        if not may_drop(self.session, self.native):
            return
        question = (
            f"Measure {counted(len(self.bench.all_rois()), 'ROI')} into which project?"
        )
        last = [f"Continue {self._project.name}"] if self._project else []
        answer = dialogs.ask(self.native, question, *last, "New…", "Existing…")
        if answer == "New…":
            folder = dialogs.new_folder(self.native, "Create a project", "study")
        elif answer == "Existing…":
            folder = dialogs.folder(self.native, "Choose a project")
        else:
            folder = self._project if answer else None
        if folder:
            self.run(folder)

    def _ask(
        self,
        folder: Path,
        consent: dict[str, bool],
        error: InputError,
        problems: list[str],
    ) -> None:
        if isinstance(error, Problems):
            listed = "\n".join([*problems[:12], *["…"] * (len(problems) > 12)])
            question = (
                f"{listed}\n\nGo on regardless? Unusable rounds will be missing values."
            )
            answer, key = "Go on", "keep_going"
        else:
            question = (
                "The project has some of these ROIs already, from other settings, outlines "
                "or scans. Replace them? Their gates and neighborhoods must then be run again."
            )
            answer, key = "Replace", "redo"
        if dialogs.ask(self.native, question, answer):
            self.run(folder, **consent, **{key: True})

    def _show_project(
        self,
        result: MeasuredScans,
        failure: ImagesFailed | None,
        layers: list[LayerData],
    ) -> None:
        self.bench.unsaved = False
        self.bench.take_slide(None)
        while self._hidden:  # or the next image would take over their invisibility
            self._hidden.pop().visible = True
        self.session.show(result.project, layers)
        self.session.project_changed.emit()
        self.panel = self.panel or ResultPanel(self.viewer, "Rounds")
        self.panel.set_result(result)
        self.panel.present()
        if failure:
            self.job.write(str(failure), warning=True)
        cells = result.project.images["cells"][result.run.images]
        self.job.done(f"{cells.sum():,} cells in {counted(len(cells), 'ROI')}.")

    def _on_project(self) -> None:
        project, shown = self.session.project, self.panel and self.panel.result
        if project and shown and shown.project.path != project.path:
            self.panel.dismiss()

    def _list_rois(self) -> None:
        rois = self.bench.slide_rois if self.bench.has_slide else []
        self.rois.offer([(roi.name, i) for i, roi in enumerate(rois)], self.bench.index)
        away = bool(self.bench.scans.slides) and not rois
        self.back.native.setHidden(not away)
        self.rois.native.setHidden(away)
        self.staining.list_markers()

    def _list_layers(self) -> None:
        for page in (self.nuclei, self.measuring):
            page.labels.list_layers(self.viewer)
        self.staining.list_markers()

    def _on_busy(self, busy: bool) -> None:
        self.body.enabled = self.run_button.enabled = not busy


def _keep_rois(rois: Sequence[Roi], folder: Path) -> None:
    """Save ROIs in a project, beside those of the images that earlier runs put there."""
    if is_project(folder):
        path = folder / ROIS
        others = {*Project(folder).images.index} - {roi.name for roi in rois}
        before = load_rois(path) if others and path.is_file() else []
        save_rois([*(roi for roi in before if roi.name in others), *rois], path)
