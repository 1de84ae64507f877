"""Starting formulas: sums of the bank's features, for the target and for simple views of it."""

from collections.abc import Callable, Iterator
from itertools import permutations, product

import numpy as np

from manylayer.learning.arrays import Floats
from manylayer.learning.solvers.trees import tree as t
from manylayer.learning.solvers.trees.bank import Bank
from manylayer.learning.solvers.trees.tree import Tree, affine, column, node, total

Undo = Callable[[Tree], Tree]

LEAST_DEFINED = 0.9
EXACT = 1e-9

RATE_UNITS = [(unit / n, times) for unit in (1, 0.01) for n, times in ((1, 1), (12, 1), (12, 12))]
"""The scales of a rate and its periods. Either may be by the year, and a rate a percentage."""


def pursued(y: Floats, bank: Bank) -> Iterator[Tree]:
    """Matching pursuit on each view of the target."""
    for rank, (values, undo) in enumerate(_views(y)):
        if problem := _weighted(values):
            terms = _pursuit(*problem, bank, np.ones((1, len(y))), most=4 if rank < 3 else 2)
            yield from (undo(total(trees, weights[1:], weights[0])) for trees, weights in terms)


def regressed(x: Floats, y: Floats) -> Iterator[Tree]:
    """For each view of the target, the plain sum of the columns that matter."""
    for values, undo in _views(y):
        if problem := _weighted(values):
            used, weights = _pruned(x, *problem)
            if used:
                yield undo(total([*map(column, used)], weights[1:], weights[0]))


def quotients(x: Floats, y: Floats, core: int, bank: Bank) -> Iterator[Tree]:
    """One sum over another. If `y = top / (b + rest)`, then `y*b = top - y*rest`: a plain sum."""
    problem = _weighted(y)
    for lead in range(core) if problem else ():
        others = [index for index in range(core) if index != lead]
        basis = np.vstack([np.ones(len(y)), -y, -y * x[others]])
        scales = problem[1] / (np.abs(x[lead]) + np.abs(x[lead]).mean())  # type: ignore[index]
        for trees, weights in _pursuit(y * x[lead], scales, bank, basis, most=2):
            parts = np.abs(weights[2 : len(basis), None] * x[others]).mean(axis=1)
            used = np.flatnonzero(parts > 0.02 * np.abs(x[lead]).mean())
            below = [column(index) for index in (lead, *(others[at] for at in used))]
            bottom = total(below, [1.0, *weights[2 + used]], weights[1])
            yield node(t.DIVIDE, total(trees, weights[len(basis) :], weights[0]), bottom)


def compounded(x: Floats, y: Floats) -> Iterator[Tree]:
    """Growth at a rate over some periods, its discount, and the instalment that repays it.

    A series comes within rounding of each, so edits seldom lead to them.
    """
    positive = np.flatnonzero(x.min(axis=1) >= 0).tolist()
    tried: list[tuple[float, Tree]] = []
    for rate, periods in permutations(positive, 2):
        amounts = [(None, 1.0), *((at, x[at]) for at in positive if at not in (rate, periods))]
        guesses = np.array([-0.5, 0.3, 1.0]) / (x[rate].mean() * x[periods].mean() + 1e-300)
        usual = [pair for pair in RATE_UNITS if 1e-3 < pair[0] * x[rate].max() < 0.5]
        for (scale, times), (amount, values) in product([*product(guesses, [1]), *usual], amounts):
            growth = (1 + scale * x[rate]) ** (times * x[periods])
            each, count = affine(column(rate), scale), affine(column(periods), times)
            shapes = {
                node(t.POWER, affine(each, 1, 1), count): growth,
                node(t.POWER, affine(each, 1, 1), affine(count, -1)): 1 / growth,
                node(t.ANNUITY, each, count): scale * x[rate] / (1 - 1 / growth),
            }
            for tree, curve in shapes.items():
                ratios = y / (values * curve)
                whole = tree if amount is None else node(t.MULTIPLY, column(amount), tree)
                if np.isfinite(middle := np.median(ratios)) and middle:
                    tried.append((np.median(np.abs(ratios / middle - 1)), affine(whole, middle)))
    yield from (tree for miss, tree in sorted(tried)[:6] if miss < 0.25)


