"""Sections 5.2 and 5.3: the cards' concepts are taught a layer at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from manylayer.datasets import Dataset, cards
from manylayer.online.conversion import to_graph
from manylayer.online.curriculum import PAPER, Course, TrainingLimits, train_layers
from manylayer.online.features import LinearUnit
from manylayer.online.layers import Plan, plan_of
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.plots import NetworkPlot
from manylayer.papers.utgoff import trials

LIMITS = TrainingLimits(epochs=2000, deadline=np.inf)


@dataclass(frozen=True)
class CourseTrial(trials.Trial):
    course: Course


def course_trial(
    data: Dataset, plan: Plan, seed: int, earlier: Iterable[LinearUnit] = ()
) -> CourseTrial:
    """Train the plan's layers on shuffled rows, keeping any `earlier` units."""
    columns = trials.training_set_of(trials.shuffled(data, seed)).columns
    rng = np.random.default_rng(seed)
    course, seconds = trials.timed(lambda: train_layers(columns, plan, PAPER, LIMITS, rng, earlier))
    errors = trials.unit_errors(course.units, data)
    return CourseTrial(to_graph(course.units, columns), errors, seconds, course)


def run(bench: Bench) -> Results:
    deck = cards()
    wired, unwired = plan_of(deck.curriculum), plan_of([list(layer) for layer in deck.curriculum])
    perfect = bench.repeat("Perfect connectivity", partial(course_trial, deck, wired))
    complete = bench.repeat("Complete connectivity", partial(course_trial, deck, unwired))
    frontier = bench.repeat(trials.FRONTIER, trials.frontier_on_cards)
    findings = {
        "Perfect connectivity": _findings(perfect, (2, 2, 557, 3, 2, 2), "13.2"),
        "Complete connectivity": _findings(complete, (4, 2, 537, 4, 2, 3), "41.6"),
        f"{trials.FRONTIER}, told no layers": trials.frontier_findings(frontier),
    }
    wiring = NetworkPlot("The hand-designed network (Figure 1), as taught", perfect[0].graph)
    return Results(findings, {"wiring": wiring})


def _findings(runs: Sequence[CourseTrial], epochs: Sequence[int], seconds: str) -> list[Finding]:
    """The trials' findings, beside the paper's own `epochs` and `seconds`."""
    by_layer = zip(epochs, *(run.course.epochs for run in runs), strict=True)
    return [
        trials.all_right(runs, "yes"),
        *(
            Finding(f"epochs for layer {layer}", ours, str(paper), ".3g")
            for layer, (paper, *ours) in enumerate(by_layer, start=1)
        ),
        Finding("connections", [run.course.connections for run in runs]),
        trials.cpu(runs, seconds),
    ]
