"""The cells in view, sorted anew whenever a gate moves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_cn.analysis.gating.gates import Gates
from napari_cn.analysis.gating.sorting import Measured, suggestion, with_suggestions
from napari_cn.analysis.markers import check_markers, read_markers
from napari_cn.core.arrays import Mask
from napari_cn.core.gating.rules import Rest, Signs
from napari_cn.core.gating.thresholds import cofactor
from napari_cn.core.gating.tree import Sorter
from napari_cn.data.layer import LayerCells


class Preview:
    """Some images of a layer under a tree that is being edited. Nothing is written.

    Masks and values run over those images' cells, which are `rows` of the layer.
    """

    def __init__(self, cells: LayerCells, images: Sequence[str]) -> None:
        self.cells, self.images = cells, list(images)
        self.rows = np.concatenate(cells.input_rows(images))
        opened = cells.open(images=images)
        self._measured = [Measured.of(name, opened[name], ()) for name in images]
        self._gates = Gates()
        self._sorters: list[Sorter] = [
            each.sorter(self._gates) for each in self._measured
        ]
        self._cofactors: dict[str, float] = {}

    @property
    def image(self) -> str | None:
        """The image in view, if there is just one."""
        return self.images[0] if len(self.images) == 1 else None

    def sort(self, gates: Gates) -> None:
        """Apply a tree that has all its thresholds. Unmoved shapes are not tested again."""
        self._read(gates.markers)
        old = {gate.name: gate for gate in self._gates}
        same = {
            gate.name
            for gate in gates
            if not isinstance(gate.rule, Signs | Rest) and old.get(gate.name) is gate
        }
        self._sorters = [
            cells.sorter(
                gates, {n: mask for n, mask in sorter.passed.items() if n in same}
            )
            for cells, sorter in zip(self._measured, self._sorters, strict=True)
        ]
        self._gates = gates

    def completed(self, gates: Gates) -> Gates:
        """`gates` with its missing thresholds suggested from these cells."""
        self._read(gates.markers)
        return with_suggestions(gates, self._measured)

    def suggestion(self, marker: str, parent: str | None) -> float:
        return suggestion(self._sorters, marker, parent)

    def members(self, gate: str | None) -> Mask:
        return np.concatenate([sorter.members(gate) for sorter in self._sorters])

    def count(self, gate: str | None) -> int:
        return sum(
            int(np.count_nonzero(sorter.members(gate))) for sorter in self._sorters
        )

    def unassigned(self) -> int:
        """The cells that would get no phenotype."""
        tops = [g.name for g in self._gates if g.parent is None and not g.flag]
        typed = np.logical_or.reduce([self.members(name) for name in tops])
        return len(self.rows) - int(np.count_nonzero(typed))

    def area(self, gate: str) -> float:
        """The mm² of the spatial gate that a gate is or lies in."""
        position = self._gates.names.index(gate)
        return sum(sorter.areas()[position] for sorter in self._sorters) / 1e6

    def values(self, marker: str, gate: str | None = None) -> NDArray[np.floating]:
        """A marker's values in the cells of a gate."""
        self._read([marker])
        return np.concatenate([m.values[marker] for m in self._measured])[
            self.members(gate)
        ]

    def cofactor(self, marker: str) -> float:
        if marker not in self._cofactors:
            values = self.values(marker)
            self._cofactors[marker] = cofactor(values[:: 1 + len(values) // 50_000])
        return self._cofactors[marker]

    def _read(self, markers: Sequence[str]) -> None:
        if new := [m for m in markers if m not in self._measured[0].values]:
            check_markers(self.cells, new, "Use Tree > Match markers.")
            opened = self.cells.open(new, self.images)
            self._measured = [
                replace(m, values={**m.values, **read_markers(opened[m.image], new)})
                for m in self._measured
            ]
