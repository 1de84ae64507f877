"""From a formula's fitted constants to those that its author typed, and to its rounding.

Constants are snapped one at a time to the shortest number that the rows allow, and the others are
fitted again. Those that stay long get the digits that put every row within its rounding.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Expr, Sum, op, weighted
from manylayer.language.noise import LAST_DIGITS
from manylayer.learning.arrays import Floats, Ints, Mask, highest
from manylayer.learning.numbers import LN_10, as_ratio, ratios, simplest
from manylayer.model.values import significant

SPREAD = 3**-0.5
"""The standard deviation of a rounding error, as a share of its greatest size."""

REACH = 4.0
"""A constant may be snapped to a number within so many standard errors."""

EXACT_SLACK = 10.0
"""Float noise is not as even as rounding, so an exact fit knows its constants less well."""

WELL_WITHIN = 0.7
"""Rounding alone leaves a greater share of its allowance, even if it rounds only quarters."""

OVERHEAD_BITS = 5.0
"""A short number is believed if it costs at most this more than the rows tell about it."""


class Formula(NamedTuple):
    """A formula whose last constant is added to the rest."""

    evaluate: Callable[[Floats], tuple[Floats, Floats]]
    """From constants to its values, and to their derivatives by each, as `(constants, rows)`."""
    write: Callable[[Floats, bool], Expr]
    """From constants, and whether it will stand under a floor, to the expression."""
    is_curved: bool
    of_logs: Mask
    """Which constants weigh a logarithm, and so may be round only in base 10."""
    repeats: bool
    """It reads a column in several places, as a series that only approximates a function does."""


class Observations(NamedTuple):
    """A target's values, and what rounding may hide on each row."""

    y: Floats
    step: Floats
    """The target's last place."""
    carried: Floats
    """The effect of the parents' last places."""


class _Fit(NamedTuple):
    constants: Floats
    free: Mask
    misses: Floats
    """On each row, as a share of what is allowed."""
    errors: Floats
    """The standard error of each free constant."""
    guesses: int = 0
    """How many were snapped to a number so near that it may be short by chance."""


def tidied(formula: Formula, constants: Floats, seen: Observations) -> Iterator[Expr]:
    """The formula with short constants: exact if it can be, else rounded, else within rounding."""
    values, slopes = formula.evaluate(constants)
    sizes = np.abs(seen.y) + np.abs(constants) @ np.abs(slopes)
    if not (usable := np.isfinite(sizes + values)).any():
        return
    noise = LAST_DIGITS * np.fmax(sizes, 1e-3 * np.median(sizes[usable]) + 1e-290)
    exact, half = np.zeros_like(noise), seen.step / 2
    near = np.abs(seen.y - values) <= 1.5 * (half + seen.carried) + 1e7 * noise
    explained = 0
    for hidden in (exact, half, half + seen.carried):
        problem = _Problem(formula, seen.y, hidden + noise, near & usable, is_exact=hidden is exact)
        start = problem.trimmed(constants)
        if start and len(problem.rows) > 1.01 * explained:
            step = float(np.median(seen.step)) if hidden is half else 0.0
            found = list(problem.expressions(start, step))
            explained = len(problem.rows) if found else explained
            yield from found
        if explained >= 0.99 * near.sum():
            return


