"""Count the links between each pair of labels, under many labelings at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from napari_cn.core.arrays import Indices

Counts = NDArray[np.int64]
Ends = NDArray[np.int32]
"""The cells at the two ends of some links, with shape (2, links)."""

CODES_AT_ONCE = 2**17


@dataclass(frozen=True)
class Links:
    """A neighbor graph with each mutual pair listed once, which halves the counting."""

    n_cells: int
    mutual: Ends
    one_way: Ends

    @classmethod
    def of(cls, graph: coo_array) -> Self:
        """From a graph with a row per center. Sorting puts mutual links side by side."""
        bits = graph.shape[0].bit_length()
        dtype = np.uint32 if bits < 16 else np.uint64
        keys = np.minimum(graph.row, graph.col).astype(dtype) << (bits + 1)
        keys |= np.maximum(graph.row, graph.col).astype(dtype) << 1
        keys |= graph.row > graph.col
        keys.sort()
        paired = np.zeros(len(keys) + 1, bool)
        paired[1:-1] = (keys[1:] ^ keys[:-1]) == 1

        def ends(chosen: NDArray[np.bool_]) -> Ends:
            some = keys.compress(chosen)
            low = (some >> (bits + 1)).astype(np.int32)
            high = ((some >> 1) & (2**bits - 1)).astype(np.int32)
            turn = (high - low) * (some & 1).astype(np.int32)
            return np.stack([low + turn, high - turn])

        return cls(graph.shape[0], ends(paired[1:]), ends(~(paired[1:] | paired[:-1])))

    def renumbered(self, order: Indices) -> "Links":
        """The same links between cells put in this order."""
        place = np.argsort(order).astype(np.int32)
        return Links(self.n_cells, place[self.mutual], place[self.one_way])

    def degrees(self) -> tuple[Counts, Counts]:
        """The links out of, and into, each cell."""
        shared, out, into = (
            np.bincount(cells, minlength=self.n_cells)
            for cells in (self.mutual.ravel(), *self.one_way)
        )
        return shared + out, shared + into

    def count(self, labelings: NDArray[np.integer], n_labels: int) -> Counts:
        """Count by (labeling, center's label, neighbor's label), given a row each."""
        shape = len(labelings), n_labels, n_labels
        n_bins = len(labelings) * n_labels**2
        dtype = np.min_scalar_type(n_bins)
        # With a row per cell, one look-up fetches its label in all the labelings.
        seconds = labelings.T.astype(dtype, order="C")
        firsts = seconds * n_labels + np.arange(0, n_bins, n_labels**2, dtype=dtype)
        size = max(CODES_AT_ONCE, 4 * n_bins) // len(labelings)

        def tally(ends: Ends) -> Counts:
            counts = np.zeros(n_bins, np.int64)
            for start in range(0, ends.shape[1], size):
                codes = firsts.take(ends[0, start : start + size], axis=0)
                codes += seconds.take(ends[1, start : start + size], axis=0)
                counts += np.bincount(codes.ravel(), minlength=n_bins)
            return counts.reshape(shape)

        mutual = tally(self.mutual)
        return mutual + mutual.transpose(0, 2, 1) + tally(self.one_way)
