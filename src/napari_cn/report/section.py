"""One part of a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from napari_cn.analysis.groups.comparison import Comparison
from napari_cn.analysis.groups.result import GroupComparison
from napari_cn.analysis.groups.wording import CITATIONS
from napari_cn.analysis.networks.result import ZoneNetworks
from napari_cn.analysis.proximity.pairs import PairResult
from napari_cn.analysis.result import Plot, Result, coverage
from napari_cn.analysis.trust.result import Trust

_OPEN_ROWS = 15
_KEY = (
    "effect is the rank-biserial correlation, from −1 to 1. shift is the typical "
    "difference a − b, with its 95% interval. q is p corrected for all tests in the "
    "table."
)
_LOG_RATIO_KEY = (
    " q_log_ratio repeats the test without the change that most labels share: a label "
    "that differs by q alone may only have given way to another."
)


@dataclass(frozen=True, kw_only=True)
class Section:
    title: str
    plots: Mapping[str, Plot]
    table: pd.DataFrame | None = None
    """Shown on the page: at once, or on a click if it is `folded`."""
    folded: bool = False
    key: str = ""
    """What the table's columns mean."""
    files: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Tables to save beside those of the plots."""
    finding: str = ""
    notes: Sequence[str] = ()
    cautions: Sequence[str] = ()
    """Those of the notes that the summary repeats beside the finding."""
    methods: str = ""
    citations: Sequence[str] = ()


def section_of(result: Result, without: Sequence[str] = ()) -> Section:
    """Everything that a result has to show, but the plots named in `without`."""
    table = result.overview()
    part = coverage(len(result.run.images), len(result.source.images))
    section = Section(
        title=result.heading,
        plots={name: p for name, p in result.plots.items() if name not in without},
        table=table,
        # The figure of a trust check is its table.
        folded=len(table) > _OPEN_ROWS or isinstance(result, Trust),
        notes=list(dict.fromkeys([*result.notes, *part])),
        methods=result.methods(),
        citations=result.citations,
    )
    if isinstance(result, GroupComparison):
        key = _KEY + _LOG_RATIO_KEY * ("q_log_ratio" in table)
        section = replace(section, key=key, cautions=section.notes)
        return _compared(section, result.comparison, result.findings)
    if isinstance(result, PairResult) and (comparison := result.comparison):
        finding = (
            f"{comparison.what}, by group. {comparison.findings(result.pair_titles)}"
        )
        return _compared(
            replace(section, cautions=comparison.notes), comparison, finding
        )
    if isinstance(result, ZoneNetworks):
        return replace(section, finding=f"{result.caption}.")
    return section


def _compared(section: Section, comparison: Comparison, finding: str) -> Section:
    return replace(
        section,
        finding=finding,
        files={"observations": comparison.observations},
        citations=(*section.citations, *CITATIONS),
    )
