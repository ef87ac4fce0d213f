"""The `napari-cn` command.

A command is a function of its parser and its arguments. Only the chosen one is
imported, so `napari-cn --help` is instant.
"""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence

from napari_cn.errors import Cancelled, ImagesFailed, InputError, explained

# name: (module:function, summary)
COMMANDS = {
    "demo": ("demo:demo", "make a small cohort, analyze it and show the result"),
    "import": ("importing:import_", "import cell tables into a new or existing project"),
    "samples": ("importing:samples", "apply a sample sheet, or order the groups"),
    "attach": ("attach:attach", "add images and masks to a project, by name"),
    "scans": ("scans:scans", "make a project from multiplex IHC scans"),
    "view": ("view:view", "open a project in napari"),
    "gate": ("phenotype:gate", "give cells types by a tree of gates"),
    "cluster": ("phenotype:cluster", "group cells by their markers (sparse subspaces)"),
    "stages": ("phenotype:stages", "cluster stages at matched granularity"),
    "name-clusters": ("naming:name_clusters", "name and merge clusters"),
    "run": ("neighborhoods:run", "find cellular neighborhoods (CNs)"),
    "name": ("naming:name", "name and merge the CNs of the last run"),
    "apply": ("neighborhoods:apply", "assign cells with a saved model or an earlier run"),
    "runs": ("neighborhoods:runs", "list a project's neighborhood runs"),
    "finish": ("neighborhoods:finish", "finish a run that was interrupted"),
    "trust": ("trust:trust", "check each CN's spread over patients and its stability"),
    "sweep": ("trust:sweep", "compare fit and stability over the number of CNs"),
    "abundance": ("groups:abundance", "count labels or gates per image and patient"),
    "compare": ("groups:compare", "compare abundances between groups of patients"),
    "persistence": ("trust:persistence", "retest group differences with other settings"),
    "distances": ("proximity:distances", "measure how far apart cell types are"),
    "interactions": ("proximity:interactions", "test which cell types are neighbors"),
    "networks": ("networks:networks", "find networks of cell types by tumor zone"),
    "report": ("report:report", "write all results as one HTML page, with figures"),
    "export": ("export:export", "write the cells and results as CSV, parquet or h5ad"),
    "regions": ("export:regions", "write CN regions as GeoJSON for QuPath"),
}  # fmt: skip


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Exit 2 is bad input, 1 a failed image or disk, 130 an interrupt."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe cannot take "≤"
            stream.reconfigure(errors="replace")
    chosen = _parser().parse_args(argv)
    target, summary = COMMANDS[chosen.command]
    module, function = target.split(":")
    try:
        command = getattr(importlib.import_module(f"{__name__}.{module}"), function)
        parser = argparse.ArgumentParser(
            f"napari-cn {chosen.command}", description=command.__doc__ or summary
        )
        command(parser, chosen.arguments)
    except (InputError, ImagesFailed, OSError) as error:
        print(f"napari-cn: {explained(error)}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except (KeyboardInterrupt, Cancelled):
        print(
            "napari-cn: stopped. If a run was being saved, `napari-cn finish` completes it.",
            file=sys.stderr,
        )
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:14}{about}" for name, (_, about) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "napari-cn",
        usage="napari-cn COMMAND [ARGUMENTS]",
        description="Cellular neighborhoods and spatial statistics.\n\n"
        f"commands:\n{commands}",
        epilog="`napari-cn COMMAND --help` explains a command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS
    )
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser
