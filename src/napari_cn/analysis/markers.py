"""Marker intensities: which columns hold them, and reading them."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.data.image import Image
from napari_cn.data.roles import simplified
from napari_cn.data.source import Source
from napari_cn.errors import InputError, listing

# Columns of numbers that describe a cell's place, shape or identity, or its DNA.
_NO_MARKER = re.compile(
    r"(dna|dapi|hoechst|ha?ematoxylin|draq|histone|iridium|bg\d|blank|empty|unnamed"
    r"|index|profile).*"
    r"|.*(area|perimeter|length|diameter|caliper|eccentricity|solidity|circularity"
    r"|orientation|centroid|position|withintile|neighborhood|imported|cellid|objectid).*"
    r"|(cluster|event|sample|image|tile|region|patient|group|spot|tma|size|extent|fov"
    r"|label|object|batch|case|[xyz]{1,2})(s|id|nr|min|max|size|\d*)(tilenr)?"
)


def numeric_columns(source: Source) -> list[str]:
    """The imported columns of numbers."""
    results = {name for run in source.runs.values() for name in run.columns}
    return [c for c in source.columns if c not in results and source.kind(c).numbers]


def looks_like_marker(name: str) -> bool:
    """False for positions, shapes, ids and DNA stains, going by their usual names.

    >>> [looks_like_marker(n) for n in ("CD45", "XBP1", "DNA_6", "Cell: Area", "XMin")]
    [True, True, False, False, False]
    """
    return not _NO_MARKER.fullmatch(simplified(name))


def usual_markers(source: Source) -> list[str]:
    """The columns of numbers that are neither calls nor ids, by their names and values."""
    named = [name for name in numeric_columns(source) if looks_like_marker(name)]
    return [name for name in named if not source.kind(name).labels] or named


def closest(marker: str, columns: Iterable[str]) -> list[str]:
    """The columns that may be meant by a marker's name, the likeliest first.

    >>> closest("CD8a", ["CD4", "CD80", "Cell: CD8 mean", "CD68"])[0]
    'Cell: CD8 mean'
    """
    columns = list(columns)
    same = same_marker(marker, columns)
    number = re.findall(r"\d+", marker)[:1]  # CD16 is no misspelling of CD163
    plain = {simplified(c): c for c in columns if re.findall(r"\d+", c)[:1] == number}
    alike = difflib.get_close_matches(simplified(marker), plain, 3, 0.7)
    return list(dict.fromkeys([*same, *(plain[name] for name in alike)]))[:3]


def same_marker(marker: str, columns: Sequence[str]) -> list[str]:
    """The columns that name this marker in another spelling, or among other words."""
    if exact := [c for c in columns if simplified(c) == simplified(marker)]:
        return exact
    stem = re.sub(r"^(cd8)a$|^(cd3)[de]$", r"\1\2", simplified(marker))
    letters = r"[\W_]?".join(map(re.escape, stem))
    chain = {"cd8": "a?", "cd3": "[de]?"}.get(stem, "")
    word = re.compile(rf"(?<![^\W_]){letters}{chain}(?![^\W_])", re.IGNORECASE)
    return [column for column in columns if word.search(column)]


def check_markers(source: Source, markers: Sequence[str], way_out: str = "") -> None:
    """Refuse markers that are not columns, naming the columns that come close."""
    known = set(source.columns)
    if unknown := [marker for marker in markers if marker not in known]:
        columns = numeric_columns(source)
        problems = [
            f"{marker!r} (is it {listing(near)}?)"
            if (near := closest(marker, columns))
            else repr(marker)
            for marker in unknown[:12]
        ]
        raise InputError(
            f"These cells have no marker {', '.join(problems)}. Their columns of "
            f"numbers are {listing(columns, 20) or 'none'}. {way_out}".strip()
        )


def read_markers(
    image: Image, markers: Sequence[str]
) -> dict[str, NDArray[np.floating]]:
    """Each marker's values in its own precision. Text such as #N/A is missing."""
    return {m: _numbers(m, values) for m, values in image.columns(markers).items()}


def _numbers(marker: str, values: Any) -> NDArray[np.floating]:
    if isinstance(values, np.ndarray) and values.dtype in (np.float32, np.float64):
        return values
    given = pd.Series(values)
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(
        np.float64, na_value=np.nan
    )
    if np.isnan(numbers).all() and given.nunique() > 1:
        raise InputError(
            f"{marker!r} holds text such as {given.dropna().iloc[0]!r}, not intensities."
        )
    return numbers
