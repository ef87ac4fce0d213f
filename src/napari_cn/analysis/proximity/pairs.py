"""What both analyses share: typed cells in, a row per image and pair of types out."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.groups.samples import has_groups, patients, sheet_with
from napari_cn.analysis.groups.settings import GroupSettings
from napari_cn.analysis.neighborhoods.columns import CN
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.result import Result
from napari_cn.core.windows import canonical_order
from napari_cn.data.image import Image
from napari_cn.data.labels import as_name
from napari_cn.errors import InputError, counted, listing

if TYPE_CHECKING:
    from napari_cn.analysis.groups.comparison import Comparison

S = TypeVar("S")

PAIR = ["from", "to"]
ARROW = " → "
MOST_ROWS = 10_000_000

_REASONS = (
    "",
    "the from type is absent",
    "the to type is absent",
    "the type has one cell",
    "shuffling cannot change the count",
)


@dataclass(frozen=True, eq=False)
class Typed:
    """Some cells of an image, in canonical order."""

    rows: NDArray[np.intp]
    points: NDArray[np.float64]
    types: NDArray[np.signedinteger]


def typed_cells(
    image: Image, labels: str, types: Sequence[str], keep_others: bool = False
) -> Typed:
    """The cells that have a position and one of `types`. Others have type -1."""
    points, codes = image.points(), image.codes(labels, types)
    if keep_others or codes.min(initial=0) >= 0:
        rows = canonical_order(points, codes)
    else:
        kept = np.flatnonzero(codes >= 0)
        rows = kept[canonical_order(points[kept], codes[kept])]
    return Typed(rows, points.take(rows, axis=0), codes[rows])


def check_size(n_images: int, n_types: int) -> None:
    if n_images * n_types**2 > MOST_ROWS:
        raise InputError(
            f"{counted(n_images, 'image')} and {n_types:,} types make a table of more "
            f"than {MOST_ROWS:,} rows. Choose fewer types."
        )


def pair_table(
    key: str, names: Sequence[str], types: Sequence[str], columns: Mapping[str, Any]
) -> pd.DataFrame:
    """A row per name and pair, from arrays of shape (names, from, to) or flat ones."""
    shape = len(names), len(types), len(types)
    places = np.indices(shape, np.int32).reshape(3, -1)
    keys = zip([key, *PAIR], (names, types, types), places, strict=True)
    flat = {
        name: np.broadcast_to(values, shape).flatten() if values.ndim > 1 else values
        for name, values in columns.items()
    }
    return pd.DataFrame({k: words(v, at) for k, v, at in keys} | flat, copy=False)


def words(choices: Sequence[str], codes: NDArray[np.integer]) -> pd.Index:
    """A flat column of text, given the place of each entry among `choices`."""
    return pd.Index(list(choices)).take(codes.ravel())


def size_columns(sizes: NDArray[np.integer]) -> dict[str, NDArray[np.integer]]:
    """`n_from` and `n_to`, given the cells per image and type."""
    return {"n_from": sizes[:, :, None], "n_to": sizes[:, None, :]}


def why_missing(sizes: NDArray[np.integer], missing: NDArray[np.bool_]) -> pd.Index:
    """The `reason` column, given the cells per image and type."""
    n_from, n_to = size_columns(sizes).values()
    alone = (n_from == 1) & np.eye(sizes.shape[1], dtype=bool)
    cases = np.broadcast_arrays(n_from == 0, n_to == 0, alone, missing)
    return words(_REASONS, np.select(cases, range(1, len(_REASONS))))


class PairResult(Result[S]):
    """A result with a row per image and ordered pair of types."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per image and ordered pair."""
        return self.run.tables["pairs"]

    @property
    def types(self) -> list[str]:
        return list(self.run.settings["types"])

    @property
    def pairs(self) -> list[tuple[str, ...]]:
        """Every (from, to), in the order of the tables."""
        return list(product(self.types, repeat=2))

    @property
    def titles(self) -> dict[str, str]:
        """How each type is called in figures: a CN by the name that it has now."""
        source, column, names = self.source, self.run.reads[0], {}
        run = source.owner(column) if column == CN else None
        if run and not source.changed(self.run, self.run.images):
            names = Neighborhoods(source, run).titles
        return {label: names.get(label, label) for label in self.types}

    @property
    def pair_titles(self) -> dict[str, str]:
        """The same for each pair, by its name in a comparison."""
        title = self.titles
        return {ARROW.join((a, b)): title[a] + ARROW + title[b] for a, b in self.pairs}

    @cached_property
    def images(self) -> list[str]:
        return self.table["image"].iloc[:: len(self.types) ** 2].tolist()

    @property
    def groups(self) -> dict[str, list[str]]:
        """The images of each group, as the sample sheet has them now."""
        return group_members(self.source.images, self.images)

    @property
    def comparison(self) -> "Comparison | None":
        """What `compare()` gives by default, if there are groups and values to compare."""
        if has_groups(self._sheet):
            with suppress(InputError):
                return self._tested()
        return None

    @abstractmethod
    def _tested(self) -> "Comparison":
        """The `_comparison` of the main column."""

    def images_of(self, group: str, patient: str) -> list[str]:
        """The images behind one dot of the comparison."""
        whose = patients(self._sheet)
        return [name for name in self._group(group) if whose[name] == patient]

    def _subject(self, image: Any, group: Any) -> tuple[str, list[str]]:
        """The name and the images of what a plot shows: an image, a group or all."""
        if image is not None:
            return as_name(image), [as_name(image)]
        if group is not None:
            return f"Group {as_name(group)}", self._group(group)
        return "Overall" if self.images[1:] else self.images[0], self.images

    def _group(self, group: Any) -> list[str]:
        groups = self.groups
        return groups[choose("group", group, list(groups))]

    def _compare(
        self,
        column: str,
        what: str,
        between: Iterable[Sequence[Any]] | None,
        settings: Mapping[str, Any],
    ) -> "Comparison":
        """Test a column between groups, for every pair that some image has it for."""
        from napari_cn.analysis.groups.comparison import compare_features

        names = [ARROW.join(pair) for pair in self.pairs]
        cube = self._cube(column)
        values = pd.DataFrame(cube.reshape(len(cube), -1), self.images, names)
        if between is None:
            values = values.dropna(axis="columns", how="all")
        else:
            values = values[list(dict.fromkeys(map(self._pair_name, between)))]
        how = GroupSettings(**settings)
        sheet = sheet_with(self.source, how.group)
        return compare_features(values.loc[self._sheet.index], sheet, how, what=what)

    def _comparison(self, column: str, what: str) -> "Comparison":
        """`_compare` for all pairs, kept while the sample sheet stays the same."""
        key = column, self._sheet.to_csv()
        if key not in self._compared:
            self._compared[key] = self._compare(column, what, None, {})
        return self._compared[key]

    @cached_property
    def _compared(self) -> dict[tuple[str, str], "Comparison"]:
        return {}

    @property
    def _sheet(self) -> pd.DataFrame:
        """The rows of the sample sheet for the images of the run."""
        sheet = self.source.images
        return sheet[sheet.index.isin(self.images)]

    def _cube(self, column: str, images: Sequence[str] | None = None) -> NDArray[Any]:
        """A column with the shape (images, from, to)."""
        n = len(self.types)
        cube = self.table[column].to_numpy().reshape(-1, n, n)
        return (
            cube if images is None else cube[pd.Index(self.images).get_indexer(images)]
        )

    def _of_image(self, image: Any) -> pd.DataFrame:
        image = choose("image", image, self.images)
        return self.table[self.table["image"] == image].reset_index(drop=True)

    def _pair_name(self, pair: Sequence[Any]) -> str:
        if isinstance(pair, str) or len(pair) != 2:
            raise InputError(f"A pair is two types, from and to, not {pair!r}.")
        return ARROW.join(choose("type", name, self.types) for name in pair)


def square(column: pd.Series, titles: Mapping[str, str]) -> pd.DataFrame:
    """One value per pair as a figure has it: from (rows) by to (columns)."""
    names = list(titles.values())
    return pd.DataFrame(column.to_numpy().reshape(-1, len(names)), names, names)


def group_members(sheet: pd.DataFrame, images: Sequence[str]) -> dict[str, list[str]]:
    """The named images by group, in display order, leaving out those without one."""
    group = sheet["group"]
    group = group[group.index.isin(images)].dropna()
    parts = group.groupby(group, observed=True) if len(group) else ()
    return {str(name): part.index.tolist() for name, part in parts}


def mean_over_images(cube: NDArray[Any]) -> NDArray[np.float64]:
    """The mean along the first axis, of the values that are not missing."""
    n = np.count_nonzero(~np.isnan(cube), axis=0)
    return np.nansum(cube, axis=0) / np.where(n, n, np.nan)


def choose(what: str, value: Any, choices: Sequence[str]) -> str:
    if (name := as_name(value)) not in choices:
        raise InputError(
            f"This result has no {what} {name!r}. "
            f"Choose from {listing(choices, 20) or 'none'}."
        )
    return name
