"""Section 3: the block code should be learned far sooner than the local one.

The paper takes this from earlier work on the k-2-k encoder, which is order 1, and reports no run.
"""

from functools import partial
from itertools import product
from typing import get_args

from manylayer.datasets.association import Code
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.phillips.protocol import TupleTask, trial

ROWS = 400
ORDERS, QUICK_ORDERS = (1, 2, 4), (2,)
EPOCHS, QUICK_EPOCHS = 5000, 200
PAPER = {"local": "slow", "block": "fast"}


def run(bench: Bench) -> Results:
    orders, epochs = (QUICK_ORDERS, QUICK_EPOCHS) if bench.quick else (ORDERS, EPOCHS)
    findings = {}
    for order, code in product(orders, get_args(Code)):
        name, task = f"N = {order}, {code} code", TupleTask(order, code=code, max_epochs=epochs)
        runs = bench.repeat(name, partial(trial, task, ROWS))
        to_load = [run.updates // ROWS if run.loaded else None for run in runs]
        findings[name] = [
            Finding(f"epochs to load, of {epochs:,}", to_load, PAPER[code]),
            Finding("test accuracy", [run.accuracy for run in runs], form=".1%"),
        ]
    return Results(findings, {})
