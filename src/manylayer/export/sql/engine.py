"""How an engine writes names and literals, and how large a query it takes."""

import math
import re
from collections.abc import Callable, Mapping, Sized
from functools import cache, partial, reduce
from typing import ClassVar

from sqlglot import Dialect, exp

from manylayer.errors import InputError
from manylayer.export.sql.terms import Sort
from manylayer.export.sql.trees import Tree, binary, call, digits, string
from manylayer.words import printable

MOST_OPERANDS = 900
"""Engines read `a + b + c` as a tree, and refuse one that is a thousand deep."""

# Reserved words that some releases of SQLGlot, or all, do not list.
_UNLISTED = """
    add alter anti asof authorization autoincrement binary check collation columns commit
    concurrently current_path current_schema delete describe drop freeze generated index indexed
    insert isnull lambda map nothing overlaps pivot pivot_longer pivot_wider raise semi show similar
    system_user transaction try_cast tuple unpack unpivot update values verbose
"""


class Engine:
    """The defaults are what most engines do. `dialects` holds the differences."""

    title: str
    grammar: str
    """SQLGlot's name for it."""
    is_tested = False
    functions: ClassVar[Mapping[str, Callable[..., Tree]]] = {}
    """Its way to write each function that it does not have under DuckDB's name."""
    literal_sort = Sort.DECIMAL
    has_short_casts = False
    """It takes `x::type`."""
    heeds_case = False
    longest_name: int | None = None
    """In bytes. The engine drops the rest."""
    most_columns = most_unions = most_arguments = math.inf
    mark = "\uffff"
    """A code that Unicode keeps out of text, for programs to use."""

    def call(self, function: str, *args: Tree) -> Tree:
        return self.functions.get(function, partial(call, function))(*args)

    def check_size(self, needed: int, what: str, most: float) -> None:
        """Refuse a query that the engine would refuse."""
        if needed > most:
            raise InputError(
                f"This model's SQL needs {needed:,} {what}, and {self.title} takes at most "
                f"{most:,}. Export it to Python, or learn a smaller model."
            )

    def check_chain(self, operands: Sized) -> None:
        self.check_size(len(operands), "terms in a row", MOST_OPERANDS)

    def identifier(self, name: str) -> Tree:
        """A name, quoted only if it must be."""
        is_bare = re.fullmatch("[a-z_][a-z0-9_]*", _storable(name)) and name not in _reserved()
        return exp.Identifier(this=name, quoted=not is_bare)

    def identity(self, name: str) -> bytes:
        """What the engine tells names apart by."""
        kept = name.encode()[: self.longest_name]
        return kept if self.heeds_case else kept.lower()

    def table(self, name: str) -> Tree:
        """A table's name, whose parts are joined by dots and may be quoted already."""
        part = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`]+'
        if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", name):
            raise InputError(
                f"{name!r} is not a table's name. "
                "Give one such as orders, shop.orders, \"My.Orders\" or {{ ref('orders') }}."
            )
        parts = map(self._table_part, re.findall(part, name))
        return exp.Table(this=reduce(partial(binary, exp.Dot), parts))

    def _table_part(self, part: str) -> Tree:
        if part[0] in '"`':
            return self.identifier(part[1:-1].replace(2 * part[0], part[0]))
        return self.as_typed(part)

    def as_typed(self, name: str) -> Tree:
        """A name that means what it would mean in the user's own SQL, as a bare `Orders` does."""
        is_quoted = Engine.identifier(self, name.lower()).quoted
        return self.identifier(name) if is_quoted else exp.Identifier(this=name, quoted=False)

    def truth_tree(self, truth: bool) -> Tree:
        return exp.Boolean(this=truth)

    def number_tree(self, number: float) -> Tree:
        """A literal that the engine reads as exactly this float."""
        text = repr(number)
        # DuckDB gives a CASE's decimals one width, and beyond 15 digits converts them inexactly.
        is_plain = "e" in text or re.fullmatch(r"-?\d{1,8}\.\d{1,7}", text)
        return digits(text.removesuffix(".0") + ("" if is_plain else "e0"))

    def text_tree(self, text: str) -> Tree:
        """A string, in which whatever could break a line or steer a terminal is spelled out."""
        odd = "".join(c for c in set(_storable(text)) if c != printable(c) or c == self.mark)
        runs = filter(None, re.split(f"([{odd}])", text)) if odd else [text]
        parts = (
            self.character(run) if run and run in odd else self.string_tree(run) for run in runs
        )
        return reduce(partial(binary, exp.DPipe), parts)

    def string_tree(self, text: str) -> Tree:
        return string(text)

    def character(self, character: str) -> Tree:
        return self.call("chr", digits(ord(character)))

    def comment(self, text: str) -> str:
        return f"-- {printable(text)}"


def _storable(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}. Remove it, and relearn.")
    return text


@cache
def _reserved() -> frozenset[str]:
    """The words that some engine, or SQLGlot's parser, does not take for a column."""
    duckdb, bigquery = map(Dialect.get_or_raise, ("duckdb", "bigquery"))
    keywords = duckdb.tokenizer_class.KEYWORDS.items()
    words = {word for word, token in keywords if token not in duckdb.parser_class.ID_VAR_TOKENS}
    words |= duckdb.generator_class.RESERVED_KEYWORDS | bigquery.generator_class.RESERVED_KEYWORDS
    return frozenset(map(str.lower, words)).union(_UNLISTED.split())
