"""The functions that an additive unit weighs: a feature, a shape of one, or a product of two."""

import math
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Const, Expr, op, parents, weighted
from manylayer.learning.arrays import Floats
from manylayer.learning.numbers import simplest
from manylayer.learning.statistical import kernels
from manylayer.learning.terms import is_negation, negated
from manylayer.learning.variable import Variable

FLAG_SPREAD = 0.5
"""A yes/no term is scaled as if it were balanced: rarity must not make its weight cheap."""

FAR_FROM_ZERO = 2.5
"""In a product, a number whose mean is so many spreads from zero is measured from its mean."""

LEAST_RATIO = 5.0
"""Over a narrower range, a logarithm is all but a straight line."""

SHAPE_NATS, PRODUCT_NATS = 2.0, 4.0
"""What the best of the many cuts, or of the many pairs, gains by chance alone."""

STEP_NATS = 3.0
"""What a step pays on top. Neighbouring steps differ more than hinges do, so more fit by chance."""


class Shape(IntEnum):
    LINE = kernels.LINE
    ABOVE = kernels.ABOVE
    BELOW = kernels.BELOW
    RISE = kernels.RISE
    FALL = kernels.FALL
    LOG = kernels.FALL + 1


SHAPE_PRICES = SHAPE_NATS * np.array([0, 1, 1, 1, 1, 1]) + STEP_NATS * np.array([0, 1, 1, 0, 0, 0])


class Covariate:
    """A number or a yes/no value that is never blank."""

    def __init__(self, expr: Expr, values: Floats, price: float = 0.0) -> None:
        self.expr, self.values, self.reads = expr, values, frozenset(parents(expr))
        self.is_flag = bool(((values == 0) | (values == 1)).all())
        self.line = Basis.of((Factor(self, Shape.LINE),), expr, values, price)

    @cached_property
    def cuts(self) -> Floats:
        """The roundest number between each quantile and the next."""
        ranked = np.sort(self.values)
        ends = np.unique(ranked[np.linspace(0, len(ranked) - 1, kernels.MOST_BINS).astype(int)])
        lows, highs = np.nextafter(ends[:-1], np.inf).tolist(), ends[1:].tolist()
        return np.array(list(map(simplest, lows, highs)))

    @cached_property
    def bins(self) -> kernels.Bins:
        return np.searchsorted(self.cuts, self.values, side="right").astype(np.uint8)

    @cached_property
    def origin(self) -> float:
        mean, spread = self.line.mean, self.line.spread
        is_far = abs(mean) > FAR_FROM_ZERO * spread
        return simplest(mean - spread / 4, mean + spread / 4) if is_far else 0.0

    @cached_property
    def scaled(self) -> tuple[Floats, Floats]:
        """The values and the cuts, in spreads from the origin."""
        spread = self.line.spread
        return (self.values - self.origin) / spread, (self.cuts - self.origin) / spread

    @cached_property
    def logarithm(self) -> "Basis | None":
        """Of a number that is never negative. It is flat below the least positive value."""
        if self.values.min() < 0 or self.is_flag:
            return None
        least = float(self.values[self.values > 0].min())
        if self.values.max() < LEAST_RATIO * least:
            return None
        return product(Factor(self, Shape.LOG, simplest(least / 2, least)))


class Factor(NamedTuple):
    """One shape of one feature."""

    feature: Covariate
    shape: Shape
    cut: float = 0.0

    @property
    def is_test(self) -> bool:
        return self.feature.is_flag or self.shape in (Shape.ABOVE, Shape.BELOW)

    @property
    def price(self) -> float:
        return 0.0 if self.feature.is_flag else float(SHAPE_PRICES[self.shape])

    def opposite(self) -> "Factor":
        """Of a test."""
        shape = Shape.ABOVE if self.shape is Shape.BELOW else Shape.BELOW
        return Factor(self.feature, shape, 1.0 if self.feature.is_flag else self.cut)

    def written(self) -> tuple[Expr, Floats]:
        """Its expression and its values."""
        feature, shape, cut = self
        of, x = feature.expr, feature.values
        if feature.is_flag:
            return (negated(of), 1 - x) if shape is Shape.BELOW else (of, x)
        match shape:
            case Shape.LINE:
                return weighted([(1, of)], -feature.origin), x - feature.origin
            case Shape.ABOVE:
                return op(">=", of, cut), (x >= cut).astype(float)
            case Shape.BELOW:
                return op("<", of, cut), (x < cut).astype(float)
            case Shape.RISE:
                return op("max", weighted([(1, of)], -cut), 0.0), np.maximum(x - cut, 0)
            case Shape.FALL:
                return op("max", weighted([(-1, of)], cut), 0.0), np.maximum(cut - x, 0)
            case Shape.LOG:
                return op("log", op("max", of, cut)), np.log(np.maximum(x, cut))


class Effects(NamedTuple):
    """An effect for each level of a key, shrunk by a prior of their own."""

    key: Variable
    values: Floats
    precisions: Floats
    ridge: float

    @property
    def freedom(self) -> float:
        """How many unshrunk weights they are worth."""
        return float(np.sum(1 - self.ridge / self.precisions))


class Basis(NamedTuple):
    """A term without its weight, as the fit sees it: `x = (values - mean) / spread`."""

    factors: tuple[Factor, ...]
    expr: Expr
    """For a lookup, its key, which stays the same as its effects are refitted."""
    x: Floats
    mean: float = 0.0
    spread: float = 1.0
    price: float = 0.0
    """The nats that it must gain beyond a plain feature, since it was picked from more."""
    size: float = 1.0
    """How many plain terms it is to read."""
    effects: Effects | None = None

    @classmethod
    def of(cls, factors: tuple[Factor, ...], expr: Expr, values: Floats, price: float) -> "Basis":
        peak = float(np.abs(values).max()) or 1.0  # so that squares cannot overflow
        x = values / peak
        x -= (mean := float(x.sum()) / len(x))
        is_test = all(factor.is_test for factor in factors)
        spread = FLAG_SPREAD if is_test else math.sqrt(x @ x / len(x)) or 1.0
        return cls(factors, expr, x / spread, mean * peak, spread * peak, price, len(factors))

    @classmethod
    def constant(cls, rows: int) -> "Basis":
        return cls((), Const(1.0), np.ones(rows), size=0.0)

    @property
    def name(self) -> tuple[Expr, bool]:
        """What tells it from every other."""
        return self.expr, self.effects is None


def product(*factors: Factor) -> Basis:
    """The basis function of one factor, or of two."""
    price = max(factor.price for factor in factors)
    if factors[1:]:
        factors = tuple(sorted(factors, key=lambda factor: not factor.is_test))
        (first, a), (second, b) = (factor.written() for factor in factors)
        both = op("and", *sorted((first, second), key=is_negation))
        expr = both if factors[1].is_test else op("*", first, second)
        return Basis.of(factors, expr, a * b, PRODUCT_NATS + price)
    feature, shape, cut = factors[0]
    # A lone hinge is shorter with its offset left to the bias.
    if shape in (Shape.RISE, Shape.FALL):
        name, clip = ("max", np.maximum) if shape is Shape.RISE else ("min", np.minimum)
        return Basis.of(factors, op(name, feature.expr, cut), clip(feature.values, cut), price)
    return Basis.of(factors, *factors[0].written(), price)
