import os
import sys
from pathlib import Path

import pytest

HAS_DISPLAY = os.environ.get("QT_QPA_PLATFORM") != "offscreen" and bool(
    sys.platform != "linux"
    or os.environ.get("DISPLAY")
    or os.environ.get("WAYLAND_DISPLAY")
)
if not HAS_DISPLAY:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data, which is not part of the project."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("NAPARI_CN_DATA", beside))
    if not folder.is_dir():
        pytest.skip("needs the public data: set NAPARI_CN_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def cohort_frame():
    """Four small images of four patients, with the rows of the images interleaved."""
    import numpy as np
    import pandas as pd

    from napari_cn.data.samples.tumor import section

    rng = np.random.default_rng(7)
    frames = [
        section(rng, radius=170, follicles=1).assign(
            image=f"img {i}", patient=f"P{i}", group="AB"[i % 2]
        )
        for i in range(4)
    ]
    return pd.concat(frames).sample(frac=1, random_state=0, ignore_index=True)


@pytest.fixture
def cells(cohort_frame):
    import napari_cn as cn

    return cn.Cells(cohort_frame, unit="um")


@pytest.fixture(scope="session")
def stained_frame(cohort_frame):
    """`cohort_frame` with the sample's markers."""
    import numpy as np

    from napari_cn.data.samples.markers import with_markers

    return with_markers(cohort_frame, np.random.default_rng(7))


@pytest.fixture
def stained(stained_frame):
    import napari_cn as cn

    return cn.Cells(stained_frame, unit="um")


@pytest.fixture
def project(cells, tmp_path):
    import napari_cn as cn

    return cn.Project.create(tmp_path / "study", cells)


@pytest.fixture
def viewer_model(qapp):
    """A viewer without a window, which docks accept too."""
    from napari.components import ViewerModel
    from npe2 import PluginManager

    PluginManager.instance().discover()
    return ViewerModel()


@pytest.fixture
def viewer(qtbot):
    """A real napari window, of a laptop's size."""
    if not HAS_DISPLAY:
        pytest.skip("needs a display: run under xvfb-run")
    import napari

    viewer = napari.Viewer()
    viewer.window.resize(1366, 740)
    yield viewer
    qtbot.wait(120)  # lets the docks' timers run out
    viewer.close()


@pytest.fixture
def settle(qtbot):
    """`settle(dock)` waits until the dock's work is done and shown."""

    def wait(dock):
        qtbot.waitUntil(lambda: not dock.job.busy, timeout=120_000)

    return wait


@pytest.fixture
def reply(qapp):
    """`reply(act)` has the next modal dialog, a real one, filled in by `act` and closed."""
    from qtpy.QtCore import QTimer

    def reply(act=lambda dialog: None, accept=True):
        def answer():
            dialog = qapp.activeModalWidget()
            try:
                act(dialog)
            finally:
                if dialog.isVisible():
                    dialog.accept() if accept else dialog.reject()

        QTimer.singleShot(0, answer)

    return reply


@pytest.fixture
def answers(monkeypatch):
    """Stands in for `dialogs.ask`: append answers to it, and read `.questions`."""
    from napari_cn.widgets.parts import dialogs

    class Answers(list):
        def __call__(self, parent, question, *choices):
            self.questions.append(question)
            answer = self.pop(0) if choices else None
            assert answer in (None, *choices)
            return answer

    asked = Answers()
    asked.questions = []
    monkeypatch.setattr(dialogs, "ask", asked)
    return asked
