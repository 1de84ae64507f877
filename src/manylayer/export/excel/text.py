"""The text of a formula: its constants, its brackets, and the references that move with its row."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from manylayer.language.nodes import Day, Value
from manylayer.tables.column import SHEET_EPOCH

BLANK = "NA()"
"""Within a formula a blank is an error, which spreads through it as a blank does in a rule."""

FIRST_DAY, LAST_DAY = 61 - SHEET_EPOCH, 2_958_465 - SHEET_EPOCH
"""A spreadsheet's calendar is right from March 1900."""

LONGEST, DEEPEST, MOST_ARGUMENTS = 8192, 64, 255
"""Excel's limits on a formula."""

_LEVELS = {"=": 0, "<": 0, ">": 0, "&": 1, "+": 2, "-": 2, "*": 3, "/": 3, "^": 4}
_ATOM = 5
_QUOTED = re.compile(r'"[^"]*"')
_ROW = re.compile("\0(\\d+)\0")
_SLOT = re.compile(r"\{(\d+|all)\}")
_PIECE = re.compile(r"(?s)[\0-\x1f\ufffe\uffff]|_(?=x)|(?:(?!_x)[^\0-\x1f\ufffe\uffff]){1,120}")
"""Text is cut at control characters, at what XML would unescape, and below 255 UTF-16 units."""
_SAFE = "ABS|AND|COUNT|EXACT|IF|INT|ISERROR|ISNUMBER|LEN|LOWER|MAX|MIN|N|NOT|OR|PI|ROUND|ROW|SUM"
_RISK = re.compile(rf"\b(?!(?:{_SAFE}|DAY|MONTH|YEAR|TRIM|UPPER)\()\w+\(|\^|/(?![1-9])")


def constant(value: Value) -> str:
    """A value in a formula. Users' text is only ever within quotes."""
    match value:
        case None:
            return BLANK
        case bool():
            return str(value).upper()
        case str():
            return "&".join(map(_quoted, _PIECE.findall(value))) or '""'
        case Day() if value.is_integer() and FIRST_DAY <= value <= LAST_DAY:
            day = date(1970, 1, 1) + timedelta(value)
            return f"DATE({day.year},{day.month},{day.day})"
    number = float(value) + SHEET_EPOCH * isinstance(value, Day)
    return repr(number).removesuffix(".0").upper()


def _quoted(piece: str) -> str:
    if piece < " " or piece in "\ufffe\uffff":
        return f"CHAR({ord(piece)})" if piece < " " else f"_xlfn.UNICHAR({ord(piece)})"
    return '"' + piece.replace('"', '""') + '"'


def filled(template: str, *args: str) -> str:
    """A template with arguments for `{0}`, `{1}` and `{all}`, in brackets where they need them."""

    def argument(slot: re.Match[str]) -> str:
        if slot[1] == "all":
            return ",".join(args)
        before, after = f"(({template[: slot.start()]}", template[slot.end() :][:1]
        least = max(_LEVELS.get(before[-1], -1) + 1, _LEVELS.get(after, 0))
        if before[-1] == "-" and before[-2] in "(,":  # a leading minus binds tighter than `^`
            least = _ATOM
        text = args[int(slot[1])]
        return text if not least or _level(text) >= least else f"({text})"

    return _SLOT.sub(argument, template)


def joined(sign: str, args: Sequence[str]) -> str:
    return filled(sign.join(f"{{{k}}}" for k in range(len(args))), *args)


def can_fail(text: str) -> bool:
    """Whether a formula may give an error, short of overflowing."""
    return bool(_RISK.search(_QUOTED.sub("", text)))


def fits(text: str) -> bool:
    """Whether Excel would take a formula, in its last row."""
    commas = [0]
    for sign in re.findall(r"[(),]", re.sub(r"\{[^}]*\}", "", _QUOTED.sub("", text))):
        commas = [*commas, 0] if sign == "(" else commas[:-1] if sign == ")" else commas
        commas[-1] += sign == ","
        if len(commas) > DEEPEST or commas[-1] >= MOST_ARGUMENTS:
            return False
    return len(text) < LONGEST


def moving_row(offset: int) -> str:
    """Stands for the number of the row that is so many below a formula's own."""
    return f"\0{offset + _FAR}\0"


_FAR = 1 << 21
"""Keeps a minus out of the text, where it would be taken for an operator."""


def in_rows(text: str, rows: range) -> Iterator[str]:
    """A formula as it is written in each of some rows."""
    pieces = _ROW.split(text)
    offsets = [int(offset) - _FAR for offset in pieces[1::2]]
    for row in rows:
        pieces[1::2] = [str(row + offset) for offset in offsets]
        yield "".join(pieces)


def _level(text: str) -> int:
    """How tightly the loosest operator outside any brackets binds."""
    depth, level = 0, _ATOM
    for sign in re.findall(r"[-+*/^&=<>(){}]", _QUOTED.sub("", text)):
        depth += (sign in "({") - (sign in ")}")
        level = level if depth else min(level, _LEVELS.get(sign, _ATOM))
    return level
