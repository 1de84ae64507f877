"""Grow an additive model along a path of falling prices, and stop where cross-validation says.

Each fold grows a model of its own, so nothing that is scored on a row was chosen with its help. The
path is then continued under tighter priors, which suit many weak terms better than a few strong.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.learning.statistical.basis import Basis
from manylayer.learning.statistical.candidates import LEADERS, invented_terms, plain_terms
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

TIGHT_THRESHOLDS = (1.0, 0.25, 0.02)

DOUBLING_NATS = 1.0
"""What a model of twice the size must save on held-out rows. A short sum is thus kept clear of
junk, and a long one, where many weak terms each help a little, is not starved."""

ROW_NATS = 0.0002
"""What each term must save on each held-out row, so that a long table's model stays readable."""

CLEAR_NATS, MOST_ROW_NATS = 0.12, 0.01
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
        self._whole = Fit.constant(response)

    def best(self, shared: Sequence[dict[object, Basis]], *, hurried: bool) -> Stop:
        """The best stop. `shared` has, for each fit, the terms that related concepts have found."""
        response = self.response
        if not (threshold := self._first_threshold()):
            return Stop([self._whole], 0.0)
        parts = (response._replace(weights=response.weights * rows) for rows in self.folds.trains)
        constant = self._stop([*map(Fit.constant, parts), self._whole])
        known = None if hurried else [self.design.readable(terms.values()) for terms in shared]
        best = loose = self._grown(constant, threshold, known)
        # Shrinkage is worth a nat for each feature at most, which a strong signal dwarfs.
        is_clear = len(self.design.features) < 0.05 * (constant.nats - best.nats)
        for share in () if hurried or is_clear else TIGHTER:
            tighter = min(self._tightened(loose, share), key=lambda stop: stop.nats)
            if tighter.nats < best.nats - HAIR:
                best = tighter
            elif best is not constant:
                break
        return best if best.nats < constant.nats - LEAST_SAVING else constant

    def _first_threshold(self) -> float:
        """Half the best term's gain, or 0 if the terms gain no more than they would by chance."""
        design, fit, count = self.design, self._whole, len(self.design.features)
        if not (terms := [*plain_terms(fit, design), *invented_terms(fit, design, 1.0)]):
            return 0.0
        x, (slopes, curvatures) = np.array([term.x for term in terms]), fit.derivatives
        gains = (x @ slopes) ** 2 / (2 * x**2 @ curvatures + 1e-9)
        top = float((gains - [term.price for term in terms]).max())
        if top < math.log(count or 1) + 1:
            # No one feature stands out, but many together may.
            squares = (design.x @ slopes) ** 2 / (design.x**2 @ curvatures + 1e-9)
            if squares.sum() <= count + 1.5 * math.sqrt(2 * count):
                return 0.0
        return max(min(top / 2, float(self.response.weights.sum()) / 20), 1.0)

    def _grown(self, start: Stop, threshold: float, known: Sequence[list[Basis]] | None) -> Stop:
        """The best stop as the threshold falls. Without `known` terms, none is invented either."""

        def grown(k: int, fit: Fit) -> Fit:
            terms = plain_terms(fit, self.design)
            if known is not None:
                terms += [*known[k], *invented_terms(fit, self.design, threshold)]
            return fit.selected(terms, threshold)

        best, fits, stalled = start, start.fits, 0
        while threshold >= LEAST_THRESHOLD and stalled < PATIENCE:
            whole = grown(-1, fits[-1])
            has_grown = whole.names != fits[-1].names
            # The folds have fewer rows, so they may lag. Once they have caught up, they can wait.
            if has_grown or any(fit.names != whole.names for fit in fits):
                fits = [*(grown(k, fit) for k, fit in enumerate(fits[:-1])), whole]
                stop, stalled = self._stop(fits), stalled + has_grown
                if stop.nats < best.nats - HAIR and len(whole.terms) > 1:
                    best, stalled = stop, 0
            threshold *= EASING * (len(whole.terms) <= MOST_TERMS)
        return best

    def _tightened(self, start: Stop, share: float) -> Iterator[Stop]:
        """Stops under a tighter prior, with ever more plain features."""
        fits = [fit.under(share * self.response.link.prior) for fit in start.fits]
        for threshold in TIGHT_THRESHOLDS:
            fits = [fit.selected(plain_terms(fit, self.design, LEADERS), threshold) for fit in fits]
            yield self._stop(fits)

    def _stop(self, fits: Sequence[Fit]) -> Stop:
        response, shrunk = self.response, [fit.shrunk for fit in fits]
        scores, weights = np.zeros(len(response.y)), response.weights * self.folds.scored
        for fit, test in zip(shrunk, self.folds.tests, strict=False):
            scores[test] = fit.scores[test]
        nats, rows = response.nats(scores, weights), float(weights.sum())
        each, size = ROW_NATS * rows, sum(term.size for term in fits[-1].terms)
        if response.link.is_dispersed:
            clarity = math.exp(2 * (response.nats(self._whole.scores, weights) - nats) / rows)
            each += min(CLEAR_NATS * clarity, MOST_ROW_NATS * rows)
        return Stop(shrunk, nats + DOUBLING_NATS * math.log2(1 + size) + each * size)
