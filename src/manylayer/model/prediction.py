"""Runs a graph forward: every concept from the inputs, a layer at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from manylayer.errors import InputError
from manylayer.language.evaluation import Scope
from manylayer.language.labels import tested
from manylayer.language.nodes import Expr, Lookup, Op, Ref, children, parents
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.values import rounded, to_resolution
from manylayer.tables.column import Column, Field, Floats, Kind, Mask, Part


@dataclass(frozen=True, slots=True)
class Blanks:
    """Why a concept came out blank. Each such row is counted once."""

    parents: dict[str, int]
    """How many rows each parent left blank by being blank itself."""
    no_value: int
    """Rows on which the rule has no value, such as a division by zero or a new label."""

    @property
    def rows(self) -> int:
        return sum(self.parents.values()) + self.no_value

    def __add__(self, other: "Blanks") -> "Blanks":
        both = Counter(self.parents) + Counter(other.parents)
        return Blanks(dict(both), self.no_value + other.no_value)


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    """Every concept's values, by name and in layer order."""

    columns: dict[str, Column]
    """A category gains any label that was given or copied although the model does not know it."""
    blanks: dict[str, Blanks]
    kept: dict[str, Mask]
    """The rows whose cell was given, not computed."""
    scope: Scope
    """The inputs and the concepts, as expressions see them."""
    garbled: dict[str, Mask]
    """For some columns, the rows that are blank because some cell could not be read."""


def needed_inputs(graph: Graph) -> dict[str, Field]:
    """The inputs that some rule reads, in the graph's order."""
    read = {parent for concept in graph.concepts.values() for parent in concept.parents}
    return {name: field for name, field in graph.inputs.items() if name in read}


def predict(
    graph: Graph,
    rows: int,
    columns: Mapping[str, Column],
    *,
    given: bool = False,
    garbled: Mapping[str, Mask] | None = None,
) -> Prediction:
    """Compute each concept. With `given`, its cells in `columns` are kept and feed later layers.

    A rule may have an answer for a blank, but a `garbled` cell is no blank, so whatever rests on
    one has no value. A concept's own garbled cell counts as given.
    """
    scope, fields = Scope(rows), graph.fields
    for name, field in needed_inputs(graph).items():
        if name not in columns:
            raise InputError(f"The table has no column {name!r}, which the model's rules read.")
        scope.values[name] = cells(scope, field, columns)
    prediction = Prediction({}, {}, {}, scope, dict(garbled or {}))
    for name, concept in graph.concepts.items():
        formula = concept.formula
        computed = scope.evaluate(formula)
        values, kept = as_cells(concept, computed), np.zeros(rows, np.bool_)
        if any(fields[parent].is_temporal for parent in concept.parents):
            values = _without_noise(concept, values)
        if given and name in columns:
            stated = cells(scope, concept.field, columns)
            kept = ~np.isnan(stated) | prediction.garbled.get(name, False)
            values = np.where(kept, stated, values)
        lost, causes = resting_on_garbled(concept, prediction.garbled, kept)
        if lost.any():
            values = np.where(lost, np.nan, values)
            prediction.garbled[name] = lost | prediction.garbled.get(name, False)
        values = scope.values[name] = values + 0.0  # never -0.0
        prediction.kept[name] = kept
        prediction.columns[name] = as_column(concept.field, values, scope)
        causes += _causes(formula, scope, np.isnan(computed) & ~kept & ~lost)
        unexplained = int(np.count_nonzero(np.isnan(values) & ~kept)) - causes.total()
        prediction.blanks[name] = Blanks(dict(causes), unexplained)
    return prediction


def as_cells(concept: Concept, computed: Floats) -> Floats:
    """A rule's values as its column can hold them: a flag that is neither yes nor no is blank."""
    if concept.field.is_temporal:
        return to_resolution(concept.field, computed)
    if concept.field.kind is Kind.FLAG and (odd := (computed != 0) & (computed != 1)).any():
        return np.where(odd, np.nan, computed)
    return computed


