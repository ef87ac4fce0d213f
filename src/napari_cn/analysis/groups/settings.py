"""The settings of a comparison between groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from napari_cn.analysis.abundance.settings import AbundanceSettings
from napari_cn.data.labels import as_name
from napari_cn.errors import InputError
from napari_cn.settings import (
    check_fields,
    listed,
    setting,
    settle,
)

VERSUS = " vs "


@dataclass(frozen=True, kw_only=True)
class GroupSettings:
    """Who is compared with whom, whatever is measured."""

    group: str = setting(
        "group", "Groups from", "The column of the sample sheet that names the groups."
    )
    groups: Sequence[str] | None = setting(
        None, "Groups", "The groups to compare, in the order of their stages."
    )
    pairs: Sequence[str] | None = setting(
        None, "Pairs", "The pairs to test, each written as 'A vs B'. By default all."
    )
    unit: Literal["patient", "image"] = setting(
        "patient",
        "One value per",
        "What counts as an observation. Images of one patient resemble each other, so "
        "testing images finds differences that are not there.",
        choices=("patient", "image"),
    )
    ordered: bool = setting(
        False, "Ordered stages", "Also test for a trend along the order of the groups."
    )
    stars: Literal["q", "bonferroni", "p"] = setting(
        "q",
        "Stars from",
        "What the brackets show. q corrects for all tests in the table; bonferroni, "
        "for the pairs of one feature; p, for nothing.",
        choices=("q", "bonferroni", "p"),
    )

    def __post_init__(self) -> None:
        check_fields(self)
        settle(
            self,
            groups=listed(self.groups, as_name),
            pairs=listed(self.pairs, _pair_text),
        )


@dataclass(frozen=True, kw_only=True)
class ComparisonSettings(GroupSettings, AbundanceSettings):
    def __post_init__(self) -> None:
        AbundanceSettings.__post_init__(self)
        GroupSettings.__post_init__(self)


def _pair_text(pair: object) -> str:
    """
    >>> _pair_text((1, "B")), _pair_text("A vs B")
    ('1 vs B', 'A vs B')
    """
    if isinstance(pair, str):
        return pair
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"A pair is two groups, as in ('A', 'B'), not {pair!r}.")
    return VERSUS.join(map(as_name, pair))
