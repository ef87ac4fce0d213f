import base64
import html
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import napari_cn as cn
from napari_cn.report import maps
from napari_cn.report.contents import gather

ODD = {"Tumor": "<b>x</b>", "Fibroblast": "=1+1"}


def titles(source):
    return [section.title for section in gather(source, cn.Runner()).sections]


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def written(cohort_frame, tmp_path_factory):
    """A project whose names would be markup, formulas or paths, and its report."""
    folder = tmp_path_factory.mktemp("report")
    frame = cohort_frame.assign(
        cell_type=[ODD.get(name, "$a_b$") for name in cohort_frame["cell_type"]],
        image="../" + cohort_frame["image"],
        group=cohort_frame["group"].replace("A", "<script>"),
    )
    project = cn.Project.create(folder / "study", cn.Cells(frame, unit="um"))
    cn.find_neighborhoods(project, cn.Nearest(12), 3, multi_seed=False, seed=5)
    before = files_in(project.path)
    path = cn.write_report(project, folder / "out.html", title="<i>T</i>")
    assert files_in(project.path) == before
    return path


@pytest.fixture
def plain():
    frame = pd.DataFrame(
        {"x": range(20), "y": [0, 9] * 10, "cell_type": ["A", "B"] * 10}
    )
    return cn.Cells(frame)


def test_it_has_every_part_and_methods_from_the_settings(written):
    text = written.read_text("utf-8")
    assert re.findall("<h2>(.*?)</h2>", text) == [
        "Summary",
        "Cellular neighborhoods",
        "Trust checks",
        "Tissue maps",
        "Abundance of CNs",
        "CNs by group",
        "Abundance of cell types",
        "Cell types by group",
        "Methods",
    ]
    methods = text.partition("<h2>Methods")[2]
    for words in ("12 nearest", "3 CNs", "seed 5", "B (n = 2)", "Cell 182:1341"):
        assert words in methods


def test_it_is_self_contained_and_text_stays_text(written):
    tags, links = set(), []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.add(tag)
            links.extend(value for key, value in attrs if key in ("src", "href"))

    Reader().feed(text := written.read_text("utf-8"))
    assert all(link.startswith(("#", "data:image/")) for link in links)
    assert not tags & {"script", "i", "link"}
    assert "<b>x</b>" not in text
    assert html.escape("<b>x</b>") in text
    heatmap = next(link for link in links if link.startswith("data:"))
    drawn = ElementTree.fromstring(base64.b64decode(heatmap.partition(",")[2]))
    assert {"<b>x</b>", "=1+1", "$a_b$"} <= set(drawn.itertext())


def test_the_figures_lie_beside_it_with_their_tables(written):
    folder = written.with_name("out_figures")
    assert {p.name for p in written.parent.iterdir()} == {
        "study",
        "out.html",
        folder.name,
    }
    named = re.findall(
        r"<small>(\w+\.svg), (\w+\.csv)</small>", written.read_text("utf-8")
    )
    assert len(named) == len(list(folder.glob("*.svg"))) == 10
    assert all((folder / name).is_file() for pair in named for name in pair)
    (path,) = folder.glob("*cell_types_by_group_boxes.csv")
    table = cn.compare_groups(written.with_name("study"), "cell_type").table
    assert pd.read_csv(path)["p"].tolist() == pytest.approx(table["p"].tolist())
    assert "'=1+1" in set(pd.read_csv(path)["feature"])


def test_other_results_are_shown_and_the_users_comparison_replaces_the_default(cells):
    cn.distances(cells)
    cn.compare_groups(cells, groups=["B", "A"])
    cn.abundance(cells, within="planted niche")
    sections = {s.title: s for s in gather(cells, cn.Runner()).sections}
    assert list(sections) == [
        "Tissue maps",
        "Abundance of cell types",
        "Cell types by group",
        "Abundance of cell types within each planted niche",
        cn.Distances.of(cells).heading,
    ]
    assert set(sections["Cell types by group"].table["group_a"]) == {"B"}


def test_results_that_are_out_of_date_are_named_and_left_out(cells):
    cn.find_neighborhoods(cells, n_cns=3, multi_seed=False)
    cn.compare_groups(cells)
    cells.table["x"] = cells.table["x"] * 2
    contents = gather(cells, cn.Runner())
    assert not any(
        "CN" in section.title + section.methods for section in contents.sections
    )
    assert ["out of date" in reason for reason in contents.left_out] == [True, True]


def test_a_comparison_of_earlier_groups_is_made_afresh(cells):
    cn.compare_groups(cells)
    cells.set_images(group={"img 0": "B"})
    contents = gather(cells, cn.Runner())
    assert set(contents.sections[-1].table["n_b"]) == {3}
    assert not contents.left_out


def test_an_unfinished_run_is_left_out(project):
    cn.find_neighborhoods(project, n_cns=3, multi_seed=False)
    store = project.store("img 1")
    store.table("cn").rename(store.path / "elsewhere")
    (reason,) = gather(project, cn.Runner()).left_out
    assert "unfinished" in reason
    assert "Cellular neighborhoods" not in titles(project)


def test_cns_of_some_images_are_compared_on_those_and_say_so(cells):
    cn.find_neighborhoods(cells, n_cns=2, multi_seed=False, images=["img 0", "img 1"])
    sections = {s.title: s for s in gather(cells, cn.Runner()).sections}
    section = sections["CNs by group"]
    assert set(section.table["n_a"]) == {1}
    assert any("2 of the 4 images" in note for note in section.notes)


