"""Several tables that are read together. Their columns go by `table.column`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

from manylayer.errors import InputError
from manylayer.tables.catalogs.catalog import Catalog
from manylayer.tables.catalogs.opening import open_catalog
from manylayer.tables.frames.reading import are_tables
from manylayer.tables.names import find, names_of, respelled
from manylayer.tables.table import LazyTable, Table, read_parts, read_table, tables_of
from manylayer.tables.table_file import as_file


class ForeignKey(NamedTuple):
    """Some columns of one table, whose values name a row of another by its `key`."""

    columns: tuple[str, ...]
    key: tuple[str, ...]


class Database:
    """The tables of a folder, a workbook, a database or a dict of dataframes.

    Attributes:
        names: The tables that were asked for, or else all.
    """

    def __init__(self, source: Catalog | Mapping[object, object]) -> None:
        self._catalog = source if isinstance(source, Catalog) else None
        self._held: dict[str, Table] = {}
        if isinstance(source, Catalog):
            self.names = source.chosen()
        else:
            self.names = names_of(source)
            self._frames = dict(zip(self.names, source.values(), strict=True))

    def find(self, name: str) -> str:
        """What a model's table is called here."""
        if self._catalog:
            return self._catalog.find(name)
        spelled = next(iter(respelled([name], self.names)), name)
        return find(spelled, self.names, owner="dict", noun="table")

    def table(self, name: str) -> LazyTable:
        """A table under this name. A short one is read only once."""
        return LazyTable(partial(self._parts, name, self.find(name)))

    def frame(self, name: str) -> object:
        """The dataframe that a table was given as, if it was."""
        return None if self._catalog else self._frames[self.find(name)]

    def primary_key(self, name: str) -> tuple[str, ...]:
        """The one that the database declares, if any."""
        return qualified(name, self._catalog.primary_key(name)) if self._catalog else ()

    def foreign_keys(self) -> Iterator[ForeignKey]:
        """Those that the database declares among these tables."""
        for name in self.names if self._catalog else ():
            for columns, other, key in self._catalog.references(name) if self._catalog else ():
                other = next(iter(respelled([other], self.names)), other)
                if other in self.names:
                    target = qualified(other, key) or self.primary_key(other)
                    yield ForeignKey(qualified(name, columns), target)

    def _parts(self, name: str, own: str, cells: int) -> Iterator[Table]:
        if name not in self._held:
            if not self._catalog:
                self._held[name] = read_table(self._frames[own]).prefixed(f"{name}.")
            else:
                parts, is_whole = self._catalog.read(own, cells, is_held=False)
                tables = (one.prefixed(f"{name}.") for one in tables_of(parts, is_whole=is_whole))
                if not is_whole:
                    return tables
                self._held[name] = next(tables)
        return read_parts(self._held[name], cells)


@contextmanager
def open_database(source: object) -> Iterator[Database | None]:
    """The source's tables, or None if it is a file or dataframe of one."""
    if are_tables(source):
        yield Database(source)
    elif not isinstance(source, str | os.PathLike):
        yield None
    elif catalog := open_catalog(as_file(source), sheets=True):
        with closing(catalog):
            yield Database(catalog)
    else:
        yield None


def qualified(table: str, columns: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{table}.{column.strip()}" for column in columns)


def owner_among(tables: Iterable[str]) -> Callable[[str], str]:
    """A function that gives a column's table. A table's own name may hold a dot."""
    longest_first = sorted(tables, key=len, reverse=True)

    def owner(column: str) -> str:
        for table in longest_first:
            if column.startswith(f"{table}."):
                return table
        raise InputError(
            f"{column!r} is in none of the tables. Name a column as table.column, "
            f"such as {f'{longest_first[-1]}.{column}'!r}."
        )

    return owner
