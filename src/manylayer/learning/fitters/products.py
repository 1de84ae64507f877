"""Sums in which a term is the product or the ratio of two columns."""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Expr, Op, op, parents, walk
from manylayer.learning.arrays import Floats, Ints, highest
from manylayer.learning.fitters.pursuit import Pursuit, standardised
from manylayer.learning.fitters.sums import sums, varied_rows
from manylayer.learning.task import Task

SHORTLIST = 8
MOST_TERMS = 8
MOST_FACTORS = 1000


def fit_product(task: Task) -> Iterator[Expr]:
    """Screen every pair at once, then let the most promising compete with the plain terms."""
    rows = varied_rows(task)
    if pairs := promising_pairs(task, rows):
        yield from sums(task.with_helpers(pairs), rows, MOST_TERMS)


def promising_pairs(task: Task, rows: Ints) -> list[Expr]:
    """The products and ratios of two numbers that look most like part of the target."""
    numbers, y = task.terms.numbers(), task.target.values[rows]
    if not 0 < len(numbers.exprs) <= MOST_FACTORS or not len(rows):
        return []
    pairs = _promising(numbers.on(rows), y, _residuals(task.terms.on(rows), y))
    products = (op(operator, numbers.exprs[a], numbers.exprs[b]) for operator, a, b in pairs)
    return [product for product in products if not _cancels(product)]


def _cancels(product: Op) -> bool:
    """Whether a column may stand both above and below the line."""
    left, right = map(parents, product.args)
    divides = any(isinstance(node, Op) and node.operator == "/" for node in walk(product))
    return divides and not set(left).isdisjoint(right)


def _residuals(x: Floats, y: Floats) -> Floats:
    """What a plain sum leaves unexplained."""
    fit = Pursuit(x, y, np.zeros(len(x)), np.zeros(len(y))).grow(4)
    return y if fit is None else np.nan_to_num(fit.residuals)


def _promising(x: Floats, y: Floats, residuals: Floats) -> list[tuple[str, int, int]]:
    """The pairs most like the target, and those whose interplay is most like the residuals."""
    with np.errstate(all="ignore"):
        inverses = np.where(x != 0, 1 / x, np.nan)
    factors = np.vstack([x, np.where(np.isinf(inverses), np.nan, inverses)])
    centred, spreads = standardised(factors)
    plain = np.nan_to_num(factors / spreads[:, None])
    pairs: dict[tuple[str, int, int], None] = {}
    for right, target in ((plain, y), (np.nan_to_num(centred), residuals)):
        likeness = _correlations(right[: len(x)], right, target)
        for place in highest(np.nan_to_num(likeness).ravel(), 2 * SHORTLIST):
            a, b = divmod(int(place), len(factors))
            if b < len(x):
                pairs["*", min(a, b), max(a, b)] = None
            elif a != b - len(x):
                pairs["/", a, b - len(x)] = None
    return list(pairs)


def _correlations(left: Floats, right: Floats, y: Floats) -> Floats:
    """The squared correlation of `y` with every `left[a] * right[b]`, by three matrix products."""
    y = standardised(y)[0]
    variation = left**2 @ (right**2).T - (left @ right.T) ** 2 / len(y)
    likeness: Floats = ((left * y) @ right.T) ** 2 / np.where(variation > 1e-9, variation, np.inf)
    return likeness
