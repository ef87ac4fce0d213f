"""The commands that check CNs."""

from argparse import ArgumentParser
from collections.abc import Sequence

from napari_cn.analysis.trust.check import check_trust
from napari_cn.analysis.trust.persistence import check_persistence
from napari_cn.analysis.trust.settings import (
    PersistenceSettings,
    SweepSettings,
    TrustSettings,
)
from napari_cn.analysis.trust.sweep import sweep_cns
from napari_cn.cli.running import run_analysis


def trust(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Check each CN of the last run: its size, its spread over patients and batches,
    and whether it is found again with other seeds and resampled patients."""
    run_analysis(parser, argv, check_trust, TrustSettings, skip=["images"])


def sweep(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Measure fit and stability over a range of numbers of CNs. No cell is labeled:
    choose a number, and give it to `napari-cn run`."""
    run_analysis(parser, argv, sweep_cns, SweepSettings, skip=["n_cns"])


def persistence(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Say whether the groups' differences in the CNs of the last run persist under
    other window sizes, numbers of CNs and seeds."""
    skip = ["ordered", "stars"]
    run_analysis(parser, argv, check_persistence, PersistenceSettings, skip)
