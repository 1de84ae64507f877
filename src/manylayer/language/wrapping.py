"""Fits rule text to a terminal by breaking it at its loosest joints first.

Text that is too long is cut at all of its loosest joints. The parts are packed into lines, and a
part that is still too long is treated in the same way, indented. A part with no good joint left is
broken between the words of its longest name, so that no sign or bracket is left on its own.
"""

import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum, auto
from itertools import pairwise
from typing import NamedTuple

from manylayer.language.tokens import ESCAPE, Token, TokenKind, tokens

INDENT = 2

_LOOSEST_FIRST = [",", "else", "then", "or", "and", "+ - -> == != < <= > >=", "* / mod |"]
_RANKS = {word: rank for rank, words in enumerate(_LOOSEST_FIRST) for word in words.split()}
_CHARACTER = re.compile(f"{ESCAPE.pattern}|.")


class _Gap(IntEnum):
    """What lies between two words, the best to break first."""

    BEFORE_OPERATOR = auto()
    AFTER_COLON = auto()
    SPACE = auto()
    NONE = auto()
    BEFORE_CLOSER = auto()


class _Joint(NamedTuple):
    """The place before a word. A smaller joint is a better place to break."""

    gap: _Gap
    depth: int
    rank: int = 0


class _Word(NamedTuple):
    token: Token
    joint: _Joint


def wrapped(text: str, width: int) -> list[str]:
    """One line of rule text as several. Only a number, keyword or function can exceed `width`."""
    return list(_lines(text, list(_words(text)), 0, width))


def _words(text: str) -> Iterator[_Word]:
    depth, previous = 0, ""
    for token in tokens(text)[:-1]:
        rank = _RANKS.get("," if previous == "," else token.text)
        if text[token.start - 1] != " ":
            joint = _Joint(
                _Gap.BEFORE_CLOSER if token.text in (",", ")", ":") else _Gap.NONE, depth
            )
        elif rank is None:
            joint = _Joint(_Gap.AFTER_COLON if previous == ":" else _Gap.SPACE, depth)
        else:
            joint = _Joint(_Gap.BEFORE_OPERATOR, depth, rank)
        yield _Word(token, joint)
        depth += (token.text == "(") - (token.text == ")")
        previous = token.text


def _lines(text: str, words: list[_Word], indent: int, width: int) -> Iterator[str]:
    """Lines for a run of words: the first at `indent`, and the others further in."""

    def line(start: int, stop: int, margin: int) -> str:
        last = words[stop - 1].token
        return " " * margin + text[words[start].token.start : last.start + len(last.text)]

    if _cells(whole := line(0, len(words), indent)) <= width:
        yield whole
        return
    loosest = min((word.joint for word in words[1:]), default=_Joint(_Gap.NONE, 0))
    longest = max((word.token for word in words), key=lambda token: _cells(token.text))
    before, _, after = whole.lstrip().partition(longest.text)
    is_mostly_one_word = _cells(before + after) <= (width - indent) * 2 // 5
    is_function = text.startswith("(", longest.start + len(longest.text))
    can_split = longest.sort in (TokenKind.NAME, TokenKind.LABEL) and not is_function
    if loosest.gap >= _Gap.SPACE and is_mostly_one_word and can_split:
        yield from _split(before, longest.text, after, indent, width)
        return
    if len(words) == 1:
        yield whole
        return
    cuts = [at for at, word in enumerate(words) if at and word.joint == loosest]
    start, margin = 0, indent
    for stop, further in pairwise([*cuts, len(words)]):
        if _cells(line(start, further, margin)) > width:
            yield from _lines(text, words[start:stop], margin, width)
            start, margin = stop, min(indent + INDENT, width // 3)
    yield from _lines(text, words[start:], margin, width)


def _split(before: str, name: str, after: str, indent: int, width: int) -> Iterator[str]:
    """A name or label and what clings to it, carried over several lines by backslashes."""
    name = name if name[0] in '`"' else f"`{name}`"
    margin = " " * (indent + INDENT)
    line = " " * indent + before + name[0]
    pieces = _pieces(name[1:-1], name[-1] + after, width - len(margin) - len("\\\\"))
    for at, piece in enumerate(pieces):
        if _cells(line + piece) + (at < len(pieces) - 1) > width:
            yield line + "\\"
            # An unescaped space would pass for indentation.
            line = margin + "\\" * piece.startswith(" ")
        line += piece
    yield line


def _pieces(text: str, ending: str, room: int) -> list[str]:
    """The words of a text, the last with `ending`. One that exceeds `room` gives its characters."""
    words = re.findall(r"[^ ]+ *| +", text) or [""]
    pieces: list[str] = []
    for at, word in enumerate(words, 1):
        tail = ending * (at == len(words))
        pieces += [word] if _cells(word + tail) <= room or not word else _CHARACTER.findall(word)
        pieces[-1] += tail
    return pieces


def _cells(text: str) -> int:
    """How wide a terminal shows the text, at most."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
