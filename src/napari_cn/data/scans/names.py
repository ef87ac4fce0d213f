"""Reading slide, marker and nuclear round from the names of files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from napari_cn.data.files import is_project
from napari_cn.data.labels import natural_order
from napari_cn.data.scans.rois import LABELS_SUFFIX
from napari_cn.data.scans.scan import SUFFIXES
from napari_cn.errors import InputError, listing

NUCLEAR = r"ha?ematoxyline?|ha?ema?|htx|nuclei|nuclear|h&?e"
MASK = r"(cp_)?(labels?|masks?)"
_MOST_FILES = 20_000
_DEEPEST = 3
_ROUND = r"(?:c\d+)?(?:r|rd|round|c|cycle)?[ _-]?\d{1,2}"
_GAP = " _-."


class NoNuclearRound(InputError):
    """The names do not tell which round of a slide is the nuclear one."""


class Named(NamedTuple):
    slide: str
    roi: str
    marker: str
    path: Path
    nuclear: bool


def named_files(folder: Path, nuclear: str | None = None) -> list[Named]:
    """The images in and below a folder, each with what its name says.

    A slide's files share what stands before and after the marker in the name of its
    nuclear round. Folders are slides, and folders within those are ROIs.
    """
    pattern = re.escape(nuclear) if nuclear else NUCLEAR
    found, strays = [], []
    for paths in _images(folder, _DEEPEST, [0]):
        places = paths[0].parent.relative_to(folder).parts
        stems = {path: _stem(path) for path in paths}
        frames = _frames(list(stems.values()), pattern)
        for path, stem in stems.items():
            matches = (frame.fullmatch(stem) for frame in frames)
            if not (match := next(filter(None, matches), None)):
                strays.append(str(path.relative_to(folder)))
                continue
            words = [
                *places,
                *(match[part].strip(_GAP) for part in ("before", "after")),
            ]
            slide, *roi = [word for word in words if word] or [folder.resolve().name]
            is_nuclear = bool(re.fullmatch(pattern, match["marker"], re.I))
            found.append(Named(slide, " ".join(roi), match["marker"], path, is_nuclear))
    if strays:
        raise NoNuclearRound(
            f"No nuclear round goes with {listing(strays)}. Name the files like "
            "S1_CD8.tif and S1_Hematoxylin.tif, say what the nuclear round is called, "
            "or list the files in a manifest."
        )
    return found


def _images(folder: Path, depth: int, seen: list[int]) -> Iterator[list[Path]]:
    """The image files of each folder that has some."""
    names = natural_order(
        p.name for p in folder.iterdir() if not p.name.startswith(".")
    )
    seen[0] += len(names)
    if seen[0] > _MOST_FILES:
        raise InputError(
            f"There are more than {_MOST_FILES:,} files here. Choose the folder of the "
            "scans themselves, or list them in a manifest."
        )
    paths = [folder / name for name in names]
    paths = [path for path in paths if not path.name.endswith(LABELS_SUFFIX)]
    if images := [path for path in paths if path.suffix.lower() in SUFFIXES]:
        yield images
    for path in paths:
        if depth and path.is_dir() and path not in images and not is_project(path):
            yield from _images(path, depth - 1, seen)


def _stem(path: Path) -> str:
    return re.sub(r"\.ome$", "", path.stem, flags=re.I)


def _frames(stems: Sequence[str], nuclear: str) -> list[re.Pattern[str]]:
    """For each nuclear round, a pattern for the names of its slide; the longest first."""
    word = re.compile(rf"(?<![^\W_])(?:{nuclear})(?![^\W_])", re.I)
    frames = []
    for stem in stems:
        if words := list(word.finditer(stem)):
            before, after = stem[: words[-1].start()], stem[words[-1].end() :]
            options = list(_readings(before, after))
            others = [other for other in stems if not word.search(other)]
            shared = (frame for frame in options if any(map(frame.fullmatch, others)))
            frames.append((len(before + after), next(shared, options[0])))
    return [frame for _, frame in sorted(frames, key=lambda each: -each[0])]


def _readings(before: str, after: str) -> Iterable[re.Pattern[str]]:
    """Taken literally, then with a round's number before or after the marker."""

    def frame(
        before: str, after: str, early: str = "", late: str = ""
    ) -> re.Pattern[str]:
        start, end = (
            f"(?P<before>{re.escape(before)})",
            f"(?P<after>{re.escape(after)})",
        )
        return re.compile(f"{start}{early}(?P<marker>.+?){late}{end}", re.I)

    yield frame(before, after)
    if number := re.search(rf"(?<![^\W_]){_ROUND}[ _.-]+$", before, re.I):
        yield frame(before[: number.start()], after, early=f"{_ROUND}[ _.-]+")
    if number := re.match(rf"[ _.-]+{_ROUND}(?![^\W_])", after, re.I):
        yield frame(before, after[number.end() :], late=f"[ _.-]+{_ROUND}")
