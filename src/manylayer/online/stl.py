"""The stream-to-layers algorithm: Table 1 of Utgoff and Stracuzzi, "Many-Layered Learning" (2002).

Every concept that a stream names gets a linear unit. A unit that is right for long enough is
learned, and starts shedding the sources that it can do without. One that stays wrong for too long
is connected to all that has been learned since. The layers are what comes of that race.
"""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from manylayer.model.graph import Graph
from manylayer.online import decisions
from manylayer.online.constants import Constants
from manylayer.online.conversion import to_graph
from manylayer.online.features import Feature, LinearUnit
from manylayer.online.feeding import BLOCK, feed
from manylayer.online.state import BIAS, COPY, WINDOW, State
from manylayer.online.vocabulary import Vocabulary
from manylayer.progress import Progress
from manylayer.tables.column import Column, Floats

MOST_DEAD_ENDS = 2
"""A unit is stuck once it has failed this often running with nothing new to read."""

MOST_WORK = 3 * 10**10
"""Where a table's cycling has no other limit, it ends at this many uses of a connection."""

STRIDE = 250_000
"""The most observations between two reports of progress, or two chances to interrupt."""


class Event(NamedTuple):
    """Something that happened to a unit."""

    observation: int
    """How many observations had been taken."""
    kind: decisions.Outcome
    concept: str
    """The unit's name, which is `column=label` for one of a category's."""
    connections: int
    """How many connections the whole network had afterwards, biases included."""


