import shlex

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import napari_cn as cn
from napari_cn.cli import main
from napari_cn.core.colors import rgb
from napari_cn.viewer.gating import spotlight
from napari_cn.viewer.overlay import overlay_of
from napari_cn.viewer.session import Session
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.dock import open_dock
from napari_cn.widgets.phenotype import loading
from napari_cn.widgets.phenotype.dock import PhenotypeDock

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


@pytest.fixture
def layer(viewer_model, stained):
    layer = cn.add_cells(viewer_model, stained)
    viewer_model.dims.set_point(0, 0)
    return layer


@pytest.fixture
def dock(viewer_model, layer):
    dock = PhenotypeDock(viewer_model)
    dock.gating.editor.resize(900, 400)
    yield dock
    dock.on_close()


def drag(dock, *places, release=True):
    editor = dock.gating.editor
    first, *others = (editor.plot.point(place).toPoint() for place in places)
    QTest.mousePress(editor.plot, LEFT, pos=first)
    for point in others:
        QTest.mouseMove(editor.plot, point)
    editor.follow()
    if release:
        QTest.mouseRelease(editor.plot, LEFT, pos=[first, *others][-1])


def lit(layer):
    overlay = overlay_of(layer)
    color = overlay.colors.get("chosen") if overlay else None
    return np.isclose(layer.face_color[:, :3], rgb([color or spotlight.LIT])).all(
        axis=1
    )


def in_view(layer, image="img 0"):
    return layer.features["image"] == image


def test_dragging_a_threshold_lights_cells_and_counts_before_it_is_let_go(
    dock, layer, settle
):
    page, cells = dock.gating, layer.features
    page.add(cn.Signs)
    suggested = page.draft.gates.thresholds["CD45"]
    drag(dock, (0.3, 0.5), (0.75, 0.5), release=False)
    threshold = page.draft.gates.thresholds["CD45"]
    expected = (cells["CD45"] > threshold) & in_view(layer)
    assert threshold > suggested
    assert (lit(layer) == expected).all()
    assert page.tree.rows["CD45+"].text(1) == f"{expected.sum():,}"
    assert page.tree.unassigned.text(1) == f"{(in_view(layer) & ~expected).sum():,}"
    QTest.mouseRelease(page.editor.plot, LEFT)
    dock.run()
    settle(dock)
    assert (layer.features["phenotype: CD45+"] == (cells["CD45"] > threshold)).all()
    page.undo.native.click()
    assert page.draft.gates.thresholds["CD45"] == suggested


def test_a_rule_is_built_term_by_term(dock):
    page, signs = dock.gating, dock.gating.editor.signs
    page.add(cn.Signs)
    signs.marker.value = "CD20"
    signs.more.native.click()
    signs.marker.value = "CD3"
    signs.sign.value = "negative"
    assert page.draft.gates.names == ["CD3− CD20+"]
    signs.threshold.native.selectAll()
    QTest.keyClicks(signs.threshold.native, "12,5\r")
    assert page.draft.gates.thresholds["CD3"] == 12.5
    signs.marker.value = "CD20"
    assert "both positive and negative" in page.editor.note.value
    signs.fewer.native.click()
    assert page.draft.gates.names == ["CD20+"]


def test_an_adjustment_holds_for_the_image_in_view(dock, layer, viewer_model):
    page, signs = dock.gating, dock.gating.editor.signs
    page.add(cn.Signs)
    shared = page.draft.gates.thresholds["CD45"]
    viewer_model.dims.set_point(0, 2)
    signs.own.native.click()
    drag(dock, (0.8, 0.5))
    gates = page.draft.gates
    assert gates.thresholds["CD45"] == shared < gates.overrides["img 2"]["CD45"]
    assert in_view(layer, "img 2")[lit(layer)].all()
    signs.own.native.click()
    assert not page.draft.gates.overrides


