"""An expression as SQL that has its value on every row, blanks included."""

from collections.abc import Callable, Mapping, Sequence

from manylayer.export.sql.arithmetic import Arithmetic, converted
from manylayer.export.sql.dialects import Dialect
from manylayer.export.sql.pieces import (
    NULL,
    Piece,
    Type,
    call,
    case,
    derived,
    guard,
    indented,
    joined,
    owing,
    settled,
    when,
)
from manylayer.language.nodes import (
    Bands,
    Choice,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Value,
    children,
)
from manylayer.language.tokens import Level

SHORT = 24
"""A piece of more characters than this is not repeated, but given a column of its own."""

DEEPEST = 8
"""So is one that lies this far inside another, since parsers have little stack."""

MOST_OPERANDS = 900
"""Engines read `a + b + c` as a tree, and refuse one that is a thousand deep."""

_SYMBOLS = {"==": "=", "!=": "<>"}


class Writer:
    """Writes expressions over `columns`. `hoist` computes a piece in an earlier step."""

    def __init__(
        self,
        dialect: Dialect,
        columns: Mapping[str, Piece],
        hoist: Callable[[Piece], Piece],
        guard_overflow: bool,
    ) -> None:
        self._dialect, self._columns, self._hoist = dialect, columns, hoist
        self.numbers = Arithmetic(dialect, self._reusable, guard_overflow)
        self._depth = 0

    def piece(self, expr: Expr) -> Piece:
        self._refuse_too_wide(expr)
        self._depth += 1
        piece = self._piece(expr)
        self._depth -= 1
        return self._reusable(piece) if self._depth and not self._depth % DEEPEST else piece

    def _refuse_too_wide(self, expr: Expr) -> None:
        match expr:
            case Sum() | Op("and" | "or" | "count"):
                self._dialect.check_size(len(children(expr)), "terms in a row", MOST_OPERANDS)
            case Choice() | Op("min" | "max"):
                most = self._dialect.most_arguments
                self._dialect.check_size(len(children(expr)), "arguments to a function", most)

    def _piece(self, expr: Expr) -> Piece:
        match expr:
            case Ref(name):
                return self._columns[name]
            case Const(value):
                return self.numbers.literal(value)
            case Sum():
                return self._sum(expr)
            case Op("not", (Op("is blank", (of,)),)):
                return self._is(self.piece(of), "NOT NULL")
            case Op(operator, args):
                return self._operation(operator, list(map(self.piece, args)))
            case Bands():
                return self._bands(expr)
            case Lookup():
                return self._lookup(expr)
            case Choice():
                return self._choice(expr)

    def flag(self, piece: Piece) -> Piece:
        """A yes/no concept's value, which is blank where its rule gives neither 0 nor 1."""
        if piece.type in (Type.TRUTH, Type.NULL):
            return piece
        of = self._reusable(piece).at(Level.SUM)
        return self._first([(f"{of} = 0", False), (f"{of} = 1", True)], None)

    def _reusable(self, piece: Piece) -> Piece:
        """The piece in a form that owes nothing, has known causes and is cheap to repeat."""
        piece = settled(piece)
        if len(piece.text) > SHORT and not piece.is_literal:
            return self._hoist(piece)
        return piece._replace(causes=(piece.at(Level.ATOM),)) if piece.causes is None else piece

    def _testable(self, piece: Piece) -> Piece:
        """The piece with known causes."""
        return self._reusable(piece) if piece.causes is None else piece

    def _sum(self, expr: Sum) -> Piece:
        numbers, (weight, of), *rest = self.numbers, *expr.terms

        def term(weight: float, of: Expr) -> Piece:
            if weight == 1:
                return self.piece(of)
            return numbers.product(numbers.literal(weight), "*", self.piece(of))

        first = numbers.negated(self.piece(of)) if weight == -1 else term(weight, of)
        others = [("-" if weight < 0 else "+", term(abs(weight), of)) for weight, of in rest]
        if expr.bias:
            others.append(("-" if expr.bias < 0 else "+", numbers.literal(abs(expr.bias))))
        return numbers.total(first, *others)

    def _operation(self, operator: str, args: list[Piece]) -> Piece:
        numbers, first, last = self.numbers, args[0], args[-1]
        match operator:
            case "*" | "/":
                return numbers.product(first, operator, last)
            case "mod":
                return numbers.mod(first, last)
            case "round":
                return numbers.round(first, last)
            case "log":
                return numbers.log(first)
            case "abs" | "floor":
                return numbers.function(operator, first)
            case "days":
                return numbers.total(last, ("-", first))
            case "min" | "max":
                args = list(map(self._testable, args))
                return owing(self._extreme(operator, args), *args)
            case "and" | "or":
                args = [self._testable(self._truth(arg)) for arg in args]
                text = joined([arg.at(Level.NOT) for arg in args], operator.upper())
                return owing(Piece(text, Type.TRUTH, Level.OR), *args)
            case "not":
                of = self._truth(first)
                return derived(f"NOT {of.at(Level.ATOM)}", Type.TRUTH, Level.NOT, of)
            case "count":
                ones = [converted(self._truth(a), self._dialect.integer, Type.EXACT) for a in args]
                return derived(
                    joined([one.text for one in ones], "+"), Type.EXACT, Level.SUM, *ones
                )
            case "in":
                return self._among(first, args[1:])
            case "if":
                return self._if(args)
            case "is blank":
                return self._is(first, "NULL")
            case "fill":
                args, type_ = numbers.alike(list(map(settled, args)))
                text = call("coalesce", [arg.text for arg in args])
                causes = () if () in (first.causes, last.causes) else None
                return NULL if type_ is Type.NULL else Piece(text, type_, causes=causes)
        return self._compared(first, operator, last)

    def _truth(self, piece: Piece) -> Piece:
        if piece.type is Type.TRUTH:
            return piece
        return derived(f"{piece.at(Level.SUM)} <> 0", Type.TRUTH, Level.COMPARISON, piece)

    def _compared(self, a: Piece, operator: str, b: Piece) -> Piece:
        (a, b), _ = self.numbers.alike([a, b])
        text = f"{a.at(Level.SUM)} {_SYMBOLS.get(operator, operator)} {b.at(Level.SUM)}"
        return derived(text, Type.TRUTH, Level.COMPARISON, a, b)

    def _is(self, piece: Piece, state: str) -> Piece:
        return Piece(f"{settled(piece).at(Level.ATOM)} IS {state}", Type.TRUTH, Level.COMPARISON)

    def _among(self, of: Piece, others: Sequence[Piece]) -> Piece:
        if len(others) == 1:
            return self._compared(of, "==", others[0])
        (of, *others), _ = self.numbers.alike([of, *map(self._testable, others)])
        text = call(f"{of.at(Level.SUM)} IN ", [other.text for other in others])
        return owing(derived(text, Type.TRUTH, Level.COMPARISON, of), *others)

    def _extreme(self, which: str, args: Sequence[Piece]) -> Piece:
        """The least or greatest, with no regard to blanks."""
        args, type_ = self.numbers.alike(args)
        if len(args) == 1:
            return args[0]
        function = self._dialect.least if which == "min" else self._dialect.greatest
        return Piece(call(function, [arg.text for arg in args]), type_)

    def _if(self, args: list[Piece]) -> Piece:
        tests = [self._testable(self._truth(test)) for test in args[:-1:2]]
        (*values, otherwise), type_ = self.numbers.alike([*args[1::2], args[-1]])
        arms: list[str] = []
        tested: list[str] = []
        for test, value in zip(tests, values, strict=True):
            if new := [cause for cause in test.causes or () if cause not in tested]:
                arms.append(guard(new))
                tested += new
            arms.append(when(test.text, settled(value, tested).text))
        return case([*arms, f"ELSE {indented(settled(otherwise, tested).text)}"], type_, None)

    def _first(self, arms: Sequence[tuple[str, Value]], otherwise: Value) -> Piece:
        """The constant that goes with the first test that holds."""
        if not arms:
            return self.numbers.literal(otherwise)._replace(is_literal=False)
        tests, values = zip(*arms, strict=True)
        pieces, type_ = self.numbers.alike(list(map(self.numbers.literal, (*values, otherwise))))
        lines = [when(test, piece.text) for test, piece in zip(tests, pieces[:-1], strict=True)]
        lines += [f"ELSE {pieces[-1].text}"] * (otherwise is not None)
        return case(lines, type_, None if NULL in pieces else ())

    def _bands(self, expr: Bands) -> Piece:
        of, literal = self._reusable(self.piece(expr.of)), self.numbers.literal
        arms = [
            (self._compared(of, "<=" if inclusive else "<", literal(cut)).text, value)
            for value, cut, inclusive in expr.bands
        ]
        return owing(self._first(arms, expr.top), of)

    def _lookup(self, expr: Lookup) -> Piece:
        keys = [self._reusable(self.piece(key)) for key in expr.keys]
        arms = []
        for patterns, value in expr.cases:
            pairs = zip(keys, patterns, strict=True)
            tests = [self._matches(key, pattern) for key, pattern in pairs if pattern]
            arms.append((joined(tests or [self._dialect.truths[True]], "AND"), value))
        strict = (key for k, key in enumerate(keys) if not expr.takes_blank(k))
        return owing(self._first(arms, expr.default), *strict)

    def _matches(self, key: Piece, pattern: Sequence[Value]) -> str:
        values = [self.numbers.literal(value) for value in pattern if value is not None]
        tests = [self._among(key, values).text] if values else []
        tests += [self._is(key, "NULL").text] * (None in pattern)
        return f"({' OR '.join(tests)})" if tests[1:] else tests[0]

    def _choice(self, expr: Choice) -> Piece:
        *rivals, last = expr.options
        scores = [self._reusable(self.piece(option.score)) for option in expr.options]
        # An option wins if no later one beats it, once no earlier one has won.
        arms = [
            (self._compared(scores[k], ">=", self._extreme("max", scores[k + 1 :])).text, value)
            for k, (value, _) in enumerate(rivals)
        ]
        return owing(self._first(arms, last.value), *scores)
