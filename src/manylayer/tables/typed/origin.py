"""Where some cells came from, which their reading and its messages need to know."""

from dataclasses import dataclass, field
from typing import SupportsIndex

from manylayer.tables.cells.notation import UNSETTLED, Notation
from manylayer.tables.column import Places


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """Some rows' place in their source, and what all the parts of that source share."""

    places: Places | None = None
    """`None` if they are all its rows, in order."""
    is_whole: bool = True
    notation: Notation = UNSETTLED
    has_durations: bool = False
    """The file declares the cells to be durations, which a column of numbers takes as days."""
    warned: dict[tuple[str, str], int] = field(default_factory=dict)
    """The offset of the part in which each warning about each column was first given."""

    def row(self, position: SupportsIndex) -> int:
        """The number by which the user knows a row."""
        return int(position if self.places is None else self.places[int(position)]) + 1


UNKNOWN = Origin()
