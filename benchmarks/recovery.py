"""Learning a planted network, and marking what was learned on rows that it never saw."""

from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.learning_time import Lesson
from manylayer.datasets.planting import Source
from manylayer.language.evaluation import Scope
from manylayer.model import model_file
from manylayer.model.prediction import predict
from manylayer.model.values import agree
from manylayer.tables.table import write_parts

UNSEEN_ROWS = 5000
TARGETS = "y*"


class Shape(NamedTuple):
    rows: int
    inputs: int
    concepts: int
    layers: int


class Marks(NamedTuple):
    from_inputs: float
    """The share of the concepts that are right on every unseen row, from the inputs alone."""
    given_parents: float
    """The same, where each rule reads true values."""
    true_parents: float
    """The share that read just their three planted parents."""
    worst: float
    """The share of unseen rows on which the worst concept is right, from the inputs alone."""


class Problem:
    """A table on disk, and the rows that follow it."""

    def __init__(self, shape: Shape, folder: Path, seed: int = 0) -> None:
        _, inputs, concepts, layers = shape
        self._source = Source(inputs=inputs, concepts=concepts, depth=layers, seed=seed)
        self.table = folder / f"{'-'.join(map(str, shape))}.parquet"
        self.model = self.table.with_suffix(".json")
        self.lesson = Lesson(self.table, TARGETS, self.model)
        write_parts(self._source.parts(shape.rows), self.table)

    def marks(self) -> Marks:
        graph, truth = model_file.load(self.model), self._source.truth
        unseen = self._source.draw(UNSEEN_ROWS)
        columns = {name: unseen.read_as(field) for name, field in truth.fields.items()}
        true, predicted = Scope(unseen.rows, columns.values()), predict(graph, unseen.rows, columns)
        marks = [
            (
                agree(true.values[name], true.encode(predicted.columns[name]), 1e-6).mean(),
                agree(true.values[name], true.evaluate(graph.concepts[name].formula), 1e-6).all(),
                set(graph.concepts[name].parents) == set(planted.parents),
            )
            for name, planted in truth.concepts.items()
        ]
        shares, *others = zip(*marks, strict=True)
        return Marks(fmean(share == 1 for share in shares), *map(fmean, others), min(shares))
