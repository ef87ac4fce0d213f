"""The windows of every image of a source: counted, sampled, and handed to later steps."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from napari_cn.analysis.abundance.populations import within_regions
from napari_cn.analysis.neighborhoods.settings import WindowSettings
from napari_cn.analysis.result import record
from napari_cn.analysis.types import choose_types, window_unit
from napari_cn.core.neighborhoods.sampling import draw, quotas
from napari_cn.core.windows import (
    Nearest,
    Window,
    WindowCounts,
    canonical_order,
    count_windows,
)
from napari_cn.data.image import Image
from napari_cn.data.labels import natural_order
from napari_cn.data.run import Run
from napari_cn.data.source import UNCHANGED, Source
from napari_cn.errors import listing
from napari_cn.runner import Runner
from napari_cn.threads import Threads

log = logging.getLogger(__name__)

T = TypeVar("T")
Counts = NDArray[np.unsignedinteger]


@dataclass(frozen=True, eq=False)
class Counted:
    """The windows of an image's cells with a position, in canonical order."""

    order: NDArray[np.intp]
    """For each window, the row of its center in the image."""
    windows: WindowCounts

    def at(self, centers: NDArray[np.intp] | None) -> WindowCounts:
        """The windows around some cells, or around all."""
        if centers is None:
            return self.windows
        return replace(self.windows, counts=self.windows.counts[centers])

    def spread(self, values: NDArray[Any], n_cells: int, blank: float) -> NDArray[Any]:
        """Values per window as values per cell, in the image's own order."""
        spread = np.full((n_cells, *values.shape[1:]), blank, values.dtype)
        spread[self.order] = values
        return spread


@dataclass(frozen=True)
class _Counter:
    """Counts the windows of any image."""

    labels: str
    window: Window
    include_center: bool
    names: tuple[str, ...]
    types: tuple[str, ...]
    cut: bool
    """Whether cells without a label lie outside the tissue, as far as windows go."""
    threads: Threads

    @property
    def choices(self) -> tuple[object, ...]:
        """All that decides the counts."""
        labeling = self.labels, self.names, self.types, self.cut
        return self.window, self.include_center, *labeling

    def prepare(
        self, image: Image
    ) -> tuple[NDArray[np.intp], Callable[..., WindowCounts]]:
        """The canonical order, and a function that counts around given `centers`."""
        points, codes = image.points(), image.codes(self.labels, self.names)
        order = canonical_order(points, codes)
        if self.cut:
            order = order[codes[order] >= 0]
        column = {name: i for i, name in enumerate(self.types)}
        columns = np.array([*(column.get(n, -1) for n in self.names), -1], np.int16)
        return order, partial(
            count_windows,
            points.take(order, axis=0),
            columns[codes[order]],
            len(self.types),
            self.window,
            include_center=self.include_center,
            scale=image.scale,
            threads=self.threads,
        )

    def __call__(self, image: Image) -> Counted:
        order, count = self.prepare(image)
        return Counted(order, count())


