"""Trying rules on rows, and drawing fairly among the rows that each one misses."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Expr, parents
from manylayer.model.concept import Allowance, Concept, disagree
from manylayer.model.prediction import cells
from manylayer.progress import Progress
from manylayer.tables.column import Column, Floats, Kind, Mask, Part, Places
from manylayer.tables.sampling import Draw, Priorities, priorities_of
from manylayer.training.refinement.sample import Population

DRAWN_CELLS = 8_000_000
LEAST_DRAWN, MOST_DRAWN = 32, 8192
"""So many of each rule's misses are drawn, within `DRAWN_CELLS` for all the rules together."""

UNCOVERED_COST = 0.01
"""What a row with a blank parent costs a rule, where a miss costs 1."""


class Outcomes(NamedTuple):
    """What a rule does on each row."""

    checked: Mask
    """The rows on which both the cell and the rule have a value."""
    wrong: Mask
    missed: Mask
    """The rows that it gets wrong, or has no value for although all their cells are stated."""


def verify(
    name: str, formula: Expr, allowance: Allowance, scope: Scope, stated: Mapping[str, Mask] = {}
) -> Outcomes:
    """Try a column's rule. `stated` is for columns that have cells which could not be read."""
    actual, expected = scope.values[name], scope.evaluate(formula)
    unanswered = np.isnan(actual) | np.isnan(expected)
    checked, wrong = ~unanswered, disagree(actual, expected, allowance)
    for column in (name, *parents(formula)) if unanswered.any() else ():
        unanswered &= stated[column] if column in stated else ~np.isnan(scope.values[column])
    return Outcomes(checked, wrong, wrong | unanswered)


class CodedRows(NamedTuple):
    """Some rows of the population. `values` is shaped `(columns, rows)`, as expressions see it."""

    places: Places
    values: Floats

    def where(self, picks: Places | Mask) -> "CodedRows":
        at = np.flatnonzero(picks) if picks.dtype == np.bool_ else picks
        return CodedRows(self.places[at], self.values.take(at, axis=1))

    def joined(self, *others: "CodedRows") -> "CodedRows":
        """All the rows, once each, in the table's order."""
        places, values = zip(self, *others, strict=True)
        distinct, firsts = np.unique(np.concatenate(places), return_index=True)
        return CodedRows(distinct, np.hstack(values)[:, firsts])


class MissedRows:
    """The rows that one rule misses, and a fair draw of those that the learner has not seen.

    Attributes:
        seen: How many of the misses the learner has been shown.
        cost: The number of misses, and a little for each row that a blank parent leaves out.
    """

    def __init__(self, columns: int, most: int, seed: int) -> None:
        self.seen = self._missed = self._uncovered = 0
        self._draw, self._most, self._seed = Draw(most), most, seed
        self._pieces = [CodedRows(np.empty(0, np.intp), np.empty((columns, 0)))]

    def add(
        self,
        take: Callable[[Places], CodedRows],
        priorities: Priorities,
        missed: Mask,
        uncovered: Mask,
        shown: Mask,
    ) -> None:
        """Count one part. `take` gives its rows at some positions."""
        self._missed += int(np.count_nonzero(missed))
        self._uncovered += int(np.count_nonzero(uncovered))
        self.seen += int(np.count_nonzero(missed & shown))
        if len(at := np.flatnonzero(self._draw.offer(priorities, missed & ~shown))):
            self._pieces.append(take(at))
            if 2 * sum(len(piece.places) for piece in self._pieces) > 3 * self._most:
                self.drawn()

    def drawn(self) -> CodedRows:
        """The unseen misses that were drawn, in an order that makes any first few fair too."""
        if self._pieces[1:]:
            rows = CodedRows.joined(*self._pieces)
            self._pieces = [
                rows.where(np.argsort(priorities_of(rows.places, self._seed))[: self._most])
            ]
        return self._pieces[0]

    @property
    def cost(self) -> float:
        return self._missed + UNCOVERED_COST * self._uncovered


