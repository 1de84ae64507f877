"""Conditions joined by and, or and not; and for several classes, a chain of `if`s.

Both ways of searching give a list of branches, of which the first that holds decides.
"""

from collections.abc import Callable, Iterator
from itertools import groupby
from math import log2
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Expr, op
from manylayer.learning.conditions import Condition
from manylayer.learning.packing import Rows, pack
from manylayer.learning.phrasing import any_of, joined
from manylayer.learning.score import unexplained_bits
from manylayer.learning.solvers.logic.clauses import Clause, Cover, all_hold, any_holds
from manylayer.learning.task import Task
from manylayer.learning.terms import decision, negated

MOST_BRANCHES = 6

MOST_CONDITIONS, MOST_UNASKED = 150, 40
"""In a rule for a target that was named, and for one that was not."""

LONG = 8
"""A rule of more conditions than this may be shorter with its classes taking turns."""


class Branch(NamedTuple):
    clauses: list[Clause]
    level: int


Chain = tuple[list[Branch], int]
"""Branches, and the target's level where none of them holds."""


def fit_logic(task: Task) -> Iterator[Expr]:
    target = task.target
    if len(target.levels) > MOST_BRANCHES or not task.conditions.each:
        return
    condition_bits = log2(len(task.study.variables)) + 1
    affordable = min(task.to_beat, unexplained_bits(target) / 4) / condition_bits + 5
    affordable = min(affordable, MOST_UNASKED if task.study.is_exploratory else MOST_CONDITIONS)
    cover = Cover(task.conditions, task.scope)
    classes = [pack(target.codes == level) for level in range(len(target.levels))]
    chains = list(_class_by_class(cover, classes, affordable))
    lengths = [sum(len(c) for clauses, _ in branches for c in clauses) for branches, _ in chains]
    if min(lengths, default=0) > LONG:
        chains += _by_turns(cover, classes, affordable)
    for branches, last in chains:
        yield _written(branches, last, task, lambda condition: condition.expr)
        if any(variable.has_blanks for variable in task.pool):
            yield _written(branches, last, task, lambda condition: _lenient(condition, task))


def _class_by_class(cover: Cover, classes: list[Rows], affordable: float) -> Iterator[Chain]:
    """Peel off the class that is easiest to describe, until two are left; try each of those."""
    levels, branches, undecided = list(range(len(classes))), list[Branch](), sum(classes)
    while True:
        tried = []
        for level in levels:
            wanted = undecided & classes[level]
            if clauses := cover.clauses(wanted, undecided & ~wanted, affordable):
                rows = any_holds(clauses) & undecided
                price = (rows ^ wanted).bit_count() + sum(map(len, clauses))
                tried.append((price, Branch(clauses, level), rows))
        if len(levels) == 2:
            yield from (([*branches, branch], sum(levels) - branch.level) for _, branch, _ in tried)
        if len(levels) == 2 or not tried:
            return
        _, branch, rows = min(tried, key=lambda entry: entry[0])
        branches.append(branch)
        levels.remove(branch.level)
        affordable -= sum(map(len, branch.clauses))
        undecided &= ~(rows | classes[branch.level])


def _by_turns(cover: Cover, classes: list[Rows], affordable: float) -> Iterator[Chain]:
    """Take the best clause of any class each time. For yes and no, this nests `and` in `or`."""
    steps: list[tuple[Clause, int]] = []
    undecided = sum(classes)
    while sum(len(clause) for clause, _ in steps) < affordable:
        tried = []
        for level, members in enumerate(classes):
            wanted, unwanted = undecided & members, undecided & ~members
            if unwanted and (clause := cover.best_clause(wanted, unwanted, strictness=4)):
                hits, intruders = ((all_hold(clause) & r).bit_count() for r in (wanted, unwanted))
                tried.append((hits / (intruders + 1) / (len(clause) + 1), clause, level))
        if not tried:
            break
        _, clause, level = max(tried, key=lambda entry: entry[0])
        steps.append((clause, level))
        undecided &= ~all_hold(clause)
    last = int(np.argmax([(undecided & members).bit_count() for members in classes]))
    runs = groupby(steps, key=lambda step: step[1])
    branches = [Branch([clause for clause, _ in run], level) for level, run in runs]
    if branches := branches[:-1] if branches and branches[-1].level == last else branches:
        yield branches, last


def _lenient(condition: Condition, task: Task) -> Expr:
    """A condition as the search saw it: false on a blank."""
    blank = np.isnan(task.scope.evaluate(condition.expr)[task.target.known]).any()
    return op("fill", condition.expr, False) if blank else condition.expr


def _written(
    branches: list[Branch], last: int, task: Task, spelled: Callable[[Condition], Expr]
) -> Expr:
    target, study = task.target, task.study
    *earlier, (test, level) = (
        (any_of([tuple(map(spelled, clause)) for clause in clauses], study), level)
        for clauses, level in branches
    )
    if len(target.levels) > 2:
        rule = decision(test, target, level, last)
        for test, level in reversed(earlier):
            rule = op("if", test, target.value(level), rule)
        return rule
    for other, other_level in reversed(earlier):
        if other_level == level:
            test = joined("or", [other, test], study)
        else:
            test = joined("and", [negated(other), test], study)
    return decision(test, target, level, last)
