"""Regions of interest, with what the user has decided about each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import tifffile
from numpy.typing import NDArray

from napari_cn.data.files import (
    PathLike,
    read_document,
    replacing,
    slug,
    write_document,
)
from napari_cn.data.labels import as_name
from napari_cn.errors import InputError
from napari_cn.settings import settle

_KIND, _VERSION = "list of ROIs", 1
LABELS_SUFFIX = ".roi-labels.tif"


@dataclass(frozen=True, eq=False)
class Roi:
    """A part of a slide that becomes one image of the project."""

    name: str
    slide: str
    outline: Any = None
    """The (x, y) corners of a polygon, in pixels of the nuclear round. None is all of it."""
    group: str | None = None
    """Its grade, or whatever groups are compared by. By default the slide's."""
    patient: str | None = None
    """By default the slide's."""
    labels: Any = None
    """A label image or its file, in place of the watershed. It has the size of the
    nuclear round, or of the box around the outline."""
    points: Mapping[str, Any] = field(default_factory=dict)
    """For a marker that must be aligned by hand, rows of (nuclear x, nuclear y, x, y)."""
    accepted: Sequence[str] = ()
    """The markers whose approximate fit is good enough."""

    def __post_init__(self) -> None:
        for name in ("name", "slide", "group", "patient"):
            settle(self, **{name: as_name(getattr(self, name)) or None})
        if not self.name or not self.slide:
            raise InputError("Every ROI needs a name and a slide.")
        if self.outline is not None:
            settle(self, outline=_checked(self.name, self.outline))

    @property
    def polygon(self) -> Any:
        """The outline for shapely; None for a whole slide."""
        return None if self.outline is None else enclosed(self.outline)

    def decisions(self) -> dict[str, Any]:
        """What decides its cells, apart from `labels`, as JSON values."""
        return {
            "slide": self.slide,
            "outline": None if self.outline is None else self.outline.tolist(),
            "points": {
                m: np.asarray(p, float).tolist() for m, p in self.points.items()
            },
            "accepted": sorted(self.accepted),
        }


def enclosed(corners: NDArray[np.float64]) -> Any:
    """The area within an outline for shapely, even if the outline crosses itself."""
    return shapely.make_valid(shapely.Polygon(corners))


def overlaps(rois: Sequence[Roi]) -> list[str]:
    """A sentence for each pair of ROIs that would count the same cells twice."""
    return [
        f"{a.name!r} and {b.name!r} overlap, so some cells are counted in both."
        for a, b in combinations(rois, 2)
        if a.slide == b.slide
        and (a.outline is None or b.outline is None or (a.polygon & b.polygon).area > 1)
    ]


def save_rois(rois: Sequence[Roi], path: PathLike) -> None:
    """Write ROIs as JSON. Label arrays go to TIFF files beside it."""
    path, taken, entries = Path(path).expanduser(), list[str](), []
    for roi in rois:
        labels = roi.labels
        if hasattr(labels, "shape"):
            taken.append(slug(roi.name, taken))
            labels = f"{path.stem}-{taken[-1]}{LABELS_SUFFIX}"
            with replacing(path.with_name(labels)) as draft:
                tifffile.imwrite(draft, np.asarray(roi.labels), compression="zlib")
        elif labels is not None:
            file = Path(labels).absolute()
            labels = file.name if file.parent == path.absolute().parent else str(file)
        about = {"name": roi.name, "group": roi.group, "patient": roi.patient}
        entries.append({**about, "labels": labels, **roi.decisions()})
    write_document(path, _KIND, _VERSION, {"rois": entries})


def load_rois(path: PathLike) -> list[Roi]:
    """The ROIs that `save_rois` or the dock wrote."""
    content, folder = (
        read_document(path, _KIND, _VERSION),
        Path(path).expanduser().parent,
    )
    try:
        return [
            Roi(**entry | {"labels": entry.get("labels") and folder / entry["labels"]})
            for entry in content["rois"]
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{str(path)!r} is damaged: {error}.") from error


def _checked(name: str, outline: Any) -> NDArray[np.float64]:
    try:
        corners = np.array(outline, float).reshape(len(outline), 2)
    except (TypeError, ValueError):
        corners = np.empty((0, 2))
    sound = len(corners) > 2 and np.isfinite(corners).all()
    if not sound or enclosed(corners).area < 1:
        raise InputError(
            f"The outline of {name!r} must be three or more (x, y) corners that enclose "
            "some pixels. Draw it as a rectangle or polygon."
        )
    return corners
