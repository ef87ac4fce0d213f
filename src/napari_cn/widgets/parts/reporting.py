"""Writing the report from the dock of any analysis."""

from pathlib import Path
from typing import TYPE_CHECKING

from magicgui.widgets import PushButton
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from napari_cn.data.source import Source
from napari_cn.runner import Runner
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.controls import button

if TYPE_CHECKING:
    from napari_cn.widgets.parts.analysis_dock import AnalysisDock


def report_button(dock: "AnalysisDock") -> PushButton:
    return button(
        "Report…",
        lambda: write_report(dock),
        "Write every result of the project or layer as one HTML page, with a methods "
        "paragraph and editable figures.",
    )


def write_report(dock: "AnalysisDock") -> None:
    """Ask for a file, write the report, and show it in the browser."""
    kinds = {".html": "Web page"}
    if not (
        path := dialogs.file_to_save(dock.native, "Write the report", "report", kinds)
    ):
        return

    def write(source: Source, runner: Runner) -> Path:
        from napari_cn.report.write import write_report

        return write_report(source, path, workers=runner)

    def show(path: Path) -> None:
        dock.job.done(f"Wrote {path}")
        show_in_browser(path)

    dock.work(write, show, replaces=False)


def show_in_browser(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.resolve())))
