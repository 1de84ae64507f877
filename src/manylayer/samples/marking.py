"""Marking one run's predictions. Every score lies between 0 and 1, and a blank label is left out.

A concept is scored by accuracy, or by R² if it is a quantity with no tolerance. The whole row, if
it is asked for, is one more measure after the concepts.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manylayer.errors import InputError
from manylayer.model.concept import disagree
from manylayer.model.scoring import Metric
from manylayer.samples.examples import AnyArray, is_known
from manylayer.samples.goal import Goal
from manylayer.tables.column import Floats

WHOLE_ROW = "whole row"
MOST_CLASSES = 20
"""With nothing else to go by, more distinct integers than this are a quantity."""

EstimatorType: TypeAlias = Literal["classifier", "regressor"] | None
"""What an estimator says that it is."""


class Mark(NamedTuple):
    score: float
    variance: float
    """The variance of one test row's part in the score."""
    rows: int


@dataclass(frozen=True)
class Measure:
    """How one concept is scored, and what it must reach."""

    name: str
    metric: Metric
    goal: float
    baseline: float
    """The score of the best constant."""
    tolerance: float | None = None
    rarest: tuple[str, float] | None = None
    """The least common class, and its share of the rows."""


def measures_of(
    names: Sequence[str], columns: Sequence[AnyArray], goal: Goal, task: EstimatorType
) -> list[Measure]:
    measures = [_measure(*pair, goal, task) for pair in zip(names, columns, strict=True)]
    if not goal.whole_row or len(measures) == 1:
        return measures
    if numbers := [measure.name for measure in measures if measure.metric == "r2"]:
        raise InputError(
            f"A whole row is right or wrong, but {numbers[0]!r} is a number. Give a tolerance."
        )
    # The commonest row's labels are the best constant, but for blanks and tolerances.
    cells = zip(*(map(str, one.tolist()) for one in columns), strict=True)
    baseline = Counter(cells).most_common(1)[0][1] / len(columns[0])
    return [*measures, Measure(WHOLE_ROW, "accuracy", goal.accuracy, baseline)]


def mark(
    measures: Sequence[Measure], actual: Sequence[AnyArray], predicted: Sequence[AnyArray]
) -> list[Mark]:
    if (len(predicted), len(predicted[0])) != (len(actual), len(actual[0])):
        raise ValueError("its predictions do not have the shape of y")
    marks, row_is_right = [], np.ones(len(actual[0]), dtype=bool)
    for measure, truth, guess in zip(measures, actual, predicted, strict=False):
        known = is_known(truth)
        if measure.metric == "r2":
            marks.append(_r2(_floats(truth[known]), _floats(guess[known])))
        else:
            right = _agree(truth[known], guess[known], measure.tolerance)
            row_is_right[known] &= right
            marks.append(_accuracy(right))
    return [*marks, _accuracy(row_is_right)][: len(measures)]


def _measure(name: str, cells: AnyArray, goal: Goal, task: EstimatorType) -> Measure:
    cells = cells[is_known(cells)]
    if not len(cells):
        raise InputError(f"Target {name!r} is blank throughout. Label some rows, or drop it.")
    counts = Counter(cells.tolist()).most_common()
    if not _is_quantity([value for value, _ in counts], goal, task):
        (_, most), (label, fewest) = counts[0], counts[-1]
        rarest = (str(label), fewest / len(cells))
        return Measure(name, "accuracy", goal.accuracy, most / len(cells), rarest=rarest)
    if not np.isfinite(values := np.sort(_floats(cells))).all():
        raise InputError(f"Target {name!r} holds an infinite number. Make it blank.")
    if goal.tolerance is None:
        return Measure(name, "r2", goal.r2 or goal.accuracy, 0.0)
    within = np.searchsorted(values, values + 2 * goal.tolerance, "right") - np.arange(len(values))
    return Measure(name, "accuracy", goal.accuracy, int(within.max()) / len(values), goal.tolerance)


def _is_quantity(distinct: Sequence[object], goal: Goal, task: EstimatorType) -> bool:
    if task == "classifier" or not all(isinstance(value, Real) for value in distinct):
        return False
    if task == "regressor":
        return True
    if set(distinct) <= {0, 1}:
        return False
    is_asked = goal.tolerance is not None or goal.r2 is not None
    are_floats = any(isinstance(value, float) for value in distinct)
    return is_asked or are_floats or len(distinct) > MOST_CLASSES


def _agree(truth: AnyArray, guess: AnyArray, tolerance: float | None) -> NDArray[np.bool_]:
    right = is_known(guess)
    truth, guess = truth[right], guess[right]
    if tolerance is None:
        right[right] = truth == guess
    else:
        right[right] = ~disagree(_floats(truth), _floats(guess), tolerance)
    return right


def _accuracy(right: NDArray[np.bool_]) -> Mark:
    share = float(right.mean()) if len(right) else 0.0
    return Mark(share, share * (1 - share), len(right))


def _r2(truth: Floats, guess: Floats) -> Mark:
    """R², where a blank guess counts as the mean, and a run that is worse than the mean as 0."""
    if not len(truth) or truth.min() == truth.max():
        return _accuracy(_agree(truth, guess, 0.0))
    scale = np.abs(truth).max()  # keeps the squares of very large cells finite
    with np.errstate(over="ignore"):
        truth, guess = truth / scale, guess / scale
        spreads = (truth - truth.mean()) ** 2 / truth.var()
        losses = np.where(np.isnan(guess), spreads, (truth - guess) ** 2 / truth.var())
        unexplained = float(losses.mean())
    if unexplained >= 1:
        return Mark(0.0, 0.0, len(truth))
    # The delta method, for a ratio of two means.
    return Mark(1 - unexplained, float(np.var(losses - unexplained * spreads)), len(truth))


def _floats(cells: AnyArray) -> Floats:
    if cells.dtype == object:
        cells = np.where(is_known(cells), cells, np.nan)
    return cells.astype(np.float64)
