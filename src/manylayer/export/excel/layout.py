"""Where things stand in the exported workbook, and how a formula reads and writes their cells."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from manylayer.export.excel.text import constant, filled, moving_row
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Expr, Ref
from manylayer.language.operators.operator import DATE, FLAG, TEXT, TIME, Type
from manylayer.language.printing import rule_text
from manylayer.language.types import TYPES
from manylayer.tables.addresses import column_letters
from manylayer.tables.column import MILLISECONDS_A_DAY, Field, Kind
from manylayer.words import clipped

LOOKUPS = "lookups"
"""The sheet that holds the long lookups."""

_KINDS = {DATE: Kind.DATE, TIME: Kind.DURATION, TEXT: Kind.TEXT}


class Inexpressible(Exception):
    """Excel cannot say a rule. The argument names the part, such as `usual`."""


class Fragment(NamedTuple):
    """A part of a formula."""

    text: str
    type: Type | None
    expr: Expr | None = None
    """What it says, if it was not converted from another type."""
    cell: tuple[str, str] | None = None
    """If it only reads a cell that may be blank: whether that has a value, and the value."""


class SheetColumn(NamedTuple):
    """A column of the exported sheet."""

    field: Field
    letters: str
    rows: int

    @property
    def type(self) -> Type:
        return TYPES[self.field.kind]

    @property
    def whole(self) -> str:
        return f"${self.letters}$2:${self.letters}${self.rows + 1}"

    def cell(self, offset: int = 0) -> str:
        return self.letters + moving_row(offset)

    def since(self, back: int | None) -> str:
        """The cells down to the formula's own row: from so many above it, or from the first."""
        first = f"${self.letters}$2" if back is None else self.cell(-back)
        return f"{first}:{self.cell()}"

    def value(self, cell: str) -> str:
        """What one of its cells means, if that is not blank."""
        yes = self.field.spelling[1] if self.type is FLAG else True
        return cell if yes is True else filled("{0}={1}", cell, constant(yes))

    def has_value(self, cell: str) -> str:
        if self.type is not FLAG:
            return f'{cell}<>""' if self.type is TEXT else f"ISNUMBER({cell})"
        if isinstance((spelling := self.field.spelling)[0], str):
            return f"OR({','.join(filled('{0}={1}', cell, constant(one)) for one in spelling)})"
        return f"ISLOGICAL({cell})" if isinstance(spelling[0], bool) else f"ISNUMBER({cell})"

    def written(self, value: str, *, is_flag: bool) -> str:
        """A value as its cells hold it: in its words for yes and no, or cut to its unit of time."""
        field = self.field
        if self.type is FLAG:
            words = list(map(constant, field.spelling))
            if not is_flag:  # a number that is neither 0 nor 1 is a blank
                return filled("CHOOSE(MATCH({0},{0,1},0),{1},{2})", value, *words)
            return value if words[1] == "TRUE" else filled("IF({0},{2},{1})", value, *words)
        if not field.is_temporal or field.tick == 1:
            return value
        if (ticks := MILLISECONDS_A_DAY // field.tick) == 1:
            return f"INT({value})" if self.type is DATE else f"TRUNC({value})"
        return filled("TRUNC(ROUND({0}*{1},4))/{1}", value, str(ticks))


class SheetLayout:
    """The table's columns, then those that some formulas need, and the long lookups.

    Attributes:
        scope: The values of the columns that rules read or give.
        helpers: The columns that were added, by the expression that each holds.
        lookups: The columns of the second sheet, each under its name.
    """

    def __init__(self, names: Sequence[str], fields: Mapping[str, Field], scope: Scope) -> None:
        self.scope, self.fields, self._width = scope, fields, len(names)
        self.columns = {
            name: SheetColumn(fields[name], column_letters(number), scope.rows)
            for number, name in enumerate(names, 1)
            if name in fields
        }
        self.helpers: dict[Expr, SheetColumn] = {}
        self.lookups: list[list[object]] = []
        self._blocks: dict[Expr, list[str]] = {}

    def column(self, expr: Expr, gives: Type | None) -> SheetColumn:
        """The column that holds an expression, added if need be. There a flag is 0 or 1."""
        if isinstance(expr, Ref) and self.columns[expr.name].type is gives:
            return self.columns[expr.name]
        if expr not in self.helpers:
            field = Field(
                f"({clipped(rule_text(expr), 200)})", _KINDS.get(gives or FLAG, Kind.NUMBER)
            )
            letters = column_letters(self._width + len(self.helpers) + 1)
            self.helpers[expr] = SheetColumn(field, letters, self.scope.rows)
        return self.helpers[expr]

    def labels(self, expr: Expr) -> list[str]:
        """The texts that an expression gives on these rows."""
        return self.scope.labels(self.scope.evaluate(expr))

    def block(self, lookup: Expr, columns: Sequence[list[object]]) -> list[str]:
        """Put a lookup's columns on the second sheet, and give their letters."""
        if lookup not in self._blocks:
            first = len(self.lookups) + 1
            self._blocks[lookup] = [column_letters(first + k) for k in range(len(columns))]
            self.lookups += [*columns, []]
        return self._blocks[lookup]
