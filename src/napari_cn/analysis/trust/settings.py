"""The settings of the three checks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from napari_cn.analysis.groups.settings import GroupSettings
from napari_cn.analysis.neighborhoods.settings import NeighborhoodSettings
from napari_cn.data.labels import as_name
from napari_cn.errors import InputError
from napari_cn.settings import (
    about,
    check_positive,
    check_whole,
    listed,
    setting,
    settle,
)

MOST_REPEATS = 200
MOST_CNS = 100


def _seeds(default: int) -> Any:
    text = "How many times to fit again with another seed."
    return setting(default, "Other seeds", text, limits=(1, 50))


def _resamples(default: int) -> Any:
    text = "How many times to fit again on patients drawn with replacement."
    return setting(default, "Resamples", text, limits=(0, MOST_REPEATS))


def _whole(settings: Any, highest: int, **least: int) -> None:
    for name, low in least.items():
        settle(
            settings, **{name: check_whole(name, getattr(settings, name), low, highest)}
        )


@dataclass(frozen=True, kw_only=True)
class TrustSettings:
    seeds: int = _seeds(5)
    resamples: int = _resamples(10)

    def __post_init__(self) -> None:
        _whole(self, MOST_REPEATS, seeds=1, resamples=0)


@dataclass(frozen=True, kw_only=True)
class SweepSettings(NeighborhoodSettings):
    """Those of a run, with a range in place of `n_cns`."""

    fewest: int = setting(4, "From", "The fewest CNs to try.", limits=(2, 30))
    most: int = setting(15, "To", "The most CNs to try.", limits=(2, 30))
    seeds: int = _seeds(2)
    resamples: int = _resamples(3)

    def __post_init__(self) -> None:
        _whole(self, MOST_CNS, fewest=2, most=2)
        if self.most < self.fewest:
            raise InputError(
                f"A sweep cannot go from {self.fewest} down to {self.most} CNs. "
                "Swap the two."
            )
        _whole(self, MOST_REPEATS, seeds=1, resamples=0)
        super().__post_init__()

    def of_run(self, n_cns: int) -> NeighborhoodSettings:
        """The settings of the run with one of the numbers."""
        shared = {name: getattr(self, name) for name in about(NeighborhoodSettings)}
        return replace(NeighborhoodSettings(**shared), n_cns=n_cns)


@dataclass(frozen=True, kw_only=True)
class PersistenceSettings(GroupSettings):
    by_class: bool = setting(
        False, "By class", "Compare the named classes instead of the CNs."
    )
    types: Sequence[str] | None = setting(
        None, "Labels", "The CNs, by number, or the classes to test. By default all."
    )
    sizes: Sequence[float] | None = setting(
        None,
        "Window sizes",
        "Other sizes of the run's window. By default half and twice its size; for "
        "Delaunay windows, which have no size, the nearest 10 and 20 cells.",
    )
    counts: Sequence[int] | None = setting(
        None,
        "CN counts",
        "Other numbers of CNs. By default two fewer, two more and five more.",
    )
    seeds: int = _seeds(3)

    def __post_init__(self) -> None:
        super().__post_init__()
        _whole(self, MOST_REPEATS, seeds=0)
        sizes = listed(self.sizes, lambda size: check_positive("A window size", size))
        counts = listed(self.counts, lambda n: check_whole("A number of CNs", n, 2))
        settle(
            self,
            types=listed(self.types, as_name),
            sizes=sizes and tuple(sorted(sizes)),
            counts=counts and tuple(sorted(counts)),
        )
