"""Screens for sums and products, on one matrix of standardised terms that every concept shares."""

from functools import cached_property
from math import log2

import numpy as np

from manylayer.learning.arrays import Floats, Ints, Mask, highest
from manylayer.learning.solvers.linear.pursuit import MOST_TERMS

MOST_STORED = 4096
"""With more terms than this, correlations are computed as they are needed."""

EXPLAINED, STANDING_IN = 1e-9, 1e-3
"""Shares of a variance: one that is as good as none, and one that is little enough to overlook."""

SHORT_SUM = 4
MOST_TRIPLES, TRIPLES_TRIED = 6, 100

LIKELY_FIRSTS = 400
"""Of three terms that add up to a target, one is among so many that are most like it."""

PAIRED_ROWS, MOST_PAIRED, MOST_PAIRS = 1000, 2000, 6
LEAST_INTERPLAY, HIDDEN = 0.04, 4
"""A product must explain this share of the variance, and so many times as much as a factor."""


class Moments:
    """Terms `x`, shaped `(terms, rows)`: centred, and of length 1 but for their blanks."""

    def __init__(self, x: Floats) -> None:
        self.x, self._own = x, np.einsum("ij,ij->i", x, x)
        sizes = np.array([np.abs(term).sum() for term in x])
        self._evenness = sizes**2 / np.maximum(self._own * x.shape[1], 1e-300)
        """1 for a fair flag, and near 0 for a term that is mostly the same."""
        self._stored = x @ x.T if len(x) <= MOST_STORED else None

    def correlations(self, terms: int | Ints) -> Floats:
        return np.array(self.x[terms] @ self.x.T if self._stored is None else self._stored[terms])

    def summands(self, y: Floats, shared: Floats, usable: Mask) -> Ints:
        """The terms that forward selection takes while they pay, and those that they add up to.

        `y` holds one or more targets like the terms, and `shared` their correlations with those. A
        term's `fresh` share is what the chosen terms do not already hold.
        """
        left, fresh, unshared = float((y**2).sum()), self._own * usable, shared.copy()
        basis, chosen = np.zeros((MOST_TERMS, len(fresh))), []
        price, rows, strikes = log2(len(fresh) + 1) + 2, self.x.shape[1], 0
        for step in range(MOST_TERMS):
            gains = (unshared**2).sum(axis=0) / np.where(fresh > 100 * EXPLAINED, fresh, np.inf)
            if left <= EXPLAINED or strikes > 2 or not gains.any():
                break
            best = int((gains >= gains.max() * (1 - EXPLAINED)).argmax())  # the first of equals
            chosen.append(best)
            length = np.sqrt(fresh[best])
            basis[step] = (self.correlations(best) - basis[:step, best] @ basis[:step]) / length
            unshared -= np.outer(unshared[:, best] / length, basis[step])
            fresh = fresh - basis[step] ** 2
            saved = rows / 2 * log2(left / max(left - gains[best], EXPLAINED))
            left, strikes = left - gains[best], 0 if saved > price else strikes + 1
        is_exact = len(y) == 1 and left <= EXPLAINED and len(np.unique(y)) > 2
        # Where sums are built on sums, any few dozen add up to the target, and hide the short way.
        is_roundabout = is_exact and self._needed(chosen, shared[0]) > SHORT_SUM
        if is_roundabout and len(short := self._triples(y[0], shared[0], usable)):
            return short
        held = usable & (self._own > 0) & (fresh <= STANDING_IN)
        return highest(np.where(held, -fresh, -np.inf), 2 * MOST_TERMS)

    def _needed(self, terms: list[int], shared: Floats) -> int:
        """How many of some terms have any weight in the sum of them that is closest to a target."""
        among = self.correlations(np.array(terms, dtype=np.intp))[:, terms]
        weights = np.linalg.lstsq(among, shared[terms])[0]
        return int(np.count_nonzero(weights**2 > EXPLAINED))

    def _triples(self, y: Floats, shared: Floats, usable: Mask) -> Ints:
        """The terms in any exact sum of three.

        Once the target and one of the three are projected out, the other two are parallel. Then
        they make the same angle between two random directions, and sorting brings them together.
        """
        if self._stored is None:
            return np.zeros(0, dtype=np.intp)
        terms = np.flatnonzero(usable & (self._own > 0))
        # Twins are parallel whatever is projected out, so the first speaks for them all.
        terms = terms[~(self._twins[terms] & usable).any(axis=1)]
        stored, shared = self._stored, shared / np.sqrt(y @ y)
        likely = terms[highest(np.abs(shared[terms]), LIKELY_FIRSTS)]
        apart = stored[likely][:, terms] - np.outer(shared[likely], shared[terms])
        mixes = np.zeros((2, len(stored)))
        mixes[:, terms] = np.random.default_rng(0).normal(size=(2, len(terms)))
        directions = mixes @ stored - np.outer(mixes @ shared, shared)
        apart /= np.maximum(self._own[likely] - shared[likely] ** 2, EXPLAINED)[:, None]
        angles = np.arctan(
            np.divide(*(way[terms] - apart * way[likely, None] for way in directions))
        )
        least_gaps = np.fmin.reduce(np.diff(np.sort(angles)), axis=1, initial=np.inf)
        firsts = highest(-least_gaps, TRIPLES_TRIED)
        order = np.argsort(angles[firsts])
        gaps = np.diff(np.take_along_axis(angles[firsts], order, axis=1))
        closest = highest(np.where(np.isnan(gaps), -np.inf, -gaps).ravel(), TRIPLES_TRIED)
        row, at = np.divmod(closest, gaps.shape[1])
        triples = np.column_stack([likely[firsts[row]], *terms[order[row, [at, at + 1]]]])
        triples = np.unique(np.sort(triples, axis=1), axis=0)
        inverses = np.linalg.pinv(stored[triples[:, :, None], triples[:, None, :]], hermitian=True)
        explained = np.einsum("ti,tij,tj->t", shared[triples], inverses, shared[triples])
        return np.unique(triples[explained > 1 - EXPLAINED][:MOST_TRIPLES])

    @cached_property
    def _twins(self) -> Mask:
        """For each term, the earlier ones that say the same."""
        alike = [np.abs(self.correlations(term)) > 1 - EXPLAINED for term in range(len(self.x))]
        return np.tril(alike, k=-1)

    def factors(self, y: Floats, usable: Mask) -> Ints:
        """The terms that tell much about any of the targets `y` in pairs, and little one at a time.

        So do those of `a != b`, unless one of them is mostly the same.
        """
        evenness = np.where(usable & (self._evenness > 0.5), self._evenness, -np.inf)
        terms = highest(evenness, MOST_PAIRED)
        x, y = self.x[terms, :PAIRED_ROWS].astype(np.float32), y[:, :PAIRED_ROWS]
        squares, found = x**2, dict[tuple[int, int], float]()
        spreads = squares @ squares.T
        spreads += 1e-30
        least = max(LEAST_INTERPLAY, 2 * log2(spreads.size + 2) / x.shape[1])
        for goal in y.astype(np.float32):
            whole = goal @ goal + 1e-30
            alone = (x @ goal) ** 2 / squares.sum(axis=1) / whole
            together = (x * goal) @ x.T
            together *= together
            together /= spreads
            a, b = np.nonzero(together > least * whole)
            shares = together[a, b] / whole
            is_hidden = (a < b) & (shares > HIDDEN * np.maximum(alone[a], alone[b]))
            for at in highest(np.where(is_hidden, shares, -np.inf), MOST_PAIRS):
                found[a[at], b[at]] = max(found.get((a[at], b[at]), 0), shares[at])
        best = sorted(found, key=lambda pair: (-found[pair], pair))[:MOST_PAIRS]
        return terms[np.array(best, np.intp).T.ravel()]
