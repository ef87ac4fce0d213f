"""Several projects analyzed as one."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.data.files import PathLike, numbered
from napari_cn.data.image import Deferred, Image
from napari_cn.data.image_table import joined
from napari_cn.data.project.project import Project, save_to
from napari_cn.data.run import Run
from napari_cn.data.source import Kind, Source
from napari_cn.errors import InputError, listing
from napari_cn.runner import Runner

log = logging.getLogger(__name__)


class Projects(Source):
    """Projects that share one model. Each keeps its results in its own folder.

    Images are called `project/image`. Patients with the same id in two projects are
    two people, unless `same_patients` says that they are one.
    """

    def __init__(
        self, projects: Iterable[Project | PathLike], same_patients: bool = False
    ) -> None:
        projects = list(projects)
        if not all(isinstance(p, Project | str | os.PathLike) for p in projects):
            raise InputError(
                "A list must hold projects or their folders. To analyze tables "
                "together, join them into one with an image column."
            )
        opened = [p if isinstance(p, Project) else Project(p) for p in projects]
        distinct = {project.path: project for project in opened}
        if not distinct:
            raise InputError("Give at least one project.")
        self.same_patients = same_patients
        self.projects: dict[str, Project] = {}
        for path in sorted(distinct, key=lambda path: (path.name, path)):
            self.projects[numbered(path.name, self.projects)] = distinct[path]
        self._mention_shared_patients()

    def __repr__(self) -> str:
        return f"<Projects {listing(self.projects)}>"

    def locate(self, image: str) -> tuple[Project, str]:
        """The project of an image, and the image's name there."""
        label, _, name = image.partition("/")
        return self.projects[label], name

    @property
    def images(self) -> pd.DataFrame:  # type: ignore[override]
        tables = []
        for label, project in self.projects.items():
            table = project.images.assign(project=label).add_prefix(f"{label}/", axis=0)
            if not self.same_patients:
                table["patient"] = [p and f"{label}/{p}" for p in table["patient"]]
            tables.append(table)
        return joined(tables)

    @property
    def columns(self) -> list[str]:
        return [*dict.fromkeys(c for p in self.projects.values() for c in p.columns)]

    @property
    def runs(self) -> dict[str, Run]:
        shares: dict[str, dict[str, Run]] = {}
        for label, project in self.projects.items():
            for analysis, run in project.runs.items():
                shares.setdefault(analysis, {})[label] = run
        return {analysis: _merged(runs) for analysis, runs in shares.items()}

    def check_output(self, path: Path) -> None:
        for project in self.projects.values():
            project.check_output(path)

    def kind(self, column: str) -> Kind:
        kinds = [p.kind(column) for p in self.projects.values() if column in p.columns]
        return Kind(all(k.labels for k in kinds), all(k.numbers for k in kinds))

    def input_rows(self, images: Sequence[str]) -> list[NDArray[np.integer]]:
        sizes = [project.images["cells"].sum() for project in self.projects.values()]
        starts = dict(zip(self.projects.values(), np.cumsum([0, *sizes]), strict=False))
        located = map(self.locate, images)
        return [starts[p] + p.store(name).input_rows() for p, name in located]

    def pending(self, analysis: str) -> list[str]:
        return [
            f"{label}/{name}"
            for label, project in self.projects.items()
            if analysis in project.runs
            for name in project.pending(analysis)
        ]

    def problem(self, analysis: str, _seen: Collection[str] = ()) -> str | None:
        runs = [project.runs.get(analysis) for project in self.projects.values()]
        if len({run and run.origin for run in runs}) > 1:
            return (
                f"{listing(self.projects)} hold results of different runs, which "
                "cannot be pooled. Run them together."
            )
        return super().problem(analysis, _seen)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with ExitStack() as stack:
            for project in self.projects.values():
                stack.enter_context(project.writing())
            yield

    def save(
        self,
        run: Run,
        columns: Mapping[str, Deferred] | None = None,
        runner: Runner | None = None,
    ) -> None:
        parts = []
        for project, keys in self._by_project(run.inputs):
            share = replace(run, inputs={n: run.inputs[key] for n, key in keys.items()})
            parts.append((project, share, keys))
        save_to(parts, columns, runner)

    def _open(self, columns: Sequence[str], names: Sequence[str]) -> dict[str, Image]:
        for column in columns:
            runs = [project.owner(column) for project in self.projects.values()]
            if (
                len({run and run.origin for run in runs})
                == 1
                < len({run and run.columns[column] for run in runs})
            ):
                raise InputError(
                    f"{listing(self.projects)} were named apart, so {column!r} cannot "
                    "be pooled. Apply names to them together."
                )
        opened: dict[str, Image] = {}
        for project, keys in self._by_project(names):
            if missing := set(columns).difference(project.columns, ["cell_id"]):
                raise InputError(
                    f"{project.name!r} has no column {listing(missing)}. If that is a "
                    "result or its names, make it on these projects together."
                )
            images = project._open(columns, list(keys))
            opened |= {keys[name]: image for name, image in images.items()}
        return opened

    def _by_project(
        self, images: Iterable[str]
    ) -> list[tuple[Project, dict[str, str]]]:
        """For each project concerned, its own names of the images and ours."""
        found: dict[Project, dict[str, str]] = {p: {} for p in self.projects.values()}
        for image in images:
            project, name = self.locate(image)
            found[project][name] = image
        return [(project, keys) for project, keys in found.items() if keys]

    def _mention_shared_patients(self) -> None:
        ids = pd.concat(
            [
                p.images["patient"].dropna().drop_duplicates()
                for p in self.projects.values()
            ]
        )
        if len(shared := ids[ids.duplicated()].unique()):
            log.warning(
                "Patient(s) %s occur in several projects and are taken to be %s.",
                listing(shared),
                "the same people"
                if self.same_patients
                else "different people (same_patients says otherwise)",
            )


def _merged(shares: Mapping[str, Run]) -> Run:
    """The newest of the projects' current runs, over all the images that it has."""
    newest = max(shares.values(), key=lambda run: run.created)
    inputs = {
        f"{label}/{name}": fingerprint
        for label, run in shares.items()
        for name, fingerprint in run.inputs.items()
        if run.origin == newest.origin
    }
    return replace(newest, inputs=inputs)
