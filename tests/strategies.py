"""Random well-typed expressions, drawn from the operators' signatures, and a table to read.

Constants are drawn from the table's own values, so cuts and keys land exactly on cells.
"""

from datetime import datetime, timedelta
from random import Random

import numpy as np
from hypothesis import strategies as st

from manylayer.language.nodes import (
    Band,
    Bands,
    Case,
    Choice,
    Clock,
    Const,
    Day,
    Lookup,
    Op,
    Option,
    Ref,
    Sum,
    Term,
    op,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import ALIKE, DATE, FLAG, NUMBER, TEXT, TIME
from manylayer.language.types import TYPES
from manylayer.tables.column import Column, Field, Kind

NUMBERS = (0.0, 1.0, -1.0, 2.0, 3.0, -7.0, 15.0, 0.1, 0.2, 0.3, -2.5, 1.005, 1e-9, 1e16)
LABELS = ("", "A", "b c", "back\\slash", 'it\'s "so"', "two\nlines", "東京")
TEXTS = (
    "a", "-", "aaa", "b  c-d-e", "ÉCOLE d'été", "Straße", "İzmir ılık", "ΟΔΟΣ οδός", "привет-МИР",
    "e\u0301 👩\u200d🔬 2x", "NA", "007", "-2.50", "1.", "1e3", "2024-02-29", "2023-02-29", "%_",
)  # fmt: skip
MOMENTS = (
    "1970-01-01", "1969-12-31 23:59:59.999", "2024-01-31", "2024-02-29 12:00", "2023-02-28",
    "2024-03-31 08:01:02.345", "2021-01-03", "2024-12-30", "2000-02-29", "1900-02-28",
    "0001-01-01", "9999-12-31",
)  # fmt: skip
DAYS = [(datetime.fromisoformat(one) - datetime(1970, 1, 1)) / timedelta(1) for one in MOMENTS]
TIMES = [seconds / 86_400 for seconds in (0, 1, 4500, 50_709, 86_399, 129_600, -5400, 0.25)]

FIELDS = (
    Field("x", Kind.NUMBER),
    Field("vat %", Kind.NUMBER),
    Field("max", Kind.NUMBER),
    Field("p", Kind.FLAG, spelling=(False, True)),
    Field("größe", Kind.FLAG, spelling=("No", "Yes")),
    Field("shop", Kind.CATEGORY, labels=LABELS[:5]),
    Field("a`b", Kind.CATEGORY, labels=LABELS[1:]),
    Field("start", Kind.DATE),
    Field("2024", Kind.DATE),
    Field("time", Kind.TIME),
    Field("took", Kind.DURATION),
    Field("left", Kind.TEXT, labels=TEXTS),
    Field("note", Kind.TEXT, labels=TEXTS),
)
KINDS = (Kind.NUMBER, Kind.FLAG, Kind.CATEGORY)
VALUES = {
    NUMBER: NUMBERS,
    FLAG: (False, True),
    DATE: [Day(day) for day in DAYS if day.is_integer()],
    TIME: list(map(Clock, TIMES[:6])),
    TEXT: (*LABELS, "", " ", " a  b ", *TEXTS[:8]),
}
INEXACT = {"^", "exp", "log", "log10", "sin", "cos"}
"""Their last bit differs between NumPy and the C library on some processors."""


def table(rows=60, seed=0):
    """A column for each of `FIELDS`, with about one cell in ten blank."""
    rng = np.random.default_rng(seed)
    pools = {NUMBER: NUMBERS, FLAG: (0, 1), DATE: DAYS, TIME: TIMES}
    columns = []
    for field in FIELDS:
        values = rng.choice(pools.get(TYPES[field.kind], range(len(field.labels))), rows)
        columns.append(Column(field, np.where(rng.random(rows) < 0.1, np.nan, values)))
    return columns


def expressions(depth=3):
    """Expressions over `FIELDS` of any type."""
    return st.one_of([yielding(kind, depth) for kind in Kind])


def yielding(kind, depth, among=OPERATORS):
    """Expressions of one kind, at most about `depth` operations deep."""
    seeds = st.integers(0, 2**32)
    return seeds.map(lambda seed: Rules(seed, among).expression(TYPES[kind], depth))


class Rules(Random):
    """Draws expressions from some operators, over `fields`."""

    def __init__(self, seed, among=OPERATORS):
        super().__init__(seed)
        self.fields = list(FIELDS)
        self._operators = [one for name, one in OPERATORS.items() if name in among]

    def expression(self, type_, depth):
        if not depth or self.random() < 0.1:
            return self.ref(type_) if self.random() < 0.75 else Const(self._cell(type_))
        own = {NUMBER: [self._sum] * 8, FLAG: [self._range, self._quantifier], DATE: [self._later]}
        forms = [self._operation] * 16 + [self._bands, self._lookup, self._choice]
        return self.choice(forms + own.get(type_, []))(type_, depth - 1)

    def ref(self, type_):
        return Ref(self.choice([one.name for one in self.fields if TYPES[one.kind] is type_]))

    def call(self, operator, alike, argument):
        """An operator applied to `argument(type)` for each type that it takes."""
        more = self.randrange(3) * operator.repeats * (2 if operator.name == "if" else 1)
        takes = operator.signature(len(operator.takes) + more)
        return Op(operator.name, tuple(argument(alike if one is ALIKE else one) for one in takes))

    def _operation(self, type_, depth):
        operator = self.choice([one for one in self._operators if one.gives in (type_, ALIKE)])
        alike = type_ if operator.gives is ALIKE else self.choice(list(VALUES))
        call = self.call(operator, alike, lambda wanted: self.expression(wanted, depth))
        if operator.name.startswith("round"):
            return op(operator.name, call.args[0], self.choice([-1.0, 0.0, 2.0]))
        if operator.name in INEXACT:
            return op("round", op("max", op("min", call, 1000.0), -1000.0), 2.0)
        return call

    def _sum(self, _, depth):
        def term():
            weight = self.choice([1.0, -1.0, self.choice(NUMBERS)])
            return Term(weight, self.expression(self.choice([NUMBER] * 4 + [FLAG, TIME]), depth))

        return Sum(self._some(term), self.choice([0.0, self.choice(NUMBERS)]))

    def _later(self, _, depth):
        shift = Term(self.choice([1.0, -1.0]), self.expression(self.choice([NUMBER, TIME]), depth))
        return Sum((Term(1.0, self.ref(DATE)), shift))

    def _range(self, _, depth):
        of = self.expression(NUMBER, depth)
        ends = [op(self.choice([sign, sign + "="]), of, self.choice(NUMBERS)) for sign in "<>"]
        return op("and", *self.sample(ends, 2))

    def _quantifier(self, _, depth):
        count = Op("count", self._some(lambda: self.expression(FLAG, depth)))
        return op(self.choice(["==", "<=", ">=", "<"]), count, self.choice(NUMBERS))

    def _bands(self, type_, depth):
        of = self.choice([NUMBER, NUMBER, DATE, TIME])
        cuts = sorted(self._some(lambda: (self.choice(VALUES[of]), self.random() < 0.5)))
        bands = tuple(Band(self._cell(type_), *cut) for cut in cuts)
        return Bands(self.expression(of, depth), bands, self._cell(type_))

    def _lookup(self, type_, depth):
        types = self._some(lambda: self.choice(list(VALUES)))

        def pattern(key):
            return self._some(lambda: self._cell(key), least=0)

        cases = self._some(lambda: Case(tuple(map(pattern, types)), self._cell(type_)), least=0)
        return Lookup(tuple(self.expression(key, depth) for key in types), cases, self._cell(type_))

    def _choice(self, type_, depth):
        def option():
            return Option(self.choice(VALUES[type_]), self.expression(NUMBER, depth))

        return Choice(self._some(option))

    def _cell(self, type_):
        return None if self.random() < 0.1 else self.choice(VALUES[type_])

    def _some(self, draw, least=1):
        return tuple(draw() for _ in range(self.randint(least, 3)))
