"""Store a small study as today's code writes it: `python make.py version-N.zip`.

The archive has a project with a run of every analysis, a model, gates and ROIs, and in
`expected/` the tables that they gave.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

import napari_cn as cn
from napari_cn.analysis.results import results_of
from napari_cn.data.samples.markers import with_markers
from napari_cn.data.samples.tumor import section

MARKERS = ["CD45", "CD3", "CD8", "PanCK"]
SQUARE = [(0, 0), (150, 0), (150, 150), (0, 150)]


def make_project(folder):
    rng = np.random.default_rng(1)
    frames = [
        with_markers(section(rng, radius=120, follicles=1), rng)[
            ["x", "y", "cell_type", *MARKERS]
        ].assign(image=f"core {i}", patient=f"P{i}", group="AB"[i % 2])
        for i in range(4)
    ]
    cells = cn.Cells(pd.concat(frames, ignore_index=True).round(1), unit="um")
    project = cn.Project.create(folder / "study", cells)
    scan, mask = folder / "scan.tif", folder / "mask.tif"
    tifffile.imwrite(scan, np.arange(1600, dtype=np.uint16).reshape(40, 40))
    tifffile.imwrite(mask, np.arange(1600, dtype=np.uint16).reshape(40, 40) // 200)
    cn.attach_images(project, {"core 0": scan}, {"core 0": mask}, pixel_size=7)
    scan.unlink()
    mask.unlink()
    return project


def analyze(project, folder):
    corners = {name: [SQUARE] for name in project.images.index}
    gates = cn.Gates(
        [
            cn.Gate("Corner", cn.Region(corners, margin=5), flag=True),
            cn.Gate("T", "CD45+ CD3+"),
            cn.Gate("CD8 T", cn.Rectangle({"CD8": (20, None)}), parent="T"),
            cn.Gate(
                "Tumor", cn.Polygon("PanCK", "CD45", [(20, 0), (900, 0), (20, 90)])
            ),
            cn.Gate("Other", cn.Rest()),
        ],
        thresholds={"CD45": 20, "CD3": 20},
        overrides={"core 1": {"CD45": 25}},
    )
    cn.gate(project, gates).gates.save(folder / "gates.json")
    cn.cluster_subspaces(project, MARKERS, n_clusters=3).rename({1: "Bright"})
    cn.cluster_stages(project, MARKERS, stage="group", transform="arcsinh")
    found = cn.find_neighborhoods(project, n_cns=3).rename({1: "Stroma"})
    found.model.save(folder / "model.json")
    cn.check_trust(project, seeds=1, resamples=1)
    cn.sweep_cns(project, 2, 3, seeds=1, resamples=1)
    cn.abundance(project, "CN")
    cn.compare_groups(project, "CN")
    cn.check_persistence(project, sizes=[5], counts=[4], seeds=1)
    types = ["Tumor", "CD8 T", "B"]
    cn.interactions(project, permutations=20, types=types)
    cn.distances(project, types=types, per_cell=["Tumor"])
    cn.zone_networks(project, types=types, zones=2, bootstraps=20, images=["core 0"])
    points = {"CD8": [(0, 0, 1, 1), (9, 0, 10, 1), (0, 9, 1, 10)]}
    roi = cn.Roi("Left", "S1", SQUARE, "Early", "P0", points=points, accepted=["CD3"])
    cn.save_rois([roi], folder / "rois.json")


def write_tables(project, folder):
    """The cells with their results, and the numbers of every figure."""
    folder.mkdir()
    cn.export_cells(project, folder / "cells.csv")
    for result in results_of(project):
        for name in result.plots:
            if name != "map":
                result.export(folder / f"{type(result).__name__} {name}.csv", name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        project = make_project(folder)
        analyze(project, folder)
        write_tables(project, folder / "expected")
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", folder)
