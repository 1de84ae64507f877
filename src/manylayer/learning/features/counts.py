"""How often one relation holds among like columns: equal ranks in a hand, changes round a ring.

No one pair need tell much, so adding them one at a time never starts. The search starts from all
the pairs, and from those that a regression with no negative weight favours, and then mends the set.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, compress, permutations
from math import log2

import numpy as np

from manylayer.language.nodes import Expr, op, weighted
from manylayer.learning.arrays import Floats, Ints, Mask, highest
from manylayer.learning.features.screen import Screen
from manylayer.learning.score import choice_bits
from manylayer.learning.variable import Variable

MOST_PAIRED = 40
"""Of like columns."""

MOST_WEIGHED = 320
MOST_MOVES = 80

LEAST_TOLD = 0.3
"""The share of the classes' bits that a count must tell."""

KEPT = 2


def counts(group: Sequence[Variable], screen: Screen) -> list[Expr]:
    """The most telling counts of one relation over some of a group's columns, or of their pairs."""
    found: dict[Expr, float] = {}
    for holds, test in _relations(group, screen.rows):
        varies = np.flatnonzero(holds.any(axis=1) & ~holds.all(axis=1))
        if len(varies) > 2:
            counted, bits = worth_counting(holds[varies].astype(np.intp), screen)
            if counted.sum() > 2 and bits < (1 - LEAST_TOLD) * screen.whole:
                found[op("count", *map(test, compress(varies.tolist(), counted)))] = bits
    return sorted(found, key=found.__getitem__)[:KEPT]


def worth_counting(holds: Ints, screen: Screen) -> tuple[Mask, float]:
    """Which of some tests, shaped `(tests, rows)`, to count; and the bits of the classes then."""
    starts = [np.ones(len(holds), np.bool_)]
    for sign in (1, -1):
        if len(favoured := _favoured(holds, sign * screen.classes.astype(np.float64))):
            bits = screen.by_level(np.cumsum(holds[favoured], axis=0))
            starts.append(np.isin(np.arange(len(holds)), favoured[: bits.argmin() + 1]))
    totals = np.array([holds[start].sum(axis=0) for start in starts])
    best = starts[int(screen.by_level(totals).argmin())]
    tried = [best] if best.all() or len(holds) > MOST_MOVES else [starts[0], best]
    return min((mended(start, holds, screen) for start in tried), key=lambda pair: pair[1])


def mended(counted: Mask, holds: Ints, screen: Screen) -> tuple[Mask, float]:
    """Drop or add one test at a time while that saves bits, those that name the tests included."""
    counted = counted.copy()
    for _ in range(MOST_MOVES):
        total = holds[counted].sum(axis=0)
        steps = np.where(counted, -1, 1)
        sizes = counted.sum() + np.append(0.0, steps)
        bits = screen.by_level(np.vstack([total, total + steps[:, None] * holds]))
        bits += choice_bits(len(holds), sizes) + log2(len(holds))
        if not (best := int(bits.argmin())):
            break
        counted[best - 1] ^= True
    return counted, float(bits[best])


def _favoured(holds: Ints, y: Floats) -> Ints:
    """The tests that least squares with no negative weight gives a weight, the heaviest first."""
    from scipy.optimize import nnls

    x, y = holds - holds.mean(axis=1, keepdims=True), y - y.mean()
    likeness = x @ y / np.linalg.norm(x, axis=1)
    weighed = highest(np.where(likeness > 0, likeness, -np.inf), MOST_WEIGHED)
    if not len(weighed):
        return weighed
    weights = nnls(x[weighed].T, y, maxiter=30 * len(weighed))[0]
    return weighed[highest(np.where(weights > 0, weights, -np.inf), len(weights))]


def _relations(
    group: Sequence[Variable], rows: Ints
) -> Iterator[tuple[Mask, Callable[[int], Expr]]]:
    """For each relation, the rows on which each instance holds, and how to write the k-th."""
    refs, first = [variable.ref for variable in group], group[0]
    values = np.array([variable.values[rows] for variable in group])
    if first.is_flag:
        yield values == 1, refs.__getitem__
    if not 2 < len(group) <= MOST_PAIRED:
        return

    def over(
        pairing: Callable[..., Iterator[tuple[int, ...]]],
        holds: Callable[[Floats, Floats], Mask],
        write: Callable[[Expr, Expr], Expr],
    ) -> tuple[Mask, Callable[[int], Expr]]:
        left, right = np.array(list(pairing(range(len(group)), 2))).T
        return holds(values[left], values[right]), lambda k: write(refs[left[k]], refs[right[k]])

    if first.is_flag:
        yield over(combinations, np.not_equal, lambda a, b: op("!=", a, b))
        yield over(combinations, lambda a, b: a + b == 2, lambda a, b: op("and", a, b))
        yield over(permutations, np.greater, lambda a, b: op("and", a, op("not", b)))
    elif first.repeats:
        yield over(combinations, np.equal, lambda a, b: op("==", a, b))
    if first.is_number:
        yield over(permutations, np.greater, lambda a, b: op(">", a, b))
    if first.is_number and first.repeats:
        yield over(permutations, lambda a, b: a - b == 1, _follows)


def _follows(a: Expr, b: Expr) -> Expr:
    return op("==", weighted([(1, a), (-1, b)]), 1.0)
