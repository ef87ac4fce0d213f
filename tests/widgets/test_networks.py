import numpy as np
import pandas as pd
import pytest

import napari_cn as cn
from napari_cn.data.samples.serial import sections
from napari_cn.viewer.overlay import overlay_of
from napari_cn.viewer.samples import serial_sections
from napari_cn.viewer.session import Session
from napari_cn.widgets.networks.dock import NetworkDock
from napari_cn.widgets.parts import dialogs


@pytest.fixture
def dock(viewer_model, qtbot):
    dock = NetworkDock(viewer_model)
    qtbot.addWidget(dock.native)
    dock.advanced["bootstraps"].value = dock.advanced["factor_iterations"].value = 20
    dock.choosers["zones"].value = 2
    dock.show()
    yield dock
    dock.on_close()


@pytest.fixture
def frame():
    return sections(np.random.default_rng(0), 3, 300)


@pytest.fixture
def run(dock, settle):
    def run():
        dock.run_button.native.click()
        settle(dock)
        return dock.result

    return run


def add(viewer, frame):
    return cn.add_cells(viewer, cn.Cells(frame, image=False, unit="um"))


def test_a_run_colors_the_layer_draws_and_can_be_repeated(
    dock, viewer_model, frame, run
):
    layer = add(viewer_model, frame)
    dock.choosers["dims"].value = "both"
    result = run()
    assert overlay_of(layer).column == dock.coloring.value == "Tumor zone"
    assert "letter case" not in dock.job.log.toPlainText()
    assert len(dock.panel.view.figure.axes) == 2
    dock.panel.chooser.value = "comparison"
    assert len(dock.panel.view.figure.axes) == 6
    dock.coloring.value = "Log density: B"
    assert overlay_of(layer).column == "Log density: B"
    names = {"viewer": viewer_model}
    exec(dock.python(), names)
    pd.testing.assert_frame_equal(names["result"].edges, result.edges)
    layer.data = layer.data + 1
    dock.scope.refresh()
    assert "out of date" in dock.problem.value


def test_unregistered_sections_take_a_file_of_transforms(
    dock, viewer_model, frame, run, tmp_path, monkeypatch
):
    add(viewer_model, frame.assign(x=frame["x"] + 5000 * (frame["section"] == 2)))
    assert run() is None
    assert "not registered" in dock.job.status.value
    (path := tmp_path / "t.csv").write_text(
        "section,xx,xy,x0,yx,yy,y0\n2,1,0,-5000,0,1,0\n"
    )
    monkeypatch.setattr(dialogs, "file_to_open", lambda *_: path)
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: tmp_path / "roster.csv")
    actions = {action.text(): action for action in dock.menu.actions()}
    actions["Use section transforms…"].trigger()
    assert "affine transforms" in run().methods()
    actions["Save roster…"].trigger()
    assert len(pd.read_csv(tmp_path / "roster.csv")) == len(frame)


def test_density_columns_can_be_the_nodes(dock, viewer_model, frame, run):
    frame[["a", "b", "c"]] = np.random.default_rng(0).normal(size=(len(frame), 3))
    add(viewer_model, frame)
    dock.type_column.native.setCurrentText("(density columns)")
    assert run() is None
    assert "Choose the tumor type" in dock.job.status.value
    dock.types.tick(lambda name: name != "c")
    dock.choosers["tumor"].value = "a"
    assert run().types == ("a", "b")


def test_a_projects_run_reopens_with_its_settings(dock, viewer_model, project):
    settings = {"bandwidth": 25, "bootstraps": 0, "factor_iterations": 20}
    cn.zone_networks(project, "B", zones=2, types=["B", "Tumor"], **settings)
    Session.of(viewer_model).open(project)
    dock.scope.refresh()
    assert dock.settings() == cn.ZoneNetworks.of(project).settings
    dock.show_panel()
    dock.panel.specimen.value = "P2"
    assert dock.panel.view.figure.get_suptitle() == "Specimen P2"


def test_the_sample_is_ready_to_run(dock, viewer_model):
    ((points, options, _),) = serial_sections()
    layer = viewer_model.add_points(points, **options)
    assert layer.scale.tolist() == [20, 1, 1]
    assert (dock.settings().tumor, len(dock.settings().types)) == ("Tumor", 7)
