"""Choose a lasso's penalty and shrinkage by cross-validation."""

from typing import NamedTuple

import numpy as np

from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.statistical.folds import Folds
from manylayer.learning.statistical.lasso import Lasso, Problem

EASING = 0.7
"""Each penalty on the path, as a share of the one before."""

PATH = 24
PATIENCE = 2
MOST_TERMS = 200

DOUBLING_BITS = 1.5
"""What twice as many terms must save on held-out rows. A short sum is thus kept clear of junk,
and a long one, where many weak terms each help a little, is not starved."""

HAIR = 0.3
"""A gain of fewer bits is no progress."""

LEAST_SAVING = 3.0
"""What a unit must save on held-out rows to count as better than a constant."""


class Linear(NamedTuple):
    """The score `weights @ x[terms]`."""

    terms: Ints
    weights: Floats


class Validated(NamedTuple):
    models: list[Linear]
    """One for each fold, and last the one for all rows."""
    bits: float
    """What the held-out rows cost, with the price of the terms."""


def cross_validate(
    x: Floats, problem: Problem, folds: Folds, allowed: Mask | bool = True, steps: int = PATH
) -> Validated:
    """The models that do best on held-out rows; constants unless another clearly beats them.

    `allowed` may say which terms each of the models can use, shaped `(folds + 1, terms)`.
    """
    scored = folds.scored
    tests = [np.flatnonzero(test) for test in folds.tests]
    lassos = [Lasso(x, problem, rows) for rows in (*folds.trains, scored | folds.trains[0])]

    def slopes() -> Floats:
        return np.asarray(np.array([lasso.errors for lasso in lassos]) @ x.T * allowed)

    def held_out_bits(fits: list[tuple[Ints, Floats]]) -> Floats:
        scores = np.zeros((len(fits[0][1]), x.shape[1]))
        for (terms, weights), test in zip(fits, tests, strict=False):
            scores[:, test] = weights @ x[terms[:, None], test]
        return problem.bits(scores, scored) + DOUBLING_BITS * np.log2(_lengths(fits[-1][1]))

    constant = float(held_out_bits([(lasso.terms, lasso.weights[None]) for lasso in lassos])[0])
    best = Validated([Linear(lasso.terms, lasso.weights) for lasso in lassos], constant)
    to_beat, records, stalled = constant - LEAST_SAVING, np.array(np.inf), 0
    top = np.abs(slopes()[-1, 1:]).max(initial=0) / lassos[-1].count
    for penalty in top * EASING ** np.arange(1, 1 + steps * (top > 1e-9)):
        fits = [lasso.fit(penalty, pulls) for lasso, pulls in zip(lassos, slopes(), strict=True)]
        bits = held_out_bits(fits)
        if bits.min() < to_beat and _lengths(fits[-1][1])[bits.argmin()] > 1:
            models = [_model(terms, weights[bits.argmin()]) for terms, weights in fits]
            best = Validated(models, float(bits.min()))
            to_beat = best.bits - HAIR
        # The unshrunk fit stands still until a term enters, so every variant must have stalled.
        stalled = 0 if (bits < records - HAIR).any() else stalled + 1
        records = np.minimum(records, bits)
        if stalled >= PATIENCE or len(lassos[-1].terms) > MOST_TERMS:
            break
    return best


def _lengths(weights: Floats) -> Ints:
    """How many terms each variant has, the constant included."""
    return np.asarray(1 + np.count_nonzero(weights[:, 1:], axis=1))


def _model(terms: Ints, weights: Floats) -> Linear:
    used = (weights != 0) | (terms == 0)
    return Linear(terms[used], weights[used])
