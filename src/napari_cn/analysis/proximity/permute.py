"""Running the permutation test of interactions on every image."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.proximity.interactions import (
    NOT_SIGNIFICANT,
    Interactions,
    verdicts,
)
from napari_cn.analysis.proximity.pairs import (
    check_size,
    group_members,
    pair_table,
    size_columns,
    typed_cells,
    why_missing,
)
from napari_cn.analysis.proximity.settings import InteractionSettings as Settings
from napari_cn.analysis.result import record
from napari_cn.analysis.types import choose_types, window_unit
from napari_cn.core.proximity.interactions import (
    ImageTest,
    Pool,
    assess_image,
    two_sided,
)
from napari_cn.core.statistics.corrections import ALPHA
from napari_cn.core.windows import Window, neighbor_graph
from napari_cn.data.image import Image
from napari_cn.data.labels import natural_order
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError, counted
from napari_cn.runner import Runner, Workers
from napari_cn.threads import Threads

log = logging.getLogger(__name__)

MOST_COUNTS = 100_000_000
"""Permutations times pairs: 10,000 of 100 types."""
COUNTS_AT_ONCE = 64_000_000


def interactions(
    source: Any,
    window: Window = Settings.window,
    permutations: int = Settings.permutations,
    *,
    types: Sequence[str] | None = None,
    within: str | None = Settings.within,
    keep_others: bool = Settings.keep_others,
    significance: str = Settings.significance,
    seed: int = Settings.seed,
    labels: str = Settings.labels,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> Interactions:
    """Test which cell types are neighbors more, or less, often than by chance.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    window
        Which cells are neighbors. `Nearest(10)` is a center and nine neighbors.
    permutations
        How often each image's labels are shuffled. 0 gives effects and z, but no p.
    types
        The types to pair.
    within
        A column of regions, such as "CN", that labels are shuffled within.
    keep_others
        Whether cells of other types, or of none, stay in the graph and the shuffle.
    significance
        Whether pairs are called by "q" or by the uncorrected "p".
    seed
        Decides the shuffles, together with each image's name.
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
        window=window,
        permutations=permutations,
        within=within,
        keep_others=keep_others,
        significance=significance,
        seed=seed,
    )
    source, runner = as_source(source), Runner.of(workers)
    reads = tuple(source.resolve(c) for c in (labels, within) if c is not None)
    opened = source.open(reads, images)
    chosen = choose_types(source, source.tally(opened, reads[0]), settings.types)
    settings = replace(settings, types=chosen)
    _check(settings, reads, len(opened), len(chosen))
    unit = window_unit(opened, window)
    regions = natural_order(source.tally(opened, reads[1])) if reads[1:] else None
    step = _Step(settings, reads, chosen, regions, runner.threads(len(opened)))
    groups = list(group_members(source.images, list(opened)).values())
    tests, pooled = _test_images(step, opened, groups, runner)
    table = _table({name: tests[name] for name in opened}, chosen, settings)
    _warn_of_too_few_permutations(table, settings)
    run = record(
        Interactions.analysis,
        settings,
        opened,
        reads,
        calibrated=unit is not None,
        details={"unit": unit, "groups": groups},
        tables={"pairs": table, "pooled": pd.DataFrame({"p": np.ravel(pooled)})},
    )
    return Interactions(source, run).keep()


@dataclass(frozen=True)
class _Step:
    """Tests any one image."""

    settings: Settings
    reads: tuple[str, ...]
    types: tuple[str, ...]
    regions: list[str] | None
    threads: Threads

    def __call__(self, image: Image) -> ImageTest:
        settings = self.settings
        cells = typed_cells(image, self.reads[0], self.types, settings.keep_others)
        regions = None
        if self.regions is not None:
            regions = image.codes(self.reads[1], self.regions)[cells.rows]
        return assess_image(
            neighbor_graph(
                cells.points, settings.window, scale=image.scale, threads=self.threads
            ),
            cells.types,
            len(self.types),
            regions=regions,
            permutations=settings.permutations,
            rng=image.rng(settings.seed),
            threads=self.threads,
        )


