import pickle
import shutil
import sys

import numpy as np
import pytest
import tifffile
from scanned import corner_error, write_blank, write_slide
from scipy.spatial import KDTree

import napari_cn as cn
from napari_cn.analysis.results import results_of
from napari_cn.analysis.scans import align, batch, step
from napari_cn.analysis.scans.settings import ScanSettings
from napari_cn.cli import main
from napari_cn.data.project import pixels
from napari_cn.data.samples.rounds import Section, save_round
from napari_cn.imaging import transforms
from napari_cn.imaging.boxes import Box


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    sample = cn.sample_scans(folder / "scans", markers=["CD8"])
    return sample, cn.scans_to_cells(sample.scans, folder / "project", sample.rois)


@pytest.fixture
def two(tmp_path):
    """Two slides of nuclei alone, which are quick to measure."""
    for seed, name in enumerate("AB"):
        write_slide(tmp_path / "scans", name, (), seed, (128, 160))
    return tmp_path / "scans", tmp_path / "project"


def test_scans_to_a_group_test_recover_the_planted_difference(study):
    sample, result = study
    project = cn.Project(result.project.path)
    cn.gate(project, cn.Gates([cn.Gate("Cytotoxic", "CD8+")], thresholds={"CD8": 0.2}))
    found = cn.compare_groups(project, by="phenotype", measure="density").table
    row = found.set_index("feature").loc["Cytotoxic"]
    assert (row["n_a"], row["n_b"], row["p"]) == pytest.approx((4, 4, 2 / 70))
    true = sample.cells.query(
        "cell_type == 'Cytotoxic T' and 63.5 < x < 447.5 and 63.5 < y < 447.5"
    )
    density = true["slide"].value_counts() / 0.192**2
    medians = {row["group_a"]: row["median_a"], row["group_b"]: row["median_b"]}
    assert medians["Low grade"] == pytest.approx(
        density[["S1", "S3", "S5", "S7"]].median(), rel=0.1
    )
    assert medians["High grade"] == pytest.approx(
        density[["S2", "S4", "S6", "S8"]].median(), rel=0.15
    )


def test_each_cell_has_its_own_stain_or_none_on_lost_tissue(study):
    sample, result = study
    table = result.project.read(["S1 lesion"]).table
    true = sample.cells.query("slide == 'S1'")
    distance, nearest = KDTree(true[["x", "y"]]).query(
        table[["slide_x_px", "slide_y_px"]]
    )
    from_tear = np.hypot(table["slide_x_px"] - 330, table["slide_y_px"] - 180)
    assert table["CD8"][from_tear < 55].isna().all() and (from_tear < 55).sum() > 5
    assert table["CD8"][from_tear > 80].notna().all()
    judged = (distance < 3) & table["CD8"].notna()
    assert judged.mean() > 0.8
    positive = true["cell_type"].to_numpy()[nearest] == "Cytotoxic T"
    assert np.array_equal((table["CD8"] > 0.2)[judged], positive[judged])
    assert any("lost" in note for note in result.notes)


def test_the_project_holds_samples_pixels_and_the_true_transforms(study):
    sample, result = study
    project = result.project
    about = project.images.loc["S2 lesion"]
    assert about[["patient", "group", "slide", "pixel_size"]].tolist() == [
        "P2",
        "High grade",
        "S2",
        0.5,
    ]
    assert about["area"] == pytest.approx(0.192**2)
    store, table = project.store("S2 lesion"), project.read(["S2 lesion"]).table
    picture, labels = pixels.read_pixels(store), pixels.read_labels(store).levels[0][0]
    again = cn.measure_cells(picture.levels[0], labels, channels=picture.channels).table
    assert again["cell_id"].tolist() == table["cell_id"].tolist()
    assert again["CD8"].to_numpy() / 100 == pytest.approx(
        table["CD8"].to_numpy(), abs=0.006
    )
    for row in result.rounds.itertuples():
        turn = row.scale * np.exp(1j * np.radians(row.rotation))
        found = transforms.similarity(turn, complex(row.shift_x, row.shift_y))
        assert (
            corner_error(found, sample.matrices[row.image[:2], "CD8"], (512, 512)) < 1
        )


def test_the_result_reopens_for_the_report(study):
    result = results_of(cn.Project(study[1].project.path))[0]
    assert isinstance(result, cn.MeasuredScans) and result.problem() is None
    assert "8 aligned within 1 µm" in result.methods()
    assert "S8 lesion" in repr(result)
    assert len(result.plot().axes[0].texts) == 8


