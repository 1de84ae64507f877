"""How well a statistical concept fits a table, as the numbers behind a few small plots.

A quantity gets predicted against actual. Classes get a confusion matrix and, if the unit gives
odds, a calibration plot. No plot grows with the table.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.predicting import classes_of
from manylayer.model.prediction import cells, predict
from manylayer.model.probability import probabilities
from manylayer.model.scoring import score
from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import Column, Floats, Mask
from manylayer.tables.typed.spelling import spell

MOST_POINTS = 500
MOST_CLASSES = 8
BINS = 10
TICKS = 5

_HUGE = 1e300


class Scatter(NamedTuple):
    """Predicted and true values on one scale, so that a right answer lies on the diagonal."""

    ticks: dict[float, str]
    """Positions here and in `points` run from 0 to 1."""
    points: list[tuple[float, float]]
    """Each sampled row's predicted and actual value."""


class Confusion(NamedTuple):
    labels: list[str]
    counts: list[list[int]]
    """The counts of rows, by actual class and then by predicted class."""
    pooled: bool
    """Whether a last row and column, beyond the labels, hold all other values."""


class Bin(NamedTuple):
    """Rows that were given about the same chance."""

    claimed: float
    observed: float
    rows: int


class Calibration(NamedTuple):
    label: str | None
    """The class whose chance is plotted. With more than two, it is each row's likeliest."""
    bins: list[Bin]


class FitPlots(NamedTuple):
    rows: int
    score: float
    scatter: Scatter | None = None
    confusion: Confusion | None = None
    calibration: Calibration | None = None


def fit(concept: Concept, actual: Column, known: Mapping[str, Column]) -> FitPlots | None:
    """Compare a concept's cells with what it predicts from its parents' `known` values."""
    alone = Graph((known[parent].field for parent in concept.parents), [concept])
    prediction = predict(alone, len(actual.values), known)
    scope = prediction.scope
    truth, answers = cells(scope, concept.field, {concept.name: actual}), scope.values[concept.name]
    usable = ~np.isnan(truth) & ~np.isnan(answers)
    if not usable.any():
        return None
    truth, answers = truth[usable], answers[usable]
    result = score(truth, answers, classed=concept.is_classed, allowance=concept.allowance)
    if not concept.classes:
        return FitPlots(len(truth), result, scatter(truth, answers))
    codes = scope.codes(concept.classes)
    labels = as_text(spell(classes_of(concept))).to_list()
    is_class, is_answer = truth[:, None] == codes, answers[:, None] == codes
    found = FitPlots(len(truth), result, confusion=confusion(is_class, is_answer, labels))
    if not concept.odds:
        return found
    chances = probabilities(alone, prediction)[concept.name][usable]
    return found._replace(calibration=calibration(is_class, chances, labels))


def scatter(actual: Floats, predicted: Floats) -> Scatter:
    """A seeded sample of the rows, on axes that end at round numbers."""
    sample = np.random.default_rng(0).choice(len(actual), min(len(actual), MOST_POINTS), False)
    pairs = np.column_stack([predicted[sample], actual[sample]]).clip(-_HUGE, _HUGE)
    ticks, low, span = axis(float(pairs.min()), float(pairs.max()))
    return Scatter(ticks, [(x, y) for x, y in ((pairs - low) / span).tolist()])


def axis(least: float, most: float) -> tuple[dict[float, str], float, float]:
    """An axis that covers a range: its ticks by position from 0 to 1, its start and its length."""
    ticks = _ticks(least, most)
    low, span = ticks[0], ticks[-1] - ticks[0]
    texts = zip(ticks, _tick_texts(ticks), strict=True)
    return {(tick - low) / span: text for tick, text in texts}, low, span


def confusion(is_class: Mask, is_answer: Mask, labels: list[str]) -> Confusion:
    """Count the commonest classes, and pool the rest. The masks are shaped `(rows, classes)`."""
    shown = np.sort(np.argsort(-is_class.sum(axis=0), kind="stable")[:MOST_CLASSES])
    actual, predicted = (
        np.where(mask.any(axis=1), mask.argmax(axis=1), len(shown))
        for mask in (is_class[:, shown], is_answer[:, shown])
    )
    pooled = bool(max(actual.max(), predicted.max()) == len(shown))
    side = len(shown) + pooled
    counts = np.bincount(actual * side + predicted, minlength=side**2).reshape(side, side)
    return Confusion([labels[k] for k in shown], counts.tolist(), pooled)


def calibration(is_class: Mask, chances: Floats, labels: list[str]) -> Calibration:
    """How often a class turned out true, among the rows that were given each chance of it."""
    is_binary = len(labels) == 2
    rows, which = np.arange(len(chances)), 1 if is_binary else chances.argmax(axis=1)
    claimed, happened = chances[rows, which], is_class[rows, which]
    place = np.minimum(claimed * BINS, BINS - 1).astype(int)
    members = (place == k for k in np.unique(place))
    bins = [Bin(float(claimed[m].mean()), float(happened[m].mean()), int(m.sum())) for m in members]
    return Calibration(labels[1] if is_binary else None, bins)


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers at even steps, from at most `low` to at least `high`."""
    least = max(high - low, abs(high) * 1e-9) / TICKS or 1.0
    power = 10.0 ** math.floor(math.log10(max(least, 1 / _HUGE)))
    step = next(power * digit for digit in (1, 2, 5, 10, 20) if power * digit >= least)
    first = math.floor(low / step)
    return [k * step for k in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _tick_texts(ticks: list[float]) -> list[str]:
    """Short forms such as 20k. Ticks that would still collide are labelled only at the ends."""
    largest = max(map(abs, ticks))
    units = ((1e9, 1e9, "bn"), (1e6, 1e6, "M"), (1e4, 1e3, "k"))
    unit, suffix = next(((u, s) for least, u, s in units if least <= largest < 1e13), (1.0, ""))
    texts = [f"{tick / unit:.12g}{suffix}" if tick else "0" for tick in ticks]
    if max(map(len, texts)) <= len("-0.125"):
        return texts
    return [texts[0], *[""] * (len(texts) - 2), texts[-1]]
