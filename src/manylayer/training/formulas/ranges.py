"""The spreadsheet functions that take ranges: sums and the like, ranks, and lookups."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from manylayer.language.canonical import is_number
from manylayer.language.nodes import (
    Across,
    Band,
    Bands,
    Case,
    Const,
    Expr,
    Lookup,
    Ref,
    Value,
    op,
    weighted,
)
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.training.formulas.references import RowSpan
from manylayer.training.formulas.syntax import Node, OtherForm, SheetCall, Untranslatable

if TYPE_CHECKING:
    from manylayer.training.formulas.translation import Translator

_CRITERION = re.compile(r"(<=|>=|<>|[<>=])(-?[0-9]+\.?[0-9]*)")


def shifted(value: Expr, offset: int) -> Expr:
    """The value so many rows further down, or up if that is negative."""
    return Across("next" if offset > 0 else "previous", (value,), abs(offset)) if offset else value


def spelled(t: Translator, value: Value, column: Expr) -> Value:
    """A constant as a column spells it, since a spreadsheet ignores case when it compares."""
    if not (isinstance(value, str) and isinstance(column, Ref)):
        return value
    labels, words = t.fields[column.name].labels, t.words(column)
    known = {label.casefold(): label for label in labels}
    known_words = dict(zip(map(str.casefold, words), (False, True), strict=False))
    return value if value in labels else (known | known_words).get(value.casefold(), value)


def _over(reduction: str, span: RowSpan, value: Expr, by: Sequence[Expr] = ()) -> Expr:
    """A sum, count, mean, min, max or deviation over some rows."""
    _, first, last = span
    size = 1 if first is None or last is None else last - first + 1
    scope = "moving" if first is not None else "group" if last is None else "running"
    if (scope, reduction) == ("running", "mean"):
        return op("/", _over("sum", span, value, by), _over("count", span, value, by))
    name, is_odd = f"{scope}_{reduction}", first is not None and last is None
    if name not in ROW_FUNCTIONS or is_odd or size < 1 or (by and (last or first is not None)):
        raise Untranslatable(f"a {reduction} over these rows")
    return shifted(Across(name, (value,), size, tuple(by)), last or 0)


def _column(t: Translator, node: Node) -> tuple[RowSpan, Ref]:
    if not (span := t.span(node)) or len(span.names) != 1:
        raise OtherForm
    return span, Ref(span.names[0])


def _reduced(reduction: str, t: Translator, *nodes: Node) -> Expr:
    """A sum or the like, down one column or along one row. Blanks are passed over."""

    def values(node: Node) -> list[Expr]:
        if not (span := t.span(node)) or (span.first is not None and span.first == span.last):
            return [one for one in chain(*t.grid(node)) if one != Const(None)]
        if nodes[1:] and reduction not in ("sum", "min", "max"):
            raise OtherForm
        return [_over(reduction, *_column(t, node))]

    parts = [one for node in nodes for one in values(node)]
    filled = [t.filled(one, 0.0) for one in parts]
    if len(parts) == 1 and (reduction != "count" or isinstance(parts[0], Across)):
        return filled[0]
    total = weighted((1, one) for one in filled)
    present = op("count", *(op("not", op("is blank", one)) for one in parts))
    if not parts or reduction == "deviation":
        raise OtherForm
    if reduction in ("sum", "count"):
        return total if reduction == "sum" else present
    return (
        op("/", total, present)
        if reduction == "mean" and filled != parts
        else op(reduction, *parts)
    )


def _reduced_if(reduction: str, t: Translator, of: Node, *conditions: Node) -> Expr:
    """Over the rows that share some of this row's values, or that meet a fixed test."""
    (span, value), by, tests = _column(t, of), [], []
    if len(conditions) % 2:
        raise OtherForm
    for cells, criterion in zip(conditions[::2], conditions[1::2], strict=True):
        own, key = _column(t, cells)
        match t.value(criterion):
            case _ if own[1:] != span[1:]:
                raise OtherForm
            case same if same == key:
                by.append(key)
            case Const(str(text)) if match := _CRITERION.fullmatch(text):
                tests.append(t.value(SheetCall(match[1], (key, Const(float(match[2]))))))
            case Const(wanted) if not re.search("^[<>=]|[*?]|^$", str(wanted)):
                tests.append(t.value(SheetCall("=", (key, Const(wanted)))))
            case _:
                raise OtherForm
    if not tests:
        return _over(reduction, span, value, by)
    test, otherwise = (
        op("and", *tests) if tests[1:] else tests[0],
        0.0 if reduction == "sum" else None,
    )
    return _over(reduction, span, op("if", test, value, otherwise), by)


