"""The edits that may be made at a tree's nodes: wrap, combine, replace, delete or round down."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.solvers.trees import kernels, splicing
from manylayer.learning.solvers.trees import tree as t
from manylayer.learning.solvers.trees.bank import BINARY, FLOORS, Bank
from manylayer.learning.solvers.trees.kernels import Work
from manylayer.learning.solvers.trees.splicing import Edits
from manylayer.learning.solvers.trees.starts import robust_fit
from manylayer.learning.solvers.trees.tree import Tree, affine, bare, column, constant, node

BARE, KEPT, STANDARD, TYPED = (
    node(t.HOLE, index=mode)
    for mode in (splicing.BARE, splicing.KEPT, splicing.STANDARD, splicing.TYPED)
)

MOST_EDITED = 11
"""Of a tree's nodes, in one expansion."""

LONGEST_FLOORED = 7


class Templates(NamedTuple):
    """Edits that suit any node, packed for the kernel."""

    nodes: Floats
    spans: Ints

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "Templates":
        ends = np.cumsum([0, *map(len, trees)])
        nodes = np.array([one for tree in trees for one in tree], np.float64).reshape(-1, 4)
        return cls(nodes, np.column_stack([ends[:-1], ends[1:]]))

    def at(self, nodes: Sequence[int]) -> Edits:
        """Every template at each of these nodes."""
        places = np.repeat(np.array(nodes, np.intp), len(self.spans))
        return Edits(self.nodes, np.column_stack([places, np.tile(self.spans, (len(nodes), 1))]))


ROUNDINGS = Templates.of([form.tree(TYPED) for form in FLOORS])


def general_templates(x: Floats) -> Templates:
    """Wrapping a node in a function, and combining it with each of some columns."""
    trees = [node(one, BARE) for one in (t.SQUARE, t.SQRT, t.LOG, t.INVERSE, t.ABS, t.SIN)]
    trees += [node(one, KEPT) for one in (t.SQUARE, t.SQRT, t.LOG, t.ABS, t.EXP)]
    trees += [node(t.POWER, BARE, constant(1.05)), node(t.SIN, affine(BARE, 1, np.pi / 2))]
    for sign in (1, -1):  # gentle curves, from which a fit can bend either way
        trees += [node(one, affine(STANDARD, sign, 4)) for one in (t.LOG, t.SQRT, t.SQUARE)]
        trees += [
            node(t.INVERSE, affine(STANDARD, sign, 5)),
            node(t.EXP, affine(STANDARD, sign / 2)),
        ]
    for knot in (-1, 0, 1):
        trees += [node(one, STANDARD, constant(knot)) for one in (t.MIN, t.MAX)]
        trees.append(node(t.ABS, affine(STANDARD, 1, knot)))
    for index, values in enumerate(x):
        own, standard = column(index), _standard(column(index), values)
        trees += [own, node(t.ADD, STANDARD, affine(standard, 0.01))]
        trees += [form.tree(BARE, own) for form in BINARY[:6]]
        trees += [node(one, KEPT, affine(standard, 0.02, 1)) for one in (t.MULTIPLY, t.DIVIDE)]
        trees.append(node(t.MIN, STANDARD, affine(standard, 1, 0.7)))
        trees.append(node(t.MAX, STANDARD, affine(standard, 1, -0.7)))
    return Templates.of(trees)


