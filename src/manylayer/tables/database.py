"""Several tables that are read together. Their columns go by `table.column`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from manylayer.tables.catalogs.catalog import Catalog
from manylayer.tables.catalogs.opening import open_catalog
from manylayer.tables.frames.reading import are_tables
from manylayer.tables.links import ForeignKey, qualified
from manylayer.tables.names import find, names_of, respelled
from manylayer.tables.table import LazyTable, Table, read_parts, read_table, tables_of
from manylayer.tables.table_file import as_file, layout_of


class Database:
    """The tables of a folder, a workbook, a database or a dict of dataframes.

    Attributes:
        names: The tables that were asked for, or else all.
    """

    def __init__(self, source: Catalog | Mapping[object, object]) -> None:
        self._catalog = source if isinstance(source, Catalog) else None
        self.layout = replace(layout_of(self._catalog and self._catalog.file), tables=None)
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

    def wanted(self, names: Iterable[str]) -> list[str]:
        """Those of a model's tables that the user asked for, or else all of them."""
        if not (self._catalog and self._catalog.file.tables):
            return list(names)
        return [name for name in names if respelled([name], self.names) or name in self.names]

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
        """The foreign keys that the database declares among these tables."""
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


@contextmanager
def several_tables(source: object) -> Iterator[Database | None]:
    """The source's tables if there are several. One alone is read as any file is."""
    with open_database(source) as database:
        if database and database.names[1:]:
            yield database
            return
    yield None
