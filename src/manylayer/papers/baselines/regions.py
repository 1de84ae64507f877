"""The 2/16/12/2 network of Utgoff and Stracuzzi's section 5.5, with its weights set, not learned.

In the matrix of card pairs, the stackable ones lie on twelve diagonal strokes, one for each pair of
suits that may stack. Six boundaries part the suits, three for each card. The strokes share five
diagonals, and each of those takes a boundary on either side. That makes the paper's sixteen.
"""

from itertools import product
from typing import NamedTuple

from manylayer.datasets.stackability import DECK, RANKS, SUITS
from manylayer.papers.baselines.backprop import Backprop
from manylayer.papers.baselines.wiring import Wiring

GAIN = 30
"""The sigmoids' gain. Every sum is at least 0.5 from 0, so each is within 1e-6 of 0 or 1."""


class Boundary(NamedTuple):
    """The pairs with `a * c1 + b * c2 > cut`."""

    a: int
    b: int
    cut: float


def regions() -> dict[tuple[int, int], dict[Boundary, bool]]:
    """For each pair of suits that may stack, the side that its stroke takes of its boundaries."""
    return {
        (first, second): _suit(1, 0, first) | _suit(0, 1, second) | _diagonal(second - first)
        for first, second in product(range(len(SUITS)), repeat=2)
        if first == second or (second - first) % 2
    }


def region_network() -> Backprop:
    """From `c1` and `c2`, as numbers from 0 to 51, to `column_stackable` and `bank_stackable`.

    It is right on all 2,704 pairs, among them the 52 of a card with itself, which cannot occur in
    play and are stackable in neither way.

    >>> region_network().predict([[46, 34], [6, 7], [12, 13]]).tolist()
    [[True, False], [False, True], [False, False]]
    """
    strokes = regions()
    boundaries = sorted({boundary for sides in strokes.values() for boundary in sides})
    network = Backprop(Wiring.layered(2, len(boundaries), len(strokes), 2), spread=0)
    weights, biases = network.net.weights, network.net.biases
    node = {boundary: number for number, boundary in enumerate(boundaries, start=2)}
    column, bank = -2, -1
    for (a, b, cut), unit in node.items():
        weights[:2, unit], biases[unit] = (a, b), -cut
    for unit, ((first, second), sides) in enumerate(strokes.items(), start=2 + len(boundaries)):
        for boundary, above in sides.items():
            weights[node[boundary], unit] = 1 if above else -1
        biases[unit] = 0.5 - sum(sides.values())
        weights[unit, bank if first == second else column] = 1
    biases[[column, bank]] = -0.5
    weights *= GAIN
    biases *= GAIN
    return network


def _suit(a: int, b: int, suit: int) -> dict[Boundary, bool]:
    """The boundaries around one suit's cards. The ends of the deck need none."""
    ends = {RANKS * suit: True, RANKS * (suit + 1): False}
    return {Boundary(a, b, end - 0.5): above for end, above in ends.items() if 0 < end < DECK}


def _diagonal(suits_apart: int) -> dict[Boundary, bool]:
    gap = RANKS * suits_apart + 1
    return {Boundary(-1, 1, gap - 0.5): True, Boundary(-1, 1, gap + 0.5): False}