@dataclass(slots=True, eq=False)
class Stl:
    """A network that learns as observations arrive. These four fields are all that it has."""

    constants: Constants
    state: State
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    events: list[Event] = field(default_factory=list)

    @classmethod
    def start(cls, constants: Constants | None = None, seed: int = 0) -> Self:
        return cls(constants or Constants(), State.initial(seed))

    def observe(self, columns: Sequence[Column], targets: Collection[str]) -> None:
        """Take each row once, in order. The columns that are not `targets` are inputs."""
        self.vocabulary.check(columns, targets)
        rows, novel_rows = len(columns[0].values), set(self.vocabulary.novel_rows(columns))
        for start, stop in pairwise(sorted({0, *novel_rows, rows})):
            if start in novel_rows:
                self.vocabulary.meet(columns, targets, start)
                self._grow()
            for first in range(start, stop, WINDOW):
                self._learn(self.vocabulary.cells(columns, slice(first, min(first + WINDOW, stop))))
        self._remember(self.vocabulary.cells(columns, slice(-WINDOW, None)))

    def take(self, cells: Floats) -> None:
        """Take observations that the vocabulary has already laid out."""
        self._learn(cells)
        self._remember(cells)

    def take_blank(self, rows: int) -> None:
        """Count observations that state nothing."""
        self.take(np.full((len(self.state.nodes), rows), np.nan))

    def cycle(
        self,
        columns: Sequence[Column],
        targets: Collection[str],
        limit: int | None = None,
        progress: Progress | None = None,
        time_limit: float | None = None,
    ) -> None:
        """Go round a table, in the order given, until the network `is_settled`.

        It ends sooner after `limit` observations or, with no limit, after `MOST_WORK`; or after
        `time_limit` seconds. The whole table is at hand, so its columns and labels are all known
        from the first observation.
        """
        deadline = time.monotonic() + (time_limit or math.inf)
        self.vocabulary.check(columns, targets)
        for row in self.vocabulary.novel_rows(columns):
            self.vocabulary.meet(columns, targets, row)
        self._grow()
        cells = self.vocabulary.cells(columns, slice(None))
        cells = np.tile(cells, -(-BLOCK // cells.shape[1]))  # A short table would cut every block.
        taken = work = 0
        while not self.is_settled and (work < MOST_WORK if limit is None else taken < limit):
            count = STRIDE if limit is None else min(STRIDE, limit - taken)
            connections = self.state.connections
            count = self._advance(cells, taken, count)
            taken, work = taken + count, work + count * connections
            if progress:
                learned, units = self.state.units["is_learned"], len(self.state.units)
                done = learned.sum() + (learned & ~self.state.trainees["is_live"][:, COPY]).sum()
                progress("Learning and pruning", int(done), 2 * units)
            if time.monotonic() > deadline:
                break
        self._remember(cells[:, : min(taken, len(columns[0].values))])  # A row is evidence once.

    @property
    def is_settled(self) -> bool:
        """Whether pruning is over, and every unit is learned or stuck."""
        state = self.state
        waiting = np.flatnonzero(~state.units["is_learned"])
        return not (
            state.trainees["is_live"][:, COPY].any()
            or (state.units["dead_ends"][waiting] < MOST_DEAD_ENDS).any()
            or any(len(decisions.unread(state, unit)) for unit in waiting.tolist())
        )

    @property
    def unlearned(self) -> list[str]:
        """The concepts that are not learned yet. A category's last label follows from the rest."""
        features, units = self._features(), self.state.units
        waiting = [features[node] for node in units["node"][~units["is_learned"]]]
        names = [feature.column for feature in waiting]
        is_free = {n: len(self.vocabulary.fields[n].labels) > 1 for n in names}
        return [name for name in is_free if names.count(name) > is_free[name]]

    def units(self) -> list[LinearUnit]:
        """Every unit as it stands, in its columns' own units."""
        state, features = self.state, self._features()
        scales = {
            features[node]: float(state.nodes["scale"][node])
            for node in np.flatnonzero(state.nodes["is_number"])
        }
        units = []
        for unit, node in enumerate(state.units["node"]):
            wiring = dict(zip(*(array.tolist() for array in state.wiring(unit)), strict=True))
            bias = wiring.pop(BIAS, 0.0)
            weights = {features[source]: weight for source, weight in wiring.items()}
            units.append(LinearUnit.from_signals(features[node], weights, bias, scales))
        return units

    def graph(
        self, columns: Sequence[Column] | None = None, skipped: Mapping[str, str] | None = None
    ) -> Graph:
        """The network as rules, with evidence from a table, or from the latest observations."""
        if columns is None:
            columns = self.vocabulary.columns(self.state.recent[:, : self.state.observations])
        return to_graph(self.units(), columns, skipped)

    def _learn(self, cells: Floats) -> None:
        rows, taken = cells.shape[1], 0
        while taken < rows:
            taken += self._advance(cells, taken, rows - taken)

    def _advance(self, cells: Floats, start: int, count: int) -> int:
        """Take observations up to the next decision, and make it."""
        given = self.constants
        steps = float(given.threshold_step), float(given.linear_step), bool(given.cap_step)
        taken, is_due = feed(self.state, cells, start, count, *steps, float(given.tolerance))
        if is_due:
            for unit, outcome in decisions.decide(self.state, given):
                self._record(unit, outcome)
        return int(taken)

    def _grow(self) -> None:
        """Steps 2 to 3b: give each new input a node, and each new concept a unit.

        A unit whose concept has turned out to be a number starts afresh.
        """
        vocabulary, features = self.vocabulary, self._features()
        new = features[len(self.state.nodes) :]
        born = [vocabulary.nodes[f] for f in new if f.column in vocabulary.concepts]
        old = len(self.state.units)
        state = self.state = self.state.grown(len(new), len(born))
        state.units["node"][old:] = born
        was_number = state.nodes["is_number"].copy()
        vocabulary.describe(state.nodes)
        for unit, index in enumerate(state.units["node"]):
            if unit >= old or state.nodes["is_number"][index] != was_number[index]:
                decisions.create(state, unit, self.constants)
                self._record(unit, "created")

    def _remember(self, cells: Floats) -> None:
        """Put the observations that have just been taken in the ring."""
        now, latest = self.state.observations, cells[:, -WINDOW:]
        self.state.recent[:, np.arange(now - latest.shape[1], now) % WINDOW] = latest

    def _record(self, unit: int, outcome: decisions.Outcome) -> None:
        state = self.state
        name = str(self._features()[state.units["node"][unit]])
        self.events.append(Event(state.observations, outcome, name, state.connections))

    def _features(self) -> list[Feature]:
        """Each node's feature. The bias has a nameless one."""
        return [Feature(""), *self.vocabulary.nodes]
