"""Vectorised evaluation, against a slow twin that takes one row at a time."""

import math
import operator
import os
import pickle
import subprocess
import sys
from decimal import ROUND_HALF_UP, Decimal
from unittest.mock import patch

import numpy as np
import pytest
from graphs import cells_of, columns
from hypothesis import given, settings
from strategies import KINDS, TEXTS, VALUES, table, yielding

from manylayer.language import evaluation, grid
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Bands, Choice, Const, Lookup, Op, Ref, Sum
from manylayer.language.operators.operator import TEXT
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.tables.column import Field, Kind


def half_up(x, decimals):
    steps = abs(x) * 10.0**decimals
    half = 0.5 + 1e-9 + min(steps * 1e-15, 1e-3)
    return math.copysign(math.floor(steps + half) / 10.0**decimals, x)


def log(x):
    """NumPy's, which may differ from the C library's in the last bit."""
    return np.log(x) if x > 0 else None


STRICT = {
    "*": operator.mul, "/": operator.truediv, "mod": lambda a, b: a - b * math.floor(a / b),
    "min": lambda *xs: min(xs), "max": lambda *xs: max(xs), "abs": abs, "log": log,
    "floor": math.floor, "round": half_up, "days": lambda start, end: end - start,
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "and": lambda *xs: all(xs), "or": lambda *xs: any(xs), "not": operator.not_,
    "count": lambda *xs: sum(map(bool, xs)), "in": lambda x, *among: x in among,
}  # fmt: skip


def strictly(function, *args):
    try:
        result = None if None in args else function(*args)
    except (ArithmeticError, ValueError):
        return None
    if result is None or isinstance(result, str):
        return result
    return float(result) if math.isfinite(result) else None


def slow(expr, row):
    match expr:
        case Ref(name):
            return row[name]
        case Const(value):
            return value
        case Sum(terms, bias):
            total = 0.0
            for weight, of in terms:
                total = strictly(operator.add, total, strictly(operator.mul, weight, slow(of, row)))
            return strictly(operator.add, total, bias)
        case Op("if", (test, yes, *rest)):
            no = Op("if", tuple(rest)) if rest[1:] else rest[0]
            return None if (holds := slow(test, row)) is None else slow(yes if holds else no, row)
        case Op("is blank", (of,)):
            return slow(of, row) is None
        case Op("fill", (of, filler)):
            return slow(filler, row) if (x := slow(of, row)) is None else x
        case Op(name, args):
            return strictly(STRICT[name], *(slow(arg, row) for arg in args))
        case Bands(of, bands, top):
            if (x := slow(of, row)) is None:
                return None
            return next((v for v, cut, closed in bands if x < cut or (closed and x == cut)), top)
        case Lookup():
            return slow_lookup(expr, [slow(key, row) for key in expr.keys])
        case Choice(options):
            scores = [slow(score, row) for _, score in options]
            return None if None in scores else options[scores.index(max(scores))].value


def slow_lookup(lookup, keys):
    for k, key in enumerate(keys):
        if key is None and all(None not in case.patterns[k] for case in lookup.cases):
            return None
    for patterns, value in lookup.cases:
        if all(key in pattern or not pattern for key, pattern in zip(keys, patterns, strict=True)):
            return value
    return lookup.default


TABLE = table(40)
ROWS = [{column.name: cells_of(column)[row] for column in TABLE} for row in range(40)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_row_gets_what_the_slow_twin_gives(kind):
    field = Field("y", kind, tuple({*TEXTS, *VALUES[TEXT]}) if kind is Kind.CATEGORY else ())

    @settings(derandomize=True, database=None, deadline=None, max_examples=200)
    @given(yielding(kind, 3, among={*STRICT, "if", "is blank", "fill"}))
    def agrees(expr):
        expected = [slow(expr, row) for row in ROWS]
        for most in (100, 0):  # each way of finding a value's place, and a lookup's answer
            with (
                patch.multiple(evaluation, FEW=most, grid_of=grid.Grid),
                patch.object(grid, "DENSE_CELLS", most**3),
            ):
                scope = Scope(len(ROWS), TABLE)
                found = cells_of(scope.decode(field, scope.evaluate(expr)))
                assert found == expected

    agrees()


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("6 / x", [-6, None, 6, 3, None]),
        ("x mod 3", [2, 0, 1, 2, None]),
        ("3 mod x", [0, None, 0, 1, None]),
        ("log(x) > 0", [None, None, 0, 1, None]),
        ("1e308*x", [-1e308, 0, 1e308, None, None]),
        ("x >= 1 or true", [1, 1, 1, 1, None]),
        ("fill(1 / x, 9)", [-1, 9, 1, 0.5, 9]),
        ("if x is blank then 7 else if x == 0 then 8 else 2 / x", [-2, 8, 2, 1, 7]),
        ("if x > 0 then 1 else if 1 / x < 0 then 2 else 3", [2, None, 1, 1, None]),
        ("bands(x: 10 below 0, 20 up to 0, 30 up to 1, else 40)", [10, 20, 30, 40, None]),
        ("lookup(x: 0 | 1 -> 5, 1 -> 6, else 7)", [7, 5, 5, 7, None]),
        ("lookup(x: blank -> 5, any -> 6, else 7)", [6, 6, 6, 6, 5]),
        ("highest(1: x, 2: 1)", [2, 2, 1, 1, None]),
    ],
)
def test_edges(rule, expected):
    scope = Scope(5, columns(x=[-1, 0, 1, 2, None]).values())
    values = scope.evaluate(parse_rule(rule))
    assert cells_of(scope.decode(Field("y", Kind.NUMBER), values)) == expected


@pytest.mark.parametrize("whole", [0, -3, 1000, 150_000, 600_000, 1_100_000, 280_000_000])
def test_rounding_takes_written_halves_away_from_zero(whole):
    written = [whole + Decimal(thousandths) / 1000 for thousandths in range(1000)]
    scope = Scope(1000, columns(x=map(float, written)).values())
    expected = [float(cell.quantize(Decimal("0.01"), ROUND_HALF_UP)) for cell in written]
    assert scope.evaluate(parse_rule("round(x, 2)")).tolist() == expected


def test_no_rows_give_no_values():
    rule = 'highest(1: lookup(shop: "A" -> 1, else 0), 2: bands(x: 1 below 0, else 2), 3: count(p))'
    assert Scope(0, table(0)).evaluate(parse_rule(rule)).shape == (0,)


def test_a_rule_is_found_again_in_a_process_that_hashes_text_differently():
    rule = parse_rule('lookup(shop: "A" -> 1, else 0) + x')
    probe = (
        "import pickle, sys; from manylayer.language.parser import parse_rule;"
        "print(parse_rule(sys.argv[1]) in pickle.load(sys.stdin.buffer))"
    )
    command = [sys.executable, "-c", probe, rule_text(rule)]
    env = os.environ | {"PYTHONHASHSEED": "12345"}
    found = subprocess.run(
        command, input=pickle.dumps({rule}), capture_output=True, env=env, check=True
    )
    assert found.stdout.strip() == b"True"
