"""The key to the colors on a layer."""

from typing import Any

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QListView,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_cn.data.labels import number
from napari_cn.data.layer import state_of
from napari_cn.viewer.colors import ramp
from napari_cn.viewer.overlay import color_by, overlay_changed, overlay_of
from napari_cn.widgets.parts.controls import listen, swatch, tip

_LABEL = Qt.ItemDataRole.UserRole
_MOST_LINES = 4


def toggle_label(layer: Any, column: str, label: str) -> None:
    """Pick out one label in the tissue, or show all again if it is picked out."""
    overlay = overlay_of(layer)
    picked = overlay and overlay.column == column and overlay.only == (label,)
    color_by(layer, column, None if picked else [label])


class Legend(QWidget):
    """Follows a layer's overlay, whoever sets it. Click an entry to pick it out."""

    def __init__(self) -> None:
        super().__init__()
        self._layer: Any = None
        self.entries = QListWidget(flow=QListView.Flow.LeftToRight, isWrapping=True)
        self.entries.setResizeMode(QListView.ResizeMode.Adjust)
        self.entries.setFrameShape(QFrame.Shape.NoFrame)
        self.entries.setIconSize(QSize(11, 11))
        self.entries.setStyleSheet("QListWidget { background: transparent }")
        self.entries.setToolTip(
            tip("Click to pick out in the tissue, and again to show all.")
        )
        self.entries.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.entries.itemClicked.connect(self._on_click)
        self.scale, self.low, self.high, bar = QWidget(), QLabel(), QLabel(), QLabel()
        colors = list(ramp().values())
        stops = ", ".join(
            f"stop:{i / 8} {colors[i * (len(colors) - 1) // 8]}" for i in range(9)
        )
        bar.setStyleSheet(f"background: qlineargradient(x1:0, x2:1, {stops})")
        line, layout = QHBoxLayout(self.scale), QVBoxLayout(self)
        for widget, stretch in ((self.low, 0), (bar, 1), (self.high, 0)):
            line.addWidget(widget, stretch)
        for each in (line, layout):
            each.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.entries)
        layout.addWidget(self.scale)
        listen(self, overlay_changed, self._on_overlay)
        self.follow(None)

    def follow(self, layer: Any) -> None:
        self._layer = layer
        overlay = None if layer is None else overlay_of(layer)
        self.entries.clear()
        self.scale.setVisible(
            bool(overlay and overlay.column and overlay.colors is None)
        )
        if overlay and overlay.column and overlay.colors is None:
            self.low.setText(number(overlay.limits[0]))
            self.high.setText(number(overlay.limits[1]))
        elif overlay and overlay.column and overlay.colors:
            for label, color in overlay.colors.items():
                item = QListWidgetItem(swatch(color), f"{label}  ", self.entries)
                item.setData(_LABEL, label)
                item.setSelected(overlay.only == (label,))
        self.entries.setVisible(self.entries.count() > 0)
        self._fit()

    def resizeEvent(self, event: Any) -> None:
        self._fit()

    def _fit(self) -> None:
        """Be as tall as the wrapped entries, up to a few lines."""
        if count := self.entries.count():
            self.entries.resize(self.width(), self.entries.height())
            self.entries.doItemsLayout()
            first, last = (
                self.entries.visualItemRect(self.entries.item(i))
                for i in (0, count - 1)
            )
            self.entries.setFixedHeight(
                min(last.bottom() - first.top(), _MOST_LINES * last.height()) + 6
            )

    def _on_overlay(self, layer: Any) -> None:
        if layer is self._layer:
            self.follow(layer)

    def _on_click(self, item: QListWidgetItem) -> None:
        toggle_label(
            self._layer, state_of(self._layer).overlay.column, item.data(_LABEL)
        )
