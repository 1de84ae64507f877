"""Rules across rows as formulas.

Over the whole table as it stands, they are plain references and ranges. Within groups they use
SUMIFS and its kin, and in an order they use an added column that numbers each group's rows.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from manylayer.export.excel.choices import WILDCARD, nested
from manylayer.export.excel.layout import Fragment, Inexpressible, SheetColumn
from manylayer.export.excel.text import BLANK
from manylayer.language.nodes import Across, Expr, op
from manylayer.language.operators.operator import DATE, FLAG, NUMBER, TEXT

if TYPE_CHECKING:
    from manylayer.export.excel.builder import ExcelBuilder

_PLAIN = {"sum": "SUM", "mean": "AVERAGE", "min": "MIN", "max": "MAX", "deviation": "STDEV"}
_WITH_CRITERIA = {
    "sum": "SUMIFS", "mean": "AVERAGEIFS", "min": "_xlfn.MINIFS", "max": "_xlfn.MAXIFS",
}  # fmt: skip
_NO_CRITERION = re.compile(r"(?i)[\W\d]|true|false|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
"""The start of a label that SUMIFS might take for a test, a number or a date."""


def piece(q: ExcelBuilder, expr: Across) -> Fragment:
    name = expr.function
    if expr.on:
        raise Inexpressible("a link to another table")
    by, order = [_key(q, one) for one in expr.by], [_column(q, one) for one in expr.order]
    if name in ("previous", "next") and not (by or order):
        column = q.layout.column(expr.args[0], q.type(expr))
        offset = expr.span if name == "next" else -expr.span
        is_inside = -q.above <= offset <= q.below
        return _read(q, expr, column, column.cell(offset)) if is_inside else Fragment(BLANK, None)
    if name in ("previous", "next"):
        text = _neighbour(q, expr, by)
    elif name == "row_number":
        text = _row_number(by, order)
    elif name == "rank":
        text = _rank(by, [_column(q, one) for one in expr.args])
    elif name.startswith(("running_", "moving_", "group_")):
        text = _reduced(q, expr, by)
    else:
        raise Inexpressible(name)
    keys = (*expr.by, *(expr.args if name == "rank" else expr.order))
    text = q.unless_blank(map(q.of, keys), text)
    is_flag = q.type(expr) is FLAG and name.endswith(("_min", "_max"))
    return Fragment(f"{text}<>0" if is_flag else text, None)


def _read(q: ExcelBuilder, expr: Across, column: SheetColumn, cell: str) -> Fragment:
    """Another row's cell. An added column holds a flag as a number."""
    if q.type(expr) is FLAG and column.type is not FLAG:
        return Fragment(f"{q.read(column, cell).text}<>0", FLAG)
    return q.read(column, cell)


def _column(q: ExcelBuilder, expr: Expr) -> SheetColumn:
    """The column of an expression, in which a flag is a number."""
    if (own := q.type(expr)) is FLAG:
        return q.layout.column(op("count", expr), NUMBER)
    return q.layout.column(expr, own)


def _key(q: ExcelBuilder, expr: Expr) -> SheetColumn:
    labels = q.layout.labels(expr) if q.type(expr) is TEXT else []
    is_odd = any(WILDCARD.search(label) or len(label) > 250 for label in labels)
    if is_odd or len({label.casefold() for label in labels}) < len(labels):
        raise Inexpressible("groups whose labels hold * ? or ~, or differ in case alone")
    return _column(q, op("concat", "k", expr) if any(map(_NO_CRITERION.match, labels)) else expr)


def _places(q: ExcelBuilder, expr: Across) -> SheetColumn:
    return q.layout.column(Across("row_number", by=expr.by, order=expr.order), NUMBER)


def _criteria(by: list[SheetColumn], *, so_far: bool = False) -> list[str]:
    return [f"{key.since(None) if so_far else key.whole},{key.cell()}" for key in by]


def _count_before(by: list[SheetColumn], order: list[SheetColumn], sign: str, tie: str) -> str:
    """How many of the group's rows come first in some order. `tie` decides among equals."""
    for key in reversed(order):
        tie = f"(({key.whole}{sign}{key.cell()})+({key.whole}={key.cell()})*{tie})"
    tests = [f"({key.whole}={key.cell()})" for key in by]
    tests += [f"ISNUMBER({key.whole})" for key in order]
    return f"SUMPRODUCT({'*'.join(tests)}*{tie})"


def _row_number(by: list[SheetColumn], order: list[SheetColumn]) -> str:
    if order:
        return _count_before(by, order, "<", f"(ROW({order[0].whole})<=ROW())")
    return f"COUNTIFS({','.join(_criteria(by, so_far=True))})" if by else "ROW()-1"


def _rank(by: list[SheetColumn], order: list[SheetColumn]) -> str:
    if by or order[1:]:
        return f"1+{_count_before(by, order, '>', '0')}"
    return f"RANK({order[0].cell()},{order[0].whole})"


def _neighbour(q: ExcelBuilder, expr: Across, by: list[SheetColumn]) -> str:
    """INDEX may look into the formula's own column, where SUMIFS would be circular."""
    places, column = _places(q, expr), q.layout.column(expr.args[0], q.type(expr))
    wanted = f"{places.cell()}{'+' if expr.function == 'next' else '-'}{expr.span}"
    tests = [*(f"({key.whole}={key.cell()})" for key in by), f"({places.whole}={wanted})"]
    row = f"SUMPRODUCT({'*'.join(tests)}*(ROW({places.whole})-1))"
    return nested(
        [(f"{row}=0", BLANK)], _read(q, expr, column, f"INDEX({column.whole},{row})").text
    )


def _reduced(q: ExcelBuilder, expr: Across, by: list[SheetColumn]) -> str:
    scope, reduction = expr.function.split("_", 1)
    if not expr.args:
        return (
            f"COUNTIFS({','.join(_criteria(by))})"
            if by
            else f"ROWS($A$2:$A${q.layout.scope.rows + 1})"
        )
    column, least = _column(q, expr.args[0]), expr.span if scope == "moving" else 1
    is_placed = bool(expr.order or (by and scope == "moving"))
    if scope == "moving" and not is_placed and q.above < expr.span - 1:
        return BLANK
    so_far = scope == "running" and not is_placed
    back = None if so_far else expr.span - 1
    cells = column.whole if is_placed or scope == "group" else column.since(back)
    criteria = _criteria(by, so_far=so_far)
    if is_placed:
        places = _places(q, expr)
        criteria.append(f'{places.whole},"<="&{places.cell()}')
        criteria += [f'{places.whole},">"&{places.cell()}-{expr.span}'] * (scope == "moving")
    has_value = f'{cells},"?*"' if column.type is TEXT else f'{cells},"<1E+307"'
    is_plain = not criteria and column.type is not TEXT
    count = f"COUNT({cells})" if is_plain else f"COUNTIFS({','.join([*criteria, has_value])})"
    if reduction == "count":
        return count
    if not (function := (_WITH_CRITERIA if criteria else _PLAIN).get(reduction)):
        raise Inexpressible(f"{expr.function} within groups or in an order")
    if column.type is DATE and q.type(expr) is not DATE:
        raise Inexpressible(f"{expr.function} of dates")
    return nested([(f"{count}<{least}", BLANK)], f"{function}({','.join([cells, *criteria])})")
