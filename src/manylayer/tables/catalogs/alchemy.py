"""A database that SQLAlchemy reaches: a SQLite file or a server. It is only ever read."""

import re
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Any

import polars as pl
import sqlalchemy as sa

from manylayer.errors import InputError
from manylayer.files.urls import HIDDEN, Url
from manylayer.tables.catalogs.catalog import Catalog, DeclaredKey, StoredParts
from manylayer.tables.cells.notation import Notation
from manylayer.tables.formats.reading import read_file
from manylayer.tables.frames.series import to_series
from manylayer.tables.stored import Stored, store
from manylayer.tables.table_file import TableFile

CONNECT_SECONDS = 10
FETCHED_CELLS = 250_000
"""A driver gives each cell as an object, which takes ten times the room of a number."""

_MYSQL = ["SET SESSION TRANSACTION READ ONLY"]
_SETUP = {
    "postgresql": [
        # One snapshot, so that tables which are read in turn agree; and rows in one order.
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET LOCAL synchronize_seqscans = off",
    ],
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "oracle": ["SET TRANSACTION READ ONLY"],
}
_PLAIN_TYPES: dict[frozenset[type], type[pl.DataType]] = {
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
    frozenset({str}): pl.String,
}
_REFUSAL = re.compile("password|authenticat|access denied|login", re.IGNORECASE)


