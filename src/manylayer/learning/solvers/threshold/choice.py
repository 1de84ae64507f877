"""The highest of several weighted sums: the unit for classes that have no order."""

from collections.abc import Iterator
from math import log2

import numpy as np

from manylayer.language.nodes import Choice, Expr, Option
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.solvers.linear.pursuit import standardised
from manylayer.learning.solvers.threshold.separation import (
    separating_terms,
    sharp_weights,
    solve_nearest,
)
from manylayer.learning.solvers.threshold.weighted import tidy_directions
from manylayer.learning.spelling import plain_sum
from manylayer.learning.task import Task
from manylayer.model.values import significant

MOST_OPTIONS = 8
MOST_CANDIDATES = 24
SAMPLE = 400
SHARP_SAMPLE = 3000
TERM_BITS = 7.0
HOPELESS, MOST_BROKEN = 0.2, 0.03
"""The shares of inequalities that tidy weights may break, before and after their constants move."""


def fit_choice(task: Task) -> Iterator[Expr]:
    target, terms, rows = task.target, task.terms, task.sample(SAMPLE)
    count = len(target.levels)
    if not 2 < count <= MOST_OPTIONS or len(terms.exprs) < 2:
        return
    x = np.nan_to_num(standardised(terms.on(rows))[0])
    means = x @ np.eye(count)[target.codes[rows]]
    candidates = np.sort(np.argsort(-(means**2).sum(axis=1), kind="stable")[:MOST_CANDIDATES])
    wins = _wins(target.codes[rows], count)
    support = separating_terms(_inequalities(x[candidates], wins), wins[1:])
    if len(support) < 2 or _least_bits(len(support), count, task) > task.to_beat:
        return
    options, chosen = np.divmod(support, len(candidates))
    terms = terms.pick(candidates[chosen])
    rows = task.sample(SHARP_SAMPLE, terms.complete())
    values, wins = np.repeat(terms.on(rows), count - 1, axis=1), _wins(target.codes[rows], count)
    x, spreads = standardised(values)
    solution = sharp_weights(np.vstack([x * wins[options], wins[1:]]))
    weights, signed = solution[: len(support)] / spreads, values * wins[options]
    # The solution's constants are for centred terms.
    constants = np.append(0, solution[len(support) :])
    constants -= np.bincount(options, weights * values.mean(axis=1), count)
    for version in tidy_directions(weights):
        tidy = np.array(version) * np.sign(np.dot(version, weights))
        scale = (tidy @ weights) / (tidy @ tidy or 1)
        for biases in _biases(tidy @ signed, wins, np.append(scale, constants[1:] - constants[0])):
            own = ([*zip(tidy * (options == k), terms.exprs, strict=True)] for k in range(count))
            scores = map(plain_sum, own, biases)
            yield Choice(tuple(map(Option, map(target.value, range(count)), scores)))


def _least_bits(terms: int, options: int, task: Task) -> float:
    """About what the plainest choice of this size would cost."""
    return 2 * log2(len(task.study.variables)) + options * log2(options) + TERM_BITS * terms


def _wins(classes: Ints, count: int) -> Floats:
    """One column for each row and rival class: +1 at the row's own class and -1 at the rival."""
    rivals = (classes[:, None] + np.arange(1, count)) % count
    wins: Floats = (
        np.eye(count)[:, np.repeat(classes, count - 1)] - np.eye(count)[:, rivals.ravel()]
    )
    return wins


def _inequalities(x: Floats, wins: Floats) -> Floats:
    """A term for every option and column, in that order."""
    repeated = np.repeat(x, len(wins) - 1, axis=1)
    return (wins[:, None, :] * repeated).reshape(-1, wins.shape[1])


def _biases(margins: Floats, wins: Floats, start: Floats) -> Iterator[list[float]]:
    """Constants to go with fixed weights, from none to precise; nothing if they cannot work.

    `start` is a guess at the weights' scale and the constants.
    """
    scale = np.abs(margins).mean() or 1.0
    design, start = np.vstack([margins / scale, wins[1:]]), np.append(start[0] * scale, start[1:])
    if np.mean(start @ design <= 0) > HOPELESS:
        return
    solution = solve_nearest(design, start)
    if solution[0] > 0 and np.mean(solution @ design <= 0) < MOST_BROKEN:
        biases = np.append(0, solution[1:] / solution[0] * scale)
        yield [0.0] * len(biases)
        for digits in (1, 2, 4):
            yield [significant(bias, digits) for bias in biases]
