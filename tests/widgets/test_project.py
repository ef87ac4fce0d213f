"""The Project dock, and the neighborhood dock on a project."""

import shlex

import pytest

import napari_cn as cn
from napari_cn.cli import main
from napari_cn.viewer.overlay import overlay_of
from napari_cn.widgets.neighborhoods.dock import NeighborhoodDock
from napari_cn.widgets.parts import checklist, dialogs
from napari_cn.widgets.project.dock import ProjectDock


@pytest.fixture
def browser(viewer_model, qtbot, project, settle, monkeypatch):
    dock = ProjectDock(viewer_model)
    qtbot.addWidget(dock.native)
    monkeypatch.setattr(dialogs, "folder", lambda *_: project.path)
    dock.open_button.native.click()
    settle(dock)
    yield dock
    dock.on_close()


@pytest.fixture
def dock(browser, viewer_model, qtbot):
    dock = NeighborhoodDock(viewer_model)
    qtbot.addWidget(dock.native)
    dock.form["n_cns"].value = 3
    dock.heatmap_after.value = False
    dock.show()
    yield dock
    dock.on_close()


@pytest.fixture
def run(dock, settle):
    def run(scope):
        dock.scope.extent.value = scope
        dock.run()
        settle(dock)

    return run


def test_the_list_is_searchable_and_next_follows_it(browser, viewer_model, settle):
    assert browser.images.model().texts.loc["img 1", "patient"] == "P1"
    browser.search.value = "b µm"
    assert browser.images.names == ["img 1", "img 3"]
    for button, name in (
        (browser.next, "img 1"),
        (browser.next, "img 3"),
        (browser.previous, "img 1"),
    ):
        button.native.click()
        settle(browser)
        assert [layer.name for layer in viewer_model.layers] == [name]


def test_a_project_is_made_from_a_layer(
    viewer_model, cells, tmp_path, monkeypatch, settle
):
    cn.add_cells(viewer_model, cells)
    dock = ProjectDock(viewer_model)
    monkeypatch.setattr(dialogs, "new_folder", lambda *_: tmp_path / "new")
    next(a for a in dock.new_menu.actions() if "layer" in a.text()).trigger()
    settle(dock)
    assert dock.session.image == "img 0"
    stored = cn.Project(tmp_path / "new")
    assert stored.read().table[["x", "y"]].equals(cells.table[["x", "y"]])
    assert stored.images.equals(cells.images)


def test_project_controls_show_only_in_project_scope(dock):
    controls = [
        dock.scope.choose,
        dock.scope.add,
        dock.scope.workers,
        dock.form["sample"],
    ]
    for scope, shown in (("image", False), ("whole", True)):
        dock.scope.extent.value = scope
        assert [c.native.isVisible() for c in controls] == [shown] * 4
        assert dock.save_button.native.isVisible() != shown


def test_project_scope_saves_all_and_updates_the_open_image(
    dock, run, browser, project, settle
):
    run("whole")
    dock.apply_names({1: "Big"})
    settle(dock)
    assert project.count("CN Class").to_numpy().sum() == project.images["cells"].sum()
    for name in ("img 0", "img 1"):
        layer, stored = dock.session.layer, project.read([name]).table
        assert layer.features["CN Class"].tolist() == stored["CN Class"].tolist()
        assert overlay_of(layer).column == "CN Class"
        assert not dock.session.unsaved
        browser.step(1)
        settle(browser)


def test_image_scope_changes_only_the_layer_until_saved(dock, run, project, settle):
    run("image")
    assert "CN" in dock.session.layer.features
    assert not project.runs
    dock.save_button.native.click()
    settle(dock)
    assert (
        project.read(["img 0"]).table["CN"] == dock.session.layer.features["CN"]
    ).all()
    assert project.problem("cn") is None


@pytest.mark.parametrize(
    ("answer", "image", "saved"),
    [(None, "img 0", False), ("Discard", "img 1", False), ("Save", "img 1", True)],
)
def test_unsaved_results_are_asked_about(
    run, browser, project, answers, settle, answer, image, saved
):
    run("image")
    answers.append(answer)
    browser.step(1)
    settle(browser)
    assert (browser.session.image, bool(project.runs)) == (image, saved)


def test_deleting_an_unsaved_layer_can_be_taken_back(
    run, dock, viewer_model, answers, qtbot
):
    run("image")
    layer = dock.session.layer
    answers.append(None)
    viewer_model.layers.remove(layer)
    qtbot.waitUntil(lambda: dock.session.layer is layer)
    assert dock.session.unsaved == {"cn"}


def test_a_trial_over_a_cohort_result_asks_first(dock, run, project, answers, settle):
    run("whole")
    cohort = project.runs["cn"].id
    run("image")
    answers.append(None)
    dock.save_button.native.click()
    settle(dock)
    assert "covers 4 images" in answers.questions[0]
    answers.append(None)
    run("whole")
    assert "not saved" in answers.questions[1]
    assert project.runs["cn"].id == cohort


