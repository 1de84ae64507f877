"""What variable binding saves on two-clumps, whose edges all follow one rule round the ring.

The paper learns each edge by itself, and needs 300 examples for 99%.
"""

from functools import partial

from manylayer.api.learn import learn
from manylayer.datasets import clumps
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.utgoff.two_clumps import TARGET

ROWS, SEEDS, TEST_ROWS = (50, 100), 10, 2000
BITS, QUICK_BITS = 25, 8


def run(bench: Bench) -> Results:
    bits, findings = QUICK_BITS if bench.quick else BITS, dict[str, list[Finding]]()
    for name, share in (("With sharing", True), ("Without sharing", False)):
        findings[name] = []
        for rows in ROWS:
            trial = partial(_accuracy, rows, bits, share=share)
            accuracies = bench.repeat(f"{name}, {rows} rows", trial, SEEDS)
            findings[name].append(Finding(f"accuracy from {rows} rows", accuracies, form=".1%"))
    return Results(findings, {})


def _accuracy(rows: int, bits: int, seed: int, *, share: bool) -> float:
    train = clumps(rows, bits=bits, seed=2 * seed)
    test = clumps(TEST_ROWS, bits=bits, seed=2 * seed + 1)
    answers = learn(train.table, train.targets, share=share, seed=seed).predict(test.X)
    return int(answers[TARGET].eq_missing(test.table[TARGET]).sum()) / TEST_ROWS
