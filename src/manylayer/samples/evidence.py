"""What the runs at one size show about one measure.

Three things blur a mean score: the luck of each run, which more runs average away; the luck of
the rows tested on; and, in a table, the luck of the rows that all the runs learn from. No number
of runs removes the last two, so a table of n rows can show only so much.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import hypot, sqrt

import numpy as np
from scipy.special import bdtrc, stdtrit

from manylayer.samples.goal import Goal
from manylayer.samples.intervals import Interval, rows_interval
from manylayer.samples.marking import Mark
from manylayer.tables.column import Floats


@dataclass(frozen=True)
class RunScores:
    marks: Sequence[Mark]
    """One mark for each run, of which there are at least two."""
    trained: float
    """The share of all the rows that a run learns from: 0 if they are drawn afresh."""
    tested: float
    """The share of all the rows that a run is tested on."""

    @cached_property
    def scores(self) -> Floats:
        return np.array([mark.score for mark in self.marks])

    @cached_property
    def mean(self) -> float:
        return float(self.scores.mean())

    @cached_property
    def row_variance(self) -> float:
        return float(np.mean([mark.variance for mark in self.marks]))

    @cached_property
    def rows(self) -> float:
        """How many different rows the runs were tested on, in expectation."""
        return sum(mark.rows * (1 - self.tested) ** run for run, mark in enumerate(self.marks))

    @cached_property
    def run_variance(self) -> float:
        """How much the runs' true scores vary, without the luck of their test rows."""
        luck = np.mean([mark.variance / max(mark.rows, 1) for mark in self.marks])
        return max(float(self.scores.var(ddof=1) - luck * (1 - self.tested)), 0.0)

    @property
    def standard_error(self) -> float:
        """The standard error of the mean score, as far as more runs would reduce it."""
        return float(self.scores.std(ddof=1)) / sqrt(len(self.marks))

    def interval(self, confidence: float) -> Interval:
        """Where the mean score lies, over all training sets of this size and all unseen rows."""
        # By Hoeffding, a mean over a table's subsets keeps at most this much of one's variance.
        shared = sqrt(self.run_variance * self.trained)
        student = float(stdtrit(len(self.marks) - 1, (1 + confidence) / 2))
        runs = student * hypot(self.standard_error, shared)
        rows = self._rows_interval(confidence)
        # The luck of fresh test rows is already in the runs' spread, unless that happens to be nil.
        both = hypot if self.tested else max
        below, above = both(runs, self.mean - rows.low), both(runs, rows.high - self.mean)
        return Interval(max(self.mean - below, 0.0), min(self.mean + above, 1.0))

    def estimate(self, goal: Goal) -> float:
        """The score that the criterion is about, with no margin."""
        return self.mean if goal.criterion == "mean" else float(self.scores.min())

    def shows(self, score: float, goal: Goal) -> bool:
        """Whether the score is reached."""
        if goal.criterion == "mean":
            return self.interval(goal.confidence).low >= score
        shared_luck = self.mean - self._rows_interval(goal.confidence).low
        return self.estimate(goal) - shared_luck >= score

    def rules_out(self, score: float, goal: Goal) -> bool:
        """Whether the score is out of reach at this size."""
        if self.interval(goal.confidence).high < score:
            return True
        if goal.criterion == "mean":
            return False
        misses = sum(rows_interval(*mark, goal.confidence).high < score for mark in self.marks)
        by_chance = bdtrc(misses - 1, len(self.marks), 1 - goal.confidence)
        return bool(by_chance < (1 - goal.confidence) / 2)

    def _rows_interval(self, confidence: float) -> Interval:
        return rows_interval(self.mean, self.row_variance, self.rows, confidence)
