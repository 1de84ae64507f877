"""Runs a graph forward: every concept from the inputs, a layer at a time."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from manylayer.errors import InputError
from manylayer.language.evaluation import Scope
from manylayer.language.hidden import is_hidden, reach
from manylayer.language.labels import tested
from manylayer.language.nodes import Across, Const, Expr, Lookup, Op, Ref, children, op, parents
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.recurrence import Recurrent, run
from manylayer.model.values import to_resolution
from manylayer.tables.column import Column, Field, Floats, Kind, Mask, Part, joined

NO_START = (
    "it follows from its own cells on other rows, which have no value. "
    "State one to start from in each group, and use --given"
)


@dataclass(frozen=True, slots=True)
class Blanks:
    """Why a concept came out blank. Each such row is counted once."""

    parents: dict[str, int]
    """How many rows each parent left blank by being blank itself."""
    no_value: int
    """Rows on which the rule has no value, such as a division by zero or a new label."""
    no_start: int = 0
    """Rows on which a recurrence found no value in the other rows that it reads."""

    @property
    def rows(self) -> int:
        return sum(self.parents.values()) + self.no_value + self.no_start

    def __add__(self, other: "Blanks") -> "Blanks":
        both = Counter(self.parents) + Counter(other.parents)
        return Blanks(dict(both), self.no_value + other.no_value, self.no_start + other.no_start)


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    """Every concept's values, by name and in layer order."""

    columns: dict[str, Column]
    """A category gains any label that was given or copied although the model does not know it."""
    blanks: dict[str, Blanks]
    kept: dict[str, Mask]
    """The rows whose cell was given, not computed."""
    scope: Scope
    """The inputs, hidden columns and concepts, as expressions see them."""
    garbled: dict[str, Mask]
    """For some columns, the rows that are blank because some cell could not be read."""


def needed_inputs(graph: Graph) -> dict[str, Field]:
    """The inputs that some rule reads, in the graph's order."""
    read = {parent for concept in graph.concepts.values() for parent in concept.parents}
    return {name: field for name, field in graph.inputs.items() if name in read}


def needed_whole(graph: Graph) -> set[str]:
    """The columns that the rules across rows read or give, directly or not."""
    return {*graph.across, *graph.upstream(graph.across)}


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
    one has no value. A concept's own garbled cell counts as given. So do the cells of a
    dependency, which has nothing else to go by.

    The rows must be the whole table, unless `columns` holds the graph's hidden columns.
    """
    scope, local = Scope(rows), graph.within_row
    fields, has_hidden = local.fields, graph.hidden.keys() <= columns.keys()
    for name, field in needed_inputs(local if has_hidden else graph).items():
        if name not in columns:
            raise InputError(f"The table has no column {name!r}, which the model's rules read.")
        scope.values[name] = cells(scope, field, columns)
    prediction = Prediction({}, {}, {}, scope, dict(garbled or {}))
    stated = {
        name: cells(scope, concept.field, columns)
        for name, concept in graph.concepts.items()
        if name in columns and (given or concept.is_dependency)
    }
    for name in graph.concepts:
        kept = ~np.isnan(stated[name]) if name in stated else np.zeros(rows, np.bool_)
        prediction.kept[name] = kept | prediction.garbled.get(name, False) & (name in stated)
    for stage in graph.stages():
        concepts = [graph.concepts[name] for name in stage]
        hidden = {name: node for one in concepts for name, node in one.hidden.items()}
        if not has_hidden:
            if stage[0] in graph.recurrences:
                scope.values |= {name: stated.get(name, np.full(rows, np.nan)) for name in stage}
                _run_recurrence(concepts, prediction)
            add_hidden(hidden, scope, prediction.garbled)
        looping = {name for name, node in hidden.items() if {*stage} & {*parents(node)}}
        for name in stage:
            _compute(local.concepts[name], fields, stated.get(name), looping, prediction)
    return replace(
        prediction,
        columns={name: prediction.columns[name] for name in graph.concepts},
        blanks={name: prediction.blanks[name] for name in graph.concepts},
    )


def hidden_columns(graph: Graph, prediction: Prediction) -> Part:
    """What the rules read of other rows. Beside it, any of the rows can be predicted alone."""
    fields, scope = graph.within_row.fields, prediction.scope
    hidden = {name: as_column(fields[name], scope.values[name], scope) for name in graph.hidden}
    garbled = {name: rows for name, rows in prediction.garbled.items() if name in hidden}
    return Part(scope.rows, hidden, garbled)


def add_hidden(hidden: Mapping[str, Across], scope: Scope, lost: dict[str, Mask]) -> None:
    """Put hidden columns into a scope, and add to `lost` their rows that rest on a lost cell."""
    marked, marks = _marked(scope, lost)
    for name, node in hidden.items():
        scope.values[name] = scope.evaluate(node)
        if (test := reach(node, marks)) and (rows := marked.evaluate(test) == 1).any():
            lost[name] = rows


def _marked(scope: Scope, masks: Mapping[str, Mask]) -> tuple[Scope, dict[str, Expr]]:
    """The scope with the masks too, and what reads each. No column's name ends in a space."""
    added = {f"{name} ": mask.astype(float) for name, mask in masks.items()}
    return scope.holding(scope.rows, scope.values | added), {n: Ref(f"{n} ") for n in masks}


