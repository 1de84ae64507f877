"""Where the engines differ: their types, their dates, and how they quote.

The three that the tests run are written directly. The others get a plain form of DuckDB's SQL,
which SQLGlot translates.
"""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

from sqlglot import Dialect as Grammar

from manylayer.errors import InputError
from manylayer.words import printable


@dataclass(frozen=True, slots=True)
class Dialect:
    """An engine's SQL. In each template, `{}` is the operand."""

    title: str
    read_number: str
    read_date: str
    """To days since 1970, rounded as `tables.cells.dates` rounds them."""
    write_date: str
    double: str = "{}::double"
    truth_as_double: str = "{}::int::double"
    integer: str = "{}::int"
    text: str = "{}::text"
    least: str = "least"
    greatest: str = "greatest"
    character: str = "chr"
    truths: tuple[str, str] = ("FALSE", "TRUE")
    quote: str = '"'
    heeds_case: bool = False
    longest_name: int | None = None
    """In bytes. The engine drops the rest."""
    most_columns: float = math.inf
    most_unions: float = math.inf
    most_arguments: float = math.inf
    has_decimals: bool = True
    """Whether `0.1` is a decimal, whose arithmetic is not float64's."""
    translation: str | None = None
    """SQLGlot's name for an engine that the tests do not run."""

    def check_size(self, needed: int, what: str, most: float) -> None:
        """Refuse a query that the engine would refuse."""
        if needed > most:
            raise InputError(
                f"This model's SQL needs {needed:,} {what}, and {self.title} takes at most "
                f"{most:,}. Export it to Python, or learn a smaller model."
            )

    def name(self, name: str) -> str:
        """An identifier, quoted only if it must be."""
        if re.fullmatch("[a-z_][a-z0-9_]*", name) and name not in _reserved():
            return name
        return self.quote + _storable(name).replace(self.quote, 2 * self.quote) + self.quote

    def identity(self, name: str) -> bytes:
        """What the engine tells names apart by."""
        kept = name.encode()[: self.longest_name]
        return kept if self.heeds_case else kept.lower()

    def table(self, name: str) -> str:
        """A table's name, whose parts are joined by dots and may be quoted already."""
        part = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`]+'
        if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", name):
            raise InputError(
                f"{name!r} is not a table's name. "
                "Give one such as orders, shop.orders, \"My.Orders\" or {{ ref('orders') }}."
            )
        return ".".join(map(self._table_part, re.findall(part, name)))

    def _table_part(self, part: str) -> str:
        if part[0] in '"`':
            return self.name(part[1:-1].replace(2 * part[0], part[0]))
        # Left bare, `Orders` means what it would mean in the user's own SQL.
        return part if self.name(part.lower()) == part.lower() else self.name(part)

    def label(self, label: str) -> str:
        """A string, in which whatever could break a line or steer a terminal is spelled out."""
        if label == printable(label):
            return "'" + label.replace("'", "''") + "'"
        unsafe = "".join(char for char in _storable(label) if char != printable(char))
        parts = (
            self.label(run) if run == printable(run) else f"{self.character}({ord(run)})"
            for run in filter(None, re.split(f"([{unsafe}])", label))
        )
        return f"({' || '.join(parts)})"

    def number(self, number: float) -> str:
        """A literal that the engine reads as exactly this float."""
        text = repr(number + 0.0)
        if not self.has_decimals:
            # SQLite rounds twice, and may tip a decimal that is nearly halfway between two floats.
            doubt = abs(Fraction(text) - Fraction(number)) / Fraction(math.ulp(number))
            return f"{number:.17e}" if doubt > 0.499 else text
        # DuckDB gives a CASE's decimals one width, and beyond 15 digits converts them inexactly.
        is_plain = "e" in text or re.fullmatch(r"-?\d{1,7}\.\d{1,8}", text)
        return text.removesuffix(".0") + ("" if is_plain else "e0")


_DUCKDB = Dialect(
    "DuckDB",
    read_number="nullif({}::double, 'NaN')",
    read_date="epoch_us({}) / 86400e6",
    write_date="epoch_ms(round({} * 86400000)::bigint)",
    truth_as_double="{}::double",
)
_POSTGRES = Dialect(
    "PostgreSQL",
    read_number="nullif({}::float8, 'NaN')",
    read_date="(extract(epoch FROM {}) * 1000000)::float8 / 86400e6",
    write_date="timestamp '1970-01-01' + round({} * 86400000) * interval '1 millisecond'",
    double="{}::float8",
    truth_as_double="{}::int::float8",
    heeds_case=True,
    longest_name=63,
    most_columns=1664,
)
_SQLITE = Dialect(
    "SQLite",
    # A cast makes 0 of any word, and `julianday` takes a spreadsheet's day count for its own.
    read_number="CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END",
    read_date=(
        "CASE WHEN CAST({0} AS INTEGER) BETWEEN 20000 AND 79999 THEN {0} - 25569.0 "
        "ELSE round((julianday({0}) - 2440587.5) * 86400000) / 86400000 END"
    ),
    write_date="strftime('%Y-%m-%d %H:%M:%f', {} + 2440587.5)",
    double="CAST({} AS REAL)",
    truth_as_double="CAST({} AS REAL)",
    integer="{}",
    text="CAST({} AS TEXT)",
    least="min",
    greatest="max",
    character="char",
    truths=("0", "1"),  # a column that is called "true" would take the place of TRUE
    quote="`",  # in double quotes, a column that the table lacks would pass for a string
    most_columns=2000,
    most_unions=500,
    most_arguments=127,
    has_decimals=False,
)
_PLAIN = replace(
    _DUCKDB,
    read_number="{}::double",
    read_date="date_diff('millisecond', timestamp '1970-01-01', {}::timestamp) / 86400e3",
    truth_as_double="{}::int::double",
)

DIALECTS = {
    "duckdb": _DUCKDB,
    "postgres": _POSTGRES,
    "sqlite": _SQLITE,
    "spark": replace(_PLAIN, title="Spark", translation="spark"),
    "bigquery": replace(_PLAIN, title="BigQuery", translation="bigquery"),
    "snowflake": replace(_PLAIN, title="Snowflake", translation="snowflake"),
}

# Reserved words that some releases of SQLGlot, or all, do not list.
_UNLISTED = """
    add alter anti asof authorization autoincrement binary check collation columns commit
    concurrently current_schema delete describe drop freeze generated index indexed insert isnull
    lambda map nothing overlaps pivot pivot_longer pivot_wider raise semi show similar system_user
    transaction try_cast tuple unpack unpivot update values verbose
"""


def dialect_named(name: str) -> Dialect:
    if dialect := DIALECTS.get(name.lower().replace("postgresql", "postgres")):
        return dialect
    raise InputError(f"There is no dialect {name!r}. Choose from {', '.join(DIALECTS)}.")


def _storable(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}. Remove it, and relearn.")
    return text


@cache
def _reserved() -> frozenset[str]:
    """The words that some engine, or SQLGlot's parser, does not take for a column."""
    duckdb, bigquery = map(Grammar.get_or_raise, ("duckdb", "bigquery"))
    keywords = duckdb.tokenizer_class.KEYWORDS.items()
    words = {word for word, token in keywords if token not in duckdb.parser_class.ID_VAR_TOKENS}
    words |= duckdb.generator_class.RESERVED_KEYWORDS | bigquery.generator_class.RESERVED_KEYWORDS
    return frozenset(map(str.lower, words)).union(_UNLISTED.split())
