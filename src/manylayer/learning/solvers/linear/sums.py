"""Weighted sums of a task's terms, with the weights that their author typed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from manylayer.language.nodes import Case, Const, Expr, Lookup, Op, Ref, Sum, op, parents, weighted
from manylayer.language.noise import LAST_DIGITS
from manylayer.learning.arrays import Floats, Ints, Mask, highest
from manylayer.learning.features.products import curved_features
from manylayer.learning.score import PLAIN_BITS
from manylayer.learning.solvers.constants import Formula, Observations, tidied
from manylayer.learning.solvers.linear.pursuit import MOST_TERMS, Pursuit, SumFit
from manylayer.learning.spelling import written_sum
from manylayer.learning.task import Task
from manylayer.learning.terms import Terms
from manylayer.learning.tolerance import carried_error, hidden_error
from manylayer.model.concept import Status
from manylayer.model.values import significant
from manylayer.tables.column import Kind

LEAST_RANGE, MOST_RANGED = 3, 60
RANGE_LENGTHS, RANGED_ROWS = range(LEAST_RANGE, 9), 40
TRIMMINGS = ((0, 1, -1), (1, 0, -1), (1, -1, 0), (1, -1, -1))
"""The weights of a range's total, its greatest and its least."""

ROWS_A_TERM = 3

SPARE_TERMS = 3
"""A sum with so many more terms than another that holds is not worth tidying."""

MOST_FAILURES = 3
"""Once so many sums that seemed to be within rounding prove not to be, the rest are given up."""

MOST_CURVED_TERMS = 8
CURVED_ROWS, CHECKED_ROWS = 300, 2000

LEAST_MENDED = 3
"""A term that mends fewer rows than this is more likely fitting wrong cells."""

MOST_WILD = 0.25
"""Up to this share of the rows is set aside for a second try, since wild cells can hide a sum."""


def plain_sums(task: Task) -> Iterator[Expr]:
    """Sums of the terms as they are; and where some are blank, with a blank counted as 0."""
    rows = task.varied_rows()
    mended = [_mended(rule, task) for rule in dict.fromkeys(sums(task, task.terms, rows))]
    yield from map(_with_lookups, mended)
    if not any(
        task.judge(rule).status is Status.EXACT and task.judge(rule).written < PLAIN_BITS
        for rule in mended
    ):
        yield from _range_sums(task, rows)
        yield from _range_extremes(task, rows[:RANGED_ROWS])
    is_complete = any(task.judge(rule).rows == task.target.size for rule in mended)
    if not is_complete and np.isnan(task.terms.on(rows)).any():
        filled = _blanks_as_zero(task)
        task = task.with_terms(filled)
        yield from (_mended(rule, task) for rule in dict.fromkeys(sums(task, filled, rows)))


def curved_sums(task: Task) -> Iterator[Expr]:
    """Sums in which a term may be a product, a ratio or a function of one number."""
    rows = task.varied_rows()[:CURVED_ROWS]
    if features := curved_features(task, rows):
        terms = task.with_features(features).terms
        yield from (found := list(sums(task, terms, rows, MOST_CURVED_TERMS)))
        # A ratio of rounded numbers errs so unevenly that least squares may miss it.
        for at, scale in () if found else _multiples(task, terms.on(rows), rows):
            yield from tidy_sums(task, terms.pick([at]), np.array([scale, 0.0]))


