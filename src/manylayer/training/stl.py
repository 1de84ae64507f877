"""Tables as streams: a whole one to go round, or the next batch of an endless one."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from manylayer.errors import InputError, warn
from manylayer.model.graph import Graph
from manylayer.online.stl import Stl
from manylayer.online.vocabulary import MOST_LABELS, TOO_MANY_LABELS
from manylayer.progress import Progress
from manylayer.tables.column import EMPTY, IDENTIFIER, Column, Field, Kind, Skipped
from manylayer.tables.names import quoted
from manylayer.tables.table import Table
from manylayer.training.training_set import TrainingSet, cannot_learn


def cycle(
    stl: Stl,
    training_set: TrainingSet,
    *,
    shuffle: bool = True,
    limit: int | None = None,
    progress: Progress | None = None,
    time_limit: float | None = None,
) -> Graph:
    """Go round a table until there is no more to learn, and warn of what is left undone."""
    if limit is not None and not (isinstance(limit, Integral) and limit > 0):
        raise InputError(f"max_observations must be a whole number, 1 or more, not {limit!r}.")
    unfit = unfit_inputs(training_set)
    columns = [column for column in training_set.columns if column.name not in unfit]
    rows = len(columns[0].values)
    order = stl.state.random().permutation(rows) if shuffle else np.arange(rows)
    shuffled = [column.take(order) for column in columns]
    stl.cycle(shuffled, training_set.targets, limit, progress, time_limit)
    after = f"After {stl.state.observations:,} observations"
    if stl.unlearned:
        warn(f"{after}, STL has not learned {quoted(stl.unlearned)}.")
    elif limit is None and not stl.is_settled:
        warn(f"{after}, STL has learned every concept but has not finished pruning.")
    return stl.graph(columns, training_set.skipped | unfit)


def observe(
    stl: Stl, inputs: Table, concepts: Table, names: Sequence[str], skipped: dict[str, str]
) -> dict[str, Column]:
    """Take a batch in which the inputs go by `names`, and return its columns as they were read.

    An input that is in `skipped` is left out, and one that cannot be used is added to it.
    """
    if shared := [name for name in concepts.names if name in names]:
        raise InputError(f"Column {shared[0]!r} is both an input and a concept. Rename one.")
    places = [(inputs, *pair) for pair in zip(inputs.names, names, strict=True)]
    places += [(concepts, name, name) for name in concepts.names]
    columns = {}
    for table, header, name in places:
        if name in skipped or (column := _read(stl, table, header, name)) == EMPTY:
            continue
        if isinstance(column, Column):
            columns[name] = column
        elif table is concepts:
            raise cannot_learn(name, column.reason)
        else:
            skipped[name] = column.reason
    if columns:
        stl.observe(list(columns.values()), concepts.names)
    else:
        stl.take_blank(max(inputs.rows, concepts.rows) if places else 1)
    return columns


def _read(stl: Stl, table: Table, name: str, known_as: str) -> Column | Skipped:
    """Read a column as STL has had it so far, or as what it seems if it is new."""
    if field := stl.vocabulary.fields.get(known_as):
        column = table.read_as(replace(field, name=name))
    elif isinstance(inferred := table.infer(name, keep=True), Skipped):
        return inferred
    elif why := why_unusable((column := inferred).field):
        return Skipped(why)
    return Column(replace(column.field, name=known_as), column.values)


def why_unusable(field: Field) -> str | None:
    """Why a linear unit can neither read nor give a column of this kind, if it cannot."""
    if field.kind is Kind.TEXT:
        return IDENTIFIER.reason
    return f"a {field.kind}" if field.is_temporal else None


def unfit_inputs(training_set: TrainingSet) -> dict[str, str]:
    """The inputs that linear units cannot read, each with the reason. Such a target is refused."""
    unfit = {}
    for field in (column.field for column in training_set.columns):
        if why := why_unusable(field):
            if field.name in training_set.targets:
                raise cannot_learn(field.name, why)
            unfit[field.name] = why
        elif len(field.labels) > MOST_LABELS and field.name not in training_set.targets:
            unfit[field.name] = TOO_MANY_LABELS
    return unfit
