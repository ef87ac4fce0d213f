"""What every analysis returns: a run with its tables, figures and methods text."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import pandas as pd

from napari_cn.analysis.recipe import as_json, from_json
from napari_cn.data.files import PathLike
from napari_cn.data.image import Image
from napari_cn.data.run import Run, new_id
from napari_cn.data.source import Source
from napari_cn.data.sources import as_source
from napari_cn.data.writers.csv import write_csv
from napari_cn.errors import Busy, InputError, counted
from napari_cn.settings import check_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

S = TypeVar("S")


@dataclass(frozen=True)
class Plot:
    """One figure of a result, and the numbers behind it. Both take its options."""

    title: str
    draw: Callable[..., "Figure"]
    table: Callable[..., pd.DataFrame]


def coverage(used: int, known: int, what: str = "This") -> list[str]:
    """The note for a result of only some of a source's images."""
    note = f"{what} covers {used:,} of the {known:,} images."
    return [note] if 0 < used < known else []


def record(
    analysis: str,
    settings: Any,
    opened: Mapping[str, Image],
    reads: Iterable[str],
    *,
    calibrated: bool,
    writes: Iterable[str] = (),
    **fields: Any,
) -> Run:
    """A new run on `opened` images, which `writes` some per-cell columns.

    It goes out of date with their cells, the columns that it `reads` and, if it is
    `calibrated`, their scale. `fields` are the other fields of a `Run`.
    """
    run_id = new_id()
    return Run(
        id=run_id,
        analysis=analysis,
        settings=as_json(settings),
        inputs={name: image.fingerprint(calibrated) for name, image in opened.items()},
        reads=tuple(reads),
        uses_calibration=calibrated,
        columns=dict.fromkeys(writes, run_id),
        **fields,
    )


class Result(ABC, Generic[S]):
    """A view of a run. The dock, a notebook and the report all draw from it.

    Everything shown comes from `run`, so a result reopens as it was. Import plotting
    modules inside the methods that draw: analyses start faster without matplotlib.
    """

    analysis: ClassVar[str]
    """The `Run.analysis` that this class shows."""
    title: ClassVar[str]
    settings_type: ClassVar[type]
    citations: ClassVar[tuple[str, ...]] = ()

    def __init__(self, source: Source, run: Run) -> None:
        self.source = source
        self.run = run

    @classmethod
    def of(cls, source: Any) -> Self:
        """The result that a source holds from its last run of this analysis."""
        source = as_source(source)
        if cls.analysis not in source.runs:
            raise InputError(
                f"There are no {cls.title.lower()} here yet. Run them first."
            )
        return cls(source, source.runs[cls.analysis])

    @classmethod
    def shows(cls, run: Run) -> bool:
        """Whether this class is the view of `run`."""
        return run.analysis == cls.analysis

    def problem(self) -> str | None:
        """Why the source's current run of this analysis cannot be relied on, or None."""
        stored = self.run.analysis in self.source.runs
        return self.source.problem(self.run.analysis) if stored else None

    def keep(self) -> Self:
        """Store a run that has no per-cell columns, unless the source cannot be written."""
        try:
            self.source.save(self.run)
        except (OSError, Busy) as error:
            log.info("%s not stored: %s", self.title, error)
        return self

    @property
    def heading(self) -> str:
        """Its title in a report, which may hold several results of one analysis."""
        return self.title

    @property
    def notes(self) -> list[str]:
        """Cautions that belong beside the result."""
        return []

    @property
    def settings(self) -> S:
        return from_json(self.settings_type, self.run.settings)

    @property
    @abstractmethod
    def plots(self) -> Mapping[str, Plot]:
        """Its figures by name, the main one first."""

    @abstractmethod
    def methods(self) -> str:
        """A paragraph for a paper, written from the settings that were used."""

    def plot(self, name: str | None = None, **options: Any) -> "Figure":
        """Draw one of `plots`, by default the first."""
        return self._plot(name).draw(**options)

    def export(self, path: PathLike, name: str | None = None, **options: Any) -> None:
        """Save one of `plots` as PNG, SVG or PDF, or its table as CSV."""
        if Path(path).suffix.lower() == ".csv":
            self.source.check_output(Path(path).expanduser())
            write_csv(self._plot(name).table(**options), path)
        else:
            from napari_cn.plots.style import save_figure

            save_figure(self.plot(name, **options), path)

    def _current(self, column: str, way_out: str) -> Run:
        """The source's run that wrote `column`, if that is still as this run made it."""
        self.source.refresh()
        run = self.source.owner(column)
        if run is None or run.columns[column] != self.run.columns[column]:
            raise InputError(f"A later run has replaced {column!r}. {way_out}")
        return run

    def _tissue(
        self, column: str, image: str | None, names: Sequence[str] = ()
    ) -> "Figure":
        """One image in the colors of a column of the run. `names` replace its labels."""
        from napari_cn.plots.tissue import tissue_map

        run = self._current(column, "Draw that one.")
        ((name, opened),) = self.source.open([column], [image or run.images[0]]).items()
        colors = run.colors[column]
        return tissue_map(
            opened.points() * opened.scale,
            opened.codes(column, list(colors)),
            dict(zip(names or colors, colors.values(), strict=True)),
            opened.calibration.distance_unit,
            name,
        )

    def _plot(self, name: str | None) -> Plot:
        plots = self.plots
        name = name or next(iter(plots))
        check_choice("The plot", name, tuple(plots))
        return plots[name]

    def __repr__(self) -> str:
        table = self.overview()
        named = table.index.names[0] is not None
        text = table.to_string(float_format="{:.3g}".format, max_rows=40, index=named)
        return f"{self.title} of {counted(len(self.run.inputs), 'image')}\n{text}"

    def _repr_html_(self) -> str:
        return self.overview().to_html(float_format="{:.3g}".format, max_rows=30)

    def overview(self) -> pd.DataFrame:
        """The table that stands for the result when it is printed."""
        return self._plot(None).table()
