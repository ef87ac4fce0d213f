"""What the checks of a stored run share: the run they are about, and when they lapse."""

from collections.abc import Mapping
from typing import Any, TypeVar

import pandas as pd

from napari_cn.analysis.neighborhoods.columns import ANALYSIS, CN
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.recipe import as_json
from napari_cn.analysis.result import Result
from napari_cn.data.run import Run
from napari_cn.data.source import Source
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError

S = TypeVar("S")

PART_OF_A_RUN = (
    "These CNs were found on more images than are here. "
    "Choose the whole project, or all the projects of the run."
)
_REPLACED = "A later run has replaced the CNs that were checked. Check again."


def cells_by_image(cns: Neighborhoods) -> pd.DataFrame:
    """The cells of each image (rows) in each CN (columns)."""
    return cns.run.tables["images"].pivot(index="image", columns=CN, values="cells")


def is_whole(cns: Neighborhoods) -> bool:
    """Whether the source has all images of the run, which a project's layer has not."""
    return set(cns.run.tables["images"]["image"]) <= set(cns.source.images.index)


def checkable(source: Any) -> Neighborhoods:
    """The current CNs of a source, if they can be found again from it."""
    source = as_source(source)
    source.refresh()
    cns = Neighborhoods.of(source)
    if not is_whole(cns):
        raise InputError(PART_OF_A_RUN)
    if problem := cns.problem():
        raise InputError(problem)
    return cns


def record_check(
    analysis: str,
    cns: Neighborhoods,
    settings: Any,
    tables: Mapping[str, pd.DataFrame],
    **details: Any,
) -> Run:
    """The run of a check. It reads what `cns` read, and names their version."""
    return Run(
        analysis=analysis,
        settings=as_json(settings),
        inputs=cns.run.inputs,
        reads=cns.run.reads,
        uses_calibration=cns.run.uses_calibration,
        details={"cns": cns.run.columns[CN], **details},
        tables=tables,
    )


class Check(Result[S]):
    """A result about the source's CNs. It follows their names and the sample sheet."""

    def __init__(
        self, source: Source, run: Run, cns: Neighborhoods | None = None
    ) -> None:
        super().__init__(source, run)
        self._cns = cns

    @property
    def cns(self) -> Neighborhoods:
        """The CNs that were checked, with their latest names."""
        if self.is_about(self.source):
            self._cns = Neighborhoods.of(self.source)
        if self._cns is None:
            raise InputError(_REPLACED)
        return self._cns

    def is_about(self, source: Source) -> bool:
        """Whether the source's current CNs are those that were checked."""
        run = source.runs.get(ANALYSIS)
        return run is not None and run.columns[CN] == self.run.details["cns"]

    def problem(self) -> str | None:
        return self.cns.problem() if self.is_about(self.source) else _REPLACED
