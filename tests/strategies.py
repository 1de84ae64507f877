"""Random well-typed expressions, and an awkward table for them to read.

Constants are drawn from the table's own values, so cuts and keys land exactly on cells.
"""

from functools import cache
from typing import get_args

import numpy as np
from hypothesis import strategies as st

from manylayer.language.nodes import (
    Band,
    Bands,
    Case,
    Choice,
    Comparison,
    Const,
    Lookup,
    Op,
    Option,
    Ref,
    Sum,
    Term,
)
from manylayer.tables.column import Column, Field, Kind

NUMBERS = (0.0, 1.0, -1.0, 2.0, 3.0, -7.0, 15.0, 0.1, 0.2, 0.3, -2.5, 1.005, 1e-9, 1e16)
LABELS = ("", "A", "b c", "back\\slash", 'it\'s "so"', "two\nlines", "東京")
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
)
VALUES = {
    Kind.NUMBER: st.sampled_from(NUMBERS),
    Kind.FLAG: st.booleans(),
    Kind.CATEGORY: st.sampled_from(LABELS),
}


def table(rows=60, seed=0):
    """A column for each of `FIELDS`, with about one cell in ten blank."""
    rng = np.random.default_rng(seed)
    pools = {Kind.NUMBER: NUMBERS, Kind.FLAG: (0, 1), Kind.DATE: (0, 19_723, 19_754, 19_754.5)}
    columns = []
    for field in FIELDS:
        values = rng.choice(pools.get(field.kind, range(len(field.labels))), rows)
        columns.append(Column(field, np.where(rng.random(rows) < 0.1, np.nan, values)))
    return columns


def expressions(depth=3):
    """Expressions over `FIELDS` that yield numbers, flags or labels."""
    return st.one_of([yielding(kind, depth) for kind in VALUES])


@cache
def yielding(kind, depth):
    """Expressions of one kind, at most `depth` operations deep."""
    leaves = _refs(kind) | _cells(kind).map(Const)
    if not depth:
        return st.one_of(_refs(kind), leaves)
    same, flag, number = (yielding(k, depth - 1) for k in (kind, Kind.FLAG, Kind.NUMBER))
    particular = {Kind.NUMBER: _arithmetic, Kind.FLAG: _logic, Kind.CATEGORY: lambda _: []}
    return _any_of(
        leaves,
        same,
        *particular[kind](depth - 1),
        _op(["if"], flag, same, same),
        _op(["fill"], same, same),
        _bands(number, _cells(kind)),
        _lookups(depth - 1, _cells(kind)),
        st.builds(Choice, _some(st.builds(Option, VALUES[kind], number))),
    )


def _arithmetic(depth):
    number, flag = yielding(Kind.NUMBER, depth), yielding(Kind.FLAG, depth)
    weight = st.sampled_from([1.0, -1.0]) | VALUES[Kind.NUMBER]
    terms = _some(st.builds(Term, weight, _any_of(number, number, flag)))
    sums = st.builds(Sum, terms, st.just(0.0) | VALUES[Kind.NUMBER])
    products = _op(["*", "/", "mod"], number, number)
    return [
        *[sums, products] * 4,
        _op(["abs", "log", "floor"], number),
        _op(["round"], number, st.sampled_from([-1.0, 0.0, 2.0]).map(Const)),
        _op(["days"], _refs(Kind.DATE), _refs(Kind.DATE)),
        st.builds(Op, st.sampled_from(["min", "max"]), _some(number)),
        st.builds(Op, st.just("count"), _some(flag)),
    ]


def _logic(depth):
    number, flag, label = (yielding(kind, depth) for kind in VALUES)
    count = st.builds(Op, st.just("count"), _some(flag))
    bound = VALUES[Kind.NUMBER].map(Const)
    comparisons = _op(get_args(Comparison), number, bound | number)
    connectives = st.builds(Op, st.sampled_from(["and", "or"]), _some(flag))

    def between(of):
        low, high = _op([">", ">="], st.just(of), bound), _op(["<", "<="], st.just(of), bound)
        return _op(["and"], low, high) | _op(["and"], high, low)

    def among(kind):
        values = _some(VALUES[kind].map(Const))
        return st.builds(lambda of, values: Op("in", (of, *values)), yielding(kind, depth), values)

    return [
        *[comparisons, connectives, _op(["not"], flag)] * 3,
        _op(get_args(Comparison), count, bound),
        _op(["==", "!="], label, label),
        _op(["is blank"], number | flag | label),
        number.flatmap(between),
        st.one_of([among(kind) for kind in VALUES]),
    ]


def _bands(of, cells):
    bands = _some(st.builds(Band, cells, VALUES[Kind.NUMBER], st.booleans()))
    rising = bands.map(lambda some: tuple(sorted(some, key=lambda b: (b.cut, b.inclusive))))
    return st.builds(Bands, of, rising, cells)


def _lookups(depth, cells):
    def keyed_by(kinds):
        keys = st.tuples(*(yielding(kind, depth) for kind in kinds))
        patterns = st.tuples(*(_some(_cells(kind), least=0) for kind in kinds))
        return st.builds(Lookup, keys, _some(st.builds(Case, patterns, cells), least=0), cells)

    return _some(st.sampled_from(list(VALUES))).flatmap(keyed_by)


def _refs(kind):
    return st.sampled_from([Ref(field.name) for field in FIELDS if field.kind is kind])


@cache
def _cells(kind):
    return _any_of(*[VALUES[kind]] * 7, st.none())


def _op(operators, *args):
    return st.builds(Op, st.sampled_from(operators), st.tuples(*args))


def _some(items, least=1):
    return st.lists(items, min_size=least, max_size=3).map(tuple)


def _any_of(*strategies):
    """Unlike `one_of`, this favours a strategy that is listed several times."""
    return st.integers(0, len(strategies) - 1).flatmap(strategies.__getitem__)
