"""An image's pixels as lazy layers, in register with its points."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np

from napari_cn.data.calibration import Calibration
from napari_cn.data.pictures.display import channel_colors, first_shown
from napari_cn.data.pictures.picture import Picture
from napari_cn.data.project import pixels
from napari_cn.data.project.arrays import Damaged
from napari_cn.data.project.masks import cell_labels
from napari_cn.data.project.project import Project
from napari_cn.errors import InputError, listing
from napari_cn.viewer.cell_shapes import PAINT, PART, shape_layers
from napari_cn.viewer.layers import LayerData

log = logging.getLogger(__name__)

CHANNELS = "napari-cn channels"
"""In the metadata of the points: the layer that each channel has or can have, by name."""
_SPAN = "napari-cn span"
"""In the metadata of a channel: its lowest and highest values."""
_MOST_AT_ONCE = 10
"""Of more channels, only those on show get a layer: napari takes 0.15 s to make one."""
_LOOKS = ("visible", "opacity", "blending")
_CHANNEL_LOOKS = (*_LOOKS, "contrast_limits", "gamma", "colormap", "interpolation2d")


def with_pixels(project: Project, image: str, points: LayerData) -> list[LayerData]:
    """`points`, above the channels, shapes and outlines that its image has."""
    about, store = project.images.loc[[image]], project.store(image)
    try:
        picture, mask = pixels.read_pixels(store), pixels.read_labels(store)
        if (either := picture or mask) is None:
            return [points]
        per_pixel = Calibration.of(about.iloc[0]).per_pixel or either.pixel_size or 1
        layers = _channels(picture) if picture else []
        if mask:
            across = points[1]["size"] / per_pixel
            layers += shape_layers(mask, cell_labels(store, per_pixel), across)
    except Damaged as error:
        log.warning("%r is shown without pixels: %s. Attach them again.", image, error)
        return [points]
    points[1]["size"] *= 0.3  # dots that leave the cells in sight
    shared = {
        "scale": [factor * per_pixel for factor in points[1]["scale"][-2:]],
        "units": points[1]["units"][-2:],
        "axis_labels": ("y", "x"),
        "multiscale": len(either.levels) > 1,
    }
    layers = [
        (levels if levels[1:] else levels[0], options | shared, kind)
        for levels, options, kind in layers
    ]
    channels = {layer[1]["name"]: layer for layer in layers if layer[2] == "image"}
    points[1]["metadata"][CHANNELS] = channels
    few = len(channels) <= _MOST_AT_ONCE
    shown = [name for name in channels if few or channels[name][1]["visible"]]
    return _with_channels([*layers, points], shown)


def channel_layers(layers: Iterable[Any]) -> dict[str, Any]:
    """Those of `layers` that show a channel, by its name."""
    return {x.metadata[PART][0]: x for x in layers if _SPAN in x.metadata}


def _with_channels(
    layers: Sequence[LayerData], names: Collection[str]
) -> list[LayerData]:
    channels = layers[-1][1]["metadata"].get(CHANNELS, {})
    others = [layer for layer in layers if layer[2] != "image"]
    return [channels[name] for name in channels if name in names] + others


@dataclass
class Looks:
    """Which channels the user has chosen and how they are set, kept from one image to the next."""

    _settings: dict[Any, dict[str, Any]] = field(default_factory=dict)
    _chosen: dict[tuple[str, ...], set[str]] = field(default_factory=dict)
    """For the names of all channels of an image, those that have a layer."""
    _shapes_hidden: bool = False

    def swap(self, viewer: Any, old: Sequence[Any], new: Sequence[LayerData]) -> Any:
        """Put `new` in place of the `old` layers, and return the top one, if any.

        Where two images have the same channels, their layers stay and only get other
        data: napari takes a quarter of a second to remove a layer and add another.
        """
        self._remember(old)
        panel = tuple(new[-1][1]["metadata"].get(CHANNELS, ())) if new else ()
        if panel in self._chosen:
            new = _with_channels(new, self._chosen[panel])
        kept = [layer for layer in old if PART in layer.metadata]
        had = [(x.metadata[PART], x.multiscale, tuple(map(str, x.units))) for x in kept]
        if had != [_outfit(options) for _, options, _ in new[:-1]]:
            kept = []
        for layer in old:
            if layer not in kept:
                viewer.layers.remove(layer)
        top = None
        for top, (data, options, kind) in zip_longest(kept, new):
            if paint := options["metadata"].get(PAINT):
                paint.hidden = self._shapes_hidden
            if top is None:
                top = self._add(viewer, data, options, kind)
            else:
                _refill(top, data, options)
        return top

    def choose(
        self, viewer: Any, own: Sequence[Any], points: Any, names: Collection[str]
    ) -> None:
        """Give the image of `points`, whose layers are `own`, just these channels."""
        channels, present = points.metadata.get(CHANNELS, {}), channel_layers(own)
        if unknown := [name for name in names if name not in channels]:
            raise InputError(
                f"There is no channel {listing(unknown)}. "
                f"The image has {listing(channels) or 'none'}."
            )
        self._remember(own)
        selected, place = set(viewer.layers.selection), viewer.layers.index(own[0])
        for name, layer in channels.items():
            if name in names:
                if name not in present:
                    self._add(viewer, *layer).visible = True
                    viewer.layers.move(len(viewer.layers) - 1, place)
                place += 1
            elif name in present:
                viewer.layers.remove(present[name])
        viewer.layers.selection = selected & set(viewer.layers)

    def _add(self, viewer: Any, data: Any, options: dict[str, Any], kind: str) -> Any:
        looks = self._settings.get(options["metadata"].get(PART), {})
        layer = getattr(viewer, f"add_{kind}")(data, **options | looks)
        _widen_range(layer)
        return layer

    def _remember(self, layers: Sequence[Any]) -> None:
        for layer in layers:
            if panel := tuple(layer.metadata.get(CHANNELS, ())):
                self._chosen[panel] = set(channel_layers(layers))
            if part := layer.metadata.get(PART):
                names = _CHANNEL_LOOKS if hasattr(layer, "gamma") else _LOOKS
                self._settings[part] = {name: getattr(layer, name) for name in names}
            if paint := layer.metadata.get(PAINT):
                self._settings[part]["visible"] = False
                self._shapes_hidden = (
                    not layer.visible if paint.overlaid else paint.hidden
                )


def _outfit(options: dict[str, Any]) -> tuple[Any, ...]:
    """What a layer cannot change when it gets other data."""
    units = tuple({"um": "micrometer"}.get(unit, unit) for unit in options["units"])
    return options["metadata"][PART], options["multiscale"], units


def _refill(layer: Any, data: Any, options: dict[str, Any]) -> None:
    if PAINT in options["metadata"]:
        layer.visible = False  # until it is painted
    layer.metadata.update(options["metadata"])
    layer.data = data
    if list(layer.scale) != options["scale"]:
        layer.scale = options["scale"]
    _widen_range(layer)


def _widen_range(layer: Any) -> None:
    if span := layer.metadata.get(_SPAN):
        low, high = layer.contrast_limits
        layer.contrast_limits_range = min(span[0], low), max(span[1], high)


def _channels(picture: Picture) -> list[LayerData]:
    if picture.rgb and picture.levels[0].dtype == np.uint8:
        levels = [level.transpose(1, 2, 0) for level in picture.levels]
        marks: dict[str, Any] = {PART: ("Image", "photograph"), _SPAN: None}
        options = {"name": "Image", "rgb": True, "metadata": marks}
        return [(levels, options | {"contrast_limits": (0, 255)}, "image")]
    colors = picture.colors or channel_colors(picture.channels)
    shown, layers = first_shown(picture.channels), []
    for i, name in enumerate(picture.channels):
        levels = [level[i] for level in picture.levels]
        marks = {
            PART: (name, levels[0].dtype),
            _SPAN: picture.spans and picture.spans[i],
        }
        options = {
            "name": name,
            "rgb": False,
            "colormap": colors[i],
            "contrast_limits": picture.limits and picture.limits[i],
            "blending": "additive",
            "visible": shown[i],
            "metadata": marks,
        }
        layers.append((levels, options, "image"))
    return layers
