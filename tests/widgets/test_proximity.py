import pandas as pd
import pytest
from matplotlib.backend_bases import MouseEvent

import napari_cn as cn
from napari_cn.viewer.overlay import overlay_of
from napari_cn.viewer.session import Session
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.dock import open_dock
from napari_cn.widgets.proximity.dock import ProximityDock


@pytest.fixture
def dock(viewer_model, qtbot):
    dock = ProximityDock(viewer_model)
    qtbot.addWidget(dock.native)
    dock.forms[cn.Interactions]["permutations"].value = 99
    dock.show()
    yield dock
    dock.on_close()


@pytest.fixture
def layer(dock, viewer_model, cells):
    return cn.add_cells(viewer_model, cells)


@pytest.fixture
def run(dock, settle):
    def run(kind):
        dock.analysis.value = kind
        dock.run_button.native.click()
        settle(dock)
        return dock.panel

    return run


def click(panel, x, y):
    figure = panel.view.figure
    at = figure.axes[0].transData.transform((x, y))
    panel.view.clicked.emit(MouseEvent("button_press_event", figure.canvas, *at))


def test_without_a_layer_it_says_what_to_do(dock):
    assert "Open Sample" in dock.scope.note.value
    assert not dock.run_button.enabled


def test_only_the_chosen_analysis_shows_its_settings(dock, layer):
    thresholds = dock.forms[cn.Distances]["thresholds"]
    assert dock.within.visible and not thresholds.visible
    assert "cn.interactions(" in dock.python()
    dock.analysis.value = cn.Distances
    assert thresholds.visible and not dock.within.visible
    assert "thresholds=[30.0, 50.0]" in dock.python()


def test_a_run_equals_python_and_a_square_picks_out_its_pair(dock, layer, cells, run):
    panel = run(cn.Interactions)
    expected = cn.interactions(cells, permutations=99)
    pd.testing.assert_frame_equal(dock.result.table, expected.table)
    click(panel, 2, 0)
    assert overlay_of(layer).only == (expected.types[0], expected.types[2])
    click(panel, 2, 0)
    assert overlay_of(layer) is None


def test_the_tools_follow_the_figure(dock, layer, run, tmp_path, monkeypatch):
    panel = run(cn.Interactions)
    panel.subject.value = "image:img 1"
    assert panel.view.figure.axes[0].get_title() == "img 1"
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: tmp_path / "table.csv")
    for action, images in zip(
        panel.table_button.native.menu().actions(), (1, 4), strict=True
    ):
        action.trigger()
        assert pd.read_csv(tmp_path / "table.csv")["image"].nunique() == images
    panel.chooser.value = "images"
    assert panel.sign.visible and not panel.subject.visible
    assert not panel.note.value


def test_coloring_by_distance_stores_a_column_until_the_next_run(
    dock, layer, run, settle
):
    run(cn.Distances)
    dock.target.value = "Tumor"
    settle(dock)
    assert overlay_of(layer).column == "Distance to Tumor"
    assert dock.target.value == "Tumor"
    dock.target.value = ""
    assert overlay_of(layer) is None
    dock.target.value = "Tumor"
    run(cn.Distances)
    assert "Distance to Tumor" not in layer.features
    assert overlay_of(layer) is None


def test_moved_points_make_the_result_out_of_date(dock, layer, run, qtbot):
    run(cn.Distances)
    layer.data = layer.data * (1, 2, 1)
    qtbot.waitUntil(lambda: "out of date" in dock.problem.value)


def test_a_dot_opens_its_tissue_in_a_project(dock, viewer_model, project, run, settle):
    session = Session.of(viewer_model)
    session.open(project, "img 0")
    panel = run(cn.Distances)
    panel.pair.value = dock.result.pairs.index(("CD8 T", "Tumor"))
    panel.chooser.value = "comparison"
    click(panel, *panel.view.figure.axes[0].collections[0].get_offsets()[-1])
    settle(dock)
    assert session.image in ("img 1", "img 3")
    assert overlay_of(session.layer).only == ("CD8 T", "Tumor")


def test_reopening_shows_the_stored_settings(dock, viewer_model, project, qtbot):
    cn.find_neighborhoods(project, n_cns=3)
    stored = cn.interactions(
        project, cn.Radius(20), 50, types=["B", "Tumor"], within="CN"
    )
    Session.of(viewer_model).open(project)
    qtbot.waitUntil(lambda: dock.show_button.enabled)
    assert dock.settings() == stored.settings


def test_in_a_real_viewer_closing_restores_the_colors(viewer, cells, settle):
    layer = cn.add_cells(viewer, cells)
    dock = open_dock(viewer, "Proximity")
    dock.forms[cn.Interactions]["permutations"].value = 0
    dock.run()
    settle(dock)
    click(dock.panel, 0, 1)
    assert overlay_of(layer) is not None
    viewer.window.remove_dock_widget(dock.native)
    assert overlay_of(layer) is None


def test_a_result_that_cannot_be_stored_stays_on_show(dock, run, project, viewer_model):
    Session.of(viewer_model).open(project)
    with cn.Project(project.path).writing():
        run(cn.Interactions)
    dock.scope.refresh()
    assert not project.runs
    assert dock.panel.isVisible()


def test_images_that_the_last_run_lacks_are_mentioned(dock, project, viewer_model):
    cn.interactions(project, permutations=0, images=["img 0"])
    Session.of(viewer_model).open(project)
    assert dock.problem.value == "The last run covers 1 of the 4 images."


def test_cns_go_by_their_names_while_they_are_the_ones_measured(dock, layer, run):
    cns = cn.find_neighborhoods(layer, n_cns=3)
    dock.scope.refresh()
    dock.type_column.value = "CN"
    panel = run(cn.Interactions)
    cns.rename({2: "Follicle"})
    dock.scope.refresh()
    ticks = [text.get_text() for text in panel.view.figure.axes[0].get_yticklabels()]
    assert ticks == ["CN 1", "2: Follicle", "CN 3"]
    click(panel, 2, 1)
    assert overlay_of(layer).only == ("2", "3")
    result = dock.result
    boxes = result.plot("comparison", pair=(2, 3))
    assert boxes.axes[0].get_title().startswith("2: Follicle → CN 3")
    cn.find_neighborhoods(layer, n_cns=4).rename({2: "Stroma"})
    result.source.refresh()
    assert result.titles["2"] == "2"
