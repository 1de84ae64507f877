"""Keys: the columns whose values tell a table's rows apart, and the rows that repeat one."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import Column, Places
from manylayer.tables.table import Table

Hashes = NDArray[np.uint64]
Key = tuple[str, ...]

COMBINED_COLUMNS, LONGEST_KEY = 6, 3
"""A key of several columns is sought among the first few that are no key alone."""

GLANCED_ROWS, WATCHED_ROWS = 256, 100_000


def hashes(cells: pl.Series) -> Hashes:
    """Numbers that are equal where the cells are. A blank, which is like no other, is 0."""
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return np.zeros(len(cells), np.uint64)
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = cells.cast(pl.String).str.strip_chars().replace("", None)
    hashed = cells.hash().to_numpy() | np.uint64(1)
    return np.where(cells.is_null().to_numpy(), np.uint64(0), hashed)


def find_keys(table: Table, columns: Iterable[Column]) -> tuple[Key, ...]:
    """A table's keys, leaving out any that holds a shorter one or one of its typed amounts."""
    amounts = {column.name for column in columns if column.field.decimals}
    names = [name for name in table.names if name not in amounts]
    keys: list[Key] = [(name,) for name in names if _is_key(table, [name])]
    alone = {name for (name,) in keys}
    rest = [name for name in names if name not in alone][:COMBINED_COLUMNS]
    for length in range(2, LONGEST_KEY + 1):
        for key in combinations(rest, length):
            if not any(map(set(key).issuperset, keys)) and _is_key(table, key):
                keys.append(key)
    return tuple(keys)


class KeyWatch:
    """Which of some keys stay unique as a long table's parts go by.

    Only the lowest hashes are kept. Equal rows are kept or dropped together, so a key that repeats
    more than now and then is found out.
    """

    def __init__(self, keys: Iterable[Key]) -> None:
        self._kept = {key: np.empty(0, np.uint64) for key in keys}

    @property
    def keys(self) -> tuple[Key, ...]:
        return tuple(self._kept)

    def see(self, part: Table) -> None:
        for key, kept in list(self._kept.items()):
            joint = _joint([part.stored(name).cells for name in key])
            both = np.sort(np.concatenate([kept, joint[joint > 0]]))
            self._kept[key] = both[:WATCHED_ROWS].copy()
            if (both[1:] == both[:-1]).any():
                del self._kept[key]


class Repeats:
    """The keys of the rows so far, each as a 64-bit hash beside its first row."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._known, self._rows = np.empty(0, np.uint64), np.empty(0, np.intp)

    def among(self, part: Table) -> tuple[Places, Places]:
        """The positions in the next part that repeat a key, and where in the table it first was."""
        joint = _joint([as_text(part.stored(name).cells) for name in self.names])
        rows = np.concatenate([self._rows, part.places])
        both = np.concatenate([self._known, joint])
        self._known, firsts, inverse = np.unique(both, return_index=True, return_inverse=True)
        self._rows = rows[firsts]
        earlier = self._rows[inverse[len(both) - part.rows :]]
        at = np.flatnonzero((earlier != part.places) & (joint > 0))
        return at, earlier[at]


def _is_key(table: Table, names: Iterable[str]) -> bool:
    """Whether no two rows hold the same in these columns, where two or more hold something."""
    columns = [table.stored(name).cells for name in names]
    for rows in (GLANCED_ROWS, table.rows):
        stated = (joint := _joint([cells.head(rows) for cells in columns]))[joint > 0]
        if len(np.unique(stated)) < len(stated):
            return False
    return len(stated) > 1


def _joint(columns: list[pl.Series]) -> Hashes:
    """One hash for each row, which is 0 where any of its cells is blank."""
    parts = [hashes(cells) for cells in columns]
    if len(parts) == 1:
        return parts[0]
    joint = pl.DataFrame(parts, orient="col").hash_rows().to_numpy() | np.uint64(1)
    return np.where(np.all(parts, axis=0), joint, np.uint64(0))
