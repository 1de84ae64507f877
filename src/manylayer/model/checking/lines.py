"""Faults as lines that a file or a dataframe can hold."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from manylayer.files import StrPath
from manylayer.language.nodes import Value
from manylayer.language.printing import name_text, rule_text
from manylayer.model.checking.accepting import Accepted
from manylayer.model.checking.faults import Cause, Fault, Suspect
from manylayer.model.graph import Graph
from manylayer.model.values import cell_text
from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import Kind
from manylayer.tables.stored import Stored, store
from manylayer.tables.table import Table, write_parts
from manylayer.tables.writing.formulas import inert

_OWN_COLUMNS = ("row", "column", "actual", "expected", "rule", "suspect", "accepted")
ADDRESS = ("sheet", "cell")
"""The columns that the lines have too if the table is a workbook's."""


class Lines:
    """The values are numbers if every concept's are, so no fault changes a column's type.

    Attributes:
        headers: What the keys are called among the lines' own columns.
    """

    def __init__(self, graph: Graph, keys: list[str], *, has_addresses: bool) -> None:
        self._graph, self._fields, self._keys = graph, graph.fields, keys
        self._has_addresses, own = has_addresses, _OWN_COLUMNS + ADDRESS * has_addresses
        self.headers = [f"key_{key}" if key in own else key for key in keys]
        shown = [*graph.concepts, *(key.columns[0] for key in graph.profile.foreign_keys)]
        self._is_numeric = all(self._fields[name].kind is Kind.NUMBER for name in shown)
        self._rule = cache(self._rule_text)

    def of(
        self, part: Table, faults: list[Fault], before: int, earlier: Accepted | None
    ) -> tuple[Table, list[bool]]:
        """The lines for a part that comes after so many rows, and which of them are accepted."""
        rows = np.array([fault.row for fault in faults], np.int64)
        lines = {"row": Stored("row", "row", pl.Series(rows + before))}
        for header, key in zip(self.headers, map(part.stored, self._keys), strict=True):
            # The cells are as they came, since a key must not be tidied.
            lines[header] = replace(key.take(rows - 1), name=header, header=header)
        lines |= {column.name: column for column in self._described(faults)}
        if self._has_addresses:
            schema = dict.fromkeys(ADDRESS, pl.String)
            frame = pl.DataFrame(addresses(part, faults), schema, orient="row")
            lines |= {column.name: column for column in store(ADDRESS, frame.get_columns())}
        accepted = earlier.among(lines) if earlier else [False] * len(faults)
        if earlier:
            flags = pl.Series(accepted, dtype=pl.Boolean)
            lines["accepted"] = Stored("accepted", "accepted", flags)
        return Table(lines.values()), accepted

    def _described(self, faults: list[Fault]) -> list[Stored]:
        @cache
        def text(name: str, value: Value) -> str | None:
            return cell_text(self._fields[name], value) or None

        def mend(suspect: Suspect) -> str:
            return f"{name_text(suspect.column)} = {text(*suspect[:2])}{suspect.place}"

        def line(fault: Fault) -> tuple[str | None, ...]:
            name = fault.column
            if fault.cause is Cause.REPEATED:
                return name, None, None, fault.rule_of, f"row {fault.expected}"
            values = text(name, fault.actual), text(name, fault.expected)
            suspects = " or ".join(map(mend, fault.suspects)) or None
            return name, *values, self._rule(name, fault.rule_of), suspects

        schema = dict.fromkeys(_OWN_COLUMNS[1:-1], pl.String)
        frame = pl.DataFrame(list(map(line, faults)), schema, orient="row")
        if self._is_numeric:
            frame = frame.cast({"actual": pl.Float64, "expected": pl.Float64})
        return store(frame.columns, frame.get_columns())

    def _rule_text(self, column: str, rule_of: str) -> str:
        if rule_of not in self._graph.concepts:
            return rule_of
        text = rule_text(self._graph.concepts[rule_of].rule)
        return text if rule_of == column else f"{name_text(rule_of)} = {text}"


def addresses(part: Table, faults: list[Fault]) -> list[tuple[str | None, str | None]]:
    """Each cell's sheet and address, if it has them."""
    places, sites = part.places, {name: part.stored(name).site for name in part.names}
    return [
        (site.sheet, site.address(places[fault.row - 1]))
        if (site := sites.get(fault.column))
        else (None, None)
        for fault in faults
    ]


def as_found(part: Table, faults: list[Fault]) -> list[str | None]:
    """For people, what each cell holds that has no value: its text, or a word for nothing."""
    found: list[str | None] = [None] * len(faults)
    for name in {fault.column for fault in faults if fault.cause is not Cause.BROKEN}:
        at = [k for k, f in enumerate(faults) if f.column == name and f.cause is not Cause.BROKEN]
        texts = as_text(part.stored(name).cells.gather([faults[k].row - 1 for k in at]))
        for k, text in zip(at, texts, strict=True):
            found[k] = (text or "").strip() or "(blank)"
    return found


def write_lines(batches: Iterable[Table], path: StrPath) -> None:
    """Text files get opened in spreadsheets, so their lines can run nothing."""

    def fit(batch: Table) -> Table:
        columns = [replace(batch.stored(name), untyped=False) for name in batch.names]
        is_delimited = str(path).lower().removesuffix(".gz").endswith((".csv", ".tsv"))
        return Table(map(inert, columns) if is_delimited else columns)

    write_parts(map(fit, batches), path)
