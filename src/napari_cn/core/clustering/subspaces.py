"""Landmark sparse subspace clustering: landmarks, the spectral step and the elbow."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from napari_cn.core.arrays import Floats
from napari_cn.core.clustering.coding import Coder
from napari_cn.core.kmeans import kmeans
from napari_cn.errors import InputError, counted
from napari_cn.threads import ONE, Threads

Labels = NDArray[np.integer]

LANDMARKS = 500
ELBOW = range(2, 31)

_FOR_LANDMARKS, _FOR_ELBOW = 10_000, 5_000  # rows
_ROWS_PER_PART = 50_000


def unit_rows(values: Floats) -> Floats:
    """Each row over the length of its measured values. Rows of zeros stay so.

    >>> unit_rows(np.array([[3, np.nan, 4], [0, 0, 0]])).tolist()
    [[0.6, nan, 0.8], [0.0, 0.0, 0.0]]
    """
    lengths = np.sqrt(np.nansum(values**2, axis=1, keepdims=True))
    return values / np.where(lengths > 0, lengths, 1)


def group_sums(rows: Floats, labels: Labels, k: int) -> tuple[Floats, Floats]:
    """For each label (-1: none) and column, the sum and the number of known values."""
    cells = np.flatnonzero(labels >= 0)
    members = sparse.csr_array(
        (np.ones(len(cells)), (labels[cells], cells)), (k, len(rows))
    )
    known = ~np.isnan(rows)
    return members @ np.where(known, rows, 0), members @ known


def group_means(rows: Floats, labels: Labels, k: int) -> Floats:
    """The mean known value of each label and column; 0 where there is none."""
    sums, counts = group_sums(rows, labels, k)
    return sums / counts.clip(min=1)


def choose_landmarks(rows: Floats, seed: int = 0, threads: Threads = ONE) -> Floats:
    """The complete rows nearest to k-means centers. `rows` come in random order."""
    complete = np.flatnonzero(np.abs(rows).sum(axis=1) > 0)[:_FOR_LANDMARKS]
    _, distinct = np.unique(rows[complete].round(6) + 0.0, axis=0, return_index=True)
    rows = rows[complete[np.sort(distinct)]]
    if len(rows) <= LANDMARKS:
        return rows
    labels = _kmeans(rows, LANDMARKS, False, seed, threads)
    centers = group_means(rows, labels, LANDMARKS)
    return rows[np.unique((centers @ rows.T).argmax(axis=1))]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The leading eigenvectors of the graph that joins cells through shared landmarks."""

    projection: Floats
    """(landmarks, eigenvectors)"""

    @classmethod
    def of(cls, codes: sparse.csr_array) -> Self:
        shares = abs(codes)
        totals = shares.sum(axis=1)
        shares.data /= np.repeat(totals, np.diff(shares.indptr))
        use = shares.sum(axis=0)
        scale = np.divide(1, np.sqrt(use), np.zeros(len(use)), where=use > 0)
        gram = (shares.T @ shares).toarray() * np.outer(scale, scale)
        values, vectors = np.linalg.eigh(gram)
        leading = np.flatnonzero(values > 1e-10)[::-1]
        return cls(scale[:, None] * vectors[:, leading] / np.sqrt(values[leading]))

    @property
    def rank(self) -> int:
        return self.projection.shape[1]

    def embed(self, codes: sparse.csr_array, k: int) -> Floats:
        """Cells on the first `k` eigenvectors, as unit rows."""
        return unit_rows(abs(codes) @ np.ascontiguousarray(self.projection[:, :k]))


@dataclass(frozen=True, eq=False)
class Subspaces:
    """A fitted model, which can label further cells."""

    coder: Coder
    spectrum: Spectrum
    centers: Floats

    def assign(self, values: Floats, threads: Threads = ONE) -> Labels:
        """The cluster of each row, from 0; -1 for one without signal."""
        labels = np.empty(len(values), np.int16)
        for start in range(0, len(values), _ROWS_PER_PART):
            part = slice(start, start + _ROWS_PER_PART)
            labels[part] = self.label(self.coder.code(unit_rows(values[part]), threads))
        return labels

    def label(self, codes: sparse.csr_array) -> Labels:
        places = self.spectrum.embed(codes, len(self.centers))
        gaps = (self.centers**2).sum(axis=1) - 2 * places @ self.centers.T
        return np.where(np.diff(codes.indptr) > 0, gaps.argmin(axis=1), -1).astype(
            np.int16
        )


@dataclass(frozen=True, eq=False)
class Fit:
    model: Subspaces
    labels: Labels
    errors: dict[int, float]
    """By number of clusters, the mean squared distance of unit rows to their cluster's mean."""


def fit_subspaces(values: Floats, k: int, seed: int = 0, threads: Threads = ONE) -> Fit:
    """Cluster the rows of `values`, which come in random order and may hold NaN."""
    rows = unit_rows(values)
    with threadpool_limits(1, "blas"):  # so that the number of cores changes no bit
        coder = Coder(choose_landmarks(rows, seed, threads))
        _check_room(k, len(coder.landmarks) - 1)
        codes = coder.code(rows, threads)
        spectrum = Spectrum.of(codes)
        _check_room(k, spectrum.rank)
        coded = np.flatnonzero(np.diff(codes.indptr))
        places = spectrum.embed(codes[coded], k)
        centers = group_means(places, _kmeans(places, k, True, seed, threads), k)
        model, few = Subspaces(coder, spectrum, centers), coded[:_FOR_ELBOW]
        errors = _errors(rows[few], codes[few], spectrum, seed, threads)
        return Fit(model, model.label(codes), errors)


def elbow(errors: dict[int, float]) -> int | None:
    """The number of clusters furthest below the chord from the first to the last.

    >>> elbow({2: 9.0, 3: 4.0, 4: 1.5, 5: 1.2, 6: 1.0})
    4
    """
    if len(errors) < 3:
        return None
    ks, values = np.array(list(errors)), np.array(list(errors.values()))
    return int(ks[np.argmax(np.interp(ks, ks[[0, -1]], values[[0, -1]]) - values)])


def _errors(
    rows: Floats,
    codes: sparse.csr_array,
    spectrum: Spectrum,
    seed: int,
    threads: Threads,
) -> dict[int, float]:
    def error(k: int) -> float:
        labels = _kmeans(spectrum.embed(codes, k), k, False, seed, ONE)
        return float(
            np.nansum((rows - group_means(rows, labels, k)[labels]) ** 2) / len(rows)
        )

    ks = [k for k in ELBOW if k < min(spectrum.rank, len(rows))]
    return dict(zip(ks, threads.map(error, ks), strict=True))


def _kmeans(
    rows: Floats, k: int, thorough: bool, seed: int, threads: Threads
) -> Labels:
    weights = np.ones(len(rows), np.int64)
    return kmeans(
        rows.astype(np.float32),
        weights,
        k,
        thorough=thorough,
        seed=seed,
        threads=threads,
    )


def _check_room(k: int, most: int) -> None:
    if k > most:
        raise InputError(
            f"These cells have too few different marker profiles for {k} clusters: "
            f"{counted(max(most, 0), 'cluster')} at most. Ask for fewer, or add markers or cells."
        )
