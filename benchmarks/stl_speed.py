"""Examples a second on the two-clumps stream: STL beside scikit-learn's and River's perceptrons.

An example is one ring of 25 bits with all 26 of its concepts, so each peer has 26 perceptrons.
Every learner starts from nothing and sees each example once, through its public interface. The
clock is the process's CPU time, and leaves out drawing the rings and compiling.
"""

import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from river.linear_model import Perceptron as RiverPerceptron
from sklearn.linear_model import Perceptron
from threadpoolctl import threadpool_limits

from benchmarks.options import Options, Table
from manylayer import StreamToLayers, datasets
from manylayer.datasets import Dataset

Learn = Callable[..., object]


def stl_batches(rings: Dataset) -> Learn:
    return StreamToLayers().partial_fit


def stl_singly(rings: Dataset) -> Learn:
    return StreamToLayers().learn_one


def scikit_learn_batches(rings: Dataset) -> Learn:
    models = [Perceptron(shuffle=False) for _ in rings.targets]

    def learn(X: np.ndarray, y: np.ndarray) -> None:
        for model, labels in zip(models, y.T, strict=True):
            model.partial_fit(X, labels, classes=[0, 1])

    return learn


def river_singly(rings: Dataset) -> Learn:
    models = {name: RiverPerceptron() for name in rings.targets}

    def learn(inputs: dict[str, int], concepts: dict[str, int]) -> None:
        for name, model in models.items():
            model.learn_one(inputs, concepts[name])

    return learn


def as_frames(rings: Dataset) -> list[tuple]:
    return [(rings.X, rings.y)]


def as_arrays(rings: Dataset) -> list[tuple]:
    """In the layout that scikit-learn need not copy."""
    return [(np.ascontiguousarray(rings.X.to_numpy(), np.float64), rings.y.to_numpy())]


def as_dicts(rings: Dataset) -> list[tuple]:
    return list(zip(rings.X.to_dicts(), rings.y.to_dicts(), strict=True))


def rate(start: Callable, prepare: Callable, batches: Iterable[Dataset]) -> float:
    """Examples a second, over all the batches."""
    warming = datasets.clumps(100)
    start(warming)(*prepare(warming)[0])
    learn, rows, seconds = start(warming), 0, 0.0
    for batch in batches:
        calls = prepare(batch)
        began = time.process_time()
        for arguments in calls:
            learn(*arguments)
        rows, seconds = rows + len(batch.table), seconds + time.process_time() - began
    return rows / seconds


def run(options: Options) -> Iterator[Table]:
    in_batches, singly = ((2, 500), (1, 100)) if options.quick else ((50, 100_000), (1, 20_000))
    rates = {}
    with threadpool_limits(1):
        for name, start, prepare, (batches, rows) in [
            ("StreamToLayers.partial_fit", stl_batches, as_frames, in_batches),
            ("scikit-learn Perceptron.partial_fit", scikit_learn_batches, as_arrays, in_batches),
            ("StreamToLayers.learn_one", stl_singly, as_dicts, singly),
            ("River Perceptron.learn_one", river_singly, as_dicts, singly),
        ]:
            stream = (datasets.clumps(rows, seed=seed) for seed in range(batches))
            rates[name] = rate(start, prepare, stream)
    ours = rates["StreamToLayers.partial_fit"]
    lines = [[name, speed, ours / speed] for name, speed in rates.items()]
    yield Table(["Learner", "Examples a second", "STL's rate in batches / this"], lines)
