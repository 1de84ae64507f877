"""The scores of `scoring`, added up over a table's parts.

Sums run strictly from the first row to the last, so not one bit depends on where the parts end.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.model.concept import Concept, disagree
from manylayer.model.graph import Graph
from manylayer.model.prediction import as_cells, cells, needed_inputs
from manylayer.model.scoring import Evaluation, metric
from manylayer.tables.column import Column, Floats, Kind, Mask

MOST_VALUES = 100_000
"""Counted in a column with classes. Beyond this, the rare ones are wrong cells and are dropped."""


class Part(NamedTuple):
    """Some rows of a table, typed."""

    rows: int
    columns: Mapping[str, Column]


class Tally:
    """How some predictions of a concept fare, on the rows where its true value is known."""

    def __init__(self, concept: Concept) -> None:
        self._is_classed, self._allowance = concept.is_classed, concept.allowance
        self.rows = self.blanks = self.wrong = 0
        self._first = math.nan
        self._varies = False
        self._unit = sys.float_info.min
        """A power of two near the largest value, in which squares stay finite."""
        self._sums, self._squares = np.zeros(2), np.zeros(3)
        """Of the distances from the first value: on all rows, then on the blank; then of errors."""

    def add(self, actual: Floats, expected: Floats) -> None:
        """Take rows on which no true value is blank."""
        if not len(actual):
            return
        self._first = self._first if self.rows else float(actual[0])
        blank = np.isnan(expected)
        self.rows += len(actual)
        self.blanks += int(np.count_nonzero(blank))
        self.wrong += int(np.count_nonzero(disagree(actual, expected, self._allowance)))
        if not self._is_classed:
            self._varies = self._varies or bool(disagree(actual, np.array(self._first), 0.0).any())
            self._add_squares(actual, expected, blank)

    @property
    def is_constant(self) -> bool:
        """Whether the true values of a quantity are all the same."""
        return bool(self.rows) and not self._is_classed and not self._varies

    @property
    def score(self) -> float:
        if not self._varies:
            return (self.rows - self.blanks - self.wrong) / max(self.rows, 1)
        (total, of_blanks), (spread, blanks, errors) = self._sums.tolist(), self._squares.tolist()
        mean = total / self.rows
        errors += blanks - 2 * mean * of_blanks + self.blanks * mean**2
        spread = max(spread - total * mean, sys.float_info.min)  # a wild prediction dwarfs it
        return min(max(1 - errors / spread, -sys.float_info.max), 1.0)

    def _add_squares(self, actual: Floats, expected: Floats, blank: Mask) -> None:
        largest = max(np.abs(actual).max(), np.fmax.reduce(np.abs(expected), initial=self._unit))
        unit = math.ldexp(0.5, math.frexp(largest)[1])
        shrunk, self._unit = self._unit / unit, unit
        actual, expected = actual / unit, expected / unit
        distances, errors = actual - self._first / unit, (actual - expected)[~blank]
        terms = (distances, distances[blank])
        self._sums = _continued(self._sums * shrunk, terms)
        self._squares = _continued(self._squares * shrunk**2, [x * x for x in (*terms, errors)])


class Scorecard:
    """All that is counted for one concept."""

    def __init__(self, concept: Concept) -> None:
        self.concept = concept
        self.from_inputs, self.given_parents = Tally(concept), Tally(concept)
        self._counts = Counter[float]()
        self._yeses = self._found_yeses = 0

    def add(self, actual: Floats, predicted: Floats, by_rule: Floats) -> None:
        """Take a part's true values, and those from the inputs and from the true parents."""
        self.given_parents.add(*where_known(actual, by_rule))
        if (blank := np.isnan(actual)).any():
            actual, predicted = actual[~blank], predicted[~blank]
        self.from_inputs.add(actual, predicted)
        if self.concept.classes:
            count_values(self._counts, actual)
        if self.concept.field.kind is Kind.FLAG:
            true, claimed = actual == 1, predicted == 1
            self._yeses += int(np.count_nonzero(true) + np.count_nonzero(claimed))
            self._found_yeses += int(np.count_nonzero(true & claimed))

    def evaluation(self, stated: Container[str]) -> Evaluation:
        """A cell breaks its rule only if the parents are `stated`, since a guess convicts none."""
        concept, rows = self.concept, self.from_inputs.rows
        is_checked = concept.is_rule and all(name in stated for name in concept.parents)
        commonest = max(self._counts.values(), default=0) / rows
        return Evaluation(
            name=concept.name,
            metric=metric(concept),
            rows=rows,
            exceptions=self.given_parents.wrong if is_checked else None,
            from_inputs=self.from_inputs.score,
            given_parents=self.given_parents.score if self.given_parents.rows else None,
            baseline=1.0 if self.from_inputs.is_constant else commonest,
            blanks=self.from_inputs.blanks,
            f1=2 * self._found_yeses / self._yeses if self._yeses else None,
        )


def evaluate(graph: Graph, parts: Callable[[], Iterable[Part]]) -> list[Evaluation]:
    """Score each concept that the table labels. A parent that it does not label is computed.

    `parts` starts a pass. It takes a second if a concept has labels, but none in the first part.
    """
    labelled: set[str] = set()
    while True:
        cards = {name: Scorecard(concept) for name, concept in graph.concepts.items()}
        codes, assumed = Scope(0), None
        for part in parts():
            columns = part.columns
            labelled.update(n for n in cards if n in columns and columns[n].known.any())
            assumed = set(labelled) if assumed is None else assumed
            for name, *values in outcomes(graph, codes, part, assumed):
                cards[name].add(*values)
        if assumed == labelled:
            stated = {*graph.inputs, *labelled}
            return [card.evaluation(stated) for name, card in cards.items() if name in labelled]


def outcomes(
    graph: Graph, codes: Scope, part: Part, labelled: Collection[str]
) -> Iterator[tuple[str, Floats, Floats, Floats]]:
    """Each labelled concept, with its true values, those from the inputs and from its parents."""
    scope = codes.holding(part.rows, {})
    for name, field in needed_inputs(graph).items():
        scope.values[name] = cells(scope, field, part.columns)
    truth = scope.holding(part.rows, dict(scope.values))
    for name, concept in graph.concepts.items():
        formula = concept.formula
        predicted = scope.values[name] = as_cells(concept, scope.evaluate(formula))
        by_rule = truth.values[name] = truth.evaluate(formula)
        if name in labelled:
            actual = truth.values[name] = cells(truth, concept.field, part.columns)
            yield name, actual, predicted, by_rule


def where_known(actual: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Both, on the rows where neither is blank."""
    blank = np.isnan(actual) | np.isnan(expected)
    return (actual[~blank], expected[~blank]) if blank.any() else (actual, expected)


def count_values(counts: Counter[float], values: Floats) -> None:
    """Add values, none of them blank, to the counts."""
    distinct, rows = np.unique(values, return_counts=True)
    counts.update(dict(zip(distinct.tolist(), rows.tolist(), strict=True)))
    for value, _ in counts.most_common()[MOST_VALUES // 2 :] if len(counts) > MOST_VALUES else ():
        del counts[value]


def _continued(totals: Floats, terms: Iterable[Floats]) -> Floats:
    """Each total with its terms added one by one, where `sum` would add them in pairs."""
    runs = (np.append(total, more) for total, more in zip(totals, terms, strict=True))
    return np.array([run.cumsum()[-1] for run in runs])
