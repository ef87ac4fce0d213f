"""From one specimen's residuals to its networks, with their intervals."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_cn.analysis.networks.model import ZoneModel, fit_model
from napari_cn.analysis.networks.specimen import Residuals, Specimen
from napari_cn.analysis.networks.tables import by_zone, pair_table
from napari_cn.core.arrays import Floats
from napari_cn.core.networks.bootstrap import (
    Moments,
    choose_blocks,
    intervals,
    too_few_blocks,
)
from napari_cn.errors import listing
from napari_cn.runner import Runner

_BOOTSTRAP = 2  # a stream of random numbers
_AT_ONCE = 100  # bootstrap samples
_FEWEST_CELLS = 10  # of a type, for its edges to have intervals


@dataclass(frozen=True, eq=False)
class Network:
    """One specimen's fit in two or three dimensions."""

    residuals: Residuals
    model: ZoneModel
    samples: Floats | None
    """The (samples, zones, types, types) partial correlations of the bootstrap."""
    n_blocks: Floats


class Networks:
    """A specimen's fits, which share their roster and their bootstrap draws."""

    def __init__(self, specimen: Specimen, runner: Runner) -> None:
        self._specimen, self._runner = specimen, runner
        tissue, rows, fits = specimen.tissue, specimen.roster, specimen.fits
        present, self._zones = np.unique(specimen.zones[rows], return_inverse=True)
        self._zone_names = [specimen.zone_names[i] for i in present]
        self._rare = _rare_types(specimen)
        residuals = {dims: specimen.residuals(dims) for dims in fits}
        self._blocks = choose_blocks(
            tissue.points[rows],
            tissue.sections[rows],
            self._zones,
            residuals[fits[0]].values,
            specimen.settings.bandwidth,
        )
        self._fits = {dims: self._fit(residuals[dims]) for dims in fits}
        self._mention(self._fits[fits[0]])

    def tables(self) -> dict[str, list[pd.DataFrame]]:
        """The specimen's share of each of the run's tables."""
        specimen = self._specimen
        tables = {"roster": [specimen.describe(specimen.roster)]}
        for dims, fit in self._fits.items():
            own = {
                "edges": fit.model.edges_with(
                    **self._bounds(fit.model.factors.partial, fit.samples)
                ),
                "log": fit.residuals.log,
                "factors": fit.model.as_table(),
                "fits": pd.DataFrame([self._about(fit)]),
            }
            if specimen.settings.keep_residuals:
                own["residuals"] = pd.DataFrame(fit.residuals.values).add_prefix(
                    "type "
                )
            for name, table in own.items():
                table = table.assign(specimen=specimen.name, dims=dims)
                tables.setdefault(name, []).append(table)
        if len(self._fits) > 1:
            tables["comparison"] = [self._comparison().assign(specimen=specimen.name)]
        return tables

    def _fit(self, residuals: Residuals) -> Network:
        specimen, settings = self._specimen, self._specimen.settings
        self._runner.progress("Fitting networks")
        moments = Moments(residuals.values, self._zones, self._blocks.codes)
        model, fit = fit_model(
            moments, specimen.nodes, self._zone_names, settings, self._runner.check
        )
        rng, samples = np.random.default_rng([settings.seed, _BOOTSTRAP]), []
        for done in range(0, settings.bootstraps, _AT_ONCE):
            self._runner.progress("Bootstrapping", done, settings.bootstraps)
            drawn = moments.resampled(min(_AT_ONCE, settings.bootstraps - done), rng)
            samples.append(fit.refit(*drawn).partial)
        pooled = np.concatenate(samples) if samples else None
        return Network(residuals, model, pooled, moments.effective_blocks)

    def _bounds(
        self, estimates: Floats, samples: Floats | None, most: float = 1
    ) -> dict[str, Any]:
        low = high = agreement = np.full(estimates.shape, np.nan)
        if samples is not None:
            n_blocks = next(iter(self._fits.values())).n_blocks
            low, high, agreement = intervals(
                estimates, samples, n_blocks, self._blocks.kept
            )
        unknown = np.where(self._rare[:, None] | self._rare, np.nan, 0)
        low, high = low.clip(min=-most) + unknown, high.clip(max=most) + unknown
        firm = (low > 0) | (high < 0)
        return {"low": low, "high": high, "sign_agreement": agreement, "firm": firm}

    def _comparison(self) -> pd.DataFrame:
        deep, flat = self._fits[3], self._fits[2]
        samples = None
        if deep.samples is not None and flat.samples is not None:
            samples = deep.samples - flat.samples
        arrays = {
            "partial_3d": deep.model.factors.partial,
            "partial_2d": flat.model.factors.partial,
        }
        arrays["difference"] = arrays["partial_3d"] - arrays["partial_2d"]
        arrays |= self._bounds(arrays["difference"], samples, most=2)
        return by_zone(
            {
                zone: pair_table(
                    deep.model.types, **{k: a[i] for k, a in arrays.items()}
                )
                for i, zone in enumerate(self._zone_names)
            }
        )

    def _about(self, fit: Network) -> dict[str, Any]:
        tissue = self._specimen.tissue
        return {
            "cells": len(tissue.points),
            "sections": len(tissue.section_names),
            "roster": len(self._zones),
            "resampled": self._blocks.kind,
            "blocks": int(self._blocks.codes.max()) + 1,
            **fit.model.diagnostics,
        }

    def _mention(self, fit: Network) -> None:
        model, warn = fit.model, self._specimen.warn
        if model.inactive:
            warn(
                f"Absent or constant, and so without edges: {listing(model.inactive)}."
            )
        for zone, varies in zip(model.counts, model.factors.varies, strict=True):
            flat = set(np.array(model.types)[~varies]).difference(model.inactive)
            if flat:
                warn(
                    f"Constant in zone {zone!r}, so no edges there: {listing(sorted(flat))}."
                )
        if fit.samples is not None:
            self._mention_missing_intervals(fit)

    def _mention_missing_intervals(self, fit: Network) -> None:
        model, warn = fit.model, self._specimen.warn
        if rare := list(compress(model.types, self._rare)):
            warn(f"Under {_FEWEST_CELLS} cells, so no firm edges: {listing(rare)}.")
        if compact := list(compress(model.counts, too_few_blocks(fit.n_blocks))):
            warn(
                f"Too small an area for intervals, so no firm edges: {listing(compact)}."
            )


def _rare_types(specimen: Specimen) -> NDArray[np.bool_]:
    """The types whose few kernels span many blocks, which then agree by construction."""
    types = specimen.tissue.types
    counts = np.bincount(types[types >= 0], minlength=len(specimen.nodes))
    return (counts > 0) & (counts < _FEWEST_CELLS)
