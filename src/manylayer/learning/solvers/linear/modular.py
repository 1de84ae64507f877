"""Sums modulo a number, solved exactly: remainders, parities and check digits."""

from collections.abc import Iterator
from math import gcd

import numpy as np

from manylayer.language.nodes import Expr, op
from manylayer.learning.arrays import Ints
from manylayer.learning.numbers import simplest
from manylayer.learning.spelling import plain_sum
from manylayer.learning.task import Task
from manylayer.learning.terms import decision

SAMPLE = 400
LARGEST_MODULUS = 100_000
MOST_TERMS = 128

SPARE_ROWS = 12
"""Rows beyond the number of weights, which make a chance solution unlikely."""

TRIES = 3
"""Each solves other rows, since one wrong cell spoils a solution."""

LEAST_SHARE = 0.85


def remainders(task: Task) -> Iterator[Expr]:
    """A weighted sum of whole numbers, modulo the span of the target's values."""
    target, rows = task.target, task.sample(SAMPLE)
    x = task.terms.on(rows)
    usable = (np.nan_to_num(x, nan=0.0) % 1 == 0).all(axis=1) & (np.isnan(x).mean(axis=1) < 0.2)
    usable &= np.abs(np.nan_to_num(x)).max(axis=1, initial=0) < 2**53
    if not usable.any() or (target.levels % 1).any():
        return
    x, exprs = x[usable], task.terms.pick(np.flatnonzero(usable)).exprs
    is_pair = len(target.levels) == 2 and not target.is_number
    y = target.codes[rows] * 1.0 if is_pair else target.values[rows]
    first = float(np.quantile(y, 0.01, method="lower") == 1)
    span = np.quantile(y, 0.99, method="higher") - first + 1
    for modulus in dict.fromkeys([int(span), int(simplest(span, 1.1 * span))]):
        if not 1 < modulus <= LARGEST_MODULUS or y.min() < 0:
            continue
        design = np.vstack([np.ones(len(y)), np.nan_to_num(x) % modulus]).astype(np.intp)
        goal = ((y - first) % modulus).astype(np.intp)
        for weights in _solutions(design, goal, modulus, ~np.isnan(x).any(axis=0)):
            bias, *signed = (weights - modulus * (weights > modulus / 2)).tolist()
            pairs = [(weight, expr) for weight, expr in zip(signed, exprs, strict=True) if weight]
            remainder = op("mod", plain_sum(pairs, bias), float(modulus))
            if is_pair:
                yield decision(op("==", remainder, 1.0), target, 1, 0)
            else:
                yield plain_sum([(1.0, remainder)], first)


def _solutions(design: Ints, y: Ints, modulus: int, complete: np.ndarray) -> Iterator[Ints]:
    """Weights that hold on most rows: of a single term, or else of any number of them."""
    shifts = (y - design) % modulus
    usual = np.sort(shifts, axis=1)[:, len(y) // 2]
    alone = np.flatnonzero(np.mean(shifts == usual[:, None], axis=1)[1:] > LEAST_SHARE) + 1
    for term in alone:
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