class _Problem:
    """Constants are sought that put each of the `rows` within its `allowed` miss."""

    def __init__(
        self, formula: Formula, y: Floats, allowed: Floats, rows: Mask, *, is_exact: bool
    ) -> None:
        self._formula, self._y, self._allowed, self._is_exact = formula, y, allowed, is_exact
        self.rows: Ints = np.flatnonzero(rows)

    def trimmed(self, constants: Floats) -> _Fit | None:
        """A fit of all the constants, having dropped the rows that miss, if those are few."""
        every, free = self.rows, np.ones(len(constants), np.bool_)
        for _ in range(4 if self._is_exact else 2):
            if len(self.rows) <= len(constants) or not (fit := self._refitted(constants, free)):
                return None
            constants, misses = fit.constants, np.abs(self._misses(fit.constants, every)[0])
            typical = 2 * np.quantile(misses, 0.6) if self._is_exact else 0.0
            kept, self.rows = self.rows, every[misses <= max(1.25, typical)]
            if len(kept) == len(self.rows):
                break
        if np.count_nonzero(misses <= 1.25) < (0.6 if self._is_exact else 0.93) * len(every):
            return None
        self.rows = every[misses <= 1.25]
        if not self._is_exact and len(self.rows) > 10 * len(constants):
            # Rows that lie well within what is allowed pin the constants down more closely.
            worst = misses[misses <= 1.25].max()
            self._allowed = self._allowed * (max(1.1 * worst, 0.05) if worst < WELL_WITHIN else 1)
        return self._refitted(constants, free) if len(self.rows) > len(constants) else None

    def expressions(self, start: _Fit, step: float) -> Iterator[Expr]:
        """The formula with as many short constants as hold. `step` is what it is rounded to."""
        if self._formula.repeats and self._is_curve_fit(start._replace(free=_are_vague(start))):
            return
        trail = self._snapped(start, step)
        for fit in [*trail[:0:-1][:3], start]:
            if self._is_curve_fit(fit):
                return
            if (constants := self._sharpened(fit)) is not None:
                yield from self._written(self._without_guards(constants, fit), step)
                return

    def _snapped(self, fit: _Fit, step: float) -> list[_Fit]:
        """The fits in which one more constant after another is short, the surest first."""
        trail, refused = [fit], set[tuple[int, float]]()
        while offers := sorted(o for o in self._offers(fit, step) if o[1:] not in refused):
            # Exact rows pin each constant down alone, so all of them may be tried at once.
            together = {at: value for _, at, value in reversed(offers)}
            attempts = [together] if len(trail) == 1 and not refused and len(together) > 1 else []
            for values in [*attempts, {offers[0][1]: offers[0][2]}]:
                constants, free = fit.constants.copy(), fit.free.copy()
                constants[list(values)], free[list(values)] = list(values.values()), False
                trial = self._refitted(constants, free)
                is_sure = len(values) == 1 or not free.any()
                if trial and (self._holds(trial) or (is_sure and self._is_as_good(trial, fit))):
                    errors = dict(zip(np.flatnonzero(fit.free).tolist(), fit.errors, strict=True))
                    guesses = sum(_may_be_chance(values[at], errors[at]) for at in values)
                    trail.append(fit := trial._replace(guesses=fit.guesses + guesses))
                    break
            else:
                refused.add(offers[0][1:])
        return trail

    def _offers(self, fit: _Fit, step: float) -> Iterator[tuple[float, int, float]]:
        """Short values for the free constants, each with its price and its constant's place."""
        # Least squares underrates the slope of a staircase that has few steps.
        leeway = 0.4 * step / (np.ptp(self._y[self.rows]) + step) if step else 0.0
        for at, error in zip(np.flatnonzero(fit.free).tolist(), fit.errors.tolist(), strict=True):
            value = float(fit.constants[at])
            error *= EXACT_SLACK if self._is_exact else 1
            error = max(error, leeway * abs(value) / REACH, 2e-16 * abs(value), 1e-300)
            is_offset = step and at == len(fit.constants) - 1
            for shift in (0.0, -step / 2, step / 2) if is_offset else (0.0,):
                for bits, short in _short_numbers(value - shift, error):
                    yield bits + 2 * bool(shift), at, short + shift
            if self._formula.of_logs[at]:
                common = _short_numbers(value * LN_10, error * LN_10)
                yield from ((bits + 4, at, short / LN_10) for bits, short in common if short)

    def _is_as_good(self, trial: _Fit, fit: _Fit) -> bool:
        return bool(trial.misses @ trial.misses - fit.misses @ fit.misses < (REACH * SPREAD) ** 2)

    def _holds(self, fit: _Fit) -> bool:
        """Whether every row is within its allowance, once a free offset is centred."""
        misses = fit.misses
        if fit.free[-1] and not self._is_exact:
            misses = misses - (misses.max() + misses.min()) / 2
        return bool(np.abs(misses).max() <= 1 + 1e-6)

    def _is_curve_fit(self, fit: _Fit) -> bool:
        """Enough long constants bring some curve within rounding of any smooth function."""
        long = int(fit.free.sum()) + fit.guesses * self._formula.repeats
        y = self._y[self.rows]
        resolution = np.subtract(*np.quantile(y, [0.9, 0.1])) / np.median(self._allowed[self.rows])
        return bool(self._formula.is_curved and long > 2 and resolution < 10 ** (1.5 * long))

    def _sharpened(self, fit: _Fit) -> Floats | None:
        """The constants, of which the long ones have the fewest digits with which rows hold."""
        constants, free, spare = fit.constants, fit.free, len(self.rows) // 200
        if free.any() and np.abs(fit.misses).max() > 1 and not self._is_exact:
            constants = self._minimax(fit)
        for digits in range(1, 18) if free.any() else [17]:
            trial = np.where(free, [significant(value, digits) for value in constants], constants)
            misses = np.abs(self._misses(trial, self.rows)[0])
            if np.count_nonzero(~(misses <= 1 + 1e-6)) <= (spare if digits == 17 else 0):
                return trial
        return None

    def _without_guards(self, constants: Floats, fit: _Fit) -> Floats:
        """The constants, less those that only keep a few rows from dividing by zero."""
        plain = constants.copy()
        plain[fit.free] *= np.abs(constants[fit.free]) > REACH * fit.errors
        if np.array_equal(plain, constants):
            return constants
        misses = np.abs(self._misses(plain, self.rows)[0])
        is_guard = 0 < np.isnan(misses).mean() < 0.5 and np.nanmax(misses) <= 1 + 1e-6
        return plain if is_guard else constants

    def _minimax(self, fit: _Fit) -> Floats:
        """The constants whose worst miss is least. Least squares tips a few rows over."""
        from scipy.optimize import linprog

        slopes = self._misses(fit.constants, self.rows)[1][fit.free]
        worst = highest(np.abs(fit.misses), 10 * int(math.sqrt(len(self.rows))))
        scales, misses = np.abs(slopes).max(axis=1) + 1e-300, fit.misses[worst]
        design = np.vstack([slopes[:, worst].T, -slopes[:, worst].T]) / scales
        best = linprog(
            np.append(np.zeros(len(scales)), 1),
            A_ub=np.column_stack([design, -np.ones(len(design))]),
            b_ub=np.append(misses, -misses),
            bounds=(None, None),
        )
        constants = fit.constants.copy()
        constants[fit.free] += 0 if best.x is None else best.x[:-1] / scales
        return constants

    def _written(self, constants: Floats, step: float) -> Iterator[Expr]:
        """The formula; and with an offset, rounded to the nearest, down and up without one."""
        yield self._formula.write(constants, False)
        if not step or not constants[-1]:
            return
        rest = self._misses(np.append(constants[:-1], 0), self.rows)[0] * self._allowed[self.rows]
        if np.abs(rest).max() <= 0.500001 * step:
            yield self._formula.write(np.append(constants[:-1], 0), False)
        low, high = rest.max() - step / 2, rest.min() + step / 2
        places, dust = round(-math.log10(step)), 1e-6 * step
        for name, shift in (("round_down", step / 2), ("round_up", -step / 2)):
            ends = np.array([low + shift, high + shift]) - math.copysign(dust, shift)
            whole = float(round(ends.mean() / step)) if places == 0 else 0.0
            offset = simplest(*sorted(ends - whole))
            inner = self._formula.write(np.append(constants[:-1], offset), True)
            if places == 0:
                yield weighted([(1, op("floor" if shift > 0 else "ceil", inner))], whole)
            elif not isinstance(inner, Sum) or not inner.bias or abs(inner.bias) > step:
                yield op(name, inner, float(places))

    def _misses(self, constants: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The misses on some rows and their derivatives, in units of what is allowed."""
        values, slopes = self._formula.evaluate(constants)
        return (self._y - values)[rows] / self._allowed[rows], slopes[:, rows] / self._allowed[rows]

    def _refitted(self, constants: Floats, free: Mask) -> _Fit | None:
        """Gauss-Newton steps on the free constants."""
        constants = constants.copy()
        for steps_left in reversed(range(6)):
            misses, slopes = self._misses(constants, self.rows)
            lengths = np.linalg.norm(slopes := slopes[free], axis=1) + 1e-300
            if not np.isfinite(misses.sum() + lengths.sum()):
                return None
            slopes /= lengths[:, None]
            sizes, axes = np.linalg.eigh(slopes @ slopes.T)
            inverse = axes / np.maximum(sizes, 1e-14) @ axes.T
            move = inverse @ (pull := slopes @ misses)
            if move @ pull < 0.01 or not steps_left:
                break
            constants[free] += move / lengths
        return _Fit(constants, free, misses, SPREAD * np.sqrt(np.abs(np.diag(inverse))) / lengths)


def _are_vague(fit: _Fit) -> Mask:
    """The constants that are clearly not 0, but are known too roughly to be surely round."""
    sureness = np.abs(fit.constants) / fit.errors
    return (sureness > REACH) & (sureness < 30)


def _may_be_chance(value: float, error: float) -> bool:
    size = abs(value)
    return bool(size) and math.log2(size / (REACH * error) + 1) < as_ratio(size).bits - 2


def _short_numbers(value: float, error: float) -> Iterator[tuple[float, float]]:
    """Numbers that are near an estimate and shorter than chance would give, with their prices."""
    size = abs(value)
    if error > 1e100:  # No row depends on it.
        size = 0.0
    if size <= REACH * error:
        yield 0.7 * (size / error) ** 2 - 1, 0.0
    told = math.log2(size / error + 1) + OVERHEAD_BITS
    for reach in (REACH, REACH / 2) if size > error else ():
        near = ratios(max(size - reach * error, size / 2), size + reach * error)
        believed = [(ratio.bits, ratio.value) for ratio in near]
        believed = [(bits, short) for bits, short in believed if 1.25 * bits < told]
        for bits, short in believed:
            yield bits + 0.7 * ((short - size) / error) ** 2, math.copysign(short, value)
        if not believed or abs(min(believed)[1] - size) < error * REACH / 2:
            return
