"""The two passes over the cells of a stage clustering: sampling, then labeling."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.clustering.pool import Known, Labeled, Tally, drawn, marker_rows
from napari_cn.analysis.clustering.result import class_column
from napari_cn.analysis.clustering.settings import StageSettings as Settings
from napari_cn.analysis.clustering.stage_result import StageClusters
from napari_cn.analysis.clustering.staging import Staging, stage_reads, staging_of
from napari_cn.analysis.clustering.subset import Subset, subset_of
from napari_cn.analysis.markers import check_markers
from napari_cn.analysis.neighborhoods.settings import WindowSettings
from napari_cn.analysis.neighborhoods.windows import UNCHANGED, Counted, Survey
from napari_cn.analysis.sampling import row_keys, shares
from napari_cn.core.arrays import Floats, group_sizes
from napari_cn.core.clustering.neighbors import Index
from napari_cn.core.clustering.stages import Outcome, Stage
from napari_cn.core.clustering.subspaces import Labels
from napari_cn.core.clustering.transforms import Transform
from napari_cn.core.neighborhoods.composition import fractions
from napari_cn.data.image import Image
from napari_cn.data.labels import MAX_LABELS
from napari_cn.data.source import Source
from napari_cn.errors import InputError, counted, listing
from napari_cn.runner import Runner
from napari_cn.threads import Threads

log = logging.getLogger(__name__)

_PROTOTYPES = 20_000
"""The fitted rows of which a cell outside the sample takes the nearest."""


@dataclass(frozen=True, eq=False)
class _Part:
    """One image, as a worker takes it."""

    image: Image
    features: Callable[[], Floats]
    stages: Callable[[], NDArray[np.signedinteger]]
    subset: Subset

    def load(self) -> tuple[Floats, NDArray[np.signedinteger], int]:
        """Its features, each cell's stage (-1: left out), and how many were meant."""
        rows, stages = (
            self.features(),
            np.where(self.subset.members(self.image), self.stages(), -1),
        )
        meant = int(np.count_nonzero(stages >= 0))
        stages[np.isnan(rows).any(axis=1)] = -1
        return rows, stages, meant


@dataclass(frozen=True, eq=False)
class _Labeler:
    """Gives the cells of one stage their clusters, counted from `first`."""

    known: Known
    prototypes: NDArray[np.floating]
    labels: Labels
    first: int
    scale: Transform

    @cached_property
    def _index(self) -> Index:
        return Index(self.scale(self.prototypes))

    def label(self, rows: Floats, threads: Threads) -> Labels:
        def nearest(new: Floats) -> Labels:
            return self.labels[
                self._index.nearest(1, self.scale(new), threads)[1][:, 0]
            ]

        return self.first + self.known.label(rows, nearest)


