"""Pass 2: give every cell its CN, then save the images."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.neighborhoods.columns import (
    ANALYSIS,
    CN,
    COLUMNS,
    DIVERSITY,
    final_columns,
)
from napari_cn.analysis.neighborhoods.model import Model
from napari_cn.analysis.neighborhoods.result import Neighborhoods, with_names
from napari_cn.analysis.neighborhoods.windows import Counted, Survey
from napari_cn.core.arrays import group_sizes
from napari_cn.core.neighborhoods.centers import Centers
from napari_cn.core.neighborhoods.composition import diversity, sum_fractions
from napari_cn.core.neighborhoods.palette import adjacency, contrasting_palette
from napari_cn.data.image import Deferred, Image
from napari_cn.data.run import Run
from napari_cn.errors import InputError, counted

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Assigned:
    """One image under a model. CNs are counted from 0, in the order of the centers."""

    columns: Deferred
    sizes: NDArray[np.int64]
    sums: NDArray[np.float64]
    """(CNs, types): the fractions of each CN's windows, added up."""
    touching: NDArray[np.float64]
    """(CNs, CNs): about how many cells have a neighbor in the other CN."""
    lonely: int
    """The windows that count one cell or none."""


def assign_images(survey: Survey, centers: Centers) -> dict[str, Assigned]:
    return survey.map(
        partial(_assign, centers),
        "Assigning",
        lambda image: f"{image.sizes.sum():,} cells with a CN",
    )


def assign_and_save(survey: Survey, model: Model, fitted: int | None) -> Neighborhoods:
    """Assign and save every image. `fitted` counts the windows of a new model.

    Nothing is saved until every image is assigned. That is what lets a new model's
    CNs be numbered by their true size, and colored by which of them touch.
    """
    if survey.labels in COLUMNS:
        raise InputError(
            f"A run would replace {survey.labels!r}, the very column that it reads. "
            "Copy the column under another name first."
        )
    images = assign_images(survey, model.centers)
    sizes = np.array([image.sizes for image in images.values()])
    order = np.arange(sizes.shape[1])
    if fitted is not None:
        order = np.argsort(-sizes.sum(axis=0), kind="stable")
        touching = np.sum([image.touching for image in images.values()], axis=0)
        model = replace(
            model,
            centers=replace(model.centers, centers=model.centers.centers[order]),
            colors=tuple(contrasting_palette(touching[np.ix_(order, order)])),
        )
    sums = np.array([image.sums[order] for image in images.values()])
    run = _record(survey, model, sizes[:, order], sums, fitted)
    if any(model.names):
        run = with_names(run, model, run.id)
    save_images(survey, run, images, order)
    if unassigned := run.details["unassigned"]:
        log.warning(
            "CN -1 for %s with an empty window, no position or outside the region gates.",
            counted(unassigned, "cell"),
        )
    if (lonely := sum(image.lonely for image in images.values())) > sizes.sum() / 2:
        log.warning(
            "%s hold one counted cell or none, so these CNs say little more than the "
            "cell types do. Check the window's size and unit, and the ticked types.",
            counted(lonely, "window"),
        )
    return Neighborhoods(survey.source, run)


def save_images(
    survey: Survey, run: Run, images: dict[str, Assigned], order: NDArray[np.intp]
) -> None:
    """Save assigned images under `run`, whose CN 1 is center `order[0]`."""
    numbers = np.append(np.argsort(order) + 1, -1).astype(np.int16)
    classes = run.details.get("classes")
    columns = {
        name: partial(final_columns, image.columns, numbers, classes)
        for name, image in images.items()
    }
    survey.source.save(run, columns, survey.runner)


def _assign(centers: Centers, image: Image, found: Counted) -> Assigned:
    counts, contacts = found.windows.counts, found.windows.contacts
    n_cns = len(centers.centers)
    labels = centers.assign(counts)
    columns = {
        CN: found.spread(labels, image.n_cells, -1),
        DIVERSITY: found.spread(diversity(counts), image.n_cells, np.nan),
    }
    return Assigned(
        image.keep(columns),
        group_sizes(labels, n_cns),
        sum_fractions(counts, labels, n_cns),
        np.rint(
            adjacency(labels, contacts, n_cns) * len(labels) / max(len(contacts), 1)
        ),
        int(np.count_nonzero(np.einsum("ij->i", counts, dtype=np.uint32) < 2)),
    )


def _record(
    survey: Survey,
    model: Model,
    sizes: NDArray[np.int64],
    sums: NDArray[np.float64],
    fitted: int | None,
) -> Run:
    """The run, from the (images, CNs) sizes and (images, CNs, types) sums."""
    n_images, n_cns, n_types = sums.shape
    by_image = pd.DataFrame(sums.reshape(-1, n_types)).add_prefix("sum ")
    by_image.insert(0, "image", np.repeat(list(survey.images), n_cns))
    by_image.insert(1, CN, np.tile(np.arange(1, n_cns + 1), n_images))
    by_image.insert(2, "cells", sizes.ravel())
    n_cells = sum(image.n_cells for image in survey.images.values())
    return survey.record(
        ANALYSIS,
        model.settings,
        writes=(CN, DIVERSITY),
        claims=COLUMNS,
        colors={CN: {str(i): color for i, color in enumerate(model.colors, 1)}},
        details={
            "model": model.as_json(),
            "fitted": fitted,
            "images": n_images,
            "unassigned": n_cells - int(sizes.sum()),
        },
        tables={"images": by_image},
    )
