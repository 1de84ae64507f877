"""Numbers in SQL that behave as float64 does: no integer division, no decimals, no errors.

An operation is guarded only if the spans of its operands allow it to overflow. Most engines then go
on with infinity, so one test after a whole run of arithmetic is enough: see `SqlTerm.finite`.
"""

import math
import operator
from collections.abc import Sequence

from sqlglot import Dialect, exp

from manylayer.export.sql.logic import LARGEST_INTEGER, Logic, are_integers
from manylayer.export.sql.terms import LARGEST, SMALLEST, Operand, Sort, Span, SqlTerm
from manylayer.export.sql.trees import Tree, binary

SHORT_SUM = 3
"""Where an engine stops at overflow, a sum of so many terms has a guard on each addition."""

TAME = Span(1e-300, 1e300)
"""A longer sum reads its terms within these bounds instead, and so needs no guard."""

_OPERATIONS = {
    "+": (exp.Add, operator.add),
    "-": (exp.Sub, operator.sub),
    "*": (exp.Mul, operator.mul),
    "/": (exp.Div, operator.truediv),
}


class Arithmetic(Logic):
    stops_at_overflow = False
    has_strict_functions = False
    """A function stops the query where IEEE's would give NaN or infinity."""

    def __init__(self, *, guard_overflow: bool = True) -> None:
        self._guards = guard_overflow

    def operate(self, sign: str, left: Operand, right: Operand) -> SqlTerm:
        """One of `+ - * /`."""
        a, b = self.number(left), self.number(right)
        b = self.nullif(b, 0) if sign == "/" else b
        if Sort.NULL in (a.sort, b.sort):
            return self.literal(None)
        if a.is_literal and b.is_literal:
            value = _OPERATIONS[sign][1](a.value, b.value)
            return self.literal(value if math.isfinite(value) else None)
        if b.value == (0 if sign in "+-" else 1):
            return a
        if sign == "*" and a.value == 1:
            return b
        span = _span(sign, a.span, b.span)
        if sign in "+-" and are_integers([a, b]) and span.most <= LARGEST_INTEGER:
            a, b = self.integer(a), self.integer(b)
            return self.derived(self.infix(sign, a.tree, b.tree), Sort.INTEGER, a, b, span=span)
        if Sort.DOUBLE not in (a.sort, b.sort):
            a, b = (a, self.double(b)) if a.is_literal else (self.double(a), b)
        term = self.derived(self.infix(sign, a.tree, b.tree), Sort.DOUBLE, a, b, span=span)
        if self._guards and (span.most == math.inf or not span.least):
            term = self.guarded(term, sign, a, b)
        most = term.span.most if self._guards else min(span.most, LARGEST)
        return term.spanning(least=max(span.least, SMALLEST), most=most)

    def guarded(self, result: SqlTerm, sign: str, a: SqlTerm, b: SqlTerm) -> SqlTerm:
        """An operation that may overflow or underflow, in a form at which the engine goes on."""
        return result

    def infix(self, sign: str, a: Tree, b: Tree) -> Tree:
        tree = binary(_OPERATIONS[sign][0], a, b)
        if sign == "/":  # It is the engine's own division, so that SQLGlot adds nothing to it.
            grammar = Dialect.get_or_raise(self.grammar)
            tree.args.update(typed=grammar.TYPED_DIVISION, safe=grammar.SAFE_DIVISION)
        return tree

    def total(self, terms: Sequence[tuple[float, SqlTerm]]) -> SqlTerm:
        """A weighted sum, from left to right."""
        self.check_chain(terms)
        if self._guards and self.stops_at_overflow and len(terms) > SHORT_SUM:
            terms = [(weight, self._tamed(term)) for weight, term in terms]
        (weight, first), *rest = terms
        total: SqlTerm = -first if weight == -1 else weight * first
        for weight, term in rest:
            total = self.operate("-" if weight < 0 else "+", total, abs(weight) * term)
        return total

    def _tamed(self, term: SqlTerm) -> SqlTerm:
        if term.is_literal or TAME.least <= term.span.least <= term.span.most <= TAME.most:
            return term
        tame = self.when((abs(term) < TAME.least, 0), (abs(term) <= TAME.most, term))
        return self.apart(self.blank_with(tame, term)).spanning(least=TAME.least, most=TAME.most)

    def quotient(self, left: Operand, right: Operand) -> SqlTerm:
        return self("floor", self.operate("/", left, right))

    def negated(self, term: SqlTerm) -> SqlTerm:
        if (term := self.number(term)).is_literal:
            return self.operate("-", 0, term)
        term = self.double(term)
        return self.derived(exp.Neg(this=term.tree), Sort.DOUBLE, term, span=term.span)

    def real(
        self, function: str, *args: Operand, least: float = SMALLEST, most: float = LARGEST
    ) -> SqlTerm:
        """A function of doubles, whose value is 0 or of a size within these bounds."""
        terms = [self.double(self.term(arg)) for arg in args]
        tree = self.call(function, *(term.tree for term in terms))
        return self.derived(tree, Sort.DOUBLE, *terms, span=Span(least, most))

    def size(self, term: SqlTerm) -> SqlTerm:
        if term.is_literal:
            return self("abs", term)
        return self.real("abs", term).spanning(**term.finite.span._asdict())

    def sign(self, term: SqlTerm) -> SqlTerm:
        """Some engines give it as an integer of one byte."""
        sign = self.real("sign", term)
        return self.derived(sign.tree, Sort.DECIMAL, sign)

    def whole(self, function: str, term: SqlTerm) -> SqlTerm:
        """A term made whole by the function, which is `floor` or `ceil`."""
        if (term := self.number(term.finite)).span.is_whole:
            return term
        return self.real(function, term, least=1, most=term.span.most + 1).spanning(is_whole=True)

    def extreme(self, function: str, operands: Sequence[Operand]) -> SqlTerm:
        """The least or the greatest of some operands, as the function says."""
        self.check_size(len(operands), "arguments to a function", self.most_arguments)
        terms, sort, span = self.alike(map(self.number, operands))
        if len(terms) == 1:
            return terms[0]
        tree = self.call(function, *(term.tree for term in terms))
        return self.blank_with(SqlTerm(self, tree, sort, span), *terms)

    def within(self, operand: Operand, low: float, high: float) -> SqlTerm:
        """The operand, blank outside these bounds."""
        term = self.number(self.term(operand))
        if isinstance(term.value, float):
            return term if low <= term.value <= high else self.literal(None)
        if term.span.most <= min(-low, high):
            return term
        bounds = {"low": self.literal(low).tree, "high": self.literal(high).tree}
        test = self.derived(exp.Between(this=term.tree, **bounds), Sort.TRUTH, term)
        return self.only(term, test).spanning(most=min(term.span.most, max(-low, high)))

    def is_finite(self, term: SqlTerm) -> SqlTerm:
        return self.compare("<=", abs(term), LARGEST)


def _span(sign: str, a: Span, b: Span) -> Span:
    """Rounding keeps numbers in order, so the bounds' own result bounds every other."""
    is_whole = a.is_whole and b.is_whole
    if sign == "*":
        return Span(a.least * b.least, a.most * b.most, is_whole)
    if sign == "/":
        return Span(a.least / b.most, a.most / b.least)
    # What is left when two floats cancel is at least the last bit of the smaller.
    least = 1 if is_whole else max(min(a.least, b.least) * 2.0**-53, SMALLEST)
    return Span(least, a.most + b.most, is_whole)
