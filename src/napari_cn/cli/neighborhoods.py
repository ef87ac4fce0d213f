"""The commands for cellular neighborhoods."""

from argparse import ArgumentParser
from collections.abc import Sequence

from napari_cn.analysis.neighborhoods.find import find_neighborhoods, finish_run
from napari_cn.analysis.neighborhoods.model import load_model
from napari_cn.analysis.neighborhoods.result import Neighborhoods, past_runs
from napari_cn.analysis.neighborhoods.settings import NeighborhoodSettings
from napari_cn.cli import running as common
from napari_cn.data.project.project import Project
from napari_cn.errors import InputError


def run(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Find cellular neighborhoods with one model over all images, and save each image."""
    common.run_analysis(parser, argv, find_neighborhoods, NeighborhoodSettings)


def apply(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Give cells the CNs, names and colors of an existing model, with no new fit."""
    common.add_projects(parser)
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument(
        "--model", metavar="FILE", help="from `napari-cn runs --save-model`"
    )
    model.add_argument(
        "--run", metavar="ID", help="an earlier run of the first project"
    )
    parser.add_argument("--labels", metavar="NAME", help="the column of cell types")
    common.add_images(parser)
    common.add_outputs(parser)
    common.add_workers(parser)
    args = parser.parse_args(argv)
    with common.running(args) as runner:
        source = common.open_source(args)
        saved = (
            load_model(args.model)
            if args.model
            else _run(args.projects[0], args.run).model
        )
        images = common.chosen_images(args, source)
        result = saved.assign(source, labels=args.labels, images=images, workers=runner)
    common.show(result, args)


def runs(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """List a project's neighborhood runs, or save the model of one."""
    parser.add_argument("project", metavar="PROJECT")
    parser.add_argument("--save-model", metavar="FILE", help="write a model as JSON")
    parser.add_argument(
        "--run", metavar="ID", help="whose model (default: the current run)"
    )
    args = parser.parse_args(argv)
    if args.save_model:
        _run(args.project, args.run).model.save(args.save_model)
        print(f"Wrote {args.save_model}")
        return
    current = Neighborhoods.of(project := Project(args.project)).run
    for result in past_runs(project):
        mark = "  (current)" if result.run.id == current.id else ""
        print(f"{result.run.id}  {result.caption}{mark}")
    if problem := project.problem(current.analysis):
        print(problem)


def finish(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Save the last neighborhood run to the images that it did not reach."""
    common.add_projects(parser)
    common.add_outputs(parser)
    common.add_workers(parser)
    args = parser.parse_args(argv)
    with common.running(args) as runner:
        result = finish_run(common.open_source(args), runner)
    common.show(result, args)


def _run(path: str, run_id: str | None) -> Neighborhoods:
    project = Project(path)
    if run_id is None:
        return Neighborhoods.of(project)
    if (found := project.history[run_id]).analysis != Neighborhoods.analysis:
        raise InputError(f"{run_id} is not a neighborhood run. See `napari-cn runs`.")
    return Neighborhoods(project, found)
