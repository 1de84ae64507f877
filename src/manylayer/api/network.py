"""The learned model as its user holds it: a thin front over the graph."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from manylayer.errors import InputError
from manylayer.files import Access, StrPath, locked
from manylayer.listings.rules import headline, listing
from manylayer.model import binding, model_file
from manylayer.model.checking.audit import Audit
from manylayer.model.explaining import steps_frame
from manylayer.model.graph import Graph
from manylayer.model.linked.checking import DatabaseAudit
from manylayer.model.linked.predicting import (
    Predictor,
    database_for,
    evaluate_source,
    explain_source,
)
from manylayer.model.predicting import predict_table, scores_frame
from manylayer.model.summary import summarise
from manylayer.tables.frames.results import like
from manylayer.tables.table import Table
from manylayer.training.options import listed
from manylayer.training.settings import SettingsSource, read_settings

if TYPE_CHECKING:
    from manylayer.report.composing import Report


class Network:
    """Rules that compute concepts from inputs, layer by layer. Print one to read them.

    It comes from `learn`, `load` or an estimator's `network_`. Its methods take a table as `learn`
    does and find the columns by name.

    >>> import manylayer
    >>> parts = {"a": [3, 14, 15, 92, 65, 35, 89, 79], "b": [27, 18, 28, 45, 90, 4, 52, 36]}
    >>> table = parts | {"total": [30, 32, 43, 137, 155, 39, 141, 115]}
    >>> network = manylayer.learn(table, "total")
    >>> print(network)
    1 column is calculated by a rule.
    <BLANKLINE>
    layer 1  total = a + b  exact  8 rows
    <BLANKLINE>
    >>> network.predict({"a": [1, 2], "b": [10, 20]})["total"].to_list()
    [11, 22]
    """

    def __init__(self, graph: Graph, access: Access | None = None) -> None:
        self._graph, self._access = graph, access or Access()

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that were given. A table needs only those that some rule reads."""
        return tuple(self._graph.inputs)

    @property
    def concepts(self) -> dict[str, dict[str, Any]]:
        """Each learned column by name, lowest layer first, as `show --format json` describes it.

        Among its keys are `layer`, `parents`, `rule`, `status`, `size`, `rows` and `score`.
        """
        return {concept["name"]: concept for concept in summarise(self._graph)["concepts"]}

    def predict(
        self,
        table: object,
        *,
        targets: str | Iterable[str] = (),
        given: bool = False,
        proba: bool = False,
    ) -> Any:
        """Compute concepts from the inputs.

        Args:
            table: The rows to predict.
            targets: The concepts to compute, by name or glob. The table needs only the inputs
                that they rest on. By default, all of them.
            given: Keep the concept cells that are not blank, and let them feed later layers.
            proba: Add a column `P(concept=label)` for each class of each concept that has classes.

        Returns:
            The same rows and columns, with absent concepts appended, as the kind of table that
            came in. A path or a dict gives a Polars frame. A model of several tables gives a dict
            of those that have concepts, by name.
        """
        if (graph := self._graph).profile.tables:
            with database_for(graph, table) as database:
                return Predictor(graph, database, listed(targets), given=given).frames(proba=proba)
        filled = predict_table(self._graph, table, listed(targets), given=given, proba=proba)
        return filled.to_native()

    def evaluate(self, table: object) -> Any:
        """Score each concept whose true values the table holds.

        Args:
            table: The rows to score on.

        Returns:
            A dataframe of the table's kind, else of Polars, with a row for each concept: its
            `name`, `metric` (accuracy or r2), labelled `rows` and a rule's `exceptions`; its score
            `from_inputs`, `given_parents` and by the best constant (`baseline`); how many rows came
            out as `blanks`; and for a yes/no concept its `f1`.
        """
        return like(table, scores_frame(evaluate_source(self._graph, table)))

    def check(
        self,
        table: object,
        *,
        keys: str | Iterable[str] = (),
        tolerance: float = 0.0,
        accept: object = None,
        ignore: str | Iterable[str] = (),
    ) -> Any:
        """Find the cells that break a rule, and not those downstream of them.

        A cell that a rule needs is wrong too if it cannot be read, or is blank in a column that
        had no blanks when learned.

        Args:
            table: The rows to check.
            keys: The columns that identify a row. If they did when learned, a repeat is wrong.
            tolerance: Also pass a number that is off by at most this much.
            accept: An earlier result, or the path of one. It adds a column `accepted`, which is
                true for the cells that it lists with the same wrong value.
            ignore: Columns to pass over, by name or glob: a rule's own, or an input and so the
                rules that read it.

        Returns:
            A dataframe of the table's kind, else of Polars, with a row for each wrong cell: its
            `row` (from 1), keys and `column`; its `actual` and `expected` values, as text unless
            every concept is a number; the `rule`; and any `suspect`, an input whose new value
            would mend several rules at once. `actual` is blank for a cell that has no value.
            A workbook's cells also have their `sheet`, and their address as `cell`.
            For a model of several tables, each line starts with its `table`.

        Raises:
            InputError: If the table lacks a column that a rule needs, or nothing can be checked.
        """
        graph, options = self._graph, (listed(keys), tolerance, accept, listed(ignore))
        if graph.profile.tables:
            with database_for(graph, table) as database:
                found = Table.join(DatabaseAudit(graph, database, *options).lines())
            return like(table, found.to_native())
        audit = Audit(graph, *options)
        lines = (batch.lines for batch in audit.batches(table))
        return like(table, Table.join(lines).to_native())

    def explain(
        self,
        table: object,
        row: int,
        *,
        targets: str | Iterable[str] = (),
        changes: Mapping[str, object] | None = None,
    ) -> Any:
        """Give the tree of rules behind one row, with the values that they compute.

        Args:
            table: The table that holds the row.
            row: The row, counted from 1.
            targets: The concepts to explain, by name or glob. By default, all of them.
            changes: Values to put in place of inputs or concepts, to ask "what if".

        Returns:
            A dataframe of the table's kind, else of Polars, with a row for each `step`, followed
            by those that it reads at the next `depth`. Each has its `kind` and its `value` as
            text, and where they apply: a statistical term's `share`, the value `before` the
            changes, a `recorded` cell that differs, the `rule`, and a `note` such as the band.
        """
        if not isinstance(changes, Mapping | None):
            raise InputError("The changes must be a dict of values, such as {'net': 120}.")
        steps = explain_source(self._graph, table, row, listed(targets), changes or {})
        return like(table, steps_frame(steps))

    def update(
        self,
        table: object = None,
        targets: str | Iterable[str] | None = None,
        *,
        revise: str | Iterable[str] = (),
        drop: str | Iterable[str] = (),
        ignore: str | Iterable[str] = (),
        settings: SettingsSource = None,
        share: bool = True,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> "Network":
        """Give a new network that has also learned from this table. The old rows are not needed.

        Old concepts are building blocks even where the table lacks their columns. If its rows
        contradict an old rule, there is a warning and the rule stays.

        Args:
            table: The new rows. Only `drop` needs none.
            targets: The columns to learn, by name or glob. With nothing named here, to revise or
                to drop, it finds the new columns that follow a rule.
            revise: Old concepts to learn again from this table. A rule that it does not contradict
                stays, and so does a branch that none of its rows takes.
            drop: Old concepts whose rules are taken out, so that they are inputs.
            ignore: Columns to leave out.
            settings: What is known already, as `learn` takes it.
            share: Offer old rules as functions and for new siblings of old inputs; form families.
            seed: The same network, table and seed give the same result.
            n_jobs: How many processes search for rules, as `learn` takes it.
        """
        from manylayer.parallel import Workers
        from manylayer.training.updating import update

        with Workers(n_jobs) as workers:
            result = update(
                self._graph,
                table,
                targets,
                revise=revise,
                drop=drop,
                ignore=ignore,
                settings=read_settings(settings),
                share=share,
                seed=seed,
                workers=workers,
            )
        return Network(result.graph, Access.of(self._access, table, settings))

    def bind(self, concept: str, name: str, columns: Mapping[str, str]) -> "Network":
        """Give a new network in which a concept is also applied to other columns, untrained.

        Args:
            concept: The concept to copy. Those between it and the columns are copied too.
            name: What to call the copy.
            columns: For inputs or concepts that it rests on, what to read instead. A name that the
                network lacks becomes an input.

        >>> import manylayer
        >>> deck = {"c1": list(range(52)), "rank": [card % 13 for card in range(52)]}
        >>> network = manylayer.learn(deck, "rank")
        >>> network.bind("rank", "rank_c3", {"c1": "c3"}).concepts["rank_c3"]["rule"]
        'c3 mod 13'
        """
        if not isinstance(columns, Mapping):
            raise InputError("The columns must be a dict from old to new, such as {'c1': 'c3'}.")
        self._graph.check_one_table("bind")
        return Network(binding.bind(self._graph, concept, name, columns), self._access)

    def report(
        self, table: object = None, *, title: str = "Learned rules", keys: str | Iterable[str] = ()
    ) -> "Report":
        """Describe the network on one HTML page that works offline.

        Args:
            table: Rows to check for wrong cells, and to plot the statistical concepts on.
            title: The page's heading.
            keys: The columns that name a wrong cell's row, as `check` takes them.

        Returns:
            The page, which a notebook shows in place. It has `save(path)`, and its text as `html`.
        """
        from manylayer.report.composing import Report, compose_for

        page = compose_for(self._graph, table, title, keys=listed(keys))
        return Report(page, Access.of(self._access, table))

    def to_sql(
        self,
        table: str = "data",
        *,
        dialect: str = "duckdb",
        checks: bool = False,
        keys: str | Iterable[str] = (),
        order: str | Iterable[str] = (),
        guard_overflow: bool = True,
        rename: Mapping[str, str] | None = None,
    ) -> str:
        """Write one SQL query that computes every concept, a step for each layer.

        Args:
            table: The table to read, such as `shop.orders` or `{{ ref('orders') }}`. For a
                model of several, the one to compute or check; by default, all are checked.
            dialect: `duckdb`, `postgres`, `sqlite` or `spark`; or `bigquery` or `snowflake`,
                which have not been run.
            checks: Return the wrong cells instead, each with `column`, `actual` and `expected`.
            keys: The columns to return beside the results. By default, every column that the
                model was learned beside.
            order: The columns that sort the rows as the file had them. A rule that reads earlier
                rows needs them, unless its own `order=` left no ties when it was learned.
            guard_overflow: Give NULL where arithmetic passes 1e308, as `predict` does, rather
                than infinity or the engine's error. Without it the SQL is shorter.
            rename: For some of the model's columns, the names that the database has for them.
        """
        from manylayer.export.sql.joins import joined_sql
        from manylayer.export.sql.query import to_sql

        if not isinstance(table, str):
            raise InputError("to_sql takes the name of a database table, such as 'shop.orders'.")
        if not isinstance(rename, Mapping | None):
            raise InputError("rename takes a dict, such as {'Units Sold': 'units_sold'}.")
        write = joined_sql if self._graph.profile.tables else to_sql
        return write(
            self._graph,
            table,
            str(dialect),
            checks=checks,
            keys=listed(keys),
            order=listed(order),
            guard_overflow=guard_overflow,
            rename=rename,
        )

    def save(self, path: StrPath) -> None:
        """Write the model to `path` as readable JSON, whole or not at all."""
        with self._access.enforced(), locked(path):
            model_file.save(self._graph, path)

    def __str__(self) -> str:
        return "\n".join("".join(span.text for span in line) for line in listing(self._graph))

    def __repr__(self) -> str:
        return f"<Network: {headline(self._graph)}>"

    def _repr_svg_(self) -> str | None:
        from manylayer.report.diagram import draw
        from manylayer.report.page import render_diagram

        return render_diagram(draw(self._graph)) if self._graph.concepts else None


def load(path: StrPath) -> Network:
    """Read the model that `Network.save` or `manylayer learn` wrote to `path`. No code is run.

    Raises:
        InputError: If the file is missing or damaged, or comes from a newer version.
    """
    return Network(model_file.load(path), Access.of(path))
