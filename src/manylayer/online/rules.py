"""A linear unit as the plainest rule that gives the unit's answers on the rows at hand."""

import math
from collections.abc import Iterator

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Const, Expr, Ref, op, weighted
from manylayer.language.noise import float_noise
from manylayer.model.concept import disagree
from manylayer.model.values import significant
from manylayer.online.features import Feature, LinearUnit
from manylayer.tables.column import Field, Floats

MOST_SMALL_WEIGHT = 12
MOST_DIGITS = 16


def reading(feature: Feature) -> Expr:
    """A feature as a rule reads it."""
    column = Ref(feature.column)
    return column if feature.label is None else op("==", column, feature.label)


def matrix(terms: list[Expr], scope: Scope) -> Floats:
    """The terms' values, shaped `(rows, terms)`."""
    return np.array([scope.evaluate(term) for term in terms]).reshape(len(terms), scope.rows).T


def condition(unit: LinearUnit, scope: Scope, flags: set[Feature]) -> Expr:
    """A threshold unit's test. `flags` are the features that are only ever yes or no."""
    terms, weights = list(map(reading, unit.weights)), np.array(list(unit.weights.values()))
    values = matrix(terms, scope)
    values = values[~np.isnan(values).any(axis=1)]
    yes = values @ weights + unit.bias > 0
    if not weights.any() or (len(yes) and (yes == yes[0]).all()):
        return Const(bool(yes.any() if len(yes) else unit.bias > 0))
    for plain in _plainer(weights) if len(yes) else ():
        sums = values @ plain
        low, high = sums[~yes].max(), sums[yes].min()
        if high - low > 1e-9 * np.abs(sums).max():
            cut = _roundest(low, high, -unit.bias * np.abs(plain).max() / np.abs(weights).max())
            if flags.issuperset(unit.weights) and np.isin(plain, (-1, 0, 1)).all():
                return _logic(terms, plain, math.ceil(cut))
            if (plain <= 0).all():
                return op("<=", weighted(zip(-plain, terms, strict=True)), 0.0 - cut)
            return op(">=", weighted(zip(plain, terms, strict=True)), cut)
    return op(">", weighted(zip(weights, terms, strict=True)), -unit.bias)


def quantity(unit: LinearUnit, scope: Scope, field: Field) -> Expr:
    """A combination unit's sum, with the fewest digits that get as many rows right as any."""
    terms, actual = list(map(reading, unit.weights)), scope.values[field.name]
    numbers = np.array([*unit.weights.values(), unit.bias])
    reach = np.append(np.nan_to_num(np.abs(matrix(terms, scope))).max(axis=0, initial=0), 1)
    # What can never move the last place is left over from training.
    numbers[np.abs(numbers) * reach < 0.1 * 10.0**-field.decimals / len(numbers)] = 0
    rules: list[Expr] = []
    for digits in range(1, MOST_DIGITS):
        for rounded in np.round(numbers, digits - 1), [significant(n, digits) for n in numbers]:
            rules.append(weighted(zip(rounded[:-1], terms, strict=True), rounded[-1]))
    rules += [op("round", rule, float(field.decimals)) for rule in rules]
    return min(dict.fromkeys(rules), key=lambda rule: _misses(rule, actual, scope))


def _misses(rule: Expr, actual: Floats, scope: Scope) -> int:
    return int(disagree(actual, scope.evaluate(rule), float_noise(rule, scope)).sum())


def _plainer(weights: Floats) -> Iterator[Floats]:
    """Nearly the same direction in small whole numbers, then in more and more digits."""
    unit = weights / np.abs(weights).max()
    for largest in range(1, MOST_SMALL_WEIGHT + 1):
        # No source is dropped here: what a unit reads is for the learner's pruning to say.
        yield np.sign(unit) * np.maximum(np.rint(np.abs(unit) * largest), 1)
    for digits in range(2, MOST_DIGITS):
        yield np.array([significant(weight, digits) for weight in unit])


def _roundest(low: float, high: float, near: float) -> float:
    """The number with the fewest places above `low` and up to `high`, as `near` as it can be."""
    for places in range(-math.ceil(math.log10(high - low)), 300):
        step = 10.0**-places
        for steps in (0, -1, 1):
            cut = round(float(np.clip(near, low, high)) + steps * step, places)
            # A sum of fractions that should equal the cut may fall a last bit short of it.
            margin = 0 if high.is_integer() else 1e-6 * (high - low)
            if low + 1e-6 * (high - low) < cut <= high - margin:
                return cut
    return (low + high) / 2


def _logic(terms: list[Expr], signs: Floats, cut: int) -> Expr:
    """A vote among conditions, some negated, as a person would put it."""
    pairs = sorted(zip(signs, terms, strict=True), key=lambda pair: -pair[0])
    votes = [term if sign > 0 else op("not", term) for sign, term in pairs if sign]
    least = cut + int((signs < 0).sum())
    if len(votes) == 1:
        return votes[0]
    if least in (1, len(votes)):
        return op("or" if least == 1 else "and", *votes)
    return op(">=", op("count", *votes), float(least))
