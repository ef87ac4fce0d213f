"""The composition of every cell's window, as a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from napari_cn.analysis.neighborhoods.settings import WindowSettings
from napari_cn.analysis.neighborhoods.windows import Counted, Counts, Survey
from napari_cn.core.neighborhoods.composition import fractions
from napari_cn.core.windows import (
    Window,
)
from napari_cn.data.image import Image
from napari_cn.data.sources import as_source
from napari_cn.runner import Runner, Workers


def compositions(
    source: Any,
    window: Window = WindowSettings.window,
    *,
    include_center: bool = WindowSettings.include_center,
    types: Sequence[str] | None = None,
    labels: str = WindowSettings.labels,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> pd.DataFrame:
    """The fraction of each type (columns) in each cell's window (rows).

    A window with no counted cell is all zeros. Rows are those of the table or layer,
    or of `project.read()`; several projects follow one another.
    """
    source = as_source(source)
    settings = WindowSettings(
        labels=labels,
        window=window,
        types=types,
        include_center=include_center,
    )
    survey = Survey(source, settings, Runner.of(workers), images)
    parts = survey.map(_cell_counts, "Collecting windows")
    rows = np.concatenate(source.input_rows(list(parts)))
    order = np.argsort(rows, kind="stable")
    values = fractions(np.concatenate(list(parts.values()))[order])
    return pd.DataFrame(values, pd.Index(rows[order]), list(survey.types), copy=False)


def _cell_counts(image: Image, counted: Counted) -> Counts:
    return counted.spread(counted.windows.counts, image.n_cells, 0)
