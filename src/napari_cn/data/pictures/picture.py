"""Pixels that are read only when they are looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from napari_cn.data.files import numbered

RGB = ("Red", "Green", "Blue")
"""The channels of a color photograph."""

TILE = 1024


@dataclass(frozen=True, eq=False)
class Picture:
    """A flat image with one or more channels."""

    levels: Sequence[Any]
    """Dask arrays of (channel, y, x): the full size, then ever smaller copies."""
    channels: Sequence[str]
    pixel_size: float | None = None
    """µm per pixel at full size, if it is recorded."""
    colors: Sequence[str] | None = None
    """A hex color for each channel."""
    limits: Sequence[tuple[float, float]] | None = None
    """For each channel, the values to show as black and as its full color."""
    spans: Sequence[tuple[float, float]] | None = None
    """For each channel, its lowest and highest values."""

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width at full size."""
        return self.levels[0].shape[1:]

    @property
    def rgb(self) -> bool:
        return tuple(self.channels) == RGB


def lazy(array: Any, axes: str) -> Any:
    """A zarr array as a dask array, in whole chunks of a tile or more in Y and X."""
    import dask.array as da

    chunks = [
        size * max(1, TILE // size) if axis in "YX" else size
        for axis, size in zip(axes, array.chunks, strict=True)
    ]
    return da.from_array(array, chunks, name=False, meta=array.dtype.type(0))


def channel_names(found: Sequence[str | None], count: int) -> list[str]:
    """`count` distinct names, from those in a file if it has as many.

    >>> channel_names(["DAPI", None, "DAPI"], 3), channel_names(["DAPI"], 2)
    (['DAPI', 'Channel 2', 'DAPI (2)'], ['Channel 1', 'Channel 2'])
    """
    names: list[str] = []
    for number, given in enumerate(found if len(found) == count else [""] * count, 1):
        names.append(numbered((given or "").strip() or f"Channel {number}", names))
    return names
