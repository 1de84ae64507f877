"""What an expression means: its value on every row at once.

Everything is a float64 array in which NaN is a blank. A label is a code that the `Scope` hands
out, so two columns hold the same label exactly when they hold the same number.
"""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from manylayer.language.grid import Positions, grid_of
from manylayer.language.nodes import (
    Bands,
    Choice,
    Const,
    Expr,
    Lookup,
    Op,
    Operator,
    Ref,
    Sum,
    Value,
)
from manylayer.tables.column import Column, Field, Floats, Kind

FEW = 12
"""Comparing a column with so many numbers in turn is quicker than a binary search on each row."""

HALF = 0.5 + 1e-9
"""Rounds 1.005 up, as a spreadsheet does, although float64 holds it as 1.00499..."""


class Scope:
    """The columns that expressions may read, by name."""

    def __init__(self, rows: int, columns: Iterable[Column] = ()) -> None:
        self.rows = rows
        self.values: dict[str, Floats] = {}
        self._codes: dict[str, float] = {}
        for column in columns:
            self.values[column.name] = self.encode(column)

    def code(self, value: Value) -> float:
        """The number that stands for a value."""
        if isinstance(value, str):
            return self._codes.setdefault(value, float(len(self._codes)))
        return math.nan if value is None else float(value)

    def codes(self, values: Iterable[Value]) -> Floats:
        return np.array([self.code(value) for value in values], dtype=np.float64)

    def labels(self, values: Floats) -> list[str]:
        """The labels whose codes occur among the values."""
        occurring = set(np.unique(values).tolist())
        return [label for label, code in self._codes.items() if code in occurring]

    def encode(self, column: Column) -> Floats:
        """A column's values as expressions see them."""
        if column.field.kind is not Kind.CATEGORY:
            return column.values
        positions = np.fmax(column.values, -1).astype(np.intp)
        return self.codes([*column.field.labels, None])[positions]

    def decode(self, field: Field, values: Floats) -> Column:
        """The inverse of `encode`. A label that the field lacks becomes a blank."""
        if field.kind is not Kind.CATEGORY:
            return Column(field, values)
        positions = np.append(np.arange(len(field.labels)), np.nan)
        return Column(field, positions.take(_positions(values, self.codes(field.labels))))

    def holding(self, rows: int, values: dict[str, Floats]) -> "Scope":
        """A scope over other values, in which labels keep their codes."""
        other = Scope(rows)
        other.values, other._codes = values, self._codes
        return other

    def evaluate(self, expr: Expr) -> Floats:
        """The expression's value on each row. What is undefined or overflows is a blank."""
        if isinstance(expr, Ref):
            return self.values[expr.name]
        with np.errstate(all="ignore"):
            return self._rows(expr)

    def _rows(self, expr: Expr) -> Floats:
        values = self._value(expr)
        return values if values.ndim else np.full(self.rows, values)

    def _value(self, expr: Expr) -> Floats:
        """What is the same on every row may come as one number, which NumPy broadcasts."""
        match expr:
            case Ref():
                return self.values[expr.name]
            case Const():
                return np.array(self.code(expr.value))
            case Op():
                return OPERATIONS[expr.operator](*map(self._value, expr.args))
            case Sum():
                return self._sum(expr)
            case Bands():
                return self._bands(expr)
            case Lookup():
                return self._lookup(expr)
            case Choice():
                return self._choice(expr)

    def _sum(self, expr: Sum) -> Floats:
        (weight, of), *rest = expr.terms
        total = weight * self._rows(of)
        for weight, of in rest:
            values = self._value(of)
            total += values if weight == 1 else weight * values
        total += expr.bias
        return _finite(total)

    def _bands(self, expr: Bands) -> Floats:
        of = self._rows(expr.of)
        # The next float up turns "at most the cut" into "below the cut".
        cuts = [math.nextafter(b.cut, math.inf) if b.inclusive else b.cut for b in expr.bands]
        values = self.codes([*(band.value for band in expr.bands), expr.top])
        return _blank_with(values.take(_ranks(of, cuts)), of)

    def _lookup(self, expr: Lookup) -> Floats:
        keys, grid = [self._rows(key) for key in expr.keys], grid_of(expr)
        places = [
            _positions(key, self.codes(axis)) for key, axis in zip(keys, grid.axes, strict=True)
        ]
        strict = (key for key, axis in zip(keys, grid.axes, strict=True) if None not in axis)
        return _blank_with(self.codes(grid.answers).take(grid.at(places)), *strict)

    def _choice(self, expr: Choice) -> Floats:
        scores = np.array([self._rows(option.score) for option in expr.options])
        values = self.codes(option.value for option in expr.options)
        return _blank_with(values.take(scores.argmax(axis=0)), scores.max(axis=0))


