"""The rows of a JSON document, in any of the shapes that pandas and most services write."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.formats.likeness import is_figure, is_year
from manylayer.tables.names import names_of, quoted

_COMPARED_KEYS = 100


def rows_of(document: Any, file: str) -> list[Any]:
    """An object for each row. Rows' labels become a first column without a name, as in a CSV."""
    match document:
        case {"columns": [*header], "data": [*rows]} | [[*header], *rows] if all(
            isinstance(row, list) and len(row) == len(header) for row in rows
        ):
            limits.check_columns(len(header), file)
            names = names_of(header)
            rows = [dict(zip(names, row, strict=True)) for row in rows]
            return _labelled(rows, document.get("index") if isinstance(document, dict) else None)
        case list():
            return document
    values = list(document.values())
    tables = [one for one in values if isinstance(one, list) and one and isinstance(one[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(value, list) for value in values) and not tables:
        if len(set(map(len, values))) <= 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    elif all(isinstance(one, dict) and one.keys() == values[0].keys() for one in values):
        if not _holds_columns(document, file):
            return _labelled(values, list(document))
        rows = [{name: one[row] for name, one in document.items()} for row in values[0]]
        return _labelled(rows, list(values[0]))
    elif not tables:
        return [document]
    raise InputError(f"{file} holds no one table. Give a list with an object for each row.")


def _labelled(rows: list[dict[str, Any]], labels: Any) -> list[dict[str, Any]]:
    """The rows with their labels, unless those only number them."""
    is_index = isinstance(labels, list) and len(labels) == len(rows)
    if not is_index or _are_row_numbers(labels) or any("" in row for row in rows[:1]):
        return rows
    return [{"": label} | row for label, row in zip(labels, rows, strict=True)]


def _holds_columns(document: dict[str, dict[str, Any]], file: str) -> bool:
    """Whether the objects in an object are its columns, rather than its rows.

    Keys that number the rows tell. Or else the values do, since a column holds one type.
    """
    outer, inner = list(document), list(next(iter(document.values())))
    if not inner:
        return False
    are_numbers = _are_row_numbers(outer), _are_row_numbers(inner)
    if are_numbers[0] != are_numbers[1]:
        return are_numbers[1]
    grid = [[document[o][i] for i in inner[:_COMPARED_KEYS]] for o in outer[:_COMPARED_KEYS]]
    for type_of in (_broad_type, _narrow_type):
        along, across = _misfits(grid, type_of), _misfits(zip(*grid, strict=True), type_of)
        if 4 * min(along, across) < max(along, across):
            return along < across
    raise InputError(
        f"{file} may have the columns {quoted(outer, 2)}, or {quoted(inner, 2)}: it fits both of "
        'pandas\'s shapes "columns" and "index". Save it with orient="records" or orient="split".'
    )


def _are_row_numbers(keys: Sequence[Any]) -> bool:
    return all(str(key).isdecimal() for key in keys) and not all(is_year(str(key)) for key in keys)


def _misfits(columns: Iterable[Sequence[Any]], type_of: Callable[[Any], object]) -> int:
    """How many values differ in type from most in their column."""
    counts = (Counter(type_of(value) for value in cells if value is not None) for cells in columns)
    return sum(count.total() - max(count.values(), default=0) for count in counts)


def _broad_type(value: Any) -> object:
    return "number" if isinstance(value, str) and is_figure(value) else type(value)


def _narrow_type(value: Any) -> object:
    """Whole numbers apart from the others, as pandas writes them."""
    is_whole = isinstance(value, str) and re.fullmatch(r"-?\d+", value)
    return "whole" if is_whole else _broad_type(value)
