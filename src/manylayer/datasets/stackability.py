"""Card stackability: two rules of solitaire, six layers above a pair of card numbers.

A card is a number from 0 to 51, which is 13 times its suit plus its rank.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manylayer.datasets.dataset import Dataset, Layer, require_at_least, side_by_side

SUITS = ("spade", "heart", "club", "diamond")
RANKS = 13
DECK = len(SUITS) * RANKS


def cards(rows: int | None = None, *, seed: int = 0) -> Dataset:
    """Pairs of cards, `c1` and `c2`, with the 33 concepts of the hand-designed network.

    From Utgoff and Stracuzzi, "Many-Layered Learning" (2002), sections 4 and 6.1. The
    `curriculum` is that network, Figure 1, rebuilt from the text: 6 layers and 97 connections.

    Args:
        rows: How many pairs to draw, independently. By default, all 2,704 in order.
        seed: Fixes the draw.

    >>> deck = cards()
    >>> deck.table.shape, deck.inputs, deck.targets[-2:]
    ((2704, 35), ('c1', 'c2'), ('column_stackable', 'bank_stackable'))
    """
    require_at_least(0, seed=seed)
    if rows is None:
        pairs = np.arange(DECK**2)
    else:
        require_at_least(1, rows=rows)
        pairs = np.random.default_rng(seed).integers(DECK**2, size=rows)
    c1, c2 = np.divmod(pairs, DECK)
    concepts = _of_card(c1, "c1") | _of_card(c2, "c2") | _of_pair(c1, c2)
    return side_by_side({"c1": c1, "c2": c2}, concepts, _curriculum())


def _of_card(card: NDArray[np.int64], name: str) -> dict[str, ArrayLike]:
    suit, rank = np.divmod(card, RANKS)
    concepts = {
        **{f"less{bound}": card < bound for bound in range(RANKS, DECK, RANKS)},
        **{label: suit == number for number, label in enumerate(SUITS)},
        "black": suit % 2 == 0,
        "red": suit % 2 == 1,
        "rank": rank,
    }
    return {f"{concept}_{name}": values for concept, values in concepts.items()}


def _of_pair(c1: NDArray[np.int64], c2: NDArray[np.int64]) -> dict[str, ArrayLike]:
    (suit1, rank1), (suit2, rank2) = np.divmod(c1, RANKS), np.divmod(c2, RANKS)
    red1, red2 = suit1 % 2 == 1, suit2 % 2 == 1
    identical, successor = suit1 == suit2, rank1 + 1 == rank2
    return {
        **{f"both_{label}": identical & (suit1 == number) for number, label in enumerate(SUITS)},
        "black_red": ~red1 & red2,
        "red_black": red1 & ~red2,
        # The paper never defines these two. No other one-sided tests fit both of its printed
        # observations and have `rank_successor` as their conjunction.
        "rank_one_or_more": rank1 + 1 >= rank2,
        "rank_one_or_fewer": rank1 + 1 <= rank2,
        "suits_identical": identical,
        "suit_colors_differ": red1 != red2,
        "rank_successor": successor,
        "column_stackable": (red1 != red2) & successor,
        "bank_stackable": identical & successor,
    }


def _curriculum() -> list[Layer]:
    layers: list[Layer] = [{}, {}, {}]
    for card in ("c1", "c2"):
        less = [f"less{bound}_{card}" for bound in range(RANKS, DECK, RANKS)]
        suits = [f"{label}_{card}" for label in SUITS]
        layers[0] |= {name: [card] for name in less}
        layers[1] |= {suit: less[max(k - 1, 0) : k + 1] for k, suit in enumerate(suits)}
        layers[2] |= {f"black_{card}": suits[::2], f"red_{card}": suits[1::2]}
        layers[2][f"rank_{card}"] = [card, *suits]
    both = {f"both_{label}": [f"{label}_c1", f"{label}_c2"] for label in SUITS}
    colors = {"black_red": ["black_c1", "red_c2"], "red_black": ["red_c1", "black_c2"]}
    ranks = {f"rank_one_or_{side}": ["rank_c1", "rank_c2"] for side in ("more", "fewer")}
    layers[2] |= both
    return [
        *layers,
        colors | ranks | {"suits_identical": list(both)},
        {"suit_colors_differ": list(colors), "rank_successor": list(ranks)},
        {
            "column_stackable": ["suit_colors_differ", "rank_successor"],
            "bank_stackable": ["suits_identical", "rank_successor"],
        },
    ]
