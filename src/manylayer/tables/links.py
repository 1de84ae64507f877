"""How the tables of a database are named and linked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from manylayer.errors import InputError


@dataclass(frozen=True, slots=True)
class ForeignKey:
    """Some columns of one table, whose values name a row of another by its `key`."""

    columns: tuple[str, ...]
    key: tuple[str, ...]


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
