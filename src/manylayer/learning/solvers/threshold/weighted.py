"""A weighted sum cut into ordered bands: the threshold unit."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from manylayer.language.nodes import Expr, Ref, op
from manylayer.learning.arrays import Floats, Ints, highest
from manylayer.learning.features.alike import like_columns
from manylayer.learning.numbers import simplest, weight_bits
from manylayer.learning.solvers.bands.segments import Banding, band, best_bands
from manylayer.learning.solvers.linear.pursuit import Pursuit, standardised
from manylayer.learning.solvers.threshold.separation import separating_terms, sharp_weights
from manylayer.learning.spelling import plain_sum
from manylayer.learning.task import Task
from manylayer.learning.terms import Terms, is_test, negated
from manylayer.learning.variable import MOST_CLASSES, Variable
from manylayer.model.values import significant

SAMPLE = 800
SHARP_SAMPLE = 5000
LEEWAY_BITS = 6.0
LEAST_TOTALLED = 3

ROUNDS, MENDABLE = 3, 0.03
"""Terms are chosen again, with the rows closest to a cut, if no more than this share is missed."""

Weights = tuple[float, ...]


def fit_threshold(task: Task) -> Iterator[Expr]:
    """Choose terms on a sample, weigh them on more rows, and try tidy versions of the weights."""
    terms, target, rows = task.terms, task.target, task.sample(SAMPLE)
    if len(terms.exprs) < 2 or len(target.levels) > MOST_CLASSES:
        return
    x = np.nan_to_num(standardised(terms.on(rows))[0])
    if (ranks := task.study.ranks(target)) is None:
        ranks = _class_ranks(x, target.codes[rows])
    support = separating_terms(*_inequalities(x, ranks[target.codes[rows]]))
    for _ in range(ROUNDS if len(support) > 1 else 0):
        weights, checked, margins = _weighed(terms.pick(support), ranks, task)
        yield from _tidied(weights, terms.pick(support), task)
        if not 0 < np.mean(margins <= 0) <= MENDABLE or len(checked) <= SAMPLE:
            return
        # A stand-in for a parent, or a parent of little weight, shows only close to a cut.
        rows = np.union1d(rows[: SAMPLE // 2], checked[highest(-np.abs(margins), SAMPLE // 2)])
        x = np.nan_to_num(standardised(terms.on(rows))[0])
        earlier = support
        support = separating_terms(*_inequalities(x, ranks[target.codes[rows]]), earlier)
        if support == earlier or len(support) < 2:
            return


def _weighed(terms: Terms, ranks: Ints, task: Task) -> tuple[Floats, Ints, Floats]:
    """The terms' weights, the rows that they were fitted on, and each row's least margin."""
    rows = task.sample(SHARP_SAMPLE, terms.complete())
    (x, spreads), ranks = standardised(terms.on(rows)), ranks[task.target.codes[rows]]
    solution = sharp_weights(np.vstack(_inequalities(x, ranks)))
    weights, cuts = solution[: len(x)], np.concatenate([[-np.inf], -solution[len(x) :], [np.inf]])
    return (
        weights / spreads,
        rows,
        np.minimum(weights @ x - cuts[ranks], cuts[ranks + 1] - weights @ x),
    )


def _tidied(weights: Floats, terms: Terms, task: Task) -> Iterator[Expr]:
    """The best rules with rounded weights."""
    # No rounding of the weights errs less than they do, so the dearer ones need not all be tried.
    least = band(task, plain_sum(list(zip(weights, terms.exprs, strict=True)))).bits
    bandings: dict[Weights, Banding] = {}

    def attempt(versions: Iterable[Weights]) -> None:
        for version in sorted(versions, key=_price):
            best = min((banding.bits for banding in bandings.values()), default=np.inf)
            if version not in bandings and least + _price(version) <= best + LEEWAY_BITS:
                bandings[version] = _band_sum(task, version, terms.exprs)

    attempt(map(_in_whole_numbers, tidy_directions(weights)))
    if bandings:
        attempt(_neighbours(min(bandings, key=lambda version: bandings[version].bits)))
    # Where `3*a + 2*b` does as well, `a + 0.67*b` only approximates it.
    plain = {version for version in bandings if _are_whole([4 * weight for weight in version])}
    to_beat = min((bandings[version].bits for version in plain), default=np.inf) - LEEWAY_BITS
    kept = [
        _band_sum(task, [-w for w in version], terms.exprs)
        if _is_upside_down(version, one)
        else one
        for version, one in bandings.items()
        if version in plain or one.bits < to_beat
    ]
    return best_bands(kept, task.target)


def _is_upside_down(weights: Weights, banding: Banding) -> bool:
    """`3*a - b - c >= 118` reads better than `b + c - 3*a < -117`."""
    return min(weights) < 0 and banding.levels == [1, 0] and banding.gaps[0][1] < 0


def _are_whole(weights: Iterable[float]) -> bool:
    return all(map(float.is_integer, weights))


def _in_whole_numbers(weights: Weights) -> Weights:
    """`a + 20*b` rather than `0.05*a + b`, where a row on the cut could fall on either side."""
    unit = min(filter(None, map(abs, weights)), default=1.0)
    multiples = tuple(significant(weight / unit, 12) for weight in weights)
    return multiples if unit < 1 and _are_whole(multiples) else weights


def _neighbours(weights: Weights) -> Iterator[Weights]:
    """The same with one weight a little rounder."""
    for at, weight in enumerate(weights):
        if (rounder := simplest(*sorted((0.85 * weight, 1.15 * weight)))) != weight:
            yield (*weights[:at], rounder, *weights[at + 1 :])


def fit_totals(task: Task, groups: Iterable[Sequence[Variable]] | None = None) -> Iterator[Expr]:
    """Bands over the total of a group of columns, by default of each group of like ones.

    In "at least 2 of 25" no single parent pays for itself, so adding them one by one never starts.
    """
    totals = [
        _band_sum(task, (1.0,) * len(group), [variable.ref for variable in group])
        for group in groups or like_columns(task.columns)
        if len(group) >= LEAST_TOTALLED and (group[0].is_flag or group[0].is_number)
    ]
    yield from best_bands(totals, task.target)


def tidy_directions(weights: Floats) -> list[Weights]:
    """Multiples of the weights, rounded. Their scale is free, so the sign is mostly positive."""
    sizes = np.abs(weights[weights != 0])
    if not len(sizes) or not np.isfinite(sizes).all():
        return []
    weights = weights * (np.sign(np.sign(weights).sum()) or np.sign(weights[0]) or 1)
    whole = [np.rint(weights / sizes.max() * top) for top in range(1, 13)]
    rounded = [
        [significant(weight / unit * multiple, digits) for weight in weights]
        for unit in (sizes.min(), sizes.max())
        for multiple, digits in ((1, 1), (2, 1), (3, 1), (1, 2), (2, 2), (1, 3), (1, 4), (1, 6))
    ]
    return list(dict.fromkeys(tuple(map(float, version)) for version in [*whole, *rounded]))


def _band_sum(task: Task, weights: Sequence[float], exprs: Sequence[Expr]) -> Banding:
    """The best bands over a sum, priced with its weights. Ones on conditions make a count."""
    terms = [(weight, expr) for weight, expr in zip(weights, exprs, strict=True) if weight]
    are_conditions = all(
        task.study.variables[expr.name].is_flag if isinstance(expr, Ref) else is_test(expr)
        for _, expr in terms
    )
    if are_conditions and len(terms) > 1 and all(abs(weight) == 1 for weight, _ in terms):
        total: Expr = op(
            "count", *(expr if weight > 0 else negated(expr) for weight, expr in terms)
        )
    else:
        total = plain_sum(terms)
    banding = band(task, total)
    return banding._replace(bits=banding.bits + _price(weights))


def _price(weights: Sequence[float]) -> float:
    return sum(4 + weight_bits(weight) for weight in weights if weight)


def _inequalities(x: Floats, ranks: Ints) -> tuple[Floats, Floats]:
    """Each row's sum lies above the cut below its band, and below the cut above it."""
    cuts = ranks.max(initial=0)
    lower, upper = np.flatnonzero(ranks > 0), np.flatnonzero(ranks < cuts)
    terms = np.hstack([x[:, lower], -x[:, upper]])
    biases = np.hstack([np.eye(cuts)[:, ranks[lower] - 1], -np.eye(cuts)[:, ranks[upper]]])
    return terms, biases


def _class_ranks(x: Floats, classes: Ints) -> Ints:
    """The order of the labels along the sum that best tells them apart."""
    members = np.eye(classes.max() + 1)[classes]
    if members.shape[1] == 2:
        return np.arange(2)
    members /= np.maximum(members.sum(axis=0), 1)
    heights = np.linalg.svd(x @ members, full_matrices=False)[2][0]
    for _ in range(2):
        y = standardised(heights[classes])[0]
        fit = Pursuit(x, y, np.zeros(len(x)), np.zeros(len(y))).grow(8)
        if fit is not None:
            heights = (y - fit.residuals) @ members
    return np.argsort(np.argsort(heights))
