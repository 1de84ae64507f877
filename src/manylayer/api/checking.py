"""A table checked against a graph: the faults, as lines that a file or a dataframe can hold."""

import math
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from manylayer.api.accepting import accepted_among, is_clean_output
from manylayer.api.spreadsheet import inert
from manylayer.errors import InputError, InputWarning
from manylayer.files import StrPath
from manylayer.graph.checking import Fault, Findings, check
from manylayer.graph.concept import Status
from manylayer.graph.graph import Graph
from manylayer.graph.patterns import Pattern, patterns
from manylayer.graph.text import name_text, rule_text
from manylayer.graph.values import cell_text, fields_of
from manylayer.tables import names
from manylayer.tables.column import Column, Kind
from manylayer.tables.frames import to_polars
from manylayer.tables.stored import Stored, store
from manylayer.tables.table import Table, read_table

_OWN_COLUMNS = ("row", "column", "actual", "expected", "rule", "suspect", "accepted")


@dataclass(frozen=True, slots=True, eq=False)
class Audit:
    """What a check found, with one line for each fault."""

    graph: Graph
    table: Table
    findings: Findings
    lines: dict[str, Stored]
    keys: list[str]
    """Which of the lines' columns are keys."""
    accepted: list[bool]

    def frame(self) -> pl.DataFrame:
        return to_polars(list(self.lines.values()))

    def write(self, path: StrPath) -> None:
        """Write the lines. Text files get opened in spreadsheets, so theirs can run nothing."""
        columns = [replace(column, untyped=False) for column in self.lines.values()]
        is_typed = str(path).lower().endswith(".parquet")
        Table(columns if is_typed else map(inert, columns)).write(path)


def audit(
    graph: Graph,
    source: object,
    keys: Iterable[str] = (),
    tolerance: float = 0.0,
    accept: object = None,
) -> Audit:
    """Check a file or dataframe. `accept` holds the lines of an earlier check."""
    if not 0 <= tolerance < math.inf:
        raise InputError(f"The tolerance is {tolerance}. Give a finite number, 0 or more.")
    stored = _stored(source)
    table = Table(stored.values())
    key_columns = [stored[name] for name in names.match(keys, table.names)]
    earlier = {} if accept is None or is_clean_output(accept) else _stored(accept)
    findings = check_table(graph, table, tolerance)
    rows = pl.Series([fault.row for fault in findings.faults], dtype=pl.Int64)
    picked = [_key(column, rows) for column in key_columns]
    columns = [Stored("row", "row", rows), *picked, *_described(graph, findings.faults)]
    lines, key_names = {column.name: column for column in columns}, [key.name for key in picked]
    accepted = [False] * len(rows)
    if accept is not None:
        accepted = accepted_among(lines, earlier, key_names)
        lines["accepted"] = Stored("accepted", "accepted", pl.Series(accepted, dtype=pl.Boolean))
    return Audit(graph, table, findings, lines, key_names, accepted)


def check_table(graph: Graph, table: Table, tolerance: float = 0.0) -> Findings:
    """The faults. A table on which the rules cannot run is refused, lest it seem to pass."""
    rules = [concept for concept in graph.concepts.values() if concept.status.is_rule]
    needed = {parent for rule in rules for parent in rule.parents if parent in graph.inputs}
    useful = {name for one in graph.concepts.values() for name in (one.name, *one.parents)}
    columns = {
        name: table.read_as(field)
        for name, field in fields_of(graph).items()
        if name in needed or (name in useful and name in table.names)
    }
    findings = check(graph, table.rows, columns, tolerance)
    if rules and not findings.checked:
        lacking = [name for name in graph.concepts if name not in columns]
        raise InputError(f"No rule can be checked on this table. Add {names.quoted(lacking)}.")
    return findings


def fault_patterns(graph: Graph, table: Table, faults: list[Fault]) -> dict[str, list[Pattern]]:
    """What each concept's faults have in common. Any column of the table may hold the clue."""
    columns = {}
    # Nobody asked for these columns to be read, so their oddities are no news.
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        for name in table.names if len(faults) > 1 else ():
            with suppress(InputError):
                if isinstance(column := table.infer(name), Column):
                    columns[name] = column
    return patterns(graph, faults, columns)


def count_faults(graph: Graph, table: Table) -> int:
    """The wrong cells of the table that the graph was learned from, whose oddities are known."""
    if all(concept.status is not Status.NEAR for concept in graph.concepts.values()):
        return 0
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return len(check_table(graph, table).faults)


def _stored(source: object) -> dict[str, Stored]:
    """The cells as they came, since a key must not be tidied."""
    table = read_table(source)
    return {name: table.stored(name) for name in table.names}


def _key(column: Stored, rows: pl.Series) -> Stored:
    name = f"key_{column.name}" if column.name in _OWN_COLUMNS else column.name
    return Stored(name, name, column.cells.gather(rows - 1), column.untyped)


def _described(graph: Graph, faults: list[Fault]) -> list[Stored]:
    """The values are numbers if every concept's are, so that no fault changes a column's type."""
    fields = fields_of(graph)
    rule = cache(lambda name: rule_text(graph.concepts[name].rule))
    records = [
        (
            column,
            cell_text(fields[column], actual),
            cell_text(fields[column], expected),
            rule(column) if rule_of == column else f"{name_text(rule_of)} = {rule(rule_of)}",
            " or ".join(f"{name_text(n)} = {cell_text(fields[n], v)}" for n, v in suspects) or None,
        )
        for _, column, actual, expected, rule_of, suspects in faults
    ]
    frame = pl.DataFrame(records, dict.fromkeys(_OWN_COLUMNS[1:-1], pl.String), orient="row")
    if all(concept.field.kind is Kind.NUMBER for concept in graph.concepts.values()):
        frame = frame.cast({"actual": pl.Float64, "expected": pl.Float64})
    return store(frame.columns, frame.get_columns())
