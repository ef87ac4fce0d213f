"""Measuring the shortest distances between types in every image."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.abundance.areas import ESTIMATE, SHEET, TOO_FEW, VOLUME
from napari_cn.analysis.proximity.distances import (
    Distances,
    given_areas,
    save_columns,
    within_name,
)
from napari_cn.analysis.proximity.pairs import (
    check_size,
    pair_table,
    size_columns,
    typed_cells,
    why_missing,
    words,
)
from napari_cn.analysis.proximity.settings import DistanceSettings as Settings
from napari_cn.analysis.result import record
from napari_cn.analysis.types import choose_types, window_unit
from napari_cn.core.abundance.area import tissue_area
from napari_cn.core.proximity.distances import (
    DistanceSummary,
    random_distance,
    summarize_distances,
)
from napari_cn.core.windows import Radius
from napari_cn.core.windows.search import scaled
from napari_cn.data.calibration import SYMBOLS
from napari_cn.data.image import Image
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner, Workers
from napari_cn.threads import Threads

log = logging.getLogger(__name__)


def distances(
    source: Any,
    *,
    thresholds: Sequence[float] = Settings.thresholds,
    types: Sequence[str] | None = None,
    per_cell: Sequence[str] | None = None,
    labels: str = Settings.labels,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> Distances:
    """Measure from each cell to the nearest other cell of every type in its image.

    Distances are in µm where the images are calibrated, else in pixels.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    thresholds
        The fraction of cells at each of these distances or less is reported.
    types
        The types to pair.
    per_cell
        Types to store every cell's distance to, as the columns `Distance to TYPE`.
    labels
        The column of cell types.
    images
        The names of the images to use; by default all.
    workers
        How many images to work on at once, or a dask.distributed client.
    """
    settings = Settings(
        labels=labels,
        types=types,
        thresholds=thresholds,
        per_cell=per_cell,
    )
    source, runner = as_source(source), Runner.of(workers)
    column = source.resolve(labels)
    opened = source.open([column], images)
    chosen = choose_types(source, source.tally(opened, column), settings.types)
    if unknown := [name for name in settings.per_cell or () if name not in chosen]:
        raise InputError(
            f"There can be no distance to {listing(unknown)}, which is not among the "
            f"types. Choose from {listing(chosen, 40)}."
        )
    check_size(len(opened), len(chosen))
    unit = window_unit(opened, Radius()) or "px"
    if unit == "px":
        log.warning("With no pixel size, distances and thresholds are in pixels.")
    step = _Step(column, chosen, settings.thresholds, runner.threads(len(opened)))
    given = given_areas(source, opened)
    areas = {name: area * 1e6 for name, area in given.items() if unit == "um"}
    items = {name: (image, areas.get(name, np.nan)) for name, image in opened.items()}
    measured = runner.map(step, items, "Measuring distances", _describe)
    run = record(
        Distances.analysis,
        replace(settings, types=chosen),
        opened,
        [column],
        calibrated=True,
        details={"unit": unit, "areas": given},
        tables={"pairs": _table(measured, chosen, settings.thresholds, unit)},
    )
    if not settings.per_cell:
        return Distances(source, run).keep()
    with source.writing():
        return Distances(source, save_columns(source, run, runner))


@dataclass(frozen=True, eq=False)
class _Measured:
    sizes: NDArray[np.int64]
    summary: DistanceSummary
    area: float
    """In squared units of distance; NaN in 3D."""
    area_source: str


@dataclass(frozen=True)
class _Step:
    """Measures any one image, given its area if that is known."""

    labels: str
    types: tuple[str, ...]
    thresholds: Sequence[float]
    threads: Threads

    def __call__(self, item: tuple[Image, float]) -> _Measured:
        image, area = item
        cells = typed_cells(image, self.labels, self.types, keep_others=True)
        points, typed = scaled(cells.points, image.scale), cells.types >= 0
        area_source = SHEET
        if image.ndim == 3:
            area, area_source = np.nan, VOLUME
        elif np.isnan(area):
            area = tissue_area(points)
            area_source = TOO_FEW if np.isnan(area) else ESTIMATE
        summary = summarize_distances(
            points.compress(typed, axis=0),
            cells.types[typed],
            len(self.types),
            self.thresholds,
            self.threads,
        )
        sizes = np.bincount(cells.types[typed], minlength=len(self.types))
        return _Measured(sizes, summary, area, area_source)


def _describe(measured: _Measured) -> str:
    return f"{measured.sizes.sum():,} cells"


def _table(
    measured: Mapping[str, _Measured],
    types: Sequence[str],
    thresholds: Sequence[float],
    unit: str,
) -> pd.DataFrame:
    sizes = np.array([image.sizes for image in measured.values()])
    areas = np.array([image.area or np.nan for image in measured.values()])
    mean, median, within = (
        np.array([getattr(image.summary, name) for image in measured.values()])
        for name in ("mean", "median", "within")
    )
    sources = [image.area_source for image in measured.values()]
    cells = size_columns(sizes)
    targets = np.where(np.isnan(mean), 0, cells["n_to"] - np.eye(len(types)))
    random = random_distance(targets / areas[:, None, None])
    columns = {
        "mean": mean,
        "median": median,
        **{within_name(limit): within[:, i] for i, limit in enumerate(thresholds)},
        **cells,
        "random": random,
        "ratio": mean / random,
        "area_source": words(sources, np.indices(mean.shape)[0]),
        "unit": words([SYMBOLS[unit]], np.zeros(mean.shape, np.int8)),
        "reason": why_missing(sizes, np.isnan(mean)),
    }
    return pair_table("image", list(measured), types, columns)
