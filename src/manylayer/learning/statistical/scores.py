"""Fit a weighted sum of terms and helpers, on all rows and without each fold."""

from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Const, Expr, Sum, Term, weighted
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.numbers import significant, simplest
from manylayer.learning.solvers.linear.pursuit import standardised
from manylayer.learning.statistical.folds import Folds
from manylayer.learning.statistical.helpers import INVENTION_ROWS, Inventor
from manylayer.learning.statistical.lasso import Problem
from manylayer.learning.statistical.pool import Design, Fitted, Pool
from manylayer.learning.statistical.validation import (
    LEAST_SAVING,
    PATH,
    Linear,
    cross_validate,
)

DIGITS = 3
MOST_ROWS = 50_000

HURRIED_PATH = 3
"""How many penalties are tried once time is up."""


class Response(NamedTuple):
    """What is fitted: the values on some of the table's rows."""

    values: Floats
    rows: Mask
    logistic: bool


def fit_score(pool: Pool, response: Response, *, hurried: bool) -> Fitted:
    """The expected value of a number, or the log odds of a yes."""
    shuffled = pool.study.shuffled
    sample = shuffled[response.rows[shuffled]][:MOST_ROWS]
    y, mean, spread = response.values[sample], 0.0, 1.0
    if not response.logistic:
        mean = float(np.sum(y / len(y)))
        y, spreads = standardised(y)
        spread = float(spreads)
    problem, design = Problem(y, response.logistic), pool.design().on(sample)
    folds = Folds(*(part[:, sample] for part in pool.folds))
    best = cross_validate(design.x, problem, folds, steps=HURRIED_PATH if hurried else PATH)
    if not hurried and (found := _invent(pool, design, problem, sample, folds, best.models)):
        exprs = list(dict.fromkeys(expr for own in found for expr in own))
        allowed = [[True] * len(design.exprs) + [expr in own for expr in exprs] for own in found]
        wider = design.joined(pool.design_of(exprs).on(sample))
        helped = cross_validate(wider.x, problem, folds, np.array(allowed))
        if helped.bits < best.bits - LEAST_SAVING:
            design, best = wider, helped
    return Fitted.of(_written(model, design, mean, spread) for model in best.models)


def terms_and_bias(score: Expr) -> tuple[tuple[Term, ...], float]:
    """The inverse of `weighted`."""
    match score:
        case Sum(terms, bias):
            return terms, bias
        case Const(float(bias)):
            return (), bias
    return (Term(1.0, score),), 0.0


def _invent(
    pool: Pool, design: Design, problem: Problem, rows: Ints, folds: Folds, models: list[Linear]
) -> list[list[Expr]]:
    """Each fold's helpers and then those of all rows; nothing if all rows support none."""
    few = slice(INVENTION_ROWS)
    design, problem = design._replace(x=design.x[:, few]), problem._replace(y=problem.y[few])
    inventor = Inventor(pool, design, problem, rows[few])
    if not (whole := inventor.invent(np.ones(len(problem.y), dtype=bool), models[-1])):
        return []
    return [*map(inventor.invent, folds.trains[:, few], models), whole]


def _written(model: Linear, design: Design, mean: float, spread: float) -> Expr:
    """A model in the columns' own units, with its bias rounded to a thousandth of `spread`."""
    order = np.argsort(model.terms)[1:]
    terms = model.terms[order]
    weights = [
        significant(w, DIGITS) for w in model.weights[order] / design.spreads[terms] * spread
    ]
    bias = float(mean + model.weights[0] * spread - weights @ design.means[terms])
    pairs = sorted(zip(weights, terms, strict=True), key=lambda pair: pair[0] < 0)
    bias = simplest(bias - spread / 1000, bias + spread / 1000)
    return weighted(((weight, design.exprs[term]) for weight, term in pairs), bias)
