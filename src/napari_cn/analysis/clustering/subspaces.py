"""Landmark sparse subspace clustering of a source."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from napari_cn.analysis.clustering.pool import Known, Labeled, Tally, drawn, marker_rows
from napari_cn.analysis.clustering.result import Clusters, class_column
from napari_cn.analysis.clustering.settings import SubspaceSettings as Settings
from napari_cn.analysis.clustering.subset import Subset, subset_of
from napari_cn.analysis.markers import check_markers, usual_markers
from napari_cn.analysis.neighborhoods.windows import UNCHANGED
from napari_cn.analysis.result import Plot
from napari_cn.analysis.sampling import shares, shuffled
from napari_cn.core.arrays import Floats
from napari_cn.core.clustering.coding import ALPHA, GAMMA
from napari_cn.core.clustering.subspaces import Labels, Subspaces, elbow, fit_subspaces
from napari_cn.core.clustering.transforms import Transform
from napari_cn.core.colors import distinct_colors
from napari_cn.data.image import Image
from napari_cn.data.sources import as_source
from napari_cn.errors import InputError, counted, listing
from napari_cn.runner import Runner, Workers
from napari_cn.threads import Threads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)


class SubspaceClusters(Clusters[Settings]):
    """What `cluster_subspaces` returns. `SubspaceClusters.of(source, name)` reopens it."""

    analysis = "subspaces"
    title = "Subspace clusters"
    settings_type = Settings
    citations = (
        "Elhamifar E, Vidal R (2013). Sparse subspace clustering. IEEE TPAMI 35:2765.",
        "Sundaram, Kim et al. (2022). Front Immunol 13:874255.",
    )

    @property
    def errors(self) -> pd.Series:
        """The elbow curve: by number of clusters, the squared error per cell."""
        return self.run.tables["elbow"].set_index("clusters")["error"]

    @property
    def elbow(self) -> int | None:
        """The number of clusters at which more stop helping much. It is a suggestion."""
        return elbow(self.errors.to_dict())

    @property
    def plots(self) -> dict[str, Plot]:
        curve = Plot("Elbow plot", self._elbow, self.errors.to_frame)
        return {**super().plots, "elbow": curve}

    def methods(self) -> str:
        settings, details = self.settings, self.run.details
        cells = self._cells.sum()
        within = f" within {settings.within}" if settings.within else ""
        sampled = f" on {details['fitted']:,} cells drawn evenly from the images"
        return (
            f"{counted(cells, 'cell')}{within} in {counted(len(self.run.inputs), 'image')} "
            f"were pooled and split into {len(self.labels)} groups by landmark sparse "
            "subspace clustering (Elhamifar and Vidal 2013; Sundaram et al. 2022). "
            f"Intensities of {', '.join(details['features'])} were {settings.transform_text}, "
            "and each cell was scaled to unit length and expressed through "
            f"{details['landmarks']} landmark cells by an elastic net (α = {ALPHA:g}, "
            f"γ = {GAMMA:g}). The graph of coefficients was clustered spectrally"
            f"{sampled if details['fitted'] < cells else ''} (seed {settings.seed})."
            + self._merging_text()
        )

    def _elbow(self) -> "Figure":
        from napari_cn.plots.clustering import elbow_plot

        return elbow_plot(self.errors, self.elbow, self.settings.n_clusters)


def cluster_subspaces(
    source: Any,
    markers: Sequence[str] | None = None,
    n_clusters: int = Settings.n_clusters,
    *,
    within: str | None = None,
    transform: str | None = Settings.transform,
    cofactor: float = Settings.cofactor,
    name: str = Settings.name,
    sample: int = Settings.sample,
    seed: int = Settings.seed,
    images: Iterable[str] | None = None,
    workers: Workers = None,
) -> SubspaceClusters:
    """Group cells by which markers they have together, whatever their brightness.

    One model covers all images. The column `name` gets each cell's cluster: 1 is the
    largest, and -1 is outside `within` or without any signal.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    markers
        The columns to use. A cell that lacks some is placed by the others.
    n_clusters
        How many groups to find. `result.plot("elbow")` helps to choose.
    within
        A gate by its name or rule ("Immune", "CD45+"), a Boolean column, or
        "COLUMN=LABEL".
    transform, cofactor
        "sqrt", "arcsinh" of value / `cofactor`, "percentile", or None for as given.
    name
        The new column. An imported column of that name stays, as `name (imported)`.
    sample, seed
        The most cells to fit on, and what decides them and the starts.
    images
        The names of the images to use; by default all.
    workers
        How many images to work on at once, or a dask.distributed client.
    """
    source, runner = as_source(source), Runner.of(workers)
    settings = Settings(
        markers=usual_markers(source) if markers is None else markers,
        n_clusters=n_clusters,
        within=within,
        transform=transform or "none",
        cofactor=cofactor,
        name=name,
        sample=sample,
        seed=seed,
    )
    with source.writing():
        markers = settings.markers or ()
        check_markers(source, markers)
        subset = subset_of(source, within)
        reads = (*dict.fromkeys([*markers, *subset.reads]),)
        name = settings.name
        SubspaceClusters.claim(source, name, [name, class_column(name)], reads)
        opened = source.open(reads, images)
        model, details, errors = _fit(
            _pool(opened, subset, settings, runner), settings, runner
        )
        model = replace(model, threads=runner.threads(len(opened)))
        step = partial(_label, model, markers, subset)
        tally = Tally(runner.map(step, opened, "Assigning", str, UNCHANGED))
        if tally.left_out:
            log.warning(
                "%s without signal got cluster -1.", counted(tally.left_out, "cell")
            )
        return SubspaceClusters.store(
            source,
            runner,
            settings,
            tally,
            {
                str(n): color
                for n, color in enumerate(distinct_colors(len(tally.order)), 1)
            },
            details,
            {"elbow": errors},
            opened=opened,
            reads=reads,
            calibrated=False,
        )


@dataclass(frozen=True, eq=False)
class _Model:
    transform: Transform
    subspaces: Subspaces
    known: Known
    threads: Threads

    def label(self, rows: Floats) -> Labels:
        return self.known.label(
            rows, lambda new: self.subspaces.assign(self.transform(new), self.threads)
        )


def _pool(
    opened: Mapping[str, Image], subset: Subset, settings: Settings, runner: Runner
) -> Floats:
    """The cells to fit on, in a random order that no order of rows or images changes."""
    most = shares({key: subset.size(i) for key, i in opened.items()}, settings.sample)
    if not any(most.values()):
        raise InputError(f"No cell is within {settings.within!r}. Check that gate.")
    items = {key: (opened[key], n) for key, n in most.items() if n}
    parts = runner.map(
        partial(_draw, subset, settings), items, "Sampling", advice=UNCHANGED
    )
    rows = np.concatenate(list(parts.values()))
    _check_enough(rows, settings)
    return rows[shuffled(rows.T, len(rows), settings.seed)]


def _draw(subset: Subset, settings: Settings, item: tuple[Image, int]) -> Floats:
    image, most = item
    rows = marker_rows(image, settings.markers or ())
    return drawn(image, rows, subset.members(image), most, settings.seed)


def _check_enough(rows: Floats, settings: Settings) -> None:
    if len(rows) <= settings.n_clusters:
        raise InputError(
            f"{settings.n_clusters} clusters need more than {counted(len(rows), 'cell')}. "
            "Ask for fewer, or take more cells."
        )
    gaps = np.isnan(rows)
    complete = int(np.count_nonzero(~gaps.any(axis=1)))
    missing = pd.Series(gaps.sum(axis=0), settings.markers).sort_values(ascending=False)
    worst = listing(missing.index[missing > 0], 4)
    if complete < len(rows) and complete <= settings.n_clusters:
        raise InputError(
            f"Landmarks need every marker, and only {counted(complete, 'cell')} have them "
            f"all. Leave out those that are missing most: {worst}."
        )
    if complete < len(rows):
        log.warning("Cells that lack %s are placed by their other markers.", worst)


def _fit(
    rows: Floats, settings: Settings, runner: Runner
) -> tuple[_Model, dict[str, Any], pd.DataFrame]:
    log.info(
        "Fitting %d clusters to %s.", settings.n_clusters, counted(len(rows), "cell")
    )
    runner.progress("Fitting")
    transform = Transform.fit(settings.transform, settings.cofactor, rows)
    threads = runner.threads()
    fit = fit_subspaces(transform(rows), settings.n_clusters, settings.seed, threads)
    details = {
        "features": settings.markers,
        "fitted": len(rows),
        "landmarks": len(fit.model.coder.landmarks),
    }
    errors = pd.DataFrame({"clusters": [*fit.errors], "error": [*fit.errors.values()]})
    return (
        _Model(transform, fit.model, Known.of(rows, fit.labels), threads),
        details,
        errors,
    )


def _label(
    model: _Model, markers: Sequence[str], subset: Subset, image: Image
) -> Labeled:
    rows, members = marker_rows(image, markers), subset.members(image)
    labels = np.full(len(rows), -1, np.int32)
    labels[members] = model.label(rows if members.all() else rows[members])
    return Labeled.of(
        image, rows, labels, len(model.subspaces.centers), int(members.sum())
    )
