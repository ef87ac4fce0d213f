import numpy as np
import pandas as pd
import pytest
from matplotlib.backend_bases import MouseEvent

import napari_cn as cn
from napari_cn.viewer.overlay import overlay_of
from napari_cn.viewer.session import Session
from napari_cn.widgets.groups import dock as module
from napari_cn.widgets.parts import checklist, dialogs, reporting


@pytest.fixture
def open_dock(viewer_model, qtbot):
    docks = []

    def make():
        docks.append(module.GroupsDock(viewer_model))
        qtbot.addWidget(docks[-1].native)
        return docks[-1]

    yield make
    for dock in docks:
        dock.on_close()


def compare(dock, settle):
    dock.run_button.native.click()
    settle(dock)
    return dock.panel


def click_dot(panel, sample):
    axes = panel.view.figure.axes[0]
    dots = axes.collections[0]
    at = [dot.sample for dot in dots.stand_for].index(sample)
    x, y = axes.transData.transform(dots.get_offsets()[at])
    panel.view.clicked.emit(MouseEvent("button_press_event", axes.figure.canvas, x, y))
    return dots.stand_for[at].feature


def test_without_cells_nothing_can_run(open_dock):
    dock = open_dock()
    assert not (dock.run_button.enabled or dock.report_button.enabled)


def test_a_dot_moves_the_slider_through_the_patients_images(
    viewer_model, cells, open_dock, settle
):
    cells.set_images(patient={"img 1": "P3"})
    layer = cn.add_cells(viewer_model, cells)
    panel = compare(open_dock(), settle)
    pd.testing.assert_frame_equal(panel.result.table, cn.compare_groups(cells).table)
    steps = []
    for _ in range(3):
        feature = click_dot(panel, "P3")
        steps.append(viewer_model.dims.point[0])
    assert steps == [1, 3, 1]
    assert overlay_of(layer).only == (feature,)


def test_a_dot_opens_the_projects_image_after_asking_about_unsaved_work(
    viewer_model, project, open_dock, settle, answers
):
    session = Session.of(viewer_model)
    session.open(project)
    panel = compare(dock := open_dock(), settle)
    assert not session.unsaved
    cn.find_neighborhoods(session.layer, n_cns=2, multi_seed=False)
    for answer, image in ((None, "img 0"), ("Discard", "img 3")):
        answers.append(answer)
        click_dot(panel, "P3")
        settle(dock)
        assert session.image == image


def test_a_dot_of_another_project_keeps_both_in_scope(
    viewer_model, project, cells, tmp_path, open_dock, settle, answers
):
    session = Session.of(viewer_model)
    session.open(project)
    dock = open_dock()
    answers.append("Different people")
    dock.scope.add_project(cn.Project.create(tmp_path / "other", cells))
    click_dot(compare(dock, settle), "other/P2")
    settle(dock)
    assert (session.project.name, session.image) == ("other", "img 2")
    assert len(dock.scope.source.images) == 8


def test_the_controls_make_the_settings(
    viewer_model, cohort_frame, open_dock, monkeypatch
):
    stages = cohort_frame["image"].replace("img 3", "img 2").str.replace("img", "S")
    cells = cn.Cells(cohort_frame.assign(stage=stages))
    cn.find_neighborhoods(cells, n_cns=2, multi_seed=False)
    cn.add_cells(viewer_model, cells)
    dock = open_dock()
    assert dock.settings().labels == "CN"
    assert dock.who.column.choices == ("group", "stage")
    dock.who.column.value = "stage"
    tree = dock.who.groups.tree
    tree.insertTopLevelItem(0, tree.takeTopLevelItem(2))
    dock.type_column.value, dock.what.within.value = "cell_type", "CN"
    dock.what.form["measure"].value = "proportion"
    for widget, chosen in (
        (dock.who.pairs, ["S 2 vs S 1"]),
        (dock.what.types, ["B", "Treg"]),
    ):
        monkeypatch.setattr(checklist, "choose", lambda *_, chosen=chosen: chosen)
        widget.native.click()
    names = {"viewer": viewer_model}
    exec(dock.python(), names)
    settings = names["result"].settings
    assert (settings.groups, settings.pairs) == (("S 2", "S 0", "S 1"), ("S 2 vs S 1",))
    assert (settings.within, settings.of) == ("CN", ("B", "Treg"))


