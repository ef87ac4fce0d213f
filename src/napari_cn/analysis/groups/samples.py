"""From images to the observations of a test: patients, within each group."""

from contextlib import suppress
from itertools import combinations, permutations

import pandas as pd

from napari_cn.analysis.groups.settings import VERSUS, GroupSettings
from napari_cn.data.image_table import NUMBERS
from napari_cn.data.labels import as_categorical
from napari_cn.data.source import Source
from napari_cn.errors import InputError, counted, listing

MAX_GROUPS = 30
MAX_OBSERVATIONS = 5_000


def patients(images: pd.DataFrame) -> pd.Series:
    """The patient of each image. An image without one is a patient of its own."""
    taken = set(images["patient"].dropna())
    names = [
        (f"{image} (image)" if image in taken else image) if pd.isna(name) else name
        for image, name in images["patient"].items()
    ]
    return pd.Series(names, images.index, object)


def groups_in(images: pd.DataFrame, column: str = "group") -> pd.Categorical:
    """Each image's value in a column of the image table, with the values in order."""
    if column not in images:
        raise InputError(
            f"The sample sheet has no column {column!r}. "
            f"Choose from {listing(group_columns(images)) or repr('group')}."
        )
    if column == "group":
        return pd.Categorical(images[column]).remove_unused_categories()
    return as_categorical(images[column])


def has_groups(images: pd.DataFrame, column: str = "group") -> bool:
    """Whether a column of the image table divides the images into groups."""
    return (
        column in images
        and 2 <= len(groups_in(images, column).categories) <= MAX_GROUPS
    )


def group_columns(images: pd.DataFrame) -> list[str]:
    """The columns of the image table that can be compared by."""
    technical = ("cells", "unit", "patient", *NUMBERS)
    return [c for c in images if c not in technical and has_groups(images, c)]


def sheet_with(source: Source, column: str) -> pd.DataFrame:
    """The image table, with `column` taken from the cells if only they have it."""
    images = source.images
    if column in images or column not in source.columns:
        return images
    present = source.count(column) > 0
    if (mixed := present.sum(axis="columns") > 1).any():
        image = mixed.idxmax()
        raise InputError(
            f"An image is in one group, but {image!r} has "
            f"{listing(present.columns[present.loc[image]])} in {column!r}. "
            "Take the groups from another column."
        )
    labeled = present[present.any(axis="columns")]
    return images.assign(**{column: labeled.idxmax(axis="columns")})


def group_choices(source: Source) -> list[str]:
    """`group_columns`, then the imported columns of the cells that would serve too."""
    images = source.images
    choices = group_columns(images)
    if len(images) < 2:
        return choices
    others = [
        c for c in source.label_columns() if c not in images and not source.owner(c)
    ]
    (first,) = source.open(others, images.index[:1]).values()
    for column in others:
        with suppress(InputError):
            if len(first.count(column)) == 1 and has_groups(
                sheet_with(source, column), column
            ):
                choices.append(column)
    return choices


def samples_of(images: pd.DataFrame, unit: str, column: str = "group") -> pd.DataFrame:
    """By image: the `sample` that it is part of, and its `group`, if it has one."""
    names = patients(images) if unit == "patient" else images.index
    return pd.DataFrame(
        {"sample": names, "group": groups_in(images, column)}, images.index
    )


def compared_samples(images: pd.DataFrame, settings: GroupSettings) -> pd.DataFrame:
    """`samples_of` the images that take part in a comparison."""
    samples = samples_of(images, settings.unit, settings.group)
    found = list(samples["group"].cat.categories)
    if len(found) < 2:
        others = group_columns(images)
        raise InputError(
            f"A comparison needs two groups, but the images have "
            f"{listing(found) or 'none'} in {settings.group!r}. Give each image its "
            "group: in the Project dock, with a sample sheet, or in Python with set_images."
            + (f" Or take the groups from {listing(others)}." if others else "")
        )
    chosen = found if settings.groups is None else list(settings.groups)
    if unknown := [name for name in chosen if name not in found]:
        raise InputError(
            f"There is no group {listing(unknown)}. Choose from {listing(found, 30)}."
        )
    if not 2 <= len(chosen) <= MAX_GROUPS:
        raise InputError(
            f"Choose from 2 to {MAX_GROUPS} groups to compare, not {len(chosen):,}."
        )
    samples["group"] = samples["group"].cat.set_categories(chosen)
    samples = samples.dropna()
    if (n := samples["sample"].nunique()) > MAX_OBSERVATIONS:
        raise InputError(
            f"At most {MAX_OBSERVATIONS:,} {settings.unit}s can be compared, not {n:,}."
        )
    return samples


def chosen_pairs(groups: list[str], settings: GroupSettings) -> list[tuple[str, str]]:
    """The pairs of groups to test, each once."""
    if settings.pairs is None:
        return list(combinations(groups, 2))
    known = {VERSUS.join(pair): pair for pair in permutations(groups, 2)}
    unknown = [text for text in settings.pairs if text not in known]
    if unknown or not settings.pairs:
        raise InputError(
            f"{listing(unknown) or 'Nothing'} is not a pair of the groups "
            f"{listing(groups, 30)}. Write a pair as {next(iter(known))!r}."
        )
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for text in settings.pairs:
        pairs.setdefault(frozenset(known[text]), known[text])
    return list(pairs.values())


def pooled(
    values: pd.DataFrame,
    samples: pd.DataFrame,
    totals: pd.DataFrame | pd.Series | None = None,
) -> pd.DataFrame:
    """A row per group and sample: its images' mean, or their sum over that of `totals`.

    Images whose value or total is missing are left out; a total of 0 gives NaN.
    """
    values = values.loc[samples.index].astype(float)
    if totals is None:
        totals = pd.Series(1.0, values.index)
    weights = (0 * values).add(totals.loc[samples.index], axis="index")
    keys = [samples["group"], samples["sample"]]
    above, below = (
        table.groupby(keys, observed=True, dropna=False, sort=False).sum()
        for table in (values.where(weights.notna()), weights)
    )
    return (above / below.where(below > 0)).sort_index(level=0, sort_remaining=False)


def remarks(images: pd.DataFrame, settings: GroupSettings) -> list[str]:
    """What a reader should know of how images became observations."""
    notes = []
    grouped = pd.notna(groups_in(images, settings.group))
    if not grouped.all():
        notes.append(
            f"Left out, having no {settings.group}: {listing(images.index[~grouped])}."
        )
    named = images["patient"][grouped]
    if named.isna().all():
        notes.append(
            "No patients are given, so each image is an observation. If a patient has "
            "several images, the p-values are too small: add the patients."
        )
    elif settings.unit == "image" and named.dropna().duplicated().any():
        notes.append(
            "Each image is an observation, although some are from the same patient. "
            "The p-values are therefore too small."
        )
    elif settings.unit == "patient" and named.isna().any():
        notes.append(
            f"{counted(named.isna().sum(), 'image')} without a patient, each taken as "
            f"a patient of its own: {listing(named.index[named.isna()])}."
        )
    return notes
