"""The slides of a study, and the rounds of each."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from napari_cn.data.files import PathLike, existing
from napari_cn.data.scans.manifest import COLUMNS, read_manifest
from napari_cn.data.scans.names import MASK, NoNuclearRound, named_files
from napari_cn.data.scans.scan import SUFFIXES, Scan
from napari_cn.errors import InputError, counted, listing
from napari_cn.imaging.boxes import Box
from napari_cn.settings import check_positive

MANIFEST = "manifest.csv"
_SAME_SIZE = 0.01


@dataclass(frozen=True)
class Round:
    marker: str
    path: Path
    pixel_size: float | None = None
    """In place of the one in the file."""
    stain: str | None = None
    """In place of the one in the settings."""

    def open(self) -> tuple[Scan, float]:
        """The scan and its µm per pixel, if it is in color and has a known scale."""
        scan = Scan(self.path)
        if not scan.colored:
            raise InputError(
                f"{self.path.name!r} is not a color scan: it has "
                f"{counted(len(scan.picture.channels), 'channel')}. Export it as RGB."
            )
        if not (size := self.pixel_size or scan.picture.pixel_size):
            raise InputError(
                f"{self.path.name!r} does not state its pixel size. Give one."
            )
        return scan, size


@dataclass(frozen=True)
class Slide:
    """The rounds of one section, or of one crop of it."""

    name: str
    section: str
    """The slide that a crop was cut from; otherwise its own name."""
    nuclear: Round
    rounds: tuple[Round, ...]
    """The markers, in the order in which they were listed."""
    patient: str | None = None
    group: str | None = None
    labels: Path | None = None
    """The user's own label image, of the size of the nuclear round."""


@dataclass(frozen=True)
class Scans:
    """What `read_scans` found. No pixels have been read."""

    slides: Mapping[str, Slide]

    @property
    def markers(self) -> list[str]:
        """The panel: every marker of any slide."""
        return list(
            dict.fromkeys(r.marker for s in self.slides.values() for r in s.rounds)
        )

    @property
    def table(self) -> pd.DataFrame:
        """A row for each file."""
        rows = [
            (slide.name, each.marker, str(each.path), each is slide.nuclear)
            for slide in self.slides.values()
            for each in (slide.nuclear, *slide.rounds)
        ]
        return pd.DataFrame(rows, columns=["slide", "marker", "file", "nuclear"])

    def problems(self, slides: Any = None) -> list[str]:
        """Missing rounds, unreadable files and unlike pixel sizes, of all or some slides."""
        names = self.slides if slides is None else dict.fromkeys(slides)
        return [
            f"{name}: {text}"
            for name in names
            for text in self._problems(self.slides[name])
        ]

    def __repr__(self) -> str:
        markers = listing(self.markers, 20) or "none"
        return f"<Scans: {counted(len(self.slides), 'slide')}; markers {markers}>"

    def _problems(self, slide: Slide) -> Iterator[str]:
        present = {each.marker for each in slide.rounds}
        if missing := [marker for marker in self.markers if marker not in present]:
            yield f"there is no round for {listing(missing)}."
        sizes = {}
        for each in (slide.nuclear, *slide.rounds):
            try:
                scan, sizes[each] = each.open()
                x, y = scan.box.right // 2, scan.box.bottom // 2
                scan.read(Box(x, y, x + 1, y + 1))
            except (InputError, OSError) as error:
                yield str(error).rstrip(".") + "."
        for each, size in sizes.items():
            if not math.isclose(
                size, own := sizes.get(slide.nuclear, size), rel_tol=_SAME_SIZE
            ):
                yield (
                    f"{each.path.name!r} has pixels of {size:g} µm, but the nuclear "
                    f"round's are {own:g} µm."
                )


def read_scans(
    path: PathLike, *, pixel_size: float | None = None, nuclear: str | None = None
) -> Scans:
    """List the rounds of a study, from a manifest or from the names of its files.

    Parameters
    ----------
    path
        A sheet with the columns slide, marker and file; or a folder that holds such a
        `manifest.csv`, or files named like `S1_CD8.czi` and `S1_Hematoxylin.czi`, or a
        folder of such files for each slide or ROI.
    pixel_size
        µm per pixel, in place of what the files and the manifest say.
    nuclear
        The marker name of the nuclear round, if it is not a usual one for hematoxylin.
    """
    path = existing(path)
    if path.suffix.lower() in SUFFIXES:
        raise InputError(
            f"{path.name!r} is one scan. Give the folder of all rounds, or a manifest."
        )
    path = path / MANIFEST if (path / MANIFEST).is_file() else path
    if path.is_dir():
        names = ["slide", "roi", "marker", "file", "nuclear"]
        table = pd.DataFrame(named_files(path, nuclear), columns=names)
        table = table.reindex(columns=COLUMNS, fill_value="").assign(
            pixel_size=math.nan
        )
    else:
        table = read_manifest(path, nuclear)
    if table.empty:
        raise InputError(
            f"{str(path)!r} holds no scans. They end in {listing(SUFFIXES, 20)}."
        )
    if pixel_size is not None:
        table["pixel_size"] = check_positive("pixel_size", pixel_size)
    # CD8 on one slide and cd8 on the next are one marker.
    table["marker"] = table.groupby(table["marker"].str.casefold())["marker"].transform(
        "first"
    )
    table["name"] = (table["slide"] + " " + table["roi"]).str.strip()
    groups = table.groupby("name", sort=False)
    return Scans({str(name): _slide(str(name), rows) for name, rows in groups})


def _slide(name: str, rows: pd.DataFrame) -> Slide:
    for column in ("marker", "file"):
        if (twice := rows[column].duplicated()).any():
            raise InputError(
                f"Slide {name!r} has the {column} {listing(rows[column][twice])} twice. Keep one."
            )
    is_mask = rows["marker"].str.fullmatch(MASK, flags=re.I)
    nuclear, markers = rows[rows["nuclear"]], rows[~rows["nuclear"] & ~is_mask]
    if len(nuclear) != 1:
        raise NoNuclearRound(
            f"Slide {name!r} needs one nuclear round, and has {len(nuclear)} among "
            f"{listing(rows['marker'], 20)}. Say what it is called, or mark it with yes "
            "in a column `nuclear` of a manifest."
        )
    return Slide(
        name,
        rows["slide"].iloc[0],
        _rounds(nuclear)[0],
        _rounds(markers),
        _one(name, rows["patient"]),
        _one(name, rows["group"]),
        next(iter(rows["file"][is_mask]), None),
    )


def _rounds(rows: pd.DataFrame) -> tuple[Round, ...]:
    columns = rows[["marker", "file", "pixel_size", "stain"]].itertuples(index=False)
    return tuple(
        Round(
            marker, file.absolute(), None if math.isnan(size) else size, stain or None
        )
        for marker, file, size, stain in columns
    )


def _one(slide: str, values: pd.Series) -> str | None:
    found = list(dict.fromkeys(filter(None, values)))
    if len(found) > 1:
        raise InputError(
            f"Slide {slide!r} has more than one {values.name}: {listing(found)}. Keep "
            "one, or give it for each ROI."
        )
    return found[0] if found else None
