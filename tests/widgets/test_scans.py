import numpy as np
import pytest
from qtpy.QtGui import QCloseEvent
from qtpy.QtWidgets import QApplication
from scanned import write_blank, write_slide

import napari_cn as cn
from napari_cn.data.scans.rois import load_rois
from napari_cn.errors import Cancelled
from napari_cn.imaging import transforms
from napari_cn.imaging.stains import VECTORS
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.dock import open_dock
from napari_cn.widgets.scans.dock import ScansDock

RECTANGLE = np.array([[39.5, 49.5], [39.5, 249.5], [199.5, 249.5], [199.5, 49.5]])


@pytest.fixture
def dock(viewer_model, tmp_path, settle):
    _, matrices = write_slide(tmp_path / "scans")
    dock = ScansDock(viewer_model)
    dock.open(tmp_path / "scans")
    settle(dock)
    dock.drawing.true = matrices["CD3"]
    yield dock
    dock.on_close()


def draw(dock, qtbot, corners=RECTANGLE, kind="rectangle"):
    with qtbot.waitSignal(dock.drawing._timer.timeout):
        dock.drawing.layer.add(corners, shape_type=kind)


def test_drawn_rois_are_named_edited_saved_and_loaded(
    dock, qtbot, tmp_path, monkeypatch
):
    assert [roi.outline for roi in dock.bench.all_rois()] == [None]
    draw(dock, qtbot)
    dock.drawing.table.item(0, 1).setText("<b>High</b>")
    draw(dock, qtbot, RECTANGLE[:2], "line")
    draw(dock, qtbot, RECTANGLE, "ellipse")
    first, second = dock.bench.all_rois()
    assert (first.name, first.group, second.name) == (
        "S1 ROI 1",
        "<b>High</b>",
        "S1 ROI 2",
    )
    assert first.outline.tolist() == RECTANGLE[:, ::-1].tolist()
    assert second.polygon.area == pytest.approx(np.pi * 80 * 100, rel=0.01)
    assert "overlap" in dock.drawing.note.value
    for name in ("file_to_save", "file_to_open"):
        monkeypatch.setattr(dialogs, name, lambda *_: tmp_path / "rois.json")
    dock.drawing.save()
    with qtbot.waitSignal(dock.drawing._timer.timeout):
        dock.drawing.layer.remove([0])
    assert [roi.name for roi in dock.bench.all_rois()] == ["S1 ROI 2"]
    dock.bench.unsaved = False
    dock.drawing.load()
    assert dock.drawing.layer.features["group"].tolist() == ["<b>High</b>", ""]


def test_each_step_shows_on_the_roi(dock, qtbot, settle):
    draw(dock, qtbot)
    layers = dock.viewer.layers
    for step in (dock.aligning.align, dock.aligning.overlay):
        step()
        settle(dock)
    assert dock.aligning.table.item(0, 1).text() == "aligned"
    assert layers["Nuclei + CD3"].translate.tolist() == [20, 25]
    dock.staining.simulate()
    settle(dock)
    blue, red = (layers[name].data / 100 for name in ("Hematoxylin", "CD3"))
    density = blue[..., None] * VECTORS["hematoxylin"] + red[..., None] * VECTORS["aec"]
    shown = np.asarray(layers["Simulated IHC: CD3"].data)
    assert np.abs(shown - 255 * 10**-density).max() < 0.51
    assert layers["CD3"].blending == "additive"
    dock.staining.original()
    settle(dock)
    assert layers["CD3, registered"].data.shape == (160, 200, 3)
    dock.viewer.scene.camera.zoom *= 4
    dock.nuclei.preview()
    settle(dock)
    preview = layers["Nuclei preview"].data
    assert preview.max() > 0 and preview.shape[1] < 200


def test_points_and_own_labels_reach_the_project(dock, tmp_path, settle, answers):
    write_blank(tmp_path / "scans/S1_CD3.tif", (256, 320))
    dock.aligning.place_points()
    settle(dock)
    there = np.array([[30.0, 40], [280, 200]])
    here, offset = (
        transforms.moved(dock.drawing.true, there),
        dock.viewer.layers["CD3"].translate,
    )
    dock.viewer.layers["Landmarks"].data = np.vstack(
        [here[:, ::-1], there[:, ::-1] + offset / 0.5]
    )
    dock.aligning.use_points()
    settle(dock)
    assert dock.bench.found["CD3"].matrix == pytest.approx(dock.drawing.true)
    labels = np.zeros((256, 320), int)
    labels[100:110, 100:110] = 42
    dock.viewer.add_labels(labels, name="mine", scale=(0.5, 0.5), units="um")
    dock.nuclei.use_labels()
    dock.run(tmp_path / "study")
    settle(dock)
    assert dock.session.layer.features["cell_id"].tolist() == [42]
    assert dock.panel.result.rounds["status"].tolist() == ["manual"]
    saved = tmp_path / "study/rois.json"
    assert cn.scans_to_cells(tmp_path / "scans", tmp_path / "study", saved).notes == []


