"""A formula's text as a tree. openpyxl finds the tokens, and Excel's precedence joins them."""

import math
from collections import deque
from typing import NamedTuple, TypeAlias

from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

from manylayer.language.nodes import Const, Expr

LONGEST = 8192
"""Excel's own limit on a formula's characters."""

_LEVELS = (("=", "<>", "<", "<=", ">", ">="), ("&",), ("+", "-"), ("*", "/"), ("^",))
"""From loosest to tightest. Each joins from the left, and a leading minus is tighter still."""

_PREFIXES = ("_XLFN.", "_XLWS.")


class Untranslatable(Exception):
    """The rule language cannot say a formula. The argument names the part, such as `OFFSET`."""


class OtherForm(Exception):
    """A function that is known has arguments of a kind that the language cannot say."""


class Reference(NamedTuple):
    """A cell, a range or a name, as it is written."""

    text: str


class SheetCall(NamedTuple):
    """A function or an operator. An array such as `{1,2;3,4}` is `{` of a `;` for each row."""

    name: str
    args: tuple["Node", ...]


Node: TypeAlias = Reference | SheetCall | Expr
"""A constant is an expression of the rule language already."""


def parse(formula: str) -> Node:
    """The tree of a formula that is given without its equals sign."""
    if len(formula) > LONGEST:
        raise Untranslatable(f"over {LONGEST:,} characters")
    try:
        tokens = deque(one for one in Tokenizer(f"={formula}").items if one.type != Token.WSPACE)
        tokens.append(Token("", Token.LITERAL))
        tree = _joined(tokens, 0)
    except (TokenizerError, IndexError):
        raise Untranslatable("text that cannot be parsed") from None
    if len(tokens) != 1:
        raise Untranslatable("a union or an intersection of ranges")
    return tree


def _joined(tokens: deque[Token], level: int) -> Node:
    if level == len(_LEVELS):
        return _signed(tokens)
    tree = _joined(tokens, level + 1)
    while tokens[0].type == Token.OP_IN and tokens[0].value in _LEVELS[level]:
        tree = SheetCall(tokens.popleft().value, (tree, _joined(tokens, level + 1)))
    return tree


def _signed(tokens: deque[Token]) -> Node:
    if tokens[0].type == Token.OP_PRE:
        sign, tree = tokens.popleft().value, _signed(tokens)
        return SheetCall("-", (Const(0.0), tree)) if sign == "-" else tree
    tree = _operand(tokens)
    while tokens[0].type == Token.OP_POST:
        tree = SheetCall(tokens.popleft().value, (tree,))
    return tree


def _operand(tokens: deque[Token]) -> Node:
    token = tokens.popleft()
    if token.subtype == Token.OPEN:
        rows = _arguments(tokens)
        if token.type == Token.ARRAY:
            return SheetCall("{", tuple(SheetCall(";", row) for row in rows))
        if token.type == Token.PAREN:
            return rows[0][0]
        name = token.value.removesuffix("(").upper()
        for prefix in _PREFIXES:
            name = name.removeprefix(prefix)
        return SheetCall(name, rows[0])
    match token.subtype:
        case Token.NUMBER if math.isfinite(number := float(token.value)):
            return Const(number)
        case Token.TEXT:
            return Const(token.value[1:-1].replace('""', '"'))
        case Token.LOGICAL:
            return Const(token.value == "TRUE")
        case Token.RANGE:
            return Reference(token.value)
    raise Untranslatable(token.value or "text that cannot be parsed")


def _arguments(tokens: deque[Token]) -> list[tuple[Node, ...]]:
    """What stands before the closing bracket, in rows. An argument that is left out is 0."""
    rows: list[tuple[Node, ...]] = [()]
    is_done = tokens[0].subtype == Token.CLOSE and tokens.popleft()
    while not is_done:
        is_left_out = tokens[0].type == Token.SEP or tokens[0].subtype == Token.CLOSE
        rows[-1] += (Const(0.0) if is_left_out else _joined(tokens, 0),)
        mark = tokens.popleft()
        if not (is_done := mark.subtype == Token.CLOSE) and mark.type != Token.SEP:
            raise Untranslatable("a union or an intersection of ranges")
        rows += [()] * (mark.subtype == Token.ROW)
    return rows
