"""The rows of a long table that are in some sample, with their cells as they came."""

from collections.abc import Callable

from manylayer.tables.column import Mask, Places
from manylayer.tables.table import Table


class Reservoir:
    """Holds rows as parts go by, and drops those that `is_wanted` no longer picks."""

    def __init__(self, is_wanted: Callable[[Places], Mask]) -> None:
        self._is_wanted = is_wanted
        self._pieces: list[Table] = []

    def add(self, part: Table, rows: Mask) -> None:
        if rows.any() or not self._pieces:
            self._pieces.append(part if rows.all() else part.take(rows))
        # Sifting copies every row, so it waits until there are half as many again.
        if 2 * sum(piece.rows for piece in self._pieces[1:]) > self._pieces[0].rows:
            self._pieces = [self.table()]

    def table(self) -> Table:
        """The rows that are still wanted, in their order."""
        table = Table.join(self._pieces)
        wanted = self._is_wanted(table.places)
        return table if wanted.all() else table.take(wanted)
