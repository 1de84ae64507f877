"""Products, ratios and functions of numbers that look like part of a numeric target."""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Expr, Op, op, parents, uses, weighted
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import NUMBER, finite
from manylayer.learning.algebra import Factors
from manylayer.learning.arrays import Floats, Ints, highest
from manylayer.learning.solvers.linear.pursuit import Pursuit, standardised
from manylayer.learning.task import Task
from manylayer.learning.terms import Terms

SHORTLIST = 8
MOST_FACTORS = 1000
MOST_CURVED = 64

ORDERED_ROWS, LEAST_ORDERED, STEADY = 100, 15, 0.88

MOST_ADDED, LEAST_EXPLAINED = 2, 0.3
"""So many factors may join a pair, if each explains this share of the variance that is left."""

FUNCTIONS = [
    name
    for name, operator in OPERATORS.items()
    if (operator.takes, operator.gives, operator.repeats) == ((NUMBER,), NUMBER, False)
    and operator.slopes
    and name != "log10"
]
"""The smooth functions of one number. A logarithm's base is only a matter of its weight."""


LOGGED = ((1, 0), (1, 1), (-1, 1))
"""People take logarithms of `x`, `1 + x` and `1 - x`."""


def curved_features(task: Task, rows: Ints) -> list[Expr]:
    """The most promising products and ratios, and functions of single numbers."""
    residuals = _residuals(task, rows)
    pairs = _pairs(task, rows, residuals)
    return [*pairs, *_longer(task, rows, pairs[:1]), *_curves(task, rows, residuals)]


def promising_pairs(task: Task, rows: Ints) -> list[Expr]:
    """The products and ratios of two numbers that look most like part of the target."""
    return _pairs(task, rows, _residuals(task, rows))


def monotone_pair(task: Task) -> Terms | None:
    """Two numbers whose sum, difference, product or ratio the target rises or falls with.

    That holds from one row to the next for any monotone function of it, such as a share or a rate
    of growth, and for no mere correlation.
    """
    numbers, rows = task.terms.numbers(), task.sample(ORDERED_ROWS)
    rows = rows[np.unique(task.target.codes[rows], return_index=True)[1]]
    if not 1 < len(numbers.exprs) <= MOST_CURVED or len(rows) < LEAST_ORDERED:
        return None

    def steadiness(values: Floats) -> Floats:
        steps = np.diff(values)
        return np.asarray(np.maximum((steps > 0).mean(axis=-1), (steps < 0).mean(axis=-1)))

    x = numbers.on(rows)
    joins = (np.add, np.subtract, np.multiply, np.divide)
    scores = np.max([steadiness(join(x[:, None], x)) for join in joins], axis=0)
    alone = steadiness(x) >= STEADY
    scores[alone] = scores[:, alone] = 0
    pair = np.unravel_index(scores.argmax(), scores.shape)
    return numbers.pick(sorted(map(int, pair))) if scores.max() >= STEADY else None


def _curves(task: Task, rows: Ints, residuals: Floats) -> list[Expr]:
    """The functions of single numbers that best explain what a plain sum leaves."""
    numbers, y = task.terms.numbers(), task.target.values[rows]
    if not 0 < len(numbers.exprs) <= MOST_CURVED or len(rows) < 4:
        return []
    x = numbers.on(rows)
    inner = [weighted([(sign, expr)], bias) for sign, bias in LOGGED for expr in numbers.exprs]
    forms = [(name, at) for name in FUNCTIONS for at in range(len(x))]
    forms += [("log", at) for at in range(len(x), len(inner))]
    values = [OPERATORS[name].apply(x) for name in FUNCTIONS]
    values += [OPERATORS["log"].apply(sign * x + bias) for sign, bias in LOGGED[1:]]
    curved, plain = (np.nan_to_num(standardised(v)[0]) for v in (np.vstack(values), x))
    plain = np.tile(plain, (len(values), 1))
    bends = curved - plain * (curved * plain).mean(axis=1, keepdims=True)
    residuals = standardised(residuals)[0]
    lengths = np.linalg.norm(bends, axis=1)
    usable = (np.isnan(np.vstack(values)).mean(axis=1) < 0.3) & (lengths > 1e-6)
    chosen: dict[int, None] = {}
    for likeness in (bends @ residuals / (lengths + 1e-300), curved @ standardised(y)[0]):
        scores = np.where(usable, likeness**2, -np.inf).reshape(-1, len(x))
        for number in highest(scores.max(axis=0), SHORTLIST // 2).tolist():
            chosen |= dict.fromkeys((highest(scores[:, number], 3) * len(x) + number).tolist())
    return [op(forms[at][0], inner[forms[at][1]]) for at in chosen]


def _pairs(task: Task, rows: Ints, residuals: Floats) -> list[Expr]:
    numbers, y = task.terms.numbers(), task.target.values[rows]
    if not 0 < len(numbers.exprs) <= MOST_FACTORS or not len(rows):
        return []
    pairs = _promising(numbers.on(rows), y, residuals)
    products = (op(operator, numbers.exprs[a], numbers.exprs[b]) for operator, a, b in pairs)
    return [product for product in products if not _cancels(product)]


def _longer(task: Task, rows: Ints, products: list[Expr]) -> Iterator[Expr]:
    """Products with one factor more, for as long as each explains much of what the others leave."""
    numbers, y = task.terms.numbers(), task.target.values[rows]
    if not products:
        return
    centred = np.nan_to_num(standardised(_with_inverses(numbers.on(rows)))[0])
    known = np.empty((0, len(rows)))
    for _ in range(MOST_ADDED):
        known = np.vstack([known, task.scope.evaluate(products[-1])[rows]])
        scaled = np.nan_to_num(known / standardised(known)[1][:, None])
        likeness = np.nan_to_num(_correlations(scaled, centred, _left_by(known, y)))
        at, factor = divmod(int(likeness.argmax()), len(centred))
        divides, factor = divmod(factor, len(numbers.exprs))
        longer = op("/" if divides else "*", products[at], numbers.exprs[factor])
        if likeness.max() < LEAST_EXPLAINED * len(rows) or _undoes(longer):
            return
        products = [*products, longer]
        yield longer


def _undoes(product: Op) -> bool:
    """Whether its last factor only takes an earlier one out again."""
    before, after = (Factors.of(one) for one in (product.args[0], product))
    return len(after.above + after.below) < len(before.above + before.below)


def _with_inverses(x: Floats) -> Floats:
    return np.vstack([x, finite(1 / np.where(x, x, np.nan))])


def _cancels(product: Op) -> bool:
    """Whether a column may stand both above and below the line."""
    left, right = map(parents, product.args)
    return uses(product, "/") and not set(left).isdisjoint(right)


def _residuals(task: Task, rows: Ints) -> Floats:
    """What a plain sum leaves unexplained."""
    x, y = task.terms.on(rows), task.target.values[rows]
    return _left_by(x, y) if task.terms.is_number.any() and len(rows) else y


def _left_by(x: Floats, y: Floats) -> Floats:
    fit = Pursuit(x, y, np.zeros(len(x)), np.zeros(len(y))).grow(4)
    return y if fit is None else np.nan_to_num(fit.residuals)


def _promising(x: Floats, y: Floats, residuals: Floats) -> list[tuple[str, int, int]]:
    """The pairs most like the target, and those whose interplay is most like the residuals."""
    factors = _with_inverses(x)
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
