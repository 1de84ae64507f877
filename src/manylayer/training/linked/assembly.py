"""The tables' graphs as one, with the keys that join them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from manylayer.language.hidden import is_hidden
from manylayer.language.labels import tested
from manylayer.language.nodes import Across, Function, Ref, parents, walk
from manylayer.learning.linked.columns import Columns
from manylayer.learning.linked.keys import NEARLY_ALL, Grounds, Relation
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.linked.splitting import links_in
from manylayer.model.profile import Profile
from manylayer.tables.column import Field, Kind
from manylayer.tables.keys import Key
from manylayer.tables.links import ForeignKey
from manylayer.tables.table_file import Layout
from manylayer.training.linked.learner import Learned
from manylayer.training.training_set import TrainingSet

SUM_NOISE = 1e-12
"""The error that adding up another table's rows may leave, as a share of the largest sum."""


def assembled(
    learned: Mapping[str, Learned],
    sets: Mapping[str, TrainingSet],
    columns: Columns,
    relations: Sequence[Relation],
    declared: Mapping[str, Key],
    layout: Layout,
) -> Graph:
    """`declared` gives each table's primary key, where its database has one."""
    graphs = [learned[table].local for table in sets]
    concepts = {one.name: _with_noise(one, columns) for one in _concepts(learned[t] for t in sets)}
    nodes = (node for one in concepts.values() for node in walk(one.rule))
    links = [node for node in nodes if isinstance(node, Across) and node.on]
    foreign = tuple(one.key for one in relations if _is_checked(one, links))
    primary = {t: declared[t] or _primary_key(data, foreign, columns) for t, data in sets.items()}
    joining = {name for key in foreign for name in (*key.columns, *key.key)}
    joining |= {name for link in links for key in (*link.by, *link.on) for name in parents(key)}
    needed = joining.union(*(one.parents for one in concepts.values()))
    fields = {n: f for graph in graphs for n, f in graph.fields.items() if not is_hidden(n)}
    fields = {n: fields.get(n, f) for n, f in columns.fields.items() if n in fields or n in needed}
    labelled = {name for one in concepts.values() for name in tested(one.rule)}
    for name in joining - labelled:
        if fields[name].is_textual:  # Keys are matched as they were typed, as a database does.
            fields[name] = Field(name, Kind.TEXT)
    complete = {name for graph in graphs for name in graph.profile.complete}
    complete |= {name for name in needed if not np.isnan(columns.values(Ref(name))).any()}
    profile = Profile(
        tuple(name for name in fields if name in complete),
        tuple(key for data in sets.values() for key in data.keys),
        layout,
        primary,
        foreign,
    )
    skipped = {n: why for graph in graphs for n, why in graph.skipped.items() if n not in fields}
    return Graph(
        (field for name, field in fields.items() if name not in concepts),
        concepts.values(),
        {name: why for name, why in skipped.items() if not is_hidden(name)},
        profile,
    )


def _concepts(tables: Iterable[Learned]) -> Iterator[Concept]:
    """A table's rules are written out if it names a function as an earlier one named another."""
    named: dict[str, Function] = {}
    for table in tables:
        own = [function for one in table.concepts.values() for function in one.functions]
        if any(named.get(function.name, function) != function for function in own):
            yield from (replace(one, functions=()) for one in table.concepts.values())
        else:
            named |= {function.name: function for function in own}
            yield from table.concepts.values()


def _is_checked(relation: Relation, links: Iterable[Across]) -> bool:
    """Whether a key must point to a row: it is declared, or it did and there is no doubt of it."""
    up, down = relation.up(Ref("")), relation.down("group_count")
    is_used = any(
        (link.by, link.on) == ((up.by, up.on) if link.function == "linked" else (down.by, down.on))
        for link in links
    )
    if relation.grounds is Grounds.DECLARED:
        return True
    if relation.is_one_to_one:  # Either table may well have rows that the other lacks.
        return is_used and relation.share == 1
    is_evident = relation.grounds is Grounds.EVIDENT and not relation.key.key[1:]
    return (is_used or is_evident) and relation.share >= NEARLY_ALL


def _primary_key(data: TrainingSet, foreign: Iterable[ForeignKey], columns: Columns) -> Key:
    """A table's key with no blanks: one that is pointed to, or else the one nearest the front."""
    places, pointed = {name: k for k, name in enumerate(data.fields)}, {key.key for key in foreign}
    keys = (key for key in data.keys if places.keys() >= {*key})
    for key in sorted(
        keys, key=lambda key: (key not in pointed, max(map(places.__getitem__, key)))
    ):
        if not any(np.isnan(columns.values(Ref(name))).any() for name in key):
            return key
    return ()


def _with_noise(concept: Concept, columns: Columns) -> Concept:
    """The learner saw sums without the noise that another order of adding them up may leave."""
    if concept.field.kind is not Kind.NUMBER or not links_in([concept.rule]):
        return concept
    largest = np.nanmax(np.abs(columns.values(Ref(concept.name))), initial=0)
    return replace(concept, noise=max(concept.noise, float(f"{SUM_NOISE * largest:.1g}")))
