"""Functions: the shape that rules have in common, and calls folded into rules or out of them.

A concept's rule is held with its calls written out, so that whatever evaluates, blames or exports
it need not know of functions. They are folded back in wherever the rule is printed.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from manylayer.language.canonical import canonical
from manylayer.language.nodes import (
    Across,
    Call,
    Const,
    Expr,
    Function,
    Op,
    Ref,
    Sum,
    children,
    parents,
    rebound,
    rebuilt,
    walk,
)

COMMUTATIVE = frozenset({"and", "or", "count", "==", "!=", "min", "max", "*"})

_HOLE = Const(None)


def calls(expr: Expr) -> Iterator[Call]:
    return (node for node in walk(expr) if isinstance(node, Call))


def inlined(expr: Expr) -> Expr:
    """The expression with each call written out."""
    if isinstance(expr, Call):
        return Call(expr.function, tuple(map(inlined, expr.args))).body
    return rebuilt(expr, inlined) if any(calls(expr)) else expr


def is_row_local(expr: Expr) -> bool:
    """Whether an expression reads one row alone, as a function's body must."""
    return not any(isinstance(node, Across) for node in walk(expr))


def abstracted(expr: Expr, *, is_exact: bool = False) -> Call:
    """The expression as a call, on its columns, of a function without a name.

    Two expressions give the same function if they differ only in their columns, and in the order
    of what commutes. This is anti-unification, with a parameter for each column. The terms of a
    sum keep their order if the call `is_exact`, since that can change its last bit.
    """
    body = _in_order(inlined(expr), is_exact)
    columns = parents(body)
    params = _param_names(len(columns))
    function = Function("", params, rebound(body, dict(zip(columns, params, strict=True))))
    return Call(function, tuple(map(Ref, columns)))


def _param_names(count: int) -> tuple[str, ...]:
    return tuple("xyz"[:count]) if count <= 3 else tuple(f"x{k + 1}" for k in range(count))


def folded(expr: Expr, functions: Iterable[Function]) -> Expr:
    """The expression with a call for each part that is the body of one of these functions."""
    largest_first = sorted(functions, key=lambda function: -sum(1 for _ in walk(function.body)))

    def fold(node: Expr) -> Expr:
        for function in largest_first:
            args: dict[str, Expr] = {}
            if _matches(canonical(function.body), node, args):
                return Call(function, tuple(fold(args[param]) for param in function.params))
        return rebuilt(node, fold)

    return fold(canonical(expr)) if largest_first else expr


def _matches(pattern: Expr, expr: Expr, args: dict[str, Expr]) -> bool:
    """Whether an expression is the pattern with something for each parameter, put in `args`."""
    if isinstance(pattern, Ref):
        return args.setdefault(pattern.name, expr) == expr
    if type(pattern) is not type(expr) or _head(pattern) != _head(expr):
        return False
    return all(
        _matches(*pair, args) for pair in zip(children(pattern), children(expr), strict=True)
    )


def _head(expr: Expr) -> Expr:
    """A node without what is inside it."""
    return rebuilt(expr, lambda _: _HOLE)


def _in_order(expr: Expr, keeps_sums: bool) -> Expr:
    match expr := rebuilt(expr, lambda child: _in_order(child, keeps_sums)):
        case Op(operator, args) if operator in COMMUTATIVE:
            return Op(operator, tuple(sorted(args, key=_outline)))
        case Sum(terms, bias) if not keeps_sums:
            return Sum(tuple(sorted(terms, key=lambda t: (-t.weight, _outline(t.of)))), bias)
    return expr


@lru_cache(maxsize=1 << 12)
def _outline(expr: Expr) -> tuple[bool, int, str]:
    """A key that sorts plain parts first and constants last, whatever their columns."""
    text = repr(rebound(expr, dict.fromkeys(parents(expr), "")))
    return isinstance(expr, Const), len(text), text
