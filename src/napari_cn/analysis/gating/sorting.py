"""Putting an image's cells through a tree, and suggesting the thresholds it lacks."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from napari_cn.analysis.gating.gates import Gates
from napari_cn.analysis.markers import read_markers
from napari_cn.analysis.sampling import shuffled
from napari_cn.core.arrays import Mask
from napari_cn.core.gating.regions import Region
from napari_cn.core.gating.rules import Signs, Values
from napari_cn.core.gating.thresholds import suggest_threshold
from napari_cn.core.gating.tree import Gate, Sorter
from napari_cn.data.image import Image
from napari_cn.errors import InputError, listing

SAMPLE = 200_000
"""Thresholds are suggested from this many cells, drawn evenly from the images."""

_FEWEST = 50  # cells of a parent on which a suggestion may rest


@dataclass(frozen=True, eq=False)
class Measured:
    """All that gates read of an image's cells, or of a sample of them."""

    image: str
    """The name by which a tree's overrides and regions know the image."""
    values: Values
    points: NDArray[np.float64]
    """(x, y) in µm."""
    pixel_size: float

    @classmethod
    def of(cls, name: str, image: Image, markers: Sequence[str]) -> Self:
        size = image.scale[0]
        return cls(
            name, read_markers(image, markers), image.points()[:, :2] * size, size
        )

    def sample(self, most: int) -> Self:
        """At most `most` cells, chosen whatever their order."""
        if most >= len(self.points):
            return self
        rows = shuffled(
            [*self.values.values(), *(self.points / self.pixel_size).T], most
        )
        values = {marker: each[rows] for marker, each in self.values.items()}
        return replace(self, values=values, points=self.points[rows])

    def sorter(self, gates: Gates, known: Mapping[str, Mask] | None = None) -> Sorter:
        """These cells under the rules and thresholds that hold for their image."""
        thresholds = {**gates.thresholds, **gates.overrides.get(self.image, {})}
        own = [self._own(gate) for gate in gates]
        return Sorter(own, thresholds, self.values, self.points, known)

    def _own(self, gate: Gate) -> Gate:
        if isinstance(gate.rule, Region):
            return replace(gate, rule=gate.rule.on(self.image, self.pixel_size))
        rule = gate.overrides.get(self.image)
        return gate if rule is None else replace(gate, rule=rule)


def tree_names(gates: Gates, images: Mapping[str, Image]) -> dict[str, str]:
    """The name of each image in a tree: `project/image`, or its own if that is clear."""
    drawn = (image for gate in gates.regions for image in gate.rule.outlines)
    mentioned = {*gates.adjusted_images, *drawn}
    uses = Counter(image.name for image in images.values())
    names = {k: k if k in mentioned else image.name for k, image in images.items()}
    if unclear := [
        n for k, n in names.items() if n != k and n in mentioned and uses[n] > 1
    ]:
        raise InputError(
            f"The gates are adjusted for {unclear[0]!r}, but several projects have an "
            "image of that name. Gate them apart, or name it as PROJECT/IMAGE."
        )
    return names


def check_regions(gates: Gates, images: Mapping[str, Image]) -> None:
    """Refuse a spatial gate on images that lack its outlines or a pixel size."""
    names = tree_names(gates, images)
    in_pixels = [k for k, i in images.items() if i.calibration.distance_unit != "um"]
    for gate in gates.regions:
        if in_pixels:
            raise InputError(
                f"The margin and area of {gate.name!r} are in µm, so it needs the pixel "
                f"size of {listing(in_pixels)}. Give that first."
            )
        if bare := [k for k in images if not gate.rule.covers(names[k])]:
            raise InputError(
                f"The region {gate.name!r} is not drawn on {listing(bare)}. "
                "Draw it there, or leave those images out."
            )


def with_suggestions(gates: Gates, samples: Sequence[Measured]) -> Gates:
    """`gates` with each missing threshold suggested among the cells that it first splits.

    A rare marker such as FOXP3 stands out among T cells as it does not among all.
    """
    found: dict[str, float] = {}
    sorters = [sample.sorter(gates) for sample in samples]
    for sorter in sorters:
        sorter.thresholds = ChainMap(dict(sorter.thresholds), found)
    for gate in gates:
        for marker in gate.rule.markers if isinstance(gate.rule, Signs) else ():
            if marker not in gates.thresholds and marker not in found:
                found[marker] = suggestion(sorters, marker, gate.parent)
    return gates.with_thresholds(found)


def suggestion(sorters: Sequence[Sorter], marker: str, parent: str | None) -> float:
    """A threshold for the cells of `parent`, or for all cells if it has few."""
    values = np.concatenate([s.values[marker][s.members(parent)] for s in sorters])
    if parent is not None and np.isfinite(values).sum() < _FEWEST:
        return suggestion(sorters, marker, None)
    if (threshold := suggest_threshold(values)) is None:
        raise InputError(f"No cell has a value for {marker!r}. Remove its gates.")
    return threshold
