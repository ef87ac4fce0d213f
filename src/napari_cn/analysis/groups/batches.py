"""Whether CNs follow batch or project, and whether those can be told from the groups."""

from itertools import combinations

import pandas as pd

from napari_cn.analysis.groups.samples import has_groups, pooled, samples_of
from napari_cn.core.statistics.corrections import benjamini_hochberg
from napari_cn.core.statistics.several import compare_all
from napari_cn.core.trust import separability
from napari_cn.errors import listing

HARDLY_SEPARABLE = 0.25


def batch_columns(images: pd.DataFrame) -> list[str]:
    """Those of `batch` and `project` that divide the images, and not just by patient."""
    columns = []
    for column in ("batch", "project"):
        if column in images and images[column].nunique() > 1:
            samples = samples_of(images, "patient", column).dropna().drop_duplicates()
            if column == "project" or samples["group"].duplicated().any():
                columns.append(column)
    return columns


def association(
    counts: pd.DataFrame, images: pd.DataFrame, column: str
) -> pd.DataFrame:
    """How each column of `counts` (cells per image) goes with a column of `images`.

    `q` is that of a rank test on the patients' fractions. `top` is the batch with the
    highest mean fraction, and `top_share` is that mean out of the sum over batches.
    """
    samples = samples_of(images, "patient", column).dropna()
    fractions = pooled(counts, samples, counts.sum(axis=1))
    tests = [compare_all(fractions[cn].unstack("group").to_numpy()) for cn in fractions]
    means = fractions.groupby(level="group", observed=True).mean().fillna(0)
    return pd.DataFrame(
        {
            "q": benjamini_hochberg(pd.Series([test.p for test in tests]).to_numpy()),
            "top": means.idxmax().astype(object),
            "top_share": means.max() / means.sum(),
        },
        counts.columns,
    )


def confounding(images: pd.DataFrame, group: str = "group") -> list[str]:
    """Sentences on the groups whose differences could as well be due to batch."""
    if not has_groups(images, group):
        return []
    columns = [column for column in batch_columns(images) if column != group]
    return [note for column in columns for note in _confounded(images, group, column)]


def _confounded(images: pd.DataFrame, group: str, column: str) -> list[str]:
    samples = samples_of(images, "patient", group).assign(batch=images[column])
    sizes = (
        samples.dropna().drop_duplicates().groupby(["batch", "group"], observed=True)
    )
    table = sizes.size().unstack(fill_value=0)
    left = {
        f"{a} vs {b}": separability(table[a].to_numpy(), table[b].to_numpy())
        for a, b in combinations(table, 2)
    }
    notes = []
    if apart := [pair for pair, share in left.items() if share == 0]:
        notes.append(
            f"{column.title()} and group cannot be told apart for {listing(apart)}: no "
            f"{column} has both groups, so any difference may be a {column} effect."
        )
    if close := [pair for pair, share in left.items() if 0 < share < HARDLY_SEPARABLE]:
        notes.append(
            f"{column.title()} and group can hardly be told apart for {listing(close)}: "
            f"few patients share a {column} with the other group."
        )
    return notes
