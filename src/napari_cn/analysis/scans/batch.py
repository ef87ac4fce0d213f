"""All ROIs of a study into one project."""

import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from napari_cn.analysis.scans.align import roi_box
from napari_cn.analysis.scans.records import read_record, records
from napari_cn.analysis.scans.result import MeasuredScans
from napari_cn.analysis.scans.rounds import NUCLEI, own_labels
from napari_cn.analysis.scans.settings import ScanSettings
from napari_cn.analysis.scans.step import CELLS, Task, measure_roi
from napari_cn.data.files import PathLike, is_project
from napari_cn.data.image_table import described, image_table
from napari_cn.data.project import store
from napari_cn.data.project.intake import intake
from napari_cn.data.project.project import Project
from napari_cn.data.scans.rois import Roi, load_rois, overlaps
from napari_cn.data.scans.series import Scans, read_scans
from napari_cn.errors import InputError, counted, listing
from napari_cn.imaging.registration.guesses import guess_from_points
from napari_cn.runner import Runner, Workers

log = logging.getLogger(__name__)

_WAITING = ".scans"
_ADVICE = (
    "The other ROIs are in the project. Mend what failed, and run again to add it."
)


class Problems(InputError):
    """The scans have faults that `keep_going` would pass over."""


class Changed(InputError):
    """The project has some of the ROIs already, measured otherwise."""


def scans_to_cells(
    scans: Scans | PathLike,
    project: Project | PathLike,
    rois: Sequence[Roi] | PathLike | None = None,
    *,
    keep_going: bool = False,
    redo: bool = False,
    workers: Workers = None,
    **settings: Any,
) -> MeasuredScans:
    """Register, separate, segment and measure each ROI, as one image of a project.

    Running it again does only the ROIs that are not done. One that fails does not
    stop the others: they are stored, and `ImagesFailed` then names it.

    Parameters
    ----------
    scans
        From `read_scans`, or the folder or manifest to give it.
    project
        A project, or a new or empty folder for one.
    rois
        A list, or a file saved by the dock. By default each slide or crop is one ROI.
    keep_going
        Start despite `scans.problems()`. Absent and unreadable rounds are then
        missing values, and rounds of another pixel size are rescaled.
    redo
        Replace ROIs that were measured with other settings, outlines or scans.
    **settings
        See `ScanSettings`.
    """
    chosen, runner = ScanSettings(**settings), Runner.of(workers)
    scans = scans if isinstance(scans, Scans) else read_scans(scans)
    runner.progress("Checking the scans")
    rois = checked_rois(scans, rois)
    _report(find_problems(scans, rois), keep_going)
    project = _opened(project)
    waiting = project.path / _WAITING
    tasks = {
        r.name: Task(scans.slides[r.slide], r, scans.markers, chosen, waiting)
        for r in rois
    }
    with project.writing():
        todo = _unfinished(project, tasks, redo)
        try:
            runner.map(
                partial(measure_roi, runner.check), todo, "Measuring", _summary, _ADVICE
            )
        finally:
            _store(project, todo)
            _describe(project, tasks)
            shutil.rmtree(waiting, ignore_errors=True)
            result = MeasuredScans.gather(project, chosen)
            for note in result.notes if result else ():
                log.warning("%s", note)
    assert result is not None
    return result


def find_problems(scans: Scans, rois: Sequence[Roi]) -> list[str]:
    """What is wrong with the files of these ROIs, and with the ROIs themselves."""
    problems = scans.problems(roi.slide for roi in rois)
    for roi in rois:
        slide = scans.slides[roi.slide]
        try:
            scan, _ = slide.nuclear.open()
        except InputError:  # named above
            continue
        try:
            own_labels(slide, roi, roi_box(roi, scan))
        except InputError as error:
            problems.append(str(error))
    return problems


def checked_rois(scans: Scans, rois: Sequence[Roi] | PathLike | None) -> list[Roi]:
    """The ROIs of a list or file, if they fit the scans. None is each slide whole."""
    rois = load_rois(rois) if isinstance(rois, str | os.PathLike) else rois
    rois = [Roi(name, name) for name in scans.slides] if rois is None else list(rois)
    names = pd.Index([roi.name for roi in rois])
    if not rois:
        raise InputError(
            "There are no ROIs. Draw some, or give none to take whole slides."
        )
    if names.has_duplicates:
        raise InputError(
            f"Several ROIs are named {listing(names[names.duplicated()])}. Rename them."
        )
    if NUCLEI in scans.markers:
        raise InputError(
            f"{NUCLEI!r} is the name of the nuclear round's column. Rename that marker."
        )
    for roi in rois:
        if roi.slide not in scans.slides:
            raise InputError(
                f"The ROI {roi.name!r} is on the slide {roi.slide!r}, but the slides are "
                f"{listing(scans.slides)}."
            )
        if unknown := {*roi.points, *roi.accepted}.difference(scans.markers):
            raise InputError(
                f"The ROI {roi.name!r} names {listing(sorted(unknown))}, but the markers "
                f"are {listing(scans.markers, 20)}."
            )
        for pairs in roi.points.values():
            guess_from_points(pairs)
    for text in overlaps(rois):
        log.warning("%s", text)
    if unused := [n for n in scans.slides if n not in {roi.slide for roi in rois}]:
        log.warning("Left out, having no ROI: %s.", listing(unused))
    return rois


