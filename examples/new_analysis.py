"""A whole analysis in small: how far each cell is from its k-th nearest neighbor.

In the package, each part below would be a module of the layer that heads it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from napari_cn.analysis.result import Plot, Result, record
from napari_cn.cli.running import run_analysis
from napari_cn.data.calibration import SYMBOLS, common_unit
from napari_cn.data.sources import as_source
from napari_cn.plots.style import new_figure, styled
from napari_cn.runner import Runner
from napari_cn.settings import check_whole, setting, settle
from napari_cn.widgets.parts.analysis_dock import AnalysisDock
from napari_cn.widgets.parts.form import Form

# core/


def median_spacing(points, k):
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) <= k:
        return np.nan
    return np.median(KDTree(points).query(points, [k + 1])[0])


# plots/


@styled
def spacing_bars(spacings, unit):
    figure = new_figure(4, 1 + 0.2 * len(spacings))
    axes = figure.add_subplot(xlabel=f"median spacing ({unit})")
    axes.barh(spacings.index, spacings)
    return figure


# analysis/


@dataclass(frozen=True, kw_only=True)
class SpacingSettings:
    k: int = setting(1, "Neighbor", "Which neighbor to measure to.", limits=(1, 50))

    def __post_init__(self):
        settle(self, k=check_whole("k", self.k, 1))


class Spacings(Result[SpacingSettings]):
    analysis, title, settings_type = "spacings", "Spacings", SpacingSettings

    @property
    def table(self):
        return self.run.tables["images"].set_index("image")

    @property
    def plots(self):
        unit = self.run.details["unit"]
        draw = partial(spacing_bars, self.table["spacing"], unit)
        return {"bars": Plot("Spacing by image", draw, lambda: self.table)}

    def methods(self):
        return f"Spacing was the median distance to neighbor {self.settings.k}."


def spacings(source, k=SpacingSettings.k, *, images=None, workers=None):
    settings, source = SpacingSettings(k=k), as_source(source)
    opened = source.open([], images)
    unit = common_unit({name: image.calibration for name, image in opened.items()})
    found = Runner.of(workers).map(partial(_measure, settings.k), opened, "Measuring")
    table = pd.DataFrame(found.items(), columns=["image", "spacing"])
    kept = {"details": {"unit": SYMBOLS[unit]}, "tables": {"images": table}}
    run = record(Spacings.analysis, settings, opened, [], calibrated=True, **kept)
    return Spacings(source, run).keep()


def _measure(k, image):
    return median_spacing(image.points() * image.scale, k)


# widgets/


class SpacingDock(AnalysisDock):
    function, command, result_type = "spacings", "spacings", Spacings
    analyze = staticmethod(spacings)  # not needed once it is `cn.spacings`

    def __init__(self, napari_viewer):
        super().__init__(napari_viewer)
        self.form = Form(SpacingSettings)
        self.build([self.form["k"]])

    def settings(self):
        return SpacingSettings(**self.form.values())

    def load(self, result):
        self.form.load(result.settings)


# cli/


def command(parser, argv):
    """Measure how far cells are from their neighbors."""
    run_analysis(parser, argv, spacings, SpacingSettings)
