"""A source divided into specimens, each of which can be loaded as a `Tissue`."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.networks import choices
from napari_cn.analysis.networks import sections as sectioning
from napari_cn.analysis.networks.columns import ANALYSIS
from napari_cn.analysis.networks.registration import Transforms, check_registered
from napari_cn.analysis.networks.sections import Section
from napari_cn.analysis.networks.settings import NetworkSettings
from napari_cn.analysis.networks.tissue import Tissue
from napari_cn.core.networks.stack import bounds, snapped
from napari_cn.core.windows import canonical_order
from napari_cn.data.calibration import common_unit
from napari_cn.data.labels import as_name, encode, natural_order
from napari_cn.data.source import Source
from napari_cn.errors import InputError, listing

log = logging.getLogger(__name__)

ONE_SPECIMEN = "all images"
_THINNEST = 1  # µm


class Study:
    """Resolves the columns of some settings, and reads one specimen at a time.

    With `zoned` false, as for densities alone, no tumor type is needed.
    """

    def __init__(
        self,
        source: Source,
        settings: NetworkSettings,
        images: Iterable[str] | None,
        transforms: Any = None,
        zoned: bool = True,
    ) -> None:
        self.source, self._about = source, source.images
        self.settings = settings = choices.resolved(source, settings)
        self.transforms = Transforms(settings.transforms or transforms)
        self.reads = self._columns()
        self.images = source.open(self.reads, images)
        self.unit = common_unit({n: i.calibration for n, i in self.images.items()})
        self.remarks: list[str] = []
        if self.unit == "px":
            self.warn(
                "There is no pixel size, so pixels are taken as µm. The bandwidth and "
                "the log transform depend on it: set one."
            )
        self._labels, self.nodes = choices.nodes(source, self.images, settings, zoned)
        if not settings.densities:
            self.settings = replace(settings, types=self.nodes)
        self.zone_labels = choices.zone_labels(
            source, self.images, settings.zone_column
        )
        """The zones, if a column names them."""
        self._rows = dict(
            zip(self.images, source.input_rows(list(self.images)), strict=True)
        )
        self._depths = choices.image_depths(self._about)
        self.specimens = self._specimens()
        """The images that hold each specimen."""

    @property
    def rows(self) -> pd.Index:
        """The source's rows that the images hold."""
        return pd.Index(np.sort(np.concatenate(list(self._rows.values()))))

    def warn(self, text: str) -> None:
        """Log a warning once, and keep it for the result's notes."""
        if text not in self.remarks:
            log.warning("%s", text)
            self.remarks.append(text)

    @contextmanager
    def naming(self, specimen: str) -> Iterator[None]:
        """Say which specimen is at fault, if there are several."""
        try:
            yield
        except InputError as error:
            if len(self.specimens) == 1:
                raise
            raise InputError(f"Specimen {specimen!r}: {error}") from error

    def load(self, specimen: str, in_3d: bool) -> Tissue:
        points = {name: self._points(name) for name in self.specimens[specimen]}
        found = [s for name in points for s in self._cut(specimen, name, points[name])]
        if not found:
            raise InputError("No cell has both a position and a section.")
        serial = self.settings.section is not None
        depthless = np.isnan(found[0].z[0])
        sections, spacing = sectioning.stacked(found, serial)
        values = {name: self.images[name].columns(self.reads) for name in points}
        parts = [
            self._part(specimen, section, points[section.image], values[section.image])
            for section in sections
        ]
        cells, *arrays = zip(*parts, strict=True)
        places, types, given, zones = map(np.concatenate, arrays)
        tissue = Tissue(
            specimen,
            pd.concat(cells, ignore_index=True),
            places,
            np.repeat(np.arange(len(cells)), [len(each) for each in cells]),
            [section.name for section in sections],
            spacing,
            types,
            given,
            zones,
        )
        if in_3d and spacing:
            if depthless and sectioning.numbered(tissue.section_names) is None:
                self.warn(
                    "The sections have no z, so they are stacked evenly in order of name: "
                    f"{listing(tissue.section_names, 12)}. If that is not their order, "
                    "choose a column of their depths as the section."
                )
            sectioning.check_distinct_depths(sections)
            if not sections[0].is_slab:
                check_registered(tissue)
        return tissue

    def _columns(self) -> tuple[str, ...]:
        settings = self.settings
        nodes = settings.densities or [settings.labels]
        wanted = [*nodes, settings.zone_column]
        wanted += [
            c for c in (settings.section, settings.specimen) if self._per_cell(c)
        ]
        reads = tuple(dict.fromkeys(filter(None, wanted)))
        for column in reads:
            if (run := self.source.owner(column)) and run.analysis == ANALYSIS:
                raise InputError(
                    f"A run would replace {column!r}, the very column that it reads. "
                    "Copy the column under another name first."
                )
        return reads

    def _per_cell(self, column: str | None) -> bool:
        return column in self.source.columns and not choices.describes_images(
            self._about, column
        )

    def _specimens(self) -> dict[str, list[str]]:
        column, found = self.settings.specimen, dict[str, list[str]]()
        pooled = column is None and self._images_are_sections()
        for name, image in self.images.items():
            if self._per_cell(column):
                names = sectioning.as_names(
                    image.column(str(column)), "specimen"
                ).categories
            elif column == "image":
                names = [name]
            else:
                own = as_name(self._about.loc[name, column or "patient"])
                names = [own or (ONE_SPECIMEN if pooled else name)]
            for specimen in names if image.n_cells else ():
                found.setdefault(specimen, []).append(name)
        if not found:
            raise InputError("No cell belongs to a specimen.")
        return {name: found[name] for name in natural_order(found)}

    def _images_are_sections(self) -> bool:
        """Whether each image is one section, and each a different one."""
        section = self.settings.section
        if len(self.images) == 1 or section == "image":
            return len(self.images) > 1
        seen = set()
        for name, image in self.images.items():
            if section not in (None, "z"):
                values = self._section_values(name)
            elif image.ndim == 3 or name in self._depths:
                values = self._points(name)[:, 2]
            else:
                return False
            own = pd.Series(pd.unique(values)).dropna()
            if len(own) != 1 or own.iloc[0] in seen:
                return False
            seen.add(own.iloc[0])
        return True

    def _section_values(self, name: str) -> Any:
        column, image = str(self.settings.section), self.images[name]
        if self._per_cell(column):
            return image.column(column)
        value = name if column == "image" else as_name(self._about.loc[name, column])
        return pd.Categorical.from_codes(np.zeros(image.n_cells, np.int8), [value])

    def _points(self, name: str) -> NDArray[np.float64]:
        """An image's stored x, y and z. Without any z, that is NaN."""
        points = self.images[name].points()
        if points.shape[1] == 3:
            return points
        z = np.full(len(points), self._depths.get(name, np.nan))
        return np.column_stack([points, z])

    def _cut(
        self, specimen: str, name: str, points: NDArray[np.float64]
    ) -> list[Section]:
        """The sections of one specimen within one image."""
        image, settings = self.images[name], self.settings
        chosen = np.isfinite(points[:, : image.ndim]).all(axis=1)
        if self._per_cell(settings.specimen):
            chosen &= image.codes(str(settings.specimen), [specimen]) == 0
        if not len(places := np.flatnonzero(chosen)):
            return []
        stored = points[places, 2]
        z = stored * image.calibration.scale(3)[2]
        if settings.section not in (None, "z"):
            values = self._section_values(name)[places]
            return sectioning.named_sections(name, places, z, values)
        if image.ndim == 2 or (settings.section is None and not np.ptp(z)):
            return [Section(name, name, places, z)]
        if settings.section == "z" or (not settings.slab and sectioning.are_planes(z)):
            return sectioning.named_sections(name, places, z, stored)
        if not settings.slab and 0 < np.ptp(z) < _THINNEST:
            self.warn(
                f"z spans under {_THINNEST} µm, so the cells are taken as one plane. If "
                "it is in another unit, such as mm, set the z scale."
            )
        thickness = settings.slab or 2 * settings.bandwidth
        return sectioning.slab_sections(name, places, z, thickness)

    def _part(
        self, specimen: str, section: Section, stored: NDArray[np.float64], values: Any
    ) -> tuple[Any, ...]:
        """What a `Tissue` holds of one section."""
        settings, places = self.settings, section.places
        plane = self.transforms.apply(specimen, section.name, stored[places, :2])
        plane = plane * self.images[section.image].scale[:2]
        if settings.align == "center" and not section.is_slab:
            plane -= bounds(plane).mean(axis=0)
        points = snapped(np.column_stack([plane, section.z]))
        order = canonical_order(points, self._codes(values, places, self._labels))
        places = places[order]
        rows = self._rows[section.image][places]
        given = [_numbers(values[name][places]) for name in settings.densities or ()]
        return (
            pd.DataFrame({"image": section.image, "place": places, "row": rows}),
            points[order],
            self._codes(values, places, self.nodes),
            np.reshape(given, (len(given), len(places))).T,
            self._zone_values(values, places),
        )

    def _codes(self, values: Any, places: NDArray[np.intp], names: Any) -> NDArray[Any]:
        if self.settings.densities:
            return np.full(len(places), -1, np.int16)
        return encode(values[self.settings.labels][places], names)

    def _zone_values(self, values: Any, places: NDArray[np.intp]) -> NDArray[Any]:
        if (column := self.settings.zone_column) is None:
            return np.zeros(0)
        chosen = values[column][places]
        labels = self.zone_labels
        return _numbers(chosen) if labels is None else encode(chosen, labels)


def _numbers(values: Any) -> NDArray[np.float64]:
    return pd.Series(values).to_numpy(np.float64, na_value=np.nan)
