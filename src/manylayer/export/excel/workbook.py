"""The exported workbook. Each formula is saved with the value that `predict` gives."""

from collections.abc import Iterator, Mapping
from itertools import chain, groupby, zip_longest

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.export.excel.builder import ExcelBuilder
from manylayer.export.excel.layout import LOOKUPS, Inexpressible, SheetColumn, SheetLayout
from manylayer.export.excel.text import (
    FIRST_DAY,
    LAST_DAY,
    can_fail,
    constant,
    fits,
    in_rows,
    joined,
)
from manylayer.files import StrPath, replacing
from manylayer.language.blanks import blanking
from manylayer.language.canonical import canonical
from manylayer.language.nodes import Across, Const, Expr, Op, parents, walk
from manylayer.language.operators.operator import DATE, FLAG, NUMBER, TEXT
from manylayer.language.types import type_of
from manylayer.model.concept import disagree
from manylayer.model.graph import Graph
from manylayer.model.passes import Parts
from manylayer.model.predicting import read_inputs
from manylayer.model.prediction import as_column, cells, predict
from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import MILLISECONDS_A_DAY, Column, Field, Floats, Kind, Mask
from manylayer.tables.table import Table
from manylayer.tables.typed.spelling import spell
from manylayer.tables.writing.workbook import (
    Cell,
    Worksheet,
    sheet_columns,
    too_large,
    write_sheets,
)

_MOST_SHOWN_DECIMALS = 6


def write_excel(graph: Graph, source: object, path: StrPath) -> int:
    """Write the table with its rules as formulas. Tells how many of its cells they change."""
    plain = {name: one.field for name, one in graph.concepts.items() if one.is_dependency}
    graph = graph.changed(
        inputs=(graph.inputs | plain).values(),
        concepts=(one for name, one in graph.concepts.items() if name not in plain),
    )
    if not graph.concepts:
        raise InputError("The model has no rules to export. Learn one with a target: -t COLUMN.")
    table = Parts(source, graph).whole()
    inputs = read_inputs(graph, table)
    garbled = table.garbled(inputs.values())
    starts = _starts(graph, table, inputs)
    prediction = predict(graph, table.rows, inputs | starts, given=True, garbled=garbled)
    filled = table.with_columns(prediction.columns.values())
    stored = list(map(filled.stored, filled.names))
    if (held := sheet_columns(stored, table.rows + 1)) is None:
        raise too_large(str(path), "Export to SQL, or give fewer rows.")
    layout = SheetLayout(filled.names, graph.fields, prediction.scope)
    unread = {n: as_text(table.stored(n).cells.filter(rows)) for n, rows in garbled.items()}
    columns: dict[str, Iterator[object]] = dict(zip(filled.names, map(iter, held), strict=True))
    for name, column in inputs.items():
        _check_dates(name, column.values if column.field.kind is Kind.DATE else np.empty(0))
        columns[name] = _input(column, table, garbled.get(name))
    for name, concept in graph.concepts.items():
        own = {root: unread[root] for root in graph.upstream([name]) if root in unread}
        formulas = _formulas(layout, layout.columns[name], concept.formula, own)
        for row in np.flatnonzero(prediction.kept[name]).tolist():
            formulas[row] = ""
        columns[name] = _computed(prediction.columns[name], formulas)
    headers, added = [column.header for column in stored], list[Iterator[object]]()
    while len(added) < len(layout.helpers):  # one may need another
        expr, helper = [*layout.helpers.items()][len(added)]
        values = as_column(helper.field, layout.scope.evaluate(expr), layout.scope)
        added.append(_computed(values, _formulas(layout, helper, expr, {})))
        headers.append(helper.field.name)
    sheets = [Worksheet("table", chain([headers], zip(*columns.values(), *added, strict=True)))]
    sheets += [Worksheet(LOOKUPS, zip_longest(*layout.lookups))] if layout.lookups else []
    with replacing(path) as draft:
        write_sheets(sheets, draft)
    return _changes(graph, table, layout)


def _starts(graph: Graph, table: Table, inputs: Mapping[str, Column]) -> dict[str, Column]:
    """The cells from which a recurrence starts, such as an opening balance. They stay constants."""
    names = [name for name in graph.concepts if name in table.names and graph.recurrences]
    stated = {name: table.read_as(graph.fields[name]) for name in names}
    if not stated:
        return {}
    scope = predict(graph, table.rows, {**inputs, **stated}, given=True).scope
    starts = {}
    for name in filter(stated.__contains__, graph.recurrences):
        has_none = np.isnan(scope.evaluate(graph.concepts[name].formula))
        starts[name] = Column(stated[name].field, np.where(has_none, stated[name].values, np.nan))
    return starts


def _formulas(
    layout: SheetLayout, column: SheetColumn, rule: Expr, garbled: Mapping[str, pl.Series]
) -> list[str]:
    """A column's formula in each row. It differs near an end, where there are no rows to read."""
    name, rows, rule = column.field.name, layout.scope.rows, _plainly_trimmed(rule, layout)
    reach = max((node.span for node in walk(rule) if isinstance(node, Across)), default=0)
    for node in walk(rule):
        if not isinstance(node, Const) and type_of(node, layout.fields) is DATE:
            _check_dates(name, layout.scope.evaluate(node))
    formulas: list[str] = []
    try:
        for room, run in groupby((min(k, reach), min(rows - 1 - k, reach)) for k in range(rows)):
            text, first = (
                _formula(layout, column, canonical(rule), garbled, *room),
                len(formulas) + 2,
            )
            formulas += in_rows(text, range(first, first + len(list(run))))
            if not fits(formulas[-1]):
                raise Inexpressible("so long or deep a formula")
    except Inexpressible as error:
        raise InputError(
            f"Excel cannot express {error}, which {name!r} needs. Export the model to SQL, or "
            "take the rule out with update --drop."
        ) from None
    return formulas