def new_labels(concept: Concept, scope: Scope) -> dict[str, Mask]:
    """For some parents, the rows that hold a label which the rule has no value for."""
    named = tested(concept.rule) if concept.other_labels else {}
    return {
        name: ~np.isin(scope.values[name], scope.codes([*named[name], *others]))
        & ~np.isnan(scope.values[name])
        for name, others in concept.other_labels.items()
    }


def cells(scope: Scope, field: Field, columns: Mapping[str, Column]) -> Floats:
    """What the table holds for one of the model's fields; all blank if it lacks the column."""
    column = columns.get(field.name)
    if column is None or not column.known.any():
        return np.full(scope.rows, np.nan)
    if column.field.is_textual != field.is_textual:
        raise InputError(
            f"Column {field.name!r} is a {column.field.kind} column here, "
            f"but the model learned it as a {field.kind} column."
        )
    return scope.encode(column)


def scope_for(concepts: Iterable[Concept], part: Part) -> Scope:
    """A scope over those of a part's columns that these concepts read or give."""
    names = dict.fromkeys(name for one in concepts for name in (one.name, *one.parents))
    return Scope(part.rows, (part.columns[name] for name in names if name in part.columns))


def as_column(field: Field, values: Floats, scope: Scope) -> Column:
    """The values under the field, which gains any label among them that it lacks."""
    column = scope.decode(field, values)
    if not field.is_textual or not (lost := ~column.known & ~np.isnan(values)).any():
        return column
    labels = sorted({*field.labels, *scope.labels(values[lost])})
    return scope.decode(replace(field, labels=tuple(labels)), values)


def _without_noise(concept: Concept, values: Floats) -> Floats:
    """A date is so many days that the hours between two would come out as 7.99999999997."""
    if concept.field.kind is not Kind.NUMBER:
        return values
    tidy = rounded(values, concept.field.decimals)
    return np.where(np.abs(tidy - values) <= concept.noise, tidy, values)


def resting_on_garbled(
    concept: Concept, garbled: Mapping[str, Mask], kept: Mask
) -> tuple[Mask, Counter[str]]:
    """The computed rows on which a parent is garbled, and how many each parent accounts for."""
    lost, causes = np.zeros(len(kept), np.bool_), Counter[str]()
    for parent in filter(garbled.__contains__, concept.parents):
        rows = garbled[parent] & ~kept & ~lost
        causes[parent], lost = int(np.count_nonzero(rows)), lost | rows
    return lost, causes


def _causes(expr: Expr, scope: Scope, blank: Mask) -> Counter[str]:
    """Follows each of an expression's blank rows down to the first blank column that caused it."""
    rows = int(np.count_nonzero(blank))
    if not rows:
        return Counter()
    if isinstance(expr, Ref):
        return Counter({expr.name: rows})
    scope = scope.holding(rows, {name: scope.values[name][blank] for name in parents(expr)})
    causes: Counter[str] = Counter()
    unexplained = np.ones(rows, dtype=np.bool_)
    for child, matters in _needs(expr, scope):
        culprit = unexplained & matters & np.isnan(scope.evaluate(child))
        causes += _causes(child, scope, culprit)
        unexplained &= ~culprit
    return causes


def _needs(expr: Expr, scope: Scope) -> Iterator[tuple[Expr, Mask | bool]]:
    """An expression's children, each with the rows on which its being blank would matter."""
    match expr:
        case Op("if", (*arms, otherwise)):
            reached = np.ones(scope.rows, dtype=np.bool_)
            for test, value in zip(arms[::2], arms[1::2], strict=True):
                fails = scope.evaluate(test) == 0
                yield test, reached
                yield value, reached & ~fails
                reached = reached & fails
            yield otherwise, reached
        case Lookup(keys):
            yield from ((key, not expr.takes_blank(k)) for k, key in enumerate(keys))
        case _:
            yield from ((child, True) for child in children(expr))
