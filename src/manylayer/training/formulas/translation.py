"""A formula's tree as an expression of the rule language."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from inspect import signature
from itertools import count

from manylayer.language.blanks import unguarded
from manylayer.language.canonical import canonical
from manylayer.language.nodes import (
    Across,
    Clock,
    Const,
    Day,
    Expr,
    Op,
    Ref,
    Value,
    op,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import TEXT, Type
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.language.types import type_of
from manylayer.tables.addresses import Area
from manylayer.tables.column import EPOCH, Field
from manylayer.training.formulas.functions import FUNCTIONS, as_cell
from manylayer.training.formulas.ranges import shifted
from manylayer.training.formulas.references import DefinedName, Fixed, References, RowSpan
from manylayer.training.formulas.syntax import (
    Node,
    OtherForm,
    Reference,
    SheetCall,
    Untranslatable,
    parse,
)

MOST_CELLS = 5000
"""The most cells that a fixed range may hold, since they become part of the rule."""

MOST_STEPS = 50_000
"""Names and fixed cells may hold formulas, and so lead on without end."""


@dataclass(frozen=True)
class Translator:
    """Translates the formulas that are written at one place.

    Attributes:
        row: The formula's row, or `None` for one outside the table.
        gappy: The columns whose blanks count as 0 or as empty text, as in a spreadsheet.
    """

    references: References
    fields: Mapping[str, Field]
    sheet: str
    row: int | None
    gappy: Collection[str] = ()
    _steps: Iterator[int] = field(default_factory=count)

    def rule(self, formula: str, gives: Field) -> Expr:
        """The rule of a column, from the formula that its cells hold."""
        try:
            rule = canonical(unguarded(as_cell(self.value(parse(formula)), gives)))
            return parse_rule(rule_text(rule))  # a model holds only what can be read back
        except RecursionError:
            raise Untranslatable("too long a chain of brackets or formulas") from None

    def value(self, node: Node) -> Expr:
        if next(self._steps) > MOST_STEPS:
            raise Untranslatable("too long a chain of other formulas")
        match node:
            case SheetCall(name, args):
                if name not in FUNCTIONS:
                    raise Untranslatable("an array" if name == "{" else name)
                with suppress(OtherForm):
                    if _takes(FUNCTIONS[name], 1 + len(args)):
                        return FUNCTIONS[name](self, *args)
                raise Untranslatable(f"this form of {name}")
            case Reference(text):
                match place := self.references.resolve(text, self.sheet, self.row):
                    case DefinedName(formula):
                        return self.value(parse(formula))
                    case Fixed(sheet, area) if (area.top, area.left) == (area.bottom, area.right):
                        return (self._fixed(sheet, area) or [[Const(None)]])[0][0]
                    case RowSpan((name,), int(offset), _) if offset == place.last:
                        return shifted(Ref(name), offset)
                raise Untranslatable(f"the range {text} as one value")
        return node

    def number(self, node: Node) -> Expr:
        return self.filled(self.value(node), 0.0)

    def text(self, node: Node) -> Expr:
        value = self.value(node)
        if isinstance(value, Ref) and (words := self.words(value)):
            value = op("if", value, *words[::-1])
        return self.filled(value if self.type(value) in (TEXT, None) else op("text", value), "")

    def call(self, operator: str, *nodes: Node) -> Expr:
        """An operator applied to arguments, each converted as a spreadsheet converts it."""
        record = OPERATORS[operator]
        if len(nodes) < len(record.takes) or (nodes[len(record.takes) :] and not record.repeats):
            raise OtherForm
        pairs = zip(nodes, record.signature(len(nodes)), strict=True)
        return op(operator, *(self.text(n) if t is TEXT else self.number(n) for n, t in pairs))

    def filled(self, value: Expr, filler: Value) -> Expr:
        """A cell's value, with what a spreadsheet reads in place of its blank."""
        match value:
            case Const(None):
                return Const(filler)
            case Ref(name) | Op("text", (Ref(name),)) if name in self.gappy:
                return op("fill", value, filler)
            case Across("previous" | "next") if self.gappy:
                return op("fill", value, filler)
        return value

    def type(self, value: Expr) -> Type | None:
        return type_of(value, self.fields)

    def words(self, value: Expr) -> tuple[str, ...]:
        """How a yes/no column writes no and yes, if it does so in words."""
        spelling = self.fields[value.name].spelling if isinstance(value, Ref) else ()
        return tuple(word for word in spelling if isinstance(word, str))

    def span(self, node: Node) -> RowSpan | None:
        """The rows that a reference takes from the table, if it takes any."""
        place = self._place(node)
        return place if isinstance(place, RowSpan) else None

    def grid(self, node: Node) -> list[list[Expr]]:
        """The cells of an array, of a fixed range, or of a range within one row. By row."""
        match self._place(node):
            case SheetCall("{", rows):
                return [[*map(self.value, row.args)] for row in rows if isinstance(row, SheetCall)]
            case Fixed(sheet, area):
                return self._fixed(sheet, area)
            case RowSpan(names, int(offset), last) if offset == last:
                return [[shifted(Ref(name), offset) for name in names]]
        return [[self.value(node)]]

    def _place(self, node: Node) -> Node | RowSpan | Fixed:
        if not isinstance(node, Reference):
            return node
        place = self.references.resolve(node.text, self.sheet, self.row)
        return self._place(parse(place.text)) if isinstance(place, DefinedName) else place

    def _fixed(self, sheet: str, area: Area) -> list[list[Expr]]:
        """A cell with a formula stands for that, since its value may come from the table."""
        book, most = self.references.site.book, MOST_CELLS // (area.right - area.left + 1)
        rows = book.values(sheet, area._replace(bottom=min(area.bottom, area.top + most)))
        if not rows or (len(rows) > most and any(rows[-1])):
            raise Untranslatable(f"the range {area} of {sheet!r}")
        formulas, outside = book.formulas(sheet), replace(self, sheet=sheet, row=None)

        def cell(row: int, column: int, value: Value | datetime) -> Expr:
            if formula := formulas.get(column, {}).get(row):
                return outside.value(parse(formula.in_row(row)[1:]))
            return self.value(Const(_days(value) if isinstance(value, datetime) else value))

        return [
            [cell(row, column, value) for column, value in enumerate(values, area.left)]
            for row, values in enumerate(rows, area.top)
        ]


def _takes(function: Callable[..., Expr], count: int) -> bool:
    try:
        signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def _days(moment: datetime) -> Day | Clock:
    """A time alone is saved as a moment of the calendar's first day."""
    if moment.year < 1900:
        return Clock((moment - datetime(moment.year, moment.month, moment.day)) / timedelta(1))
    return Day((moment - EPOCH) / timedelta(1))
