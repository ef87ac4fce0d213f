"""Writing files so that a crash leaves the old or the new one, and versioned JSON."""

import json
import os
import re
import secrets
import time
import unicodedata
from collections.abc import Collection, Container, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from napari_cn.errors import InputError

PathLike = str | os.PathLike[str]

PROJECT_FILE = "project.json"
PICTURE_ENDING = (
    r"(\.ome)?\."
    r"(\w*tiff?|btf|tf8|png|jpe?g|zarr|czi|svs|vsi|ndpi|scn|mrxs|im3|mcd|nd2|lif)"
)
"""A pattern for how the names of image files end."""


def slug(name: str, taken: Collection[str] = ()) -> str:
    """A safe, lower-case file name for users' text, unlike any in `taken`.

    >>> slug("../a/b"), slug("CN Class", {"cn_class"}), slug("µ")
    ('a_b', 'cn_class_2', 'unnamed')
    """
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = re.sub("[^a-z0-9]+", "_", plain.lower())[:40].strip("_") or "unnamed"
    if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", stem):  # devices on Windows
        stem += "_"
    candidate, n = stem, 1
    while candidate in taken:
        n += 1
        candidate = f"{stem}_{n}"
    return candidate


def rename(source: Path, target: Path) -> None:
    """`os.replace`, waiting out the moments when Windows has a file in use."""
    for pause in (0.02, 0.1, 0.5, 2) if os.name == "nt" else ():
        try:
            source.replace(target)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    source.replace(target)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block succeeds."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {str(path.parent)!r} to write to.")
    draft = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        rename(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_document(
    path: PathLike, kind: str, version: int, content: Mapping[str, Any]
) -> None:
    """Save `content` as JSON, headed by its kind and format version."""
    document = {"format": f"napari-cn {kind}", "version": version, **content}
    text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_document(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """The content saved by `write_document`, in `version` or an earlier one."""
    path = Path(path).expanduser()
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(
            f"{str(path)!r} is damaged, or is not a napari-cn {kind}: {error}."
        ) from error
    if (
        not isinstance(document, dict)
        or document.pop("format", 0) != f"napari-cn {kind}"
    ):
        raise InputError(f"{str(path)!r} is not a napari-cn {kind}.")
    if (found := document.pop("version", None)) not in range(1, version + 1):
        raise InputError(
            f"{str(path)!r} has format version {found!r}, and this napari-cn reads up to "
            f"{version}. Update napari-cn."
        )
    return document


def numbered(name: str, taken: Container[str]) -> str:
    """`name`, with a number after it if it is `taken`.

    >>> numbered("DAPI", ["DAPI", "DAPI (2)"]), numbered("CD8", ["DAPI"])
    ('DAPI (3)', 'CD8')
    """
    names = (f"{name} ({n})" if n > 1 else name for n in count(1))
    return next(each for each in names if each not in taken)


def is_unused(folder: Path) -> bool:
    """Whether nothing is there, or an empty folder."""
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def is_project(folder: Path) -> bool:
    return (folder / PROJECT_FILE).is_file()


def existing(path: PathLike) -> Path:
    found = Path(path).expanduser()
    if not found.exists():
        raise InputError(f"There is no file or folder {str(path)!r}.")
    return found


def mark_of(path: Path) -> str:
    """What a file is known by again, wherever it or the project is moved."""
    return f"{path.stat().st_size} {path.name}"
