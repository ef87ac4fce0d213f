"""What holds for every dock."""

from pkgutil import resolve_name

import numpy as np
import pytest
from npe2 import PluginManifest
from qtpy.QtCore import QCoreApplication, QEvent
from qtpy.QtGui import QOpenGLContext
from qtpy.QtOpenGLWidgets import QOpenGLWidget

import napari_cn as cn
from napari_cn.data.layer import results_changed
from napari_cn.viewer.overlay import overlay_changed
from napari_cn.widgets.parts.dock import open_dock
from napari_cn.widgets.parts.panel import Panel
from napari_cn.widgets.proximity.dock import ProximityDock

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
    assert open_dock(viewer, "Compare groups").native.parent().windowTitle() == "Groups"


def test_the_menu_brings_a_dock_forward_before_it_hides_it(viewer, qtbot):
    from napari._app_model import get_app_model

    def choose(command):
        get_app_model().commands.execute_command(f"napari-cn.{command}")
        qtbot.wait(50)

    near, project = open_dock(viewer, "Proximity"), open_dock(viewer, "Project")
    qtbot.waitUntil(lambda: near.native.visibleRegion().isEmpty())
    choose("proximity")
    assert not near.native.visibleRegion().isEmpty()
    choose("proximity")
    assert not near.native.isVisible() and project.native.isVisible()
    choose("proximity")
    assert not near.native.visibleRegion().isEmpty()


def test_removing_all_layers_but_one_does_not_crash_the_driver(viewer, cells, qtbot):
    open_dock(viewer, "Project")
    viewer.add_image(np.ones((50, 50)))
    cn.add_cells(viewer, cells)
    qtbot.wait(300)
    canvas = viewer.window.main_menu.parentWidget().findChild(QOpenGLWidget)
    canvas.doneCurrent()
    del viewer.layers[0]
    assert QOpenGLContext.currentContext() is canvas.context()
    for width in (1300, 1250):
        viewer.window.resize(width, 700)
        qtbot.wait(200)


def test_a_panel_opens_below_the_canvas_while_another_is_enlarged(viewer, qtbot):
    first, second, third = (Panel(viewer, title) for title in "ABC")
    first.present()
    first.enlarge()
    second.present()
    third.present()
    window = first.parentWidget().parentWidget()
    tabs = window.tabifiedDockWidgets(second.parentWidget())
    assert third.parentWidget() in tabs and first.parentWidget() not in tabs
    for panel in (first, second, third):
        panel.dismiss()
    qtbot.wait(50)
    assert not viewer.window.dock_widgets


def test_an_image_column_that_is_gone_is_asked_for_again(viewer_model, cohort_frame):
    features = cohort_frame[["cell_type", "patient"]].assign(core=cohort_frame["image"])
    layer = viewer_model.add_points(cohort_frame[["y", "x"]], features=features)
    dock = ProximityDock(viewer_model)
    image = dock.scope.layers.image
    image.value = "patient"
    cn.find_neighborhoods(layer, n_cns=2)
    dock.scope.refresh()
    assert "core" in image.choices and "CN" not in image.choices
    layer.features = layer.features.drop(columns="patient")
    dock.scope.refresh()
    assert "'patient' is gone" in dock.scope.note.value and not dock.run_button.enabled
    image.value = "core"
    assert len(dock.scope.source.images) == 4
    dock.on_close()
