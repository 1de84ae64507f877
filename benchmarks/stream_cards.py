"""How soon a shuffled stream of card pairs makes every concept right on all possible pairs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from benchmarks.options import Options, Table
from manylayer import FrontierLearner, datasets

MARKS = (0, 256, 512, 1024, 2048, 5000)


def run(options: Options) -> Iterator[Table]:
    seeds, marks = (1, MARKS[:2]) if options.quick else (2, MARKS)
    header = ["Seed", *(f"Right after {mark:,}" for mark in marks[1:])]
    yield Table(header, [[seed, *_progress(seed, marks)] for seed in range(seeds)])


def _progress(seed: int, marks: Sequence[int]) -> Iterator[str]:
    deck, model = datasets.cards(), FrontierLearner(random_state=seed)
    drawn = np.random.default_rng(seed).integers(deck.table.height, size=marks[-1])
    for start, stop in pairwise(marks):
        model.partial_fit(deck.X[drawn[start:stop]], deck.y[drawn[start:stop]])
        predicted, concepts = model.predict(deck.X), model.network_.concepts
        exact = [name for name in deck.targets if concepts[name]["status"] == "exact"]
        yield f"{sum(predicted[n].equals(deck.y[n]) for n in exact)} of {len(deck.targets)}"