def _check(
    settings: Settings, reads: tuple[str, ...], n_images: int, n_types: int
) -> None:
    check_size(n_images, n_types)
    if len(set(reads)) < len(reads):
        raise InputError(
            f"Shuffling {reads[0]!r} within itself changes nothing. Choose a column of "
            "regions, such as CN."
        )
    if settings.permutations * n_types**2 > MOST_COUNTS:
        raise InputError(
            f"{n_types:,} types allow at most {MOST_COUNTS // n_types**2:,} "
            "permutations. Choose fewer of either."
        )


def _test_images(
    step: _Step, images: Mapping[str, Image], groups: list[list[str]], runner: Runner
) -> tuple[dict[str, ImageTest], list[NDArray[np.float64]]]:
    """Each image's test, and the pooled p of all images and then of each group."""
    shape = len(step.types), step.settings.permutations
    batches = [*map(sorted, groups), sorted(set(images).difference(*groups))]
    ordered = {name: images[name] for names in batches for name in names}
    results = _in_parts(step, ordered, runner)
    tests, pooled, overall = {}, [], Pool(*shape)
    for names in batches:
        pool = Pool(*shape)
        for name, test in islice(results, len(names)):
            runner.check()
            pool.add(test)
            tests[name] = replace(test, null=np.zeros((0, 0), np.uint8))
        pooled.append(pool.p())
        overall.merge(pool)
    return tests, [overall.p(), *pooled[:-1]]


def _in_parts(
    step: _Step, images: Mapping[str, Image], runner: Runner
) -> Iterator[tuple[str, ImageTest]]:
    """Test as many images at a time as there is room for the permutations of."""
    per_image = max(1, step.settings.permutations) * len(step.types) ** 2
    size, names = max(COUNTS_AT_ONCE // per_image, runner.workers), list(images)
    starts = range(0, len(names), size)
    for i, start in enumerate(starts, 1):
        stage = "Testing pairs" + f", part {i} of {len(starts)}" * (len(starts) > 1)
        part = {name: images[name] for name in names[start : start + size]}
        yield from runner.map(step, part, stage, _describe).items()


def _describe(test: ImageTest) -> str:
    return f"{test.observed.sum():,} links, {test.testable.sum():,} testable pairs"


def _table(
    tests: Mapping[str, ImageTest], types: Sequence[str], settings: Settings
) -> pd.DataFrame:
    sizes, observed, expected, z, p_high, p_low = (
        np.array([getattr(test, name) for test in tests.values()])
        for name in ("sizes", "observed", "expected", "z", "p_high", "p_low")
    )
    untestable = np.isnan(z)
    share = observed / observed.max(axis=2, keepdims=True).clip(min=1)
    columns = {
        **size_columns(sizes),
        "observed": observed,
        "expected": expected,
        "z": z,
        "effect": np.where(
            untestable, np.nan, np.log2((observed + 1) / (expected + 1))
        ),
        "p_high": p_high,
        "p_low": p_low,
        **verdicts(two_sided(p_high, p_low), z, settings.significance),
        "reason": why_missing(sizes, untestable),
        "scimap_score": np.where(observed >= expected * (1 - 1e-12), share, -share),
    }
    return pair_table("image", list(tests), types, columns)


def _warn_of_too_few_permutations(table: pd.DataFrame, settings: Settings) -> None:
    if not settings.permutations:
        return
    smallest = 2 / (settings.permutations + 1)
    extreme = table["p"] <= smallest * (1 + 1e-9)
    missed = table["image"][extreme & (table["call"] == NOT_SIGNIFICANT)]
    if smallest > ALPHA:
        log.warning(
            "With %s, no p can reach %g. Use 1,000.",
            counted(settings.permutations, "permutation"),
            ALPHA,
        )
    elif len(missed):
        log.warning(
            "In %s, pairs with the smallest possible p (%.2g) do not survive the "
            "correction. More permutations, or fewer types, could show them.",
            counted(missed.nunique(), "image"),
            smallest,
        )
