"""A list to tick, such as the cell types with their counts."""

from collections.abc import Callable, Iterator, Mapping

from magicgui.widgets import Container, Label
from psygnal import Signal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from napari_cn.widgets.parts import dialogs
from napari_cn.widgets.parts.controls import button, holding, row, swatch, tip

_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class Checklist(Container):
    """Names with a count each, and All and None. It remembers what the user ticked."""

    ticks_changed = Signal()

    def __init__(self, title: str, tooltip: str = "") -> None:
        self.tree = QTreeWidget(columnCount=2, rootIsDecorated=False, headerHidden=True)
        self.tree.setToolTip(tip(tooltip))
        self.tree.setUniformRowHeights(True)
        self.tree.setMinimumHeight(84)
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._title, self._heading = title, Label(value=title)
        self._chosen: dict[str, bool] = {}
        self.all = button("All", lambda: self._tick_shown(True), "Tick them all.")
        self.none = button("None", lambda: self._tick_shown(False), "Untick them all.")
        top = row(self._heading, self.all, self.none)
        top.native.layout().insertStretch(1)
        super().__init__(widgets=[top, holding(self.tree)], labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(2)
        self.tree.itemChanged.connect(self._on_item)

    @property
    def ticked(self) -> tuple[str, ...]:
        return tuple(i.text(0) for i in self._items() if i.checkState(0) == _TICKED)

    def offer(
        self,
        counts: Mapping[str, int | None],
        default: Callable[[str], bool] = lambda name: True,
        colors: Mapping[str, str] | None = None,
    ) -> None:
        self.tree.clear()
        items = []
        for name, count in counts.items():
            item = QTreeWidgetItem([name, "" if count is None else f"{count:,}"])
            item.setCheckState(
                0, _TICKED if self._chosen.get(name, default(name)) else _UNTICKED
            )
            item.setTextAlignment(
                1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            )
            if colors and name in colors:
                item.setIcon(0, swatch(colors[name]))
            items.append(item)
        self.tree.addTopLevelItems(items)
        self._announce()

    def tick(self, wanted: Callable[[str], bool]) -> None:
        """Tick the names that are `wanted`, and untick the others."""
        self.tree.blockSignals(True)
        for item in self._items():
            self._chosen[item.text(0)] = on = wanted(item.text(0))
            item.setCheckState(0, _TICKED if on else _UNTICKED)
        self.tree.blockSignals(False)
        self._announce()

    def search(self, text: str) -> None:
        """Show only the names that contain `text`. All and None then act on those."""
        for item in self._items():
            item.setHidden(text.casefold() not in item.text(0).casefold())

    def _tick_shown(self, on: bool) -> None:
        hidden = {
            i.text(0): i.checkState(0) == _TICKED for i in self._items() if i.isHidden()
        }
        self.tick(lambda name: hidden.get(name, on))

    def _items(self) -> Iterator[QTreeWidgetItem]:
        return map(self.tree.topLevelItem, range(self.tree.topLevelItemCount()))

    def _on_item(self, item: QTreeWidgetItem) -> None:
        self._chosen[item.text(0)] = item.checkState(0) == _TICKED
        self._announce()

    def _announce(self) -> None:
        total = self.tree.topLevelItemCount()
        share = f" ({len(self.ticked):,} of {total:,})" if total else ""
        self._heading.value = self._title + share
        self.ticks_changed.emit()


def choose(
    parent: QWidget,
    title: str,
    counts: Mapping[str, int | None],
    ticked: Callable[[str], bool],
) -> tuple[str, ...] | None:
    """Let the user tick names in a searchable dialog. None means Cancel."""
    names, search = Checklist(title), QLineEdit(placeholderText="Search")
    names.offer(counts, ticked)
    search.textChanged.connect(names.search)
    return (
        names.ticked if dialogs.confirm(parent, title, search, names.native) else None
    )
