"""The search for one concept's rule: each solver that suits it proposes, and the score decides."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Bands, Expr, Lookup, Op, parents
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import TEXT
from manylayer.learning.completion import completed
from manylayer.learning.features.classes import class_features
from manylayer.learning.features.screen import Screen
from manylayer.learning.invention import over_counts, over_digits, over_known_functions, over_parts
from manylayer.learning.score import PLAIN_BITS, Candidate, is_proven, unexplained_bits
from manylayer.learning.simplify import simplified
from manylayer.learning.solvers.bands.limits import fit_limits
from manylayer.learning.solvers.bands.segments import MOST_BANDS, fit_bands
from manylayer.learning.solvers.branches.pieces import (
    Search,
    capped,
    copies,
    extremes,
    pieces,
)
from manylayer.learning.solvers.branches.rates import rates
from manylayer.learning.solvers.linear.carries import carries, recoded_sums
from manylayer.learning.solvers.linear.modular import remainders
from manylayer.learning.solvers.linear.multiples import factors, multiples
from manylayer.learning.solvers.linear.staircases import staircases
from manylayer.learning.solvers.linear.sums import curved_sums, plain_sums
from manylayer.learning.solvers.logic.chains import MOST_BRANCHES, fit_logic
from manylayer.learning.solvers.logic.implicants import fit_implicants
from manylayer.learning.solvers.logic.selectors import fit_selector
from manylayer.learning.solvers.lookup.decomposition import fit_decomposition
from manylayer.learning.solvers.lookup.keys import fit_lookup
from manylayer.learning.solvers.text import texts
from manylayer.learning.solvers.threshold.choice import fit_choice
from manylayer.learning.solvers.threshold.weighted import fit_threshold, fit_totals
from manylayer.learning.solvers.trees.formulas import formulas
from manylayer.learning.standing import (
    CONSTANT_BITS,
    has_table,
    is_final,
    is_plain,
    is_settled,
    is_sure,
    share_left,
    weighs,
)
from manylayer.learning.task import Task
from manylayer.learning.validation import validated
from manylayer.learning.variable import Variable
from manylayer.model.concept import Status
from manylayer.tables.column import Kind

RULES_SHARE = 0.7
"""The share of a time limit that goes to rules; the rest is for statistical units."""

LIMITED = 6
"""How many of the most telling numbers are tried against cuts that differ by category."""


class Solver(NamedTuple):
    """One solver, on the targets that suit it."""

    solve: Callable[[Task], Iterable[Expr]]
    suits: Callable[[Variable], bool]
    least_bits: float = 0.0
    """It is not asked once a rule is this cheap, since none of its own could be."""
    is_rival: bool = False
    """It sees the same columns as the step before it, since they often tie on other parents."""
    restates: bool = False
    """In a wide table, only such solvers look for a shorter way to put a final rule."""
    is_dear: bool = False
    """It is asked only for the whole rule of a named target, in a table that is not wide."""
    most_left: float = math.inf
    """Unless time is ample, it is asked only if no more than this share is still unexplained."""


def search(task: Task) -> Candidate:
    """The cheapest candidate that any solver finds."""
    quick_search(task)
    return deep_search(task)


def quick_search(task: Task) -> Candidate:
    """The cheapest of the candidates that take little work to find."""
    if len(task.target.levels) == 1:
        task.findings.best = replace(task.best, status=Status.EXACT, bits=CONSTANT_BITS)
        return task.best
    for step in QUICK:
        _try(step, task.within(task.best.parents) if task.is_thrifty and is_plain(task) else task)
    return task.best


def deep_search(task: Task) -> Candidate:
    """Try to beat the best so far with the slower solvers."""
    required = task.study.knowledge.required.get(task.target.name)
    if required and {variable.name for variable in task.columns}.issuperset(required):
        _contest(task.within(required), (*QUICK, *SLOW))
    if not is_sure(task) or task.best.exceptions or task.best.written > PLAIN_BITS / 2:
        _contest(task, [KNOWN])
    if not is_settled(task):
        return _contest(task, SLOW)
    return _contest(task, [REMAINDERS] if is_sure(task) else BRANCHES)


def wide_search(task: Task) -> Candidate:
    """Try the solvers that can afford all the columns of a wide table."""
    best, target = task.best, task.target
    is_promising = weighs(best, task) and best.bits <= unexplained_bits(target) / 2
    steps = [Solver(plain_sums, _is_number), REMAINDERS, Solver(curved_sums, _is_measure, 8)]
    steps += [Solver(fit_threshold, _has_classes)] * is_promising
    return _contest(task.within(task.readable), steps)


def search_with(task: Task, features: Iterable[Expr]) -> Candidate:
    """Try to beat the best so far with what other concepts' rules have invented."""
    searched = {variable.name for variable in task.columns}
    readable = (feature for feature in features if task.readable.issuperset(parents(feature)))
    offered = [feature for feature in readable if not searched.isdisjoint(parents(feature))]
    if task.study.functions:
        _contest(task, [KNOWN])
    return _contest(task.with_features(offered), OVER_FEATURES) if offered else task.best


