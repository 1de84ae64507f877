"""Weighted sums and products, written as a person would write them.

A solver finds plain floats. Here 0.0125 becomes a division by 80, three thirds become a mean, and a
weight that several terms share is taken out.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

from manylayer.language.nodes import Const, Expr, Op, Sum, children, op, walk, weighted
from manylayer.language.operators import OPERATORS
from manylayer.learning.numbers import LN_10, Ratio, as_ratio, denoised, number_bits, weight_bits
from manylayer.learning.terms import is_test
from manylayer.model.values import significant

Terms = Sequence[tuple[float, Expr]]


def written_sum(terms: Terms, bias: float = 0.0, *, divides: bool = False) -> Expr:
    """The shortest way to write a weighted sum.

    With `divides`, a weight such as 0.2 is a division by 5, which is exact under a floor.
    """
    terms = [(float(weight), expr) for weight, expr in terms if weight]
    return min(_forms(terms, float(bias), divides), key=spelling_bits)


def plain_sum(terms: Terms, bias: float = 0.0) -> Expr:
    """A sum with its weights as they are, and what is added before what is taken away."""
    parts = [_weighed(float(weight), expr) for weight, expr in terms]
    return weighted(sorted(parts, key=lambda term: term[0] < 0), bias)


def product(factor: float, above: Sequence[Expr], below: Sequence[Expr] = ()) -> Expr:
    """A number times some expressions, over others."""
    sign, (numerator, denominator, pi) = math.copysign(1, factor), as_ratio(abs(factor))
    top = _chained(numerator, [op("pi")] * (pi > 0) + [*above])
    bottom = _chained(denominator, [op("pi")] * (pi < 0) + [*below])
    return plain_sum([(sign, top if bottom == Const(1.0) else op("/", top, bottom))])


@lru_cache(maxsize=1 << 12)
def spelling_bits(expr: Expr) -> float:
    """The price of an expression's operators and numbers, whatever its columns."""
    bits = 0.0
    for node in walk(expr):
        match node:
            case Const(float(number)):
                bits += number_bits(number)
            case Sum(terms, bias):
                bits += sum(weight_bits(weight) for weight, _ in terms)
                bits += 1 + number_bits(bias) if bias else 0
            case Op(name):
                bits += OPERATORS[name].bits
    return bits


def _forms(terms: Terms, bias: float, divides: bool) -> Iterator[Expr]:
    yield _term_by_term(terms, bias, divides)
    if len(terms) + bool(bias) < 2 or any(is_test(expr) for _, expr in terms):
        return
    wholes = [denoised(1 / (weight * len(terms))) for weight, _ in terms]
    if len(terms) > 2 and all(whole > 1 and whole.is_integer() for whole in wholes):
        shares = (op("/", expr, whole) for (_, expr), whole in zip(terms, wholes, strict=True))
        yield _term_by_term([(1.0, op("mean", *shares))], bias, divides)
    sizes = sorted(abs(weight) for weight, _ in terms)
    for factor in {sizes[0], sizes[len(sizes) // 2], abs(bias)} - {0.0, 1.0}:
        inner = [(denoised(weight / factor), expr) for weight, expr in terms]
        if _are_whole(terms) and not _are_whole(inner):
            continue  # `5*(a + 0.6*b)` can fall just short of the whole number that `5*a + 3*b` is
        if _are_short(terms) and not _are_short(inner):
            continue  # `0.3*a + 0.4*b` is plainer than `0.3*(a + b / 0.75)`
        if all(weight == 1 for weight, _ in inner) and denoised(factor * len(terms)) == 1:
            yield _term_by_term([(1.0, op("mean", *(expr for _, expr in terms)))], bias, divides)
        if len(terms) > 1:
            yield _term_by_term([(factor, _term_by_term(inner, 0.0, False))], bias, divides)
        if bias and not (_are_whole(terms) and bias.is_integer() and bias % factor):
            whole = _term_by_term(inner, denoised(bias / factor), False)
            yield _term_by_term([(factor, whole)], 0.0, divides)


def _are_whole(terms: Terms) -> bool:
    return all(weight.is_integer() for weight, _ in terms)


def _are_short(terms: Terms) -> bool:
    return all(significant(weight, 4) == weight for weight, _ in terms)


def _term_by_term(terms: Terms, bias: float, divides: bool) -> Expr:
    return plain_sum([_term(weight, expr, divides) for weight, expr in terms], bias)


def _term(weight: float, expr: Expr, divides: bool) -> tuple[float, Expr]:
    is_log = isinstance(expr, Op) and expr.operator == "log"
    if is_log and weight_bits(denoised(weight * LN_10)) + 16 < weight_bits(weight):
        weight, expr = denoised(weight * LN_10), op("log10", *children(expr))
    sign, ratio = math.copysign(1, weight), as_ratio(abs(weight))
    if divides and abs(weight) < 1 and denoised(1 / weight).is_integer():
        ratio = Ratio(1.0, denoised(1 / abs(weight)))
    if ratio.denominator == 1 and not ratio.pi:
        return weight, expr
    if isinstance(expr, Op) and expr.operator == "/":
        top, bottom = expr.args
        return sign, product(abs(weight), [] if top == Const(1.0) else [top], [bottom])
    if ratio.pi:
        return sign, product(abs(weight), [expr])
    return sign, op("/", plain_sum([(ratio.numerator, expr)]), ratio.denominator)


def _chained(number: float, factors: Sequence[Expr]) -> Expr:
    if not factors:
        return Const(number)
    chain = factors[0] if number == 1 else weighted([(number, factors[0])])
    for factor in factors[1:]:
        chain = op("*", chain, factor)
    return chain


def _weighed(weight: float, expr: Expr) -> tuple[float, Expr]:
    """A weight goes on a product's first factor, which spares the brackets."""
    if isinstance(expr, Op) and expr.operator in ("*", "/") and abs(weight) not in (0, 1):
        (first, second), sign = expr.args, math.copysign(1, weight)
        if isinstance(first, Const) and isinstance(first.value, float):
            return sign, op(expr.operator, denoised(abs(weight) * first.value), second)
        return sign, op(expr.operator, weighted([_weighed(abs(weight), first)]), second)
    return weight, expr
