"""The trust table of a run's CNs."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from napari_cn.analysis.groups.batches import batch_columns, confounding
from napari_cn.analysis.groups.samples import patients
from napari_cn.analysis.neighborhoods.columns import CLASS, CN
from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.analysis.result import Plot
from napari_cn.analysis.trust import cautions as rules
from napari_cn.analysis.trust.basis import (
    PART_OF_A_RUN,
    Check,
    cells_by_image,
    is_whole,
    record_check,
)
from napari_cn.analysis.trust.refits import FEWEST_PATIENTS
from napari_cn.analysis.trust.settings import TrustSettings
from napari_cn.core.trust import adjusted_rand, recovery
from napari_cn.errors import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from napari_cn.plots.heatmap import Column

HENNIG = (
    "Hennig C (2007). Cluster-wise assessment of cluster stability. "
    "Computational Statistics & Data Analysis 52:258."
)
_STABILITIES = {"seed_stability": "seed", "patient_stability": "resample"}
_SHOWN = {
    "cells": ("cells", "{cells:,} ({fraction:.1%})"),
    "patients": ("patients", "{patients}/{of_patients}"),
    "top_patient_share": ("largest patient", "{top_patient_share:.0%}"),
    "top_image_share": ("largest image", "{top_image_share:.0%}"),
    "batch_q": ("batch q", "{batch_q:.2g}"),
    "project_q": ("project q", "{project_q:.2g}"),
    "seed_stability": ("other seeds", "{seed_stability:.2f}"),
    "patient_stability": ("other patients", "{patient_stability:.2f}"),
}


def patients_of(cns: Neighborhoods) -> list[int]:
    """Which images are of one patient, whatever the patients are called."""
    return pd.factorize(patients(cns.source.images).loc[sorted(cns.run.images)])[
        0
    ].tolist()


class Trust(Check[TrustSettings]):
    """What `check_trust` returns. `Trust.of(source)` reopens it."""

    analysis = "trust"
    title = "Trust checks"
    settings_type = TrustSettings
    citations = (HENNIG,)

    @classmethod
    def beside(cls, cns: Neighborhoods) -> Self:
        """What is known of these CNs at once: stability only if it was checked."""
        run = cns.source.runs.get(cls.analysis)
        if run and run.details["cns"] == cns.run.columns[CN]:
            stored = cls(cns.source, run, cns)
            if not stored._regrouped():
                return stored
        return cls(
            cns.source, record_check(cls.analysis, cns, TrustSettings(), {}), cns
        )

    @property
    def checked(self) -> bool:
        """Whether the CNs were fitted again, so that their stability is known."""
        return "crossings" in self.run.tables

    def problem(self) -> str | None:
        problem = super().problem()
        if not problem and self._regrouped():
            return "The patients have changed since the CNs were checked. Check again."
        return problem

    @property
    def table(self) -> pd.DataFrame:
        """A row per CN, with its `cautions` in words last."""
        table = self._worded(merged=False)
        table.insert(0, "name", self.cns.model.classes)
        return table

    @property
    def by_class(self) -> pd.DataFrame:
        """`table`, with the CNs that share a name merged."""
        return self._worded(merged=True)

    @property
    def agreement(self) -> pd.Series:
        """The mean adjusted Rand index of the run with the fits of each kind."""
        scores = {
            name: pd.Series(map(adjusted_rand, self._crossed(kind)), dtype=float).mean()
            for name, kind in _STABILITIES.items()
        }
        return pd.Series(scores, name="ARI")

    @property
    def notes(self) -> list[str]:
        """Cautions about the study as a whole."""
        if (images := self._images) is None:
            return [PART_OF_A_RUN]
        notes = confounding(images)
        if len(images) > 1 and images["patient"].isna().all():
            notes.append("No patients are given, so each image counts as a patient.")
        if self.checked and patients(images).nunique() < FEWEST_PATIENTS:
            notes.append(f"Resampling needs at least {FEWEST_PATIENTS} patients.")
        if self.checked and self.cns.run.details["fitted"] is None:
            notes.append(
                "These CNs come from a saved model, so stability says whether these "
                "cells alone would give them."
            )
        return notes

    def columns(self, merged: bool = False) -> "list[Column]":
        """The measures as short texts, to stand beside the rows of a figure."""
        from napari_cn.plots.heatmap import Column

        table = self._measures(merged)
        raised = self._cautions(table)
        columns = []
        for key, (title, form) in _SHOWN.items():
            flagged = [key in found for found in raised]
            if any(flagged) or self._worth_showing(table, key):
                texts = [
                    "–" if pd.isna(row[key]) else form.format_map(row)
                    for row in table.to_dict("records")
                ]
                columns.append(Column(title, texts, flagged))
        return columns

    @property
    def plots(self) -> dict[str, Plot]:
        return {"trust": Plot("Trust in each CN", self._figure, self._table)}

    def methods(self) -> str:
        settings, images = self.settings, self._images
        text = (
            f"A patient was taken to carry a CN that made up {rules.CARRIED:.0%} of the "
            "patient's cells, or half its share of the cohort if that was less."
        )
        if images is not None and (batches := batch_columns(images)):
            text += (
                f" Association with {' and '.join(batches)} was tested on the patients' "
                "CN fractions by the Kruskal–Wallis test (with ranks within any patient "
                "found in several), with Benjamini–Hochberg correction."
            )
        if not self.checked:
            return text
        resampled = len(self._crossed("resample"))
        text += (
            f" CNs were fitted again with {counted(settings.seeds, 'other seed')}"
            + f" and on {counted(resampled, 'bootstrap sample')} of patients"
            * bool(resampled)
            + (
                f", from a pool of {n:,} windows"
                if (n := self.run.details["pool"])
                else ""
            )
            + ". A CN's stability is its mean Jaccard index with the most similar CN of "
            f"each fit (Hennig 2007); under {rules.STABLE} it was flagged."
        )
        return text

    @property
    def _images(self) -> pd.DataFrame | None:
        names = cells_by_image(self.cns).index
        return self.source.images.loc[names] if is_whole(self.cns) else None

    def _regrouped(self) -> bool:
        cns = self.cns
        return (
            self.checked
            and is_whole(cns)
            and self.run.details["patients"] != patients_of(cns)
        )

    def _crossed(self, kind: str) -> np.ndarray:
        """(fits, CNs, CNs): the cells in each CN of the run and each CN of a fit."""
        k = self.cns.settings.n_cns
        if not self.checked:
            return np.empty((0, k, k))
        table = self.run.tables["crossings"]
        return (
            table[table["kind"] == kind].iloc[:, 1:].to_numpy(float).reshape(-1, k, k)
        )

    def _measures(self, merged: bool) -> pd.DataFrame:
        counts, classes = cells_by_image(self.cns), None
        if merged:
            names = pd.Index(self.cns.model.classes, name=CLASS)
            counts, classes = (
                counts.T.groupby(names, sort=False).sum().T,
                names.factorize()[0],
            )
        table = rules.spread(counts, self._images)
        for name, kind in _STABILITIES.items():
            found = [recovery(crossed, classes) for crossed in self._crossed(kind)]
            table[name] = np.mean(found, axis=0) if found else np.nan
        return table

    def _cautions(self, table: pd.DataFrame) -> list[dict[str, str]]:
        n_images = self.cns.run.details["images"]
        return [rules.cautions(row, n_images) for row in table.to_dict("records")]

    def _worded(self, merged: bool) -> pd.DataFrame:
        table = self._measures(merged)
        return table.assign(
            cautions=[" ".join(c.values()) for c in self._cautions(table)]
        )

    def _worth_showing(self, table: pd.DataFrame, key: str) -> bool:
        if key not in table or key == "top_image_share":
            return False
        if key in ("patients", "top_patient_share"):
            return table["of_patients"].iloc[0] > 1
        return key not in _STABILITIES or table[key].notna().any()

    def _table(self, merged: bool = False, **_: Any) -> pd.DataFrame:
        return self.by_class if merged else self.table

    def overview(self) -> pd.DataFrame:
        table = self.table
        measures = {column.title: column.texts for column in self.columns()}
        return table[["name"]].assign(**measures, cautions=table["cautions"])

    def __repr__(self) -> str:
        table = self.overview()
        said = [
            f"CN {cn}: {text}" for cn, text in table.pop("cautions").items() if text
        ]
        return "\n".join([self.title, table.to_string(), *said, *self.notes])

    def _figure(self, merged: bool = False) -> "Figure":
        from napari_cn.plots.trust import trust_table

        said = list(self._worded(merged)["cautions"])
        return trust_table(
            self.cns.legend(merged), self.columns(merged), said, self.notes
        )