def test_a_rectangle_is_drawn_and_is_open_at_the_edge(dock, layer):
    dock.gating.add(cn.Rectangle)
    drag(dock, (0.2, 0.3), (1.02, 0.45))
    (low, high), (bottom, top) = dock.gating.draft.gate.rule.ranges.values()
    cells = layer.features
    assert high is None
    expected = (
        (low < cells.CD45) & (bottom < cells.CD3) & (top >= cells.CD3) & in_view(layer)
    )
    assert expected.any()
    assert (lit(layer) == expected).all()
    dock.gating.editor.shape.y.value = ""
    drag(dock, (0.1, 0.5))
    assert list(dock.gating.draft.gate.rule.ranges) == ["CD45"]


def test_a_polygon_is_drawn_click_by_click_and_then_edited(dock, layer):
    page, plot = dock.gating, dock.gating.editor.plot
    page.add(cn.Polygon)
    for place in [(0.3, 0.97), (0.5, 0.48), (0.99, 0.48), (0.99, 0.97), (0.3, 0.97)]:
        drag(dock, place)
    t_cells = layer.features["cell_type"].isin(["CD4 T", "CD8 T", "Treg"]) & in_view(
        layer
    )
    assert len(page.draft.gate.rule.vertices) == 4
    assert (lit(layer) == t_cells).mean() > 0.995
    drag(dock, plot.handles.points[1:3].mean(axis=0), (0.7, 0.4))
    assert len(page.draft.gate.rule.vertices) == 5
    QTest.mouseClick(plot, RIGHT, pos=plot.point(plot.handles.points[0]).toPoint())
    assert len(page.draft.gate.rule.vertices) == 4


def test_a_region_follows_its_shapes_layer(dock, layer, viewer_model, settle):
    page = dock.gating
    page.add(cn.Signs)
    page.add(cn.Region)
    assert page.draft.gates["CD45+"].parent == "Region"
    assert page.editor.region.margin.value == 200
    page.editor.region.margin.value = 0
    page.editor.region.draw["outlines"].native.click()
    viewer_model.layers[-1].add_polygons(
        [[(0, 0, 0), (0, 0, 150), (0, 999, 150), (0, 999, 0)]]
    )
    assert (lit(layer) == ((layer.data[:, 2] <= 150) & in_view(layer))).all()
    dock.run()
    settle(dock)
    assert "not drawn on 'img 1'" in dock.job.status.value


def test_drawing_an_exclusion_keeps_the_stored_outlines_of_its_image(
    dock, viewer_model
):
    square = [(0, 0), (0, 99), (99, 99), (99, 0)]
    region = cn.Region({"img 0": [square], "img 1": [square]})
    draft, draw = dock.gating.draft, dock.gating.editor.region.draw
    draft.edit(cn.Gates([cn.Gate("Epithelium", region)]), "Epithelium")
    draw["outlines"].native.click()
    shapes = viewer_model.layers[-1]
    viewer_model.dims.set_point(0, 1)
    draw["exclude"].native.click()
    assert draft.gate.rule.outlines == region.outlines
    viewer_model.dims.set_point(0, 0)
    shapes.selected_data = {0}
    shapes.remove_selected()
    assert list(draft.gate.rule.outlines) == ["img 1"]


def test_many_cells_are_lit_as_a_picture_while_the_gate_moves(
    dock, layer, viewer_model, monkeypatch
):
    monkeypatch.setattr(spotlight, "MOST_POINTS", 100)
    dock.gating.add(cn.Signs)
    viewer_model.reset_view()
    drag(dock, (0.7, 0.5), release=False)
    picture, gates = viewer_model.layers[-1], dock.gating.draft.gates
    members = (layer.features["CD45"] > gates.thresholds["CD45"]) & in_view(layer)
    pixels = np.rint(
        (layer.data[members, 1:] - picture.translate) / picture.scale
    ).astype(int)
    shown = np.argwhere(picture.data[..., 3] == 255)
    assert np.array_equal(shown, np.unique(pixels, axis=0))
    QTest.mouseRelease(dock.gating.editor.plot, LEFT)
    assert (list(viewer_model.layers), layer.opacity) == ([layer], 1)
    assert (lit(layer) == members).all()


