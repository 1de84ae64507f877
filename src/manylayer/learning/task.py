"""One concept to search a rule for, the columns that the rule may read, and the best so far."""

import math
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from manylayer.compiling import kernel
from manylayer.language.nodes import Const, Expr, parents
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.conditions import Conditions
from manylayer.learning.features.typed import guided_features, is_numeral
from manylayer.learning.score import Candidate, judge
from manylayer.learning.study import WIDE, Study
from manylayer.learning.terms import Terms
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

WIDE_FOR_CLASSES = 64
"""Classes are searched for in a shortlist if there are more columns than this."""

SURVEYED_ROWS = 900
SOUND_SHARE = 0.8
"""Of a number's distinct values."""

VARIED_ROWS = 600


@dataclass(slots=True)
class Findings:
    """What a search has found, whichever columns each of its steps looked at."""

    best: Candidate
    rules: dict[frozenset[str], Candidate] = field(default_factory=dict)
    """The cheapest valid rule for each set of parents."""
    judged: dict[Expr, Candidate] = field(default_factory=dict)
    patterned: dict[Expr, bool] = field(default_factory=dict)
    """Whether other columns tell where a rule's exceptions fall."""
    spread: float = 1.0
    """The least share of a number's spread that any sum has left, far rows apart."""


class Task:
    """What a solver is given.

    Attributes:
        is_part: The rule is wanted as a part of another, so it is worth less work.
        is_thrifty: So many columns are searched that a slow solver needs some promise first.
    """

    def __init__(
        self, study: Study, target: Variable, pool: Iterable[str], *, is_part: bool = False
    ) -> None:
        self.study, self.target, self.scope, self.is_part = study, target, study.scope, is_part
        self.is_thrifty = study.is_exploratory or study.is_wide
        names = set(pool) - study.knowledge.barred(target.name)
        self.readable = names - study.identifiers if target.has_classes else names
        self.columns = study.in_order(self.readable)
        guided = map(study.feature, guided_features(target, self.columns))
        offered = (one for one in study.features if self.readable.issuperset(parents(one.ref)))
        offered = (one for one in offered if not (target.has_classes and is_numeral(one.ref)))
        self.features = self._offered = [*offered, *guided]

    @cached_property
    def findings(self) -> Findings:
        target = self.target
        usual = target.value(int(target.counts.argmax())) if len(target.levels) else None
        return Findings(judge(Const(usual), target, self.study))

    @property
    def best(self) -> Candidate:
        return self.findings.best

    @property
    def to_beat(self) -> float:
        """The bits of the best rule so far. A solver may give up on anything dearer."""
        return self.best.bits if self.best.is_rule else math.inf

    @property
    def pool(self) -> list[Variable]:
        """The columns and features that solvers search through."""
        return [*self.columns, *self.features]

    def judge(self, rule: Expr) -> Candidate:
        """A rule's score. Each is worked out once, however often it is proposed."""
        if rule not in (judged := self.findings.judged):
            judged[rule] = judge(rule, self.target, self.study)
        return judged[rule]

    def within(self, names: Collection[str] | None) -> "Task":
        """The same task, searching only these columns and their features."""
        if names is None:
            return self
        own = self.readable.intersection(names)
        features = [one for one in self._offered if own.issuperset(parents(one.ref))]
        return self._over(self.study.in_order(own), features)

    def with_features(self, exprs: Iterable[Expr]) -> "Task":
        """The same task, with more to build on."""
        known = {variable.ref for variable in self.pool}
        fresh = (self.study.feature(expr) for expr in dict.fromkeys(exprs) if expr not in known)
        return self._over(self.columns, [*self.features, *fresh])

    def with_terms(self, terms: Terms) -> "Task":
        task = self._over(self.columns, self.features)
        task.terms = terms
        return task

    def on(self, rows: Mask) -> "Task":
        """The task of giving the target on these rows alone, from the same columns and features."""
        return self.giving(self.target.masked(rows))

    def giving(self, target: Variable) -> "Task":
        """The task of giving a part of the target, from the same columns and features."""
        task = self._over(self.columns, self.features)
        task.target, task.terms, task.is_part = target, self.terms, True
        del task.findings
        return task

    def about(self, values: Floats, *, is_flag: bool = False) -> "Task":
        """The task of telling some made-up classes from the same columns."""
        target = self.study.unnamed(values, Kind.FLAG if is_flag else Kind.CATEGORY)
        task = Task(self.study, target, self.readable, is_part=True)
        return task.within(task.shortlist())

    def shortlist(self) -> frozenset[str] | None:
        """The columns that are worth a search, unless there are so few that all are."""
        if len(self.readable) <= (WIDE_FOR_CLASSES if self.target.has_classes else WIDE):
            return None
        found = self.study.survey.leads(self.target, self.readable, self.sample(SURVEYED_ROWS))
        return frozenset([*found, *self.study.knowledge.required.get(self.target.name, ())])

    @cached_property
    def terms(self) -> Terms:
        return Terms.joined([self.study.terms(variable) for variable in self.pool])

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.joined([self.study.conditions(variable) for variable in self.pool])

    def rows(self, size: int, among: Mask | None = None) -> Ints:
        """Seeded rows on which the target has a value."""
        eligible = self._sound if among is None else self.target.known & among
        return self.study.shuffled[eligible[self.study.shuffled]][:size]

    def sample(self, size: int, among: Mask | None = None) -> Ints:
        """Seeded rows that take the target's values in turn, so that no value crowds out others."""
        rows = self.rows(self.scope.rows, among)
        return rows[in_turns(self.target.codes[rows], len(self.target.levels), size)]

    def varied_rows(self) -> Ints:
        """A sample in which no value has a majority, lest the other rows pass for outliers."""
        rows = self.sample(VARIED_ROWS)
        others = len(rows) - np.bincount(self.target.codes[rows]).max(initial=0)
        return rows[: 2 * others] if others < len(rows) / 2 else rows

    @cached_property
    def _sound(self) -> Mask:
        """The rows to propose rules on. A formula does without the suspects, if they are few."""
        target = self.target
        if target.has_classes or not self.study.suspects:
            return target.known
        sound = target.known & self.study.trusted(v.name for v in (target, *self.columns))
        shown = len(np.unique(target.codes[sound]))
        return sound if shown >= SOUND_SHARE * len(target.levels) else target.known

    def _over(self, columns: Sequence[Variable], features: Sequence[Variable]) -> "Task":
        task = copy(self)
        task.findings, task.columns, task.features = self.findings, list(columns), list(features)
        for stale in ("terms", "conditions", "_sound"):
            vars(task).pop(stale, None)
        return task


@kernel
def in_turns(levels: Ints, count: int, size: int) -> Ints:
    """The places of every level's first row, then of their second rows, and so on up to `size`."""
    turns, taken = np.zeros(len(levels), np.intp), np.zeros(count, np.intp)
    starts = np.zeros(len(levels) + 1, np.intp)
    for i in range(len(levels)):
        turns[i] = taken[levels[i]]
        taken[levels[i]] += 1
        starts[turns[i] + 1] += 1
    for turn in range(len(levels)):
        starts[turn + 1] += starts[turn]
    places = np.zeros(len(levels), np.intp)
    for i in range(len(levels)):
        places[starts[turns[i]]] = i
        starts[turns[i]] += 1
    return places[:size]
