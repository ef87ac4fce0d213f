"""Rendered rounds of one section, with known cells and known transforms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_cn.data.files import PathLike, is_unused
from napari_cn.data.scans.rois import Roi
from napari_cn.data.scans.series import Scans, read_scans
from napari_cn.data.writers.csv import write_csv
from napari_cn.errors import InputError
from napari_cn.imaging import transforms
from napari_cn.imaging.boxes import Box
from napari_cn.imaging.extra import cv2
from napari_cn.imaging.stains import VECTORS, transmitted
from napari_cn.imaging.transforms import Matrix

NUCLEAR = "Hematoxylin"
TYPES = {
    "Epithelium": (),
    "Helper T": ("CD45", "CD3"),
    "Cytotoxic T": ("CD45", "CD3", "CD8"),
    "Regulatory T": ("CD45", "CD3", "FOXP3"),
    "B cell": ("CD45", "CD20"),
}
"""The markers that each type of cell is positive for."""
SHARES = {
    "Low grade": (0.45, 0.2, 0.24, 0.01, 0.1),
    "High grade": (0.63, 0.2, 0.06, 0.01, 0.1),
}
"""The share of each type. High-grade lesions have a quarter of the cytotoxic T cells."""
MARKERS = ("CD45", "CD3", "CD8", "FOXP3")

_SPACING = 7.5  # µm between the centers of cells, at least
_GRAIN = 1.0  # µm per pixel of the texture
_GLASS = (243.0, 240.0, 236.0)
_GRAY = (0.55, 0.6, 0.58)


@dataclass(frozen=True, eq=False)
class Section:
    """A piece of tissue, in the frame of its nuclear round."""

    shape: tuple[int, int]
    pixel_size: float
    cells: pd.DataFrame
    """x, y, the half axes `long` and `short` in pixels, `angle` and `cell_type`."""
    texture: NDArray[np.float32]
    """The optical density of the unstained tissue."""

    @classmethod
    def grow(
        cls,
        rng: np.random.Generator,
        shape: tuple[int, int] = (512, 512),
        pixel_size: float = 0.5,
        shares: Sequence[float] = SHARES["Low grade"],
    ) -> "Section":
        spacing = _SPACING / pixel_size
        points = rng.random((int(np.prod(shape) / spacing**2), 2)) * shape[::-1]
        crowded = KDTree(points).query_pairs(spacing, output_type="ndarray")[:, 1]
        x, y = np.delete(points, crowded, axis=0).T
        radius = rng.uniform(2.7, 3.8, len(x)) / pixel_size
        stretch = rng.uniform(1, 1.25, len(x))
        cells = pd.DataFrame(
            {
                "x": x,
                "y": y,
                "long": radius * stretch,
                "short": radius / stretch,
                "angle": rng.uniform(0, 180, len(x)),
                "cell_type": rng.choice(list(TYPES), len(x), p=shares),
            }
        )
        grains = [int(side * pixel_size / _GRAIN) + 2 for side in shape]
        layers = (
            cv2.GaussianBlur(rng.standard_normal(grains, np.float32), (0, 0), size)
            * size
            for size in (0.8, 2, 6)
        )
        return cls(
            shape, pixel_size, cells, np.clip(0.05 + 0.03 * sum(layers), 0, None)
        )

    def positive(self, marker: str) -> NDArray[np.bool_]:
        types = [name for name, markers in TYPES.items() if marker in markers]
        return self.cells["cell_type"].isin(types).to_numpy()

    def scan(
        self,
        rng: np.random.Generator,
        marker: str = NUCLEAR,
        matrix: Matrix | None = None,
        lost: Sequence[tuple[float, float, float]] = (),
    ) -> NDArray[np.uint8]:
        """An RGB round, whose pixels `matrix` takes to those of the nuclear round.

        `lost` gives the x, y and radius of patches where the tissue has come off.
        """
        into = np.eye(3) if matrix is None else np.linalg.inv(matrix)
        grains = into @ transforms.enlarging(_GRAIN / self.pixel_size)
        tissue, stain = (
            transforms.warp(self.texture, grains, self.shape),
            self._stain(rng, marker, into),
        )
        for *center, radius in lost:
            x, y = transforms.moved(into, np.array([center]))[0]
            for image in (tissue, stain):
                cv2.circle(image, (round(x), round(y)), round(radius), 0, -1)
        vector = VECTORS["hematoxylin" if marker == NUCLEAR else "aec"]
        rgb = np.empty((*self.shape, 3), np.uint8)
        for tile in Box.of(self.shape).tiles(1024):
            at = tile.slices()
            light = transmitted([(tissue[at], _GRAY), (stain[at], vector)], _GLASS)
            noise = 2 * rng.standard_normal(light.shape, np.float32)
            rgb[at] = np.rint(light + noise).clip(0, 255)
        return rgb

    def _stain(self, rng: np.random.Generator, marker: str, into: Matrix) -> NDArray:
        """Each cell is drawn at its own place, so no round is a resampling of another."""
        cells = self.cells if marker == NUCLEAR else self.cells[self.positive(marker)]
        rim = 0 if marker in (NUCLEAR, "FOXP3") else 1 / self.pixel_size
        turn = transforms.turn_of(into)
        centers = transforms.moved(into, cells[["x", "y"]].to_numpy())
        axes = (cells[["long", "short"]].to_numpy() + rim) * abs(turn)
        angles = cells["angle"] + np.angle(turn, deg=True)
        image = np.zeros(self.shape, np.float32)
        for center, halves, angle in zip(centers, axes, angles, strict=True):
            ellipse = center.tolist(), (2 * halves).tolist(), angle
            cv2.ellipse(image, ellipse, rng.uniform(0.45, 0.8), -1)
        return cv2.GaussianBlur(image, (0, 0), 0.5 / self.pixel_size)


def misplacement(
    rng: np.random.Generator, shape: tuple[int, int], shift: float
) -> Matrix:
    """A slide put back by hand: up to 5°, 2% and `shift` pixels off in x and in y."""
    center = complex(shape[1], shape[0]) / 2
    pose = transforms.about_point(center, rng.uniform(-5, 5), rng.uniform(0.98, 1.02))
    return transforms.similarity(1, complex(*rng.uniform(-shift, shift, 2))) @ pose


def save_round(path: Path, rgb: NDArray[np.uint8], pixel_size: float) -> None:
    """Write a tiled TIFF that states its pixel size."""
    per_cm = (1e4 / pixel_size,) * 2
    tifffile.imwrite(
        path, rgb, tile=(256, 256), resolution=per_cm, resolutionunit="CENTIMETER"
    )


@dataclass(frozen=True, eq=False)
class SampleScans:
    """The files of a rendered study, and the truth about them."""

    scans: Scans
    rois: list[Roi]
    cells: pd.DataFrame
    """slide, x and y in pixels of the nuclear round, and cell_type."""
    matrices: Mapping[tuple[str, str], Matrix]
    """For each slide and marker, the transform to the nuclear round."""


def sample_scans(
    folder: PathLike, patients: int = 8, markers: Sequence[str] = MARKERS, seed: int = 0
) -> SampleScans:
    """Write a small AEC series, a slide for each patient, to a new or empty folder.

    Odd patients have low-grade lesions, and even ones high-grade lesions with fewer
    cytotoxic T cells. FOXP3 is nearly negative, and the first slide loses a patch of
    tissue before its last round. The folder gets a `manifest.csv`.
    """
    folder = Path(folder).expanduser()
    if not is_unused(folder):
        raise InputError(
            f"{str(folder)!r} exists already. Choose a new or empty folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows, rois, cells, matrices = np.random.default_rng(seed), [], [], [], {}
    for number in range(1, patients + 1):
        slide, group = f"S{number}", list(SHARES)[1 - number % 2]
        section = Section.grow(rng, shares=SHARES[group])
        for marker in (*markers, NUCLEAR):
            matrix = (
                np.eye(3) if marker == NUCLEAR else misplacement(rng, section.shape, 30)
            )
            lost = [(330, 180, 55)] if number == 1 and marker == markers[-1] else []
            name = f"{slide}_{marker}.tif"
            save_round(
                folder / name,
                section.scan(rng, marker, matrix, lost),
                section.pixel_size,
            )
            rows.append((slide, marker, name, f"P{number}", group))
            matrices[slide, marker] = matrix
        rois.append(Roi(f"{slide} lesion", slide, Box(64, 64, 448, 448).corners))
        cells.append(section.cells[["x", "y", "cell_type"]].assign(slide=slide))
    columns = ["slide", "marker", "file", "patient", "group"]
    write_csv(pd.DataFrame(rows, columns=columns), folder / "manifest.csv")
    truth = pd.concat(cells, ignore_index=True)
    return SampleScans(read_scans(folder), rois, truth, matrices)
