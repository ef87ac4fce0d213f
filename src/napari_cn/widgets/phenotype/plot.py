"""A histogram or a two-marker plot, with a gate to drag. Qt draws it, to keep up."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_cn.core.colors import NO_LABEL
from napari_cn.viewer.gating.spotlight import LIT
from napari_cn.widgets.parts.figure import theme_colors
from napari_cn.widgets.phenotype.axes import Axis, density, histogram
from napari_cn.widgets.phenotype.handles import Box, Handles, Lines, Places

_REACH = 7  # pixels
_ALIGN = Qt.AlignmentFlag


class GatePlot(QWidget):
    moved = Signal()
    """The handles have moved, and make a gate."""
    released = Signal()
    """The move is over."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.axes: tuple[Axis, ...] = ()
        self.handles: Handles | None = None
        self.color = LIT
        self.positive = True
        """Whether a single threshold keeps the cells to its right."""
        self._viewer, self._caption = viewer, ""
        self._bars, self._picture = np.empty(0), QImage()
        self.setMinimumSize(240, 150)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def display(
        self, axes: tuple[Axis, ...], values: list[ArrayLike], handles: Handles
    ) -> None:
        """Show the cells' values on one axis or two."""
        self.axes, self.handles = axes, handles
        if len(axes) == 1:
            self._bars = histogram(axes[0], values[0])
        else:
            pixels = density(axes[0], axes[1], *values)
            form = QImage.Format.Format_RGBA8888
            self._picture = QImage(pixels.tobytes(), *pixels.shape[:2], form).copy()
        self.update()

    def clear(self) -> None:
        self.axes, self.handles = (), None
        self.update()

    def set_caption(self, text: str) -> None:
        self._caption = text
        self.update()

    def point(self, place: Any) -> QPointF:
        """Where a place is in the widget."""
        frame = self._frame()
        return QPointF(
            frame.left() + place[0] * frame.width(),
            frame.bottom() - place[1] * frame.height(),
        )

    def mousePressEvent(self, event: Any) -> None:
        if self.handles is not None:
            right = event.button() == Qt.MouseButton.RightButton
            frame = self._frame()
            reach = _REACH / np.array([frame.width(), frame.height()])
            (self.handles.remove if right else self.handles.press)(
                self._place(event), reach
            )
            self._announce()

    def mouseMoveEvent(self, event: Any) -> None:
        if self.handles is not None and event.buttons() & Qt.MouseButton.LeftButton:
            self.handles.drag(self._place(event))
            self._announce()

    def mouseReleaseEvent(self, event: Any) -> None:
        if self.handles is not None and not self.handles.drawing:
            self.released.emit()

    def mouseDoubleClickEvent(self, event: Any) -> None:
        if self.handles is not None and self.handles.drawing:
            self.handles.drawing = not self.handles.complete
        else:
            self.mousePressEvent(event)

    def paintEvent(self, event: Any) -> None:
        painter, frame = QPainter(self), self._frame()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(theme_colors(self._viewer)[0]))
        top = QRectF(0, 0, self.width(), frame.top())
        self._write(painter, top if self.axes else frame, self._caption)
        if self.handles is not None:
            self._paint_axes(painter, frame)
            painter.setClipRect(frame.adjusted(-3, -3, 3, 3))
            if len(self.axes) == 2:
                painter.drawImage(frame, self._picture)
            (
                self._paint_lines
                if isinstance(self.handles, Lines)
                else self._paint_shape
            )(painter, self.handles)
        painter.end()

    def _announce(self) -> None:
        self.update()
        if self.handles is not None and self.handles.complete:
            self.moved.emit()

    def _frame(self) -> QRectF:
        line = self.fontMetrics().height()
        left = 4.2 * line if len(self.axes) == 2 else 1.6 * line
        return QRectF(self.rect()).adjusted(left, 1.3 * line, -line, -2.4 * line)

    def _place(self, event: Any) -> Places:
        frame, at = self._frame(), event.position()
        offset = at.x() - frame.left(), frame.bottom() - at.y()
        return np.divide(offset, (frame.width(), frame.height())).clip(0, 1)

    def _write(self, painter: QPainter, box: QRectF, text: str) -> None:
        elided = self.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideMiddle, int(box.width())
        )
        painter.drawText(box, _ALIGN.AlignCenter, elided)

    def _paint_axes(self, painter: QPainter, frame: QRectF) -> None:
        line, (x, *others) = self.fontMetrics().height(), self.axes
        painter.drawPolyline(
            QPolygonF([frame.topLeft(), frame.bottomLeft(), frame.bottomRight()])
        )
        for value in x.ticks(3.2 * line / frame.width()):
            at = self.point((x.place(value), 0))
            painter.drawLine(at, at + QPointF(0, 3))
            self._write(
                painter, QRectF(at.x() - 40, at.y() + 3, 80, line), f"{value:g}"
            )
        below = QRectF(frame.left(), frame.bottom() + 1.3 * line, frame.width(), line)
        self._write(painter, below, x.marker)
        for y in others:
            for value in y.ticks(1.3 * line / frame.height()):
                at = self.point((0, y.place(value)))
                painter.drawLine(at, at - QPointF(3, 0))
                box = QRectF(0, at.y() - line / 2, at.x() - 5, line)
                painter.drawText(box, _ALIGN.AlignRight, f"{value:g}")
        painter.save()
        painter.rotate(-90)
        beside = QRectF(-frame.bottom(), 0, frame.height(), line)
        self._write(painter, beside, others[0].marker if others else "√ cells")
        painter.restore()

    def _paint_lines(self, painter: QPainter, handles: Handles) -> None:
        xs, frame = sorted(handles.points[:, 0]), self._frame()
        steps = np.repeat(np.linspace(0, 1, len(self._bars) + 1), 2)
        heights = [0, *np.repeat(self._bars, 2), 0]
        bars = QPolygonF(
            [self.point(place) for place in zip(steps, heights, strict=True)]
        )
        low, high = xs if len(xs) == 2 else (xs[0], 1) if self.positive else (0, xs[0])
        gated = QRectF(self.point((low, 1)), self.point((high, 0)))
        painter.setPen(Qt.PenStyle.NoPen)
        for color, part in ((NO_LABEL, frame), (self.color, gated)):
            painter.setClipRect(part)
            painter.setBrush(QColor(color))
            painter.drawPolygon(bars)
        painter.setClipping(False)
        painter.setPen(QPen(QColor(theme_colors(self._viewer)[0]), 2))
        for x in xs:
            painter.drawLine(self.point((x, 0)), self.point((x, 1)))

    def _paint_shape(self, painter: QPainter, handles: Handles) -> None:
        places = handles.points
        if isinstance(handles, Box):
            places = np.column_stack([places[[0, 1, 1, 0], 0], places[[0, 0, 1, 1], 1]])
        corners, fill = [self.point(place) for place in places], QColor(self.color)
        fill.setAlpha(36)
        painter.setPen(QPen(QColor(self.color), 1.6))
        painter.setBrush(fill)
        painter.drawPolygon(QPolygonF(corners))
        painter.setBrush(QColor(self.color))
        for corner in corners:
            painter.drawEllipse(corner, 3, 3)