def test_a_run_asks_about_problems_and_before_replacing(
    dock, tmp_path, settle, answers
):
    (tmp_path / "scans/S1_CD3.tif").write_bytes(b"broken")
    dock.run(tmp_path / "study")
    answers.append(None)
    settle(dock)
    assert "S1_CD3.tif" in answers.questions[0] and not (tmp_path / "study").exists()
    for area, replies in ((8, ["Go on"]), (40, ["Go on", "Replace"])):
        answers.extend(replies)
        dock.bench.form["min_area"].value = area
        dock.run(tmp_path / "study")
        settle(dock)
    assert dock.session.layer.features["area_um2"].min() >= 40


def test_layers_with_a_mask_are_measured(viewer_model, settle):
    labels = np.zeros((100, 300), int)
    labels[10, 250] = 3
    viewer_model.add_image(np.stack([labels * 2, labels * 5]), name="IMC")
    viewer_model.add_labels(labels, name="mask")
    dock = ScansDock(viewer_model)
    dock.pixel_size.value = 2
    dock.measuring.measure()
    settle(dock)
    points = viewer_model.layers["mask cells"]
    assert points.features[["IMC 1", "IMC 2", "area_um2"]].values.tolist() == [
        [6, 15, 4]
    ]
    assert (
        viewer_model.layers["mask"].get_value(
            points.data_to_world(points.data[0]), world=True
        )
        == 3
    )


def test_the_dock_opens_in_a_window_and_says_what_to_do_first(viewer):
    viewer.open_sample("napari-cn", "rounds")
    dock = open_dock(viewer, "Scans to cells")
    dock.run_button.native.click()
    assert "Open a folder" in dock.job.status.value
    assert viewer.layers[-1].name == "Hematoxylin"


def test_simulated_ihc_ends_beside_namesakes_and_follows_the_settings(dock, settle):
    for name in ("Hematoxylin", "CD3"):
        dock.viewer.add_image(np.zeros((4, 4)), name=name)
    views = []
    for stain in ("cmyk", "aec"):
        dock.bench.form["stain"].value = stain
        dock.staining.simulate()
        settle(dock)
        views.append(np.asarray(dock.bench.layers("view")[0].data))
    assert views[0].shape == (256, 320, 3) and not np.array_equal(*views)


def test_a_second_run_is_visible_and_keeps_the_rois_of_the_first(
    dock, qtbot, settle, tmp_path, monkeypatch
):
    dock.drawing.table.item(0, 2).setText("007")
    draw(dock, qtbot)
    dock.run(tmp_path / "study")
    settle(dock)
    dock.measuring.measure_button.native.click()
    assert "rounded for viewing" in dock.job.status.value
    write_slide(tmp_path / "more", "S2", (), shape=(128, 160))
    dock.open(tmp_path / "more")
    settle(dock)
    dock.run(tmp_path / "study")
    settle(dock)
    assert dock.session.layer.visible and dock.viewer.layers["Hematoxylin"].visible
    first, second = load_rois(saved := tmp_path / "study/rois.json")
    assert (first.name, first.patient, second.name) == ("S1 ROI 1", "007", "S2")
    dock.show_slide()
    settle(dock)
    monkeypatch.setattr(dialogs, "file_to_open", lambda *_: saved)
    dock.drawing.load()
    assert [roi.name for roi in dock.bench.all_rois()] == ["S2"]


def test_a_cancelled_run_keeps_its_rois(dock, qtbot, settle, tmp_path, monkeypatch):
    def cancel(*_):
        raise Cancelled

    monkeypatch.setattr("napari_cn.analysis.scans.batch.measure_roi", cancel)
    draw(dock, qtbot)
    dock.run(tmp_path / "study")
    settle(dock)
    assert [roi.name for roi in load_rois(tmp_path / "study/rois.json")] == ["S1 ROI 1"]


def test_closing_napari_asks_about_unsaved_rois(viewer, answers, qtbot):
    dock = open_dock(viewer, "Scans to cells")
    viewer.add_points([[0, 0]])
    qtbot.wait(50)
    dock.bench.unsaved = True
    answers.append(None)
    window = dock.native.window()
    QApplication.sendEvent(window, event := QCloseEvent())
    assert "not saved" in answers.questions[0]
    assert not event.isAccepted()


def test_an_unusual_name_of_the_nuclear_round_is_asked_for_once(
    dock, settle, tmp_path, monkeypatch
):
    write_slide(folder := tmp_path / "other")
    (nuclear,) = folder.glob("*Hematoxylin*")
    nuclear.rename(folder / nuclear.name.replace("Hematoxylin", "Mayer"))
    answers = [None, "Gill", " mayer "]
    monkeypatch.setattr(dialogs, "text", lambda *_: answers.pop(0))
    dock.open(folder)
    settle(dock)
    assert "No nuclear round" in dock.job.status.value
    dock.open(folder)
    settle(dock)
    dock.pixel_size.value = 0.4
    settle(dock)
    found = dock.bench.scans.slides["S1"].nuclear
    assert (found.marker, found.pixel_size, answers) == ("Mayer", 0.4, [])
