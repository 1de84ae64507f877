"""A small ledger, rules across its rows, and faults whose right reports are known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from graphs import concept

from manylayer.model.graph import Graph
from manylayer.model.prediction import predict
from manylayer.tables.column import Column, Field, Kind

ROWS = 60
INPUTS = [
    Field("account", Kind.CATEGORY, ("a", "b", "c")),
    Field("day", Kind.NUMBER),
    Field("amount", Kind.NUMBER, decimals=2),
]


def graph_of(rules):
    """Every concept is an amount in cents, but for `name`."""

    def made(name, rule):
        field = Field(name, Kind.CATEGORY) if name == "name" else replace(INPUTS[2], name=name)
        return replace(concept(name, rule, noise=1e-9), field=field)

    return Graph(INPUTS, map(made, rules, rules.values()), {"id": "identifier"})


def ledger(graph):
    """The accounts take turns, two rows of each to a day. A recurrence opens at 100."""
    place = np.arange(ROWS, dtype=float)
    cells = [place % 3, place // 6, np.random.default_rng(0).uniform(1, 99, ROWS).round(2)]
    columns = {field.name: Column(field, one) for field, one in zip(INPUTS, cells, strict=True)}
    for name in [*graph.recurrences][:1]:
        first = next(one for one in graph.concepts if one in graph.recurrences[name])
        columns[first] = Column(graph.fields[first], np.where(place < 3, 100, np.nan))
    columns |= predict(graph, ROWS, columns, given=True).columns
    table = {name: column.values.round(2) for name, column in columns.items()}
    return table | {"account": np.array(["a", "b", "c"] * (ROWS // 3)), "id": place.astype(int) + 1}


class Case(NamedTuple):
    rules: dict[str, str]
    slips: list[tuple[str, int | slice, float]]
    """Each adds an amount to a column at some positions."""
    wrong: list[tuple[int, str]]


RECURRENCE = {"balance": "previous(balance, by=account, order=day) + amount"}
RUNNING = {"balance": "running_sum(amount, by=account, order=day) + 100"}
TWO_COLUMNS = {"opening": "previous(balance, by=account)", "balance": "opening - amount"}
ONWARDS = slice(30, None, 3)
FAULTS = {
    "mistyped": ([("balance", 30, 5)], [31]),
    "carried on": ([("balance", ONWARDS, 5)], [31]),
    "wrong input": ([("amount", 30, 5)], [31]),
    "two in a row": ([("balance", 30, 5), ("balance", 33, 9)], [31, 34]),
    "one between": ([("balance", 30, 5), ("balance", 36, 9)], [31, 37]),
    "mistyped after a slip": ([("balance", ONWARDS, 5), ("balance", 42, 9)], [31, 43]),
}
CASES = {
    f"{kind}, {fault}": Case(rules, slips, [(row, "balance") for row in rows])
    for kind, rules in {"recurrence": RECURRENCE, "running sum": RUNNING}.items()
    for fault, (slips, rows) in FAULTS.items()
} | {
    "two columns": Case(
        TWO_COLUMNS, [("balance", 30, 5), ("opening", 40, 5)], [(31, "balance"), (41, "opening")]
    ),
    "read by a later rule": Case(
        RECURRENCE | {"fee": "2*balance"}, [("balance", 30, 5)], [(31, "balance")]
    ),
    "a wrong cell in a window": Case(
        {"fee": "2*amount", "y": "moving_sum(fee, 3) + group_sum(fee, by=account)"},
        [("fee", 30, 5)],
        [(31, "fee")],
    ),
    "a total that repeats": Case(
        {"y": "group_sum(amount, by=account)"},
        [("amount", 30, 5), ("y", [4, 7], 1)],
        [(1, "y"), (5, "y"), (8, "y")],
    ),
}


def spoilt(name):
    """A case's graph, its table, and the wrong cells."""
    rules, slips, wrong = CASES[name]
    table = ledger(graph := graph_of(rules))
    for column, rows, amount in slips:
        table[column][rows] = (table[column][rows] + amount).round(2)
    return graph, table, wrong