def offer(rules: Iterable[Expr], task: Task) -> None:
    """Judge some rules, and keep those that are the best so far, or the best over their parents."""
    findings = task.findings
    candidates = (task.judge(simplified(rule, task.study)) for rule in rules)
    candidates = (completed(one, task) if one.is_rule else one for one in candidates)
    for candidate in sorted(candidates, key=lambda one: one.rank):
        if _memorises(candidate, task.best):
            continue
        known = findings.rules.get(reads := frozenset(candidate.parents))
        is_rival = candidate.is_rule and not (candidate.exceptions and task.target.has_classes)
        if (is_rival or candidate.beats(task.best)) and not (known and known.bits < candidate.bits):
            candidate = validated(candidate, task)
            if candidate.is_rule and (not known or candidate.bits < known.bits):
                findings.rules[reads] = candidate
            findings.best = candidate if candidate.beats(task.best) else task.best


def _memorises(candidate: Candidate, best: Candidate) -> bool:
    """Whether a table only lists the texts that a formula spells, whose letters it gets free."""
    spells = isinstance(best.rule, Op) and OPERATORS[best.rule.operator].gives is TEXT
    is_table = isinstance(candidate.rule, Bands | Lookup)
    return best.is_rule and spells and is_table and candidate.exceptions >= best.exceptions


def _contest(task: Task, steps: Iterable[Solver]) -> Candidate:
    """Once the parents are sure, solvers only try to restate the rule over them."""
    asked = task
    for step in steps:
        if not step.is_rival:
            reads = {*task.best.parents, *task.study.knowledge.needs(task.best.parents)}
            asked = task.within(reads) if is_sure(task) else task
        _try(step, asked)
    return task.best


def _try(step: Solver, task: Task) -> None:
    is_worth_it = task.pool and step.suits(task.target) and task.to_beat > step.least_bits
    if step.is_dear and (task.is_thrifty or task.is_part or is_plain(task)):
        return
    if task.study.is_wide and not step.restates and is_final(task):
        return
    needs_promise = task.study.is_exploratory or (task.is_thrifty and not task.target.has_classes)
    is_promising = not needs_promise or share_left(task) <= step.most_left
    if is_worth_it and is_promising and not task.study.watch.is_past(RULES_SHARE):
        offer(step.solve(task), task)


def _formulas(task: Task) -> Iterable[Expr]:
    return () if is_plain(task) and not has_table(task.best.rule) else formulas(task)


def _search_part(part: Task, whole: Task) -> Candidate:
    """Search for a part of a rule, as hard as the rule to beat leaves room for."""
    return quick_search(part) if whole.to_beat < PLAIN_BITS else search(part)


def _divided(solve: Callable[[Task, Search], Iterable[Expr]], task: Task) -> Iterable[Expr]:
    """Solve for a quotient of the target, unless a formula is exact as it stands."""
    best = task.best
    is_formula = not isinstance(best.rule, Bands | Lookup)
    if is_formula and is_proven(best, task.target) and not best.rounding:
        return ()
    return solve(task, partial(_contest, steps=ARITHMETIC))


def _over_new_features(task: Task) -> Iterator[Expr]:
    """The solvers for classes again, over the features that tell most about them."""
    invented = class_features(task, screen := Screen(task))
    richer = task.with_features(invented)
    limited = task if task.study.is_exploratory else richer
    if numbers := [variable for variable in limited.pool if variable.is_number]:
        bits = screen.by_value(np.array([variable.values[screen.rows] for variable in numbers]))[0]
        telling = np.argsort(bits, kind="stable")[:LIMITED]
        yield from fit_limits(richer, [numbers[at] for at in telling])
    if invented:
        for step in OVER_INVENTED:
            _try(step, richer)


