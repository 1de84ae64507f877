"""A training set with hidden columns, which hold what its rules may read of other rows."""

import warnings
from collections import ChainMap
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.hidden import is_hidden, outermost
from manylayer.language.nodes import Expr, parents
from manylayer.learning.across.derived import Derived, hiding
from manylayer.model.prediction import cells
from manylayer.tables.column import Column, Kind, Part
from manylayer.threads import one_thread
from manylayer.training.training_set import TrainingSet

SCREENED_CELLS = 3_000_000
"""Of a larger table, only the first rows are searched for what to read of other rows."""


def derived_columns(data: TrainingSet, seed: int) -> list[Derived]:
    """The hidden columns that given rules need, or that look like part of a target's rule."""
    knowledge, served = data.knowledge, dict[Expr, Collection[str]]()
    for helper in knowledge.helpers:
        served |= dict.fromkeys(outermost(helper), data.fields.keys())
    targets = [name for name in data.targets if name not in knowledge.rules]
    if data.is_ordered and (targets or not data.targets):
        served = {**_proposed(data, targets, seed), **served}
    for rule in knowledge.rules.values():
        served = dict.fromkeys(outermost(rule), ()) | served
    exprs = [expr for expr in served if data.fields.keys() >= {*parents(expr)}]
    scope = _whole(data, {name for expr in exprs for name in parents(expr)}) if exprs else Scope(0)
    return [Derived.of(expr, served[expr], scope, data.fields) for expr in exprs]


def with_hidden(data: TrainingSet, derived: Sequence[Derived]) -> TrainingSet:
    """The training set with these before its own columns. They were computed on all its rows."""
    if not derived:
        return data
    data = data._replace(knowledge=hiding(data.knowledge, derived))
    return with_columns(data, [one.column for one in derived])


def with_columns(data: TrainingSet, hidden: Sequence[Column]) -> TrainingSet:
    """The training set with some columns of all its rows before its own."""
    if (population := data.population) is None:
        return data._replace(columns=[*hidden, *data.columns])

    def parts() -> Iterator[Part]:
        done = 0
        for part in population.parts():
            rows = slice(done, done := done + part.rows)
            own = {column.name: column.take(rows) for column in hidden}
            yield part._replace(columns=ChainMap(own, part.columns))  # type: ignore[arg-type]

    columns = [*(column.take(population.sampled) for column in hidden), *data.columns]
    whole = population._replace(parts=parts)
    return data._replace(columns=columns, population=whole)


def _proposed(data: TrainingSet, targets: Collection[str], seed: int) -> dict[Expr, set[str]]:
    from manylayer.learning.across.proposals import proposals
    from manylayer.learning.variable import Variable

    fields = {
        n: f for n, f in data.fields.items() if f.kind is not Kind.TEXT or not data.population
    }
    scope = _whole(data, fields, SCREENED_CELLS / max(len(fields), 1))
    columns = [
        Variable(field, scope.values[name], {scope.code(label): label for label in field.labels})
        for name, field in sorted(fields.items(), key=lambda pair: is_hidden(pair[0]))
    ]
    with one_thread(), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # of means over no rows
        return proposals(columns, targets, seed) if columns else {}


def _whole(data: TrainingSet, names: Collection[str], most: float = np.inf) -> Scope:
    """A scope over these columns of all the rows, or of enough parts to make so many."""
    scope, fields, rows = Scope(0), data.fields, 0
    pieces = {name: list[np.ndarray]() for name in names}
    for part in data.parts():
        for name, own in pieces.items():
            own.append(cells(scope.holding(part.rows, {}), fields[name], part.columns))
        if (rows := rows + part.rows) >= most:
            break
    return scope.holding(rows, {name: np.concatenate(own) for name, own in pieces.items()})
