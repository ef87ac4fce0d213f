"""A tree of gates, and the cells of one image sorted through it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_cn.core.abundance.area import tissue_area
from napari_cn.core.arrays import Mask
from napari_cn.core.gating.regions import Region
from napari_cn.core.gating.rules import Polygon, Rectangle, Rest, Signs, Values
from napari_cn.errors import InputError, listing
from napari_cn.settings import settle

Rule = Signs | Rectangle | Polygon | Region | Rest

MAX_GATES = 200


@dataclass(frozen=True)
class Gate:
    """The cells of `parent` (None: all cells) that pass `rule`.

    The rule is a text such as "CD8- FOXP3+", or `Signs`, a `Rectangle`, a `Polygon`, a
    `Region` or `Rest()`. A `flag`, such as KI67+, is counted but is no phenotype.
    `overrides` has another rectangle or polygon for some images, by their name.
    """

    name: str
    rule: Any
    parent: str | None = None
    _: KW_ONLY
    flag: bool = False
    overrides: Mapping[str, Rule] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A gate needs a name, not {self.name!r}.")
        settle(
            self,
            name=self.name.strip(),
            rule=Signs.parse(self.rule) if isinstance(self.rule, str) else self.rule,
            parent=str(self.parent or "").strip() or None,
            flag=bool(self.flag),
            overrides={str(image): rule for image, rule in self.overrides.items()},
        )
        self._check_rules()

    def _check_rules(self) -> None:
        if not isinstance(self.rule, Rule):
            raise InputError(
                f"The rule of {self.name!r} must be a text such as 'CD45+', cn.Signs, "
                f"cn.Rectangle, cn.Polygon, cn.Region or cn.Rest(), not {self.rule!r}."
            )
        for image, rule in self.overrides.items():
            drawn = isinstance(rule, Rectangle | Polygon)
            if not drawn or (type(rule), rule.markers) != (
                type(self.rule),
                self.rule.markers,
            ):
                raise InputError(
                    f"The override of {self.name!r} for {image!r} must be a rectangle "
                    "or polygon like the gate's own, on the same markers."
                )


def in_tree_order(gates: Iterable[Gate]) -> tuple[Gate, ...]:
    """Each gate followed by those below it. Siblings keep their order; the rest is last."""
    gates = sorted(gates, key=lambda gate: isinstance(gate.rule, Rest))
    _check_names(gates)

    def below(parent: str | None) -> Iterator[Gate]:
        for gate in gates:
            if gate.parent == parent:
                yield gate
                yield from below(gate.name)

    ordered = tuple(below(None))
    if len(ordered) < len(gates):
        raise InputError(_cycle(gates, {gate.name for gate in ordered}))
    return ordered


def _check_names(gates: Sequence[Gate]) -> None:
    if len(gates) > MAX_GATES:
        raise InputError(f"A tree has at most {MAX_GATES} gates, not {len(gates):,}.")
    names = Counter(gate.name for gate in gates)
    if twice := [name for name, n in names.items() if n > 1]:
        raise InputError(f"Several gates are named {listing(twice)}. Rename them.")
    for gate in gates:
        if gate.parent is not None and gate.parent not in names:
            raise InputError(
                f"The parent of {gate.name!r}, {gate.parent!r}, is not a gate. "
                f"Choose from {listing(names, 20)}, or give it no parent."
            )


def _cycle(gates: Sequence[Gate], rooted: set[str]) -> str:
    parents = {gate.name: gate.parent or "" for gate in gates}
    path = [next(name for name in parents if name not in rooted)]
    while path.count(path[-1]) < 2:
        path.append(parents[path[-1]])
    loop = " in ".join(map(repr, path[path.index(path[-1]) :]))
    return f"The gates form a cycle: {loop}. Give one of them another parent."


class Sorter:
    """Sorts cells through gates in tree order. Each gate is evaluated when first needed.

    `points` are (x, y) in µm, and regions are those of this image, from `Region.on`.
    """

    def __init__(
        self,
        gates: Sequence[Gate],
        thresholds: Mapping[str, float],
        values: Values,
        points: NDArray[np.float64],
        known: Mapping[str, Mask] | None = None,
    ) -> None:
        self.gates = {gate.name: gate for gate in gates}
        self.thresholds, self.values, self.points = thresholds, values, points
        self.passed: dict[str, Mask] = dict(known or {})
        """The cells that pass each gate's own rule, whatever its parent."""
        self._members: dict[str | None, Mask] = {None: np.ones(len(points), bool)}

    def members(self, name: str | None) -> Mask:
        """The cells in a gate: its rule and its parent."""
        if name is not None and name not in self._members:
            gate = self.gates[name]
            if name not in self.passed:
                self.passed[name] = self._passing(gate)
            self._members[name] = self.passed[name] & self.members(gate.parent)
        return self._members[name]

    def phenotypes(self) -> tuple[NDArray[np.int16], list[int]]:
        """Each cell's deepest gate as its position (-1: none), and each gate's overlap.

        Where siblings share cells, the first takes them; the overlap of a gate is the
        number of its cells that are in an earlier sibling too.
        """
        codes = np.full(len(self.points), -1, np.int16)
        position = {name: i for i, name in enumerate(self.gates)}
        taken: dict[str | None, Any] = {}
        overlaps = [0] * len(self.gates)
        for i, gate in enumerate(self.gates.values()):
            if not gate.flag:
                members, earlier = (
                    self.members(gate.name),
                    taken.get(gate.parent, False),
                )
                codes[members & (codes == position.get(gate.parent or "", -1))] = i
                overlaps[i] = int(np.count_nonzero(members & earlier))
                taken[gate.parent] = members | earlier
        return codes, overlaps

    def areas(self) -> list[float]:
        """The µm² in which each gate's cells can lie; NaN outside spatial gates."""
        areas: dict[str | None, float] = {None: np.nan}
        around: dict[str | None, list[Gate]] = {None: []}
        for name, gate in self.gates.items():
            areas[name], around[name] = areas[gate.parent], around[gate.parent]
            if isinstance(gate.rule, Region):
                around[name] = [*around[name], gate]
                areas[name] = self._area(around[name])
        return [areas[name] for name in self.gates]

    def _area(self, regions: Sequence[Gate]) -> float:
        """The µm² that nested regions have in common."""
        import shapely

        area = shapely.intersection_all(
            [g.rule.shape(self.points) for g in regions]
        ).area
        if not any(gate.rule.tissue_only for gate in regions):
            return area
        self.members(regions[-1].name)
        inside = np.logical_and.reduce([self.passed[gate.name] for gate in regions])
        return float(np.fmin(area, tissue_area(self.points[inside])))

    def _passing(self, gate: Gate) -> Mask:
        rule = gate.rule
        if isinstance(rule, Signs):
            return rule.holds(self.values, self.thresholds)
        if isinstance(rule, Region):
            return rule.holds(self.points)
        if not isinstance(rule, Rest):
            return rule.holds(self.values)
        rest = np.ones(len(self.points), bool)
        for other in self.gates.values():
            lineage = not other.flag and not isinstance(other.rule, Rest)
            if lineage and other.parent == gate.parent:
                rest &= ~self.members(other.name)
        return rest
