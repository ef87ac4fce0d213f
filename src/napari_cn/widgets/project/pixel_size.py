"""Work that may turn out to need the size of a pixel."""

from collections.abc import Callable
from typing import Any

from napari_cn.data.calibration import NoPixelSize
from napari_cn.runner import Runner
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.dock import Dock


def start_asking(
    dock: Dock,
    source: Any,
    work: Callable[[Runner], Any],
    then: Callable[[Any], object],
) -> None:
    """Start a job. If images of `source` lack a pixel size, ask, and retry."""

    def ask(error: NoPixelSize) -> None:
        answer = dialogs.text(dock.native, f"{error} Pixel size in µm:")
        if not (size := (answer or "").strip().replace(",", ".")):
            raise error
        source.set_images(pixel_size=dict.fromkeys(error.images, size))
        dock.session.project_changed.emit()
        start_asking(dock, source, work, then)

    dock.job.start(work, then, asking={NoPixelSize: ask})
