"""From a database to one graph: its tables are read, their keys found, and each is learned."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import partial

import numpy as np

from manylayer.errors import InputError, warn
from manylayer.language.nodes import Function
from manylayer.learning.linked.columns import Columns, Rows
from manylayer.learning.linked.keys import find_relations
from manylayer.model.graph import Graph
from manylayer.model.passes import Parts, parts_of
from manylayer.parallel import Workers
from manylayer.progress import Progress
from manylayer.tables.database import Database
from manylayer.tables.formats.reading import NoRows
from manylayer.tables.links import owner_among
from manylayer.tables.names import match, quoted
from manylayer.tables.table import Table
from manylayer.threads import one_thread
from manylayer.training.linked.assembly import assembled
from manylayer.training.linked.learner import DatabaseLearner
from manylayer.training.settings import Settings
from manylayer.training.train import train_graph
from manylayer.training.training_set import Request, TrainingSet, read_training_set


def column_names(database: Database) -> dict[str, tuple[str, ...]]:
    """Each table's columns. One with no rows is left out."""
    names = {}
    for table in database.names:
        try:
            names[table] = next(parts_of(database.table(table))).names
        except NoRows:
            warn(f"The table {table!r} has no rows, so it is left out.")
    if not names:
        raise InputError(f"The tables {quoted(database.names)} have no rows to learn from.")
    owner = owner_among(names)
    for table, own in names.items():
        if twin := next((name for name in own if owner(name) != table), None):
            raise InputError(f"{twin!r} could be a column of two tables. Rename one of them.")
    return names


def train_database(
    database: Database,
    request: Request,
    settings: Settings,
    seed: int,
    progress: Progress | None = None,
    check: Callable[[Collection[str]], None] | None = None,
    *,
    share: bool = True,
    library: Sequence[Function] = (),
    time_limit: float | None = None,
    workers: Workers | None = None,
) -> Graph:
    """One graph of all the tables, whose columns are named `table.column`.

    `check` is shown those names before any work is spent on them.
    """
    deadline, names = time_limit and time.monotonic() + time_limit, column_names(database)
    everything, owner = [name for own in names.values() for name in own], owner_among(names)
    match(
        [*request.targets, *request.ignore, *filter(None, request[2:])],
        everything,
        owner="database",
    )
    if check:
        check(everything)
    match(settings, everything, owner="database")

    def tell(data: TrainingSet, own: Settings) -> TrainingSet:
        return data.told(own, share=share, library=library)

    def train(data: TrainingSet) -> Graph:
        left = deadline and round(max(deadline - time.monotonic(), 0.1), 1)
        return train_graph(data, seed, progress, left, workers=workers)

    with ExitStack() as stack:
        sets = {}
        for table in names:
            known = {name: one for name, one in settings.items() if owner(name) == table}
            parts = Parts(database.table(table))
            data = stack.enter_context(
                read_training_set(parts, partial(_request_for, request), known, seed, progress)
            )
            declared = database.primary_key(table)
            keys = dict.fromkeys(filter(None, (declared, *data.keys)))
            sets[table] = data._replace(keys=tuple(keys))
        columns = Columns({table: _rows(data) for table, data in sets.items()}, seed)
        with one_thread(), np.errstate(all="ignore"):
            relations = find_relations(columns, database.foreign_keys())
        learner = DatabaseLearner(
            sets, columns, relations, settings, tell, train, bool(request.targets)
        )
        graphs = learner.run()
        declared_keys = {table: database.primary_key(table) for table in sets}
        return assembled(graphs, sets, columns, relations, declared_keys, database.layout)


def _request_for(request: Request, table: Table) -> Request:
    """One table's share of what was asked."""
    names = table.names

    def own(patterns: Iterable[str]) -> list[str]:
        return [p for p in patterns if p in names or any(fnmatchcase(name, p) for name in names)]

    group, when = (name if name in names else None for name in (request.group, request.time))
    return Request(own(request.targets), own(request.ignore), group, when)


def _rows(data: TrainingSet) -> Rows:
    count = data.population.rows if data.population else len(data.columns[0].values)
    return Rows(count, data.fields, data.parts, data.keys)
