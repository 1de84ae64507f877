"""How well concepts are predicted: accuracy where there are classes, and R² for quantities.

Scores are added up over a table's parts. Sums run strictly from the first row to the last, so not
one bit depends on where the parts end.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.model.concept import FLOAT_NOISE, Allowance, Concept, disagree
from manylayer.model.graph import Graph
from manylayer.model.prediction import (
    as_cells,
    cells,
    hidden_columns,
    needed_inputs,
    needed_whole,
    predict,
    resting_on_garbled,
)
from manylayer.tables.column import Column, Floats, Kind, Mask, Part, joined

Metric: TypeAlias = Literal["accuracy", "r2"]

MOST_VALUES = 100_000
"""The most values that are counted in a column with classes. Beyond it, rare ones are dropped."""


@dataclass(frozen=True, slots=True)
class Evaluation:
    """What one concept does on a labelled table."""

    name: str
    metric: Metric
    rows: int
    """Rows on which the table gives the concept's value."""
    exceptions: int | None
    """Those of them that break its rule; None without a rule, or without its parents' cells."""
    from_inputs: float
    """The score when every parent is computed too."""
    given_parents: float | None
    """The score from the parents' true values, where the rule has a value; None if it never has."""
    baseline: float
    """The score of the best constant."""
    blanks: int
    """How many of the rows came out blank from the inputs alone."""
    f1: float | None
    """A yes/no concept's F1 from the inputs alone; None if yes is neither true nor predicted."""


def metric(concept: Concept) -> Metric:
    return "accuracy" if concept.is_classed else "r2"


def score(
    actual: Floats, expected: Floats, *, classed: bool, allowance: Allowance | float = FLOAT_NOISE
) -> float:
    """Accuracy if `classed`, else R², over the rows where `actual` is known; 0 if there are none.

    A blank prediction counts as wrong, or as the mean. A constant column has no R², so it gets
    its accuracy.
    """
    tally, known = ScoreTally(classed, allowance), ~np.isnan(actual)
    tally.add(actual[known], expected[known])
    return tally.score


def baseline(actual: Floats, *, classed: bool) -> float:
    """The score of the commonest class, or of the mean."""
    actual = actual[~np.isnan(actual)]
    if not len(actual):
        return 0.0
    if classed:
        return float(np.unique(actual, return_counts=True)[1].max() / len(actual))
    return float(not _varies(actual, actual[0]))


def f1_score(actual: Floats, predicted: Floats) -> float | None:
    true, claimed = actual == 1, predicted == 1
    total = int(true.sum() + claimed.sum())
    return 2 * int((true & claimed).sum()) / total if total else None


class ScoreTally:
    """How some predictions of a concept fare, on the rows where its true value is known."""

    def __init__(self, is_classed: bool, allowance: Allowance | float) -> None:
        self._is_classed, self._allowance = is_classed, allowance
        self.rows = self.blanks = self.wrong = 0
        self._first = math.nan
        self._varies = False
        self._unit = sys.float_info.min
        """A power of two near the largest value, in which squares stay finite."""
        self._sums, self._squares = np.zeros(2), np.zeros(3)
        """Distances from the first value, summed over all rows and over those predicted blank. The
        squares have a third entry, for the errors."""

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
            self._varies = self._varies or _varies(actual, self._first)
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
    """All that is counted for one concept.

    Attributes:
        rows: How many state the concept.
        values: How many rows hold each value, if it has classes.
    """

    def __init__(self, concept: Concept, *, skips_blanks: bool = False) -> None:
        """With `skips_blanks`, rows that come out blank do not lower the score from the inputs."""
        self.concept, self._skips_blanks = concept, skips_blanks
        self.from_inputs = ScoreTally(concept.is_classed, concept.allowance)
        self.given_parents = ScoreTally(concept.is_classed, concept.allowance)
        self.rows, self.values = 0, Counter[float]()
        self._yeses = self._found_yeses = 0

    def add(self, actual: Floats, predicted: Floats, by_rule: Floats) -> None:
        """Take a part's true values, and those from the inputs and from the true parents."""
        self.given_parents.add(*_where_known(actual, by_rule))
        if (blank := np.isnan(actual)).any():
            actual, predicted = actual[~blank], predicted[~blank]
        scored = _where_known(actual, predicted) if self._skips_blanks else (actual, predicted)
        self.from_inputs.add(*scored)
        self.rows += len(actual)
        if self.concept.classes:
            _count_values(self.values, actual)
        if self.concept.field.kind is Kind.FLAG:
            true, claimed = actual == 1, predicted == 1
            self._yeses += int(np.count_nonzero(true) + np.count_nonzero(claimed))
            self._found_yeses += int(np.count_nonzero(true & claimed))

    @property
    def baseline(self) -> float:
        """The score of the best constant."""
        commonest = max(self.values.values(), default=0) / max(self.rows, 1)
        return 1.0 if self.from_inputs.is_constant else commonest

    def evaluation(self, stated: Container[str]) -> Evaluation:
        """The totals. Exceptions are counted only if all of the rule's parents are `stated`."""
        concept = self.concept
        is_checked = concept.is_rule and all(name in stated for name in concept.parents)
        return Evaluation(
            name=concept.name,
            metric=metric(concept),
            rows=self.rows,
            exceptions=self.given_parents.wrong if is_checked else None,
            from_inputs=self.from_inputs.score,
            given_parents=self.given_parents.score if self.given_parents.rows else None,
            baseline=self.baseline,
            blanks=self.from_inputs.blanks,
            f1=2 * self._found_yeses / self._yeses if self._yeses else None,
        )


