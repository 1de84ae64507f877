"""JSON Lines and JSON. Values stay text, and the keys of a nested object are joined with dots."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.formats.json_shapes import rows_of
from manylayer.tables.formats.lines import Malformed, in_parts, numbered_lines
from manylayer.tables.formats.meter import Meter
from manylayer.tables.names import names_of, repeated, shown
from manylayer.tables.stored import Stored, store

JsonRecord = dict[str, str | None]

OPENING = re.compile(rb'\s*+(?:\{\s*+["}]|\[\s*+(?:[\[{]|\]\s*+\Z))')

_TOO_DEEP = f"is nested over {limits.MOST_NESTING} deep"
_HELD_CELLS = 500_000


def record_of(line: str) -> JsonRecord:
    """The cells of the object on one line."""
    try:
        return _record(_decoded(line))
    except ValueError:
        raise Malformed("is not valid JSON") from None


def is_json_lines(start: bytes) -> bool:
    """Whether an object fills the first line, and another follows."""
    return bool(re.match(rb"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{", start))


def read_json_lines(
    text: Meter, again: Callable[[], Iterable[bytes]] | None, cells: int
) -> Iterator[list[Stored]]:
    """Every part has every key, so a long file is first read for its keys, if it can be `again`."""
    first: list[JsonRecord] = []
    keys: JsonRecord = {}
    held = 0
    for record in _records(numbered_lines(text), record_of, "Line", text.file):
        keys |= record
        limits.check_columns(len(keys), text.file)
        if held >= _HELD_CELLS:
            text.expect(len(keys))
        if held < _HELD_CELLS or not again:
            first.append(record)
            held += len(record) + 1
    text.expect(len(keys))
    if again and held >= _HELD_CELLS:
        records = _records(numbered_lines(again()), record_of, "Line", text.file)
        return _parts(records, list(keys), cells)
    return _parts(first, list(keys), cells)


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
    records: list[JsonRecord] = []
    keys: JsonRecord = {}
    rows = rows_of(document, file)
    for record in _records(enumerate(rows, 1), _record, "Row", file):
        records.append(record)
        keys |= record
        limits.check_columns(len(keys), file)
        limits.check_sparseness(len(rows) * len(keys), len(content), file)
    return _parts(records, list(keys), cells)


@cache
def _decoder() -> json.JSONDecoder:
    """One that leaves numbers as they were written, and loses no value to a repeated key."""

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            _check_keys(key for key, _ in pairs)
            raise Malformed("has two keys without a name")
        return found

    return json.JSONDecoder(
        object_pairs_hook=as_object, parse_float=str, parse_int=str, parse_constant=str
    )


def _decoded(text: str) -> Any:
    try:
        value = _decoder().decode(text)
        if "\\ud" in text or "\\uD" in text:  # half a surrogate pair is valid JSON, but no text
            json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise Malformed(_TOO_DEEP) from None
    except UnicodeError:
        raise Malformed("is not UTF-8 text") from None
    return value


def _records(
    rows: Iterable[tuple[int, Any]], read: Callable[[Any], JsonRecord], noun: str, file: str
) -> Iterator[JsonRecord]:
    for number, row in rows:
        try:
            yield read(row)
        except Malformed as problem:
            raise InputError(
                f"{noun} {number} of {file} {problem}. Correct or delete it."
            ) from None


def _record(row: Any) -> JsonRecord:
    if not isinstance(row, dict):
        raise Malformed("is not a JSON object")
    pairs = list(islice(_flattened(row, "", 1), limits.MOST_COLUMNS + 1))
    names = _names(tuple(key for key, _ in pairs))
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
    _check_keys(keys)
    return names_of(keys)


def _check_keys(keys: Iterable[str]) -> None:
    if name := repeated(keys):
        raise Malformed(f"has two keys named {shown(name)}")


def _parts(records: Iterable[JsonRecord], names: list[str], cells: int) -> Iterator[list[Stored]]:
    if not names:
        return iter(())
    rows = (list(map(record.get, names)) for record in records)
    return (store(names, part, untyped=True) for part in in_parts(rows, len(names), cells))