def test_persistence_is_checked_for_the_groups_shown(
    viewer_model, cells, open_dock, settle
):
    layer = cn.add_cells(viewer_model, cells)
    dock = open_dock()
    assert not dock.persist_button.enabled
    cn.find_neighborhoods(layer, n_cns=2, multi_seed=False, sample=1000)
    dock.scope.refresh()
    dock.who.form["unit"].value = "image"
    dock.persist_button.native.click()
    settle(dock)
    assert cn.Persistence.of(layer).settings.unit == "image"


def test_without_groups_it_says_so_and_still_counts(
    viewer_model, cohort_frame, open_dock, settle
):
    cn.add_cells(viewer_model, cn.Cells(cohort_frame.drop(columns="group")))
    dock = open_dock()
    dock.run()
    settle(dock)
    assert "needs two groups" in dock.job.status.value
    dock.abundance_button.native.click()
    settle(dock)
    assert dock.abundance_panel.result.table["count"].sum() == len(cohort_frame)


def test_a_shown_comparison_is_marked_once_the_points_move(
    viewer_model, cells, open_dock, settle
):
    layer = cn.add_cells(viewer_model, cells)
    compare(dock := open_dock(), settle)
    assert not dock.problem.value
    layer.data = layer.data + np.array([0, 1, 1])
    dock.scope.refresh()
    assert "out of date" in dock.problem.value


def test_the_report_button_writes_and_opens_the_page(
    viewer_model, cohort_frame, open_dock, settle, tmp_path, monkeypatch
):
    cn.add_cells(viewer_model, cn.Cells(cohort_frame.drop(columns="group")), "my cells")
    opened, path = [], tmp_path / "r.html"
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: path)
    monkeypatch.setattr(reporting, "show_in_browser", opened.append)
    dock = open_dock()
    dock.report_button.native.click()
    settle(dock)
    assert opened == [path]
    assert "<h1>my cells</h1>" in path.read_text("utf-8")


def test_the_figures_of_one_study_go_when_another_is_opened(
    viewer_model, project, cells, open_dock, settle, tmp_path
):
    session = Session.of(viewer_model)
    session.open(project)
    panel = compare(dock := open_dock(), settle)
    click_dot(panel, "P3")
    settle(dock)
    dock.scope.refresh()
    assert panel.isVisible()
    session.open(cn.Project.create(tmp_path / "other", cells))
    dock.scope.refresh()
    assert not panel.isVisible()


def test_a_gated_project_starts_from_its_phenotypes(
    open_dock, viewer_model, stained_frame, tmp_path
):
    frame = stained_frame.drop(columns="cell_type").assign(
        Area=stained_frame.index % 90
    )
    project = cn.Project.create(tmp_path / "gated", cn.Cells(frame, unit="um"))
    cn.gate(project, "immune")
    Session.of(viewer_model).open(project)
    chooser = open_dock().type_column
    assert chooser.value == "phenotype"
    assert "Area" not in chooser.choices


def test_the_last_comparison_comes_back_with_its_settings(
    open_dock, viewer_model, project
):
    cn.find_neighborhoods(project, n_cns=3)
    stored = cn.compare_groups(project, "cell_type", within="CN", stars="p")
    Session.of(viewer_model).open(project)
    dock = open_dock()
    assert dock.settings() == stored.settings
    dock.show_button.native.click()
    assert dock.panel.result.run.id == stored.run.id


def test_a_difference_in_a_tiny_cn_is_doubted(viewer_model, open_dock, settle):
    rng, frames = np.random.default_rng(0), []
    for patient in range(16):
        x, y = rng.uniform(0, 100, (2, 600))
        rare = (x < 2) & (patient % 2 == 0)
        types = np.where(rare, "Rare", np.where(y < 50, "Low", "High"))
        about = {"image": patient, "patient": patient, "group": "AB"[patient % 2]}
        frames.append(
            pd.DataFrame({"x": x - 99 * rare, "y": y, "cell_type": types, **about})
        )
    layer = cn.add_cells(viewer_model, cn.Cells(pd.concat(frames), unit="um"))
    cn.find_neighborhoods(layer, cn.Nearest(3), n_cns=3)
    compare(dock := open_dock(), settle)
    assert "Higher in A than in B: CN 3" in dock.job.status.value
    assert "CN 3 differs, but has cautions" in dock.job.status.value
