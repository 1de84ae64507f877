"""What a column's wrong cells have in common, which often names the bug that made them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from manylayer.language.nodes import Value
from manylayer.model.checking.faults import Cause, Fault
from manylayer.model.concept import Concept
from manylayer.model.values import agree, as_written, cell_text
from manylayer.tables.column import Column, Floats, Kind, Mask

LEAST_SHARE = 0.2
"""The share of a column's wrong cells that a slip must explain, unless it explains them all."""

CHANCE = 0.001
"""How seldom unrelated rows may share a value in any column, for that to be worth a mention."""

MOST_SHARED = 3

GUESSED_FROM = 2000


class Pattern(NamedTuple):
    """Something that holds for `cells` of a column's wrong cells.

    - `garbled`, `missing`, `repeated`: each has that `Cause`.
    - `sign`: each is the negative of what it should be.
    - `amount`: each is too high by `value`.
    - `factor`: each is `value` times what it should be.
    - `constant`: each holds `value`.
    - `swap`: each holds `value` where it should hold `other`.
    - `shared`: on each one's row, the column named `other` holds the text `value`.
    """

    kind: Cause | Literal["sign", "amount", "factor", "constant", "swap", "shared"]
    cells: int
    value: Value = None
    other: Value = None


class Slips:
    """The slips among one concept's broken cells, which come a batch at a time.

    They are guessed from the first cells, and then counted among all of them.
    """

    def __init__(self, concept: Concept) -> None:
        self._concept = concept
        self._is_label = concept.field.is_textual or concept.field.kind is Kind.FLAG
        self._first: list[Fault] = []
        self._counted: list[Pattern] | None = None
        self._cells = 0

    def add(self, faults: list[Fault]) -> None:
        room = max(GUESSED_FROM - self._cells, 0)
        self._first += faults[:room]
        self._cells += len(faults)
        if later := faults[room:]:
            slips = self._slips()
            self._counted, self._first = list(self._recounted(slips, later)), []

    def common(self) -> list[Pattern]:
        return [slip for slip in self._slips() if _is_common(slip.cells, self._cells)]

    def _slips(self) -> list[Pattern]:
        if self._counted is not None:
            return self._counted
        return list(_swaps(self._first) if self._is_label else _slips(self._concept, self._first))

    def _recounted(self, slips: list[Pattern], faults: list[Fault]) -> Iterator[Pattern]:
        if self._is_label:
            pairs = _pairs(faults)
            yield from (s._replace(cells=s.cells + pairs[s.value, s.other]) for s in slips)
            return
        actual, expected = _numbers(faults)
        for slip in slips:
            fits = _fits(self._concept, slip, actual, expected)
            yield slip._replace(cells=slip.cells + int(fits.sum()))
            actual, expected = actual[~fits], expected[~fits]


def showing(pattern: Pattern, concept: Concept | None, faults: Sequence[Fault]) -> Mask:
    """Which of a column's faults have a pattern's cause, or made its slip."""
    if isinstance(pattern.kind, Cause) or concept is None:
        return np.array([fault.cause is pattern.kind for fault in faults], np.bool_)
    if pattern.kind == "swap":
        return np.array([(f.actual, f.expected) == pattern[2:] for f in faults], np.bool_)
    return _fits(concept, pattern, *_numbers(faults))


def shared(cells: int, held: Iterable[tuple[Column, float]], tried: int) -> list[Pattern]:
    """The values that all the wrong rows hold and that are too rare for chance, rarest first.

    Each comes with a fair sample of its column, which is one of so many that were `tried`.
    """
    found = []
    for column, value in held:
        share = max(int((column.values == value).sum()), 1) / len(column.values)
        if not np.isnan(value) and share ** (cells - 1) * tried < CHANCE:
            labels = column.field.labels
            text = labels[int(value)] if labels else cell_text(column.field, value)
            found.append((share, Pattern("shared", cells, text, column.name)))
    return [pattern for _, pattern in sorted(found, key=lambda one: one[0])[:MOST_SHARED]]


def _is_common(cells: int, among: int) -> bool:
    return cells >= 2 and (cells == among or cells >= max(3, LEAST_SHARE * among))


def _pairs(faults: Sequence[Fault]) -> Counter[tuple[Value, Value]]:
    return Counter((fault.actual, fault.expected) for fault in faults)


def _numbers(faults: Sequence[Fault]) -> Floats:
    """What the cells hold and what they should, shaped `(2, faults)`."""
    return np.array([[f.actual for f in faults], [f.expected for f in faults]], dtype=np.float64)


def _swaps(faults: Sequence[Fault]) -> Iterator[Pattern]:
    for pair, cells in _pairs(faults).most_common():
        if _is_common(cells, len(faults)):
            yield Pattern("swap", cells, *pair)


def _slips(concept: Concept, faults: Sequence[Fault]) -> Iterator[Pattern]:
    """The slip that explains the most cells, then the one that explains most of the rest."""
    actual, expected = _numbers(faults)
    while len(actual):
        guesses = _guesses(concept, actual, expected)
        tried = ((guess, _fits(concept, guess, actual, expected)) for guess in guesses)
        slip, fits = max(tried, key=lambda one: one[1].sum())
        if not _is_common(cells := int(fits.sum()), len(faults)):
            return
        yield slip._replace(cells=cells)
        actual, expected = actual[~fits], expected[~fits]


@np.errstate(all="ignore")
def _guesses(concept: Concept, actual: Floats, expected: Floats) -> list[Pattern]:
    """The likeliest slip of each kind, plainest first."""
    ratios = np.array([float(f"{ratio:.4g}") for ratio in actual / expected])
    guesses = [
        Pattern("sign", 0),
        Pattern("constant", 0, _commonest(actual)),
        Pattern("amount", 0, _commonest(as_written(concept, actual - expected))),
        Pattern("factor", 0, _commonest(ratios)),
    ]
    has_size = concept.field.kind not in (Kind.DATE, Kind.TIME)
    return [guess for guess in guesses if has_size or guess.kind not in ("sign", "factor")]


@np.errstate(all="ignore")
def _fits(concept: Concept, slip: Pattern, actual: Floats, expected: Floats) -> Mask:
    # Both numbers may have been rounded. A time's allowance is a whole unit already.
    allowance = concept.allowance.absolute * (1 if concept.field.is_temporal else 2)
    match slip.kind, slip.value:
        case "sign", _:
            return agree(actual, -expected, allowance)
        case "amount", float(amount):
            return agree(actual, expected + amount, allowance)
        case "factor", float(factor):
            scaled = concept.allowance.absolute * (1 + abs(factor))
            return agree(actual, factor * expected, scaled) & math.isfinite(factor)
    return np.asarray(actual == slip.value)


def _commonest(numbers: Floats) -> float:
    values, counts = np.unique(numbers, return_counts=True)
    return float(values[counts.argmax()])
