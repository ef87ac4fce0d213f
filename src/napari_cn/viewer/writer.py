"""napari's writer contribution, so that its own Save keeps results and units."""

from typing import Any


def write_points(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """Write a Points layer as `export_cells` does.

    napari also sends other people's points here when they are saved as CSV. Those that
    have no scale or unit to lose keep napari's own layout.
    """
    from napari.layers import Points
    from napari_builtins.io import napari_write_points

    from napari_cn.data.layer import METADATA_KEY
    from napari_cn.data.layer_axes import PLACEMENT
    from napari_cn.data.writers.export import export_cells

    kept = ("name", "features", "metadata", *PLACEMENT)
    layer = Points(data, **{key: meta[key] for key in kept if key in meta})
    plain = (layer.scale == 1).all() and {*map(str, layer.units)} == {"pixel"}
    if plain and METADATA_KEY not in layer.metadata and path.endswith(".csv"):
        return [napari_write_points(path, data, meta) or path]
    return [str(export_cells(layer, path))]
