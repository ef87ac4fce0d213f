"""Colors that are easy to tell apart, on a dark canvas and on paper."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

_FIRST = (
    *("#e6453c", "#3d8bf2", "#f5c431", "#3fb55c", "#a964e0", "#35d0d6"),
    *("#f58a2e", "#f28fc8", "#b4dd55", "#96623c", "#b9c6f5", "#1f8a80"),
)

# From linear sRGB to Oklab (Ottosson 2020), where distance is perceived difference.
_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
NO_LABEL = "#808080"


def rgb(colors: Sequence[str]) -> NDArray[np.float64]:
    """Hex colors as (n, 3) values from 0 to 1.

    >>> rgb(["#ff0033"]).tolist()
    [[1.0, 0.0, 0.2]]
    """
    data = bytes.fromhex("".join(color[1:7] for color in colors))
    return np.frombuffer(data, np.uint8).reshape(-1, 3) / 255


def oklab(colors: Sequence[str]) -> NDArray[np.float64]:
    """Hex colors as (n, 3) points whose distances are perceived differences."""
    values = rgb(colors)
    linear = np.where(
        values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92
    )
    return np.cbrt(linear @ _TO_CONES.T) @ _TO_OKLAB.T


@cache
def distinct_colors(n: int) -> tuple[str, ...]:
    """`n` hex colors, each as far as can be from those before it. None is gray."""
    chosen = list(_FIRST[:n])
    if n > len(chosen):
        steps = [f"{value:02x}" for value in range(15, 256, 20)]
        pool = [f"#{r}{g}{b}" for r in steps for g in steps for b in steps]
        places = oklab(pool)
        lightness, chroma = places[:, 0], np.hypot(*places[:, 1:].T)
        usable = (lightness > 0.48) & (lightness < 0.9) & (chroma > 0.05)
        room = (
            np.linalg.norm(places[:, None] - oklab(chosen), axis=2).min(axis=1) * usable
        )
        while len(chosen) < n:
            best = int(room.argmax())
            chosen.append(pool[best])
            room = np.minimum(room, np.linalg.norm(places - places[best], axis=1))
    return tuple(chosen)
