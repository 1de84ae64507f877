"""Where some cells came from, which their reading and its messages need to know."""

from dataclasses import dataclass, field
from typing import SupportsIndex

from manylayer.tables.stored import Places


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """Some rows' place in their source. Its parts share the one record of what was warned of."""

    places: Places | None = None
    """`None` if they are all its rows, in order."""
    is_whole: bool = True
    told: dict[str, int] = field(default_factory=dict)
    """The offset of the part in which each column's doubt was first warned of."""

    def row(self, position: SupportsIndex) -> int:
        """The number by which the user knows a row."""
        return int(position if self.places is None else self.places[int(position)]) + 1


WHOLE = Origin()
