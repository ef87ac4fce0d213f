"""The pixels and the label image of a store, as OME-Zarr 0.5.

New arrays are written beside the old ones under other names. The group's `zarr.json`
names the arrays in use and is replaced last, so a crash leaves the old or the new image.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from napari_cn.data.files import replacing
from napari_cn.data.pictures import open_picture
from napari_cn.data.pictures.display import channel_colors, display_limits
from napari_cn.data.pictures.picture import RGB, TILE, Picture
from napari_cn.data.project import pyramid
from napari_cn.data.project.arrays import METADATA, Damaged, read_attributes
from napari_cn.data.project.store import Store
from napari_cn.errors import InputError

LABELS = "labels/cells"
_LEVEL = re.compile(r"\d+(?:-(\d+))?")
"""The name of a level's array: its number, and from the second image on, the image's."""


def write_pixels(
    store: Store,
    planes: Iterable[Any],
    channels: Sequence[str],
    pixel_size: float | None,
    colors: Sequence[str] | None = None,
    check: Callable[[], None] = lambda: None,
) -> None:
    """Store an image, in place of any that the store has.

    `planes` yields a (y, x) array for each channel, all of one shape and type. Lazy
    ones are read a band at a time. `check` is called between bands, and may raise.
    """
    colors = colors or channel_colors(channels)
    shown: list[dict[str, Any]] = []
    with _replacement(store, store.path) as new:
        for index, (plane, name) in enumerate(zip(planes, channels, strict=True)):
            dtype = np.dtype(np.uint8 if plane.dtype == bool else plane.dtype.name)
            levels = new.levels(len(channels), plane.shape, dtype)
            writer = pyramid.PlaneWriter(levels, index, pyramid.averaged)
            step, sample = 1 + int(np.sqrt(np.prod(plane.shape)) // 512), []
            for band in pyramid.bands(plane):
                check()
                writer.add(band.astype(dtype, copy=False))
                sample.append(band[::step, ::step].astype(dtype).ravel())
            window = display_limits(np.concatenate(sample), tuple(channels) == RGB)
            color = colors[index].lstrip("#").upper()
            shown.append({"label": name, "color": color, "window": window})
        new.commit(pixel_size, {"omero": {"channels": shown}})


def write_labels(
    store: Store,
    labels: Any,
    pixel_size: float | None,
    check: Callable[[], None] = lambda: None,
) -> None:
    """Store a (y, x) image in which each cell has a number and the background is 0."""
    folder = store.path / LABELS
    with _replacement(store, folder) as new:
        levels = new.levels(1, labels.shape, np.dtype(np.uint32))
        writer = pyramid.PlaneWriter(levels, 0, pyramid.picked)
        for band in pyramid.bands(labels):
            check()
            writer.add(_as_labels(band))
        new.commit(pixel_size, {"image-label": {"source": {"image": "../../"}}})
        _write_group(folder.parent, {"version": "0.5", "labels": [folder.name]})


def read_pixels(store: Store) -> Picture | None:
    """The image of a store, if it has one."""
    return _read(store.path)


def read_labels(store: Store) -> Picture | None:
    """The label image of a store, if it has one. It has one channel."""
    return _read(store.path / LABELS)


def labels_version(store: Store) -> str:
    """Text that changes whenever the label image is replaced."""
    return " ".join(_names(_ome(store.path / LABELS)))


def calibrate(store: Store, pixel_size: float | None) -> None:
    """Record a new pixel size where other OME-Zarr readers look for it."""
    for folder in (store.path, store.path / LABELS):
        if _ome(folder):
            with FileLock(store.path / ".lock"):
                ome = _ome(folder)
                _write_group(folder, ome | _multiscales(_names(ome), pixel_size))


class _Replacement:
    """The arrays of a new image in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._arrays: list[Any] = []
        self._names: list[str] = []
        old = _names(_ome(folder))
        self._suffix = f"-{int(old[0].partition('-')[2] or 1) + 1}" if old else ""

    def levels(self, channels: int, shape: Sequence[int], dtype: Any) -> list[Any]:
        """The arrays for planes of this shape and type, made on the first call."""
        if len(shape) != 2 or 0 in shape or dtype.kind not in "iuf":
            raise InputError(f"{dtype} values of shape {shape} are not a flat image.")
        if not self._arrays:
            for level, size in enumerate(pyramid.level_shapes(shape)):
                self._names.append(f"{level}{self._suffix}")
                path = self._folder / self._names[-1]
                self._arrays.append(_create(path, (channels, *size), dtype))
        if (self._arrays[0].shape[1:], self._arrays[0].dtype) != (tuple(shape), dtype):
            raise InputError("The channels of an image must share one size and type.")
        return self._arrays

    def commit(self, pixel_size: float | None, more: dict[str, Any]) -> None:
        scales = _multiscales(self._names, pixel_size)
        _write_group(self._folder, {"version": "0.5", **scales, **more})


