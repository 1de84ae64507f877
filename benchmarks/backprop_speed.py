"""Patterns trained a second on N-tuples: the backpropagation kernel beside `MLPClassifier`.

Both train a 10N-2N-10N sigmoid network by plain gradient descent, for the same number of epochs on
the same float32 patterns. The kernel updates after every pattern and checks after every epoch
whether it may stop. `MLPClassifier` updates after each batch of 200, its default, or of 1. This is
throughput, not the time to learn. The clock is the process's CPU time on one thread; the learners
take turns, and each one's best turn counts, which leaves out compiling.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.options import Options, Table
from manylayer import datasets
from manylayer.papers.baselines import Backprop, Wiring

Train = Callable[[np.ndarray, np.ndarray, int], int]
"""From patterns, targets and the number of hidden units to the number of patterns trained."""

RATE = 0.1


def kernel(X: np.ndarray, y: np.ndarray, hidden: int, epochs: int) -> int:
    wiring = Wiring.layered(X.shape[1], hidden, y.shape[1])
    return Backprop(wiring, rate=RATE, max_epochs=epochs).fit(X, y).updates


def scikit_learn(X: np.ndarray, y: np.ndarray, hidden: int, epochs: int, batch: int | str) -> int:
    model = MLPClassifier(
        (hidden,),
        activation="logistic",
        solver="sgd",
        alpha=0,
        batch_size=batch,
        learning_rate_init=RATE,
        momentum=0,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X, y).t_


def rates(learners: dict[str, Train], order: int, rows: int, turns: int) -> dict[str, float]:
    data = datasets.tuples(rows, order=order)
    X, y = (np.ascontiguousarray(part.to_numpy(), np.float32) for part in (data.X, data.y))
    best = dict.fromkeys(learners, 0.0)
    for _ in range(turns):
        for name, train in learners.items():
            began = time.process_time()
            patterns = train(X, y, 2 * order)
            best[name] = max(best[name], patterns / (time.process_time() - began))
    return best


def run(options: Options) -> Iterator[Table]:
    rows, epochs, turns = (200, 2, 1) if options.quick else (1000, 100, 5)
    learners = {
        "kernel": partial(kernel, epochs=epochs),
        "MLPClassifier, default batch": partial(scikit_learn, epochs=epochs, batch="auto"),
        "MLPClassifier, batch of 1": partial(scikit_learn, epochs=1, batch=1),
    }
    lines = []
    for order in (2, 10):
        with threadpool_limits(1):
            speeds = rates(learners, order, rows, turns)
        lines += [[order, name, speed, speeds["kernel"] / speed] for name, speed in speeds.items()]
    yield Table(["N", "Learner", "Patterns a second", "The kernel's rate / this"], lines)
