"""The second paper's question on the first one's domain: what do layers save as a problem grows?

Each learner gets more and more rings until its mean accuracy on `two_clumps` is 95%. The layered
learners are told the edges as well. So one flat network is told them too, as further outputs, which
parts what the labels are worth from what it is worth to build on them.
"""

from functools import partial
from statistics import fmean
from typing import NamedTuple

from manylayer.api.network import Network
from manylayer.datasets import Dataset, clumps
from manylayer.learning.knowledge import Knowledge
from manylayer.learning.learner import learn_graph
from manylayer.online.constants import Constants
from manylayer.online.layers import plan_of
from manylayer.papers.baselines import Backprop, Wiring
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.plots import Chart, Curve
from manylayer.papers.scaling import (
    Growth,
    growth_curve,
    growth_findings,
    seconds_of,
    timed_trials,
)
from manylayer.papers.utgoff import streams, trials
from manylayer.papers.utgoff.curriculum import course_trial
from manylayer.papers.utgoff.two_clumps import TARGET, Errors
from manylayer.samples.search import bisect, geometric

BITS, QUICK_BITS = (10, 22, 46, 100), (5, 8)
TRIALS, TEST_ROWS, ACCURACY = 2, 1000, 0.95
SIZES = geometric(10, 100_000, 41)
"""The numbers of examples to try, ten to a decade."""
EPOCHS, UPDATES = 100, 200_000
"""A flat network that has not loaded its examples after both is scored as it stands."""


class Contender(NamedTuple):
    errors: Errors
    most_rows: int
    """The most rows that are tried, which spares a learner sizes far beyond its need."""


def run(bench: Bench) -> Results:
    learners = {
        "Flat network": Contender(_unaided_errors, 100_000),
        "Flat network, told edges": Contender(_flat_errors, 20_000),
        "STL": Contender(_stream_errors, 20_000),
        "Curriculum": Contender(_course_errors, 5000),
        f"{trials.FRONTIER}, no sharing": Contender(partial(_frontier_errors, share=False), 1300),
        trials.FRONTIER: Contender(partial(_frontier_errors, share=True), 250),
    }
    findings, curves = {}, dict[str, Curve]()
    for name, learner in learners.items():
        rings = QUICK_BITS if bench.quick else BITS
        found = {bits: _search(bench, f"{name}, {bits} bits", learner, bits) for bits in rings}
        needs = {bits: rows for bits, (rows, _) in found.items()}
        seconds = Finding("CPU seconds in all", [sum(s for _, s in found.values())], form=",.1f")
        findings[name] = [*growth_findings("{} bits", needs), seconds]
        curves |= growth_curve(name, needs)
    chart = Chart("Examples for 95% on two-clumps", "bits in the ring", "examples", curves, "log")
    return Results(findings, {"examples": Growth(chart)})


def _search(bench: Bench, stage: str, learner: Contender, bits: int) -> tuple[int | None, float]:
    """The examples needed, and the CPU seconds spent finding that out."""
    runs = timed_trials(bench, stage, partial(_accuracy, learner.errors, bits))

    def passes(rows: int) -> bool:
        return (
            fmean(run.outcome for run in runs.fresh(rows, 1 if bench.quick else TRIALS)) >= ACCURACY
        )

    return bisect([rows for rows in SIZES if rows <= learner.most_rows], passes), seconds_of(runs)


def _accuracy(errors: Errors, bits: int, rows: int, seed: int) -> float:
    train = clumps(rows, bits=bits, seed=2 * seed)
    test = clumps(TEST_ROWS, bits=bits, seed=2 * seed + 1)
    return 1 - errors(train, test, seed) / TEST_ROWS


def _unaided_errors(train: Dataset, test: Dataset, seed: int) -> int:
    return _flat_errors(trials.only(train, [TARGET]), test, seed)


def _flat_errors(train: Dataset, test: Dataset, seed: int) -> int:
    """A flat network's errors. It has a hidden unit for each bit, enough to hold the edges."""
    bits, y = len(train.inputs), train.y
    epochs = max(EPOCHS, UPDATES // len(y))
    network = Backprop(
        Wiring.layered(bits, bits, y.width), spread=0.3, max_epochs=epochs, seed=seed
    )
    answers = network.fit(train.X, y).predict(test.X)[:, y.columns.index(TARGET)]
    return int((answers != test.table[TARGET].to_numpy()).sum())


def _stream_errors(train: Dataset, test: Dataset, seed: int) -> int:
    return streams.stream_trial(train, test, Constants(pruning="randomized"), seed).errors[TARGET]


def _course_errors(train: Dataset, test: Dataset, seed: int) -> int:
    units = course_trial(train, plan_of(train.curriculum), seed).course.units
    return trials.unit_errors(units, test)[TARGET]


def _frontier_errors(train: Dataset, test: Dataset, seed: int, *, share: bool) -> int:
    """The frontier learner's errors. With `share`, the edges may pool their examples."""
    columns = trials.training_set_of(train).columns
    graph = learn_graph(columns, train.targets, seed=seed, knowledge=Knowledge(share=share))
    return int(Network(graph).predict(test.X)[TARGET].ne_missing(test.table[TARGET]).sum())
