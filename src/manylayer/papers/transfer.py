"""What an old network is worth: three-card poker, learned after cards and learned from nothing.

Both learners get the same table, of three card numbers and three labels. The labels are rare, so
they are judged by F1, which is at most 0.3 for a constant.
"""

from collections.abc import Callable
from functools import partial
from statistics import fmean

from manylayer.api.learn import learn
from manylayer.api.network import Network
from manylayer.datasets import cards
from manylayer.datasets.poker import hands
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.plots import Chart, Curve, Style
from manylayer.papers.scaling import Timed, timed_trials
from manylayer.samples.search import bisect, confirm, geometric
from manylayer.samples.trials import Trials

CONCEPTS = ("pair", "flush", "straight")
GOAL, TRIALS, TEST_ROWS = 0.95, 3, 10_000
SIZES, QUICK_SIZES = geometric(10, 10_000, 19), [30, 150]
"""The numbers of rows to try, six to a decade."""

Learner = Callable[..., Network]
Scores = dict[str, float]


def run(bench: Bench) -> Results:
    deck = cards(300 if bench.quick else None)
    learners: dict[str, tuple[Learner, Style]] = {
        "After cards": (learn(deck.table, deck.targets).update, "line"),
        "From nothing": (learn, "dashed"),
    }
    sizes, count = (QUICK_SIZES, 1) if bench.quick else (SIZES, TRIALS)
    findings, curves = {}, {}
    for name, (learner, style) in learners.items():
        runs = timed_trials(bench, name, partial(_scores, learner))
        needs = {concept: _rows_needed(runs, concept, sizes, count) for concept in CONCEPTS}
        most = runs.outcomes[sizes[-1]]
        findings[f"{name}, on up to {sizes[-1]:,} rows"] = [
            *(Finding(f"rows for F1 of {GOAL}: {c}", [needs[c]]) for c in CONCEPTS),
            *(
                Finding(f"F1 from {sizes[-1]:,} rows: {c}", _of(c, most), form=".2f")
                for c in CONCEPTS
            ),
        ]
        for rows in sizes[::6]:  # so that a learner which never passes has a curve too
            runs.at_least(rows, count)
        tried = sorted(runs.outcomes)
        for concept in CONCEPTS:
            means = [fmean(_of(concept, runs.outcomes[rows])) for rows in tried]
            curves[f"{concept}, {name.lower()}"] = Curve(tried, means, style)
    return Results(findings, {"f1": Chart("Three-card poker", "rows", "mean F1", curves, "log")})


def _rows_needed(
    runs: Trials[Timed[Scores]], concept: str, sizes: list[int], count: int
) -> int | None:
    """The rows that each of the three concepts needs. Their searches share training runs."""

    def passes(rows: int) -> bool:
        return fmean(_of(concept, runs.at_least(rows, count))) >= GOAL

    def passes_again(rows: int) -> bool:
        return fmean(_of(concept, runs.fresh(rows, count))) >= GOAL

    candidate = bisect(sizes, passes) if passes(sizes[-1]) else None
    return candidate and confirm(sizes, candidate, passes_again)


def _of(concept: str, runs: list[Timed[Scores]]) -> list[float]:
    return [run.outcome[concept] for run in runs]


def _scores(learner: Learner, rows: int, seed: int) -> Scores:
    network = learner(hands(rows, 2 * seed).table, CONCEPTS, seed=seed)
    scores = network.evaluate(hands(TEST_ROWS, 2 * seed + 1).table)
    return {name: f1 or 0.0 for name, f1 in scores["name", "f1"].rows() if name in CONCEPTS}
