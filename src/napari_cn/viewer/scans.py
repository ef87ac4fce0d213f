"""Scans and the steps toward their cells as layers, all in µm on the nuclear round."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_cn.analysis.scans.settings import PER_UNIT
from napari_cn.data.pictures.display import channel_colors, first_shown
from napari_cn.data.samples.rounds import MARKERS, NUCLEAR, Section, misplacement
from napari_cn.data.scans.scan import Scan
from napari_cn.imaging.arrays import as_bytes
from napari_cn.imaging.boxes import Box
from napari_cn.imaging.registration.texture import Pyramid
from napari_cn.imaging.stains import VECTORS, transmitted, vector_of
from napari_cn.viewer.layers import LayerData

ROLE = "napari-cn scans"
"""In the metadata of these layers: the step that made them."""
MARKER = "napari-cn marker"
"""In that of a separated stain: its name, which napari changes if another layer has it."""
_WHOLE = 2048
"""The side of an image that is shown without a pyramid."""


SAMPLE = "napari-cn sample"
"""In the metadata of the layers of `sample_rounds`."""


def placed(
    role: str, pixel_size: float, box: Box | None = None, **options: Any
) -> dict[str, Any]:
    """The options of a layer that holds `box` of the nuclear round."""
    left, top = box[:2] if box else (0, 0)
    return {
        "scale": (pixel_size, pixel_size),
        "translate": (top * pixel_size, left * pixel_size),
        "units": ("um", "um"),
        "axis_labels": ("y", "x"),
        "metadata": {ROLE: role},
        **options,
    }


def scan_layer(
    scan: Scan, options: dict[str, Any], check: Callable[[], None]
) -> LayerData:
    """A whole scan, read as it is looked at. Only its smallest level is read here."""
    levels = [level[:3].transpose(1, 2, 0) for level in scan.picture.levels]
    small, _ = scan.overview(_WHOLE**2, check)
    while levels[-1].shape[0] > 3 * len(small):
        levels.append(levels[-1][::2, ::2])
    larger = [level for level in levels if level.shape[0] > len(small)]
    data = [*(level.map_blocks(as_bytes, dtype=np.uint8) for level in larger), small]
    return data if larger else small, options | {"rgb": True}, "image"


def overlay_layer(
    nuclear: NDArray, other: NDArray, options: dict[str, Any]
) -> LayerData:
    """The nuclear round in magenta and another in green: what coincides is gray or white."""
    first, second = map(_evened, (nuclear, other))
    return np.dstack([first, second, first]), options | {"rgb": True}, "image"


def channel_layers(
    channels: Mapping[str, NDArray[np.uint8]], options: dict[str, Any]
) -> list[LayerData]:
    """Pseudo-fluorescence: an additive layer for each stain, the nuclei blue and first."""
    names, layers = list(channels), list[LayerData]()
    for name, color, shown in zip(
        names, channel_colors(names), first_shown(names), strict=True
    ):
        # A negative round must look negative, so the limit never falls into the noise.
        top = max(0.3 * PER_UNIT, float(np.quantile(channels[name][::4, ::4], 0.998)))
        looks = {
            "name": name,
            "colormap": color,
            "contrast_limits": (0, top),
            "visible": shown,
            "metadata": options["metadata"] | {MARKER: name},
        }
        blending = "additive" if layers else "translucent_no_depth"
        layers.append(
            (channels[name], options | looks | {"blending": blending}, "image")
        )
    return layers


def simulated_ihc(nuclear: Any, markers: Sequence[Any], gain: float = 1) -> LayerData:
    """Channel layers as a brightfield image: one marker in AEC's red, or several, each
    in the color of its layer."""
    import dask.array as da

    colors = [vector_of(layer.colormap.colors[-1]) for layer in markers]
    stains = np.array([VECTORS["aec"]] if len(markers) == 1 else colors).reshape(-1, 3)
    vectors = np.vstack([VECTORS["hematoxylin"], gain * stains]) / PER_UNIT
    pyramids = [list(x.data) if x.multiscale else [x.data] for x in (nuclear, *markers)]
    levels = []
    for planes in zip(*pyramids, strict=True):
        lazy = [
            p if isinstance(p, da.Array) else da.from_array(p, 1024, name=False)
            for p in planes
        ]
        stack = da.stack(lazy, axis=2).rechunk({2: -1})
        chunks = (*stack.chunks[:2], (3,))
        levels.append(
            stack.map_blocks(partial(_stained, vectors), chunks=chunks, dtype=np.uint8)
        )
    while max(levels[-1].shape) > _WHOLE:
        levels.append(levels[-1][::2, ::2])
    options = {
        key: getattr(nuclear, key)
        for key in ("scale", "translate", "units", "axis_labels")
    }
    name = (
        f"Simulated IHC: {' + '.join(layer.name for layer in markers) or nuclear.name}"
    )
    options |= {"name": name, "rgb": True, "contrast_limits": (0, 255)}
    return levels if levels[1:] else levels[0], options, "image"


def visible_box(viewer: Any, pixel_size: float, most: int = _WHOLE) -> Box:
    """The pixels on the canvas, or the middle `most` of them each way."""
    camera = viewer.scene.camera
    center = np.array(camera.center[-2:][::-1]) / pixel_size
    half = (
        np.minimum(np.array(viewer.canvas.size[::-1]) / camera.zoom / pixel_size, most)
        / 2
    )
    return Box.around(np.array([center - half, center + half]))


def sample_rounds() -> list[LayerData]:
    """The rounds of one rendered section as they were scanned, for File > Open Sample."""
    rng = np.random.default_rng(0)
    section = Section.grow(rng)
    scans = {
        m: section.scan(rng, m, misplacement(rng, section.shape, 30)) for m in MARKERS
    }
    scans[NUCLEAR] = section.scan(rng)
    options = placed("sample", section.pixel_size, rgb=True, metadata={SAMPLE: True})
    return [(rgb, options | {"name": name}, "image") for name, rgb in scans.items()]


def _stained(vectors: NDArray, amounts: NDArray) -> NDArray[np.uint8]:
    return transmitted(zip(np.moveaxis(amounts, 2, 0), vectors, strict=True))


def _evened(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Density on a scale that shows faint tissue as well as stained cells."""
    density = Pyramid.of(rgb)[1]
    low, middle = np.quantile(density[::4, ::4], [0.02, 0.6])
    above = (np.arange(2**16) - low).clip(min=0)
    return (255 * above / (above + 2 * max(middle - low, 30))).astype(np.uint8)[density]
