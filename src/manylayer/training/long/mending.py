"""From the graph of a sample to the graph of all the rows.

The rules that fail are learned again, with telling rows added and every other rule pinned. A new
rule takes the old one's place only if it does better on all the rows. Its own misses are fed back
either way, since a threshold may overshoot before it settles.

The learner puts a formula's few exceptions down to wrong cells. So where they point at a branch and
it finds nothing new, it is shown a close-up, in which they are a quarter of the rows.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from manylayer.errors import InputError, warn
from manylayer.language.nodes import Const
from manylayer.learning.knowledge import Knowledge
from manylayer.model.concept import Concept, Evidence, Status
from manylayer.model.graph import Graph
from manylayer.model.values import values_of
from manylayer.tables.column import Column, Field
from manylayer.tables.names import quoted
from manylayer.training.long.evidence import with_evidence
from manylayer.training.long.feedback import FEW_SEEN, telling
from manylayer.training.long.trial import Rows, Trial

ROUNDS = 6

CLOSE_UP_OTHERS, LEAST_POINTED = 3, 8
"""A close-up has so many ordinary rows for each miss, and needs so many misses."""


def mended(
    graph: Graph,
    trial: Trial,
    learn: Callable[..., Graph],
    *,
    targets: Sequence[str],
    knowledge: Knowledge,
    deadline: float | None,
) -> Graph:
    """`learn` is the learner that made the graph. `deadline` is on the monotonic clock."""
    mender = _Mender(graph, trial, learn, targets, knowledge, deadline)
    for _ in range(ROUNDS):
        if not (failing := mender.feed_back()):
            break
        if mender.is_late():
            doubt = f"The time limit left no time to learn {quoted(failing)} from the rows missed."
            warn(f"{doubt} Allow more time.")
            break
        mender.challenge(mender.relearned(failing))
    concepts = with_evidence(mender.graph, trial, knowledge.rules)
    if not targets:
        concepts = {n: c for n, c in concepts.items() if c.status.is_rule or n in knowledge.rules}
    return _rebuilt(mender.graph, concepts, trial.fields)


@dataclass
class _Mender:
    """The best graph so far, and the latest rule that was tried for each unsettled concept."""

    graph: Graph
    trial: Trial
    learn: Callable[..., Graph]
    targets: Sequence[str]
    knowledge: Knowledge
    deadline: float | None

    def __post_init__(self) -> None:
        graph, given = self.graph, self.knowledge.rules
        rules = {n: c for n, c in graph.concepts.items() if c.status.is_rule and n not in given}
        free = self.targets or [name for name in graph.inputs if name not in self.knowledge.inputs]
        ruleless = [name for name in free if name not in rules and name not in given]
        self._tried: set[tuple[object, ...]] = set()
        self._pointed: dict[str, Rows] = {}
        self._try(rules | dict(_constants(ruleless, self.trial)))
        # A rule must do far better than a constant to be worth having.
        self._to_beat = {
            name: record.cost / (1 if self._latest[name].parents else 2)
            for name, record in self._records.items()
        }

    def feed_back(self) -> list[str]:
        """Add the telling misses to the rows that are shown, and name the concepts that had any."""
        picks = telling(self._latest, self._records, self.trial)
        self.trial.shown = self.trial.shown.joined(*(pick.rows for pick in picks.values()))
        for name, pick in picks.items():
            self._pointed[name] = self._pointed.get(name, pick.pointed).joined(pick.pointed)
        return list(picks)

    def is_late(self) -> bool:
        return self.deadline is not None and time.monotonic() > self.deadline

    def relearned(self, failing: list[str]) -> dict[str, Concept]:
        """The rules that have not been tried before."""
        columns = self.trial.columns_of(self.trial.shown)
        fresh = self._new(failing, columns, self.targets, self._pinned(failing))
        for name in failing:
            is_formula = not self._latest[name].classes
            if (
                name not in fresh
                and is_formula
                and len(self._pointed[name].places) >= LEAST_POINTED
            ):
                fresh |= self._from_close_up(name)
        return fresh

    def challenge(self, concepts: dict[str, Concept]) -> None:
        self._try(concepts)
        for name, record in self._records.items():
            # Rules that were learned together may not all have won, and can then form a cycle.
            with suppress(InputError):
                if record.cost < self._to_beat[name]:
                    better = self.graph.concepts | {name: concepts[name]}
                    self.graph = _rebuilt(self.graph, better, self.trial.fields)
                    self._to_beat[name] = record.cost

    def _try(self, concepts: dict[str, Concept]) -> None:
        self._latest, self._records = concepts, self.trial.run(concepts)
        self._tried.update(map(_identity, concepts.values()))

    def _from_close_up(self, name: str) -> dict[str, Concept]:
        """The columns that rest on the concept are left out, so that no rule need be pinned."""
        pointed, above = self._pointed[name], set(self.graph.downstream([name]))
        rows = pointed.joined(self.trial.some(CLOSE_UP_OTHERS * len(pointed.places)))
        columns = [column for column in self.trial.columns_of(rows) if column.name not in above]
        orders = {n: order for n, order in self.knowledge.orders.items() if n not in above}
        told = replace(self._pinned([name]), rules={}, orders=orders)
        found = self._new([name], columns, [name], told)
        # Its parents were inputs there, so only the old score from the inputs means anything.
        return {n: replace(c, evidence=self._latest[n].evidence) for n, c in found.items()}

    def _new(
        self, names: list[str], columns: list[Column], targets: Sequence[str], told: Knowledge
    ) -> dict[str, Concept]:
        left = self.deadline and round(max(self.deadline - time.monotonic(), 0.1), 1)
        learned = self.learn(columns, targets, knowledge=told, time_limit=left).concepts
        return {
            name: concept
            for name, concept in learned.items()
            if name in names and concept.status.is_rule and _identity(concept) not in self._tried
        }

    def _pinned(self, failing: Collection[str]) -> Knowledge:
        """What the learner is told so that it learns the failing concepts and nothing else."""
        graph, told = self.graph, self.knowledge
        return replace(
            told,
            rules={n: concept.formula for n, concept in graph.concepts.items() if n not in failing},
            inputs={name for name in (*graph.inputs, *graph.skipped) if name not in failing},
            required={name: reads for name, reads in told.required.items() if name in failing},
        )


def _constants(names: Sequence[str], trial: Trial) -> Iterator[tuple[str, Concept]]:
    """For each column that hardly varies in the sample, the constant whose misses show it vary."""
    for name in names:
        field, values = trial.fields[name], trial.fair.values[name]
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(counts) and counts.sum() - counts.max() < FEW_SEEN and not field.is_temporal:
            labelled = field.is_textual
            [value] = values_of(trial.fair, distinct[[counts.argmax()]], labelled=labelled)
            yield name, Concept(field, Const(value), Status.UNLEARNED, Evidence(0, 0, 0, 0, 0))


def _identity(concept: Concept) -> tuple[object, ...]:
    return concept.name, concept.rule, concept.allowance


def _rebuilt(graph: Graph, concepts: Mapping[str, Concept], fields: Mapping[str, Field]) -> Graph:
    """The graph with these concepts. An identifier that a rule has come to read is an input."""
    read = {parent for concept in concepts.values() for parent in concept.parents}
    skipped = {name: why for name, why in graph.skipped.items() if name not in read}
    inputs = (f for name, f in fields.items() if name not in concepts and name not in skipped)
    return Graph(inputs, (concepts[name] for name in fields if name in concepts), skipped)
