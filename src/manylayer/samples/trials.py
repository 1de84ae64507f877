"""Training runs at chosen sizes: seeded, run in parallel, and remembered.

A trial's seed depends only on its size and on how many came before it at that size, so the
outcomes are the same however many processes share the work.
"""

from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from manylayer.parallel import Workers
from manylayer.progress import Progress, no_progress

Outcome = TypeVar("Outcome")


class Trials(Generic[Outcome]):
    """Repeats `trial(size, seed)`, which trains on so many examples and says how it went.

    Attributes:
        outcomes: Every trial so far, under its size.
    """

    def __init__(
        self,
        trial: Callable[[int, int], Outcome],
        *,
        seed: int = 0,
        workers: Workers | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self._workers, self._seed, self._progress = workers or Workers(), seed, progress
        self._trial = self._workers.share(partial, trial)
        self.outcomes: dict[int, list[Outcome]] = {}

    def fresh(self, size: int, count: int) -> list[Outcome]:
        """Run `count` trials on seeds that have not been used."""
        done = self.outcomes.setdefault(size, [])
        start, stage = len(done), f"Training on {size:,} rows"
        seeds = (self._seed_of(size, place) for place in range(start, start + count))
        self._progress(stage, 0, count)
        for outcome in self._workers.map(lambda trial, seed: trial(size, seed), self._trial, seeds):
            done.append(outcome)
            self._progress(stage, len(done) - start, count)
        return done[start:]

    def at_least(self, size: int, count: int) -> list[Outcome]:
        """All the trials at a size, after running as many as are lacking."""
        if (lacking := count - len(self.outcomes.get(size, ()))) > 0:
            self.fresh(size, lacking)
        return self.outcomes[size]

    def _seed_of(self, size: int, place: int) -> int:
        # 31 bits, which every library accepts.
        return int(np.random.SeedSequence([self._seed, size, place]).generate_state(1)[0] >> 1)