def _is_number(target: Variable) -> bool:
    return target.is_number


def _recurs(target: Variable) -> bool:
    return target.repeats and target.field.kind is not Kind.TEXT


def _has_classes(target: Variable) -> bool:
    return target.has_classes and len(target.levels) <= MOST_BANDS


def _has_labels(target: Variable) -> bool:
    return target.has_classes and not target.is_number


def _is_measure(target: Variable) -> bool:
    """Whether it is a number with more values than a handful of grades."""
    return target.is_number and len(target.levels) > MOST_BRANCHES


def _is_varied(target: Variable) -> bool:
    return len(target.levels) > MOST_BRANCHES


def _is_whole(target: Variable) -> bool:
    is_count = target.field.kind is Kind.NUMBER and not target.field.decimals
    return is_count or (len(target.levels) == 2 and target.has_classes)


def _is_small_count(target: Variable) -> bool:
    return _is_whole(target) and target.repeats


def _is_graded(target: Variable) -> bool:
    return target.is_number and target.repeats and len(target.levels) > 3


def _may_be_text(target: Variable) -> bool:
    return target.field.is_textual or (
        target.field.kind is Kind.NUMBER and not target.field.decimals
    )


REMAINDERS = Solver(remainders, _is_whole, 15)
KNOWN = Solver(over_known_functions, lambda _: True, 12)

QUICK = (
    Solver(extremes, _is_varied),
    Solver(copies, _is_varied),
    Solver(plain_sums, _is_number, restates=True),
    Solver(texts, _may_be_text, 10, restates=True),
    Solver(fit_bands, _has_classes, restates=True),
    Solver(fit_totals, _has_classes),
    Solver(fit_lookup, _recurs, restates=True),
    Solver(curved_sums, _is_number, 14),
)

SLOW = (
    Solver(fit_threshold, _has_classes, restates=True, most_left=0.9),
    Solver(fit_logic, _has_classes, is_rival=True, restates=True, most_left=0.9),
    Solver(fit_choice, _has_labels, 20, most_left=0.6),
    Solver(capped, _is_graded, 12, restates=True, most_left=0.5),
    REMAINDERS,
    Solver(partial(carries, search=search), _is_whole, 30, is_dear=True),
    Solver(recoded_sums, _is_whole, 60, is_dear=True),
    Solver(over_digits, _is_small_count, 60, is_dear=True),
    Solver(over_counts, _has_classes, 30, is_dear=True),
    Solver(staircases, _is_graded, 25, most_left=0.6),
    Solver(partial(_divided, factors), _is_measure, 20),
    Solver(partial(rates, search=_search_part), _is_measure, 25, most_left=0.7),
    Solver(partial(pieces, search=search), _is_varied, 12, most_left=0.8),
    Solver(partial(_divided, multiples), _is_measure, 20, most_left=0.3),
    Solver(_formulas, _is_measure, 40),
    Solver(_over_new_features, _has_classes, 10),
    Solver(over_parts, _has_classes, 20, is_dear=True),
    Solver(fit_selector, _has_classes, 40, is_dear=True),
    Solver(fit_decomposition, _has_classes, 100, most_left=0.5),
    Solver(fit_implicants, _has_classes, 150, is_dear=True),
)

ARITHMETIC = (
    Solver(extremes, _is_varied),
    Solver(plain_sums, _is_number),
    Solver(curved_sums, _is_number, 14),
    Solver(capped, _is_graded, 12),
    Solver(staircases, _is_graded, 25, most_left=0.6),
    Solver(_formulas, _is_measure, 40),
)

BRANCHES = (Solver(partial(pieces, search=search), _is_varied, 12),)
"""For a formula whose few exceptions may have a cause."""

OVER_INVENTED = (
    Solver(fit_bands, _has_classes),
    Solver(fit_lookup, _has_classes),
    Solver(fit_logic, _has_classes, most_left=0.55),
    Solver(fit_threshold, _has_classes, most_left=0.35),
)

OVER_FEATURES = (
    Solver(plain_sums, _is_number),
    REMAINDERS,
    Solver(fit_bands, _has_classes),
    Solver(fit_threshold, _has_classes, most_left=0.5),
    Solver(fit_logic, _has_classes, is_rival=True, most_left=0.7),
)
