"""Sums modulo a number, solved exactly: remainders, parities and check digits."""

from collections.abc import Iterator, Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Expr, op
from manylayer.learning.arrays import Ints
from manylayer.learning.numbers import simplest
from manylayer.learning.spelling import plain_sum
from manylayer.learning.task import Task
from manylayer.learning.terms import decision
from manylayer.learning.variable import Variable

SAMPLE = 400
LARGEST_MODULUS = 100_000
MOST_TERMS = 128

SPARE_ROWS = 12
"""Rows beyond the number of weights, which make a chance solution unlikely."""

TRIES = 3
"""Each solves other rows, since one wrong cell spoils a solution."""

LEAST_SHARE = 0.85


class Congruence(NamedTuple):
    """The target on some rows, as a remainder that counts from `first`."""

    target: Variable
    rows: Ints
    y: Ints
    modulus: int
    first: float

    @classmethod
    def likely(cls, task: Task, rows: Ints) -> Iterator["Congruence"]:
        """One for each modulus that the span of the target's values suggests."""
        target = task.target
        y = target.values[rows] if target.is_number else target.codes[rows] * 1.0
        if not len(y) or (target.levels % 1).any() or y.min() < 0:
            return
        least = float(np.quantile(y, 0.01, method="lower") == 1 and target.is_number)
        span = np.quantile(y, 0.99, method="higher") - least + 1
        spans = [span, simplest(span, 1.1 * span), min(y.max() - least + 1, 1.1 * span)]
        for modulus in dict.fromkeys(map(int, spans)):
            first = least * (y == modulus).any()
            if 1 < modulus <= LARGEST_MODULUS:
                yield cls(target, rows, ((y - first) % modulus).astype(np.intp), modulus, first)

    def solved(self, design: Ints) -> Ints | None:
        """Weights for terms, shaped `(terms, rows)`, that give the target on nearly every row."""
        weights = eliminate(design.T, self.y, self.modulus)
        return weights if np.mean(weights @ design % self.modulus == self.y) > LEAST_SHARE else None

    def rule(self, terms: Sequence[tuple[int, Expr]], bias: int) -> Expr:
        """The rule for a sum, with each weight as near to zero as it can be."""

        def least(weight: int) -> int:
            below = (self.modulus - 1) // 2
            return int((weight + below) % self.modulus - below)

        total = plain_sum([(least(weight), expr) for weight, expr in terms if weight], least(bias))
        remainder = op("mod", total, float(self.modulus))
        if self.target.is_number:
            return plain_sum([(1.0, remainder)], self.first)
        return decision(op("==", remainder, 1.0), self.target, 1, 0)


def remainders(task: Task) -> Iterator[Expr]:
    """A weighted sum of whole numbers, modulo the span of the target's values."""
    rows = task.sample(SAMPLE)
    x = task.terms.on(rows)
    usable = (np.nan_to_num(x, nan=0.0) % 1 == 0).all(axis=1) & (np.isnan(x).mean(axis=1) < 0.2)
    usable &= np.abs(np.nan_to_num(x)).max(axis=1, initial=0) < 2**53
    x, exprs = x[usable], task.terms.pick(np.flatnonzero(usable)).exprs
    for problem in Congruence.likely(task, rows) if exprs else ():
        design = np.vstack([np.ones(len(rows)), np.nan_to_num(x) % problem.modulus]).astype(np.intp)
        for weights in _solutions(design, problem.y, problem.modulus, ~np.isnan(x).any(axis=0)):
            yield problem.rule(list(zip(weights[1:], exprs, strict=True)), weights[0])


def _solutions(design: Ints, y: Ints, modulus: int, complete: np.ndarray) -> Iterator[Ints]:
    """Weights that hold on most rows: of a single term, or else of any number of them."""
    shifts = (y - design) % modulus
    usual = np.sort(shifts, axis=1)[:, len(y) // 2]
    shares = np.mean(shifts == usual[:, None], axis=1)
    alone = np.flatnonzero(shares[1:] > LEAST_SHARE) + 1
    for term in sorted(alone, key=lambda term: -shares[term])[:TRIES]:
        yield np.bincount([term] + [0] * usual[term], minlength=len(design))
    design, y, needed = design[:, complete], y[complete], len(design) + SPARE_ROWS
    if len(alone) or len(design) > MOST_TERMS:
        return
    for start in range(0, min(TRIES, len(y) // needed) * needed, needed):
        span = slice(start, start + needed)
        weights = eliminate(design[:, span].T, y[span], modulus)
        if weights[1:].any() and np.mean(weights @ design % modulus == y) > LEAST_SHARE:
            yield weights
            return


def eliminate(design: Ints, y: Ints, modulus: int) -> Ints:
    """Gauss-Jordan elimination modulo a number. A term with no invertible pivot gets 0."""
    table, pivots = np.column_stack([design, y]), list[int]()
    for term in range(design.shape[1]):
        done = len(pivots)
        cells = enumerate(table[done:, term].tolist(), start=done)
        if (row := next((row for row, cell in cells if gcd(cell, modulus) == 1), None)) is None:
            continue
        table[[done, row]] = table[[row, done]]
        pivot = table[done] * pow(int(table[done, term]), -1, modulus) % modulus
        table = (table - np.outer(table[:, term], pivot)) % modulus
        table[done] = pivot
        pivots.append(term)
    weights = np.zeros(design.shape[1], np.intp)
    weights[pivots] = table[: len(pivots), -1]
    return weights
