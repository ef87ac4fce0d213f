"""Per-cell tables as AnnData groups in zarr.

Users' column names are data. They live in the group's attributes, beside the place
where each column is stored and a summary that spares most readers the arrays.
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_cn.data.files import slug
from napari_cn.data.labels import MAX_LABELS, can_label, count_labels
from napari_cn.data.project.arrays import (
    Damaged,
    create_group,
    read_array,
    read_attributes,
    write_array,
)

ABOUT = "napari-cn"
ROW = "row"
"""The key of each cell's row in the project's input order."""


def write_results(
    path: Path, columns: Mapping[str, Any], cells: Path, stamp: Mapping[str, Any]
) -> None:
    """Write a table of results for the cells in the table at `cells`."""
    keys: list[str] = []
    about = {name: write_column(path, name, v, keys) for name, v in columns.items()}
    create_frame(path / "obs", keys)
    # Copying the encoded index is a hundred times quicker than writing its strings.
    (path / "obs/_index").mkdir()
    for file in (cells / "obs/_index").iterdir():
        shutil.copyfile(file, path / "obs/_index" / file.name)
    create_group(path, "anndata", **{ABOUT: {**stamp, "columns": about}})


def read_about(path: Path) -> dict[str, Any]:
    """What a table's attributes say of it and of its columns."""
    if (about := read_attributes(path).get(ABOUT)) is None:
        raise Damaged(f"{path} is not a napari-cn table")
    return about


def read_columns(
    path: Path, about: Mapping[str, Any], names: Sequence[str], rows: Any = slice(None)
) -> dict[str, Any]:
    """Columns of a table, as they were given to it: whole, or a slice of `rows`."""
    places = {name: about["columns"][name] for name in names}
    found = {
        n: _read_obs(path / "obs", p)[rows] for n, p in places.items() if "obs" in p
    }
    for key, array in (("X", "X"), ("spatial", "obsm/spatial")):
        if wanted := {n: place[key] for n, place in places.items() if key in place}:
            block = read_array(path / array, rows, list(wanted.values()))
            for name, values in zip(wanted, block.T, strict=True):
                dtype = pd.api.types.pandas_dtype(places[name].get("dtype", "float64"))
                plain = isinstance(dtype, np.dtype)
                found[name] = (
                    values.astype(dtype, copy=False)
                    if plain
                    else pd.array(values, dtype)
                )
    return {name: found[name] for name in names}


def _about(values: pd.Series) -> dict[str, Any]:
    numbers = pd.api.types.is_numeric_dtype(values)
    return {
        "labels": can_label(values),
        "numbers": numbers,
        **({"dtype": str(values.dtype)} if numbers else {}),
    }


def create_frame(path: Path, keys: list[str]) -> None:
    create_group(path, "dataframe", **{"_index": "_index", "column-order": keys})


def write_column(path: Path, name: str, column: Any, keys: list[str]) -> dict[str, Any]:
    """Write a column of `obs` under a key that is added to `keys`, and describe it."""
    values = pd.Series(column, copy=False)
    about = _about(values)
    if about["labels"] and name != "cell_id":
        about["counts"] = count_labels(values)
    keys.append(slug(name, keys))
    return about | {"obs": keys[-1], **_write_values(path / "obs" / keys[-1], values)}


def _write_values(path: Path, values: pd.Series) -> dict[str, Any]:
    if pd.api.types.is_numeric_dtype(values):
        gaps = not isinstance(values.dtype, np.dtype)
        write_array(
            path, values.to_numpy(float, na_value=np.nan) if gaps else values.to_numpy()
        )
        return {}
    if not isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype("string[pyarrow]")
        if values.nunique() > MAX_LABELS:
            write_array(path, values.fillna("").array)
            return {}
    labels = pd.Categorical(values)
    categories = [str(name) for name in labels.categories]
    create_group(path, "categorical", ordered=False)
    write_array(path / "codes", labels.codes)
    write_array(path / "categories", np.array(categories, object))
    return {"categories": categories}


def _read_obs(obs: Path, place: Mapping[str, Any]) -> Any:
    path = obs / place["obs"]
    if "categories" in place:
        return pd.Categorical.from_codes(
            read_array(path / "codes"), place["categories"]
        )
    values = read_array(path)
    if values.dtype == object:
        values[values == ""] = None
    elif place["dtype"] != values.dtype.name:
        return pd.array(values, place["dtype"])
    return values
