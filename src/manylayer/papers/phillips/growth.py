"""Sections 3 and 4: the examples and updates needed, as tuples grow longer or take more values."""

from collections.abc import Collection
from statistics import fmean, stdev

from manylayer.bounds import tuple_examples
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.phillips.protocol import ACCURACY, Requirement, TupleTask, requirement
from manylayer.papers.plots import Chart, Curve
from manylayer.papers.scaling import Growth, exponent, growth_curve, growth_findings

ORDERS, QUICK_ORDERS = (2, 4, 6, 8, 10), (2, 3)
VALUES, QUICK_VALUES = (4, 6, 10, 16, 24, 32), (4, 8)


def task_of(order: int) -> TupleTask:
    """The task of one size. A higher rate generalises better, up to a limit that size lowers."""
    return TupleTask(order, rate=3 / order)


def run_orders(bench: Bench) -> Results:
    orders = QUICK_ORDERS if bench.quick else ORDERS
    found = {order: requirement(bench, f"N = {order}", task_of(order)) for order in orders}
    rows = {order: need.rows for order, need in found.items()}
    counts = {order: [trial.updates for trial in need.trials] for order, need in found.items()}
    updates = {order: fmean(each) if each else None for order, each in counts.items()}
    of_weights = {
        order: mean and mean * task_of(order).untrained(0).wiring.connections
        for order, mean in updates.items()
    }
    findings = {
        "Examples needed (Figure 2)": growth_findings("N = {}", rows, "low"),
        "Updates, one a pattern (Figure 3)": [
            *growth_findings("N = {}", updates, "polynomial"),
            Finding("exponent, one a weight", [exponent(of_weights)], form=".2f"),
        ],
        "Accuracy on unseen tuples": [
            Finding(f"N = {order}", [trial.unseen_accuracy for trial in need.trials], form=".1%")
            for order, need in found.items()
        ],
        "Trials": _trial_findings(found.values()),
    }
    space = Curve(orders, [10**order for order in orders], "dashed")
    figure_2 = {**growth_curve("needed", rows), "all tuples": space}
    title, order_label = "Updates to load the examples needed (Figure 3)", "tuple order, N"
    figure_3 = growth_curve("mean and standard deviation", updates)
    plots = {
        "examples": Growth(
            Chart("Examples for 95% (Figure 2)", order_label, "tuples", figure_2, "log")
        ),
        "updates": Growth(
            Chart(title, order_label, "updates, one a pattern", figure_3, "log"),
            [stdev(each) for each in counts.values() if each],
        ),
    }
    return Results(findings, plots)


def run_values(bench: Bench) -> Results:
    """The paper expects growth that is very close to linear, and reports no run."""
    ks = QUICK_VALUES if bench.quick else VALUES
    found = {k: requirement(bench, f"k = {k}", TupleTask(order=2, values=k)) for k in ks}
    rows = {k: need.rows for k, need in found.items()}
    bound = exponent({k: tuple_examples(2, k) for k in ks})
    findings = {
        "Examples needed, N = 2": growth_findings("k = {}", rows, "close to 1"),
        "The bound": [Finding("exponent", [bound], "k log² k", ".2f")],
        "Trials": _trial_findings(found.values()),
    }
    curves = {**growth_curve("needed", rows), "all pairs": Curve(ks, [k**2 for k in ks], "dashed")}
    chart = Chart("Examples for 95% of pairs", "values at a position, k", "pairs", curves, "log")
    return Results(findings, {"examples": Growth(chart)})


def _trial_findings(found: Collection[Requirement]) -> list[Finding]:
    trials = [trial for need in found for trial in need.trials]
    return [
        Finding("loaded, at the sizes needed", [trial.loaded for trial in trials], "all"),
        Finding("singly at 95%", [trial.accuracy >= ACCURACY for trial in trials]),
        Finding("CPU seconds in all", [sum(need.seconds for need in found)], form=",.1f"),
    ]
