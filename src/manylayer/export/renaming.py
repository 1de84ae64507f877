"""A model under the names that its columns have elsewhere, such as in a warehouse."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from manylayer.errors import InputError
from manylayer.model.binding import moved
from manylayer.model.graph import Graph
from manylayer.tables.names import find


def new_names(graph: Graph, rename: Mapping[str, str]) -> dict[str, str]:
    """The new name for each of some columns, by the model's own spelling of the old."""
    known = [*graph.layers, *graph.skipped]
    changes = {}
    for typed, new in rename.items():
        old = find(graph.own_name(typed), known, owner="model")
        if old in changes:
            raise InputError(f"The column {old!r} is renamed twice. Give it one new name.")
        if not isinstance(new, str) or not new.strip():
            raise InputError(f"The column {old!r} is given no new name. Give one, as text.")
        changes[old] = new.strip()
    for name, uses in Counter(changes.get(name, name) for name in dict.fromkeys(known)).items():
        if uses > 1:
            raise InputError(f"Two columns would be named {name!r}. Rename the other too.")
    return changes


def renamed(graph: Graph, changes: Mapping[str, str]) -> Graph:
    if not changes:
        return graph

    def new(name: str) -> str:
        return changes.get(name, name)

    return graph.changed(
        inputs=[replace(field, name=new(name)) for name, field in graph.inputs.items()],
        concepts=[moved(concept, new(name), changes) for name, concept in graph.concepts.items()],
        skipped={new(name): reason for name, reason in graph.skipped.items()},
        profile=replace(
            graph.profile,
            complete=tuple(map(new, graph.profile.complete)),
            keys=tuple(tuple(map(new, key)) for key in graph.profile.keys),
        ),
    )
