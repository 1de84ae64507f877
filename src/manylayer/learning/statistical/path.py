"""Grow an additive model along a path of falling prices, and stop where cross-validation says.

Each fold grows a model of its own, so nothing that is scored on a row was chosen with its help. The
path is then continued under tighter priors, which suit many weak terms better than a few strong.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.learning.statistical.basis import Basis
from manylayer.learning.statistical.candidates import invented_terms, plain_terms
from manylayer.learning.statistical.fit import Fit
from manylayer.learning.statistical.folds import Folds
from manylayer.learning.statistical.links import Response
from manylayer.learning.statistical.pool import Design, Fitted, Pool
from manylayer.learning.statistical.writing import written

EASING = 0.6
"""Each threshold on the path, as a share of the one before."""

LEAST_THRESHOLD = 0.2
PATIENCE = 2
MOST_TERMS = 200

TIGHTER = (0.15, 0.05)
"""The other priors, as shares of a large weight."""

DOUBLING_NATS = 1.0
"""What a model of twice the size must save on held-out rows. A short sum is thus kept clear of
junk, and a long one, where many weak terms each help a little, is not starved."""

ROW_NATS = 0.0002
"""What each term must save on each held-out row, so that a long table's model stays readable."""

CLEAR_NATS, MOST_ROW_NATS = 0.05, 0.01
"""Where little noise is left, any wrinkle is significant. So a term must also save the first, times
the ratio of the whole variance to what is left, but no more than the second on each row."""

HAIR = 0.2
"""A gain of fewer nats is no progress."""

LEAST_SAVING = 2.0
"""What a model must save on held-out rows to count as better than a constant."""


class Stop(NamedTuple):
    """One point on the path."""

    fits: Sequence[Fit]
    """One for each fold, and last the one for all rows."""
    threshold: float
    nats: float
    """What the held-out rows cost, with the price of the model's size."""


def fit_score(pool: Pool, response: Response, *, hurried: bool) -> Fitted:
    """A weighted sum that estimates the response through its link."""
    path = _Path(pool.design(), pool.folds, response)
    best = path.best(pool.shared, hurried=hurried)
    if len(best.fits[-1].terms) == 1:
        return Fitted((), written(best.fits[-1]))
    for shared, fit in zip(pool.shared, best.fits, strict=True):
        shared.update({term.name: term for term in fit.terms if term.factors and term.price > 0})
    return Fitted.of(map(written, best.fits))


class _Path:
    def __init__(self, design: Design, folds: Folds, response: Response) -> None:
        self.design, self.folds, self.response = design, folds, response
        self._constant = Fit.constant(response)

    def best(self, shared: Sequence[dict[object, Basis]], *, hurried: bool) -> Stop:
        """The best stop. `shared` has, for each fit, the terms that related concepts have found."""
        design, response, whole = self.design, self.response, self._constant
        if not (top := self._first_threshold(whole)):
            return Stop([whole], 0.0, 0.0)
        parts = (response._replace(weights=response.weights * rows) for rows in self.folds.trains)
        constant = self._stop([*map(Fit.constant, parts), whole], top)
        known = [design.readable(terms.values()) for terms in shared]

        def inventing(k: int, fit: Fit, threshold: float) -> Iterable[Basis]:
            return () if hurried else [*known[k], *invented_terms(fit, design, threshold)]

        best = loose = self._walk(constant, inventing, LEAST_THRESHOLD)
        for share in () if hurried or self._is_clear(best, constant) else TIGHTER:
            fits = [fit.under(share * response.link.prior) for fit in loose.fits]
            start = self._stop(fits, min(best.threshold, 4.0))
            tighter = self._walk(start, lambda *_: (), LEAST_THRESHOLD * share)
            if tighter.nats < best.nats - HAIR:
                best = tighter
            elif best is not constant:
                break
        return best if best.nats < constant.nats - LEAST_SAVING else constant

    def _first_threshold(self, fit: Fit) -> float:
        """Half the best term's gain, or 0 if the terms gain no more than they would by chance."""
        design, (slopes, curvatures) = self.design, fit.derivatives
        if not (count := len(design.features)):
            return 0.0
        terms = [*plain_terms(fit, design), *invented_terms(fit, design, 1.0)]
        x = np.array([term.x for term in terms])
        gains = (x @ slopes) ** 2 / (2 * x**2 @ curvatures + 1e-9)
        top = float((gains - [term.price for term in terms]).max())
        if top < math.log(count) + 1:
            # No one feature stands out, but many together may.
            squares = (design.x @ slopes) ** 2 / (design.x**2 @ curvatures + 1e-9)
            if squares.sum() < count + 1.5 * math.sqrt(2 * count):
                return 0.0
        return max(min(top / 2, self.response.weights.sum() / 20), 1.0)

    def _walk(
        self, start: Stop, extra: Callable[[int, Fit, float], Iterable[Basis]], least: float
    ) -> Stop:
        """The best stop from `start` on. `extra` offers a fit terms beside the plain features."""
        best, fits, threshold, stalled = start, start.fits, start.threshold, 0
        while threshold >= least and stalled < PATIENCE and len(fits[-1].terms) <= MOST_TERMS:
            before = fits[-1].names
            fits = [
                fit.selected([*plain_terms(fit, self.design), *extra(k, fit, threshold)], threshold)
                for k, fit in enumerate(fits)
            ]
            stop = self._stop(fits, threshold)
            if stop.nats < best.nats - HAIR and len(fits[-1].terms) > 1:
                best, stalled = stop, 0
            else:
                stalled += fits[-1].names != before
            threshold *= EASING
        return best

    def _stop(self, fits: Sequence[Fit], threshold: float) -> Stop:
        response, shrunk = self.response, [fit.shrunk for fit in fits]
        scores, weights = np.zeros(len(response.y)), response.weights * self.folds.scored
        for fit, test in zip(shrunk, self.folds.tests, strict=False):
            scores[test] = fit.scores[test]
        rows, size = float(weights.sum()), sum(term.size for term in fits[-1].terms)
        each = ROW_NATS * rows
        if response.link.is_dispersed:
            clarity = self._constant.dispersion / fits[-1].dispersion
            each += min(CLEAR_NATS * clarity, MOST_ROW_NATS * rows)
        price = DOUBLING_NATS * math.log2(1 + size) + each * size
        return Stop(shrunk, threshold, response.nats(scores, weights) + price)

    def _is_clear(self, best: Stop, constant: Stop) -> bool:
        """Whether the signal is so strong that shrinkage, worth a nat a feature, cannot matter."""
        return len(self.design.features) < 0.05 * (constant.nats - best.nats)
