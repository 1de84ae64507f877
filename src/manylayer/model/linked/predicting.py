"""`predict`, `evaluate` and `explain` for a graph of several tables."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from manylayer.errors import InputError
from manylayer.language.hidden import as_joined, is_hidden
from manylayer.language.nodes import Expr, parents
from manylayer.model.explaining import explain_row
from manylayer.model.explanation import Step
from manylayer.model.graph import Graph
from manylayer.model.linked.joining import Joiner
from manylayer.model.linked.splitting import SplitGraph, links_in
from manylayer.model.predicting import Predictions, evaluate_table, predict_table
from manylayer.model.scoring import Evaluation
from manylayer.tables.database import Database, open_database
from manylayer.tables.names import quoted
from manylayer.tables.table import LazyTable, Table
from manylayer.tables.table_file import remembering


@contextmanager
def database_for(graph: Graph, source: object) -> Iterator[Database]:
    """The tables that a graph is to be run on."""
    with open_database(remembering(source, graph.profile.layout)) as database:
        if database is None:
            raise InputError(
                f"The model joins the tables {quoted([*graph.profile.tables])}, and was given one. "
                "Give a folder, a workbook, a database or a dict of dataframes."
            )
        yield database


def evaluate_source(graph: Graph, source: object) -> list[Evaluation]:
    """`evaluate_table`, for a graph of one table or of several, whose links are as recorded."""
    if not graph.profile.tables:
        return evaluate_table(graph, source)
    with database_for(graph, source) as database:
        return Predictor(graph, database, given=True).evaluations()


def explain_source(
    graph: Graph, source: object, row: int, targets: Collection[str], changes: Mapping[str, object]
) -> list[Step]:
    """`explain_row`, for a graph of one table or of several."""
    if not graph.profile.tables:
        return explain_row(graph, source, row, targets, changes)
    with database_for(graph, source) as database:
        return Predictor(graph, database, targets).steps(row, targets, changes)


class Predictor(Joiner):
    """Links read the other tables' concepts as they are computed.

    Attributes:
        targets: For each table that is wanted, the concepts to fill in.
    """

    def __init__(
        self, graph: Graph, database: Database, targets: Iterable[str] = (), *, given: bool = False
    ) -> None:
        super().__init__(SplitGraph(graph), database)
        names, owner, self._given = graph.match(targets) or graph.concepts, self.split.owner, given
        self.targets = {
            table: [name for name in names if owner(name) == table]
            for table in database.wanted(self.split.tables_of(names))
        }
        if not self.targets:
            raise InputError("The model computes no column of these tables. Choose others.")

    def predictions(self, table: str, *, proba: bool) -> Predictions:
        """One table's predictions, whose parts hold links until `plain` removes them."""
        local, source = self._ready(table, self.targets[table])
        return Predictions(local, source, self.targets[table], given=self._given, proba=proba)

    def frames(self, *, proba: bool) -> dict[str, Any]:
        """Each table with its concepts, as the kind of dataframe that came in."""
        found = {}
        for table, names in self.targets.items():
            local, source = self._ready(table, names)
            filled = predict_table(local, source, names, given=self._given, proba=proba)
            found[table] = plain(table, filled).to_native()
        return found

    def evaluations(self) -> list[Evaluation]:
        ready = (self._ready(table, names) for table, names in self.targets.items())
        return [one for local, source in ready for one in evaluate_table(local, source)]

    def steps(
        self, row: int, targets: Collection[str], changes: Mapping[str, object]
    ) -> list[Step]:
        """The steps behind a row of the one table that is wanted."""
        (table, names), *others = self.targets.items()
        if others:
            raise InputError(
                f"The tables {quoted([*self.targets])} all have rules. Say whose row to explain, "
                "by naming a concept with -t or a table with --from."
            )
        return explain_row(*self._ready(table, names), row, names if targets else (), changes)

    def holding(self, table: str, exprs: Sequence[Expr]) -> LazyTable:
        reads = (name for expr in exprs for name in parents(as_joined(expr)))
        if not (names := [name for name in reads if name in self.split.graph.concepts]):
            return self.joined(table, links_in(exprs))
        local, source = self._ready(table, names, exprs)
        return LazyTable(
            lambda _: iter(Predictions(local, source, names, given=self._given, proba=False))
        )

    def causes(self, table: str, name: str) -> Collection[str]:
        local = self.split.local(table)
        return [other for other in local.upstream([name]) if other in local.inputs]

    def _ready(
        self, table: str, names: Collection[str], exprs: Iterable[Expr] = ()
    ) -> tuple[Graph, LazyTable]:
        local = self.split.local(table).up_to(names)
        return local, self.joined(table, [*self.split.links_of(local), *links_in(exprs)])


def plain(table: str, part: Table) -> Table:
    """A table's part as its user knows it: without links, and under its own names."""
    return part.narrowed({name for name in part.names if not is_hidden(name)}).unprefixed(
        f"{table}."
    )
