"""The pairs of words that mean no and yes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from manylayer.tables.cells.labels import folded
from manylayer.tables.column import Field, Floats

_PAIRS = (("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"))
_MEANINGS = {word: float(value) for pair in _PAIRS for value, word in enumerate(pair)}


def parse_flags(texts: pl.Series) -> Floats:
    """Read the words of any pair, in any case. Anything else is NaN."""
    return np.array([_MEANINGS.get(folded(text), np.nan) for text in texts], dtype=np.float64)


def spelling_of(words: Sequence[str]) -> tuple[str | bool, ...] | None:
    """How these words write no and yes, if all are of one pair or its initials. The first prevail.

    The half of a pair that does not occur takes the other's letter case.
    """
    seen = {folded(word): word for word in reversed(words)}
    pair = next((pair for pair in _PAIRS if folded(words[0]) in pair), None)
    if pair is None or not all(w in _MEANINGS and w[0] in pair[0][0] + pair[1][0] for w in seen):
        return None
    cased = str.upper if words[0].isupper() else str.lower if words[0].islower() else str.title
    spelling = tuple(seen.get(word, cased(word)) for word in pair)
    # This is how native booleans are written, so a file and its dataframe give the same field.
    return (False, True) if spelling == ("False", "True") else spelling


def is_numeric(field: Field) -> bool:
    """Whether a flag is spelled 0 and 1. In Python, `False` and `True` compare equal to those."""
    return not any(isinstance(word, str | bool) for word in field.spelling)
