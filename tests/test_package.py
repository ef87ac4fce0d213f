import subprocess
import sys
from pathlib import Path

import pytest
from npe2 import PluginManifest

import napari_cn as cn


def modules_after(code):
    script = f"import sys\n{code}\nprint(*{{m.split('.')[0] for m in sys.modules}})"
    output = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    )
    return set(output.stdout.splitlines()[-1].split())


def test_an_analysis_loads_neither_napari_nor_qt():
    loaded = modules_after(
        "import napari_cn as cn\nfrom napari_cn.data.samples.tumor import tumor\n"
        "cn.find_neighborhoods(tumor(), multi_seed=False)"
    )
    assert not loaded & {"napari", "qtpy", "magicgui", "matplotlib", "sklearn", "numba"}


def test_help_loads_no_library():
    loaded = modules_after(
        "from contextlib import suppress\nfrom napari_cn.cli import main\n"
        "with suppress(SystemExit): main(['--help'])"
    )
    assert not loaded & {"numpy", "pandas"}


@pytest.mark.parametrize("name", cn.__all__)
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(cn, name).__doc__


def test_the_installed_manifest_is_the_one_at_the_root_and_all_of_it_imports(qapp):
    installed = PluginManifest.from_distribution("napari-cn")
    root = PluginManifest.from_file(Path(__file__).parents[1] / "napari.yaml")
    assert installed.contributions == root.contributions
    installed.validate_imports()


def test_the_docks_open_without_matplotlib():
    docks = [
        "project",
        "phenotype",
        "neighborhoods",
        "groups",
        "proximity",
        "networks",
        "scans",
    ]
    modules = ", ".join(f"napari_cn.widgets.{name}.dock" for name in docks)
    code = f"import sys, {modules}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
