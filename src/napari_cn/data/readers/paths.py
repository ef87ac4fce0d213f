"""Which paths are tables, going by their names. napari asks this of every file."""

import os
from collections.abc import Iterator
from pathlib import Path

from napari_cn.data.files import is_project

TEXTS = (".csv", ".tsv", ".txt", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
GEOJSON = (".geojson", ".json")
TABLES = (*PARQUET, ".h5ad", *TEXTS, *WORKBOOKS, ".geojson")
"""Of two files that differ only in their ending, the earlier here is read."""

_DEPTH = 3


def ending(path: Path) -> str:
    """The suffix in lower case, under any compression.

    >>> ending(Path("a.ome.tif.TSV.gz")), stem(Path("a.ome.tif.TSV.gz"))
    ('.tsv', 'a.ome.tif')
    """
    return _unpacked(path).suffix.lower()


def stem(path: Path) -> str:
    return _unpacked(path).stem


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_store(path: Path) -> bool:
    """Whether it is AnnData or SpatialData in zarr."""
    return is_zarr(path) and any((path / name).is_dir() for name in ("obs", "tables"))


def tables_in(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """The files and stores that may be tables, in a folder and those in it."""
    entries = [Path(entry) for entry in os.scandir(folder) if entry.name[0] not in ".~"]
    files = [path for path in entries if ending(path) in TABLES and path.is_file()]
    files.sort(key=lambda path: TABLES.index(ending(path)), reverse=True)
    yield from {stem(path): path for path in files}.values()
    for path in entries:
        if not path.is_dir() or is_project(path):
            continue
        if is_store(path):
            yield path
        elif depth > 1 and not is_zarr(path):
            yield from tables_in(path, depth - 1)


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path
