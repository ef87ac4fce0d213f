"""Checking that a project's cells lie on their pixels and masks."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from napari_cn.data.calibration import SYMBOLS, Calibration
from napari_cn.data.pictures.fit import fit
from napari_cn.data.project import pixels
from napari_cn.data.project.masks import cell_labels, pixel_positions
from napari_cn.data.project.project import Project
from napari_cn.data.project.store import Store
from napari_cn.errors import listing
from napari_cn.runner import Runner, Workers

log = logging.getLogger(__name__)

COLUMNS = (
    *("width", "height", "channels", "pixel_size"),
    *("cells", "outside", "with shape", "likely unit"),
)


def check_images(
    project: Project, images: Iterable[str] | None = None, workers: Workers = None
) -> pd.DataFrame:
    """A row for each image that has pixels or a mask. What looks wrong is logged.

    `outside` counts the cells off the image, and `with shape` those that have an object
    of the mask to themselves. `likely unit` is filled in where the cells fit the image
    far better in the other unit.
    """
    opened = project.open([], images)
    items = {name: (project.store(name), i.calibration) for name, i in opened.items()}
    rows = Runner.of(workers).map(_check, items, "Checking")
    rows = {name: row for name, row in rows.items() if row}
    index = pd.Index(list(rows), name="image", dtype=object)
    report = pd.DataFrame(list(rows.values()), index, COLUMNS)
    report["with shape"] = report["with shape"].astype("Int64")
    _point_out(report)
    return report


def _check(item: tuple[Store, Calibration]) -> dict[str, Any]:
    store, calibration = item
    image, mask = pixels.read_pixels(store), pixels.read_labels(store)
    if (picture := image or mask) is None:
        return {}
    points = pixel_positions(store, 1)
    found, shaped = fit(points, calibration, picture.shape), None
    if mask:
        labels = cell_labels(store, calibration.per_pixel or 1).labels
        shaped = (np.unique_counts(labels[labels > 0]).counts == 1).sum()
    row = (
        *(*picture.shape[::-1], len(image.channels) if image else 0),
        *(
            calibration.pixel_size,
            len(points),
            found.outside,
            shaped,
            found.likely_unit,
        ),
    )
    return dict(zip(COLUMNS, row, strict=True))


def _point_out(report: pd.DataFrame) -> None:
    unmatched = (report["with shape"] < 0.8 * report["cells"]).fillna(False)
    if unmatched.any():
        log.warning(
            "Only %s of %s cells in %s have a shape of their own in the mask. It should "
            "be the mask that they were measured in, with a number for each cell.",
            f"{report['with shape'][unmatched].sum():,}",
            f"{report['cells'][unmatched].sum():,}",
            listing(report.index[unmatched]),
        )
    if len(spilled := report[report["outside"] > 0]):
        log.warning(
            "%s of %s cells fall outside their image in %s. That nearly always means µm "
            "taken for pixels or the reverse, or a wrong pixel size.",
            f"{spilled['outside'].sum():,}",
            f"{spilled['cells'].sum():,}",
            listing(spilled.index),
        )
    for unit, rows in report.groupby("likely unit"):
        log.warning(
            "The cells of %s would fit their image if their unit were %s.",
            listing(rows.index),
            SYMBOLS[unit],
        )
