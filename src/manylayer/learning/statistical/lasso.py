"""The relaxed lasso, for squared and for logistic loss.

The lasso picks the terms, but shrinks the true ones so far that junk comes in to make up for it.
So at each penalty the terms that do not pay are dropped, and the rest are offered with the whole
penalty, with half of it, and with none (Meinshausen, "Relaxed Lasso", 2007). A last variant keeps
only the terms that chance cannot explain.

Throughout, `x` is `(terms, rows)`, and its first term is the constant, which is never penalised.
Near given weights the loss is taken as `w @ curvature @ w / 2 - pull @ w`.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from manylayer.compiling import kernel
from manylayer.learning.arrays import Floats, Ints, Mask

SHRINKAGES = np.array([0.0, 0.5, 1.0])
"""The shares of the penalty that may be kept on the chosen terms."""

RIDGE = 0.25
"""The precision of a standardised weight before any row is seen."""

DROP_NATS = 1.0
"""A term is dropped if the others can make up for it to within this much likelihood."""

NEWCOMERS = 48
"""How many terms may enter at one penalty."""


class Problem(NamedTuple):
    """A target that is 0 or 1 if `logistic`, and otherwise standardised. It has no blanks."""

    y: Floats
    logistic: bool

    def errors(self, scores: Floats) -> tuple[Floats, Floats]:
        """The loss's negative slope and its curvature, on each row."""
        if not self.logistic:
            return self.y - scores, np.ones(scores.shape)
        fitted = expit(scores)
        errors = self.y - fitted
        # The floor keeps a confident mistake from throwing a Newton step too far.
        return errors, np.maximum(fitted * (1 - fitted), np.abs(errors) / 8 + 1e-6)

    def bits(self, scores: Floats, rows: Mask) -> Floats:
        """What these rows cost under each set of scores, up to a constant."""
        y, scores = self.y[rows], scores[..., rows]
        if self.logistic:
            nats = (np.logaddexp(0, scores) - y * scores).sum(axis=-1)
        else:
            nats = len(y) / 2 * np.log(((y - scores) ** 2).mean(axis=-1) + 1e-12)
        return np.asarray(nats / np.log(2))


class Lasso:
    """One model of some rows, refitted as its penalty falls."""

    def __init__(self, x: Floats, problem: Problem, rows: Mask) -> None:
        self.x, self.problem, self.rows = x, problem, rows
        self.count = max(int(rows.sum()), 1)
        total = float(problem.y @ rows)
        odds = (total + 0.5) / (self.count - total + 0.5)
        self.terms: Ints = np.zeros(1, dtype=np.intp)
        self.weights = np.array([np.log(odds) if problem.logistic else total / self.count])
        self.errors = problem.errors(self.weights @ x[:1])[0] * rows

    def fit(self, penalty: float, slopes: Floats) -> tuple[Ints, Floats]:
        """The terms that pay at this penalty a row, and their weights in each variant.

        `slopes` is `x @ errors`, and zero for a term that may not enter.
        """
        l1 = penalty * self.count
        urge = np.abs(slopes)
        urge[self.terms] = 0
        entering = np.flatnonzero(urge > l1)
        entering = entering[np.argsort(-urge[entering], kind="stable")[:NEWCOMERS]]
        terms = np.append(self.terms, entering)
        weights = np.append(self.weights, np.zeros(len(entering)))
        x = self.x[terms]
        for _ in range(4 if self.problem.logistic else 1):
            errors, variances = self.problem.errors(weights @ x)
            scaled = x * np.sqrt(variances * self.rows)
            curvature = scaled @ scaled.T
            pull = curvature @ weights + x @ (errors * self.rows)
            if descend(curvature, pull, weights, l1) < 0.25:
                break
        self.errors = self.problem.errors(weights @ x)[0] * self.rows
        used = np.append(0, 1 + np.flatnonzero(weights[1:]))
        self.terms, self.weights = terms[used], weights[used]
        return self._relaxed(curvature[used][:, used], pull[used], l1)

    def _relaxed(self, curvature: Floats, pull: Floats, l1: float) -> tuple[Ints, Floats]:
        noise = 1.0 if self.problem.logistic else float(self.errors @ self.errors) / self.count
        penalised = self.terms > 0
        inverse = np.linalg.inv(curvature + np.diag(RIDGE * noise * penalised + 1e-8))
        kept = np.ones(len(pull), dtype=bool)
        eliminate(inverse, pull, DROP_NATS * noise, kept)
        pulls = pull - l1 * SHRINKAGES[:, None] * np.sign(self.weights) * penalised
        shrunk, sure = pulls @ inverse, kept.copy()
        eliminate(inverse, pull, (DROP_NATS + np.log(len(self.x))) * noise, sure)
        return self.terms[kept], np.vstack([pull @ inverse * sure, shrunk])[:, kept]


@kernel
def descend(curvature: Floats, pull: Floats, weights: Floats, l1: float) -> float:
    """Minimise the loss plus `l1 * |w|` in place, by coordinates. Gives the largest change."""
    start = weights.copy()
    slopes = pull.copy()
    for j in range(len(weights)):
        for i in range(len(weights)):
            slopes[i] -= curvature[j, i] * weights[j]
    for _ in range(200):
        steepest = 0.0
        for j in range(len(weights)):
            own = curvature[j, j] + 1e-12
            free = slopes[j] + own * weights[j]
            change = (np.sign(free) * max(abs(free) - l1, 0.0) if j else free) / own - weights[j]
            if change:
                weights[j] += change
                for i in range(len(weights)):
                    slopes[i] -= curvature[j, i] * change
                steepest = max(steepest, own * abs(change))
        if steepest < 1e-3 * l1:
            break
    largest = 0.0
    for j in range(len(weights)):
        largest = max(largest, abs(weights[j] - start[j]))
    return largest


@kernel
def eliminate(inverse: Floats, pull: Floats, price: float, kept: Mask) -> None:
    """Drop from `kept` the term that is cheapest to lose, for as long as that is below `price`.

    `inverse` is the curvature's, and becomes that of the terms that stay, with zeros elsewhere.
    """
    count = len(pull)
    while True:
        cheapest, least = 0, price
        for j in range(1, count):
            if kept[j]:
                weight = 0.0
                for i in range(count):
                    weight += inverse[j, i] * pull[i]
                loss = weight**2 / (2 * max(inverse[j, j], 1e-300))
                if loss <= least:
                    cheapest, least = j, loss
        if not cheapest:
            return
        kept[cheapest] = False
        column = inverse[cheapest].copy()
        for j in range(count):
            for i in range(count):
                inverse[j, i] -= column[j] * column[i] / column[cheapest]
