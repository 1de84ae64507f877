"""How far errors in the cells that a rule reads can put its value from the right one.

The error of a sum follows its terms and not its result: the difference of two amounts near 1e7 is
less precise than its own size suggests, and a column near 1e-13 is far more precise than 1e-12.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Call, Const, Expr, Op, Ref, Sum
from manylayer.language.operators import OPERATORS
from manylayer.tables.column import Floats

LAST_DIGITS = 1e-14
"""The relative error of a cell that was printed to 15 digits, and of a few operations on it."""

DUST = 1e-6
"""A divisor that cancels to less than this share of its terms is itself noise, and excuses none."""

OUTLIER = 1000.0
"""A row this many times larger than most does not loosen the allowance any further."""


def carried(
    expr: Expr, scope: Scope, error_of: Callable[[str], Floats], relative: float = 0.0
) -> tuple[Floats, Floats]:
    """An expression's values, and how far its columns' errors can move them, to first order.

    Each constant and operation adds an error of `relative` times its own size.
    """
    match expr:
        case Ref(name):
            return scope.values[name], error_of(name)
        case Call():
            return carried(expr.body, scope, error_of, relative)
        case Sum(terms, bias):
            parts = [(weight, *carried(of, scope, error_of, relative)) for weight, of in terms]
            values = reduce(np.add, (weight * part for weight, part, _ in parts)) + bias
            errors = reduce(np.add, (abs(weight) * error for weight, _, error in parts))
            return values, errors + relative * abs(bias)
        case Op(name, args) if OPERATORS[name].slopes:
            given, inner = zip(*(carried(a, scope, error_of, relative) for a in args), strict=True)
            values = OPERATORS[name].apply(*given)
            errors, own = OPERATORS[name].error(values, given, inner), relative * np.abs(values)
            most = reduce(np.fmax, inner, own) / DUST if relative else np.inf
            return values, np.clip(errors, own, most)
    values = np.array(scope.code(expr.value)) if isinstance(expr, Const) else scope.evaluate(expr)
    return values, relative * np.abs(values)


def float_noise(rule: Expr, scope: Scope) -> float:
    """The error that float64 arithmetic may leave, as one amount for the whole column."""
    with np.errstate(all="ignore"):
        sizes = np.atleast_1d(carried(rule, scope, lambda name: np.abs(scope.values[name]), 1.0)[1])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return 0.0
    rank = 9 * (len(sizes) - 1) // 10
    most = float(np.partition(sizes, rank)[rank])
    return float(f"{LAST_DIGITS * min(float(sizes.max()), OUTLIER * most):.0e}")
