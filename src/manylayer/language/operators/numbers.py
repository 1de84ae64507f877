"""Arithmetic, rounding and mathematical functions. Sums are nodes of their own."""

import math
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from manylayer.language.operators.operator import (
    NUMBER,
    Operator,
    Sql,
    SqlTerm,
    passed_on,
    stepwise,
)
from manylayer.language.tokens import Level
from manylayer.tables.column import Floats

NUDGE = 1e-9
"""Rounds 1.005 up, as a spreadsheet does, although float64 holds it as 1.00499..."""

LEAST_LOG, MOST_LOG = -745.1332191019411, 709.782712893384
"""Below the first, `exp` is 0. Above the second, it overflows."""

ONE, TWO = (NUMBER,), (NUMBER, NUMBER)


def mod(a: float, b: float) -> float:
    return a - b * math.floor(a / b)


def sign(number: float) -> float:
    return float((number > 0) - (number < 0))


def mean(*numbers: Any) -> Any:
    return reduce(add, numbers) / len(numbers)


def rounded(number: float, decimals: float, *, half: float = 0.5, up: bool = False) -> float:
    """As a spreadsheet rounds: 1.005 goes up, although a float holds it as 1.00499..."""
    scale: float = 10.0**decimals
    steps = abs(number) * scale
    slack = half + NUDGE + min(steps * 1e-15, 1e-3)
    count = math.ceil(steps - slack) if up else math.floor(steps + slack)
    return math.copysign(count, number) / scale


