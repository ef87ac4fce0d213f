"""The choices in imaging. Stored results are read with these, even without the extra."""

from dataclasses import dataclass

from napari_cn.errors import InputError
from napari_cn.settings import (
    about,
    check_positive,
    setting,
    settle,
)

STAINS = ("cmyk", "aec", "dab")
"""The ways to read a marker from a round."""
TOLERANCE = 1.0
"""The largest residual of an aligned round, in µm."""


@dataclass(frozen=True, kw_only=True)
class NucleusSettings:
    smoothing: float = setting(
        0.5,
        "Smoothing",
        "The blur that evens out noise and chromatin, in µm.",
        (0.05, 5),
    )
    background: float = setting(
        50.0, "Background", "Staining wider than this, in µm, is background.", (5, 200)
    )
    threshold: float = setting(
        0.8,
        "Threshold",
        "A multiple of Otsu's threshold. Lower it to find paler nuclei.",
        (0.1, 3),
    )
    separation: float = setting(
        0.25,
        "Separation",
        "How marked the waist or the pale line between two nuclei must be. Lower it "
        "to split more.",
        (0.01, 5),
    )
    min_area: float = setting(
        8.0, "Smallest", "The smallest nucleus, in µm².", (0.1, 1000)
    )
    max_area: float = setting(
        300.0, "Largest", "The largest nucleus, in µm².", (1, 10_000)
    )

    def __post_init__(self) -> None:
        for name in about(NucleusSettings):
            settle(self, **{name: check_positive(name, getattr(self, name))})
        if self.min_area >= self.max_area:
            raise InputError(
                f"The smallest nucleus ({self.min_area:g} µm²) must be smaller than "
                f"the largest ({self.max_area:g} µm²)."
            )
