"""A rule's text in pieces, so that a page can colour its constants and link its names."""

import re
from itertools import pairwise
from typing import NamedTuple

from manylayer.language.nodes import Expr
from manylayer.language.printing import rule_lines
from manylayer.language.tokens import TokenKind, tokens, unquoted

WIDTH = 90
MOST_LINES = 40


class RulePiece(NamedTuple):
    text: str
    role: str = ""
    """`name`, `number`, `label` or `keyword`; empty for signs and spaces."""
    column: str = ""
    """The column that a name stands for."""


class MarkedRule(NamedTuple):
    pieces: list[RulePiece]
    hidden_lines: int


def marked_up(expr: Expr) -> MarkedRule:
    """The rule's first lines. Joined, the pieces of a whole rule parse back to it."""
    lines = rule_lines(expr, WIDTH)
    text, limit = "\n".join(lines), len("\n".join(lines[:MOST_LINES]))
    pieces, done = [], 0
    for token, following in pairwise(tokens(text)):
        if token.start >= limit:
            break
        if token.sort is TokenKind.SYMBOL and not token.text.isalpha():
            continue
        is_function = token.sort is TokenKind.NAME and following.text in ("(", "=")
        role = (
            "keyword" if token.sort is TokenKind.SYMBOL or is_function else token.sort.name.lower()
        )
        column = unquoted(token, text) if role == "name" else ""
        # A browser wraps a long name by itself, with no backslash.
        whole = re.sub(r"\\\n *", "", token.text)
        pieces += [RulePiece(text[done : token.start]), RulePiece(whole, role, column)]
        done = token.start + len(token.text)
    return MarkedRule([*pieces, RulePiece(text[done:limit])], len(lines[MOST_LINES:]))
