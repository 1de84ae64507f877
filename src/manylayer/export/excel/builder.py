"""An expression as an Excel formula.

Values keep a spreadsheet's own form: a date is its serial number, and a flag is TRUE or FALSE.
"""

from collections.abc import Collection, Iterable, Sequence

from manylayer.export.excel import across, choices
from manylayer.export.excel.layout import Fragment, Inexpressible, SheetColumn, SheetLayout
from manylayer.export.excel.text import BLANK, LONGEST, can_fail, constant, filled, joined
from manylayer.language.nodes import (
    Across,
    Bands,
    Call,
    Choice,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    children,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import ALIKE, DATE, FLAG, NUMBER, TEXT, Type
from manylayer.language.types import type_of
from manylayer.tables.column import SHEET_EPOCH, Kind

_SHORT = 100
_OF_DATES = ("<", "<=", ">", ">=", "days", "min", "max", "mean", "floor", "ceil")
"""These take numbers, and take dates alone as well from any origin."""


class ExcelBuilder:
    """Writes formulas for one row, which has so many of the table's `above` and `below` it.

    The `known` columns are not blank there, since the whole formula has tested them.
    """

    def __init__(self, layout: SheetLayout, known: Collection[str], above: int, below: int) -> None:
        self.layout, self._known, self.above, self.below = layout, known, above, below

    def of(self, expr: Expr, wanted: Type | None = None) -> Fragment:
        """The formula for an expression, converted to the type that is wanted."""
        own = self.type(expr)
        piece = self._piece(expr)._replace(type=own, expr=expr)
        if own is None or wanted in (None, own) or not {own, wanted} & {FLAG, DATE}:
            return piece
        text = f"N({piece.text})" if own is FLAG else piece.text
        if DATE in (own, wanted):
            text = filled("{0}-{1}" if own is DATE else "{0}+{1}", text, str(SHEET_EPOCH))
        return Fragment(filled("{0}<>0", text) if wanted is FLAG else text, wanted)

    def type(self, expr: Expr) -> Type | None:
        return type_of(expr, self.layout.fields)

    def common(self, exprs: Iterable[Expr]) -> Type:
        """The type in which some expressions are compared or chosen among."""
        types = {one for one in map(self.type, exprs) if one}
        return types.pop() if len(types) == 1 else NUMBER

    def read(self, column: SheetColumn, cell: str) -> Fragment:
        """A cell that may be blank."""
        has_value, value = column.has_value(cell), column.value(cell)
        return Fragment(f"IF({has_value},{value},{BLANK})", column.type, cell=(has_value, value))

    # What the operators' records call

    def joined(self, sign: str, args: Iterable[Fragment], each: str = "{0}") -> str:
        return joined(sign, [filled(each, arg.text) for arg in args])

    def equal(self, a: Fragment, b: Fragment, *, negated: bool = False) -> str:
        """Excel's `=` ignores case, so it serves only where no two texts differ in that alone."""
        if TEXT in (a.type, b.type) and not self.are_caseless(a.expr, b.expr):
            return ("NOT(EXACT({},{}))" if negated else "EXACT({},{})").format(a.text, b.text)
        return joined("<>" if negated else "=", [a.text, b.text])

    def among(self, value: Fragment, others: Sequence[Fragment]) -> str:
        tests = [self.equal(value, other) for other in others]
        return f"OR({','.join(tests)})" if tests[1:] else tests[0]

    def branch(self, *args: Fragment) -> str:
        texts = [arg.text for arg in args]
        return choices.nested(list(zip(texts[:-1:2], texts[1::2], strict=True)), texts[-1])

    def is_blank(self, value: Fragment) -> str:
        return f"NOT({value.cell[0]})" if value.cell else f"ISERROR({value.text})"

    def fill(self, value: Fragment, filler: Fragment) -> str:
        if value.cell:
            return f"IF({value.cell[0]},{value.cell[1]},{filler.text})"
        if value.text == BLANK or not can_fail(value.text):
            return filler.text if value.text == BLANK else value.text
        return f"IFERROR({value.text},{filler.text})"

    def strictly(self, template: str, *args: Fragment) -> str:
        """A formula that would swallow its arguments' errors, made blank wherever one is."""
        return self.unless_blank(args, filled(template, *(arg.text for arg in args)))

    def unless_blank(self, args: Iterable[Fragment], text: str) -> str:
        tests = [self.is_blank(arg) for arg in args if can_fail(arg.text)]
        return choices.nested([(test, BLANK) for test in tests], text)

    def are_caseless(self, *exprs: Expr | None) -> bool:
        """Whether these are labels of categories, no two of which differ in case alone."""
        labels: set[str] = set()
        for expr in exprs:
            match expr:
                case Const(value):
                    labels.add(str(value))
                case Ref(name) if self.layout.fields[name].kind is Kind.CATEGORY:
                    labels.update(self.layout.fields[name].labels, self.layout.labels(expr))
                case _:
                    return False
        return len({label.casefold() for label in labels}) == len(labels)

    def _piece(self, expr: Expr) -> Fragment:
        match expr:
            case Ref(name):
                cell = (column := self.layout.columns[name]).cell()
                is_known = name in self._known
                return Fragment(column.value(cell), None) if is_known else self.read(column, cell)
            case Call():
                return self._piece(expr.body)
            case Across():
                return across.piece(self, expr)
            case Const(value):
                text = constant(value)
            case Sum():
                text = self._sum(expr)
            case Op():
                text = self._call(expr)
            case Bands():
                text = choices.bands(self, expr)
            case Lookup():
                text = choices.lookup(self, expr)
            case Choice():
                text = choices.highest(self, expr)
        return Fragment(text, None)

    def _call(self, call: Op) -> str:
        operator = OPERATORS[call.operator]
        if operator.excel is None:
            raise Inexpressible(operator.name)
        takes = operator.signature(len(call.args))
        alike = self.common(arg for arg, one in zip(call.args, takes, strict=True) if one is ALIKE)
        if operator.name in _OF_DATES and self.common(call.args) is DATE:
            takes = (DATE,) * len(takes)
        args = [
            self.of(arg, alike if one is ALIKE else one)
            for arg, one in zip(call.args, takes, strict=True)
        ]
        if operator.name == "cell" and len(args[0].text) > _SHORT:  # it says its text many times
            args = [self._aside(call.args[0])]
        if isinstance(operator.excel, str):
            return filled(operator.excel, *(arg.text for arg in args))
        return operator.excel(self, *args)

    def _sum(self, total: Sum) -> str:
        """Dates stay serial numbers, and what that adds is taken off at the end."""
        template, args, dates = "", list[str](), 0.0
        for weight, of in total.terms:
            is_date = self.type(of) is DATE
            text, dates = self.of(of, DATE if is_date else NUMBER).text, dates + weight * is_date
            template += f"{'-' if weight < 0 else '+'}{{{len(args)}}}"
            args.append(text if abs(weight) == 1 else joined("*", [constant(abs(weight)), text]))
        if bias := total.bias - SHEET_EPOCH * (0 if dates == 1 else dates):
            template += f"{'-' if bias < 0 else '+'}{constant(abs(bias))}"
        text = filled(template.removeprefix("+"), *args)
        if 2 * len(text) < LONGEST or len(args) < 2 or DATE in map(self.type, children(total)):
            return text
        half = len(args) // 2
        parts = Sum(total.terms[:half]), Sum(total.terms[half:], total.bias)
        return self.joined("+", map(self._aside, parts))

    def _aside(self, expr: Expr) -> Fragment:
        """An expression that is computed in a column of its own, to keep a formula short."""
        column = self.layout.column(expr, self.type(expr))
        return self.read(column, column.cell())
