"""Fit one concept: put its task to each fitter that suits it, and keep the cheapest rule."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from manylayer.language.nodes import Const, Expr, Ref, Sum, parents
from manylayer.learning.confidence import CONSTANT_BITS, is_sure, weighs
from manylayer.learning.finishing import finished
from manylayer.learning.fitters.bands import MOST_BANDS, fit_bands
from manylayer.learning.fitters.choice import fit_choice
from manylayer.learning.fitters.copies import fit_extreme
from manylayer.learning.fitters.logic import MOST_BRANCHES, fit_logic
from manylayer.learning.fitters.lookup import fit_lookup
from manylayer.learning.fitters.products import fit_product
from manylayer.learning.fitters.sums import fit_sum
from manylayer.learning.fitters.threshold import fit_family, fit_threshold
from manylayer.learning.invention.classes import fit_with_helpers
from manylayer.learning.invention.composed import fit_factored, fit_fraction, fit_powers
from manylayer.learning.invention.decomposition import fit_decomposition
from manylayer.learning.invention.pieces import fit_hinge, fit_pieces
from manylayer.learning.invention.rates import fit_rates
from manylayer.learning.invention.steps import fit_floor, fit_remainder
from manylayer.learning.task import Task
from manylayer.learning.unit import Unit, unexplained_bits
from manylayer.learning.variable import Variable
from manylayer.model.concept import Status

RULES_SHARE = 0.7
"""The share of a time limit that goes to rules; the rest is for statistical units."""

PLAIN_BITS = 80.0
"""A rule this short is not beaten by one with a slow fitter's work inside it."""

PROMISING_SHARE = 0.5
"""A unit that leaves at most this share of a column's bits may be a threshold that lacks terms."""


class Fitter(NamedTuple):
    fit: Callable[[Task], Iterable[Expr]]
    suits: Callable[[Variable], bool]
    least_bits: float = 0.0
    """It is not asked once a rule is this cheap, since none of its own could be."""
    is_rival: bool = False
    """It sees the same columns as the fitter before it, since they often tie on other parents."""


def _quantity(target: Variable) -> bool:
    return target.is_number


def _classes(target: Variable) -> bool:
    return target.has_classes and len(target.levels) <= MOST_BANDS


def _labels(target: Variable) -> bool:
    return not target.is_number


def _measure(target: Variable) -> bool:
    """A number with more values than a handful of grades."""
    return target.is_number and len(target.levels) > MOST_BRANCHES


def _grade(target: Variable) -> bool:
    return target.is_number and not _measure(target)


def search(task: Task) -> Unit:
    """The cheapest unit that any fitter finds."""
    return deep_search(task, quick_search(task))


def _search_part(task: Task, whole: Task) -> Unit:
    """Search for a part of a rule, as hard as the rule to beat leaves room for."""
    return quick_search(task) if whole.to_beat < PLAIN_BITS else search(task)


def quick_search(task: Task) -> Unit:
    """The cheapest of the units that take little work to find."""
    target = task.target
    constant = task.judge(Const(target.value(int(target.counts.argmax()))))
    if len(target.levels) == 1:
        return replace(constant, status=Status.EXACT, bits=CONSTANT_BITS)
    return reduce(lambda best, fitter: _improved(best, fitter, task), QUICK, constant)


def deep_search(task: Task, best: Unit) -> Unit:
    """Try to beat a unit by the slower fitters."""
    required = task.study.knowledge.required.get(task.target.name)
    if required and {variable.name for variable in task.columns}.issuperset(required):
        best = _contest(task.within(required), best, (*QUICK, *SLOW, *INVENTIVE))
    return _contest(task, best, [REMAINDER] if _is_plain_sum(best, task) else [*SLOW, *INVENTIVE])


def _is_plain_sum(unit: Unit, task: Task) -> bool:
    """Of the right parents. Only a remainder, whose steps it spells out, can be briefer."""
    is_plain = isinstance(unit.rule, Sum) and all(isinstance(of, Ref) for _, of in unit.rule.terms)
    return is_plain and unit.status is Status.EXACT and not unit.tolerance and is_sure(unit, task)


def search_widely(task: Task, best: Unit) -> Unit:
    """Try to beat a unit with the fitters that can afford all the columns of a wide table."""
    is_promising = weighs(best, task) and best.bits <= PROMISING_SHARE * unexplained_bits(
        task.target
    )
    fitters = [*WIDE, Fitter(fit_threshold, lambda target: is_promising and _classes(target))]
    return _contest(task.within(task.readable), best, fitters)


def search_again(task: Task, helpers: Iterable[Expr], best: Unit) -> Unit:
    """Try to beat a unit with other concepts' helpers, inventing no more."""
    searched = {variable.name for variable in task.columns}
    readable = (helper for helper in helpers if task.readable.issuperset(parents(helper)))
    offered = [helper for helper in readable if not searched.isdisjoint(parents(helper))]
    fitters = (f for f in (*QUICK, *SLOW) if f.fit not in (fit_lookup, fit_product))
    return _contest(task.with_helpers(offered), best, fitters) if offered else best


def _contest(task: Task, best: Unit, fitters: Iterable[Fitter]) -> Unit:
    """Once the parents are sure, fitters only try to restate the rule over them."""
    asked = task
    for fitter in fitters:
        if not fitter.is_rival:
            asked = task.within(best.parents) if is_sure(best, task) else task
        best = _improved(best, fitter, asked)
    return best


def _improved(best: Unit, fitter: Fitter, task: Task) -> Unit:
    task.to_beat = best.bits if best.is_rule else math.inf
    is_worth_it = task.pool and fitter.suits(task.target) and task.to_beat > fitter.least_bits
    if is_worth_it and not task.study.watch.is_past(RULES_SHARE):
        for unit in sorted(map(task.judge, fitter.fit(task)), key=lambda unit: unit.rank):
            # Finishing may make a formula cheaper, but only ever demotes a rule over classes.
            may_gain = unit.is_rule and not (unit.exceptions and task.target.has_classes)
            if may_gain or unit.beats(best):
                unit = finished(unit, task)
                best = unit if unit.beats(best) else best
    return best


REMAINDER = Fitter(fit_remainder, _quantity, 15)

QUICK = (
    Fitter(fit_sum, _quantity),
    Fitter(fit_extreme, _quantity, 10),
    Fitter(fit_bands, _classes),
    Fitter(fit_family, _classes),
    Fitter(fit_lookup, lambda target: target.repeats),
    Fitter(fit_product, _measure, 8),
)

SLOW = (
    Fitter(fit_threshold, _classes),
    Fitter(fit_logic, _classes, is_rival=True),
    Fitter(fit_choice, _labels, 20),
    Fitter(fit_product, _grade, 8),
    Fitter(fit_floor, _quantity, 15),
    REMAINDER,
)

INVENTIVE = (
    Fitter(fit_factored, _measure, 12),
    Fitter(fit_fraction, _measure, 12),
    Fitter(fit_powers, _measure, 12),
    Fitter(partial(fit_rates, search=_search_part), _measure, 25),
    Fitter(partial(fit_pieces, search=search), _measure, 12),
    Fitter(fit_hinge, _grade, 12),
    Fitter(fit_with_helpers, _classes, 10),
    Fitter(fit_decomposition, _classes, 100),
)

WIDE = (
    Fitter(fit_sum, _quantity),
    REMAINDER,
    Fitter(fit_product, _measure, 8),
)
