"""From a fitted tree to the expression that its author would have written."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from manylayer.language.nodes import Const, Expr, op
from manylayer.learning.arrays import Floats
from manylayer.learning.numbers import as_ratio, denoised, number_bits
from manylayer.learning.solvers.trees import tree as t
from manylayer.learning.solvers.trees.edits import evaluate
from manylayer.learning.solvers.trees.tree import Tree, affine, bare, children, constant, node
from manylayer.learning.spelling import product, spelling_bits, written_sum

Linear = tuple[list[tuple[float, Expr]], float]
"""Weighted terms, and a bias."""

_NAMES = {t.MOD: "mod", t.EXP: "exp", t.ABS: "abs", t.SIGN: "sign"}


def arrangements(tree: Tree) -> Iterator[Tree]:
    """The same formula with its scales in different places. In one of them, they may be round."""
    tree = _with_powers(tree)
    yield tree
    yield _lowered(tree)
    yield _mirrored(tree)


def _with_powers(tree: Tree) -> Tree:
    """Exponentials of logarithms as powers."""
    tree = _rebuilt(tree, [*map(_with_powers, children(tree))])
    operation, scale, shift, _ = tree[-1]
    if operation != t.EXP:
        return tree
    factors, rest = [], []
    for term in t.summands(inner := tree[:-1]):
        sides = children(term) if term[-1][t.OPERATION] == t.MULTIPLY else [bare(term), constant(1)]
        log, other = sorted(sides, key=lambda side: side[-1][t.OPERATION] != t.LOG)
        if log[-1][t.OPERATION] == t.LOG and abs(log[-1][t.SHIFT] / log[-1][t.SCALE]) < 30:
            base = affine(log[:-1], math.exp(log[-1][t.SHIFT] / log[-1][t.SCALE]))
            factors.append(node(t.POWER, base, affine(other, term[-1][t.SCALE] * log[-1][t.SCALE])))
        else:
            rest.append(term)
    if not factors or inner[-1][t.SHIFT]:
        return tree
    factors += [node(t.EXP, t.joined(t.ADD, rest))] if rest else []
    return affine(t.joined(t.MULTIPLY, factors), scale, shift)


def _lowered(tree: Tree) -> Tree:
    """With each scale moved down into the sum, root or extreme under it, where it can be."""
    if not (parts := children(tree)):
        return tree
    operation, scale, shift, _ = tree[-1]
    if operation == t.ADD or (operation in (t.MIN, t.MAX) and scale > 0):
        parts, scale = [affine(part, scale) for part in parts], 1.0
    elif operation == t.SQRT and scale > 0:
        parts, scale = [affine(parts[0], scale * scale)], 1.0
    elif operation == t.LOG and abs(shift) < 30 * abs(scale):
        parts, shift = [affine(parts[0], math.exp(shift / scale))], 0.0
    elif operation in (t.MULTIPLY, t.DIVIDE, t.INVERSE):
        is_sum = [part[-1][t.OPERATION] not in (t.COLUMN, t.SQUARE) for part in parts]
        at = int(operation != t.INVERSE and is_sum[1] and not is_sum[0])
        is_below = operation == t.INVERSE or (operation == t.DIVIDE and at)
        parts[at], scale = affine(parts[at], 1 / (scale or 1) if is_below else scale), 1.0
    return affine(node(int(operation), *map(_lowered, parts)), scale, shift)


def _mirrored(tree: Tree) -> Tree:
    """With the other term of each sum as the one whose weight is 1."""
    parts = [*map(_mirrored, children(tree))]
    if (
        tree[-1][t.OPERATION] not in (t.ADD, t.MIN, t.MAX)
        or parts[1][-1][t.OPERATION] == t.CONSTANT
    ):
        return _rebuilt(tree, parts)
    unit, (operation, scale, shift, _) = abs(parts[1][-1][t.SCALE]) or 1, tree[-1]
    inner = node(int(operation), *(affine(part, 1 / unit) for part in reversed(parts)))
    return affine(inner, scale * unit, shift)


def _rebuilt(tree: Tree, parts: Sequence[Tree]) -> Tree:
    return (*(one for part in parts for one in part), tree[-1])


class Writer:
    """Writes trees whose columns are `leaves`, with the values `x`."""

    def __init__(self, leaves: Sequence[Expr], x: Floats) -> None:
        self._leaves, self._x = leaves, x
        self.expression = cache(self._expression)

    def _expression(self, tree: Tree, divides: bool = False) -> Expr:
        terms, bias = self._linear(tree)
        merged: dict[Expr, float] = {}
        for weight, expr in terms:
            merged[expr] = merged.get(expr, 0.0) + weight
        pairs = [(denoised(weight), expr) for expr, weight in merged.items()]
        return written_sum(pairs, denoised(bias), divides=divides)

    def _linear(self, tree: Tree) -> Linear:
        (operation, scale, shift, index), parts = tree[-1], children(tree)
        if operation == t.CONSTANT or not scale:
            return [], shift
        if operation == t.COLUMN:
            return [(scale, self._leaves[int(index)])], shift
        if operation == t.ADD:
            (left, first), (right, second) = (self._linear(affine(part, scale)) for part in parts)
            return left + right, first + second + shift
        forms = list(self._forms(int(operation), parts, scale, shift))
        return min(forms, key=_price) if forms[1:] else forms[0]

    def _forms(
        self, operation: int, parts: list[Tree], scale: float, shift: float
    ) -> Iterator[Linear]:
        """Ways to write one node that is no sum."""
        first = parts[0]
        if operation in (t.MULTIPLY, t.DIVIDE, t.INVERSE):
            yield from (([term], shift) for term in self._products(node(operation, *parts), scale))
        elif operation in (t.MIN, t.MAX):
            yield from self._extremes(operation == t.MIN, parts, scale, shift)
        elif operation in (t.SQUARE, t.POWER):
            yield self._power(first, parts[1] if parts[1:] else constant(2), scale, shift)
        elif operation == t.SQRT:
            yield [(scale, op("sqrt", self._positive(first)))], shift
            yield (
                [(np.sign(scale), op("sqrt", self._positive(affine(first, scale * scale))))],
                shift,
            )
        elif operation == t.LOG:
            yield [(scale, op("log", self._positive(first)))], shift
        elif operation == t.ANNUITY:
            left = node(t.POWER, affine(first, 1, 1), affine(parts[1], -1))
            yield self._linear(affine(node(t.DIVIDE, first, affine(left, -1, 1)), scale, shift))
        elif operation == t.SIN:
            turns = round(2 * first[-1][t.SHIFT] / math.pi)
            rest = first[-1][t.SHIFT] - turns * math.pi / 2
            angle = affine(bare(first), first[-1][t.SCALE], 0.0 if abs(rest) < 1e-14 else rest)
            wave = op("cos" if turns % 2 else "sin", self.expression(angle))
            yield [(-scale if turns % 4 > 1 else scale, wave)], shift
        elif operation == t.FLOOR:
            is_up = first[-1][t.SCALE] < 0
            inner = self.expression(affine(first, -1) if is_up else first, divides=True)
            yield [(-scale if is_up else scale, op("ceil" if is_up else "floor", inner))], shift
        else:
            yield [(scale, op(_NAMES[operation], *map(self.expression, parts)))], shift

    def _power(self, base: Tree, exponent: Tree, scale: float, shift: float) -> Linear:
        power = self.expression(exponent)
        if power == Const(2.0):
            return [(scale, op("^", self.expression(base), power))], shift
        root = self._positive(base)
        if power == Const(-1.0):
            return [(scale, op("/", 1.0, root))], shift
        short: dict[Expr, Expr] = {Const(1.0): root, Const(0.5): op("sqrt", root)}
        return [(scale, short.get(power, op("^", root, power)))], shift

    def _extremes(
        self, is_min: bool, parts: list[Tree], scale: float, shift: float
    ) -> Iterator[Linear]:
        """With the scale and a shift inside or outside, and a constant side as 0."""
        knots = [-part[-1][t.SHIFT] for part in parts]
        for inner_scale in dict.fromkeys([1.0, scale]):
            outer = scale / inner_scale
            for moved in dict.fromkeys([0.0, shift / scale, *knots]):
                sides = (affine(affine(part, 1, moved), inner_scale) for part in parts)
                name = "min" if is_min == (inner_scale > 0) else "max"
                rest = 0.0 if moved == shift / scale else denoised(shift - scale * moved)
                yield [(outer, op(name, *map(self.expression, sides)))], rest

    def _products(self, tree: Tree, scale: float) -> Iterator[tuple[float, Expr]]:
        """With the scale in front, or taken into each factor that is a sum."""
        factors = list(_factors(tree, 1))
        scale *= math.prod(one[-1][t.SCALE] ** power for one, power in factors if _is_pure(one))
        factors = [(bare(one) if _is_pure(one) else one, power) for one, power in factors]
        for taker in [None, *(at for at, (one, _) in enumerate(factors) if not _is_pure(one))]:
            sides: dict[int, list[Expr]] = {1: [], -1: []}
            for at, (one, power) in enumerate(factors):
                sides[power].append(
                    self.expression(affine(one, scale**power) if at == taker else one)
                )
            for common in [one for one in sides[1] if one in sides[-1]][:1]:
                sides[1].remove(common)
                sides[-1].remove(common)
            size = denoised(abs(scale)) if taker is None else 1.0
            yield np.sign(scale) if taker is None else 1.0, product(size, sides[1], sides[-1])

    def _positive(self, tree: Tree) -> Expr:
        """The size of a subtree, which is what the kernels take roots and logarithms of."""
        values = evaluate(t.as_array(tree), self._x)
        if np.mean(values < -1e-9) < 0.02:
            return self.expression(tree)
        negated = self.expression(affine(tree, -1))
        return negated if np.mean(values > 1e-9) < 0.02 else op("abs", self.expression(tree))


def _price(form: Linear) -> float:
    """About what a form will cost, without trying the ways to write it."""
    terms, bias = form
    weights = sum(as_ratio(abs(weight) or 1).bits + spelling_bits(expr) for weight, expr in terms)
    return weights + (1 + number_bits(bias) if bias else 0)


def _factors(tree: Tree, power: int) -> Iterator[tuple[Tree, int]]:
    """The factors of a product, each with the power 1 or -1."""
    operation, scale, shift, _ = tree[-1]
    if operation not in (t.MULTIPLY, t.DIVIDE, t.INVERSE) or shift:
        yield tree, power
        return
    parts = children(tree)
    signs = {t.MULTIPLY: (1, 1), t.DIVIDE: (1, -1), t.INVERSE: (-1,)}[int(operation)]
    parts[0] = affine(parts[0], scale ** signs[0])
    for part, sign in zip(parts, signs, strict=True):
        yield from _factors(part, power * sign)


def _is_pure(tree: Tree) -> bool:
    """Whether a factor's scale can be taken out of it at no cost."""
    return not tree[-1][t.SHIFT] and tree[-1][t.OPERATION] != t.ADD
