"""Both domains in one table, so that most columns are irrelevant to any one concept."""

from itertools import zip_longest

from manylayer.datasets.dataset import Dataset, Layer, side_by_side
from manylayer.datasets.rings import clumps
from manylayer.datasets.stackability import DECK, cards


def combined(rows: int = DECK**2, *, seed: int = 0) -> Dataset:
    """A random pair of cards beside an unrelated ring of 25 bits, with the concepts of both.

    From Utgoff and Stracuzzi, "Many-Layered Learning" (2002), section 8.

    Args:
        rows: How many rows to draw.
        seed: Fixes the draw.

    >>> both = combined(rows=10)
    >>> len(both.inputs), len(both.targets)
    (27, 59)
    """
    pairs = cards(rows, seed=seed)
    rings = clumps(rows, seed=seed + 1)  # One seed would feed both the same random numbers.
    X, y = pairs.X.hstack(rings.X), pairs.y.hstack(rings.y)
    layers = zip_longest(pairs.curriculum, rings.curriculum, fillvalue=Layer())
    return side_by_side(X.to_dict(), y.to_dict(), (left | right for left, right in layers))
