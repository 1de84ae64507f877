"""From held-out scores to probabilities, and from probabilities to a cut-off."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from manylayer.learning.arrays import Floats, Mask
from manylayer.model.concept import Odds
from manylayer.model.values import significant

PRIOR = 1.0
"""How firmly, in rows' worth, scores are taken at face value."""

LOWEST_CUT = 0.15
"""No yes is said with less than this chance of being right."""

BALANCED = 1 / 3
"""A lone label that is yes on this share of the rows is as well served by accuracy as by F1."""


def calibrate(scores: Floats, members: Mask, weights: Floats) -> tuple[Odds, float]:
    """The odds that suit scores best, and the rows' bits under them.

    `scores` and `members` are shaped `(classes, rows)`.
    """
    face_value = np.eye(1, 1 + len(scores))[0]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logits = parameters[0] * scores + parameters[1:, None]
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        excess, moved = (np.exp(logits) - members) * weights, parameters - face_value
        slopes = np.append(np.vdot(excess, scores), excess.sum(axis=1)) + PRIOR * moved
        return float(PRIOR * moved @ moved / 2 - (logits * weights)[members].sum()), slopes

    bounds = [(0.1, 10.0)] + [(None, None)] * len(scores)
    fit = minimize(loss, face_value, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    offsets = np.round(fit.x[1:] - fit.x[1], 3) + 0.0
    return Odds(significant(fit.x[0], 3), tuple(offsets.tolist())), float(fit.fun) / math.log(2)


def calibrate_answers(answers: Mask, members: Mask, weights: Floats) -> tuple[Odds, float]:
    """The same for a rule that gives a class and no score."""
    right, count = (answers & members).sum(axis=0) @ weights, weights.sum()
    scale = max(math.log((right + 1) / (count - right + 1) * (len(members) - 1)), 1.0)
    odds, bits = calibrate(np.where(answers, scale, 0.0), members, weights)
    return Odds(significant(odds.slope * scale, 3), odds.offsets, by_answer=True), bits


def best_cut(
    chances: Sequence[Floats], truths: Sequence[Mask], weights: Sequence[Floats], *, is_lone: bool
) -> float:
    """The chance from which on to say yes, for the best F1 over all these labels together.

    On calibrated chances that is half of the best F1 itself (Lipton, Elkan and Naryanaswamy,
    "Optimal Thresholding of Classifiers to Maximize F1 Measure", 2014). The first label is the
    lone one, if only one needs a cut-off.
    """
    order = np.argsort(-np.concatenate(chances), kind="stable")
    truth, weight = np.concatenate(truths)[order], np.concatenate(weights)[order]
    half_f1 = (np.cumsum(truth * weight) / (truth @ weight + np.cumsum(weight))).max(initial=0)
    share = truths[0] @ weights[0] / weights[0].sum()
    floor = min(0.5, share / BALANCED / 2) if is_lone else 0.0
    return float(max(half_f1, floor, LOWEST_CUT))
