"""Learning a planted network, and marking what was learned on rows that it never saw."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import manylayer
from benchmarks.measuring import timed
from manylayer.datasets.planting import Source
from manylayer.graph import model_file
from manylayer.graph.evaluation import Scope
from manylayer.graph.prediction import predict
from manylayer.graph.values import agree
from manylayer.tables.table import write_parts

UNSEEN_ROWS = 5000
WARMING_CONCEPTS = 15
TARGETS = "y*"


class Shape(NamedTuple):
    rows: int
    inputs: int
    concepts: int
    layers: int


class Marks(NamedTuple):
    """Shares of the concepts."""

    from_inputs: float
    """Right on every unseen row, from the inputs alone."""
    given_parents: float
    """The same, where each rule reads true values."""
    true_parents: float
    """Reading just the three planted parents."""


class Problem:
    """A table on disk, and the rows that follow it."""

    def __init__(self, shape: Shape, folder: Path) -> None:
        self._source = Source(inputs=shape.inputs, concepts=shape.concepts, depth=shape.layers)
        self.table = folder / f"{'-'.join(map(str, shape))}.parquet"
        self.model = self.table.with_suffix(".json")
        write_parts(self._source.parts(shape.rows), self.table)

    def marks(self) -> Marks:
        graph, truth = model_file.load(self.model), self._source.truth
        unseen = self._source.draw(UNSEEN_ROWS)
        columns = {name: unseen.read_as(field) for name, field in truth.fields.items()}
        true, predicted = Scope(unseen.rows, columns.values()), predict(graph, unseen.rows, columns)
        marks = [
            (
                agree(true.values[name], true.encode(predicted.columns[name]), 1e-6).all(),
                agree(true.values[name], true.evaluate(graph.concepts[name].formula), 1e-6).all(),
                set(graph.concepts[name].parents) == set(planted.parents),
            )
            for name, planted in truth.concepts.items()
        ]
        return Marks(*map(fmean, zip(*marks, strict=True)))


def seconds_to_learn(tables: Sequence[Path], jobs: int) -> list[float]:
    """For each file, reading included, after a warm-up. The models are saved beside them."""
    learn, times = partial(manylayer.learn, targets=TARGETS, n_jobs=jobs), []
    learn(manylayer.datasets.planted(500, concepts=WARMING_CONCEPTS, seed=1).table)
    for table in tables:
        network, seconds = timed(partial(learn, table))
        network.save(table.with_suffix(".json"))
        times.append(seconds)
    return times
