"""Three-card poker: a later task for a network that knows pairs of cards."""

import numpy as np

from manylayer.datasets.dataset import Dataset, require_at_least, side_by_side
from manylayer.datasets.stackability import DECK, RANKS


def hands(rows: int, seed: int = 0) -> Dataset:
    """Hands of three different cards, `c1` to `c3`, numbered as in `cards`.

    A hand is a `pair` if any two ranks agree, a `flush` if all suits do, and a `straight` if its
    ranks are consecutive in some order. They are 17%, 5% and 3% of hands.

    >>> hands(5).table.columns
    ['c1', 'c2', 'c3', 'pair', 'flush', 'straight']
    """
    require_at_least(0, seed=seed)
    require_at_least(1, rows=rows)
    decks = np.random.default_rng(seed).permuted(np.tile(np.arange(DECK), (rows, 1)), axis=1)
    cards = decks[:, :3].T
    suits, ranks = np.divmod(cards, RANKS)
    gaps = np.diff(np.sort(ranks, axis=0), axis=0)
    concepts = {
        "pair": (gaps == 0).any(axis=0),
        "flush": (suits == suits[0]).all(axis=0),
        "straight": (gaps == 1).all(axis=0),
    }
    return side_by_side({f"c{n}": card for n, card in enumerate(cards, start=1)}, concepts)
