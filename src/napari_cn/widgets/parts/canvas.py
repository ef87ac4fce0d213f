"""Keeping the graphics driver alive when layers are removed."""

from typing import Any

from qtpy.QtCore import QObject
from qtpy.QtOpenGLWidgets import QOpenGLWidget


def guard(viewer: Any) -> None:
    """Have napari delete a layer's shaders in the canvas's own OpenGL context.

    It takes whichever is current, mostly the window's. Mesa 22 then frees them late,
    unbinds the shader in use as it does so, and crashes if only one layer is left.
    """
    if hasattr(viewer, "window"):
        canvas = viewer.window.main_menu.parentWidget().findChild(QOpenGLWidget)
        if canvas is not None and canvas.findChild(_Context) is None:
            viewer.layers.events.removing.connect(_Context(canvas).make_current)


class _Context(QObject):
    def __init__(self, canvas: QOpenGLWidget) -> None:
        super().__init__(canvas)
        self._canvas = canvas

    def make_current(self) -> None:
        self._canvas.makeCurrent()
