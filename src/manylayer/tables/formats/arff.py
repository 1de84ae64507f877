"""Weka's ARFF: declared attributes, then rows that are dense, or sparse as in `{3 yes, 7 1.5}`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from manylayer.errors import InputError
from manylayer.tables import limits
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.flags import spelling_of
from manylayer.tables.column import Field, Kind
from manylayer.tables.formats.lines import Malformed, in_parts, numbered_lines
from manylayer.tables.formats.meter import Meter
from manylayer.tables.names import shown
from manylayer.tables.stored import Stored, store

OPENING = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""\s*+({_QUOTED}|[^\s,'"%{{}}][^\s,%{{}}]*+|,)""")
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{%]++)\s*+([^%].*)", re.IGNORECASE)
_SPECIAL = re.compile(r"""['"%{}?\s]""")
_ROW_END = re.compile(r"\s*+(?:,?\s*+\{[\d.\s]++\})?\s*+(?:%.*)?")
"""A row's weight, which is ignored, and a comment."""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_DATE_CODES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%3f",
    "hh": "%I",
    "h": "%I",
    "a": "%p",
    "%": "%%",
}
"""Java's, in which a date's format is declared, and their like in Polars."""


class _Attribute(NamedTuple):
    name: str
    zero: str | None
    """What a sparse row means by leaving it out."""
    labels: tuple[str, ...] = ()
    date_format: str = ""


def read_arff(text: Meter, cells: int) -> Iterator[list[Stored]]:
    """The rows in parts. A nominal attribute is a category even if its labels are numbers."""
    file = text.file
    lines = (pair for pair in numbered_lines(text) if not pair[1].startswith("%"))
    attributes = _attributes(lines, file)
    text.expect(len(attributes), header_lines=len(attributes))
    zeros, names = [one.zero for one in attributes], [one.name for one in attributes]
    for columns in in_parts(_rows(lines, zeros, file), len(attributes), cells):
        yield list(map(_declared, store(names, columns, untyped=True), attributes))


def _attributes(lines: Iterator[tuple[int, str]], file: str) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        try:
            if not line.lower().startswith("@relation"):
                attributes.append(_attribute(line))
        except Malformed as problem:
            raise InputError(f"Line {number} of {file} {problem}.") from None
        limits.check_columns(len(attributes), file)
    raise InputError(f"{file} has no @data line. An ARFF file needs one, and then its rows.")


def _attribute(line: str) -> _Attribute:
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise Malformed("is no attribute. Write it as @attribute NAME TYPE")
    name, kind = _unquoted(match[1]), match[2]
    if kind.startswith("{"):
        groups, end = _values(kind, 1, limits.MOST_LABELS)
        labels = list(map(_unquoted, map(" ".join, groups) if groups[1:] else groups[0] or [""]))
        if not kind.startswith("}", end):
            raise Malformed("does not end its labels. Close them with }")
        return _Attribute(name, labels[0], tuple(sorted({one.strip() for one in labels} - {""})))
    word = re.split(r"[\s%]", kind, maxsplit=1)[0].lower()
    if word not in ("numeric", "real", "integer", "string", "date"):
        raise Malformed(f"has the type {shown(word)}. Use numeric, string, date or {{labels}}")
    if word == "date" and (declared := re.match(rf"\S+\s+({_QUOTED}|[^\s%]+)", kind)):
        return _Attribute(name, None, date_format=_date_format(_unquoted(declared[1])))
    return _Attribute(name, None if word in ("string", "date") else "0")


def _date_format(declared: str) -> str:
    """The format for Polars, or none if it is not a whole date in the codes that are known."""
    form = ""
    for piece in re.finditer(r"'([^'%]*)'|([A-Za-z])\2*|.", declared):
        if piece[2] and piece[0] not in _DATE_CODES:
            return ""
        form += piece[1] or _DATE_CODES.get(piece[0], piece[0])
    return form if set("yMd") <= set(declared) else ""


