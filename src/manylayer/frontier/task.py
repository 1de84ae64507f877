"""One concept to fit, and the columns that its rule may read."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from manylayer.frontier.arrays import Floats, Ints, Mask
from manylayer.frontier.blocks import Terms
from manylayer.frontier.conditions import Conditions
from manylayer.frontier.kernels import in_turns
from manylayer.frontier.study import Study
from manylayer.frontier.unit import Unit, judge
from manylayer.frontier.variable import Variable
from manylayer.graph.expression import Expr, parents

WIDE = 64
"""Of more columns than this, only a shortlist is searched."""

SURVEYED_ROWS = 1200
LEAST_FAMILY, MOST_FAMILY = 3, 256


class Task:
    """What a fitter is given. It judges each rule once, however often it is proposed."""

    def __init__(self, study: Study, target: Variable, pool: Iterable[str]) -> None:
        self.study, self.target, self.scope = study, target, study.scope
        names = set(pool) - study.knowledge.barred(target.name)
        self.readable = names - study.identifiers if target.has_classes else names
        self.columns = study.in_order(self.readable)
        """Those of the readable columns that fitters search through."""
        self.helpers = [h for h in study.helpers if self.readable.issuperset(parents(h.ref))]
        self.to_beat = math.inf
        """The bits of the best rule so far. A fitter may give up on anything dearer."""
        self._judged: dict[Expr, Unit] = {}

    @property
    def pool(self) -> list[Variable]:
        return [*self.columns, *self.helpers]

    def judge(self, rule: Expr) -> Unit:
        if rule not in self._judged:
            self._judged[rule] = judge(rule, self.target, self.study)
        return self._judged[rule]

    def best(self, rules: Iterable[Expr]) -> Unit:
        return min(map(self.judge, rules), key=lambda unit: unit.rank)

    def within(self, pool: Iterable[str]) -> "Task":
        """The same concept, read from other columns."""
        task = Task(self.study, self.target, pool)
        task.to_beat, task._judged = self.to_beat, self._judged
        return task

    def narrowed(self, shortlist: Collection[str]) -> "Task":
        """The same task, with fewer columns to search through."""
        return self._over(self.study.in_order(self.readable.intersection(shortlist)), self.helpers)

    def with_helpers(self, exprs: Iterable[Expr]) -> "Task":
        """The same concept, with more to build on."""
        known = {helper.ref for helper in self.helpers}
        fresh = (self.study.helper(expr) for expr in dict.fromkeys(exprs) if expr not in known)
        return self._over(self.columns, [*self.helpers, *fresh])

    def about(self, values: Floats, *, is_flag: bool = False) -> "Task":
        """The task of telling some made-up classes from the same columns."""
        target = self.study.unnamed(values, is_flag=is_flag)
        return Task(self.study, target, (variable.name for variable in self.columns))

    def shortlist(self) -> frozenset[str]:
        """The columns that are worth a search."""
        if len(self.readable) <= WIDE:
            return frozenset(self.readable)
        study, names = self.study, list(self.study.variables)
        usable = np.fromiter(map(self.readable.__contains__, names), bool)
        target = study.positions[self.target.name]
        places = study.survey.by_cells(target, usable, self.sample(SURVEYED_ROWS))
        places += study.survey.by_regression(target, usable)
        required = study.knowledge.required.get(self.target.name, ())
        return frozenset([*required, *(names[place] for place in places)])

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
        eligible = self.target.known if among is None else self.target.known & among
        rows = self.study.shuffled[eligible[self.study.shuffled]]
        return rows[in_turns(self.target.codes[rows], len(self.target.levels), size)]

    def _over(self, columns: Sequence[Variable], helpers: Sequence[Variable]) -> "Task":
        task = self.within(())
        task.readable, task.columns, task.helpers = self.readable, list(columns), list(helpers)
        return task
