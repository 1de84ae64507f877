"""Sums of banded scores, such as `2*stroke + bands(age: 0 below 65, 1 below 75, else 2)`.

This is matching pursuit in which every cut of every number is a term. Running sums along each
number score all of its cuts at once.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, permutations

import numpy as np

from manylayer.language.nodes import Band, Bands, Const, Expr, Op, Sum, op, weighted
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.numbers import denoised, tidy_cuts
from manylayer.learning.solvers.linear.sums import tidy_sums
from manylayer.learning.task import Task
from manylayer.learning.terms import Terms, above

SAMPLE = 1500
MOST_NUMBERS, MOST_COMPARED = 40, 12
MOST_STEPS = 48

STEP_SHARE = 0.8
"""A step counts for this share of what it explains, so that a slope is not built from steps."""


def staircases(task: Task) -> Iterator[Expr]:
    """Sums of plain terms, of steps in one number, and of comparisons between two."""
    numbers = task.terms.numbers()
    if not 0 < len(numbers.exprs) <= MOST_NUMBERS:
        return
    rows = task.sample(SAMPLE)
    plain = task.with_features(_comparisons(numbers, rows)).terms
    pursuit = _Pursuit(plain.on(rows), numbers.on(rows), task.target.values[rows])
    if not pursuit.run() or not (pursuit.gaps or not plain.is_number[pursuit.terms].all()):
        return
    steps = [
        above(numbers.exprs[number], cut)
        for number, gaps in sorted(pursuit.gaps.items())
        for cut in tidy_cuts(sorted(gaps))
    ]
    made = (Terms.of(task.study.feature(step)) for step in steps)
    terms = Terms.joined([plain.pick(sorted(pursuit.terms)), *made])
    x, y = np.nan_to_num(terms.on(rows)), task.target.values[rows]
    weights = _robust_fit(np.vstack([x, np.ones(len(y))]), y)[0]
    needed = np.flatnonzero(np.abs(weights[:-1]) * np.ptp(x, axis=1) > 1e-6 * np.ptp(y))
    yield from map(_with_bands, tidy_sums(task, terms.pick(needed), weights[[*needed, -1]]))


def _comparisons(numbers: Terms, rows: Ints) -> Iterator[Expr]:
    """Each pair of numbers, compared, where either is often the smaller."""
    x = numbers.on(rows)
    for a, b in permutations(range(len(x)), 2) if len(x) <= MOST_COMPARED else ():
        if 0.1 < np.mean(x[a] < x[b]) < 0.9:
            yield op("<", numbers.exprs[a], numbers.exprs[b])


class _Pursuit:
    """Chooses plain `terms`, and for some numbers the `gaps` between values where a step lies."""

    def __init__(self, plain: Floats, numbers: Floats, y: Floats) -> None:
        self._plain, self._numbers = np.nan_to_num(plain), np.nan_to_num(numbers)
        self._order = np.argsort(-self._numbers, axis=1, kind="stable")
        self._ranked = np.take_along_axis(self._numbers, self._order, axis=1)
        self._y, self._basis = y, list[Floats]()
        steps = np.where(np.diff(self._ranked) < 0, np.arange(1.0, len(y)), 0.0)
        self._whole = np.append((self._plain**2).sum(axis=1), steps)
        self._fresh = self._whole.copy()
        self.terms: list[int] = []
        self.gaps: dict[int, list[tuple[float, float]]] = defaultdict(list)

    def run(self) -> bool:
        """Add terms until most rows are exact, and tell whether that came about."""
        design, misses = [np.ones(len(self._y))], list[float]()
        self._take(design[0])
        residuals = np.clip(self._y, *np.quantile(self._y, [0.01, 0.99]))
        for _ in range(min(MOST_STEPS, len(self._y) // 8)):
            basis = np.array(self._basis)
            residuals = residuals - basis.T @ (basis @ residuals)
            gains = self._dots(residuals) ** 2 / np.maximum(self._fresh, 1e-9)
            gains[self._fresh <= 1e-7 * self._whole] = 0
            gains[len(self._plain) :] *= STEP_SHARE
            design.append(self._chosen(int(gains.argmax())))
            self._take(design[-1])
            _, residuals, miss = _robust_fit(np.array(design), self._y)
            misses.append(miss)
            if miss < 1e-7 * np.ptp(self._y):
                return True
            if len(misses) > 4 and miss > 0.88 * misses[-5]:
                break
        return False

    def _dots(self, vector: Floats) -> Floats:
        return np.append(self._plain @ vector, np.cumsum(vector[self._order], axis=1)[:, :-1])

    def _chosen(self, best: int) -> Floats:
        if best < len(self._plain):
            self.terms.append(best)
            return np.asarray(self._plain[best])
        number, place = divmod(best - len(self._plain), len(self._y) - 1)
        high, low = self._ranked[number, place : place + 2].tolist()
        self.gaps[number].append((low, high))
        return np.asarray(self._numbers[number] >= high, np.float64)

    def _take(self, term: Floats) -> None:
        for earlier in self._basis:
            term = term - (earlier @ term) * earlier
        self._basis.append(term / (np.linalg.norm(term) + 1e-300))
        self._fresh -= self._dots(self._basis[-1]) ** 2


def _robust_fit(design: Floats, y: Floats) -> tuple[Floats, Floats, float]:
    """The terms' weights, the residuals with the far ones damped, and the size of most of those.

    A rare band must not pass for wrong cells, so few rows count as far.
    """
    weights, kept = np.ones(len(y)), len(y) - len(y) // 40 - 1
    scales = np.abs(design).max(axis=1, keepdims=True) + 1e-300
    design = design / scales
    for _ in range(3):
        gram = (design * weights) @ design.T + 1e-11 * np.eye(len(design))
        residuals = y - (solution := np.linalg.solve(gram, design @ (weights * y))) @ design
        sizes = np.partition(np.abs(residuals), kept)[: kept + 1]
        weights = 1 / (1 + (residuals / (3 * sizes[-1] + 1e-300)) ** 2) ** 2
    return solution / scales[:, 0], residuals * np.sqrt(weights), float(np.sqrt(np.mean(sizes**2)))


def _with_bands(rule: Expr) -> Expr:
    """Write the steps in one number as its bands, the lowest of which scores 0."""
    if not isinstance(rule, Sum):
        return rule
    steps: dict[Expr, list[tuple[float, bool, float]]] = defaultdict(list)
    others, bias = [], rule.bias
    for weight, term in rule.terms:
        match term:
            case Op(">" | ">=" as test, (of, Const(float(cut)))):
                steps[of].append((cut, test == ">", weight))
            case _:
                others.append((weight, term))
    for of, own in steps.items():
        own.sort()
        if len(own) == 1:
            others.append((own[0][2], op(">" if own[0][1] else ">=", of, own[0][0])))
            continue
        scores = [0.0, *accumulate(weight for *_, weight in own)]
        *lower, top = (denoised(score - min(scores)) for score in scores)
        bands = (Band(score, *step[:2]) for score, step in zip(lower, own, strict=True))
        others.append((1.0, Bands(of, tuple(bands), top)))
        bias = denoised(bias + min(scores))
    return weighted(others, bias)