class Expansion:
    """One tree on a sample, with what is needed to propose edits that suit it."""

    def __init__(self, array: Floats, x: Floats, y: Floats, floor: float, work: Work) -> None:
        kernels.forward(array, x, work)
        kernels.backward(array, len(y), work)
        places, count = np.empty(2 * len(array) + 4, np.intp), len(array)
        self._free = places[: kernels.free_constants(array, work, places)]
        self._values, self._pull = work.values[:count].copy(), work.pull[:count].copy()
        self._firsts, self._x, self._floor = work.firsts[:count].copy(), x, floor
        self._misses = y - self._values[-1]
        reach = np.sort(np.abs(self._misses))[4 * len(y) // 5]
        self._scales = 1 / np.sqrt(self._misses**2 + floor**2 + reach**2)
        owners, is_scale = self._free >> 2, (self._free & 3) == t.SCALE
        slopes = self._pull[owners] * np.where(is_scale[:, None], work.raw[owners], 1)
        self._slopes = slopes * self._scales
        self._tree = t.as_tree(array)
        is_live = self._pull.any(axis=1) & (array[:, t.OPERATION] != t.CONSTANT)
        self.live: list[int] = np.flatnonzero(is_live).tolist()

    def floorable(self) -> list[int]:
        return [at for at in self.live if at - self._firsts[at] < LONGEST_FLOORED]

    def smaller(self, bank: Bank) -> Edits:
        """Edits that take something out, or put one feature in place of a subtree."""
        return _packed(self._reductions(bank))

    def larger(self, bank: Bank, nodes: Sequence[int]) -> Edits:
        """Those too; other operations on the same children; and features like the residuals."""
        return _packed([*self._reductions(bank), *self._exchanges(), *self._grafts(bank, nodes)])

    def _is_leaf(self, at: int) -> bool:
        return bool(self._firsts[at] == at)

    def _subtrees(self) -> Iterator[tuple[int, Tree]]:
        for at, first in enumerate(self._firsts.tolist()):
            if first < at:
                yield at, self._tree[first : at + 1]

    def _reductions(self, bank: Bank) -> Iterator[tuple[int, Tree]]:
        for at, subtree in self._subtrees():
            parts, operation = t.children(subtree), int(subtree[-1][t.OPERATION])
            yield from ((at, part) for part in parts)
            if operation in (t.MIN, t.MAX):
                roots = self._firsts[at - 1] - 1, at - 1
                for part, other in zip(parts, roots[::-1], strict=True):
                    yield at, node(operation, part, constant(self._values[other].mean()))
            yield from ((at, curve) for curve in self._curves(subtree))
        for at in self.live:
            weights, owners = self._pull[at] * self._scales, self._free >> 2
            outside = self._slopes[(owners < self._firsts[at]) | (owners > at)]
            goal = self._misses * self._scales + weights * self._values[at]
            found = bank.best(
                weights, np.vstack([outside, weights]), goal, 3, small=self._is_leaf(at)
            )
            yield from ((at, bank[feature]) for feature in found)

    def _curves(self, subtree: Tree) -> Iterator[Tree]:
        """Several terms that read one column alone may be one curve of it."""
        terms = list(t.summands(subtree))
        for index in set(_reads(subtree)):
            own = [term for term in terms if set(_reads(term)) == {index}]
            rest = [term for term in terms if term not in own]
            if sum(map(len, own)) < 3 or (rest and len(own) < 2):
                continue
            values, plain = self._x[index], column(index)
            standard, near = _standard(plain, values), affine(plain, 1 / np.abs(values).max(), 1)
            curves = [
                plain,
                node(t.POWER, plain, constant(1.3)),
                node(t.SQUARE, affine(standard, 1, 3)),
            ]
            curves += [
                node(one, base) for one in (t.LOG, t.SQRT, t.INVERSE) for base in (plain, near)
            ]
            curves += [node(t.EXP, affine(standard, rate)) for rate in (0.5, -0.5)]
            for curve in curves:
                yield node(t.ADD, t.joined(t.ADD, rest), self._like(curve, own)) if rest else curve

    def _like(self, curve: Tree, terms: list[Tree]) -> Tree:
        """The curve, scaled to stand in for the sum of some terms."""
        new, old = (evaluate(t.as_array(one), self._x) for one in (curve, t.joined(t.ADD, terms)))
        scale = np.cov(new, old)[0, 1] / (new.var() + 1e-300)
        return affine(curve, scale, old.mean() - scale * new.mean())

    def _exchanges(self) -> Iterator[tuple[int, Tree]]:
        for at, subtree in self._subtrees():
            parts, operation = t.children(subtree), subtree[-1][t.OPERATION]
            if len(parts) == 2:
                yield from ((at, form.tree(*map(bare, parts))) for form in BINARY[:8])
                yield at, node(t.ADD, *parts)
                continue
            others = {t.SQUARE, t.SQRT, t.LOG, t.INVERSE, t.ABS} - {operation}
            yield from ((at, node(other, *parts)) for other in sorted(others))
            exponent = {t.SQUARE: 2.0, t.SQRT: 0.5, t.INVERSE: -1.0}.get(int(operation), 0.2)
            yield at, node(t.POWER, *parts, constant(exponent))
            yield at, node(t.EXP, affine(_standard(parts[0], self._values[at - 1]), 0.5))

    def _grafts(self, bank: Bank, nodes: Sequence[int]) -> Iterator[tuple[int, Tree]]:
        goal, is_hit = self._misses * self._scales, np.abs(self._misses) < 3 * self._floor + 1e-4
        for at in nodes:
            weights = self._pull[at] * self._scales
            for one in bank.best(
                weights,
                np.vstack([self._slopes, weights]),
                goal,
                3,
                small=at != len(self._tree) - 1,
            ):
                slight = affine(_standard(bank[one], bank.values[one]), 0.001)
                yield at, node(t.ADD, STANDARD, slight)
            times = weights * self._values[at]
            for one in bank.best(
                times, np.vstack([self._slopes, times, weights]), goal, 2, small=True
            ):
                slight = affine(_standard(bank[one], bank.values[one]), 0.003, 1)
                yield from ((at, node(how, KEPT, slight)) for how in (t.MULTIPLY, t.DIVIDE))
                yield at, node(t.MULTIPLY, BARE, bank[one])
            if is_hit.mean() > 0.15 and np.count_nonzero(~is_hit) > 5:
                yield from self._other_sides(bank, at, weights * ~is_hit)

    def _other_sides(self, bank: Bank, at: int, weights: Floats) -> Iterator[tuple[int, Tree]]:
        """Where a tree is exact on some rows only, the rest may be the other side of a cap."""
        wanted = self._values[at] + self._misses / np.where(self._pull[at], self._pull[at], 1)
        for one in bank.best(weights, weights[None], weights * wanted, 2):
            design = np.vstack([np.ones(len(wanted)), bank.values[one]])
            shift, scale = robust_fit(design, wanted, np.abs(weights))[0]
            side = affine(bank[one], scale, shift)
            yield from ((at, node(how, KEPT, side)) for how in (t.MIN, t.MAX))


def evaluate(array: Floats, x: Floats) -> Floats:
    """A tree's values."""
    kernels.forward(array, x, work := Work.for_rows(x.shape[1]))
    return np.asarray(work.values[len(array) - 1])


def _standard(tree: Tree, values: Floats) -> Tree:
    spread = values.std() + 1e-30
    return affine(tree, 1 / spread, -values.mean() / spread)


def _reads(tree: Tree) -> Iterator[int]:
    return (int(one[t.INDEX]) for one in tree if one[t.OPERATION] == t.COLUMN)


def _packed(edits: Iterable[tuple[int, Tree]]) -> Edits:
    edits = list(edits)
    nodes, spans = Templates.of([template for _, template in edits])
    return Edits(nodes, np.column_stack([np.array([at for at, _ in edits], np.intp), spans]))
