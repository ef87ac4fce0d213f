"""The regions of CNs, or of any labels, as annotations that QuPath imports."""

import json
import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import group_sizes
from napari_cn.core.colors import rgb
from napari_cn.data.calibration import NoPixelSize
from napari_cn.data.files import PathLike, replacing
from napari_cn.data.image import Image
from napari_cn.data.labels import called
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError, counted, listing
from napari_cn.runner import Runner, Workers
from napari_cn.settings import check_positive

log = logging.getLogger(__name__)

SUFFIX = ".geojson"


@dataclass(frozen=True)
class Region:
    """Where the cells of one label are in one image."""

    name: str
    color: str
    cells: int
    shape: Any
    """A shapely MultiPolygon."""


def export_regions(
    source: Any,
    path: PathLike,
    labels: str = "CN",
    *,
    images: Iterable[str] | None = None,
    pixel_size: float | None = None,
    workers: Workers = None,
) -> dict[str, Path]:
    """Write each image's regions as classified GeoJSON, in its pixel coordinates.

    `path` is a .geojson file for one image, or else a folder that gets a file named
    after each image. `pixel_size` places cells in µm whose image has none. Returns the
    file of each image.
    """
    source = as_source(source)
    labels = source.resolve(labels)
    opened = source.open([labels], images)
    if pixel_size is not None:
        size = check_positive("pixel_size", pixel_size)
        opened = {name: _calibrated(image, size) for name, image in opened.items()}
    if lacking := [n for n, image in opened.items() if not image.calibration.per_pixel]:
        raise NoPixelSize(lacking)
    colors = source.colors(labels)
    point_out_depth(opened.values())
    files = _files(Path(path).expanduser(), list(opened))
    items = {name: (image, files[name]) for name, image in opened.items()}
    step = partial(_write, labels, colors)
    Runner.of(workers).map(
        step, items, "Tracing regions", lambda n: counted(n, "region")
    )
    return files


def regions_of(
    image: Image, points: NDArray[np.float64], labels: str, colors: Mapping[str, str]
) -> list[Region]:
    """A region for each label present, given two coordinates for each cell."""
    from napari_cn.core.regions import regions

    names = list(colors)
    codes = image.codes(labels, names)
    counts = group_sizes(codes, len(names))
    return [
        Region(called(labels, names[i]), colors[names[i]], int(counts[i]), shape)
        for i, shape in regions(points, codes).items()
    ]


def point_out_depth(images: Iterable[Image]) -> None:
    if deep := [image.name for image in images if image.ndim == 3]:
        log.warning("Regions are flat, so z is ignored in %s.", listing(deep))


def _calibrated(image: Image, size: float) -> Image:
    known = image.calibration.pixel_size
    return replace(
        image, calibration=replace(image.calibration, pixel_size=known or size)
    )


def _files(path: Path, images: list[str]) -> dict[str, Path]:
    if path.suffix.lower() == SUFFIX:
        if len(images) > 1:
            raise InputError(
                f"A GeoJSON file holds one image, and there are {len(images):,}. Choose "
                f"one, or give a folder, such as {str(path.with_suffix(''))!r}."
            )
        return {images[0]: path}
    if path.is_file() or not path.parent.is_dir():
        raise InputError(f"Cannot make a folder {str(path)!r}. Choose another place.")
    path.mkdir(exist_ok=True)
    files, taken = {}, set()
    for image in images:
        # Unlike a slug, this keeps the name that QuPath knows the image by.
        stem = re.sub(r'^\.|[\\/:*?"<>|\x00-\x1f]', "_", image)
        name = stem = stem.encode()[:200].decode(errors="ignore")
        copy = 1
        while name.casefold() in taken:
            name = f"{stem} ({(copy := copy + 1)})"
        taken.add(name.casefold())
        files[image] = path / f"{name}{SUFFIX}"
    return files


def _write(labels: str, colors: Mapping[str, str], item: tuple[Image, Path]) -> int:
    import shapely

    image, path = item
    points = image.points()[:, :2] / (image.calibration.per_pixel or 1)
    found = regions_of(image, points, labels, colors)
    features = ",\n".join(
        f'{{"type": "Feature", "properties": {json.dumps(_properties(region))}, '
        f'"geometry": {shapely.to_geojson(region.shape)}}}'
        for region in found
    )
    with replacing(path) as draft:
        text = f'{{"type": "FeatureCollection", "features": [\n{features}\n]}}\n'
        draft.write_text(text, encoding="utf-8")
    return len(found)


def _properties(region: Region) -> dict[str, Any]:
    color = np.rint(rgb([region.color])[0] * 255).astype(int).tolist()
    return {
        "objectType": "annotation",
        # QuPath refuses a class without a color, or with a line break in its name.
        "classification": {"name": " ".join(region.name.splitlines()), "color": color},
        "isLocked": True,
        "measurements": {"Cells": region.cells},
    }
