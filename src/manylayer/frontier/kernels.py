"""The learner's compiled loops. Each has a slow, obvious twin in the tests."""

import numpy as np

from manylayer.compiling import kernel
from manylayer.frontier.arrays import Floats, Ints


@kernel
def segment(
    values: Floats, classes: Ints, count: int, cut_bits: float, miss_bits: float
) -> tuple[float, Ints]:
    """The cheapest bands over sorted values: their bits, and the class that each row is given.

    A change of class costs `cut_bits` and cannot part equal values; a row that is given a class
    other than its own costs `miss_bits`. This is Viterbi's algorithm over `count` classes.
    """
    rows = len(values)
    # Costs are kept as savings against missing every row, so that a row touches one class.
    cost = np.zeros(count)
    switched = np.zeros((rows, count), np.bool_)
    leader = np.zeros(rows, np.intp)
    best = 0
    for i in range(rows):
        leader[i] = best
        if i and values[i] != values[i - 1]:
            by_cut = cost[best] + cut_bits
            for c in range(count):
                if by_cut < cost[c]:
                    cost[c], switched[i, c] = by_cut, True
        cost[classes[i]] -= miss_bits
        if cost[classes[i]] < cost[best]:
            best = classes[i]
    total = cost[best] + rows * miss_bits
    given = np.zeros(rows, np.intp)
    for i in range(rows - 1, -1, -1):
        given[i] = best
        if switched[i, best]:
            best = leader[i]
    return total, given


@kernel
def in_turns(levels: Ints, count: int, size: int) -> Ints:
    """The places of every level's first row, then of their second rows, and so on up to `size`."""
    turns, taken = np.zeros(len(levels), np.intp), np.zeros(count, np.intp)
    starts = np.zeros(len(levels) + 1, np.intp)
    for i in range(len(levels)):
        turns[i] = taken[levels[i]]
        taken[levels[i]] += 1
        starts[turns[i] + 1] += 1
    for turn in range(len(levels)):
        starts[turn + 1] += starts[turn]
    places = np.zeros(len(levels), np.intp)
    for i in range(len(levels)):
        places[starts[turns[i]]] = i
        starts[turns[i]] += 1
    return places[:size]
