"""What the checks of the CNs say against the differences that were found."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from napari_cn.analysis.groups.result import GroupComparison
from napari_cn.analysis.neighborhoods.columns import CLASS, CN
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.result import Result
from napari_cn.analysis.trust.persistence import Persistence
from napari_cn.analysis.trust.result import Trust
from napari_cn.core.statistics.corrections import ALPHA
from napari_cn.data.source import Source
from napari_cn.errors import InputError


def known_checks(source: Source) -> Iterator[Result]:
    """The checks of a source's CNs that hold, and need no further fits."""
    with suppress(InputError):
        yield Trust.beside(Neighborhoods.of(source))
        if not (persistence := Persistence.of(source)).problem():
            yield persistence


def doubts(result: Result, checks: Iterable[Result]) -> list[str]:
    """A note for each CN or class that differs between groups, but has cautions."""
    if not isinstance(result, GroupComparison):
        return []
    settings = result.settings
    if settings.labels not in (CN, CLASS) or settings.within:
        return []
    said = [pair for check in checks for pair in _cautions(check, result)]
    notes = []
    for feature in result.table["feature"][result.table["q"] <= ALPHA].unique():
        if text := " ".join(text for name, text in said if name == feature and text):
            notes.append(f"{result.phrases[feature]} differs, but has cautions. {text}")
    return notes


def _cautions(check: Result, compared: GroupComparison) -> Iterator[tuple[str, str]]:
    """Pairs of a feature and what `check` says against it."""
    column, group = compared.settings.labels, compared.settings.group
    if isinstance(check, Trust):
        table = check.by_class if column == CLASS else check.table
        yield from zip(map(str, table.index), table["cautions"], strict=True)
    elif isinstance(check, Persistence) and (check.column, check.settings.group) == (
        column,
        group,
    ):
        with suppress(InputError):  # its groups are gone, as its own section says
            for row in check.fragile.itertuples():
                pair, held = (
                    f"{row.group_a} vs {row.group_b}",
                    f"{row.holds} of {row.variants}",
                )
                yield row.feature, f"Under other settings, {pair} holds in {held}."
