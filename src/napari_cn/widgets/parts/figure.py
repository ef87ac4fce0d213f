"""A matplotlib figure in a dock: in napari's colors, scaled to fit, and clickable."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from napari.utils.theme import get_theme
from qtpy.QtCore import QRectF, QSize, Qt, Signal
from qtpy.QtGui import QImage, QPainter
from qtpy.QtWidgets import QFrame, QScrollArea, QWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 170
_SMALLEST, _LARGEST = 64, 115  # screen pixels per inch


def theme_colors(viewer: Any) -> tuple[str, str]:
    """The text and background colors of the viewer's theme."""
    theme = get_theme(viewer.theme)
    return theme.text.as_hex(), theme.background.as_hex()


def load_matplotlib() -> None:
    """Spare the first figure a pause, by calling this off the GUI thread beforehand."""
    for module in ("napari_cn.plots.style", "matplotlib.backends.backend_agg"):
        import_module(module)


class FigureView(QScrollArea):
    """Keeps a figure's own layout at every size, so its labels never collide."""

    clicked = Signal(object)
    """A matplotlib MouseEvent: `inaxes`, `xdata` and `artist.contains` work on it."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.figure: Figure | None = None
        self._viewer = viewer
        self._draw: Callable[[], Figure] | None = None
        self._picture = _Picture(self._on_click)
        self.setWidget(self._picture)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setMinimumHeight(120)
        viewer.events.theme.connect(self._redraw)

    def sizeHint(self) -> QSize:
        return QSize(700, 300)

    def draw(self, draw: Callable[[], "Figure"]) -> None:
        """Show `draw()`, and call it again when the theme changes."""
        self._draw = draw
        self._redraw()

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fit()

    def _redraw(self, *_: object) -> None:
        if self._draw is None:
            return
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        from napari_cn.plots.style import themed

        with themed(*theme_colors(self._viewer)):
            figure = self.figure = self._draw()
            figure.set_dpi(min(_DPI, 8000 / max(figure.get_size_inches())))
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
        pixels = canvas.buffer_rgba()
        height, width, _ = pixels.shape
        image = QImage(bytes(pixels), width, height, QImage.Format.Format_RGBA8888)
        self._picture.set_image(image.copy())
        self._fit()

    def _fit(self) -> None:
        if self.figure is not None:
            width, height = self.figure.get_size_inches()
            room = self.maximumViewportSize()
            ppi = min((room.width() - 2) / width, (room.height() - 2) / height)
            ppi = min(max(ppi, _SMALLEST), _LARGEST)
            self._picture.resize(int(width * ppi), int(height * ppi))

    def _on_click(self, across: float, down: float) -> None:
        from matplotlib.backend_bases import MouseEvent

        if self.figure is not None:
            x, y = self.figure.transFigure.transform((across, 1 - down))
            self.clicked.emit(
                MouseEvent("button_press_event", self.figure.canvas, x, y)
            )


class _Picture(QWidget):
    def __init__(self, on_click: Callable[[float, float], None]) -> None:
        super().__init__()
        self._on_click = on_click
        self._image = self._scaled = QImage()

    def set_image(self, image: QImage) -> None:
        self._image, self._scaled = image, QImage()
        self.update()

    def paintEvent(self, event: Any) -> None:
        size = self.size() * self.devicePixelRatioF()
        if self._scaled.size() != size and not self._image.isNull():
            self._scaled = self._image.scaled(
                size,
                Qt.AspectRatioMode.IgnoreAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
        QPainter(self).drawImage(QRectF(self.rect()), self._scaled)

    def mousePressEvent(self, event: Any) -> None:
        at = event.position()
        self._on_click(at.x() / self.width(), at.y() / self.height())
