"""Running the whole analysis, specimen by specimen, and saving it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import pandas as pd

from napari_cn.analysis.networks.choices import image_facts
from napari_cn.analysis.networks.collect import Collector
from napari_cn.analysis.networks.columns import ANALYSIS, ZONE
from napari_cn.analysis.networks.fit import Networks
from napari_cn.analysis.networks.job import Job
from napari_cn.analysis.networks.result import ZoneNetworks
from napari_cn.analysis.networks.settings import NetworkSettings as Settings
from napari_cn.analysis.result import record
from napari_cn.data.run import Run
from napari_cn.data.sources import as_source
from napari_cn.runner import Workers


def zone_networks(
    source: Any,
    tumor: str = Settings.tumor,
    *,
    section: str | None = Settings.section,
    specimen: str | None = Settings.specimen,
    dims: int | Literal["both"] = Settings.dims,
    zones: int | str = Settings.zones,
    bandwidth: float = Settings.bandwidth,
    trend: str = Settings.trend,
    types: Sequence[str] | None = None,
    labels: str = Settings.labels,
    transforms: Any = None,
    roster: Any = None,
    images: Iterable[str] | None = None,
    workers: Workers = None,
    **settings: Any,
) -> ZoneNetworks:
    """Find which types go together in each zone, given the trends and all other types.

    `Tumor zone` and each type's log density are written to the source. The method is
    ISPat-3D: please cite Bhadury et al. 2026, Sci Rep 16:5015.

    Parameters
    ----------
    source
        A Points layer, `Cells`, a `Project` or a list of projects.
    tumor
        The type whose density defines the zones.
    section
        The column of sections, "image" or "z". By default a column called section,
        else the planes of z, else slabs of a volume, else each image is one.
    specimen
        The column of specimens; each gets its own networks. By default the patient,
        else the image, or all images if each is a different section.
    dims
        3 for one trend through all sections, 2 for one in each, or "both" to compare
        them on the same cells. A single section is fitted in 2D.
    zones
        5 or 2 levels of tumor density, or the name of a column of zones, such as "CN".
    bandwidth
        The standard deviation of the density kernel, in µm.
    trend
        "corrected", "broad", or "fitted" as published.
    types, labels
        The types to use, and the column that holds them.
    transforms
        For sections that are not registered: a 3 × 3 matrix on the stored (x, y, 1) by
        section or by (specimen, section), or the path of a table of them.
    roster
        The `roster` of an earlier result, or the path that it was saved to.
    images
        The names of the images to use; by default all.
    workers
        How many groups to work on at once, or a dask.distributed client.
    **settings
        Any other field of `NetworkSettings`, such as `budget`, `align` or `seed`.
    """
    settings |= {
        "tumor": tumor,
        "section": section,
        "specimen": specimen,
        "dims": dims,
        "zones": zones,
        "bandwidth": bandwidth,
        "trend": trend,
        "types": types,
        "labels": labels,
        "transforms": transforms,
        "roster": roster,
    }
    source = as_source(source)
    with source.writing():
        job = Job(source, settings, images, workers)
        columns = Collector(job.study)
        tables: dict[str, list[pd.DataFrame]] = {}
        for each in job.specimens(fitting=True):
            with job.working_on(each.name):
                for name, parts in Networks(each, job.runner).tables().items():
                    tables.setdefault(name, []).extend(parts)
                columns.add(each)
        run = _record(job, columns, tables)
        job.runner.check()
        source.save(run, columns.deferred(), job.runner)
    return ZoneNetworks(source, run)


def _record(job: Job, columns: Collector, tables: dict[str, list[pd.DataFrame]]) -> Run:
    study, settings = job.study, job.study.settings
    colors = {} if settings.densities else study.source.colors(settings.labels)
    return record(
        ANALYSIS,
        settings,
        study.images,
        study.reads,
        calibrated=True,
        writes=columns.names,
        colors={ZONE: columns.colors} if columns.colors else {},
        details={
            "unit": study.unit,
            "nodes": [[name, colors.get(name)] for name in study.nodes],
            "zones_named": study.zone_labels is not None,
            "images": image_facts(
                study.source.images.loc[list(study.images)], settings
            ),
            "remarks": study.remarks,
            "transforms": study.transforms.as_json(),
            "roster_given": job.roster is not None,
        },
        tables={n: pd.concat(parts, ignore_index=True) for n, parts in tables.items()},
    )