def test_edited_cells_cannot_be_saved_as_the_projects(dock, run, project, settle):
    dock.session.layer.remove([0])
    run("image")
    dock.save_button.native.click()
    settle(dock)
    assert "differ from the project's" in dock.job.status.value
    assert not project.runs


def test_chosen_images_and_an_added_project(
    dock, run, project, cohort_frame, tmp_path, monkeypatch, answers
):
    types = cohort_frame["cell_type"].astype(str).replace("Treg", "NK")
    other = cn.Project.create(
        tmp_path / "more", cn.Cells(cohort_frame.assign(cell_type=types), unit="um")
    )
    monkeypatch.setattr(checklist, "choose", lambda *_: ("img 0", "img 1"))
    dock.scope.choose.native.click()
    monkeypatch.setattr(dialogs, "folder", lambda *_: other.path)
    answers.append("Different people")
    dock.scope.add.native.click()
    assert {"Treg", "NK"} <= set(dock.types.ticked)
    assert "'more' has no cell of type 'Treg'" in dock.remarks.value
    run("whole")
    assert (project.runs["cn"].images, len(other.runs["cn"].images)) == (
        ["img 0", "img 1"],
        4,
    )

    before = other.read().table["CN"]
    cn.find_neighborhoods(other, n_cns=2, multi_seed=False)
    assert main(shlex.split(dock.shell_command())[1:]) == 0
    assert (other.read().table["CN"] == before).all()
    dock.scope.clear.native.click()
    assert (dock.scope.images, dock.scope.source.path) == (None, project.path)


def test_an_earlier_run_applies_again_from_the_menu(dock, run, project, settle):
    run("whole")
    first = project.read().table["CN"]
    dock.form["n_cns"].value = 5
    run("whole")
    dock.menu.aboutToShow.emit()
    dock.earlier.actions()[1].trigger()
    settle(dock)
    assert (project.read().table["CN"] == first).all()
    assert dock.form["n_cns"].value == 3


def test_an_unfinished_run_is_shown_and_finished(dock, project, settle):
    runner = cn.Runner(
        1, lambda stage, done, _: stage == "Saving" and done and runner.cancel()
    )
    with pytest.raises(cn.Cancelled):
        cn.find_neighborhoods(project, n_cns=3, workers=runner)
    dock.scope.refresh()
    assert "unfinished" in dock.problem.value
    dock.finish_button.native.click()
    settle(dock)
    assert (dock.problem.value, project.pending("cn")) == ("", [])


def test_a_pixel_size_is_stored_in_the_project(
    viewer_model, cohort_frame, tmp_path, answers
):
    project = cn.Project.create(tmp_path / "pixels", cn.Cells(cohort_frame))
    dock = NeighborhoodDock(viewer_model)
    dock.session.open(project)
    answers.append("Store")
    dock.scope.layers.pixel_size.value = 0.377442
    assert (project.images["pixel_size"] == 0.377442).all()
    assert tuple(dock.session.layer.scale) == (0.377442, 0.377442)
    dock.on_close()


@pytest.mark.parametrize("store", [False, True])
def test_dropping_a_project_brings_back_the_last_run(viewer, project, qtbot, store):
    result = cn.find_neighborhoods(project, cn.Radius(30), 3).rename({2: "Named"})
    path = project.store("img 2").path if store else project.path
    (layer,) = viewer.open(path, plugin="napari-cn")
    qtbot.waitUntil(lambda: "CN heatmap" in viewer.window.dock_widgets)
    dock = viewer.window.dock_widgets["Cellular neighborhoods (napari-cn)"]
    assert layer.name == ("img 2" if store else "img 0")
    assert dock.form["window"].value == cn.Radius(30)
    assert dock.panel.names.names()[2] == "Named"
    assert overlay_of(layer).colors == result.legend(merged=True)


def test_names_never_go_to_a_run_that_is_not_the_one_shown(dock, run, project, settle):
    run("whole")
    cn.find_neighborhoods(project, n_cns=3, seed=5, multi_seed=False)
    dock.apply_names({1: "For the first"})
    settle(dock)
    assert "later run" in dock.job.status.value
    assert "CN Class" not in project.columns
    assert "another run" in dock.problem.value


def test_names_tried_on_one_image_are_saved_to_the_whole_run(
    dock, run, project, settle, answers
):
    run("whole")
    dock.scope.extent.value = "image"
    dock.apply_names({1: "Big"})
    settle(dock)
    assert "CN Class" not in project.columns
    answers.append("Save")
    dock.save_button.native.click()
    settle(dock)
    assert project.read().table["CN Class"].notna().all()
    assert not dock.session.unsaved


def test_edits_to_a_projects_layer_are_pointed_out(dock, qtbot):
    dock.session.layer.remove([0])
    qtbot.waitUntil(lambda: "ignores your edits" in dock.scope.note.value)
