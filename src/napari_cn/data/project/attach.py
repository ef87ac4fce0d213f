"""Giving a project's images their pixels and masks."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from napari_cn.data.calibration import Calibration, NoPixelSize, as_unit
from napari_cn.data.files import PathLike
from napari_cn.data.pictures import Plane, labels_inside, open_picture
from napari_cn.data.pictures.pairing import Files, Pair, pair_files
from napari_cn.data.pictures.picture import Picture, channel_names
from napari_cn.data.project import pixels
from napari_cn.data.project.checking import check_images
from napari_cn.data.project.masks import pixel_positions, values_under
from napari_cn.data.project.project import Project
from napari_cn.data.project.store import Store
from napari_cn.errors import InputError, counted
from napari_cn.runner import Runner, Workers
from napari_cn.settings import check_positive, check_whole

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Options:
    channels: Sequence[str] | None
    mask_page: int | None
    pixel_size: float | None
    unit: str | None


@dataclass(frozen=True)
class _Job:
    """One image's files, once they are known to suit it."""

    store: Store
    files: Pair
    calibration: Calibration
    page: int = 0


def attach_images(
    project: Project | PathLike,
    images: Files = None,
    masks: Files = None,
    *,
    channels: Sequence[str] | None = None,
    mask_page: int | None = None,
    pixel_size: float | None = None,
    unit: str | None = None,
    workers: Workers = None,
) -> pd.DataFrame:
    """Copy TIFF, OME-TIFF or OME-Zarr files into the project's images of the same names.

    Returns a row for each image that got one: its files, size, pixel size, and the
    columns of `check_images`.

    Parameters
    ----------
    images, masks
        Files, folders, or a mapping from image name to file. Among `images`, a file
        with "mask", "seg" or "labels" in its name is taken as a mask.
    channels
        Names in place of those in the files.
    mask_page
        Which page of a mask file holds the cells, from 1. By default the one that
        tells most of them apart.
    pixel_size
        µm per pixel. By default the project's, or else the file's.
    unit
        "um" or "px", to correct the unit of these images' cells.
    """
    project = project if isinstance(project, Project) else Project(project)
    options = _Options(
        None if channels is None else channel_names(channels, len(channels)),
        None if mask_page is None else check_whole("mask_page", mask_page, least=1),
        None if pixel_size is None else check_positive("pixel_size", pixel_size),
        None if unit is None else as_unit(unit),
    )
    runner = Runner.of(workers)
    with project.writing():
        pairs = pair_files(list(project.images.index), images, masks)
        jobs = _jobs(project, pairs, options, runner)
        step = partial(_attach, options, runner.check)
        runner.map(step, jobs, "Attaching", advice="The other images were attached.")
        recalibrate(project, {name: job.calibration for name, job in jobs.items()})
        report = check_images(project, list(jobs), runner)
    for i, kind in enumerate(("image", "mask")):
        files = [getattr(job.files, kind) for job in jobs.values()]
        report.insert(i, f"{kind} file", [file and file.name for file in files])
    return report


def recalibrate(project: Project, new: Mapping[str, Calibration]) -> None:
    """Give images a unit and a pixel size, and say which results that outdates."""
    sound = [analysis for analysis in project.runs if not project.problem(analysis)]
    project.set_images(
        unit={name: each.unit for name, each in new.items()},
        pixel_size={name: each.pixel_size for name, each in new.items()},
    )
    for problem in filter(None, map(project.problem, sound)):
        log.warning("%s", problem)


def _jobs(
    project: Project, pairs: Mapping[str, Pair], options: _Options, runner: Runner
) -> dict[str, _Job]:
    """Every file is opened and checked before any is copied."""
    about = project.images.to_dict("index")
    jobs: dict[str, _Job] = {}
    for name, files in pairs.items():
        runner.progress("Checking", len(jobs), len(pairs))
        runner.check()
        if files.image and not files.mask:
            files = replace(files, mask=labels_inside(files.image))
        store, known = project.store(name), Calibration.of(about[name])
        image = (
            _image(files.image, options) if files.image else pixels.read_pixels(store)
        )
        mask = open_picture(files.mask) if files.mask else pixels.read_labels(store)
        found = [picture for picture in (image, mask) if picture]
        if len({picture.shape for picture in found}) > 1:
            sizes = ["{1:,} × {0:,}".format(*picture.shape) for picture in found]
            raise InputError(
                f"The pixels of {name!r} are {sizes[0]}, but its mask is {sizes[1]}. "
                "Attach an image and a mask of one size, together."
            )
        size = options.pixel_size or _pixel_size(name, known.pixel_size, found)
        calibration = replace(known, unit=options.unit or known.unit, pixel_size=size)
        job = jobs[name] = _Job(store, files, calibration)
        if files.mask and mask:
            jobs[name] = replace(
                job, page=_page(job, files.mask, mask, options.mask_page)
            )
    if lacking := [name for name, job in jobs.items() if not job.calibration.per_pixel]:
        raise NoPixelSize(lacking)
    return jobs


def _image(path: Path, options: _Options) -> Picture:
    picture = open_picture(path)
    if options.channels is None:
        return picture
    if len(options.channels) != len(picture.channels):
        raise InputError(
            f"{path.name!r} has {counted(len(picture.channels), 'channel')}, but "
            f"{counted(len(options.channels), 'name')} came with it. Give one for each."
        )
    return replace(picture, channels=options.channels)


def _page(job: _Job, path: Path, mask: Picture, chosen: int | None) -> int:
    """The page of a mask that holds the cells, from 0. inForm, for one, saves several."""
    name, pages = path.name, mask.levels[0]
    if mask.rgb:
        raise InputError(
            f"{name!r} is a color picture. A mask has a number for each cell: "
            "export the label image itself."
        )
    if (chosen or 1) > len(pages):
        raise InputError(f"{name!r} has only {counted(len(pages), 'page')}.")
    if chosen or len(pages) == 1:
        return (chosen or 1) - 1
    points = pixel_positions(job.store, job.calibration.per_pixel or 1)
    under = (values_under(Plane(page, path), points) for page in pages)
    best = int(np.argmax([len(np.unique(values)) for values in under]))
    log.warning("Page %d of %r fits the cells best, so it is the mask.", best + 1, name)
    return best


def _pixel_size(
    name: str, known: float | None, found: Sequence[Picture]
) -> float | None:
    stated = next(filter(None, (picture.pixel_size for picture in found)), None)
    if known and stated and not math.isclose(known, stated, rel_tol=0.01):
        log.warning(
            "%r keeps its pixel size of %g µm, though its file says %g.",
            name,
            known,
            stated,
        )
    return known or stated


def _attach(options: _Options, check: Callable[[], None], job: _Job) -> None:
    store, size = job.store, job.calibration.pixel_size
    if job.files.mask:
        plane = open_picture(job.files.mask).levels[0][job.page]
        pixels.write_labels(store, Plane(plane, job.files.mask), size, check)
    if job.files.image:
        image = _image(job.files.image, options)
        planes = (Plane(plane, job.files.image) for plane in image.levels[0])
        pixels.write_pixels(store, planes, image.channels, size, image.colors, check)
