"""One table's share of a graph, in which each link is an input."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache

from manylayer.errors import InputError
from manylayer.language.hidden import as_joined, hidden_name, is_hidden, links, mended_name
from manylayer.language.nodes import Across, Expr, Ref, parents, rebound, walk
from manylayer.language.printing import name_text
from manylayer.model.concept import Concept, filled
from manylayer.model.graph import Graph, hidden_field
from manylayer.model.prediction import needed_inputs
from manylayer.model.profile import Profile
from manylayer.tables.column import Field
from manylayer.tables.links import ForeignKey, owner_among


class SplitGraph:
    """A graph of several tables, by table.

    Attributes:
        owner: Gives a column's table.
        links: Every link by its hidden name, with those inside others and those that check keys.
        fields: Every column's field, and every link's.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self.owner = graph, owner_among(graph.profile.tables)
        exprs = [e for one in graph.concepts.values() for e in (one.rule, one.unsure) if e]
        exprs += map(matches, graph.profile.foreign_keys)
        nodes = (node for expr in exprs for node in walk(expr) if isinstance(node, Across))
        self.links = {hidden_name(node): node for node in nodes if node.on}
        own = graph.fields
        self.fields = own | {name: link_field(node, own) for name, node in self.links.items()}
        self.local = cache(self._local)

    def tables_of(self, names: Iterable[str]) -> list[str]:
        """The tables of these columns, in the model's order."""
        owners = set(map(self.owner, names))
        return [table for table in self.graph.profile.tables if table in owners]

    def links_of(self, local: Graph) -> list[Across]:
        """The links that a table's graph reads."""
        return [self.links[name] for name in needed_inputs(local) if name in self.links]

    def _table_of(self, name: str) -> str:
        """The table that a column is in, or that a link is joined to."""
        return sides(self.links[name], self.owner)[0] if name in self.links else self.owner(name)

    def _local(self, table: str) -> Graph:
        graph, profile = self.graph, self.graph.profile
        own = {name: field for name, field in self.fields.items() if self._table_of(name) == table}
        mended = (replace(own[n], name=mended_name(n)) for n in own if is_hidden(n))
        keys = tuple(key for key in profile.keys if self.owner(key[0]) == table)
        foreign = tuple(key for key in profile.foreign_keys if key.columns[0] in own)
        return Graph(
            [*(field for name, field in own.items() if name not in graph.concepts), *mended],
            (joined(concept) for name, concept in graph.concepts.items() if name in own),
            {name: why for name, why in graph.skipped.items() if self.owner(name) == table},
            Profile(tuple(n for n in profile.complete if n in own), keys, foreign_keys=foreign),
        )


def sides(link: Across, owner: Callable[[str], str]) -> tuple[str, str]:
    """The table that a link is joined to, and the one that it reads."""

    def table_of(exprs: Iterable[Expr]) -> str:
        tables = {sides(inner, owner)[0] for inner in links_in(exprs)}
        tables |= {owner(n) for expr in exprs for n in parents(as_joined(expr)) if not is_hidden(n)}
        if len(tables) != 1:
            raise InputError(
                f"In{hidden_name(link)}, the value and `by` must be of one table, and `on` of one. "
                "Correct the rule."
            )
        return tables.pop()

    return table_of(link.on), table_of((*link.args, *link.by))


def matches(key: ForeignKey) -> Across:
    """How many rows a foreign key points to."""
    return Across("group_count", by=tuple(map(Ref, key.key)), on=tuple(map(Ref, key.columns)))


def key_text(key: ForeignKey) -> str:
    """A foreign key as SQL states it."""
    columns, other = (", ".join(map(name_text, names)) for names in (key.columns, key.key))
    return f"({columns}) references ({other})" if key.key[1:] else f"{columns} references {other}"


def link_field(link: Across, fields: Mapping[str, Field]) -> Field:
    if link.function == "linked" and isinstance(inner := link.args[0], Across) and inner.on:
        return replace(link_field(inner, fields), name=hidden_name(link))
    return plain_field(hidden_field(hidden_name(link), link, fields))


def plain_field(field: Field) -> Field:
    """The field of values that are typed already, and so have none of their source's notation."""
    return replace(
        field, unit="", decimal_comma=None, is_mark_assumed=False, day_first=None, is_local=False
    )


def joined(concept: Concept) -> Concept:
    """The concept, reading a hidden column in place of each link."""
    unsure = concept.unsure and as_joined(concept.unsure)
    return replace(concept, rule=as_joined(concept.rule), unsure=unsure)


def unjoined(concept: Concept, nodes: Mapping[str, Expr]) -> Concept:
    """The inverse of `joined`."""
    fills = {name: fill for name, fill in concept.fills.items() if name in nodes}
    return replace(
        concept,
        rule=rebound(filled(concept.rule, fills) if fills else concept.rule, nodes),
        fills={name: fill for name, fill in concept.fills.items() if name not in nodes},
        unsure=concept.unsure and rebound(concept.unsure, nodes),
        rounded=concept.rounded if nodes.keys().isdisjoint(concept.rounded) else {},
        reversible=tuple(name for name in concept.reversible if name not in nodes),
    )


def links_in(exprs: Iterable[Expr]) -> list[Across]:
    return list(dict.fromkeys(link for expr in exprs for link in links(expr)))
