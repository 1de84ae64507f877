"""STL on a stream of text. It is online already, and needs only to be given typed columns."""

from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from manylayer.errors import warn
from manylayer.model.graph import Graph
from manylayer.online.stl import Stl
from manylayer.online.vocabulary import MOST_LABELS, TOO_MANY_LABELS
from manylayer.tables.cells.notation import Notation
from manylayer.tables.column import EMPTY, Column, Skipped
from manylayer.tables.names import quoted
from manylayer.tables.typed.reading import read_as
from manylayer.training.streams.learner import Listener, StreamEvent
from manylayer.training.streams.rows import TextRows


@dataclass(slots=True, eq=False)
class StlBlocks:
    stl: Stl
    skipped: dict[str, str] = field(default_factory=dict)
    warned: list[str] = field(default_factory=list)
    """The columns that have been warned about, since once is enough."""
    kept: TextRows = field(default_factory=TextRows)
    """This is always empty, since STL takes each row once."""

    def take(self, block: TextRows, targets: list[str], listener: Listener) -> int:
        names = (name for name in block.stated().cells if name not in self.skipped)
        notation = listener.notation and listener.notation.among(block.cells)
        if columns := [c for n in names if (c := self._read(block, n, n in targets, notation))]:
            self.stl.observe(columns, targets)
        elif len(block):
            self.stl.take_blank(len(block))
        for event in self.stl.events:
            if event.kind == "learned":
                listener.tell(StreamEvent(event.observation, "learned", event.concept))
        self.stl.events.clear()  # There is no end to failures.
        return len(block)

    def graph(self, rest: TextRows, targets: list[str], listener: Listener) -> Graph:
        draft = deepcopy(self)
        draft.take(rest, targets, listener)
        if not draft.stl.vocabulary.concepts:
            return Graph([], [], draft.skipped)
        if unlearned := draft.stl.unlearned:
            warn(f"STL has not learned {quoted(unlearned)} yet. It needs many more rows.")
        return draft.stl.graph(skipped=draft.skipped)

    def reads(self) -> set[str]:
        return set(self.stl.vocabulary.fields)

    def _read(
        self, block: TextRows, name: str, is_target: bool, notation: Notation | None
    ) -> Column | None:
        """A column as STL has had it so far, or as what it seems if it is new."""
        known = self.stl.vocabulary.fields.get(name)
        cells = block.readable(name)
        reading = read_as(known, cells) if known else block.infer(name, is_target=is_target)
        if isinstance(reading, Skipped) or reading.column.field.is_temporal:
            if reading != EMPTY:
                self.skipped[name] = (
                    reading.reason
                    if isinstance(reading, Skipped)
                    else f"a {reading.column.field.kind}"
                )
            return None
        if len(reading.column.field.labels) > MOST_LABELS and not is_target:
            if known:
                return self._within_limit(reading.column)
            self.skipped[name] = TOO_MANY_LABELS
            return None
        # A new label is no surprise to a learner.
        is_quiet = reading.column.field.labels or name in self.warned
        if not is_quiet and (warnings := block.warnings(reading, notation)):
            self.warned.append(name)
            warn(warnings[0])
        return reading.column

    def _within_limit(self, column: Column) -> Column:
        """The column with the labels that STL has no room for read as blanks."""
        if column.name not in self.warned:
            self.warned.append(column.name)
            warn(
                f"Column {column.name!r} has over {MOST_LABELS} labels, the most for STL, so the "
                "model has no value for later ones. The frontier learner takes more."
            )
        fewer = replace(column.field, labels=column.field.labels[:MOST_LABELS])
        return Column(fewer, np.where(column.values < MOST_LABELS, column.values, np.nan))
