"""The words of rule text: which are reserved, how users' text is quoted, and how it is split."""

import re
from enum import Enum, IntEnum, auto
from itertools import islice
from typing import NamedTuple

from manylayer.errors import InputError
from manylayer.words import SHORT_ESCAPES, printable


class Level(IntEnum):
    """How tightly a phrase holds together, loosest first."""

    IF = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    ATOM = auto()


MOST_TOKENS = 1_000_000
"""In one rule. A case of a lookup takes four, and so does a term of a sum."""

QUANTIFIERS = {">=": "at least", "<=": "at most", "==": "exactly"}

KEYWORDS = ("by", "order", "on")
"""Of a function across rows. They are not reserved, since `=` follows them."""

RESERVED = frozenset({
    "abs", "log", "floor", "round", "days", "fill", "min", "max", "count", "bands", "lookup",
    "highest", "if", "then", "else", "and", "or", "not", "in", "is", "mod", "true", "false",
    "blank", "any", "at", "least", "most", "exactly", "of", "below", "up", "to",
})  # fmt: skip
"""No word is ever added, since saved rules may have a bare column of that name."""

_MEANT = {short: char for char, short in SHORT_ESCAPES.items()} | {
    "\\" + char: char for char in '\\`" '
}

ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|\r?\n[ \t]*|.)")
"""One escaped character, or a backslash that carries quoted text over to the next line."""

_TOKEN = re.compile(
    r"""(?P<NUMBER> (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
      | (?P<NAME>   `(?:[^`\\]|\\.)*+` )
      | (?P<LABEL>  "(?:[^"\\]|\\.)*+" )
      | (?P<SYMBOL> -> | [=!<>]= | [-+*/^<>(),:|] )
      | (?:\w|[^\x00-\x7f\s]|\.(?=[^\W\d]))+ | \S """,
    re.VERBOSE | re.DOTALL,
)

_WORD = re.compile(r"[^\W\d]")


class TokenKind(Enum):
    NUMBER = auto()
    NAME = auto()
    LABEL = auto()
    SYMBOL = auto()  # punctuation or a reserved word
    END = auto()


class Token(NamedTuple):
    sort: TokenKind
    text: str
    """As it was written, quotes included."""
    start: int


def is_bare(name: str) -> bool:
    """Whether a name is one word, or words joined by dots, as `orders.total` is."""
    words = name.split(".")
    return all(word.isidentifier() for word in words) and all(_WORD.match(w) for w in words[1:])


def quoted(text: str, quote: str) -> str:
    return quote + printable(text.replace("\\", r"\\").replace(quote, "\\" + quote)) + quote


def unquoted(token: Token, source: str) -> str:
    """The name or label that a token of `source` stands for."""

    def meant(escape: re.Match[str]) -> str:
        if "\n" in escape[0]:
            return ""
        if escape[0] in _MEANT:
            return _MEANT[escape[0]]
        if len(escape[0]) > 2:
            return chr(int(escape[0].removeprefix(r"\u"), 16))
        problem = r"this escape is unknown; a backslash is written \\"
        raise misread(source, token.start + 1 + escape.start(), problem)

    return ESCAPE.sub(meant, token.text[1:-1]) if token.text[0] in '`"' else token.text


def tokens(source: str) -> list[Token]:
    """The words of a rule, and an `END` after them."""
    if len(source) > MOST_TOKENS and any(islice(_TOKEN.finditer(source), MOST_TOKENS, None)):
        raise InputError(
            f"The rule has over {MOST_TOKENS:,} words and signs; split it into several rules."
        )
    found = []
    for match in _TOKEN.finditer(source):
        text, start = match[0], match.start()
        if match.lastgroup:
            found.append(Token(TokenKind[match.lastgroup], text, start))
        elif is_bare(text):
            found.append(
                Token(TokenKind.SYMBOL if text in RESERVED else TokenKind.NAME, text, start)
            )
        elif text in ("`", '"'):
            raise misread(source, start, f"the closing {text} is missing")
        elif (
            text == "="
            and found
            and found[-1].text in KEYWORDS
            and found[-2:-1]
            and found[-2].text in "(,"
        ):
            found.append(Token(TokenKind.SYMBOL, text, start))
        elif text == "=":
            raise misread(source, start, "equality is written ==")
        else:
            raise misread(source, start, 'put such a name in `backticks`, or a label in "quotes"')
    return [*found, Token(TokenKind.END, "", len(source))]


def misread(source: str, at: int, problem: str) -> InputError:
    """An error that points at a place in a rule."""
    rest = source[at:]
    excerpt = printable(rest[:20]) + "..." * (len(rest) > 20)
    place = f"character {at + 1} ('{excerpt}')" if rest else "its end"
    return InputError(f"The rule cannot be read at {place}: {problem}" + "." * (problem[-1] != "?"))