def test_a_loaded_tree_is_matched_suggested_and_saved(
    dock, layer, settle, monkeypatch, tmp_path
):
    page, own = dock.gating, layer.face_color.copy()
    monkeypatch.setattr(loading, "ask", lambda parent, guesses, columns: guesses)
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: tmp_path / "gates.json")
    page.take(cn.immune_panel().renamed({"CD8": "CD8a", "KI67": "absent"}))
    settle(dock)
    assert (len(page.tree.rows), page.draft.selected) == (12, "Immune")
    page.draft.select("Non-immune")
    page.up.native.click()
    page.save_tree()
    saved = cn.load_gates(tmp_path / "gates.json")
    assert (saved.names[0], str(saved["CD8 T"].rule)) == ("Non-immune", "CD8+")
    dock.tabs.setCurrentIndex(1)
    assert (layer.face_color == own).all()


def test_clusters_within_a_gate_are_named(dock, layer, settle):
    cn.gate(layer, "immune")
    dock.scope.refresh()
    assert len(dock.gating.tree.rows) == 17
    dock.tabs.setCurrentIndex(1)
    page = dock.subspaces
    page.within.value, page.form["n_clusters"].value = "phenotype: T", 2
    page.markers.tick(lambda name: name in ("CD3", "CD8"))
    dock.run()
    settle(dock)
    dock.panel.names.edits[0].setText("Most")
    dock.panel.names.apply_button.native.click()
    settle(dock)
    assert set(layer.features["cluster Class"]) == {"Most", "Cluster 2", "Unassigned"}
    assert ((layer.features["cluster"] > 0) == layer.features["phenotype: T"]).all()


def test_stages_run_on_a_project_and_the_copied_commands_repeat_the_runs(
    viewer_model, stained, tmp_path, settle, monkeypatch
):
    project = cn.Project.create(tmp_path / "study", stained)
    Session.of(viewer_model).open(project)
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: tmp_path / "gates.json")
    dock = PhenotypeDock(viewer_model)
    dock.gating.add(cn.Signs)
    exec(dock.python(), {})
    first = cn.Gating.of(project)
    assert main(shlex.split(dock.shell_command().replace("\\", "/"))[1:]) == 0
    assert cn.Gating.of(project).gates == first.gates == dock.gating.draft.gates
    dock.tabs.setCurrentIndex(2)
    dock.stages.on_markers.value, dock.stages.form["preset"].value = False, "coarser"
    dock.stages.order.arrange(["B", "A"])
    dock.run()
    settle(dock)
    result = cn.StageClusters.of(project)
    assert (result.settings.order, result.settings.resolution_max) == (("B", "A"), 0.8)
    assert main(shlex.split(dock.shell_command().replace("\\", "/"))[1:]) == 0
    assert cn.StageClusters.of(project).stages.equals(result.stages)
    dock.on_close()


def test_no_column_is_taken_for_stages_just_because_it_is_the_first(viewer_model):
    features = {"Area": np.arange(99), "CD3": np.linspace(0, 1, 99)}
    viewer_model.add_points(np.arange(198).reshape(99, 2), features=features)
    dock = PhenotypeDock(viewer_model)
    dock.tabs.setCurrentIndex(2)
    assert "Area" not in dock.job.status.value
    dock.run()
    assert "Choose the stage column" in dock.job.status.value
    dock.on_close()


def test_the_next_dock_starts_from_the_phenotypes(viewer, stained, settle):
    cn.add_cells(viewer, stained)
    dock = open_dock(viewer, "Phenotype")
    dock.gating.take(cn.immune_panel())
    settle(dock)
    dock.run()
    settle(dock)
    dock.next_button.native.click()
    assert open_dock(viewer, "Cellular neighborhoods").type_column.value == "phenotype"
