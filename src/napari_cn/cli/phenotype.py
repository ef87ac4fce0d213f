"""The commands that make cell types from markers."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Iterable, Sequence

from napari_cn.analysis.clustering.settings import StageSettings, SubspaceSettings
from napari_cn.analysis.clustering.stages import cluster_stages
from napari_cn.analysis.clustering.subspaces import cluster_subspaces
from napari_cn.analysis.gating import apply
from napari_cn.analysis.gating.result import GateSettings
from napari_cn.analysis.gating.scimap import read_scimap_gates
from napari_cn.cli import running as common
from napari_cn.cli.options import SEVERAL, add_settings, pair
from napari_cn.errors import InputError, listing


def gate(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Sort cells through a tree of gates, and save each cell's phenotype and memberships.
    Thresholds that the tree lacks are suggested."""
    common.add_projects(parser)
    common.add_images(parser)
    _add_tree(parser)
    add_settings(parser, GateSettings)
    common.add_outputs(parser)
    common.add_workers(parser)
    args = parser.parse_args(argv)
    if bool(args.gates) == bool(args.scimap_gates or args.scimap_phenotypes):
        parser.error("give either --gates, or one or both of scimap's tables")
    with common.running(args) as runner:
        gates = apply.as_gates(
            args.gates
            or read_scimap_gates(args.scimap_gates, args.scimap_phenotypes, args.log1p)
        )
        _check_known([*args.without, *dict(args.rename)], gates.markers)
        gates = gates.without_markers(*args.without).renamed(dict(args.rename))
        _check_known(dict(args.thresholds), gates.thresholded)
        gates = gates.with_thresholds(dict(args.thresholds))
        source = common.open_source(args)
        images = common.chosen_images(args, source)
        result = apply.gate(source, gates, args.name, images=images, workers=runner)
    common.show(result, args)
    if args.save_gates:
        result.gates.save(args.save_gates)
        print(f"Wrote {args.save_gates}")


def cluster(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Group cells by landmark sparse subspace clustering, with one model over all images.
    Plots: heatmap, map, elbow."""
    common.run_analysis(parser, argv, cluster_subspaces, SubspaceSettings)


def stages(parser: ArgumentParser, argv: Sequence[str]) -> None:
    """Cluster each stage or time point apart, about as finely as an anchor stage.
    Plots: flow, search, heatmap, map."""
    common.run_analysis(parser, argv, cluster_stages, StageSettings)


def _add_tree(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the tree")
    add = group.add_argument
    add(
        "--gates",
        metavar="FILE",
        help="a saved tree, or `immune` for the 17-population panel",
    )
    add("--scimap-gates", metavar="FILE", help="scimap's table of manual gates")
    add("--scimap-phenotypes", metavar="FILE", help="scimap's phenotype workflow")
    add(
        "--log1p",
        action=BooleanOptionalAction,
        default=True,
        help="scimap's gates are log(1 + intensity), and the cells are raw (default: on)",
    )
    add(
        "--without",
        **SEVERAL,
        metavar="MARKER",
        help="go without markers that the cells lack",
    )
    add(
        "--rename",
        **SEVERAL,
        type=pair,
        metavar="OLD=NEW",
        help="the column for a marker",
    )
    add(
        "--thresholds",
        **SEVERAL,
        type=_threshold,
        metavar="MARKER=X",
        help="shared thresholds",
    )
    add(
        "--save-gates",
        type=lambda text: common.output_path(text, (".json",)),
        metavar="FILE",
        help="write the tree as it was applied",
    )


def _check_known(given: Iterable[str], markers: Sequence[str]) -> None:
    if unknown := [marker for marker in given if marker not in markers]:
        raise InputError(
            f"The tree has no marker {listing(unknown)}. Choose from {listing(markers, 20)}."
        )


def _threshold(text: str) -> tuple[str, float]:
    marker, _, value = text.rpartition("=")
    try:
        return marker, float(value)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not of the form CD45=0.07") from None
