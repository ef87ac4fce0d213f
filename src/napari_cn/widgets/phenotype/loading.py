"""The questions that loading a tree raises: scimap's units, and the markers' names."""

from collections.abc import Mapping, Sequence

from qtpy.QtWidgets import (
    QFrame,
    QScrollArea,
    QWidget,
)

from napari_cn.analysis.gating.gates import Gates
from napari_cn.analysis.gating.scimap import is_workflow, read_scimap_gates
from napari_cn.analysis.markers import same_marker
from napari_cn.errors import InputError
from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.controls import Chooser, Note, column, row


def matched(parent: QWidget, gates: Gates, columns: Sequence[str]) -> Gates | None:
    """`gates` on these columns, once the user has matched any that they lack."""
    unknown = [marker for marker in gates.markers if marker not in columns]
    guesses = {
        marker: next(iter(same_marker(marker, columns)), "") for marker in unknown
    }
    if (chosen := ask(parent, guesses, columns) if unknown else {}) is None:
        return None
    found = {marker: name for marker, name in chosen.items() if name}
    return gates.without_markers(*chosen.keys() - found.keys()).renamed(found)


def ask(
    parent: QWidget, guesses: Mapping[str, str], columns: Sequence[str]
) -> dict[str, str] | None:
    """The column for each marker, or a blank for none. None means Cancel."""
    choosers = {marker: Chooser() for marker in guesses}
    for marker, chooser in choosers.items():
        chooser.offer([("(none: go without it)", ""), *columns], guesses[marker])
    lines = column(
        *(row(Note(marker), chooser) for marker, chooser in choosers.items())
    )
    for line in lines:
        line.native.layout().setStretch(0, 1)
        line.native.layout().setStretch(1, 3)
    lines.native.layout().addStretch()
    scroll = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    scroll.setWidget(lines.native)
    note = Note("The cells have no columns of these names. Which is which?")
    if not dialogs.confirm(parent, "Match markers", note.native, scroll):
        return None
    return {marker: chooser.value for marker, chooser in choosers.items()}


def from_scimap(parent: QWidget) -> Gates | None:
    """The tree of scimap's tables, which the user chooses. None means Cancel."""
    title = "scimap's manual gates, its phenotype workflow, or both"
    paths = dialogs.files_to_open(parent, title, "*.csv *.tsv *.txt *.xlsx")
    tables = {"phenotypes" if is_workflow(path) else "gates": path for path in paths}
    if len(tables) < len(paths):
        raise InputError(
            "Choose one table of gates, one of phenotypes, or one of each."
        )
    question = (
        "scimap's gates are usually log(1 + intensity). What do these cells hold?"
    )
    units = "Raw intensities", "The same units as the gates"
    answer = dialogs.ask(parent, question, *units) if "gates" in tables else units[0]
    if not tables or not answer:
        return None
    return read_scimap_gates(**tables, log1p=answer == units[0])
