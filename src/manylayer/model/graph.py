"""What every learner builds: inputs, and concepts in layers above them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from manylayer.errors import InputError
from manylayer.language.functions import calls
from manylayer.language.nodes import Across, Function, Ref, needs
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.operators.operator import ALIKE, Type
from manylayer.language.types import type_of
from manylayer.model.concept import Concept
from manylayer.model.profile import Profile
from manylayer.tables.column import Field, Kind
from manylayer.tables.names import match, quoted, respelled

_KINDS: dict[Type | None, Kind] = {
    Type.FLAG: Kind.FLAG,
    Type.DATE: Kind.DATE,
    Type.TIME: Kind.DURATION,
    Type.TEXT: Kind.TEXT,
}


class Graph:
    """Concepts sorted by layer, so that each comes after its parents.

    The exception is a recurrence, whose concepts may read each other and themselves on other rows.

    Attributes:
        recurrences: For each concept that rests on itself, all those of its recurrence.
    """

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
        self.recurrences = _recurrences(unsorted)
        self.layers = _layers(self.inputs, unsorted, self.recurrences)
        self.concepts = {
            name: unsorted[name] for name in sorted(unsorted, key=self.layers.__getitem__)
        }

    @property
    def fields(self) -> dict[str, Field]:
        """Every input and concept."""
        return self.inputs | {name: concept.field for name, concept in self.concepts.items()}

    @cached_property
    def across(self) -> list[str]:
        """The concepts whose own rules read other rows."""
        return [name for name, concept in self.concepts.items() if concept.hidden]

    @cached_property
    def hidden(self) -> dict[str, Across]:
        """What the rules read of other rows, by the names of the hidden columns that hold it."""
        return {k: node for name in self.across for k, node in self.concepts[name].hidden.items()}

    @cached_property
    def within_row(self) -> "Graph":
        """The graph that has the hidden columns as inputs, and so can take any rows alone."""
        if not self.hidden:
            return self
        fields = self.fields
        added = [hidden_field(name, node, fields) for name, node in self.hidden.items()]
        concepts = (concept.within_row() for concept in self.concepts.values())
        local = self.changed(inputs=[*self.inputs.values(), *added], concepts=concepts)
        local.layers |= self.layers
        local.concepts = {name: local.concepts[name] for name in self.concepts}
        return local

    def stages(self) -> list[list[str]]:
        """The concepts in an order for computing whole columns. A recurrence is one stage."""
        if not self.recurrences:
            return [[name] for name in self.concepts]
        firsts = {name: min(self.recurrences.get(name, [name])) for name in self.concepts}
        stages, reads = defaultdict(list), defaultdict[str, list[str]](list)
        for name, concept in self.concepts.items():
            stages[first := firsts[name]].append(name)
            reads[first] += (firsts[p] for p in concept.parents if firsts.get(p, first) != first)
        return [stages[first] for first in in_order(reads)]

    @property
    def functions(self) -> dict[str, Function]:
        """The functions that the printed rules call, by name."""
        callers = (concept for concept in self.concepts.values() if concept.functions)
        return {c.function.name: c.function for one in callers for c in calls(one.printed)}

    def changed(self, **parts: Any) -> "Graph":
        """A copy that is made with some other arguments."""
        own: dict[str, Any] = {"inputs": self.inputs.values(), "concepts": self.concepts.values()}
        own |= {"skipped": self.skipped, "profile": self.profile, "is_edited": self.is_edited}
        return Graph(**(own | parts))

    def check_one_table(self, work: str) -> None:
        """Refuse work that cannot be done on a graph of several tables."""
        if self.profile.tables:
            raise InputError(
                f"{work} takes a model of one table, and this one joins "
                f"{quoted([*self.profile.tables])}. Learn one of them alone, with --from."
            )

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
        found = reached(names, {name: one.parents for name, one in self.concepts.items()})
        return [name for name in (*self.inputs, *self.concepts) if name in found]

    def downstream(self, names: Iterable[str]) -> list[str]:
        """The concepts that read these columns, directly or not, lowest layer first."""
        readers = defaultdict(list)
        for name, concept in self.concepts.items():
            for parent in concept.parents:
                readers[parent].append(name)
        found = reached(names, readers)
        return [name for name in self.concepts if name in found]


def in_order(reads: Mapping[str, Iterable[str]]) -> list[str]:
    """Every name, each after those that it reads."""
    try:
        return list(TopologicalSorter(reads).static_order())
    except CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise InputError(f"The rules form a cycle: {cycle}.") from None


def reached(names: Iterable[str], steps: Mapping[str, Iterable[str]]) -> set[str]:
    """Where one step or more leads from these names."""
    waiting, found = list(names), set[str]()
    while waiting:
        waiting += (new := set(steps.get(waiting.pop(), ())) - found)
        found |= new
    return found


def _recurrences(concepts: Mapping[str, Concept]) -> dict[str, frozenset[str]]:
    reads = {name: one.parents for name, one in concepts.items()}
    found: dict[str, frozenset[str]] = {}
    for name in (name for name, concept in concepts.items() if concept.hidden):
        if name not in found and name in (below := reached([name], reads)):
            members = frozenset(other for other in below if name in reached([other], reads))
            found |= dict.fromkeys(members, members)
    return found


def hidden_field(name: str, node: Across, fields: Mapping[str, Field]) -> Field:
    """A function that passes a column's cells on has that column's field."""
    match node.args:
        case (Ref(source),) if ROW_FUNCTIONS[node.function].gives is ALIKE:
            return replace(fields[source], name=name)
    kind = _KINDS.get(type_of(node, fields), Kind.NUMBER)
    return Field(name, kind, spelling=(False, True) if kind is Kind.FLAG else ())


def _layers(
    inputs: Iterable[str], concepts: Mapping[str, Concept], loops: Mapping[str, frozenset[str]]
) -> dict[str, int]:
    """Every column's layer: 0 for an input, else one more than its deepest parent's.

    Within a recurrence, only the parents count that are needed on the same row.
    """
    layers = dict.fromkeys(inputs, 0)
    reads = {name: concept.parents for name, concept in concepts.items()}
    for name, members in loops.items():
        later = members.difference(needs(concepts[name].rule))
        reads[name] = tuple(parent for parent in reads[name] if parent not in later)
    for name in in_order(reads):
        if name in reads:
            layers[name] = 1 + max((layers[parent] for parent in reads[name]), default=0)
        elif name not in layers:
            raise InputError(f"A rule reads {name!r}, which is neither an input nor a concept.")
    return layers