def test_problems_stop_the_batch_and_become_missing_values_on_request(tmp_path):
    write_slide(scans := tmp_path / "scans", "A", ["CD3"])
    write_blank(scans / "A_CD20.tif")
    (scans / "A_CD8.tif").write_bytes(b"broken")
    shutil.copy(scans / "A_CD3.tif", scans / "A_CD4.tif")
    write_slide(scans, "B", ())
    with pytest.raises(
        cn.InputError, match=r"(?s)A_CD8.tif' is damaged.*B: there is no round"
    ):
        cn.scans_to_cells(scans, tmp_path / "project")
    assert not (tmp_path / "project").exists()
    result = cn.scans_to_cells(scans, tmp_path / "project", keep_going=True)
    table = result.project.read().table.set_index("image")
    assert table.loc["A", "CD3"].notna().mean() > 0.7
    assert (
        table[["CD8", "CD20"]].isna().all(axis=None)
        and table.loc["B", "CD3"].isna().all()
    )
    notes = "\n".join(result.notes)
    assert "A, CD20 is missing: no matching tissue" in notes
    assert "A, CD4: it stains the same cells as CD3" in notes


def test_an_approximate_fit_is_measured_only_once_accepted(tmp_path):
    write_slide(scans := tmp_path / "scans")
    project, strict = tmp_path / "project", {"tolerance": 0.001}
    first = cn.scans_to_cells(scans, project, **strict)
    assert first.rounds[["status", "measured"]].iloc[0].tolist() == ["approximate", 0]
    rois = [cn.Roi("S1", "S1", accepted=["CD3"])]
    second = cn.scans_to_cells(scans, project, rois, redo=True, **strict)
    assert second.rounds["status"].item() == "accepted"
    assert first.project.read().table["CD3"].notna().mean() > 0.7


def test_a_failing_roi_spares_the_rest_and_a_second_run_adds_only_it(two):
    scans, project = two
    write_blank(scans / "A_Hematoxylin.tif")
    with pytest.raises(cn.ImagesFailed, match="'A' failed: it has no nuclei"):
        cn.scans_to_cells(scans, project)
    token = cn.Project(project).store("B").cells["token"]
    write_slide(scans, "A", ())
    shutil.move(scans, scans := scans.with_name("moved"))
    done = cn.scans_to_cells(scans, project).project
    assert list(done.images.index) == ["B", "A"]
    assert done.store("B").cells["token"] == token


