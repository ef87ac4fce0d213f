"""Time a job and its peer in fresh processes, and print them as a table row."""

import importlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(
    os.environ.get("NAPARI_CN_DATA", Path(__file__).parents[2] / "shared" / "data")
)
"""The folder of public data."""

Job = Callable[..., Callable[[], object]]
"""A function that does the untimed set-up and returns the work to be timed."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """Peak resident memory of the whole process, set-up and libraries included."""


def preload(*modules: str) -> None:
    """Import in the set-up what napari-cn would on first use, as the peers' set-ups do."""
    for module in modules:
        importlib.import_module(module)


def measure(job: Job, *args: Any, python: str = sys.executable) -> Cost:
    """Run `job(*args)()` in a new process, possibly of another environment."""
    script = job.__code__.co_filename
    command = [python, script, "--job", job.__name__, json.dumps(args)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return Cost(*json.loads(output.stdout.splitlines()[-1]))


def compare(case: str, ours: Cost, peer: Cost, target: float) -> None:
    """Print a Markdown row: both costs, the speed ratio and its target."""
    ratio = peer.seconds / ours.seconds
    print(
        f"| {case} | {ours.seconds:.2f} s, {ours.megabytes:,.0f} MB "
        f"| {peer.seconds:.2f} s, {peer.megabytes:,.0f} MB "
        f"| {ratio:.1f}× | {target:g}×{'' if ratio >= target else ', missed'} |",
        flush=True,
    )


def main(**cases: Callable[[], None]) -> None:
    """Run the cases named on the command line, or all of them."""
    if sys.argv[1:2] == ["--job"]:
        _run_job(getattr(sys.modules["__main__"], sys.argv[2]), json.loads(sys.argv[3]))
        return
    for name in sys.argv[1:] or cases:
        cases[name]()


def _run_job(job: Job, args: list[Any]) -> None:
    work = job(*args)
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    print(json.dumps([seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)]))
