"""From linear units to the common graph.

A learner's own verdict rests on a streak, which rare cases can slip through. So each concept's
status comes from running its rule on a table.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Const, Expr, Value, op
from manylayer.language.noise import float_noise
from manylayer.model.concept import FLOAT_NOISE, Concept, Evidence, Status, disagree
from manylayer.model.graph import Graph
from manylayer.model.scoring import baseline, score
from manylayer.online.estimate import estimate
from manylayer.online.features import Feature, LinearUnit, features_of
from manylayer.online.rules import condition, quantity, reading
from manylayer.tables.column import Column, Field, Floats, Kind

NEAR_SHARE = 0.02
"""A near rule errs at most this often, as a share of the rows on which the best constant errs."""


def to_graph(
    units: Iterable[LinearUnit], columns: Sequence[Column], skipped: Mapping[str, str] | None = None
) -> Graph:
    """Write units as rules, with evidence from `columns`. Those that have no unit are inputs.

    A category has a unit for each of its labels.
    """
    fields, units_of = {column.name: column.field for column in columns}, defaultdict(list)
    places = {name: place for place, name in enumerate(fields)}
    for unit in units:
        in_order = sorted(unit.weights, key=lambda source: (places[source.column], source.label))
        weights = {source: unit.weights[source] for source in in_order}
        units_of[unit.feature.column].append(unit._replace(weights=weights))
    reads = {
        name: [source.column for unit in own for source in unit.weights]
        for name, own in units_of.items()
    }
    flags = {f for c in columns if c.field.kind is not Kind.NUMBER for f in features_of(c)}
    given = Scope(len(columns[0].values) if columns else 0, columns)
    predicted = given.holding(given.rows, dict(given.values))
    concepts = {}
    for name in filter(units_of.__contains__, TopologicalSorter(reads).static_order()):
        with np.errstate(all="ignore"):  # Weights may have diverged, and cells may be huge.
            rule = _rule(units_of[name], fields[name], given, flags)
            concepts[name], predicted.values[name] = _judged(
                rule, units_of[name], fields[name], given, predicted
            )
        # Where a concept is not stated, its readers are judged on what the network makes of it.
        stated = given.values[name]
        given.values[name] = np.where(np.isnan(stated), predicted.values[name], stated)
    inputs = (field for name, field in fields.items() if name not in concepts)
    return Graph(inputs, (concepts[name] for name in fields if name in concepts), skipped)


def _rule(units: list[LinearUnit], field: Field, scope: Scope, flags: set[Feature]) -> Expr:
    """What a concept's units compute together."""
    if not all(np.isfinite([unit.bias, *unit.weights.values()]).all() for unit in units):
        return Const(None)
    if field.kind is Kind.NUMBER:
        return quantity(units[0], scope, field)
    if field.kind is Kind.FLAG:
        return condition(units[0], scope, flags)
    tests = {unit.feature: condition(unit, scope, flags) for unit in units}

    def mistakes(feature: Feature) -> int:
        return int(disagree(scope.evaluate(reading(feature)), scope.evaluate(tests[feature])).sum())

    # The worst unit is never asked, so a middle band needs no line of its own.
    *asked, last = sorted(tests, key=mistakes)
    arms = [part for feature in asked for part in (tests[feature], feature.label)]
    return op("if", *arms, last.label) if arms else Const(last.label)


def _judged(
    rule: Expr, units: list[LinearUnit], field: Field, given: Scope, predicted: Scope
) -> tuple[Concept, Floats]:
    """The concept, with an estimate in place of a rule that fails, and its predicted values."""
    actual, classes = given.values[field.name], _classes(field)
    expected, values = given.evaluate(rule), predicted.evaluate(rule)
    noise = FLOAT_NOISE if classes else float_noise(rule, given)
    evidence = _evidence(actual, expected, values, bool(classes), noise)
    commonest = baseline(actual[~np.isnan(expected)], classed=True)
    if evidence.rows and evidence.exceptions <= NEAR_SHARE * (1 - commonest) * evidence.rows:
        status = Status.NEAR if evidence.exceptions else Status.EXACT
        return Concept(field, rule, status, evidence, classes, noise=noise), values
    if np.isnan(actual).all():  # Nothing speaks for the rule or against it.
        return Concept(field, rule, Status.UNLEARNED, evidence, classes), values
    sources = dict.fromkeys(source for unit in units for source in unit.weights)
    rule, values = estimate(actual, classes, list(map(reading, sources)), predicted)
    status = Status.UNLEARNED if isinstance(rule, Const) else Status.STATISTICAL
    evidence = _evidence(actual, values, values, bool(classes), noise)
    return Concept(field, rule, status, evidence, classes), values


def _classes(field: Field) -> tuple[Value, ...]:
    return (False, True) if field.kind is Kind.FLAG else field.labels


def _evidence(
    actual: Floats, expected: Floats, from_inputs: Floats, classed: bool, noise: float
) -> Evidence:
    computed = ~np.isnan(from_inputs)
    usable = ~np.isnan(actual) & ~np.isnan(expected)
    return Evidence(
        rows=int(usable.sum()),
        exceptions=int(disagree(actual, expected, noise).sum()),
        score=score(actual[usable], expected[usable], classed=classed, allowance=noise),
        from_inputs=score(
            actual[computed], from_inputs[computed], classed=classed, allowance=noise
        ),
        baseline=baseline(actual, classed=classed),
    )
