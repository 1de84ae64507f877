"""A number that follows different formulas on different rows.

Formulas are sought on parts of the table where one is likely to have the majority. Then they are
joined by `max`, `min` or `abs`, or by conditions that the other fitters learn.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Const, Expr, op
from manylayer.learning.arrays import Ints, Mask
from manylayer.learning.cost import rule_bits
from manylayer.learning.fitters.copies import copied
from manylayer.learning.fitters.products import promising_pairs
from manylayer.learning.fitters.sums import sums, varied_rows
from manylayer.learning.rounding import slack
from manylayer.learning.task import Task
from manylayer.learning.unit import Unit
from manylayer.learning.variable import Variable

MOST_PIECES = 5
MOST_CONSTANTS = 2
MOST_LEFT = 0.04
MOST_TERMS = 4
SAMPLE = 200
LEAST_ROWS = 8
LEAST_SHARE = 0.015
"""A piece that explains fewer rows than this is more likely a pattern among wrong cells."""

MOST_GROUPS = 12


class Piece(NamedTuple):
    formula: Expr
    holds: Mask


def fit_pieces(task: Task, search: Callable[[Task], Unit]) -> Iterator[Expr]:
    for columns in copied(task)[:1]:
        yield from _joined([_piece(column, task) for column in columns], task, search)
    yield from _joined(_pieces(task), task, search)


def fit_hinge(task: Task) -> Iterator[Expr]:
    """Restate a rule for a number with few values as a sum that stops at a floor or a cap.

    Bands fit such a number as well, but know nothing of the values between and beyond.
    """
    target = task.target
    if task.to_beat < math.inf and len(target.levels) > 3:
        floor, cap = target.levels[[0, -1]].tolist()
        for end in (floor, cap):
            for formula in sums(task, varied_rows(task, target.values != end)[:SAMPLE], MOST_TERMS):
                yield op("max" if end == floor else "min", formula, end)


def _joined(pieces: list[Piece], task: Task, search: Callable[[Task], Unit]) -> Iterator[Expr]:
    formulas = [piece.formula for piece in pieces]
    if len(pieces) < 2 or all(isinstance(formula, Const) for formula in formulas):
        return
    envelopes = list(_envelopes(sorted(formulas, key=lambda formula: isinstance(formula, Const))))
    yield from envelopes
    stray = task.target.known & ~np.any([piece.holds for piece in pieces], axis=0)
    best = task.best(envelopes)
    is_settled = best.is_rule and np.count_nonzero(best.wrong & ~stray) < LEAST_ROWS
    if not is_settled and (chain := _chain(pieces, task, search)):
        yield chain


def _pieces(task: Task) -> list[Piece]:
    """A few formulas that explain nearly all rows between them; none if there are no such."""
    target, pieces = task.target, list[Piece]()
    left, least = target.known, max(LEAST_ROWS, LEAST_SHARE * len(target.order))
    while left.sum() >= least and len(pieces) < MOST_PIECES:
        usual = float(target.levels[np.bincount(target.codes[left]).argmax()])
        best = Piece(Const(usual), target.values == usual)
        for part in _parts(task, left):
            if 2 * (best.holds & left).sum() > left.sum():
                break
            if formulas := _formulas(task, part):
                found = _piece(
                    min(formulas, key=lambda formula: _misses(formula, part, task)), task
                )
                best = max(best, found, key=lambda piece: (piece.holds & left).sum())
        constants = sum(isinstance(piece.formula, Const) for piece in [*pieces, best])
        if (best.holds & left).sum() < max(least, left.sum() / 6) or constants > MOST_CONSTANTS:
            break
        pieces.append(best)
        left = left & ~best.holds & ~np.isnan(task.scope.evaluate(best.formula))
    return pieces if left.sum() <= MOST_LEFT * len(target.order) else []


def _parts(task: Task, rows: Mask) -> Iterator[Mask]:
    """All the rows; the target's two ends; the most distinct groups; and its closest columns' ends.

    Those last part `min(rate * pay, cap)`, where either formula gives both high and low values.
    """
    y = task.target.codes
    high, low = _ends(y, rows)
    yield from (rows, high, low)

    def distinctness(codes: np.ndarray) -> float:
        sizes, totals = np.bincount(codes[rows]), np.bincount(codes[rows], y[rows])
        return float((totals**2 / np.maximum(sizes, 1)).sum())

    keys = [v.codes for v in task.columns if v.is_key and len(v.levels) <= MOST_GROUPS]
    for codes in sorted(keys, key=distinctness, reverse=True)[:2]:
        yield rows & (codes == np.bincount(codes[rows]).argmax())

    def closeness(column: Variable) -> float:
        gap = column.codes[high].mean() - column.codes[low].mean()
        return float(abs(gap)) / len(column.levels)

    numbers = [v for v in task.columns if v.is_number and len(v.levels) > MOST_GROUPS]
    for column in sorted(numbers, key=closeness, reverse=True)[:2]:
        yield from _ends(column.codes, rows)


def _ends(codes: Ints, rows: Mask) -> tuple[Mask, Mask]:
    """The rows with the highest values, and those with the lowest."""
    low, high = np.quantile(codes[rows], [0.3, 0.7])
    return rows & (codes >= high), rows & (codes <= low)


def _formulas(task: Task, part: Mask) -> list[Expr]:
    """Sums that hold on most of a part, or failing that sums with products."""
    rows = varied_rows(task, part)[:SAMPLE]
    if len(rows) < LEAST_ROWS:
        return []
    return list(sums(task, rows, MOST_TERMS)) or list(
        sums(task.with_helpers(promising_pairs(task, rows)), rows, MOST_TERMS)
    )


def _misses(formula: Expr, part: Mask, task: Task) -> tuple[int, float]:
    """Sorts formulas by the rows that they miss, where hitting one exactly counts twice."""
    off = ~(np.abs(task.target.values - task.scope.evaluate(formula)) <= 1e-6 * task.target.step)
    missed = (off & part).sum() + (~_piece(formula, task).holds & part).sum()
    return int(missed), rule_bits(formula, task.study)


def _piece(formula: Expr, task: Task) -> Piece:
    misses = np.abs(task.target.values - task.scope.evaluate(formula))
    allowed = np.minimum(slack(formula, task.study, task.target), 0.999 * task.target.step)
    return Piece(formula, misses <= allowed * (1 + 1e-6))


def _envelopes(formulas: Sequence[Expr]) -> Iterator[Expr]:
    yield from (op("max", *formulas), op("min", *formulas))
    if len(formulas) == 2:
        yield from (op("abs", formula) for formula in formulas)
    if len(formulas) == 3:
        yield from (op("min", op("max", a, b), c) for a, b, c in permutations(formulas))


def _chain(pieces: list[Piece], task: Task, search: Callable[[Task], Unit]) -> Expr | None:
    """Take first the piece whose rows are easiest to tell from the others'."""
    if len(pieces) == 1:
        return pieces[0].formula
    tests = []
    for piece in pieces[: 1 if len(pieces) == 2 else None]:
        others = np.any([other.holds for other in pieces if other is not piece], axis=0)
        # A row on which both sides hold, or neither does, has no say.
        applies = np.where(piece.holds != others, piece.holds, np.nan)
        if len(np.unique(applies[~np.isnan(applies)])) == 2:
            tests.append((search(task.about(applies, is_flag=True)), piece))
    test, first = min(tests, key=lambda entry: entry[0].rank, default=(None, None))
    if test is None or first is None or not test.is_rule:
        return None
    elsewhere = task.scope.evaluate(test.rule) == 0
    rest = _chain(
        [Piece(p.formula, p.holds & elsewhere) for p in pieces if p is not first], task, search
    )
    return None if rest is None else op("if", test.rule, first.formula, rest)
