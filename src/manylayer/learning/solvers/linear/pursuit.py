"""Find a few terms whose weighted sum gives a number on most rows, to within rounding.

Terms join one at a time, each the one that best explains what is left. Every fit sets aside the
rows that lie far from it, so that wrong cells neither hide a sum nor bend its weights.
"""

from collections.abc import Iterator
from functools import cached_property
from math import log2, sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgelsy

from manylayer.learning.arrays import Floats, Mask, highest

MOST_TERMS = 64
MOST_PAIRED = 200
MOST_FOUND = 12
MOST_TRIES = 3
MOST_SWAPPED = 8
SPARE_ROWS = 3
"""Rows beyond the number of weights, without which any sum would fit."""

EXACT = 1e-9
"""A residual this small, beside the target's spread, is float noise."""

NEEDED = 1e-3
"""An exact sum cannot do without a term that weighs as much as this."""

CLOSE = 0.1
"""A sum that leaves no more than this share of the spread is worth a second try."""

COARSE = 0.6
"""Rounding of more than this share of the target's spread, or a quarter of it for several terms,
would excuse almost any sum."""

WILD_SHARE, WILD_SPREADS = 0.1, 5
"""A cell is wild if it holds this share of its term's variance, and lies so many spreads out."""

Support = tuple[int, ...]


class SumFit(NamedTuple):
    """A weighted sum of some terms, in the problem's standard units."""

    support: Support
    weights: Floats
    residuals: Floats  # (rows,), NaN where a term is blank
    kept: Mask  # the rows that it was fitted on
    allowed: Floats  # (rows,) the residual that rounding can explain

    @property
    def spread(self) -> float:
        residuals = self.residuals[self.kept]
        return sqrt(residuals @ residuals / len(residuals))

    @property
    def is_exact(self) -> bool:
        return self.spread <= EXACT

    @property
    def holds(self) -> bool:
        """Whether the kept rows are explained, exactly or to within rounding."""
        if self.is_exact:
            return True
        allowed = self.allowed[self.kept]
        within = np.abs(self.residuals[self.kept]) <= allowed
        most = COARSE / np.clip(len(self.support), 1, 2) ** 2
        return bool(within.mean() >= 0.93 and np.median(allowed) <= most)


def standardised(values: Floats) -> tuple[Floats, Floats]:
    """Each row centred and divided by its spread, and those spreads. Blanks stay blank."""
    known = ~np.isnan(values)
    filled = np.where(known, values, 0.0)
    peaks = np.maximum(np.abs(filled).max(axis=-1, keepdims=True, initial=0), 1e-300)
    filled /= peaks  # so that squares cannot overflow
    counts = np.maximum(known.sum(axis=-1, keepdims=True), 1)
    centred = (filled - filled.sum(axis=-1, keepdims=True) / counts) * known
    spreads = np.sqrt((centred**2).sum(axis=-1, keepdims=True) / counts)
    flat = spreads < 1e-13
    centred *= np.where(flat, 0.0, 1 / np.where(flat, 1, spreads))
    centred[~known] = np.nan
    return centred, (np.where(flat, 1, spreads) * peaks)[..., 0]


def _least_squares(design: Floats, y: Floats) -> Floats:
    """By pivoted QR, called directly: at these sizes NumPy's way takes several times as long."""
    terms = design.shape[1]
    pivots = np.zeros(terms, dtype=np.int32)
    return np.asarray(dgelsy(design, y, pivots, 1e-11, 64 * (terms + 1))[1][:terms])


