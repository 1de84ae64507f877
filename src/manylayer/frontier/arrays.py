"""The array types that the learner passes around, and how to pick the best of an array."""

import numpy as np
from numpy.typing import NDArray

from manylayer.tables.column import Floats

Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

__all__ = ["Floats", "Ints", "Mask", "highest"]


def highest(scores: Floats, count: int) -> Ints:
    """Where the highest scores are, best first and in order among equals. -inf is no score."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    places = np.flatnonzero((scores >= least) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:count]]
