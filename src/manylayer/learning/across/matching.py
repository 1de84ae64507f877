"""Which of many candidate columns rises and falls with a target.

Ranks are compared, so neither a formula around the candidate nor a few wrong cells hide it.
"""

import numpy as np

from manylayer.learning.arrays import Floats

LEAST_ROWS = 10


def unlikeness(targets: Floats, bank: Floats) -> Floats:
    """One less the size of each rank correlation, shaped `(targets, candidates)`.

    Both are shaped `(count, rows)`. Rows on which either is blank do not count.
    """
    (y, has_y), (x, has_x) = _ranked(targets), _ranked(bank)
    rows = has_y @ has_x.T
    sum_y, sum_x, count = y @ has_x.T, has_y @ x.T, np.maximum(rows, 1)
    spreads = (y**2 @ has_x.T - sum_y**2 / count) * (has_y @ x.T**2 - sum_x**2 / count)
    correlation = np.abs(y @ x.T - sum_y * sum_x / count) / np.sqrt(np.maximum(spreads, 1e-3))
    is_enough = rows >= np.maximum(has_y.sum(axis=1, keepdims=True) / 2, LEAST_ROWS)
    return np.where(is_enough & (spreads > 1e-3), np.maximum(1 - correlation, 0), 1.0)


def _ranked(values: Floats) -> tuple[Floats, Floats]:
    """Centred ranks, which ties share, with 0 for a blank; and 1 for each value that is known."""
    values = np.where(np.isfinite(values), values, np.inf).astype(np.float32)  # without float noise
    order, places = np.argsort(values, axis=1), np.arange(values.shape[1])
    ranked = np.take_along_axis(values, order, axis=1)
    is_new = np.ones(values.shape, np.bool_)
    is_new[:, 1:] = ranked[:, 1:] != ranked[:, :-1]
    firsts = np.maximum.accumulate(places * is_new, axis=1)
    lasts = np.maximum.accumulate(places * np.roll(is_new, -1, axis=1)[:, ::-1], axis=1)[:, ::-1]
    ranks, known = np.empty(values.shape), np.isfinite(values) * 1.0
    np.put_along_axis(ranks, order, (firsts - lasts) / 2, axis=1)
    return ranks * known, known
