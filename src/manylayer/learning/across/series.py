"""What a target may read of earlier rows: their values, and running and moving statistics.

A running or moving total is known by its changes from row to row, since every trend is like every
other.
"""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Expr, weighted
from manylayer.learning.across.matching import (
    CLOSE,
    CONTRAST,
    LEAST_ROWS,
    Probes,
    Proposal,
    typical,
)
from manylayer.learning.arrays import Floats

SPANS = (*range(2, 16), 20, 21, 24, 26, 28, 30, 50, 52, 60, 90, 100, 200)
LAGS = (1, -1, 2, 3, 4, 5, 7, 12, 24, 52)

LOOSE = 0.15
"""The most unlikeness of a candidate that is only a part of the target's formula."""

SMOOTH, RUNNING = 0.2, 0.8
"""A number's change from row to row, beside that between any two rows: if it may build on its
previous value, and if the order has anything to do with it."""


def in_order(probes: Probes, *, are_named: bool) -> Iterator[Proposal]:
    x, y, before, keys = probes.x, probes.y, probes.back(1), len(probes.framing.by)
    smoothness = np.array(
        [typical(a - b) / typical(a - np.roll(a, 1)) for a, b in zip(x, before, strict=True)]
    )
    is_series = not keys or bool(((smoothness > 0) & (smoothness < RUNNING)).any())
    if probes.framing.order and np.mean(probes.frame.ranks == probes.frame.places) > 0.9:
        is_series |= keys == 1  # One row for each key and date is a series, however rough.
    elif keys and probes.framing.order and not is_series:
        return
    if keys > 1 and not is_series:
        return
    longest = probes.frame.sizes.max() if is_series and keys < 2 else 2
    lags = [lag for lag in LAGS if lag < longest]

    def lagged(of: Expr, k: int) -> Expr:
        return probes.call("previous" if lags[k] > 0 else "next", of, span=abs(lags[k]))

    earlier = np.array([probes.back(lag) for lag in lags])
    yield from probes.matches(x - earlier, lagged)
    yield from probes.matches(x / earlier, lagged)
    # What is left of the target without the column most like it may be an earlier value too.
    likest = x[probes.plain.argmin(axis=1)]
    for views in (y / likest, y - likest) if is_series else ():
        yield from probes.matches(before[None], lagged, views)
    yield from _earlier_values(probes, before)
    yield from _recurrences(probes, before[probes.own], smoothness[probes.own], are_named=are_named)
    yield from _extremes(probes, before[probes.own])
    if (smoothness[probes.own] < RUNNING).any() and longest > 2 * SPANS[0]:
        spans = [span for span in SPANS if 2 * span < longest]
        yield from _totals(probes, y - before[probes.own], spans)
        yield from _deviations(probes, [span for span in spans if 2 < span <= 30])


def _earlier_values(probes: Probes, before: Floats) -> Iterator[Proposal]:
    """A target that is a number's previous value, or some function of that."""
    scores = probes.scores(probes.y, before[None])[:, 0]
    scores[scores >= np.minimum(CONTRAST * probes.plain - CLOSE / 100, LOOSE)] = np.inf
    copies = np.mean((probes.y[:, None] == before) & (probes.y[:, None] != probes.x), axis=2)
    scores[copies > 0.6] = 0
    for k in np.flatnonzero(np.isfinite(scores).any(axis=1)).tolist():
        expr = probes.call("previous", probes.numbers[scores[k].argmin()].ref)
        yield Proposal(probes.targets[k].name, scores[k].min(), [expr])


