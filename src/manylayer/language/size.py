"""How large a rule is, counted to be comparable with a threshold network's connections.

A unit costs its weights and its bias or cut: `x >= 15` is 2, `a and not b` is 3, and `not` is only
a weight's sign. Any other operation costs 1, plus its constants. A helper, which is an operation
below the top of a rule, is paid for where it is first used.
"""

from manylayer.language.canonical import canonical, is_number
from manylayer.language.nodes import Bands, Choice, Const, Expr, Lookup, Op, Ref, Sum, children


def size(expr: Expr) -> int:
    """The size of a rule on its own."""
    return Sizes().rule(expr)


class Sizes:
    """Counts rules, and remembers which helpers have been paid for."""

    def __init__(self) -> None:
        self._paid: set[Expr] = set()

    def rule(self, expr: Expr) -> int:
        match expr := canonical(expr):
            case Ref() | Const():
                return 1
            case Op("not"):
                # A sign that has no unit to join needs a weight and a cut of its own.
                return self._unit(expr) or 2
        return self._unit(expr)

    def _unit(self, expr: Expr) -> int:
        match expr:
            case Op("<" | "<=" | ">" | ">=", sides):
                return sum(map(self._weights, sides))
            case Bands(of, bands, top):
                values = [*(band.value for band in bands), top]
                return self._weights(of) + len(bands) + sum(map(is_number, values))
            case Choice(options):
                return sum(self._weights(score) for _, score in options if score != Const(0.0))
        return _own(expr) + sum(map(self._helper, children(expr)))

    def _helper(self, expr: Expr) -> int:
        if isinstance(expr, Ref | Const) or expr in self._paid:
            return 0
        self._paid.add(expr)
        return self._unit(expr)

    def _weights(self, expr: Expr) -> int:
        """A unit that cuts or ranks a sum has that sum's weights. Anything else takes one."""
        match expr:
            case Sum() | Op("count") if expr not in self._paid:
                return self._helper(expr)
        return 1 + self._helper(expr)


def _own(expr: Expr) -> int:
    """What a node costs, apart from the operations inside it."""
    match expr:
        case Sum(terms, bias):
            return len(terms) + bool(bias)
        case Lookup(_, cases):
            return len(cases) + 1
        case Op("not"):
            return 0
        case Op("count", args):
            return len(args)
        case Op("and" | "or", args):
            return len(args) + 1
        case Op("==" | "!=" | "in", args):
            return len(args) - 1
    args = children(expr)
    operations = len(args) // 2 if isinstance(expr, Op) and expr.operator == "if" else 1
    return operations + sum(isinstance(arg, Const) for arg in args)
