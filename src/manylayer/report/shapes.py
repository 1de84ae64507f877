"""What each term of an additive unit adds to its score, as the numbers behind a small plot each.

The shapes are read from the rule itself, so they follow an edit. Terms of the same features are
drawn as one, and the table only says over what range, and which matter most.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.labels import texts
from manylayer.language.nodes import (
    Choice,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Term,
    children,
    substituted,
)
from manylayer.language.operators.operator import FLAG, TEXT
from manylayer.language.printing import rule_text, value_text
from manylayer.language.types import type_of
from manylayer.model.concept import Concept, filled
from manylayer.report.plots import axis
from manylayer.tables.column import Column, Floats
from manylayer.words import clipped

MOST_SHAPES = 12
MOST_BARS = 12
MOST_CURVES = 4
POINTS = 80

_OTHERS = "(not named)"

_SHAPING = {"max", "min", "log", "*", "and", "not", "<", ">=", "==", "!="}
"""The operators that give a feature a shape. Any other is part of the feature."""


class ShapeCurve(NamedTuple):
    label: str
    """The value of the second feature, if there is one."""
    points: list[tuple[float, float]]


class ShapePlot(NamedTuple):
    """Curves over a number, or else a bar for each value. Positions run from 0 to 1."""

    title: str
    effects: dict[float, str]
    """The ticks of what is added to the score."""
    zero: float
    across: dict[float, str]
    curves: list[ShapeCurve]
    bars: list[tuple[str, float]]


class _Axis(NamedTuple):
    """The values at which a feature is drawn."""

    feature: Expr
    values: Floats
    texts: list[str]
    """Their labels; none for a number that is drawn as a curve."""


def shapes(concept: Concept, known: Mapping[str, Column]) -> list[ShapePlot]:
    """The shapes that matter most on the rows of `known`, each measured from its mean there."""
    columns = [known[name] for name in concept.parents]
    if not len(columns[0].values):
        return []
    scope, groups = Scope(len(columns[0].values), columns), []
    for prefix, score in _scores(concept.rule):
        terms: dict[frozenset[Expr], list[Term]] = defaultdict(list)
        for term in score.terms:
            terms[frozenset(_features(term.of))].append(term)
        for features, own in terms.items():
            values = scope.evaluate(filled(total := Sum(tuple(own)), concept.fills))
            if 1 <= len(features) <= 2 and np.abs(values).max() < 1e150:
                groups.append((float(values.std()), prefix, total, float(values.mean())))
    drawn = []
    for _, prefix, total, mean in sorted(groups, key=lambda group: -group[0])[:MOST_SHAPES]:
        axes = _axes(total, concept, known, scope)
        if np.isfinite(effects := _effects(total, axes, scope) - mean).all():
            drawn.append(_shape(prefix, axes, effects))
    return drawn


def _scores(rule: Expr) -> Iterator[tuple[str, Sum]]:
    """The sum inside a link, a cut-off or gates; for a choice, each class's with its label."""
    match rule:
        case Sum():
            yield "", rule
        case Choice(options):
            yield from ((f"{value_text(v)}: ", s) for v, s in options if isinstance(s, Sum))
        case Op("and" | "or", (*_, inner)) | Op("if" | "exp" | ">=" | "max" | "min", (inner, *_)):
            yield from _scores(inner)


def _features(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, Sum | Lookup) or (isinstance(expr, Op) and expr.operator in _SHAPING):
        for child in children(expr):
            yield from _features(child)
    elif not isinstance(expr, Const):
        yield expr


def _axes(total: Sum, concept: Concept, known: Mapping[str, Column], scope: Scope) -> list[_Axis]:
    """A number that can be drawn as a curve comes first. A second feature gets few values."""
    fields, axes = {name: known[name].field for name in concept.parents}, []
    for feature in dict.fromkeys(_features(total)):
        values, kind = scope.evaluate(filled(feature, concept.fills)), type_of(feature, fields)
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if kind is TEXT:  # A page shows no text of the table that the rule does not.
            is_named = np.isin(levels, scope.codes(texts(total)))
            if not is_named.all():
                levels = np.append(levels[is_named], scope.code(_OTHERS))
                counts = np.append(counts[is_named], counts[~is_named].sum())
        if kind is not TEXT and len(levels) > MOST_BARS:
            axes.append(_Axis(feature, np.linspace(levels[0], levels[-1], POINTS), []))
            continue
        levels = levels[np.argsort(-counts, kind="stable")]
        spell = scope.text if kind is TEXT else _flag_text if kind is FLAG else "{:.4g}".format
        axes.append(_Axis(feature, levels, list(map(spell, levels.tolist()))))
    first, *others = sorted(axes, key=lambda one: bool(one.texts))
    if not others:
        return [_commonest(first, MOST_BARS)]
    if not (second := others[0]).texts:
        values = scope.evaluate(filled(second.feature, concept.fills))
        levels = np.unique(np.nanquantile(values, [0.1, 0.5, 0.9], method="nearest"))
        second = second._replace(values=levels, texts=[f"{level:.4g}" for level in levels])
    second = _commonest(second, MOST_CURVES)
    return [_commonest(first, MOST_BARS // len(second.values)), second]


def _commonest(whole: _Axis, count: int) -> _Axis:
    if not whole.texts:
        return whole
    shown = np.argsort(whole.values[:count])
    return _Axis(whole.feature, whole.values[shown], [whole.texts[at] for at in shown])


def _flag_text(value: float) -> str:
    return "yes" if value else "no"


def _effects(total: Sum, axes: list[_Axis], scope: Scope) -> Floats:
    """The terms' sum at every combination of the axes' values."""
    grid = np.meshgrid(*(one.values for one in axes), indexing="ij")
    stand_ins: dict[Expr, Expr] = {one.feature: Ref(str(k)) for k, one in enumerate(axes)}
    on_grid = scope.holding(grid[0].size, {str(k): part.ravel() for k, part in enumerate(grid)})
    return on_grid.evaluate(substituted(total, stand_ins)).reshape(len(axes[0].values), -1)


def _shape(prefix: str, axes: list[_Axis], effects: Floats) -> ShapePlot:
    ticks, low, span = axis(float(effects.min(initial=0)), float(effects.max(initial=0)))
    heights, zero = (effects - low) / span, -low / span
    title = prefix + ", by ".join(rule_text(one.feature) for one in axes)
    if axes[0].texts:
        labels = (clipped(", ".join(pair), 16) for pair in product(*(a.texts for a in axes)))
        return ShapePlot(title, ticks, zero, {}, [], [*zip(labels, heights.ravel(), strict=True)])
    across, low, span = axis(*axes[0].values[[0, -1]].tolist())
    places = ((axes[0].values - low) / span).tolist()
    curves = [
        ShapeCurve(clipped(label, 24), [*zip(places, line, strict=True)])
        for label, line in zip(axes[1].texts if axes[1:] else [""], heights.T.tolist(), strict=True)
    ]
    return ShapePlot(title, ticks, zero, across, curves, [])
