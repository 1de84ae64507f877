"""What an expression means: its value on every row at once.

Everything is a float64 array in which NaN is a blank. Text is a code that the `Scope` hands
out, so two columns hold the same text exactly when they hold the same number.
"""

import math
from collections.abc import Iterable

import numpy as np

from manylayer.language.frame import Frame
from manylayer.language.grid import Positions, grid_of
from manylayer.language.nodes import (
    Across,
    Bands,
    Call,
    Choice,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Value,
    parents,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.operators.logic import FEW
from manylayer.language.operators.operator import TEXT, Operator, blank_with, finite
from manylayer.tables.column import Column, Field, Floats


class Scope:
    """The columns that expressions may read, by name.

    Attributes:
        kept: The values of some operations on those columns, which need not be computed again.
    """

    def __init__(self, rows: int, columns: Iterable[Column] = ()) -> None:
        self.rows = rows
        self.values: dict[str, Floats] = {}
        self.kept: dict[Expr, Floats] = {}
        self._codes: dict[str, float] = {}
        self._texts: list[str] = []
        for column in columns:
            self.values[column.name] = self.encode(column)

    def code(self, value: Value) -> float:
        """The number that stands for a value."""
        if isinstance(value, str):
            if value not in self._codes:
                self._codes[value] = float(len(self._texts))
                self._texts.append(value)
            return self._codes[value]
        return math.nan if value is None else float(value)

    def codes(self, values: Iterable[Value]) -> Floats:
        return np.array([self.code(value) for value in values], dtype=np.float64)

    def labels(self, values: Floats) -> list[str]:
        """The labels whose codes occur among the values."""
        return [self._texts[int(code)] for code in np.unique(values[~np.isnan(values)])]

    def text(self, code: float) -> str:
        return self._texts[int(code)]

    def encode(self, column: Column) -> Floats:
        """A column's values as expressions see them."""
        if not column.field.is_textual:
            return column.values
        positions = np.fmax(column.values, -1).astype(np.intp)
        return self.codes([*column.field.labels, None])[positions]

    def decode(self, field: Field, values: Floats) -> Column:
        """The inverse of `encode`. A label that the field lacks becomes a blank."""
        if not field.is_textual:
            return Column(field, values)
        positions = np.append(np.arange(len(field.labels)), np.nan)
        return Column(field, positions.take(_positions(values, self.codes(field.labels))))

    def holding(self, rows: int, values: dict[str, Floats]) -> "Scope":
        """A scope over other values, in which labels keep their codes."""
        other = Scope(rows)
        other.values, other._codes, other._texts = values, self._codes, self._texts
        return other

    def forked(self, rows: int) -> "Scope":
        """An empty scope in which labels keep their codes, and whose new texts are its own."""
        other = Scope(rows)
        other._codes, other._texts = dict(self._codes), list(self._texts)
        return other

    def evaluate(self, expr: Expr) -> Floats:
        """The expression's value on each row. What is undefined or overflows is a blank."""
        if isinstance(expr, Ref):
            return self.values[expr.name]
        with np.errstate(all="ignore"):
            return self._rows(expr)

    def apply(self, operator: Operator, *args: Floats) -> Floats:
        """An operator's value on each row, given its arguments' values."""
        if not operator.is_textual:
            return operator.apply(*args)
        columns = np.array(np.broadcast_arrays(*map(np.atleast_1d, args)))
        known = ~np.isnan(columns).any(axis=0)
        distinct, places = _distinct_rows(columns[:, known])
        cells = [
            [*map(self.text, column)] if wanted is TEXT else column
            for column, wanted in zip(distinct.tolist(), operator.signature(len(args)), strict=True)
        ]
        values = np.full(len(known), np.nan)
        values[known] = self.codes(_once(operator, row) for row in zip(*cells, strict=True))[places]
        return values if any(arg.ndim for arg in args) else values[0, ...]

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
            case Op(_, (Ref(), *_)) if self.kept and expr in self.kept:
                return self.kept[expr]
            case Op():
                return self.apply(OPERATORS[expr.operator], *map(self._value, expr.args))
            case Sum():
                return self._sum(expr)
            case Bands():
                return self._bands(expr)
            case Lookup():
                return self._lookup(expr)
            case Choice():
                return self._choice(expr)
            case Call():
                return self._value(expr.body)
            case Across():
                return self._across(expr)

    def _across(self, expr: Across) -> Floats:
        """The scope must hold whole columns, and for a link those of the other table too."""
        function, source = ROW_FUNCTIONS[expr.function], self
        if expr.on:
            source = self.holding(len(self.values[parents(expr.by[0])[0]]), self.values)
        by, args = ([source._rows(one) for one in own] for own in (expr.by, expr.args))
        is_rank = expr.function == "rank"
        order = [-arg for arg in args] if is_rank else [source._rows(one) for one in expr.order]
        frame = Frame(source.rows, by, order)
        first = args[0][frame.rows] if args else np.ones(len(frame.rows))
        values = finite(function.meaning(frame, first, expr.span))
        if not expr.on:
            return frame.restored(values)
        keys = [self._rows(key) for key in expr.on]
        return blank_with(np.append(values, function.if_none)[frame.found(keys)], *keys)

    def _sum(self, expr: Sum) -> Floats:
        (weight, of), *rest = expr.terms
        total = weight * self._rows(of)
        for weight, of in rest:
            values = self._value(of)
            total += values if weight == 1 else weight * values
        total += expr.bias
        return finite(total)

    def _bands(self, expr: Bands) -> Floats:
        of = self._rows(expr.of)
        # The next float up turns "at most the cut" into "below the cut".
        cuts = [math.nextafter(b.cut, math.inf) if b.inclusive else b.cut for b in expr.bands]
        values = self.codes([*(band.value for band in expr.bands), expr.top])
        return blank_with(values.take(_ranks(of, cuts)), of)

    def _lookup(self, expr: Lookup) -> Floats:
        keys, grid = [self._rows(key) for key in expr.keys], grid_of(expr)
        places = [
            _positions(key, self.codes(axis)) for key, axis in zip(keys, grid.axes, strict=True)
        ]
        strict = (key for key, axis in zip(keys, grid.axes, strict=True) if None not in axis)
        return blank_with(self.codes(grid.answers).take(grid.at(places)), *strict)

    def _choice(self, expr: Choice) -> Floats:
        scores = np.array([self._rows(option.score) for option in expr.options])
        values = self.codes(option.value for option in expr.options)
        return blank_with(values.take(scores.argmax(axis=0)), scores.max(axis=0))


def _distinct_rows(columns: Floats) -> tuple[Floats, Positions]:
    """The distinct rows of some columns, and the place of each row among them."""
    places = np.zeros(columns.shape[1], np.intp)
    for column in columns:
        if (column != column[:1]).any():
            levels, own = np.unique(column, return_inverse=True)
            is_first = not places.any()
            places = (
                own if is_first else np.unique(places * len(levels) + own, return_inverse=True)[1]
            )
    examples = np.zeros(places.max(initial=-1) + 1, np.intp)
    examples[places] = np.arange(len(places))
    return columns[:, examples], places


def _once(operator: Operator, row: tuple[Value, ...]) -> Value:
    """A textual operator's value on one row."""
    try:
        value: Value = operator.meaning(*row)
    except (ValueError, OverflowError):
        return None
    return value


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
