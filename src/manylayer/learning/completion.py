"""What the data shows around a rule: its rounding, and its value where the formula has none."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from manylayer.language.nodes import Expr, Op, Sum, op, parents, substituted, walk, weighted
from manylayer.learning.score import Candidate
from manylayer.learning.simplify import simplified
from manylayer.learning.task import Task
from manylayer.learning.tolerance import Rounding
from manylayer.tables.column import Kind

PRINTING_DECIMALS = 5
"""Rounding to this many places or more is how a number was printed, not how it was defined."""

NEAREST_BITS = 4.5
LEAST_FILLED = 3


def completed(candidate: Candidate, task: Task) -> Candidate:
    """The candidate with whatever holds on more rows, or more tightly. None of that costs bits."""
    candidate, decimals = _rebent(candidate, task), task.target.field.decimals
    if candidate.rounding is Rounding.OWN and decimals < PRINTING_DECIMALS:
        rounded = min(map(task.judge, _rounded(candidate.rule, task)), key=lambda one: one.rank)
        if (
            rounded.is_rule
            and rounded.rounding is Rounding.NONE
            and rounded.exceptions <= candidate.exceptions
        ):
            # Rounding to the nearest is what people mean unless the rows show otherwise.
            candidate = replace(
                rounded, bits=candidate.bits - NEAREST_BITS, written=candidate.written
            )
    if (filled := _filled(candidate.rule, task)) is not None:
        candidate = _instead(task.judge(filled), candidate)
    return candidate


def _rounded(rule: Expr, task: Task) -> Iterator[Expr]:
    """The rule, rounded as its column is. The nearest to a half less is the floor."""
    yield op("round", rule, float(decimals := task.target.field.decimals))
    if isinstance(rule, Sum) and abs(rule.bias) == 0.5 and not decimals:
        yield simplified(op("floor" if rule.bias < 0 else "ceil", weighted(rule.terms)), task.study)


def _rebent(candidate: Candidate, task: Task) -> Candidate:
    """The candidate with just the bends that the rows call for."""
    rule = candidate.rule
    bends = (n for n in walk(rule) if isinstance(n, Op) and n.operator in ("abs", "min", "max"))
    plainer = (substituted(rule, {n: arg}) for n in bends for arg in n.args if parents(arg))
    others = [*(simplified(one, task.study) for one in plainer), *_widened(candidate, task)]
    best = min(map(task.judge, others), key=lambda one: one.rank, default=candidate)
    return _rebent(best, task) if best.rank < candidate.rank else candidate


def _widened(candidate: Candidate, task: Task) -> Iterator[Expr]:
    """A rule with exceptions, with one more of its columns in a `min` or a `max` of columns."""
    numbers = [v.ref for v in task.study.in_order(candidate.parents) if v.field.kind is Kind.NUMBER]
    for node in walk(candidate.rule) if candidate.exceptions else ():
        if isinstance(node, Op) and node.operator in ("min", "max") and {*node.args} < {*numbers}:
            for more in (ref for ref in numbers if ref not in node.args):
                yield substituted(candidate.rule, {node: op(node.operator, *node.args, more)})


def _instead(fuller: Candidate, candidate: Candidate) -> Candidate:
    if not fuller.is_rule:
        return candidate
    return replace(
        fuller,
        bits=min(fuller.bits - fuller.written + candidate.written, candidate.bits),
        written=candidate.written,
    )


def _filled(rule: Expr, task: Task) -> Expr | None:
    """The rule with the one value that the target has wherever the rule has none."""
    target = task.target
    undefined = np.isnan(task.scope.evaluate(rule)) & target.known
    if target.has_classes or not undefined.any():
        return None
    for node in walk(rule):
        if isinstance(node, Op) and node.operator == "/":
            shown = np.unique(target.codes[undefined & (task.scope.evaluate(node.args[1]) == 0)])
            if len(shown) == 1:
                return op("if", op("==", node.args[1], 0.0), target.value(shown[0]), rule)
    shown = np.unique(target.codes[undefined])
    is_usual = len(shown) == 1 and undefined.sum() >= LEAST_FILLED
    return op("fill", rule, target.value(shown[0])) if is_usual else None
