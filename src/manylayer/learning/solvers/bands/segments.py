"""Cut one number into bands, each of which gives one class."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.compiling import kernel
from manylayer.language.nodes import Band, Bands, Const, Expr, Sum, op, parents
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.numbers import tidy_cuts
from manylayer.learning.task import Task
from manylayer.learning.terms import above, decision, negated
from manylayer.learning.variable import MOST_CLASSES, Variable

MOST_BANDS = 2 * MOST_CLASSES
SHORTLIST = 3


class Banding(NamedTuple):
    """The best bands over one number, before their cuts are tidied."""

    of: Expr
    bits: float
    gaps: list[tuple[float, float]]
    span: tuple[float, float]  # the least and the greatest value
    levels: list[int]  # the target's level in each band


def fit_bands(task: Task) -> Iterator[Expr]:
    """Bands over each number in the pool."""
    numbers = [v for v in task.pool if v.is_number and len(v.levels) > 2]
    yield from best_bands([band(task, v.ref, v.values, v.order) for v in numbers], task.target)


def best_bands(bandings: Sequence[Banding], target: Variable) -> Iterator[Expr]:
    """The rules of the few cheapest bandings."""
    useful = filter(_is_sensible, bandings)
    for banding in sorted(useful, key=lambda banding: banding.bits)[:SHORTLIST]:
        yield _rule(banding, target)


def _is_sensible(banding: Banding) -> bool:
    """Bands that double back along a formula are only using it to number the cells of a lookup."""
    doubles_back = len(banding.levels) > max(3, len(set(banding.levels)))
    return 0 < len(banding.gaps) < MOST_BANDS and not (
        doubles_back and len(parents(banding.of)) > 1
    )


def band(task: Task, of: Expr, values: Floats | None = None, order: Ints | None = None) -> Banding:
    """Find the cheapest bands over an expression, whose values and their order may be at hand."""
    target = task.target
    if values is None:
        values = task.scope.evaluate(of)
    if order is None:
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    rows = order[target.known[order]] if target.has_blanks else order
    ranked, count = values[rows], len(target.levels)
    # A wrong row costs about as much as pointing at it; a cut, that and the class that follows.
    miss_bits = math.log2(len(rows) + 2) / 2 + math.log2(count)
    bits, given = segment(ranked, target.codes[rows], count, 1.5 * miss_bits, miss_bits)
    starts = (given[1:] != given[:-1]).nonzero()[0][:MOST_BANDS] + 1
    gaps = list(zip(ranked[starts - 1].tolist(), ranked[starts].tolist(), strict=True))
    per_row = bits / max(len(rows), 1)
    levels = [*given[:1], *given[starts]]
    span = (float(ranked[0]), float(ranked[-1])) if len(rows) else (np.inf, -np.inf)
    return Banding(of, per_row * target.size, gaps, span, levels)


def _rule(banding: Banding, target: Variable) -> Expr:
    cuts, levels = tidy_cuts(banding.gaps), banding.levels
    if len(cuts) == 1:
        return decision(_upper_band(banding), target, levels[1], levels[0])
    if len(cuts) == 2 and levels[0] == levels[2]:
        return decision(_between(banding), target, levels[1], levels[0])
    bands = (Band(target.value(level), *cut) for level, cut in zip(levels, cuts, strict=False))
    return Bands(banding.of, tuple(bands), target.value(levels[-1]))


def _upper_band(banding: Banding) -> Expr:
    """A band of one value that stands apart, or of zero alone, is a test of equality."""
    (least, greatest), (low, high) = banding.span, banding.gaps[0]
    if high == greatest and high - low > (low - least) / 2 > 0:
        return op("==", banding.of, high)
    if low == least == 0 and isinstance(banding.of, Sum):
        return op("!=", banding.of, low)
    return above(banding.of, *tidy_cuts([(low, high)]))


def _between(banding: Banding) -> Expr:
    lower, upper = banding.gaps
    if lower[1] == upper[0]:
        return op("==", banding.of, Const(lower[1]))
    start, end = (above(banding.of, *tidy_cuts([gap])) for gap in banding.gaps)
    return op("and", start, negated(end))


@kernel
def segment(
    values: Floats, classes: Ints, count: int, cut_bits: float, miss_bits: float
) -> tuple[float, Ints]:
    """The cheapest bands over sorted values: their bits, and the class that each row is given.

    A change of class costs `cut_bits` and cannot part equal values; a row that is given a class
    other than its own costs `miss_bits`. This is Viterbi's algorithm over `count` classes.
    """
    rows = len(values)
    # Costs are kept as savings against missing every row, so that a row touches one class.
    cost = np.zeros(count)
    switched = np.zeros((rows, count), np.bool_)
    leader = np.zeros(rows, np.intp)
    best = 0
    for i in range(rows):
        leader[i] = best
        if i and values[i] != values[i - 1]:
            by_cut = cost[best] + cut_bits
            for c in range(count):
                if by_cut < cost[c]:
                    cost[c], switched[i, c] = by_cut, True
        cost[classes[i]] -= miss_bits
        if cost[classes[i]] < cost[best]:
            best = classes[i]
    total = cost[best] + rows * miss_bits
    given = np.zeros(rows, np.intp)
    for i in range(rows - 1, -1, -1):
        given[i] = best
        if switched[i, best]:
            best = leader[i]
    return total, given
