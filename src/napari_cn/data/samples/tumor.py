"""A tumor with nests, an invasive margin, stroma, vessels and lymphoid follicles."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.data.cells import Cells
from napari_cn.data.samples.markers import STAGES, with_markers

TYPES = (
    "Tumor",
    "CD8 T",
    "CD4 T",
    "Treg",
    "B",
    "Dendritic",
    "Macrophage",
    "Fibroblast",
    "Endothelial",
)

# For each niche: the share of grid places that hold a cell, and its percent of each type.
NICHES = {
    "Stroma": (0.55, (1, 4, 4, 1, 1, 1, 13, 72, 3)),
    "Margin": (0.9, (12, 40, 5, 5, 0, 2, 31, 5, 0)),
    "Tumor nest": (0.95, (93, 2, 0, 0, 0, 0, 4, 1, 0)),
    "Vessel": (0.8, (0, 4, 3, 0, 0, 0, 6, 14, 73)),
    "T zone": (1.0, (0, 10, 58, 8, 7, 14, 1, 2, 0)),
    "Follicle": (1.0, (0, 1, 7, 1, 86, 5, 0, 0, 0)),
}

_SPACING = 9.0  # µm between places
_STAGE_OF_PAIR = (0, 1, 2, 0, 1, 1)  # of a responder and a non-responder


def tumor(seed: int = 0) -> Cells:
    """One section of about 17,000 cells, in µm. `planted niche` is the truth."""
    rng = np.random.default_rng(seed)
    return Cells(with_markers(section(rng, radius=750, follicles=4), rng), unit="um")


def cohort(seed: int = 0) -> Cells:
    """Twelve patients with two sections each. Responders have more follicles.

    With `stage`, more tumor cells have KI67 and more macrophages have CD163.
    """
    rng = np.random.default_rng(seed)
    (staining,) = rng.spawn(1)
    frames = []
    for patient in range(1, 13):
        responds, stage = patient % 2 == 1, _STAGE_OF_PAIR[(patient - 1) // 2]
        for core in "AB":
            follicles = rng.integers(2, 4) if responds else int(rng.random() < 0.5)
            cells = section(rng, radius=420, follicles=int(follicles))
            frames.append(
                with_markers(cells, staining, stage).assign(
                    image=f"P{patient:02}-{core}",
                    patient=f"P{patient:02}",
                    group="Responder" if responds else "Non-responder",
                    batch="Batch 1" if patient <= 6 else "Batch 2",
                    stage=pd.Categorical.from_codes([stage] * len(cells), STAGES),
                )
            )
    return Cells(pd.concat(frames, ignore_index=True), unit="um")


def section(rng: np.random.Generator, radius: float, follicles: int) -> pd.DataFrame:
    """A round core of tissue: x, y, cell_type and `planted niche`."""
    points = _places(rng, radius)
    niches = _niches(rng, points, radius, follicles)
    filled, percents = map(np.array, zip(*NICHES.values(), strict=True))
    kept = rng.random(len(points)) < filled[niches]
    points, niches = points[kept] + 1.1 * radius, niches[kept]
    types = (rng.random((len(niches), 1)) * 100 >= percents.cumsum(axis=1)[niches]).sum(
        1
    )
    return pd.DataFrame(
        {
            "x": points[:, 0].round(2),
            "y": points[:, 1].round(2),
            "cell_type": pd.Categorical.from_codes(types, list(TYPES)),
            "planted niche": pd.Categorical.from_codes(niches, list(NICHES)),
        }
    )


def _places(rng: np.random.Generator, radius: float) -> NDArray[np.float64]:
    """A shaken hexagonal grid inside a ragged disc."""
    n = int(1.3 * radius / _SPACING)
    column, row = np.mgrid[-n:n, -n:n].reshape(2, -1)
    points = _SPACING * np.column_stack([column + row % 2 / 2, row * np.sqrt(3) / 2])
    points += rng.normal(0, 0.2 * _SPACING, points.shape)
    edge = radius * (1 + 0.025 * _waves(rng, points, 400))
    return points[np.hypot(*points.T) < edge]


def _niches(
    rng: np.random.Generator, points: NDArray[np.float64], radius: float, follicles: int
) -> NDArray[np.intp]:
    """The index in `NICHES` of each place."""
    code = {name: i for i, name in enumerate(NICHES)}
    warped = points + 16 * np.column_stack([_waves(rng, points, 300) for _ in "xy"])
    # The tumor lies on this side, and the follicles opposite.
    facing = rng.uniform(0, 2 * np.pi)

    def beyond(angle: float, distance: float, size: float) -> NDArray[np.float64]:
        center = distance * radius * np.array([np.cos(angle), np.sin(angle)])
        return np.hypot(*(warped - center).T) - size

    n_nests = int(radius / 110)
    angles = facing + np.linspace(-1.4, 1.4, n_nests)
    nests = [beyond(a, rng.uniform(0.3, 0.8), rng.uniform(80, 150)) for a in angles]
    depth = np.min(nests, axis=0)
    niches = np.where(np.abs(_waves(rng, points, 650)) < 0.11, code["Vessel"], 0)
    niches[depth < 42] = code["Margin"]
    niches[depth < 0] = code["Tumor nest"]
    for i in range(follicles):
        angle = facing + np.pi + 0.72 * (i - (follicles - 1) / 2)
        outside = beyond(
            angle, rng.uniform(0.58, 0.72), rng.uniform(0.1, 0.15) * radius
        )
        niches[(outside < 36) & (niches != code["Follicle"])] = code["T zone"]
        niches[outside < 0] = code["Follicle"]
    return niches


def _waves(
    rng: np.random.Generator, points: NDArray[np.float64], length: float
) -> NDArray[np.float64]:
    """A smooth random field of unit variance, with features about `length` apart."""
    directions = rng.normal(0, 2 * np.pi / length / np.sqrt(2), (2, 8))
    return np.sin(points @ directions + rng.uniform(0, 2 * np.pi, 8)).sum(axis=1) / 2
