"""The last word on a rule: vet its exceptions, and add what the data shows around it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from manylayer.language.nodes import Expr, Op, Sum, op, walk
from manylayer.learning.isolation import are_isolated
from manylayer.learning.numbers import significant
from manylayer.learning.plain import plainer
from manylayer.learning.task import Task
from manylayer.learning.unit import Unit
from manylayer.model.concept import Status

MOST_FREE_WEIGHTS = 2


def finished(unit: Unit, task: Task) -> Unit:
    """The unit with its rounding and its value for a zero divisor; demoted, if it is no rule."""
    unit = replace(unit, rule=plainer(unit.rule, task.study))
    if not unit.is_rule:
        return unit
    if unit.status is Status.NEAR and task.target.has_classes and not are_isolated(unit, task):
        return replace(unit, status=Status.STATISTICAL, is_approximate=True)
    if unit.tolerance and _is_curve_fit(unit.rule):
        return replace(unit, status=Status.STATISTICAL, bits=math.inf)
    if unit.tolerance:
        rounded = task.judge(op("round", unit.rule, float(task.target.field.decimals)))
        if not rounded.tolerance and rounded.exceptions <= unit.exceptions:
            unit = replace(rounded, bits=min(rounded.bits, unit.bits))
    for guarded in map(task.judge, _zero_divisor_guards(unit.rule, task)):
        unit = replace(guarded, bits=min(guarded.bits, unit.bits))
    return unit


def _is_curve_fit(rule: Expr) -> bool:
    """Enough products with free weights come within rounding of any smooth function."""
    nodes = list(walk(rule))
    weights = [term.weight for node in nodes if isinstance(node, Sum) for term in node.terms]
    bends = any(isinstance(node, Op) and node.operator in ("*", "/", "log") for node in nodes)
    return bends and sum(significant(w, 2) != w for w in weights) > MOST_FREE_WEIGHTS


def _zero_divisor_guards(rule: Expr, task: Task) -> Iterator[Expr]:
    target = task.target
    for node in walk(rule):
        if isinstance(node, Op) and node.operator == "/":
            undefined = np.isnan(task.scope.evaluate(rule)) & target.known
            shown = np.unique(target.codes[undefined & (task.scope.evaluate(node.args[1]) == 0)])
            if len(shown) == 1:
                rule = op("if", op("==", node.args[1], 0.0), target.value(shown[0]), rule)
                yield rule
