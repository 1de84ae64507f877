"""A fit as a rule: in the columns' own units, in round numbers, the most important terms first."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import (
    Case,
    Const,
    Expr,
    Lookup,
    Sum,
    Term,
    Value,
    op,
    parents,
    weighted,
)
from manylayer.learning.arrays import Floats
from manylayer.learning.numbers import simplest
from manylayer.learning.statistical.basis import Basis, Effects
from manylayer.learning.statistical.fit import Fit
from manylayer.learning.statistical.links import LOG, Link
from manylayer.model.values import significant

LEEWAY = 0.01
"""How far rounding one weight may move the score, in standard deviations of the noise."""


class _Rounded(NamedTuple):
    """A term as it is written, with its values less their mean, and that mean."""

    term: Term
    values: Floats
    mean: float


def written(fit: Fit) -> Expr:
    """The score. Terms of the same columns stand together."""
    response = fit.response
    unit, origin = response.scale, response.centre
    if response.link is LOG:
        unit, origin = 1.0, math.log(response.scale)
    noise = min(math.sqrt(response.weights.sum() / fit.derivatives[1].sum()), 2.0)
    leeway = LEEWAY * noise * unit
    groups: dict[frozenset[str], list[_Rounded]] = defaultdict(list)
    for basis, weight in zip(fit.terms[1:], (fit.weights[1:] * unit).tolist(), strict=True):
        columns = frozenset(parents(basis.expr))
        if basis.effects:
            groups[columns] += _lookup(basis.effects, weight)
        else:
            groups[columns].append(_weighed(basis, weight, leeway))

    def importance(group: list[_Rounded]) -> float:
        return float(np.std(sum(one.values / unit for one in group)))

    parts = [
        one for group in sorted(groups.values(), key=importance, reverse=True) for one in group
    ]
    # The bias makes up for whatever rounding has moved the mean score by.
    moved = fit.scores * unit - sum(one.values for one in parts)
    bias = origin + float(np.average(moved, weights=fit.derivatives[1]))
    bias -= sum(one.mean for one in parts)
    return weighted((one.term for one in parts), simplest(bias - leeway / 4, bias + leeway / 4))


def expected(score: Expr, link: Link, seen: Floats, spread: float) -> Expr:
    """The expected value of a number that has been `seen` to take these values.

    An exponential is capped, lest one odd input blow it up. A sum is kept from falling below zero
    if the number comes near zero but never passes it.
    """
    if link is LOG:
        highest = math.log(seen.max())
        return op("exp", op("min", score, simplest(highest + 0.2, highest + 1)))
    return op("max", score, 0.0) if 0 <= seen.min() < spread / 2 else score


def terms_and_bias(score: Expr) -> tuple[tuple[Term, ...], float]:
    """The inverse of `weighted`."""
    match score:
        case Sum(terms, bias):
            return terms, bias
        case Const(float(bias)):
            return (), bias
    return (Term(1.0, score),), 0.0


def _weighed(basis: Basis, weight: float, leeway: float) -> _Rounded:
    leeway = min(leeway, abs(weight) / 20)
    rounded = simplest((weight - leeway) / basis.spread, (weight + leeway) / basis.spread)
    rounded = rounded if math.isfinite(rounded * basis.mean) else 0.0
    values = basis.x * (rounded * basis.spread)
    return _Rounded(Term(rounded, basis.expr), values, rounded * basis.mean)


def _lookup(effects: Effects, weight: float) -> Iterator[_Rounded]:
    """Effects are rounded to about their standard error, and levels that then agree share a case.

    A level that is left out, like one that was never seen, gets the average effect of 0.
    """
    key, values = effects.key, effects.values * weight
    error = abs(weight) / math.sqrt(np.average(effects.precisions, weights=key.counts))
    step = simplest(0.7 * error, 1.5 * error)
    steps = np.rint(values / step) if step else np.zeros(len(values))
    levels: dict[float, list[Value]] = defaultdict(list)
    for level in np.flatnonzero(steps).tolist():
        levels[significant(steps[level] * step, 12)].append(key.value(level))
    if levels:
        cases = (Case((tuple(levels[value]),), value) for value in sorted(levels, reverse=True))
        lookup = Lookup((key.ref,), tuple(cases), 0.0)
        yield _Rounded(Term(1.0, lookup), (steps * step)[key.codes], 0.0)