def _run_recurrence(concepts: list[Concept], prediction: Prediction) -> None:
    """Compute its columns, and then follow any garbled cell down the rows in the same way."""
    scope, kept, garbled = prediction.scope, prediction.kept, prediction.garbled
    run({c.name: Recurrent(c.formula, kept[c.name], partial(_tidy, c)) for c in concepts}, scope)
    if any(garbled.keys() & concept.parents for concept in concepts):
        own = {c.name: kept[c.name] & garbled.get(c.name, False) for c in concepts}
        marked, marks = _marked(scope, garbled | own)
        tests = {c.name: op("fill", reach(c.rule, marks) or Const(False), False) for c in concepts}
        run({f"{name} ": Recurrent(test, kept[name]) for name, test in tests.items()}, marked)
        garbled |= {name: marked.evaluate(marks[name]) == 1 for name in tests}


def _compute(
    concept: Concept,
    fields: Mapping[str, Field],
    stated: Floats | None,
    looping: Collection[str],
    prediction: Prediction,
) -> None:
    """Add a concept that reads one row alone. `looping` hidden columns are its recurrence's."""
    name, scope, formula = concept.name, prediction.scope, concept.formula
    computed, kept = scope.evaluate(formula), prediction.kept[name]
    is_noisy = any(fields[parent].is_temporal or is_hidden(parent) for parent in concept.parents)
    values = (_tidy if is_noisy or looping else as_cells)(concept, computed)
    if stated is not None:
        values = np.where(kept, stated, values)
    lost, causes = resting_on_garbled(concept, prediction.garbled, kept)
    if lost.any():
        values = np.where(lost, np.nan, values)
        prediction.garbled[name] = lost | prediction.garbled.get(name, False)
    values = scope.values[name] = values + 0.0  # never -0.0
    prediction.columns[name] = as_column(concept.field, values, scope)
    causes += _causes(formula, scope, np.isnan(computed) & ~kept & ~lost)
    unexplained = int(np.count_nonzero(np.isnan(values) & ~kept)) - causes.total()
    no_start = sum(causes.pop(hidden, 0) for hidden in looping)
    prediction.blanks[name] = Blanks(
        {n.strip(): k for n, k in causes.items()}, unexplained, no_start
    )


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


def parts_for(concepts: Collection[Concept], parts: Iterable[Part]) -> Iterable[Part]:
    """The parts, or if one of these concepts reads other rows, their columns as a single part."""
    if not any(concept.hidden for concept in concepts):
        return parts
    return [joined(parts, {name for one in concepts for name in (one.name, *one.parents)})]


def as_column(field: Field, values: Floats, scope: Scope) -> Column:
    """The values under the field, which gains any label among them that it lacks."""
    column = scope.decode(field, values)
    if not field.is_textual or not (lost := ~column.known & ~np.isnan(values)).any():
        return column
    labels = sorted({*field.labels, *scope.labels(values[lost])})
    return scope.decode(replace(field, labels=tuple(labels)), values)


@np.errstate(all="ignore")
def _tidy(concept: Concept, values: Floats) -> Floats:
    """A rule's values as cells, without the noise that dates and long sums leave in numbers.

    A date is so many days that the hours between two would come out as 7.99999999997.
    """
    if concept.field.kind is not Kind.NUMBER:
        return as_cells(concept, values)
    tidy = values.round(concept.field.decimals)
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
