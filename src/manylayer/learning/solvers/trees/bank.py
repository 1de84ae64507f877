"""Small trees without fitted constants, by their values on a sample.

They are the terms from which starting formulas are pursued, and what an edit may graft on.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.solvers.trees import tree as t
from manylayer.learning.solvers.trees.tree import Tree, affine, column, constant, node

PERIODS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 24, 25, 30, 50, 60, 100, 1000)
"""What people divide by before they round down or up."""

MOST_PAIRED = 52


class Form(NamedTuple):
    """One way to make a feature from others: on their values, and on their trees."""

    values: Callable[..., Floats]
    tree: Callable[..., Tree]


def _difference(a: Tree, b: Tree) -> Tree:
    return node(t.ADD, a, affine(b, -1))


def _form(operation: int, function: Callable[..., Floats]) -> Form:
    return Form(function, lambda *trees: node(operation, *trees))


def _reversed(form: Form) -> Form:
    return Form(lambda a, b: form.values(b, a), lambda a, b: form.tree(b, a))


def _exponential(sign: float) -> Form:
    return Form(
        lambda a: np.exp(np.where(np.abs(a) < 15, sign * a, np.nan)),
        lambda a: node(t.EXP, affine(a, sign)),
    )


def _floor(period: float) -> Form:
    return Form(
        lambda a: np.floor(a / period + 1e-9), lambda a: node(t.FLOOR, affine(a, 1 / period))
    )


_QUOTIENT, _DIFFERENCE = _form(t.DIVIDE, np.divide), Form(np.subtract, _difference)
_REMAINDER = _form(t.MOD, np.mod)
BINARY = (
    _form(t.MULTIPLY, np.multiply),
    _QUOTIENT,
    _reversed(_QUOTIENT),
    _form(t.MIN, np.minimum),
    _form(t.MAX, np.maximum),
    Form(lambda a, b: np.abs(a - b), lambda a, b: node(t.ABS, _difference(a, b))),
    _form(t.ADD, np.add),
    _DIFFERENCE,
    _reversed(_DIFFERENCE),
)
UNARY = (
    _form(t.SQUARE, np.square),
    _form(t.SQRT, np.sqrt),
    _form(t.LOG, np.log),
    _form(t.INVERSE, np.reciprocal),
    _form(t.ABS, np.abs),
    _form(t.SIN, np.sin),
    Form(np.cos, lambda a: node(t.SIN, affine(a, 1, np.pi / 2))),
    _exponential(1),
    _exponential(-1),
)
FLOORS = tuple(_floor(sign * period) for period in PERIODS for sign in (1, -1))


class Bank:
    """Features over the columns `x`, none of which repeats another but for its scale and shift.

    The first `core` columns are the likeliest, and only they are in the larger features.
    """

    def __init__(self, x: Floats, core: int, *, is_deep: bool) -> None:
        self._blocks, self._sizes = list[Floats](), list[float]()
        self._starts, self._builders = [0], list[Callable[[int], Tree]]()
        every, likely = self._add(x, 0, column), np.arange(core)
        pairs = np.array([*combinations(every, 2)], np.intp).reshape(-1, 2).T
        simple = [*self._grow(BINARY, 1, x, *pairs), *self._grow(UNARY, 1, x, every)]
        is_likely = np.concatenate([pairs[1] < core] * len(BINARY) + [every < core] * len(UNARY))
        self._grow([_REMAINDER, _reversed(_REMAINDER)], 1.5, x, *pairs)
        self._grow(FLOORS, 1.5, x, likely)
        for index in likely.tolist():
            self._add_curves(x[index], index)
        small = self._starts[-1]
        if is_deep:
            self._deepen(np.concatenate(simple)[is_likely], likely)
        values = np.concatenate(self._blocks)
        spreads = values.std(axis=1)
        sound = np.flatnonzero(np.isfinite(spreads) & (spreads > 1e-9 * np.abs(values[:, 0])))
        probe = np.sin(np.arange(x.shape[1]) ** 2)
        marks = np.abs((values @ (probe - probe.mean()))[sound] / spreads[sound]).round(8)
        self._kept = sound[np.sort(np.unique(marks, return_index=True)[1])]
        self.values, self._small = values[self._kept], int(np.searchsorted(self._kept, small))
        self._scaled = (self.values / spreads[self._kept, None]).astype(np.float32)
        self._squares = self._scaled**2
        sizes = np.repeat(self._sizes, np.diff(self._starts))[self._kept]
        self._prices = np.exp(0.06 * sizes).astype(np.float32)

    def __getitem__(self, feature: int) -> Tree:
        return self._built(int(self._kept[feature]))

    def best(
        self, weights: Floats, basis: Floats, goal: Floats, count: int = 1, *, small: bool = False
    ) -> list[int]:
        """The features, or the small ones, that times the weights best explain the goal.

        They are wanted beside the basis, which may do any part of the explaining.
        """
        among = slice(self._small if small else None)
        basis = basis / (np.linalg.norm(basis, axis=1, keepdims=True) + 1e-300)
        length = np.linalg.norm(weights)
        if not (np.isfinite(basis.sum() + goal.sum() + length) and length and len(self.values)):
            return []
        sizes, turns = np.linalg.eigh(basis @ basis.T)
        axes = (turns[:, sizes > 1e-11] / np.sqrt(sizes[sizes > 1e-11])).T @ basis
        goal, weights = goal - axes.T @ (axes @ goal), weights / length
        probes = np.vstack([goal / (np.linalg.norm(goal) + 1e-300), axes]) * weights
        dots = probes.astype(np.float32) @ self._scaled[among].T
        whole = self._squares[among] @ (weights**2).astype(np.float32)
        fresh = np.maximum(whole - (dots[1:] ** 2).sum(axis=0), 0) + 2e-6 * whole + 1e-30
        left = (1.002 - dots[0] ** 2 / fresh) * self._prices[among]
        few = np.argpartition(left, count)[:count] if len(left) > count else np.arange(len(left))
        return list(few[np.argsort(left[few], kind="stable")].tolist())

    def _deepen(self, simple: Ints, likely: Ints) -> None:
        values = np.concatenate(self._blocks)
        simple = simple[np.isfinite(values[simple]).all(axis=1)]
        self._grow(BINARY, 2, values, np.repeat(simple, len(likely)), np.tile(likely, len(simple)))
        self._grow([*UNARY, *FLOORS[:2]], 2, values, simple)
        if 1 < len(simple) < MOST_PAIRED:
            self._grow(BINARY, 3, values, *np.array([*combinations(simple, 2)]).T)
        if len(powers := _exponents(len(likely))):
            table = values[likely] ** np.arange(-2.0, 3)[:, None, None]
            products = table[powers + 2, likely].prod(axis=1)
            self._add(products, 2.7, lambda at: t.monomial(enumerate(powers[at].tolist())))

    def _add_curves(self, values: Floats, index: int) -> None:
        """Exponentials and hinges that suit one column's range."""
        own, mean = column(index), float(values.mean())
        rates = np.array([0.3, 0.6, 1.2, -0.3, -0.6, -1.2]) / (values.std() + 1e-30)
        growth = np.exp(rates[:, None] * (values - mean))
        self._add(growth, 1.6, lambda at: node(t.EXP, affine(own, rates[at], -rates[at] * mean)))
        knots = np.sort(values)[:: max(len(values) // 12, 1)][1:]
        hinges = np.maximum(values, knots[:, None])
        self._add(hinges, 1.7, lambda at: node(t.MAX, own, constant(knots[at])))

    def _grow(self, forms: Sequence[Form], size: float, values: Floats, *parts: Ints) -> list[Ints]:
        def builder(form: Form) -> Callable[[int], Tree]:
            return lambda at: form.tree(*(self._built(int(own[at])) for own in parts))

        given = [values[own] for own in parts]
        return [self._add(form.values(*given), size, builder(form)) for form in forms]

    def _add(self, values: Floats, size: float, builder: Callable[[int], Tree]) -> Ints:
        self._blocks.append(values)
        self._sizes.append(size)
        self._builders.append(builder)
        self._starts.append(self._starts[-1] + len(values))
        return np.arange(*self._starts[-2:])

    def _built(self, feature: int) -> Tree:
        block = bisect_right(self._starts, feature) - 1
        return self._builders[block](feature - self._starts[block])


@lru_cache
def _exponents(count: int) -> Ints:
    """The powers of a few columns in their larger monomials, of which one may be a square."""
    every = np.array([*product((0, 1, -1, 2, -2), repeat=count)])
    degrees = np.abs(every).sum(axis=1)
    return np.asarray(every[(degrees > 2) & (degrees <= 6) & ((np.abs(every) > 1).sum(axis=1) < 2)])
