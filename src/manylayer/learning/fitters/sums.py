"""Weighted sums with tidy weights: the linear unit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from manylayer.language.nodes import (
    Case,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    op,
    parents,
    weighted,
)
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.fitters.pursuit import MOST_TERMS
from manylayer.learning.fitters.relations import relations
from manylayer.learning.fitters.sharpening import sharpened
from manylayer.learning.numbers import significant
from manylayer.learning.rounding import hidden_error, slack
from manylayer.learning.task import Task

SAMPLE = 600
LEAST_MENDED = 3
"""A term that mends fewer rows than this is more likely fitting wrong cells."""


def fit_sum(task: Task) -> Iterator[Expr]:
    """Sums of the pool's terms; and, where some are blank, sums that count a blank as 0."""
    rows = varied_rows(task)
    mended = [_mended(rule, task) for rule in dict.fromkeys(sums(task, rows))]
    yield from map(_with_lookups, mended)
    complete = any(task.judge(rule).rows == len(task.target.order) for rule in mended)
    if not complete and np.isnan(task.terms.on(rows)).any():
        yield from sums(task, rows, blank_as_zero=True)


def varied_rows(task: Task, among: Mask | None = None) -> Ints:
    """A sample in which no value has a majority, lest the other rows pass for outliers."""
    rows = task.sample(SAMPLE, among)
    others = len(rows) - np.bincount(task.target.codes[rows]).max(initial=0)
    return rows[: 2 * others] if others < len(rows) / 2 else rows


def sums(
    task: Task, rows: Ints, most: int = MOST_TERMS, *, blank_as_zero: bool = False
) -> Iterator[Expr]:
    """Tidy sums of the task's terms that hold on most of these rows."""
    exprs, x = task.terms.exprs, task.terms.on(rows)
    if blank_as_zero:
        gapped = {column.ref for column in task.columns if column.has_blanks}
        blank = np.array([expr in gapped for expr in exprs])
        exprs = [op("fill", expr, 0.0) if b else expr for expr, b in zip(exprs, blank, strict=True)]
        x = np.where(blank[:, None], np.nan_to_num(x), x)
    y, half_step = task.target.values[rows], task.target.step[rows] / 2
    tidy = list(relations(x, y, term_errors(task, rows), half_step, most))
    for found in tidy if blank_as_zero else [*tidy, *sharpened(tidy, task)]:
        total = written_sum(found.weights, [exprs[i] for i in found.support], found.bias)
        is_tests = not task.terms.is_number[list(found.support)].any()
        if is_tests and len(found.support) > len(parents(total)) == 1:
            continue  # an amount for each label of one column is a lookup
        yield total if found.divisor == 1 else op("/", total, found.divisor)


def term_errors(task: Task, rows: Ints) -> Floats:
    """What the printing of each term may hide on a typical one of these rows."""
    variables, errors = task.study.variables, np.zeros(len(task.terms.exprs))
    for i in np.flatnonzero(task.terms.is_number) if len(rows) else ():
        if isinstance(expr := task.terms.exprs[i], Ref):
            errors[i] = hidden_error(variables[expr.name], task.target)[rows].mean()
    return errors


def written_sum(weights: Sequence[float] | Floats, exprs: Sequence[Expr], bias: float) -> Expr:
    """A sum as a person would write it: what is added comes before what is taken away."""
    terms = [_weighed(float(weight), expr) for weight, expr in zip(weights, exprs, strict=True)]
    return weighted(sorted(terms, key=lambda term: term[0] < 0), bias)


def scaled(factor: float, expr: Expr) -> Expr:
    return written_sum([factor], [expr], 0.0)


def _weighed(weight: float, expr: Expr) -> tuple[float, Expr]:
    """A weight goes on a product's first factor, which spares the brackets."""
    if isinstance(expr, Op) and expr.operator in ("*", "/") and weight:
        first, second = expr.args
        if first == Const(1.0):
            return np.sign(weight), op(expr.operator, abs(weight), second)
        return np.sign(weight), op(expr.operator, weighted([_weighed(abs(weight), first)]), second)
    return weight, expr


def _with_lookups(rule: Expr) -> Expr:
    """Write the amounts that several labels of one column add as one lookup."""
    if not isinstance(rule, Sum):
        return rule
    amounts: dict[Expr, list[Case]] = defaultdict(list)
    others = []
    for weight, term in rule.terms:
        match term:
            case Op("==", (Ref() as key, Const(label))):
                amounts[key].append(Case(((label,),), weight))
            case _:
                others.append((weight, term))
    if all(len(cases) < 2 for cases in amounts.values()):
        return rule
    bias = rule.bias  # which the first lookup takes in
    for column, cases in amounts.items():
        shifted = (
            Case(labels, significant(float(amount or 0) + bias, 12)) for labels, amount in cases
        )
        others.append((1.0, Lookup((column,), tuple(shifted), bias)))
        bias = 0.0
    return weighted(others)


def _mended(rule: Expr, task: Task) -> Expr:
    """Add terms that explain the exceptions: those that are idle on most rows, like a toll."""
    if not isinstance(rule, Sum | Ref):
        return rule
    unit = task.judge(rule)
    while LEAST_MENDED <= unit.exceptions < unit.rows / 2:
        longer = [task.judge(other) for other in _with_one_more(unit.rule, unit.wrong, task)]
        better = min(longer, key=lambda other: other.rank, default=unit)
        if better.rank > unit.rank or better.exceptions > unit.exceptions - LEAST_MENDED:
            break
        unit = better
    return unit.rule


def _with_one_more(rule: Expr, wrong: Mask, task: Task) -> Iterator[Expr]:
    """The sum with each of the terms that move in step with its errors."""
    right_rows, wrong_rows = task.sample(51, ~wrong), task.sample(200, wrong)
    errors = (task.target.values - task.scope.evaluate(rule))[wrong_rows]
    allowed = slack(rule, task.study, task.target)[wrong_rows]
    idle = np.sort(task.terms.on(right_rows), axis=1)[:, len(right_rows) // 2]
    moved = task.terms.on(wrong_rows) - idle[:, None]
    with np.errstate(all="ignore"):
        slopes = np.sort(np.where(moved != 0, errors / moved, np.nan), axis=1)
        middles = np.count_nonzero(~np.isnan(slopes), axis=1) // 2
        slope = slopes[np.arange(len(slopes)), np.minimum(middles, len(wrong_rows) - 1)]
        mended = (np.abs(errors - slope[:, None] * moved) <= allowed).sum(axis=1)
    terms, bias = (rule.terms, rule.bias) if isinstance(rule, Sum) else (((1.0, rule),), 0.0)
    place = {expr: at for at, expr in enumerate(task.terms.exprs)}
    for i in np.argsort(-mended, kind="stable")[:3]:
        for digits in (2, 6) if mended[i] >= LEAST_MENDED else ():
            weight = significant(slope[i], digits)
            merged = {of: w for w, of in terms}
            merged[task.terms.exprs[i]] = merged.get(task.terms.exprs[i], 0.0) + weight
            exprs = sorted(merged, key=lambda expr: place.get(expr, len(place)))
            constant = round(float(bias - weight * idle[i]), 10)
            yield written_sum([merged[expr] for expr in exprs], exprs, constant)
