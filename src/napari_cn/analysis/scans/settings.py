"""The settings of a batch of scans."""

from dataclasses import asdict, dataclass
from typing import Any

from napari_cn.errors import InputError
from napari_cn.imaging.settings import STAINS, TOLERANCE, NucleusSettings
from napari_cn.settings import (
    about,
    check_fields,
    check_positive,
    listed,
    setting,
    settle,
)

PER_UNIT = 100
"""A stored pixel is a byte that holds this many times the signal."""
_WIDEST = 20


@dataclass(frozen=True, kw_only=True)
class MeasureSettings:
    expand: float = setting(
        0.0,
        "Expand",
        "Measure markers this far beyond the nucleus, in µm, without overlap. "
        "2 suits membrane and cytoplasmic markers.",
        (0, _WIDEST),
    )
    nuclear_markers: tuple[str, ...] = setting(
        ("FOXP3", "KI67"),
        "Not expanded",
        "The markers to measure in the nucleus alone.",
    )

    def __post_init__(self) -> None:
        if self.expand != 0 and check_positive("expand", self.expand) > _WIDEST:
            raise InputError(
                f"expand is in µm and at most {_WIDEST}, not {self.expand!r}."
            )
        names = listed(self.nuclear_markers or (), str)
        settle(self, nuclear_markers=names, expand=float(self.expand))


@dataclass(frozen=True, kw_only=True)
class ScanSettings(MeasureSettings, NucleusSettings):
    tolerance: float = setting(
        TOLERANCE,
        "Tolerance",
        "The largest residual of an aligned round, in µm.",
        (0.05, 100),
    )
    accept_approximate: bool = setting(
        False,
        "Accept all approximate fits",
        "Measure rounds that match only roughly, as serial sections do. "
        "A cell's markers then come from its surroundings, not from itself.",
    )
    stain: str = setting(
        "cmyk",
        "Stain",
        "cmyk reads AEC on rounds without counterstain. aec and dab use color "
        "deconvolution, which allows for hematoxylin.",
        choices=STAINS,
    )
    stretch: bool = setting(
        False,
        "Stretch each image",
        "Rescale each round of each ROI to its own maximum, as published. "
        "Intensities then differ in scale between ROIs.",
    )
    find_lost_tissue: bool = setting(
        True,
        "Find lost tissue",
        "Where tissue has come off the slide, a marker is missing rather than negative.",
    )

    def __post_init__(self) -> None:
        MeasureSettings.__post_init__(self)
        NucleusSettings.__post_init__(self)
        settle(self, tolerance=check_positive("tolerance", self.tolerance))
        check_fields(self)

    @property
    def for_nuclei(self) -> dict[str, Any]:
        """The keywords of `segment_nuclei`."""
        return {name: asdict(self)[name] for name in about(NucleusSettings)}
