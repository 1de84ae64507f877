"""What every learner builds: inputs, and concepts in layers above them."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from manylayer.errors import InputError
from manylayer.model.concept import Concept
from manylayer.model.profile import Profile
from manylayer.tables.column import Field
from manylayer.tables.names import match, respelled


class Graph:
    """Concepts sorted by layer, so that each comes after all of its parents."""

    def __init__(
        self,
        inputs: Iterable[Field],
        concepts: Iterable[Concept],
        skipped: Mapping[str, str] | None = None,
        profile: Profile | None = None,
        *,
        is_edited: bool = False,
    ) -> None:
        """`skipped` gives the reason for each column that the learner could not use.

        A graph `is_edited` if it holds work that learning its table again would not give back.
        """
        self.profile, self.is_edited = profile or Profile(), is_edited
        self.inputs = {field.name: field for field in inputs}
        self.skipped = dict(skipped or {})
        unsorted = {concept.name: concept for concept in concepts}
        self.layers = _layers(self.inputs, unsorted)
        self.concepts = {
            name: unsorted[name] for name in sorted(unsorted, key=self.layers.__getitem__)
        }

    @property
    def fields(self) -> dict[str, Field]:
        """Every input and concept."""
        return self.inputs | {name: concept.field for name, concept in self.concepts.items()}

    def changed(self, **parts: Any) -> "Graph":
        """A copy that is made with some other arguments."""
        own: dict[str, Any] = {"inputs": self.inputs.values(), "concepts": self.concepts.values()}
        own |= {"skipped": self.skipped, "profile": self.profile, "is_edited": self.is_edited}
        return Graph(**(own | parts))

    def for_checking(self) -> "Graph":
        """The graph of the concepts that cells are held to."""
        return self.changed(concepts=(one.for_checking() for one in self.concepts.values()))

    def own_name(self, typed: object) -> str:
        """A name as the model spells it, as `unit_price` for `Unit Price`; any other, as it is."""
        name = str(typed).strip()
        return next(iter(respelled([name], [*self.layers, *self.skipped])), name)

    def match(self, patterns: Iterable[object]) -> list[str]:
        """The concepts that these names or globs pick, lowest layer first."""
        names = map(self.own_name, patterns)
        return match(names, list(self.concepts), owner="model", noun="concept")

    def up_to(self, names: Collection[str]) -> "Graph":
        """The graph of these concepts and those that they rest on. The others are inputs."""
        kept = {*names, *self.upstream(names)}
        return self.changed(
            inputs=(f for n, f in self.fields.items() if n in self.inputs or n not in kept),
            concepts=(concept for name, concept in self.concepts.items() if name in kept),
        )

    def upstream(self, names: Iterable[str]) -> list[str]:
        """The columns that these concepts read, directly or not, lowest layer first."""
        tops, found = set(names), set[str]()
        for name, concept in reversed(self.concepts.items()):
            if name in tops or name in found:
                found.update(concept.parents)
        return [name for name in (*self.inputs, *self.concepts) if name in found]

    def downstream(self, names: Iterable[str]) -> list[str]:
        """The concepts that read these columns, directly or not, lowest layer first."""
        reached, found = set(names), []
        for name, concept in self.concepts.items():
            if not reached.isdisjoint(concept.parents):
                reached.add(name)
                found.append(name)
        return found


def in_order(reads: Mapping[str, Iterable[str]]) -> list[str]:
    """Every name, each after those that it reads."""
    try:
        return list(TopologicalSorter(reads).static_order())
    except CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise InputError(f"The rules form a cycle: {cycle}.") from None


def _layers(inputs: Iterable[str], concepts: Mapping[str, Concept]) -> dict[str, int]:
    """Every column's layer: 0 for an input, else one more than its deepest parent's."""
    layers = dict.fromkeys(inputs, 0)
    reads = {name: concept.parents for name, concept in concepts.items()}
    for name in in_order(reads):
        if name in reads:
            layers[name] = 1 + max((layers[parent] for parent in reads[name]), default=0)
        elif name not in layers:
            raise InputError(f"A rule reads {name!r}, which is neither an input nor a concept.")
    return layers
