"""A concept that follows different formulas on different rows.

Formulas are sought on parts of the table where one is likely to have the majority. Then they are
joined by `max`, `min` or `abs`, or by conditions that the other solvers learn.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, permutations
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Const, Expr, op, parents, weighted
from manylayer.language.operators import OPERATORS
from manylayer.learning.arrays import Floats, Ints, Mask, cover, highest
from manylayer.learning.score import PLAIN_BITS, Candidate
from manylayer.learning.solvers.linear.sums import curved_sums, sums
from manylayer.learning.solvers.text import texts
from manylayer.learning.solvers.trees.formulas import formulas, is_promising
from manylayer.learning.spelling import spelling_bits
from manylayer.learning.task import Task
from manylayer.learning.tolerance import Rounding, carried_error
from manylayer.learning.variable import Variable
from manylayer.model.concept import Status

Search = Callable[[Task], Candidate]

MOST_PIECES = 6
MOST_CONSTANTS = 2
MOST_TERMS, MOST_FORMS = 6, 4
SAMPLE = 200

BOUNDED_ROWS = 1500
"""Enough to show a column that is only seldom the greatest or the least."""

MOST_LEFT = 0.08
"""The share of rows that the pieces may leave as wrong cells."""

LEAST_ROWS, LEAST_SHARE = 5, 0.004
"""A piece that explains fewer rows than this is more likely a pattern among wrong cells."""

BLURRED_SHARE = 0.05
"""If the parents' rounding explains so many more rows, a piece is allowed it."""

EXACT_SHARE = 0.2
"""A piece that needs rounding must hold on so many more rows than one that is exact."""

MOST_GROUPS = 12

UNASKED_PARTS = 4
"""How many parts are tried where nobody has asked for a rule, unless a sum came close."""

ROUGH, CLOSE = 0.25, 0.02
"""A sum that leaves this share of the spread may be one of several pieces, or probably is."""


class Piece(NamedTuple):
    formula: Expr
    holds: Mask
    exactness: float = 1.0
    """The share of those rows on which it needs no rounding."""


def pieces(task: Task, search: Search) -> Iterator[Expr]:
    """A few formulas that explain nearly all rows between them, and where each applies."""
    is_blurred = task.best.status is Status.EXACT and task.best.rounding is Rounding.PARENTS
    found = [] if task.is_part or is_blurred else _pieces(task)
    forms = [piece.formula for piece in found]
    if len(found) < 2 or all(isinstance(form, Const) for form in forms):
        return
    stray = task.target.known & ~np.any([piece.holds for piece in found], axis=0)
    if task.target.is_number:
        envelopes = list(_envelopes(sorted(forms, key=lambda form: isinstance(form, Const))))
        envelopes += [op("abs", form) for form in forms if _is_folded(form, task)]
        yield from envelopes
        best = min(map(task.judge, envelopes), key=lambda one: one.rank)
        if best.is_rule and np.count_nonzero(best.wrong & ~stray) < LEAST_ROWS:
            return
    if (rule := _chain(found, task, search)) is not None:
        yield rule


def extremes(task: Task) -> Iterator[Expr]:
    """The greatest or the least of some columns, perhaps with a floor or a cap, or rounded."""
    target, rows, numbers = task.target, task.sample(BOUNDED_ROWS), _alike(task)
    if target.field.is_textual or not numbers:
        return
    y, x = target.values[rows], np.array([v.values[rows] for v in numbers])
    refs = [v.ref for v in numbers]
    yield from _extremes(x, y, refs)
    if not target.field.decimals and any(v.field.decimals for v in numbers):
        for name in ("ceil", "floor"):
            yield from (op(name, one) for one in _extremes(OPERATORS[name].apply(x), y, refs))


def _extremes(columns: Floats, y: Floats, refs: list[Expr]) -> Iterator[Expr]:
    for operator, passes, end in (("max", np.greater, y.min()), ("min", np.less, y.max())):
        x, exprs = np.vstack([np.full(len(y), end), columns]), [Const(float(end)), *refs]
        for most in (0, MOST_LEFT / 3):
            bounds = np.flatnonzero(passes(x, y).mean(axis=1) <= most)
            chosen = bounds[cover(x[bounds] == y, MOST_PIECES)]
            if len(chosen) > 1 and (x[chosen] == y).any(axis=0).mean() > 1 - MOST_LEFT:
                yield op(operator, *(exprs[at] for at in chosen.tolist()))


