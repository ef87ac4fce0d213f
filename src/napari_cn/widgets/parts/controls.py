"""Small controls. Whatever shows users' text shows it as plain text."""

import html
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakMethod

from magicgui.widgets import (
    ComboBox,
    Container,
    FloatSpinBox,
    Label,
    PushButton,
    Widget,
)
from psygnal import SignalInstance
from qtpy.QtCore import QLocale, Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QComboBox, QMenu, QSizePolicy, QWidget

_LABEL_WIDTH = 111  # pixels; a longer label takes room from its own row only


def tip(text: str) -> str:
    """A tooltip that wraps."""
    return f"<p>{html.escape(text)}</p>"


def button(text: str, action: Callable[[], object], tooltip: str) -> PushButton:
    widget = PushButton(text=text, tooltip=tip(tooltip))
    widget.native.clicked.connect(lambda *_: action())
    return widget


def row(*widgets: Widget, label: str = "") -> Container:
    """Widgets side by side, without labels of their own."""
    line = Container(widgets=widgets, layout="horizontal", labels=False, label=label)
    return _tight(line)


def column(*widgets: Widget, labels: bool = False) -> Container:
    """Widgets one above the other, with their labels at the left if asked for."""
    container = _tight(Container(widgets=widgets, labels=labels))
    if labels:
        rows = (widget.native.parentWidget().layout() for widget in widgets)
        first = [
            r.itemAt(0).widget() for r in rows if r is not container.native.layout()
        ]
        for label in first:  # napari's style sheet undoes magicgui's own alignment
            width = max(_LABEL_WIDTH, label.sizeHint().width()) if label.text() else 0
            label.setStyleSheet(f"min-width: {width}px")
    return container


def decimal_box(
    low: float, high: float, decimals: int = 0, **options: Any
) -> FloatSpinBox:
    """A box for a number with a decimal point, by default with decimals that suit `low`."""
    box = FloatSpinBox(min=low, max=high, value=low, **options)
    box.native.setDecimals(decimals or (1 if low >= 1 else 3))
    box.native.setLocale(QLocale.c())
    box.native.setKeyboardTracking(False)
    box.range = low, high
    return box


def holding(native: QWidget) -> Container:
    """A Qt widget as a magicgui one."""
    holder = column()
    holder.native.layout().addWidget(native)
    return holder


def listen(owner: QWidget, signal: SignalInstance, method: Callable[..., None]) -> None:
    """Connect a signal that all viewers share, until Qt deletes `owner` with its window."""
    signal.connect(method)
    alive = WeakMethod(method)

    def stop(*_: object) -> None:
        if slot := alive():
            signal.disconnect(slot)

    owner.destroyed.connect(stop)


def swatch(color: str) -> QIcon:
    pixmap = QPixmap(12, 12)
    pixmap.fill(QColor(color))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


class Note(Label):
    """Wrapped text that takes no room while it is empty."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse
        )
        self.native.setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum
        )
        self.say(text)

    def say(self, text: str, warning: bool = False) -> None:
        self.value = text
        self.native.setStyleSheet("color: #d9822b" if warning else "")
        self.native.setHidden(not text)


class Chooser(ComboBox):
    """A drop-down list whose choices survive magicgui's resets, and never widen a dock."""

    def __init__(self, label: str = "", tooltip: str = "") -> None:
        self._offered: list[tuple[str, Any]] = []
        super().__init__(
            choices=lambda _: self._offered, label=label, tooltip=tip(tooltip)
        )
        self.native.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.native.setMinimumContentsLength(10)

    def offer(self, choices: Iterable[Any], *preferred: Any) -> None:
        """Set values or (text, value) pairs and select the first of `preferred` among
        them, without emitting `changed`."""
        self._offered = [c if isinstance(c, tuple) else (str(c), c) for c in choices]
        with self.changed.blocked():
            self.native.clear()
            self.reset_choices()
            values = [value for _, value in self._offered]
            self.native.setCurrentIndex(
                next((values.index(v) for v in preferred if v in values), 0)
            )


def _tight(container: Container) -> Container:
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


def menu_button(text: str, tooltip: str) -> tuple[PushButton, QMenu]:
    widget = PushButton(text=text, tooltip=tip(tooltip))
    widget.native.setMenu(menu := QMenu(widget.native))
    return widget, menu
