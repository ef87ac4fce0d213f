"""What every search gives: the windows of a few centers at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.arrays import Indices

LINKS_PER_PART = 100_000
"""Work is cut into parts that fit the processor's cache and end soon when cancelled."""


class Block(Protocol):
    """The neighbors of some centers. A cell is not its own neighbor."""

    @property
    def centers(self) -> Indices: ...

    @property
    def n_links(self) -> int: ...

    def count(self, columns: NDArray[np.integer], width: int) -> NDArray[np.integer]:
        """Count each center's neighbors by their column, which is below `width`."""

    def links(self, step: int = 1) -> tuple[Indices, Indices]:
        """Give the center and the neighbor of one link in every `step`."""


class Search(Protocol):
    """One kind of window over the cells of one image."""

    reach: float | None
    """The longest edge, where it was chosen from the data."""

    def parts(self, centers: Indices) -> list[Indices]:
        """Cut sorted centers into consecutive pieces of work."""

    def blocks(self, centers: Indices) -> Iterator[Block]:
        """Find the windows of one part, in any order."""


@dataclass(frozen=True)
class ListBlock:
    """Windows as lists of neighbors, laid end to end."""

    centers: Indices
    sizes: NDArray[np.integer]
    neighbors: Indices

    @property
    def n_links(self) -> int:
        return len(self.neighbors)

    def count(self, columns: NDArray[np.integer], width: int) -> NDArray[np.integer]:
        n_bins = len(self.centers) * width
        bins = np.repeat(np.arange(0, n_bins, width), self.sizes)
        bins += columns.take(self.neighbors)
        return np.bincount(bins, minlength=n_bins).reshape(-1, width)

    def links(self, step: int = 1) -> tuple[Indices, Indices]:
        centers = np.repeat(self.centers, self.sizes)
        return centers[::step], self.neighbors[::step]


def cut(centers: Indices, size: int) -> list[Indices]:
    """Cut into consecutive parts of `size`, and a rest."""
    size = max(size, 1)
    return [centers[start : start + size] for start in range(0, len(centers), size)]
