"""Spark's dialect, which differs from the others in a query's shape as well as in its words."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import ClassVar

from sqlglot import exp

from manylayer.errors import InputError
from manylayer.export.sql.builder import MICROSECONDS, Builder, Recasing
from manylayer.export.sql.terms import Sort, SqlTerm
from manylayer.export.sql.trees import (
    POSITION,
    Tree,
    binary,
    call,
    case,
    cast,
    digits,
    select,
    string,
)

LONGEST_CHAIN = 16
"""The most steps that are left to resolve together."""


def _trim(end: str, text: Tree, characters: Tree) -> Tree:
    return exp.Trim(this=text, expression=characters, position=end)


def _rounding(function: str, number: Tree) -> Tree:
    """Spark's `floor` and `ceil` give a BIGINT, which a large double does not fit."""
    is_small = binary(exp.LT, call("abs", number), digits("5e15"))
    return case([(is_small, cast(call(function, number), "DOUBLE"))], number)


class Spark(Builder):
    """Spark puts a setting's value in place of `${name}`, even inside quotes and comments."""

    title, grammar = "Spark", "spark"
    is_tested = True
    functions: ClassVar[Mapping[str, Callable[..., Tree]]] = {
        "floor": partial(_rounding, "floor"),
        "ceil": partial(_rounding, "ceil"),
        "strpos": partial(call, "instr"),
        "trim": partial(call, "btrim"),
        "ltrim": partial(_trim, "LEADING"),
        "rtrim": partial(_trim, "TRAILING"),
        "epoch_us": partial(call, "unix_micros"),
        "epoch_ms": lambda count: binary(
            exp.Add,
            cast(string("1970-01-01"), "TIMESTAMPNTZ"),
            call("make_dt_interval", *map(digits, "000"), binary(exp.Mul, count, digits("0.001"))),
        ),
    }

    def identifier(self, name: str) -> Tree:
        if "${" in name:
            raise InputError(f"Spark cannot read the name {name!r}. Change it with --rename.")
        return super().identifier(name)

    def identity(self, name: str) -> bytes:
        """Spark ignores the case of every alphabet."""
        return name.lower().encode()

    def chained(self, steps: Sequence[Tree], result: Tree) -> Tree:
        """Spark makes 100 passes to resolve a query, and a step takes about three. A lateral
        subquery has 100 of its own, so a long chain is cut into those.
        """
        if len(steps) <= LONGEST_CHAIN:
            return super().chained(steps, result)
        groups = []
        for start in range(0, len(steps), LONGEST_CHAIN):
            *earlier, last = steps[start : start + LONGEST_CHAIN]
            group = exp.Subquery(this=super().chained(earlier, last.this))
            lateral = exp.Lateral(this=group, alias=exp.TableAlias(this=self.identifier("steps")))
            columns = exp.Column(this=exp.Star(), table=self.identifier("steps"))
            body = select([columns], exp.Subquery(this=select([digits(1)])))
            body.append("joins", exp.Join(this=lateral))
            groups.append(exp.CTE(this=body, alias=last.args["alias"]))
        return super().chained(groups, result)

    def stacked(self, selects: Sequence[Tree], source: Tree) -> Tree:
        """A union would read the table for each part, with every step pasted into its WHERE."""
        rows = (
            case([(one.args["where"].this, call("struct", *one.expressions[1:]))])
            for one in selects
        )
        found = call("array_compact", call("array", *rows))
        return select([exp.Star(), call("inline", found)], source)

    def string_tree(self, text: str) -> Tree:
        return reduce(partial(binary, exp.DPipe), map(string, re.split(r"(?<=\$)(?=\{)", text)))

    def character(self, character: str) -> Tree:
        """Spark's `chr` keeps only the lowest byte."""
        return call("decode", call("unhex", string(character.encode().hex())), string("UTF-8"))

    def comment(self, text: str) -> str:
        return super().comment(text.replace("${", "$ {"))

    def matches(
        self, text: SqlTerm, regex: str, *, like: Sequence[str] = ("*",), unlike: Sequence[str] = ()
    ) -> SqlTerm:
        """Java's `$` also matches before a last line break."""
        return super().matches(text, rf"({regex})\z")

    def each_character(self, text: SqlTerm, change: Recasing) -> SqlTerm:
        """Spark's `sequence` is never empty, so it goes one too far. The join drops that NULL."""
        at, length = self.variable(POSITION, Sort.INTEGER), self.count("length", text)
        changed = self.when((at <= length, change(*self.neighbours(text, at))))
        body = exp.Lambda(this=changed.tree, expressions=[at.tree.this])
        positions = call("sequence", digits(1), (length + 1).tree)
        tree = call("array_join", call("transform", positions, body), string(""))
        return self.derived(tree, Sort.TEXT, text)

    def parse_number(self, cell: SqlTerm) -> SqlTerm:
        """Java would take `5d`, `5f` and `0x1p3` for numbers."""
        text = self.as_text(cell)
        return super().parse_number(self.only(text, self.matches(text, "[^DFXdfx]*")))

    def read_date(self, cell: SqlTerm, *, is_local: bool) -> SqlTerm:
        """Spark's TIMESTAMP is an instant, which a cast would write by the session's clock."""
        if not is_local:
            options = "timeZone", "UTC", "timestampFormat", "yyyy-MM-dd HH:mm:ss.SSSSSS"
            json = call("to_json", call("array", cell.tree), call("map", *map(string, options)))
            in_utc = self.string("trim", self.derived(json, Sort.TEXT, cell), '[]"')
            is_instant = self.derived(call("typeof", cell.tree), Sort.TEXT) == "timestamp"
            cell = self.when((is_instant, in_utc), otherwise=self.as_text(cell))
        return super().read_date(cell, is_local=is_local)

    def microseconds(self, text: SqlTerm, type_name: str) -> SqlTerm:
        """Spark reads a zone only after the seconds, and without one takes the session's."""
        clock, zone = text, self.literal("Z")
        if type_name == "TIMESTAMPTZ":
            clock, zone = self.without_zone(text), self.zone(text)
        zeros = self.string("substr", "1970-01-01 00:00:00", self.count("length", clock) + 1)
        return super().microseconds(self.concat(clock, zeros, zone), "TIMESTAMPLTZ")

    def parse_time(self, text: SqlTerm) -> SqlTerm:
        """Two timestamps differ by `INTERVAL '1 12:00:00' DAY TO SECOND`, and two dates by days."""
        own = self.only(text, self.string("left", text, len("INTERVAL")) == "INTERVAL")
        kinds = (self.parsed(own.tree, f"INTERVAL {unit}") for unit in ("DAY TO SECOND", "DAY"))
        seconds = cast(call("coalesce", *kinds), "DECIMAL(20, 6)")
        tree = binary(exp.Mul, seconds, digits(10**6))
        interval = self.derived(tree, Sort.DECIMAL, own, span=MICROSECONDS).unsure()
        return self.coalesce(super().parse_time(text), interval)
