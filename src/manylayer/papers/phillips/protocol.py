"""Section 3's method: train on so many random tuples, test on fresh ones, and find how many do."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manylayer.datasets.association import Code, encode
from manylayer.papers.baselines import Backprop, Wiring
from manylayer.papers.experiment import Bench
from manylayer.papers.scaling import seconds_of, timed_trials
from manylayer.samples.intervals import mean_interval
from manylayer.samples.search import bisect, confirm, geometric

Tuples = NDArray[np.int64]  # (rows, order)

ACCURACY, CONFIDENCE, TRIALS, TEST_ROWS = 0.95, 0.99, 5, 1000
SIZES = geometric(10, 1500, 36)
"""The numbers of examples to try: the paper's range, in steps of 15%."""


@dataclass(frozen=True)
class TupleTask:
    """Tuples of one shape, and a network to give them back. The paper states no rate or cap."""

    order: int
    values: int = 10
    code: Code = "block"
    hidden_each: int = 2
    """Hidden units for each position."""
    rate: float = 0.3
    max_epochs: int = 2000

    def untrained(self, seed: int) -> Backprop:
        units = self.order * self.values
        wiring = Wiring.layered(units, self.order * self.hidden_each, units)
        return Backprop(wiring, rate=self.rate, max_epochs=self.max_epochs, seed=seed)

    def patterns(self, drawn: Tuples) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The inputs, and the outputs wanted."""
        return encode(drawn, self.values), encode(drawn, self.values, self.code)

    def right(self, network: Backprop, drawn: Tuples) -> NDArray[np.bool_]:
        """Whether each tuple has all its outputs on the right side of 0.5."""
        X, y = self.patterns(drawn)
        return np.asarray((network.predict(X) == y).all(axis=1))


def distinct_tuples(order: int, values: int, most: int, seed: int) -> Tuples:
    """So many tuples at random and with no repeats, or all that there are, shuffled."""
    space = values**order
    numbers = np.random.default_rng(seed).choice(space, min(most, space), replace=False)
    return np.column_stack(np.unravel_index(numbers, (values,) * order))


class TupleTrial(NamedTuple):
    accuracy: float
    unseen_accuracy: float | None
    """The accuracy on test tuples that were not also drawn for training, if there are any."""
    loaded: bool
    updates: int


def trial(task: TupleTask, rows: int, seed: int) -> TupleTrial:
    """Train and score one network. If it does not load within the cap, it is scored as it is."""
    drawn = np.random.default_rng(seed).integers(task.values, size=(rows + TEST_ROWS, task.order))
    train, test = drawn[:rows], drawn[rows:]
    network = task.untrained(seed).fit(*task.patterns(train))
    right = task.right(network, test)
    _, tuple_number = np.unique(drawn, axis=0, return_inverse=True)
    unseen = right[~np.isin(tuple_number[rows:], tuple_number[:rows])]
    unseen_accuracy = float(unseen.mean()) if len(unseen) else None
    return TupleTrial(float(right.mean()), unseen_accuracy, network.loaded, network.updates)


class Requirement(NamedTuple):
    rows: int | None
    """The rows that are enough, or None if the paper's range holds no such size."""
    trials: list[TupleTrial]
    """The trials at the size that was enough."""
    seconds: float
    """The CPU seconds of the whole search."""


def requirement(bench: Bench, stage: str, task: TupleTask) -> Requirement:
    """The size at which mean accuracy is 95% with 99% confidence, and again on fresh seeds."""
    trials = timed_trials(bench, stage, partial(trial, task))

    def passes(rows: int) -> bool:
        accuracies = [run.outcome.accuracy for run in trials.fresh(rows, TRIALS)]
        return mean_interval(accuracies, CONFIDENCE).low >= ACCURACY

    candidate = bisect(SIZES, passes)
    rows = candidate and confirm(SIZES, candidate, passes)
    at_size = [run.outcome for run in trials.outcomes[rows]] if rows else []
    return Requirement(rows, at_size, seconds_of(trials))
