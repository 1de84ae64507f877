"""The array types that the learner passes around, and two small operations on them."""

import numpy as np
from numpy.typing import NDArray

from manylayer.tables.column import Floats, Mask

Ints = NDArray[np.intp]

__all__ = ["Floats", "Ints", "Mask", "distinct", "highest"]


def highest(scores: Floats, count: int) -> Ints:
    """Where the highest scores are, best first and in order among equals. -inf is no score."""
    places = np.flatnonzero(scores > -np.inf)  # first, since a partition is slow among equals
    if len(places) > count:
        scored = scores[places]
        places = places[scored >= np.partition(scored, -count)[-count]]
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def distinct(cells: Ints) -> tuple[Ints, Ints]:
    """The whole numbers that occur, and the place of each among them. Small ones need no sort."""
    if cells.max(initial=0) > 16 * len(cells):
        return np.unique(cells, return_inverse=True)
    occurs = np.bincount(cells) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[cells]


def cover(holds: Mask, most: int) -> list[int]:
    """Greedily, a few of the masks of which one or another holds on most rows."""
    chosen = list[int]()
    while len(chosen) < most and (counts := holds.sum(axis=1)).max(initial=0) > 1:
        chosen.append(int(counts.argmax()))
        holds = holds[:, ~holds[chosen[-1]]]
    return chosen
