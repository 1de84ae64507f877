"""What every source of named tables offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from manylayer.errors import InputError
from manylayer.tables.names import find, respelled
from manylayer.tables.stored import Stored
from manylayer.tables.table_file import TableFile

StoredParts = tuple[Iterator[list[Stored]], bool]
"""A table's parts, and whether one part is all that there is."""


class DeclaredKey(NamedTuple):
    """A foreign key as a database declares it, in the names of the two tables' own columns."""

    columns: tuple[str, ...]
    table: str
    key: tuple[str, ...]


class Catalog(ABC):
    """An open source of tables.

    Attributes:
        names: The tables that are read unless others are asked for.
    """

    def __init__(self, file: TableFile, names: Iterable[str]) -> None:
        self.file, self.names = file, list(names)

    @abstractmethod
    def read(self, name: str, cells: int, *, is_held: bool) -> StoredParts:
        """One pass over a table, as `read_file` makes over a file."""

    def others(self) -> list[str]:
        """What is read only if it is asked for by name, as a view is."""
        return []

    def primary_key(self, name: str) -> tuple[str, ...]:
        return ()

    def references(self, name: str) -> list[DeclaredKey]:
        return []

    def close(self) -> None:
        return None

    def find(self, name: str) -> str:
        """The table of this name, however it is spelled here."""
        known = self.names if name in self.names else [*self.names, *self.others()]
        spelled = next(iter(respelled([name], known)), name)
        return find(spelled, known, owner=f"source {self.file}", noun="table")

    def chosen(self) -> list[str]:
        """The tables that the user asked for, or else all."""
        if not (names := list(dict.fromkeys(map(self.find, self.file.tables or self.names)))):
            raise InputError(f"{self.file} holds no table. Check that it is the right database.")
        return names
