"""The position, size and shape of every cell of a label image, all at once.

The definitions are those of `skimage.measure.regionprops`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Floats, Indices, ranges
from napari_cn.errors import InputError
from napari_cn.imaging.arrays import check_size
from napari_cn.imaging.boxes import Box
from napari_cn.imaging.extra import cv2


def as_labels(labels: Any) -> NDArray[np.integer]:
    """A checked (y, x) array in which each cell has a number, and the rest is 0."""
    labels = labels if hasattr(labels, "shape") else np.asarray(labels)
    if len(labels.shape) != 2 or 0 in labels.shape:
        raise InputError(
            f"Labels must be one plane, (height, width), not {tuple(labels.shape)}. "
            "Pick the plane that holds the cells."
        )
    check_size(labels.shape, "The label image")
    labels = np.asarray(labels)
    if labels.dtype == bool:
        return cv2.connectedComponents(labels.astype(np.uint8))[1]  # type: ignore[return-value]
    with np.errstate(invalid="ignore"):
        whole = labels if labels.dtype.kind in "iu" else labels.astype(np.int64)
    if whole.min() < 0 or (whole is not labels and (whole != labels).any()):
        raise InputError(
            "Labels must be whole numbers, one for each cell and 0 for the background. "
            "This looks like an image rather than a mask."
        )
    return np.ascontiguousarray(whole)


@dataclass(frozen=True, eq=False)
class Runs:
    """The cells of a label image as horizontal runs of pixels, cell after cell."""

    labels: NDArray[np.integer]
    ids: NDArray[np.integer]
    """The label of each cell, ascending."""
    first: Indices
    """The index of each cell's first run."""
    y: Indices
    x: Indices
    length: Indices

    @classmethod
    def of(cls, labels: NDArray[np.integer]) -> "Runs":
        starts = np.ones(labels.shape, bool)
        np.not_equal(labels[:, 1:], labels[:, :-1], out=starts[:, 1:])
        at = np.flatnonzero(starts)
        length, value = np.diff(at, append=labels.size), labels.ravel()[at]
        order = np.flatnonzero(value)
        order = order[np.argsort(value[order], kind="stable")]
        ids, first = np.unique(value[order], return_index=True)
        y, x = np.divmod(at[order], labels.shape[1])
        return cls(labels, ids, first, y, x, length[order])

    @cached_property
    def area(self) -> Indices:
        """In pixels."""
        return self._total(self.length)

    @cached_property
    def center(self) -> Floats:
        """(cells, 2): x and y."""
        middles = np.column_stack([self.x + (self.length - 1) / 2, self.y])
        return self._total(middles * self.length[:, None]) / self.area[:, None]

    @cached_property
    def pixels(self) -> Indices:
        """The flat index of every pixel, cell after cell."""
        return ranges(self.y * self.labels.shape[1] + self.x, self.length)

    def means(self, image: NDArray) -> Floats:
        """Each cell's mean. It is NaN if any of its pixels is."""
        starts = np.cumsum(self.area) - self.area
        return (
            np.add.reduceat(image.ravel()[self.pixels], starts, dtype=float) / self.area
        )

    def on_border(self) -> NDArray[np.bool_]:
        height, width = self.labels.shape
        touches = (self.x == 0) | (self.x + self.length == width)
        return self._total(touches | (self.y == 0) | (self.y == height - 1)) > 0

    def axes(self) -> tuple[Floats, Floats]:
        """The lengths of the major and minor axes of the ellipse with equal moments."""
        n, center = self.length, self.center[self._cell]
        dx, dy = self.x + (n - 1) / 2 - center[:, 0], self.y - center[:, 1]
        moments = (dx**2 + (n**2 - 1) / 12, dy**2, dx * dy)
        xx, yy, xy = (self._total(n * each) / self.area for each in moments)
        mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        return 4 * np.sqrt(mean + spread), 4 * np.sqrt((mean - spread).clip(min=0))

    def perimeter(self) -> Floats:
        """The length of the line through the centers of the border pixels."""
        framed = np.pad(self.labels, 1)
        inner = self.labels != 0
        for neighbors in (
            framed[:-2, 1:-1],
            framed[2:, 1:-1],
            framed[1:-1, :-2],
            framed[1:-1, 2:],
        ):
            inner &= neighbors == self.labels
        framed[1:-1, 1:-1][inner] = 0
        stride, border = framed.shape[1], framed.ravel()
        at = np.flatnonzero(border != 0)
        own = border[at]
        straight, diagonal = (
            sum(border[at + step] == own for step in (a, -a, b, -b))
            for a, b in ((1, stride), (stride - 1, stride + 1))
        )
        # By straight and diagonal neighbors (Benkrid et al. 2000).
        steps = np.zeros((5, 5))
        steps[2:4, :3], steps[0, 2], steps[1, 3] = 1, np.sqrt(2), np.sqrt(2)
        steps[1, 1:3] = (1 + np.sqrt(2)) / 2
        return np.bincount(
            np.searchsorted(self.ids, own), steps[straight, diagonal], len(self.ids)
        ).astype(float)

    def solidity(self) -> Floats:
        """The share of the pixels in a cell's convex hull that are its own."""
        if not len(self.ids):
            return np.empty(0)
        # The middles of the end pixels' edges, in half pixels.
        left, right, y = 2 * self.x, 2 * (self.x + self.length - 1), 2 * self.y
        xs = np.column_stack([left - 1, left, left, right, right, right + 1])
        points = np.dstack([xs, y[:, None] + [0, -1, 1, -1, 1, 0]]).astype(np.int32)
        hulls = [
            cv2.convexHull(p.reshape(-1, 2))[:, 0]
            for p in np.split(points, self.first[1:])
        ]
        return self.area / _pixels_within(hulls)

    @cached_property
    def _cell(self) -> Indices:
        return np.repeat(
            np.arange(len(self.ids)), np.diff(self.first, append=len(self.x))
        )

    def _total(self, values: NDArray) -> NDArray:
        return np.add.reduceat(values, self.first)


def _pixels_within(hulls: list[NDArray]) -> Floats:
    """The pixel centers in or on convex polygons, whose corners are in half pixels."""
    sizes = np.array([len(hull) for hull in hulls])
    x, y = np.concatenate(hulls).astype(np.intp).T
    following = np.arange(1, len(x) + 1)
    following[np.cumsum(sizes) - 1] -= sizes
    dx, dy = x[following] - x, y[following] - y
    top, end = (np.minimum(y, y + dy) + 1) // 2, (np.maximum(y, y + dy) + 1) // 2
    edge = np.repeat(np.arange(len(x)), end - top)
    rows = ranges(top, end - top)
    crossing = (x[edge] + dx[edge] * (2 * rows - y[edge]) / dy[edge]) / 2
    # OpenCV's hulls run down their right side and up their left.
    counts = np.where(dy[edge] > 0, np.floor(crossing) + 1, -np.ceil(crossing))
    return np.bincount(np.repeat(np.arange(len(hulls)), sizes)[edge], counts).astype(
        float
    )


def expanded(labels: NDArray[np.integer], pixels: float) -> NDArray[np.integer]:
    """Labels grown by a distance, without overlapping."""
    from skimage.segmentation import expand_labels

    whole, grown = Box.of(labels.shape), np.empty_like(labels)
    for own in whole.tiles(2048):
        box = own.grown(int(pixels) + 1).within(whole)
        grown[own.slices()] = expand_labels(labels[box.slices()], pixels)[
            own.slices(box)
        ]
    return grown
