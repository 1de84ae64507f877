"""Each table of a database, learned with its links as further inputs.

Children come before parents, and no column is offered a link that rests on it. So a product's price
is looked up through a key, and is not worked back from the lines that used it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from manylayer.errors import quietly
from manylayer.language.hidden import as_joined, hidden_name
from manylayer.language.nodes import Across, op, parents, walk
from manylayer.language.types import type_of
from manylayer.learning.linked.aggregates import aggregates
from manylayer.learning.linked.columns import Columns
from manylayer.learning.linked.keys import Relation, key_columns
from manylayer.learning.linked.lookups import Offer, lookups
from manylayer.learning.linked.running import running_totals
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph, reached
from manylayer.model.linked.splitting import joined, links_in, sides, unjoined
from manylayer.tables.column import Kind
from manylayer.tables.names import find
from manylayer.threads import one_thread
from manylayer.training.hiding import with_columns
from manylayer.training.profiling import profiled
from manylayer.training.settings import Setting, Settings
from manylayer.training.training_set import TrainingSet


class Learned(NamedTuple):
    """One table's concepts, and its graph as it was learned, in which links are inputs."""

    concepts: dict[str, Concept]
    local: Graph


class DatabaseLearner:
    """Learns the tables in turn.

    Attributes:
        reads: What each concept is known to rest on. A link that would close a cycle is barred.
    """

    def __init__(
        self,
        sets: Mapping[str, TrainingSet],
        columns: Columns,
        relations: Sequence[Relation],
        settings: Settings,
        tell: Callable[[TrainingSet, Settings], TrainingSet],
        train: Callable[[TrainingSet], Graph],
        has_targets: bool,
    ) -> None:
        self._sets, self._columns, self._relations = sets, columns, relations
        self._settings, self._tell, self._train = settings, tell, train
        self._has_targets = has_targets
        self.reads = {name: {*parents(one.rule)} for name, one in settings.items() if one.rule}

    def run(self) -> dict[str, Learned]:
        offers = {}
        for table in self._sets:
            with one_thread(), np.errstate(all="ignore"):
                source, targets = (self._columns, self._relations, table), self._targets(table)
                own = [*aggregates(*source, targets), *running_totals(*source, targets)]
                found = {name for offer in own if offer.is_exact for name in offer.serves}
                offers[table] = own + lookups(*source, [n for n in targets if n not in found])
        for offer in (one for own in offers.values() for one in own if one.is_exact):
            for name in self._allowed(offer):
                self.reads.setdefault(name, set()).update(parents(offer.expr))
        return {table: self._table(table, offers[table]) for table in self._order()}

    def _order(self) -> list[str]:
        """The tables in the order of learning, children before their parents."""
        above = defaultdict[str, set[str]](set)
        for one in self._relations:
            if one.grounds and not one.is_one_to_one:
                above[one.child].add(one.parent)
        return sorted(self._sets, key=lambda table: -len(reached([table], above)))

    def _targets(self, table: str) -> list[str]:
        """The columns for which a rule is sought."""
        data, settings = self._sets[table], self._settings
        names = data.targets if self._has_targets else data.fields
        return [
            n for n in names if n not in settings or not (settings[n].rule or settings[n].input)
        ]

    def _allowed(self, offer: Offer) -> set[str]:
        """The targets that an offer may serve, given what rests on what."""
        below = {*(reads := parents(offer.expr)), *reached(reads, self.reads)}
        barred = {n: self._settings[n].forbidden for n in offer.serves if n in self._settings}
        return {
            name
            for name in offer.serves - below
            if not any(
                p == own or fnmatchcase(own, p) for p in barred.get(name, ()) for own in reads
            )
        }

    def _table(self, table: str, offers: Sequence[Offer]) -> Learned:
        first = [offer for offer in offers if not offer.is_last_resort]
        learned = self._acyclic(table, first, {})
        rules = {name: one for name, one in learned.concepts.items() if one.is_rule}
        rest = [one._replace(serves=one.serves - rules.keys()) for one in offers]
        if any(one.is_last_resort and self._allowed(one) for one in rest):
            learned = self._acyclic(table, rest, rules)
        return learned

    def _acyclic(self, table: str, offers: Sequence[Offer], kept: Mapping[str, Concept]) -> Learned:
        """Learn the table, and again without any links by which a rule came to rest on itself."""
        while True:
            learned = self._learned(table, offers, kept)
            reads = {n: own for n, own in self.reads.items() if self._columns.owner(n) != table}
            reads |= {name: {*parents(one.rule)} for name, one in learned.concepts.items()}
            looping = {
                (name, link)
                for name, concept in learned.concepts.items()
                for link in (one.expr for one in offers if one.expr in {*walk(concept.rule)})
                if name in {*parents(link), *reached(parents(link), reads)}
            }
            fewer = [
                one._replace(
                    serves=frozenset(n for n in one.serves if (n, one.expr) not in looping)
                )
                for one in offers
            ]
            if fewer == [*offers]:
                self.reads = reads
                return learned
            offers = fewer

    def _learned(self, table: str, offers: Sequence[Offer], kept: Mapping[str, Concept]) -> Learned:
        """The table's graph, whose rules read their links themselves."""
        data, columns = self._sets[table], self._columns
        settings = {n: one for n, one in self._settings.items() if columns.owner(n) == table}
        rules = {n: one.rule for n, one in settings.items() if one.rule}
        rules |= {name: one.rule for name, one in kept.items()}
        given = links_in(rules.values())
        serves = defaultdict[Across, set[str]](set, {link: set() for link in given})
        for offer in offers:
            if allowed := self._allowed(offer):
                serves[offer.expr] |= allowed
        for link in given:
            _check_link(link, columns)
        filled = {one.expr for one in offers if one.is_filled and one.expr not in given}
        added = [columns.column(expr, is_filled=expr in filled) for expr in serves]
        nodes = {hidden_name(e): op("fill", e, 0.0) if e in filled else e for e in serves}
        is_all_text = all(field.kind is Kind.TEXT for field in data.fields.values())
        if not (rules or added or data.targets) and (is_all_text or not self._targets(table)):
            return Learned({}, profiled(Graph(data.fields.values(), [], data.skipped), data))
        own = {n: _own_setting(one, [*data.fields, *data.skipped]) for n, one in settings.items()}
        if self._has_targets and not data.targets:
            data = data._replace(targets=[*rules])
        data = self._tell(with_columns(data, added), own)
        known, pointed = data.knowledge, self._pointing(table, serves)
        forbidden = {
            name: {*known.forbidden.get(name, ())}
            | {hidden_name(link) for link in serves if name not in serves[link]}
            for name in self._targets(table)
            if name not in kept
        }
        knowledge = replace(
            known,
            rules={**known.rules, **{n: joined(one).formula for n, one in kept.items()}},
            inputs={*known.inputs, *nodes, *pointed},
            forbidden=forbidden,
        )
        with quietly() if kept else nullcontext():
            graph = self._train(data._replace(knowledge=knowledge))
        concepts = {name: unjoined(one, nodes) for name, one in graph.concepts.items()} | {**kept}
        return Learned(concepts, graph)

    def _pointing(self, table: str, serves: Mapping[Across, Collection[str]]) -> set[str]:
        """The keys for which no rule is to be discovered: all but those that copy another."""
        served = {name for names in serves.values() for name in names}
        names = key_columns(self._relations)
        return set() if self._has_targets else (names & self._sets[table].fields.keys()) - served


def _own_setting(setting: Setting, names: Collection[str]) -> Setting:
    """A setting in terms of its own table, to which its links are joined."""
    barred = (p for p in setting.forbidden if p in names or any(fnmatchcase(n, p) for n in names))
    return setting._replace(rule=setting.rule and as_joined(setting.rule), forbidden=tuple(barred))


def _check_link(link: Across, columns: Columns) -> None:
    """Refuse a link from the settings that does not fit the tables."""
    for name in parents(link):
        find(name, [*columns.fields], owner="database")
    type_of(link, columns.fields)
    sides(link, columns.owner)
