"""How many rows a goal takes, beyond the sizes that were tried.

A few points fit many curves, which part ways further on. So no one curve is chosen. Thousands
are drawn from one family and weighted by their fit, and the forecast is the spread of the sizes
at which they reach the goal. With x the size as a multiple of the largest tried,

    error(x) = level * (floor + (1 - floor) * x**-power * exp(-cliff * (x - 1)))

A third are plain power laws, a third have a floor, as with noisy labels, and a third have a cliff,
as with a learner that ends by finding the exact rule.
"""

from collections.abc import Mapping
from math import ceil, hypot, log2, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from manylayer.samples.evidence import RunScores
from manylayer.samples.goal import Goal
from manylayer.samples.intervals import Interval
from manylayer.tables.column import Floats

CURVES = 30_000
DRAWS = 1_000
COVERAGE = 0.9
"""The share of the curves that a forecast's range holds."""
HORIZON = 100
"""A goal that takes more than this multiple of the largest size tried is out of reach."""
HINDSIGHT = 16
"""Sizes below the largest by more than this factor say little about what comes next."""
MISFIT = 0.04
"""How far real curves stray from the family, in log error, for each halving of the size."""
DRIFT = 0.2
"""How far real curves' pace strays from the family's beyond the data, as a log ratio."""


class Projection(NamedTuple):
    """The scores that the weighted curves give at some sizes."""

    sizes: list[float]
    low: list[float]
    middle: list[float]
    high: list[float]


class Forecast(NamedTuple):
    chance: float
    """The share of the curves that reach the goal within the horizon."""
    sizes: tuple[int, int, int] | None
    """The least, median and most rows of the curves that reach the goal; None if none does."""
    ceiling: Interval
    """The score at the horizon."""
    projection: Projection


class _Shapes(NamedTuple):
    """The parameters of some learning curves, each shaped `(curves, 1)`."""

    floor: Floats
    power: Floats
    cliff: Floats

    def log_error(self, x: Floats) -> Floats:
        """The log of each curve's error over its error at x = 1, shaped `(curves, sizes)`."""
        falling = np.exp(-self.power * np.log(x) - self.cliff * (x - 1))
        return np.log(self.floor + (1 - self.floor) * falling + 1e-12)


def forecast(curve: Mapping[int, RunScores], score: float, goal: Goal, seed: int) -> Forecast:
    """When the curve reaches the score, by the goal's criterion."""
    rng, largest = np.random.default_rng(seed), max(curve)
    recent = {size / largest: one for size, one in curve.items() if size * HINDSIGHT >= largest}
    shapes, levels = _fitted(recent, rng)
    x = np.geomspace(min(recent), HORIZON, 300)
    pace = np.where(x > 1, rng.lognormal(0, DRIFT, (DRAWS, 1)), 1)
    errors = np.minimum(np.exp(levels + shapes.log_error(x**pace)), 1)

    reached = errors * _unlucky(recent[1], goal) <= 1 - score
    needs = largest * x[reached.argmax(axis=1)][reached[:, -1]]
    shares = [(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2]
    sizes = None
    if len(needs):
        least, median, most = map(ceil, np.quantile(needs, shares))
        sizes = least, median, most
    low, middle, high = np.quantile(1 - errors, shares, axis=0).tolist()
    projection = Projection((largest * x).tolist(), low, middle, high)
    return Forecast(len(needs) / DRAWS, sizes, Interval(low[-1], high[-1]), projection)


def _fitted(curve: Mapping[float, RunScores], rng: np.random.Generator) -> tuple[_Shapes, Floats]:
    """Shapes drawn in proportion to their fit, and for each the log of its error at x = 1."""
    shapes = _prior(rng)
    observed = np.log([_error(one) for one in curve.values()])
    weights = np.array([_noise(x, one) for x, one in curve.items()]) ** -2
    residuals = observed - shapes.log_error(np.array(list(curve)))
    levels = residuals @ weights / weights.sum()
    misfits = (residuals - levels[:, None]) ** 2 @ weights
    # Student's tails, since the noise is itself estimated: a curve that no shape fits stays vague.
    likelihoods = (1 + misfits / len(curve)) ** -len(curve)
    chosen = rng.choice(CURVES, DRAWS, p=likelihoods / likelihoods.sum())

    # Lucky test rows shift all the points alike, so they blur the level and spare the shape.
    last = curve[1]
    luck = sqrt(last.row_variance * last.rows + 0.5) / max(last.rows, 1) / _error(last)
    blur = hypot(weights.sum() ** -0.5, luck, sqrt(last.run_variance * last.trained) / _error(last))
    drawn = _Shapes(*(values[chosen] for values in shapes))
    return drawn, rng.normal(levels[chosen], blur)[:, None]


def _prior(rng: np.random.Generator) -> _Shapes:
    kind, shape = rng.integers(3, size=(CURVES, 1)), (CURVES, 1)
    # Floors crowd towards 1, where a curve that has gone flat must find some that fit.
    floor = np.where(kind == 1, rng.beta(1, 0.5, shape), 0)
    cliff = np.where(kind == 2, np.exp(rng.uniform(np.log(0.03), np.log(5), shape)), 0)
    return _Shapes(floor, rng.uniform(np.where(kind == 2, 0, 0.05), 1.5), cliff)


def _error(evidence: RunScores) -> float:
    """A point's error, with half a wrong row added so that a perfect score has a logarithm."""
    return 1 - evidence.mean + 0.5 / max(evidence.rows, 1)


def _noise(x: float, evidence: RunScores) -> float:
    """The standard deviation of a point's log error."""
    measured = hypot(evidence.standard_error, 0.5 / max(evidence.rows, 1)) / _error(evidence)
    return hypot(measured, MISFIT * (0.5 - log2(x)))


def _unlucky(evidence: RunScores, goal: Goal) -> float:
    """The error that the criterion is about, as a multiple of the mean error."""
    if goal.criterion == "mean":
        return 1.0
    return 1 + float(ndtri(goal.confidence)) * sqrt(evidence.run_variance) / _error(evidence)
