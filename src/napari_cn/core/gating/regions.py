"""Spatial gates: the cells in or near drawn outlines, and the area that they cover."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Mask
from napari_cn.core.gating.rules import Vertices, as_vertices, finite
from napari_cn.errors import InputError
from napari_cn.settings import settle

Outlines = Mapping[str, tuple[Vertices, ...]]

EVERY_IMAGE = ""
"""The key of outlines that were given without an image."""

_ARC = 64  # segments in a quarter circle: a disc's area is short by 0.01%


@dataclass(frozen=True)
class Region:
    """Cells inside some outlines, or within `margin` µm of them.

    Parameters
    ----------
    outlines
        By image name, a list of polygons; each is (x, y) corners in the unit of the
        cells' own x and y. A plain list serves every image.
    exclude
        Polygons to cut out, such as folds, in the same form. They get no margin.
    frames
        By image name, the polygon of the image's edge, at which the area ends.
        By default it is the box around the image's cells.
    tissue_only
        Whether to leave places without cells out of the area.
    """

    outlines: Outlines
    margin: float = 200.0
    exclude: Outlines = field(default_factory=dict)
    frames: Outlines = field(default_factory=dict)
    tissue_only: bool = False

    def __post_init__(self) -> None:
        for name in ("outlines", "exclude", "frames"):
            settle(self, **{name: _as_outlines(getattr(self, name))})
        settle(self, margin=finite("The margin", self.margin))
        settle(self, tissue_only=bool(self.tissue_only))
        if not 0 <= self.margin <= 1e6:
            raise InputError(
                f"The margin must be 0 to 1,000,000 µm, not {self.margin:g}."
            )

    @property
    def markers(self) -> tuple[str, ...]:
        return ()

    def renamed(self, names: Mapping[str, str]) -> Self:
        return self

    def covers(self, image: str) -> bool:
        return image in self.outlines or EVERY_IMAGE in self.outlines

    def on(self, image: str, pixel_size: float) -> Self:
        """The region of one image, with its corners in µm."""

        def own(outlines: Outlines) -> Any:
            return [np.multiply(each, pixel_size) for each in drawn_on(outlines, image)]

        return replace(
            self,
            outlines=own(self.outlines),
            exclude=own(self.exclude),
            frames=own(self.frames),
        )

    def holds(self, points: NDArray[np.float64]) -> Mask:
        """Which (x, y) in µm are in a region that `on` gave, by exact distance."""
        import shapely

        drawn = _union(self.outlines)
        # A buffer is approximate, so it only settles the cells far from the border.
        inside = shapely.intersects_xy(drawn.buffer(0.95 * self.margin), points)
        near = shapely.intersects_xy(drawn.buffer(1.05 * self.margin), points)
        unsure = np.flatnonzero(near & ~inside)
        shapely.prepare(drawn)
        inside[unsure] = shapely.dwithin(
            drawn, shapely.points(points[unsure]), self.margin
        )
        return inside & ~shapely.intersects_xy(_union(self.exclude), points)

    def shape(self, points: NDArray[np.float64]) -> Any:
        """The shapely geometry of a region that `on` gave, given the image's cells."""
        import shapely

        points = points[np.isfinite(points).all(axis=1)]
        frame = _union(self.frames)
        if frame.is_empty and len(points):
            frame = shapely.box(*points.min(axis=0), *points.max(axis=0))
        grown = _union(self.outlines).buffer(self.margin, quad_segs=_ARC)
        return grown.intersection(frame).difference(_union(self.exclude))

    def __str__(self) -> str:
        return f"drawn region + {self.margin:g} µm"


def drawn_on(outlines: Outlines, image: str) -> tuple[Vertices, ...]:
    return outlines.get(image, outlines.get(EVERY_IMAGE, ()))


def _as_outlines(given: Any) -> Outlines:
    by_image = given if isinstance(given, Mapping) else {EVERY_IMAGE: given}
    try:
        return {str(k): tuple(map(as_vertices, each)) for k, each in by_image.items()}
    except (TypeError, InputError):
        raise InputError(
            "A region takes a list of polygons, or such lists by image name. A polygon "
            "is three or more corners, each a finite (x, y)."
        ) from None


def _union(outlines: Outlines) -> Any:
    """All that some outlines enclose, even one that crosses itself."""
    import shapely

    polygons = [shapely.Polygon(each) for each in outlines.get(EVERY_IMAGE, ())]
    return shapely.union_all(shapely.make_valid([*polygons, shapely.Polygon()]))
