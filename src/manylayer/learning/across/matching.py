"""Which of many candidate columns rises and falls with a target.

Ranks are compared, so neither a formula around the candidate nor a few wrong cells hide it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manylayer.compiling import kernel
from manylayer.language.nodes import Expr
from manylayer.learning.across.framing import Framing
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.variable import Variable

LEAST_ROWS, PROBES = 10, 120

CLOSE = 0.03
"""The most unlikeness, or misfit, of a candidate that gives the target itself."""

CONTRAST = 0.3
"""A candidate is at most this much as unlike the target as its own column is."""


class Proposal(NamedTuple):
    """What a target's rule may read of other rows, and how far that is from giving it."""

    target: str
    miss: float
    exprs: Sequence[Expr]


class Probes:
    """A few places in a frame, and the values there of some numbers, among them the targets.

    Attributes:
        whole: The numbers on all the rows, in the frame's order.
        x, y: The numbers and the targets at the probes.
        own: Each target's place among the numbers.
    """

    def __init__(
        self, framing: Framing, numbers: Sequence[Variable], targets: Sequence[Variable], seed: int
    ) -> None:
        self.framing, self.frame, self.call = framing, framing.frame, framing.call
        self.numbers, self.targets = numbers, targets
        self.own = np.array([numbers.index(target) for target in targets])
        self.at = np.random.default_rng(seed).permutation(len(self.frame.rows))[:PROBES]
        self.x = self.back(0)
        self.y = self.x[self.own]

    @cached_property
    def whole(self) -> Floats:
        return np.array([number.values[self.frame.rows] for number in self.numbers])

    @cached_property
    def plain(self) -> Floats:
        """How unlike each target each number is, on its own row."""
        return self.scores(self.y, self.x[None])[:, 0]

    def back(self, lag: int) -> Floats:
        """The numbers so many rows before each probe."""
        frame, places = self.frame, self.frame.places[self.at]
        rows = frame.rows[(self.at - lag) % len(frame.rows)]
        is_inside = (places >= lag) & (places - lag < frame.sizes[self.at])
        return np.where(is_inside, [number.values[rows] for number in self.numbers], np.nan)

    def scores(self, views: Floats, bank: Floats) -> Floats:
        """The unlikeness of a view of each target to a bank, shaped `(variants, numbers, probes)`.

        It is shaped `(targets, variants, numbers)`. No target is matched with itself, nor with a
        key, which is the same on all of a group's rows.
        """
        scores = unlikeness(views, bank.reshape(-1, bank.shape[-1]))
        scores = scores.reshape(len(views), *bank.shape[:2])
        scores[np.arange(len(views)), :, self.own] = np.inf
        scores[:, :, [number in self.framing.by for number in self.numbers]] = np.inf
        return scores

    def matches(
        self, bank: Floats, made: Callable[[Expr, int], Expr], views: Floats | None = None
    ) -> Iterator[Proposal]:
        """For each target, the candidate that gives it but for a scale, a shift and rounding."""
        is_plain, views = views is None, self.y if views is None else views
        scores = self.scores(views, bank)
        for k in np.flatnonzero(scores.min(axis=(1, 2)) < 4 * CLOSE).tolist():
            target, tried = self.targets[k], []
            hidden = np.median(target.step) / 2 * is_plain
            for place in np.argsort(scores[k], axis=None, kind="stable")[:4].tolist():
                variant, x = divmod(place, len(self.numbers))
                miss = misfit(views[k], bank[variant, x], hidden)
                if miss < CLOSE / 10 and miss < CONTRAST * misfit(views[k], self.x[x], hidden):
                    tried.append((round(miss, 9), variant, x, scores[k, variant, x]))
            for miss, variant, x, score in (
                sorted(tried)[:1] if np.isfinite(scores[k]).any() else ()
            ):
                yield Proposal(target.name, miss + score / 10, [made(self.numbers[x].ref, variant)])


def typical(values: Floats) -> np.float64:
    """The size that three quarters of the known values stay within."""
    sizes = np.sort(np.abs(values[np.isfinite(values)]))
    return np.float64(sizes[3 * len(sizes) // 4] if len(sizes) >= LEAST_ROWS else np.nan)


def misfit(y: Floats, x: Floats, hidden: float = 0.0) -> float:
    """The share of a target's spread that a line in `x` leaves, beyond what rounding hides.

    Rows that hold the target's commonest value do not count, since they would all agree.
    """
    known = np.isfinite(y + x)
    y, x = y[known], x[known]
    if len(y) and np.mean(usual := y == np.sort(y)[len(y) // 2]) > 0.3:
        y, x = y[~usual], x[~usual]
    order, half = np.argsort(y), len(y) // 2
    slopes = (
        (y[order[-half:]] - y[order[:half]]) / (x[order[-half:]] - x[order[:half]]) if half else y
    )
    if len(y) < LEAST_ROWS or not np.isfinite(slope := np.median(slopes)):
        return 1.0
    left = y - slope * x
    spread = typical(y - np.median(y))
    return (
        float(max(typical(left - np.median(left)) - 1.2 * hidden, 0) / spread)
        if spread > 4 * hidden
        else 1.0
    )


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
    short = values.astype(np.float32, order="C")  # without float noise
    short[~(known := np.isfinite(short))] = np.inf
    return _ranks(short, np.argsort(short, axis=1)), known * 1.0


@kernel
def _ranks(values: NDArray[np.float32], orders: Ints) -> Floats:
    ranks, count = np.zeros(values.shape), values.shape[1]
    for k in range(len(values)):
        first = 0
        for last in range(count):
            value = values[k, orders[k, last]]
            if value < np.inf and (last + 1 == count or values[k, orders[k, last + 1]] != value):
                for tied in range(first, last + 1):
                    ranks[k, orders[k, tied]] = (first + last + 1 - count) / 2
                first = last + 1
    return ranks
