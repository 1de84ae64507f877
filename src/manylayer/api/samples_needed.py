"""How many labelled rows an estimator needs: the question is checked here, and then measured."""

from math import ceil
from numbers import Integral
from typing import Any

import narwhals as nw
import polars as pl
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from manylayer.errors import InputError
from manylayer.parallel import Workers
from manylayer.progress import Progress, no_progress
from manylayer.samples.answer import answer
from manylayer.samples.examples import (
    TRAINING_SHARE,
    Examples,
    FromFunction,
    FromTable,
    Source,
    columns_of,
)
from manylayer.samples.goal import Criterion, Goal
from manylayer.samples.intervals import rows_to_show
from manylayer.samples.marking import EstimatorType, measures_of
from manylayer.samples.result import SampleSize
from manylayer.samples.study import SizeSearch, sizes_up_to
from manylayer.samples.training import Training
from manylayer.samples.trials import Trials
from manylayer.tables.column import Kind
from manylayer.tables.typed.spelling import spell
from manylayer.training.options import check_seed
from manylayer.training.training_set import TrainingSet

MOST_DRAWN = 10_000
"""The default limit on training rows from a function."""


def samples_needed(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    accuracy: float = 0.95,
    confidence: float = 0.95,
    criterion: Criterion = "mean",
    whole_row: bool = False,
    tolerance: float | None = None,
    r2: float | None = None,
    max_rows: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> SampleSize:
    """Find how many labelled rows an estimator needs, by training it on more and more of them.

    After Phillips and Wiles, "Exponential Generalizations from a Polynomial Number of Examples in
    a Combinatorial Domain" (1993). Where the rows run out, the answer is extrapolated, and says so.

    Args:
        estimator: Anything with `fit(X, y)` and `predict(X)`. Only copies of it are trained. A
            trial in which it raises an error scores 0.
        X: The inputs, in any form that the estimator takes. Or a function `draw(rows, seed)` that
            returns so many new examples, as `(X, y)`.
        y: One target, or a table of them, each of which must reach the goal.
        accuracy: The share of unseen rows to get right.
        confidence: How sure the answer must be.
        criterion: With "mean", the paper's, the mean accuracy of training runs must reach the
            goal. With "single", which is stricter, one run must, with probability `confidence`.
        whole_row: Count a row as right only if all its targets are.
        tolerance: Count a number as right within this distance. Without it, R² scores numbers.
        r2: The goal for R², if it is not to be `accuracy`.
        max_rows: The most rows to train on. The default is 80% of a table, or 10,000 drawn.
        seed: The same seed gives the same answer, with any number of jobs.
        n_jobs: How many processes share the trials, as in joblib; -1 is one for each core.
            Within `joblib.parallel_config(backend="dask")`, they go to the cluster.

    Raises:
        InputError: If an option is out of range, or the estimator fails at every size.

    >>> from sklearn.datasets import load_digits
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> needed = samples_needed(KNeighborsClassifier(1), X, y, accuracy=0.9)
    >>> needed.status, 50 < needed.low <= needed.rows < 200
    ('measured', True)
    """
    goal = Goal(accuracy, confidence, criterion, whole_row, tolerance, r2)
    with Workers(n_jobs) as workers:
        return measure(estimator, X, y, goal, max_rows, seed, workers)


def measure(
    estimator: Any,
    X: Any,
    y: Any,
    goal: Goal,
    max_rows: int | None,
    seed: int,
    workers: Workers,
    progress: Progress = no_progress,
) -> SampleSize:
    _check(estimator, max_rows, seed)
    source, largest = _source(X, y, goal, max_rows)
    labels = source.sample(seed).y
    measures = measures_of(_names(labels), columns_of(labels), goal, _task(estimator))
    training = Training(estimator, source, measures)
    trials = Trials(training, seed=seed, workers=workers, progress=progress)
    found = answer(
        SizeSearch(trials, measures, goal, sizes_up_to(largest), source.population), seed
    )
    is_tiny = source.population < rows_to_show(goal.accuracy, goal.confidence)
    if len(found.failures) == found.trials and not is_tiny:
        raise InputError(
            f"The estimator failed at every size ({found.failures[-1]}). "
            "Make sure that it can fit and predict these rows."
        )
    return SampleSize(found)


def examples_of(training_set: TrainingSet) -> Examples:
    """A training set as two dataframes. A target's numbers are floats, to count as a quantity."""
    X, y = {}, {}
    for column in training_set.columns:
        if column.name in training_set.targets:
            cells = spell(column)
            y[column.name] = cells.cast(pl.Float64) if column.field.kind is Kind.NUMBER else cells
        elif column.field.kind is not Kind.TEXT:
            X[column.name] = spell(column)
    if not X:
        raise InputError("No column is left as an input. Name fewer targets, or ignore fewer.")
    return Examples(pl.DataFrame(X), pl.DataFrame(y))


def _check(estimator: Any, max_rows: int | None, seed: int) -> None:
    if isinstance(estimator, type):
        name = estimator.__name__
        raise InputError(f"The estimator is the class {name}. Give an instance, such as {name}().")
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError("The estimator must have the methods fit(X, y) and predict(X).")
    if max_rows is not None and not (isinstance(max_rows, Integral) and max_rows >= 1):
        raise InputError(f"The most rows must be a whole number, 1 or more, not {max_rows!r}.")
    check_seed(seed)


def _source(X: Any, y: Any, goal: Goal, max_rows: int | None) -> tuple[Source, int]:
    """Where the rows come from, and the most of them to train on."""
    test_rows = min(max(5000, ceil(100 / (1 - goal.accuracy))), 100_000)  # to see 100 errors
    if callable(X) != (y is None):
        raise InputError("Give either X and y, or only a function draw(rows, seed).")
    if callable(X):
        return FromFunction(X, test_rows), max_rows or MOST_DRAWN
    if (table := Examples.of(X, y)).rows < 2:
        raise InputError("It takes one labelled row to learn from and one to test on. Label more.")
    largest = int(TRAINING_SHARE * table.rows)
    return FromTable(table, test_rows), min(largest, max_rows or largest)


def _names(y: Any) -> list[str]:
    if nw.dependencies.is_into_dataframe(y):
        return list(map(str, nw.from_native(y, eager_only=True).columns))
    if (count := len(columns_of(y))) > 1:
        return [f"y{place}" for place in range(count)]
    return [str(getattr(y, "name", None) or "y")]


def _task(estimator: Any) -> EstimatorType:
    if not isinstance(estimator, BaseEstimator):
        return None
    if is_classifier(estimator):
        return "classifier"
    return "regressor" if is_regressor(estimator) else None
