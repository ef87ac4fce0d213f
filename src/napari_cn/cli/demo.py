"""`napari-cn demo`: the whole path on a synthetic cohort."""

from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from napari_cn.analysis.groups.compare import compare_groups
from napari_cn.analysis.neighborhoods.find import find_neighborhoods
from napari_cn.cli.report import announce
from napari_cn.cli.running import add_workers, running
from napari_cn.cli.view import no_viewer, open_viewer
from napari_cn.core.windows import Nearest
from napari_cn.data.files import is_project
from napari_cn.data.project.project import Project
from napari_cn.data.samples.tumor import NICHES, cohort
from napari_cn.report.write import write_report


def demo(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Make a project of twelve synthetic patients, whose responders have more lymphoid
    follicles, find its neighborhoods, compare the groups, write the report and open
    the project in napari."""
    parser.add_argument(
        "folder",
        nargs="?",
        default="napari-cn-demo",
        type=Path,
        metavar="DIR",
        help="where the project and its report go (default: %(default)s)",
    )
    parser.add_argument("--no-viewer", action="store_true", help="only write the files")
    add_workers(parser)
    parser.set_defaults(quiet=True)
    args = parser.parse_args(argv)
    folder = _unused(args.folder)
    with running(args) as runner:
        project = Project.create(folder, cohort(), runner)
        result = find_neighborhoods(project, Nearest(15), len(NICHES), workers=runner)
        result.rename(result.suggest_names(), runner)
        print(result, compared := compare_groups(project, workers=runner), sep="\n\n")
        print(f"\n{compared.findings}\n\nWriting the report…", flush=True)
        report = write_report(project, project.path / "report.html", workers=runner)
    print(f"The project is in {project.path}")
    for name in ("map", "heatmap"):
        result.export(path := project.path / f"{name}.png", name)
        print(f"Wrote {path}")
    if reason := not args.no_viewer and no_viewer():
        print(f"napari was not opened: {reason}.")
    announce(report)
    if not (args.no_viewer or reason):
        open_viewer(project)


def _unused(folder: Path) -> Path:
    """`folder`, or a new one inside it if it holds anything: nothing is overwritten."""
    if not folder.is_dir() or not any(folder.iterdir()):
        return folder
    if is_project(folder):
        folder = folder.resolve()
        places = (folder.with_name(f"{folder.name}-{n}") for n in count(2))
    else:
        places = (folder / f"demo-{n}" for n in count(1))
    return next(place for place in places if not place.exists())
