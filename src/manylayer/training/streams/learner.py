"""What a stream asks of a learner, and what the learner has to tell."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from manylayer.model.graph import Graph
from manylayer.progress import Progress
from manylayer.tables.cells.notation import Notation
from manylayer.training.streams.rows import TextRows


class StreamEvent(NamedTuple):
    """Something that happened to a concept."""

    row: int
    kind: Literal["learned", "relearned", "rewired", "lost", "changed"]
    """`lost` has no rule any more. `changed` stopped holding at this row."""
    concept: str
    rule: str = ""


class Listener(NamedTuple):
    tell: Callable[[StreamEvent], None] = lambda event: None
    progress: Progress | None = None
    """A function that is called during long work. If it raises, the learner stays as it was."""
    notation: Notation | None = None
    """How the file that the rows came from writes numbers, which shows if any may be misread."""


class BlockLearner(Protocol):
    kept: TextRows
    """The rows that the learner holds on to."""

    def reads(self) -> set[str]:
        """The columns that the learner's rules read so far."""

    def take(self, block: TextRows, targets: list[str], listener: Listener) -> int:
        """Learn from the block's first rows, at least one, and say how many they were."""

    def graph(self, rest: TextRows, targets: list[str], listener: Listener) -> Graph:
        """The model if the stream ended with these rows. Asking changes nothing."""
