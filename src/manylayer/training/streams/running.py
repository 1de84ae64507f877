"""Following a file or a pipe to its end, saving now and then, and on the way out."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from manylayer.errors import InputError, quietly, warn
from manylayer.model import model_file
from manylayer.model.graph import Graph
from manylayer.tables import names
from manylayer.tables.cells.notation import Notation
from manylayer.tables.formats.chunks import name_of
from manylayer.tables.streamed.batches import Batch
from manylayer.tables.streamed.records import NOT_TEXT
from manylayer.tables.table_file import TableFile, layout_of
from manylayer.training.streams import checkpoint
from manylayer.training.streams.learner import Listener, StreamEvent
from manylayer.training.streams.resuming import Resumption
from manylayer.training.streams.stream import Stream, picked, reads_of

MOST_WARNINGS = 10
"""Malformed lines beyond so many are only counted."""

MODEL_SHARE = 0.1
"""The largest share of the running time that goes on writing interim models."""


class Stopped(Exception):
    """The user asked for the stream to stop."""


@dataclass(slots=True, eq=False)
class StreamRun:
    stream: Stream
    source: Path | None
    """The file to read, or None for standard input."""
    file: TableFile
    checkpoint: Path | None
    output: Path
    every: float
    """The seconds between checkpoints."""
    skip_malformed: bool
    tell: Callable[[StreamEvent], None]
    tell_resumed: Callable[[bool], None]
    """A function that is called on resuming, with whether the input is a new one."""
    tell_saved: Callable[[], None]
    is_stopping: Callable[[], bool]
    saved_rows: int = 0
    _saved_at: float = 0.0
    _modelled_rows: int = 0
    _next_model: float = 0.0
    _told: set[StreamEvent] = field(default_factory=set)
    """The events reported since the last block, which the next block may raise again."""
    _notation: Notation = field(init=False)

    def __post_init__(self) -> None:
        self._notation = Notation(self.file)

    def follow(self) -> None:
        """Learn until the rows end. However that turns out, the checkpoint is up to date."""
        stream, listener = self.stream, Listener(self._tell, self._pause, self._notation)
        self._saved_at, self.saved_rows = time.monotonic(), stream.rows
        try:
            resumption = Resumption(stream, self.source, self._pause)
            if stream.rows:
                self.tell_resumed(resumption.known is None)
            for batch in resumption.batches(self.file, self._notation):
                self._add(batch)
                resumption.advance(batch)
                self._pause()
                while stream.step(listener):
                    self._told.clear()
                    self._pause()
                self._refresh_model()
        except (InputError, Stopped):
            self._save()
            raise
        self._save()

    def finish(self) -> Graph:
        """Save the model of the rows so far."""
        stream, file = self.stream, name_of(self.source)
        if not stream.rows:
            raise InputError(f"There are no rows in {file}. A stream needs at least one.")
        graph = stream.graph(Listener(self._tell, notation=self._notation))
        unmet = [t for t in stream.options.targets if not picked([t], graph.concepts)]
        for target in unmet:
            why = graph.skipped.get(target, "no row states it")
            warning = f"Column {target!r} cannot be learned ({why})."
            seen = stream.waiting.cells
            hint = (
                None
                if target in seen or target in graph.skipped
                else names.suggestion(target, seen)
            )
            if not graph.concepts:
                raise InputError(f"{warning} {hint or 'Name another target.'}")
            warn(f"{warning} {hint}" if hint else warning)
        self._save_model(graph)
        return graph

    def _add(self, batch: Batch) -> None:
        stream = self.stream
        if batch.is_header and not stream.rows:
            self._check_header(list(batch.cells))
        if batch.problem:
            self._skip(batch.problem)
        if batch.cells or batch.rows:
            stream.add(batch.rows, batch.cells)

    def _check_header(self, header: list[str]) -> None:
        try:
            names.match([*self.stream.options.targets, *self.stream.options.ignore], header)
        except InputError as error:
            if sum(not name.startswith("unnamed") for name in header) > 1:
                raise
            raise InputError(
                f"{error} A stream's header must come first, so delete any title above it."
            ) from None

    def _skip(self, problem: str) -> None:
        """Count a malformed line, if that is allowed."""
        is_undecoded = problem.endswith(f"{NOT_TEXT}.")
        recode = "Name the file's encoding, as in --encoding cp1252"
        if not self.skip_malformed:
            cure = f"{recode}, or mend the line" if is_undecoded else "Mend it"
            raise InputError(f"{problem} {cure}, or give --skip-malformed.")
        self.stream.malformed += 1
        if self.stream.malformed <= MOST_WARNINGS:
            warn(f"{problem} It is skipped." + f" {recode}, to read it." * is_undecoded)

    def _tell(self, event: StreamEvent) -> None:
        if (gist := event._replace(row=0)) not in self._told:
            self._told.add(gist)
            self.tell(event)

    def _pause(self, *_progress: object) -> None:
        """Stop or save if that is due. It is called wherever the stream can be saved."""
        if self.is_stopping():
            raise Stopped
        if time.monotonic() - self._saved_at >= self.every and self.stream.rows > self.saved_rows:
            self._save()
            self.tell_saved()

    def _save(self) -> None:
        if self.checkpoint and self.stream.rows:
            checkpoint.save(self.stream, self.checkpoint)
        self._saved_at, self.saved_rows = time.monotonic(), self.stream.rows

    def _save_model(self, graph: Graph) -> None:
        """Save the model, and the checkpoint too if the columns that the model reads differ."""
        profile = replace(graph.profile, layout=layout_of(self.file))
        model_file.save(graph.changed(profile=profile), self.output)
        if (reads := reads_of(graph)) != self.stream.modelled:
            self.stream.modelled = reads
            self._save()

    def _refresh_model(self) -> None:
        """After a checkpoint, write the model so far: an endless stream has no last one."""
        began = time.monotonic()
        if self.saved_rows <= self._modelled_rows or began < self._next_model:
            return
        with quietly():
            graph = self.stream.graph(Listener(self._tell, self._pause, self._notation))
        if graph.concepts:
            self._save_model(graph)
        self._modelled_rows = self.stream.rows
        self._next_model = began + (time.monotonic() - began) / MODEL_SHARE
