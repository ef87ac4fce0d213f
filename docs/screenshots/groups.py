import os
import shutil
import subprocess
from pathlib import Path

from matplotlib.backend_bases import MouseEvent

import napari_cn as cn
from napari_cn.viewer.session import Session

BROWSER = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
BROWSER += ["--disable-background-networking", "--disable-component-update"]
BROWSER += ["--disable-sync", "--hide-scrollbars", "--window-size=1280,900"]


def take(stage):
    project = stage.project()
    Session.of(stage.viewer).open(project)
    dock = stage.dock("Compare groups")
    dock.run()
    stage.settle(dock)
    view = dock.panel.view
    axes = view.figure.axes[1]
    x, y = axes.transData.transform(axes.collections[0].get_offsets()[-1])
    view.clicked.emit(MouseEvent("button_press_event", view.figure.canvas, x, y))
    stage.settle(dock)
    stage.shoot("groups")

    if chromium := shutil.which("chromium"):
        report = cn.write_report(project, stage.folder / "report.html")
        picture = Path(__file__).resolve().parents[1] / "images" / "report.png"
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        options = [*BROWSER, *(["--no-sandbox"] if as_root else [])]
        options += [
            f"--user-data-dir={stage.folder / 'browser'}",
            f"--screenshot={picture}",
        ]
        subprocess.run(
            [chromium, *options, report.as_uri()], check=True, capture_output=True
        )
