"""What became of every round of every ROI."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

import pandas as pd

from napari_cn.analysis.recipe import as_json
from napari_cn.analysis.result import Plot, Result
from napari_cn.analysis.scans.records import records
from napari_cn.analysis.scans.settings import ScanSettings
from napari_cn.data.project.project import Project
from napari_cn.data.run import Run
from napari_cn.errors import counted, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("image", "marker", "status", "residual_um", "measured", "lost_tissue", "note"),
    *("method", "inliers", "patches", "rotation", "scale", "shift_x", "shift_y"),
)
_TEXT = ("image", "marker", "status", "note", "method")
_STRETCHED = ", and stretched from 5% to 95% of its maximum in each image"
_STAINS = {
    "cmyk": "AEC was taken as the mean of the magenta and yellow of the CMYK model, "
    "relative to the color of the glass, after a 3 × 3 median filter",
    "aec": "AEC was separated from hematoxylin by color deconvolution",
    "dab": "DAB was separated from hematoxylin by color deconvolution",
}


class MeasuredScans(Result[ScanSettings]):
    """The images of a project that came from scans, and how well their rounds aligned."""

    analysis = "scans"
    title = "Scans"
    settings_type = ScanSettings
    citations = (
        "Tsujikawa T et al. (2017) Cell Rep 19:203.",
        "Ruifrok AC, Johnston DA (2001) Anal Quant Cytol Histol 23:291.",
        "Lowe DG (2004) Int J Comput Vis 60:91.",
    )

    @classmethod
    def gather(cls, project: Project, settings: ScanSettings) -> Self | None:
        """Make a run of what the stores record, if any came from scans."""
        if not (found := records(project)):
            return None
        rows = [
            {"image": n, **row}
            for n, record in found.items()
            for row in record["rounds"]
        ]
        numbers = {name: float for name in COLUMNS if name not in _TEXT}
        plain = as_json(settings)
        run = Run(
            analysis=cls.analysis,
            settings=plain,
            inputs={},
            reads=(),
            uses_calibration=False,
            details={
                "other_settings": [
                    n for n, r in found.items() if r["settings"] != plain
                ],
                "own_labels": [n for n, r in found.items() if r["own_labels"]],
                "stains": sorted(
                    {pair for r in found.values() for pair in r["stains"].items()}
                ),
            },
            tables={"rounds": pd.DataFrame(rows, columns=COLUMNS).astype(numbers)},
        )
        return cls(project, project.restamped(run, list(found))).keep()

    @property
    def project(self) -> Project:
        assert isinstance(self.source, Project)
        return self.source

    @property
    def rounds(self) -> pd.DataFrame:
        """A row per ROI and marker. `measured` is the share of cells that have a value;
        rotation, scale and shift lead from the round's scan to the nuclear scan."""
        return self.run.tables["rounds"].copy()

    @property
    def notes(self) -> list[str]:
        notes = []
        for row in self.rounds.fillna({"note": ""}).itertuples():
            where = f"{row.image}, {row.marker}"
            if row.note:
                notes.append(
                    f"{where}{'' if row.measured else ' is missing'}: {row.note}."
                )
            if row.lost_tissue >= 0.01:
                notes.append(
                    f"{where}: {row.lost_tissue:.0%} of the tissue is lost, and missing."
                )
            if 0 < row.measured < 0.9 - row.lost_tissue:
                notes.append(
                    f"{where}: the scan covers only {row.measured:.0%} of the cells."
                )
        if others := self.run.details["other_settings"]:
            notes.append(
                f"Measured with other settings than the rest: {listing(others)}."
            )
        return notes

    @property
    def plots(self) -> Mapping[str, Plot]:
        return {
            "rounds": Plot("Alignment of the rounds", self._draw, lambda: self.rounds)
        }

    def methods(self) -> str:
        steps = self._aligning, self._separating, self._segmenting, self._measuring
        return " ".join(filter(None, (step() for step in steps)))

    def _draw(self) -> "Figure":
        from napari_cn.plots.scans import round_grid

        return round_grid(self.rounds)

    def _aligning(self) -> str:
        rounds, chosen = self.rounds, self.settings
        counts = rounds["status"].value_counts()
        fates = {
            "aligned": f"aligned within {chosen.tolerance:g} µm",
            "accepted": "accepted as approximate",
            "manual": "aligned by hand",
            "approximate": "left out as approximate",
            "failed": "left out as failed",
        }
        tally = ", ".join(
            f"{counts[s]} {text}" for s, text in fates.items() if s in counts
        )
        return (
            f"In each of {counted(len(self.run.inputs), 'region')}, every round was "
            "registered to the hematoxylin round by a similarity transform, estimated "
            "from SIFT features or whole-image correlation and refined on patches of "
            f"tissue ({tally or 'no rounds'})."
        )

    def _separating(self) -> str:
        """A manifest may give a marker another stain than the settings do."""
        given, usual = self.run.details["stains"], self.settings.stain
        markers: dict[str, list[str]] = {}
        for marker in self.rounds["marker"].unique():
            for stain in [s for m, s in given if m == marker] or [usual]:
                markers.setdefault(stain, []).append(marker)
        return " ".join(
            f"For {', '.join(names)}, " * (len(markers) > 1)
            + f"{_STAINS[stain]}{_STRETCHED * self.settings.stretch}."
            for stain, names in markers.items()
        )

    def _segmenting(self) -> str:
        chosen, own = self.settings, len(self.run.details["own_labels"])
        if own == len(self.run.inputs):
            return "Cells were segmented with other software."
        return (
            "Nuclei were segmented in the deconvolved hematoxylin by a watershed "
            f"(smoothing {chosen.smoothing:g} µm, background {chosen.background:g} µm, "
            f"{chosen.threshold:g} × Otsu's threshold, separation {chosen.separation:g}, "
            f"{chosen.min_area:g} to {chosen.max_area:g} µm²)"
            f"{f', except in {own} segmented with other software' if own else ''}."
        )

    def _measuring(self) -> str:
        chosen = self.settings
        where = "within each nucleus"
        if chosen.expand:
            where += f" expanded by {chosen.expand:g} µm"
            where += f" (not for {', '.join(chosen.nuclear_markers)})" * bool(
                chosen.nuclear_markers
            )
        lost = " or on lost tissue" * chosen.find_lost_tissue
        return (
            f"Markers were averaged {where}, and are missing for cells outside a "
            f"round's scan{lost}."
        )

    def overview(self) -> pd.DataFrame:
        rounds = self.rounds
        table = self.source.images.reindex(self.run.images)[
            ["cells", "area", "patient", "group"]
        ]
        by_image = rounds[rounds["measured"] > 0].groupby("image", observed=True)
        used = by_image.size().reindex(table.index, fill_value=0)
        return table.assign(
            rounds=used, worst_residual_um=by_image["residual_um"].max()
        )
