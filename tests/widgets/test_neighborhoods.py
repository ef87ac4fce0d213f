import threading

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QAbstractButton, QApplication, QComboBox

import napari_cn as cn
from napari_cn.viewer.overlay import overlay_of
from napari_cn.widgets.neighborhoods.dock import NeighborhoodDock
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.dock import open_dock


@pytest.fixture
def dock(viewer_model, qtbot):
    dock = NeighborhoodDock(viewer_model)
    qtbot.addWidget(dock.native)
    dock.form["n_cns"].value = 4
    dock.show()
    yield dock
    dock.on_close()


@pytest.fixture
def layer(dock, viewer_model, cells):
    return cn.add_cells(viewer_model, cells)


@pytest.fixture
def ran(dock, layer, settle):
    dock.run_button.native.click()
    settle(dock)
    return dock


def test_without_a_layer_it_says_what_to_do(dock):
    assert "Open Sample" in dock.scope.note.value
    assert not dock.run_button.enabled


def test_every_control_has_a_tooltip(dock, layer):
    def explained(widget):
        return widget is not dock.native and (
            widget.toolTip() or explained(widget.parent())
        )

    controls = [
        w for k in (QAbstractButton, QComboBox) for w in dock.native.findChildren(k)
    ]
    assert [w for w in controls if w.isVisible() and not explained(w)] == []


def test_only_the_chosen_windows_setting_shows(dock):
    window = dock.form["window"]
    for kind in window.sizes:
        window.mode.value = kind
        assert [k for k, size in window.sizes.items() if size.native.isVisible()] == [
            kind
        ]
    window.value = cn.Delaunay("auto")
    assert window.value == cn.Delaunay("auto")


def test_types_have_counts_and_all_and_none(dock, layer, cells, settle):
    tree = dock.types.tree
    shown = {
        tree.topLevelItem(i).text(0): tree.topLevelItem(i).text(1) for i in range(9)
    }
    assert shown == {
        k: f"{n:,}" for k, n in cells.table["cell_type"].value_counts().items()
    }
    dock.types.none.native.click()
    dock.run()
    settle(dock)
    assert "At least two" in dock.job.status.value
    dock.types.all.native.click()
    assert len(dock.settings().types) == 9


def test_run_gives_what_python_gives_with_an_overlay_and_a_heatmap(ran, layer, cells):
    cn.find_neighborhoods(cells, n_cns=4)
    assert (layer.features["CN"] == cells.table["CN"]).all()
    assert overlay_of(layer).column == "CN"
    assert ran.overlays.legend.entries.count() == 4
    assert ran.panel.isVisible()
    assert "Assigning: img 2" in ran.job.log.toPlainText()


def test_the_work_is_off_the_gui_thread_and_can_be_cancelled(
    dock, layer, settle, monkeypatch
):
    threads, go, analyze = [], threading.Event(), dock.analyze

    def slow(source, **keywords):
        threads.append(threading.current_thread())
        go.wait(30)
        return analyze(source, **keywords)

    monkeypatch.setattr(NeighborhoodDock, "analyze", staticmethod(slow))
    dock.run()
    assert not dock.run_button.enabled
    dock.job.cancel_button.native.click()
    go.set()
    settle(dock)
    assert threads[0] is not threading.main_thread()
    assert dock.job.status.value == "Cancelled."
    assert "CN" not in layer.features
    assert dock.run_button.enabled


def test_the_pixel_size_comes_from_the_layer_and_can_be_overridden(dock, viewer_model):
    features = {"cell_type": ["A", "B"]}
    layer = viewer_model.add_points(
        [[0, 0], [0, 80]], features=features, scale=(0.25, 0.25)
    )
    assert dock.scope.layers.pixel_size.value == 0.25
    dock.scope.layers.pixel_size.value = 2
    assert cn.compositions(layer, cn.Radius(50))["A"].tolist() == [1, 0]


def test_a_likely_image_column_is_asked_for(dock, viewer_model, cohort_frame):
    features = cohort_frame[["cell_type"]].assign(ROI=cohort_frame["image"])
    viewer_model.add_points(cohort_frame[["y", "x"]].to_numpy(), features=features)
    assert "'ROI'" in dock.scope.note.value
    assert not dock.run_button.enabled
    dock.scope.layers.image.value = "ROI"
    assert dock.run_button.enabled
    assert len(dock.scope.source.images) == 4


def test_overlays_toggle_back(ran, layer):
    buttons = ran.overlays.buttons
    assert not buttons["CN Class"].enabled
    buttons["CN diversity"].native.click()
    assert [b.native.isChecked() for b in buttons.values()] == [False, False, True]
    assert ran.overlays.legend.scale.isVisible()
    buttons["CN diversity"].native.click()
    assert overlay_of(layer) is None


