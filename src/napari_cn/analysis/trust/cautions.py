"""A row of measures for each CN, and what they mean in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from napari_cn.analysis.groups.batches import association, batch_columns
from napari_cn.analysis.groups.samples import patients
from napari_cn.core.statistics.corrections import ALPHA

Row = Mapping[str, Any]

SMALL = 0.02
"""The share of all cells under which a CN is small."""
CARRIED = 0.01
"""The share of a patient's cells from which the patient carries a CN."""
STABLE = 0.75
"""The mean Jaccard index from which a CN counts as found again."""
_EXCLUSIVE = 0.95


def spread(counts: pd.DataFrame, images: pd.DataFrame | None) -> pd.DataFrame:
    """How each column of `counts` (cells per image) is spread over patients and batches.

    Without an image table, whose the images are is not known.
    """
    cells = counts.sum()
    table = pd.DataFrame({"cells": cells, "fraction": cells / cells.sum()})
    table["top_image"], table["top_image_share"] = _largest(counts)
    if images is None:
        return table
    by_patient = counts.groupby(patients(images)).sum()
    # A CN that is rare everywhere is still carried by everyone.
    least = np.minimum(CARRIED, table["fraction"] / 2)
    shares = by_patient.div(by_patient.sum(axis=1), axis="index")
    table["patients"] = (shares.ge(least) & (by_patient > 0)).sum()
    table["of_patients"] = len(by_patient)
    table["top_patient"], table["top_patient_share"] = _largest(by_patient)
    for column in batch_columns(images):
        found = association(counts, images, column)
        table[f"{column}_q"] = found["q"]
        table[f"top_{column}"] = found["top"]
        table[f"top_{column}_share"] = found["top_share"]
    return table


def cautions(row: Row, n_images: int) -> dict[str, str]:
    """What speaks against one CN, by the column of the table that shows it."""
    if not row["cells"]:
        return {"cells": "No cell has it."}
    found = {}
    if row["fraction"] < SMALL:
        found["cells"] = f"Small: under {SMALL:.0%} of the cells."
    for kind in (_concentration(row, n_images), _batches(row), _instability(row)):
        found |= dict(kind)
    return found


def _concentration(row: Row, n_images: int) -> Iterator[tuple[str, str]]:
    n = row.get("of_patients", 0)
    if n and row["patients"] < min(max(3, n / 10), n / 2):
        yield "patients", f"Only {row['patients']} of {n} patients carry it."
    if n and _dominates(share := row["top_patient_share"], n):
        who = row["top_patient"]
        yield (
            "top_patient_share",
            f"{share:.0%} of its cells come from patient {who!r}.",
        )
    elif _dominates(share := row["top_image_share"], n_images):
        where = row["top_image"]
        yield "top_image_share", f"{share:.0%} of its cells lie in image {where!r}."


def _dominates(share: float, among: int) -> bool:
    """Over half, and far more than an even share: 90% of two, 60% of three."""
    return share > max(0.5, 1.8 / among)


def _batches(row: Row) -> Iterator[tuple[str, str]]:
    for column in ("batch", "project"):
        if (key := f"{column}_q") in row:
            top = row[f"top_{column}"]
            if row[f"top_{column}_share"] >= _EXCLUSIVE:
                yield key, f"Found almost only in {column} {top!r}."
            elif row[key] < ALPHA:
                yield (
                    key,
                    f"Follows {column}: commonest in {top!r} (q = {row[key]:.2g}).",
                )


def _instability(row: Row) -> Iterator[tuple[str, str]]:
    for key, what in (
        ("seed_stability", "the seed"),
        ("patient_stability", "which patients are in the cohort"),
    ):
        if row[key] < STABLE:
            yield key, f"Depends on {what} (overlap {row[key]:.2f})."


def _largest(counts: pd.DataFrame) -> tuple[Any, Any]:
    """For each column, the row with the most cells, and its share."""
    cells = counts.sum()
    return counts.idxmax().where(cells > 0), counts.max() / cells.where(cells > 0)
