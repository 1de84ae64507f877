"""Rules tried on every row of a long table, with a fair draw of the rows that each one misses."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.model.concept import Concept, disagree
from manylayer.model.prediction import cells
from manylayer.progress import Progress
from manylayer.tables.column import Column, Floats, Mask, Part, Places
from manylayer.tables.lots import Draw, Lots, lots_of
from manylayer.training.long.sample import LongTable

DRAWN_CELLS = 8_000_000
LEAST_DRAWN, MOST_DRAWN = 32, 8192
"""Of each rule's misses, within so many cells for all the rules."""

UNCOVERED_COST = 0.01
"""Of a row on which a parent is blank, beside one that the rule misses."""


class Rows(NamedTuple):
    """Some rows of the table. `values` is shaped `(columns, rows)`, as expressions see them."""

    places: Places
    values: Floats

    def where(self, picks: Places | Mask) -> "Rows":
        at = np.flatnonzero(picks) if picks.dtype == np.bool_ else picks
        return Rows(self.places[at], self.values.take(at, axis=1))

    def joined(self, *others: "Rows") -> "Rows":
        """All the rows, once each, in the table's order."""
        places, values = zip(self, *others, strict=True)
        distinct, firsts = np.unique(np.concatenate(places), return_index=True)
        return Rows(distinct, np.hstack(values)[:, firsts])


class Record:
    """How one rule fares. A miss is a row that it gets wrong, or has no value for.

    Attributes:
        seen: How many of the misses the learner has been shown.
    """

    def __init__(self, columns: int, most: int, seed: int) -> None:
        self.misses = self.seen = self.uncovered = 0
        self._draw, self._most, self._seed = Draw(most), most, seed
        self._pieces = [Rows(np.empty(0, np.intp), np.empty((columns, 0)))]

    def offer(self, part: Rows, lots: Lots, unseen: Mask) -> None:
        if len(at := np.flatnonzero(self._draw.offer(lots, unseen))):
            self._pieces.append(part.where(at))
            if 2 * sum(len(piece.places) for piece in self._pieces) > 3 * self._most:
                self.drawn()

    def drawn(self) -> Rows:
        """Some of the unseen misses, in an order that makes any first few a fair draw too."""
        if self._pieces[1:]:
            places, values = zip(*self._pieces, strict=True)
            rows = Rows(np.concatenate(places), np.hstack(values))
            self._pieces = [rows.where(np.argsort(lots_of(rows.places, self._seed))[: self._most])]
        return self._pieces[0]

    @property
    def cost(self) -> float:
        return self.misses + UNCOVERED_COST * self.uncovered


class Trial:
    """A long table, and the rows of it that the learner is shown.

    Attributes:
        fair: The sample, in a scope whose codes for labels all the rows share.
        shown: The sample and the rows that have been fed back, in the table's order.
    """

    def __init__(
        self, sample: Sequence[Column], long: LongTable, seed: int, progress: Progress
    ) -> None:
        self._long, self._seed, self._progress = long, seed, progress
        self.fields = {column.name: column.field for column in sample}
        self.fair = Scope(len(long.sampled), sample)
        self.shown = Rows(long.sampled, np.array(list(self.fair.values.values())))

    def scope_of(self, rows: Rows) -> Scope:
        return self.fair.holding(len(rows.places), dict(zip(self.fields, rows.values, strict=True)))

    def columns_of(self, rows: Rows) -> list[Column]:
        scope = self.scope_of(rows)
        return [scope.decode(f, scope.values[name].copy()) for name, f in self.fields.items()]

    def some(self, count: int) -> Rows:
        """So many rows of the sample, drawn fairly."""
        drawn = self._long.sampled[np.argsort(lots_of(self._long.sampled, self._seed))[:count]]
        return self.shown.where(np.isin(self.shown.places, drawn))

    def parts(self, stage: str) -> Iterator[tuple[Places, Part]]:
        """One pass over all the rows."""
        done = 0
        for part in self._long.parts():
            self._progress(stage, done, self._long.rows)
            yield np.arange(done, done := done + part.rows), part

    def run(self, rules: Mapping[str, Concept]) -> dict[str, Record]:
        """Try each rule on its parents' true values."""
        if not rules:
            return {}
        most = min(max(DRAWN_CELLS // (len(rules) * len(self.fields)), LEAST_DRAWN), MOST_DRAWN)
        records = {name: Record(len(self.fields), most, self._seed) for name in rules}
        for places, part in self.parts("Verifying"):
            codes = self.fair.holding(part.rows, {})
            values = [cells(codes, field, part.columns) for field in self.fields.values()]
            scope = self.scope_of(rows := Rows(places, np.array(values)))
            is_shown, lots = np.isin(places, self.shown.places), lots_of(places, self._seed)
            for name, record in records.items():
                missed, uncovered = _verdict(rules[name], scope)
                record.misses += int(np.count_nonzero(missed))
                record.seen += int(np.count_nonzero(missed & is_shown))
                record.uncovered += int(np.count_nonzero(uncovered))
                record.offer(rows, lots, missed & ~is_shown)
        return records


def _verdict(concept: Concept, scope: Scope) -> tuple[Mask, Mask]:
    """The rows that a rule misses, and those that a blank parent keeps it from."""
    actual, expected = scope.values[concept.name], scope.evaluate(concept.formula)
    unanswered = np.isnan(expected) & ~np.isnan(actual)
    blanks = (np.isnan(scope.values[name]) for name in concept.parents if unanswered.any())
    excused = reduce(or_, blanks, np.zeros(scope.rows, np.bool_))
    missed = disagree(actual, expected, concept.allowance) | (unanswered & ~excused)
    return missed, unanswered & excused
