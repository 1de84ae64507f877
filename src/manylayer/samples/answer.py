"""From a study's trials to an answer, which says how it was come by."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import NamedTuple

from manylayer.samples.evidence import RunScores
from manylayer.samples.forecast import HINDSIGHT, Forecast, forecast
from manylayer.samples.goal import Goal
from manylayer.samples.intervals import rows_to_show
from manylayer.samples.marking import WHOLE_ROW, Measure
from manylayer.samples.study import MANY, SizeSearch

UNLIKELY = 0.1
"""A curve levels off if its chance of reaching the goal is less than this."""
LEAST_GAIN = 0.05
"""The share of the way from the baseline to the goal at which learning has begun."""
FEWEST_POINTS = 3
"""The fewest points that a curve can be fitted to."""


class Reach(StrEnum):
    """What is known of the rows that a goal needs, from the best outcome to the worst."""

    MEASURED = "measured"
    UNCONFIRMED = "unconfirmed"
    """The curve crosses the goal among the sizes tried, but too narrowly to be sure."""
    EXTRAPOLATED = "extrapolated"
    TOO_LITTLE_DATA = "too little data"
    NOT_LEARNING = "not learning"
    """The score is no better than a constant's, as an exact learner's also is at first."""
    LEVELS_OFF = "levels off"


class Point(NamedTuple):
    """The mean score of the runs at one size, and its interval."""

    rows: int
    score: float
    low: float
    high: float
    runs: list[float]


@dataclass(frozen=True)
class Outlook:
    """How one measure fares."""

    measure: Measure
    status: Reach
    rows: int | None
    """The best guess at the rows with which the measure reaches its goal."""
    curve: list[Point]
    forecast: Forecast | None = None


@dataclass(frozen=True)
class Answer:
    status: Reach
    rows: int | None
    low: int
    high: int | None
    goal: Goal
    outlooks: list[Outlook]
    table_rows: int | None
    trials: int
    failures: list[str]
    """What the estimator raised, once for each trial in which it did, largest sizes last."""

    @property
    def ranked(self) -> list[Outlook]:
        """The measures' outlooks, with the hardest first."""
        return sorted(self.outlooks, key=_difficulty, reverse=True)

    @property
    def hardest(self) -> str:
        """The concept that needs the most rows."""
        names = (one.measure.name for one in self.ranked)
        return next((name for name in names if name != WHOLE_ROW), WHOLE_ROW)


def answer(study: SizeSearch, seed: int) -> Answer:
    enough = study.enough()
    low = study.too_few(enough) + 1
    outlooks = _outlooks(study, enough, seed)
    if _worst(outlooks) not in (
        Reach.MEASURED,
        Reach.LEVELS_OFF,
        Reach.NOT_LEARNING,
    ):
        for size in study.ladder:  # A forecast is worth sharper points.
            if size * HINDSIGHT >= study.sizes[-1]:
                study.trials.at_least(size, MANY)
        low, outlooks = study.too_few(enough) + 1, _outlooks(study, enough, seed)
    status, rows, high = _worst(outlooks), enough, enough
    ranges = [one.forecast.sizes for one in outlooks if one.forecast and one.forecast.sizes]
    if status in (Reach.UNCONFIRMED, Reach.EXTRAPOLATED):
        low, rows, high = (max(low, *sizes) for sizes in zip(*ranges, strict=True))
    runs = [run for _, runs in sorted(study.trials.outcomes.items()) for run in runs]
    return Answer(
        status=status,
        rows=rows,
        low=low,
        high=high,
        goal=study.goal,
        outlooks=outlooks,
        table_rows=None if study.population == inf else int(study.population),
        trials=len(runs),
        failures=[run.failure for run in runs if run.failure],
    )


def _outlooks(study: SizeSearch, enough: int | None, seed: int) -> list[Outlook]:
    goal, curves = study.goal, map(study.curve, range(len(study.measures)))
    pairs = list(zip(study.measures, curves, strict=True))
    met = [bool(enough) or curve[max(curve)].shows(one.goal, goal) for one, curve in pairs]
    if enough is None and all(met):  # Pooled, the runs pass, but the fresh ones alone did not.
        met = [False] * len(met)
    outlooks = []
    for (measure, curve), is_met in zip(pairs, met, strict=True):
        points = [
            Point(size, one.mean, *one.interval(goal.confidence), one.scores.tolist())
            for size, one in curve.items()
        ]
        if is_met:
            rows = _crossing(curve, measure, goal, enough or max(curve))
            outlooks.append(Outlook(measure, Reach.MEASURED, rows, points))
        else:
            is_tiny = study.population < rows_to_show(measure.goal, goal.confidence)
            ahead = forecast(curve, measure.goal, goal, seed)
            outlooks.append(_unmet(measure, points, ahead, is_tiny=is_tiny))
    return outlooks


def _crossing(curve: Mapping[int, RunScores], measure: Measure, goal: Goal, enough: int) -> int:
    """The size tried from which on a measure stays at its goal, without a margin."""
    short = [size for size, one in curve.items() if one.estimate(goal) < measure.goal]
    last_short = max((size for size in short if size < enough), default=0)
    return min(size for size in curve if size > last_short)


def _unmet(measure: Measure, points: list[Point], ahead: Forecast, *, is_tiny: bool) -> Outlook:
    """The outlook where no size was shown to be enough. A tiny table could not have shown one."""
    last = points[-1]
    if len(points) < FEWEST_POINTS or (is_tiny and last.score >= measure.goal):
        return Outlook(measure, Reach.TOO_LITTLE_DATA, None, points)
    gain, gap = last.score - measure.baseline, measure.goal - measure.baseline
    if gap > 0 and gain < LEAST_GAIN * gap:
        status = Reach.NOT_LEARNING if last.high < measure.goal else Reach.TOO_LITTLE_DATA
        return Outlook(measure, status, None, points)
    if ahead.sizes is None or ahead.chance < UNLIKELY:
        if gap > 0 and last.low <= measure.baseline:  # It may not have begun to rise.
            return Outlook(measure, Reach.TOO_LITTLE_DATA, None, points)
        return Outlook(measure, Reach.LEVELS_OFF, None, points, ahead)
    rows = ahead.sizes[1]
    status = Reach.EXTRAPOLATED if rows > last.rows else Reach.UNCONFIRMED
    return Outlook(measure, status, rows, points, ahead)


def _worst(outlooks: list[Outlook]) -> Reach:
    return max((one.status for one in outlooks), key=list(Reach).index)


def _difficulty(outlook: Outlook) -> tuple[int, float, float]:
    shortfall = sum(outlook.measure.goal - point.score for point in outlook.curve)
    return list(Reach).index(outlook.status), outlook.rows or inf, shortfall
