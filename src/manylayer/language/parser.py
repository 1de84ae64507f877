"""Reads rule text back into an expression, by precedence climbing."""

import math
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import reduce
from itertools import pairwise
from typing import TypeVar

from manylayer.errors import InputError
from manylayer.language.canonical import LITERALS, canonical, written_days
from manylayer.language.functions import calls, inlined, is_row_local
from manylayer.language.nodes import (
    Across,
    Band,
    Bands,
    Call,
    Case,
    Choice,
    Const,
    Expr,
    Function,
    Lookup,
    Op,
    Option,
    Ref,
    Sum,
    Term,
    Value,
    children,
    op,
    parents,
    walk,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.printing import name_text, rule_text
from manylayer.language.tokens import (
    KEYWORDS,
    MOST_TOKENS,
    QUANTIFIERS,
    Level,
    Token,
    TokenKind,
    misread,
    tokens,
    unquoted,
)
from manylayer.words import counted

MOST_LEVELS = 80
"""Keeps every recursive walk over a rule well inside Python's stack."""

MOST_KEYS = 32
"""Of one lookup."""

MOST_SPAN = 10_000
"""Of a window, in rows."""

NODES_PER_TOKEN = 8
"""A range holds its middle twice, so a short text of nested ranges could stand for a vast tree."""

_SHALLOW = 6
"""However a rule this deep is printed, it is within both of those limits."""

_TOO_DEEP = f"it nests more than {MOST_LEVELS} levels deep; split it into several rules"
_DEFINITION = re.compile(r"(\w+\((?:[^`)]|`(?:[^`\\]|\\.)*+`)*+\))\s*=(.*)", re.DOTALL)
_WORDS: dict[str, Value] = {"true": True, "false": False, "blank": None}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_FUNCTIONS = [name for name, operator in OPERATORS.items() if operator.level is Level.ATOM]
_INFIX = Level.OR, Level.AND, Level.COMPARISON, Level.PRODUCT
_LEVELS = {
    **{name: operator.level for name, operator in OPERATORS.items() if operator.level in _INFIX},
    **dict.fromkeys(["is", "not"], Level.COMPARISON),
    **dict.fromkeys(["+", "-"], Level.SUM),
}

T = TypeVar("T")


def parse_rule(text: str, functions: Mapping[str, Function] | None = None) -> Expr:
    """The expression that a rule's text stands for: the inverse of `rule_text`."""
    expr, is_near_a_limit = _parsed(text, functions or {})
    if is_near_a_limit:
        # A model holds the rule as printed, which may have more brackets.
        _parsed(rule_text(expr), functions or {})
    return expr


def parse_function(text: str) -> Function:
    """The function that a definition such as `tax(pay) = 0.2*pay` stands for."""
    if not (parts := _DEFINITION.fullmatch(text)):
        raise InputError("A function is written like `tax(pay) = 0.2*pay`.")
    cursor, body = _Cursor(parts[1]), parts[2]
    name, params = cursor.name(), cursor.bracketed(cursor.name)
    if not is_free_name(name):
        raise InputError(f"A function cannot be named {name!r}. Choose another word.")
    rule = parse_rule(body.strip())
    if sorted(params) != sorted(parents(rule)) or not is_row_local(rule):
        raise InputError(f"The function {name} must read each of its parameters, and nothing else.")
    return Function(name, params, rule)


def is_free_name(name: str) -> bool:
    """Whether a function that a model defines may be called so."""
    return name_text(name) == name and name not in OPERATORS and name not in ROW_FUNCTIONS


def _parsed(text: str, functions: Mapping[str, Function]) -> tuple[Expr, bool]:
    parser = _Parser(text, functions)
    expr = parser.expression()
    if parser.token.sort is not TokenKind.END:
        raise parser.error("expected an operator or the end of the rule")
    depth = _depth(expr, NODES_PER_TOKEN * parser.at)
    if functions and _written_out(expr) > MOST_TOKENS:
        raise InputError("The rule nests too many calls; split it into several rules.")
    if any(calls(expr)):
        _depth(inlined(expr), MOST_TOKENS)
    return canonical(expr), depth > _SHALLOW or parser.at > MOST_TOKENS // 10


def _written_out(expr: Expr) -> int:
    """The nodes that an expression has with its calls inlined."""
    sizes = [*map(_written_out, children(expr))]
    if not isinstance(expr, Call):
        return 1 + sum(sizes)
    given = dict(zip(expr.function.params, sizes, strict=True))
    return sum(given[n.name] if isinstance(n, Ref) else 1 for n in walk(expr.function.body))


def _depth(expr: Expr, most_nodes: int) -> int:
    """A chain such as `a * b * c` deepens the tree without nesting the text."""
    level, nodes = [expr], 0
    for depth in range(MOST_LEVELS):
        level = [child for node in level for child in children(node)]
        nodes += len(level)
        if not level:
            return depth
        if nodes > most_nodes:
            raise InputError("The rule nests too many ranges; split it into several rules.")
    raise InputError(f"The rule cannot be read: {_TOO_DEEP}.")


class _Cursor:
    """A place in a rule's text, and how to read the small things there."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens = tokens(source)
        self.at = 0

    @property
    def token(self) -> Token:
        return self._tokens[self.at]

    def error(self, problem: str, at: int | None = None) -> InputError:
        """An error at the current token, or at an earlier one."""
        return misread(self._source, self._tokens[self.at if at is None else at].start, problem)

    def take(self, *phrases: str) -> str:
        """Move past the first of the phrases that comes next, and return it; else nothing."""
        for phrase in phrases:
            words = phrase.split()
            if [token.text for token in self._tokens[self.at : self.at + len(words)]] == words:
                self.at += len(words)
                return phrase
        return ""

    def expect(self, *phrases: str) -> str:
        if phrase := self.take(*phrases):
            return phrase
        raise self.error(f"expected {' or '.join(map(repr, phrases))}")

    def several(self, read: Callable[[], T], between: str = ",") -> tuple[T, ...]:
        items = [read()]
        while self.take(between):
            items.append(read())
        return tuple(items)

    def bracketed(self, read: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        items = self.several(read)
        self.expect(",", ")")
        return items

    def text(self) -> str:
        """The current name or label."""
        self.at += 1
        return unquoted(self._tokens[self.at - 1], self._source)

    def name(self) -> str:
        if self.token.sort is not TokenKind.NAME:
            raise self.error("expected a name")
        return self.text()

    def number(self, expected: str = "a number") -> float:
        sign = self.take("-")
        if self.token.sort is not TokenKind.NUMBER:
            raise self.error(f"expected {expected}")
        if math.isinf(number := float(sign + self.token.text)):
            raise self.error("this number is too large")
        self.at += 1
        return number

    def value(self, expected: str = 'a number, a "label", true, false or blank') -> Value:
        if self.token.sort is TokenKind.LABEL:
            return self.text()
        word = self.take(*_WORDS)
        return _WORDS[word] if word else self.number(expected)


class _Parser(_Cursor):
    """One method for each construct, which starts after the word that announces it."""

    def __init__(self, source: str, functions: Mapping[str, Function]) -> None:
        super().__init__(source)
        self._functions, self._depth = functions, 0

    def expression(self, loosest: Level = Level.IF) -> Expr:
        """An expression whose operators all bind at least as tightly as `loosest`."""
        self._depth += 1
        if self._depth > MOST_LEVELS:
            raise self.error(_TOO_DEEP)
        expr, tightest = self._opening(loosest)
        while (level := _LEVELS.get(self.token.text)) and level >= loosest:
            if level >= tightest:
                raise self.error("put brackets round the condition before this")
            expr, tightest = self._joined(expr, level), level
        self._depth -= 1
        return expr

    def _opening(self, loosest: Level) -> tuple[Expr, Level]:
        if loosest <= Level.IF and self.take("if"):
            return self._if(), Level.IF
        if loosest <= Level.NOT and self.take("not"):
            return op("not", self.expression(Level.NOT)), Level.NOT
        for test, phrase in QUANTIFIERS.items():
            if loosest <= Level.COMPARISON and self.take(phrase):
                number = Const(self.number())
                self.expect("of")
                count = Op("count", self.bracketed(self.expression))
                return op(test, count, number), Level.COMPARISON
        if self.take("-"):
            return Sum((Term(-1.0, self.expression(Level.SIGN)),)), Level.SIGN
        base = self._atom()
        if self.take("^"):
            return op("^", base, self.expression(Level.SIGN)), Level.POWER
        return base, Level.ATOM

    def _joined(self, first: Expr, level: Level) -> Expr:
        """`first` and all that the operators of one level join to it."""
        if level is Level.COMPARISON:
            return self._comparison(first)
        rest = []
        while _LEVELS.get(self.token.text) is level:
            rest.append((self.take(self.token.text), self.expression(Level(level + 1))))
        if level is Level.SUM:
            terms = (Term(-1.0 if sign == "-" else 1.0, of) for sign, of in rest)
            return Sum((Term(1.0, first), *terms))
        if level is Level.PRODUCT:
            return reduce(lambda left, step: op(step[0], left, step[1]), rest, first)
        return op(rest[0][0], first, *(arg for _, arg in rest))

    def _comparison(self, left: Expr) -> Expr:
        if self.take("is"):
            phrase, test = self.expect("blank", "not blank"), op("is blank", left)
            return test if phrase == "blank" else op("not", test)
        if self.token.text in ("in", "not"):
            phrase = self.expect("in", "not in")
            test = op("in", left, *self.bracketed(self.expression))
            return test if phrase == "in" else op("not", test)
        first, middle = self.take(self.token.text), self.expression(Level.SUM)
        if first in _MIRRORED and (second := self.take(first[0], first[0] + "=")):
            right = self.expression(Level.SUM)
            return op("and", op(_MIRRORED[first], middle, left), op(second, middle, right))
        return op(first, left, middle)

    def _if(self) -> Expr:
        arms: list[Expr] = []
        while not arms or self.take("if"):
            for ending in ("then", "else"):
                arms.append(self.expression())
                self.expect(ending)
        return op("if", *arms, self.expression())

    def _atom(self) -> Expr:
        start, word = self.at, self.token.text
        if word in _FUNCTIONS and self.take(f"{word} ("):
            return self._call(word, start)
        if word in ROW_FUNCTIONS and self.take(f"{word} ("):
            return self._across(word, start)
        if self.token.sort is TokenKind.NAME:
            name = self.text()
            if self.token.text == "(" and (function := self._functions.get(name)):
                if len(args := self.bracketed(self.expression)) != len(function.params):
                    wanted = counted(len(function.params), "argument")
                    raise self.error(f"{name} takes {wanted}", start)
                return Call(function, args)
            if self.token.text == "(":
                close = get_close_matches(name.lower(), [*_FUNCTIONS, *ROW_FUNCTIONS], n=1)
                hint = f"did you mean {close[0]}?" if close else "the manual lists them"
                raise self.error(f"there is no such function; {hint}", start)
            return Ref(name)
        if self.take("("):
            inside = self.expression()
            self.expect(")")
            return inside
        if self.take("highest"):
            return Choice(self.bracketed(self._option))
        if self.take("bands ("):
            return self._bands()
        if self.take("lookup ("):
            return self._lookup()
        if word in ("if", "not"):
            raise self.error("put brackets round what starts here")
        hint = f"; a column of this name is written `{word}`" * word.isidentifier()
        return Const(self.value(f"a column or a value{hint}"))

    def _call(self, name: str, start: int) -> Op:
        args = () if self.token.text == ")" else self.several(self.expression)
        self.expect(",", ")")
        wanted, repeats = len(OPERATORS[name].takes), OPERATORS[name].repeats
        if len(args) < wanted or (len(args) > wanted and not repeats):
            least = "at least " * repeats
            raise self.error(f"{name} takes {least}{counted(wanted, 'argument')}", start)
        return Op(name, args)

    def _across(self, name: str, start: int) -> Across:
        function, args, keys = ROW_FUNCTIONS[name], list[Expr](), dict[str, tuple[Expr, ...]]()
        while self.token.text != ")" and (not (args or keys) or self.expect(",", ")")):
            if word := self.take(*(f"{word} =" for word in KEYWORDS if word not in keys))[:-2]:
                is_list = self.token.text == "("
                keys[word] = self.bracketed(self.expression) if is_list else (self.expression(),)
            elif keys:
                raise self.error("expected by=, order= or on=, each at most once")
            else:
                args.append(self.expression())
        self.expect(")")
        span = 1
        if function.span == "required" or (function.span == "optional" and args[1:]):
            match args.pop() if args[1:] else None:
                case Const(float(rows)) if rows.is_integer() and 1 <= rows <= MOST_SPAN:
                    span = int(rows)
                case _:
                    raise self.error(f"{name} takes a value and a count of rows", start)
        if not function.takes[0] <= len(args) <= function.takes[1]:
            raise self.error(f"{name} takes {counted(function.takes[0], 'argument')}", start)
        for word, is_taken in (("order", function.is_ordered), ("on", function.is_linkable)):
            if word in keys and not is_taken:
                raise self.error(f"{name} takes no {word}=", start)
        if ("on" in keys or name == "linked") and not len(keys.get("on", ())) == len(
            keys.get("by", ())
        ) > 0:
            raise self.error(f"{name} needs a key in on= for each in by=", start)
        return Across(name, tuple(args), span, **keys)

    def number(self, expected: str = "a number") -> float:
        """A number, or a date or time that is written out."""
        if (word := self.token.text) not in LITERALS or not self.take(f"{word} ("):
            return super().number(expected)
        start = self.at - 2
        args = tuple(map(canonical, self._call(word, start).args))
        if math.isnan(days := written_days(Op(word, args))):
            raise self.error(f"expected a {word} of plain numbers", start)
        return LITERALS[word](days)

    def _option(self) -> Option:
        value = self.value()
        self.expect(":")
        return Option(value, self.expression())

    def _rows(self, read: Callable[[], T]) -> tuple[tuple[T, ...], Value]:
        """The body of `bands` or `lookup`: its rows, and the value after `else`."""
        self.expect(":")
        rows = []
        while not self.take("else"):
            rows.append(read())
            if not self.take(","):
                raise self.error("expected ',' and then more, ending in 'else' and a value")
        otherwise = self.value()
        self.expect(")")
        return tuple(rows), otherwise

    def _bands(self) -> Bands:
        start, of = self.at, self.expression()
        bands, top = self._rows(self._band)
        if any((a.cut, a.inclusive) > (b.cut, b.inclusive) for a, b in pairwise(bands)):
            raise self.error("list these bands from the lowest cut to the highest", start)
        return Bands(of, bands, top)

    def _band(self) -> Band:
        value, inclusive = self.value(), self.expect("below", "up to") == "up to"
        return Band(value, self.number(), inclusive)

    def _lookup(self) -> Lookup:
        start, keys = self.at, self.several(self.expression)
        if len(keys) > MOST_KEYS:
            raise self.error(f"a lookup takes at most {MOST_KEYS} keys", start)
        return Lookup(keys, *self._rows(lambda: self._case(len(keys))))

    def _case(self, keys: int) -> Case:
        start = self.at
        patterns = self.bracketed(self._pattern) if keys > 1 else (self._pattern(),)
        if len(patterns) != keys:
            raise self.error(f"this case needs a pattern for each of the {keys} keys", start)
        self.expect("->")
        return Case(patterns, self.value())

    def _pattern(self) -> tuple[Value, ...]:
        return () if self.take("any") else self.several(self.value, between="|")