def _rows(
    lines: Iterator[tuple[int, str]], zeros: list[str | None], file: str
) -> Iterator[list[str | None]]:
    for number, line in lines:
        try:
            yield _sparse(line, zeros) if line.startswith("{") else _dense(line, len(zeros))
        except Malformed as problem:
            raise InputError(f"Line {number} of {file} {problem}.") from None


def _dense(line: str, width: int) -> list[str | None]:
    if not _SPECIAL.search(line) and line.count(",") == width - 1:
        return [*line.split(",")]
    groups, end = _values(line, 0, limits.MOST_COLUMNS)
    _check_end(line, end)
    if line.startswith("{", end) and not groups[-1]:
        groups.pop()
    # Where commas alone give a value for each attribute, a value may hold spaces without quotes.
    values = list(map(" ".join, groups)) if len(groups) == width else _tokens(groups)
    if len(values) != width:
        raise Malformed(f"has {len(values)} values for {width} attributes. Give one for each")
    return list(map(_cell, values))


def _sparse(line: str, zeros: list[str | None]) -> list[str | None]:
    groups, end = _values(line, 1, limits.MOST_COLUMNS)
    if not line.startswith("}", end):
        raise Malformed("does not end its values. Close them with }")
    _check_end(line, end + 1)
    cells = zeros.copy()
    for group in filter(None, groups):
        are_pairs = len(group) % 2 == 0 and all(map(str.isdecimal, group[::2]))
        places = group[::2] if are_pairs else group[:1]
        values = group[1::2] if are_pairs else [" ".join(group[1:])]
        for place, value in zip(places, values, strict=True):
            if not (value and place.isdecimal() and len(place) < 10):
                raise Malformed(f"has {shown(place, 20)} in place of an index and its value")
            if int(place) >= len(cells):
                raise Malformed(
                    f"has the index {place}. Number the attributes from 0 to {len(cells) - 1}"
                )
            cells[int(place)] = _cell(value)
    return cells


def _values(line: str, start: int, most: int) -> tuple[list[list[str]], int]:
    """The words between each two commas, up to a brace, a comment or the end, and where that is."""
    groups: list[list[str]] = [[]]
    for _ in range(3 * most):  # an index, a value and a comma
        if not (token := _TOKEN.match(line, start)):
            break
        start = token.end()
        if token[1] == ",":
            groups.append([])
        else:
            groups[-1].append(token[1])
    else:
        raise Malformed(f"has over {most:,} values, which is the limit. Leave some out")
    rest = line[start:].lstrip()
    if rest.startswith(("'", '"')):
        raise Malformed(f"cannot be read from {shown(rest, 20)}. Check its quotes and commas")
    return groups, len(line) - len(rest)


def _tokens(groups: list[list[str]]) -> list[str]:
    return [token for group in groups for token in group]


def _check_end(line: str, end: int) -> None:
    if not _ROW_END.fullmatch(line, end):
        raise Malformed(f"ends in {shown(line[end:], 20)}. Put quotes around a value with braces")


def _cell(text: str) -> str | None:
    return None if text.strip() == "?" else _unquoted(text)


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')) or not re.fullmatch(_QUOTED, text):
        return text.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def _iso_dates(cells: pl.Series, form: str) -> pl.Series:
    """The cells that follow the format, in a spelling that leaves no doubt. The others stay."""
    try:
        moments = cells.str.to_datetime(form, time_unit="ms", strict=False)
    except pl.exceptions.PolarsError:  # such as hours without minutes
        return cells
    texts = as_text(moments if re.search("%[HI]", form) else moments.cast(pl.Date))
    return texts.zip_with(texts.is_not_null(), cells)


def _declared(column: Stored, attribute: _Attribute) -> Stored:
    if attribute.date_format:
        return replace(column, cells=_iso_dates(column.cells, attribute.date_format))
    labels = attribute.labels
    if not labels or set(labels) <= {"0", "1"} or spelling_of(labels):
        return column
    return replace(column, field=Field(column.name, Kind.CATEGORY, labels))
