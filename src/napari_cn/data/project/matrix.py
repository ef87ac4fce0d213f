"""Writing `X`, the measurements of one image, a band of cells at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.data.files import rename
from napari_cn.data.labels import MAX_LABELS
from napari_cn.data.project.arrays import QUICK, create_array, even, write_chunk

BAND_ROWS = 2**15
_BAND_VALUES = 2**22
_CHUNK_VALUES = 2**18


class Band:
    """Gathers blocks of any length, along their last axis, in one array."""

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.length = array, 0

    def fill(self, block: np.ndarray) -> Iterator[None]:
        """Copy `block` in, yielding whenever the array is full and must be used."""
        size = self.array.shape[-1]
        while n := min(block.shape[-1], size - self.length):
            self.array[..., self.length : self.length + n] = block[..., :n]
            block, self.length = block[..., n:], self.length + n
            if self.length == size:
                yield
                self.length = 0


class Matrix:
    """Takes blocks with a row per column. The number of cells may be unknown as yet."""

    def __init__(
        self, folder: Path, n_columns: int, n_cells: int | None = None
    ) -> None:
        rows = min(BAND_ROWS, max(1, _BAND_VALUES // n_columns))
        rows = rows if n_cells is None else even(n_cells, rows)
        self._folder, self._n_columns = folder, n_columns
        self._chunks = (rows, even(n_columns, max(1, _CHUNK_VALUES // rows)))
        self._band: Band | None = None
        self.n_bands = 0
        self._codes: dict[int, NDArray[np.float64]] | None = None

    def add(self, block: NDArray[np.float64]) -> None:
        if self._band is None:
            self._band = Band(np.empty((self._n_columns, self._chunks[0])))
        for _ in self._band.fill(block):
            self._write(self._band)

    def pause(self) -> NDArray[np.float64]:
        """Give back the cells that are not written yet, and hold no memory."""
        band, self._band = self._band, None
        return band.array[:, : band.length] if band else np.empty((self._n_columns, 0))

    def close(self, path: Path, n_cells: int) -> set[int]:
        """Make the array at `path`. Return the columns that hold few whole numbers."""
        if self._band and self._band.length:
            self._band.array[:, self._band.length :] = np.nan
            self._write(self._band)
        self._band = None
        if self.n_bands and self._folder != path:
            path.parent.mkdir(exist_ok=True)
            rename(self._folder, path)
        shape = (n_cells, self._n_columns)
        create_array(path, shape, np.float64, self._chunks, by_column=True)
        return {i for i, found in (self._codes or {}).items() if len(found)}

    def _write(self, band: Band) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        width = self._chunks[1]
        for i, start in enumerate(range(0, self._n_columns, width)):
            chunk = band.array[start : start + width]
            if len(chunk) < width:
                chunk = np.pad(chunk, ((0, width - len(chunk)), (0, 0)))
            write_chunk(self._folder, (self.n_bands, i), chunk, QUICK)
        self.n_bands += 1
        self._keep_codes(band.array[:, : band.length])

    def _keep_codes(self, block: NDArray[np.float64]) -> None:
        """Keep the distinct values of the columns that are, so far, few whole numbers."""
        if self._codes is None:
            fractional = (np.floor(block[:, :64]) < block[:, :64]).any(axis=1)
            self._codes = dict.fromkeys(
                np.flatnonzero(~fractional).tolist(), np.empty(0)
            )
        for i in list(self._codes):
            found = pd.unique(np.concatenate([self._codes[i], block[i]]))
            self._codes[i] = found = found[~np.isnan(found)]
            if len(found) > MAX_LABELS or (np.rint(found) != found).any():
                del self._codes[i]
