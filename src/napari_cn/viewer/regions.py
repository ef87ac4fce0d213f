"""The regions of CNs, or of any labels, as a Shapes layer."""

import logging
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from napari_cn.data.layer import LayerCells, unwrapped
from napari_cn.data.layer_axes import placement
from napari_cn.data.writers.geojson import point_out_depth, regions_of
from napari_cn.errors import InputError, counted, listing
from napari_cn.viewer.session import IMAGE_KEY
from napari_cn.viewer.stack import images_in_view

log = logging.getLogger(__name__)

MOST_FILLED = 30_000
"""napari fills 4,000 corners a second. With more, regions are drawn as outlines."""
MOST_OUTLINED = 400_000

_ORIGIN = "napari-cn regions of"


def add_regions(
    viewer: Any, layer: Any, labels: str = "CN", image: str | None = None
) -> Any:
    """Show the regions of a Points layer's `labels`, and return the Shapes layer.

    Of a layer with several images, `image` names the one; by default the one on view.
    """
    cells = LayerCells(layer)
    shapes = regions_layer(cells, labels, image or image_on_view(viewer, cells))
    place_regions(viewer, layer, shapes)
    return shapes


def image_on_view(viewer: Any, cells: LayerCells) -> str:
    image, *others = images_in_view(unwrapped(viewer), cells)
    if others:
        raise InputError(f"Choose one of the images {listing(cells.images.index)}.")
    return image


def regions_layer(cells: LayerCells, labels: str, image: str) -> Any:
    """One image's regions, a shape for each piece. Any thread may build it."""
    from napari.layers import Shapes

    labels, layer = cells.resolve(labels), cells.layer
    ((image, opened),) = cells.open([labels], [image]).items()
    point_out_depth([opened])
    known = cells.state.colors.get(labels, {})
    colors = {name: known.get(name, own) for name, own in cells.colors(labels).items()}
    data = layer.data[cells.rows()[image]]
    found = regions_of(opened, data[:, -2:], labels, colors)
    if not found:
        raise InputError(f"No cell of {image!r} has a value in {labels!r}.")
    pieces, owners = shapely.get_parts([r.shape for r in found], return_index=True)
    filled = shapely.get_num_coordinates(pieces).sum() <= MOST_FILLED
    edge = shapely.length(pieces).sum() / shapely.get_num_coordinates(pieces).sum()
    paths, sources = _polygons(pieces, edge) if filled else _outlines(pieces, edge)
    plane = np.median(data[:, :-2], axis=0)
    shades = [found[i].color for i in owners[sources]]
    marks: dict[str, Any] = {_ORIGIN: (layer.unique_id, labels)}
    if IMAGE_KEY in layer.metadata:  # so that it leaves with its image
        marks[IMAGE_KEY] = layer.metadata[IMAGE_KEY]
    return Shapes(
        [np.column_stack([np.tile(plane, (len(path), 1)), path]) for path in paths],
        name=f"{labels} regions",
        shape_type="polygon" if filled else "path",
        features={"region": [found[i].name for i in owners[sources]]},
        face_color=shades,
        edge_color=shades,
        edge_width=0 if filled else 0.4 * edge,
        opacity=0.45 if filled else 0.9,
        metadata=marks,
        **placement(layer),
    )


def place_regions(viewer: Any, points: Any, shapes: Any) -> None:
    """Put the result of `regions_layer` beneath its points, in place of an earlier one."""
    layers, points = unwrapped(viewer).layers, unwrapped(points)
    if points not in layers:
        raise InputError(f"{points.name!r} is not in the viewer.")
    for old in [
        x for x in layers if x.metadata.get(_ORIGIN) == shapes.metadata[_ORIGIN]
    ]:
        layers.remove(old)
    layers.insert(layers.index(points), shapes)
    layers.selection.active = points


def _polygons(pieces: NDArray[Any], edge: float) -> tuple[list[Any], NDArray[np.intp]]:
    """A path for each piece, and the piece of each path.

    napari cuts out a hole that the path enters and leaves along one line.
    """
    parts, sources = _inset(pieces, edge / 100)  # so that no two rings touch
    paths = []
    for part in parts:
        outer, *holes = map(shapely.get_coordinates, shapely.get_rings(part))
        visits = [stretch for hole in holes for stretch in (hole, outer[:1])]
        paths.append(np.concatenate([outer, *visits]) if holes else outer[:-1])
    return paths, sources


def _outlines(pieces: NDArray[Any], edge: float) -> tuple[list[Any], NDArray[np.intp]]:
    """A path just inside each border of the largest pieces, and the piece of each."""
    order = np.argsort(-shapely.area(pieces))
    corners = shapely.get_num_coordinates(pieces[order])
    kept = order[corners.cumsum() - corners < MOST_OUTLINED]
    left_out = counted(len(order) - len(kept), "smallest piece")
    log.warning(
        "These regions are too intricate for napari to fill, so they are outlined%s. "
        "An export holds them whole.",
        f", without the {left_out}" if len(kept) < len(order) else "",
    )
    parts, sources = _inset(pieces[kept], edge / 5)
    rings, owners = shapely.get_rings(parts, return_index=True)
    return [*map(shapely.get_coordinates, rings)], kept[sources[owners]]


def _inset(pieces: NDArray[Any], by: float) -> tuple[NDArray[Any], NDArray[np.intp]]:
    shrunk = shapely.buffer(pieces, -by, join_style="mitre")
    parts, sources = shapely.get_parts(shrunk, return_index=True)
    left = ~shapely.is_empty(parts)
    return parts[left], sources[left]
