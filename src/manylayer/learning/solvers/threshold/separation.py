"""Find a few weights that put nearly every margin above zero, by sparse logistic regression.

A margin is `biases.T @ b + terms.T @ w`, one for each inequality that a unit should satisfy.
Thresholds, bands and choices differ only in how they write their inequalities.
"""

from collections.abc import Sequence
from math import log, log2

import numpy as np
from scipy.linalg.lapack import dgesv

from manylayer.learning.arrays import Floats, highest

MOST_TERMS = 40
MOST_VIOLATED, MOST_LEFT = 0.08, 0.4
"""A unit is no rule if it breaks more than these shares of all its inequalities, or of those that
constants alone would break."""

LEAST_PACE = 0.02
"""Terms that each take less than this share off the loss are not heading for a rule."""

RIDGE = 1e-6
"""Keeps the weights finite where the rows can be parted perfectly."""

NEAREST = 400
FAR, SURE = 5.0, 36.0
"""A margin above the first hardly moves the weights, and one above the second not at all."""


def separating_terms(terms: Floats, biases: Floats, start: Sequence[int] = ()) -> list[int]:
    """Choose among `terms`, shaped `(terms, margins)`; none if no short sum comes close."""
    term_bits = log2(len(terms) + 1) + 2
    weights, bits = solve(biases, np.zeros(len(biases)))
    unexplained = np.count_nonzero(weights @ biases <= 0)
    most_violated = min(MOST_VIOLATED * biases.shape[1], MOST_LEFT * unexplained)
    support, design, strikes = list(start), np.vstack([biases, terms[list(start)]]), 0
    if start:
        weights, bits = solve(design, np.zeros(len(design)), steps=30)
    squares = terms**2
    while (weights @ design <= 0).any() and len(support) < MOST_TERMS and strikes < 2:
        best = _most_useful(terms, squares, design, weights)
        if best is None:
            break
        support.append(best)
        design = np.vstack([design, terms[best]])
        before = bits
        weights, bits = solve(design, np.append(weights, 0))
        strikes = 0 if before - bits > max(term_bits / 2, LEAST_PACE * bits) else strikes + 1
    if np.count_nonzero(weights @ design <= 0) > most_violated:
        return []
    # Drop what later terms made needless, the lightest first.
    fixed = len(biases)
    for term in np.array(support)[np.argsort(np.abs(weights[fixed:]))].tolist():
        at = fixed + support.index(term)
        smaller = np.delete(design, at, axis=0)
        fewer, more_bits = solve(smaller, np.delete(weights, at))
        if more_bits - bits < term_bits:
            design, weights, bits = smaller, fewer, more_bits
            support.remove(term)
    return sorted(support)


def sharp_weights(design: Floats) -> Floats:
    """Weights for the margins that can be met, once the worst of the others are given up."""
    weights, _ = solve(design[:, :: 1 + design.shape[1] // NEAREST], np.zeros(len(design)))
    for _ in range(6):
        weights = solve_nearest(design, weights)
        margins = weights @ design
        if (margins > 0).all():
            break
        design = design[:, margins > np.median(margins[margins <= 0])]
    return weights if (weights @ design > 0).all() else solve_nearest(design, weights)


def solve_nearest(design: Floats, weights: Floats) -> Floats:
    """Improve good weights on the margins that matter: the lowest, and any that then become so."""
    chosen = np.zeros(design.shape[1], dtype=bool)
    for _ in range(4):
        margins = weights @ design
        if chosen.any() and margins[~chosen].min(initial=np.inf) > FAR:
            break
        chosen[highest(-margins, NEAREST + 3 * int((margins <= 0).sum()))] = True
        weights, _ = solve(design[:, chosen], weights, steps=30)
    return weights


def solve(design: Floats, weights: Floats, steps: int = 12) -> tuple[Floats, float]:
    """Newton's method on the logistic loss, from these weights. Returns the loss in bits too."""
    current, errors = _loss(design, weights)
    if current > design.shape[1] * log(2):
        weights = 0 * weights
        current, errors = _loss(design, weights)
    for _ in range(steps):
        curvature = (design * (errors - errors**2)) @ design.T
        curvature.flat[:: len(design) + 1] += RIDGE
        step = dgesv(curvature, design @ errors - RIDGE * weights)[2]
        for _ in range(20):
            trial, errors = _loss(design, weights + step)
            if trial <= current:
                break
            step /= 2
        else:
            break
        weights, current, gain = weights + step, trial, current - trial
        if gain < 0.02 * min(current, 1):
            break
    return weights, current / log(2)


def _loss(design: Floats, weights: Floats) -> tuple[float, Floats]:
    """The loss in nats, and each margin's chance of being broken."""
    margins = np.minimum(weights @ design, SURE)
    odds = np.exp(margins)
    loss = (np.log1p(odds) - margins).sum() + RIDGE / 2 * (weights @ weights)
    return float(loss), 1 / (1 + odds)


def _most_useful(terms: Floats, squares: Floats, design: Floats, weights: Floats) -> int | None:
    """The term whose Newton step would lower the loss most, given those already in the design."""
    _, errors = _loss(design, weights)
    variances = errors * (1 - errors)
    weighed = design * variances
    shared = terms @ weighed.T
    inverse = np.linalg.inv(weighed @ design.T + RIDGE * np.eye(len(design)))
    whole = squares @ variances
    fresh = whole - ((shared @ inverse) * shared).sum(axis=1)
    gains = (terms @ errors) ** 2 / np.where(fresh > 1e-5 * whole + 1e-5, fresh, np.inf)
    return int(gains.argmax()) if gains.max(initial=0) > 0 else None