def copies(task: Task) -> Iterator[Expr]:
    """One column or another, as in `if express then air else road`."""
    rows, alike = task.sample(SAMPLE), _alike(task)
    if len(alike) < 2:
        return
    equal = np.array([v.values[rows] == task.target.values[rows] for v in alike], np.float64)
    if np.sort(equal.mean(axis=1))[-2:].sum() < 0.9:
        return
    if not (tests := [t for t in task.conditions.each if t.number is None]):
        return
    holds = np.array([task.scope.evaluate(test.expr)[rows] == 1 for test in tests], np.float64)
    yes, no = holds @ equal.T, (1 - holds) @ equal.T
    shares = (yes.max(axis=1) + no.max(axis=1)) / len(rows)
    for at in highest(np.where(shares > 1 - MOST_LEFT, shares, -np.inf), MOST_FORMS).tolist():
        sides = (alike[side[at].argmax()].ref for side in (yes, no))
        yield op("if", tests[at].expr, *sides)


def capped(task: Task) -> Iterator[Expr]:
    """A formula that stops at the target's least or greatest value, fitted on the rows between.

    Bands may fit such a number as well, but know nothing of the values between and beyond.
    """
    target, (least, greatest) = task.target, task.target.levels[[0, -1]].tolist()
    inside = (target.values > least) & (target.values < greatest)
    if not target.has_classes and max(target.counts[[0, -1]]) < 2 * np.median(target.counts):
        return
    for formula in _formulas(task.on(inside)) if len(target.levels) > 4 else ():
        values = task.scope.evaluate(rule := _rounded(formula, task, inside))
        if has_floor := (values < least - target.step / 2).any():
            rule = op("max", rule, least)
        # Grades that have a floor have a ceiling too, although no row may reach past it.
        has_ceiling = (values > greatest + target.step / 2).any()
        yield op("min", rule, greatest) if has_ceiling else rule
        if has_floor and not has_ceiling and target.has_classes:
            yield op("min", rule, greatest)


def _alike(task: Task) -> list[Variable]:
    is_textual = task.target.field.is_textual
    return [v for v in task.columns if v.field.is_textual == is_textual and not v.is_flag]


def _rounded(formula: Expr, task: Task, rows: Mask) -> Expr:
    values, target = task.scope.evaluate(formula), task.target
    is_whole = not np.nanmax(np.abs(values - np.rint(values))[rows], initial=0) > 1e-9
    return formula if is_whole or target.field.decimals else op("round", formula, 0.0)


def _pieces(task: Task) -> list[Piece]:
    target, found = task.target, list[Piece]()
    left, least = target.known, max(LEAST_ROWS, LEAST_SHARE * target.size)
    copies = [c for c in task.columns if c.field.is_textual == target.field.is_textual]
    plain = [_piece(c.ref, task) for c in copies if (c.values == target.values).sum() >= least]
    plain += [_piece(task.best.rule, task)] * (
        bool(task.best.parents) and task.best.written < PLAIN_BITS
    )
    while left.sum() >= least and len(found) < MOST_PIECES - 2 * task.is_thrifty:
        usual = int(np.bincount(target.codes[left]).argmax())
        options = [Piece(Const(target.value(usual)), target.codes == usual), *plain]
        best = max(options, key=lambda piece: _worth(piece, left))
        # A value or a copy that many rows have is no chance, and the rest are easier without it.
        enough = left.sum() / (2 if isinstance(best.formula, Const) and target.has_classes else 6)
        if (best.holds & left).sum() < max(enough, least):
            best = max([best, *_searched(task, left, found)], key=lambda one: _worth(one, left))
        constants = sum(isinstance(piece.formula, Const) for piece in [*found, best])
        if (best.holds & left).sum() < max(least, left.sum() / 8) or constants > MOST_CONSTANTS:
            break
        found.append(best)
        left = left & ~best.holds
    for piece in found:
        left = left & ~np.isnan(task.scope.evaluate(piece.formula))
    return found if left.sum() <= MOST_LEFT * target.size else []


def _worth(piece: Piece, rows: Mask) -> float:
    held = np.count_nonzero(piece.holds & rows) * (1 + EXACT_SHARE * piece.exactness)
    return held / (1 + EXACT_SHARE) - spelling_bits(piece.formula) / 8


def _searched(task: Task, left: Mask, found: list[Piece]) -> Iterator[Piece]:
    """The formulas of some parts of the rows that are left, until one holds on most of those."""
    if not task.target.is_number:
        yield from (_piece(formula, task) for formula in texts(task.on(left)))
        return
    most = None if is_promising(task, CLOSE) else UNASKED_PARTS
    for part in islice(_parts(task, left, is_first=not found), most):
        own = [_piece(formula, task) for formula in _formulas(task.on(part))]
        yield from own
        if any(2 * (piece.holds & left).sum() > left.sum() for piece in own):
            return
    if found and left.sum() > MOST_LEFT * task.target.size and not task.is_thrifty:
        yield from (_piece(formula, task) for formula in formulas(task.on(left)))


