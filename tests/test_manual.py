"""The manual's code and the notebooks run, and its links lead somewhere."""

import ast
import re
import runpy
from argparse import ArgumentParser
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest

import napari_cn as cn
from napari_cn.viewer.session import Session

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "examples").glob("*.ipynb"))


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [*filter(code_of, PAGES)], ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch, viewer_model):
    monkeypatch.chdir(tmp_path)
    names = {"viewer": viewer_model}
    for block in code_of(page):
        exec(compile(block, str(page), "exec"), names)
    assert len(names) > 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [t for t in targets if not (page.parent / t).exists()] == []


def test_the_interface_page_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in cn.__all__ if f"`{name}`" not in page] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_runs_and_shows_a_figure(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.NotebookClient(
        notebook, resources={"metadata": {"path": tmp_path}}
    ).execute()
    outputs = [out for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("image/png" in out.get("data", {}) for out in outputs)


def test_the_example_analysis_works_in_all_three_interfaces(
    tmp_path, viewer_model, qtbot, settle
):
    example = runpy.run_path(ROOT / "examples" / "new_analysis.py")
    grid = pd.DataFrame(np.mgrid[:9, :9].reshape(2, -1).T * 10, columns=["x", "y"])
    project = cn.Project.create(tmp_path / "study", cn.Cells(grid, pixel_size=0.5))
    assert example["spacings"](project).table["spacing"].tolist() == [5]

    words = [str(project.path), "--k", "5", "--out", str(tmp_path / "bars.svg")]
    example["command"](ArgumentParser(), words)
    assert "median spacing (µm)" in (tmp_path / "bars.svg").read_text("utf-8")

    Session.of(viewer_model).open(project)
    dock = example["SpacingDock"](viewer_model)
    qtbot.addWidget(dock.native)
    assert dock.settings().k == 5
    project.set_images(pixel_size=1)
    dock.scope.refresh()
    assert "out of date" in dock.problem.value
    dock.run_button.native.click()
    settle(dock)
    assert dock.panel.result.table["spacing"].item() == pytest.approx(200**0.5)
    assert dock.panel.view.figure is not None
    dock.on_close()


def test_the_scripts_for_screenshots_and_benchmarks_import_what_exists():
    for script in (*ROOT.glob("docs/screenshots/*.py"), *ROOT.glob("benchmarks/*.py")):
        for node in ast.walk(ast.parse(script.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("napari_cn"):
                exec(compile(ast.Module([node], []), script, "exec"), {})
