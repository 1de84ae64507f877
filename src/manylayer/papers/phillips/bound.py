"""Section 2: a polynomial number of examples suffices for any threshold encoder that fits them."""

from itertools import count

import numpy as np

from manylayer.bounds import tuple_examples
from manylayer.datasets.association import encode
from manylayer.papers.baselines.encoder import Encoder
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.phillips.protocol import Tuples, distinct_tuples
from manylayer.papers.plots import Chart, Curve
from manylayer.papers.scaling import Growth, growth_curve, growth_findings

ORDERS, VALUES = range(2, 11), 10
CHECKED, QUICK_CHECKED = 100_000, 1000
"""How many tuples to give each encoder, which is all of them while there are no more."""


def run(bench: Bench) -> Results:
    bounds = {order: tuple_examples(order, VALUES) for order in ORDERS}
    crossover = next(n for n in count(1) if VALUES**n > tuple_examples(n, VALUES))
    most = QUICK_CHECKED if bench.quick else CHECKED
    checked = [distinct_tuples(order, VALUES, most, seed=0) for order in ORDERS]
    findings = {
        "Examples that suffice": growth_findings("N = {}", bounds, "N² log N"),
        "Where the tuples outnumber them": [
            Finding("N", [crossover]),
            Finding("examples", [tuple_examples(crossover, VALUES)], "tens of thousands"),
        ],
        "The encoder, set by construction": [
            Finding("tuples checked", [sum(map(len, checked))]),
            Finding("tuples wrong", [sum(map(_wrong, checked))], "0"),
        ],
    }
    space = Curve(list(ORDERS), [VALUES**order for order in ORDERS], "dashed")
    curves = {**growth_curve("the bound", bounds), "all tuples": space}
    chart = Chart("Shawe-Taylor and Anthony's bound", "tuple order, N", "tuples", curves, "log")
    return Results(findings, {"crossover": Growth(chart)})


def _wrong(drawn: Tuples) -> int:
    patterns = encode(drawn, VALUES)
    answers = Encoder.of(drawn.shape[1], VALUES).predict(patterns)
    return int(np.any(answers != patterns, axis=1).sum())
