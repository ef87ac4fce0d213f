"""Controls for a settings class, made from its fields."""

from collections.abc import Iterable
from typing import Any

from magicgui.widgets import CheckBox, Container, FloatSpinBox, Label, LineEdit, SpinBox
from psygnal import Signal

from napari_cn.analysis.recipe import WINDOWS
from napari_cn.core.windows import Nearest, Window
from napari_cn.data.calibration import SYMBOLS
from napari_cn.errors import InputError
from napari_cn.settings import About, about, value_type
from napari_cn.widgets.parts.controls import Chooser, column, decimal_box, row, tip


class Form:
    """A control for each named field. Lay out `controls` freely, or use `widget`."""

    changed = Signal()

    def __init__(self, settings: type, names: Iterable[str] | None = None) -> None:
        self.controls: dict[str, Any] = {}
        for name in about(settings) if names is None else names:
            self.controls[name] = control(settings, name)
            self.controls[name].changed.connect(lambda *_: self.changed.emit())

    def __getitem__(self, name: str) -> Any:
        return self.controls[name]

    def widget(self) -> Container:
        return column(*self.controls.values(), labels=True)

    def values(self) -> dict[str, Any]:
        """The keywords that the controls stand for."""
        return {name: each.value for name, each in self.controls.items()}

    def load(self, settings: Any) -> None:
        for name, each in self.controls.items():
            set_value(each, getattr(settings, name))


def control(settings: type, name: str) -> Any:
    """The widget for one field, holding its default."""
    info, (kind, many) = about(settings)[name], value_type(settings, name)
    widget: Any
    if kind == Window:
        widget = WindowControl()
    elif kind is bool:
        widget = CheckBox(text=info.label)
    elif many or getattr(settings, name, None) is None:
        widget = _Typed(kind, many, info.label)
    elif kind is not str:
        widget = _NumberOrWord(kind, info) if info.choices else _number(kind, info)
    elif info.choices:
        widget = Chooser()
        widget.offer(info.choices)
    else:
        widget = LineEdit()
    widget.name, widget.label, widget.tooltip = name, info.label, tip(info.help)
    set_value(widget, getattr(settings, name, None))
    return widget


def set_value(widget: Any, value: Any) -> None:
    """Python takes values past a dock's limits: make room for one that was used."""
    if isinstance(widget, SpinBox | FloatSpinBox):
        widget.range = min(widget.min, value), max(widget.max, value)
    widget.value = value


def _number(kind: type, info: About) -> SpinBox | FloatSpinBox:
    low, high = info.limits or (0, 10**9)
    if kind is not int:
        return decimal_box(low, high)
    box = SpinBox(min=int(low), max=int(high), value=int(low))
    box.native.setKeyboardTracking(False)
    return box


class _Composite(Container):
    """A row of widgets with one value."""

    def __init__(self, *widgets: Any) -> None:
        super().__init__(widgets=[row(*widgets)], labels=False)
        self.margins = (0, 0, 0, 0)


class _NumberOrWord(_Composite):
    """A number, or a word such as "all" that takes its place."""

    def __init__(self, kind: type, info: About) -> None:
        self._number, self._word = _number(kind, info), info.choices[0]
        self._use_word = CheckBox(text=self._word.title())
        self._use_word.native.toggled.connect(self._number.native.setDisabled)
        super().__init__(self._number, self._use_word)
        self._use_word.native.parentWidget().layout().setStretch(0, 1)

    @property
    def value(self) -> Any:
        return self._word if self._use_word.value else self._number.value

    @value.setter
    def value(self, value: Any) -> None:
        self._use_word.value = value == self._word
        if value != self._word:
            set_value(self._number, value)


class _Typed(_Composite):
    """A value that may be left blank, or several with commas between them."""

    def __init__(self, kind: type, many: bool, label: str) -> None:
        self._kind, self._many, self._about, self._edit = kind, many, label, LineEdit()
        super().__init__(self._edit)

    @property
    def value(self) -> Any:
        text = self._edit.value
        parts = [
            p.strip() for p in (text.split(",") if self._many else [text]) if p.strip()
        ]
        try:
            values = tuple(map(self._kind, parts))
        except ValueError:
            raise InputError(f"{self._about} must be numbers, not {text!r}.") from None
        return (values if self._many else values[0]) if values else None

    @value.setter
    def value(self, value: Any) -> None:
        values = (
            value if isinstance(value, tuple) else () if value is None else (value,)
        )
        self._edit.value = ", ".join(
            f"{v:g}" if self._kind is float else str(v) for v in values
        )


class WindowControl(_Composite):
    """The window's mode, beside the one setting that this mode has."""

    def __init__(self) -> None:
        self.mode = Chooser()
        self.mode.offer((name.title(), kind) for name, kind in WINDOWS.items())
        self.mode.native.setMinimumContentsLength(6)
        self.sizes = {kind: control(kind, *about(kind)) for kind in WINDOWS.values()}
        self._measure = Label()
        super().__init__(self.mode, *self.sizes.values(), self._measure)
        self.mode.changed.connect(self._show_size)
        self.set_unit("px")

    @property
    def value(self) -> Window:
        return self.mode.value(self.sizes[self.mode.value].value)

    @value.setter
    def value(self, window: Window) -> None:
        self.mode.value = type(window)
        set_value(self.sizes[type(window)], window.size)

    def set_unit(self, unit: str) -> None:
        self._unit = unit
        self._show_size()

    def _show_size(self) -> None:
        for kind, size in self.sizes.items():
            size.native.setHidden(kind is not self.mode.value)
        nearest = self.mode.value is Nearest
        self._measure.value = "cells" if nearest else SYMBOLS[self._unit]
