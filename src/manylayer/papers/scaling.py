"""How the examples that a learner needs grow with the size of its problem."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from math import log
from statistics import linear_regression
from typing import Generic, NamedTuple, TypeVar

from matplotlib.figure import Figure

from manylayer.papers.experiment import Bench, Finding
from manylayer.papers.plots import Chart, Curve
from manylayer.samples.trials import Trials

Outcome = TypeVar("Outcome")

Needs = Mapping[int, float | None]
"""What is needed at each size of problem, or None where no amount was enough."""


class Timed(NamedTuple, Generic[Outcome]):
    outcome: Outcome
    seconds: float
    """The CPU seconds that the trial took, in whichever process ran it."""


def timed_trials(
    bench: Bench, stage: str, trial: Callable[[int, int], Outcome]
) -> Trials[Timed[Outcome]]:
    """Trials of `trial(rows, seed)` on the bench."""
    return Trials(
        partial(_timed, trial),
        workers=bench.workers,
        progress=lambda size, done, total: bench.progress(f"{stage}, {size}", done, total),
    )


def _timed(trial: Callable[[int, int], Outcome], rows: int, seed: int) -> Timed[Outcome]:
    start = time.process_time()
    return Timed(trial(rows, seed), time.process_time() - start)


def seconds_of(trials: Trials[Timed[Outcome]]) -> float:
    return sum(trial.seconds for at_size in trials.outcomes.values() for trial in at_size)


def exponent(needs: Needs) -> float | None:
    """The least-squares slope on log-log axes, through the needs that were met.

    >>> round(exponent({2: 12, 4: 48, 10: None}), 6), exponent({2: 12, 4: None})
    (2.0, None)
    """
    if len(met := _met(needs)) < 2:
        return None
    return linear_regression(list(map(log, met)), list(map(log, met.values()))).slope


def growth_findings(form: str, needs: Needs, paper: str = "") -> list[Finding]:
    """Each need, named by putting its problem's size in `form`, and then their exponent."""
    each = (Finding(form.format(size), [need]) for size, need in needs.items())
    return [*each, Finding(f"exponent{_gaps(needs)}", [exponent(needs)], paper, ".2f")]


def growth_curve(name: str, needs: Needs) -> dict[str, Curve]:
    """The needs that were met, under a name that gives their exponent."""
    met, slope = _met(needs), exponent(needs)
    label = name if slope is None else f"{name} (exponent {slope:.2f}{_gaps(needs)})"
    return {label: Curve(list(met), list(met.values()))}


def _met(needs: Needs) -> dict[int, float]:
    return {size: need for size, need in needs.items() if need}


def _gaps(needs: Needs) -> str:
    """A note of the needs that were not met, since a fit without them flatters its learner."""
    unmet = [str(size) for size, need in needs.items() if not need]
    return f" without {', '.join(unmet)}" if unmet else ""


@dataclass(frozen=True)
class Growth:
    """A chart with a logarithmic y axis, and a tick at each problem size."""

    chart: Chart
    deviations: Sequence[float] | None = None
    """Error bars for the first curve."""

    def data(self) -> object:
        return asdict(self.chart) | {"deviations": self.deviations}

    def draw(self) -> Figure:
        figure = self.chart.draw()
        (axes,), curves = figure.axes, list(self.chart.curves.values())
        axes.set_yscale("log")
        axes.set_xticks(sorted({size for curve in curves for size in curve.x}))
        axes.set_xticks([], minor=True)
        if self.deviations:
            first, colour = curves[0], axes.lines[0].get_color()
            axes.errorbar(first.x, first.y, self.deviations, fmt="none", color=colour, capsize=3)
        return figure
