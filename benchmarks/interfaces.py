"""Every feature through Python, the command line and its dock, small and large.

It needs a display: use xvfb-run. Each figure comes from a fresh process and a fresh
copy of the project, with the default settings. Python's time leaves out the imports,
a command's is the whole process, and a dock's runs from the click until the result is
drawn. `studies.py` describes the inputs.

A feature's row has Python, the command and the dock on the small input, then on the
large one. A dock's row in `startup` has it as the first dock, then on the large project.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from harness import main, measure
from studies import FOLDER, MARKERS, SIZES, make_inputs

PROJECT, TYPES, CNS = "Project", "Phenotype", "Cellular neighborhoods"
GROUPS, NEAR, SCANS = "Compare groups", "Proximity", "Scans to cells"
NETWORKS = "Zone networks"


@dataclass(frozen=True)
class Feature:
    python: Callable[[Any, Any], object] | None
    """A function of the package and the project."""
    command: str | None
    dock: str
    act: Callable[[Any], object] = lambda w: w.press("Run")
    """What is timed in the `driving.Window`, once `prepare` has been done."""
    prepare: Callable[[Any], object] = lambda w: None
    project: str | None = "study"


def _tab(index: int, w: Any) -> None:
    w.do(lambda: w.dock.tabs.setCurrentIndex(index))


def _gate(w: Any) -> None:
    from napari_cn import immune_panel

    w.do(lambda: w.dock.gating.take(immune_panel())).press("Run")


def _report(w: Any) -> None:
    with patch("napari_cn.widgets.parts.reporting.show_in_browser"):
        w.answer(file_to_save="report.html").press("Report…")


def _name(cn: Any, project: Any) -> None:
    result = cn.Neighborhoods.of(project)
    result.rename(result.suggest_names())


FEATURES = {
    "import": Feature(
        lambda cn, _: cn.import_cells("new", "cells.csv", quiet=True),
        "import new cells.csv",
        PROJECT,
        lambda w: w.choose("From files…").press("Create a project…"),
        lambda w: w.answer(files_to_open="cells.csv", new_folder="new"),
        project=None,
    ),
    "attach": Feature(
        lambda cn, p: cn.attach_images(p, "pictures"),
        "attach study pictures",
        PROJECT,
        lambda w: w.choose("A folder of images and masks, or an OME-Zarr…"),
        lambda w: w.answer(folder="pictures"),
    ),
    "gate": Feature(
        lambda cn, p: cn.gate(p, "immune"), "gate study --gates immune", TYPES, _gate
    ),
    "subspaces": Feature(
        lambda cn, p: cn.cluster_subspaces(p),
        "cluster study",
        TYPES,
        prepare=partial(_tab, 1),
    ),
    "stages": Feature(
        lambda cn, p: cn.cluster_stages(p, MARKERS),
        f"stages study --features {' '.join(MARKERS)}",
        TYPES,
        prepare=partial(_tab, 2),
    ),
    "neighborhoods": Feature(lambda cn, p: cn.find_neighborhoods(p), "run study", CNS),
    "naming": Feature(
        _name,
        "name study --suggested",
        CNS,
        lambda w: w.press("Suggest").press("Apply names"),
        lambda w: w.press("Show heatmap"),
    ),
    "model": Feature(
        lambda cn, p: cn.load_model("cns.json").assign(p),
        "apply study --model cns.json",
        CNS,
        lambda w: w.answer(file_to_open="cns.json").choose("Apply a saved model…"),
    ),
    "trust": Feature(
        lambda cn, p: cn.check_trust(p),
        "trust study",
        CNS,
        lambda w: w.press("Check stability"),
        lambda w: w.press("Show heatmap"),
    ),
    "sweep": Feature(
        lambda cn, p: cn.sweep_cns(p),
        "sweep study",
        CNS,
        lambda w: w.press("Sweep"),
    ),
    "abundance": Feature(
        lambda cn, p: cn.abundance(p, "CN"),
        "abundance study --labels CN",
        GROUPS,
        lambda w: w.press("Abundance"),
    ),
    "compare": Feature(
        lambda cn, p: cn.compare_groups(p, "CN"),
        "compare study --by CN",
        GROUPS,
        lambda w: w.press("Compare"),
    ),
    "persistence": Feature(
        lambda cn, p: cn.check_persistence(p),
        "persistence study",
        GROUPS,
        lambda w: w.press("Persistence"),
    ),
    "distances": Feature(
        lambda cn, p: cn.distances(p),
        "distances study",
        NEAR,
        prepare=lambda w: w.do(lambda: w.dock.analysis.native.setCurrentIndex(1)),
    ),
    "interactions": Feature(
        lambda cn, p: cn.interactions(p), "interactions study", NEAR
    ),
    "report": Feature(
        lambda cn, p: cn.write_report(p, "report.html"),
        "report study report.html",
        GROUPS,
        _report,
    ),
    "export": Feature(
        lambda cn, p: cn.export_cells(p, "all.csv"),
        "export study all.csv",
        PROJECT,
        lambda w: w.choose("Cell table with all results…"),
        lambda w: w.answer(file_to_save="all.csv"),
    ),
    "regions": Feature(
        lambda cn, p: cn.export_regions(p, "regions", pixel_size=1),
        "regions study regions --pixel-size 1",
        PROJECT,
        lambda w: w.answer(folder="regions").choose("Regions for QuPath", "CN"),
        lambda w: w.dock.session.project.set_images(pixel_size=1),
    ),
    "scans": Feature(
        lambda cn, _: cn.scans_to_cells("scans", "new"),
        "scans new scans",
        SCANS,
        lambda w: w.press("Folder…").press("Run all ROIs…"),
        lambda w: w.answer(folder="scans", ask="New…", new_folder="new"),
        project=None,
    ),
    "networks": Feature(
        lambda cn, p: cn.zone_networks(p),
        "networks sections",
        NETWORKS,
        project="sections",
    ),
    "open": Feature(
        lambda cn, p: cn.Project("study").read(["core 000"]),
        "runs study",
        PROJECT,
        lambda w: w.answer(folder="study").press("Open…"),
        project=None,
    ),
    "next": Feature(
        None,
        None,
        CNS,
        lambda w: w.press("Next ›"),
        lambda w: w.press("Show heatmap").open(PROJECT),
    ),
}


def in_python(name: str, folder: str) -> Callable[[], object]:
    import napari_cn as cn

    os.chdir(folder)
    feature = FEATURES[name]
    for public in cn.__all__:
        getattr(cn, public)
    return lambda: feature.python(cn, feature.project and cn.Project(feature.project))


def as_command(name: str, folder: str) -> Callable[[], object]:
    return process(["-m", "napari_cn", *FEATURES[name].command.split()], folder)


def process(arguments: list[str], folder: str | None = None) -> Callable[[], object]:
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)


def in_dock(name: str, folder: str) -> Callable[[], object]:
    feature = FEATURES[name]
    window = _window(folder, feature.project).open(feature.dock)
    feature.prepare(window)
    return partial(_clock, window, feature.act)


def opening(dock: str, project: str | None, folder: str) -> Callable[[], object]:
    return partial(_clock, _window(folder, project), lambda w: w.open(dock))


def _window(folder: str, project: str | None) -> Any:
    from driving import Window

    os.chdir(folder)
    window = Window()
    return (
        window.open(PROJECT).answer(folder=project).press("Open…")
        if project
        else window
    )


def _clock(window: Any, act: Callable[[Any], object]) -> None:
    window.restart_clock()
    act(window)
    Path("clock.json").write_text(json.dumps([window.seconds, window.pause]))


def _cost(size: str, project: str | None, job: Any, *args: Any) -> str:
    """Measure a job in a folder with a copy of `project` and links to the other inputs."""
    if not (inputs := FOLDER / size).exists():
        measure(make, size)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        for path in inputs.iterdir():
            place = _copy if path.name == project else os.symlink
            place(path, Path(folder, path.name))
        cost = measure(job, *args, folder)
        times = f"{cost.seconds:.2f} s"
        if (clock := Path(folder, "clock.json")).exists():
            times = "{:.2f} s, pause {:.2f} s".format(*json.loads(clock.read_text()))
    return f"{times}, {cost.megabytes:,.0f} MB"


def _copy(project: Path, place: Path) -> None:
    """Hard links will do, since a project replaces its files and never edits them."""
    shutil.copytree(project, place, copy_function=os.link)


def make(size: str) -> Callable[[], object]:
    return make_inputs(size)


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def startup() -> None:
    for title, arguments in {
        "Python alone": ["-c", "pass"],
        "`import napari_cn`": ["-c", "import napari_cn"],
        "`napari-cn --help`": ["-m", "napari_cn", "--help"],
        "`napari-cn run --help`": ["-m", "napari_cn", "run", "--help"],
    }.items():
        _row(title, f"{measure(process, arguments).seconds:.2f} s")
    for dock in (PROJECT, TYPES, CNS, GROUPS, NEAR, NETWORKS, SCANS):
        projects = [None] if dock == PROJECT else [None, "study"]
        _row(
            f"Open {dock}", *(_cost("large", None, opening, dock, p) for p in projects)
        )


def timed(name: str) -> None:
    feature = FEATURES[name]
    costs = []
    for size in SIZES:
        for way in (in_python, as_command, in_dock):
            skipped = not feature.python and way is not in_dock
            costs.append("" if skipped else _cost(size, feature.project, way, name))
    _row(name, *costs)


if __name__ == "__main__":
    main(startup=startup, **{name: partial(timed, name) for name in FEATURES})
