"""One scan, read by region."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_cn.data.files import PathLike, existing
from napari_cn.data.pictures import TIFF_SUFFIXES, open_picture
from napari_cn.data.pictures.picture import RGB, Picture, channel_names
from napari_cn.data.scans.czi import Mosaic, read_czi
from napari_cn.errors import InputError
from napari_cn.imaging.arrays import as_bytes, reduced
from napari_cn.imaging.boxes import Box

_PHOTOS = (".png", ".jpg", ".jpeg")
SUFFIXES = (".czi", *TIFF_SUFFIXES, ".zarr", *_PHOTOS)
_TILE = 2048


class Unreadable(OSError):
    """The pixels of a scan cannot be decoded."""


class Scan:
    """A CZI, TIFF, OME-Zarr, PNG or JPEG image. Only PNG and JPEG are read whole."""

    def __init__(self, path: PathLike) -> None:
        self.path = existing(path)
        self._mosaics: list[Mosaic] = []
        suffix = self.path.suffix.lower()
        if suffix not in (".czi", *_PHOTOS):
            self.picture = open_picture(self.path)
            return
        try:
            if suffix == ".czi":
                self.picture, self._mosaics = read_czi(self.path)
            else:
                self.picture = _read_photo(self.path)
        except MemoryError:
            raise
        except Exception as error:  # each format and codec has errors of its own
            raise InputError(
                f"{self.path.name!r} is damaged, or cannot be used ({error}). "
                "Copy it again, or export it as OME-TIFF."
            ) from error

    @property
    def box(self) -> Box:
        return Box.of(self.picture.shape)

    @property
    def colored(self) -> bool:
        """Whether it can be a brightfield scan: three channels, or four with alpha."""
        count = len(self.picture.channels)
        unnamed = list(self.picture.channels) == channel_names([], count)
        return count == 3 or (count == 4 and unnamed)

    def read(self, box: Box, level: int = 0) -> NDArray[np.uint8]:
        """The RGB pixels of a box within a pyramid level. What was not scanned is white."""
        # A mosaic decodes each of its tiles once if it is asked directly.
        source: Any = (self._mosaics or self.picture.levels)[level]
        try:
            part = source[slice(3), *box.slices()]
            part = part if self._mosaics else part.compute(scheduler="synchronous")
        except MemoryError:
            raise
        except Exception as error:
            raise Unreadable(
                f"the pixels of {self.path.name!r} are damaged ({error})"
            ) from error
        return as_bytes(np.dstack(list(part)))

    def scanned(self, box: Box) -> NDArray[np.bool_]:
        """Which pixels of a box the scanner visited."""
        return (
            self._mosaics[0].covered(box) if self._mosaics else np.ones(box.shape, bool)
        )

    def overview(
        self, pixels: int, check: Callable[[], None] = lambda: None
    ) -> tuple[NDArray[np.uint8], float]:
        """The whole scan in at most about `pixels`, and by how much it was reduced."""
        shapes = [level.shape[1:] for level in self.picture.levels]
        level = max(
            i for i, shape in enumerate(shapes) if not i or math.prod(shape) >= pixels
        )
        step = math.ceil(math.sqrt(math.prod(shapes[level]) / pixels))
        small = np.empty(
            (*(max(1, side // step) for side in shapes[level]), 3), np.uint8
        )
        for tile in Box.of(small.shape).tiles(max(1, _TILE // step)):
            check()
            box = Box(*(edge * step for edge in tile)).within(Box.of(shapes[level]))
            small[tile.slices()] = reduced(self.read(box, level), step)
        return small, step * shapes[0][1] / shapes[level][1]


def _read_photo(path: Path) -> Picture:
    import dask.array as da
    from skimage.io import imread

    planes = np.moveaxis(np.atleast_3d(imread(path)), 2, 0)
    planes = planes[:3] if len(planes) > 2 else planes[:1]
    names = RGB if len(planes) == 3 else channel_names([], 1)
    return Picture([da.from_array(planes, (-1, _TILE, _TILE), name=False)], names)
