"""Where the engines differ. The tests run the first four, and only parse the others' SQL."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import ClassVar

from sqlglot import exp

from manylayer.errors import InputError
from manylayer.export.sql.builder import HOURS, Builder
from manylayer.export.sql.spark import Spark
from manylayer.export.sql.terms import LARGEST, Sort, Span, SqlTerm
from manylayer.export.sql.trees import (
    Tree,
    binary,
    call,
    case,
    cast,
    digits,
    extract,
    string,
)
from manylayer.tables.column import MILLISECONDS_A_DAY, SHEET_EPOCH

Functions = Mapping[str, Callable[..., Tree]]


def _reversed(function: str) -> Callable[..., Tree]:
    return lambda *args: call(function, *args[::-1])


def _interval(q: Builder, text: SqlTerm) -> SqlTerm:
    """The microseconds of text that an engine can cast to an interval."""
    days = "-?[0-9]{1,7} days?"
    return q.microseconds(q.only(text, q.matches(text, f"({days} )?{HOURS}|{days}")), "INTERVAL")


def _last_part(q: Builder, text: SqlTerm, separator: SqlTerm) -> SqlTerm:
    """Trimming every character but the mark leaves all up to the last mark."""
    marked = q.string("replace", text, separator, q.mark)
    start = q.string("rtrim", marked, q.string("replace", marked, q.mark, ""))
    return q.string("substr", marked, q("length", start) + 1)


class DuckDB(Builder):
    title, grammar = "DuckDB", "duckdb"
    is_tested = can_materialize = has_short_casts = True
    regex_flags = ("g",)
    parse_time = _interval

    def is_finite(self, term: SqlTerm) -> SqlTerm:
        return self.derived(call("isfinite", term.tree), Sort.TRUTH, term)


class PostgreSQL(Builder):
    """PostgreSQL stops at an overflow, an underflow or a failed cast, so each is tested for."""

    title, grammar = "PostgreSQL", "postgres"
    is_tested = can_materialize = has_short_casts = True
    stops_at_overflow = has_strict_functions = heeds_case = True
    longest_name, most_columns = 63, 1664
    functions: ClassVar[Functions] = {
        "trim": partial(call, "btrim"),
        "upper": lambda text: call("upper", _in_c_locale(text)),
        "lower": lambda text: call("lower", _in_c_locale(text)),
        "epoch_us": lambda moment: binary(exp.Mul, extract("epoch", moment), digits(10**6)),
        "epoch_ms": lambda count: binary(
            exp.Add,
            cast(string("1970-01-01"), "TIMESTAMP"),
            binary(exp.Mul, count, cast(string("1 millisecond"), "INTERVAL")),
        ),
    }
    iso_day = (
        "(?!0000)([0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)"
        "|(0[13578]|1[02])-31)|([0-9]{2}(0[48]|[2468][048]|[13579][26])"
        "|([02468][048]|[13579][26])00)-02-29)"
    )
    regex_flags = ("g",)
    parse_time = _interval

    def guarded(self, result: SqlTerm, sign: str, a: SqlTerm, b: SqlTerm) -> SqlTerm:
        """Tries it first in decimals, which have room. Only text keeps all of a double's digits."""
        a_, b_ = (t.tree if t.is_literal else cast(self.as_text(t).tree, "DECIMAL") for t in (a, b))
        return self._where_it_fits(result, self.infix(sign, a_, b_))

    def _where_it_fits(self, result: SqlTerm, decimal: Tree) -> SqlTerm:
        size, value, (least, most, _) = (
            call("abs", decimal),
            self.in_place(result).tree,
            result.span,
        )
        arms = [(binary(exp.LT, size, digits("2.6e-324")), digits(0))] * (not least)
        if most < math.inf:
            return self.derived(case(arms, value), Sort.DOUBLE, result, span=result.span)
        arms.append((binary(exp.LTE, size, digits("1.7976931348623158e308")), value))
        span = result.span._replace(most=LARGEST)
        return self.derived(case(arms), Sort.DOUBLE, result, span=span).unsure()

    def parse_number(self, cell: SqlTerm) -> SqlTerm:
        text = self.as_text(cell)
        is_number = self.matches(text, r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?\s*")
        decimal = cast(self.only(text, is_number).tree, "DECIMAL")
        number = self.derived(cast(decimal, "DOUBLE"), Sort.DOUBLE, cell, span=Span(0, math.inf))
        return self._where_it_fits(number, decimal).spanning(**Span()._asdict())

    def read_date(self, cell: SqlTerm, *, is_local: bool) -> SqlTerm:
        """JSON has ISO dates whatever the session's DateStyle."""
        json = self.as_text(self.derived(call("to_json", cell.tree), Sort.UNKNOWN, cell))
        return self.parse_moment(self.string("trim", json, '" '), is_local=is_local)

    def parsed(self, text: Tree, type_name: str) -> Tree:
        return cast(text, type_name)

    def date_text(self, day: SqlTerm) -> SqlTerm:
        tree = call("to_char", cast(self.date(day).tree, "TIMESTAMP"), string("YYYY-MM-DD"))
        return self.derived(tree, Sort.TEXT, day)


def _in_c_locale(text: Tree) -> Tree:
    return binary(exp.Collate, text, exp.Identifier(this="C", quoted=True))


def _exact_log10(number: Tree) -> Tree:
    """Before 3.41, SQLite's log10 of 1000 is just under 3."""
    whole = call("round", log := call("log10", number))
    return case([(binary(exp.EQ, call("power", digits(10), whole), number), whole)], log)


class SQLite(Builder):
    """SQLite has no regular expressions and no types for dates, and casts any word to 0."""

    title, grammar = "SQLite", "sqlite"
    has_deviation = False
    is_tested = can_materialize = True
    literal_sort = Sort.DOUBLE
    most_columns, most_unions, most_arguments = 2000, 500, 127
    functions: ClassVar[Functions] = {
        "least": partial(call, "min"),
        "greatest": partial(call, "max"),
        "log10": _exact_log10,
        "chr": partial(call, "char"),
        "strpos": partial(call, "instr"),
        "left": lambda text, length: call("substr", text, digits(1), length),
        "right": lambda text, length: call("substr", text, exp.Neg(this=length), length),
        "repeat": lambda text, times: call(
            "replace", call("hex", call("zeroblob", times)), string("00"), text
        ),
    }
    last_part = _last_part

    def truth_tree(self, truth: bool) -> Tree:
        """A column that is called "true" would take the place of TRUE."""
        return digits(int(truth))

    def number_tree(self, number: float) -> Tree:
        """SQLite rounds twice, and may tip a decimal that is nearly halfway between two floats."""
        doubt = abs(Fraction(repr(number)) - Fraction(number)) / Fraction(math.ulp(number))
        return digits(f"{number:.17e}" if doubt > 0.499 else repr(number))

    def is_finite(self, term: SqlTerm) -> SqlTerm:
        return self.derived(binary(exp.LT, abs(term).tree, digits("9e999")), Sort.TRUTH, term)

    def matches(
        self, text: SqlTerm, regex: str, *, like: Sequence[str] = ("*",), unlike: Sequence[str] = ()
    ) -> SqlTerm:
        def glob(pattern: str) -> SqlTerm:
            tree = binary(exp.Glob, text.tree, self.text_tree(pattern))
            return self.literal(True) if pattern == "*" else self.derived(tree, Sort.TRUTH, text)

        words = [pattern for pattern in like if not re.search(r"[*?[]", pattern)]
        tests = [glob(pattern) for pattern in like if pattern not in words]
        tests += [self.among(text, words)] if words else []
        return self.both(self.either(*tests), *(~glob(pattern) for pattern in unlike))

    def squeezed(self, text: SqlTerm) -> SqlTerm:
        """Each space gets a mark after it, and a space that then follows a mark is one too many."""
        for old, new in ((" ", " " + self.mark), (self.mark + " ", ""), (self.mark, "")):
            text = self.string("replace", text, old, new)
        return text

    def translated(self, text: SqlTerm, changes: Mapping[str, str]) -> SqlTerm:
        return self.each_character(text, lambda _, character: self.swapped(character, changes))

    def parse_number(self, cell: SqlTerm) -> SqlTerm:
        number = self.derived(cast(cell.tree, "DOUBLE"), Sort.DOUBLE, cell, span=Span())
        # The comparison makes a number of the cell only if all of its text is one.
        numeric = cast(cell.tree, "NUMERIC")
        is_number = self.derived(binary(exp.EQ, cell.tree, numeric), Sort.TRUTH)
        return self.only(number, is_number & self.is_finite(number))

    def read_date(self, cell: SqlTerm, *, is_local: bool) -> SqlTerm:
        """A spreadsheet's count of days is a date too."""
        count = self.within(self.parse_number(cell), 20_000, math.nextafter(80_000, 0))
        counted = count - SHEET_EPOCH
        days = self.coalesce(super().read_date(cell, is_local=is_local), counted)
        return days.spanning(least=1e-12)

    def parse_moment(self, text: SqlTerm, *, is_local: bool) -> SqlTerm:
        day = self.string("left", text, len("2024-01-31"))
        text = self.only(text, self.string("date", day, "+0 days") == day)
        tree = call("julianday", (self.without_zone(text) if is_local else text).tree)
        julian = self.derived(tree, Sort.DOUBLE, text, span=Span(1, 1e7)).unsure()
        days: SqlTerm = (
            ((julian - _JULIAN_1970) * MILLISECONDS_A_DAY + 0.5) // 1 / MILLISECONDS_A_DAY
        )
        return days

    def date(self, day: SqlTerm) -> SqlTerm:
        return self.derived(call("date", (day + _JULIAN_1970).tree), Sort.TEXT, day)

    def timestamp(self, milliseconds: SqlTerm) -> SqlTerm:
        julian = milliseconds / MILLISECONDS_A_DAY + _JULIAN_1970
        tree = call("strftime", string("%Y-%m-%d %H:%M:%f"), julian.tree)
        return self.derived(tree, Sort.TEXT, milliseconds)

    def extracted(self, part: str, date: Tree) -> Tree:
        form = {"year": "%Y", "month": "%m", "day": "%d", "doy": "%j"}[part]
        return call("strftime", string(form), date)


_JULIAN_1970 = 2_440_587.5


class BigQuery(Builder):
    title, grammar = "BigQuery", "bigquery"
    can_partition_by_doubles = False
    stops_at_overflow = has_strict_functions = True
    functions: ClassVar[Functions] = {
        "epoch_us": partial(call, "unix_micros"),
        "epoch_ms": lambda count: call("datetime", call("timestamp_millis", count)),
    }
    last_part = _last_part

    def guarded(self, result: SqlTerm, sign: str, a: SqlTerm, b: SqlTerm) -> SqlTerm:
        if result.span.most < math.inf:
            return result
        name = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}[sign]
        safe = replace(result, tree=call(f"safe_{name}", a.tree, b.tree))
        return safe.spanning(most=LARGEST).unsure()

    def parsed(self, text: Tree, type_name: str) -> Tree:
        """A time without a zone is taken as UTC."""
        return super().parsed(text, "TIMESTAMPTZ")

    def extracted(self, part: str, date: Tree) -> Tree:
        return extract(part.replace("doy", "dayofyear"), date)


