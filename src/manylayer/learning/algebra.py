"""Rewrite arithmetic into its shortest form: `a/c + b/c` is `(a + b) / c`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from manylayer.language.nodes import Const, Expr, Op, Ref, Sum, op, walk, weighted
from manylayer.learning.numbers import denoised
from manylayer.learning.spelling import Terms, plain_sum, product, spelling_bits, written_sum
from manylayer.learning.terms import is_test

MENTION_BITS, LONG_NAME = 2.5, 14
FAMILIAR_BITS = 2.0
MOST_TERMS = 8


class Factors(NamedTuple):
    """A number, times some expressions, over others."""

    scale: float
    above: tuple[Expr, ...] = ()
    below: tuple[Expr, ...] = ()

    @classmethod
    def of(cls, expr: Expr) -> "Factors":
        match expr:
            case Const(float(number)) if number:
                return cls(number)
            case Sum(((weight, of),), 0):
                return cls(weight).times(cls.of(of))
            case Op("*", (a, b)):
                return cls.of(a).times(cls.of(b))
            case Op("/", (a, b)):
                scale, below, above = cls.of(b)
                return cls.of(a).times(cls(1 / scale, above, below))
        return cls(1.0, (expr,))

    def times(self, other: "Factors") -> "Factors":
        """The product, less whatever stands both above and below the line."""
        above, below = Counter(self.above + other.above), Counter(self.below + other.below)
        sides = ((above - below).elements(), (below - above).elements())
        return Factors(denoised(self.scale * other.scale), *map(tuple, sides))

    def written(self) -> Expr:
        """With its sums after its other factors."""
        sides = (sorted(own, key=lambda e: isinstance(e, Sum)) for own in (self.above, self.below))
        return product(self.scale, *sides)


@lru_cache(maxsize=1 << 12)
def shortest(expr: Expr) -> Expr:
    """The expression, rewritten at its top for as long as that makes it shorter."""
    best = min([expr, *_rewritten(expr)], key=_price)
    return shortest(best) if _price(best) < _price(expr) - 0.01 else expr


def opened(expr: Expr, scale: float = 1.0) -> tuple[Terms, float]:
    """The terms and the bias of a multiple of an expression, with like terms added up."""
    weights: dict[Expr, float] = defaultdict(float)
    bias, waiting = 0.0, [(scale, expr)]
    while waiting:
        match waiting.pop():
            case weight, Const(float(number)):
                bias += weight * number
            case weight, Sum(terms, own):
                bias += weight * own
                waiting += [(weight * inner, of) for inner, of in reversed(terms)]
            case weight, Op("/", (of, Const(float(divisor)))) if divisor:
                waiting.append((weight / divisor, of))
            case weight, of:
                weights[of] += weight
    return [(denoised(weight), of) for of, weight in weights.items()], denoised(bias)


def _price(expr: Expr) -> float:
    names = (node.name for node in walk(expr) if isinstance(node, Ref))
    mentions = sum(MENTION_BITS * (1 + len(name) // LONG_NAME) for name in names)
    factors = (a for n in walk(expr) if isinstance(n, Op) and n.operator == "*" for a in n.args)
    return spelling_bits(expr) + mentions - FAMILIAR_BITS * sum(map(_is_change, factors))


def _is_change(factor: Expr) -> bool:
    """Whether it is a rise or a discount, as in `price * (1 - rate)`."""
    match factor:
        case Sum(((_, Ref()),), 1):
            return True
    return False


def _rewritten(expr: Expr) -> Iterator[Expr]:
    match expr:
        case Op("*" | "/") if 1e-100 < abs((factors := Factors.of(expr)).scale) < 1e100:
            yield factors.written()
        case Sum(terms) if len(terms) <= MOST_TERMS:
            if any(abs(weight) == 1 and isinstance(of, Sum) for weight, of in terms):
                yield written_sum(*opened(expr))
            yield from _turned_round(expr)
            yield from _common_factors(expr)
            yield from _common_denominator(expr)
            yield from _inside_extremes(expr)
            yield from _branches(expr)


def _turned_round(total: Sum) -> Iterator[Expr]:
    """`-(a / (b - 1))` is `a / (1 - b)`."""
    factors = Factors.of(total)
    for one in (*factors.above, *factors.below) if factors.scale < 0 else ():
        if isinstance(one, Sum) and one != total:
            change = Factors(-1.0, (plain_sum(*opened(one, -1)),), (one,))
            change = change if one in factors.above else Factors(-1.0, change.below, change.above)
            yield factors.times(change).written()


def _common_factors(total: Sum) -> Iterator[Expr]:
    parts = [Factors.of(weighted([term])) for term in total.terms]
    above = (Factors(1.0, (one,)) for part in parts for one in dict.fromkeys(part.above))
    below = (Factors(1.0, (), (one,)) for part in parts for one in dict.fromkeys(part.below))
    for common in (one for one, count in Counter([*above, *below]).items() if count > 1):
        without = [part.times(Factors(1.0, common.below, common.above)) for part in parts]
        shares = [{*common.above} <= {*p.above} and {*common.below} <= {*p.below} for p in parts]
        inner = _added([one for one, has in zip(without, shares, strict=True) if has])
        rest = [term for term, has in zip(total.terms, shares, strict=True) if not has]
        shared = common.times(Factors.of(inner)).written()
        yield weighted([(inner != Const(0.0), shared), *rest], total.bias)


def _common_denominator(total: Sum) -> Iterator[Expr]:
    """`1 - b / (a + b)` is `a / (a + b)`."""
    match Factors.of(weighted(total.terms)):
        case Factors(scale, above, (bottom,)) if total.bias:
            top = _added([Factors(scale, above), Factors(total.bias, (bottom,))])
            yield Factors.of(op("/", top, bottom)).written()


def _inside_extremes(total: Sum) -> Iterator[Expr]:
    """`max(a, 100) - a` is `max(100 - a, 0)`."""
    for weight, of in total.terms:
        if isinstance(of, Op) and of.operator in ("min", "max") and weight > 0:
            rest = weighted((term for term in total.terms if term.of != of), total.bias)
            sides = (written_sum(*opened(weighted([(weight, arg), (1, rest)]))) for arg in of.args)
            yield Op(of.operator, tuple(sorted(sides, key=lambda side: isinstance(side, Const))))


def _branches(total: Sum) -> Iterator[Expr]:
    """`a + (b - a) * test` is `if test then b else a`."""
    products = (Factors.of(of).above for _, of in total.terms)
    for test in (one for above in products if above[1:] for one in above if is_test(one)):
        yield op("if", test, given(total, test, holds=True), given(total, test, holds=False))


def given(expr: Expr, test: Expr, *, holds: bool) -> Expr:
    """What a sum comes to where a test among its terms' factors is known to hold, or not to."""
    if not isinstance(expr, Sum) or not any(test in Factors.of(of).above for _, of in expr.terms):
        return expr
    parts = [Factors(expr.bias)] if expr.bias else []
    for part in (Factors.of(weighted([term])) for term in expr.terms):
        if holds or test not in part.above:
            parts.append(part._replace(above=tuple(one for one in part.above if one != test)))
    return _added(parts)


def _added(parts: list[Factors]) -> Expr:
    terms = ((part.scale, part._replace(scale=1.0).written()) for part in parts)
    return shortest(written_sum(*opened(weighted(terms))))