def _report(problems: Sequence[str], keep_going: bool) -> None:
    if problems and not keep_going:
        raise Problems(
            f"Nothing was started, because of {counted(len(problems), 'problem')}:\n"
            + "".join(f"- {text}\n" for text in problems)
            + "Mend them, or go on regardless with keep_going=True (--keep-going)."
        )
    for text in problems:
        log.warning("%s", text)


def _opened(project: Project | PathLike) -> Project:
    if isinstance(project, Project):
        return project
    exists = is_project(Path(project).expanduser())
    return Project(project) if exists else Project.create(project)


def _unfinished(
    project: Project, tasks: Mapping[str, Task], redo: bool
) -> dict[str, Task]:
    done = {name: record["fingerprint"] for name, record in records(project).items()}
    if foreign := [n for n in tasks if n in project.images.index and n not in done]:
        raise InputError(
            f"{project.name!r} already has the imported image {listing(foreign)}. "
            "Give the ROI another name, or choose a new project."
        )
    todo = {
        name: task for name, task in tasks.items() if done.get(name) != task.fingerprint
    }
    if (changed := [name for name in todo if name in done]) and not redo:
        raise Changed(
            f"{project.name!r} has {listing(changed)} already, from other settings, "
            "outlines or scans. Replace them with redo=True (--redo), which puts their "
            "gates and neighborhoods out of date, or choose a new project."
        )
    if len(todo) < len(tasks):
        log.info("%s done already.", counted(len(tasks) - len(todo), "ROI"))
    return todo


def _summary(record: Mapping[str, Any]) -> str:
    used = sum(row["measured"] > 0 for row in record["rounds"])
    return f"{record['cells']:,} cells, {used} of {counted(len(record['rounds']), 'round')}"


def _store(project: Project, tasks: Mapping[str, Task]) -> None:
    """Move the finished ROIs into the project, in the order in which they were given."""
    for name, task in tasks.items():
        if (waiting := task.finished()) is None:
            continue
        record, table = read_record(waiting) or {}, pd.read_parquet(task.folder / CELLS)
        section, before = task.slide.section, project.images
        # Two ROIs of one slide are not two patients.
        new = described(image_table({name: 0}), {"patient": section, "slide": section})
        row = (before.loc[[name]] if name in before.index else new).assign(
            **{key: record[key] for key in ("cells", "pixel_size", "area")}
        )
        with intake(project) as incoming:
            # A run that was killed just here has left a table.
            shutil.rmtree(waiting.table(store.CELLS), ignore_errors=True)
            table.index += incoming.first_row
            incoming.adopt(name, waiting)
            incoming.write_table(name, table.assign(image=name))
            incoming.finish(row)


def _describe(project: Project, tasks: Mapping[str, Task]) -> None:
    """Enter the patients and groups that were given, which needs no measuring."""
    there = {name: task for name, task in tasks.items() if name in project.images.index}
    values: dict[str, Any] = {}
    for column in ("patient", "group"):
        given = {
            n: getattr(t.roi, column) or getattr(t.slide, column)
            for n, t in there.items()
        }
        values[column] = {name: value for name, value in given.items() if value}
    if there:
        project.set_images(**values)
        _share_patients(project, [n for n in there if n not in values["patient"]])


def _share_patients(project: Project, unnamed: Sequence[str]) -> None:
    """An ROI without a patient takes that of the others on its slide, if they agree."""
    images, shared = project.images, {}
    named = images[images["patient"] != images["slide"]].dropna(subset="patient")
    for name in unnamed:
        patients = set(named["patient"][named["slide"] == images["slide"][name]])
        if name not in named.index and len(patients) == 1:
            shared[name] = patients.pop()
    if shared:
        log.info("Given the patient of their slide's other ROIs: %s.", listing(shared))
        project.set_images(patient=shared)
