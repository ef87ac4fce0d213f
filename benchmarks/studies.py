"""The inputs of `interfaces.py`, made once for each size. No method was tuned on them."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(os.environ.get("NAPARI_CN_SCRATCH", tempfile.gettempdir())) / "cn-inputs"


@dataclass(frozen=True)
class Size:
    images: int
    cells: int
    """In each image."""
    pictured: int
    """How many of the images have four channels and a mask, at 1 µm a pixel."""
    scan_side: int
    """In pixels, of two slides of five rounds."""
    section_side: int
    """In µm, of six serial sections with 7,000 cells to the mm²."""


SIZES = {
    "small": Size(20, 2_000, 20, 1024, 1000),
    "large": Size(200, 12_500, 40, 3240, 3160),
}

# type: (its share in glands, follicles and stroma; its markers)
TYPES = {
    "Tumor": ((70, 0, 2), "PanCK ECAD"),
    "Dividing tumor": ((18, 0, 0), "PanCK ECAD KI67"),
    "CD8 T": ((5, 8, 10), "CD45 CD3 CD8 GZMB"),
    "CD4 T": ((1, 20, 10), "CD45 CD3 CD4"),
    "Treg": ((1, 4, 3), "CD45 CD3 CD4 FOXP3"),
    "B": ((0, 60, 2), "CD45 CD20 HLADR"),
    "Dendritic": ((1, 6, 3), "CD45 CD1C HLADR"),
    "M1": ((2, 1, 6), "CD45 CD68 CSF1R HLADR"),
    "M2": ((1, 0, 9), "CD45 CD68 CSF1R CD163"),
    "Neutrophil": ((1, 0, 5), "CD45 CD15"),
    "NK": ((0, 0, 1), "CD45 CD56 GZMB"),
    "Fibroblast": ((0, 0, 30), "VIM"),
    "Muscle": ((0, 0, 10), "VIM SMA"),
    "Endothelial": ((0, 1, 9), "VIM CD31"),
}
MARKERS = sorted(
    {marker for _, markers in TYPES.values() for marker in markers.split()}
)
_AREA = 130  # µm² for each cell


def make_inputs(size: str) -> Callable[[], None]:
    """A job that fills the folder of a size. An interrupted one leaves no such folder."""

    def work() -> None:
        draft, rng = FOLDER / "draft", np.random.default_rng(4711)
        shutil.rmtree(draft, ignore_errors=True)
        for write in (_write_cohort, _write_scans, _write_sections):
            write(draft, SIZES[size], rng)
        draft.rename(FOLDER / size)

    return work


def biopsy(rng: np.random.Generator, n_cells: int, follicles: float) -> Any:
    """Rings of tumor around empty lumens, and dense follicles, in sparse stroma."""
    import pandas as pd

    side = np.sqrt(n_cells * _AREA)
    places = rng.choice(3, n_cells, p=(0.4, follicles, 0.6 - follicles))
    points = rng.uniform(0, side, (n_cells, 2))
    codes = np.empty(n_cells, int)
    for place, shares in enumerate(np.array([s for s, _ in TYPES.values()]).T):
        n = (inside := places == place).sum()
        codes[inside] = rng.choice(len(TYPES), n, p=shares / shares.sum())
        if place < 2:
            centers = rng.uniform(0, side, (1 + n // 250, 2))
            radii = rng.rayleigh(45, n) if place else rng.normal(65, 10, n)
            offsets = radii * np.exp(2j * np.pi * rng.random(n))
            points[inside] = rng.choice(centers, n) + offsets.view(float).reshape(n, 2)
    positive = np.array([np.isin(MARKERS, m.split()) for _, m in TYPES.values()])
    logs = rng.normal(1.5 + 2.5 * positive[codes], 0.5) + rng.normal(0, 0.1)
    cells = pd.DataFrame(np.exp(logs).round(2), columns=MARKERS)
    cells[["x", "y"]] = (points % side).round(2)
    return cells.assign(
        cell_id=np.arange(1, n_cells + 1), cell_type=np.array(list(TYPES))[codes]
    )


def _write_cohort(folder: Path, size: Size, rng: np.random.Generator) -> None:
    """cells.csv; pictures; study, which is that table with CNs; and their cns.json."""
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    import napari_cn as cn

    (folder / "pictures").mkdir(parents=True)
    frames = []
    for i in range(size.images):
        name, patient = f"core {i:03}", i // 2
        cells = biopsy(rng, size.cells, rng.uniform(0.05, 0.15) + 0.05 * (patient % 2))
        group = ("Early", "Late")[patient % 2]
        frames.append(cells.assign(image=name, patient=f"P{patient}", group=group))
        if i < size.pictured:
            _write_pictures(folder / "pictures", name, cells, rng)
    table = pd.concat(frames).rename(columns={a: f"Centroid {a} µm" for a in "xy"})
    csv.write_csv(pa.Table.from_pandas(table, None, False), folder / "cells.csv")
    project = cn.import_cells(folder / "study", folder / "cells.csv", quiet=True)
    cn.find_neighborhoods(project).model.save(folder / "cns.json")


def _write_pictures(
    folder: Path, name: str, cells: Any, rng: np.random.Generator
) -> None:
    import tifffile
    from scipy import ndimage

    x, y = cells[["x", "y"]].to_numpy(int).T
    mask = np.zeros((y.max() + 4, x.max() + 4), np.uint16)
    mask[y, x] = cells["cell_id"]
    mask = np.where(mask, mask, ndimage.maximum_filter(mask, 7))
    stains = cells[MARKERS[:4]].to_numpy(np.uint16).T
    pixels = 20 * np.pad(stains, ((0, 0), (1, 0)))[:, mask]
    pixels += rng.integers(30, size=pixels.shape, dtype=np.uint16)
    about = {"axes": "CYX", "Channel": {"Name": MARKERS[:4]}}
    about |= {"PhysicalSizeX": 1, "PhysicalSizeY": 1}
    tifffile.imwrite(folder / f"{name}.ome.tif", pixels, metadata=about)
    tifffile.imwrite(folder / f"{name}_mask.tif", mask)


def _write_scans(folder: Path, size: Size, rng: np.random.Generator) -> None:
    from napari_cn.data.samples import rounds

    (folder / "scans").mkdir()
    for slide in ("S1", "S2"):
        section = rounds.Section.grow(rng, (size.scan_side,) * 2)
        for marker in (rounds.NUCLEAR, *rounds.MARKERS):
            moved = rounds.misplacement(rng, section.shape, size.scan_side / 30)
            rgb = section.scan(rng, marker, None if marker == rounds.NUCLEAR else moved)
            path = folder / "scans" / f"{slide}_{marker}.tif"
            rounds.save_round(path, rgb, section.pixel_size)


def _write_sections(folder: Path, size: Size, rng: np.random.Generator) -> None:
    import napari_cn as cn
    from napari_cn.data.samples.serial import sections

    cells = cn.Cells(sections(rng, side=size.section_side), image=False, unit="um")
    cn.Project.create(folder / "sections", cells)
