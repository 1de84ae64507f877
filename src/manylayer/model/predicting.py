"""A graph applied to a table: the columns that it needs are read, and its answers put back."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, fields
from typing import Any

import polars as pl

from manylayer.errors import InputError, quietly, warn
from manylayer.language.evaluation import Scope
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.passes import Parts, parts_of
from manylayer.model.prediction import (
    NO_START,
    Blanks,
    as_column,
    hidden_columns,
    needed_inputs,
    needed_whole,
    new_labels,
    predict,
)
from manylayer.model.probability import probabilities
from manylayer.model.scoring import Evaluation, evaluate
from manylayer.tables.cells.casting import as_text
from manylayer.tables.cells.texts import is_error
from manylayer.tables.column import Column, Field, Kind, Part
from manylayer.tables.names import quoted
from manylayer.tables.table import Table
from manylayer.tables.typed.spelling import spell


class Predictions:
    """A table's parts with concepts filled in, and a count of the rows that have gone by."""

    def __init__(
        self, graph: Graph, source: object, targets: Iterable[str], *, given: bool, proba: bool
    ) -> None:
        """`targets` are the names or globs of the concepts to fill in. With none, all are."""
        self._targets = graph.match(targets) or list(graph.concepts)
        self._graph, self._source = graph.up_to(self._targets), source
        self._given, self._proba = given, proba
        self.rows = 0
        self.blanks = dict.fromkeys(self._graph.concepts, Blanks({}, 0))
        """Why each concept came out blank where it did."""
        self._has_new_labels: set[str] = set()

    def __iter__(self) -> Iterator[Table]:
        concepts, read = self._graph.concepts.values(), max(len(needed_inputs(self._graph)), 1)
        added = sum(1 + self._proba * len(concept.classes) for concept in concepts)
        # An added cell takes less memory than one that is read, which is text first.
        share, graph = read / (read + added / 4), self._graph
        if not graph.hidden:
            return (
                self._filled(part, Part(0, {})) for part in parts_of(self._source, share, graph)
            )
        parts = Parts(self._source, graph)
        hidden = _hidden(graph, parts, given=self._given)
        return (self._filled(part, hidden) for part in parts.sized(share))

    def _filled(self, part: Table, hidden: Part) -> Table:
        graph = self._graph
        rows, columns, garbled = _typed(graph, part, given=self._given).beside(hidden, self.rows)
        prediction = predict(graph, rows, columns, given=self._given, garbled=garbled)
        answers = [prediction.columns[name] for name in self._targets]
        chances = probabilities(graph, prediction) if self._proba else {}
        for name in filter(chances.__contains__, self._targets):
            answers += map(Column, _chance_fields(graph.concepts[name]), chances[name].T)
        for name, blanks in prediction.blanks.items():
            self.blanks[name] += blanks
        self.rows += part.rows
        self._warn_of_new_labels(prediction.scope)
        # Typed in a frame, local dates would become instants, and lose their clock.
        local = {name for name, field in graph.fields.items() if field.is_local}
        return part.verbatim(local).with_columns(answers, keep=prediction.kept)

    def _warn_of_new_labels(self, scope: Scope) -> None:
        for concept in self._graph.within_row.concepts.values():
            for name, rows in new_labels(concept, scope).items():
                if name not in self._has_new_labels and rows.any():
                    self._has_new_labels.add(name)
                    labels = quoted(scope.labels(scope.values[name][rows]))
                    warn(f"Column {name!r} holds {labels}, which the model has not seen.")


def predict_table(
    graph: Graph, source: object, targets: Iterable[str], *, given: bool, proba: bool
) -> Table:
    """All the rows at once. The columns that no rule reads are not cut into parts and rejoined."""
    table = Parts(source, graph).whole()
    used = table.narrowed(needed_inputs(graph) | graph.concepts)
    predictions = Predictions(graph, used, targets, given=given, proba=proba)
    filled = table.updated(Table.join(predictions))
    for name, blanks in predictions.blanks.items():
        if blanks.no_start and blanks.rows == table.rows:
            warn(f"{name!r} is blank in every row: {NO_START}.")
    return filled


def _hidden(graph: Graph, parts: Parts, *, given: bool) -> Part:
    """The hidden columns, from a pass that keeps only the columns that they need."""
    graph = graph.up_to(graph.across)
    table = parts.columns(needed_whole(graph))
    with quietly():  # The pass that follows reads the same cells.
        rows, columns, garbled = _typed(graph, table, given=given)
    return hidden_columns(graph, predict(graph, rows, columns, given=given, garbled=garbled))


def evaluate_table(graph: Graph, source: object) -> list[Evaluation]:
    """The scores of the concepts that the table labels."""

    def typed(part: Table) -> Part:
        columns = read_inputs(graph, part) | _concepts(graph, part)
        return Part(part.rows, columns, part.garbled(columns.values()))

    parts = Parts(source, graph)
    evaluations = evaluate(graph, lambda: map(typed, parts))
    if graph.concepts and not evaluations:
        raise InputError(
            "The table has no true values to score against. "
            f"Give it at least one of {quoted(list(graph.concepts))}."
        )
    return evaluations


def scores_frame(evaluations: list[Evaluation]) -> pl.DataFrame:
    """One row for each concept. A column has its type even if it is blank throughout."""
    schema: dict[str, Any] = {field.name: field.type for field in fields(Evaluation)}
    return pl.DataFrame(list(map(astuple, evaluations)), schema | {"metric": str}, orient="row")


def classes_of(concept: Concept) -> Column:
    """A concept's classes as a column, one to a row."""
    scope = Scope(len(concept.classes))
    return as_column(concept.field, scope.codes(concept.classes), scope)


def _typed(graph: Graph, table: Table, *, given: bool) -> Part:
    """The inputs, and the concepts whose cells are kept."""
    kept = (c for n, c in graph.concepts.items() if n in table.names and (given or c.is_dependency))
    columns = read_inputs(graph, table) | {one.name: table.read_as(one.field) for one in kept}
    garbled = table.garbled(columns.values())
    for name in garbled.keys() & graph.concepts.keys():
        # A slip that was given is still the user's. A failed formula holds nothing to keep.
        garbled[name] &= ~is_error(table.stored(name).cells)
    return Part(table.rows, columns, garbled)


def read_inputs(graph: Graph, table: Table) -> dict[str, Column]:
    needed = needed_inputs(graph)
    if missing := [name for name in needed if name not in table.names]:
        noun, pronoun = ("columns", "them") if missing[1:] else ("column", "it")
        raise InputError(
            f"The table has no {noun} {quoted(missing)}, which the model's rules read. "
            f"Add {pronoun}, or check the header's spelling."
        )
    return {name: table.read_as(field) for name, field in needed.items()}


def _concepts(graph: Graph, table: Table) -> dict[str, Column]:
    present = (concept for name, concept in graph.concepts.items() if name in table.names)
    return {concept.name: table.read_as(concept.field) for concept in present}


def _chance_fields(concept: Concept) -> Iterator[Field]:
    for label in as_text(spell(classes_of(concept))):
        yield Field(f"P({concept.name}={label})", Kind.NUMBER, decimals=15)
