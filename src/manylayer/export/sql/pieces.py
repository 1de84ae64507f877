"""A piece of SQL, with what must be known to build on it: its type, and when it is blank.

A rule is blank if any part of it is, but SQL's AND, OR, LEAST and CASE may give a value all the
same. Rather than guard each of them, a piece notes the tests that it still owes. The debts of a
whole rule are then settled once, in a single `WHEN ... IS NULL THEN NULL`.
"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from manylayer.language.tokens import Level

BREAK = "\0"
"""A line break of the layout. A quoted name may hold a newline, which must not be indented."""

WIDTH = 80


class Type(Enum):
    DOUBLE = auto()
    EXACT = auto()  # an integer or a decimal: safe to compare, but not to compute with
    TRUTH = auto()
    LABEL = auto()
    NULL = auto()


class Piece(NamedTuple):
    text: str
    type: Type
    level: Level = Level.ATOM
    causes: tuple[str, ...] | None = ()
    """It is blank just where one of these is NULL. None if only its own value can tell."""
    owed: tuple[str, ...] = ()
    """It is blank where one of these is NULL, although its text may not be."""
    arms: tuple[str, ...] = ()
    """The lines of a CASE, which a guard can join."""
    is_literal: bool = False

    def at(self, level: Level) -> str:
        """The text, in brackets unless it holds together at least as tightly as `level`."""
        return self.text if self.level >= level else f"({indented(self.text)})"


NULL = Piece("NULL", Type.NULL, causes=None)


def derived(text: str, type_: Type, level: Level, *parts: Piece) -> Piece:
    """A piece that is blank just where one of its parts is."""
    if any(part.type is Type.NULL for part in parts):
        return NULL
    known = [part.causes for part in parts if part.causes is not None]
    causes = _union(known) if len(known) == len(parts) else None
    return Piece(text, type_, level, causes, _union(part.owed for part in parts))


def owing(piece: Piece, *parts: Piece) -> Piece:
    """The piece, made blank wherever one of the parts is. Their causes must be known."""
    if any(part.type is Type.NULL for part in (piece, *parts)):
        return NULL
    owed = _union([piece.owed, *(part.causes or () for part in parts)])
    causes = None if piece.causes is None else _union([piece.causes, owed])
    return piece._replace(causes=causes, owed=owed)


def settled(piece: Piece, tested: Iterable[str] = ()) -> Piece:
    """The piece with its guard, which leaves out what is known not to be NULL."""
    if owed := [cause for cause in piece.owed if cause not in tested]:
        arms = piece.arms or (f"ELSE {indented(piece.text)}",)
        return case([guard(owed), *arms], piece.type, piece.causes)
    return piece._replace(owed=())


def guard(causes: Sequence[str]) -> str:
    return when(joined([f"{cause} IS NULL" for cause in causes], "OR"), "NULL")


def when(test: str, value: str) -> str:
    return f"WHEN {indented(test)} THEN {indented(value)}"


def case(arms: Sequence[str], type_: Type, causes: tuple[str, ...] | None) -> Piece:
    if type_ is Type.NULL:
        return NULL
    text = f"CASE {' '.join(arms)} END"
    if not _fits(text):
        text = indented(BREAK.join(["CASE", *arms])) + BREAK + "END"
    return Piece(text, type_, causes=causes, arms=tuple(arms))


def joined(parts: Sequence[str], operator: str) -> str:
    """Parts with an operator between them: on one line if they fit, else on one each."""
    return lined([parts[0], *(f"{operator} {part}" for part in parts[1:])])


def lined(parts: Sequence[str]) -> str:
    line = " ".join(parts)
    return line if _fits(line) else BREAK.join(parts)


def listed(parts: Sequence[str]) -> str:
    """Parts between commas, as many to a line as fit."""
    lines = [parts[0]]
    for part in parts[1:]:
        lines[-1:] = [line] if _fits(line := f"{lines[-1]}, {part}") else [f"{lines[-1]},", part]
    return BREAK.join(lines)


def call(function: str, arguments: Sequence[str]) -> str:
    return f"{function}({indented(listed(arguments))})"


def indented(text: str) -> str:
    """The text with every line but the first moved in."""
    return text.replace(BREAK, BREAK + "  ")


def _fits(line: str) -> bool:
    return len(line) <= WIDTH and BREAK not in line


def _union(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))
