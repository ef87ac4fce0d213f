"""The commands that name and merge CNs and clusters."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any

from napari_cn.analysis.neighborhoods.result import Neighborhoods
from napari_cn.cli import running as common
from napari_cn.cli.options import SEVERAL, pair
from napari_cn.data.source import Source
from napari_cn.errors import InputError, listing


def name(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Name the CNs of the last run. CNs that share a name merge into one class.
    Without names it shows the run and suggests some."""
    example = '1=Tumor 2=Tumor "3=T zone"'
    _name(parser, argv, "CN", example, lambda source, _: Neighborhoods.of(source))


def name_clusters(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Name the clusters of `cluster` or `stages`. Those that share a name merge.
    Without names it shows the result and suggests some."""
    parser.add_argument("--name", help="the clusters' column (default: the newest)")
    _name(parser, argv, "cluster", '1=B "Onset: 2=T"', _clusters)


def _name(
    parser: ArgumentParser,
    argv: Sequence[str],
    what: str,
    example: str,
    find: Callable[[Source, Namespace], Any],
) -> None:
    common.add_projects(parser)
    parser.add_argument(
        "--names",
        **SEVERAL,
        type=pair,
        metavar=f"{what.upper()}=NAME",
        help=f"such as {example}",
    )
    parser.add_argument(
        "--suggested",
        action="store_true",
        help=f"give unnamed {what}s their suggested names",
    )
    common.add_outputs(parser)
    common.add_workers(parser)
    args = parser.parse_args(argv)
    # `name study 1=Tumor` reads naturally too.
    given = dict(pair(word) for word in args.projects[1:] if "=" in word)
    args.projects[1:] = [word for word in args.projects[1:] if "=" not in word]
    with common.running(args) as runner:
        result = find(common.open_source(args), args)
        old = result.names
        suggested = {
            n: text for n, text in result.suggest_names().items() if not old[n - 1]
        }
        if names := (suggested if args.suggested else {}) | given | dict(args.names):
            result.rename(names, runner)
    common.show(result, args)
    if suggested and not names:
        print(
            "Suggested:", *(f"{n}={text}" for n, text in suggested.items()), sep="\n  "
        )


def _clusters(source: Source, args: Namespace) -> Any:
    from napari_cn.analysis.clustering.stage_result import StageClusters
    from napari_cn.analysis.clustering.subspaces import SubspaceClusters

    found: dict[str, Any] = {
        **SubspaceClusters.all(source),
        **StageClusters.all(source),
    }
    if not (
        wanted := [each for each in found.values() if args.name in (None, each.name)]
    ):
        way_out = (
            f"Choose from {listing(found)}" if found else "Cluster the cells first"
        )
        raise InputError(f"There are no such clusters to name. {way_out}.")
    return max(wanted, key=lambda result: result.run.created)
