"""Counting a text's lines as they are read, so that a limit is met before any is parsed."""

from collections.abc import Iterable, Iterator

import numpy as np

from manylayer.tables import limits


class Meter:
    """Passes on the chunks of a format that has a row on each line, while they are in bounds."""

    def __init__(self, chunks: Iterable[bytes], file: str) -> None:
        self._chunks, self.file = iter(chunks), file
        self._size = self._lines = self._line_size = 0
        self._width = self._header_lines = 0

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._chunks:
            chars = np.frombuffer(chunk, np.uint8)
            ends = np.flatnonzero((chars == ord("\n")) | (chars == ord("\r")))
            sizes = np.diff(ends, prepend=-1 - self._line_size, append=len(chunk)) - 1
            if sizes.max() > limits.MOST_ROW_BYTES:
                raise limits.long_row(self.file)
            self._size, self._line_size = self._size + len(chunk), int(sizes[-1])
            self._lines += int(np.count_nonzero(sizes[:-1]))
            self._check()
            yield chunk

    def expect(self, width: int, header_lines: int = 0) -> None:
        """Say how many cells each line after the header becomes."""
        limits.check_columns(width, self.file)
        self._width, self._header_lines = width, header_lines
        self._check()

    def _check(self) -> None:
        cells = (self._lines - self._header_lines) * self._width
        limits.check_sparseness(cells, self._size, self.file)
