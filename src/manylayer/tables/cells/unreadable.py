"""Whether words among numbers, dates or flags are unreadable cells, or make labels of all."""

import numpy as np

from manylayer.tables.cells.texts import PLACEHOLDER, Cells
from manylayer.tables.column import Floats

RARITY = 20
"""Odd cells are rare if there are so many others for each."""

_ON_A_SCALE = r"(?i)\d|^(?:more|less|fewer|many|over|under)$"
"""Labels that carry on from the numbers beside them, as `4+` does."""


def fits(cells: Cells, parsed: Floats) -> bool:
    """Whether the texts that could not be parsed are unreadable cells, rather than labels.

    They are if they are rare, or if the parsed texts are too varied to be labels themselves. A
    mark such as `-` names nothing, so it is unreadable wherever labels would lose the order.
    """
    is_parsed, unread = np.isfinite(parsed), cells.unread(parsed) & ~cells.erred
    if unread.any() and len(np.unique(parsed[is_parsed])) > 2:
        unread &= ~cells.texts.str.contains(PLACEHOLDER).to_numpy()
    good, bad = cells.counts[is_parsed], cells.counts[unread]
    if not len(bad) or good.sum() >= RARITY * bad.sum():
        return True
    # A word that recurs is more like a label than one that does not.
    return len(good) >= (3 if bad.max() == 1 else 10) * len(bad)


def has_few_words(cells: Cells, numbers: Floats) -> bool:
    """Whether only a few words, such as `unknown`, keep some labels from being numbers."""
    words = cells.texts.filter(cells.unread(numbers) & ~cells.erred)
    are_few = np.isfinite(numbers).sum() > max(1, 3 * (len(words) - 1))
    return bool(are_few and not words.str.contains(_ON_A_SCALE).any())
