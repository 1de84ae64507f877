"""Search a sample, verify on all the rows, and refit with counterexamples until the rules settle.

The rules that fail are learned again, with every other rule fixed. A new rule takes the old one's
place only if it does better on all the rows. Its own misses are fed back either way, since a
threshold may overshoot before it settles.

The learner puts a formula's few exceptions down to wrong cells. So where they point at a branch and
it finds nothing new, it is shown a close-up, in which they are a quarter of the rows.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manylayer.errors import InputError, warn
from manylayer.language.nodes import Const
from manylayer.learning.knowledge import Knowledge
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.values import values_of
from manylayer.parallel import Workers
from manylayer.progress import Progress, no_progress
from manylayer.tables.column import Column
from manylayer.tables.names import quoted
from manylayer.training.refinement.counterexamples import FEW_SEEN, counterexamples
from manylayer.training.refinement.verification import CodedRows, Verifier
from manylayer.training.training_set import TrainingSet

ROUNDS = 6

CLOSE_UP_OTHERS, LEAST_POINTED = 3, 8
"""A close-up has so many ordinary rows for each miss, and needs so many misses."""


@dataclass
class Refinement:
    """One run of the loop. A training set that has no population behind it is learned at once.

    Attributes:
        at_random: Whether to feed back misses at random, which is needless if the sample has some.
        fed_back: After the run, the places in the population of the counterexamples that it used.
    """

    data: TrainingSet
    seed: int
    progress: Progress | None = None
    time_limit: float | None = None
    workers: Workers | None = None
    at_random: bool = True

    def run(self) -> Graph:
        """The best graph that was found. Its evidence is that of the rows that were searched."""
        data, limit = self.data, self.time_limit
        self._deadline = limit and time.monotonic() + limit
        self.fed_back = np.empty(0, np.intp)
        self._graph = self._learn(
            data.columns,
            data.targets,
            data.knowledge,
            limit,
            split=data.split,
            weights=data.weights,
        )
        if data.population:
            progress = self.progress or no_progress
            self._verifier = Verifier(data.columns, data.population, self.seed, progress)
            self._refine()
            self.fed_back = np.setdiff1d(self._verifier.shown.places, data.population.sampled)
        return self._graph

    def _refine(self) -> None:
        verifier, latest = self._verifier, self._first_rules()
        misses, tried = verifier.run(latest), set(map(_identity, latest.values()))
        # A rule must do far better than a constant to be worth having.
        to_beat = {n: misses[n].cost / (1 if rule.parents else 2) for n, rule in latest.items()}
        pointed: dict[str, CodedRows] = {}
        for _ in range(ROUNDS):
            if not (picks := counterexamples(latest, misses, verifier, at_random=self.at_random)):
                return
            if self._deadline and time.monotonic() >= self._deadline:
                warn(
                    f"The time limit left no time to learn {quoted([*picks])} from the rows "
                    "missed. Allow more time."
                )
                return
            verifier.shown = verifier.shown.joined(*(pick.rows for pick in picks.values()))
            for name, pick in picks.items():
                pointed[name] = pointed.get(name, pick.pointed).joined(pick.pointed)
            latest = self._refit({name: latest[name] for name in picks}, pointed, tried)
            misses = verifier.run(latest)
            tried.update(map(_identity, latest.values()))
            for name, rule in latest.items():
                # Rules that were learned together may not all have won, and can then form a cycle.
                with suppress(InputError):
                    if misses[name].cost < to_beat[name]:
                        better = self._graph.concepts | {name: rule}
                        self._graph = with_concepts(self._graph, better, self.data.columns)
                        to_beat[name] = misses[name].cost

    def _first_rules(self) -> dict[str, Concept]:
        """The rules that were learned, and a constant for each other column that hardly varies."""
        graph, known = self._graph, self.data.knowledge
        rules = {n: c for n, c in graph.concepts.items() if c.status.is_rule}
        free = self.data.targets or [name for name in graph.inputs if name not in known.inputs]
        rules |= _constants((name for name in free if name not in rules), self._verifier)
        return {name: rule for name, rule in rules.items() if name not in known.rules}

    def _refit(
        self,
        failing: Mapping[str, Concept],
        pointed: Mapping[str, CodedRows],
        tried: Collection[object],
    ) -> dict[str, Concept]:
        """Rules for the failing concepts that have not been tried before."""

        def new_rules(graph: Graph, names: Iterable[str]) -> dict[str, Concept]:
            found = (graph.concepts[name] for name in names if name in graph.concepts)
            return {c.name: c for c in found if c.status.is_rule and _identity(c) not in tried}

        columns = self._verifier.columns_of(self._verifier.shown)
        graph = self._learn(columns, self.data.targets, self._all_but(failing), self._time_left())
        fresh = new_rules(graph, failing)
        for name, old in failing.items():
            if name not in fresh and not old.classes and len(pointed[name].places) >= LEAST_POINTED:
                for rule in new_rules(self._close_up(name, pointed[name]), [name]).values():
                    # Its parents were inputs there, so only the old score from the inputs is true.
                    fresh[name] = replace(rule, evidence=old.evidence)
        return fresh

    def _close_up(self, name: str, pointed: CodedRows) -> Graph:
        """Learn one concept from few rows, without the columns that rest on it."""
        verifier, above = self._verifier, set(self._graph.downstream([name]))
        rows = pointed.joined(verifier.subsample(CLOSE_UP_OTHERS * len(pointed.places)))
        columns = [column for column in verifier.columns_of(rows) if column.name not in above]
        orders = {n: order for n, order in self.data.knowledge.orders.items() if n not in above}
        knowledge = replace(self._all_but([name]), rules={}, orders=orders)
        return self._learn(columns, [name], knowledge, self._time_left())

    def _all_but(self, failing: Collection[str]) -> Knowledge:
        """What the learner is told so that it learns the failing concepts and nothing else."""
        graph, known = self._graph, self.data.knowledge
        return replace(
            known,
            rules={n: concept.formula for n, concept in graph.concepts.items() if n not in failing},
            inputs={name for name in (*graph.inputs, *graph.skipped) if name not in failing},
            required={name: reads for name, reads in known.required.items() if name in failing},
        )

    def _learn(
        self,
        columns: Sequence[Column],
        targets: Sequence[str],
        knowledge: Knowledge,
        time_limit: float | None,
        **options: Any,
    ) -> Graph:
        from manylayer.learning.learner import learn_graph

        options |= {"seed": self.seed, "progress": self.progress, "workers": self.workers}
        options |= {"skipped": self.data.skipped, "time_limit": time_limit}
        return learn_graph(columns, targets, knowledge=knowledge, **options)

    def _time_left(self) -> float | None:
        return self._deadline and round(max(self._deadline - time.monotonic(), 0.1), 1)


def with_concepts(
    graph: Graph, concepts: Mapping[str, Concept], columns: Sequence[Column]
) -> Graph:
    """The graph with these concepts. An identifier that a rule has come to read is an input."""
    read = {parent for concept in concepts.values() for parent in concept.parents}
    skipped = {name: why for name, why in graph.skipped.items() if name not in read}
    inputs = (c.field for c in columns if c.name not in concepts and c.name not in skipped)
    return Graph(inputs, (concepts[c.name] for c in columns if c.name in concepts), skipped)


def _constants(names: Iterable[str], verifier: Verifier) -> Iterator[tuple[str, Concept]]:
    """For each column that hardly varies in the sample, a constant whose misses show it vary."""
    for name in names:
        field, values = verifier.fields[name], verifier.sample.values[name]
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(counts) and counts.sum() - counts.max() < FEW_SEEN:
            commonest = distinct[[counts.argmax()]]
            [value] = values_of(verifier.sample, commonest, labelled=field.is_textual)
            yield name, replace(Concept.unlearned(field), rule=Const(value))


def _identity(concept: Concept) -> object:
    return concept.name, concept.rule, concept.allowance