def evaluate(graph: Graph, parts: Callable[[], Iterable[Part]]) -> list[Evaluation]:
    """Score each concept that the table labels. A parent that it does not label is computed.

    `parts` starts a pass. It takes a second if a concept has labels, but none in the first part.
    """
    labelled: set[str] = set()
    hidden = _hidden(graph, joined(parts(), needed_whole(graph))) if graph.across else Part(0, {})
    while True:
        cards = {name: Scorecard(concept) for name, concept in graph.concepts.items()}
        codes, assumed, start = Scope(0), None, 0
        for own in parts():
            part, columns, start = own.beside(hidden, start), own.columns, start + own.rows
            labelled.update(n for n in cards if n in columns and columns[n].known.any())
            assumed = set(labelled) if assumed is None else assumed
            for name, *values in outcomes(graph, codes, part, assumed):
                cards[name].add(*values)
                if cards[name].concept.is_classed and not cards[name].concept.classes:
                    _count_values(cards[name].values, _identities(columns[name]))
        if assumed == labelled:
            stated = {*graph.inputs, *labelled}
            return [card.evaluation(stated) for name, card in cards.items() if name in labelled]


def outcomes(
    graph: Graph, codes: Scope, part: Part, labelled: Collection[str]
) -> Iterator[tuple[str, Floats, Floats, Floats]]:
    """Each labelled concept, with its true values, those from the inputs and from its parents.

    The labels of concepts with classes have the same `codes` in every part. Other text is let go.
    For rules that read other rows, the part is the whole table unless it has their hidden columns.
    """
    if not graph.hidden.keys() <= part.columns.keys():
        part = part.beside(_hidden(graph, part), 0)
    hidden, graph = graph.hidden, graph.within_row
    for name in labelled:
        if graph.concepts[name].classes and name in part.columns:
            codes.codes(part.columns[name].field.labels)
    scope = codes.forked(part.rows)
    for name, field in needed_inputs(graph).items():
        scope.values[name] = cells(scope, field, part.columns)
    truth = scope.holding(part.rows, dict(scope.values))
    lost = {name: rows for name, rows in part.garbled.items() if name in graph.inputs}
    truly_lost = dict(lost)
    for name in hidden:
        truth.values[name] = truth.encode(part.columns[_as_stated(name)])
        truly_lost[name] = part.garbled.get(_as_stated(name), np.zeros(part.rows, np.bool_))
    for name, concept in graph.concepts.items():
        predicted = scope.values[name] = as_cells(concept, _computed(concept, scope, lost))
        by_rule = truth.values[name] = _computed(concept, truth, truly_lost)
        if name in labelled:
            truly_lost[name] = part.garbled.get(name, np.zeros(part.rows, np.bool_))
            actual = truth.values[name] = cells(truth, concept.field, part.columns)
            yield name, actual, predicted, by_rule


def _hidden(graph: Graph, whole: Part) -> Part:
    """The hidden columns from the inputs alone, and under other names from the stated cells."""
    graph, (rows, columns, garbled) = graph.up_to(graph.across), whole
    unread = {name: mask for name, mask in garbled.items() if name in graph.inputs}
    own = hidden_columns(graph, predict(graph, rows, columns, garbled=unread))
    stated = hidden_columns(graph, predict(graph, rows, columns, given=True, garbled=garbled))
    return Part(
        rows,
        {**own.columns, **{_as_stated(name): one for name, one in stated.columns.items()}},
        {**own.garbled, **{_as_stated(name): mask for name, mask in stated.garbled.items()}},
    )


def _as_stated(hidden: str) -> str:
    return f"{hidden} as stated"


def _computed(concept: Concept, scope: Scope, garbled: dict[str, Mask]) -> Floats:
    """A rule's values, blank on the rows that rest on a garbled cell. Those are noted in turn."""
    values = scope.evaluate(concept.formula)
    if not (lost := resting_on_garbled(concept, garbled, np.zeros(scope.rows, np.bool_))[0]).any():
        return values
    garbled[concept.name] = lost
    return np.where(lost, np.nan, values)


def _where_known(actual: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """The true and expected values, on the rows where neither is blank."""
    blank = np.isnan(actual) | np.isnan(expected)
    return (actual[~blank], expected[~blank]) if blank.any() else (actual, expected)


def _identities(column: Column) -> Floats:
    """The values that are not blank, with a hash for each text, so that any parts' compare."""
    values = column.values[column.known]
    if not column.field.is_textual:
        return values
    import polars as pl  # here, since `show` and `export` need only the names of the metrics

    hashes = pl.Series(column.field.labels, dtype=pl.String).hash().to_numpy()
    return hashes.astype(np.float64)[values.astype(np.intp)]


def _count_values(counts: Counter[float], values: Floats) -> None:
    """Add values, none of them blank, to the counts."""
    distinct, rows = np.unique(values, return_counts=True)
    counts.update(dict(zip(distinct.tolist(), rows.tolist(), strict=True)))
    for value, _ in counts.most_common()[MOST_VALUES // 2 :] if len(counts) > MOST_VALUES else ():
        del counts[value]


def _continued(totals: Floats, terms: Iterable[Floats]) -> Floats:
    """Each total with its terms added one by one, where `sum` would add them in pairs."""
    runs = (np.append(total, more) for total, more in zip(totals, terms, strict=True))
    return np.array([run.cumsum()[-1] for run in runs])


def _varies(values: Floats, first: float) -> bool:
    return bool(disagree(values, np.array(first), 0.0).any())