def factors(x: Floats, y: Floats, leeway: float) -> Iterator[tuple[Tree, Floats]]:
    """What the target may be divided by: a column's sign, or those that act as plain powers."""
    for index in np.flatnonzero(np.mean(np.sign(x) == np.sign(y), axis=1) > 0.95)[:1].tolist():
        if (y < 0).any():
            yield node(t.SIGN, column(index)), np.sign(x[index])
    positive = np.flatnonzero(x.min(axis=1) > 0)
    if len(positive) and (problem := _weighted(np.log(np.abs(y)))):
        design = np.vstack([np.ones(len(y)), np.log(x[positive])])
        powers = robust_fit(design, problem[0], np.sign(problem[1]), rounds=6)[0][1:]
        halves = np.rint(2 * powers) / 2
        halves[(np.abs(powers - halves) > leeway) | (np.abs(halves) > 6)] = 0
        if halves.any():
            pairs = zip(positive.tolist(), halves.tolist(), strict=True)
            yield t.monomial(pairs), np.prod(x[positive] ** halves[:, None], axis=0)


def robust_fit(
    design: Floats, y: Floats, scales: Floats, rounds: int = 2
) -> tuple[Floats, Floats, Floats]:
    """Least squares that damps far rows. Gives the weights, the misses and each row's own scale."""
    damped, quartile = scales, 3 * len(y) // 4
    for _ in range(rounds):
        rows = design * damped
        lengths = np.linalg.norm(rows, axis=1) + 1e-300
        rows = np.nan_to_num(rows / lengths[:, None])
        gram = rows @ rows.T + 1e-13 * np.eye(len(rows))
        weights = np.linalg.solve(gram, rows @ (y * damped)) / lengths
        misses = (y - weights @ design) * scales
        reach = 3 * np.partition(np.abs(misses), quartile)[quartile] + 1e-300
        damped = scales / (1 + (misses / reach) ** 2)
    return weights, misses, damped


def _views(y: Floats) -> Iterator[tuple[Floats, Undo]]:
    """The target with an outer function taken off, and how to put that on again."""
    sign = 1.0 if np.nanmedian(y) >= 0 else -1.0
    yield y, lambda inner: inner
    yield y * y, lambda inner: affine(node(t.SQRT, inner), sign)
    yield np.log(sign * y), lambda inner: affine(node(t.EXP, inner), sign)
    yield 1 / y, lambda inner: node(t.INVERSE, inner)
    yield np.sqrt(y), lambda inner: node(t.SQUARE, inner)
    yield np.log(1 / y - 1), lambda inner: node(t.INVERSE, affine(node(t.EXP, inner), 1, 1))
    yield np.exp(np.where(np.abs(y) < 25, y, np.nan)), lambda inner: node(t.LOG, inner)


def _weighted(y: Floats) -> tuple[Floats, Floats] | None:
    """The values with their gaps filled, and a scale for each row that tames a long tail."""
    defined = np.abs(y) < 1e30
    if defined.mean() < LEAST_DEFINED:
        return None
    middle = np.median(y[defined])
    distances = np.abs((y := np.where(defined, y, middle)) - middle)
    typical = np.minimum(distances, np.sort(distances)[4 * len(y) // 5]).mean()
    return (y, defined / (distances + 2 * typical)) if typical else None


def _pursuit(
    y: Floats, scales: Floats, bank: Bank, basis: Floats, most: int
) -> Iterator[tuple[list[Tree], Floats]]:
    """Ever longer lists of features, with the weights of the basis and then of those."""

    def design(chosen: list[int]) -> Floats:
        return np.vstack([basis, bank.values[chosen]])

    def best(chosen: list[int], count: int = 1) -> list[int]:
        return bank.best(damped, design(chosen) * damped, y * damped, count)

    chosen, damped = list[int](), scales
    for length in range(1, min(most, len(y) // 8) + 1):
        trials = [[*chosen, one] for one in best(chosen, 4 if most > 2 and length == 1 else 1)]
        if not trials:
            return
        chosen = trials[0]
        for _ in range(length if length > 1 and most > 2 else 0):
            chosen = chosen[1:] + (best(chosen[1:]) or chosen[:1])
        trials = [chosen, *(one for one in trials if set(one) != set(chosen))]
        for trial in reversed(trials):
            weights, misses, damped = robust_fit(design(trial), y, scales)
            yield [bank[one] for one in trial], weights
        if np.mean(np.abs(misses) < EXACT) > 0.8:
            return


def _pruned(x: Floats, y: Floats, scales: Floats) -> tuple[list[int], Floats]:
    """The columns that a regression cannot do without, and its bias and their weights."""
    used = list(range(len(x)))
    for _ in range(2):
        weights, misses, _ = robust_fit(np.vstack([np.ones(len(y)), x[used]]), y, scales, rounds=3)
        effects = np.abs(weights[1:]) * x[used].std(axis=1) * np.median(scales)
        kept = effects > max(np.median(np.abs(misses)), 1e-7)
        used, weights = np.compress(kept, used).tolist(), weights[np.append(True, kept)]
    return used, weights
