"""A DuckDB file, opened read-only by DuckDB's own client, which gives its rows as Arrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from manylayer.errors import InputError
from manylayer.tables.arrow import from_arrow
from manylayer.tables.catalogs.catalog import Catalog, DeclaredKey, StoredParts
from manylayer.tables.cells.notation import Notation
from manylayer.tables.formats.reading import read_file
from manylayer.tables.stored import Stored
from manylayer.tables.table_file import TableFile

_TABLES = """SELECT table_schema, table_name, table_type FROM information_schema.tables
    WHERE table_catalog = current_database() ORDER BY ALL"""
_KEYS = """SELECT constraint_column_names, referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE schema_name = ? AND table_name = ? AND constraint_type = ?"""


class DuckDatabase(Catalog):
    """A DuckDB file's tables. Its views may read no other file, and load no extension."""

    def __init__(self, file: TableFile) -> None:
        self.file = file
        with self._reported():
            self._connection = duckdb.connect(
                str(Path(file).absolute()), read_only=True, config={"enable_external_access": False}
            )
            found = self._connection.execute(_TABLES).fetchall()
        self._places = {_name(schema, name): (schema, name) for schema, name, _ in found}
        super().__init__(file, (n for s, n, sort in found if (s, sort) == ("main", "BASE TABLE")))

    def others(self) -> list[str]:
        return [name for name in self._places if name not in self.names]

    def primary_key(self, name: str) -> tuple[str, ...]:
        return next((tuple(columns) for columns, *_ in self._keys(name, "PRIMARY KEY")), ())

    def references(self, name: str) -> list[DeclaredKey]:
        schema, _ = self._places[name]
        return [
            DeclaredKey(tuple(columns), _name(schema, table), tuple(key))
            for columns, table, key in self._keys(name, "FOREIGN KEY")
        ]

    def read(self, name: str, cells: int, *, is_held: bool) -> StoredParts:
        reader, shown = partial(self._parts, name), f"Table {name!r} of {self.file}"
        return read_file(self.file, cells, is_held=is_held, reader=reader, shown=shown)

    def close(self) -> None:
        self._connection.close()

    def _keys(self, name: str, sort: str) -> list[tuple[Any, ...]]:
        with self._reported():
            return self._connection.execute(_KEYS, [*self._places[name], sort]).fetchall()

    def _parts(
        self, name: str, _: TableFile, cells: int, __: Notation, *, is_held: bool
    ) -> Iterator[list[Stored]]:
        order = ", ".join(map(_quoted, self.primary_key(name)))
        table = ".".join(map(_quoted, self._places[name]))
        with self._reported(), self._connection.cursor() as cursor:
            rows = cursor.sql(f"SELECT * FROM {table}" + (f" ORDER BY {order}" if order else ""))
            batches = rows.to_arrow_reader(max(1, cells // len(rows.columns)))
            is_empty = True
            for batch in batches:
                is_empty = False
                yield from_arrow(pa.table(batch))
            if is_empty:
                yield from_arrow(batches.schema.empty_table())

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"Cannot read {self.file}: {cause}. "
                "Check that it is whole, and that no other connection has it open."
            ) from None


def _name(schema: str, table: str) -> str:
    return table if schema == "main" else f"{schema}.{table}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
