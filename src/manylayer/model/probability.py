"""How likely each class of each concept is.

A concept's own uncertainty comes from its `Odds`, or from how often its rule failed. It inherits
that of its classed parents by trying every combination of their classes, taken as independent:

    P(class) = sum over combinations of P(combination) * P(class | combination)
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Choice, Const, Expr, Op, op
from manylayer.model.concept import Concept, Odds, disagree
from manylayer.model.graph import Graph
from manylayer.model.prediction import Prediction
from manylayer.tables.column import Floats

MOST_COMBINATIONS = 256
"""The most combinations tried. Past it, the surest parents count as their likeliest class."""

_HUGE = 1e300


class _Outcome(NamedTuple):
    """A value that a parent may have on each row, and the chance that it does."""

    values: Floats
    chance: Floats


def probabilities(graph: Graph, prediction: Prediction) -> dict[str, Floats]:
    """Each classed concept's probabilities, shaped `(rows, classes)`.

    A blank row is NaN. Where a value that is none of the classes was given or computed, its share
    is left out, so that the row adds up to less than 1.
    """
    scope = prediction.scope
    found: dict[str, Floats] = {}
    uncertain: dict[str, Concept] = {}
    for name, concept in graph.within_row.concepts.items():
        if not concept.classes:
            continue
        parents = [uncertain[parent] for parent in concept.parents if parent in uncertain]
        chances = _summed(concept, scope, dict(_outcomes(parents, found, prediction)))
        kept, values = prediction.kept[name], scope.values[name]
        chances[kept] = _which(concept, values[kept], scope)
        chances[np.isnan(values)] = np.nan
        found[name] = chances
        if parents or concept.odds or not concept.status.is_rule:
            uncertain[name] = concept
    return found


def compared(rule: Expr) -> tuple[Expr, ...]:
    """The `(a, b)` of a rule that picks one of two classes by `a >= b` or `b <= a`; else nothing.

    The comparison may stand behind gates, as the last part of an `and` or an `or`.
    """
    match rule:
        case Op(">=", sides) | Op("if", (Op(">=", sides), Const(), Const())):
            return sides
        case Op("<=", sides) | Op("if", (Op("<=", sides), Const(), Const())):
            return sides[::-1]
        case Op("and" | "or", (*_, Op(">=" | "<=" | "and" | "or") as last)):
            return compared(last)
    return ()


def _outcomes(
    parents: list[Concept], found: dict[str, Floats], prediction: Prediction
) -> Iterator[tuple[str, list[_Outcome]]]:
    """What to try for each uncertain parent.

    Which parents are surest is read from the evidence, so no row depends on the rows beside it.
    """
    scope, combinations = prediction.scope, 1
    for parent in sorted(parents, key=lambda parent: parent.evidence.from_inputs):
        values, codes = scope.values[parent.name], scope.codes(parent.classes)
        settled = prediction.kept[parent.name] | ~_which(parent, values, scope).any(axis=1)
        chances = np.where(settled[:, None], np.arange(len(codes)) == 0, found[parent.name])
        if combinations * len(codes) <= MOST_COMBINATIONS:
            combinations *= len(codes)
            tried = list(zip(codes, chances.T, strict=True))
        else:
            tried = [(codes[chances.argmax(axis=1)], np.ones(scope.rows))]
        yield parent.name, [_Outcome(np.where(settled, values, code), p) for code, p in tried]


def _summed(concept: Concept, scope: Scope, outcomes: dict[str, list[_Outcome]]) -> Floats:
    """The mean over the combinations of outcomes that give the rule a value."""
    predicted = {parent: scope.values[parent] for parent in concept.parents}
    own = _own(concept, scope)
    if not outcomes:
        return own
    total, mass = np.zeros_like(own), np.zeros((scope.rows, 1))
    for combination in product(*outcomes.values()):
        values = {name: one.values for name, one in zip(outcomes, combination, strict=True)}
        chances = _own(concept, scope.holding(scope.rows, predicted | values))
        weight = math.prod((one.chance[:, None] for one in combination), start=np.ones_like(mass))
        weight[np.isnan(chances[:, 0])] = 0.0
        total += weight * np.nan_to_num(chances)
        mass += weight
    return np.divide(total, mass, out=own, where=mass > 0)


def _own(concept: Concept, scope: Scope) -> Floats:
    """The probabilities if the parents are what the scope says."""
    formula, odds = concept.formula, concept.odds
    values = scope.evaluate(formula)
    if not odds:
        chances = _shares(concept, values, scope)
    elif odds.by_answer:
        chances = _softmax(odds, _which(concept, values, scope))
    else:
        chances = _softmax(odds, _scores(formula, len(concept.classes), scope))
        if compared(formula):
            no, yes = (scope.evaluate(_supposing(formula, holds)) for holds in (False, True))
            chances[no == yes] = _which(concept, values[no == yes], scope)
    chances[np.isnan(values)] = np.nan
    return chances


def _supposing(rule: Expr, holds: bool) -> Expr:
    """A rule's gates, around a fixed outcome of its comparison."""
    match rule:
        case Op("and" | "or" as joint, (*gates, last)):
            return op(joint, *gates, _supposing(last, holds))
    return Const(holds)


def _scores(rule: Expr, classes: int, scope: Scope) -> Floats:
    if isinstance(rule, Choice):
        return np.column_stack([scope.evaluate(score) for _, score in rule.options])
    scores = np.zeros((scope.rows, classes))
    if sides := compared(rule):
        a, b = (np.clip(scope.evaluate(side), -_HUGE, _HUGE) for side in sides)
        scores[:, 1] = a - b
    return scores


def _softmax(odds: Odds, scores: Floats) -> Floats:
    with np.errstate(over="ignore"):
        logits = np.clip(odds.slope * scores + odds.offsets, -_HUGE, _HUGE)
    weights: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _shares(concept: Concept, values: Floats, scope: Scope) -> Floats:
    """The rule's answer is as likely as the rule was to hold, by Laplace's rule of succession."""
    answer = _which(concept, values, scope)
    if len(concept.classes) == 1:
        return answer
    wrong = (concept.evidence.exceptions + 1) / (concept.evidence.rows + 2)
    others = len(concept.classes) - answer.sum(axis=1, keepdims=True)
    return np.where(answer, 1 - wrong, wrong / others)


def _which(concept: Concept, values: Floats, scope: Scope) -> Floats:
    """Shaped `(rows, classes)`: 1 for the class that each value is, allowing for rounding."""
    codes, cells = scope.codes(concept.classes), values[:, None]
    with np.errstate(over="ignore"):
        nearest = np.abs(cells - codes).argmin(axis=1, keepdims=True)
    matches = ~disagree(codes[nearest], cells, concept.allowance) & ~np.isnan(cells)
    which: Floats = (matches & (nearest == np.arange(len(codes)))).astype(np.float64)
    return which
