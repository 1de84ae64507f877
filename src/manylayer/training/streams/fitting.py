"""Running the frontier learner on the rows that are kept, and weighing what it finds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import parents
from manylayer.learning.knowledge import Knowledge
from manylayer.model.concept import Concept, Status, disagree
from manylayer.model.graph import Graph
from manylayer.model.values import rounded
from manylayer.progress import Progress
from manylayer.tables.cells.notation import Notation
from manylayer.tables.column import Column, Field, Mask, Skipped
from manylayer.training.streams.rows import Rows
from manylayer.training.streams.verifying import Rule


@dataclass(frozen=True, slots=True, eq=False)
class Material:
    """Rows, typed for learning."""

    columns: list[Column]
    targets: list[str]
    skipped: dict[str, str]
    doubts: list[str]

    @classmethod
    def of(cls, rows: Rows, targets: list[str], notation: Notation | None = None) -> "Material":
        material, notation = cls([], [], {}, []), notation and notation.among(rows.cells)
        for name in rows.cells:
            reading = rows.infer(name, is_target=name in targets)
            if isinstance(reading, Skipped):
                material.skipped[name] = reading.reason
            else:
                material.columns.append(reading.column)
                material.targets.extend([name] * (name in targets))
                material.doubts.extend(rows.doubts(reading, notation))
        return material

    @property
    def fields(self) -> dict[str, Field]:
        return {column.name: column.field for column in self.columns}

    def fitting(self, rules: Mapping[str, Rule], fields: Mapping[str, Field]) -> dict[str, Rule]:
        """The rules whose columns are still of the kinds that they were written for."""
        same = {n for n, f in self.fields.items() if n in fields and f.kind is fields[n].kind}
        return {n: r for n, r in rules.items() if same.issuperset([n, *parents(r.expr)])}

    def learn(self, knowledge: Knowledge, seed: int, progress: Progress | None) -> Graph:
        """Learn the targets that have no given rule."""
        from manylayer.learning.learner import learn_graph

        if not self.targets:
            return Graph(self.fields.values(), [], self.skipped)
        return learn_graph(
            self.columns,
            self.targets,
            seed=seed,
            skipped=self.skipped,
            progress=progress,
            knowledge=knowledge,
        )

    def backdated(self, names: Collection[str], rules: Mapping[str, Rule]) -> "Material":
        """With these concepts computed on the rows before their first. `rules` are in layer order.

        A rule pays for every row on which a parent is blank, so without this no concept would ever
        rewire to one that came late. A concept whose readers show that it was otherwise then, as
        after a change, stays blank.
        """
        if not rules:
            return self
        columns = {column.name: column for column in self.columns}
        scope = Scope(len(self.columns[0].values), self.columns)
        for name, rule in rules.items():
            field, early = columns[name].field, ~np.logical_or.accumulate(columns[name].known)
            if name not in names or not early.any() or not parents(rule.expr):
                continue
            computed = rounded(scope.evaluate(rule.expr), field.decimals)
            values = np.where(early, computed, scope.values[name])
            supposed = scope.holding(scope.rows, scope.values | {name: values})
            readers = (reader for reader in rules if name in parents(rules[reader].expr))
            if all(_errs_as_usual(n, rules[n], supposed, early) for n in readers):
                scope, columns[name] = supposed, scope.decode(field, values)
        return replace(self, columns=list(columns.values()))

    def where(self, mask: Mask) -> "Material":
        return replace(self, columns=[c.take(mask) for c in self.columns])


def _errs_as_usual(name: str, rule: Rule, scope: Scope, rows: Mask) -> bool:
    wrong = disagree(scope.values[name], scope.evaluate(rule.expr), rule.allowance)
    return bool(wrong[rows].mean() <= (rule.limit if rule.exceptions else 0))


def weighed(found: Graph, measured: Graph, rules: Mapping[str, Rule]) -> Graph:
    """The graph with honest evidence.

    `found` was learned from all the rows that are kept, among which errors and rare classes are
    too common. `measured` has its rules, but scores and statistical units from the fair rows.
    """
    concepts = [
        _counted(concept, measured.concepts[name], rules[name])
        if name in rules
        else _no_rule(measured.concepts[name], concept)
        for name, concept in found.concepts.items()
    ]
    inputs = found.inputs | measured.inputs
    skipped = {name: why for name, why in found.skipped.items() if name not in inputs}
    return Graph(inputs.values(), concepts, skipped)


def _counted(found: Concept, measured: Concept, rule: Rule) -> Concept:
    # An exception that is known counts, even if the fair sample missed it.
    exceptions = max(rule.exceptions, found.status is Status.NEAR)
    rows = max(rule.rows, exceptions)
    evidence = replace(measured.evidence, rows=rows, exceptions=exceptions)
    if found.classes and rows:
        score = 1 - exceptions / rows
        loss = measured.evidence.score - measured.evidence.from_inputs
        evidence = replace(evidence, score=score, from_inputs=min(max(score - loss, 0.0), 1.0))
    return replace(found, evidence=evidence, status=Status.NEAR if exceptions else Status.EXACT)


def _no_rule(measured: Concept, found: Concept) -> Concept:
    """What looks like a rule on the fair rows alone is none, if the other rows refute it."""
    if not measured.status.is_rule:
        return measured
    status = Status.STATISTICAL if measured.parents else Status.UNLEARNED
    return replace(measured, status=status, closest=found.closest)