def _recurrences(
    probes: Probes, before: Floats, smoothness: Floats, *, are_named: bool
) -> Iterator[Proposal]:
    """A target whose change from its previous value follows from its own row."""
    x, changes = probes.x, probes.y - before
    views = (changes, np.abs(changes), probes.y / before)
    scores = np.array([probes.scores(view, x[None])[:, 0] for view in views])
    for k, target in enumerate(probes.targets):
        moves = np.abs(changes[k]) > 0
        if moves.sum() < LEAST_ROWS or len(np.unique(changes[k, moves])) < 4:
            continue
        exprs, miss = [probes.call("previous", target.ref)], scores[:, k].min()
        added, either = (np.isclose(view[k], x)[:, moves].mean(axis=1) for view in views[:2])
        added[probes.own[k]] = either[probes.own[k]] = 0
        if added.max() > 0.6:
            exprs.append(probes.call("running_sum", probes.numbers[added.argmax()].ref))
        if (share := max(added.max(), either.max())) > 0.6:
            miss = min(miss, (1 - share) * CLOSE)
        if miss > CLOSE and smoothness[k] < RUNNING:
            others = np.delete(x, probes.own[k], axis=0)
            miss = min(miss, _unexplained(changes[k, moves], others[:, moves]))
        # Any two rising columns are alike in rank, so only equal changes can beat that.
        is_best = share > 0.6 or miss < probes.plain[k].min() + 1e-6
        if is_best and miss < CLOSE * (1 + 2 * (smoothness[k] < SMOOTH)):
            yield Proposal(target.name, miss, exprs)
        elif are_named and smoothness[k] < SMOOTH:
            yield Proposal(target.name, LOOSE + smoothness[k], exprs)


def _extremes(probes: Probes, before: Floats) -> Iterator[Proposal]:
    y, x, is_new = probes.y[:, None], probes.x, np.abs(probes.y - before) > 0
    for name, join in (("running_max", np.fmax), ("running_min", np.fmin)):
        misses = np.mean(np.abs(y - join(before[:, None], x)) > 0, axis=2)
        for k, at in np.argwhere((misses < CLOSE) & (np.mean(y == x, axis=2) < 0.95)).tolist():
            if (is_new[k] & (probes.y[k] == x[at])).sum() > max(is_new[k].sum() / 2, 2):
                expr = probes.call(name, probes.numbers[at].ref)
                yield Proposal(probes.targets[k].name, misses[k, at], [expr])


def _totals(probes: Probes, changes: Floats, spans: list[int]) -> Iterator[Proposal]:
    """A moving total gains its newest row and loses its oldest."""
    scores = probes.scores(changes, np.array([probes.x - probes.back(span) for span in spans]))
    for k in np.flatnonzero(scores.min(axis=(1, 2)) < 2 * LOOSE).tolist():
        at, first = divmod(int(scores[k].argmin()), len(probes.numbers))
        totals, y = np.sum([probes.back(lag) for lag in range(spans[at])], axis=0), probes.y[k]
        best, spread = None, typical(y - np.roll(y, 1))
        for name, scale in (("moving_mean", 1 / spans[at]), ("moving_sum", 1)):
            parts = [first]
            for _ in range(3):  # It may be of the sum of a few columns.
                left = y - scale * totals[parts].sum(axis=0)
                if (miss := typical(left) / spread) < (best.miss if best else CLOSE) / 2:
                    total = weighted((1, probes.numbers[part].ref) for part in sorted(parts))
                    expr = probes.call(name, total, span=spans[at])
                    best = Proposal(probes.targets[k].name, miss, [expr])
                rests = np.nan_to_num(np.abs(left - scale * totals)).mean(axis=1)
                rests[[*parts, probes.own[k]]] = np.inf
                parts.append(int(rests.argmin()))
        yield from [best] if best else ()


def _deviations(probes: Probes, spans: list[int]) -> Iterator[Proposal]:
    if spans:
        recent = np.array([probes.back(lag) for lag in range(max(spans))]) - probes.x
        sums, squares, counts = recent.cumsum(0), (recent**2).cumsum(0), np.array(spans)
        bank = np.sqrt(squares[counts - 1] - sums[counts - 1] ** 2 / counts[:, None, None])
        yield from probes.matches(
            bank, lambda x, k: probes.call("moving_deviation", x, span=spans[k])
        )


def _unexplained(y: Floats, x: Floats) -> float:
    """The share of a typical value that a sum of the columns leaves, a blank counting as 0."""
    rows = np.isfinite(y)
    if rows.sum() < 2 * len(x) + LEAST_ROWS:
        return 1.0
    design = np.vstack([np.nan_to_num(x), np.ones(len(y))]).T
    design /= np.abs(design).max(axis=0) + 1e-300
    for _ in range(2):
        misses = y - design @ np.linalg.lstsq(design[rows], y[rows])[0]
        rows = np.abs(misses) <= 2 * typical(misses)
    return float(np.nan_to_num(typical(misses) / typical(y - np.nanmedian(y)), nan=1.0))
