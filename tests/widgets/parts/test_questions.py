"""The real dialogs, which the docks' tests answer by replacing them."""

import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QLabel, QLineEdit, QPushButton, QWidget

from napari_cn.widgets.parts import checklist, dialogs
from napari_cn.widgets.phenotype import loading


@pytest.fixture
def parent(qtbot):
    qtbot.addWidget(widget := QWidget())
    return widget


def press(dialog, text):
    next(b for b in dialog.findChildren(QPushButton) if b.text() == text).click()


def test_a_checklist_gives_its_ticks(parent, reply):
    def untick_the_t_cells(dialog):
        dialog.findChild(QLineEdit).setText("cd")
        press(dialog, "None")

    counts = {"B": 3, "CD4 T": 2, "CD8 T": 1, "NK": 1}
    reply(untick_the_t_cells)
    assert checklist.choose(parent, "Types", counts, lambda n: n != "NK") == ("B",)
    reply(accept=False)
    assert checklist.choose(parent, "Types", counts, bool) is None


def test_markers_are_matched(parent, reply):
    reply(lambda dialog: dialog.findChild(QComboBox).setCurrentText("CD8a"))
    guesses = {"CD8": "", "CD3": "CD3e"}
    found = loading.ask(parent, guesses, ["CD3e", "CD8a"])
    assert found == {"CD8": "CD8a", "CD3": "CD3e"}


def test_a_long_question_wraps_and_stays_text(parent, reply):
    def type_in(dialog):
        label = dialog.findChild(QLabel)
        assert label.textFormat() == Qt.TextFormat.PlainText
        assert dialog.width() < 600
        assert label.height() >= label.heightForWidth(label.width())
        dialog.findChild(QLineEdit).setText("0,5")

    reply(type_in)
    assert dialogs.text(parent, "<b>How wide</b> is a pixel? " * 30) == "0,5"
    reply(accept=False)
    assert dialogs.text(None, "Name?") is None


def test_a_question_gives_the_button_that_was_pressed(parent, reply):
    for answer in ("Save", "Discard"):
        reply(lambda dialog, answer=answer: press(dialog, answer))
        assert dialogs.ask(parent, "Keep it?", "Save", "Discard") == answer
    reply(accept=False)
    assert dialogs.ask(parent, "Keep it?", "Save") is None


def test_a_file_to_save_gets_its_suffix(parent, reply, tmp_path, qapp):
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    reply(lambda dialog: dialog.findChild(QLineEdit).setText(str(tmp_path / "map")))
    path = dialogs.file_to_save(parent, "Export", "figure", dialogs.FIGURES)
    assert path == tmp_path / "map.png"
