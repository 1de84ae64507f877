"""JSON Lines and JSON. Values stay text, and the keys of a nested object are joined with dots."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import polars as pl

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.formats.lines import Malformed, in_parts, numbered_lines
from manylayer.tables.inference import typed
from manylayer.tables.names import names_of
from manylayer.tables.spelling import as_text
from manylayer.tables.stored import Stored, store

Record = dict[str, str | None]

OPENING = re.compile(rb'\s*+(?:\{\s*+["}]|\[\s*+(?:[\[{]|\]\s*+\Z))')

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_TOO_DEEP = f"is nested over {limits.MOST_NESTING} deep"
_HELD_CELLS = 500_000


def record_of(line: str) -> Record:
    """The cells of the object on one line."""
    try:
        return _record(_decoded(line))
    except ValueError:
        raise Malformed("is not valid JSON") from None


def is_json_lines(start: bytes) -> bool:
    """Whether an object fills the first line, and another follows."""
    return bool(re.match(rb"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{", start))


def read_json_lines(
    chunks: Iterable[bytes], again: Callable[[], Iterable[bytes]] | None, file: str, cells: int
) -> Iterator[list[Stored]]:
    """Every part has every key, so a long file is first read for its keys, if it can be `again`."""
    records = _records(numbered_lines(chunks, file), record_of, "Line", file)
    first, held = [], 0
    while (held < _HELD_CELLS or not again) and (record := next(records, None)) is not None:
        first.append(record)
        held += len(record) + 1
    names = _keys(chain(first, records), file)
    if again and held >= _HELD_CELLS:
        return _parts(
            _records(numbered_lines(again(), file), record_of, "Line", file), names, cells
        )
    return _parts(first, names, cells)


def read_json(content: bytes, file: str, cells: int) -> Iterator[list[Stored]]:
    """A document that holds a table, in any of the shapes that pandas and most services write."""
    try:
        document = _decoded(content.decode())
    except Malformed as problem:
        raise InputError(f"{file} {problem}. Correct it.") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno} of {file} is not valid JSON. "
            f"Correct it near character {error.colno}."
        ) from None
    records = list(_records(enumerate(_rows(document, file), 1), _record, "Row", file))
    return _parts(records, _keys(records, file), cells)


def json_lines(part: Sequence[Stored]) -> str:
    """One object for each row, with numbers and booleans as such, and a newline after each."""
    columns = {column.name: typed(column) for column in part}
    return pl.DataFrame({name: _held(cells) for name, cells in columns.items()}).write_ndjson()


def _held(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    is_finite = dtype.is_float() and not cells.is_infinite().any()
    return cells if is_finite or dtype.is_integer() or dtype == pl.Boolean else as_text(cells)


def _decoded(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text:  # half a surrogate pair is valid JSON, but no text
            json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise Malformed(_TOO_DEEP) from None
    except UnicodeError:
        raise Malformed("is not UTF-8 text") from None
    return value


def _rows(document: Any, file: str) -> list[Any]:
    match document:
        case {"columns": [*header], "data": [*rows]} | [[*header], *rows] if all(
            isinstance(row, list) and len(row) == len(header) for row in rows
        ):
            names = names_of(header)
            return [dict(zip(names, row, strict=True)) for row in rows]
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
        if all(map(str.isdigit, values[0])) and not all(map(str.isdigit, document)):
            return [{name: one[row] for name, one in document.items()} for row in values[0]]
        return values
    elif not tables:
        return [document]
    raise InputError(f"{file} holds no one table. Give a list with an object for each row.")


def _records(
    rows: Iterable[tuple[int, Any]], read: Callable[[Any], Record], noun: str, file: str
) -> Iterator[Record]:
    for number, row in rows:
        try:
            yield read(row)
        except Malformed as problem:
            raise InputError(
                f"{noun} {number} of {file} {problem}. Correct or delete it."
            ) from None


def _record(row: Any) -> Record:
    if not isinstance(row, dict):
        raise Malformed("is not a JSON object")
    pairs = list(_flattened(row, "", 1))
    try:
        names = _names(tuple(key for key, _ in pairs))
    except InputError:
        raise Malformed("has two keys of one name") from None
    return {name: cell for name, (_, cell) in zip(names, pairs, strict=True)}


def _flattened(row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, str | None]]:
    for key, value in row.items():
        if value is None or type(value) is str:
            yield prefix + key, value
        elif isinstance(value, dict) and depth < limits.MOST_NESTING:
            yield from _flattened(value, f"{prefix}{key}.", depth + 1)
        else:
            _check_depth(value, depth)
            yield prefix + key, str(value)


def _check_depth(value: Any, depth: int) -> None:
    if isinstance(value, list | dict):
        if depth >= limits.MOST_NESTING:
            raise Malformed(_TOO_DEEP)
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, depth + 1)


@lru_cache(maxsize=256)
def _names(keys: tuple[str, ...]) -> list[str]:
    return names_of(keys)


def _keys(records: Iterable[Record], file: str) -> list[str]:
    keys: Record = {}
    for record in records:
        keys |= record
        limits.check_columns(len(keys), file)
    return list(keys)


def _parts(records: Iterable[Record], names: list[str], cells: int) -> Iterator[list[Stored]]:
    if not names:
        return iter(())
    rows = (list(map(record.get, names)) for record in records)
    return (store(names, part, untyped=True) for part in in_parts(rows, len(names), cells))
