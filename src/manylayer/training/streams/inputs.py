"""The files and pipes that a stream has read, so that none is counted twice.

A pipe has no name, so an input is known by its first lines.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from msgspec import Struct

from manylayer.tables.limits import MOST_ROW_BYTES
from manylayer.tables.streamed.batches import Position
from manylayer.training.streams.rows import Count

OPENING_LINES = 64
MOST_INPUTS = 10_000


class Opening(Struct, frozen=True, forbid_unknown_fields=True):
    """A digest of an input's first lines: enough to know them again, too little to guess them."""

    bits: str = ""
    """One bit for each line, by which a slow pipe soon shows that it is another input."""
    checksum: int = 0

    @classmethod
    def of(cls, lines: Sequence[bytes]) -> "Opening":
        bits = "".join(str(zlib.crc32(line) % 2) for line in lines)
        return cls(bits, zlib.crc32(b"".join(lines)))


class Input(Struct, frozen=True, forbid_unknown_fields=True):
    """How far one input has been read."""

    position: Position = Position()
    opening: Opening = Opening()
    rows: Count = 0
    since: Count = 0
    """While this is the latest input, all of the stream's rows after this number came from it."""


class Reader:
    """An input's bytes, whose first lines are noted as they pass."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.lines: list[bytes] = []
        self._start = b""
        self._chunks = map(self._noted, chunks)
        self._ahead: list[bytes] = []

    def __iter__(self) -> Iterator[bytes]:
        return chain(self._ahead, self._chunks)

    def recognise(self, known: Sequence[Input], pause: Callable[[], None]) -> Input | None:
        """The latest of these inputs that began the same way. It looks no further than it must."""
        for earlier in reversed(known):
            count = len(earlier.opening.bits)
            while len(self.lines) < count and self._may_be(earlier.opening) and self._look():
                pause()
            # Any table of these columns has the same header.
            if count > 1 and Opening.of(self.lines[:count]) == earlier.opening:
                return earlier
        return None

    def _may_be(self, opening: Opening) -> bool:
        return len(self._start) < MOST_ROW_BYTES and opening.bits.startswith(
            Opening.of(self.lines).bits
        )

    def _look(self) -> bool:
        if chunk := next(self._chunks, None):
            self._ahead.append(chunk)
        return chunk is not None

    def _noted(self, chunk: bytes) -> bytes:
        if chunk and len(self.lines) < OPENING_LINES and len(self._start) < MOST_ROW_BYTES:
            self._start += chunk
            lines = self._start.splitlines(keepends=True)[:OPENING_LINES]
            self.lines = [line.rstrip(b"\r\n") for line in lines if line.endswith((b"\r", b"\n"))]
        return chunk