class StagedCells:
    """The features and stages of a source's cells, an image at a time."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        runner: Runner,
        images: Iterable[str] | None,
    ) -> None:
        self._settings, self._runner = settings, runner
        subset = subset_of(source, settings.within)
        check_markers(source, settings.features or ())
        own = settings.features or [source.resolve(settings.labels)]
        reads = (
            *dict.fromkeys([*own, *stage_reads(source, settings.stage), *subset.reads]),
        )
        StageClusters.claim(
            source, settings.name, [settings.name, class_column(settings.name)], reads
        )
        opened = source.open(reads, images)
        self._staging: Staging = staging_of(
            source, opened, settings.stage, settings.order
        )
        self.names = self._staging.names
        log.info("Stages in order: %s.", listing(self.names, 50))
        features, names, unit = _features(source, opened, settings, runner)
        self._parts = {
            key: _Part(
                image, features[key], partial(self._staging.codes, key, image), subset
            )
            for key, image in opened.items()
        }
        self.details = {
            "features": names,
            "unit": unit,
            "sheet": self._staging.of_image,
        }
        self.read = {"opened": opened, "reads": reads, "calibrated": unit is not None}

    def sample(self) -> list[Stage]:
        """For each stage that has usable cells, its different rows before any transform."""
        settings, counts = self._settings, self._staging.counts
        if settings.within is not None:
            found = self._runner.map(
                partial(_count, len(self.names)), self._parts, "Counting"
            )
            counts = pd.DataFrame(list(found.values()), list(found), self.names)
        most = [shares(counts[name].to_dict(), settings.sample) for name in self.names]
        items = {
            key: (part, [n[key] for n in most]) for key, part in self._parts.items()
        }
        parts = self._runner.map(
            partial(_draw, settings.seed), items, "Sampling", advice=UNCHANGED
        )
        stages = [
            _distinct(each, settings.seed) for each in zip(*parts.values(), strict=True)
        ]
        if empty := [
            n for n, s in zip(self.names, stages, strict=True) if not len(s.rows)
        ]:
            raise InputError(
                f"No cell of the stage {listing(empty)} has every feature"
                f"{f' and is within {settings.within!r}' if settings.within else ''}. "
                "Leave out the markers that it lacks, or leave it out of the order."
            )
        return stages

    def label(
        self, samples: Sequence[Stage], outcomes: Sequence[Outcome], scale: Transform
    ) -> Tally:
        """Every image's clusters."""
        counts = [len(outcome.best.sizes) for outcome in outcomes]
        if sum(counts) > MAX_LABELS:
            raise InputError(
                f"The stages fall into {sum(counts):,} clusters, and a column holds "
                f"{MAX_LABELS:,}. Take more neighbors or a lower resolution."
            )
        firsts = np.cumsum([0, *counts]).tolist()
        labelers = [
            _Labeler(
                Known.of(sample.rows, outcome.best.labels),
                sample.rows[:_PROTOTYPES],
                outcome.best.labels,
                first,
                scale,
            )
            for sample, outcome, first in zip(samples, outcomes, firsts, strict=False)
        ]
        threads = self._runner.threads(len(self._parts))
        step = partial(_label, labelers, firsts[-1], threads)
        stage_of = np.repeat(np.arange(len(counts)), counts)
        tally = Tally(
            self._runner.map(step, self._parts, "Assigning", str, UNCHANGED), stage_of
        )
        self._mention_left_out(tally.left_out)
        return tally

    def _mention_left_out(self, incomplete: int) -> None:
        total = sum(part.image.n_cells for part in self._parts.values())
        lack = "lack a marker" if self._settings.features else "have no window"
        staged = int(self._staging.counts.to_numpy().sum())
        for n, why in (
            (incomplete, lack),
            (total - staged, "are in none of the stages"),
        ):
            if n:
                log.warning("%s that %s got no cluster.", counted(n, "cell"), why)


def _features(
    source: Source, opened: Mapping[str, Image], settings: Settings, runner: Runner
) -> tuple[dict[str, Callable[[], Floats]], Sequence[str], str | None]:
    """A way to get each image's features, their names, and the unit that they rest on."""
    if markers := settings.features:
        return (
            {k: partial(marker_rows, i, markers) for k, i in opened.items()},
            markers,
            None,
        )
    windows = WindowSettings(labels=settings.labels, window=settings.window)
    survey = Survey(source, windows, runner, list(opened))
    steps = {
        k: partial(_compositions, survey.windows_of(k), i.n_cells)
        for k, i in opened.items()
    }
    return dict(steps), survey.types, survey.unit


def _compositions(windows: Callable[[], Counted], n_cells: int) -> Floats:
    counted = windows()
    rows = fractions(counted.spread(counted.windows.counts, n_cells, 0))
    rows[~rows.any(axis=1)] = np.nan
    return rows


def _count(n_stages: int, part: _Part) -> list[int]:
    stages = part.stages()[part.subset.members(part.image)]
    return group_sizes(stages, n_stages).tolist()


def _draw(seed: int, item: tuple[_Part, Sequence[int]]) -> list[tuple[Floats, int]]:
    """For each stage, a sample of the image's cells, and how many it has."""
    part, quotas = item
    rows, stages, _ = part.load()
    return [
        (
            drawn(part.image, rows, stages == i, most, seed),
            int(np.count_nonzero(stages == i)),
        )
        for i, most in enumerate(quotas)
    ]


def _distinct(parts: Sequence[tuple[Floats, int]], seed: int) -> Stage:
    """The images' samples as one stage, in a random order that the values decide."""
    rows = np.concatenate([rows for rows, _ in parts])
    cells = np.concatenate(
        [np.full(len(r), total / max(len(r), 1)) for r, total in parts]
    )
    _, firsts, inverse = np.unique(
        row_keys(rows.T, seed), return_index=True, return_inverse=True
    )
    return Stage(rows[firsts], np.bincount(inverse, cells).astype(np.float64).round(6))


def _label(
    labelers: Sequence[_Labeler], k: int, threads: Threads, part: _Part
) -> Labeled:
    rows, stages, meant = part.load()
    labels = np.full(len(rows), -1, np.int32)
    for i in np.unique(stages[stages >= 0]):
        labels[stages == i] = labelers[i].label(rows[stages == i], threads)
    return Labeled.of(part.image, rows, labels, k, meant)
