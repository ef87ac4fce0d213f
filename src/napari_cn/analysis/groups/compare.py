"""Comparing the abundance of labels or gates between groups of patients."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from napari_cn.analysis.abundance.count import counting_run
from napari_cn.analysis.abundance.settings import Measure
from napari_cn.analysis.groups.result import GroupComparison
from napari_cn.analysis.groups.samples import compared_samples, sheet_with
from napari_cn.analysis.groups.settings import ComparisonSettings as Settings
from napari_cn.analysis.neighborhoods.columns import CN
from napari_cn.data.source import Source
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError
from napari_cn.runner import Runner, Workers

log = logging.getLogger(__name__)


def compare_groups(
    source: Any,
    by: str | None = None,
    *,
    labels: str | None = None,
    measure: Measure = Settings.measure,
    types: Sequence[str] | None = None,
    within: str | None = None,
    gates: bool = Settings.gates,
    of: Sequence[str] | str | None = None,
    group: str = Settings.group,
    groups: Sequence[str] | None = None,
    pairs: Sequence[Any] | None = None,
    unit: Literal["patient", "image"] = Settings.unit,
    ordered: bool = Settings.ordered,
    stars: Literal["q", "bonferroni", "p"] = Settings.stars,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> GroupComparison:
    """Test whether each label's abundance differs between groups of patients.

    The counts of a patient's images are added up first. Patients who are in both
    groups of a pair are tested as pairs.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    by, labels
        Two names for the column to count. By default "CN", or the cell types if there
        are no CNs.
    measure, types, within, gates, of
        What to compare, as for `abundance`.
    group
        The column of `source.images`, or of the cells, that names the groups.
    groups
        The groups to compare, in the order of their stages; by default all.
    pairs
        The pairs of groups to test, as in `[("A", "B")]`; by default all.
    unit
        "image" makes each image an observation, which overstates the evidence.
    ordered
        Whether to test for a trend along the groups too.
    stars
        What the brackets of the plots show: "q", "bonferroni" or "p".
    images
        The names of the images to use; by default all.
    workers
        How many images to work on at once, or a dask.distributed client.
    """
    if by and labels and by != labels:
        raise InputError(
            f"by and labels both name the column to count, so give one. To count "
            f"{labels!r} within each {by!r}, write by={labels!r}, within={by!r}."
        )
    source = as_source(source)
    settings = Settings(
        labels=by or labels or usual_labels(source, within),
        measure=measure,
        types=types,
        of=of,
        within=within,
        gates=gates,
        group=group,
        unit=unit,
        ordered=ordered,
        stars=stars,
        groups=groups,
        pairs=pairs,
    )
    result = compare(source, settings, images, Runner.of(workers))
    for note in result.notes:
        log.warning("%s", note)
    return result.keep()


def compare(
    source: Source, settings: Settings, images: Iterable[str] | None, runner: Runner
) -> GroupComparison:
    """`compare_groups`, without storing it."""
    # This refuses unusable groups before any cell is read.
    compared_samples(sheet_with(source, settings.group), settings)
    by_area = settings.measure == "density"
    analysis = GroupComparison.analysis
    run = counting_run(analysis, source, settings, images, runner, by_area)
    return GroupComparison(source, run)


def usual_labels(source: Source, within: str | None = None) -> str:
    """The column to compare when none is named."""
    return CN if CN in source.columns and not within else "cell_type"
