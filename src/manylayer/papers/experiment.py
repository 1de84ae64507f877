"""What every experiment is: a name, a summary, and a run that gives findings and plots.

A run returns plain data. Printing it, saving it and drawing it come afterwards, and exist once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import call
from statistics import fmean
from typing import NamedTuple, Protocol, TypeVar

from matplotlib.figure import Figure

from manylayer.parallel import Workers
from manylayer.progress import Progress, no_progress

Outcome = TypeVar("Outcome")


class Finding(NamedTuple):
    """One quantity, as the paper gives it and as measured here."""

    measure: str
    values: Sequence[float | None]
    """One for each seed: a number, a yes or no, or None where the event never came."""
    paper: str = ""
    form: str = ",.0f"
    """How to format a number."""

    @property
    def ours(self) -> str:
        """The measured values in short: a count of yeses, or a mean and a range.

        >>> Finding("connections", [112, 120, 131]).ours
        '121 (112 to 131)'
        >>> Finding("exact", [True, False, True]).ours
        '2 of 3'
        >>> Finding("epochs", [40, None]).ours
        '40; never in 1 of 2'
        """
        known, seeds = [value for value in self.values if value is not None], len(self.values)
        if not known:
            return "never"
        if all(isinstance(value, bool) for value in known):
            return f"{sum(known)} of {seeds}"
        mean, low, high = (format(summary(known), self.form) for summary in (fmean, min, max))
        text = mean if low == high else f"{mean} ({low} to {high})"
        return text if len(known) == seeds else f"{text}; never in {seeds - len(known)} of {seeds}"


class Plot(Protocol):
    """The data behind a picture."""

    def data(self) -> object:
        """What is drawn, ready for JSON."""

    def draw(self) -> Figure: ...


class Results(NamedTuple):
    findings: Mapping[str, Sequence[Finding]]
    """The findings, under the name of the learner or setting that they describe."""
    plots: Mapping[str, Plot]
    """The plots, each under a name that suits a file."""


@dataclass(frozen=True)
class Bench:
    """How large to make a run, and where its trials go."""

    quick: bool = False
    """Whether to shrink the problems to seconds, at which the paper's figures no longer apply."""
    workers: Workers = field(default_factory=Workers)
    progress: Progress = field(default=no_progress)
    """A function that is told a stage's name, its trials done and its trials in all."""

    def repeat(self, stage: str, trial: Callable[[int], Outcome], seeds: int = 5) -> list[Outcome]:
        """Run `trial` on the seeds 0, 1, ... in parallel. A quick run has only the first."""
        seeds = 1 if self.quick else seeds
        trials: list[Outcome] = []
        self.progress(stage, 0, seeds)
        for result in self.workers.map(call, self.workers.share(partial, trial), range(seeds)):
            trials.append(result)
            self.progress(stage, len(trials), seeds)
        return trials


class Experiment(NamedTuple):
    name: str
    summary: str
    run: Callable[[Bench], Results]