class Snowflake(Builder):
    title, grammar = "Snowflake", "snowflake"
    has_strict_functions = heeds_case = True
    functions: ClassVar[Functions] = {
        "log10": partial(call, "log", digits(10)),
        "strpos": _reversed("charindex"),
        "epoch_us": partial(extract, "epoch_microsecond"),
        "epoch_ms": lambda count: call("to_timestamp_ntz", count, digits(3)),
    }

    def identifier(self, name: str) -> Tree:
        """A bare name would be folded to upper case, and may be a reserved word."""
        return exp.Identifier(this=super().identifier(name).this, quoted=True)

    def as_typed(self, name: str) -> Tree:
        return self.identifier(name.upper() if re.fullmatch(r"[A-Za-z_][\w$]*", name) else name)

    def parse_number(self, cell: SqlTerm) -> SqlTerm:
        """A cell that holds a double is read directly, since as text it would lose digits."""
        variant = call("to_variant", cell.tree)
        parsed = call("try_to_double", self.as_text(cell).tree)
        tree = call("coalesce", call("as_double", variant), parsed)
        number = self.derived(tree, Sort.DOUBLE, cell, span=Span()).unsure()
        return self.only(number, self.is_finite(number))

    def read_date(self, cell: SqlTerm, *, is_local: bool) -> SqlTerm:
        """Snowflake writes a space before a time zone."""
        text = self.string("trim", self.as_text(cell), " ")
        for start in "+-Z":
            text = self.string("replace", text, " " + start, start)
        return self.parse_moment(text, is_local=is_local)

    def parsed(self, text: Tree, type_name: str) -> Tree:
        return call(
            "try_to_timestamp_tz" if type_name.endswith("TZ") else "try_to_timestamp_ntz", text
        )


DIALECTS = {one.grammar: one for one in (DuckDB, PostgreSQL, SQLite, Spark, BigQuery, Snowflake)}


def dialect_named(name: str) -> type[Builder]:
    if dialect := DIALECTS.get(name.lower().replace("postgresql", "postgres")):
        return dialect
    raise InputError(f"There is no dialect {name!r}. Choose from {', '.join(DIALECTS)}.")
