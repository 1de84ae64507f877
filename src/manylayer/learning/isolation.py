"""Tell wrong cells from a wrong rule.

A wrong cell can lie anywhere, and the rows most like it obey the rule. Where a rule only
approximates the truth, its exceptions gather along a boundary or in a cell, among rows that
side with them.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaincc

from manylayer.compiling import kernel
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.score import Candidate
from manylayer.learning.solvers.linear.pursuit import standardised
from manylayer.learning.task import Task

PROBES = 100
NEIGHBOURS = 8
MOST_ROWS = 8000

CROWDED = 0.12
"""Exceptions are gathered when this share of their neighbours, beyond the usual, side with them;"""

SIGNIFICANT, UNASKED_SIGNIFICANT = 3.5, 1.5
"""and when that is so many standard errors from chance, or fewer if nobody asked for a rule."""

RECURRING = 0.7
"""Exceptions are what the parents call for when this share of their twins hold the same value."""

UNLIKELY = 0.03
"""The chance below which a few exceptions lie too near a cut. For many, it is squared."""


def are_isolated(candidate: Candidate, task: Task) -> bool:
    """Whether a candidate's exceptions lie among dissenting rows no more than other rows do."""
    expected = task.scope.evaluate(candidate.rule)
    usable = task.target.known & ~np.isnan(expected) & ~_on_the_cut(candidate, task)
    usable &= task.study.trusted([task.target.name, *candidate.parents])
    rows = task.study.shuffled[usable[task.study.shuffled]][:MOST_ROWS]
    keys = [task.study.variables[name] for name in candidate.parents]
    if task.study.is_exploratory and len(keys) == 1 and keys[0].is_number:
        along = rows[np.argsort(keys[0].values[rows], kind="stable")]
        least = UNLIKELY ** (1 + (candidate.exceptions > NEIGHBOURS))
        if _chance_so_near(candidate.wrong[along], expected[along]) < least:
            return False
    if np.count_nonzero(candidate.wrong[rows]) < 2:
        return True
    places = np.array([key.values[rows] for key in keys])
    measured = np.array([key.is_number for key in keys])
    places[measured] = standardised(places[measured])[0]
    places, actual, expected = (
        np.nan_to_num(places, nan=-9),
        task.target.values[rows],
        expected[rows],
    )

    wrong, usual = (
        _dissent(probes[:PROBES], places, measured, actual, expected)
        for probes in (np.flatnonzero(candidate.wrong[rows]), np.arange(len(rows)))
    )
    excess, error = wrong.mean() - usual.mean(), max(usual.std(), 0.05) / np.sqrt(len(wrong))
    significant = UNASKED_SIGNIFICANT if task.study.is_exploratory else SIGNIFICANT
    return bool(excess < CROWDED or excess < significant * error)


def recur(candidate: Candidate, task: Task, rows: Mask) -> bool:
    """Whether rows that equal an exception in every parent mostly hold the same wrong value."""
    keys = [variable.codes[rows] for variable in task.study.in_order(candidate.parents)]
    wrong = candidate.wrong[rows]
    twins, agreeing = _twins(keys)[wrong], _twins([*keys, task.target.codes[rows]])[wrong]
    shares = agreeing[twins > 0] / twins[twins > 0]
    return bool(len(shares) >= 2 * NEIGHBOURS and shares.mean() > RECURRING)


def _twins(keys: Sequence[Ints]) -> Ints:
    """How many other rows equal each in all of these."""
    _, kinds, counts = np.unique(keys, axis=1, return_inverse=True, return_counts=True)
    return np.asarray(counts[kinds.ravel()] - 1)


def _chance_so_near(wrong: Mask, expected: Floats) -> float:
    """How likely wrong cells are to lie so near the cuts. The rows rise along one number."""
    cuts = np.flatnonzero(expected[1:] != expected[:-1]) + 0.5
    if not len(cuts) or not wrong.any():
        return 1.0
    distances = np.abs(np.arange(len(wrong))[:, None] - cuts[:PROBES]).min(axis=1)
    shares = np.searchsorted(np.sort(distances), distances[wrong], side="right") / len(wrong)
    return float(gammaincc(len(shares), -np.log(shares).sum()))  # Fisher's method


@kernel
def _dissent(
    probes: Ints, places: Floats, measured: Mask, actual: Floats, expected: Floats
) -> Floats:
    """For each probe, the share of its neighbours that do not hold what is expected of it.

    They are the other rows that equal it in every parent, or failing that the nearest.
    """
    rows = len(actual)
    shares, nearest = np.zeros(len(probes)), np.zeros(min(NEIGHBOURS, rows - 1))
    for at in range(len(probes)):
        probe, distances = probes[at], np.zeros(rows)
        for k in range(len(places)):
            for row in range(rows):
                apart = abs(places[k, row] - places[k, probe])
                distances[row] += apart if measured[k] else apart > 0
        distances[probe] = np.inf
        nearest.fill(np.inf)
        for distance in distances:
            slot = len(nearest) - 1
            if distance < nearest[slot]:
                while slot and nearest[slot - 1] > distance:
                    nearest[slot] = nearest[slot - 1]
                    slot -= 1
                nearest[slot] = distance
        reach, near, against = nearest[-1] if nearest[0] else 0.0, 0, 0
        for row in range(rows):
            near += distances[row] <= reach
            against += (distances[row] <= reach) & (actual[row] != expected[probe])
        shares[at] = against / near
    return shares


def _on_the_cut(candidate: Candidate, task: Task) -> Mask:
    """The exceptions that the rounding of one measured parent would explain."""
    explained = np.zeros(task.scope.rows, dtype=bool)
    for name in candidate.parents:
        parent = task.study.variables[name]
        for sign in () if parent.has_classes else (-0.5, 0.5):
            nudged = task.scope.values | {name: parent.values + sign * parent.step}
            values = task.scope.holding(task.scope.rows, nudged).evaluate(candidate.rule)
            explained |= values == task.target.values
    return explained & candidate.wrong
