"""The time to learn some files. It uses only public names, so it runs on earlier releases too."""

import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import manylayer
from benchmarks.measuring import timed

WARMING_CONCEPTS = 15
SHORT_RUN = 10.0
"""Seconds. A shorter run is repeated, lest a worker's start flatter the growth from it."""


class Lesson(NamedTuple):
    table: Path
    targets: str | Sequence[str] | None
    model: Path


def seconds_to_learn(
    lessons: Sequence[Lesson], jobs: int, patience: float = SHORT_RUN
) -> list[float]:
    """For each file, reading included, after a warm-up. The models are saved."""
    warnings.simplefilter("ignore", manylayer.InputWarning)
    learn, times = partial(manylayer.learn, n_jobs=jobs), []
    learn(manylayer.datasets.planted(500, concepts=WARMING_CONCEPTS, seed=1).table, "y*")
    for table, targets, model in lessons:
        network, seconds = timed(partial(learn, table, targets), patience)
        network.save(model)
        times.append(seconds)
    return times
