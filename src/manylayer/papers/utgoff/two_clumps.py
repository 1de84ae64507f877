"""Section 7: two or more clumps, as a network to prune and as a test of generalisation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from manylayer.datasets import Dataset, clumps
from manylayer.online.constants import Constants
from manylayer.papers.baselines import HigherOrder, Tiling, Upstart
from manylayer.papers.experiment import Bench, Finding, Plot, Results
from manylayer.papers.plots import Chart, Curve, NetworkPlot
from manylayer.papers.utgoff import streams, trials

TARGET = "two_clumps"
ROWS = 600
SIZES = (50, 100, 200, 300, 400, 500, 600, 800)
QUICK_SIZES = (50, 200)
PAPER_ACCURACY = {300: 0.99, 800: 1.0}
"""The two points of STL's curve that the text gives."""

Errors = Callable[[Dataset, Dataset, int], int]
"""A function from training rows, test rows and a seed to the number of wrong test answers."""


def rings(rows: int, seed: int) -> tuple[Dataset, Dataset]:
    """Training and test sets. Each size has a draw of its own, as in the paper."""
    return clumps(rows, seed=1000 * seed + rows), clumps(ROWS, seed=1000 * seed)


def run_pruning(bench: Bench) -> Results:
    constants = streams.constants_for(bench)
    single = bench.repeat("One at a time", partial(_stream, constants))
    several = bench.repeat("Randomized", partial(_stream, replace(constants, pruning="randomized")))
    frontier = bench.repeat(trials.FRONTIER, _frontier)
    ratios = [
        one.pruned_at / other.pruned_at if one.pruned_at and other.pruned_at else None
        for one, other in zip(single, several, strict=True)
    ]
    findings = {
        "STL": [
            *_quality(single, "yes"),
            streams.connections(single, "104"),
            streams.learned_at(single),
            streams.pruned_at(single, "9,227,762"),
            trials.cpu(single, "2,368"),
        ],
        "STL, randomized elimination": [
            *_quality(several),
            streams.connections(several),
            streams.pruned_at(several),
            Finding("times fewer observations", ratios, form=".1f"),
            trials.cpu(several),
        ],
        trials.FRONTIER: [*_quality(frontier), trials.size(frontier), trials.cpu(frontier)],
    }
    history = {"one at a time": single[0], "randomized elimination": several[0]}
    plots: dict[str, Plot] = {
        "wiring": NetworkPlot("STL on two-clumps", single[0].graph),
        "connections": streams.connection_chart("STL on two-clumps", history),
    }
    return Results(findings, plots)


def run_accuracy(bench: Bench) -> Results:
    sizes = QUICK_SIZES if bench.quick else SIZES
    with_edges: dict[str, Errors] = {
        "STL": partial(_stream_errors, streams.constants_for(bench)),
        trials.FRONTIER: _frontier_errors,
    }
    without_edges: dict[str, Errors] = {
        f"{trials.FRONTIER}, no edges": _frontier_errors,
        "Tiling, no edges": partial(_rival_errors, Tiling),
        "Upstart, no edges": partial(_rival_errors, Upstart),
        "Higher-order, no edges": partial(_rival_errors, HigherOrder),
    }
    findings, curves = {}, {}
    for name, errors in (with_edges | without_edges).items():
        runs = bench.repeat(name, partial(_accuracies, errors, sizes, name in with_edges))
        paper = PAPER_ACCURACY if name == "STL" else {}
        findings[name] = [
            Finding(f"{rows} examples", ours, f"{paper[rows]:.0%}" if rows in paper else "", ".1%")
            for rows, *ours in zip(sizes, *runs, strict=True)
        ]
        means = (100 * np.mean(runs, axis=0)).tolist()
        curves[name] = Curve(sizes, means, "line" if name in with_edges else "dashed")
    curves["STL in the paper"] = Curve(
        list(PAPER_ACCURACY), [100 * share for share in PAPER_ACCURACY.values()], "points"
    )
    chart = Chart("Two-clumps (Figure 8)", "training examples", "mean test accuracy, %", curves)
    return Results(findings, {"curves": chart})


def _stream(constants: Constants, seed: int) -> streams.StreamTrial:
    return streams.stream_trial(*rings(ROWS, seed), constants, seed)


def _frontier(seed: int) -> trials.Trial:
    return trials.frontier_trial(*rings(ROWS, seed), seed)


def _quality(runs: Sequence[trials.Trial], paper: str = "") -> list[Finding]:
    return [
        Finding("every edge exact", list(map(_has_exact_edges, runs)), paper),
        Finding("test accuracy", [1 - run.errors[TARGET] / ROWS for run in runs], form=".1%"),
    ]


def _has_exact_edges(trial: trials.Trial) -> bool:
    """Whether each edge reads just its two bits, and is right on the test rows."""
    edges, _ = clumps(rows=2).curriculum
    return all(
        set(trial.graph.concepts[edge].parents) == set(bits) and not trial.errors[edge]
        for edge, bits in edges.items()
    )


def _accuracies(errors: Errors, sizes: Sequence[int], has_edges: bool, seed: int) -> list[float]:
    draws = (rings(rows, seed) for rows in sizes)
    return [
        1 - errors(train if has_edges else trials.only(train, [TARGET]), test, seed) / ROWS
        for train, test in draws
    ]


def _stream_errors(constants: Constants, train: Dataset, test: Dataset, seed: int) -> int:
    return streams.stream_trial(train, test, constants, seed).errors[TARGET]


def _frontier_errors(train: Dataset, test: Dataset, seed: int) -> int:
    return trials.frontier_trial(train, test, seed).errors[TARGET]


def _rival_errors(
    kind: type[Tiling | Upstart | HigherOrder], train: Dataset, test: Dataset, seed: int
) -> int:
    rival = HigherOrder() if issubclass(kind, HigherOrder) else kind(seed=seed)
    answers = rival.fit(train.X, train.table[TARGET]).predict(test.X)
    return int((answers != test.table[TARGET].to_numpy()).sum())
