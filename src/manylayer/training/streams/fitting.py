"""From the rows that a stream holds to a training set, and from its rules' records to evidence."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import parents
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.values import rounded
from manylayer.tables.column import Kind, Skipped
from manylayer.training.refinement.evidence import demoted, judged
from manylayer.training.streams.monitor import TrackedRule
from manylayer.training.streams.rows import TextRows
from manylayer.training.training_set import TrainingSet


def typed(rows: TextRows, targets: Collection[str]) -> TrainingSet:
    """The rows as a training set, in which each column has the kind that these rows give it."""
    readings = {name: rows.infer(name, is_target=name in targets) for name in rows.cells}
    skipped = {name: one.reason for name, one in readings.items() if isinstance(one, Skipped)}
    columns = [one.column for one in readings.values() if not isinstance(one, Skipped)]
    return TrainingSet(columns, [c.name for c in columns if c.name in targets], skipped)


def backdated(
    data: TrainingSet, names: Collection[str], rules: Mapping[str, TrackedRule]
) -> TrainingSet:
    """The training set with these concepts computed on the rows before each was first stated.

    A rule pays for every row on which a parent is blank, so without this no concept would ever
    rewire to one that came late. A concept whose readers show that it was otherwise then, as after
    a change, stays blank. `rules` are in layer order.
    """
    if not rules:
        return data
    columns = {column.name: column for column in data.columns}
    scope = Scope(len(data.columns[0].values), data.columns)
    for name, rule in rules.items():
        field, early = columns[name].field, ~np.logical_or.accumulate(columns[name].known)
        if name not in names or not early.any() or not parents(rule.expr):
            continue
        computed = scope.evaluate(rule.expr)
        computed = rounded(computed, field.decimals) if field.kind is Kind.NUMBER else computed
        values = np.where(early, computed, scope.values[name])
        supposed = scope.holding(scope.rows, scope.values | {name: values})
        readers = ((n, reader) for n, reader in rules.items() if name in parents(reader.expr))
        if all(
            reader.outcomes(columns[n].field, supposed).wrong[early].mean()
            <= (reader.limit if reader.exceptions else 0)
            for n, reader in readers
        ):
            scope, columns[name] = supposed, scope.decode(field, values)
    return data._replace(columns=list(columns.values()))


def weighed(found: Graph, measured: Graph, rules: Mapping[str, TrackedRule]) -> Graph:
    """The graph with unbiased evidence.

    `found` was learned from all the rows that are kept, among which errors and rare classes are
    too common. `measured` has its rules, but scores and statistical units from the fair rows.
    """

    def weigh(concept: Concept) -> Concept:
        fair = measured.concepts[concept.name]
        if not (rule := rules.get(concept.name)):
            # What looks like a rule on the fair rows alone has been refuted by the others.
            return replace(demoted(fair), closest=concept.closest) if fair.status.is_rule else fair
        evidence = replace(fair.evidence, rows=rule.rows, exceptions=rule.exceptions)
        if concept.is_classed and rule.rows:
            score, loss = 1 - rule.exceptions / rule.rows, evidence.score - evidence.from_inputs
            evidence = replace(evidence, score=score, from_inputs=min(max(score - loss, 0.0), 1.0))
        return judged(concept, evidence)

    inputs = found.inputs | measured.inputs
    skipped = {name: why for name, why in found.skipped.items() if name not in inputs}
    return Graph(inputs.values(), map(weigh, found.concepts.values()), skipped)
