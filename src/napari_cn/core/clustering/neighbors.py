"""Exact nearest neighbors in many dimensions, where a search tree is of little help.

Single-precision matrix products, with room left for their rounding, rule out nearly
all pairs. The few that remain are measured in double precision.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from napari_cn.core.arrays import Indices
from napari_cn.threads import ONE, Threads

Floats = NDArray[np.floating]

_LEAF = 256  # rows
_FIRST_LOOK = 8  # the nearest leaves, which give each query its first bound
_RUN = 4  # leaves multiplied at once: their products stay in the processor's cache


class Index:
    """Rows in compact groups, ready to be searched."""

    def __init__(self, rows: Floats) -> None:
        self._leaves = _leaves(rows)
        self.order = np.concatenate(self._leaves)
        """The rows in an order in which close ones mostly follow one another."""
        self._rows, self._origin = rows, rows.mean(axis=0)
        self._starts = np.cumsum([0, *map(len, self._leaves)])
        centers, radii = zip(*(_ball(rows[leaf]) for leaf in self._leaves), strict=True)
        self._centers, self._radii = np.array(centers), np.array(radii)
        self._unit = float(np.abs(rows - self._origin).max()) or 1.0

    def nearest(
        self, k: int, queries: Floats | None = None, threads: Threads = ONE
    ) -> tuple[Floats, Indices]:
        """Distances to the `k` nearest rows, and their indices: (queries, k) each.

        Without `queries`, each row's nearest others. Ties go to the lower index.

        >>> Index(np.array([[0.0], [1], [3], [10]])).nearest(1)[1].ravel().tolist()
        [1, 0, 1, 2]
        """
        own = queries is None
        asked = self._rows if queries is None else queries
        distances, indices = (
            np.empty((len(asked), k)),
            np.empty((len(asked), k), np.intp),
        )

        def search(leaf: Indices) -> None:
            query, row = self._candidates(asked[leaf], k + own)
            squares = _squares(asked[leaf[query]] - self._rows[row])
            if own:
                squares[row == leaf[query]] = np.inf
            order = np.lexsort((row, squares, query))
            best = order[
                np.searchsorted(query, range(len(leaf)))[:, None] + np.arange(k)
            ]
            distances[leaf], indices[leaf] = np.sqrt(squares[best]), row[best]

        with threadpool_limits(1, "blas"):
            threads.map(search, self._leaves if own else _leaves(asked))
        return distances, indices

    @cached_property
    def _double(self) -> Floats:
        return self._lifted(np.float64)

    @cached_property
    def _single(self) -> Floats:
        return self._lifted(np.float32)

    def _lifted(self, dtype: Any) -> Floats:
        """Rows r as (r, ‖r‖², 1), so that one product gives squared distances."""
        rows = (self._rows[self.order] - self._origin) / self._unit
        return np.column_stack([rows, _squares(rows), np.ones(len(rows))]).astype(dtype)

    def _candidates(self, queries: Floats, k: int) -> tuple[Indices, Indices]:
        """Pairs (query, row), by query, among which are each query's `k` nearest."""
        center, _ = _ball(queries)
        apart = np.sqrt(_squares(self._centers - center))
        closest = np.argsort(apart)[: _FIRST_LOOK + 2 * k // _LEAF]
        first = np.concatenate([np.arange(*self._starts[i : i + 2]) for i in closest])
        scaled = (queries - self._origin) / self._unit
        squares = _squares(scaled)
        rows = self._single
        while True:
            lifted = np.column_stack([-2 * scaled, np.ones(len(scaled)), squares])
            lifted = lifted.astype(rows.dtype)
            bound = _kth(lifted @ rows[first].T, k).clip(min=0)
            rounding = 8 * rows.shape[1] * np.finfo(rows.dtype).eps * (squares + bound)
            if rows.dtype == np.float64 or np.median(rounding) <= np.median(bound) / 20:
                break
            rows = self._double
        bound = bound + 2 * rounding
        lifted[:, -1] = squares - bound
        reach = (
            np.sqrt(_squares(queries - center)) + np.sqrt(bound) * self._unit
        ).max()
        query, place, excess = self._within(
            lifted, rows, apart - self._radii <= reach * 1.001
        )
        padded = np.full((len(queries), np.bincount(query).max()), np.inf, rows.dtype)
        firsts = np.searchsorted(query, range(len(queries)))
        padded[query, np.arange(len(query)) - firsts[query]] = excess
        kept = excess <= (_kth(padded, k) + 2 * rounding)[query]
        return query[kept], self.order[place[kept]]

    def _within(
        self, queries: Floats, rows: Floats, near: NDArray[np.bool_]
    ) -> tuple[Indices, Indices, Floats]:
        """The products with the rows of `near` leaves that are not above 0, by query."""
        edges = [*self._starts[:-1:_RUN], len(rows)]
        wanted = np.logical_or.reduceat(near, range(0, len(near), _RUN))
        found = []
        for (start, end), look in zip(pairwise(edges), wanted, strict=True):
            if look:
                excess = queries @ rows[start:end].T
                hits = np.flatnonzero(excess <= 0)
                query, place = np.divmod(hits, end - start)
                found.append((query, place + start, excess.ravel()[hits]))
        query, place, excess = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(query.astype(np.uint16), kind="stable")
        return query[order], place[order], excess[order]


def _leaves(rows: Floats) -> list[Indices]:
    """Compact groups of rows, by halving along the direction of most spread."""
    leaves, waiting = [], [np.arange(len(rows))] if len(rows) else []
    while waiting:
        members = waiting.pop()
        if len(members) <= _LEAF:
            leaves.append(members)
        else:
            offsets = rows[members] - rows[members].mean(axis=0)
            widest = np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
            waiting += np.array_split(members[np.argsort(offsets @ widest)], 2)
    return leaves


def _ball(rows: Floats) -> tuple[Floats, float]:
    center = rows.mean(axis=0)
    return center, float(np.sqrt(_squares(rows - center).max()))


def _kth(values: Floats, k: int) -> Floats:
    return np.partition(values, k - 1, axis=1)[:, k - 1].astype(np.float64)


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
