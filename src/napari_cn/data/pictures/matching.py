"""Finding the file of each image by its name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_cn.data.files import PICTURE_ENDING, PathLike, existing
from napari_cn.data.pictures import TIFF_SUFFIXES
from napari_cn.data.readers.paths import is_zarr
from napari_cn.errors import InputError

Words = tuple[str, ...]

_EXTENSION = re.compile(rf"({PICTURE_ENDING}|\.(csv|tsv|txt))\b.*", re.IGNORECASE)
# HALO names images by their path.
_FOLDERS = re.compile(r"^([A-Za-z]:)?[/\\](.*[/\\])?")
_MASK_WORDS = {"mask", "masks", "seg", "segmentation", "label", "labels"}
_PLAIN_WORDS = {*_MASK_WORDS, "image", "img", "cell", "cells", "data", "component"}


@dataclass(frozen=True)
class Match:
    file: Path
    image: str
    extra: Words
    """The words that only one of the two names has."""
    exact: bool

    @property
    def says_mask(self) -> bool:
        return not _MASK_WORDS.isdisjoint(self.extra) and says_mask(self.file)

    @property
    def distance(self) -> tuple[int, bool]:
        return sum(word not in _PLAIN_WORDS for word in self.extra), not self.exact


def picture_files(paths: Iterable[PathLike]) -> list[Path]:
    """The given files, and the TIFF files and zarr stores in the given folders."""
    found = []
    for path in map(existing, paths):
        if path.is_file() or is_zarr(path):
            found.append(path)
            continue
        inside = [
            each
            for each in sorted(path.iterdir())
            if not each.name.startswith(".")
            and (each.suffix.lower() in TIFF_SUFFIXES or is_zarr(each))
        ]
        if not inside:
            raise InputError(
                f"The folder {str(path)!r} holds no TIFF or OME-Zarr image."
            )
        found += inside
    return list(dict.fromkeys(found))


def says_mask(file: Path) -> bool:
    return not _MASK_WORDS.isdisjoint(words(file.name))


def words(name: str) -> Words:
    """A name without its extension, case, punctuation and leading zeros.

    >>> words("ROI_007 b.ome.tif - resolution #1")
    ('roi', '7', 'b')
    """
    found = re.findall(r"\d+|[^\W\d_]+", _stem(name).casefold())
    return tuple(word.lstrip("0") or "0" for word in found)


def matches(files: Sequence[Path], images: Sequence[str]) -> list[Match]:
    """For each file, the images whose names fit it best: usually one.

    Names fit if one holds the other's words in a row, and no number is left over:
    `P1_mask` is of `P1`, while `P10` and `P1_2` are not.
    """
    whole, parts = defaultdict(list), defaultdict(list)
    for image in images:
        for own in {words(image), words(_FOLDERS.sub("", image))}:
            whole[own].append(image)
            for part, extra in _stretches(own):
                parts[part].append((image, extra))
    found = []
    for file in files:
        fitting = [
            Match(file, image, extra, _same(file, image))
            for part, extra in _stretches(words(file.name))
            for image in whole.get(part, ())
        ]
        core, marks = _core(words(file.name))
        fitting += [
            Match(file, image, marks + extra, False)
            for image, extra in parts.get(core, ())
        ]
        found += closest(fitting, by=lambda match: match.image)
    return found


def closest(found: Sequence[Match], by: Callable[[Match], object]) -> list[Match]:
    """The matches that no other beats, one for each value of `by`."""
    least = min((match.distance for match in found), default=None)
    return [*{by(m): m for m in found if m.distance == least}.values()]


def _stretches(own: Words) -> Iterator[tuple[Words, Words]]:
    """Each run of words that holds all the numbers, and the words around it."""
    for start in range(len(own)):
        for stop in range(start + 1, len(own) + 1):
            extra = own[:start] + own[stop:]
            if not any(word.isdigit() for word in extra):
                yield own[start:stop], extra


def _core(own: Words) -> tuple[Words, Words]:
    """The words that tell a file's image, and those after them that tell its kind."""
    stop = len(own)
    while stop and own[stop - 1] in _PLAIN_WORDS:
        stop -= 1
    return own[:stop], own[stop:]


def _same(file: Path, image: str) -> bool:
    """Whether the image's name is in the file's as it is written, zeros and all."""
    pattern = rf"(?<![^\W_]){re.escape(_stem(image))}(?![^\W_])"
    return re.search(pattern, file.name) is not None


def _stem(name: str) -> str:
    return _EXTENSION.sub("", name)
