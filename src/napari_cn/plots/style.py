"""The look that all figures share, on paper and in a napari theme."""

import functools
import io
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.figure import Figure

from napari_cn.data.files import PathLike, replacing
from napari_cn.errors import InputError

P = ParamSpec("P")

FORMATS = ("png", "svg", "pdf")
FONT_SIZE = 8.5

_STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE + 1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a class may be called $a_b$
    "text.usetex": False,
}
_EDITABLE_TEXT: dict[Any, Any] = {"svg.fonttype": "none", "pdf.fonttype": 42}
_lock = threading.RLock()


@contextmanager
def _using(style: dict[Any, Any]) -> Iterator[None]:
    """matplotlib's settings are global, and a report is drawn while docks draw too."""
    with _lock, mpl.rc_context(style):
        yield


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Lets notebooks and napari's console show it without pyplot."""
        return rendered(self, "png", dpi=110)


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorate every function that makes a figure."""

    @functools.wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with _using(_STYLE):
            return draw(*args, **kwargs)

    return wrapper


def new_figure(width: float, height: float) -> Figure:
    """A figure of the size in inches at which its labels do not overlap."""
    return _Figure((width, height), layout="constrained")


def themed(text: str, background: str) -> AbstractContextManager[None]:
    """Figures made in this block take these colors instead of black on white."""
    inks = (
        "text.color",
        "axes.labelcolor",
        "axes.edgecolor",
        "xtick.color",
        "ytick.color",
    )
    papers = ("figure.facecolor", "axes.facecolor")
    colors: dict[Any, Any] = dict.fromkeys(inks, text) | dict.fromkeys(
        papers, background
    )
    return _using(colors)


def ink() -> str:
    """The color of text and lines in the current theme."""
    return mpl.rcParams["text.color"]


def text_width(labels: Iterable[str]) -> float:
    """About how many inches the longest of some labels takes."""
    return max(map(len, labels), default=0) * FONT_SIZE * 0.6 / 72


def shortened(label: str, most: int = 48) -> str:
    """
    >>> shortened("CD68+ CD163+ macrophages", 12)
    'CD68+…phages'
    """
    half = most // 2
    return (
        label if len(label) <= most else f"{label[: most - half - 1]}…{label[-half:]}"
    )


def rendered(figure: Figure, kind: str, dpi: int = 300) -> bytes:
    """The figure as a PNG, or as an SVG or PDF whose text can be edited."""
    buffer = io.BytesIO()
    with _using(_STYLE | _EDITABLE_TEXT):
        largest = 16_000 / max(figure.get_size_inches())
        figure.savefig(buffer, format=kind, dpi=min(dpi, largest))
    return buffer.getvalue()


def save_figure(figure: Figure, path: PathLike) -> None:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(
            f"{Path(path).name!r} must end in .png, .svg or .pdf, or in .csv for a table."
        )
    with replacing(path) as draft:
        draft.write_bytes(rendered(figure, kind))
