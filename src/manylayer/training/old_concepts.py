"""What an old network knows about the rows of a new table."""

from collections import ChainMap, Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MutableMapping
from dataclasses import replace
from typing import cast

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.model.concept import Concept, disagree
from manylayer.model.prediction import as_cells, parts_for, scope_for
from manylayer.tables.column import Column, Floats, Part
from manylayer.training.training_set import TrainingSet
from manylayer.words import counted

SURPRISE = 2.0
"""A near rule is contradicted when it fails this many times as often as it did."""


class OldConcepts:
    """A table's columns, joined by every old concept that can be computed from them.

    Attributes:
        columns: By name. A cell that the table states is never replaced.
        rules: The concepts whose parents are all among the columns. Those that read other rows
            are left out, so that to the learner they are plain columns.
    """

    def __init__(self, training_set: TrainingSet) -> None:
        columns, self._is_whole = training_set.columns, not training_set.population
        self._across: list[Concept] = []
        self.columns = {column.name: column for column in columns}
        self.rules: dict[str, Concept] = {}
        self._scope = Scope(len(columns[0].values), columns)
        self._stated = set(self.columns)
        self._guessed: set[str] = set()

    def compute(self, concepts: Mapping[str, Concept], unsettled: Collection[str] = ()) -> None:
        """Add the concepts that can be computed from the columns, each after its parents.

        One that is `unsettled` rests on a column that is about to be learned. Unless its rule can
        go along to show that, nothing may read it, or the layers could form a cycle.
        """
        for name, concept in concepts.items():
            if self.columns.keys() >= set(concept.parents):
                (self._add_across if concept.hidden else self._add)(concept)
            if name in unsettled and name not in self.rules:
                self.columns.pop(name, None)

    def extended(self, part: Part) -> Part:
        """Another part of the same table, with the same old concepts added as columns."""
        columns = ChainMap({}, cast("dict[str, Column]", part.columns))  # only the first is changed
        scope = scope_for(self.rules.values(), part)
        for concept in self.rules.values():
            self._join(concept, as_cells(concept, scope.evaluate(concept.formula)), columns, scope)
        return Part(part.rows, columns)

    def contradictions(self, parts: Callable[[], Iterable[Part]]) -> Iterator[str]:
        """A sentence for each rule that the table's own cells break. `parts` starts a pass."""
        sure = [c for name, c in self.rules.items() if name in self._stated and self._is_sure(c)]
        if sure:
            yield from self._contradictions(sure, parts())
        if across := list(filter(self._is_sure, self._across)):
            yield from self._contradictions(across, parts_for(across, parts()))

    def _contradictions(self, sure: list[Concept], parts: Iterable[Part]) -> Iterator[str]:
        rows, wrong, first, done = Counter[str](), Counter[str](), dict[str, int](), 0
        for part in parts:
            scope = scope_for(sure, part if sure[0].hidden else self.extended(part))
            for concept in sure:
                name, computed = concept.name, as_cells(concept, scope.evaluate(concept.formula))
                stated = scope.encode(part.columns[name])
                rows[name] += int(np.count_nonzero(~np.isnan(stated) & ~np.isnan(computed)))
                if len(at := np.flatnonzero(disagree(stated, computed, concept.allowance))):
                    wrong[name] += len(at)
                    first.setdefault(name, done + int(at[0]) + 1)
            done += part.rows
        for name, before in ((concept.name, concept.evidence) for concept in sure):
            if (
                wrong[name]
                and wrong[name] * before.rows >= SURPRISE * before.exceptions * rows[name]
            ):
                yield (
                    f"The new table contradicts the rule for {name!r} in {wrong[name]:,} of "
                    f"{counted(rows[name], 'row')}, first in row {first[name]}. "
                    "The rule is kept; revise it to learn it again."
                )

    def _is_sure(self, concept: Concept) -> bool:
        return concept.is_rule and self._guessed.isdisjoint(concept.parents)

    def _add_across(self, concept: Concept) -> None:
        """A sample's rows are not each other's neighbours, so on one it cannot be computed."""
        if self._stated.issuperset((concept.name, *concept.parents)):
            self._across.append(concept)
        elif concept.name not in self.columns and self._is_whole:
            self._add(concept)
            self.rules.pop(concept.name, None)

    def _add(self, concept: Concept) -> None:
        values = as_cells(concept, self._scope.evaluate(concept.formula))
        if concept.name not in self.columns:
            if np.isnan(values).all():
                return
            if not self._is_sure(concept):
                self._guessed.add(concept.name)
        self.rules[concept.name] = concept
        self._join(concept, values, self.columns, self._scope)

    def _join(
        self, concept: Concept, values: Floats, columns: MutableMapping[str, Column], scope: Scope
    ) -> None:
        name, field = concept.name, concept.field
        if name in columns:
            stated, field = scope.values[name], columns[name].field
            values = np.where(np.isnan(stated) & self._is_sure(concept), values, stated)
        if field.is_textual:
            field = replace(field, labels=tuple(sorted({*field.labels, *scope.labels(values)})))
        scope.values[name], columns[name] = values, scope.decode(field, values)
