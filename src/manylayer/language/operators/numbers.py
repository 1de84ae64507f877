"""Arithmetic, rounding and mathematical functions. Sums are nodes of their own."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from manylayer.language.operators.operator import NUMBER, Operator, passed_on
from manylayer.language.tokens import Level
from manylayer.tables.column import Floats

NUDGE = 1e-9
"""Rounds 1.005 up, as a spreadsheet does, although float64 holds it as 1.00499..."""

ONE, TWO = (NUMBER,), (NUMBER, NUMBER)


def _power(base: Floats, exponent: Floats) -> Floats:
    """Unlike IEEE's power, it is blank for `1 ^ blank` and `blank ^ 0`."""
    return base**exponent + 0 * base + 0 * exponent


def _mean(*args: Floats) -> Floats:
    return reduce(np.add, args) / len(args)


def _rounding(name: str, whole: Callable[[Floats, Floats], Floats], bits: float) -> Operator:
    """Rounding to some decimal places. `whole` takes a size in steps, and its float noise."""

    def meaning(values: Floats, decimals: Floats) -> Floats:
        scale = 10.0**decimals
        steps = np.abs(values) * scale
        # A large number's last bits are worth more than the fixed nudge.
        rounded: Floats = np.sign(values) * whole(steps, np.minimum(steps * 1e-15, 1e-3)) / scale
        return rounded

    return Operator(
        name,
        TWO,
        NUMBER,
        meaning,
        bits=bits,
        slopes=lambda y, x, decimals: (1.0, 0.0),
        inverse=lambda y, x, decimals: [(0, y)],
    )


OPERATORS = [
    Operator(
        "*",
        TWO,
        NUMBER,
        np.multiply,
        bits=2,
        level=Level.PRODUCT,
        slopes=lambda y, a, b: (b, a),
        inverse=lambda y, a, b: [(0, y / b), (1, y / a)],
    ),
    Operator(
        "/",
        TWO,
        NUMBER,
        np.divide,
        bits=3,
        level=Level.PRODUCT,
        slopes=lambda y, a, b: (1 / b, -y / b),
        inverse=lambda y, a, b: [(0, y * b), (1, a / y)],
    ),
    Operator(
        "mod",
        TWO,
        NUMBER,
        lambda a, b: a - b * np.floor(a / b),
        bits=4,
        level=Level.PRODUCT,
        slopes=lambda y, a, b: (1.0, -np.floor(a / b)),
    ),
    Operator(
        "^",
        TWO,
        NUMBER,
        _power,
        bits=3,
        level=Level.POWER,
        slopes=lambda y, a, b: (b * y / a, y * np.log(np.abs(a))),
        inverse=lambda y, a, b: [(0, y ** (1 / b)), (1, np.log(y) / np.log(a))],
    ),
    Operator(
        "sqrt",
        ONE,
        NUMBER,
        np.sqrt,
        bits=4,
        slopes=lambda y, x: (0.5 / y,),
        inverse=lambda y, x: [(0, y * y)],
    ),
    Operator(
        "exp",
        ONE,
        NUMBER,
        np.exp,
        bits=5,
        slopes=lambda y, x: (y,),
        inverse=lambda y, x: [(0, np.log(y))],
    ),
    Operator(
        "log",
        ONE,
        NUMBER,
        np.log,
        bits=4,
        slopes=lambda y, x: (1 / x,),
        inverse=lambda y, x: [(0, np.exp(y))],
    ),
    Operator(
        "log10",
        ONE,
        NUMBER,
        np.log10,
        bits=5,
        slopes=lambda y, x: (1 / (x * np.log(10)),),
        inverse=lambda y, x: [(0, 10**y)],
    ),
    Operator("sin", ONE, NUMBER, np.sin, bits=7, slopes=lambda y, x: (np.cos(x),)),
    Operator("cos", ONE, NUMBER, np.cos, bits=7, slopes=lambda y, x: (-np.sin(x),)),
    Operator("pi", (), NUMBER, lambda: np.pi, bits=6),
    Operator(
        "abs",
        ONE,
        NUMBER,
        np.abs,
        bits=4,
        slopes=lambda y, x: (np.sign(x),),
        inverse=lambda y, x: [(0, y), (0, -y)],
    ),
    Operator("sign", ONE, NUMBER, np.sign, bits=5),
    Operator(
        "min",
        ONE,
        NUMBER,
        np.minimum,
        bits=4,
        repeats=True,
        folds=True,
        slopes=lambda y, a, b: (1.0 * (a <= b), 1.0 * (a > b)),
        inverse=passed_on,
    ),
    Operator(
        "max",
        ONE,
        NUMBER,
        np.maximum,
        bits=4,
        repeats=True,
        folds=True,
        slopes=lambda y, a, b: (1.0 * (a >= b), 1.0 * (a < b)),
        inverse=passed_on,
    ),
    Operator(
        "mean",
        ONE,
        NUMBER,
        _mean,
        bits=4,
        repeats=True,
        slopes=lambda y, *args: [1 / len(args)] * len(args),
        inverse=lambda y, *args: enumerate(x + len(args) * (y - _mean(*args)) for x in args),
    ),
    Operator("floor", ONE, NUMBER, np.floor, bits=4, inverse=passed_on),
    Operator("ceil", ONE, NUMBER, np.ceil, bits=4, inverse=passed_on),
    _rounding("round", lambda steps, noise: np.floor(steps + (0.5 + NUDGE + noise)), bits=4),
    _rounding("round_up", lambda steps, noise: np.ceil(steps - (NUDGE + noise)), bits=5),
    _rounding("round_down", lambda steps, noise: np.floor(steps + (NUDGE + noise)), bits=5),
]