class SqlDatabase(Catalog):
    """One connection and one transaction, which is never committed."""

    def __init__(self, file: TableFile) -> None:
        self.file, self._secrets = file, list[str]()
        with self._reported("connect to"):
            self._connection = self._engine().connect()
        try:
            with self._reported("read"):
                for statement in _SETUP.get(self._connection.dialect.name, ()):
                    self._connection.exec_driver_sql(statement)
                self._inspector = sa.inspect(self._connection)
                super().__init__(file, sorted(self._inspector.get_table_names()))
        except InputError:
            self.close()
            raise
        self._schemas: dict[str, tuple[str, str]] = {}

    def others(self) -> list[str]:
        """The views, and as `schema.table` what the other schemas hold."""
        inspector = self._inspector
        with self._reported("read"):
            usual = {inspector.default_schema_name, "information_schema"}
            for schema in {*inspector.get_schema_names()} - usual:
                names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
                self._schemas |= {f"{schema}.{name}": (name, schema) for name in names}
            return [*inspector.get_view_names(), *sorted(self._schemas)]

    def primary_key(self, name: str) -> tuple[str, ...]:
        with self._reported("read"):
            key = self._inspector.get_pk_constraint(*self._place(name))
        return tuple(key["constrained_columns"])

    def references(self, name: str) -> list[DeclaredKey]:
        with self._reported("read"):
            keys = self._inspector.get_foreign_keys(*self._place(name))
        return [
            DeclaredKey(
                tuple(key["constrained_columns"]),
                ".".join(filter(None, (key["referred_schema"], key["referred_table"]))),
                tuple(key["referred_columns"]),
            )
            for key in keys
        ]

    def read(self, name: str, cells: int, *, is_held: bool) -> StoredParts:
        reader, shown = partial(self._parts, name), f"Table {name!r} of {self.file}"
        return read_file(self.file, cells, is_held=is_held, reader=reader, shown=shown)

    def close(self) -> None:
        self._connection.close()

    def _place(self, name: str) -> tuple[str, str | None]:
        return (name, None) if name in self.names else self._schemas.get(name, (name, None))

    def _parts(
        self, name: str, _: TableFile, cells: int, notation: Notation, *, is_held: bool
    ) -> Iterator[list[Stored]]:
        """The columns are given no types, so that a cell which breaks its type comes as it is."""
        own, schema = self._place(name)
        notation.has_true_numbers = True
        with self._reported("read"):
            names = [column["name"] for column in self._inspector.get_columns(own, schema)]
        columns: list[sa.ColumnClause[Any]] = [sa.column(_quoted(column)) for column in names]
        table = sa.table(_quoted(own), *columns, schema=schema and _quoted(schema))
        query = sa.select(table).order_by(*(table.c[key] for key in self.primary_key(name)))
        step = max(1, min(cells, FETCHED_CELLS) // len(names))
        with self._reported("read"):
            result = self._connection.execute(query.execution_options(stream_results=True))
        rows: Sequence[Any] = ()
        try:
            while True:
                with self._reported("read"):
                    is_first, rows = not rows, result.fetchmany(step)
                if rows or is_first:
                    given = zip(*rows, strict=True) if rows else [()] * len(names)
                    yield list(map(_stored, names, given))
                if not rows:
                    return
        finally:
            if not self._connection.closed:
                result.close()

    def _engine(self) -> sa.Engine:
        if not isinstance(given := self.file.path, Url):
            uri = f"{Path(self.file).absolute().as_uri()}?mode=ro"
            opener = partial(sqlite3.connect, uri, uri=True)
            return sa.create_engine("sqlite://", creator=opener, poolclass=sa.NullPool)
        try:
            url = sa.make_url(re.sub("^postgres:", "postgresql:", given.secret))
        except (ValueError, sa.exc.ArgumentError):
            url = None
        # Part of a password that is not escaped would be sent out as the name of a host.
        if not url or "@" in f"{url.host}{url.database}":
            raise InputError(
                f"{given} is not a database URL. Write one such as postgresql://user@host/name, "
                "with %40 for an @ in its password."
            )
        options = (one for values in url.normalized_query.values() for one in values)
        self._secrets = [url.password or "", *(one for one in options if one not in str(given))]
        if url.get_backend_name() in ("postgresql", "mysql") and url.drivername.isalpha():
            url = url.set(query={"connect_timeout": str(CONNECT_SECONDS), **url.query})
        try:
            return sa.create_engine(url, poolclass=sa.NullPool)
        except sa.exc.NoSuchModuleError:
            raise InputError(
                f"Cannot read {given}: SQLAlchemy has no dialect {url.drivername!r}. "
                "Check the URL, or install the dialect's package."
            ) from None
        except ImportError as error:
            is_ours = (error.name or "psycopg") == "psycopg"
            cure = "pip install 'manylayer[postgres]'" if is_ours else "Install it"
            raise InputError(
                f"Cannot read {given}: the driver {error.name or url.get_driver_name()} is not "
                f"installed. {'Run ' * is_ours}{cure}."
            ) from None

    @contextmanager
    def _reported(self, verb: str) -> Iterator[None]:
        """Turn a driver's error into one line. The error is not chained, as it may hold secrets."""
        try:
            with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
                yield
        except sa.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0].rstrip(".")
            is_refused = _REFUSAL.search(cause)
            for secret in filter(None, self._secrets):
                cause = cause.replace(secret, HIDDEN)
            cause = " ".join(cause.rpartition("failed: ")[2].removeprefix("FATAL:").split())
            if verb == "read" or not isinstance(self.file.path, Url):
                cure = "Check that it is whole, and that you may read it"
            elif is_refused:
                cure = "Check the user's name and the password"
            else:
                cure = "Check the URL, and that the server is running"
            raise InputError(f"Cannot {verb} {self.file}: {cause}. {cure}.") from None


def _quoted(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)


def _stored(name: str, values: Sequence[Any]) -> Stored:
    """Decimals are held as text, which keeps every digit, and are numbers in any output."""
    if (types := frozenset(map(type, values)) - {NoneType}) == {Decimal}:
        texts = [None if one is None else f"{one:f}" for one in values]
        return store([name], [pl.Series(texts, dtype=pl.String)], untyped=True)[0]
    return store([name], [_series(values, types)])[0]


def _series(values: Sequence[Any], types: frozenset[type]) -> pl.Series:
    """A column of one plain type, as most are, needs no look at each cell."""
    if dtype := _PLAIN_TYPES.get(types):
        with suppress(TypeError, OverflowError):
            return pl.Series(values, dtype=dtype, strict=len(types) == 1)
    return to_series(values)
