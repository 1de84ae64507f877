"""Numbers in SQL that behave as float64 does: no integer division, no decimals, no errors."""

from collections.abc import Callable, Sequence

import numpy as np

from manylayer.export.sql.dialects import Dialect
from manylayer.export.sql.pieces import (
    NULL,
    Piece,
    Type,
    call,
    case,
    derived,
    indented,
    joined,
    lined,
    when,
)
from manylayer.language.nodes import Value
from manylayer.language.operators.numbers import NUDGE
from manylayer.language.tokens import Level


class Arithmetic:
    """Literals, conversions and operations.

    `reusable` gives a piece a form that is cheap to repeat. With `guarded`, each operation first
    tests whether it would overflow, since PostgreSQL stops the whole query if one does.
    """

    def __init__(self, dialect: Dialect, reusable: Callable[[Piece], Piece], guarded: bool) -> None:
        self._dialect, self._reusable, self._guarded = dialect, reusable, guarded

    def literal(self, value: Value) -> Piece:
        match value:
            case None:
                return NULL
            case bool():
                return Piece(self._dialect.truths[value], Type.TRUTH, is_literal=True)
            case str():
                return Piece(self._dialect.label(value), Type.LABEL, is_literal=True)
        type_ = Type.EXACT if self._dialect.has_decimals else Type.DOUBLE
        level = Level.SIGN if value < 0 else Level.ATOM
        return Piece(self._dialect.number(float(value)), type_, level, is_literal=True)

    def double(self, piece: Piece) -> Piece:
        if piece.type in (Type.DOUBLE, Type.NULL):
            return piece
        is_truth = piece.type is Type.TRUTH
        cast = self._dialect.truth_as_double if is_truth else self._dialect.double
        return converted(piece, cast, Type.DOUBLE)

    def number(self, piece: Piece) -> Piece:
        """A double, or a literal that the engine takes for one when it meets one."""
        if piece.is_literal and piece.type is Type.TRUTH:
            return self.literal(float(self._dialect.truths.index(piece.text)))
        return piece if piece.is_literal else self.double(piece)

    def alike(self, pieces: Sequence[Piece]) -> tuple[list[Piece], Type]:
        """The pieces in one type, and that type."""
        types = {piece.type for piece in pieces} - {Type.NULL}
        if len(types) < 2:
            return list(pieces), next(iter(types), Type.NULL)
        numbers = list(map(self.number, pieces))
        is_double = any(number.type is Type.DOUBLE for number in numbers)
        return numbers, Type.DOUBLE if is_double else Type.EXACT

    def function(self, name: str, of: Piece) -> Piece:
        of = self.double(of)
        return derived(call(name, [of.text]), Type.DOUBLE, Level.ATOM, of)

    def negated(self, of: Piece) -> Piece:
        of = self.double(of)
        return derived(f"-{of.at(Level.ATOM)}", Type.DOUBLE, Level.SIGN, of)

    def total(self, first: Piece, *rest: tuple[str, Piece]) -> Piece:
        """A sum from left to right, of a first term and signed others."""
        if self._guarded or not rest:
            for sign, term in rest:
                first = self._checked(first, sign, term)
            return first
        terms = [*self._operands(first, rest[0][1]), *(self.number(term) for _, term in rest[1:])]
        signed = zip(rest, terms[1:], strict=True)
        parts = [f"{sign} {term.at(Level.PRODUCT)}" for (sign, _), term in signed]
        return derived(lined([terms[0].at(Level.SUM), *parts]), Type.DOUBLE, Level.SUM, *terms)

    def product(self, a: Piece, operator: str, b: Piece) -> Piece:
        if operator == "/" and not (b.is_literal and float(self.number(b).text)):
            b = self.double(b)
            b = derived(call("nullif", [b.text, "0"]), Type.DOUBLE, Level.ATOM, b)
            b = b._replace(causes=None)
        if self._guarded:
            return self._checked(a, operator, b)
        a, b = self._operands(a, b)
        text = joined([a.at(Level.PRODUCT), b.at(Level.SIGN)], operator)
        return derived(text, Type.DOUBLE, Level.PRODUCT, a, b)

    def log(self, of: Piece) -> Piece:
        of = self._reusable(self.double(of))
        positive = case([when(f"{of.at(Level.SUM)} > 0", of.text)], of.type, None)
        return self.function("ln", positive)

    def mod(self, a: Piece, b: Piece) -> Piece:
        """The engines' own remainders take the sign of `a`, and some only take integers."""
        a, b = self._reusable(a), self._reusable(b)
        quotient = self.function("floor", self.product(a, "/", b))
        return self.total(a, ("-", self.product(b, "*", quotient)))

    def round(self, of: Piece, decimals: Piece) -> Piece:
        """The engines' own rounding sends 1.005 down, or halves to the even digit."""
        of, scale = self._reusable(self.double(of)), self._power_of_ten(decimals)
        is_whole = scale == self.literal(1.0)
        steps = self.function("abs", of)
        steps = steps if is_whole else self._reusable(self.product(steps, "*", scale))
        last_bits = self.product(steps, "*", self.literal(1e-15))
        # A blank that `least` overlooks still reaches the result through `steps`.
        allowance = Piece(call(self._dialect.least, [last_bits.text, "0.001"]), Type.DOUBLE)
        half = self.total(self.literal(0.5 + NUDGE), ("+", allowance))
        whole = self.function("floor", self.total(steps, ("+", half)))
        signed = self.product(self.function("sign", of), "*", whole)
        return signed if is_whole else self.product(signed, "/", scale)

    def _power_of_ten(self, exponent: Piece) -> Piece:
        if exponent.is_literal and abs(value := float(self.number(exponent).text)) <= 308:
            return self.literal((10.0 ** np.array([value])).item())
        exponent = self._reusable(self.double(exponent))
        test = f"{exponent.at(Level.SUM)} BETWEEN -323 AND 308.25"
        return self._reusable(
            case([when(test, f"power(10, {exponent.text})")], exponent.type, None)
        )

    def _operands(self, a: Piece, b: Piece) -> tuple[Piece, Piece]:
        """Two numbers of which at least one is a double, so that their result is."""
        a, b = self.number(a), self.number(b)
        return (a if b.type is Type.DOUBLE else self.double(a)), b

    def _checked(self, left: Piece, operator: str, right: Piece) -> Piece:
        """Tries the operation on operands that are scaled by a power of two, which is exact."""
        if Type.NULL in (left.type, right.type):
            return NULL
        a, b = (self._reusable(self.double(side)).at(Level.ATOM) for side in (left, right))
        result, number = f"{a} {operator} {b}", self._dialect.number
        if operator in "+-":
            halved = f"abs({a} / 2 {operator} {b} / 2) < {number(2.0**1023)}"
            arms = [when(f"abs({a}) < 1 OR abs({b}) < 1", result), when(halved, result)]
            return case(arms, Type.DOUBLE, None)
        size = f"ln(abs({a})) {'+' if operator == '*' else '-'} ln(abs({b}))"
        # The clamps change nothing on this arm's rows, but PostgreSQL tries constants in advance.
        shrunk = f"({self._dialect.greatest}(abs({{}}), 1e-30) / {number(2.0**600)})"
        grown = f"({self._dialect.least}(abs({b}), 1e30) * {number(2.0**600)})"
        scaled = f"{shrunk.format(a)} {operator} {shrunk.format(b) if operator == '*' else grown}"
        arms = [
            when(f"{a} = 0 OR {b} = 0", result),
            when(f"{size} < -745.133219101", "0.0"),  # underflow is an error there too
            when(f"coalesce({size}, 0) < 700", result),
            when(f"{scaled} < {number(2.0 ** (1024 - 1200))}", result),
        ]
        return case(arms, Type.DOUBLE, None)


def converted(piece: Piece, cast: str, type_: Type) -> Piece:
    """The piece put into one of a dialect's casts."""
    operand = piece.at(Level.ATOM) if cast.startswith("{}") else indented(piece.text)
    return derived(cast.format(operand), type_, Level.ATOM, piece)