def _rank(t: Translator, of: Node, among: Node, rising: Node | None = None) -> Expr:
    span, value = _column(t, among)
    if span[1:] != (None, None) or t.value(of) != value:
        raise OtherForm
    is_rising = rising is not None and _constant(t, rising)
    return Across("rank", (weighted([(-1 if is_rising else 1, value)]),))


def _row(t: Translator, cell: Node | None = None) -> Expr:
    span = t.span(cell) if cell else RowSpan((), 0, 0)
    if t.row is None or not span or span.first is None:
        raise OtherForm
    return weighted([(1, Across("row_number"))], int(t.references.site.rows[0]) + span.first)


def _rows(t: Translator, cells: Node) -> Expr:
    if _column(t, cells)[0][1:] != (None, 0):
        raise OtherForm
    return Across("row_number")


def _constant(t: Translator, node: Node) -> Value:
    if not isinstance(value := t.value(node), Const):
        raise OtherForm
    return value.value


def _constants(t: Translator, node: Node) -> list[list[Value]]:
    return [[_constant(t, cell) for cell in row] for row in t.grid(node)]


def _looked_up(
    t: Translator, node: Node, keys: list[Value], values: list[Value], *, is_exact: bool
) -> Expr:
    """The value at the first key that is equal, or else at the last that is not greater."""
    key, pairs = (
        t.value(node),
        [pair for pair in zip(keys, values, strict=False) if pair[0] is not None],
    )
    if is_exact:
        kinds = [tuple(isinstance(cell, str) for cell in pair) for pair in pairs]
        # A range of whole columns starts with their names.
        has_names = len(kinds) > 2 and kinds[0] == (True, True) and kinds[0] not in kinds[1:]
        firsts: dict[Value, Value] = {}
        for one, value in pairs[has_names:]:
            firsts.setdefault(spelled(t, one, key), value)
        return Lookup((key,), tuple(Case(((one,),), value) for one, value in firsts.items()), None)
    steps = [(cut, value) for cut, value in pairs if is_number(cut)]
    if not steps or any(low >= high for (low, _), (high, _) in pairwise(steps)):
        raise OtherForm
    below = [None, *(value for _, value in steps)]
    return Bands(key, tuple(map(Band, below, (cut for cut, _ in steps))), below[-1])


def _vlookup(t: Translator, key: Node, cells: Node, place: Node, near: Node | None = None) -> Expr:
    rows, at = _constants(t, cells), _constant(t, place)
    if not (is_number(at) and 1 <= at <= len(rows[0])):
        raise OtherForm
    keys, values = [row[0] for row in rows], [row[int(at) - 1] for row in rows]
    return _looked_up(t, key, keys, values, is_exact=near is not None and not _constant(t, near))


def _lookup(t: Translator, key: Node, keys: Node, values: Node, *, is_exact: bool = False) -> Expr:
    listed = (list(chain(*_constants(t, cells))) for cells in (keys, values))
    return _looked_up(t, key, next(listed), next(listed), is_exact=is_exact)


def _xlookup(t: Translator, key: Node, keys: Node, values: Node, other: Node | None = None) -> Expr:
    found = _lookup(t, key, keys, values, is_exact=True)
    return found if other is None else op("fill", found, t.value(other))


def _index(t: Translator, values: Node, place: Node) -> Expr:
    match place:
        case SheetCall("MATCH", (key, keys, *kind)) if (
            given := [_constant(t, k) for k in kind]
        ) != [-1]:
            return _lookup(t, key, keys, values, is_exact=given == [0])
    raise OtherForm


_REDUCTIONS = {"SUM": "sum", "AVERAGE": "mean", "MIN": "min", "MAX": "max"}

RANGE_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **{name: partial(_reduced, reduction) for name, reduction in _REDUCTIONS.items()},
    **{f"{name}IFS": partial(_reduced_if, reduction) for name, reduction in _REDUCTIONS.items()},
    **dict.fromkeys(("COUNT", "COUNTA"), partial(_reduced, "count")),
    **dict.fromkeys(("STDEV", "STDEV.S"), partial(_reduced, "deviation")),
    "SUMIF": lambda t, keys, test, of=None: _reduced_if("sum", t, of or keys, keys, test),
    "AVERAGEIF": lambda t, keys, test, of=None: _reduced_if("mean", t, of or keys, keys, test),
    "COUNTIF": lambda t, keys, test: _reduced_if("count", t, keys, keys, test),
    "COUNTIFS": lambda t, keys, *rest: _reduced_if("count", t, keys, keys, *rest),
    "RANK": _rank,
    "RANK.EQ": _rank,
    "ROW": _row,
    "ROWS": _rows,
    "VLOOKUP": _vlookup,
    "LOOKUP": _lookup,
    "XLOOKUP": _xlookup,
    "INDEX": _index,
}