def test_names_are_suggested_and_applied(ran, layer, settle):
    editor = ran.panel.names
    for edit in editor.edits[:2]:
        edit.setText("<b>x</b>")
    editor.suggest_button.native.click()
    editor.apply_button.native.click()
    settle(ran)
    assert layer.features["CN Class"].nunique() == 3
    assert overlay_of(layer).column == "CN Class"
    ran.panel.merged.value = True
    assert len(ran.panel.view.figure.axes[0].get_yticks()) == 3


def test_clicking_a_heatmap_row_picks_out_that_cn(ran, layer, qtbot):
    view = ran.panel.view
    figure, picture = view.figure, view.widget()
    to_figure = figure.axes[0].transData + figure.transFigure.inverted()
    x, y = to_figure.transform((1, 2))
    at = QPoint(int(x * picture.width()), int((1 - y) * picture.height()))
    qtbot.mouseClick(picture, Qt.MouseButton.LeftButton, pos=at)
    assert ((layer.face_color[:, 3] == 1) == (layer.features["CN"] == 3)).all()
    qtbot.mouseClick(picture, Qt.MouseButton.LeftButton, pos=at)
    assert (layer.face_color[:, 3] == 1).all()


def test_the_heatmap_follows_the_theme_and_exports_on_white(
    ran, viewer_model, tmp_path, monkeypatch
):
    from matplotlib.image import imread

    for theme, light in (("light", True), ("dark", False)):
        viewer_model.theme = theme
        assert (ran.panel.view.figure.get_facecolor()[0] > 0.5) == light
    monkeypatch.setattr(
        dialogs,
        "file_to_save",
        lambda _, title, name, kinds: tmp_path / (name + next(iter(kinds))),
    )
    ran.panel.figure_button.native.click()
    assert (imread(tmp_path / "heatmap.png")[0, 0] == 1).all()
    for action in ran.panel.table_button.native.menu().actions():
        action.trigger()
    assert sorted(len(pd.read_csv(path)) for path in tmp_path.glob("*.csv")) == [4, 16]


def test_deleting_points_marks_the_result_out_of_date(ran, layer, qtbot):
    layer.remove([0])
    qtbot.waitUntil(lambda: "out of date" in ran.problem.value)


def test_the_copied_python_repeats_the_run(ran, layer, viewer_model):
    before = layer.features["CN"].copy()
    cn.find_neighborhoods(layer, n_cns=2, multi_seed=False)
    ran.menu.actions()[0].trigger()
    exec(QApplication.clipboard().text(), {"viewer": viewer_model})
    assert (layer.features["CN"] == before).all()


def test_in_a_real_viewer_it_fits_a_laptop_and_restores_colors(viewer, settle, qtbot):
    (layer,) = viewer.open_sample("napari-cn", "tumor")
    own = layer.face_color.copy()
    dock = open_dock(viewer, "Cellular neighborhoods")
    dock.run()
    settle(dock)
    assert not np.array_equal(layer.face_color, own)
    size = dock.native.window().minimumSizeHint()
    assert size.width() <= 1366
    assert size.height() <= 740

    dock.native.parentWidget().hide()
    qtbot.waitUntil(lambda: overlay_of(layer) is None)
    dock.native.parentWidget().show()
    qtbot.waitUntil(lambda: overlay_of(layer) is not None)
    viewer.window.remove_dock_widget(dock.native)
    assert np.array_equal(layer.face_color, own)
    assert not viewer.window.dock_widgets


def test_a_narrower_run_asks_before_it_drops_names_and_other_images(
    ran, layer, settle, answers
):
    ran.apply_names({1: "Kept"})
    settle(ran)
    ran.scope.extent.value = "image"
    answers.append(None)
    ran.run()
    assert "names of the CNs and the CNs of 3 other images" in answers.questions[0]
    assert not ran.job.busy
    assert "Kept" in set(layer.features["CN Class"])


def test_the_empty_dock_is_not_clipped_and_a_panel_does_not_grow_the_window(
    viewer, settle, qtbot
):
    dock = open_dock(viewer, "Cellular neighborhoods")
    qtbot.waitUntil(
        lambda: dock.body.native.width() <= dock.body.native.parent().width()
    )
    viewer.open_sample("napari-cn", "tumor")
    dock.form["multi_seed"].value = False
    dock.run()
    settle(dock)
    assert viewer.window.geometry()[2:] == (1366, 740)
    docked = dock.panel.width()
    dock.panel.enlarge_button.native.click()
    qtbot.waitUntil(lambda: dock.panel.width() > 1.5 * docked)
