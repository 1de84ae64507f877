"""Which case of a lookup, band of a threshold or arm of an `if` applies on a row.

Each is found by evaluating the same node with its answers replaced by their positions, so it
cannot differ from the branch that evaluation takes.
"""

import math
from collections.abc import Callable, Sequence

from manylayer.language.nodes import Band, Bands, Expr, Lookup, Op, children, op
from manylayer.language.printing import rule_text, value_text
from manylayer.tables.column import Floats


def branch(expr: Expr, evaluate: Callable[[Expr], Floats]) -> tuple[str | None, Sequence[Expr]]:
    """The branch that one row takes, if there is one, and the children that it reads."""
    numbered = _numbered(expr)
    if numbered is None or math.isnan(position := evaluate(numbered)[0]):
        return None, children(expr)
    k = int(position)
    match expr:
        case Bands(of, bands):
            return f"band: {_range(bands, k)}", [of]
        case Lookup(keys, cases) if k < len(cases):
            patterns = [" | ".join(map(value_text, one)) or "any" for one in cases[k].patterns]
            return f"case: {', '.join(patterns)}", keys
        case Lookup(keys):
            return "case: else", keys
    *arms, otherwise = children(expr)
    tests = arms[::2]
    if k == len(tests):
        return "branch: else", [*tests, otherwise]
    return f"branch: if {rule_text(tests[k])}", [*tests[: k + 1], arms[2 * k + 1]]


def _numbered(expr: Expr) -> Expr | None:
    match expr:
        case Bands(of, bands):
            return Bands(of, tuple(b._replace(value=k) for k, b in enumerate(bands)), len(bands))
        case Lookup(keys, cases):
            return Lookup(keys, tuple(c._replace(value=k) for k, c in enumerate(cases)), len(cases))
        case Op("if", args):
            arms = (part for k, test in enumerate(args[:-1:2]) for part in (test, k))
            return op("if", *arms, len(args) // 2)
    return None


def _range(bands: Sequence[Band], k: int) -> str:
    """The k-th band's limits, in the words of the rule's text."""
    limits = []
    if k:
        low = bands[k - 1]
        limits.append(f"{'above' if low.inclusive else 'from'} {value_text(low.cut)}")
    if k < len(bands):
        high = bands[k]
        limits.append(f"{'up to' if high.inclusive else 'below'} {value_text(high.cut)}")
    return ", ".join(limits)
