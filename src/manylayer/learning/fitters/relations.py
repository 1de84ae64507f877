"""Round a pursuit's weights to the fewest digits with which they still hold."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from manylayer.learning.arrays import Floats
from manylayer.learning.fitters.pursuit import EXACT, Fit, Pursuit, Support
from manylayer.learning.numbers import significant, simplest

MOST_DIGITS = 15

MOST_WILD = 0.25
"""Up to this share of the rows is set aside for a second try, since wild cells can hide a sum."""


class Relation(NamedTuple):
    """`y = (weights @ x[support] + bias) / divisor`."""

    support: Support
    weights: Floats
    bias: float
    divisor: float = 1.0


def relations(
    x: Floats, y: Floats, x_error: Floats, y_error: Floats, most: int
) -> Iterator[Relation]:
    """Tidy ways to get `y` from at most so many of the terms `x`; see `Pursuit` for the shapes."""
    if not x.size:
        return
    pursuit = Pursuit(x, y, x_error, y_error)
    fits = pursuit.sums(most)
    yield from _relations(pursuit, fits, x, y, y_error)
    if not fits and MOST_WILD >= (wild := pursuit.wild_rows()).mean() > 0:
        x, y, y_error = x[:, ~wild], y[~wild], y_error[~wild]
        pursuit = Pursuit(x, y, x_error, y_error)
        yield from _relations(pursuit, pursuit.sums(most), x, y, y_error)


def _relations(
    pursuit: Pursuit, fits: Sequence[Fit], x: Floats, y: Floats, y_error: Floats
) -> Iterator[Relation]:
    yield from _plain_totals(x, y, fits)
    for fit in fits:
        weights = pursuit.weights(fit)
        if not np.isfinite(weights).all():
            continue
        terms, kept = x[list(fit.support)][:, fit.kept], y[fit.kept]
        noise = np.full(len(kept), 30 * EXACT * pursuit.y_spread)
        # First as if nothing were rounded, then only the target, and then its parents too.
        allowances = [(noise, 0 if fit.is_exact else len(kept) // 20)]
        if not fit.is_exact:
            allowances.append((noise + y_error[fit.kept], 0))
            allowances.append((fit.allowed[fit.kept] * pursuit.y_spread, len(kept) // 50))
        for allowed, spare in allowances:
            yield from tidied(fit.support, weights, Limits(terms, kept, allowed, spare))


class Limits(NamedTuple):
    """The rows that a relation must hold on, to within `allowed`, but for `spare` of them."""

    x: Floats
    y: Floats
    allowed: Floats
    spare: int
    may_shift: bool = True
    """Whether the relation may have a constant."""

    def bias(self, weights: Floats, divisor: float = 1.0) -> float | None:
        """The tidiest constant with which these weights hold, if any does."""
        with np.errstate(all="ignore"):
            left = self.y * divisor - weights @ self.x
            low = np.sort(left - self.allowed * divisor)[-1 - self.spare]
            high = np.sort(left + self.allowed * divisor)[self.spare]
        holds = low <= high if self.may_shift else low <= 0 <= high
        return simplest(low, high) if holds else None


def tidied(support: Support, weights: Floats, rows: Limits) -> Iterator[Relation]:
    """With the fewest digits; and as a fraction, where those are many."""
    tidy = _fewest_digits(weights, lambda trial: rows.bias(trial) is not None)
    if tidy is not None:
        yield Relation(support, tidy, rows.bias(tidy) or 0.0)
    if weights.all() and (tidy is None or any(significant(weight, 2) != weight for weight in tidy)):
        for digits in range(1, 7):
            divisor = significant(1 / np.abs(weights).min(), digits)
            whole = np.array([significant(weight * divisor, 2) for weight in weights])
            if (bias := rows.bias(whole, divisor)) is not None:
                yield Relation(support, whole, bias, divisor)
                return


def _fewest_digits(weights: Floats, holds: Callable[[Floats], bool]) -> Floats | None:
    """Round all weights together as far as they hold, and then each one further on its own."""
    for most in range(1, MOST_DIGITS + 1):
        tidy = np.array([significant(weight, most) for weight in weights])
        if holds(tidy):
            break
    else:
        return None
    for i, weight in enumerate(weights):
        for digits in range(1, most):
            trial = tidy.copy()
            trial[i] = significant(weight, digits)
            if holds(trial):
                tidy = trial
                break
    return tidy


def _plain_totals(x: Floats, y: Floats, fits: Sequence[Fit]) -> Iterator[Relation]:
    """Where terms stand in for each other, `1.05*net` may be better put as `net + tax`."""
    terms = sorted({term for fit in fits for term in fit.support})
    if len(fits) > 1 and len(terms) <= 6:
        signs = np.array(list(product((0.0, 1.0, -1.0), repeat=len(terms))))
        with np.errstate(all="ignore"):
            misses = np.median(np.abs(np.nan_to_num(y - signs @ x[terms], nan=np.inf)), axis=1)
        close = np.flatnonzero(misses <= 1e-3 * np.median(np.abs(y)))
        for at in sorted(close, key=lambda at: np.abs(signs[at]).sum())[:4]:
            yield Relation(tuple(terms), signs[at], 0.0)
