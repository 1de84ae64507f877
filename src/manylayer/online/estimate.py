"""A stand-in for a concept whose unit is no rule: least squares over what the unit reads.

Such a unit never comes to rest, so its weights at any moment say little, and it has trained on
every row. Least squares gives steady weights, and each row's prediction from all the other rows.
"""

from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Choice, Const, Expr, Option, Value, op, weighted
from manylayer.model.values import significant
from manylayer.online.rules import matrix
from manylayer.tables.column import Floats

RIDGE = 1.0
DIGITS = 6
STANDARD_ERRORS = 2.5
"""How clearly an estimate must beat the constant."""


class RidgeEstimate(NamedTuple):
    rule: Expr
    held_out: Floats
    """Each row's value, from weights that were fitted without that row."""


def estimate(
    actual: Floats, classes: tuple[Value, ...], terms: list[Expr], scope: Scope
) -> RidgeEstimate:
    """Predict `actual`, which is a quantity if it has no `classes`; by a constant if need be."""
    known, codes = ~np.isnan(actual), scope.codes(classes)
    wanted = (actual[known, None] == codes).astype(float) if classes else actual[known, None]
    typical = wanted.mean(axis=0)
    constant = Const(classes[typical.argmax()] if classes else significant(typical[0], DIGITS))
    fallback = RidgeEstimate(constant, scope.evaluate(constant))
    terms = [filled for term in terms if (filled := _filled(term, scope, known))]
    values = matrix(terms, scope)[known]
    if not terms or not np.isfinite([values.std(), wanted.std()]).all():
        return fallback
    weights, biases, left_out = _ridge(values, wanted)
    guesses = codes[left_out.argmax(axis=1)] if classes else left_out[:, 0]
    gain = _loss(actual[known], fallback.held_out[known], classes)
    gain -= _loss(actual[known], guesses, classes)
    if not gain.sum() > STANDARD_ERRORS * gain.std() * np.sqrt(len(gain)):
        return fallback
    rule = _rule(weights, biases, classes, terms)
    held_out = scope.evaluate(rule).copy()
    held_out[known] = guesses
    return RidgeEstimate(rule, held_out)


def _filled(term: Expr, scope: Scope, rows: np.ndarray) -> Expr | None:
    """The term with its mean for a blank, or nothing if it never varies on these rows."""
    values = scope.evaluate(term)[rows]
    stated = values[~np.isnan(values)]
    if not len(stated) or stated.min() == stated.max():
        return None
    return term if len(stated) == len(values) else op("fill", term, significant(stated.mean(), 4))


def _ridge(values: Floats, wanted: Floats) -> tuple[Floats, Floats, Floats]:
    """Weights `(terms, outputs)`, biases, and the leave-one-out predictions `(rows, outputs)`."""
    mean, spread, centre = values.mean(axis=0), values.std(axis=0), wanted.mean(axis=0)
    spread[spread == 0] = 1.0
    scaled = (values - mean) / spread
    solver = np.linalg.solve(scaled.T @ scaled + RIDGE * np.eye(len(mean)), scaled.T)
    weights = solver @ (wanted - centre)
    leverage = 1 / len(values) + np.einsum("ij,ji->i", scaled, solver)
    left_out = wanted - (wanted - centre - scaled @ weights) / (1 - leverage[:, None])
    weights /= spread[:, None]
    return weights, centre - mean @ weights, left_out


def _loss(actual: Floats, expected: Floats, classes: tuple[Value, ...]) -> Floats:
    return (actual != expected).astype(float) if classes else (actual - expected) ** 2


def _rule(weights: Floats, biases: Floats, classes: tuple[Value, ...], terms: list[Expr]) -> Expr:
    def total(output: int, bias: float) -> Expr:
        rounded = (significant(weight, DIGITS) for weight in weights[:, output])
        return weighted(zip(rounded, terms, strict=True), significant(bias, DIGITS))

    if not classes:
        return total(0, biases[0])
    if classes == (False, True):
        return op(">=", total(1, 0.0), significant(0.5 - biases[1], DIGITS))
    return Choice(tuple(Option(value, total(k, biases[k])) for k, value in enumerate(classes)))
