import pytest
from matplotlib.backend_bases import MouseEvent

import napari_cn as cn
from napari_cn.viewer.session import Session
from napari_cn.widgets.neighborhoods.dock import NeighborhoodDock


@pytest.fixture
def dock(request, viewer_model, qtbot, settle, cells):
    if getattr(request, "param", "project") == "project":
        Session.of(viewer_model).open(request.getfixturevalue("project"))
    else:
        cn.add_cells(viewer_model, cells)
    dock = NeighborhoodDock(viewer_model)
    qtbot.addWidget(dock.native)
    dock.form["n_cns"].value = 3
    dock.form["multi_seed"].value = False
    dock.run()
    settle(dock)
    yield dock
    dock.on_close()


def headers(dock):
    labels = dock.panel.view.figure.axes[0].get_xticklabels()
    return {label.get_text() for label in labels}


@pytest.mark.parametrize("dock", ["project", "layer"], indirect=True)
def test_trust_stands_beside_the_rows_and_gains_stability(dock, settle):
    run, bar = dock.result.run, dock.panel.trust
    assert {"patients", "largest patient"} <= headers(dock)
    assert "not checked" in bar.note.value
    dock.panel.names.edits[0].setText("Typed")
    bar.stability_button.native.click()
    settle(dock)
    assert {"other seeds", "other patients"} <= headers(dock)
    assert dock.result.run.id == run.id
    assert dock.panel.names.edits[0].text() == "Typed"
    bar.details_button.native.click()
    assert bar.details.result.checked
    dock.run()
    settle(dock)
    assert "other seeds" not in headers(dock)
    dock.panel.show_trust.value = False
    assert "patients" not in headers(dock)


def test_a_click_on_the_sweep_sets_the_number(dock, settle):
    run = dock.result.run
    dock.sweep_button.native.click()
    settle(dock)
    panel = dock.checks.sweep_panel
    figure = panel.view.figure
    x, _ = figure.axes[1].transData.transform((7.2, 0))
    y = figure.axes[1].bbox.intervaly.mean()
    panel.view.clicked.emit(MouseEvent("button_press_event", figure.canvas, x, y))
    assert dock.form["n_cns"].value == 7
    assert dock.result.run.id == run.id
    panel.form["fewest"].value = 20
    panel.run_button.native.click()
    settle(dock)
    assert "Swap" in dock.job.status.value


def test_persistence_is_shown_until_a_new_run(dock, settle):
    dock.panel.trust.persistence_button.native.click()
    settle(dock)
    panel = dock.checks.persistence_panel
    assert panel.isVisible()
    assert panel.result.table["variants"].eq(7).all()
    dock.run()
    settle(dock)
    assert not panel.isVisible()