class Verifier:
    """A population, and the rows of it that the learner is shown.

    Attributes:
        sample: A scope over the sample, whose codes for texts the rows that are drawn share.
        shown: The sample and the counterexamples so far, in the table's order.
    """

    def __init__(
        self, sample: Sequence[Column], population: Population, seed: int, progress: Progress
    ) -> None:
        self._population, self._seed, self._progress = population, seed, progress
        self.fields = {column.name: column.field for column in sample}
        self._texts = [name for name, field in self.fields.items() if field.kind is Kind.TEXT]
        self.sample = Scope(len(population.sampled), sample)
        self.shown = CodedRows(population.sampled, np.array(list(self.sample.values.values())))

    def scope_of(self, rows: CodedRows) -> Scope:
        values = dict(zip(self.fields, rows.values, strict=True))
        return self.sample.holding(len(rows.places), values)

    def columns_of(self, rows: CodedRows) -> list[Column]:
        """The rows as typed columns. Free text takes the labels that these rows hold."""
        scope, columns = self.scope_of(rows), []
        for field, values in zip(self.fields.values(), rows.values, strict=True):
            labels = sorted(scope.labels(values)) if field.kind is Kind.TEXT else field.labels
            columns.append(scope.decode(replace(field, labels=tuple(labels)), values.copy()))
        return columns

    def subsample(self, count: int) -> CodedRows:
        """So many rows of the sample, drawn fairly."""
        sampled = self._population.sampled
        drawn = sampled[np.argsort(priorities_of(sampled, self._seed))[:count]]
        return self.shown.where(np.isin(self.shown.places, drawn))

    def run(self, rules: Mapping[str, Concept]) -> dict[str, MissedRows]:
        """Try each rule on every row, given its parents' true values."""
        if not rules:
            return {}
        most = min(max(DRAWN_CELLS // (len(rules) * len(self.fields)), LEAST_DRAWN), MOST_DRAWN)
        misses = {name: MissedRows(len(self.fields), most, self._seed) for name in rules}
        read = {name for rule in rules.values() for name in (rule.name, *rule.parents)}
        for places, part in one_pass(self._population, "Verifying", self._progress):
            take = partial(self._taken, places, part, scope := self._scope_over(part, read))
            is_shown, priorities = (
                np.isin(places, self.shown.places),
                priorities_of(places, self._seed),
            )
            for name, rule in rules.items():
                checked, _, missed = verify(name, rule.formula, rule.allowance, scope)
                uncovered = ~(checked | missed | np.isnan(scope.values[name]))
                misses[name].add(take, priorities, missed, uncovered, is_shown)
        return misses

    def _scope_over(self, part: Part, read: Container[str]) -> Scope:
        """A part's values. Its free text goes when the scope does, and is blank unless `read`."""
        shared, texts = self.sample.holding(part.rows, {}), self._texts
        values = {
            n: cells(shared, f, part.columns) for n, f in self.fields.items() if n not in texts
        }
        scope = shared.forked(part.rows)
        for name in texts:
            values[name] = cells(scope, self.fields[name], part.columns if name in read else {})
        return scope.holding(part.rows, values)

    def _taken(self, places: Places, part: Part, scope: Scope, at: Places) -> CodedRows:
        """Some of a part's rows, in the sample's codes."""
        values = {name: scope.values[name][at] for name in self.fields}
        for name in self._texts:
            labels, codes = part.columns[name].field.labels, part.columns[name].values[at]
            values[name] = self.sample.codes(None if k != k else labels[int(k)] for k in codes)
        return CodedRows(places[at], np.array(list(values.values())))


def one_pass(
    population: Population, stage: str, progress: Progress
) -> Iterator[tuple[Places, Part]]:
    """Each part in turn, with the places of its rows."""
    done = 0
    for part in population.parts():
        progress(stage, done, population.rows)
        yield np.arange(done, done := done + part.rows), part
