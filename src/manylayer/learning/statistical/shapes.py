"""The helpers that a statistical unit may try: bends in one column, pairs of terms, lookups."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Case, Expr, Lookup, Ref, op, weighted
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.numbers import significant, simplest
from manylayer.learning.statistical.pool import Design
from manylayer.learning.terms import is_negation, negated
from manylayer.learning.variable import Variable

SHARES = np.array([0.05, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.95])
"""The ranks at which a number may bend or step."""

LEEWAY = 0.015
"""How far in rank a cut may move to become a round number."""

CELL_BITS = 4.0
"""What a cell of a lookup must save."""


class Table(NamedTuple):
    """A lookup, the bits that say which cells it has, and those it should save beyond that."""

    expr: Expr
    price: float
    promise: float


def bends(variable: Variable) -> list[Expr]:
    """A number's steps, hinges and logarithm. None is blank where the number is not."""
    levels = variable.levels
    if len(levels) < 3:
        return []
    found = _cut_at(variable, SHARES, LEEWAY)
    if levels[0] >= 0:
        least = float(levels[levels > 0][0])
        found.append(op("log", op("max", variable.ref, simplest(least / 2, least))))
    return found


def bends_near(variable: Variable, cut: float) -> list[Expr]:
    """Steps and hinges at finer ranks around a cut."""
    share = variable.counts[variable.levels < cut].sum() / variable.counts.sum()
    return _cut_at(variable, share + np.linspace(-0.1, 0.1, 21), 0.005)


def _cut_at(variable: Variable, shares: Floats, leeway: float) -> list[Expr]:
    x, levels, found = variable.ref, variable.levels, list[Expr]()
    ranks = np.cumsum(variable.counts) / variable.counts.sum()
    below = np.searchsorted(ranks, shares[:, None] + [-leeway, leeway]).clip(max=len(levels) - 2)
    for low, high in np.unique(below, axis=0).tolist():
        cut = simplest(math.nextafter(levels[low], math.inf), float(levels[high + 1]))
        found.append(op(">=", x, cut))
        found += [op("max", x, cut), op("min", x, cut)] if cut < levels[-1] else []
    return found


def pairings(design: Design, first: int, second: int) -> Iterator[Expr]:
    """The ways to let two terms interact: conjunctions of tests, and otherwise products."""
    flags = design.is_flag[[first, second]]
    for a, b in product(_factors(design, first), _factors(design, second)):
        if flags.all():
            yield op("and", *sorted((a, b), key=is_negation))
        elif first != second or (a == b and isinstance(design.exprs[first], Ref)):
            yield op("*", a, b)


def _factors(design: Design, term: int) -> tuple[Expr, Expr]:
    """A test and its opposite, or a number and its distance from its mean."""
    expr, mean, leeway = design.exprs[term], design.means[term], design.spreads[term] / 4
    if design.is_flag[term]:
        return expr, negated(expr)
    return expr, weighted([(1.0, expr)], -simplest(mean - leeway, mean + leeway))


def lookup(key: Variable, rows: Ints, errors: Floats, variances: Floats) -> Table | None:
    """The mean error on these rows, for those of a key's values where it is beyond chance."""
    count, codes = len(key.levels), key.codes[rows]
    pulls = np.bincount(codes, errors, count + 1)[:count]
    weights = np.bincount(codes, variances, count + 1)[:count] + 1
    # Measured from the usual value's error, only the unusual values need cells.
    usual = float(np.median(pulls / weights))
    effects = (pulls - (weights - 1) * usual) / weights
    savings = effects**2 * weights / (2 * math.log(2)) - CELL_BITS
    cells = np.flatnonzero(savings > 0).tolist()
    if not cells:
        return None
    values = (significant(effect, 2) for effect in effects[cells] / np.abs(effects[cells]).max())
    cases = (Case(((key.value(cell),),), value) for cell, value in zip(cells, values, strict=True))
    lone = op("==", key.ref, key.value(cells[0]))
    expr = Lookup((key.ref,), tuple(cases), 0.0) if cells[1:] else lone
    price = math.log2(math.comb(count, len(cells))) + 2 * (len(cells) - 1)
    return Table(expr, price, float(savings[cells].sum()))
