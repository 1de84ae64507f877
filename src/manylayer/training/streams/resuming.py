"""Reading an input from where the stream left it."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from manylayer.tables.cells.notation import Notation
from manylayer.tables.formats.chunks import is_replayable, read_chunks
from manylayer.tables.streamed.batches import Batch, batches_of
from manylayer.tables.table_file import TableFile
from manylayer.training.streams.inputs import MOST_INPUTS, OPENING_LINES, Input, Opening, Reader
from manylayer.training.streams.rows import TextRows
from manylayer.training.streams.stream import Stream


class Resumption:
    """One input, new or met before, and the stream's record of it.

    A file must be one that the stream knows, unless it is the first. A pipe may be any.
    """

    def __init__(self, stream: Stream, source: Path | None, pause: Callable[[], None]) -> None:
        self._stream, self._source = stream, source
        self._reader = Reader(read_chunks(source))
        self.known = self._reader.recognise(stream.inputs, pause)
        if self.known is None and stream.inputs and is_replayable(source):
            self.known = stream.inputs[-1]
        is_latest = self.known is not None and self.known is stream.inputs[-1]
        self._input = self.known or Input()
        if not is_latest:
            self._input = replace(self._input, since=stream.rows)
        self._others = [other for other in stream.inputs if other is not self.known][-MOST_INPUTS:]

    def batches(self, options: TableFile, notation: Notation) -> Iterator[Batch]:
        """The batches that are new. The old ones give back the cells that were withheld."""
        stream, start, held = self._stream, self._input, self._stream.held
        names = [name for name in held.cells if held.has_stand_ins(name)]
        wanted = held.numbers[held.numbers > start.since]
        # Format 1 has no count of an input's rows.
        is_replayed = bool(names and len(wanted)) or not start.rows
        batches = batches_of(
            self._source, options, start.position, notation, self._reader, replay=is_replayed
        )
        found, count, is_behind = TextRows(), 0, is_replayed
        for batch in batches:
            if batch.is_old:
                cells = {name: batch.cells[name] for name in names if name in batch.cells}
                old = TextRows.arriving(stream.rows - start.rows + count + 1, batch.rows, cells)
                found, count = found + old.where(np.isin(old.numbers, wanted)), count + batch.rows
                yield Batch(0, {}, start.position, is_old=True)
                continue
            if is_behind:
                stream.hold(held.restored(found))
                self._input, is_behind = replace(start, rows=count), False
            yield batch

    def advance(self, batch: Batch) -> None:
        """Record that the stream has taken a batch."""
        if batch.is_old or not (batch.rows or self._input.rows or batch.problem):
            return
        opening = self._input.opening
        if len(opening.bits) < OPENING_LINES:
            opening = Opening.of(self._reader.lines[: batch.end.lines])
        self._input = Input(batch.end, opening, self._input.rows + batch.rows, self._input.since)
        self._stream.inputs = [*self._others, self._input]
