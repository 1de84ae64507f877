"""Numbers worth comparing with a cut: sums, differences, products, ratios and remainders.

Pairs grow as the square of a table's width, but one of a useful pair nearly always tells something
by itself. So only the most telling numbers, the anchors, are paired with all the others; and the
best pairs are anchors in turn, which gives helpers such as `a / (b + c)`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Expr, Sum, op, weighted
from manylayer.learning.arrays import Floats
from manylayer.learning.features.screen import Screen
from manylayer.learning.task import Task

ANCHORS = 4
MOST_PARTNERS = 48
KEPT = 3
BUILT_ON = 10
"""The pairs that may be part of a larger helper, although only the best few are kept."""

MODULI = np.array([*range(2, 17), 24, 60, 100], dtype=np.float64)
MOST_SPECIAL_VALUES = 8


class Quantity(NamedTuple):
    expr: Expr
    values: Floats  # on the screen's rows
    bits: float
    is_nominal: bool = False
    """Whether its particular values tell more than their order does."""


def _added(a: Expr, b: Expr, sign: float) -> Expr:
    weights: dict[Expr, float] = defaultdict(float)
    for factor, part in ((1.0, a), (sign, b)):
        for weight, of in part.terms if isinstance(part, Sum) and not part.bias else ((1.0, part),):
            weights[of] += factor * weight
    return weighted((weight, of) for of, weight in weights.items())


PAIRINGS: list[tuple[Callable[[Floats, Floats], Floats], Callable[[Expr, Expr], Expr]]] = [
    (np.add, lambda a, b: _added(a, b, 1.0)),
    (np.subtract, lambda a, b: _added(a, b, -1.0)),
    (np.multiply, lambda a, b: op("*", a, b)),
    (np.divide, lambda a, b: op("/", a, b)),
]


def quantities(task: Task, screen: Screen) -> Iterator[Expr]:
    """The most telling new numbers, and tests for the values of theirs that stand out."""
    numbers = [
        variable for variable in task.pool if variable.is_number and len(variable.levels) > 2
    ]
    if not numbers:
        return
    values = np.array([variable.values[screen.rows] for variable in numbers])
    bits = np.minimum(*screen.by_value(values))
    singles = [
        Quantity(numbers[i].ref, values[i], bits[i]) for i in np.argsort(bits, kind="stable")
    ]
    pairs = _pairs(singles[:ANCHORS], singles[:MOST_PARTNERS], screen)
    triples = _pairs(pairs[: 2 * ANCHORS], [*singles[:MOST_PARTNERS], *pairs], screen)[:KEPT]
    pairs = pairs[:KEPT]
    whole = [c for c in [*singles[:MOST_PARTNERS], *pairs] if not np.nan_to_num(c.values % 1).any()]
    for candidate in [*pairs, *triples, *_remainders(whole, screen)]:
        yield _natural(candidate, task)
        if candidate.is_nominal:
            yield from _special_values(candidate, screen)


def _pairs(anchors: list[Quantity], partners: list[Quantity], screen: Screen) -> list[Quantity]:
    """The best combinations of an anchor and a partner that tell clearly more than either."""
    if not anchors:
        return []
    left, right = (np.array([c.values for c in side]) for side in (anchors, partners))
    with np.errstate(all="ignore"):
        values = np.array([combine(left[:, None], right[None]) for combine, _ in PAIRINGS])
    values[np.isinf(values)] = np.nan
    ordered, nominal = (
        bits.reshape(values.shape[:3])
        for bits in screen.by_value(values.reshape(-1, left.shape[1]))
    )
    bits = np.minimum(ordered, nominal + screen.price)
    apart = np.minimum.outer([c.bits for c in anchors], [c.bits for c in partners])
    bits[bits > apart - screen.price] = np.inf
    best: dict[object, Quantity] = {}
    for place in np.argsort(bits, axis=None, kind="stable")[: 2 * BUILT_ON]:
        how, a, b = at = tuple(map(int, np.unravel_index(place, bits.shape)))
        if bits[at] < np.inf:
            parts = anchors[a].expr, partners[b].expr
            found = Quantity(PAIRINGS[how][1](*parts), values[at], bits[at], bits[at] < ordered[at])
            # Of a quotient both ways up are kept, since one may be the tidy one.
            best.setdefault(
                (how, parts if PAIRINGS[how][0] is np.divide else frozenset(parts)), found
            )
    return list(best.values())[:BUILT_ON]


def _remainders(wholes: list[Quantity], screen: Screen) -> list[Quantity]:
    if not wholes:
        return []
    values = np.array([c.values for c in wholes])[:, None] % MODULI[:, None]
    levels = np.nan_to_num(values).astype(np.intp)
    bits = screen.by_level(levels.reshape(-1, len(screen.rows))).reshape(len(wholes), -1)
    return [
        Quantity(op("mod", whole.expr, float(MODULI[k])), values[i, k], bits[i, k], is_nominal=True)
        for i, (whole, k) in enumerate(zip(wholes, bits.argmin(axis=1), strict=True))
        if bits[i, k] < whole.bits - screen.price
    ][:KEPT]


def _special_values(candidate: Quantity, screen: Screen) -> Iterator[Expr]:
    """Tests for the values that the rarest class takes again and again."""
    counts = np.bincount(screen.classes)
    rare = screen.classes == np.where(counts, counts, counts.sum()).argmin()
    values, times = np.unique(candidate.values[rare], return_counts=True)
    for i in np.argsort(-times, kind="stable")[:MOST_SPECIAL_VALUES]:
        if times[i] > 1 and not np.isnan(values[i]):
            yield op("==", candidate.expr, float(values[i]))


def _natural(candidate: Quantity, task: Task) -> Expr:
    """A difference the way round that is mostly positive."""
    expr = candidate.expr
    is_difference = isinstance(expr, Sum) and [term.weight for term in expr.terms] == [1, -1]
    if isinstance(expr, Sum) and is_difference and np.mean(task.scope.evaluate(expr) < 0) > 0.75:
        return weighted([(1.0, expr.terms[1].of), (-1.0, expr.terms[0].of)])
    return expr