def _formulas(part: Task) -> list[Expr]:
    """Sums that hold on most of a part, or failing that sums with products."""
    rows = part.varied_rows()[:SAMPLE]
    if len(rows) < LEAST_ROWS or not part.terms.is_number.any():
        return []
    found = [*islice(sums(part, part.terms, rows, MOST_TERMS), MOST_FORMS)]
    return found or [*islice(curved_sums(part), MOST_FORMS * is_promising(part, ROUGH))]


def _parts(task: Task, rows: Mask, *, is_first: bool) -> Iterator[Mask]:
    """All the rows; the target's two ends; the most distinct groups; and its closest columns' ends.

    Those last part `min(rate * pay, cap)`, where either formula gives both high and low values.
    """
    y = task.target.codes
    high, low = _ends(y, rows)

    def distinctness(codes: Ints) -> float:
        sizes, totals = np.bincount(codes[rows]), np.bincount(codes[rows], y[rows])
        return float((totals**2 / np.maximum(sizes, 1)).sum())

    def closeness(column: Variable) -> float:
        gap = column.codes[high].mean() - column.codes[low].mean()
        return float(abs(gap)) / len(column.levels)

    numbers = [v for v in task.columns if v.is_number and len(v.levels) > MOST_GROUPS]
    numbers = sorted(numbers, key=closeness, reverse=True)[:2]
    if is_first and not is_promising(task, ROUGH):
        return
    yield from ([] if is_first else [rows]) + [high, low]
    keys = [v.codes for v in task.columns if v.is_key and len(v.levels) <= MOST_GROUPS]
    for codes in sorted(keys, key=distinctness, reverse=True)[:2]:
        yield rows & (codes == np.bincount(codes[rows]).argmax())
    yield from chain.from_iterable(_ends(column.codes, rows) for column in numbers)


def _ends(codes: Ints, rows: Mask) -> tuple[Mask, Mask]:
    """The rows with the highest values, and those with the lowest."""
    low, high = np.quantile(codes[rows], [0.3, 0.7])
    return rows & (codes >= high), rows & (codes <= low)


def _piece(formula: Expr, task: Task) -> Piece:
    target, values = task.target, task.scope.evaluate(formula)
    allowed = 0.500001 * target.step + 1e-12 * np.abs(target.values)
    holds = np.abs(target.values - values) <= allowed
    if target.field.decimals and parents(formula):
        blurred = np.abs(target.values - values) <= allowed + carried_error(formula, task.study)
        holds = blurred if blurred.sum() > (1 + BLURRED_SHARE) * holds.sum() else holds
    is_exact = np.abs(target.values - values)[holds] <= 1e-3 * allowed[holds]
    return Piece(formula, holds, is_exact.sum() / max(holds.sum(), 1))


def _envelopes(forms: Sequence[Expr]) -> Iterator[Expr]:
    yield from (op("max", *forms), op("min", *forms))
    if len(forms) == 2:
        yield op("fill", *forms)
    if len(forms) == 3:
        yield from (op("min", op("max", a, b), c) for a, b, c in permutations(forms))


def _is_folded(form: Expr, task: Task) -> bool:
    return bool(_piece(weighted([(-1, form)]), task).holds[task.target.values != 0].any())


def _chain(found: list[Piece], task: Task, search: Search) -> Expr | None:
    """Take first the piece whose rows are easiest to tell from the others'."""
    if len(found) == 1:
        return found[0].formula
    tests = []
    for piece in found[-1:] if len(found) == 2 else found[: 3 if task.is_thrifty else None]:
        others = np.any([other.holds for other in found if other is not piece], axis=0)
        # A row on which both sides hold, or neither does, has no say.
        applies = np.where(piece.holds != others, piece.holds, np.nan)
        if len(np.unique(applies[~np.isnan(applies)])) == 2:
            tests.append((search(task.about(applies, is_flag=True)), piece))
    test, first = min(tests, key=lambda entry: entry[0].rank, default=(None, None))
    if test is None or first is None or not test.is_rule:
        # The last piece may be only a pattern among wrong cells.
        is_slight = found[-1].holds.sum() < MOST_LEFT * task.target.size and len(found) > 2
        return _chain(found[:-1], task, search) if is_slight else None
    elsewhere = task.scope.evaluate(test.rule) == 0
    others = [Piece(one.formula, one.holds & elsewhere) for one in found if one is not first]
    rest = _chain(others, task, search)
    return None if rest is None else op("if", test.rule, first.formula, rest)