class Pursuit:
    """A target `y` of shape `(rows,)`, and the terms `x` of shape `(terms, rows)` on offer.

    `x_error` (one for each term) and `y_error` (one for each row) are what rounding may hide.
    """

    def __init__(self, x: Floats, y: Floats, x_error: Floats, y_error: Floats) -> None:
        self.x, self.x_spread = standardised(x)
        self.y, self.y_spread = standardised(y)
        self.x_error, self.y_error = x_error / self.x_spread, y_error / self.y_spread
        self._barred: Mask = np.isnan(self.x).mean(axis=1) > 0.8
        self.spread = 1.0
        """The least that any sum has left so far."""
        self.term_bits = log2(len(x) + 1) + 2

    def weights(self, fit: SumFit) -> Floats:
        """A fit's weights in the columns' own units."""
        with np.errstate(over="ignore"):
            return fit.weights * (self.y_spread / self.x_spread[list(fit.support)])

    def wild_rows(self) -> Mask:
        """Those that would pull a fit onto themselves, in a term that varies without them too."""
        wild = self._squares > max(WILD_SHARE * len(self.y), WILD_SPREADS**2)
        terms = np.flatnonzero(wild.any(axis=1))
        tame = np.where(wild[terms], np.nan, self.x[terms])
        varies = np.fmax.reduce(tame, axis=1) > np.fmin.reduce(tame, axis=1)
        return np.asarray(wild[terms[varies]].any(axis=0))

    def sums(self, most: int = MOST_TERMS) -> list[SumFit]:
        """Short sums that hold; more than one where terms can stand in for each other."""
        found: list[SumFit] = []
        for tries in range(MOST_TRIES):
            if not ((fit := self.grow(most)) and fit.support):
                break
            if EXACT < fit.spread < 5 * CLOSE and not tries and (whole := self._all_at_once(most)):
                fit = whole
            self.spread = min(self.spread, fit.spread)
            if fit.holds:
                found += self._variants(fit)
            if fit.is_exact or (not fit.holds and (tries or fit.spread > CLOSE / 3)):
                break
            # A stand-in, as tax is for net or the timetable for the flight, can hide the parents.
            self._barred[fit.support[int(np.abs(fit.weights).argmax())]] = True
        return found

    def _all_at_once(self, most: int) -> SumFit | None:
        """An exact sum of terms so alike that none stands out, found by starting from them all."""
        varied = np.flatnonzero(~self._barred & ~np.isnan(self.x).any(axis=1)).tolist()
        if len(varied) > len(self.y) / 2:
            low, high = self.x.min(axis=1, keepdims=True), self.x.max(axis=1, keepdims=True)
            has_third_value = ((low < self.x) & (self.x < high)).any(axis=1)
            varied = [term for term in varied if has_third_value[term]]
        if not 2 < len(varied) <= min(len(self.y) - 3 * SPARE_ROWS, MOST_TERMS):
            return None
        fit = self.solve(tuple(varied), np.ones(len(self.y), dtype=bool), rounds=2)
        if not (fit and fit.is_exact and fit.kept.sum() > len(varied) + 2 * SPARE_ROWS):
            return None
        fit = self._shrink(fit, exactly=True)
        return fit if 0 < len(fit.support) <= most else None

    def _variants(self, fit: SumFit) -> list[SumFit]:
        exact = self._shrink(fit, exactly=fit.is_exact)
        found = {shrunk.support: shrunk for shrunk in (exact, self._shrink(exact, exactly=False))}
        # Breadth first over swaps, following only those that make the sum no longer.
        queue = list(found.values())
        for fit in queue:
            for other in self._swaps(fit):
                if other.support not in found and len(found) < MOST_FOUND:
                    found[other.support] = other
                    queue.append(other)
            queue[:] = queue[:6]
        return [fit for fit in found.values() if fit.support]

    def grow(self, most: int) -> SumFit | None:
        """Add terms until the sum is exact, or two in a row fail to pay for themselves."""
        fit, strikes = self.solve(self._cancelling_pair(), np.ones(len(self.y), dtype=bool)), 0
        while fit and not fit.is_exact and len(fit.support) < most and strikes < 2:
            explained, _ = self._screen(fit)
            best = int(explained.argmax())
            larger = self.solve((*fit.support, best), fit.kept) if explained[best] > 0 else None
            if larger is None:
                break
            saved = -fit.kept.sum() / 2 * log2(max(1 - explained[best], 1e-300))
            fit, strikes = larger, 0 if saved > self.term_bits else strikes + 1
            # In a sum of k terms, the next explains at least about one k-th of what is left.
            strikes += explained[best] * (most - len(fit.support) + 2) < 0.3
        return fit

    def _cancelling_pair(self) -> Support:
        """Two terms that tell much together and little apart, as `closing - opening`, if any do."""
        if not 1 < len(self.x) <= MOST_PAIRED or len(self.y) < 4 * SPARE_ROWS:
            return ()
        x = self._filled / np.sqrt(self._squares.sum(axis=1, keepdims=True) + 1e-300)
        x[self._barred] = 0
        alone, between = x @ self.y / np.sqrt(len(self.y)), x @ x.T
        spare = 1 - between**2
        added = (alone - between * alone[:, None]) ** 2 / np.where(spare > 1e-14, spare, np.inf)
        together = alone[:, None] ** 2 + added
        first, second = np.unravel_index(together.argmax(), together.shape)
        is_hidden = together.max() > max(0.3, 1.2 * together[np.abs(alone).argmax()].max())
        return (int(first), int(second)) if is_hidden else ()

    def solve(self, support: Support, kept: Mask, rounds: int = 4) -> SumFit | None:
        """Least squares on the kept rows, which are chosen anew between rounds."""
        design = np.vstack([self.x[list(support)], np.ones(len(self.y))]).T
        usable = ~np.isnan(design).any(axis=1)
        near = kept & usable
        for _ in range(rounds):
            kept = near
            if kept.sum() < len(support) + SPARE_ROWS:
                return None
            rows = slice(None) if kept.all() else kept
            solution = _least_squares(design[rows], self.y[rows])
            residuals = self.y - design @ solution
            allowed = self.y_error + np.abs(solution[:-1]) @ self.x_error[list(support)] + EXACT
            misses = np.abs(residuals[usable])
            quartile = np.partition(misses, at := 3 * len(misses) // 4)[at]
            near = np.abs(residuals) <= np.maximum(3 * quartile, allowed)
            if np.array_equal(near, kept):
                break
        return SumFit(support, solution[:-1], residuals, kept, allowed)

    @cached_property
    def _filled(self) -> Floats:
        return np.nan_to_num(self.x)

    @cached_property
    def _squares(self) -> Floats:
        return self._filled**2

    def _screen(self, fit: SumFit) -> tuple[Floats, Floats]:
        """For each term, the share of the residual that it would explain, and the share of the
        term itself that the fit's terms do not already hold."""
        design = np.vstack([self._filled[list(fit.support)], np.ones(len(self.y))]) * fit.kept
        residuals = np.where(fit.kept, fit.residuals, 0.0)
        products = self._filled @ np.column_stack([np.linalg.qr(design.T)[0], residuals])
        whole = self._squares @ fit.kept + 1e-300
        fresh = whole - (products[:, :-1] ** 2).sum(axis=1)
        useful = (fresh > 1e-11 * whole) & (whole > 1e-9) & ~self._barred
        explained = (
            products[:, -1] ** 2 / np.where(useful, fresh, 1) / (residuals @ residuals + 1e-300)
        )
        return explained * useful, np.where(whole > 1e-9, fresh / whole, 1.0)

    def _shrink(self, fit: SumFit, *, exactly: bool) -> SumFit:
        """Drop terms, the lightest first, while the sum still holds."""
        order = np.argsort(np.abs(fit.weights))
        order = order[np.abs(fit.weights[order]) < NEEDED] if exactly else order
        for term in np.array(fit.support, dtype=np.intp)[order].tolist():
            rest = tuple(other for other in fit.support if other != term)
            smaller = self.solve(rest, fit.kept, rounds=1)
            if smaller and (smaller.is_exact if exactly else smaller.holds):
                fit = smaller
        order = np.argsort(fit.support)
        return fit._replace(support=tuple(sorted(fit.support)), weights=fit.weights[order])

    def _swaps(self, fit: SumFit) -> Iterator[SumFit]:
        """Sums that use another term in place of some of this one's.

        A term can stand in only if it is itself a sum of the fit's terms, so there are few.
        """
        for term in self._stand_ins(fit):
            for replaced in self._parts(term, fit):
                support = tuple(term if other == replaced else other for other in fit.support)
                swapped = self.solve(support, fit.kept)
                if swapped and (swapped.is_exact if fit.is_exact else swapped.holds):
                    yield self._shrink(swapped, exactly=fit.is_exact)

    def _parts(self, term: int, fit: SumFit) -> Support:
        """The fit's terms that a stand-in might replace: of a long sum, its two heaviest."""
        if len(fit.support) <= MOST_SWAPPED:
            return fit.support
        design = np.vstack([self._filled[list(fit.support)], np.ones(len(self.y))]).T
        weights = np.abs(_least_squares(design[fit.kept], self._filled[term, fit.kept])[:-1])
        return tuple(fit.support[at] for at in highest(weights, 2))

    def _stand_ins(self, fit: SumFit) -> list[int]:
        _, fresh = self._screen(fit)
        fresh[list(fit.support)] = 1
        return [int(term) for term in np.argsort(fresh, kind="stable")[:4] if fresh[term] < 0.1]
