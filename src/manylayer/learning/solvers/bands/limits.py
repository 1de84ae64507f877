"""A cut that differs by category: `load > lookup(grade: "A" -> 12, "B" -> 9)`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Case, Expr, Lookup, op
from manylayer.learning.arrays import Floats, Ints, Mask, highest
from manylayer.learning.numbers import tidy_cuts
from manylayer.learning.task import Task
from manylayer.learning.terms import decision, negated
from manylayer.learning.variable import Variable

MOST_GROUPS = 16
MOST_COLUMNS = 24
KEPT = 3


class _Limits(NamedTuple):
    errors: int
    number: Variable
    key: Variable
    upper: int
    """The target's level above the cuts."""
    gaps: list[tuple[float, float]]


def fit_limits(task: Task, numbers: Sequence[Variable]) -> Iterator[Expr]:
    """Try each of a few numbers against a cut for every level of each small column."""
    target = task.target
    keys = [v for v in task.columns if v.is_key and len(v.levels) <= MOST_GROUPS][:MOST_COLUMNS]
    if len(target.levels) != 2 or not keys or not numbers:
        return
    errors = np.array([_least_errors(number, keys, target) for number in numbers])
    places = (divmod(place, len(keys)) for place in highest(-errors.ravel(), 2 * KEPT).tolist())
    tried = [_limits(numbers[n], keys[k], target) for n, k in places]
    for best in sorted(tried, key=lambda limits: limits.errors + len(limits.gaps))[:KEPT]:
        cuts = tidy_cuts(best.gaps)
        cases = [Case(((best.key.value(level),),), cut.at) for level, cut in enumerate(cuts)]
        limit = Lookup((best.key.ref,), tuple(cases), None)
        test = op(">" if cuts[0].inclusive else ">=", best.number.ref, limit)
        rare = int(target.counts.argmin())
        yield decision(test if rare == best.upper else negated(test), target, rare, 1 - rare)


def _least_errors(number: Variable, keys: Sequence[Variable], target: Variable) -> Floats:
    """For each key, about how many errors and cuts it would take, were no two values equal."""
    rows = number.order[target.known[number.order]]
    is_upper = target.codes[rows] == _upper(target.codes[rows])
    steps, errors = np.where(is_upper, 1, -1).astype(np.int32), np.full(len(keys), np.inf)
    for k, key in enumerate(keys):
        if key is not number:
            members = key.codes[rows] == np.arange(len(key.levels))[:, None]
            saved = np.cumsum(members * steps, axis=1, dtype=np.int32).min(axis=1, initial=0)
            errors[k] = np.count_nonzero(~is_upper & key.known[rows]) + saved.sum() + len(saved)
    return errors


def _upper(classes: Ints) -> int:
    """Of two classes along rising values, the one that lies higher."""
    return int(classes @ np.linspace(-1, 1, len(classes)) > 0)


def _limits(number: Variable, key: Variable, target: Variable) -> _Limits:
    rows = number.order[(target.known & key.known)[number.order]]
    classes, groups = target.codes[rows], key.codes[rows]
    upper = _upper(classes)
    cuts = [
        _cut(number.values[rows[groups == level]], classes[groups == level] == upper)
        for level in range(len(key.levels))
    ]
    return _Limits(sum(errors for errors, _ in cuts), number, key, upper, [gap for _, gap in cuts])


def _cut(ranked: Floats, is_upper: Mask) -> tuple[int, tuple[float, float]]:
    """The fewest errors of any cut through sorted values, and the gap where it lies."""
    if not len(ranked):
        return 0, (0.0, 1.0)
    reach = np.abs(ranked).max(initial=1) / 4
    edges = np.concatenate([ranked[:1] - reach, ranked, ranked[-1:] + reach])
    below = np.append(0, np.cumsum(is_upper))
    errors = below + (len(ranked) - np.arange(len(below))) - (below[-1] - below)
    at = int(np.where(np.diff(edges) > 0, errors, len(ranked) + 1).argmin())
    return int(errors[at]), (float(edges[at]), float(edges[at + 1]))