class Survey:
    """The windows of a source's images under one choice of window and types.

    Cells in memory are counted once, and the counts are kept for the next run. A
    project is counted anew in each pass, so that a worker holds one image at a time.
    With `fixed_types`, as for a saved model, a type need not occur.
    """

    def __init__(
        self,
        source: Source,
        settings: WindowSettings,
        runner: Runner,
        images: Iterable[str] | None = None,
        fixed_types: bool = False,
    ) -> None:
        self.source, self.runner = source, runner
        self.labels = source.resolve(settings.labels)
        self.images = source.open([self.labels], images)
        self.present = source.tally(self.images, self.labels)
        """Cells per image and label."""
        self.unit = window_unit(self.images, settings.window)
        """The unit of distances, or None if they do not matter."""
        if fixed_types and settings.types:
            self.types = tuple(settings.types)
        else:
            self.types = choose_types(source, self.present, settings.types)
        self._counter = _Counter(
            self.labels,
            settings.window,
            settings.include_center,
            tuple(natural_order(self.present.columns)),
            self.types,
            within_regions(source, self.labels),
            runner.threads(len(self.images)),
        )
        self._mention_small_images(settings)
        self._counted = self._remembered() if source.cache is not None else {}

    def record(self, analysis: str, settings: Any, **fields: Any) -> Run:
        """A new run on these windows."""
        calibrated = self.unit is not None
        return record(
            analysis,
            settings,
            self.images,
            [self.labels],
            calibrated=calibrated,
            **fields,
        )

    def map(
        self,
        step: Callable[[Image, Counted], T],
        stage: str,
        describe: Callable[[T], str] = lambda value: "done",
    ) -> dict[str, T]:
        """`step(image, its windows)` for every image."""
        items = {n: (image, self._counted.get(n)) for n, image in self.images.items()}
        visit = partial(_visit, self._counter, step)
        return self.runner.map(visit, items, stage, describe, UNCHANGED)

    def in_name_order(self) -> list[str]:
        """The images in an order that does not depend on how they were given."""
        return sorted(self.images, key=lambda name: (self.images[name].name, name))

    def draw(self, wanted: Mapping[str, int], seed: int) -> dict[str, Counts]:
        """Up to the wanted number of non-empty windows from each named image."""
        items = {n: (self.images[n], self._counted.get(n), wanted[n]) for n in wanted}
        step = partial(_sample, self._counter, seed)
        return self.runner.map(step, items, "Sampling", _size, UNCHANGED)

    def windows_of(self, name: str) -> Callable[[], Counted]:
        """A picklable way to get one image's windows, for a step that reads more."""
        counted = self._counted.get(name)
        return partial(_visit, self._counter, _windows, (self.images[name], counted))

    def sample(self, total: int | Literal["all"], seed: int) -> dict[str, Counts]:
        """Non-empty windows drawn evenly from the images; all of a single image."""
        names = self.in_name_order()
        supply = {name: self.images[name].n_cells for name in names}
        if total == "all" or len(names) == 1:
            total = sum(supply.values())
        drawn: dict[str, Counts] = {}
        # An image may hold fewer windows than cells. The others then make up for it.
        while wanted := {
            name: int(quota)
            for name, quota in zip(
                names, quotas([*supply.values()], total), strict=True
            )
            if name not in drawn or len(drawn[name]) != quota
        }:
            drawn |= self.draw(wanted, seed)
            for name, quota in wanted.items():
                if len(drawn[name]) < quota:
                    supply[name] = len(drawn[name])
        return drawn

    def _remembered(self) -> Mapping[str, Counted]:
        cache = self.source.cache if self.source.cache is not None else {}
        inputs = {
            n: i.fingerprint(self.unit is not None) for n, i in self.images.items()
        }
        key = self._counter.choices, inputs
        if cache.get("windows", [None])[0] == key:
            log.info("The windows of the last run still hold.")
        else:
            cache.pop("windows", None)
            counted = self.runner.map(
                self._counter, self.images, "Finding windows", _reach
            )
            cache["windows"] = key, counted
        return cache["windows"][1]

    def _mention_small_images(self, settings: WindowSettings) -> None:
        if isinstance(settings.window, Nearest):
            least = settings.window.cells + (not settings.include_center)
            if small := [
                n for n, image in self.images.items() if image.n_cells < least
            ]:
                log.warning(
                    "Too few cells to fill a window, so each holds the whole image: %s.",
                    listing(small, 20),
                )


def _visit(
    counter: _Counter,
    step: Callable[[Image, Counted], T],
    item: tuple[Image, Counted | None],
) -> T:
    image, counted = item
    return step(image, counted or counter(image))


def _sample(
    counter: _Counter, seed: int, item: tuple[Image, Counted | None, int]
) -> Counts:
    """Up to `quota` windows. Only the drawn cells are queried, unless some are empty."""
    image, counted, quota = item
    order, count = (counted.order, counted.at) if counted else counter.prepare(image)
    rng = image.rng(seed)
    if quota < len(order):
        drawn = count(centers=draw(len(order), quota, rng)).counts
        if drawn.any(axis=1).all():
            return drawn
    every = count(centers=None).counts
    filled = np.einsum("ij->i", every, dtype=np.uint32) > 0
    every = every if filled.all() else every[filled]
    return every[draw(len(every), quota, rng)] if quota < len(every) else every


def _windows(image: Image, counted: Counted) -> Counted:
    return counted


def _size(counts: Counts) -> str:
    return f"{len(counts):,} windows"


def _reach(counted: Counted) -> str:
    reach = counted.windows.reach
    return _size(counted.windows.counts) + (
        f", edges up to {reach:.3g}" if reach else ""
    )
