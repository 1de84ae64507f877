"""One concept to fit, and the columns that its rule may read."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from manylayer.compiling import kernel
from manylayer.language.nodes import Expr, parents
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.blocks import Terms
from manylayer.learning.conditions import Conditions
from manylayer.learning.study import Study
from manylayer.learning.unit import Unit, judge
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

WIDE, WIDE_FOR_CLASSES = 128, 64
"""Of more columns than this, only a shortlist is searched."""

SURVEYED_ROWS = 900
SOUND_SHARE = 0.8
"""Of a number's distinct values."""

LEAST_FAMILY, MOST_FAMILY = 3, 256

LEAST_ERRORS, MOST_ERRORS, RIGHT_TO_WRONG = 40, 200, 8
RANDOM_SHARE = 0.2
"""Errors are random if columns tell less than this share of the bits that say where they are."""


class Task:
    """What a fitter is given. It judges each rule once, however often it is proposed."""

    def __init__(self, study: Study, target: Variable, pool: Iterable[str]) -> None:
        self.study, self.target, self.scope = study, target, study.scope
        names = set(pool) - study.knowledge.barred(target.name)
        self.readable = names - study.identifiers if target.has_classes else names
        self.helpers = [h for h in study.helpers if self.readable.issuperset(parents(h.ref))]
        self.to_beat = math.inf
        """The bits of the best rule so far. A fitter may give up on anything dearer."""
        self._judged: dict[Expr, Unit] = {}
        self._foreseen: dict[Expr, float] = {}

    @cached_property
    def columns(self) -> list[Variable]:
        """Those of the readable columns that fitters search through."""
        return self.study.in_order(self.readable)

    @property
    def pool(self) -> list[Variable]:
        return [*self.columns, *self.helpers]

    def judge(self, rule: Expr) -> Unit:
        if rule not in self._judged:
            self._judged[rule] = judge(rule, self.target, self.study)
        return self._judged[rule]

    def best(self, rules: Iterable[Expr]) -> Unit:
        return min(map(self.judge, rules), key=lambda unit: unit.rank)

    def errs_at_random(self, unit: Unit) -> bool:
        """Whether a unit errs often enough to show that the other columns do not tell where."""
        if unit.exceptions >= LEAST_ERRORS and unit.rule not in self._foreseen:
            rows = self.study.shuffled[self.target.known[self.study.shuffled]]
            wrong = rows[unit.wrong[rows]][:MOST_ERRORS]
            right = rows[~unit.wrong[rows]][: RIGHT_TO_WRONG * len(wrong)]
            others = self.readable.difference(unit.parents)
            self._foreseen[unit.rule] = self.study.survey.share_told(wrong, right, others)
        return self._foreseen.get(unit.rule, 1.0) < RANDOM_SHARE

    def within(self, pool: Iterable[str]) -> "Task":
        """The same concept, read from other columns."""
        task = Task(self.study, self.target, pool)
        task.to_beat, task._judged = self.to_beat, self._judged
        return task

    def narrowed(self, shortlist: Collection[str] | None) -> "Task":
        """The same task, with fewer columns to search through."""
        if shortlist is None:
            return self
        return self._over(self.study.in_order(self.readable.intersection(shortlist)), self.helpers)

    def with_helpers(self, exprs: Iterable[Expr]) -> "Task":
        """The same concept, with more to build on."""
        known = {variable.ref for variable in self.pool}
        fresh = (self.study.helper(expr) for expr in dict.fromkeys(exprs) if expr not in known)
        return self._over(self.columns, [*self.helpers, *fresh])

    def about(self, values: Floats, *, is_flag: bool = False) -> "Task":
        """The task of telling some made-up classes from the same columns."""
        target = self.study.unnamed(values, Kind.FLAG if is_flag else Kind.CATEGORY)
        task = Task(self.study, target, self.readable)
        return task.narrowed(task.shortlist())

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

    @property
    def families(self) -> list[list[Variable]]:
        """The groups of readable flags, or numbers, whose names differ only in their digits."""
        groups = ([v for v in group if v.name in self.readable] for group in self.study.families)
        return [group for group in groups if LEAST_FAMILY <= len(group) <= MOST_FAMILY]

    def sample(self, size: int, among: Mask | None = None) -> Ints:
        """Seeded rows that take the target's values in turn, so that no value crowds out others."""
        eligible = self._sound if among is None else self.target.known & among
        rows = self.study.shuffled[eligible[self.study.shuffled]]
        return rows[in_turns(self.target.codes[rows], len(self.target.levels), size)]

    @cached_property
    def _sound(self) -> Mask:
        """The rows to propose rules on. A formula does without the suspects, if they are few."""
        target = self.target
        if target.has_classes or not self.study.suspects:
            return target.known
        sound = target.known & self.study.trusted(v.name for v in (target, *self.columns))
        shown = len(np.unique(target.codes[sound]))
        return sound if shown >= SOUND_SHARE * len(target.levels) else target.known

    def _over(self, columns: Sequence[Variable], helpers: Sequence[Variable]) -> "Task":
        task = self.within(())
        task.readable, task.columns, task.helpers = self.readable, list(columns), list(helpers)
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
