"""How far float64 arithmetic alone can put a rule's value from the right one.

The error of a sum follows its terms and not its result: the difference of two amounts near 1e7 is
less precise than its own size suggests, and a column near 1e-13 is far more precise than 1e-12.
"""

from functools import reduce

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Expr, Op, Sum
from manylayer.tables.column import Floats

LAST_DIGITS = 1e-14
"""The relative error of a cell that was printed to 15 digits, and of a few operations on it."""

DUST = 1e-6
"""A divisor that cancels to less than this share of its terms is itself noise, and excuses none."""

OUTLIER = 1000.0
"""A row this many times larger than most does not loosen the allowance any further."""


def float_noise(rule: Expr, scope: Scope) -> float:
    """One absolute error for the whole column."""
    with np.errstate(all="ignore"):
        magnitudes = _magnitude(rule, scope)
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
    if not len(magnitudes):
        return 0.0
    rank = 9 * (len(magnitudes) - 1) // 10
    most = float(np.partition(magnitudes, rank)[rank])
    return float(f"{LAST_DIGITS * min(float(magnitudes.max()), OUTLIER * most):.0e}")


def _magnitude(expr: Expr, scope: Scope) -> Floats:
    """On each row, the size that the expression would have if nothing in it cancelled."""
    match expr:
        case Sum(terms, bias):
            return reduce(np.add, (abs(w) * _magnitude(of, scope) for w, of in terms)) + abs(bias)
        case Op("*", (a, b)):
            return _magnitude(a, scope) * _magnitude(b, scope)
        case Op("/", (a, b)):
            divisor, uncancelled = np.abs(scope.evaluate(b)), _magnitude(b, scope)
            divisor[divisor < DUST * uncancelled] = np.nan
            return _magnitude(a, scope) / divisor * (uncancelled / divisor)
        case Op("min" | "max" | "abs" | "mod" | "days" | "fill", args):
            return reduce(np.fmax, (_magnitude(arg, scope) for arg in args))
        case Op("if", args):
            return reduce(np.fmax, (_magnitude(arm, scope) for arm in (*args[1::2], args[-1])))
        case Op("log"):
            return 1 + np.abs(scope.evaluate(expr))
    return np.abs(scope.evaluate(expr))