@contextmanager
def _replacement(store: Store, folder: Path) -> Iterator[_Replacement]:
    with FileLock(store.path / ".lock"):
        _tidy(folder)
        try:
            yield _Replacement(folder)
        finally:
            _tidy(folder)


def _tidy(folder: Path) -> None:
    """Remove the arrays that were replaced, or never finished."""
    used = _names(_ome(folder))
    for path in folder.glob("*"):
        if _LEVEL.fullmatch(path.name) and path.name not in used:
            shutil.rmtree(path, ignore_errors=True)


def _create(path: Path, shape: tuple[int, int, int], dtype: Any) -> Any:
    import zarr
    from zarr.codecs import ZstdCodec

    return zarr.create_array(
        path,
        shape=shape,
        dtype=dtype,
        chunks=(1, min(TILE, shape[1]), min(TILE, shape[2])),
        compressors=ZstdCodec(level=1, checksum=True),
        dimension_names=("c", "y", "x"),
        config={"write_empty_chunks": True},
        zarr_format=3,
    )


def _as_labels(band: NDArray[Any]) -> NDArray[np.uint32]:
    with np.errstate(invalid="ignore"):
        labels = band.astype(np.uint32, copy=False)
    if not np.can_cast(band.dtype, np.uint32) and (odd := labels != band).any():
        raise InputError(
            f"A mask holds whole numbers from 0 to {2**32 - 1:,}, one for each cell, but "
            f"this has {band[odd][0]:g}. Attach it as an image instead."
        )
    return labels


def _multiscales(names: Sequence[str], pixel_size: float | None) -> dict[str, Any]:
    size, unit = pixel_size or 1.0, {"unit": "micrometer"} if pixel_size else {}
    axes = [{"name": axis, "type": "space", **unit} for axis in "yx"]
    datasets = []
    for level, name in enumerate(names):
        side = size * 2**level
        shift = (side - size) / 2  # coordinates are those of pixels' centers
        steps = [
            {"type": "scale", "scale": [1.0, side, side]},
            {"type": "translation", "translation": [0.0, shift, shift]},
        ]
        datasets.append({"path": name, "coordinateTransformations": steps})
    axes.insert(0, {"name": "c", "type": "channel"})
    return {"multiscales": [{"axes": axes, "datasets": datasets}]}


def _ome(folder: Path) -> dict[str, Any]:
    described = (folder / METADATA).exists()
    return read_attributes(folder).get("ome", {}) if described else {}


def _names(ome: dict[str, Any]) -> list[str]:
    return [
        d["path"] for scales in ome.get("multiscales", ()) for d in scales["datasets"]
    ]


def _write_group(folder: Path, ome: dict[str, Any]) -> None:
    group = {"zarr_format": 3, "node_type": "group", "attributes": {"ome": ome}}
    with replacing(folder / METADATA) as draft:
        draft.write_text(json.dumps(group, indent=1, allow_nan=False), encoding="utf-8")


def _read(folder: Path) -> Picture | None:
    if not _ome(folder):
        return None
    try:
        return open_picture(folder)
    except InputError as error:
        raise Damaged(f"cannot read the pixels in {folder}") from error
