"""The report on 20 million cells, and group comparisons against pandas and scipy."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import DATA, compare, main, measure, preload
from projects import study


def command(*words: str) -> Callable[[], object]:
    """A `napari-cn` command as a whole process."""
    line = [sys.executable, "-m", "napari_cn", *words, "--workers", "2", "--quiet"]
    return lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL)


def our_tests() -> Callable[[], object]:
    """Each cell type within each published CN of the Schürch cohort: 290 tests."""

    import napari_cn as cn

    preload("dask.local")
    cells = cn.read_cells(DATA / "cohorts/schurch2020_crc_codex.parquet")
    compare_groups = cn.compare_groups
    return lambda: compare_groups(cells, "cell_type", within="neighborhood10").table


def plain_tests() -> Callable[[], object]:
    """The same p and q with pandas and scipy, though no effects or intervals."""
    import pandas as pd
    from scipy import stats

    frame = pd.read_parquet(DATA / "cohorts/schurch2020_crc_codex.parquet")

    def work() -> object:
        keys = [frame[name] for name in ("groups", "patients", "neighborhood10")]
        shares = pd.crosstab(keys, frame["ClusterName"], normalize="index").unstack()
        p = [
            stats.mannwhitneyu(values[1].dropna(), values[2].dropna()).pvalue
            for _, values in shares.items()
        ]
        return stats.false_discovery_control(pd.Series(p).dropna())

    return work


def tests() -> None:
    compare("290 group tests, Schürch", measure(our_tests), measure(plain_tests), 2)


def large() -> None:
    """The limits are 1,000 MB of memory and 20 MB on disk."""
    path = study(40, 500_000)
    if not list(Path(path).glob("images/*/tables/cn")):
        measure(command, "run", path)
    with tempfile.TemporaryDirectory() as out:
        cost = measure(command, "report", path, f"{out}/report.html")
        size = sum(file.stat().st_size for file in Path(out).rglob("*")) / 1e6
    print(
        f"| Report on 40 × 500,000 cells | {cost.seconds:.1f} s "
        f"| {cost.megabytes:.0f} MB of memory | {size:.1f} MB on disk |"
    )


if __name__ == "__main__":
    main(tests=tests, large=large)
