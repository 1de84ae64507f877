"""A stream: rows wait until they fill a block, and the learner takes one block at a time.

A block's length follows from the rows before it and from nothing else. That is why neither the
batches in which rows arrive nor a stop and a resumption can change the model.
"""

from collections.abc import Iterable, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from typing import Literal, TypeAlias

import polars as pl

from manylayer.errors import InputError, quietly
from manylayer.language.labels import unnamed
from manylayer.model.graph import Graph
from manylayer.model.profile import Profile
from manylayer.model.text_columns import with_text_columns
from manylayer.tables.cells.texts import is_stated
from manylayer.tables.column import EMPTY, IGNORED
from manylayer.training.streams.frontier import FrontierBlocks
from manylayer.training.streams.inputs import Input
from manylayer.training.streams.learner import BlockLearner, Listener
from manylayer.training.streams.rows import TextRows
from manylayer.training.streams.withholding import withheld

FIRST_BLOCK, BLOCK = 256, 4096
"""Blocks double from the first length to the second, so that the first rules come soon."""

MOST_COLUMNS = 5000
"""The most columns. JSON keys that are really data, such as dates, would fill the memory."""

LearnerName: TypeAlias = Literal["frontier", "stl"]


@dataclass(frozen=True, slots=True)
class StreamOptions:
    """What a stream was started with, and must be resumed with. Columns are names or globs."""

    targets: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    learner: LearnerName = "frontier"
    seed: int = 0
    share: bool = True


@dataclass(slots=True, eq=False)
class Stream:
    options: StreamOptions
    learner: BlockLearner
    waiting: TextRows = field(default_factory=TextRows)
    """The rows that the learner has not taken yet, under every column that has appeared."""
    rows: int = 0
    """How many rows have arrived, including those that wait."""
    ignored: list[str] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    """The files and pipes that the rows came from, the latest last."""
    malformed: int = 0
    """How many lines were skipped."""
    modelled: list[str] = field(default_factory=list)
    """The columns that its latest model reads."""
    complete: list[str] = field(default_factory=list)
    """The columns that have had no blank."""

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        """A pickle holds no more than a checkpoint does."""
        saved = self.for_saving()
        if any(map(saved.held.has_stand_ins, saved.held.cells)):
            with quietly():
                saved = replace(self, modelled=reads_of(self.graph(Listener()))).for_saving()
        return None, {part.name: getattr(saved, part.name) for part in fields(saved)}

    def __deepcopy__(self, memo: dict[int, object]) -> "Stream":
        """A copy stays in this process, so it is whole."""
        return Stream(*(deepcopy(getattr(self, part.name), memo) for part in fields(self)))

    @classmethod
    def start(cls, options: StreamOptions) -> "Stream":
        if options.learner == "frontier":
            return cls(options, FrontierBlocks(options.seed, options.share))
        from manylayer.online.stl import Stl
        from manylayer.training.streams.stl import StlBlocks

        return cls(options, StlBlocks(Stl.start(seed=options.seed)))

    @property
    def targets(self) -> list[str]:
        return picked(self.options.targets, self.waiting.cells)

    @property
    def held(self) -> TextRows:
        """The rows that the learner keeps, and then those that wait."""
        return self.learner.kept + self.waiting

    def hold(self, rows: TextRows) -> None:
        """Replace the cells of the rows that are held."""
        kept, learner = self.learner.kept, copy(self.learner)
        learner.kept = TextRows(kept.numbers, {n: rows.cells[n][: len(kept)] for n in kept.cells})
        waiting = {name: rows.cells[name][len(kept) :] for name in self.waiting.cells}
        self.learner, self.waiting = learner, TextRows(self.waiting.numbers, waiting)

    def for_saving(self) -> "Stream":
        """A copy without the free text and identifiers that no rule reads."""
        saved = replace(self)
        saved.hold(withheld(self.held, {*self.targets, *self.modelled, *self.learner.reads()}))
        if isinstance(saved.learner, FrontierBlocks):
            saved.learner.state = saved.learner.state.without_unread_fields()
        return saved

    def add(self, rows: int, cells: Mapping[str, pl.Series]) -> None:
        """Add rows to those that wait. They may state any columns, old or new."""
        ignored = picked(self.options.ignore, dict.fromkeys([*self.ignored, *cells]))
        used = {name: column for name, column in cells.items() if name not in ignored}
        names = dict.fromkeys([*self.waiting.cells, *used])
        if len(names) > MOST_COLUMNS:
            raise InputError(
                f"The stream has over {MOST_COLUMNS:,} columns. Leave some out with --ignore."
            )
        new = TextRows.arriving(self.rows + 1, rows, used)
        if rows:
            earlier = self.complete if self.rows else names
            self.complete = [name for name in earlier if is_stated(new.column(name)).all()]
        joined = self.waiting + new
        self.waiting = TextRows(joined.numbers, {name: joined.cells[name] for name in names})
        self.rows, self.ignored = self.rows + rows, ignored[:MOST_COLUMNS]

    def step(self, listener: Listener) -> bool:
        """Let the learner take a block, if one is full."""
        if len(self.waiting) < self._block:
            return False
        taken = self.learner.take(self.waiting[: self._block], self.targets, listener)
        self.waiting = self.waiting[taken:]
        return True

    def graph(self, listener: Listener) -> Graph:
        """The model so far. If more than a block is waiting, the rest has no part in it."""
        graph = self.learner.graph(self.waiting[: self._block], self.targets, listener)
        unused = (name for name in self.waiting.cells if name not in graph.layers)
        skipped = {name: graph.skipped.get(name, EMPTY.reason) for name in unused}
        skipped |= dict.fromkeys(self.ignored, IGNORED.reason)
        seen = {name: one.labels for name, one in graph.fields.items()}
        concepts = (
            replace(one, other_labels=unnamed(one.rule, seen)) if one.is_rule else one
            for one in graph.concepts.values()
        )
        complete = tuple(name for name in self.complete if name in seen)
        return with_text_columns(Graph(graph.inputs.values(), concepts, skipped, Profile(complete)))

    @property
    def _block(self) -> int:
        return min(max(self.rows - len(self.waiting), FIRST_BLOCK), BLOCK)


def reads_of(graph: Graph) -> list[str]:
    return sorted({name for concept in graph.concepts.values() for name in concept.parents})


def picked(patterns: Iterable[str], names: Iterable[str]) -> list[str]:
    """The names that any pattern picks. Unlike a table's, a stream's names may be yet to come."""
    known, exact = list(names), set(patterns)
    globs = exact.difference(known)
    return [n for n in known if n in exact or any(fnmatchcase(n, glob) for glob in globs)]
