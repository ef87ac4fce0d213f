"""The three kinds of window, as settings."""

from dataclasses import dataclass
from typing import Any, Literal

from napari_cn.errors import InputError
from napari_cn.settings import (
    check_choice,
    check_positive,
    check_whole,
    setting,
    settle,
)


class _Window:
    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    @property
    def size(self) -> Any:
        """The one setting that each kind has."""
        (size,) = vars(self).values()
        return size

    @property
    def caption(self) -> str:
        """
        >>> Radius(50).caption, Delaunay("auto").caption
        ('radius 50', 'delaunay auto')
        """
        return f"{self.kind} {self.size:{'' if self.size == 'auto' else 'g'}}"


@dataclass(frozen=True)
class Nearest(_Window):
    """A fixed number of cells, of which an included center is one."""

    cells: int = setting(
        10,
        "Cells per window",
        "The size of each window. An included center cell takes one of the places.",
        limits=(2, 100),
    )

    def __post_init__(self) -> None:
        settle(self, cells=check_whole("The window size", self.cells, 1))


@dataclass(frozen=True)
class Radius(_Window):
    """Every cell at this distance or less."""

    distance: float = setting(
        50.0,
        "Radius",
        "Every cell at this distance or less is in the window. "
        "In µm where the image is calibrated, else in pixels.",
        limits=(5, 500),
    )

    def __post_init__(self) -> None:
        distance = check_positive("The radius", self.distance)
        settle(self, distance=distance)


@dataclass(frozen=True)
class Delaunay(_Window):
    """The cells joined to the center by a Delaunay edge no longer than a limit."""

    max_edge: float | Literal["auto"] = setting(
        50.0,
        "Longest edge",
        "Adjacent cells farther apart than this are not neighbors. In µm where the "
        "image is calibrated, else in pixels. Auto is Q3 + 1.5 × IQR of each image's "
        "edge lengths.",
        limits=(1, 2000),
        choices=("auto",),
    )

    def __post_init__(self) -> None:
        if isinstance(self.max_edge, str):
            check_choice("The longest edge, if not a number,", self.max_edge, ("auto",))
        else:
            limit = check_positive("The longest edge", self.max_edge)
            settle(self, max_edge=limit)


Window = Nearest | Radius | Delaunay


def check_window(window: object) -> None:
    if not isinstance(window, Window):
        raise InputError(
            "The window must be cn.Nearest(cells), cn.Radius(distance) or "
            f"cn.Delaunay(max_edge), not {window!r}."
        )
