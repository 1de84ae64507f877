"""How well concepts are predicted: accuracy where there are classes, and R² for quantities."""

import sys
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from manylayer.model.concept import FLOAT_NOISE, Allowance, Concept, disagree
from manylayer.tables.column import Floats

Metric: TypeAlias = Literal["accuracy", "r2"]


@dataclass(frozen=True, slots=True)
class Evaluation:
    """What one concept does on a labelled table."""

    name: str
    metric: Metric
    rows: int
    """Rows on which the table gives the concept's value."""
    exceptions: int | None
    """Those of them that break its rule; None without a rule, or without its parents' cells."""
    from_inputs: float
    """The score when every parent is computed too."""
    given_parents: float | None
    """The score from the parents' true values, where the rule has a value; None if it never has."""
    baseline: float
    """The score of the best constant."""
    blanks: int
    """How many of the rows came out blank from the inputs alone."""
    f1: float | None
    """From the inputs alone, for a yes/no concept; None if yes is neither true nor predicted."""


def metric(concept: Concept) -> Metric:
    return "accuracy" if concept.is_classed else "r2"


def score(
    actual: Floats, expected: Floats, *, classed: bool, allowance: Allowance | float = FLOAT_NOISE
) -> float:
    """Accuracy if `classed`, else R², over the rows where `actual` is known; 0 if there are none.

    A blank prediction counts as wrong, or as the mean. A constant column has no R², so it gets
    its accuracy.
    """
    known = ~np.isnan(actual)
    actual, expected = actual[known], expected[known]
    if not len(actual):
        return 0.0
    if classed or _is_constant(actual):
        return float(np.mean(~disagree(actual, expected, allowance) & ~np.isnan(expected)))
    # Scaling keeps the squares of very large cells finite.
    scale = np.abs(actual).max()
    with np.errstate(over="ignore"):
        actual, expected = actual / scale, expected / scale
        spread = actual - actual.mean()
        errors = np.where(np.isnan(expected), spread, actual - expected)
        return max(float(1 - np.sum(errors**2) / np.sum(spread**2)), -sys.float_info.max)


def baseline(actual: Floats, *, classed: bool) -> float:
    """The score of the commonest class, or of the mean."""
    actual = actual[~np.isnan(actual)]
    if not len(actual):
        return 0.0
    if classed:
        return float(np.unique(actual, return_counts=True)[1].max() / len(actual))
    return float(_is_constant(actual))


def f1_score(actual: Floats, predicted: Floats) -> float | None:
    true, claimed = actual == 1, predicted == 1
    total = int(true.sum() + claimed.sum())
    return 2 * int((true & claimed).sum()) / total if total else None


def _is_constant(values: Floats) -> bool:
    return not disagree(values, values[:1], 0.0).any()
