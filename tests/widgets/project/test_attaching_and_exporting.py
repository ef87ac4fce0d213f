import pandas as pd
import pytest
from pictured import write_study
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTreeWidget

import napari_cn as cn
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.project.dock import ProjectDock


@pytest.fixture
def dock(viewer_model, qtbot):
    dock = ProjectDock(viewer_model)
    qtbot.addWidget(dock.native)
    return dock


@pytest.fixture
def choose(dock, settle):
    """Click through a menu, by the beginnings of its entries."""

    def click(menu, *entries):
        for entry in entries:
            menu.aboutToShow.emit()
            action = next(a for a in menu.actions() if a.text().startswith(entry))
            menu = next(
                (
                    m
                    for m in menu.children()
                    if getattr(m, "title", str)() == action.text()
                ),
                None,
            )
        action.trigger()
        settle(dock)

    return click


@pytest.fixture
def opened(dock, project, settle):
    dock.open_project(project)
    settle(dock)
    return project


def test_attaching_asks_for_what_is_missing_or_wrong(
    dock, choose, settle, answers, reply, tmp_path, monkeypatch
):
    cells = cn.Cells(write_study(tmp_path / "files", pixel_size=None), unit="um")
    project = cn.Project.create(tmp_path / "pictured", cells)
    dock.open_project(project, "b")
    settle(dock)
    monkeypatch.setattr(dialogs, "folder", lambda *_: tmp_path / "files")
    monkeypatch.setattr(dialogs, "text", lambda *_: None)
    choose(dock.add_menu, "A folder of images")
    assert "pixel size" in dock.job.status.value
    monkeypatch.setattr(dialogs, "text", lambda *_: "0,5")
    answers.append("They are in px")
    choose(dock.add_menu, "A folder of images")
    assert (
        project.images[["unit", "pixel_size"]].to_numpy().tolist() == [["px", 0.5]] * 2
    )
    assert dock.job.status.value == "Attached files to 2 images."
    assert (dock.session.image, dock.viewer.layers[0].name) == ("b", "DAPI")

    def toggle_the_first(dialog):
        item = dialog.findChild(QTreeWidget).topLevelItem(0)
        on = item.checkState(0) == Qt.CheckState.Checked
        item.setCheckState(0, Qt.CheckState.Unchecked if on else Qt.CheckState.Checked)

    for accepted, first in ((False, "DAPI"), (True, "CD8"), (True, "DAPI")):
        reply(toggle_the_first, accepted)
        dock.channels_button.native.click()
        assert dock.viewer.layers[0].name == first


def test_exporting_asks_about_a_trial(
    dock, opened, choose, answers, tmp_path, monkeypatch
):
    path = tmp_path / "cells.csv"
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: path)
    cn.find_neighborhoods(dock.session.layer, n_cns=3)
    answers.extend([None, "Export without them"])
    choose(dock.export_menu, "Cell table")
    assert not path.exists()
    choose(dock.export_menu, "Cell table")
    assert len(pd.read_csv(path)) == opened.images["cells"].sum()


def test_regions(dock, opened, choose, tmp_path, monkeypatch):
    monkeypatch.setattr(dialogs, "folder", lambda *_: tmp_path)
    monkeypatch.setattr(dialogs, "text", lambda *_: "0.5")
    choose(dock.export_menu, "Regions for QuPath", "planted niche")
    assert len(list(tmp_path.glob("*.geojson"))) == 4
    choose(dock.export_menu, "Regions as a Shapes", "planted niche")
    assert dock.viewer.layers[0].name == "planted niche regions"


def test_a_layer_exports_without_a_project(dock, cells, choose, tmp_path, monkeypatch):
    choose(dock.export_menu, "Cell table")
    assert "Open a cell table first" in dock.job.status.value
    cn.add_cells(dock.viewer, cells)
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: tmp_path / "a.parquet")
    choose(dock.export_menu, "Cell table")
    assert len(pd.read_parquet(tmp_path / "a.parquet")) == len(cells)
