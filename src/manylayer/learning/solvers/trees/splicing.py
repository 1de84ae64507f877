"""The compiled edits of the tree search: splice a template into a tree, and fit the result."""

from typing import NamedTuple

import numpy as np

from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.solvers.trees.kernels import (
    FAILED,
    Work,
    backward,
    fit,
    forward,
    log_loss,
    numeric,
)
from manylayer.learning.solvers.trees.tree import (
    EXP,
    HOLE,
    INDEX,
    MOST_NODES,
    OPERATION,
    SCALE,
    SHIFT,
)

BARE, KEPT, STANDARD, TYPED = range(4)
"""How a hole is filled: with the subtree less its scale and shift, with them, standardised, or with
all its small constants removed, as its author would have typed it."""


@numeric
def _spliced(tree: Floats, at: int, template: Floats, before: Work, out: Floats) -> tuple[int, int]:
    """Write the tree with a template in place of a subtree. Gives its length and its new root."""
    raw, first, length = before.raw[at], before.firsts[at], 0
    mean = square = 0.0
    for k in range(len(raw)):
        mean, square = mean + raw[k] / len(raw), square + raw[k] ** 2 / len(raw)
    for j in range(first):
        length = _put(tree, j, out, length)
    for j in range(len(template)):
        if template[j, OPERATION] != HOLE:
            length = _put(template, j, out, length)
            continue
        mode = template[j, INDEX]
        for i in range(first, at + 1):
            length = _put(tree, i, out, length)
            if mode == TYPED and i < at and tree[i + 1, OPERATION] < EXP:
                if abs(tree[i, SHIFT]) < 0.05 * abs(before.values[i, 0]):
                    out[length - 1, SHIFT] = 0.0
                if 0.7 < abs(tree[i, SCALE]) < 1.4:
                    out[length - 1, SCALE] = np.sign(tree[i, SCALE])
        scale, shift = 1.0 if mean >= 0 else -1.0, 0.0
        if mode == KEPT:
            scale, shift = tree[at, SCALE], tree[at, SHIFT]
        elif mode == STANDARD:
            scale /= np.sqrt(abs(square - mean * mean)) + 1e-30
            shift = -scale * mean
        out[length - 1, SCALE] = template[j, SCALE] * scale
        out[length - 1, SHIFT] = template[j, SCALE] * shift + template[j, SHIFT]
    top = length - 1
    for j in range(at + 1, len(tree)):
        length = _put(tree, j, out, length)
    return length, top


@numeric
def _put(source: Floats, at: int, out: Floats, length: int) -> int:
    for slot in range(4):
        out[length, slot] = source[at, slot]
    return length + 1


class Edits(NamedTuple):
    """Templates, and where to try them."""

    nodes: Floats
    """Every template's nodes, end to end."""
    places: Ints
    """For each edit: the node to replace, and where its template starts and ends."""


@numeric
def try_edits(
    tree: Floats,
    edits: Edits,
    x: Floats,
    y: Floats,
    floor: float,
    steps: int,
    rooms: tuple[Work, Work],
) -> tuple[Floats, Ints, Floats]:
    """Make and fit each edit. Gives the new trees, their lengths and their losses."""
    before, work = rooms
    rows, count, root = len(y), len(edits.places), len(tree) - 1
    forward(tree, x, before)
    backward(tree, rows, before)
    width = floor * floor + 4 * np.exp(2 * log_loss(before.values[root], y, floor))
    trees = np.empty((count, min(len(tree) + 16, MOST_NODES), 4))
    lengths, losses = np.zeros(count, np.intp), np.full(count, FAILED)
    for e in range(count):
        at, out = edits.places[e, 0], trees[e]
        template, first = edits.nodes[edits.places[e, 1] : edits.places[e, 2]], before.firsts[at]
        if len(tree) + len(template) > len(out):
            continue
        lengths[e], top = _spliced(tree, at, template, before, out)
        forward(out[first : top + 1], x, work)
        # The new subtree starts from the scale and shift that best stand in for the old one.
        new, pull, old = work.values[top - first], before.pull[at], before.values[at]
        ones = xs = squares = goals = products = 0.0
        for k in range(rows):
            miss = y[k] - before.values[root, k]
            weight, goal = (
                pull[k] ** 2 / (miss * miss + width),
                old[k] + (miss if at == root else 0.0),
            )
            ones, xs, squares = ones + weight, xs + weight * new[k], squares + weight * new[k] ** 2
            goals, products = goals + weight * goal, products + weight * goal * new[k]
        scale, shift = tree[at, SCALE], tree[at, SHIFT]
        if ones > 0:
            if not ones * squares - xs * xs > 1e-13 * ones * squares:
                continue
            scale = (ones * products - xs * goals) / (ones * squares - xs * xs)
            shift = (goals - scale * xs) / ones
        out[top, SCALE], out[top, SHIFT] = scale * out[top, SCALE], scale * out[top, SHIFT] + shift
        losses[e] = fit(out[: lengths[e]], x, y, floor, steps, work)
    return trees, lengths, losses
