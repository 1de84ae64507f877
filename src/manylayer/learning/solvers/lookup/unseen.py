"""Guess the cells of a lookup that no row has shown.

Tables that people write are mostly monotone: a better value of one key never makes the result
worse. So the classes and each key's levels are placed on lines, such that the sum of a cell's
places tracks its class. A cell is then at least as high as every seen cell that it dominates and
at most as high as any that dominates it, and between those bounds its nearest cells decide.
"""

from itertools import permutations

import numpy as np

from manylayer.learning.arrays import Floats, Ints

UNSEEN = -1
MOST_COMPARISONS = 250_000
"""Past this many pairs of a seen and an unseen cell, the commonest class is the guess."""

MOST_PERMUTED = 6

SHRINKAGE = 0.05
"""Pulls the place of a level that few cells show towards the middle."""


def fill_unseen(grid: Ints, *, ordered: bool) -> Ints:
    """Fill a grid of classes. `ordered` says that the classes' own order means something."""
    seen, unseen = np.argwhere(grid != UNSEEN), np.argwhere(grid == UNSEEN)
    present, classes = np.unique(grid[grid != UNSEEN], return_inverse=True)
    filled = grid.copy()
    if not len(unseen) or len(seen) * len(unseen) > MOST_COMPARISONS:
        filled[grid == UNSEEN] = present[np.bincount(classes).argmax()]
        return filled
    places, heights = _lines(seen, classes, grid.shape, ordered=ordered)
    ranks = np.argsort(np.argsort(heights))[classes]
    known = np.column_stack([place[seen[:, k]] for k, place in enumerate(places)])
    asked = np.column_stack([place[unseen[:, k]] for k, place in enumerate(places)])
    apart = asked[:, None, :] - known[None, :, :]

    least = np.where((apart >= 0).all(axis=2), ranks, 0).max(axis=1)
    most = np.where((apart <= 0).all(axis=2), ranks, ranks.max()).min(axis=1)
    distance = np.abs(apart).sum(axis=2) + 2 * np.abs(apart.sum(axis=2))
    votes = (
        np.exp(-3 * (distance - distance.min(axis=1, keepdims=True))) @ np.eye(len(present))[ranks]
    )
    candidates = np.arange(len(present))
    allowed = (candidates >= least[:, None]) & (candidates <= most[:, None])
    guesses = (votes * np.where(allowed, 1, 1e-6)).argmax(axis=1)
    filled[grid == UNSEEN] = present[np.argsort(heights)][guesses]
    return filled


def _lines(
    cells: Ints, classes: Ints, shape: tuple[int, ...], *, ordered: bool
) -> tuple[list[Floats], Floats]:
    """A place for each level of each key and a height for each class, by least squares."""
    design = np.hstack([np.eye(levels)[cells[:, k]] for k, levels in enumerate(shape)])
    design -= design.mean(axis=0)
    members = np.eye(classes.max() + 1)[classes]
    counts = members.sum(axis=0)
    ridge = design.T @ design + SHRINKAGE * np.eye(design.shape[1])
    weights = np.linalg.solve(ridge, design.T @ members)
    explained = members.T @ design @ weights
    heights = np.arange(len(counts), dtype=np.float64) if ordered else _heights(explained, counts)
    heights = heights / heights[classes].std()
    return np.split(weights @ heights, np.cumsum(shape)[:-1]), heights


def _heights(explained: Floats, counts: Floats) -> Floats:
    """The classes at even steps, in the order that a sum of places can follow most closely."""
    if len(counts) <= MOST_PERMUTED:
        orders = np.array(list(permutations(range(len(counts)))), dtype=np.float64)
    else:
        free = np.linalg.eigh(explained / np.sqrt(np.outer(counts, counts)))[1].T / np.sqrt(counts)
        orders = np.argsort(np.argsort(free, axis=1), axis=1).astype(np.float64)
    variation = orders**2 @ counts - (orders @ counts) ** 2 / counts.sum()
    best: Floats = orders[(((orders @ explained) * orders).sum(axis=1) / variation).argmax()]
    return best