def test_many_maps_are_thinned_evenly(cells, monkeypatch):
    monkeypatch.setattr(maps, "MOST_MAPS", 2)
    section = maps.map_section(cells, "cell_type", {}, cn.Runner())
    assert [list(p.table().index) for p in section.plots.values()] == [
        ["img 0"],
        ["img 3"],
    ]
    assert "2 of the 4" in section.notes[0]


def test_writing_again_removes_old_figures_and_keeps_the_users_files(plain, tmp_path):
    cn.abundance(plain, measure="count")
    path = cn.write_report(plain, tmp_path / "r.html")
    assert "does not divide the images into groups" in path.read_text("utf-8")
    (mine := tmp_path / "r_figures" / "09_mine.svg").write_text("mine")
    cn.abundance(plain)
    cn.write_report(plain, path)
    assert len(list(mine.parent.glob("*.svg"))) == 3
    assert mine.read_text() == "mine"


def test_cancelling_leaves_the_earlier_report(plain, tmp_path):
    (path := tmp_path / "r.html").write_text("earlier")
    runner = cn.Runner(1, lambda stage, *_: "figures" in stage and runner.cancel())
    with pytest.raises(cn.Cancelled):
        cn.write_report(plain, path, workers=runner)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("r.pdf", r"must end in \.html"),
        ("no/r.html", "no folder"),
        ("f.html", "is a file"),
    ],
)
def test_bad_paths_are_refused(plain, tmp_path, name, message):
    (tmp_path / "f_figures").touch()
    with pytest.raises(cn.InputError, match=message):
        cn.write_report(plain, tmp_path / name)


def test_cells_without_labels_have_nothing_to_report(tmp_path):
    with pytest.raises(cn.InputError, match="nothing to report"):
        cn.write_report(
            cn.Cells(pd.DataFrame({"x": [0], "y": [0]})), tmp_path / "r.html"
        )
    assert not list(tmp_path.iterdir())


@pytest.fixture
def planted():
    """Twelve patients. Those of group H have a wider band of B."""
    rng = np.random.default_rng(0)
    frames = []
    for i in range(12):
        x, y = rng.uniform(0, 100, (2, 150))
        types = np.where(x < (20, 60)[i % 2], "B", rng.choice(["A", "C"], 150))
        about = {"image": f"i{i}", "patient": f"p{i}", "group": "GH"[i % 2]}
        frames.append(pd.DataFrame({"x": x, "y": y, "cell_type": types, **about}))
    return cn.Cells(pd.concat(frames, ignore_index=True), unit="um")


def test_checks_stand_beside_what_they_check_and_qualify_its_findings(planted):
    cn.find_neighborhoods(planted, n_cns=3, multi_seed=False)
    cn.sweep_cns(planted, 2, 2, multi_seed=False, seeds=1, resamples=0)
    check = cn.check_persistence(planted, sizes=[], counts=[], seeds=1)
    name = check.table.sort_values("q")["feature"].iloc[0]
    check.run.tables["counterparts"][name] = np.nan  # as if it had no counterpart
    cn.Neighborhoods.of(planted).rename({int(name): "Band"})
    sections = {s.title: s for s in gather(planted, cn.Runner()).sections}
    order = list(sections)
    assert order[order.index(cn.Trust.title) + 1] == cn.Sweep.title
    assert order[order.index("CNs by group") + 1] == check.title
    assert f"{name}: Band" in set(sections[check.title].table["name"])
    cautions = sections["CNs by group"].cautions
    (note,) = (text for text in cautions if text.startswith(f'CN {name} "Band"'))
    assert "G vs H holds in 0 of 1" in note


def test_a_class_that_differs_has_its_cautions_too(planted):
    planted.set_images(batch={f"i{i}": "XY"[i % 2] for i in range(12)})
    cn.find_neighborhoods(planted, n_cns=3, multi_seed=False)
    band = cn.Neighborhoods.of(planted).means()["B"].idxmax()
    names = {n: "Band" if n == band else "Rest" for n in (1, 2, 3)}
    cn.Neighborhoods.of(planted).rename(names)
    sections = {s.title: s for s in gather(planted, cn.Runner()).sections}
    cautions = " ".join(sections["CN classes by group"].cautions)
    assert "Band differs, but has cautions. Follows batch" in cautions


def test_distances_are_summarized_and_a_result_of_some_images_says_so(planted):
    cn.distances(planted, images=[f"i{i}" for i in range(10)])
    section = gather(planted, cn.Runner()).sections[-1]
    assert "Higher in G than in H" in section.finding
    assert "This covers 10 of the 12 images." in section.notes
    assert len(section.files["observations"]) == 10 * 9
    assert any("Benjamini" in text for text in section.citations)


def test_images_that_were_left_out_stay_out_of_what_is_added(cells):
    cn.find_neighborhoods(cells, n_cns=3, multi_seed=False)
    cn.compare_groups(cells, "CN", images=(some := ["img 0", "img 1", "img 2"]))
    shown = gather(cells, cn.Runner()).shown
    counted = [r for r in shown if isinstance(r, cn.Abundance | cn.GroupComparison)]
    assert [result.run.images for result in counted] == [some] * 4
