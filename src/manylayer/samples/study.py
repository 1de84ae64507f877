"""The trials that one question takes: few where a size is plainly too small or ample, more near
the goal, and fresh ones to confirm the answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, log2

from manylayer.samples.evidence import RunScores
from manylayer.samples.goal import Goal
from manylayer.samples.marking import Measure
from manylayer.samples.search import bisect, confirm, geometric
from manylayer.samples.training import TrainingRun
from manylayer.samples.trials import Trials

SMALLEST = 4
STEPS_TO_DOUBLE = 4
FEW, MORE, MANY = 4, 8, 12
"""How many runs give a first look, settle a close call, and confirm."""


def sizes_up_to(largest: int) -> list[int]:
    smallest = min(SMALLEST, largest)
    return geometric(smallest, largest, 1 + round(STEPS_TO_DOUBLE * log2(largest / smallest)))


@dataclass(frozen=True)
class SizeSearch:
    trials: Trials[TrainingRun]
    measures: Sequence[Measure]
    goal: Goal
    sizes: Sequence[int]
    population: float
    """How many rows there are to draw from, which may be infinite."""

    @property
    def ladder(self) -> Sequence[int]:
        """Sizes that about double, up to the largest."""
        return self.sizes[::-STEPS_TO_DOUBLE][::-1]

    def enough(self) -> int | None:
        """The smallest size that was found to be enough, and then confirmed.

        Climbing comes before bisecting, so the dearest sizes are tried only if they are needed.
        """
        below = 0
        for rung in self.ladder:
            if self._passes(rung):
                between = [size for size in self.sizes if below < size < rung]
                return confirm(self.sizes, bisect(between, self._passes) or rung, self._confirms)
            below = rung
        return None

    def too_few(self, enough: int | None) -> int:
        """The largest size below `enough` that was shown to be too small, or 0."""
        sizes = [size for size in self.sizes if enough is None or size < enough]
        tried = (size for size in sizes if size in self.trials.outcomes)
        most = max(filter(self._is_ruled_out, tried), default=0)
        if enough is None:
            return most
        sizes = [most, *(size for size in sizes if size > most)]
        first_open = bisect(sizes[1:], lambda size: not self._is_ruled_out(size))
        return sizes[sizes.index(first_open) - 1 if first_open else -1]

    def curve(self, place: int) -> dict[int, RunScores]:
        """All that the trials show about one measure, by size."""
        tried = sorted(self.trials.outcomes.items())
        return {size: self._evidence(size, runs, place) for size, runs in tried}

    def _passes(self, size: int) -> bool:
        runs = self.trials.at_least(size, FEW)
        is_hopeful = all(one.estimate(self.goal) >= goal for one, goal in self._each(size, runs))
        if is_hopeful and not self._shows(size, runs):
            runs = self.trials.at_least(size, MORE)
        return self._shows(size, runs)

    def _confirms(self, size: int) -> bool:
        if self.goal.criterion == "single":
            return self._confirms_each_run(size)
        # Where a learner is either exact or far off, a dozen good runs can hide a common bad one.
        # So the worst run seen nearby is counted with them.
        place = self.sizes.index(size)
        nearby = self.sizes[max(place - 1, 0) : place + 1]
        seen = [run for near in nearby for run in self.trials.outcomes.get(near, ())]
        worst = sorted(seen, key=self._lead)[:1]
        return self._shows(size, self.trials.fresh(size, MANY) + worst)

    def _confirms_each_run(self, size: int) -> bool:
        """Whether fresh runs pass. A further one is worse than all n with probability 1/(n + 1)."""
        confidence, runs = self.goal.confidence, list[TrainingRun]()
        wanted = max(MANY, ceil(round(confidence / (1 - confidence), 6)))
        while len(runs) < wanted:
            runs += self.trials.fresh(size, min(MORE, wanted - len(runs)))
            if min(map(self._lead, runs)) < 0:
                return False
        return self._shows(size, runs)

    def _is_ruled_out(self, size: int) -> bool:
        runs = self.trials.at_least(size, FEW)
        return any(one.rules_out(goal, self.goal) for one, goal in self._each(size, runs))

    def _shows(self, size: int, runs: Sequence[TrainingRun]) -> bool:
        # Every measure must pass its own test, so testing several needs no correction.
        return all(one.shows(goal, self.goal) for one, goal in self._each(size, runs))

    def _lead(self, run: TrainingRun) -> float:
        """How far a run's weakest measure is above its goal."""
        pairs = zip(run.marks, self.measures, strict=True)
        return min(mark.score - measure.goal for mark, measure in pairs)

    def _each(self, size: int, runs: Sequence[TrainingRun]) -> Iterator[tuple[RunScores, float]]:
        for place, measure in enumerate(self.measures):
            yield self._evidence(size, runs, place), measure.goal

    def _evidence(self, size: int, runs: Sequence[TrainingRun], place: int) -> RunScores:
        marks = [run.marks[place] for run in runs]
        return RunScores(marks, size / self.population, runs[0].test_rows / self.population)
