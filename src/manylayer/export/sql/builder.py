"""What operators and cells are spelled with: text and dates, on top of logic and arithmetic."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from sqlglot import exp

from manylayer.export.sql.arithmetic import Arithmetic
from manylayer.export.sql.terms import Operand, Sort, Span, SqlTerm
from manylayer.export.sql.trees import (
    POSITION,
    SO_FAR,
    Tree,
    binary,
    cast,
    extract,
    select,
    string,
    union_all,
)
from manylayer.tables.column import SECONDS_A_DAY

COUNT = Span(1, 1e9, is_whole=True)
MICROSECONDS = Span(1, 1e19, is_whole=True)

HOURS = "[-+]?[0-9]{1,8}:[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?"
_CLOCK = "[ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?"
_ZONE = "Z| UTC|[-+](0[0-9]|1[0-5])(:?[0-5][0-9])?"

Recasing = Callable[[SqlTerm, SqlTerm], SqlTerm]
"""From the character before, or empty text, and a character, to what stands in its place."""


class Builder(Arithmetic):
    """Builds terms for one engine. Calling it applies an operator: `builder("year", day)`."""

    can_materialize = False
    can_partition_by_doubles = has_deviation = True
    regex_flags: tuple[str, ...] = ()
    """What makes `regexp_replace` replace every match."""
    iso_day = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
    """Matches the days that it is safe to cast."""

    def chained(self, steps: Sequence[Tree], result: Tree) -> Tree:
        """A SELECT, after the common table expressions that lead to it, each reading the last."""
        for step in steps:
            alias, body, materialized = step.args["alias"], step.this, step.args.get("materialized")
            result.with_(alias, body, materialized=materialized, copy=False)
        return result

    def stacked(self, selects: Sequence[Tree], source: Tree) -> Tree:
        """The rows of some `SELECT *, ... WHERE ...`, each of which is to read this source."""
        whole = (one.from_(exp.From(this=source.copy()), copy=False) for one in selects)
        return reduce(union_all, whole)

    # Text

    def string(self, function: str, *args: Operand) -> SqlTerm:
        """A function of text and whole numbers that gives text."""
        return self._textual(function, args, Sort.TEXT)

    def count(self, function: str, *args: Operand) -> SqlTerm:
        """A function of text that gives a length or a position."""
        return self._textual(function, args, Sort.INTEGER).spanning(**COUNT._asdict())

    def _textual(self, function: str, args: Sequence[Operand], sort: Sort) -> SqlTerm:
        terms = [t if t.sort is Sort.TEXT else self.integer(t) for t in map(self.term, args)]
        return self.derived(self.call(function, *(term.tree for term in terms)), sort, *terms)

    def concat(self, *args: Operand) -> SqlTerm:
        self.check_chain(terms := list(map(self.term, args)))
        tree = reduce(partial(binary, exp.DPipe), (term.tree for term in terms))
        return self.derived(tree, Sort.TEXT, *terms)

    def as_text(self, term: SqlTerm) -> SqlTerm:
        """Any value, as the engine writes it."""
        if term.sort is Sort.TEXT:
            return term
        return self.derived(cast(term.tree, "TEXT"), Sort.TEXT, term)

    def digits(self, term: SqlTerm) -> SqlTerm:
        """A whole number as text."""
        tree = term.tree if term.sort is Sort.INTEGER else cast(term.tree, "BIGINT")
        return self.as_text(self.derived(tree, Sort.INTEGER, term))

    def matches(
        self, text: SqlTerm, regex: str, *, like: Sequence[str] = ("*",), unlike: Sequence[str] = ()
    ) -> SqlTerm:
        """Whether all of a text matches. For SQLite, it is `like` some glob and `unlike` all."""
        tree = binary(exp.RegexpLike, text.tree, self.text_tree(f"^({regex})$"))
        return self.derived(tree, Sort.TRUTH, text)

    def squeezed(self, text: SqlTerm) -> SqlTerm:
        """The text with one space for each run of them."""
        return self.string("regexp_replace", text, " +", " ", *self.regex_flags)

    def last_part(self, text: SqlTerm, separator: SqlTerm) -> SqlTerm:
        return self.string("split_part", text, separator, -1)

    def recased(self, text: SqlTerm, function: str, changes: Mapping[str, str]) -> SqlTerm:
        """The text with its characters changed. The function does as much to plain ASCII.

        Beyond ASCII, no two engines agree on what `upper` and `lower` do.
        """
        is_ascii, changed = self.matches(text, "[ -~]*", unlike=["*[^ -~]*"]), text
        for old, new in changes.items():
            changed = self.string("replace", changed, old, new) if len(new) != 1 else changed
        changed = self.translated(changed, {o: n for o, n in changes.items() if len(n) == 1})
        plain = self.string(function, text)
        return self.blank_with(self.when((is_ascii, plain), otherwise=self.in_place(changed)), text)

    def translated(self, text: SqlTerm, changes: Mapping[str, str]) -> SqlTerm:
        return self.string("translate", text, "".join(changes), "".join(changes.values()))

    def swapped(self, character: SqlTerm, changes: Mapping[str, str]) -> SqlTerm:
        """One character, changed if it is among these."""
        old, new = (self.concat("".join(side), character) for side in (changes, changes.values()))
        return self.string("substr", new, self.count("strpos", old, character), 1)

    def each_character(self, text: SqlTerm, change: Recasing) -> SqlTerm:
        """The text with every character changed, by a recursive subquery."""
        if not self.is_tested:
            raise NotImplementedError
        at, so_far = self.variable(POSITION, Sort.INTEGER), self.variable(SO_FAR, Sort.TEXT)
        loop, length = self.identifier("characters"), self.count("length", text)
        longer = self.concat(so_far, change(*self.neighbours(text, at)))
        firsts = {POSITION: self.integer(1), SO_FAR: self.string("substr", text, 1, 0)}
        start = select(exp.Alias(this=t.tree, alias=self.identifier(n)) for n, t in firsts.items())
        step = select([(at + 1).tree, longer.tree], exp.Table(this=loop), (at <= length).tree)
        query = select([so_far.tree], exp.Table(this=loop), (at > length).tree).with_(
            exp.TableAlias(this=loop),
            union_all(start, step),
            recursive=True,
            copy=False,
        )
        return self.derived(exp.Subquery(this=query), Sort.TEXT, text)

    def variable(self, name: str, sort: Sort) -> SqlTerm:
        return SqlTerm(self, exp.Column(this=self.identifier(name)), sort, COUNT)

    def neighbours(self, text: SqlTerm, at: SqlTerm) -> tuple[SqlTerm, SqlTerm]:
        """The character before a position, or a space, and the one at it."""
        previous = self.string("substr", self.concat(" ", text), at, 1)
        return previous, self.string("substr", text, at, 1)

    # Numbers and dates from text

    def cast_number(self, text: SqlTerm, *, least: float, most: float) -> SqlTerm:
        """Text that is known to be a number, of a size within these bounds."""
        return self.derived(cast(text.tree, "DOUBLE"), Sort.DOUBLE, text, span=Span(least, most))

    def parse_number(self, cell: SqlTerm) -> SqlTerm:
        """A number of any type, or text that is one. By way of text, a float32's 0.1 is 0.1."""
        tree = cast(self.as_text(cell).tree, "DOUBLE", exp.TryCast)
        number = self.derived(tree, Sort.DOUBLE, cell, span=Span()).unsure()
        return self.only(number, self.is_finite(number))

    def read_date(self, cell: SqlTerm, *, is_local: bool) -> SqlTerm:
        """A cell's days since 1970. A time zone gives the instant in UTC, unless it is local."""
        return self.parse_moment(self.string("trim", self.as_text(cell), " "), is_local=is_local)

    def parse_moment(self, text: SqlTerm, *, is_local: bool) -> SqlTerm:
        text = self.only(text, self.matches(text, f"{self.iso_day}({_CLOCK}({_ZONE})?)?"))
        local = self.microseconds(self.without_zone(text) if is_local else text, "TIMESTAMP")
        arms = [(self.zone(text) != "", self.microseconds(text, "TIMESTAMPTZ"))] * (not is_local)
        days: SqlTerm = self.when(*arms, otherwise=local) / (1e6 * SECONDS_A_DAY)
        return days

    def parse_day(self, text: SqlTerm) -> SqlTerm:
        """A date that is written just as `2024-01-31` is."""
        day = self.only(text, self.count("length", text) == len("2024-01-31"))
        return self("date_of", self.parse_moment(day, is_local=True))

    def without_zone(self, text: SqlTerm) -> SqlTerm:
        return self.string("left", text, self("length", text) - self("length", self.zone(text)))

    def zone(self, text: SqlTerm) -> SqlTerm:
        after_minutes = self.string("substr", text, len("2024-01-31 14:05") + 1)
        return self.string("ltrim", after_minutes, "0123456789:.")

    def microseconds(self, text: SqlTerm, type_name: str) -> SqlTerm:
        """A timestamp's microseconds since 1970, or an interval's length in microseconds."""
        tree = self.call("epoch_us", self.parsed(text.tree, type_name))
        return self.derived(tree, Sort.DECIMAL, text, span=MICROSECONDS).unsure()

    def parsed(self, text: Tree, type_name: str) -> Tree:
        return cast(text, type_name, exp.TryCast)

    def parse_time(self, text: SqlTerm) -> SqlTerm:
        """The microseconds of a time or a duration, such as `14:05` or `-36:00:00.5`."""
        shapes = ["*[0-9]:[0-5][0-9]", "*[0-9]:[0-5][0-9]:[0-5][0-9]*"]
        flaws = ["[^-+0-9]*", "?*[^0-9:.]*", "*:??:??[^.]*", "*.*[:.]*", "*:???*:*", "*[0-9]" * 18]
        text = self.only(text, self.matches(text, HOURS, like=shapes, unlike=flaws))
        colon, number = self("find", text, ":"), partial(self.cast_number, least=1e-17, most=1e17)
        hours = abs(number(self.string("left", text, colon - 1)))
        minutes = number(self.string("substr", text, colon + 1, 2))
        seconds = number(self.concat("0", self.string("substr", text, colon + 4)))
        size = ((3600 * hours + 60 * minutes + seconds) * 1e6 + 0.5) // 1
        return self.when((self.string("left", text, 1) == "-", -size), otherwise=size)

    # Dates

    def date(self, day: SqlTerm) -> SqlTerm:
        """A whole number of days, within the calendar, as the engine's own date."""
        tree = binary(exp.Add, cast(string("1970-01-01"), "DATE"), self.integer(day).tree)
        return self.derived(tree, Sort.UNKNOWN, day)

    def timestamp(self, milliseconds: SqlTerm) -> SqlTerm:
        tree = self.call("epoch_ms", cast(milliseconds.tree, "BIGINT"))
        return self.derived(tree, Sort.UNKNOWN, milliseconds)

    def date_text(self, day: SqlTerm) -> SqlTerm:
        return self.as_text(self.date(day))

    def date_part(self, part: str, day: SqlTerm) -> SqlTerm:
        """The `year`, `month`, `day` or `doy`, which is the day of the year."""
        tree = cast(self.extracted(part, self.date(day).tree), "INT")
        return self.derived(tree, Sort.INTEGER, day, span=Span(1, 9999, is_whole=True))

    def extracted(self, part: str, date: Tree) -> Tree:
        return extract(part, date)