def test_work_finished_before_a_crash_is_not_done_again(two, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(
            "napari_cn.data.project.intake.Intake.finish", lambda *_: sys.exit()
        )
        cn.scans_to_cells(*two)
    assert cn.Project(two[1]).images.empty
    monkeypatch.setattr(step, "_write", None)
    assert list(cn.scans_to_cells(*two).project.images.index) == ["A", "B"]


def test_cancelling_keeps_what_is_done(two):
    runner = cn.Runner(1, lambda stage, done, total: done and runner.cancel())
    with pytest.raises(cn.Cancelled):
        cn.scans_to_cells(*two, workers=runner)
    assert list(cn.Project(two[1]).images.index) == ["A"]


def test_other_settings_replace_rois_only_on_request(two):
    project = cn.scans_to_cells(*two).project
    project.set_images(batch="May")
    cn.gate(
        project,
        cn.Gates([cn.Gate("Dark", "Hematoxylin+")], thresholds={"Hematoxylin": 0.5}),
    )
    before, rois = project.images["cells"], [cn.Roi("A", "A", group="High")]
    with pytest.raises(batch.Changed, match="'A' already"):
        cn.scans_to_cells(*two, rois, min_area=40)
    result = cn.scans_to_cells(*two, rois, min_area=40, redo=True)
    after = project.images
    assert after["cells"]["A"] < before["A"] and after["cells"]["B"] == before["B"]
    assert after.loc["A", ["batch", "group", "patient"]].tolist() == [
        "May",
        "High",
        "A",
    ]
    assert sorted(np.concatenate(project.input_rows(["A", "B"]))) == [
        *range(after["cells"].sum())
    ]
    assert len(list((project.path / "images").iterdir())) == 2
    assert project.problem(project.owner("phenotype").analysis)
    assert result.notes == ["Measured with other settings than the rest: 'B'."]


def test_polygons_own_labels_and_names_that_look_like_paths(two):
    scans, project = two
    labels = np.zeros((128, 160), np.uint16)
    labels[20:25, 20:25], labels[90:95, 90:95] = 500, 600
    tifffile.imwrite(scans / "A_labels.tif", labels)
    triangle = [[9.5, 9.5], [109.5, 9.5], [9.5, 109.5]]
    done = cn.scans_to_cells(scans, project, [cn.Roi("../a/b", "A", triangle)]).project
    assert done.read().table[["cell_id", "x", "slide_x_px"]].values.tolist() == [
        [500, 12, 22]
    ]
    assert done.images["area"].item() == pytest.approx(5000 * 0.25 / 1e6)
    assert set(
        np.unique(np.asarray(pixels.read_labels(done.store("../a/b")).levels[0]))
    ) == {0, 500}
    assert sorted(p.name for p in project.parent.iterdir()) == ["project", "scans"]


@pytest.mark.parametrize(
    ("rois", "message"),
    [
        ([], "no ROIs"),
        ([cn.Roi("x", "A"), cn.Roi("x", "B")], "Several ROIs are named 'x'"),
        ([cn.Roi("x", "C")], "the slides are 'A', 'B'"),
        ([cn.Roi("x", "A", accepted=["CD9"])], "names 'CD9'"),
        ([cn.Roi("x", "A", Box(900, 0, 990, 50).corners)], "lies outside"),
        ([cn.Roi("x", "A", labels=np.ones((3, 3), int))], "have the shape"),
    ],
)
def test_bad_rois_are_named_before_anything_is_written(two, rois, message):
    with pytest.raises(cn.InputError, match=message):
        cn.scans_to_cells(*two, rois)
    assert not two[1].exists()


def test_a_round_far_from_its_place_is_found_on_the_whole_slide(tmp_path, monkeypatch):
    monkeypatch.setattr(align, "_CONTEXT", 200)
    monkeypatch.setattr(align, "_MARGIN", 30)
    monkeypatch.setattr(align, "_OVERVIEW", 150_000)
    section = Section.grow(rng := np.random.default_rng(0), (500, 1000))
    true = transforms.similarity(1, 330 + 20j) @ transforms.about_point(500 + 250j, 3)
    save_round(tmp_path / "S_HEM.tif", section.scan(rng), 0.5)
    save_round(tmp_path / "S_CD3.tif", section.scan(rng, "CD3", true), 0.5)
    slide, box = cn.read_scans(tmp_path).slides["S"], Box(500, 150, 740, 390)
    aligner = align.Aligner(slide, cn.Roi("r", "S", box.corners), ScanSettings())
    found, cutout = aligner.align(slide.rounds[0])
    assert (found.status, found.method, cutout.valid.all()) == (
        "aligned",
        "overview",
        True,
    )
    there = transforms.moved(np.linalg.inv(true), box.corners)
    assert transforms.misfit(found.matrix, there, box.corners).max() < 1


def test_a_task_can_be_sent_to_a_cluster(two):
    slide = cn.read_scans(two[0]).slides["A"]
    task = step.Task(slide, cn.Roi("A", "A"), [], ScanSettings(), two[1])
    assert pickle.loads(pickle.dumps(task)).fingerprint == task.fingerprint


def test_the_command(two, capsys):
    scans, project = map(str, two)
    assert main(["scans", project, scans, "--check"]) == 0
    assert "A_Hematoxylin.tif" in capsys.readouterr().out and not two[1].exists()
    write_blank(two[0] / "C_Hematoxylin.tif")
    assert main(["scans", project, scans, "--min-area", "10"]) == 1
    assert "'C' failed" in capsys.readouterr().err
    cn.save_rois([cn.Roi("A", "A")], rois := two[0] / "rois.json")
    assert main(["scans", project, scans, "--rois", str(rois)]) == 2
    assert "--redo" in capsys.readouterr().err
    assert main(["scans", project, scans, "--rois", str(rois), "--redo"]) == 0
    assert "Scans of 2 images" in capsys.readouterr().out


def test_an_roi_without_a_patient_is_not_a_second_patient_on_its_slide(two):
    left, right = Box(0, 0, 80, 128).corners, Box(80, 0, 160, 128).corners
    rois = [cn.Roi("a", "A", left, patient="007"), cn.Roi("b", "A", right)]
    project = cn.scans_to_cells(*two, [*rois, cn.Roi("c", "B")]).project
    assert project.images["patient"].tolist() == ["007", "007", "B"]


def test_the_methods_name_the_stain_that_a_manifest_gives(tmp_path):
    write_slide(tmp_path, markers=("CD3", "CD8"), shape=(128, 160))
    (tmp_path / "manifest.csv").write_text(
        "marker,file,stain\nHE,S1_Hematoxylin.tif,\nCD3,S1_CD3.tif,\nCD8,S1_CD8.tif,dab\n"
    )
    cn.scans_to_cells(tmp_path, tmp_path / "project")
    text = cn.MeasuredScans.of(cn.Project(tmp_path / "project")).methods()
    assert "For CD3, AEC was taken" in text and "For CD8, DAB was separated" in text
