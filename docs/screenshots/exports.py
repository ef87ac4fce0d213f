import numpy as np
import tifffile
from scipy import ndimage
from skimage.segmentation import expand_labels

import napari_cn as cn
from napari_cn.viewer.cell_shapes import SHAPES
from napari_cn.widgets.project.attaching import attach

IMAGE, PIXEL = "P03-A", 0.5
STAINS = {"PanCK": ["Tumor"], "CD3": ["CD8 T", "CD4 T", "Treg"], "CD20": ["B"]}


def render(cells, folder):
    """Write the image and the mask that the cells might have come from."""
    x, y = (cells[["x", "y"]].to_numpy().T / PIXEL).round().astype(int)
    seeds = np.zeros((y.max() + 40, x.max() + 40), np.uint32)
    seeds[y, x] = np.arange(1, len(cells) + 1)
    mask, nuclei = expand_labels(seeds, 9), expand_labels(seeds, 5) > 0
    planes = [nuclei] + [
        np.append(False, cells["cell_type"].isin(types))[mask] & ~nuclei
        for types in STAINS.values()
    ]
    light = ndimage.gaussian_filter(np.array(planes, float), (0, 1.2, 1.2))
    about = {"axes": "CYX", "Channel": {"Name": ["DAPI", *STAINS]}}
    about |= {"PhysicalSizeX": PIXEL, "PhysicalSizeY": PIXEL}
    pixels = np.random.default_rng(0).poisson(200 * light).astype(np.uint16)
    tifffile.imwrite(folder / f"{IMAGE}.ome.tif", pixels, metadata=about)
    tifffile.imwrite(folder / f"{IMAGE}_mask.tif", mask)


def take(stage):
    project, viewer = stage.project(), stage.viewer
    dock = stage.dock("Project")
    dock.open_project(project, IMAGE)
    stage.settle(dock)
    cn.add_regions(viewer, dock.session.layer, "CN Class")
    viewer.reset_view()
    stage.shoot("regions")

    render(project.read(IMAGE).table, stage.folder)
    attach(dock, images=stage.folder)
    stage.settle(dock)
    viewer.layers[SHAPES].opacity = 0.45
    viewer.scene.camera.zoom *= 3.5
    stage.shoot("pixels")