def _ranks(values: Floats, cuts: list[float]) -> Positions:
    """How many of the rising cuts each value reaches."""
    if len(cuts) > FEW:
        return np.searchsorted(cuts, values, side="right")
    ranks = np.zeros(len(values), np.uint8)
    for cut in cuts:
        ranks += (values >= cut).view(np.uint8)
    return ranks


def _positions(values: Floats, among: Floats) -> Positions:
    """Where each value stands among some that all differ, or their number if it is not there."""
    if len(among) > FEW:
        order = np.append(np.argsort(among), len(among))
        ranked = np.append(among, np.inf)[order]
        at = np.searchsorted(ranked[:-1], values)
        found = (ranked[at] == values) | (np.isnan(ranked[at]) & np.isnan(values))
        return np.where(found, order[at], len(among))
    # A row counts the turns that it waits for its own value.
    positions, waiting = np.zeros(len(values), np.uint8), np.ones(len(values), np.bool_)
    for value in among.tolist():
        waiting &= values == values if math.isnan(value) else values != value
        positions += waiting.view(np.uint8)
    return positions


def _finite(values: Floats) -> Floats:
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if np.count_nonzero(infinite) else values


def _blank_with(values: Floats, *sources: Floats) -> Floats:
    """The values, blank wherever a source is."""
    if sources and np.count_nonzero(blank := reduce(or_, map(np.isnan, sources))):
        return np.where(blank, np.nan, values)
    return values


def _arithmetic(function: Callable[..., Floats]) -> Callable[..., Floats]:
    """An operation that passes blanks on by itself, and is blank where it is not finite."""
    return lambda *args: _finite(function(*args))


def _logic(function: Callable[..., NDArray[np.generic]]) -> Callable[..., Floats]:
    """An operation that must be made blank where any argument is."""
    return lambda *args: _blank_with(function(*args).astype(np.float64), *args)


def _round(values: Floats, decimals: Floats) -> Floats:
    scale = 10.0**decimals
    steps = np.abs(values) * scale
    # A large number's last bits are worth more than the fixed allowance.
    half = HALF + np.minimum(steps * 1e-15, 1e-3)
    rounded: Floats = np.sign(values) * np.floor(steps + half) / scale
    return rounded


def _is_among(value: Floats, *among: Floats) -> Floats:
    if len(among) > FEW and not any(one.ndim or np.isnan(one) for one in among):
        return _blank_with(np.isin(value, among).astype(np.float64), value)
    found = reduce(or_, [value == one for one in among])
    return _blank_with(found.astype(np.float64), value, *among)


def _fill(values: Floats, filler: Floats) -> Floats:
    return np.where(np.isnan(values), filler, values)


def _first_that_holds(*args: Floats) -> Floats:
    """Takes `test, value, ..., otherwise`, so that a long `else if` chain is not a deep tree."""
    *arms, out = args
    for test, value in zip(arms[-2::-2], arms[::-2], strict=True):
        out = _blank_with(np.where(test != 0, value, out), test)
    return out


OPERATIONS: dict[Operator, Callable[..., Floats]] = {
    "*": _arithmetic(np.multiply),
    "/": _arithmetic(np.divide),
    "mod": _arithmetic(lambda a, b: a - b * np.floor(a / b)),
    "min": _arithmetic(lambda *args: reduce(np.minimum, args)),
    "max": _arithmetic(lambda *args: reduce(np.maximum, args)),
    "abs": _arithmetic(np.abs),
    "log": _arithmetic(np.log),
    "floor": _arithmetic(np.floor),
    "round": _arithmetic(_round),
    "days": _arithmetic(lambda start, end: end - start),
    "==": _logic(np.equal),
    "!=": _logic(np.not_equal),
    "<": _logic(np.less),
    "<=": _logic(np.less_equal),
    ">": _logic(np.greater),
    ">=": _logic(np.greater_equal),
    "and": _logic(lambda *args: reduce(and_, [arg != 0 for arg in args])),
    "or": _logic(lambda *args: reduce(or_, [arg != 0 for arg in args])),
    "not": _logic(lambda value: value == 0),
    "count": _logic(lambda *args: sum([arg != 0 for arg in args], np.array(0))),
    "in": _is_among,
    # These three alone can give a value although an argument is blank.
    "if": _first_that_holds,
    "is blank": lambda value: np.isnan(value).astype(np.float64),
    "fill": _fill,
}