def _rounding(name: str, half: float, up: bool, bits: float, python: str) -> Operator:
    """Rounding to some decimal places. The engines' own sends 1.005 down, or halves to even."""

    def meaning(values: Floats, decimals: Floats) -> Floats:
        scale = 10.0**decimals
        steps = np.abs(values) * scale
        # A large number's last bits are worth more than the fixed nudge.
        slack = half + NUDGE + np.minimum(steps * 1e-15, 1e-3)
        count = np.ceil(steps - slack) if up else np.floor(steps + slack)
        result: Floats = np.sign(values) * count / scale
        return result

    def sql(q: Sql, x: SqlTerm, decimals: SqlTerm) -> SqlTerm:
        scale = q("^", 10, decimals)
        steps = (abs(x) * scale).finite
        slack = half + NUDGE + q("min", steps * 1e-15, 1e-3).spanning(most=1e-3)
        return q("sign", x) * (q("ceil", steps - slack) if up else (steps + slack) // 1) / scale

    return Operator(
        name,
        TWO,
        NUMBER,
        meaning,
        bits=bits,
        slopes=lambda y, x, decimals: (1.0, 0.0),
        inverse=lambda y, x, decimals: [(0, y)],
        python=f"finite({python})",
        sql=sql,
        excel=name.replace("_", "").upper() + "({all})",
    )


def _power(base: Floats, exponent: Floats) -> Floats:
    """Unlike IEEE's power, it is blank for `1 ^ blank` and `blank ^ 0`."""
    return base**exponent + 0 * base + 0 * exponent


def _power_sql(q: Sql, base: SqlTerm, exponent: SqlTerm) -> SqlTerm:
    value = q.real("power", base, exponent)
    if not q.has_strict_functions:
        return q.only(value, q.is_finite(value))
    log = q("log", abs(base)) * q("max", q("min", exponent, 1e300), -1e300)
    return q.when(
        (exponent == 0, 1),
        (exponent == 1, base),
        ((base == 0) & (exponent > 0), 0),
        ((base < 0) & (exponent != exponent // 1), None),
        (log < LEAST_LOG, 0),
        (log < MOST_LOG, q.in_place(value)),
    )


def _exp_sql(q: Sql, x: SqlTerm) -> SqlTerm:
    return q.when((x < LEAST_LOG, 0), (x <= MOST_LOG, q.in_place(q.real("exp", x))))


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
        python="finite({0} * {1})",
        sql=lambda q, a, b: a * b,
        excel="{0}*{1}",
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
        python="finite({0} / {1})",
        sql=lambda q, a, b: a / b,
        excel="{0}/{1}",
    ),
    Operator(
        "mod",
        TWO,
        NUMBER,
        lambda a, b: a - b * np.floor(a / b),
        bits=4,
        level=Level.PRODUCT,
        slopes=lambda y, a, b: (1.0, -np.floor(a / b)),
        inverse=None,
        python="finite(mod({all}))",
        sql=lambda q, a, b: a - b * (a // b),
        excel="MOD({all})",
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
        python="math.pow({all})",
        sql=_power_sql,
        excel="{0}^{1}",
    ),
    Operator(
        "sqrt",
        ONE,
        NUMBER,
        np.sqrt,
        bits=4,
        slopes=lambda y, x: (0.5 / y,),
        inverse=lambda y, x: [(0, y * y)],
        python="math.sqrt({0})",
        sql=lambda q, x: q.real("sqrt", q.only(x, x >= 0), least=1e-162, most=2e154),
        excel="SQRT({0})",
    ),
    Operator(
        "exp",
        ONE,
        NUMBER,
        np.exp,
        bits=5,
        slopes=lambda y, x: (y,),
        inverse=lambda y, x: [(0, np.log(y))],
        python="math.exp({0})",
        sql=_exp_sql,
        excel="EXP({0})",
    ),
    Operator(
        "log",
        ONE,
        NUMBER,
        np.log,
        bits=4,
        slopes=lambda y, x: (1 / x,),
        inverse=lambda y, x: [(0, np.exp(y))],
        python="math.log({0})",
        sql=lambda q, x: q.real("ln", q.only(x, x > 0), least=1e-17, most=745),
        excel="LN({0})",
    ),
    Operator(
        "log10",
        ONE,
        NUMBER,
        np.log10,
        bits=5,
        slopes=lambda y, x: (1 / (x * np.log(10)),),
        inverse=lambda y, x: [(0, 10**y)],
        python="math.log10({0})",
        sql=lambda q, x: q.real("log10", q.only(x, x > 0), least=1e-17, most=324),
        excel="LOG10({0})",
    ),
    Operator(
        "sin",
        ONE,
        NUMBER,
        np.sin,
        bits=7,
        slopes=lambda y, x: (np.cos(x),),
        inverse=None,
        python="math.sin({0})",
        sql=lambda q, x: q.real("sin", x, most=1),
        excel="SIN({0})",
    ),
    Operator(
        "cos",
        ONE,
        NUMBER,
        np.cos,
        bits=7,
        slopes=lambda y, x: (-np.sin(x),),
        inverse=None,
        python="math.cos({0})",
        sql=lambda q, x: q.real("cos", x, most=1),
        excel="COS({0})",
    ),
    stepwise(
        "pi",
        (),
        NUMBER,
        lambda: np.pi,
        bits=6,
        python="math.pi",
        sql=lambda q: math.pi,
        excel="PI()",
    ),
    Operator(
        "abs",
        ONE,
        NUMBER,
        np.abs,
        bits=4,
        slopes=lambda y, x: (np.sign(x),),
        inverse=lambda y, x: [(0, y), (0, -y)],
        python="abs({0})",
        sql=lambda q, x: abs(x),
        excel="ABS({0})",
    ),
    stepwise(
        "sign",
        ONE,
        NUMBER,
        np.sign,
        bits=5,
        python="sign({0})",
        sql=lambda q, x: q.sign(x),
        excel="SIGN({0})",
    ),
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
        python="min([{all}])",
        sql=lambda q, *args: q.extreme("least", args),
        excel="MIN({all})",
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
        python="max([{all}])",
        sql=lambda q, *args: q.extreme("greatest", args),
        excel="MAX({all})",
    ),
    Operator(
        "mean",
        ONE,
        NUMBER,
        mean,
        bits=4,
        repeats=True,
        slopes=lambda y, *args: [1 / len(args)] * len(args),
        inverse=lambda y, *args: enumerate(x + len(args) * (y - mean(*args)) for x in args),
        python="finite(mean({all}))",
        sql=lambda q, *args: q.total([(1, arg) for arg in args]) / len(args),
        excel="AVERAGE({all})",
    ),
    stepwise(
        "floor",
        ONE,
        NUMBER,
        np.floor,
        bits=4,
        inverse=passed_on,
        python="float(math.floor({0}))",
        sql=lambda q, x: q.whole("floor", x),
        excel="INT({0})",
    ),
    stepwise(
        "ceil",
        ONE,
        NUMBER,
        np.ceil,
        bits=4,
        inverse=passed_on,
        python="float(math.ceil({0}))",
        sql=lambda q, x: q.whole("ceil", x),
        excel="-INT(-{0})",
    ),
    _rounding("round", half=0.5, up=False, bits=4, python="rounded({all})"),
    _rounding("round_up", half=0, up=True, bits=5, python="rounded({all}, half=0, up=True)"),
    _rounding("round_down", half=0, up=False, bits=5, python="rounded({all}, half=0)"),
]
