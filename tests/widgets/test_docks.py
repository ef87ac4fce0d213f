"""What holds for every dock."""

from pkgutil import resolve_name

import pytest
from npe2 import PluginManifest
from qtpy.QtCore import QCoreApplication, QEvent

import napari_cn as cn
from napari_cn.data.layer import results_changed
from napari_cn.viewer.overlay import overlay_changed
from napari_cn.widgets.parts.dock import open_dock

MANIFEST = PluginManifest.from_distribution("napari-cn")
COMMANDS = {command.id: command for command in MANIFEST.contributions.commands}


@pytest.mark.parametrize(
    "widget", MANIFEST.contributions.widgets, ids=lambda widget: widget.display_name
)
def test_a_dock_that_went_with_its_window_hears_no_more(widget, viewer_model, cells):
    layer = cn.add_cells(viewer_model, cells)
    dock = resolve_name(COMMANDS[widget.command].python_name)(viewer_model)
    dock.native.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for signal in (overlay_changed, results_changed):
        heard = {id(getattr(s.dereference(), "__self__", s)) for s in signal._slots}
        assert heard.isdisjoint(map(id, [dock, *vars(dock).values()]))
        signal.emit(layer)


def test_the_menu_and_the_buttons_open_the_same_dock(viewer):
    from napari._app_model import get_app_model

    get_app_model().commands.execute_command("napari-cn.proximity")
    (opened,) = viewer.window.dock_widgets.values()
    assert open_dock(viewer, "Proximity") is opened
