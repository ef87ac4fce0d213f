"""What goes into a report: the results that hold, and those that are quick to add."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from napari_cn.analysis.abundance.count import count
from napari_cn.analysis.abundance.populations import populations_of
from napari_cn.analysis.abundance.result import Abundance
from napari_cn.analysis.abundance.settings import AbundanceSettings
from napari_cn.analysis.groups.compare import compare
from napari_cn.analysis.groups.result import GroupComparison
from napari_cn.analysis.groups.samples import has_groups
from napari_cn.analysis.groups.settings import ComparisonSettings
from napari_cn.analysis.neighborhoods.columns import CLASS, CN
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.result import Result
from napari_cn.analysis.results import results_of
from napari_cn.analysis.trust.check import trust_of
from napari_cn.analysis.trust.doubts import doubts
from napari_cn.analysis.trust.persistence import Persistence
from napari_cn.analysis.trust.result import Trust
from napari_cn.analysis.trust.sweep import Sweep
from napari_cn.data.source import Source
from napari_cn.errors import InputError
from napari_cn.report.maps import map_section
from napari_cn.report.section import Section, section_of
from napari_cn.runner import Runner

R = TypeVar("R", bound=Result)


@dataclass
class Contents:
    sections: list[Section] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """What a reader might expect but will not find, and why."""
    shown: list[Result] = field(default_factory=list)
    checks: list[Result] = field(default_factory=list)
    """Those of the CNs, which speak up beside the differences between groups."""

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        """Bad input in this block leaves `what` out, and is not the report's end."""
        try:
            yield
        except InputError as error:
            self.left_out.append(f"{what}: {error}")

    def add(self, result: Result, without: tuple[str, ...] = ()) -> None:
        with self.trying(result.heading):
            section = section_of(result, without)
            more = doubts(result, self.checks)
            notes, cautions = [*section.notes, *more], [*section.cautions, *more]
            self.sections.append(replace(section, notes=notes, cautions=cautions))
            self.shown.append(result)

    def redid(self, old: Result) -> bool:
        """Whether a result was computed afresh, so that nobody will miss it."""
        return any(
            type(new) is type(old) and new.settings == old.settings
            for new in self.shown
        )


def gather(source: Source, runner: Runner) -> Contents:
    """The sections of a report. Nothing is written to the source."""
    contents, held, stale = Contents(), [], {}
    for result in results_of(source):
        if problem := result.problem():
            stale[result] = f"{result.title} of {result.run.when}: {problem}"
        else:
            held.append(result)
    cns = _take(held, Neighborhoods)
    if cns:
        contents.add(cns, without=("map",))
        _add_checks(contents, held, source, runner)
    columns = _main_columns(source, cns)
    if columns:
        with contents.trying("Tissue maps"):
            names = cns.titles if cns else {}
            contents.sections.append(map_section(source, columns[0], names, runner))
    images = _compared_images(held, cns)
    for column in columns:
        _add_counts(contents, held, source, column, images, runner)
    for result in held:
        contents.add(result)
    contents.left_out += [why for old, why in stale.items() if not contents.redid(old)]
    if not contents.sections:
        raise InputError(
            " ".join(["There is nothing to report.", *contents.left_out])
            if contents.left_out
            else "There is nothing to report: the cells have no types and no results. "
            "Gate or cluster them, or find neighborhoods, first."
        )
    if columns and not has_groups(source.images):
        contents.left_out.append(
            "Comparison by group: the sample sheet does not divide the images into "
            "groups. Give each image its patient and group."
        )
    return contents


def _main_columns(source: Source, cns: Neighborhoods | None) -> list[str]:
    """The CNs, their classes if any are merged, and the cell types."""
    if cns:
        merged = len(cns.legend(merged=True)) < len(cns.legend())
        return [CN, *([CLASS] if merged else []), cns.run.reads[0]]
    with suppress(InputError):
        return [source.resolve("cell_type")]
    usable = [run for run in source.runs.values() if not source.problem(run.analysis)]
    return [column for run in usable for column in run.columns if column in run.colors][
        :1
    ]


def _compared_images(held: list[Result], cns: Neighborhoods | None) -> list[str] | None:
    """The images for the counts that are added: what the user left out stays out."""
    last = next((r for r in held if isinstance(r, GroupComparison)), cns)
    return last.run.images if last else None


def _add_checks(
    contents: Contents, held: list[Result], source: Source, runner: Runner
) -> None:
    """The trust table and the sweep. Persistence is shown later, with its comparison."""
    with contents.trying(Trust.title):
        trust = _take(held, Trust) or trust_of(source, runner)
        contents.checks.append(trust)
        contents.add(trust)
    if sweep := _take(held, Sweep):
        contents.add(sweep)
    contents.checks += [result for result in held if isinstance(result, Persistence)]


def _add_counts(
    contents: Contents,
    held: list[Result],
    source: Source,
    column: str,
    images: list[str] | None,
    runner: Runner,
) -> None:
    """A column's abundance and comparison, as the user ran them or else by default."""
    with contents.trying(f"Abundance of {column}"):
        counted = _take(held, Abundance, column)
        contents.add(
            counted or count(source, AbundanceSettings(labels=column), images, runner)
        )
    with contents.trying(f"Comparison of {column}"):
        if compared := _take(held, GroupComparison, column):
            contents.add(compared)
        elif has_groups(source.images):
            gates = bool(populations_of(source, column))
            settings = ComparisonSettings(labels=column, gates=gates)
            contents.add(compare(source, settings, images, runner))
    for check in contents.checks:
        if isinstance(check, Persistence) and check.column == column:
            held.remove(check)
            contents.add(check)


def _take(held: list[Result], kind: type[R], column: str | None = None) -> R | None:
    """Remove and return the result of a kind; of counts, only the plain one of `column`."""
    for result in held:
        if isinstance(result, kind) and (column is None or _is_plain(result, column)):
            held.remove(result)
            return result
    return None


def _is_plain(result: Result, column: str) -> bool:
    settings = result.settings
    return (settings.labels, settings.measure, settings.within) == (
        column,
        "fraction",
        None,
    ) and getattr(settings, "group", "group") == "group"
