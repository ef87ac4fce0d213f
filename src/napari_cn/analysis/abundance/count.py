"""Counting cells by label or gate."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from napari_cn.analysis.abundance import areas
from napari_cn.analysis.abundance.counting import count_table, take_census, with_areas
from napari_cn.analysis.abundance.gaps import without_gaps
from napari_cn.analysis.abundance.result import Abundance, sheet_of
from napari_cn.analysis.abundance.settings import AbundanceSettings as Settings
from napari_cn.analysis.abundance.settings import Measure
from napari_cn.analysis.neighborhoods.columns import CN
from napari_cn.analysis.result import record
from napari_cn.data.run import Run
from napari_cn.data.source import Source
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner, Workers


def abundance(
    source: Any,
    labels: str = Settings.labels,
    *,
    measure: Measure = Settings.measure,
    types: Sequence[str] | None = None,
    within: str | None = None,
    gates: bool = Settings.gates,
    of: Sequence[str] | str | None = None,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> Abundance:
    """Count each label per image and patient: fractions, proportions and densities.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    labels
        The column to count: cell types, a phenotype, clusters, "CN" or "CN Class".
    measure
        What the plots show: "fraction", "proportion", "density" or "count". The tables
        have them all.
    types
        The labels to report. The others still count toward the total.
    within
        A second column, such as "CN", within each of whose labels to count.
    gates
        For a column made by `gate`: count a cell in every gate that it passes.
    of
        The parent of proportions: some labels taken together, or one gate.
    images
        The names of the images to use; by default all.
    workers
        How many images to work on at once, or a dask.distributed client.
    """
    settings = Settings(
        labels=labels,
        measure=measure,
        types=types,
        within=within,
        gates=gates,
        of=of,
    )
    return count(as_source(source), settings, images, Runner.of(workers)).keep()


def count(
    source: Source, settings: Settings, images: Iterable[str] | None, runner: Runner
) -> Abundance:
    """`abundance`, without storing it."""
    run = counting_run(Abundance.analysis, source, settings, images, runner, True)
    return Abundance(source, run)


def counting_run(
    analysis: str,
    source: Source,
    settings: Settings,
    images: Any,
    runner: Runner,
    measure_areas: bool,
) -> Run:
    """The counts, and the part of the sample sheet that they are to be read with."""
    settings = replace(
        settings,
        labels=_label_column(source, settings.labels),
        within=settings.within and _label_column(source, settings.within),
    )
    census = take_census(source, settings, images, runner)
    table = count_table(census, settings)
    measure_areas = measure_areas and not settings.within
    if measure_areas:
        table = with_areas(table, census, source.images, runner)
    table = without_gaps(table, census, settings, runner)
    if settings.measure == "density":
        _refuse_without_area(table)
    owner = source.owner(CN)
    return record(
        analysis,
        settings,
        census.opened,
        census.reads,
        calibrated=measure_areas,
        details={
            "of_images": len(source.images),
            "whole": census.whole,
            "colors": source.colors(settings.labels),
            "cn_version": owner and owner.columns[CN],
            "sheet": sheet_of(source, list(census.opened), settings, measure_areas),
        },
        tables={"counts": table},
    )


def _label_column(source: Source, column: str) -> str:
    column = source.resolve(column)
    if not source.kind(column).labels:
        raise InputError(
            f"{column!r} does not hold labels. "
            f"Choose from {listing(source.label_columns(), 20) or 'none'}."
        )
    return column


def _refuse_without_area(table: pd.DataFrame) -> None:
    reasons = {
        areas.UNCALIBRATED: "are in pixels. Give them a pixel size, or an area",
        areas.VOLUME: "are 3D, so their area is not estimated. Give them an area",
    }
    for source, reason in reasons.items():
        if len(names := table["image"][table["area_source"] == source].unique()):
            raise InputError(
                f"There is no density per mm² for {listing(names)}: the cells {reason} "
                "in the sample sheet."
            )
