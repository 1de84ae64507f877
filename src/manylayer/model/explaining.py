"""One row of a table explained: its cells are read, changed as asked, and run through the rules."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral

import polars as pl

from manylayer.errors import InputError, InputWarning, quietly, warn
from manylayer.model.explanation import Step, explain, final_concepts
from manylayer.model.graph import Graph
from manylayer.model.other_rows import OtherRows, other_rows
from manylayer.model.passes import Parts, parts_of
from manylayer.model.prediction import needed_inputs, needed_whole
from manylayer.tables import names
from manylayer.tables.cells.notation import Notation
from manylayer.tables.column import Column, Field, Kind, Part
from manylayer.tables.stored import cells_of
from manylayer.tables.table import Table, read_table
from manylayer.tables.table_file import TableFile
from manylayer.words import counted

_SCHEMA = dict.fromkeys(Step._fields, pl.String) | {"depth": pl.Int64, "share": pl.Float64}


def explain_row(
    graph: Graph, source: object, row: int, targets: Iterable[str], changes: Mapping[str, object]
) -> list[Step]:
    """The steps behind the targets, or behind every concept if none is named."""
    parts = Parts(source, graph) if graph.across else None
    table, at = _part_with(parts or parts_of(source, graph=graph), row)
    wanted = graph.match(targets)
    fields = graph.fields
    read = [*needed_inputs(graph), *(name for name in graph.concepts if name in table.names)]
    columns = [table.read_as(fields[name]) for name in read]
    garbled = [name for name, rows in table.garbled(columns).items() if rows[at]]
    cells = {one.name: one.take(slice(at, at + 1)) for one in columns}
    changed, file = {}, source if isinstance(source, TableFile) else None
    for given, value in changes.items():
        name = names.find(graph.own_name(given), list(fields), owner="model")
        if name in cells or name in graph.concepts:
            field = cells[name].field if name in cells else fields[name]  # as this table spells it
            changed[name] = _cell(field, value, file, may_be_blank=name in graph.inputs)
        else:
            warn(f"No rule reads {name!r}, so setting it changes nothing.")
    others = _others(graph, parts, row - 1, changed) if parts else (OtherRows(), OtherRows())
    return explain(graph, cells, wanted[::-1] or final_concepts(graph), changed, garbled, others)


def _others(
    graph: Graph, parts: Parts, at: int, changes: Mapping[str, Column]
) -> tuple[OtherRows, OtherRows]:
    """What a row reads of the others, without the changes and with them."""
    graph = graph.up_to(graph.across)
    table, fields = parts.columns(needed_whole(graph)), graph.fields
    with quietly():
        columns = {name: table.read_as(fields[name]) for name in table.names}
    whole = Part(table.rows, columns, table.garbled(columns.values()))
    before = other_rows(graph, whole, at, {})
    return before, other_rows(graph, whole, at, changes) if changes else before


def steps_frame(steps: list[Step]) -> pl.DataFrame:
    """A dataframe with one row for each step."""
    return pl.DataFrame(steps, schema=_SCHEMA, orient="row")


def _part_with(parts: Iterable[Table], row: int) -> tuple[Table, int]:
    """The part that holds a row, and the row's position in it. Later parts are not read."""
    rows = 0
    for part in parts:
        if isinstance(row, Integral) and rows < row <= rows + part.rows:
            return part, row - rows - 1
        rows += part.rows
    raise InputError(
        f"There is no row {row!r}: the table has {counted(rows, 'row')}, counted from 1."
    )


def _cell(field: Field, value: object, file: TableFile | None, *, may_be_blank: bool) -> Column:
    """A value read as a cell of the column would be, except that it must be readable."""
    problem = f"Cannot set {field.name!r} to {value!r}."
    with warnings.catch_warnings():
        if field.kind is not Kind.CATEGORY:
            warnings.simplefilter("error", InputWarning)
        try:
            stored = read_table({field.name: [value]}).stored(field.name)
            notation = Notation(file).open(cells_of([stored]))
            cell = Table([replace(stored, notation=notation)]).read_as(field)
        except (InputWarning, InputError):
            if field.decimal_comma:
                raise InputError(f"{problem} Give a number with a decimal comma.") from None
            raise InputError(f"{problem} Give a plain {field.kind} value.") from None
    if not may_be_blank and not cell.known.all():
        raise InputError(f"{problem} A concept cannot be set to a blank; give it a value.")
    return cell
