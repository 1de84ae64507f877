"""Features that compare columns: two that agree, the larger of two, and counts of agreements."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, compress, permutations

import numpy as np

from manylayer.language.nodes import Expr, op
from manylayer.learning.arrays import Floats, Mask, highest
from manylayer.learning.features.counts import mended
from manylayer.learning.features.screen import Screen
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable

MOST_COLUMNS = 48
MOST_COUNTED_LEVELS = 8
KEPT = 6


def agreements(task: Task, screen: Screen) -> Iterator[Expr]:
    yield from _comparisons([v for v in task.pool if v.is_number][:MOST_COLUMNS], screen)
    columns = [variable for variable in task.pool if variable.is_key]
    if len(columns) < 2:
        return
    levels = np.array([variable.codes[screen.rows] for variable in columns])
    bits = screen.by_level(levels)
    telling = np.sort(np.argsort(bits, kind="stable")[:MOST_COLUMNS])
    shortlist = [columns[i] for i in telling]
    yield from _equalities(shortlist, bits[telling], screen)
    counts = list(_counts(shortlist, screen))
    if counts:
        values = np.array([task.scope.evaluate(count)[screen.rows] for count in counts])
        told = screen.by_value(values)[1]
        best = np.argsort(told, kind="stable")[:2]
        yield from (counts[i] for i in best if told[i] < bits.min() - screen.price)


def _equalities(columns: list[Variable], bits: Floats, screen: Screen) -> Iterator[Expr]:
    """The pairs of like columns whose agreement tells clearly more than either does."""
    values = np.array([variable.values[screen.rows] for variable in columns])
    pairs = [
        (a, b)
        for a, b in combinations(range(len(columns)), 2)
        if columns[a].field.kind is columns[b].field.kind
    ]
    if pairs:
        left, right = np.array(pairs).T
        gains = np.minimum(bits[left], bits[right]) - screen.by_level(values[left] == values[right])
        for i in np.argsort(-gains, kind="stable")[:KEPT]:
            if gains[i] > screen.price / 2:
                yield op("==", columns[left[i]].ref, columns[right[i]].ref)


def _comparisons(numbers: list[Variable], screen: Screen) -> Iterator[Expr]:
    """The pairs of like numbers of which it tells most to know the larger."""
    pairs = [(a, b) for a, b in permutations(numbers, 2) if a.field.kind is b.field.kind]
    if pairs:
        holds = np.array([a.values[screen.rows] > b.values[screen.rows] for a, b in pairs])
        gains = screen.whole - screen.by_level(holds.astype(np.intp))
        best = highest(np.where(gains > screen.price / 2, gains, -np.inf), KEPT)
        yield from (op(">", pairs[at][0].ref, pairs[at][1].ref) for at in best)


def _counts(columns: list[Variable], screen: Screen) -> Iterator[Expr]:
    """For each value that several columns take, how many of them take it on a row."""
    takers: dict[object, dict[Expr, Mask]] = defaultdict(dict)
    for variable in (v for v in columns if len(v.levels) <= MOST_COUNTED_LEVELS):
        for level in range(len(variable.levels)):
            if (value := variable.value(level)) is not False:
                test = variable.ref if variable.is_flag else op("==", variable.ref, value)
                takers[variable.field.kind, value][test] = variable.codes[screen.rows] == level
    for tests in takers.values():
        if len(tests) > 2:
            # Start from all the tests, as the paper does.
            holds = np.array(list(tests.values()), dtype=np.intp)
            counted = mended(np.ones(len(tests), np.bool_), holds, screen)[0]
            yield from [op("count", *compress(tests, counted))] * (int(counted.sum()) > 2)
