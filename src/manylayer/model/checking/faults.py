"""What a check finds: the wrong cells, and what became of each rule on each row."""

from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import NamedTuple

from manylayer.language.nodes import Value


class Cause(StrEnum):
    """Why a cell is wrong."""

    BROKEN = "broken"  # It is not what a rule gives.
    GARBLED = "garbled"  # It holds something that cannot be read.
    MISSING = "missing"  # It is blank, in a column that never was.
    REPEATED = "repeated"  # An earlier row has the same key.
    DANGLING = "dangling"  # It is a key that points to no row.


class Suspect(NamedTuple):
    """Another cell, and a value for it that would mend several wrong cells at once."""

    column: str
    value: Value
    row: int | None = None
    """Its row in the whole table, from 1, where that need not be the wrong cell's."""

    @property
    def place(self) -> str:
        return f" in row {self.row}" if self.row else ""


class Fault(NamedTuple):
    """A wrong cell. `values.cell_text` writes its values as their column does."""

    row: int
    """The cell's row, counted from 1."""
    column: str
    actual: Value
    """What the cell holds, or `None` if it is garbled, missing or repeated."""
    expected: Value
    """`None` if no rule gives it. For a repeated key, the first row that has it."""
    rule_of: str
    """The concept whose rule shows it: its own, or for a cell without one, a rule that reads it.

    Where a key or another table's rule shows it, this is the text of that.
    """
    suspects: tuple[Suspect, ...] = ()
    cause: Cause = Cause.BROKEN


@dataclass(frozen=True, slots=True)
class Account:
    """What became of one rule. Each row is counted once."""

    held: int = 0
    broke: int = 0
    no_value: int = 0
    """Rows with a new label, a blank in a column that has had some, or a division by zero."""
    unchecked: int = 0
    """Rows on which the rule's cell, or one that it reads, is garbled or missing."""

    @property
    def checked(self) -> int:
        return self.held + self.broke

    def __add__(self, other: "Account") -> "Account":
        return Account(*map(sum, zip(astuple(self), astuple(other), strict=True)))
