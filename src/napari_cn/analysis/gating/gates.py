"""A gate tree with its thresholds: editing it, and its JSON form."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Any, Self, get_args

from napari_cn.core.gating.regions import Region
from napari_cn.core.gating.rules import Rest, Signs, finite
from napari_cn.core.gating.tree import Gate, Rule, in_tree_order
from napari_cn.data.files import PathLike, read_document, write_document
from napari_cn.data.labels import UNASSIGNED, as_name
from napari_cn.errors import InputError, listing
from napari_cn.settings import settle

KIND, VERSION = "gate tree", 1
_RULES: dict[str, Any] = {kind.__name__.lower(): kind for kind in get_args(Rule)}


@dataclass(frozen=True)
class Gates:
    """A tree of gates. It never changes: each edit returns a new one.

    Parameters
    ----------
    gates
        The gates. Where siblings share cells, the first names their phenotype.
    thresholds
        By marker, the value above which a cell is positive, in every gate and image.
        Those left out are suggested when the tree is applied.
    overrides
        By image name, thresholds that hold there instead.

    Examples
    --------
    >>> print(Gates([Gate("T", "CD3+"), Gate("Treg", "CD8- FOXP3+", "T")], {"CD3": 2}))
    T: CD3+
      Treg: CD8− FOXP3+
    Thresholds: CD3 2, FOXP3 not set, CD8 not set
    """

    gates: Sequence[Gate] = ()
    thresholds: Mapping[str, float] = field(default_factory=dict)
    overrides: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        gates = list(self.gates)
        if strays := [gate for gate in gates if not isinstance(gate, Gate)]:
            raise InputError(f"A tree is a list of cn.Gate, but it has {strays[0]!r}.")
        if kept := [gate.name for gate in gates if gate.name in (UNASSIGNED, "-1")]:
            raise InputError(
                f"{kept[0]!r} is kept for cells in no gate. Rename the gate."
            )
        overrides = {as_name(k): _checked(v) for k, v in dict(self.overrides).items()}
        settle(self, gates=in_tree_order(gates))
        settle(self, thresholds=_checked(self.thresholds))
        settle(self, overrides={k: v for k, v in overrides.items() if v})

    def __iter__(self) -> Iterator[Gate]:
        return iter(self.gates)

    def __len__(self) -> int:
        return len(self.gates)

    def __getitem__(self, name: str) -> Gate:
        for gate in self:
            if gate.name == name:
                return gate
        raise InputError(
            f"There is no gate {name!r}. Choose from {listing(self.names, 20)}."
        )

    def __str__(self) -> str:
        lines = [
            f"{'  ' * (len(self.path(g.name)) - 1)}{g.name}: {g.rule}" for g in self
        ]
        values = [
            f"{m} {self.thresholds[m]:g}" if m in self.thresholds else f"{m} not set"
            for m in self.thresholded
        ]
        return "\n".join(lines + [f"Thresholds: {', '.join(values)}"] * bool(values))

    @property
    def names(self) -> list[str]:
        return [gate.name for gate in self]

    @property
    def markers(self) -> list[str]:
        """Every marker that a rule reads."""
        return [*dict.fromkeys(m for gate in self for m in gate.rule.markers)]

    @property
    def thresholded(self) -> list[str]:
        """The markers that need a threshold."""
        signs = (gate.rule for gate in self if isinstance(gate.rule, Signs))
        return [*dict.fromkeys(m for rule in signs for m in rule.markers)]

    @property
    def regions(self) -> list[Gate]:
        return [gate for gate in self if isinstance(gate.rule, Region)]

    @property
    def adjusted_images(self) -> list[str]:
        """The images that have a threshold, rectangle or polygon of their own."""
        return [
            *dict.fromkeys([*self.overrides, *(i for g in self for i in g.overrides)])
        ]

    def path(self, name: str | None) -> list[Gate]:
        """A gate after the gates above it."""
        return [] if name is None else [*self.path((gate := self[name]).parent), gate]

    def deciding(self, name: str, phenotype: bool = False) -> set[str]:
        """The markers that decide who is in a gate, or who has it as a `phenotype`."""
        lineage = [gate for gate in self if not gate.flag]
        gates = [gate for gate in lineage if phenotype and gate.parent == name]
        for gate in self.path(name):
            earlier = self.names[: self.names.index(gate.name)] if phenotype else ()
            gates += [gate] + [
                other
                for other in lineage
                if other.parent == gate.parent
                and (isinstance(gate.rule, Rest) or other.name in earlier)
            ]
        return {marker for gate in gates for marker in gate.rule.markers}

    def threshold(self, marker: str, image: str | None = None) -> float | None:
        """The threshold that holds in an image, or the shared one."""
        return self.overrides.get(image or "", {}).get(
            marker, self.thresholds.get(marker)
        )

    def with_thresholds(
        self, thresholds: Mapping[str, float | None], image: str | None = None
    ) -> Self:
        """With other shared thresholds, or those of one image. None takes one away."""
        old = self.thresholds if image is None else self.overrides.get(image, {})
        new = {m: t for m, t in {**old, **thresholds}.items() if t is not None}
        if image is None:
            return replace(self, thresholds=new)
        return replace(self, overrides={**self.overrides, image: new})

    def with_gate(self, gate: Gate, instead_of: str | None = None) -> Self:
        """With one more gate, or with it in the place of another, above the same gates."""
        if instead_of is None:
            return replace(self, gates=[*self, gate])
        old = self[instead_of]
        gates = [
            gate
            if g is old
            else replace(g, parent=gate.name)
            if g.parent == old.name
            else g
            for g in self
        ]
        return replace(self, gates=gates)

    def within(self, gate: Gate) -> Self:
        """With a new root, such as a spatial gate, above all the gates."""
        below = [g if g.parent else replace(g, parent=gate.name) for g in self]
        return replace(self, gates=[gate, *below])

    def without(self, *names: str) -> Self:
        """Without some gates and all below them."""
        gone = {self[name].name for name in names}
        kept = [g for g in self if gone.isdisjoint(a.name for a in self.path(g.name))]
        return replace(self, gates=kept)

    def without_markers(self, *markers: str) -> Self:
        """For cells that lack some markers: the rules go without them.

        A gate goes too, with those below it, if it is drawn on one of them or has no
        other positive marker.
        """
        rules = {gate.name: _without(gate.rule, set(markers)) for gate in self}
        kept = self.without(*(name for name, rule in rules.items() if rule is None))
        return replace(kept, gates=[replace(g, rule=rules[g.name]) for g in kept])

    def renamed(self, markers: Mapping[str, str]) -> Self:
        """For cells whose markers go by other names: `{"CD8a": "CD8"}`."""

        def keyed(thresholds: Mapping[str, float]) -> dict[str, float]:
            moved = {markers[m]: t for m, t in thresholds.items() if m in markers}
            return {m: t for m, t in thresholds.items() if m not in markers} | moved

        gates = [
            replace(
                gate,
                rule=gate.rule.renamed(markers),
                overrides={i: r.renamed(markers) for i, r in gate.overrides.items()},
            )
            for gate in self
        ]
        overrides = {image: keyed(own) for image, own in self.overrides.items()}
        return type(self)(gates, keyed(self.thresholds), overrides)

    def as_json(self) -> dict[str, Any]:
        return {
            "gates": [_gate_json(gate) for gate in self],
            "thresholds": self.thresholds,
            "overrides": self.overrides,
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """The inverse of `as_json`. A rule may also be a text such as "CD45+"."""
        try:
            return cls(**{**content, "gates": [*map(_read_gate, content["gates"])]})
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            why = (
                f"{error} is missing or unknown"
                if isinstance(error, KeyError)
                else error
            )
            raise InputError(
                f"This is not a sound gate tree: {why}. Compare it with a saved one."
            ) from error

    def save(self, path: PathLike) -> None:
        """Write the tree, its thresholds and its regions as JSON."""
        write_document(path, KIND, VERSION, self.as_json())


def load_gates(path: PathLike) -> Gates:
    """The tree that `Gates.save` wrote."""
    return Gates.from_json(read_document(path, KIND, VERSION))


def _without(rule: Rule, markers: set[str]) -> Rule | None:
    if markers.isdisjoint(rule.markers):
        return rule
    if not isinstance(rule, Signs) or markers >= {*rule.positive, *rule.any_positive}:
        return None
    return Signs(*(tuple(m for m in ms if m not in markers) for ms in astuple(rule)))


def _checked(thresholds: Mapping[str, Any]) -> dict[str, float]:
    items = dict(thresholds).items()
    return {str(m): finite(f"The threshold of {m!r}", value) for m, value in items}


def _gate_json(gate: Gate) -> dict[str, Any]:
    def rule(value: Rule) -> dict[str, Any]:
        content = {key: each for key, each in asdict(value).items() if each != ()}
        return {"kind": type(value).__name__.lower(), **content}

    overrides = {image: rule(own) for image, own in gate.overrides.items()}
    extras = {"parent": gate.parent, "flag": gate.flag, "overrides": overrides}
    given = {key: value for key, value in extras.items() if value}
    return {"name": gate.name, "rule": rule(gate.rule), **given}


def _read_gate(content: Mapping[str, Any]) -> Gate:
    def rule(value: Any) -> Any:
        if isinstance(value, str):
            return value
        return _RULES[value["kind"]](**{k: v for k, v in value.items() if k != "kind"})

    overrides = {image: rule(r) for image, r in content.get("overrides", {}).items()}
    return Gate(**{**content, "rule": rule(content["rule"]), "overrides": overrides})
