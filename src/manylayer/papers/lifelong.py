"""Both papers in one figure: the rows that each of many tables needs, as a library grows.

Each table has a number and a concept. The first few concepts are simple tests. Every later one
joins two earlier ones, so it is simple only to whoever knows those.
"""

import time
from collections.abc import Sequence
from functools import partial
from statistics import median
from typing import Self

import numpy as np

from manylayer.api.samples_needed import measure
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Function
from manylayer.learning.knowledge import Knowledge
from manylayer.learning.learner import learn_graph
from manylayer.model.functions import library_of
from manylayer.model.graph import Graph
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.plots import Chart, Curve
from manylayer.samples.goal import Goal
from manylayer.tables.column import Column, Field, Floats, Kind, Mask

TABLES, QUICK_TABLES = 30, 1
"""That follow the simple ones."""

STRIDE = 6
"""All are learned, and one in so many is measured, which takes dozens of training runs."""

MOST_ROWS, QUICK_ROWS, TAUGHT_ROWS = 128, 4, 400
GOAL = Goal(0.95, 0.95, "mean", False, None, None)

NUMBERS = np.arange(1000)
SIMPLE = (NUMBERS >= 500, NUMBERS % 2 == 0, NUMBERS % 3 == 0, NUMBERS % 5 < 2, NUMBERS % 7 < 3)

RECENT = 6
LEAST_APART = 0.12
"""The share of the numbers on which a concept differs from any earlier one, or its opposite."""


class LibraryLearner:
    """The rule search with a library, as the estimator that `samples_needed` trains."""

    def __init__(self, library: Sequence[Function]) -> None:
        self.library = library

    def __sklearn_clone__(self) -> "LibraryLearner":
        return LibraryLearner(self.library)

    def fit(self, X: Floats, y: Mask) -> Self:
        columns = [*_columns(X), Column(Field("concept", Kind.FLAG), y.astype(np.float64))]
        self.graph = learn_graph(columns, ["concept"], knowledge=Knowledge(library=self.library))
        return self

    def predict(self, X: Floats) -> Mask:
        values = Scope(len(X), _columns(X)).evaluate(self.graph.concepts["concept"].formula)
        return np.equal(values, 1)


def run(bench: Bench) -> Results:
    count, most = (QUICK_TABLES, QUICK_ROWS) if bench.quick else (TABLES, MOST_ROWS)
    names = "With the library", "From nothing"
    rows: dict[str, list[int | None]] = {name: [] for name in names}
    seconds: dict[str, list[float]] = {name: [] for name in names}
    models: list[Graph] = []
    tables = range(count, 0, -STRIDE)[::-1]
    for place, concept in enumerate(concepts(count)):
        bench.progress("Tables", place, len(SIMPLE) + count)
        rows_of, library = partial(draw, concept), library_of(models)
        models.append(LibraryLearner(library).fit(*rows_of(TAUGHT_ROWS, place)).graph)
        if place + 1 - len(SIMPLE) not in tables:
            continue
        for name, known in zip(names, (library, ()), strict=True):
            needed = measure(LibraryLearner(known), rows_of, None, GOAL, most, place, bench.workers)
            rows[name].append(needed.rows if needed.status == "measured" else None)
            start = time.process_time()
            LibraryLearner(known).fit(*rows_of(most, place))
            seconds[name].append(time.process_time() - start)
    findings = {
        name: [
            Finding(f"tables at 95% by {most} rows", [one is not None for one in rows[name]]),
            Finding("rows for 95%", rows[name]),
            Finding(f"median seconds on {most} rows", [median(seconds[name])], form=".2f"),
        ]
        for name in names
    }
    needs = {name: Curve([*tables], [one or most for one in rows[name]]) for name in names}
    times = {name: Curve([*tables], seconds[name]) for name in names}
    return Results(
        findings,
        {
            "rows": Chart(f"Rows for 95%, or {most} if that is too few", "table", "rows", needs),
            "seconds": Chart(f"Time to learn from {most} rows", "table", "CPU seconds", times),
        },
    )


def concepts(count: int, seed: int = 0) -> list[Mask]:
    """The simple concepts and so many more, each as its value for every number."""
    rng, made = np.random.default_rng(seed), [*SIMPLE]
    while len(made) < len(SIMPLE) + count:
        recent, other = (
            made[-1 - rng.integers(min(RECENT, len(made)))],
            made[rng.integers(len(made))],
        )
        new = (recent ^ (rng.random() < 0.5)) & (other ^ (rng.random() < 0.5))
        apart = np.mean(np.array(made) != new, axis=1)
        if 0.28 < new.mean() < 0.72 and np.minimum(apart, 1 - apart).min() >= LEAST_APART:
            made.append(new)
    return made


def draw(concept: Mask, rows: int, seed: int) -> tuple[Floats, Mask]:
    numbers = np.random.default_rng(seed).integers(len(NUMBERS), size=(rows, 1))
    return numbers.astype(np.float64), concept[numbers[:, 0]]


def _columns(X: Floats) -> list[Column]:
    return [Column(Field("number", Kind.NUMBER), X[:, 0].copy())]
