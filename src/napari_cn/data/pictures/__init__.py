"""Reading image files lazily: TIFF, OME-TIFF and OME-Zarr."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from napari_cn.data.files import PathLike, existing
from napari_cn.data.pictures.picture import Picture
from napari_cn.errors import InputError

TIFF_SUFFIXES = (".tif", ".tiff", ".qptiff", ".btf", ".tf8", ".svs")


def open_picture(path: PathLike) -> Picture:
    """The pixels, channel names and pixel size of a TIFF file or an OME-Zarr folder."""
    from napari_cn.data.pictures.ome_zarr import read_ome_zarr
    from napari_cn.data.pictures.tiff import read_tiff

    path = existing(path)
    with _reading(path):
        return read_ome_zarr(path) if path.is_dir() else read_tiff(path)


def labels_inside(path: Path) -> Path | None:
    """The label image that an OME-Zarr image holds: its only one, or that of cells."""
    found = [each for each in sorted(path.glob("labels/*")) if each.is_dir()]
    named = [each for each in found if "cell" in each.name.lower()]
    return next((each[0] for each in (found, named) if len(each) == 1), None)


class Plane:
    """One channel of an opened file, whose damage is reported under the file's name."""

    def __init__(self, array: Any, path: Path) -> None:
        self._array, self._path = array, path
        self.shape, self.dtype, self.chunksize = (
            array.shape,
            array.dtype,
            array.chunksize,
        )

    def __getitem__(self, rows: slice) -> np.ndarray:
        with _reading(self._path):
            return np.asarray(self._array[rows])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot use {path.name!r}: {error}.") from error
    except MemoryError:
        raise
    except Exception as error:  # each format and codec has errors of its own
        raise InputError(
            f"{path.name!r} is damaged, or is not a TIFF or OME-Zarr image ({error}). "
            "Export it again as OME-TIFF."
        ) from error