def _formula(
    layout: SheetLayout,
    column: SheetColumn,
    rule: Expr,
    garbled: Mapping[str, pl.Series],
    above: int,
    below: int,
) -> str:
    """The cells that the rule cannot do without are tested first, so the rest reads plainly."""
    known = [layout.columns[name] for name in parents(rule) if name in blanking(rule)]
    q = ExcelBuilder(layout, [one.field.name for one in known], above, below)
    is_flag = q.type(rule) is FLAG
    value = q.of(rule, NUMBER if column.type is FLAG and not is_flag else column.type).text
    value = column.written(value, is_flag=is_flag)
    value = f'IFERROR({value},"")' if can_fail(value) else value
    numbers = [one for one in known if one.type not in (FLAG, TEXT)]
    tests = [one.has_value(one.cell()) for one in known if len(numbers) < 2 or one not in numbers]
    if numbers[1:]:
        tests.append(f"COUNT({','.join(one.cell() for one in numbers)})={len(numbers)}")
    for name, texts in garbled.items():  # whatever rests on a cell that cannot be read is blank
        if (one := layout.columns[name]).type in (FLAG, TEXT):
            tests += (joined("<>", [one.cell(), constant(text)]) for text in texts.unique().sort())
        elif one not in numbers:
            tests.append(f"NOT(ISTEXT({one.cell()}))")
    test = f"AND({','.join(tests)})" if tests[1:] else "".join(tests)
    return f'=IF({test},{value},"")' if test else f"={value}"


def _plainly_trimmed(rule: Expr, layout: SheetLayout) -> Expr:
    """To trim only the ends takes a long formula. Where no text has two spaces, TRIM does it."""
    match rule:
        case Op("if", (test, inner, Const(None) as blank)):
            return Op("if", (test, _plainly_trimmed(inner, layout), blank))
        case Op("cell", (text,)):
            parts = (one for one in walk(text) if type_of(one, layout.fields) is TEXT)
            if not any("  " in label for part in parts for label in layout.labels(part)):
                return Op("trim", (text,))
    return rule


def _check_dates(name: str, days: Floats) -> None:
    if ((days < FIRST_DAY) | (days >= LAST_DAY + 1)).any():
        raise InputError(
            f"Column {name!r} holds or needs a date before March 1900 or after 9999, which Excel "
            "cannot calculate with. Export the model to SQL, or leave out those rows."
        )


def _input(column: Column, table: Table, garbled: Mask | None) -> Iterator[object]:
    """An input's cells as the model reads them. One that cannot be read stays as it was typed."""
    values, form = _values(column), _number_format(column.field)
    texts = as_text(table.stored(column.name).cells)
    for row in np.flatnonzero(garbled).tolist() if garbled is not None else ():
        values[row] = texts[row]
    return (Cell(value, form=form) for value in values)


def _computed(column: Column, formulas: list[str]) -> Iterator[object]:
    form = _number_format(column.field)
    return (Cell(*own, form=form) for own in zip(_values(column), formulas, strict=True))


def _values(column: Column) -> list[object]:
    is_timed = column.field.kind in (Kind.TIME, Kind.DURATION)
    cells = pl.Series(column.values, nan_to_null=True) if is_timed else spell(column)
    return cells.to_list()


def _number_format(field: Field) -> str:
    """A number keeps its decimals and its unit, and a time is shown as one."""
    if field.kind is not Kind.NUMBER:
        dated = "yyyy-mm-dd" if field.tick == MILLISECONDS_A_DAY else "yyyy-mm-dd hh:mm:ss"
        return {Kind.DATE: dated, Kind.TIME: "hh:mm:ss", Kind.DURATION: "[h]:mm:ss"}.get(
            field.kind, ""
        )
    decimals = field.decimals - 2 * (field.unit == "%")
    digits = f"0.{'0' * decimals}" if 0 < decimals <= _MOST_SHOWN_DECIMALS else "General"
    if field.unit == "%":
        return "0%" if digits == "General" else f"{digits}%"
    unit = "".join(f"\\{sign}" for sign in field.unit)
    return f"{unit}{digits}" if field.unit in ("$", "£", "¥") else f"{digits} {unit}".strip()


def _changes(graph: Graph, table: Table, layout: SheetLayout) -> int:
    """How many of the table's own values are not what the formulas give."""
    count, scope = 0, layout.scope
    for name in (name for name in graph.concepts if name in table.names):
        concept, computed = graph.concepts[name], scope.values[name]
        actual = cells(scope, concept.field, {name: table.read_as(concept.field)})
        is_lost = np.isnan(computed) & ~np.isnan(actual)
        count += int(np.count_nonzero(disagree(actual, computed, concept.allowance) | is_lost))
    return count
