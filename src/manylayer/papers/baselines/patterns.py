"""Bits as the constructive networks see them: -1 or 1, after a constant 1 for the bias."""

import numpy as np
from numpy.typing import ArrayLike

from manylayer.errors import InputError
from manylayer.tables.column import Floats, Mask


def signed(bits: ArrayLike) -> Floats:
    """Rows of 0 and 1, or of -1 and 1, as patterns shaped `(rows, 1 + bits)`."""
    array = np.asarray(bits)
    if array.ndim != 2 or not (np.isin(array, (0, 1)).all() or np.isin(array, (-1, 1)).all()):
        raise InputError("This network reads only bits. Give a table of 0 and 1.")
    return np.column_stack([np.ones(len(array)), np.where(array > 0, 1.0, -1.0)])


def examples(X: ArrayLike, y: ArrayLike) -> tuple[Floats, Mask]:
    """The distinct patterns and their labels. Growth would never end on a contradiction."""
    labels = signed(np.reshape(np.asarray(y), (-1, 1)))[:, 1] > 0
    patterns, first, same = np.unique(signed(X), axis=0, return_index=True, return_inverse=True)
    if len(labels) != len(same) or not len(labels):
        raise InputError("X and y do not match. Give some rows, and one label for each.")
    if (labels[first][same] != labels).any():
        raise InputError("Two equal rows have different labels. Drop one of them.")
    return patterns, labels[first]
