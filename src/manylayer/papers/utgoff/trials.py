"""One learner on one dataset with one seed, and the findings that several such trials give."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from graphlib import TopologicalSorter
from typing import TypeVar

import numpy as np

from manylayer.api.network import Network
from manylayer.datasets import Dataset, cards
from manylayer.errors import quietly
from manylayer.model.graph import Graph
from manylayer.model.summary import sizes
from manylayer.online.features import Feature, LinearUnit
from manylayer.papers.experiment import Finding
from manylayer.tables.table import read_table
from manylayer.training.train import train_graph
from manylayer.training.training_set import TrainingSet, prepare

Learned = TypeVar("Learned")

FRONTIER = "FrontierLearner"
STACKABLE = ("column_stackable", "bank_stackable")


@dataclass(frozen=True)
class Trial:
    graph: Graph
    errors: dict[str, int]
    """On how many test rows each concept is wrong, computed from the inputs alone."""
    seconds: float
    """The CPU seconds spent learning."""

    @property
    def is_right(self) -> bool:
        return not any(self.errors.values())

    @property
    def layers(self) -> int:
        return max(self.graph.layers.values())


def only(data: Dataset, targets: Iterable[str]) -> Dataset:
    """The dataset without its other concepts."""
    targets = tuple(targets)
    return Dataset(data.table.select(*data.inputs, *targets), data.inputs, targets)


def shuffled(data: Dataset, seed: int) -> Dataset:
    return replace(data, table=data.table[np.random.default_rng(seed).permutation(len(data.table))])


def training_set_of(data: Dataset) -> TrainingSet:
    return prepare(read_table(data.table), data.targets)


def timed(learn: Callable[[], Learned]) -> tuple[Learned, float]:
    """What `learn` gives, and its CPU seconds. What stays unlearned is for findings to say."""
    with quietly():
        start = time.process_time()
        return learn(), time.process_time() - start


def frontier_trial(train: Dataset, test: Dataset, seed: int) -> Trial:
    training_set = training_set_of(shuffled(train, seed))
    graph, seconds = timed(lambda: train_graph(training_set, seed))
    answers = Network(graph).predict(test.X)
    errors = {name: int(answers[name].ne_missing(test.table[name]).sum()) for name in train.targets}
    return Trial(graph, errors, seconds)


@cache
def frontier_on_cards(seed: int) -> Trial:
    """The frontier learner's trial on the cards, cached since several experiments use it."""
    return frontier_trial(cards(), cards(), seed)


def unit_errors(units: Iterable[LinearUnit], test: Dataset) -> dict[str, int]:
    """Each unit's errors with the weights that training left it.

    A graph's rules have tidier weights, which generalise better than the paper's algorithms do.
    """
    values = {Feature(name): test.table[name].to_numpy() for name in test.inputs}
    by_feature = {unit.feature: unit for unit in units}
    order = TopologicalSorter({feature: unit.weights for feature, unit in by_feature.items()})
    errors = {}
    for feature in filter(by_feature.__contains__, order.static_order()):
        unit, truth = by_feature[feature], test.table[feature.column].to_numpy()
        with np.errstate(all="ignore"):  # Weights may have diverged.
            total = sum((w * values[source] for source, w in unit.weights.items()), unit.bias)
        values[feature] = np.rint(total) if truth.max() > 1 else np.greater(total, 0)
        errors[feature.column] = int((values[feature] != truth).sum())
    return errors


def all_right(trials: Sequence[Trial], paper: str = "") -> Finding:
    return Finding("every concept right", [trial.is_right for trial in trials], paper)


def layers(trials: Sequence[Trial], paper: str = "") -> Finding:
    return Finding("layers", [trial.layers for trial in trials], paper, ".2g")


def cpu(trials: Sequence[Trial], paper: str = "") -> Finding:
    return Finding("CPU seconds", [trial.seconds for trial in trials], paper, ",.2f")


def size(trials: Sequence[Trial]) -> Finding:
    """A graph's size, which is the counterpart of connections for rules of any kind."""
    return Finding("size", [sum(sizes(trial.graph).values()) for trial in trials], form=",.1f")


def frontier_findings(trials: Sequence[Trial]) -> list[Finding]:
    return [all_right(trials), size(trials), layers(trials), cpu(trials)]
