"""A formula as a tree in postfix order, in which every node has a scale and a shift of its own.

A node's value is `scale * operation(children) + shift`. So the search chooses only shapes, and one
routine fits all the constants.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from manylayer.learning.arrays import Floats, Ints

COLUMN, CONSTANT = range(2)
ADD, MULTIPLY, DIVIDE, MIN, MAX, POWER, ANNUITY, MOD = range(2, 10)
SQUARE, SQRT, LOG, INVERSE, ABS, EXP, SIN, FLOOR, SIGN = range(10, 19)
HOLE = 19
"""In an edit's template, the place of the subtree that is edited."""

OPERATION, SCALE, SHIFT, INDEX = range(4)
"""A node's four numbers. The last says which column it is, or how a hole is filled."""

MOST_NODES = 48

SIZES = np.full(HOLE, 0.8)
SIZES[[COLUMN, CONSTANT, ADD, MULTIPLY, DIVIDE]] = 0.5
SIZES[[MOD, FLOOR, SIN, SIGN]] = 1.1
SIZES[ANNUITY] = 1.5

Node: TypeAlias = tuple[float, float, float, float]
Tree: TypeAlias = tuple[Node, ...]


def node(operation: int, *children: Tree, index: int = 0) -> Tree:
    return (*(one for child in children for one in child), (operation, 1.0, 0.0, index))


def column(index: int) -> Tree:
    return node(COLUMN, index=index)


def constant(value: float) -> Tree:
    return ((CONSTANT, 1.0, value, 0),)


def affine(tree: Tree, scale: float, shift: float = 0.0) -> Tree:
    """`scale * tree + shift`."""
    operation, own_scale, own_shift, index = tree[-1]
    return (*tree[:-1], (operation, scale * own_scale, scale * own_shift + shift, index))


def bare(tree: Tree) -> Tree:
    """The tree without its root's scale and shift."""
    return (*tree[:-1], (tree[-1][OPERATION], 1.0, 0.0, tree[-1][INDEX]))


def joined(operation: int, trees: Iterable[Tree]) -> Tree:
    return reduce(lambda left, right: node(operation, left, right), trees)


def total(trees: Sequence[Tree], weights: Iterable[float], bias: float = 0.0) -> Tree:
    return affine(joined(ADD, map(affine, trees, weights)), 1.0, bias)


def monomial(powers: Iterable[tuple[int, float]]) -> Tree:
    """A product of powers of columns, of which at least one is not 0."""
    sides = [[_power(index, abs(p)) for index, p in own if p] for own in _by_sign(list(powers))]
    above, below = (joined(MULTIPLY, side) if side else () for side in sides)
    if above and below:
        return node(DIVIDE, above, below)
    return above or node(INVERSE, below)


def children(tree: Tree) -> list[Tree]:
    """The subtrees directly under the root."""
    if not (count := arity(tree[-1][OPERATION])):
        return []
    start, needed = len(tree) - 1, 1
    while needed:
        start -= 1
        needed += arity(tree[start][OPERATION]) - 1
    return [tree[:start], tree[start:-1]][-count:]


def summands(tree: Tree) -> Iterator[Tree]:
    """The terms of a sum, each with its whole scale. Shifts of the sums themselves are lost."""
    if tree[-1][OPERATION] != ADD:
        yield tree
        return
    for child in children(tree):
        yield from summands(affine(child, tree[-1][SCALE]))


def arity(operation: float) -> int:
    return 0 if operation <= CONSTANT else 2 if operation <= MOD else 1


def as_array(tree: Tree) -> Floats:
    return np.array(tree, np.float64)


def as_tree(array: Floats) -> Tree:
    return tuple(map(tuple, array.tolist()))


def columns_of(array: Floats) -> Ints:
    """The columns that a tree reads, as often as it does."""
    return np.asarray(array[array[:, OPERATION] == COLUMN, INDEX], np.intp)


def size(array: Floats) -> float:
    return float(SIZES[array[:, OPERATION].astype(np.intp)].sum())


def shape(array: Floats) -> int:
    """A hash that ignores the fitted constants, and the order and nesting of sums and products."""
    stack: list[tuple[float, list[int]]] = []
    inner = 0.0
    for operation, scale, _, index in array.tolist():
        taken = [stack.pop() for _ in range(arity(operation))]
        if operation in (ADD, MULTIPLY):
            flat = (own if kind == operation else [hash((kind, *own))] for kind, own in taken)
            parts = sorted(one for own in flat for one in own)
        else:
            parts = [hash((kind, *own)) for kind, own in taken] or [int(index)]
            parts = [*sorted(parts), scale > 0] if operation in (MIN, MAX) else parts
        stack.append((operation, [*parts, hash(inner)] if operation == FLOOR else parts))
        inner = scale
    return hash((stack[0][0], *stack[0][1]))


def _by_sign(powers: list[tuple[int, float]]) -> list[list[tuple[int, float]]]:
    return [[one for one in powers if one[1] > 0], [one for one in powers if one[1] < 0]]


def _power(index: int, exponent: float) -> Tree:
    base = column(index)
    if exponent in (2, 0.5):
        return node(SQUARE if exponent == 2 else SQRT, base)
    return base if exponent == 1 else node(POWER, base, constant(exponent))