def sums(task: Task, terms: Terms, rows: Ints, most: int = MOST_TERMS) -> Iterator[Expr]:
    """Sums of at most so many terms that hold on most of these rows."""
    x, y, half = terms.on(rows), task.target.values[rows], task.target.step[rows] / 2
    if not x.size:
        return
    distinct = len(np.unique(y + np.sin(np.arange(len(x))) @ np.nan_to_num(x)))
    if task.study.is_exploratory and task.target.is_sparse:
        distinct = len(np.unique(y))
    errors, most = _term_errors(terms, task, rows), min(most, max(distinct // ROWS_A_TERM, 2))
    fits = (pursuit := Pursuit(x, y, errors, half)).sums(most)
    if not fits and MOST_WILD >= (wild := pursuit.wild_rows()).mean() > 0:
        x, y = x[:, ~wild], y[~wild]
        fits = (pursuit := Pursuit(x, y, errors, half[~wild])).sums(most)
    task.findings.spread = min(task.findings.spread, pursuit.spread)
    yield from _plain_totals(terms, x, y, fits)
    failures = 0
    for fit in sorted(fits, key=lambda fit: (len(fit.support), round(fit.spread, 8))):
        fewest = min(len(one.support) for one in fits if one.is_exact or not fit.is_exact)
        if len(fit.support) > fewest + SPARE_TERMS or (
            failures >= MOST_FAILURES and not fit.is_exact
        ):
            continue
        chosen, weights = terms.pick(fit.support), pursuit.weights(fit)
        reads = {name for expr in chosen.exprs for name in parents(expr)}
        # An amount for each label of one column is a lookup.
        is_lookup = not chosen.is_number.any() and len(fit.support) > len(reads)
        is_lookup &= len(reads) == 1 or most < MOST_CURVED_TERMS + 1
        if np.isfinite(weights).all() and not is_lookup:
            bias = np.median((y - weights @ x[list(fit.support)])[fit.kept])
            yield from (tidy := list(tidy_sums(task, chosen, np.append(weights, bias))))
            failures += not tidy


def tidy_sums(task: Task, terms: Terms, constants: Floats) -> Iterator[Expr]:
    """A sum with fitted weights and a bias, as its author may have written it."""
    rows = task.sample(CHECKED_ROWS, terms.complete())
    design = np.vstack([terms.on(rows), np.ones(len(rows))])

    reaches = np.abs(design[:-1]).max(axis=1, initial=0)

    def write(constants: Floats, divides: bool) -> Expr:
        sizes = np.abs(constants[:-1]) * reaches
        weights = np.where(sizes < LAST_DIGITS * 10 * sizes.max(initial=0), 0.0, constants[:-1])
        pairs = list(zip(weights, terms.exprs, strict=True))
        return written_sum(pairs, constants[-1], divides=divides)

    reads = [name for expr in terms.exprs for name in parents(expr)]
    repeats = len(set(reads)) < len(reads)
    of_logs = np.array([*(isinstance(e, Op) and e.operator == "log" for e in terms.exprs), False])
    formula = Formula(
        lambda constants: (constants @ design, design), write, repeats, of_logs, repeats
    )
    carried = carried_error(weighted(zip(constants[:-1], terms.exprs, strict=True)), task.study)
    seen = Observations(task.target.values[rows], task.target.step[rows], carried[rows])
    return tidied(formula, constants, seen)


def _range_sums(task: Task, rows: Ints) -> Iterator[Expr]:
    """Multiples of the total of neighbouring columns, which few rows suffice to tell."""
    numbers = [v for v in task.columns if v.field.kind is Kind.NUMBER][:MOST_RANGED]
    if len(numbers) < LEAST_RANGE or len(rows) < LEAST_RANGE:
        return
    totals = np.cumsum([np.zeros(len(rows)), *(np.nan_to_num(v.values[rows]) for v in numbers)], 0)
    starts, ends = np.triu_indices(len(totals), LEAST_RANGE)
    for at, scale in _multiples(task, totals[ends] - totals[starts], rows):
        parts = numbers[starts[at] : ends[at]]
        total = weighted((1, op("fill", v.ref, 0.0) if v.has_blanks else v.ref) for v in parts)
        terms = Terms([total], [task.scope.evaluate(total)], np.ones(1, np.bool_))
        yield from tidy_sums(task, terms, np.array([scale, 0.0]))


def _range_extremes(task: Task, rows: Ints) -> Iterator[Expr]:
    """Multiples of the spread of neighbouring columns, or of their total without its extremes."""
    numbers = [v for v in task.columns if v.field.kind is Kind.NUMBER][:MOST_RANGED]
    if len(numbers) < LEAST_RANGE or len(rows) < LEAST_RANGE:
        return
    x = np.array([v.values[rows] for v in numbers])
    spans = [numbers[a : a + n] for n in RANGE_LENGTHS for a in range(len(x) - n + 1)]
    windows = [sliding_window_view(x, n, axis=0) for n in RANGE_LENGTHS if n <= len(x)]
    statistics = [np.vstack([f(own, axis=-1) for own in windows]) for f in (np.sum, np.max, np.min)]
    for at, scale in _multiples(task, np.vstack([*np.tensordot(TRIMMINGS, statistics, 1)]), rows):
        weights, refs = TRIMMINGS[at // len(spans)], [v.ref for v in spans[at % len(spans)]]
        parts = [*((weights[0], ref) for ref in refs), (weights[1], op("max", *refs))]
        total = weighted([*parts, (weights[2], op("min", *refs))])
        terms = Terms([total], [task.scope.evaluate(total)], np.ones(1, np.bool_))
        yield from tidy_sums(task, terms, np.array([scale, 0.0]))


def _multiples(task: Task, x: Floats, rows: Ints) -> Iterator[tuple[int, float]]:
    """The two terms of which the target is most nearly a multiple, if it is, with their scales."""
    ratios = np.sort(task.target.values[rows] / np.where(x, x, np.nan), axis=1)
    counts = np.isfinite(ratios).sum(axis=1)
    low, middle, high = (ratios[np.arange(len(ratios)), counts * k // 4] for k in (1, 2, 3))
    spreads = np.nan_to_num(np.abs(high / low - 1), nan=np.inf)
    for at in highest(np.where(spreads < 0.02, -spreads, -np.inf), 2).tolist():
        yield at, float(middle[at])


def _term_errors(terms: Terms, task: Task, rows: Ints) -> Floats:
    """What the printing of each term's columns may hide on a typical one of these rows."""
    errors = np.zeros(len(terms.exprs))
    for at in np.flatnonzero(terms.is_number):
        if isinstance(expr := terms.exprs[at], Ref):
            errors[at] = hidden_error(task.study.variables[expr.name])[rows].mean()
    return errors


def _blanks_as_zero(task: Task) -> Terms:
    gapped, (exprs, columns, is_number) = {v.ref for v in task.columns if v.has_blanks}, task.terms
    return Terms(
        [op("fill", expr, 0.0) if expr in gapped else expr for expr in exprs],
        [np.nan_to_num(x) if expr in gapped else x for expr, x in zip(exprs, columns, strict=True)],
        is_number,
    )


def _plain_totals(terms: Terms, x: Floats, y: Floats, fits: Sequence[SumFit]) -> Iterator[Expr]:
    """Where terms stand in for each other, `1.05*net` may be better put as `net + tax`."""
    used = sorted({term for fit in fits for term in fit.support})
    if len(fits) > 1 and len(used) <= 6:
        signs = np.array(list(product((0.0, 1.0, -1.0), repeat=len(used))))
        misses = np.median(np.abs(np.nan_to_num(y - signs @ x[used], nan=np.inf)), axis=1)
        close = np.flatnonzero(misses <= 1e-3 * np.median(np.abs(y)))
        for at in sorted(close, key=lambda at: np.abs(signs[at]).sum())[:4]:
            yield written_sum(list(zip(signs[at], terms.pick(used).exprs, strict=True)))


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
    best = task.judge(rule)
    while LEAST_MENDED <= best.exceptions < best.rows / 2:
        longer = [task.judge(other) for other in _with_one_more(best.rule, best.wrong, task)]
        better = min(longer, key=lambda other: other.rank, default=best)
        if better.rank > best.rank or better.exceptions > best.exceptions - LEAST_MENDED:
            break
        best = better
    return best.rule


def _with_one_more(rule: Expr, wrong: Mask, task: Task) -> Iterator[Expr]:
    """The sum with each of the terms that move in step with its errors."""
    right_rows, wrong_rows = task.sample(51, ~wrong), task.sample(200, wrong)
    errors = (task.target.values - task.scope.evaluate(rule))[wrong_rows]
    allowed = (task.target.step / 2 + carried_error(rule, task.study))[wrong_rows]
    idle = np.sort(task.terms.on(right_rows), axis=1)[:, len(right_rows) // 2]
    moved = task.terms.on(wrong_rows) - idle[:, None]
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
            yield written_sum([(merged[expr], expr) for expr in exprs], constant)
