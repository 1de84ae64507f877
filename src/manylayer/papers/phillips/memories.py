"""Section 1: from a fixed number of examples, generalisations multiply while their share falls.

Figure 1 is redrawn from Brousse and Smolensky (1989), whose settings the paper does not give, so
those here are ours. A virtual memory is a tuple that is wrong now but is learned in five updates.
"""

from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np

from manylayer.papers.baselines import Backprop
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.phillips.protocol import Tuples, TupleTask, distinct_tuples
from manylayer.papers.plots import Chart, Curve
from manylayer.papers.scaling import Growth
from manylayer.tables.column import Floats

ROWS, UPDATES = 50, 5
ORDERS, QUICK_ORDERS = (2, 3, 4, 5, 6), (2, 4)
TESTED = 10_000
TAUGHT, QUICK_TAUGHT = 400, 50
"""How many of the wrong tuples to try teaching."""


class Shares(NamedTuple):
    """Shares of the tuples that were not trained on."""

    generalised: float
    virtual: float
    """The share that is wrong, but is learned in five updates that spoil no training tuple."""
    harmful: float
    """The share that is wrong, and is learned in five updates that spoil a training tuple."""


def run(bench: Bench) -> Results:
    orders, taught = (QUICK_ORDERS, QUICK_TAUGHT) if bench.quick else (ORDERS, TAUGHT)
    tasks = [TupleTask(order, hidden_each=5, max_epochs=10_000) for order in orders]
    runs = [bench.repeat(f"N = {task.order}", partial(_trial, task, taught)) for task in tasks]
    generalised, virtual, harmful = np.moveaxis(np.array(runs), -1, 0)  # each (orders, seeds)
    unseen = np.array([[task.values**task.order - ROWS] for task in tasks])
    shares = {
        "generalised": generalised,
        "with virtual memories": generalised + virtual,
        "with harmful ones too": generalised + virtual + harmful,
    }

    def by_order(values: Floats, form: str, trend: str) -> list[Finding]:
        return [
            Finding(f"N = {order}", seeds, trend if order > orders[0] else "", form)
            for order, seeds in zip(orders, values.tolist(), strict=True)
        ]

    findings = {
        "Generalisations": by_order(generalised * unseen, ",.0f", "more"),
        "Virtual memories": by_order(virtual * unseen, ",.0f", "more"),
        **{
            f"Share {name}": by_order(share, ".1%", trend)
            for (name, share), trend in zip(shares.items(), ("less", "less", ""), strict=True)
        },
    }
    curves = {
        name: Curve(orders, (100 * share.mean(axis=1)).tolist()) for name, share in shares.items()
    }
    title = f"Learned from {ROWS} examples (Figure 1)"
    chart = Chart(title, "tuple order, N", "% of unseen tuples", curves)
    return Results(findings, {"shares": Growth(chart)})


def _trial(task: TupleTask, taught: int, seed: int) -> Shares:
    train, test = np.split(distinct_tuples(task.order, task.values, ROWS + TESTED, seed), [ROWS])
    network = task.untrained(seed).fit(*task.patterns(train))
    wrong = test[~task.right(network, test)]
    network.max_epochs = UPDATES
    pupils = (_taught(task, network, one) for one in wrong[:taught, None])
    is_harmless = [task.right(pupil, train).all() for pupil in pupils if pupil.loaded]
    missed = len(wrong) / len(test)
    each = missed / max(len(wrong[:taught]), 1)
    harmless = int(sum(is_harmless))
    return Shares(1 - missed, each * harmless, each * (len(is_harmless) - harmless))


def _taught(task: TupleTask, network: Backprop, drawn: Tuples) -> Backprop:
    return deepcopy(network).fit(*task.patterns(drawn))
