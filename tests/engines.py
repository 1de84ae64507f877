"""Real databases, each holding one temporary table, and what they ought to answer."""

import sqlite3
from datetime import date, datetime, time, timedelta
from itertools import count

import duckdb
import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from manylayer.model.prediction import predict
from manylayer.model.values import time_text
from manylayer.tables.column import Kind

EPOCH = datetime(1970, 1, 1)
TYPES = {bool: "boolean", int: "bigint", float: "float8", date: "date", datetime: "timestamp"}
TYPES |= {time: "time", timedelta: "interval"}

DATABASES = ["duckdb", "sqlite", "postgres"]
SPARK = pytest.param("spark", marks=pytest.mark.warehouse)

also_in_spark = pytest.mark.parametrize("engine", [*DATABASES, SPARK], indirect=True)
"""Spark takes a second or more for a query, so it runs only the tests that ask for it."""


class Engine:
    """`postgres` is the connection string of a server that is there for the tests."""

    def __init__(self, dialect, postgres=None):
        self.dialect = dialect
        self.connection = {
            "duckdb": lambda: duckdb.connect(config={"threads": 1}),
            "sqlite": lambda: sqlite3.connect(":memory:"),
            "postgres": lambda: psycopg.connect(postgres, autocommit=True),
        }[dialect]()
        self._table = None

    def load(self, rows, name="data", types=None):
        """Replace the table by a list of dicts. By default, types follow from the cells."""
        run, table = self.connection.execute, quoted(name)
        if self._table:
            run(f"DROP TABLE IF EXISTS {self._table}")
        found = {
            key: next((type(r[key]) for r in rows if r[key] is not None), str) for key in rows[0]
        }
        kinds = {key: TYPES.get(kind, "text") for key, kind in found.items()} | (types or {})
        run(
            f"CREATE TEMP TABLE {table} ({', '.join(f'{quoted(k)} {t}' for k, t in kinds.items())})"
        )
        self._table, cells = table, [list(row.values()) for row in rows]
        if self.dialect == "duckdb":
            self.connection.from_arrow(pa.Table.from_pylist(rows)).create_view("staged")
            run(f"INSERT INTO {table} SELECT * FROM staged")
        elif self.dialect == "sqlite":
            cells = [list(map(for_sqlite, row)) for row in cells]
            marks = ", ".join("?" * len(kinds))
            self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", cells)
        else:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in cells:
                    copy.write_row(row)

    def query(self, sql):
        """The result as a list of dicts."""
        cursor = self.connection.execute(sql)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


class Spark:
    """An `Engine` that is a local session, whose table is a Parquet file."""

    dialect = "spark"

    def __init__(self, session, folder):
        self.session, self._files = session, (folder / f"{k}.parquet" for k in count())

    def load(self, rows, name="data", types=None):
        """Parquet has no intervals, so times are text. `types` are Spark's, to cast columns to."""
        rows = [
            {key: for_sqlite(c) if isinstance(c, time | timedelta) else c for key, c in row.items()}
            for row in rows
        ]
        pq.write_table(pa.Table.from_pylist(rows), file := next(self._files))
        table = self.session.read.parquet(str(file))
        for key, type_ in (types or {}).items():
            table = table.withColumn(key, table[key].cast(type_))
        table.createOrReplaceTempView("`" + name.replace("`", "``") + "`")

    def query(self, sql):
        return self.session.sql(sql).toArrow().to_pylist()


def for_sqlite(cell):
    """It holds dates and times as text."""
    if isinstance(cell, timedelta):
        return time_text(cell / timedelta(days=1))
    return str(cell) if isinstance(cell, date | time) else cell


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def module(source):
    """The names that exported Python defines."""
    names = {}
    exec(source, names)
    return names


def cells(column):
    """A column as a database would hold it, to the last bit."""
    field = column.field
    spell = {
        Kind.NUMBER: float,
        Kind.FLAG: lambda value: field.spelling[int(value)],
        Kind.DATE: lambda value: EPOCH + duration(value),
        Kind.TIME: duration,
        Kind.DURATION: duration,
    }.get(field.kind, lambda value: field.labels[int(value)])
    return [None if np.isnan(value) else spell(value) for value in column.values.tolist()]


def duration(days):
    return timedelta(milliseconds=round(days * 86_400_000))


def typed(field, cell):
    """An export's cell as `cells` gives it, whichever type its engine has for a date or a time."""
    if cell is None or not field.is_temporal or isinstance(cell, timedelta):
        return cell
    if field.kind is Kind.DATE:
        return datetime.fromisoformat(str(cell))
    hours, minutes, seconds = map(float, str(cell).removeprefix("-").split(":"))
    size = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return -size if str(cell)[0] == "-" else size


def rows_of(columns):
    """The columns as a list of dicts, numbered under `id`."""
    names = ["id", *(column.name for column in columns)]
    numbered = enumerate(zip(*map(cells, columns), strict=True), 1)
    return [dict(zip(names, (number, *row), strict=True)) for number, row in numbered]


def predicted(graph, columns):
    """Each concept's cells, as manylayer itself computes them."""
    prediction = predict(graph, len(columns[0].values), {one.name: one for one in columns})
    return {name: cells(column) for name, column in prediction.columns.items()}


def by_column(rows, concepts):
    rows = sorted(rows, key=lambda row: row["id"])
    return {name: [typed(one.field, row[name]) for row in rows] for name, one in concepts.items()}
