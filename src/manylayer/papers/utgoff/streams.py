"""Trials of STL, which leave a history of events as well as a network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from manylayer.datasets import Dataset
from manylayer.model.graph import Graph
from manylayer.online.constants import Constants
from manylayer.online.features import LinearUnit
from manylayer.online.stl import Event, Stl
from manylayer.papers.experiment import Bench, Finding
from manylayer.papers.plots import Chart, Curve
from manylayer.papers.utgoff.trials import Trial, timed, training_set_of, unit_errors
from manylayer.training.stl import cycle


@dataclass(frozen=True)
class StreamTrial(Trial):
    units: list[LinearUnit]
    events: list[Event]
    unlearned: list[str]
    is_settled: bool

    @classmethod
    def of(cls, stl: Stl, graph: Graph, seconds: float, test: Dataset) -> Self:
        units, history = stl.units(), (stl.events, stl.unlearned, stl.is_settled)
        return cls(graph, unit_errors(units, test), seconds, units, *history)

    @property
    def connections(self) -> int:
        return self.events[-1].connections

    @property
    def learned_at(self) -> int | None:
        """The observation at which the last concept was learned, if all were."""
        learned = (event.observation for event in self.events if event.kind == "learned")
        return None if self.unlearned else max(learned)

    @property
    def pruned_at(self) -> int | None:
        """The observation at which nothing was left to learn or to prune, if that came."""
        return self.events[-1].observation if self.is_settled and not self.unlearned else None


def constants_for(bench: Bench) -> Constants:
    """The paper's constants, but that in a quick run a unit is given up on far sooner."""
    paper = Constants()
    return replace(paper, threshold_epsilon=0.02, linear_epsilon=0.5) if bench.quick else paper


def stream_trial(
    train: Dataset, test: Dataset, constants: Constants, seed: int, limit: int | None = None
) -> StreamTrial:
    """Go round `train`, shuffled once, until the network settles or for `limit` observations."""
    stl, training_set = Stl.start(constants, seed), training_set_of(train)
    return StreamTrial.of(stl, *timed(lambda: cycle(stl, training_set, limit=limit)), test)


def connections(trials: Sequence[StreamTrial], paper: str = "") -> Finding:
    return Finding("connections", [trial.connections for trial in trials], paper, ",.1f")


def learned_at(trials: Sequence[StreamTrial], paper: str = "") -> Finding:
    return Finding("observations to learn", [trial.learned_at for trial in trials], paper)


def pruned_at(trials: Sequence[StreamTrial], paper: str = "") -> Finding:
    return Finding("observations in all", [trial.pruned_at for trial in trials], paper)


def unlearned(trials: Sequence[StreamTrial], paper: str = "") -> Finding:
    return Finding("concepts unlearned", [len(trial.unlearned) for trial in trials], paper, ".3g")


def connection_chart(title: str, trials: Mapping[str, StreamTrial]) -> Chart:
    """Connections over time, as in Figures 5 and 7, on a scale that spreads out the early peaks."""
    curves = {}
    for name, trial in trials.items():
        counts = {e.observation: e.connections for e in trial.events if e.observation}
        curves[name] = Curve(list(counts), list(counts.values()), "steps", trial.learned_at)
    x_label = "observations (dotted: every concept is learned)"
    return Chart(title, x_label, "connections", curves, x_scale="log")
