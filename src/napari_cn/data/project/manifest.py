"""`project.json`: the images, their sample sheet and the current runs."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from napari_cn.data.files import PROJECT_FILE, read_document, write_document
from napari_cn.data.image_table import from_rows, image_table
from napari_cn.errors import InputError

VERSION = 1


@dataclass(frozen=True)
class Manifest:
    images: pd.DataFrame = field(default_factory=lambda: image_table({}))
    stores: Mapping[str, str] = field(default_factory=dict)
    """For each image, the name of its folder in `images/`."""
    ndims: Mapping[str, int] = field(default_factory=dict)
    current: Mapping[str, str] = field(default_factory=dict)
    """For each analysis, the id of its current run."""
    files: Sequence[str] = ()
    """The size and name of each file that was imported."""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        content = read_document(folder / PROJECT_FILE, "project", VERSION)
        try:
            rows = {entry["name"]: entry for entry in content["images"]}
            manifest = cls(
                from_rows(
                    {n: row["about"] for n, row in rows.items()}, content["groups"]
                ),
                {name: row["store"] for name, row in rows.items()},
                {name: row["ndim"] for name, row in rows.items()},
                content["current"],
                content.get("files", ()),
            )
            for name in (*manifest.stores.values(), *manifest.current):
                if not re.fullmatch(r"[\w-]+(\.zarr)?", name):
                    raise ValueError(f"{name!r} is not a plain name")
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{str(folder / PROJECT_FILE)!r} is damaged: {error!r}."
            ) from error
        return manifest

    def write(self, folder: Path) -> None:
        rows = self.images.astype(object).where(self.images.notna(), None)
        about = json.loads(json.dumps(rows.to_dict("index"), default=str))
        images = [
            {"name": n, "store": self.stores[n], "ndim": self.ndims[n], "about": row}
            for n, row in about.items()
        ]
        groups = list(self.images["group"].cat.categories)
        content = {"current": self.current, "groups": groups, "images": images}
        write_document(
            folder / PROJECT_FILE, "project", VERSION, content | {"files": self.files}
        )
